/* Futures made from several others: all and any. */
#include <errno.h>
#include <stdatomic.h>

#include <weft/alloc.h>

#include "exec/future.h"

struct input {
    struct future_listener listener;
    struct weft_future *future;
    struct join *join;
};

struct join {
    atomic_size_t holds;   /* One for each listener that may still be notified. */
    atomic_size_t missing; /* Inputs that have yet to succeed. */
    bool first_wins;
    struct weft_future *output;
    struct future_listener on_output;
    size_t count;
    struct input inputs[];
};

static void release(struct join *join, size_t holds)
{
    if (atomic_fetch_sub(&join->holds, holds) > holds)
        return;
    weft_future_close(join->output);
    weft_free(join);
}

static void input_done(struct future_listener *listener)
{
    struct join *join = WEFT_CONTAINER_OF(listener, struct input, listener)->join;
    struct future_result result = listener->result;
    if (join->first_wins)
        weft_future_complete(join->output, result.status, result.value);
    else if (result.status < 0 || atomic_fetch_sub(&join->missing, 1) == 1)
        weft_future_complete(join->output, result.status, NULL);
    release(join, 1);
}

/* Lets go of the inputs, so that one that lives long does not collect finished joins. */
static void output_done(struct future_listener *listener)
{
    struct join *join = WEFT_CONTAINER_OF(listener, struct join, on_output);
    size_t holds = 1;
    for (struct input *input = join->inputs; input < join->inputs + join->count; input++) {
        holds += weft__future_unlisten(input->future, &input->listener);
        if (listener->result.cancelled)
            weft_future_cancel(input->future);
        weft_future_close(input->future);
    }
    release(join, holds);
}

static int open_join(struct weft_future *const *futures, size_t count, bool first_wins,
                     struct weft_future **output, struct weft_error *error)
{
    bool fits = count <= (SIZE_MAX - sizeof(struct join)) / sizeof(struct input);
    struct join *join = fits ? weft_alloc(sizeof *join + count * sizeof(struct input)) : NULL;
    if (!join || weft_future_open(&join->output, NULL) < 0) {
        weft_free(join);
        return WEFT_NO_MEMORY(error);
    }
    atomic_init(&join->holds, count + 1);
    atomic_init(&join->missing, count);
    join->first_wins = first_wins;
    join->on_output.notify = output_done;
    join->count = count;
    for (size_t i = 0; i < count; i++) {
        join->inputs[i] =
            (struct input){{.notify = input_done}, weft_future_retain(futures[i]), join};
        weft__future_listen(futures[i], &join->inputs[i].listener);
    }
    if (count == 0)
        weft_future_complete(join->output, 0, NULL);
    *output = weft_future_retain(join->output);
    weft__future_listen(join->output, &join->on_output); /* Last: it undoes the loop above. */
    return 0;
}

int weft_future_all(struct weft_future *const *futures, size_t count, struct weft_future **all,
                    struct weft_error *error)
{
    return open_join(futures, count, false, all, error);
}

int weft_future_any(struct weft_future *const *futures, size_t count, struct weft_future **any,
                    struct weft_error *error)
{
    if (count == 0)
        return WEFT_FAIL(error, -EINVAL, "the first of no futures never comes: give at least one");
    return open_join(futures, count, true, any, error);
}
