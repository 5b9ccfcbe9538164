/* What services use of their core: receivers, deadlines, sending, and work to do later. */
#ifndef WEFT_CANOPEN_PROTOCOL_CORE_H
#define WEFT_CANOPEN_PROTOCOL_CORE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include <weft/core.h>
#include <weft/deadline.h>
#include <weft/task.h>

#include "canopen/dictionary/rules.h"
#include "canopen/protocol/budget.h"

/*
 * Hears the classic frames with one `id`; remote frames need WEFT_ID_REMOTE in it. Frames sent in
 * this process are heard too, by the sender as well, and carry WEFT_FRAME_OWN.
 */
struct receiver {
    void (*on_frame)(struct receiver *receiver, const struct weft_frame *frame);
    struct weft_link link; /* Linked while it is listening. */
    uint32_t id;
};

/* A callback that waits in one of the core's lists. Zero it and set `call`. */
struct hook {
    void (*call)(struct hook *hook);
    struct weft_link link;
    struct list *list; /* NULL unless it is waiting. */
};

enum hook_list {
    HOOK_SOON,     /* Once, before any answer to what has been queued can arrive. */
    HOOK_SETTLED,  /* Once, when the frames at hand have been delivered, within the current run. */
    HOOK_ROOM,     /* Once, when weft__core_room() is above zero again. */
    HOOK_LINK,     /* After every change of `link`, until it is removed. */
    HOOK_SHUTDOWN, /* Once, when `shut_down` is set. */
    HOOK_LISTS,
};

enum { STANDARD_IDS = 2048, GROUP_IDS = 128, GROUPS = STANDARD_IDS / GROUP_IDS };

/*
 * The `id` for a receiver of all standard data frames that have the function code of `cob_id`. It
 * hears each first, so a receiver that it adds for that frame's identifier hears the frame too.
 */
static inline uint32_t weft__group_of(uint32_t cob_id)
{
    return STANDARD_IDS + cob_id / GROUP_IDS;
}

static inline bool weft__is_group(uint32_t id)
{
    return id - STANDARD_IDS < GROUPS;
}

struct frame_buffer {
    struct weft_frame *frames;
    size_t count;
    size_t capacity;
};

/* How a host lets its core sleep through frames that are not needed at once. */
struct quiet {
    /* As weft_can_set_quiet() and weft_can_doze(). NULL if the host must hear every frame. */
    bool (*set)(void *arg, const uint32_t *ids, size_t count);
    void (*doze)(void *arg, bool doze);
    const void *owner; /* Who calls them. */
    bool holds;        /* No receiver has been added for one of `ids` since they were set. */
    bool dozing;
    bool reads_first; /* While it dozes, the host reads before every run, not just for deadlines. */
    int64_t wall_ns;  /* How far the frames' `time_ns` is ahead of `now_ns`; 0 if they have none. */
    uint64_t ids[STANDARD_IDS / 64];
};

struct weft_core {
    int64_t now_ns;
    bool running;
    bool woken; /* A run has been asked for since the last one. */
    enum weft_can_state link;
    struct frame_buffer outgoing;
    struct list *buckets; /* The receivers, by identifier. */
    uint32_t bucket_mask; /* How many buckets there are, less one. */
    struct list groups[GROUPS];
    struct weft_link *cursor; /* The next receiver to hear the frame being delivered. */
    struct weft_deadlines deadlines;
    struct list hooks[HOOK_LISTS];
    struct weft_core_options host;

    struct weft_strand *strand; /* NULL unless a bus runs it. */
    bool echoed;                /* Its own frames come back as input, in the order of the bus. */
    bool receivers_changed;
    void (*on_listen)(void *arg);      /* A receiver has been added between runs. Optional. */
    _Atomic(struct weft_task *) inbox; /* Newest first. */
    struct weft_task *posted;          /* Taken from the inbox; oldest first. */
    atomic_uint_least64_t lost;        /* Frames for which `outgoing` could not grow. */

    atomic_bool shut_down; /* Its timer has stopped for good, so nothing may wait for a deadline. */

    bool timer_is_idle; /* The deadline for which the host has set its timer has been cancelled. */
    struct quiet quiet;
    struct budget budget;
    struct sdo_carrier *carrier; /* NULL: its SDO clients send frames. */
    int64_t overdue_ns;          /* When a run last used up its budget. */
    struct frame_buffer spare;
    struct weft_frame discard;
    size_t receiver_count;
    struct hook growth; /* Of `buckets`, which must not move while a frame is being delivered. */
};

