#include "exec/future.h"

#include <errno.h>
#include <stdatomic.h>

#include <weft/alloc.h>
#include <weft/loop.h>
#include <weft/worker.h>

#include "exec/condition.h"
#include "exec/fiber.h"

struct weft_future {
    atomic_size_t references;
    struct condition state; /* Guards all below. */
    bool complete;
    struct future_result result;
    struct cds_list_head listeners;
    void (*cancel_hook)(void *arg);
    void *cancel_arg;
};

/*
 * Listeners complete further futures. Those join the list that the thread is already working
 * through, so that a chain of any length needs no more stack than one link.
 */
static void notify_all(struct cds_list_head *listeners)
{
    static _Thread_local struct cds_list_head *due;
    if (due) {
        cds_list_splice(listeners, due->prev);
        return;
    }
    due = listeners;
    while (!cds_list_empty(listeners)) {
        struct future_listener *first =
            WEFT_CONTAINER_OF(listeners->next, struct future_listener, link);
        cds_list_del(&first->link);
        first->notify(first);
    }
    due = NULL;
}

/* The future is not touched after the unlock, because a waiter may free it from then on. */
static int settle(struct weft_future *future, struct future_result result)
{
    pthread_mutex_lock(&future->state.lock);
    if (future->complete) {
        pthread_mutex_unlock(&future->state.lock);
        return -EALREADY;
    }
    future->complete = true;
    future->result = result;
    if (result.cancelled && future->cancel_hook)
        future->cancel_hook(future->cancel_arg);

    CDS_LIST_HEAD(listeners);
    cds_list_splice(&future->listeners, &listeners);
    for (struct cds_list_head *link = listeners.next; link != &listeners; link = link->next)
        WEFT_CONTAINER_OF(link, struct future_listener, link)->result = result;
    pthread_cond_broadcast(&future->state.changed);
    pthread_mutex_unlock(&future->state.lock);
    notify_all(&listeners);
    return 0;
}

int weft_future_open(struct weft_future **future, struct weft_error *error)
{
    *future = NULL;
    struct weft_future *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    atomic_init(&made->references, 1);
    weft__condition_init(&made->state);
    CDS_INIT_LIST_HEAD(&made->listeners);
    *future = made;
    return 0;
}

struct weft_future *weft_future_retain(struct weft_future *future)
{
    atomic_fetch_add_explicit(&future->references, 1, memory_order_relaxed);
    return future;
}

void weft_future_close(struct weft_future *future)
{
    if (!future || atomic_fetch_sub(&future->references, 1) > 1)
        return;
    settle(future, (struct future_result){.status = -ECANCELED});
    weft__condition_destroy(&future->state);
    weft_free(future);
}

int weft_future_complete(struct weft_future *future, int status, void *value)
{
    if (status > 0)
        return -EINVAL;
    return settle(future, (struct future_result){.status = status, .value = value});
}

int weft_future_cancel(struct weft_future *future)
{
    return settle(future, (struct future_result){.status = -ECANCELED, .cancelled = true});
}

int weft_future_on_cancel(struct weft_future *future, void (*hook)(void *arg), void *arg)
{
    pthread_mutex_lock(&future->state.lock);
    int status = future->complete ? -EALREADY : 0;
    future->cancel_hook = hook;
    future->cancel_arg = arg;
    pthread_mutex_unlock(&future->state.lock);
    return status;
}

bool weft_future_poll(struct weft_future *future, int *status, void **value)
{
    pthread_mutex_lock(&future->state.lock);
    bool complete = future->complete;
    if (complete && status)
        *status = future->result.status;
    if (complete && value)
        *value = future->result.value;
    pthread_mutex_unlock(&future->state.lock);
    return complete;
}

static void block_thread(struct weft_future *future, int64_t deadline_ns)
{
    pthread_mutex_lock(&future->state.lock);
    while (!future->complete && weft__condition_wait(&future->state, deadline_ns))
        continue;
    pthread_mutex_unlock(&future->state.lock);
}

int weft_future_wait(struct weft_future *future, int64_t deadline_ns, void **value)
{
    if (weft_in_loop())
        return -EDEADLK;
    int status = -ETIME;
    if (weft_future_poll(future, &status, value))
        return status;
    if (weft_in_fiber())
        weft__fiber_suspend(future, deadline_ns);
    else
        block_thread(future, deadline_ns);
    weft_future_poll(future, &status, value);
    return status;
}

void weft__future_listen(struct weft_future *future, struct future_listener *listener)
{
    pthread_mutex_lock(&future->state.lock);
    bool complete = future->complete;
    if (complete)
        listener->result = future->result;
    else
        cds_list_add_tail(&listener->link, &future->listeners);
    pthread_mutex_unlock(&future->state.lock);
    if (complete)
        listener->notify(listener);
}

bool weft__future_unlisten(struct weft_future *future, struct future_listener *listener)
{
    pthread_mutex_lock(&future->state.lock);
    bool pending = !future->complete;
    if (pending)
        cds_list_del(&listener->link);
    pthread_mutex_unlock(&future->state.lock);
    return pending;
}
