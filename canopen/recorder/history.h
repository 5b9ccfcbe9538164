/*
 * The latest frames of one bus. The bus's strand appends them and never waits: it overwrites the
 * oldest. A reader on another thread copies them, and then finds out which it must discard.
 */
#ifndef WEFT_CANOPEN_RECORDER_HISTORY_H
#define WEFT_CANOPEN_RECORDER_HISTORY_H

#include <stdatomic.h>
#include <stdbool.h>

#include <weft/alloc.h>
#include <weft/frame.h>

/* A classic frame takes one slot. Each further eight bytes of a CAN FD frame take another. */
struct slot {
    int64_t time_ns; /* On the clock of weft_now_ns(), or SLOT_CONTINUES. */
    uint32_t id;
    uint8_t len;
    uint8_t flags; /* WEFT_FRAME_OWN marks a frame that was sent. */
    uint16_t unused;
    uint8_t data[8];
};

enum { SLOT_CONTINUES = -1, SLOT_WORDS = sizeof(struct slot) / sizeof(uint64_t) };

static inline size_t slots_for(size_t len)
{
    return len > 8 ? (len + 7) / 8 : 1;
}

/* Slots are numbered from 0 for ever. Slot n lies at n % capacity. */
struct history {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t (*slots)[SLOT_WORDS];
    size_t capacity;
    size_t next;              /* `written` % `capacity`, for the writer. */
    _Atomic uint64_t written; /* The slots before this one are complete. */
    _Atomic uint64_t claimed; /* None from this one on has been touched. */
    bool stamped;             /* Frames come with the kernel's time of arrival. */
};

/* What has been copied from a history. It starts as zero, but for `from_ns`. */
struct excerpt {
    int64_t from_ns;    /* Earlier frames do not belong here. */
    struct slot *slots; /* Whole frames. */
    size_t count;
    size_t capacity;
    uint64_t cursor; /* The history's next slot to copy. */
    bool has_gap;    /* Frames that belong here were overwritten, or found no room. */
};

/* Makes room for this long a time of the shortest frames at 1 Mbit/s. False without memory. */
bool weft__history_init(struct history *history, int64_t duration_ns, bool stamped);
void weft__history_release(struct history *history);

/* Takes the arguments of a channel's `on_traffic`. One thread at a time. */
void weft__history_append(struct history *history, const struct weft_frame *frames, size_t count,
                          int64_t sent_ns);

/*
 * Adds the frames that the excerpt does not have yet. Of an empty one's, only the latest
 * `most_slots` are taken. Any thread.
 */
void weft__history_copy(const struct history *history, uint64_t most_slots,
                        struct excerpt *excerpt);

#endif
