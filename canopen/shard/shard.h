/*
 * The first shard of a bus, its hub, owns the channel and puts all frames in order. Each other
 * shard sends its frames up to the hub and hears them, like any others, when they come back down.
 *
 * An instant simulated bus has one more, the guest. It keeps the devices' frames apart from the
 * master's, but has no strand, waker or timer: the hub runs it at the start of each of its own
 * turns. Like the hub's nodes, the guest's hear each other at once.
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
    atomic_uint_least64_t sent; /* Frames that the hub has put on the bus for this shard. */
    struct shard *host;         /* Whose strand, waker and timer serve it: itself, or the hub. */
    struct weft_strand *strand;
    struct weft_waker *waker;
    struct weft_timer *timer;
    int64_t armed_ns; /* When the timer expires. */
    bool rewinding;   /* The next turn sets the timer, even to a later time. */

    /* Not for the hub. */
    struct mailbox up;
    struct mailbox down;
    _Atomic(struct routes *) routes; /* One of `tables`, published under RCU. NULL: all. */
    struct routes tables[2];
    atomic_bool starved; /* It found no room for bulk frames. */
};

/* What a simulation needs of its buses. */
struct bus_setup {
    bool with_guest;
    bool many_senders; /* Its nodes arbitrate, and hear each other only through the channel. */
    const struct weft_bus *lender; /* Has as many shards, whose strands this bus uses. */
};

struct weft_bus {
    struct bus_setup setup;
    struct weft_can *can;
    void (*tap)(void *arg, const struct weft_frame *frames, size_t count);
    void (*tap_state)(void *arg, enum weft_can_state state);
    void *tap_arg;
    struct history *history; /* Its recorder's, or NULL. */
    unsigned strands;        /* How many shards the application asked for, */
    unsigned count;          /* and how many there are with the guest, which is the last. */
    unsigned joined;  /* How many shards the hub serves: all, or only itself while closing. */
    unsigned backlog; /* Batches read while a deadline has been due. */
    bool reading;     /* The hub is within weft_can_read(). */
    bool is_virtual;
    bool stamped; /* The channel gives each frame its time. */
    uint32_t stated_bit_rate;
    _Atomic(enum weft_can_state) link;
    atomic_size_t bulk_share; /* How many bulk frames each shard may have on their way. */
    struct shard shards[];
};

int weft__shard_open(struct shard *shard, struct weft_bus *bus, struct weft_loop *loop,
                     struct weft_error *error);
void weft__shard_close(struct shard *shard);

/* Lets the hub's core sleep through frames, unless a tap or another shard needs them at once. */
void weft__hub_offer_quiet(struct weft_bus *bus);

/* Gives the budget the rate of the controller or model, which may change. On the hub's strand. */
void weft__hub_read_bit_rate(struct weft_bus *bus);

/* Does all that the shard has to do. On its strand. */
void weft__shard_turn(struct shard *shard);

/* The channel's callbacks; `arg` is the bus. */
void weft__hub_on_frames(void *arg, const struct weft_frame *frames, size_t count);
void weft__hub_on_state(void *arg, enum weft_can_state state);
void weft__hub_on_drained(void *arg);
void weft__hub_on_shutdown(void *arg);

int weft__bus_open(struct weft_loop *loop, const struct weft_bus_options *options,
                   struct bus_setup setup, struct weft_bus **bus, struct weft_error *error);

/* As weft_bus_core(), and on the same strand, but the guest's core instead of the hub's. */
struct weft_core *weft__bus_guest_core(const struct weft_bus *bus, unsigned shard);

/* As weft_bus_stats(), but as the hub sees the bus: it has received what the other shards sent. */
void weft__bus_hub_stats(const struct weft_bus *bus, struct weft_can_stats *stats);

#define BUS_FLUSH_NS (250 * WEFT_MS)

/* Both let the shards' queued frames leave, until `deadline_ns` at most. `bus` may be NULL. */
void weft__bus_flush(struct weft_bus *bus, int64_t deadline_ns);
void weft__bus_close(struct weft_bus *bus, int64_t deadline_ns);

#endif
