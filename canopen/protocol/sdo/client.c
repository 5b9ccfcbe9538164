/* The client's side of the protocol. */
#include "canopen/protocol/sdo/client.h"

#include <errno.h>

static struct weft_sdo *client_of(struct transfer *transfer)
{
    return WEFT_CONTAINER_OF(transfer, struct weft_sdo, transfer);
}

static struct weft_sdo_request *request_of(struct transfer *transfer)
{
    return weft__sdo_request(weft__requests_first(&client_of(transfer)->requests));
}

static void count_deviation(struct transfer *transfer)
{
    atomic_fetch_add_explicit(&client_of(transfer)->deviations, 1, memory_order_relaxed);
}

static void on_ended(struct transfer *transfer, int status, weft_abort abort)
{
    weft__sdo_finish(client_of(transfer), status, abort);
}

static void on_paused(struct transfer *transfer)
{
    struct weft_sdo_request *request = request_of(transfer);
    if (request->on_progress) {
        const struct transfer_data *data = &transfer->data;
        bool interrupted = false;
        transfer->interrupted = &interrupted;
        request->on_progress(request, request->write ? data->position : data->size,
                             data->announced == SDO_UNSIZED ? 0 : data->announced);
        if (interrupted)
            return;
        transfer->interrupted = NULL;
    }
    transfer->resume(transfer);
}

/* Cuts a number that came wider than its type, if it is padded with zeros or with its sign. */
static int cut_to_type(struct transfer *transfer, const struct weft_type_info *type)
{
    struct transfer_data *data = &transfer->data;
    if (data->size == type->size)
        return 0;
    if (data->size < type->size || type->kind == WEFT_REAL)
        return -EMSGSIZE;
    unsigned bits = 8U * type->size;
    uint64_t raw = weft__load(data->bytes, data->size);
    bool negative = type->kind == WEFT_SIGNED && raw >> (bits - 1) & 1;
    if (raw >> bits && !(negative && raw >> bits == weft__mask(8U * (unsigned)data->size - bits)))
        return -ERANGE;
    count_deviation(transfer);
    data->size = type->size;
    return 0;
}

static int deliver_number(struct transfer *transfer, struct weft_sdo_request *request)
{
    int status = cut_to_type(transfer, weft_type_info(request->type));
    if (status)
        return status;
    size_t size = transfer->data.size;
    if (request->data && request->capacity < size)
        return -EMSGSIZE;
    if (!request->data && !(request->data = weft_alloc(size + 1)))
        return -ENOMEM;
    weft__copy_small(request->data, transfer->small, size);
    return 0;
}

static void on_received(struct transfer *transfer)
{
    struct weft_sdo_request *request = request_of(transfer);
    if (transfer->confirmation)
        weft__transfer_frame(transfer, transfer->confirmation);
    int status = 0;
    if (transfer->data.bytes == transfer->small)
        status = deliver_number(transfer, request);
    else
        request->data = transfer->data.bytes;
    transfer->data.owned = false;
    request->size = transfer->data.size;
    on_ended(transfer, status, 0);
}

/* Whether this answers the initiate frame. Anything else is left over from an earlier request. */
static bool is_answer(struct transfer *transfer, const struct weft_frame *frame, unsigned mask,
                      unsigned command)
{
    if ((frame->data[0] & mask) != command || frame->len < SDO_HEADER_BYTES ||
        weft__sdo_object(frame) != transfer->object)
        return false;
    client_of(transfer)->initiating = false;
    weft__sdo_settle(client_of(transfer)); /* A node answers in order. */
    return true;
}

/* Reading */

static void request_segment(struct transfer *transfer);

static void on_segment(struct transfer *transfer, const struct weft_frame *frame)
{
    if (!weft__transfer_take_segment(transfer, frame))
        return;
    transfer->toggle ^= SDO_TOGGLE;
    if (frame->data[0] & SDO_LAST)
        weft__transfer_complete(transfer, 0);
    else
        weft__transfer_pause(transfer, request_segment);
}

static void request_segment(struct transfer *transfer)
{
    if (!weft__transfer_claim(transfer, 2, request_segment))
        return;
    weft__transfer_frame(transfer, SDO_NEXT_SEGMENT | transfer->toggle);
    weft__transfer_await(transfer, on_segment);
}

