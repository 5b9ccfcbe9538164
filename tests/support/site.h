/*
 * A gateway in front of two simulated networks, each with master 1 and the example drive as nodes 2
 * to 11, all booted. There is no SYNC and no heartbeat until a test makes them.
 */
#ifndef TESTS_SUPPORT_SITE_H
#define TESTS_SUPPORT_SITE_H

#include <weft/gateway.h>
#include <weft/network.h>

#include "support/endpoint.h"

enum { SITE_FIRST_NODE = 2, SITE_NODES = 10, SITE_MAX_CLIENTS = 110 };

struct site {
    struct weft_network *network;
    struct weft_gateway *gateway;
    struct weft_dict *dict;
    struct endpoint *wire; /* On network 1, from the moment that it was ready. */
    int client;            /* From site_connect(). */
};

extern struct site site;

/* Closing checks for leaks. */
void site_open(void);
void site_close(void);

/* A client whose default is network 1, and which gets no notices. */
int site_connect(void);

/* The next line, without its CR LF. Valid until the thread's next call. */
const char *site_line(int client);

/* Sends "[7] REQUEST", and returns what follows "[7] " in the next answer. */
const char *site_ask(int client, const char *request);

/* Aborts unless the answer is `expected` or, if that ends in '#', begins with it. */
void site_expect(int client, const char *request, const char *expected);

/* Skips lines until this one. */
void site_await_line(int client, const char *expected);

/* Sends a frame such as "080#" on network 1. */
void site_send(const char *frame);

/*
 * The frames with this identifier that network 1 has carried since the last call, as "0102 0304".
 * It waits until the network has dealt with all that was sent before.
 */
const char *site_frames(uint32_t id);

#endif
