/*
 * What a control thread shares with the shards of its buses. A cycle has a view of each bus, and
 * a view that is opened by itself is a cycle of one.
 *
 * A SYNC is named by its tick: when it is due, in microseconds. The ticks of a bus are the
 * multiples of its period, so buses agree on them without asking each other. The application's own
 * clock has ticks too, and advances by a period at each call.
 */
#ifndef WEFT_CANOPEN_IMAGE_VIEW_H
#define WEFT_CANOPEN_IMAGE_VIEW_H

#include <weft/cycle.h>

#include "canopen/image/snapshot.h"
#include "canopen/wire/list.h"

struct image;

struct output_cell {
    uint64_t payload;
    uint64_t mask;      /* The bits that this view has set. */
    uint64_t serial;    /* Of the commit for which it last set one. */
    uint64_t axis_bits; /* The bits that the view's axes set. */
};

/* In `acknowledged`, above the boot: only the node's axes have, so only their bits may leave. */
#define FOR_AXES_ONLY 0x80000000U

struct commit {
    uint64_t serial;
    unsigned image_id; /* The image, and each node's run and boot, that the values are for. */
    unsigned output_count;
    struct output_cell *outputs;
    unsigned runs[WEFT_MAX_NODE_ID + 1];
    unsigned acknowledged[WEFT_MAX_NODE_ID + 1];
};

enum { COMMIT_TAGS = 4, COMMIT_BUFFERS, NO_BUFFER = COMMIT_BUFFERS }; /* See gate.c. */
enum { SYNCHRONOUS = 1, EVENT_DRIVEN = 2 }; /* Kinds of output, as bits. */

struct recent {
    uint64_t snapshot; /* The latest after which the output's slot was set, */
    uint64_t mask;     /* and which of its bits were. */
    uint8_t node_id;
};

/* One block with everything that a view has for each slot. See tables.c. */
struct view_tables {
    struct view_tables *older;
    unsigned input_capacity;
    unsigned output_capacity;
    struct recent *recent;
    struct output_cell *staged;
    struct output_cell *buffers; /* The cells of each commit buffer, one after the other. */
    _Alignas(WEFT_CACHE_LINE) struct input_cell inputs[];
};

struct weft_view {
    /* The control thread's. */
    struct snapshot snapshot;
    struct weft_cycle *cycle;
    int64_t previous_ns;     /* The stamp of the snapshot before, */
    int64_t current_ns;      /* and of this one. */
    unsigned snapshot_image; /* The `id` of the image that it is from. */
    uint64_t snapshots;
    unsigned staged_kinds; /* Of the outputs that were set since the last commit. */
    bool begun;            /* `staged` was checked against `terms` since a snapshot or commit. */
    unsigned terms_seen;
    unsigned spare; /* The buffer that no tag has. */
    uint32_t layouts[WEFT_MAX_NODE_ID + 1];
    struct commit staged;
    struct recent *recent;
    struct view_tables *tables; /* NULL until it first reads or sets. */

    /* Written by the control thread. */
    _Alignas(WEFT_CACHE_LINE) atomic_uint users; /* Keeps `image` from being freed. */
    atomic_uint committed_kinds;                 /* Of all outputs that it has ever committed. */
    atomic_bool resuming;
    atomic_uint buffer_of[COMMIT_TAGS];
    struct commit buffers[COMMIT_BUFFERS];

    /* Written by the shard. */
    _Alignas(WEFT_CACHE_LINE) _Atomic(struct weft_view *) sibling; /* The cycle's next. */
    _Atomic(struct image *) image;                                 /* NULL while it has no bus. */
    atomic_int_least64_t owed_us; /* The first cycle that has yet to end; WEFT_NEVER out of step. */
    atomic_int_least64_t lead_ns; /* How long before a SYNC its outputs must leave. */
    atomic_uint period_us;
    atomic_uint borrowed; /* The buffer that it is reading, or NO_BUFFER. */
    atomic_bool stalled;
    atomic_uint image_id;
    _Atomic(struct view_tables *) offered;
    atomic_uint terms_version;
    atomic_uint_least64_t terms[WEFT_MAX_NODE_ID + 1]; /* Each node's layout << 32 | run. */