/* Everything below is for the core's strand, except where it says otherwise. */

/* Both are legal from any callback, and when the receiver already is, or is not, listening. */
void weft__core_listen(struct weft_core *core, struct receiver *receiver, uint32_t id);
void weft__core_unlisten(struct weft_core *core, struct receiver *receiver);

/* How many receivers hear an 11-bit `id`. Those of its whole group count as one. */
unsigned weft__core_listeners(struct weft_core *core, uint32_t id);

/* Both need `quiet.set`, except to end a doze. A new receiver for one of the `ids` ends it too. */
bool weft__core_set_quiet(struct weft_core *core, const uint32_t *ids, size_t count);
void weft__core_doze(struct weft_core *core, bool doze);

/* Adding one that is waiting does nothing, and so does removing one that is not. */
void weft__core_hook(struct weft_core *core, enum hook_list list, struct hook *hook);
void weft__core_unhook(struct hook *hook);

/* Runs `task` in a later run of the core, in order. Any thread. */
void weft__core_post(struct weft_core *core, struct weft_task *task);

/* Runs the posted tasks now: for closing an object that one of them may refer to. */
void weft__core_drain(struct weft_core *core);

/* Whether the caller is on the strand. Always true for a core without a bus. Any thread. */
bool weft__core_is_current(const struct weft_core *core);

/* How many bulk frames may be sent now. A sender of bursts stays within it. */
size_t weft__core_room(struct weft_core *core);

/*
 * For a request that is given up: the host drops the bulk frames with this `id` that wait for the
 * wire. True if the last one had not even left the core, so that nobody has heard it.
 */
bool weft__core_withdraw(struct weft_core *core, uint32_t id);

/* weft_core_run() without the deadlines, for when more frames are known to be waiting. */
int64_t weft__core_deliver(struct weft_core *core, const struct weft_frame *frames, size_t count,
                           int64_t now_ns);

/* Sets `shut_down`. */
void weft__core_shut_down(struct weft_core *core);

void weft__core_wake(struct weft_core *core);
struct weft_frame *weft__core_reserve(struct weft_core *core);

static inline int64_t weft__core_now(struct weft_core *core)
{
    return core->running || !core->host.now_ns ? core->now_ns : core->host.now_ns();
}

/* When a frame that is being delivered arrived, which is before this run if the core has dozed. */
static inline int64_t weft__core_arrival_ns(const struct weft_core *core,
                                            const struct weft_frame *frame)
{
    if (!core->quiet.wall_ns || frame->flags & WEFT_FRAME_OWN || !frame->time_ns)
        return core->now_ns;
    int64_t arrival_ns = frame->time_ns - core->quiet.wall_ns;
    return arrival_ns < core->now_ns ? arrival_ns : core->now_ns;
}

/* Whether frames take time on the core's bus, so that what is not cyclic must be paced. */
static inline bool weft__budget_is_paced(const struct weft_core *core)
{
    const struct shared_wire *wire = core->budget.wire;
    enum wire_kind kind = wire->kind;
    return kind == WIRE_REAL || (kind == WIRE_UNTOLD && wire->file_bit_rate);
}

/* Sets or moves a deadline; WEFT_NEVER cancels it. */
static inline void weft__core_at(struct weft_core *core, struct weft_deadline *deadline,
                                 int64_t due_ns)
{
    weft_deadlines_set(&core->deadlines, deadline, due_ns);
    if (!core->running && due_ns != WEFT_NEVER)
        weft__core_wake(core);
}

/*
 * Queues a frame of zeros, for the caller to fill before its next call to the core. It never fails
 * and calls nobody. `urgency` is WEFT_FRAME_URGENT (NMT, SYNC, TIME, EMCY, heartbeat), 0 (PDO) or
 * WEFT_FRAME_BULK (SDO, LSS).
 */
static inline struct weft_frame *weft__core_frame(struct weft_core *core, uint32_t id, unsigned len,
                                                  unsigned urgency)
{
    struct frame_buffer *out = &core->outgoing;
    struct weft_frame *frame = core->running && out->count < out->capacity
                                   ? &out->frames[out->count++]
                                   : weft__core_reserve(core);
    frame->id = id;
    frame->len = (uint8_t)len;
    frame->flags = (uint8_t)(urgency | WEFT_FRAME_OWN);
    frame->lifetime_ms = 0;
    memset(frame->data, 0, 8);
    return frame;
}

#endif
