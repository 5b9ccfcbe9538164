/* What the files of the network share. */
#ifndef WEFT_CANOPEN_NETWORK_LINES_H
#define WEFT_CANOPEN_NETWORK_LINES_H

#include <weft/network.h>

#include "canopen/master/listener.h"
#include "canopen/simulation/simulation.h"
#include "canopen/wire/list.h"

/* One bus with its master and, in a simulation, its devices. */
struct line {
    const struct weft_bus_config *config;
    const char *name;
    struct weft_bus *bus;
    struct weft_master *master;
    struct simulation simulation;
    struct line *next;
};

struct weft_network {
    struct weft_loop *loop;
    struct weft_network_options options;
    pthread_mutex_t changing; /* Held by whoever starts the lines or changes their list. */
    pthread_mutex_t lock;     /* Keeps the list as it is. Nobody waits for a strand with it. */
    struct line *lines;
    struct list cycles; /* Under `changing`. */
    bool started;
    struct listener listener; /* Under `changing`. */
};

/* A forked child that has not taken the loop over has no loop threads, and may find a lock held. */
static inline bool weft__network_is_foreign(const struct weft_network *network)
{
    return weft_context_status(weft_loop_context(network->loop)) == -ECHILD;
}

/* cycles.c */

/* Adds a new line to the cycles that want it. Under `changing`. */
int weft__cycles_add(struct weft_network *network, struct line *line, const char *name,
                     struct weft_error *error);
void weft__cycles_close(struct weft_network *network);

#endif