    /* The shard's. */
    _Alignas(WEFT_CACHE_LINE) struct weft_link link; /* Among the image's, in order of opening. */
    uint64_t merged[2]; /* The serial of the last commit, for each kind of output. */
    bool settled;       /* The commit for the next SYNC has been merged. */
    bool closing;
    uint64_t last_beat;
    unsigned quiet_ticks;
    uint64_t stall_seen;
    char name[];
};

/* What a later layer runs on the control thread along with a cycle: its axes. */
struct cycle_client {
    void (*on_snapshot)(struct cycle_client *client, int missed); /* Of a cycle that has ended. */
    void (*on_commit)(struct cycle_client *client);               /* Before it, to stage outputs. */
    void (*on_resume)(struct cycle_client *client);
    void (*on_move)(struct cycle_client *client); /* A view's cells have new addresses. */
    void (*on_free)(struct cycle_client *client); /* On any thread. */
};

struct weft_cycle {
    /* Fixed. */
    bool own_clock;
    bool lone; /* It was opened as one view, and closes with that view's master. */

    /* The network's. */
    struct weft_network *network;
    struct weft_link link;
    bool takes_all;

    /* The control thread's. */
    struct cycle_client *client;
    bool has_begun; /* To wait or read. */
    unsigned bell_seen;
    int64_t read_us;  /* The cycle of the snapshot. */
    int64_t ready_ns; /* When the turn-round began, or WEFT_NEVER after a commit. */
    int64_t won_us;   /* The last SYNC for which a commit was in time. */
    int64_t due_us;   /* The SYNC after the cycle of a wait, until a commit or a read; else 0. */

    /* Written by the control thread. */
    _Alignas(WEFT_CACHE_LINE) atomic_uint_least64_t gate; /* By the shards too. */
    atomic_int_least64_t clock_us;                        /* The own clock's last tick, */
    atomic_int_least64_t clock_ns;                        /* and when that was. */
    atomic_uint_least64_t beat; /* Rises at each sign of life, and is odd during a wait. */
    atomic_uint awaited;        /* The bell that a wait has seen. */
    atomic_bool sleeping;
    atomic_bool waits; /* It needs the ends of cycles. */
    atomic_bool unsupervised;
    atomic_uint_least64_t resumed; /* The last `stall` that was acknowledged. By the shards too. */

    /* Written by the shards. */
    _Alignas(WEFT_CACHE_LINE) atomic_uint bell; /* Rises at each end of a cycle. A futex. */
    atomic_int_least64_t ended_us;              /* The last cycle that all buses have ended, */
    atomic_int_least64_t ended_ns;              /* and when. */
    atomic_int_least64_t reached_us;            /* The last that any bus has. */
    _Atomic(struct weft_view *) laggard;        /* The last view that was found to owe a cycle. */
    atomic_uint_least64_t stall;                /* 1 + the beat at which it last stalled. */
    _Atomic(int64_t (*)(void)) now_ns;          /* The cores' clock, if they have one. */
    _Atomic(struct weft_view *) views;
    atomic_uint period_us; /* The shortest of its buses, or 0. */
    atomic_uint owners;    /* The application, each image with one of its views, and errands. */
};

#define FOR_EACH_VIEW(view, cycle)                                                                 \
    for (struct weft_view * (view) = (cycle)->views; (view); (view) = (view)->sibling)

static inline int64_t weft__next_tick(int64_t after_us, uint32_t period_us)
{
    return after_us - after_us % period_us + period_us;
}

/* Whether the view's bus is in step, and has a SYNC at this tick. */
static inline bool weft__view_has_tick(const struct weft_view *view, int64_t tick_us)
{
    uint32_t period_us = view->period_us;
    return view->owed_us != WEFT_NEVER && (!period_us || tick_us % period_us == 0);
}

