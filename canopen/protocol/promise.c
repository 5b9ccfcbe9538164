#include "canopen/protocol/promise.h"

#include <errno.h>

#include <weft/alloc.h>
#include <weft/future.h>

static void free_promise(struct promise *promise)
{
    weft_future_close(promise->future);
    pthread_mutex_destroy(&promise->lock);
    weft_free(promise);
}

static void cancel_on_strand(struct weft_task *task)
{
    struct promise *promise = WEFT_CONTAINER_OF(task, struct promise, cancel);
    promise->cancel_ran = true;
    if (promise->queue)
        weft__requests_cancel(promise->queue, promise->copy);
    else
        free_promise(promise);
}

static void on_cancel(void *arg)
{
    struct promise *promise = arg;
    pthread_mutex_lock(&promise->lock);
    promise->original = NULL;
    pthread_mutex_unlock(&promise->lock);
    weft__core_post(promise->core, &promise->cancel);
}

int weft__promise_submit(struct promise *promise, struct weft_requests *queue,
                         struct weft_queued *copy, void *original, struct weft_future **future)
{
    struct weft_future *made;
    if (weft_future_open(&made, NULL)) {
        weft_free(promise);
        return -ENOMEM;
    }
    *promise = (struct promise){queue,
                                copy,
                                queue->core,
                                weft_future_retain(made),
                                .cancel.run = cancel_on_strand,
                                .original = original};
    pthread_mutex_init(&promise->lock, NULL);
    weft_future_on_cancel(made, on_cancel, promise);
    int status = weft__requests_submit(queue, copy);
    if (status) {
        free_promise(promise);
        weft_future_close(made);
        return status;
    }
    *future = made;
    return 0;
}

bool weft__promise_fulfil(struct promise *promise,
                          int (*copy_back)(struct promise *promise, void *original))
{
    pthread_mutex_lock(&promise->lock);
    void *original = promise->original;
    int status = original ? copy_back(promise, original) : -ECANCELED;
    pthread_mutex_unlock(&promise->lock);

    bool taken = weft_future_complete(promise->future, status, original) == 0;
    promise->queue = NULL;
    if (promise->original || promise->cancel_ran) /* Otherwise the posted `cancel` frees it. */
        free_promise(promise);
    return taken;
}