static void on_upload_answer(struct transfer *transfer, const struct weft_frame *frame)
{
    if (!is_answer(transfer, frame, SDO_COMMAND_MASK, SDO_UPLOAD))
        return;
    if (frame->data[0] & SDO_EXPEDITED) {
        size_t usual = client_of(transfer)->number_size;
        if (weft__transfer_take_expedited(transfer, frame, usual ? usual : SDO_EXPEDITED_BYTES))
            weft__transfer_complete(transfer, 0);
    } else if (weft__transfer_announce(transfer, frame, frame->data[0] & SDO_SIZED)) {
        request_segment(transfer);
    }
}

static void start_blocks(struct transfer *transfer)
{
    if (!weft__transfer_claim(transfer, weft__block_frames_asked(transfer), start_blocks))
        return;
    weft__transfer_frame(transfer, SDO_BLOCK_START);
    weft__block_receive(transfer);
}

static void on_block_upload_answer(struct transfer *transfer, const struct weft_frame *frame)
{
    if (!is_answer(transfer, frame, SDO_BLOCK_SENDER_MASK, SDO_BLOCK_SEND)) {
        on_upload_answer(transfer, frame); /* The server may switch protocol. */
    } else if (weft__block_take_offer(transfer, frame)) {
        start_blocks(transfer);
    }
}

static void begin_read(struct weft_sdo *sdo, const struct weft_sdo_request *request, bool block)
{
    struct transfer *transfer = &sdo->transfer;
    sdo->number_size = request->type ? weft_type_info(request->type)->size : 0;
    if (sdo->number_size)
        weft__transfer_sink(transfer, transfer->small, sizeof transfer->small);
    else
        weft__transfer_sink(transfer, request->data,
                            request->capacity ? request->capacity : WEFT_SDO_MAX_SIZE);
    if (block) {
        transfer->block.size = weft__block_burst(transfer);
        weft__transfer_header(transfer, SDO_BLOCK_RECEIVE | SDO_BLOCK_CRC,
                              transfer->block.size | (uint32_t)request->threshold << 8);
    } else {
        weft__transfer_header(transfer, SDO_UPLOAD, 0);
    }
    weft__transfer_await(transfer, block ? on_block_upload_answer : on_upload_answer);
}

/* Writing */

static void send_segment(struct transfer *transfer);

static void on_segment_taken(struct transfer *transfer, const struct weft_frame *frame)
{
    if (!weft__transfer_expect_toggled(transfer, frame, SDO_SEGMENT_TAKEN))
        return;
    transfer->toggle ^= SDO_TOGGLE;
    if (transfer->data.position == transfer->data.size)
        on_ended(transfer, 0, 0);
    else
        weft__transfer_pause(transfer, send_segment);
}

static void send_segment(struct transfer *transfer)
{
    if (!weft__transfer_claim(transfer, 2, send_segment))
        return;
    weft__transfer_put_segment(transfer);
    weft__transfer_await(transfer, on_segment_taken);
}

static void on_expedited_answer(struct transfer *transfer, const struct weft_frame *frame)
{
    if (is_answer(transfer, frame, SDO_COMMAND_MASK, SDO_DOWNLOAD_TAKEN))
        on_ended(transfer, 0, 0);
}

static void on_download_answer(struct transfer *transfer, const struct weft_frame *frame)
{
    if (is_answer(transfer, frame, SDO_COMMAND_MASK, SDO_DOWNLOAD_TAKEN))
        weft__transfer_pause(transfer, send_segment);
}

static void on_block_download_answer(struct transfer *transfer, const struct weft_frame *frame)
{
    if (!is_answer(transfer, frame, SDO_BLOCK_RECEIVER_MASK, SDO_BLOCK_RECEIVE))
        return;
    weft__budget_measure(transfer->core, &transfer->claim, 2);
    if (weft__block_take_terms(transfer, frame))
        weft__block_send(transfer);
}

