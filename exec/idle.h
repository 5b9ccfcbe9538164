/*
 * Who sleeps, and who is to be woken.
 *
 * A poster publishes its task and then looks for a sleeper; a thread lists itself as a sleeper and
 * then looks for tasks. With a full fence between the two steps on each side, at least one sees the
 * other. One thread at a time is the searcher. While there is one, posters wake nobody, so it must
 * look at every queue again after it gives up the role.
 */
#ifndef WEFT_EXEC_IDLE_H
#define WEFT_EXEC_IDLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct weft__idle {
    _Atomic uint64_t sleepers; /* A bit for each thread. */
    atomic_bool searching;
};

static inline bool weft__idle_begin_search(struct weft__idle *idle)
{
    return !atomic_load(&idle->searching) && !atomic_exchange(&idle->searching, true);
}

static inline void weft__idle_end_search(struct weft__idle *idle)
{
    atomic_store_explicit(&idle->searching, false, memory_order_release);
    atomic_thread_fence(memory_order_seq_cst);
}

/* After publishing a task: makes a sleeper the searcher and returns it, to be woken; or -1. */
static inline int weft__idle_claim(struct weft__idle *idle)
{
    atomic_thread_fence(memory_order_seq_cst);
    while (atomic_load(&idle->sleepers) && weft__idle_begin_search(idle)) {
        uint64_t sleepers = atomic_load(&idle->sleepers);
        while (sleepers)
            if (atomic_compare_exchange_weak(&idle->sleepers, &sleepers, sleepers & (sleepers - 1)))
                return __builtin_ctzll(sleepers);
        weft__idle_end_search(idle); /* They woke by themselves. Another may be asleep by now. */
    }
    return -1;
}

/*
 * The caller then looks at every queue, and waits only if all are empty. Returns whether others are
 * parked too.
 */
static inline bool weft__idle_park(struct weft__idle *idle, unsigned thread)
{
    uint64_t others = atomic_fetch_or(&idle->sleepers, UINT64_C(1) << thread);
    atomic_thread_fence(memory_order_seq_cst);
    return others != 0;
}

/* Returns whether the thread was claimed meanwhile, and so is the searcher. */
static inline bool weft__idle_unpark(struct weft__idle *idle, unsigned thread)
{
    uint64_t bit = UINT64_C(1) << thread;
    return !(atomic_fetch_and(&idle->sleepers, ~bit) & bit);
}

#endif
