/*
 * A result that arrives once: a value, an error, or cancellation. Whoever makes the result is the
 * producer. The value is only passed on, never freed. Every function needs a reference to its
 * future, and all that the producer wrote before completing is seen by whoever learns the result.
 */
#ifndef WEFT_FUTURE_H
#define WEFT_FUTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/clock.h>
#include <weft/error.h>
#include <weft/strand.h>

WEFT_BEGIN_DECLS

struct weft_future;

/* The caller holds one reference. Any thread. */
WEFT_API int weft_future_open(struct weft_future **future, struct weft_error *error);

/* Takes another reference and returns `future`. Any thread. */
WEFT_API struct weft_future *weft_future_retain(struct weft_future *future);

/* Gives a reference back. It cancels nothing. Any thread. */
WEFT_API void weft_future_close(struct weft_future *future);

/*
 * Completes it with 0 and a value, or with a negative errno (else -EINVAL). -EALREADY if it is
 * complete or cancelled, and the value is then still the producer's. The producer may borrow the
 * reference of a waiter that has no deadline, if nobody cancels. Any thread.
 */
WEFT_API int weft_future_complete(struct weft_future *future, int status, void *value);

/*
 * Completes it with -ECANCELED, tells its producer, and cancels the futures that it was made from.
 * -EALREADY if it is complete. Any thread.
 */
WEFT_API int weft_future_cancel(struct weft_future *future);

/*
 * Sets the producer's hook, which weft_future_cancel() calls on its own thread. The hook must not
 * block or use any future: let it set a flag or wake a waker. Once the producer's
 * weft_future_complete() has returned, with 0 or -EALREADY, the hook is not running and never will.
 * -EALREADY if the future is complete or cancelled. Any thread.
 */
WEFT_API int weft_future_on_cancel(struct weft_future *future, void (*hook)(void *arg), void *arg);

/* Whether it is complete; if so, stores what `status` and `value` ask for. Any thread. */
WEFT_API bool weft_future_poll(struct weft_future *future, int *status, void **value);

/*
 * Waits until `deadline_ns` (or WEFT_NEVER) and returns the future's status, or -ETIME if it is
 * still pending. `value` may be NULL. It blocks an application thread and suspends a fiber; a loop
 * thread gets -EDEADLK. No operation ends with -ETIME, so that tells it from their -ETIMEDOUT.
 */
WEFT_API int weft_future_wait(struct weft_future *future, int64_t deadline_ns, void **value);

/* A step of a chain. It completes `next` now, or retains it and does so later. */
typedef void weft_then_fn(void *arg, int status, void *value, struct weft_future *next);

/*
 * Calls `fn` exactly once on `strand` with the future's result, also an error or cancellation; the
 * strand may be closed before that, but not its loop. `*next` is a new future for the step's own
 * result. If `next` is NULL, the chain ends here and `fn` is given NULL. Any thread.
 */
WEFT_API int weft_future_then(struct weft_future *future, struct weft_strand *strand,
                              weft_then_fn *fn, void *arg, struct weft_future **next,
                              struct weft_error *error);

/*
 * A new future that completes with 0 when all have, or with the first error, which leaves the rest
 * running. Its value is NULL. Any thread.
 */
WEFT_API int weft_future_all(struct weft_future *const *futures, size_t count,
                             struct weft_future **all, struct weft_error *error);

/*
 * A new future with the status and value of the first to complete, which leaves the rest running.
 * -EINVAL if `count` is 0. Any thread.
 */
WEFT_API int weft_future_any(struct weft_future *const *futures, size_t count,
                             struct weft_future **any, struct weft_error *error);

WEFT_END_DECLS

#endif
