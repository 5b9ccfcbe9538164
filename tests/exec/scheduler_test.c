/* Who runs what and when: blocked threads, fairness, urgency, and what an idle loop costs. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/io.h>
#include <weft/timer.h>
#include <weft/waker.h>

#include "support/stage.h"

enum { FLOOD = 10000, CROWD = 64, EVENTS = 50 };

TestSuite(scheduler, .fini = stage_close);

static struct probe probes[FLOOD];
static struct probe gate, probe;
static atomic_bool finished, broken;
static atomic_int changes, looks;

/* These take the C library's place, to count the calls. */
int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
    changes++;
    return (int)syscall(SYS_epoll_ctl, epfd, op, fd, event);
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    looks++;
    if (broken)
        epfd = -1;
    return epoll_pwait(epfd, events, maxevents, timeout, NULL);
}

static void work_for(int64_t duration_ns)
{
    for (int64_t end_ns = weft_now_ns() + duration_ns; weft_now_ns() < end_ns;)
        continue;
}

static void flood_and_block(struct weft_task *task)
{
    (void)task;
    for (int i = 0; i < FLOOD; i++)
        weft_loop_post(stage.loop, probe_task(&probes[i], false));
    gate.holds = true;
    probe_hit(&gate);
}

static void expect_flood_to_be_served(void)
{
    static struct weft_task flooder = {.run = flood_and_block};
    size_t allocations = allocations_made();
    weft_loop_post(stage.loop, &flooder);
    AWAIT(gate.runs);
    for (int i = 0; i < FLOOD; i++) {
        AWAIT(probes[i].runs == 1);
        CHECK(probes[i].thread != gate.thread);
    }
    cr_assert_eq(allocations_made(), allocations);
    cr_assert_gt(stage_stats().steals, 0);
    stage_poll();
    gate.holds = false;
}

Test(scheduler, an_idle_thread_serves_a_blocked_ones_queue_and_all_io)
{
    stage_start(2);
    expect_flood_to_be_served();
}

static void keep_busy(struct weft_task *task)
{
    if (!finished)
        weft_loop_post(stage.loop, task);
}

Test(scheduler, so_does_a_thread_that_is_never_idle)
{
    stage_start(2);
    static struct weft_task busy[CROWD];
    for (int i = 0; i < CROWD; i++) {
        busy[i].run = keep_busy;
        weft_loop_post(stage.loop, &busy[i]);
    }
    expect_flood_to_be_served();
    finished = true;
}

Test(scheduler, one_thread_keeps_the_order_beyond_its_ring)
{
    stage_open((struct weft_loop_options){.threads = 1});
    for (int i = 0; i < FLOOD; i++)
        weft_loop_post(stage.loop, probe_task(&probes[i], false));
    weft_loop_start(stage.loop, NULL);
    AWAIT(probes[FLOOD - 1].runs);
    for (int i = 0; i < FLOOD; i++)
        CHECK(probes[i].order == i + 1);
    cr_assert_eq(stage_stats().tasks, FLOOD);
}

/* Learns the IDs of both threads, and waits until they sleep. */
static void await_sleep(void)
{
    for (int i = 0; i < 2 && !probes[i].runs; i++) {
        weft_loop_post(stage.loop, probe_task(&probes[i], true));
        AWAIT(probes[i].runs);
    }
    probes[0].holds = probes[1].holds = false;
    for (uint64_t sleeps = 0; sleeps != stage_stats().sleeps + 1;) {
        sleeps = stage_stats().sleeps + 1;
        for (int pass = 0; pass < 2; pass++)
            AWAIT(thread_is_waiting(probes[0].thread) && thread_is_waiting(probes[1].thread));
    }
}

static long context_switches(pid_t thread)
{
    char line[128];
    snprintf(line, sizeof line, "/proc/self/task/%d/status", thread);
    FILE *file = fopen(line, "re");
    long count = 0;
    while (fgets(line, sizeof line, file))
        if (strstr(line, "ctxt_switches:"))
            count += strtol(strchr(line, ':') + 1, NULL, 10);
    fclose(file);
    CHECK(count);
    return count;
}

static void on_expire(void *arg, uint64_t overruns)
{
    (void)overruns;
    probe_hit(arg);
}

static struct weft_timer *open_timer(void (*callback)(void *arg, uint64_t overruns))
{
    struct weft_timer *timer;
    struct weft_timer_options options = {.on_expire = callback, .arg = &probe};
    CHECK(!weft_timer_open(stage.strand, &options, &timer, NULL));
    return timer;
}

Test(scheduler, an_idle_loop_never_wakes_even_if_it_may_spin)
{
    stage_open((struct weft_loop_options){.threads = 2, .spin_us = 100});
    struct weft_timer *timer = open_timer(on_expire);
    weft_timer_set(timer, weft_now_ns() + 3600 * WEFT_SECOND, 0);
    weft_loop_start(stage.loop, NULL);
    await_sleep();
    long switches = context_switches(probes[0].thread) + context_switches(probes[1].thread);
    uint64_t busy_ns = stage_stats().busy_ns;
    usleep(200000);
    cr_assert_eq(context_switches(probes[0].thread) + context_switches(probes[1].thread), switches);
    cr_assert(busy_ns > 0 && stage_stats().busy_ns == busy_ns);
    weft_timer_close(timer);
}

Test(scheduler, a_post_to_a_sleeping_loop_takes_one_signal)
{
    stage_start(2);
    await_sleep();
    struct weft_loop_stats before = stage_stats();
    weft_loop_post(stage.loop, probe_task(&probe, false));
    AWAIT(probe.runs);
    await_sleep();
    cr_assert_eq(stage_stats().signals, before.signals + 1);
    cr_assert_gt(stage_stats().sleeps, before.sleeps);
}

