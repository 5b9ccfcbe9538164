/* A strand runs its tasks one at a time and in order, on whichever thread holds it. */
#ifndef WEFT_STRAND_H
#define WEFT_STRAND_H

#include <stdbool.h>

#include <weft/loop.h>

WEFT_BEGIN_DECLS

struct weft_strand;

/* Any thread. */
WEFT_API int weft_strand_open(struct weft_loop *loop, struct weft_strand **strand,
                              struct weft_error *error);

/* Tasks already posted still run; the strand is freed after the last. Any thread. */
WEFT_API void weft_strand_close(struct weft_strand *strand);

/* Keeps the strand open until one more weft_strand_close(). Any thread. */
WEFT_API void weft_strand_retain(struct weft_strand *strand);

/* Any thread. */
WEFT_API void weft_strand_post(struct weft_strand *strand, struct weft_task *task);

/*
 * Calls `fn` on the strand and returns its result: at once if the caller is on the strand, else
 * after the tasks already posted. While no thread serves the loop, the caller runs those tasks and
 * `fn` itself. Enters.
 */
WEFT_API int weft_strand_call(struct weft_strand *strand, int (*fn)(void *arg), void *arg);

/* Whether the caller is on the strand. Any thread. */
WEFT_API bool weft_strand_is_current(const struct weft_strand *strand);

/* Any thread. */
WEFT_API struct weft_loop *weft_strand_loop(const struct weft_strand *strand);

WEFT_END_DECLS

#endif
