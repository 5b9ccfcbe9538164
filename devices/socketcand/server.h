/* What the server shares with its guests, the connections. All of it runs on one strand. */
#ifndef WEFT_DEVICES_SOCKETCAND_SERVER_H
#define WEFT_DEVICES_SOCKETCAND_SERVER_H

#include <sys/queue.h>

#include <weft/socketcand.h>
#include <weft/stream.h>

struct served_bus {
    char *name;
    char *address;
};

struct weft_socketcand {
    struct weft_strand *strand;
    struct weft_acceptor *acceptor;
    LIST_HEAD(, guest) guests;
    unsigned max_clients;
    struct weft_socketcand_stats stats; /* `on_bus` holds that of the guests who have left. */
    size_t bus_count;
    struct served_bus buses[];
};

/* Serves a connection until it ends. */
void weft__guest_admit(struct weft_socketcand *server, int fd);

void weft__guests_dismiss(struct weft_socketcand *server);

/* What the channels of the present guests have lost. */
uint64_t weft__guests_lost(const struct weft_socketcand *server);

#endif
