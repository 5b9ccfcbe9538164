/* A client's life and its queue of requests. */
#include <errno.h>

#include "canopen/protocol/sdo/client.h"

enum { DEFAULT_TIMEOUT_MS = 1000 };

/* Starts the next request if there is nothing else to do. One marked as cancelled never starts. */
static void proceed(struct weft_sdo *sdo)
{
    if (sdo->transfer.state)
        return;
    if (sdo->first && weft__sdo_request(sdo->first)->status == 0)
        weft__sdo_begin(sdo);
    else
        weft__core_at(sdo->transfer.core, &sdo->transfer.deadline, WEFT_NEVER);
}

/* Ends a stretch that began with `depth++`, in which a callback may have closed the client. */
static void leave(struct weft_sdo *sdo)
{
    proceed(sdo);
    if (--sdo->depth > 0 || !sdo->closed)
        return;
    weft__core_unhook(&sdo->shutdown);
    weft_dict_close(sdo->dict);
    pthread_mutex_destroy(&sdo->dict_lock);
    weft_free(sdo);
}

/* Takes the request that `link` points to off the queue, and hands it back. */
static void hand_back(struct weft_sdo *sdo, struct weft_task **link)
{
    struct weft_sdo_request *request = weft__sdo_request(*link);
    *link = request->task.next;
    if (!*link)
        sdo->end = link;
    request->client = NULL;
    struct weft_future *waiter = request->waiter;
    request->waiter = NULL;
    if (waiter)
        weft_future_complete(waiter, request->status, NULL);
    else if (request->on_done)
        request->on_done(request);
}

void weft__sdo_finish(struct weft_sdo *sdo, int status, weft_abort abort)
{
    struct weft_sdo_request *request = weft__sdo_request(sdo->first);
    request->status = status;
    request->abort = abort;
    weft__transfer_clear(&sdo->transfer);
    sdo->depth++;
    hand_back(sdo, &sdo->first);
    leave(sdo);
}

static void enqueue(struct weft_sdo *sdo, struct weft_sdo_request *request)
{
    request->task.next = NULL;
    *sdo->end = &request->task;
    sdo->end = &request->task.next;
}

static void on_posted(struct weft_task *task)
{
    struct weft_sdo_request *request = weft__sdo_request(task);
    struct weft_sdo *sdo = request->client;
    sdo->posted--;
    enqueue(sdo, request);
    if (sdo->transfer.core->shut_down) /* Since it was submitted. */
        weft__core_hook(sdo->transfer.core, HOOK_SOON, &sdo->shutdown);
    else if (sdo->depth == 0)
        proceed(sdo);
}

int weft__sdo_check(const struct weft_sdo_request *request)
{
    if (request->client)
        return -EBUSY;
    if (!request->write)
        return (request->data && !request->capacity) ||
                       (request->type && !weft_type_info(request->type))
                   ? -EINVAL
                   : 0;
    if (!request->data && request->size > 0)
        return -EINVAL;
    return request->size >= UINT32_MAX ? -EMSGSIZE : 0;
}

int weft_sdo_submit(struct weft_sdo *sdo, struct weft_sdo_request *request)
{
    bool on_strand = weft__core_is_current(sdo->transfer.core);
    int status = on_strand && sdo->closed ? -ECANCELED : weft__sdo_check(request);
    if (status)
        return status;
    if (sdo->transfer.core->shut_down)
        return -ECANCELED;
    request->client = sdo;
    request->status = 0;
    request->abort = 0;
    request->fell_back = false;
    if (on_strand) {
        enqueue(sdo, request);
        if (sdo->depth == 0) /* Otherwise leave() will, unless the callback cancels first. */
            proceed(sdo);
    } else {
        request->task.run = on_posted;
        sdo->posted++;
        weft__core_post(sdo->transfer.core, &request->task);
    }
    return 0;
}

/* Marks one request or all as cancelled, and says whether there was any. */
static bool mark_cancelled(struct weft_sdo *sdo, const struct weft_sdo_request *which)
{
    bool found = false;
    for (struct weft_task *task = sdo->first; task; task = task->next) {
        struct weft_sdo_request *request = weft__sdo_request(task);
        if (which && request != which)
            continue;
        found = true;
        request->status = -ECANCELED;
        if (task == sdo->first && sdo->transfer.state) {
            request->abort = WEFT_ABORT_GENERAL;
            weft__transfer_header(&sdo->transfer, SDO_ABORT, request->abort);
            weft__transfer_clear(&sdo->transfer);
        }
    }
    return found;
}

