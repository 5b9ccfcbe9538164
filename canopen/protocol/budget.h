/*
 * The share of a wire that SDO clients and LSS masters get. SDO identifiers outrank heartbeats, so
 * without a limit a burst of transfers makes healthy nodes look dead.
 *
 * Before a client sends, it claims the frames that will follow: its own, and the answers. Claims
 * get their turns at half the rate that cyclic traffic and other programs leave free.
 *
 * On a wire of unknown rate, turns come as at 125 kbit/s. But an answer shows how fast the wire
 * is, and brings the next turn forward. The answers of a block transfer also size its parts.
 */
#ifndef WEFT_CANOPEN_PROTOCOL_BUDGET_H
#define WEFT_CANOPEN_PROTOCOL_BUDGET_H

#include <stdatomic.h>

#include <weft/core.h>
#include <weft/deadline.h>

#include "canopen/wire/list.h"

enum wire_kind {
    WIRE_UNTOLD,  /* A core without a bus: it has a budget only if it learns a bit rate. */
    WIRE_INSTANT, /* Frames take no time, whatever a file says. */
    WIRE_REAL,
};

/* What the cores of one bus have in common. Any thread. */
struct shared_wire {
    _Atomic(enum wire_kind) kind;
    _Atomic uint32_t bit_rate; /* As the host knows it, or 0. */
    _Atomic uint32_t file_bit_rate;
    _Atomic uint32_t planned_bits; /* Per second, of the master's cyclic traffic. */
    _Atomic int64_t free_ns;       /* When the turns that have been given out end. */
    /* What the first core has heard since `heard_since_ns`, apart from its bus's own transfers. */
    _Atomic uint32_t heard_bits;
    _Atomic int64_t heard_since_ns;
};

/* A client's place in the queue for the wire. Zero it and set `resume`. */
struct claim {
    void (*resume)(struct claim *claim); /* Its turn has come: it repeats weft__budget_claim(). */
    struct weft_link link;
    struct list *list; /* NULL unless it is waiting. */
    unsigned frames;
    bool granted;
    /* For a wire of unknown rate. */
    bool unanswered;   /* No answer ends this turn: it is for a part of a block. */
    int64_t since_ns;  /* When its last turn began. */
    uint32_t bit_rate; /* The wire is at least this fast, as answers have shown; or 0. */
};

/* One core's part. */
struct budget {
    struct shared_wire *wire; /* `own`, or that of the bus's first core. */
    struct shared_wire own;
    struct list fresh;     /* Claims for the first frame of a request. */
    struct list begun;     /* Claims of transfers whose node is waiting, and may time out. */
    struct list next;      /* The one claim for which `turn` is reserved. */
    unsigned begun_frames; /* The sum over `begun`. */
    bool begun_went_last;
    struct weft_deadline turn;

    /* For a wire of unknown rate. */
    int64_t free_ns;
    struct claim *holder; /* Of the last turn. */

    /* The newer half of `heard_bits`. */
    uint32_t recent_bits;
    int64_t recent_since_ns;
};

/* On the core's strand. */

void weft__budget_init(struct weft_core *core);

/* What the master's file says: its bit rate or 0, and the bits per second of its cyclic frames. */
void weft__budget_plan(struct weft_core *core, uint32_t bit_rate, double cyclic_bits);

/*
 * If the rate is unknown, takes it to be the lowest at which a request can be answered in this
 * time. False if it is known, or the bus is faster than any wire.
 */
bool weft__budget_assume(struct weft_core *core, int64_t round_trip_ns);
void weft__budget_forget_assumption(struct weft_core *core);

/* Measures the load. It is for every frame of the bus, on its first core. */
void weft__budget_hear(struct weft_core *core, const struct weft_frame *frames, size_t count);

/* Whether a new request would have to wait long for its turn. */
bool weft__budget_is_congested(struct weft_core *core);

/* This many frames, the last of them an answer, have crossed the wire in the claim's last turn. */
void weft__budget_measure(struct weft_core *core, struct claim *claim, unsigned frames);

/* How many frames may follow each other without a gap, from 2 to `most`. */
unsigned weft__budget_burst(const struct weft_core *core, const struct claim *claim, unsigned most);

/*
 * True if the frames may go now. Otherwise the claim waits, and is resumed. `begun` says that the
 * frames go on with a transfer. A client's last turn ends with its next claim.
 */
bool weft__budget_claim(struct weft_core *core, struct claim *claim, unsigned frames, bool begun);

/* Ends a claim's wait or turn. */
void weft__budget_release(struct weft_core *core, struct claim *claim);

#endif
