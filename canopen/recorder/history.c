#include "canopen/recorder/history.h"

#include "canopen/recorder/wall_clock.h"
#include "devices/can/wire.h"

enum {
    MOST_FRAMES_PER_S = 1000000 / STANDARD_BITS + 1,
    MOST_SLOTS_PER_FRAME = 8,
    COPY_SLOTS = 512,
};

_Static_assert(offsetof(struct slot, data) - offsetof(struct slot, id) ==
                       offsetof(struct weft_frame, data) &&
                   SLOT_WORDS == 3,
               "a slot is a time and the first two words of a frame");

bool weft__history_init(struct history *history, int64_t duration_ns, bool stamped)
{
    history->capacity = (size_t)(duration_ns / WEFT_MS * MOST_FRAMES_PER_S / 1000);
    history->slots = weft_alloc(history->capacity * sizeof *history->slots);
    history->stamped = stamped;
    return history->slots;
}

void weft__history_release(struct history *history)
{
    weft_free((void *)history->slots);
}

static uint64_t word_at(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

void weft__history_append(struct history *history, const struct weft_frame *frames, size_t count,
                          int64_t sent_ns)
{
    int64_t now_ns = sent_ns ? sent_ns : weft_now_ns();
    bool stamped = history->stamped && !sent_ns;
    int64_t wall_ahead_ns = stamped ? weft__wall_ahead_ns(now_ns) : 0;
    uint64_t mark = word_at(&(struct weft_frame){.flags = WEFT_FRAME_OWN}) * (sent_ns != 0);
    _Atomic uint64_t(*slots)[SLOT_WORDS] = history->slots;
    size_t capacity = history->capacity;
    size_t next = history->next;
    uint64_t written = atomic_load_explicit(&history->written, memory_order_relaxed);
    atomic_store_explicit(&history->claimed, written + count * MOST_SLOTS_PER_FRAME,
                          memory_order_relaxed);
    atomic_thread_fence(memory_order_release); /* Pairs with the fence in copy_some(). */
    for (const struct weft_frame *frame = frames; frame < frames + count; frame++) {
        if (!is_plain(frame) && !is_valid(frame))
            continue;
        int64_t time_ns = stamped && frame->time_ns ? frame->time_ns - wall_ahead_ns : now_ns;
        if (time_ns > now_ns || time_ns < 0) /* The wall clock was set while the frame waited. */
            time_ns = now_ns;
        uint64_t header = word_at(frame) | mark;
        size_t at = 0;
        do {
            atomic_store_explicit(&slots[next][0], (uint64_t)time_ns, memory_order_relaxed);
            atomic_store_explicit(&slots[next][1], header, memory_order_relaxed);
            atomic_store_explicit(&slots[next][2], word_at(frame->data + at), memory_order_relaxed);
            next = next + 1 < capacity ? next + 1 : 0;
            written++;
            time_ns = SLOT_CONTINUES;
        } while ((at += sizeof(uint64_t)) < frame->len);
    }
    history->next = next;
    atomic_store_explicit(&history->written, written, memory_order_release);
    atomic_store_explicit(&history->claimed, written, memory_order_relaxed);
}

/* Copies `count` slots from `first` on. Returns the number of the oldest that is still intact. */
static uint64_t copy_some(const struct history *history, uint64_t first, size_t count,
                          struct slot *copies)
{
    size_t at = (size_t)(first % history->capacity);
    for (size_t i = 0; i < count; i++, at = at + 1 < history->capacity ? at + 1 : 0) {
        uint64_t words[SLOT_WORDS];
        for (size_t word = 0; word < SLOT_WORDS; word++)
            words[word] = atomic_load_explicit(&history->slots[at][word], memory_order_relaxed);
        memcpy(&copies[i], words, sizeof words);
    }
    atomic_thread_fence(memory_order_acquire);
    uint64_t claimed = atomic_load_explicit(&history->claimed, memory_order_relaxed);
    return claimed > history->capacity ? claimed - history->capacity : 0;
}

static void keep(struct excerpt *excerpt, const struct slot *slots, size_t count)
{
    struct slot *grown =
        weft_grow(excerpt->slots, &excerpt->capacity, excerpt->count + count, sizeof *grown);
    if (!grown) {
        excerpt->has_gap = true;
        return;
    }
    memcpy(grown + excerpt->count, slots, count * sizeof *slots);
    excerpt->slots = grown;
    excerpt->count += count;
}

void weft__history_copy(const struct history *history, uint64_t most_slots, struct excerpt *excerpt)
{
    uint64_t end = atomic_load_explicit(&history->written, memory_order_acquire);
    /* Slots were passed over, and no frame has been read since. */
    bool skipped = excerpt->count == 0 && end - excerpt->cursor > most_slots;
    if (skipped)
        excerpt->cursor = end - most_slots;
    while (excerpt->cursor < end) {
        struct slot copies[COPY_SLOTS];
        uint64_t left = end - excerpt->cursor;
        size_t count = left < COPY_SLOTS ? (size_t)left : COPY_SLOTS;
        uint64_t intact = copy_some(history, excerpt->cursor, count, copies);
        if (intact > excerpt->cursor) {
            /* A slot that is aimed at exactly would be overwritten again during the next try. */
            excerpt->cursor = intact + COPY_SLOTS < end ? intact + COPY_SLOTS : end;
            skipped = true;
            continue;
        }
        size_t at = 0;
        while (at < count && copies[at].time_ns == SLOT_CONTINUES)
            at++;
        for (size_t size; at < count && at + (size = slots_for(copies[at].len)) <= count;
             at += size) {
            if (copies[at].time_ns >= excerpt->from_ns) {
                excerpt->has_gap |= skipped;
                keep(excerpt, &copies[at], size);
            }
            skipped = false;
        }
        excerpt->cursor += at;
    }
    excerpt->has_gap |= skipped;
}
