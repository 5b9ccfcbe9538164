#include "exec/waker.h"

#include <errno.h>

#include <weft/alloc.h>

#include "exec/strand.h"

enum {
    QUEUED = WEFT_WAKER_BITS + 1,
    ABANDONED = QUEUED << 1, /* The queued task is the last user. */
};

struct plain_waker {
    _Alignas(WEFT_CACHE_LINE) struct weft_waker waker; /* Neighbours belong to other threads. */
    void (*on_wake)(void *arg);
    void *arg;
};

static void destroy(struct weft_waker *waker)
{
    weft_strand_close(waker->strand);
    weft_free(waker);
}

/* The waker is not touched after the delivery, which may close it. */
static void run(struct weft_task *task)
{
    struct weft_waker *waker = WEFT_CONTAINER_OF(task, struct weft_waker, task);
    bool closed = waker->closed; /* If so, another thread may free it as soon as QUEUED is clear. */
    unsigned state = atomic_exchange(&waker->state, 0);
    if (state & ABANDONED)
        destroy(waker);
    else if (!closed)
        waker->deliver(waker, state & WEFT_WAKER_BITS);
}

void weft__waker_init(struct weft_waker *waker, struct weft_strand *strand,
                      void (*deliver)(struct weft_waker *waker, unsigned bits))
{
    waker->task.run = run;
    waker->strand = strand;
    waker->deliver = deliver;
    atomic_init(&waker->references, 1);
    weft_strand_retain(strand);
}

void weft__waker_raise(struct weft_waker *waker, unsigned bits, bool urgent)
{
    bool queued = atomic_fetch_or(&waker->state, bits | QUEUED) & QUEUED;
    if (urgent)
        weft__strand_hurry(waker->strand, queued ? NULL : &waker->task);
    else if (!queued)
        weft_strand_post(waker->strand, &waker->task);
}

void weft__waker_release(struct weft_waker *waker)
{
    if (--waker->references == 0 && !(atomic_fetch_or(&waker->state, ABANDONED) & QUEUED))
        destroy(waker);
}

static void deliver_plain(struct weft_waker *waker, unsigned bits)
{
    (void)bits;
    struct plain_waker *plain = WEFT_CONTAINER_OF(waker, struct plain_waker, waker);
    plain->on_wake(plain->arg);
}

int weft_waker_open(struct weft_strand *strand, void (*on_wake)(void *arg), void *arg,
                    struct weft_waker **waker, struct weft_error *error)
{
    *waker = NULL;
    struct plain_waker *plain = weft_alloc(sizeof *plain);
    if (!plain)
        return WEFT_NO_MEMORY(error);
    weft__waker_init(&plain->waker, strand, deliver_plain);
    plain->on_wake = on_wake;
    plain->arg = arg;
    *waker = &plain->waker;
    return 0;
}

static int close_on_strand(void *arg)
{
    struct weft_waker *waker = arg;
    waker->closed = true;
    weft__waker_release(waker);
    return 0;
}

void weft_waker_close(struct weft_waker *waker)
{
    if (waker)
        weft_strand_call(waker->strand, close_on_strand, waker);
}

void weft_waker_wake(struct weft_waker *waker)
{
    weft__waker_raise(waker, 0, false);
}
