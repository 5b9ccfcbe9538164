/* N threads that share one poll and steal each other's tasks. */
#ifndef WEFT_LOOP_H
#define WEFT_LOOP_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/context.h>
#include <weft/error.h>
#include <weft/task.h>

WEFT_BEGIN_DECLS

enum { WEFT_LOOP_MAX_THREADS = 64, WEFT_LOOP_NAME_MAX = 12 };

struct weft_loop;

struct weft_loop_options {
    unsigned threads; /* How many serve the loop. Default: one per available CPU. */
    unsigned lent;    /* How many of those the application brings, with weft_loop_serve(). */
    const char *name; /* The library's threads are NAME-0, NAME-1, ... Default: "weft". */
    /* Thread i is pinned to cpus[i % cpu_count]. A lent one is, too, until it leaves. */
    const unsigned *cpus;
    size_t cpu_count;
    int priority;     /* The threads' SCHED_FIFO priority, 1 to 99. Default: leave as it is. */
    unsigned spin_us; /* How long one idle thread looks for work before it sleeps. */
    int wake_signal;  /* As in weft_poll_options. Default: SIGURG. */
};

/* One thread's counters since the loop was opened. */
struct weft_loop_stats {
    uint64_t tasks;   /* Those on strands included. */
    uint64_t steals;  /* How often it took tasks from another thread. */
    uint64_t sleeps;  /* Blocking waits. */
    uint64_t signals; /* Wake signals sent to it. */
    uint64_t busy_ns; /* Time spent neither sleeping nor spinning. */
};

/*
 * Nothing runs until weft_loop_start() or weft_loop_run(). `options` may be NULL. -EINVAL for a bad
 * option. Any thread.
 */
WEFT_API int weft_loop_open(const struct weft_loop_options *options, struct weft_loop **loop,
                            struct weft_error *error);

/*
 * Stops the loop, waits for its threads, and runs what is still queued, along with whatever that
 * posts, on the caller. Blocks.
 */
WEFT_API void weft_loop_close(struct weft_loop *loop);

/*
 * Starts the loop's threads, all or none, and returns. -EALREADY if it is running, -EPERM if the
 * priority is not permitted, -EINVAL for a CPU that is not available, -EDEADLK from a task. Blocks.
 */
WEFT_API int weft_loop_start(struct weft_loop *loop, struct weft_error *error);

/*
 * Like weft_loop_start(), but the caller is the first thread. Returns when the loop has been
 * stopped and every thread has left, with an error if it stopped because it could not poll. Blocks.
 */
WEFT_API int weft_loop_run(struct weft_loop *loop, struct weft_error *error);

/*
 * Lends the calling thread to a loop that has been started, until it stops; returns at once if it
 * is not running. The thread then has its CPUs, priority and signal mask back. -EBUSY if all `lent`
 * places are taken. Blocks.
 */
WEFT_API int weft_loop_serve(struct weft_loop *loop, struct weft_error *error);

/*
 * Makes each thread leave after its current task. The loop can be started again. If it was not
 * running, the next weft_loop_run() returns at once. Any thread, and signal handlers.
 */
WEFT_API void weft_loop_stop(struct weft_loop *loop);

/* Waits until no thread serves the loop. -EDEADLK from a task. Blocks. */
WEFT_API int weft_loop_join(struct weft_loop *loop);

/* Whether it has been started in this process and not stopped since. Any thread. */
WEFT_API bool weft_loop_is_running(const struct weft_loop *loop);

/* Tasks may run in any order and at the same time; a strand orders them. Any thread. */
WEFT_API void weft_loop_post(struct weft_loop *loop, struct weft_task *task);

/* Whether the caller is a task or callback of any loop, and so must not block. Any thread. */
WEFT_API bool weft_in_loop(void);

/*
 * weft_now_ns() as it was at some moment from just before the calling task began until now. It
 * mostly costs no reading of the clock. Any thread.
 */
WEFT_API int64_t weft_task_time_ns(void);

/* For shutdown and fork. Any thread. */
WEFT_API struct weft_context *weft_loop_context(const struct weft_loop *loop);

/* Any thread. */
WEFT_API unsigned weft_loop_threads(const struct weft_loop *loop);
WEFT_API void weft_loop_stats(const struct weft_loop *loop, unsigned thread,
                              struct weft_loop_stats *stats);

WEFT_END_DECLS

#endif
