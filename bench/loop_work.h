/* The work of tasks, strands, chain, wake and echo, which is the same for every subject. */
#ifndef BENCH_LOOP_WORK_H
#define BENCH_LOOP_WORK_H

#include <stdatomic.h>

#include <weft/alloc.h>

#include "bench.h"

enum { TASKS = 1024, STRANDS = 64 };

/* Not atomic, so a strand's count is right only if its tasks never overlap. */
struct counter {
    _Alignas(WEFT_CACHE_LINE) uint64_t runs;
};

/* Counts a run, for the task and for its strand, if any. Returns whether to post the task again. */
static inline bool count_run(uint64_t *task_runs, struct counter *strand)
{
    ++*task_runs;
    if (strand)
        strand->runs++;
    return !atomic_load_explicit(&time_is_up, memory_order_relaxed);
}

uint64_t sum_counters(const struct counter *counters, size_t count);

enum { PAIRS = 1000 };

/* Makes the ring of socket pairs, puts the tokens in, and returns the descriptors to read. */
const int *open_chain(const struct job *job);

/* Reads one byte from a pair and writes it to the next. Returns whether the pair holds more. */
bool hop(size_t pair);

/* Times `serve`, which hops until time is up, and checks the tokens against the count of hops. */
void measure_chain(const struct job *job, struct result *result, void (*serve)(void));

struct sleeper {
    void (*serve)(void); /* Runs the loop, which calls woken() for each post. It need not return. */
    void (*post)(void);
};

void woken(void);
void measure_wake(const struct job *job, struct result *result, const struct sleeper *sleeper);

enum { CLIENTS = 16 };

/* Connects the clients. Returns the server's ends, which do not block. */
const int *open_echo(void);

/* Runs the clients against a server that is running on other threads. */
void measure_echo(const struct job *job, struct result *result);

#endif