static struct weft_task **find_cancelled(struct weft_sdo *sdo)
{
    struct weft_task **link = &sdo->first;
    while (*link && weft__sdo_request(*link)->status == 0)
        link = &(*link)->next;
    return *link ? link : NULL;
}

struct cancel_call {
    struct weft_sdo *sdo;
    struct weft_sdo_request *request;
    bool close;
};

/* All are marked before any is handed back, because callbacks may submit, cancel and close. */
static int cancel_on_strand(void *arg)
{
    const struct cancel_call *call = arg;
    struct weft_sdo *sdo = call->sdo;
    sdo->depth++;
    if (call->close) {
        sdo->closed = true;
        weft__core_unlisten(sdo->transfer.core, &sdo->transfer.receiver);
    }
    if (sdo->posted > 0)
        weft__core_drain(sdo->transfer.core);
    bool found = mark_cancelled(sdo, call->request);
    for (struct weft_task **link; (link = find_cancelled(sdo));)
        hand_back(sdo, link);
    leave(sdo);
    return found || !call->request ? 0 : -ENOENT;
}

int weft_sdo_cancel(struct weft_sdo *sdo, struct weft_sdo_request *request)
{
    struct cancel_call call = {sdo, request, false};
    return weft_core_call(sdo->transfer.core, cancel_on_strand, &call);
}

void weft_sdo_close(struct weft_sdo *sdo)
{
    struct cancel_call call = {sdo, NULL, true};
    if (sdo)
        weft_core_call(sdo->transfer.core, cancel_on_strand, &call);
}

struct open_call {
    struct weft_sdo *sdo;
    struct weft_core *core;
    uint32_t request_id;
    uint32_t response_id;
};

static void on_shutdown(struct hook *hook)
{
    weft_sdo_cancel(WEFT_CONTAINER_OF(hook, struct weft_sdo, shutdown), NULL);
}

static int listen_on_strand(void *arg)
{
    const struct open_call *call = arg;
    weft__sdo_listen(call->sdo, call->core, weft_cob_frame_id(call->request_id),
                     weft_cob_frame_id(call->response_id));
    call->sdo->shutdown.call = on_shutdown;
    weft__core_hook(call->core, HOOK_SHUTDOWN, &call->sdo->shutdown);
    return 0;
}

static int check_channel(const struct open_call *call, struct weft_error *error)
{
    if ((call->request_id | call->response_id) & WEFT_COB_INVALID ||
        weft__cob_is_malformed(call->request_id) || weft__cob_is_malformed(call->response_id) ||
        weft_cob_frame_id(call->request_id) == weft_cob_frame_id(call->response_id))
        return WEFT_FAIL(error, -EINVAL,
                         "an SDO channel needs two different valid COB-IDs, not %X and %X",
                         call->request_id, call->response_id);
    return 0;
}

int weft_sdo_open(struct weft_core *core, const struct weft_sdo_options *options,
                  struct weft_sdo **sdo, struct weft_error *error)
{
    *sdo = NULL;
    unsigned id = options ? options->node_id : 0;
    if (!options || id > WEFT_MAX_NODE_ID ||
        (id == 0 && !(options->request_id && options->response_id)))
        return WEFT_FAIL(error, -EINVAL, "an SDO client needs a node-ID from 1 to 127, not %u", id);
    struct open_call call = {
        .core = core,
        .request_id = options->request_id ? options->request_id : WEFT_COB_SDO_REQUEST + id,
        .response_id = options->response_id ? options->response_id : WEFT_COB_SDO_RESPONSE + id,
    };
    int status = check_channel(&call, error);
    if (status)
        return status;
    call.sdo = weft_alloc(sizeof *call.sdo);
    if (!call.sdo)
        return WEFT_NO_MEMORY(error);
    call.sdo->end = &call.sdo->first;
    call.sdo->node_id = options->node_id;
    call.sdo->timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS;
    status = weft_core_call(core, listen_on_strand, &call);
    if (status) {
        weft_free(call.sdo);
        return WEFT_FAIL(error, status, "an SDO client cannot be opened from another strand");
    }
    pthread_mutex_init(&call.sdo->dict_lock, NULL);
    weft_sdo_set_dict(call.sdo, options->dict);
    *sdo = call.sdo;
    return 0;
}

uint64_t weft_sdo_deviations(const struct weft_sdo *sdo)
{
    return atomic_load_explicit(&sdo->deviations, memory_order_relaxed);
}