/*
 * Another thread's way to the image, or NULL, which needs no leaving. All is sequentially
 * consistent: either this sees that the image has gone, or weft__view_let_go() sees the user.
 * That may wait on the strand, so a user must not: see weft__view_call().
 */
static inline struct image *weft__view_enter(struct weft_view *view)
{
    if (!view->image)
        return NULL;
    view->users++;
    struct image *image = view->image;
    if (!image)
        view->users--;
    return image;
}

static inline void weft__view_leave(struct weft_view *view)
{
    view->users--;
}

/* cycle.c */

/* NULL for lack of memory. */
struct weft_cycle *weft__cycle_new(const struct weft_cycle_options *options);
/* The application's close. */
void weft__cycle_end(struct weft_cycle *cycle);
void weft__cycle_disown(struct weft_cycle *cycle);
int64_t weft__cycle_now(const struct weft_cycle *cycle);
void weft__cycle_beat(struct weft_cycle *cycle, unsigned steps);
/*
 * Calls `fn` on the strand of the view's bus, and returns its result. -ENOENT if the view has no
 * bus, and else it fails as weft_core_call() does.
 */
int weft__view_call(struct weft_view *view, int (*fn)(struct image *image, void *arg), void *arg);
/* Makes the view's shard look at it soon. */
void weft__view_poke(struct weft_view *view);

/* view.c. Forgets the staged values that have become void, and readies the rest for a commit. */
void weft__view_begin(struct weft_view *view);
/* Whether the snapshot has a value of this input. */
bool weft__view_has(const struct weft_view *view, const struct weft_var *input);
/* Sets an output for an axis, which does not wait for the program to acknowledge a restart. */
void weft__view_set_for_axis(struct weft_view *view, const struct weft_var *output, int64_t value);
/* Acknowledges a restart for the node's axes alone, unless the program has. */
void weft__view_acknowledge_for_axes(struct weft_view *view, uint8_t node_id);
/* After that, forgets what the program has set for the node before this snapshot. */
void weft__view_forget_held(struct weft_view *view, uint8_t node_id);

/* The node's last boot that the program or its axes have acknowledged. */
static inline unsigned weft__view_known_boot(const struct weft_view *view, uint8_t node_id)
{
    return view->staged.acknowledged[node_id] & ~FOR_AXES_ONLY;
}

/* Extends the axes' acknowledgement to what the program has set. */
static inline void weft__view_release_held(struct weft_view *view, uint8_t node_id)
{
    view->staged.acknowledged[node_id] = weft__view_known_boot(view, node_id);
}

/* tables.c */

/* For the shard: offers tables for so many slots, if need be. False for lack of memory. */
bool weft__view_reserve(struct weft_view *view, unsigned inputs, unsigned outputs);
/* For the control thread, after it has read a layout. Returns whether there were new tables. */
bool weft__view_move(struct weft_view *view);
void weft__view_free(struct weft_view *view);

/* wait.c. For a shard, after its view has stopped owing the cycle `tick_us`. */
void weft__cycle_check_end(struct weft_cycle *cycle, int64_t tick_us, int64_t now_ns);
void weft__cycle_ring(struct weft_cycle *cycle, int64_t now_ns);

/* gate.c */

/* Publishes what the views have staged. Returns whether it is the commit for the SYNC `tick_us`. */
bool weft__gate_commit(struct weft_cycle *cycle, int64_t tick_us, bool in_time);
/* Gives that SYNC the newest commit, unless it has one. */
void weft__gate_seal(struct weft_cycle *cycle, int64_t tick_us);
/* For the shard, until its next call: the commit for that SYNC, or NULL if it has none yet. */
const struct commit *weft__gate_chosen(struct weft_view *view, int64_t tick_us);
const struct commit *weft__gate_newest(struct weft_view *view);

#endif
