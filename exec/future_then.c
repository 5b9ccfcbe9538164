/* One step of a chain of futures. */
#include <errno.h>
#include <stdatomic.h>

#include <weft/alloc.h>

#include "exec/future.h"

struct step {
    atomic_size_t holds; /* One until `fn` has run, and one until `next` is complete. */
    struct weft_future *source;
    struct weft_future *next;   /* Referenced until `fn` has run. */
    struct weft_strand *strand; /* Likewise. */
    struct future_listener on_source;
    struct future_listener on_next;
    struct weft_task task;
    weft_then_fn *fn;
    void *arg;
};

static void release(struct step *step)
{
    if (atomic_fetch_sub(&step->holds, 1) > 1)
        return;
    weft_future_close(step->source);
    weft_free(step);
}

static void run_step(struct weft_task *task)
{
    struct step *step = WEFT_CONTAINER_OF(task, struct step, task);
    step->fn(step->arg, step->on_source.result.status, step->on_source.result.value, step->next);
    weft_future_close(step->next);
    weft_strand_close(step->strand);
    release(step);
}

static void source_done(struct future_listener *listener)
{
    struct step *step = WEFT_CONTAINER_OF(listener, struct step, on_source);
    weft_strand_post(step->strand, &step->task);
}

static void next_done(struct future_listener *listener)
{
    struct step *step = WEFT_CONTAINER_OF(listener, struct step, on_next);
    if (listener->result.cancelled)
        weft_future_cancel(step->source);
    release(step);
}

int weft_future_then(struct weft_future *future, struct weft_strand *strand, weft_then_fn *fn,
                     void *arg, struct weft_future **next, struct weft_error *error)
{
    struct step *step = weft_alloc(sizeof *step);
    if (!step || (next && weft_future_open(&step->next, NULL) < 0)) {
        weft_free(step);
        return WEFT_NO_MEMORY(error);
    }
    atomic_init(&step->holds, next ? 2 : 1);
    step->source = weft_future_retain(future);
    step->on_source.notify = source_done;
    step->on_next.notify = next_done;
    step->strand = strand;
    weft_strand_retain(strand);
    step->task.run = run_step;
    step->fn = fn;
    step->arg = arg;
    if (next) {
        *next = weft_future_retain(step->next);
        weft__future_listen(step->next, &step->on_next);
    }
    weft__future_listen(future, &step->on_source);
    return 0;
}
