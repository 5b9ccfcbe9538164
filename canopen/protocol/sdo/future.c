/* SDO requests that complete a future. */
#include <errno.h>

#include "canopen/protocol/promise.h"
#include "canopen/protocol/sdo/client.h"

struct sdo_promise {
    struct promise promise;
    struct weft_sdo_request copy;
    struct weft_sdo *sdo;
    struct weft_error *why;
    bool gives_data; /* It is a read without a buffer, so the caller gets the copy's. */
    uint8_t written[];
};

static int copy_back(struct promise *promise, void *request)
{
    struct sdo_promise *self = WEFT_CONTAINER_OF(promise, struct sdo_promise, promise);
    const struct weft_sdo_request *copy = &self->copy;
    struct weft_sdo_request *original = request;
    bool has_read = copy->status == 0 && !copy->write;
    bool overflows = has_read && !self->gives_data && copy->size > original->capacity;
    original->status = overflows ? -EMSGSIZE : copy->status;
    original->abort = copy->abort;
    original->fell_back = copy->fell_back;
    original->size = copy->size;
    if (has_read && self->gives_data)
        original->data = copy->data;
    else if (has_read && !overflows)
        memcpy(original->data, copy->data, copy->size);
    if (original->status && self->why)
        weft_sdo_explain(self->sdo, original, self->why);
    return original->status;
}

static void on_done(struct weft_sdo_request *copy)
{
    struct sdo_promise *self = WEFT_CONTAINER_OF(copy, struct sdo_promise, copy);
    void *collected = copy->write ? NULL : copy->data;
    bool gives_data = self->gives_data && copy->status == 0;
    if (!weft__promise_fulfil(&self->promise, copy_back) || !gives_data)
        weft_free(collected);
}

int weft_sdo_start_explained(struct weft_sdo *sdo, struct weft_sdo_request *request,
                             struct weft_error *why, struct weft_future **future)
{
    int status = weft__sdo_prepare(request);
    if (status)
        return status;
    size_t size = request->write ? request->size : 0;
    struct sdo_promise *self = weft_alloc(sizeof *self + size);
    if (!self)
        return -ENOMEM;
    self->copy = *request;
    self->copy.data = size ? memcpy(self->written, request->data, size) : NULL;
    self->copy.on_done = on_done;
    self->copy.on_progress = NULL;
    self->sdo = sdo;
    self->why = why;
    self->gives_data = !request->write && !request->data;
    return weft__promise_submit(&self->promise, &sdo->requests, &self->copy.queued, request,
                                future);
}

int weft_sdo_start(struct weft_sdo *sdo, struct weft_sdo_request *request,
                   struct weft_future **future)
{
    return weft_sdo_start_explained(sdo, request, NULL, future);
}
