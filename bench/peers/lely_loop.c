/* tasks, strands, chain and wake on Lely. */
#include <time.h>

#include <lely/ev/exec.h>
#include <lely/ev/strand.h>
#include <lely/ev/task.h>
#include <lely/util/diag.h>

#include "lely.h"
#include "loop_work.h"
#include "subjects.h"

void silence_lely(void)
{
    diag_set_handler(NULL, NULL);
    diag_at_set_handler(NULL, NULL);
}

struct runtime open_runtime(void)
{
    silence_lely();
    struct runtime runtime = {.context = io_ctx_create()};
    REQUIRE(runtime.context);
    runtime.poll = io_poll_create(runtime.context, 0);
    REQUIRE(runtime.poll);
    runtime.loop = ev_loop_create(io_poll_get_poll(runtime.poll), 1, 0);
    REQUIRE(runtime.loop);
    runtime.executor = ev_loop_get_exec(runtime.loop);
    ev_exec_on_task_init(runtime.executor); /* Work that never ends keeps the loop running. */
    return runtime;
}

void settle(const struct runtime *runtime)
{
    for (size_t tasks = 1; tasks > 0;) {
        struct timespec soon;
        clock_gettime(CLOCK_REALTIME, &soon);
        int64_t ns = soon.tv_nsec + WEFT_MS;
        soon = (struct timespec){soon.tv_sec + ns / WEFT_SECOND, ns % WEFT_SECOND};
        tasks = ev_loop_run_until(runtime->loop, &soon);
    }
}

/* Tasks must be free to run on any thread, so here the threads do share a loop, with no poll. */
static ev_loop_t *shared_loop;
static struct counter executed[MAX_THREADS];
static struct repeater {
    _Alignas(WEFT_CACHE_LINE) struct ev_task task;
    uint64_t runs;
    struct counter *counter;
} repeaters[TASKS];

static void repeat(struct ev_task *task)
{
    struct repeater *repeater = WEFT_CONTAINER_OF(task, struct repeater, task);
    if (count_run(&repeater->runs, repeater->counter))
        ev_exec_post(task->exec, task);
    else
        ev_exec_on_task_fini(ev_loop_get_exec(shared_loop));
}

static void serve_shared(unsigned thread)
{
    executed[thread].runs = ev_loop_run(shared_loop);
}

static void measure_tasks(const struct job *job, struct result *result, struct counter *counters)
{
    shared_loop = ev_loop_create(NULL, 0, 0);
    REQUIRE(shared_loop);
    ev_exec_t *executors[STRANDS];
    for (size_t i = 0; i < STRANDS; i++) {
        ev_exec_t *loop = ev_loop_get_exec(shared_loop);
        executors[i] = counters ? ev_strand_create(loop) : loop;
        REQUIRE(executors[i]);
    }
    for (size_t i = 0; i < TASKS; i++) {
        repeaters[i].task = (struct ev_task)EV_TASK_INIT(executors[i % STRANDS], repeat);
        repeaters[i].counter = counters ? &counters[i % STRANDS] : NULL;
        ev_exec_on_task_init(ev_loop_get_exec(shared_loop));
        ev_exec_post(executors[i % STRANDS], &repeaters[i].task);
    }
    start_countdown(job);
    start_timing(result);
    run_threads(job->threads, serve_shared);
    stop_timing(result);
    for (size_t i = 0; i < TASKS; i++)
        result->ops += repeaters[i].runs;
}

void tasks_lely(const struct job *job, struct result *result)
{
    measure_tasks(job, result, NULL);
    REQUIRE(sum_counters(executed, job->threads) == result->ops);
}

void strands_lely(const struct job *job, struct result *result)
{
    static struct counter counters[STRANDS];
    measure_tasks(job, result, counters);
    REQUIRE(sum_counters(counters, STRANDS) == result->ops);
}

static struct runtime runtimes[MAX_THREADS];
static unsigned threads;
static struct io_poll_watch watches[PAIRS];
static const int *readers;

static void arm(size_t pair)
{
    io_poll_t *poll = runtimes[pair * threads / PAIRS].poll;
    REQUIRE_SYSTEM(io_poll_watch(poll, readers[pair], IO_EVENT_IN, &watches[pair]));
}

static void on_readable(struct io_poll_watch *watch, int events)
{
    (void)events;
    hop((size_t)(watch - watches));
    if (!time_is_up) {
        arm((size_t)(watch - watches));
        return;
    }
    for (unsigned i = 0; i < threads; i++)
        ev_loop_stop(runtimes[i].loop);
}

static void serve_own(unsigned thread)
{
    ev_loop_run(runtimes[thread].loop);
}

static void serve(void)
{
    run_threads(threads, serve_own);
}

static void open_runtimes(const struct job *job)
{
    threads = job->threads;
    for (unsigned i = 0; i < threads; i++)
        runtimes[i] = open_runtime();
}

void chain_lely(const struct job *job, struct result *result)
{
    readers = open_chain(job);
    open_runtimes(job);
    for (size_t i = 0; i < PAIRS; i++) {
        watches[i] = (struct io_poll_watch)IO_POLL_WATCH_INIT(on_readable);
        arm(i);
    }
    measure_chain(job, result, serve);
}

static void on_wake(struct ev_task *task)
{
    (void)task;
    woken();
}

static void post(void)
{
    static struct ev_task task = EV_TASK_INIT(NULL, on_wake);
    ev_exec_post(runtimes[0].executor, &task);
}

void wake_lely(const struct job *job, struct result *result)
{
    static const struct sleeper sleeper = {serve, post};
    open_runtimes(job);
    measure_wake(job, result, &sleeper);
}
