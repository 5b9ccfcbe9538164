/* N threads that share one poll and steal each other's tasks. */
#ifndef WEFT_LOOP_H
#define WEFT_LOOP_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/error.h>
#include <weft/task.h>

WEFT_BEGIN_DECLS

struct weft_loop;

struct weft_loop_options {
    unsigned threads; /* How many serve the loop. Default: one per available CPU. */
};

/* One thread's counters since the loop was opened. */
struct weft_loop_stats {
    uint64_t tasks;
    uint64_t steals;
    uint64_t sleeps;
    uint64_t signals;
    uint64_t busy_ns;
};

/* Nothing runs until weft_loop_start() or weft_loop_run(). */
WEFT_API int weft_loop_open(const struct weft_loop_options *options, struct weft_loop **loop,
                            struct weft_error *error);

/* Stops the loop, waits for its threads and finishes what is still queued. Not from a task. */
WEFT_API void weft_loop_close(struct weft_loop *loop);

/* Starts the loop's threads and returns. */
WEFT_API int weft_loop_start(struct weft_loop *loop, struct weft_error *error);

/* Serves the loop, with the caller as one of its threads, until weft_loop_stop(). */
WEFT_API int weft_loop_run(struct weft_loop *loop, struct weft_error *error);

/* Makes each thread leave after its current task. The loop can be started again. Any thread. */
WEFT_API void weft_loop_stop(struct weft_loop *loop);

/* Any thread. */
WEFT_API void weft_loop_post(struct weft_loop *loop, struct weft_task *task);

/* Whether the caller is running a task or callback of any loop, and so must not block. */
WEFT_API bool weft_in_loop(void);

/* Any thread. */
WEFT_API unsigned weft_loop_threads(const struct weft_loop *loop);
WEFT_API void weft_loop_stats(const struct weft_loop *loop, unsigned thread,
                              struct weft_loop_stats *stats);

WEFT_END_DECLS

#endif
