/*
 * An SDO or LSS request that completes a future. A cancelled future is complete before the core's
 * strand hears of it, so the queue works on a copy of the caller's request.
 */
#ifndef WEFT_CANOPEN_PROTOCOL_PROMISE_H
#define WEFT_CANOPEN_PROTOCOL_PROMISE_H

#include <pthread.h>

#include "canopen/protocol/requests.h"

/* The first member of a structure that also holds the copy. */
struct promise {
    struct weft_requests *queue; /* NULL once the copy is done. */
    struct weft_queued *copy;
    struct weft_core *core;
    struct weft_future *future;
    struct weft_task cancel;
    bool cancel_ran;
    pthread_mutex_t lock;
    void *original; /* The caller's request. Under `lock`. NULL once `cancel` is posted. */
};

/*
 * Submits `copy`, and gives the caller a future whose value will be `original`. `promise` is from
 * weft_alloc(), and is freed if this fails. Errors as for weft_sdo_start().
 */
int weft__promise_submit(struct promise *promise, struct weft_requests *queue,
                         struct weft_queued *copy, void *original, struct weft_future **future);

/*
 * From the copy's `on_done`; it may free the promise. Unless the future is cancelled, `copy_back`
 * fills in the caller's request and returns the future's status. Returns whether the future took
 * that result.
 */
bool weft__promise_fulfil(struct promise *promise,
                          int (*copy_back)(struct promise *promise, void *original));

#endif
