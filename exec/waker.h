/* A waker that carries bits, for devices to embed. */
#ifndef WEFT_EXEC_WAKER_H
#define WEFT_EXEC_WAKER_H

#include <stdatomic.h>

#include <weft/waker.h>

enum { WEFT_WAKER_BITS = 0xFFFF };

/* The first member of a block from weft_alloc(), which it frees when the last user has gone. */
struct weft_waker {
    struct weft_task task;
    atomic_uint state;
    atomic_uint references;
    struct weft_strand *strand;
    void (*deliver)(struct weft_waker *waker, unsigned bits);
    bool closed; /* On the strand. */
};

/* The caller holds the one reference. */
void weft__waker_init(struct weft_waker *waker, struct weft_strand *strand,
                      void (*deliver)(struct weft_waker *waker, unsigned bits));

/* Adds to the bits of the next delivery. Only a watch's callback may be `urgent`. Any thread. */
void weft__waker_raise(struct weft_waker *waker, unsigned bits, bool urgent);

/* Gives a reference back. Any thread. */
void weft__waker_release(struct weft_waker *waker);

#endif
