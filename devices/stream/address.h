/* PORT, HOST:PORT and unix:PATH as socket addresses. */
#ifndef WEFT_DEVICES_STREAM_ADDRESS_H
#define WEFT_DEVICES_STREAM_ADDRESS_H

#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <weft/error.h>

enum { MAX_HOST = 256, MAX_ENDPOINTS = 8, MAX_ADDRESS_TEXT = 128 };

struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in6 internet; /* Has room for IPv4 too. */
        struct sockaddr_un local;
    };
    socklen_t size;
};

struct address {
    char host[MAX_HOST];
    char port[sizeof "65535"];
    struct endpoint endpoints[MAX_ENDPOINTS]; /* IPv4 first. */
    size_t count;                             /* 0: `host` is a name, yet to be looked up. */
};

/* Never blocks. */
int weft__address_parse(const char *text, struct address *address, struct weft_error *error);

/* Finds the endpoints of a name. It blocks. */
int weft__address_look_up(struct address *address, struct weft_error *error);

/* In a form that weft__address_parse() reads. */
void weft__endpoint_format(const struct endpoint *endpoint, char text[MAX_ADDRESS_TEXT]);

/* A non-blocking socket or a negative errno. Those accepted from it inherit its TCP options. */
int weft__endpoint_socket(const struct endpoint *endpoint);

#endif
