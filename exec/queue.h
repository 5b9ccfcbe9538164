/*
 * One thread's tasks, oldest first: the ring, then the backlog, then the inbox. Other threads can
 * take from all three, so nothing is stuck behind an owner that blocks.
 */
#ifndef WEFT_EXEC_QUEUE_H
#define WEFT_EXEC_QUEUE_H

#include <weft/alloc.h>

#include "exec/ring.h"

struct weft__queue {
    _Alignas(WEFT_CACHE_LINE) struct weft_task *_Atomic inbox; /* Newest first. Anyone pushes. */
    struct weft_task *_Atomic backlog; /* Oldest first: what did not fit. The owner sets it. */
    _Alignas(WEFT_CACHE_LINE) struct weft__ring ring;
};

/* Any thread. */
void weft__queue_send(struct weft__queue *queue, struct weft_task *task);
bool weft__queue_is_empty(struct weft__queue *queue);

/*
 * Owner. Returns the oldest task of `from` and moves others to `queue`. If the two are the same, it
 * is for when the ring is empty.
 */
struct weft_task *weft__queue_take(struct weft__queue *queue, struct weft__queue *from);

/* Owner. While older tasks wait outside the ring, new ones line up behind them. */
static inline void weft__queue_push(struct weft__queue *queue, struct weft_task *task)
{
    if (atomic_load_explicit(&queue->inbox, memory_order_relaxed) ||
        atomic_load_explicit(&queue->backlog, memory_order_relaxed) ||
        !weft__ring_push(&queue->ring, task))
        weft__queue_send(queue, task);
}

static inline struct weft_task *weft__tasks_reverse(struct weft_task *tasks)
{
    struct weft_task *reversed = NULL;
    while (tasks) {
        struct weft_task *next = tasks->next;
        tasks->next = reversed;
        reversed = tasks;
        tasks = next;
    }
    return reversed;
}

#endif
