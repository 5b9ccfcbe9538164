/* An executor with a thread of its own, for work that blocks and for fibers. */
#ifndef WEFT_WORKER_H
#define WEFT_WORKER_H

#include <stddef.h>

#include <weft/error.h>
#include <weft/task.h>

WEFT_BEGIN_DECLS

struct weft_worker;

/* Any thread. */
WEFT_API int weft_worker_open(struct weft_worker **worker, struct weft_error *error);

/* Finishes its tasks and fibers, then ends the thread. It blocks: not from a loop thread. */
WEFT_API void weft_worker_close(struct weft_worker *worker);

/* Tasks run in order. Any thread. */
WEFT_API void weft_worker_post(struct weft_worker *worker, struct weft_task *task);

/* Runs `fn` on the worker as a fiber with a guarded stack (0: the default size). Any thread. */
WEFT_API int weft_fiber_spawn(struct weft_worker *worker, void (*fn)(void *arg), void *arg,
                              size_t stack_size);

WEFT_END_DECLS

#endif
