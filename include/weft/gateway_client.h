/*
 * A client of a CiA 309-3 gateway, as a way to a bus whose master is running. It gives a core that
 * is on no wire: the requests of SDO clients on that core, and NMT commands, go to the gateway,
 * over up to eight connections, and the nodes' boot-up messages come back. Nothing else passes.
 */
#ifndef WEFT_GATEWAY_CLIENT_H
#define WEFT_GATEWAY_CLIENT_H

#include <stdint.h>

#include <weft/core.h>
#include <weft/loop.h>

WEFT_BEGIN_DECLS

struct weft_gateway_client;

struct weft_gateway_client_options {
    const char *address; /* PORT (on loopback), HOST:PORT or unix:PATH. */
    unsigned network;    /* Default: 1. */
    /*
     * Called on the core's strand: with NULL once the gateway has shown that it has the network,
     * and with the cause when the client can go on no longer. That is for good, and cancels every
     * request. It must not close the client. Optional.
     */
    void (*on_state)(void *arg, const struct weft_error *failure);
    void *arg;
    /* Called there when the gateway has confirmed an NMT command. Optional. */
    void (*on_commanded)(void *arg);
};

/* Returns before it has connected; requests wait for that. -EINVAL for a bad address. Blocks. */
WEFT_API int weft_gateway_client_open(struct weft_loop *loop,
                                      const struct weft_gateway_client_options *options,
                                      struct weft_gateway_client **client,
                                      struct weft_error *error);

/* After the SDO clients of its core. Blocks. */
WEFT_API void weft_gateway_client_close(struct weft_gateway_client *client);

/* Its SDO clients use the default channel and no block transfer, whatever they ask. Any thread. */
WEFT_API struct weft_core *weft_gateway_client_core(const struct weft_gateway_client *client);

WEFT_END_DECLS

#endif
