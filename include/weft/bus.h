/*
 * A bus runs protocol cores on the loop and joins them to one CAN channel. Each core and its strand
 * are a shard; threads steal whole shards, and every shard hears the bus in the same order.
 */
#ifndef WEFT_BUS_H
#define WEFT_BUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/can.h>
#include <weft/core.h>

WEFT_BEGIN_DECLS

struct weft_bus;
struct weft_recorder;

struct weft_bus_options {
    const char *address; /* As for weft_can_open(). */
    unsigned shards;     /* Default: 1. */
    bool wait_for_link;
    uint32_t max_rx_delay_us;
    /* These two are optional and run on the first shard. */
    /* Sees every frame in the order of the bus. Local ones are WEFT_FRAME_OWN. */
    void (*on_frames)(void *arg, const struct weft_frame *frames, size_t count);
    /* The channel's first state and each change. */
    void (*on_state)(void *arg, enum weft_can_state state);
    void *arg;
    /* In bit/s, for a wire whose controller does not report it. A virtual bus ignores it. */
    uint32_t bit_rate;
    bool no_ring; /* As for weft_can_open(). */
    /* Optional, borrowed. Give it the master's events with weft_recorder_note(). */
    struct weft_recorder *recorder;
    const char *name; /* For the recorder, as in the master's events. Default: from the address. */
};

/* -EINVAL for too many shards; else it fails as weft_can_open() does. Blocks. */
WEFT_API int weft_bus_open(struct weft_loop *loop, const struct weft_bus_options *options,
                           struct weft_bus **bus, struct weft_error *error);

/* Gives queued frames up to 250 ms to leave, if the loop is running. Blocks. */
WEFT_API void weft_bus_close(struct weft_bus *bus);

/* `shard` wraps round, so a node-ID spreads nodes evenly. Any thread. */
WEFT_API struct weft_core *weft_bus_core(const struct weft_bus *bus, unsigned shard);
WEFT_API struct weft_strand *weft_bus_strand(const struct weft_bus *bus, unsigned shard);

/* The channel's counters, with the shards' own losses added. Any thread. */
WEFT_API void weft_bus_stats(const struct weft_bus *bus, struct weft_can_stats *stats);

WEFT_END_DECLS

#endif
