/*
 * The harness. A subject is one implementation of a workload. Each of its runs has a process of its
 * own, so no run inherits another's threads, signal handlers or heap, and peers need no clean-up.
 */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/clock.h>
#include <weft/error.h>
#include <weft/loop.h>

enum { MAX_THREADS = 64, MAX_BUSES = 1024, MAX_NOTES = 3 };

/* What to run. */
struct job {
    unsigned threads;
    unsigned buses;
    int64_t duration_ns;
    bool variant;           /* The subject's second mode, such as edge-triggered. */
    const char *interfaces; /* A prefix such as "vcan", or NULL for socket pairs. */
    const char *eds;
};

/* What came of it. Times and counts add up over the timed stretches. */
struct result {
    uint64_t ops;
    int64_t wall_ns;
    int64_t cpu_ns;
    int64_t allocations; /* By the Weft libraries. */
    int64_t locks;       /* Likewise. */
    int64_t p50_ns;
    int64_t p99_ns;
    int64_t max_ns;
    double delivery_ns; /* On interfaces: the kernel's CPU time per frame, which the sender pays. */
    bool ring;          /* Weft read the interfaces from rings. */
    double notes[MAX_NOTES]; /* Named by the workload. */
};

typedef void subject_fn(const struct job *job, struct result *result);

/* Runs `subject` in a child process. Returns false if that failed, which it has then reported. */
bool run_subject(subject_fn *subject, const struct job *job, struct result *result);

/* Each of these ends the run with a message unless all is well. */
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : fail("%s:%d: %s", __FILE__, __LINE__, #condition))
#define REQUIRE_SYSTEM(call) require_system(call, #call)
#define REQUIRE_WEFT(call) ((call) < 0 ? fail("%s", last_error.message) : (void)0)

extern struct weft_error last_error; /* For the calls inside REQUIRE_WEFT(). */

_Noreturn void fail(const char *format, ...) WEFT_PRINTF(1, 2);
int require_system(int status, const char *call);
void *allocate(size_t count, size_t size); /* Zeroed, and aligned to a cache line. */

/* Begins and ends a timed stretch. The CPU time is that of the whole process. */
void start_timing(struct result *result);
void stop_timing(struct result *result);

int64_t count_allocations(void);
int64_t count_locks(void);
int64_t thread_cpu_ns(void);
void sleep_until(int64_t deadline_ns);
void spin_until(int64_t deadline_ns);

/* Sorts the latencies and notes their percentiles. */
void note_latencies(struct result *result, int64_t *latencies_ns, size_t count);

/* Binds the calling thread, and those it starts, to the n-th CPU of the process; wraps round. */
void pin_thread(unsigned n);

/* Calls `fn` on `count` threads, the caller's being number 0, and waits for them. */
void run_threads(unsigned count, void (*fn)(unsigned thread));

/* Whether the job's duration has passed since start_countdown(). It costs one load. */
void start_countdown(const struct job *job);
extern _Atomic bool time_is_up;

struct weft_loop *open_loop(unsigned threads);

/* How many wake signals the loop's threads have been sent. */
uint64_t count_signals(struct weft_loop *loop, unsigned threads);

#endif
