/* A loop's life, and how its threads are set up. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/alloc.h>
#include <weft/signals.h>
#include <weft/timer_queue.h>

#include "support/stage.h"

enum { NOBODY = 65534 };

TestSuite(loop, .fini = stage_close);

static struct probe probe;
static struct weft_error error;

static void stop(struct weft_task *task)
{
    (void)task;
    weft_loop_stop(stage.loop);
}

static struct weft_task stopper = {.run = stop};

static cpu_set_t own_cpus(void)
{
    cpu_set_t cpus;
    CHECK(!sched_getaffinity(0, sizeof cpus, &cpus));
    return cpus;
}

Test(loop, it_has_a_thread_for_each_available_cpu)
{
    stage_open((struct weft_loop_options){0});
    cpu_set_t cpus = own_cpus();
    int count = CPU_COUNT(&cpus);
    cr_assert_eq((int)weft_loop_threads(stage.loop),
                 count < WEFT_LOOP_MAX_THREADS ? count : WEFT_LOOP_MAX_THREADS);
}

Test(loop, bad_options_are_refused)
{
    stage_start(WEFT_LOOP_MAX_THREADS);
    const struct weft_loop_options bad[] = {{.threads = WEFT_LOOP_MAX_THREADS + 1},
                                            {.threads = 1, .lent = 2},
                                            {.priority = 100},
                                            {.priority = -1},
                                            {.wake_signal = SIGSTOP}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_assert_eq(weft_loop_open(&bad[i], &(struct weft_loop *){0}, NULL), -EINVAL);
}

Test(loop, run_serves_on_the_caller_and_a_stop_leaves_the_rest_for_the_next_run)
{
    stage_open((struct weft_loop_options){.threads = 1});
    weft_loop_post(stage.loop, &stopper);
    weft_loop_post(stage.loop, probe_task(&probe, false));
    cr_assert_eq(weft_loop_run(stage.loop, NULL), 0);
    cr_assert(!probe.runs && !weft_loop_is_running(stage.loop) && !weft_in_loop());
    weft_loop_post(stage.loop, &stopper);
    cr_assert_eq(weft_loop_run(stage.loop, NULL), 0);
    cr_assert(probe.runs == 1 && probe.thread == gettid());
}

Test(loop, a_stop_ahead_of_run_is_not_lost)
{
    stage_open((struct weft_loop_options){.threads = 2});
    weft_loop_stop(stage.loop);
    weft_strand_post(stage.strand, probe_task(&probe, false));
    cr_assert(weft_loop_run(stage.loop, NULL) == 0 && !probe.runs);
    weft_strand_post(stage.strand, &stopper);
    cr_assert(weft_loop_run(stage.loop, NULL) == 0 && probe.runs == 1);
}

Test(loop, it_can_be_started_again)
{
    stage_open((struct weft_loop_options){.threads = 3});
    for (int round = 1; round <= 20; round++) {
        cr_assert_eq(weft_loop_start(stage.loop, NULL), 0);
        cr_assert(weft_loop_is_running(stage.loop));
        cr_assert_eq(weft_loop_start(stage.loop, NULL), -EALREADY);
        weft_loop_post(stage.loop, probe_task(&probe, false));
        AWAIT(probe.runs == round);
        weft_loop_stop(stage.loop);
    }
    cr_assert_eq(weft_loop_join(stage.loop), 0);
}

Test(loop, closing_runs_what_is_queued)
{
    stage_open((struct weft_loop_options){.threads = 1});
    struct weft_loop *other;
    weft_loop_open(&(struct weft_loop_options){.threads = 3}, &other, NULL);
    static struct probe probes[3];
    for (int i = 0; i < 3; i++)
        weft_loop_post(other, probe_task(&probes[i], false));
    weft_loop_close(other);
    cr_assert(probes[0].runs == 1 && probes[1].runs == 1 && probes[2].runs == 1);
}

static int try_to_block(void *arg)
{
    (void)arg;
    return weft_loop_run(stage.loop, NULL) == -EDEADLK && weft_loop_join(stage.loop) == -EDEADLK &&
           weft_loop_serve(stage.loop, NULL) == -EDEADLK;
}

Test(loop, a_task_cannot_block_on_a_loop)
{
    stage_start(1);
    cr_assert(weft_strand_call(stage.strand, try_to_block, NULL));
}

static void *lend(void *thread_id)
{
    *(atomic_int *)thread_id = gettid();
    CHECK(weft_loop_serve(stage.loop, NULL) == 0);
    sigset_t mask;
    CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &mask) && !sigismember(&mask, SIGURG));
    return NULL;
}

Test(loop, the_application_can_lend_every_thread)
{
    stage_open((struct weft_loop_options){.threads = 2, .lent = 2});
    cr_assert_eq(weft_loop_start(stage.loop, NULL), 0);
    pthread_t threads[2];
    static atomic_int ids[2];
    static struct probe probes[2];
    for (int i = 0; i < 2; i++) {
        weft_loop_post(stage.loop, probe_task(&probes[i], true));
        pthread_create(&threads[i], NULL, lend, &ids[i]);
        AWAIT(probes[i].runs);
        cr_assert_eq(probes[i].thread, ids[i]);
    }
    cr_assert_eq(weft_loop_serve(stage.loop, NULL), -EBUSY);
    probes[0].holds = probes[1].holds = false;
    weft_loop_stop(stage.loop);
    cr_assert(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
    cr_assert_eq(weft_loop_serve(stage.loop, NULL), 0);
}

static struct {
    char name[16];
    cpu_set_t cpus;
    int policy;
    struct sched_param param;
} seen;

static void look_around(struct weft_task *task)
{
    pthread_getname_np(pthread_self(), seen.name, sizeof seen.name);
    seen.cpus = own_cpus();
    seen.policy = sched_getscheduler(0);
    sched_getparam(0, &seen.param);
    stop(task);
}

static struct weft_task observer = {.run = look_around};

Test(loop, threads_are_named_and_pinned)
{
    unsigned cpu = (unsigned)sched_getcpu();
    stage_open(
        (struct weft_loop_options){.name = "a-rather-long-name", .cpus = &cpu, .cpu_count = 1});
    weft_loop_post(stage.loop, &observer);
    cr_assert(!weft_loop_start(stage.loop, NULL) && !weft_loop_join(stage.loop));
    cr_assert_str_eq(seen.name, "a-rather-lon-0");
    cr_assert(CPU_COUNT(&seen.cpus) == 1 && CPU_ISSET(cpu, &seen.cpus));
}

Test(loop, a_lent_thread_is_pinned_only_while_it_serves)
{
    unsigned cpu = (unsigned)sched_getcpu();
    cpu_set_t before = own_cpus();
    stage_open((struct weft_loop_options){.cpus = &cpu, .cpu_count = 1});
    weft_loop_post(stage.loop, &observer);
    cr_assert_eq(weft_loop_run(stage.loop, NULL), 0);
    cpu_set_t after = own_cpus();
    cr_assert(CPU_COUNT(&seen.cpus) == 1 && CPU_EQUAL(&before, &after));
}

Test(loop, a_missing_cpu_is_named_and_nothing_runs)
{
    unsigned cpus[] = {(unsigned)sched_getcpu(), 5000};
    stage_open((struct weft_loop_options){.cpus = cpus, .cpu_count = 2});
    weft_loop_post(stage.loop, probe_task(&probe, false));
    cr_assert_eq(weft_loop_start(stage.loop, &error), -EINVAL);
    cr_assert(strstr(error.message, "CPU 5000 is not available"));
    cr_assert(!probe.runs && !weft_loop_is_running(stage.loop));
}

Test(loop, a_priority_takes_effect_exactly_where_the_system_permits_it)
{
    bool permitted = !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 7});
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    stage_open((struct weft_loop_options){.threads = 2, .priority = 7});
    weft_loop_post(stage.loop, &observer);
    cr_assert_eq(weft_loop_run(stage.loop, NULL), permitted ? 0 : -EPERM);
    cr_assert(!permitted || (seen.policy == SCHED_FIFO && seen.param.sched_priority == 7));
    cr_assert_eq(sched_getscheduler(0), SCHED_OTHER);
}

static void start_without_privilege(void)
{
    CHECK(!setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0}));
    if (!geteuid() && setuid(NOBODY))
        CHECK(errno == EINVAL || errno == EPERM); /* Root in name only. */
    CHECK(!weft_context_forked(weft_loop_context(stage.loop), NULL));
    CHECK(weft_loop_start(stage.loop, &error) == -EPERM && !weft_loop_is_running(stage.loop));
    CHECK(strstr(error.message, "priority 7 is not permitted: raise the rtprio limit"));
}

