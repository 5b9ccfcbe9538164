/* An SDO client's life, when each request may begin, and how it ends. */
#include <errno.h>

#include "canopen/protocol/sdo/client.h"
#include "canopen/wire/node_frames.h"
#include "canopen/wire/period.h"

enum { DEFAULT_TIMEOUT_MS = 1000 };

#define CLIENT_OF(pointer, member) WEFT_CONTAINER_OF(pointer, struct weft_sdo, member)

static uint64_t owed_bit(const struct weft_sdo_request *request)
{
    return UINT64_C(1) << ((request->index | (uint32_t)request->sub << 16) * 0x9E3779B1U >> 26);
}

static void proceed(struct weft_requests *queue, struct weft_queued *first)
{
    struct weft_sdo *sdo = CLIENT_OF(queue, requests);
    queue->serving = first && !(sdo->owed & owed_bit(weft__sdo_request(first)));
    if (queue->serving)
        weft__sdo_begin(&sdo->transfer);
    else
        weft__core_at(queue->core, &sdo->transfer.deadline, WEFT_NEVER);
}

void weft__sdo_settle(struct weft_sdo *sdo)
{
    if (!sdo->owed)
        return;
    sdo->owed = 0;
    weft__core_at(sdo->transfer.core, &sdo->owed_until, WEFT_NEVER);
    weft__requests_proceed(&sdo->requests);
}

static void on_owed_too_long(struct weft_deadline *deadline)
{
    weft__sdo_settle(CLIENT_OF(deadline, owed_until));
}

static void on_heartbeat(struct receiver *receiver, const struct weft_frame *frame)
{
    if (frame->len < HEARTBEAT_BYTES || frame->data[0] != WEFT_BOOT_UP)
        return;
    CLIENT_OF(receiver, boot_up)->restarted = true;
    weft__sdo_settle(CLIENT_OF(receiver, boot_up));
}

static struct weft_sdo_request *current(struct weft_sdo *sdo)
{
    return weft__sdo_request(weft__requests_first(&sdo->requests));
}

static void note_owed_answer(struct weft_sdo *sdo)
{
    struct transfer *transfer = &sdo->transfer;
    int64_t until_ns = weft__core_now(transfer->core) + transfer->timeout_ms * WEFT_MS;
    if (!sdo->owed || until_ns > sdo->owed_until.due_ns)
        weft__core_at(transfer->core, &sdo->owed_until, until_ns);
    sdo->owed |= owed_bit(current(sdo));
    sdo->owed_last = sdo->initiating ? transfer->object : ANY_OBJECT;
}

/* An abort needs no budget: it takes the place of the answer that was paid for. */
void weft__sdo_give_up(struct transfer *transfer, weft_abort abort)
{
    struct weft_sdo *sdo = CLIENT_OF(transfer, transfer);
    bool unanswered =
        abort == WEFT_ABORT_TIMEOUT || abort == WEFT_ABORT_GENERAL; /* Or cancelled. */
    bool has_spoken_last = !transfer->interrupted && !transfer->claim.list && !transfer->room.list;
    bool unheard = weft__core_withdraw(transfer->core, transfer->send_id);
    if (unheard && sdo->initiating)
        return;
    if (unanswered && has_spoken_last && !unheard && !transfer->block.receiving && !sdo->restarted)
        note_owed_answer(sdo);
    weft__transfer_header(transfer, SDO_ABORT, abort)->lifetime_ms =
        weft__period_lifetime_ms(transfer->timeout_ms * WEFT_MS);
}

static void end_transfer(struct transfer *transfer)
{
    if (transfer->claim.frames) /* It has had a budget. */
        weft__budget_release(transfer->core, &transfer->claim);
    weft__transfer_clear(transfer);
}

void weft__sdo_finish(struct weft_sdo *sdo, int status, weft_abort abort)
{
    current(sdo)->abort = abort;
    end_transfer(&sdo->transfer);
    weft__requests_finish(&sdo->requests, status);
}

