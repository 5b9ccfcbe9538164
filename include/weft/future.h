/* A result that arrives once: a value, an error, or cancellation. */
#ifndef WEFT_FUTURE_H
#define WEFT_FUTURE_H

#include <stdint.h>

#include <weft/error.h>

WEFT_BEGIN_DECLS

struct weft_future;

/* The caller holds one reference. Any thread. */
WEFT_API int weft_future_open(struct weft_future **future, struct weft_error *error);

/* Takes another reference and returns `future`. Any thread. */
WEFT_API struct weft_future *weft_future_retain(struct weft_future *future);

/* Gives a reference back. Any thread. */
WEFT_API void weft_future_close(struct weft_future *future);

/* Completes it with 0 and a value, or with a negative errno. -EALREADY if it is complete. */
WEFT_API int weft_future_complete(struct weft_future *future, int status, void *value);

/*
 * Waits until `deadline_ns` and returns the future's status, or -ETIME if it is still pending. It
 * blocks an application thread and suspends a fiber; a loop thread gets -EDEADLK.
 */
WEFT_API int weft_future_wait(struct weft_future *future, int64_t deadline_ns, void **value);

WEFT_END_DECLS

#endif
