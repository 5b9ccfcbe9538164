/* Signals as callbacks on a strand. The application need not block them in its own threads. */
#ifndef WEFT_SIGNALS_H
#define WEFT_SIGNALS_H

#include <stddef.h>

#include <weft/strand.h>

WEFT_BEGIN_DECLS

struct weft_signals;

struct weft_signals_options {
    const int *numbers;
    size_t count;
    void (*on_signal)(void *arg, int number);
    void *arg;
};

/*
 * A signal that comes again before its callback has begun is reported once. -EINVAL for one that
 * cannot be caught, -EBUSY for one that another set has or that wakes a loop. Any thread.
 */
WEFT_API int weft_signals_open(struct weft_strand *strand,
                               const struct weft_signals_options *options,
                               struct weft_signals **signals, struct weft_error *error);

/* Restores the previous handlers. Enters. */
WEFT_API void weft_signals_close(struct weft_signals *signals);

WEFT_END_DECLS

#endif
