/*
 * The first shard of a bus, its hub, owns the channel and puts all frames in order. Each other
 * shard sends its frames up to the hub and hears them, like any others, when they come back down.
 */
#ifndef WEFT_CANOPEN_SHARD_SHARD_H
#define WEFT_CANOPEN_SHARD_SHARD_H

#include <weft/alloc.h>
#include <weft/bus.h>
#include <weft/timer.h>
#include <weft/waker.h>

#include "canopen/shard/mailbox.h"

struct shard {
    _Alignas(WEFT_CACHE_LINE) struct weft_bus *bus;
    struct weft_core *core;
    struct weft_strand *strand;
    struct weft_waker *waker;
    struct weft_timer *timer;
    int64_t armed_ns; /* When the timer expires. */

    /* Not for the hub. */
    struct mailbox up;
    struct mailbox down;
    _Atomic(struct routes *) routes; /* One of `tables`, published under RCU. */
    struct routes tables[2];
    atomic_bool starved; /* It found no room for bulk frames. */
};

struct weft_bus {
    struct weft_can *can;
    void (*tap)(void *arg, const struct weft_frame *frames, size_t count);
    void (*tap_state)(void *arg, enum weft_can_state state);
    void *tap_arg;
    unsigned count;
    unsigned joined;  /* How many shards the hub serves: all, or only itself while closing. */
    unsigned backlog; /* Batches read while a deadline has been due. */
    _Atomic(enum weft_can_state) link;
    atomic_size_t bulk_share; /* How many bulk frames each shard may have on their way. */
    struct shard shards[];
};

int weft__shard_open(struct shard *shard, struct weft_bus *bus, struct weft_loop *loop,
                     struct weft_error *error);
void weft__shard_close(struct shard *shard);

/* Does all that the shard has to do. On its strand. */
void weft__shard_turn(struct shard *shard);

/* The channel's callbacks; `arg` is the bus. */
void weft__hub_on_frames(void *arg, const struct weft_frame *frames, size_t count);
void weft__hub_on_state(void *arg, enum weft_can_state state);
void weft__hub_on_drained(void *arg);

#define BUS_FLUSH_NS (250 * WEFT_MS)

/* Lets the frames that the shards have queued leave, waiting at most until `deadline_ns`. */
void weft__bus_flush(struct weft_bus *bus, int64_t deadline_ns);
void weft__bus_close(struct weft_bus *bus, int64_t deadline_ns);

#endif