static void begin_write(struct weft_sdo *sdo, const struct weft_sdo_request *request, bool block)
{
    struct transfer *transfer = &sdo->transfer;
    weft__transfer_source(transfer, request->data, request->size);
    if (block) {
        weft__block_offer(transfer);
        weft__transfer_await(transfer, on_block_download_answer);
    } else {
        bool expedited = weft__transfer_offer(transfer, SDO_DOWNLOAD);
        weft__transfer_await(transfer, expedited ? on_expedited_answer : on_download_answer);
    }
}

void weft__sdo_begin(struct transfer *transfer)
{
    struct weft_sdo *sdo = client_of(transfer);
    if ((sdo->others.is_followed && !transfer->state && weft__sdo_gives_way(sdo)) ||
        !weft__transfer_claim(transfer, 2, weft__sdo_begin))
        return;
    const struct weft_sdo_request *request = request_of(transfer);
    sdo->transfer.object = request->index | (uint32_t)request->sub << 16;
    sdo->transfer.timeout_ms = request->timeout_ms ? request->timeout_ms : sdo->timeout_ms;
    sdo->initiating = true;
    sdo->restarted = false;
    (request->write ? begin_write : begin_read)(sdo, request,
                                                request->block && !request->fell_back);
}

/* Whether another protocol would get the same answer. */
static bool is_about_the_object(weft_abort abort)
{
    return abort == WEFT_ABORT_NO_OBJECT || abort == WEFT_ABORT_NO_SUB ||
           abort == WEFT_ABORT_READ_ONLY || abort == WEFT_ABORT_WRITE_ONLY;
}

static void on_abort(struct weft_sdo *sdo, const struct weft_frame *frame)
{
    struct weft_sdo_request *request = request_of(&sdo->transfer);
    weft_abort abort = weft__sdo_argument(frame);
    bool asked_for_block = sdo->initiating && request->block && !request->fell_back;
    /* Servers name any object when they abort a segment, or a command that they do not know. */
    if (sdo->initiating && weft__sdo_object(frame) != sdo->transfer.object &&
        !(asked_for_block && abort == WEFT_ABORT_COMMAND))
        return;
    weft__sdo_settle(sdo);
    if (asked_for_block && !is_about_the_object(abort)) {
        request->fell_back = true;
        weft__sdo_begin(&sdo->transfer);
    } else {
        weft__sdo_finish(sdo, -EREMOTEIO, abort ? abort : WEFT_ABORT_GENERAL);
    }
}

/*
 * A server that speaks between two segments, while ours waits for the budget, has answered another
 * client. The next segment would then be read from, or written to, that client's object.
 */
static bool is_out_of_turn(struct transfer *transfer)
{
    const struct weft_sdo_request *request = request_of(transfer);
    return transfer->claim.list && !client_of(transfer)->initiating &&
           (!request->block || request->fell_back);
}

static void on_frame(struct receiver *receiver, const struct weft_frame *frame)
{
    struct transfer *transfer = WEFT_CONTAINER_OF(receiver, struct transfer, receiver);
    if (frame->len == 0)
        return;
    struct weft_frame padded;
    frame = weft__sdo_pad(frame, &padded);
    struct weft_sdo *sdo = client_of(transfer);
    bool was_idle = !transfer->state; /* Settling may begin the next request. */
    if (sdo->owed && (sdo->owed_last == ANY_OBJECT || sdo->owed_last == weft__sdo_object(frame)))
        weft__sdo_settle(sdo);
    if (was_idle)
        return;
    if (frame->len < 8)
        count_deviation(transfer);
    if (weft__transfer_is_abort(transfer, frame))
        on_abort(sdo, frame);
    else if (is_out_of_turn(transfer))
        weft__transfer_fail(transfer, WEFT_ABORT_COMMAND);
    else
        transfer->state(transfer, frame);
}

void weft__sdo_listen(struct weft_sdo *sdo, struct weft_core *core, uint32_t request_id,
                      uint32_t response_id)
{
    static const struct transfer_role role = {on_paused, on_received, on_ended, weft__sdo_give_up,
                                              true};
    weft__transfer_init(&sdo->transfer, core, &role);
    sdo->transfer.send_id = request_id;
    sdo->transfer.receiver.on_frame = on_frame;
    weft__core_listen(core, &sdo->transfer.receiver, response_id);
}
