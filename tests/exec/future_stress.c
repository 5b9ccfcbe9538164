/*
 * Races completion on the loop against cancellation, timeouts, chains and combinations, with fibers
 * and plain threads as consumers. Values and hooks use unguarded memory, for the sanitizers to see.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <weft/future.h>
#include <weft/worker.h>

#include "support/check.h"

enum { WORKERS = 2, FIBERS = 8, THREADS = 2, ROUNDS = 300, INPUTS = 3, PAYLOAD = 42 };

static struct weft_loop *loop;
static struct weft_strand *strand;
static atomic_long made;
static atomic_long completed;
static atomic_long cancelled;
static long steps_left; /* On the strand. */
static struct weft_future *all_steps_run;

struct producer {
    struct weft_task task;
    struct weft_future *future;
    int *result;
    int hook_calls;
};

static void on_cancel(void *arg)
{
    ((struct producer *)arg)->hook_calls++;
}

static void produce(struct weft_task *task)
{
    struct producer *producer = WEFT_CONTAINER_OF(task, struct producer, task);
    *producer->result = PAYLOAD;
    bool won = weft_future_complete(producer->future, 0, producer->result) == 0;
    CHECK(producer->hook_calls == !won);
    atomic_fetch_add_explicit(won ? &completed : &cancelled, 1, memory_order_relaxed);
    weft_future_close(producer->future);
    free(producer);
}

static struct weft_future *start_producer(int *result)
{
    struct weft_future *future;
    struct producer *producer = malloc(sizeof *producer);
    CHECK(producer && weft_future_open(&future, NULL) == 0);
    *producer = (struct producer){{.run = produce}, weft_future_retain(future), result, 0};
    CHECK(weft_future_on_cancel(future, on_cancel, producer) == 0);
    atomic_fetch_add_explicit(&made, 1, memory_order_relaxed);
    weft_loop_post(loop, &producer->task);
    return future;
}

static void pass_on(void *arg, int status, void *value, struct weft_future *next)
{
    (void)arg;
    weft_future_complete(next, status, value);
    if (--steps_left == 0)
        weft_future_complete(all_steps_run, 0, NULL);
}

static void run_round(int round, int *results)
{
    struct weft_future *inputs[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = start_producer(&results[i]);
    struct weft_future *joined;
    struct weft_future *last;
    CHECK((round % 2 ? weft_future_all : weft_future_any)(inputs, INPUTS, &joined, NULL) == 0);
    CHECK(weft_future_then(joined, strand, pass_on, NULL, &last, NULL) == 0);
    weft_future_close(joined);

    bool impatient = weft_future_wait(last, weft_now_ns() + round % 50 * WEFT_US, NULL) == -ETIME;
    bool gave_up = impatient && round % 3 == 0 && weft_future_cancel(last) == 0;
    CHECK(weft_future_wait(last, WEFT_NEVER, NULL) == (gave_up ? -ECANCELED : 0));
    weft_future_close(last);
    for (int i = 0; i < INPUTS; i++) {
        void *value = NULL;
        int status = weft_future_wait(inputs[i], WEFT_NEVER, &value);
        CHECK(status == 0 ? value == &results[i] && results[i] == PAYLOAD : gave_up);
        weft_future_close(inputs[i]);
    }
}

static void consume(void *results)
{
    for (int round = 0; round < ROUNDS; round++)
        run_round(round, (int *)results + round * INPUTS);
}

static void *consume_on_thread(void *results)
{
    consume(results);
    return NULL;
}

static void run_with(unsigned loop_threads)
{
    int(*results)[ROUNDS * INPUTS] = calloc(FIBERS + THREADS, sizeof *results);
    CHECK(results && weft_future_open(&all_steps_run, NULL) == 0);
    steps_left = (FIBERS + THREADS) * ROUNDS;
    CHECK(weft_loop_open(&(struct weft_loop_options){.threads = loop_threads}, &loop, NULL) == 0);
    CHECK(weft_strand_open(loop, &strand, NULL) == 0 && weft_loop_start(loop, NULL) == 0);
    struct weft_worker *workers[WORKERS];
    pthread_t threads[THREADS];
    for (int i = 0; i < WORKERS; i++)
        CHECK(weft_worker_open(&workers[i], NULL) == 0);
    for (int i = 0; i < FIBERS; i++)
        CHECK(weft_fiber_spawn(workers[i % WORKERS], consume, results[i], 0) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, consume_on_thread, results[FIBERS + i]) == 0);

    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < WORKERS; i++)
        weft_worker_close(workers[i]);
    CHECK(weft_future_wait(all_steps_run, WEFT_NEVER, NULL) == 0);
    weft_future_close(all_steps_run);
    weft_strand_close(strand);
    weft_loop_close(loop);
    free(results);
}

int main(void)
{
    leaks_begin();
    run_with(1);
    run_with(2);
    run_with(16);
    CHECK(made == 3 * (FIBERS + THREADS) * ROUNDS * INPUTS);
    CHECK(completed + cancelled == made && steps_left == 0);
    leaks_end();
    return 0;
}