Test(scheduler, a_spinning_thread_needs_no_signal_and_still_polls)
{
    stage_open((struct weft_loop_options){.threads = 1, .spin_us = 600000000});
    weft_loop_start(stage.loop, NULL);
    for (int i = 0; i < 10; i++)
        stage_flush();
    stage_poll();
    cr_assert(stage_stats().signals == 0 && stage_stats().sleeps == 0);
}

static int pair[2];
static struct weft_io *io;
static struct weft_waker *waker;

static void read_and_wake(void *arg, unsigned events)
{
    (void)arg, (void)events;
    CHECK(read(pair[0], &(char){0}, 1) == 1 && !weft_io_want(io, WEFT_IN));
    weft_waker_wake(waker);
}

Test(scheduler, an_event_on_a_quiet_loop_costs_one_wait_and_one_rearming)
{
    stage_open((struct weft_loop_options){.threads = 2});
    pair_open(pair);
    weft_waker_open(stage.strand, probe_hit, &probe, &waker, NULL);
    weft_io_open(stage.strand, &(struct weft_io_options){.fd = pair[0], .on_ready = read_and_wake},
                 &io, NULL);
    weft_io_want(io, WEFT_IN);
    weft_loop_start(stage.loop, NULL);
    await_sleep();
    int cheapest = EVENTS;
    for (int i = 1; i <= EVENTS; i++) {
        struct weft_loop_stats before = stage_stats();
        changes = looks = 0;
        send_byte(pair[1]);
        AWAIT(probe.runs == i);
        await_sleep();
        cr_assert(changes == 1 && stage_stats().signals == before.signals);
        /* A thread that is preempted uses up its time slice, and rightly polls once more. */
        int waits = looks + (int)(stage_stats().sleeps - before.sleeps);
        cheapest = waits < cheapest ? waits : cheapest;
    }
    cr_assert_eq(cheapest, 1);
    weft_io_close(io);
    weft_waker_close(waker);
    pair_close(pair);
}

static void work_long(struct weft_task *task)
{
    work_for(60 * WEFT_US);
    probe_hit(WEFT_CONTAINER_OF(task, struct probe, task));
}

Test(scheduler, a_due_timer_overtakes_although_its_strand_is_queued_last)
{
    stage_open((struct weft_loop_options){.threads = 1});
    struct weft_timer *timer = open_timer(on_expire);
    weft_timer_set(timer, 0, 0);
    usleep(1000); /* For the kernel to notice that it is due. */
    for (int i = 0; i < CROWD; i++) {
        probes[i].task.run = work_long;
        if (i < CROWD - 3)
            weft_loop_post(stage.loop, &probes[i].task);
        else
            weft_strand_post(stage.strand, &probes[i].task);
    }
    weft_strand_post(stage.strand, probe_task(&gate, false));
    weft_loop_start(stage.loop, NULL);
    AWAIT(probe.runs && probes[CROWD - 4].runs);
    cr_assert_lt(gate.order, probe.order, "the strand keeps its own order");
    cr_assert_lt(probe.order, probes[3].order);
    weft_timer_close(timer);
}

static void overrun(void *arg, uint64_t overruns)
{
    work_for(100 * WEFT_US);
    on_expire(arg, overruns);
}

Test(scheduler, a_timer_that_is_always_due_starves_nothing)
{
    stage_start(1);
    struct weft_timer *timer = open_timer(overrun);
    weft_timer_set(timer, 0, 10 * WEFT_US);
    AWAIT(probe.runs);
    weft_loop_post(stage.loop, probe_task(&gate, false));
    AWAIT(gate.runs);
    weft_timer_close(timer);
}

static void hog_strand(struct weft_task *task)
{
    if (!finished)
        weft_strand_post(stage.strand, task);
}

Test(scheduler, tiny_tasks_poll_by_time_and_let_others_in)
{
    stage_start(1);
    int64_t start_ns = weft_now_ns();
    static struct weft_task hog = {.run = hog_strand};
    weft_strand_post(stage.strand, &hog);
    weft_loop_post(stage.loop, probe_task(&gate, false));
    stage_poll();
    AWAIT(gate.runs && looks > 100);
    int polls = looks;
    cr_assert_leq(polls, (weft_now_ns() - start_ns) / (50 * WEFT_US) + 10);
    finished = true;
}

static void keep_message(void *arg, enum weft_log_level level, const char *message)
{
    CHECK(level == WEFT_LOG_ERROR);
    weft_error_set(arg, "%s", message);
}

Test(scheduler, a_loop_that_cannot_poll_stops_and_says_why)
{
    static struct weft_error logged;
    static struct weft_task hog = {.run = hog_strand};
    weft_set_log(keep_message, &logged);
    stage_open((struct weft_loop_options){.threads = 1});
    broken = true;
    weft_strand_post(stage.strand, &hog);
    cr_assert_eq(weft_loop_run(stage.loop, NULL), -EBADF);
    finished = true;
    cr_assert_str_eq(logged.message, "the loop stops, because it cannot poll: Bad file descriptor");
}

static int post_to_stage(void *arg)
{
    weft_strand_post(stage.strand, probe_task(arg, false));
    return gettid();
}

Test(scheduler, a_task_can_post_to_another_loop)
{
    stage_start(1);
    struct weft_loop *loop;
    struct weft_strand *strand;
    CHECK(!weft_loop_open(&(struct weft_loop_options){.threads = 1}, &loop, NULL));
    CHECK(!weft_strand_open(loop, &strand, NULL) && !weft_loop_start(loop, NULL));
    int poster = weft_strand_call(strand, post_to_stage, &probe);
    weft_strand_close(strand);
    weft_loop_close(loop);
    AWAIT(probe.runs);
    cr_assert_neq(probe.thread, poster);
}
