#include "poll/slot.h"

/* The state: generation (32 bits) | flags | pending events (8) | armed events (8). */
enum {
    ARMED = 0xFF,
    PENDING_SHIFT = 8,
    PENDING = 0xFF << PENDING_SHIFT, /* Fired while the callback was running. */
    EDGE = 1 << 16,
    RUNNING = 1 << 17,
    REMOVED = 1 << 18, /* The watch whose callback is running has been removed. */
    GENERATION_SHIFT = 32,
};

static uint32_t generation_of(uint64_t state)
{
    return (uint32_t)(state >> GENERATION_SHIFT);
}

static uint64_t without(uint64_t state, uint64_t bits)
{
    return state & ~bits;
}

/* An event fetched before a change is dropped: epoll reports it again if it is still wanted. */
uint32_t weft__slot_arm(struct weft__slot *slot, struct weft_watch *watch, unsigned events)
{
    atomic_store_explicit(&slot->watch, watch, memory_order_release);
    uint64_t state = atomic_load(&slot->state);
    uint64_t next;
    do {
        next = without(state, ARMED | EDGE) | events | (watch->edge ? EDGE : 0);
        next += UINT64_C(1) << GENERATION_SHIFT;
    } while (!atomic_compare_exchange_weak(&slot->state, &state, next));
    return generation_of(next);
}

unsigned weft__slot_armed(const struct weft__slot *slot)
{
    return atomic_load(&slot->state) & ARMED;
}

bool weft__slot_remove(struct weft__slot *slot)
{
    uint64_t state = atomic_load(&slot->state);
    uint64_t next;
    do {
        next = without(state, ARMED | PENDING) | (state & RUNNING ? REMOVED : 0);
    } while (!atomic_compare_exchange_weak(&slot->state, &state, next));
    atomic_store_explicit(&slot->watch, NULL, memory_order_release);
    /* If REMOVED was set already, the callback that is running is an earlier watch's. */
    return (state & (RUNNING | REMOVED)) != RUNNING;
}

/*
 * Here and below, `watch` is read between the state and the exchange that confirms the state, so
 * it is the watch which that state describes.
 */
static void run_callbacks(struct weft__slot *slot, struct weft_watch *watch, unsigned events)
{
    while (events) {
        watch->on_event(watch, events);
        struct weft_watch *ran = watch;
        uint64_t state = atomic_load(&slot->state);
        uint64_t next;
        do {
            watch = atomic_load(&slot->watch);
            events = (unsigned)(state & PENDING) >> PENDING_SHIFT;
            next = without(state, PENDING | REMOVED | (events ? 0 : RUNNING));
        } while (!atomic_compare_exchange_weak(&slot->state, &state, next));
        if (state & REMOVED && ran->on_removed)
            ran->on_removed(ran);
    }
}

void weft__slot_dispatch(struct weft__slot *slot, uint32_t generation, unsigned events)
{
    struct weft_watch *watch;
    uint64_t state = atomic_load(&slot->state);
    uint64_t next;
    do {
        if (generation_of(state) != generation || !(state & ARMED))
            return;
        watch = atomic_load(&slot->watch);
        next = state & EDGE ? state : without(state, ARMED);
        next |= state & RUNNING ? events << PENDING_SHIFT : RUNNING;
    } while (!atomic_compare_exchange_weak(&slot->state, &state, next));
    if (!(state & RUNNING))
        run_callbacks(slot, watch, events);
}
