/* A bounded first-in, first-out ring. Its owner pushes; the owner and thieves take. No lock. */
#ifndef WEFT_EXEC_RING_H
#define WEFT_EXEC_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <weft/task.h>

#ifndef WEFT_RING_SIZE
#define WEFT_RING_SIZE 2048U /* A power of two. */
#endif

/* The indices only ever grow, and wrap. Whoever moves `head` past a task has taken it. */
struct weft__ring {
    _Atomic uint32_t head;
    _Atomic uint32_t tail;
    struct weft_task *_Atomic tasks[WEFT_RING_SIZE];
};

static inline bool weft__ring_is_empty(struct weft__ring *ring)
{
    uint32_t head = atomic_load(&ring->head);
    return head == atomic_load(&ring->tail);
}

/* Owner. False if it is full. */
static inline bool weft__ring_push(struct weft__ring *ring, struct weft_task *task)
{
    uint32_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    /* Pairs with a thief's exchange, after which it no longer reads the places it took. */
    if (tail - atomic_load_explicit(&ring->head, memory_order_acquire) == WEFT_RING_SIZE)
        return false;
    atomic_store_explicit(&ring->tasks[tail % WEFT_RING_SIZE], task, memory_order_relaxed);
    atomic_store_explicit(&ring->tail, tail + 1, memory_order_release);
    return true;
}

/* Owner. */
static inline struct weft_task *weft__ring_pop(struct weft__ring *ring)
{
    uint32_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    uint32_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    while (head != tail)
        if (atomic_compare_exchange_weak(&ring->head, &head, head + 1))
            return atomic_load_explicit(&ring->tasks[head % WEFT_RING_SIZE], memory_order_relaxed);
    return NULL;
}

/* Moves the older half of `victim`, or as much as fits, to the caller's own `ring`. */
static inline bool weft__ring_steal(struct weft__ring *ring, struct weft__ring *victim)
{
    uint32_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    uint32_t room = WEFT_RING_SIZE - (tail - atomic_load(&ring->head));
    uint32_t head = atomic_load(&victim->head);
    uint32_t count;
    do {
        count = atomic_load(&victim->tail) - head;
        count -= count / 2;
        if (count > room)
            count = room;
        if (!count)
            return false;
        /* The copies may be stale. They count only if `head` turns out not to have moved. */
        for (uint32_t i = 0; i < count; i++) {
            struct weft_task *task = atomic_load_explicit(
                &victim->tasks[(head + i) % WEFT_RING_SIZE], memory_order_relaxed);
            atomic_store_explicit(&ring->tasks[(tail + i) % WEFT_RING_SIZE], task,
                                  memory_order_relaxed);
        }
    } while (!atomic_compare_exchange_weak(&victim->head, &head, head + count));
    atomic_store_explicit(&ring->tail, tail + count, memory_order_release);
    return true;
}

#endif
