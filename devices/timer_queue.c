#include <weft/timer_queue.h>

#include <errno.h>

#include <weft/alloc.h>
#include <weft/timer.h>

#include "exec/slice.h"

struct weft_timer_queue {
    struct weft_strand *strand;
    struct weft_timer *timer;
    struct weft_deadlines deadlines;
    int64_t armed_ns; /* It may be too early, which costs one needless expiry. */
    bool expiring;
    bool closed;
};

static int arm(struct weft_timer_queue *queue, int64_t due_ns)
{
    if (queue->expiring || due_ns >= queue->armed_ns)
        return 0;
    int result = weft_timer_set(queue->timer, due_ns, 0);
    if (!result)
        queue->armed_ns = due_ns;
    return result;
}

/* Whatever is still due after a time slice makes the timer expire again at once. */
static void on_expire(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct weft_timer_queue *queue = arg;
    struct weft__slice slice;
    weft__slice_begin(&slice, weft_now_ns());
    queue->armed_ns = WEFT_NEVER;
    queue->expiring = true;
    struct weft_deadline *deadline;
    while ((deadline = weft_deadlines_take(&queue->deadlines, slice.read_ns))) {
        deadline->on_expire(deadline);
        if (weft__slice_is_over(&slice))
            break;
    }
    queue->expiring = false;
    if (queue->closed)
        weft_free(queue);
    else
        arm(queue, weft_deadlines_next(&queue->deadlines));
}

static void cancel_all(void *arg)
{
    struct weft_timer_queue *queue = arg;
    while (weft_deadlines_take(&queue->deadlines, WEFT_NEVER))
        continue;
}

int weft_timer_queue_open(struct weft_strand *strand, struct weft_timer_queue **out,
                          struct weft_error *error)
{
    *out = NULL;
    struct weft_timer_queue *queue = weft_alloc(sizeof *queue);
    if (!queue)
        return WEFT_NO_MEMORY(error);
    queue->strand = strand;
    queue->armed_ns = WEFT_NEVER;
    struct weft_timer_options options = {
        .on_expire = on_expire, .arg = queue, .on_shutdown = cancel_all};
    int result = weft_timer_open(strand, &options, &queue->timer, error);
    if (result)
        weft_free(queue);
    else
        *out = queue;
    return result;
}

static int close_on_strand(void *arg)
{
    struct weft_timer_queue *queue = arg;
    cancel_all(queue);
    weft_timer_close(queue->timer);
    queue->closed = true;
    if (!queue->expiring)
        weft_free(queue);
    return 0;
}

void weft_timer_queue_close(struct weft_timer_queue *queue)
{
    if (queue)
        weft_strand_call(queue->strand, close_on_strand, queue);
}

struct setting {
    struct weft_timer_queue *queue;
    struct weft_deadline *deadline;
    int64_t due_ns;
};

static int set_on_strand(void *arg)
{
    const struct setting *setting = arg;
    struct weft_timer_queue *queue = setting->queue;
    int result = 0;
    if (setting->due_ns != WEFT_NEVER)
        result = weft_context_status(weft_loop_context(weft_strand_loop(queue->strand)));
    if (!result)
        result = arm(queue, setting->due_ns);
    if (!result)
        weft_deadlines_set(&queue->deadlines, setting->deadline, setting->due_ns);
    return result;
}

int weft_timer_queue_set(struct weft_timer_queue *queue, struct weft_deadline *deadline,
                         int64_t due_ns)
{
    struct setting setting = {queue, deadline, due_ns};
    return weft_strand_call(queue->strand, set_on_strand, &setting);
}