static void abandon(struct weft_requests *queue)
{
    struct weft_sdo *sdo = CLIENT_OF(queue, requests);
    weft__sdo_stop_giving_way(sdo);
    if (sdo->transfer.state) { /* Otherwise its first frame is still waiting for the budget. */
        current(sdo)->abort = WEFT_ABORT_GENERAL;
        weft__sdo_give_up(&sdo->transfer, WEFT_ABORT_GENERAL);
    }
    end_transfer(&sdo->transfer);
}

static void done(struct weft_queued *queued, int status)
{
    struct weft_sdo_request *request = weft__sdo_request(queued);
    request->status = status;
    if (request->on_done)
        request->on_done(request);
}

static void release(struct weft_requests *queue)
{
    struct weft_sdo *sdo = CLIENT_OF(queue, requests);
    weft__core_unlisten(queue->core, &sdo->transfer.receiver);
    weft__core_unlisten(queue->core, &sdo->boot_up);
    if (sdo->others.is_followed)
        weft__sdo_unfollow_others(sdo);
    weft__core_at(queue->core, &sdo->owed_until, WEFT_NEVER);
    weft_dict_close(sdo->dict);
    pthread_mutex_destroy(&sdo->dict_lock);
    weft_free(sdo);
}

static int check_request(const struct weft_sdo_request *request)
{
    if (request->queued.queue)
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

int weft__sdo_prepare(struct weft_sdo_request *request)
{
    int status = check_request(request);
    if (status)
        return status;
    request->status = 0;
    request->abort = 0;
    request->fell_back = false;
    return 0;
}

int weft_sdo_submit(struct weft_sdo *sdo, struct weft_sdo_request *request)
{
    int status = weft__sdo_prepare(request);
    return status ? status : weft__requests_submit(&sdo->requests, &request->queued);
}

int weft_sdo_run(struct weft_sdo *sdo, struct weft_sdo_request *request)
{
    int status = weft__sdo_prepare(request);
    if (status == -EBUSY)
        return status;
    request->abort = 0;
    return request->status = status ? status : weft__requests_run(&sdo->requests, &request->queued);
}

int weft_sdo_cancel(struct weft_sdo *sdo, struct weft_sdo_request *request)
{
    return weft__requests_cancel(&sdo->requests, request ? &request->queued : NULL);
}

void weft_sdo_close(struct weft_sdo *sdo)
{
    if (sdo)
        weft__requests_close(&sdo->requests);
}

struct open_call {
    struct weft_sdo *sdo;
    struct weft_core *core;
    uint32_t request_id;
    uint32_t response_id;
    bool gives_way;
};

static int listen_on_strand(void *arg)
{
    static const struct requests_role role = {proceed, abandon, done, release};
    static const struct requests_role carried = {weft__sdo_hand_over, weft__sdo_take_back, done,
                                                 release};
    const struct open_call *call = arg;
    struct weft_sdo *sdo = call->sdo;
    weft__requests_open(&sdo->requests, call->core, call->core->carrier ? &carried : &role);
    weft__sdo_listen(sdo, call->core, weft_cob_frame_id(call->request_id),
                     weft_cob_frame_id(call->response_id));
    if (call->gives_way && !call->core->carrier)
        weft__sdo_follow_others(sdo, weft_cob_frame_id(call->response_id));
    sdo->owed_until.on_expire = on_owed_too_long;
    sdo->boot_up.on_frame = on_heartbeat;
    if (sdo->node_id)
        weft__core_listen(call->core, &sdo->boot_up, WEFT_COB_HEARTBEAT + sdo->node_id);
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
        .gives_way = options->gives_way,
    };
    int status = check_channel(&call, error);
    if (status)
        return status;
    call.sdo = weft_alloc(sizeof *call.sdo);
    if (!call.sdo)
        return WEFT_NO_MEMORY(error);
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
