#include "exec/queue.h"

/* The inbox is only ever taken whole, so a push cannot suffer from a reused pointer. */
void weft__queue_send(struct weft__queue *queue, struct weft_task *task)
{
    struct weft_task *newest = atomic_load_explicit(&queue->inbox, memory_order_relaxed);
    do {
        task->next = newest;
    } while (!atomic_compare_exchange_weak(&queue->inbox, &newest, task));
}

bool weft__queue_is_empty(struct weft__queue *queue)
{
    return weft__ring_is_empty(&queue->ring) && !atomic_load(&queue->backlog) &&
           !atomic_load(&queue->inbox);
}

static struct weft_task *take_list(struct weft_task *_Atomic *list)
{
    return atomic_load(list) ? atomic_exchange(list, NULL) : NULL;
}

static void adopt(struct weft__queue *queue, struct weft_task *tasks)
{
    while (tasks) {
        struct weft_task *next = tasks->next; /* Once pushed, it may be stolen and run. */
        if (!weft__ring_push(&queue->ring, tasks)) {
            if (!atomic_load(&queue->backlog)) {
                atomic_store(&queue->backlog, tasks);
                return;
            }
            weft__queue_send(queue, tasks);
        }
        tasks = next;
    }
}

struct weft_task *weft__queue_take(struct weft__queue *queue, struct weft__queue *from)
{
    struct weft_task *task = from == queue ? NULL : weft__ring_steal(&queue->ring, &from->ring);
    if (task)
        return task;
    task = take_list(&from->backlog);
    if (!task)
        task = weft__tasks_reverse(take_list(&from->inbox));
    if (task)
        adopt(queue, task->next);
    return task;
}
