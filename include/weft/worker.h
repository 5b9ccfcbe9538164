/*
 * An executor with a thread of its own, for work that blocks and for fibers. The thread takes no
 * asynchronous signals, and does not exist in a forked child.
 */
#ifndef WEFT_WORKER_H
#define WEFT_WORKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/clock.h>
#include <weft/error.h>
#include <weft/task.h>

WEFT_BEGIN_DECLS

struct weft_worker;

enum { WEFT_FIBER_STACK = 256 * 1024, WEFT_FIBER_MIN_STACK = 32 * 1024 };

/* -EAGAIN if the system refuses another thread. Any thread. */
WEFT_API int weft_worker_open(struct weft_worker **worker, struct weft_error *error);

/*
 * Finishes its tasks and fibers, and those that they add, then ends the thread. From one of its own
 * tasks or fibers it returns at once, and the rest follows. Blocks.
 */
WEFT_API void weft_worker_close(struct weft_worker *worker);

/* Tasks run in order. One that blocks holds up the worker's other tasks and fibers. Any thread. */
WEFT_API void weft_worker_post(struct weft_worker *worker, struct weft_task *task);

/* Whether the caller is one of the worker's tasks or fibers. Any thread. */
WEFT_API bool weft_worker_is_current(const struct weft_worker *worker);

/*
 * Runs `fn` on the worker as a fiber with a guarded stack (0: WEFT_FIBER_STACK; never less than
 * WEFT_FIBER_MIN_STACK). It starts in order with the tasks, stays on the worker's thread, and lets
 * others run only in weft_future_wait() and weft_fiber_sleep(). -ENOMEM. Any thread.
 */
WEFT_API int weft_fiber_spawn(struct weft_worker *worker, void (*fn)(void *arg), void *arg,
                              size_t stack_size);

/* Whether the caller is a fiber. Any thread. */
WEFT_API bool weft_in_fiber(void);

/*
 * Suspends the calling fiber until `deadline_ns`; a time in the past lets what is queued run first.
 * -EPERM if the caller is no fiber.
 */
WEFT_API int weft_fiber_sleep(int64_t deadline_ns);

WEFT_END_DECLS

#endif