Test(loop, a_priority_that_is_not_permitted_says_what_to_do)
{
    stage_open((struct weft_loop_options){.threads = 2, .priority = 7});
    cr_assert_eq(in_child(start_without_privilege), 0);
}

static int allocations_left;
static int blocks;

static void *allocate_a_few(size_t alignment, size_t size)
{
    if (allocations_left-- == 0)
        return NULL;
    blocks++;
    return aligned_alloc(alignment, size);
}

static void release(void *memory)
{
    blocks--;
    free(memory);
}

static int open_and_close_everything(void)
{
    struct weft_loop *loop = NULL;
    struct weft_strand *strand = NULL;
    struct weft_timer_queue *queue = NULL;
    struct weft_signals *signals = NULL;
    struct weft_deadline deadline = {0};
    struct weft_signals_options set = {.numbers = (int[]){SIGUSR1}, .count = 1};
    int result = weft_loop_open(&(struct weft_loop_options){.threads = 2}, &loop, NULL);
    result = result ? result : weft_strand_open(loop, &strand, NULL);
    result = result ? result : weft_timer_queue_open(strand, &queue, NULL);
    result = result ? result : weft_timer_queue_set(queue, &deadline, 1);
    result = result ? result : weft_signals_open(strand, &set, &signals, NULL);
    weft_signals_close(signals);
    weft_timer_queue_close(queue);
    weft_strand_close(strand);
    weft_loop_close(loop);
    return result;
}

Test(memory, any_allocation_may_fail)
{
    leaks_begin();
    weft_set_allocator(allocate_a_few, release);
    for (int allowed = 0; allocations_left <= 0; allowed++) {
        allocations_left = allowed;
        int result = open_and_close_everything();
        cr_assert(result == 0 || result == -ENOMEM);
        cr_assert_eq(blocks, 0);
    }
    leaks_end();
}
