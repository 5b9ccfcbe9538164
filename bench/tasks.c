/* tasks and strands: the cost of posting and running a task. */
#include <weft/strand.h>

#include "loop_work.h"
#include "subjects.h"

static struct repeater {
    _Alignas(WEFT_CACHE_LINE) struct weft_task task;
    uint64_t runs;
    struct weft_strand *strand;
    struct counter *counter;
} repeaters[TASKS];

static struct weft_loop *loop;
static atomic_uint finished;

uint64_t sum_counters(const struct counter *counters, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += counters[i].runs;
    return sum;
}

static uint64_t sum_runs(void)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < TASKS; i++) {
        REQUIRE(repeaters[i].runs > 0);
        sum += repeaters[i].runs;
    }
    return sum;
}

static void post(struct repeater *repeater)
{
    if (repeater->strand)
        weft_strand_post(repeater->strand, &repeater->task);
    else
        weft_loop_post(loop, &repeater->task);
}

static void repeat(struct weft_task *task)
{
    struct repeater *repeater = WEFT_CONTAINER_OF(task, struct repeater, task);
    if (count_run(&repeater->runs, repeater->counter))
        post(repeater);
    else if (++finished == TASKS)
        weft_loop_stop(loop);
}

/* Returns how many tasks the loop itself counted. */
static uint64_t measure(const struct job *job, struct result *result)
{
    for (size_t i = 0; i < TASKS; i++) {
        repeaters[i].task.run = repeat;
        post(&repeaters[i]);
    }
    start_countdown(job);
    start_timing(result);
    REQUIRE_WEFT(weft_loop_run(loop, &last_error));
    stop_timing(result);
    result->ops = sum_runs();

    uint64_t tasks = 0;
    for (unsigned thread = 0; thread < job->threads; thread++) {
        struct weft_loop_stats stats;
        weft_loop_stats(loop, thread, &stats);
        tasks += stats.tasks;
    }
    result->notes[0] = 1000.0 * (double)count_signals(loop, job->threads) / (double)result->ops;
    return tasks;
}

void tasks_weft(const struct job *job, struct result *result)
{
    loop = open_loop(job->threads);
    uint64_t counted = measure(job, result);
    REQUIRE(counted == result->ops);
    weft_loop_close(loop);
}

void strands_weft(const struct job *job, struct result *result)
{
    static struct counter counters[STRANDS];
    struct weft_strand *strands[STRANDS];
    loop = open_loop(job->threads);
    for (size_t i = 0; i < STRANDS; i++)
        REQUIRE_WEFT(weft_strand_open(loop, &strands[i], &last_error));
    for (size_t i = 0; i < TASKS; i++) {
        repeaters[i].strand = strands[i % STRANDS];
        repeaters[i].counter = &counters[i % STRANDS];
    }
    measure(job, result);
    REQUIRE(sum_counters(counters, STRANDS) == result->ops);
    for (size_t i = 0; i < STRANDS; i++)
        weft_strand_close(strands[i]);
    weft_loop_close(loop);
}

/* The floor: the owner's side of a stealing ring, where taking a task costs a compare-and-swap. */
static struct ring {
    _Alignas(WEFT_CACHE_LINE) atomic_uint head;
    atomic_uint tail;
    struct repeater *slots[TASKS];
} rings[MAX_THREADS];

static struct counter taken[MAX_THREADS];

static void push(struct ring *ring, struct repeater *repeater)
{
    unsigned tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    ring->slots[tail % TASKS] = repeater;
    atomic_store_explicit(&ring->tail, tail + 1, memory_order_release);
}

static void drain_ring(unsigned thread)
{
    struct ring *ring = &rings[thread];
    for (unsigned head; (head = ring->head) != ring->tail;) {
        struct repeater *repeater = ring->slots[head % TASKS];
        if (atomic_compare_exchange_strong(&ring->head, &head, head + 1) &&
            count_run(&repeater->runs, &taken[thread]))
            push(ring, repeater);
    }
}

void tasks_floor(const struct job *job, struct result *result)
{
    for (size_t i = 0; i < TASKS; i++)
        push(&rings[i * job->threads / TASKS], &repeaters[i]);
    start_countdown(job);
    start_timing(result);
    run_threads(job->threads, drain_ring);
    stop_timing(result);
    result->ops = sum_runs();
    REQUIRE(sum_counters(taken, job->threads) == result->ops);
}
