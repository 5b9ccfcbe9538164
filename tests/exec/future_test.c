#include <errno.h>
#include <stdlib.h>

#include <criterion/criterion.h>

#include <weft/alloc.h>
#include <weft/future.h>

#include "support/stage.h"

static struct weft_future *first;
static struct weft_future *second;
static int numbers[3];

static struct weft_future *pending(void)
{
    struct weft_future *future;
    CHECK(weft_future_open(&future, NULL) == 0);
    return future;
}

static void begin(void)
{
    stage_start(2);
    first = pending();
    second = pending();
}

/* Tests end with this, because Criterion passes a test whose `fini` crashes. */
static void end(void)
{
    weft_future_close(first);
    weft_future_close(second);
    stage_close();
}

TestSuite(future, .init = begin);

static int status_now(struct weft_future *future)
{
    return weft_future_wait(future, 0, NULL);
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

Test(future, completes_once_and_keeps_the_first_result)
{
    cr_assert_not(weft_future_poll(first, NULL, NULL));
    cr_assert_eq(weft_future_complete(first, 1, NULL), -EINVAL);
    cr_assert_eq(weft_future_complete(first, 0, &numbers[0]), 0);
    cr_assert_eq(weft_future_complete(first, -EIO, &numbers[1]), -EALREADY);
    cr_assert_eq(weft_future_cancel(first), -EALREADY);
    int status = 1;
    void *value = NULL;
    cr_assert(weft_future_poll(first, &status, &value));
    cr_assert_eq(status, 0);
    cr_assert_eq(value, &numbers[0]);
    end();
}

Test(future, a_wait_that_times_out_leaves_it_pending)
{
    int64_t deadline = weft_now_ns() + 5 * WEFT_MS;
    cr_assert_eq(weft_future_wait(first, deadline, NULL), -ETIME);
    cr_assert_geq(weft_now_ns(), deadline);
    cr_assert_eq(weft_future_wait(first, -WEFT_SECOND, NULL), -ETIME);
    cr_assert_eq(weft_future_complete(first, -EIO, NULL), 0);
    cr_assert_eq(status_now(first), -EIO);
    end();
}

static void wait_in_task(struct weft_task *task)
{
    (void)task;
    weft_future_complete(second, weft_future_wait(first, WEFT_NEVER, NULL), NULL);
}

Test(future, a_loop_thread_may_not_wait)
{
    static struct weft_task task = {.run = wait_in_task};
    weft_loop_post(stage.loop, &task);
    cr_assert_eq(weft_future_wait(second, WEFT_NEVER, NULL), -EDEADLK);
    end();
}

Test(future, cancelling_tells_the_producer_once)
{
    cr_assert_eq(weft_future_on_cancel(first, count_call, &numbers[0]), 0);
    cr_assert_eq(weft_future_cancel(first), 0);
    cr_assert_eq(weft_future_cancel(first), -EALREADY);
    cr_assert_eq(weft_future_on_cancel(first, count_call, &numbers[0]), -EALREADY);
    cr_assert_eq(weft_future_complete(first, 0, NULL), -EALREADY);
    cr_assert_eq(status_now(first), -ECANCELED);
    cr_assert_eq(numbers[0], 1);
    end();
}

Test(future, the_hook_is_not_called_for_the_producers_own_result)
{
    weft_future_on_cancel(first, count_call, &numbers[0]);
    weft_future_complete(first, -ECANCELED, NULL);
    weft_future_cancel(first);
    cr_assert_eq(numbers[0], 0);
    end();
}

/* Passes on the status, and the next element of `numbers`. */
static void advance(void *calls, int status, void *value, struct weft_future *next)
{
    CHECK(weft_strand_is_current(stage.strand));
    count_call(calls);
    weft_future_complete(next, status, value ? (int *)value + 1 : NULL);
}

static struct weft_future *chain(struct weft_future *head, int length, int *calls)
{
    struct weft_future *tail = weft_future_retain(head);
    for (int i = 0; i < length; i++) {
        struct weft_future *previous = tail;
        CHECK(weft_future_then(previous, stage.strand, advance, calls, &tail, NULL) == 0);
        weft_future_close(previous);
    }
    return tail;
}

Test(future, a_chain_passes_results_along_on_its_strand_whenever_it_is_built)
{
    static int calls;
    struct weft_future *tails[2] = {chain(first, 2, &calls)};
    weft_future_complete(first, 0, &numbers[0]);
    tails[1] = chain(first, 2, &calls);
    for (int i = 0; i < 2; i++) {
        void *value = NULL;
        cr_assert_eq(weft_future_wait(tails[i], WEFT_NEVER, &value), 0);
        cr_assert_eq(value, &numbers[2]);
        weft_future_close(tails[i]);
    }
    cr_assert_eq(calls, 4);
    end();
}

Test(future, cancelling_the_end_of_a_long_chain_reaches_the_producer_and_every_step)
{
    enum { LENGTH = 100000 };
    static int calls;
    weft_future_on_cancel(first, count_call, &numbers[0]);
    struct weft_future *tail = chain(first, LENGTH, &calls);
    cr_assert_eq(weft_future_cancel(tail), 0);
    cr_assert_eq(numbers[0], 1);
    weft_future_close(tail);
    end();
    cr_assert_eq(calls, LENGTH);
}

static void hand_over(void *arg, int status, void *value, struct weft_future *next)
{
    (void)value;
    weft_future_complete(arg, status, next ? weft_future_retain(next) : NULL);
}

Test(future, a_step_can_answer_later)
{
    struct weft_future *next;
    cr_assert_eq(weft_future_then(first, stage.strand, hand_over, second, &next, NULL), 0);
    weft_future_complete(first, 0, NULL);
    void *retained = NULL;
    cr_assert_eq(weft_future_wait(second, WEFT_NEVER, &retained), 0);
    cr_assert_eq(status_now(next), -ETIME);
    weft_future_complete(retained, -EIO, NULL);
    cr_assert_eq(status_now(next), -EIO);
    weft_future_close(retained);
    weft_future_close(next);
    end();
}

Test(future, a_step_that_nobody_answers_leaks_nothing)
{
    struct weft_future *next;
    cr_assert_eq(weft_future_then(first, stage.strand, hand_over, second, &next, NULL), 0);
    weft_future_close(next);
    weft_future_complete(first, 0, NULL);
    void *retained = NULL;
    cr_assert_eq(weft_future_wait(second, WEFT_NEVER, &retained), 0);
    weft_future_close(retained);
    end();
}

Test(future, the_last_step_sees_an_error_and_has_no_next)
{
    cr_assert_eq(weft_future_then(first, stage.strand, hand_over, second, NULL, NULL), 0);
    weft_future_complete(first, -EIO, NULL);
    void *next = numbers;
    cr_assert_eq(weft_future_wait(second, WEFT_NEVER, &next), -EIO);
    cr_assert_null(next);
    end();
}

static struct weft_future *both(void)
{
    struct weft_future *all;
    CHECK(weft_future_all((struct weft_future *[]){first, second}, 2, &all, NULL) == 0);
    return all;
}

static struct weft_future *either(void)
{
    struct weft_future *any;
    CHECK(weft_future_any((struct weft_future *[]){first, second}, 2, &any, NULL) == 0);
    return any;
}

Test(future, all_waits_for_the_last)
{
    weft_future_complete(second, 0, NULL);
    struct weft_future *all = both();
    cr_assert_eq(status_now(all), -ETIME);
    weft_future_complete(first, 0, NULL);
    cr_assert_eq(status_now(all), 0);
    weft_future_close(all);
    end();
}

Test(future, all_ends_with_the_first_failure_and_leaves_the_rest)
{
    struct weft_future *all = both();
    weft_future_cancel(second);
    cr_assert_eq(status_now(all), -ECANCELED);
    cr_assert_eq(status_now(first), -ETIME);
    weft_future_close(all);
    end();
}

Test(future, any_takes_the_first_result_and_lets_go_of_the_rest)
{
    struct weft_future *any = either();
    cr_assert_eq(status_now(any), -ETIME);
    weft_future_complete(second, 0, &numbers[1]);
    void *value = NULL;
    cr_assert_eq(weft_future_wait(any, 0, &value), 0);
    cr_assert_eq(value, &numbers[1]);
    cr_assert_eq(status_now(first), -ETIME);
    weft_future_close(any);
    end();
}

Test(future, cancelling_a_combination_cancels_its_inputs)
{
    struct weft_future *all = both();
    struct weft_future *any = either();
    cr_assert_eq(weft_future_cancel(any), 0);
    cr_assert_eq(status_now(first), -ECANCELED);
    cr_assert_eq(status_now(second), -ECANCELED);
    cr_assert_eq(status_now(all), -ECANCELED);
    weft_future_close(all);
    weft_future_close(any);
    end();
}

Test(future, all_of_none_is_complete_and_any_of_none_is_refused)
{
    struct weft_future *none;
    cr_assert_eq(weft_future_any(NULL, 0, &none, NULL), -EINVAL);
    cr_assert_eq(weft_future_all(NULL, 0, &none, NULL), 0);
    cr_assert_eq(status_now(none), 0);
    weft_future_close(none);
    end();
}

static int allowed;
static int held;

static void *rationed_allocate(size_t alignment, size_t size)
{
    if (allowed-- <= 0)
        return NULL;
    held++;
    return aligned_alloc(alignment, size);
}

static void rationed_release(void *memory)
{
    held--;
    free(memory);
}

Test(future_memory, running_out_is_reported_and_leaks_nothing)
{
    weft_set_allocator(rationed_allocate, rationed_release);
    struct weft_future *made;
    cr_assert_eq(weft_future_open(&made, NULL), -ENOMEM);
    allowed = 1;
    first = pending();
    for (int ration = 0; ration < 2; ration++) {
        allowed = ration;
        cr_assert_eq(weft_future_all(&first, 1, &made, NULL), -ENOMEM);
        allowed = ration;
        cr_assert_eq(weft_future_then(first, NULL, advance, NULL, &made, NULL), -ENOMEM);
    }
    weft_future_close(first);
    cr_assert_eq(held, 0);
}
