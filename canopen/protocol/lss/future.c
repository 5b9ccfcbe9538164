/* LSS requests that complete a future. */
#include <errno.h>

#include <weft/alloc.h>

#include "canopen/protocol/lss/master.h"
#include "canopen/protocol/promise.h"

struct lss_promise {
    struct promise promise;
    struct weft_lss_request copy;
    struct weft_lss_list list[]; /* One, if the request has one. */
};

static int copy_back(struct promise *promise, void *request)
{
    const struct lss_promise *self = WEFT_CONTAINER_OF(promise, struct lss_promise, promise);
    struct weft_lss_request *original = request;
    struct weft_lss_request result = self->copy;
    result.on_done = original->on_done;
    result.queued = original->queued;
    result.list = original->list;
    if (result.list)
        *result.list = *self->list;
    *original = result;
    return result.status;
}

static void on_done(struct weft_lss_request *copy)
{
    weft__promise_fulfil(&WEFT_CONTAINER_OF(copy, struct lss_promise, copy)->promise, copy_back);
}

int weft_lss_start(struct weft_lss *lss, struct weft_lss_request *request,
                   struct weft_future **future)
{
    int status = weft__lss_prepare(request);
    if (status)
        return status;
    struct lss_promise *self = weft_alloc(sizeof *self + (request->list ? sizeof *self->list : 0));
    if (!self)
        return -ENOMEM;
    self->copy = *request;
    self->copy.on_done = on_done;
    self->copy.list = request->list ? self->list : NULL;
    return weft__promise_submit(&self->promise, weft__lss_requests(lss), &self->copy.queued,
                                request, future);
}
