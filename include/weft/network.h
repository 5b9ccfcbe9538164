/* A whole configuration at work: a bus and a master for each of its buses. */
#ifndef WEFT_NETWORK_H
#define WEFT_NETWORK_H

#include <stdbool.h>
#include <stddef.h>

#include <weft/bus.h>
#include <weft/master.h>
#include <weft/recorder.h>
#include <weft/simulation.h>

WEFT_BEGIN_DECLS

struct weft_network;

struct weft_network_options {
    const struct weft_config *config; /* Borrowed. */
    /* Each bus is "virtual:" and its name, and runs at its `bit_rate` if it has one. Each node is
     * made `from_factory`, on the strand that weft_bus_strand() gives for its node-ID. */
    bool simulate;
    const char *address; /* Replaces that of the only bus. */
    bool wait_for_link;  /* A missing interface is a state to wait out, not an error. */
    /* Called on each bus's strand, so for different buses at the same time. Optional. */
    void (*on_event)(void *arg, const struct weft_event *event);
    void *arg;
    bool instant; /* Simulated frames take no time, even where a bus has a `bit_rate`. */
    struct weft_recorder *recorder; /* Optional, borrowed. It records the faults of every bus. */
};

/* A function here blocks unless it is marked otherwise. */

/*
 * Checks everything and opens the buses. Nothing is sent until weft_network_start(). Fails as
 * weft_bus_open() and weft_master_open() do.
 */
WEFT_API int weft_network_open(struct weft_loop *loop, const struct weft_network_options *options,
                               struct weft_network **network, struct weft_error *error);

/* Shuts every master down in order and within a deadline, while the loop still runs. */
WEFT_API void weft_network_close(struct weft_network *network);

WEFT_API int weft_network_start(struct weft_network *network);

/*
 * Adds a bus, borrowed, and starts it if the network has been started. -EEXIST for a name in use.
 */
WEFT_API int weft_network_add(struct weft_network *network, const struct weft_bus_config *bus,
                              struct weft_error *error);

/*
 * Shuts a bus down and forgets it. -ENOENT if there is none of that name. For the network's cycles
 * the name is in use until it returns.
 */
WEFT_API int weft_network_remove(struct weft_network *network, const char *bus);

/*
 * By name, or with NULL the first. What they return is the network's, or NULL if there is none or
 * it is being closed. Any thread.
 */
WEFT_API struct weft_master *weft_network_master(struct weft_network *network, const char *bus);
WEFT_API struct weft_bus *weft_network_bus(struct weft_network *network, const char *bus);
WEFT_API struct weft_sim *weft_network_sim(struct weft_network *network, const char *bus,
                                           uint8_t node_id);
/* The node of that simulated device. */
WEFT_API struct weft_node *weft_network_device(struct weft_network *network, const char *bus,
                                               uint8_t node_id);

/*
 * A bus's counters as its master sees them: what simulated devices send counts as received.
 * -ENOENT if there is no such bus. Any thread.
 */
WEFT_API int weft_network_stats(struct weft_network *network, const char *bus,
                                struct weft_can_stats *stats);

/*
 * Passes the events of every bus, also of those added later, to a second callback, as to the
 * options' `on_event`. NULL ends that. -EBUSY if another is set. Meanwhile boots read each node's
 * whole identity, for weft_master_identity().
 */
WEFT_API int weft_network_listen(struct weft_network *network,
                                 void (*on_event)(void *arg, const struct weft_event *event),
                                 void *arg);

/*
 * Calls `fn` and returns its result. Meanwhile no bus is added or removed, so what it looks up
 * stays valid. Of the network's functions it may call only those for any thread.
 */
WEFT_API int weft_network_hold(struct weft_network *network, int (*fn)(void *arg), void *arg);

/* In the order in which the buses were added, from 0. NULL past the last. Any thread. */
WEFT_API const char *weft_network_bus_name(struct weft_network *network, size_t number);

WEFT_END_DECLS

#endif
