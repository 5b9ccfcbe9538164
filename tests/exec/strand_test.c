/* Strands, calls into them, and wakers. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/waker.h>

#include "support/stage.h"

enum { TASKS = 1000, ANSWER = 42 };

static struct probe probes[TASKS];
static struct probe gate, probe;

static void set_up(void)
{
    stage_open((struct weft_loop_options){.threads = 3});
}

TestSuite(strand, .init = set_up, .fini = stage_close);

static void start_and_block_strand(void)
{
    weft_loop_start(stage.loop, NULL);
    weft_strand_post(stage.strand, probe_task(&gate, true));
    AWAIT(gate.runs);
}

Test(strand, tasks_run_one_at_a_time_and_in_order)
{
    start_and_block_strand();
    for (int i = 0; i < TASKS; i++)
        weft_strand_post(stage.strand, probe_task(&probes[i], false));
    weft_loop_post(stage.loop, probe_task(&probe, false));
    AWAIT(probe.runs);
    cr_assert_eq(probes[0].runs, 0);
    gate.holds = false;
    stage_flush();
    for (int i = 1; i < TASKS; i++)
        CHECK(probes[i].order == probes[i - 1].order + 1);
    cr_assert_eq(stage_stats().tasks, TASKS + 3);
}

static void wait_then_post(struct weft_task *task)
{
    (void)task;
    probe_hit(&gate);
    weft_strand_post(stage.strand, probe_task(&probes[1], false));
}

Test(strand, a_post_from_the_strand_does_not_overtake_an_earlier_one_from_outside)
{
    static struct weft_task task = {.run = wait_then_post};
    gate.holds = true;
    weft_strand_post(stage.strand, &task);
    weft_loop_start(stage.loop, NULL);
    AWAIT(gate.runs);
    weft_strand_post(stage.strand, probe_task(&probes[0], false));
    gate.holds = false;
    AWAIT(probes[1].runs);
    cr_assert(probes[0].runs && probes[0].order < probes[1].order);
}

static int answer(void *arg)
{
    CHECK(weft_in_loop() && weft_strand_is_current(stage.strand));
    probe_hit(arg);
    return ANSWER;
}

static void expect_call_after_posted_task(bool on_caller)
{
    weft_strand_post(stage.strand, probe_task(&probes[0], false));
    cr_assert_eq(weft_strand_call(stage.strand, answer, &probe), ANSWER);
    cr_assert_eq(probe.order, probes[0].order + 1);
    cr_assert_eq(probe.thread == gettid(), on_caller);
    cr_assert(!weft_in_loop() && !weft_strand_is_current(stage.strand));
}

Test(strand, a_call_works_before_during_and_after_a_run)
{
    weft_loop_post(stage.loop, probe_task(&gate, false));
    expect_call_after_posted_task(true);
    cr_assert_eq(gate.runs, 0, "other work waits for the start");
    weft_loop_start(stage.loop, NULL);
    expect_call_after_posted_task(false);
    weft_loop_stop(stage.loop);
    weft_loop_join(stage.loop);
    expect_call_after_posted_task(true);
}

static void *call(void *arg)
{
    CHECK(weft_strand_call(stage.strand, answer, arg) == ANSWER);
    return NULL;
}

Test(strand, a_call_that_is_waiting_when_the_loop_stops_still_runs)
{
    start_and_block_strand();
    pthread_t thread;
    pthread_create(&thread, NULL, call, &probe);
    weft_loop_stop(stage.loop);
    gate.holds = false;
    pthread_join(thread, NULL);
    cr_assert_eq(probe.runs, 1);
}

static int call_into(void *strand)
{
    return weft_strand_call(strand, answer, &probe);
}

Test(strand, a_call_is_direct_from_the_strand_and_refused_from_another)
{
    struct weft_strand *other;
    weft_strand_open(stage.loop, &other, NULL);
    cr_assert_eq(weft_strand_loop(other), stage.loop);
    cr_assert_eq(weft_strand_call(stage.strand, call_into, stage.strand), ANSWER);
    cr_assert_eq(weft_strand_call(other, call_into, stage.strand), -EDEADLK);
    cr_assert_eq(probe.runs, 1);
    weft_strand_close(other);
}

Test(strand, tasks_posted_before_the_close_still_run)
{
    start_and_block_strand();
    weft_strand_post(stage.strand, probe_task(&probe, false));
    weft_strand_close(stage.strand);
    stage.strand = NULL;
    gate.holds = false;
    AWAIT(probe.runs);
}

static struct weft_waker *waker;

Test(strand, wakes_ahead_of_the_callback_are_merged_and_one_during_it_is_not)
{
    weft_waker_open(stage.strand, probe_hit, &gate, &waker, NULL);
    gate.holds = true;
    weft_waker_wake(waker);
    weft_waker_wake(waker);
    weft_loop_start(stage.loop, NULL);
    AWAIT(gate.runs);
    weft_waker_wake(waker);
    gate.holds = false;
    stage_flush();
    cr_assert_eq(gate.runs, 2);
    weft_waker_close(waker);
}

static void wake_and_close(void *arg)
{
    probe_hit(arg);
    weft_waker_wake(waker);
    weft_waker_close(waker);
}

Test(strand, a_waker_closed_from_its_callback_is_not_called_again)
{
    weft_waker_open(stage.strand, wake_and_close, &probe, &waker, NULL);
    weft_waker_wake(waker);
    stage_flush();
    stage_flush();
    cr_assert_eq(probe.runs, 1);
}
