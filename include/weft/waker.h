/* A callback on a strand that any thread can ask for, any number of times. */
#ifndef WEFT_WAKER_H
#define WEFT_WAKER_H

#include <weft/strand.h>

WEFT_BEGIN_DECLS

struct weft_waker;

/* Any thread. */
WEFT_API int weft_waker_open(struct weft_strand *strand, void (*on_wake)(void *arg), void *arg,
                             struct weft_waker **waker, struct weft_error *error);

/* No callback starts after this, even if one was asked for. Enters. */
WEFT_API void weft_waker_close(struct weft_waker *waker);

/*
 * Asks for a callback, which sees all that the caller wrote before. Requests made before it starts
 * are merged into one. Any thread, until the waker is closed.
 */
WEFT_API void weft_waker_wake(struct weft_waker *waker);

WEFT_END_DECLS

#endif
