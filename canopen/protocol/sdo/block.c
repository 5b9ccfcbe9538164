/*
 * SDO block transfer, for client and server alike. Both sides count bytes and CRC only over what
 * is acknowledged, so a loss needs no rewinding.
 */
#include "canopen/protocol/sdo/transfer.h"
#include "canopen/wire/crc.h"

static void add_to_crc(struct transfer *transfer, size_t from, size_t count)
{
    struct transfer_block *block = &transfer->block;
    if (block->use_crc && count > 0)
        block->crc = weft__crc16(block->crc, transfer->data.bytes + from, count);
}

uint8_t weft__block_burst(const struct transfer *transfer)
{
    return (uint8_t)weft__budget_burst(transfer->core, &transfer->claim, SDO_BLOCK_SEGMENTS);
}

void weft__block_offer(struct transfer *transfer)
{
    size_t size = transfer->data.announced;
    unsigned sized = size == SDO_UNSIZED ? 0 : SDO_BLOCK_SIZED;
    weft__transfer_header(transfer, SDO_BLOCK_SEND | SDO_BLOCK_CRC | sized,
                          sized ? (uint32_t)size : 0);
}

bool weft__block_take_offer(struct transfer *transfer, const struct weft_frame *frame)
{
    transfer->block.use_crc = frame->data[0] & SDO_BLOCK_CRC;
    return weft__transfer_announce(transfer, frame, frame->data[0] & SDO_BLOCK_SIZED);
}

static bool take_block_size(struct transfer *transfer, uint8_t size)
{
    if (size < 1 || size > SDO_BLOCK_SEGMENTS) {
        weft__transfer_fail(transfer, WEFT_ABORT_BLOCK_SIZE);
        return false;
    }
    transfer->block.size = size;
    return true;
}

bool weft__block_take_terms(struct transfer *transfer, const struct weft_frame *frame)
{
    transfer->block.use_crc = frame->data[0] & SDO_BLOCK_CRC;
    return take_block_size(transfer, frame->data[SDO_BLOCK_SIZE_AT]);
}

/* Sending */

static void on_finished(struct transfer *transfer, const struct weft_frame *frame)
{
    if (weft__transfer_expect(transfer, frame, SDO_BLOCK_RECEIVER_MASK, SDO_BLOCK_FINISHED, 1))
        transfer->role->ended(transfer, 0, 0);
}

static void send_end(struct transfer *transfer)
{
    if (!weft__transfer_claim(transfer, 2, send_end))
        return;
    unsigned command = SDO_BLOCK_END | weft__sdo_tail_flags(transfer->block.tail_size);
    struct weft_frame *frame = weft__transfer_frame(transfer, command);
    weft__store(frame->data + 1, 2, transfer->block.crc);
    weft__transfer_await(transfer, on_finished);
}

static bool is_sent(const struct transfer_block *block)
{
    return block->has_last || block->sequence == block->size;
}

/* The receiver may acknowledge a block before it has been sent whole. */
static void on_ack(struct transfer *transfer, const struct weft_frame *frame)
{
    struct transfer_block *block = &transfer->block;
    struct transfer_data *data = &transfer->data;
    if (!weft__transfer_expect(transfer, frame, SDO_BLOCK_RECEIVER_MASK, SDO_BLOCK_ACK, 3))
        return;
    size_t good = frame->data[SDO_ACK_SEQUENCE_AT];
    if (good > block->sequence) {
        weft__transfer_fail(transfer, WEFT_ABORT_SEQUENCE);
        return;
    }
    if (good == block->sequence && is_sent(block))
        weft__budget_measure(transfer->core, &transfer->claim, transfer->claim.frames);
    weft__core_unhook(&transfer->room);
    weft__budget_release(transfer->core, &transfer->claim);
    bool all = block->has_last && good == block->sequence;
    size_t count = all ? data->size - data->position : good * SDO_SEGMENT_BYTES;
    add_to_crc(transfer, data->position, count);
    data->position += count;
    if (all)
        weft__transfer_pause(transfer, send_end);
    else if (weft__transfer_advance(transfer, good > 0) &&
             take_block_size(transfer, frame->data[SDO_ACK_SIZE_AT]))
        weft__transfer_pause(transfer, weft__block_send);
}

static void put_segment(struct transfer *transfer)
{
    struct transfer_block *block = &transfer->block;
    const struct transfer_data *data = &transfer->data;
    size_t from = data->position + (size_t)block->sequence * SDO_SEGMENT_BYTES;
    size_t left = data->size - from;
    struct weft_frame *frame = weft__transfer_frame(transfer, ++block->sequence);
    if (left > SDO_SEGMENT_BYTES) { /* A stream always has more than a block at hand. */
        memcpy(frame->data + 1, data->bytes + from, SDO_SEGMENT_BYTES);
        return;
    }
    frame->data[0] |= SDO_BLOCK_LAST;
    if (left > 0)
        memcpy(frame->data + 1, data->bytes + from, left);
    block->tail_size = (uint8_t)left;
    block->has_last = true;
}

static unsigned segments_left(const struct transfer *transfer)
{
    const struct transfer_block *block = &transfer->block;
    size_t left = (transfer->data.size - transfer->data.position) / SDO_SEGMENT_BYTES + 1;
    return (left < block->size ? (unsigned)left : block->size) - block->sequence;
}

static void put_segments(struct transfer *transfer)
{
    struct transfer_block *block = &transfer->block;
    if (!block->paid) {
        /* The short part of a block goes first, since the last one shows the wire's speed. */
        unsigned left = segments_left(transfer);
        unsigned count = (left - 1) % weft__block_burst(transfer) + 1;
        bool is_first = block->sequence == 0; /* It pays for the acknowledgement too. */
        if (!weft__transfer_claim(transfer, count + is_first, put_segments)) {
            transfer->state = on_ack;
            return;
        }
        block->paid = (uint8_t)count;
        transfer->claim.unanswered = count < left;
        weft__transfer_await(transfer, on_ack);
    }
    size_t room = weft__core_room(transfer->core);
    size_t count = 0;
    for (size_t most = room < block->paid ? room : block->paid; count < most && !is_sent(block);
         count++)
        put_segment(transfer);
    block->paid = (uint8_t)(block->paid - count);
    if (room > 0)
        weft__transfer_await(transfer, on_ack);
    /* A sender that has just had room waits for the run to settle, so other senders go first. */
    if (!is_sent(block))
        weft__core_hook(transfer->core, room > 0 ? HOOK_SETTLED : HOOK_ROOM, &transfer->room);
}

static void on_room(struct hook *hook)
{
    put_segments(WEFT_CONTAINER_OF(hook, struct transfer, room));
}

void weft__block_send(struct transfer *transfer)
{
    transfer->block.sequence = 0;
    transfer->block.paid = 0;
    transfer->block.has_last = false;
    transfer->room.call = on_room;
    put_segments(transfer);
}

/* Receiving */

static void on_end(struct transfer *transfer, const struct weft_frame *frame)
{
    struct transfer_block *block = &transfer->block;
    if (!weft__transfer_expect(transfer, frame, SDO_BLOCK_SENDER_MASK, SDO_BLOCK_END,
                               block->use_crc ? 3 : 1))
        return;
    size_t count = weft__sdo_tail_size(frame);
    if (count > block->tail_size) {
        weft__transfer_fail(transfer, WEFT_ABORT_LENGTH);
        return;
    }
    if (!weft__transfer_append(transfer, block->tail, count))
        return;
    add_to_crc(transfer, transfer->data.size - count, count);
    if (block->use_crc && block->crc != weft__load(frame->data + 1, 2))
        weft__transfer_fail(transfer, WEFT_ABORT_CRC);
    else
        weft__transfer_complete(transfer, SDO_BLOCK_FINISHED);
}

unsigned weft__block_frames_asked(const struct transfer *transfer)
{
    const struct transfer_data *data = &transfer->data;
    size_t left = (data->announced - data->base - data->size) / SDO_SEGMENT_BYTES + 1;
    if (transfer->block.has_last)
        return 3; /* The acknowledgement, the sender's end, and its confirmation. */
    return 1 + (left < transfer->block.size ? (unsigned)left : transfer->block.size);
}

static void send_ack(struct transfer *transfer)
{
    if (transfer->role->is_client)
        transfer->block.size = weft__block_burst(transfer);
    if (!weft__transfer_claim(transfer, weft__block_frames_asked(transfer), send_ack))
        return;
    struct weft_frame *frame = weft__transfer_frame(transfer, SDO_BLOCK_ACK);
    frame->data[SDO_ACK_SEQUENCE_AT] = transfer->block.sequence;
    frame->data[SDO_ACK_SIZE_AT] = transfer->block.size;
    if (transfer->block.has_last)
        weft__transfer_await(transfer, on_end);
    else
        weft__block_receive(transfer);
}

/* A refusal is sent only after the block, or its remaining segments would be taken for commands. */
static void end_block(struct transfer *transfer)
{
    struct transfer_block *block = &transfer->block;
    if (block->refusal) {
        weft__transfer_fail(transfer, block->refusal);
        return;
    }
    size_t count = (size_t)(block->sequence - block->has_last) * SDO_SEGMENT_BYTES;
    add_to_crc(transfer, transfer->data.size - count, count);
    block->receiving = false;
    weft__budget_measure(transfer->core, &transfer->claim, block->sequence + 1U);
    if (weft__transfer_advance(transfer, block->sequence > 0))
        weft__transfer_pause(transfer, send_ack);
}

/* A segment that fits the buffer is within the announced size, unless a stream has emptied it. */
static void take_segment(struct transfer *transfer, const struct weft_frame *frame)
{
    struct transfer_block *block = &transfer->block;
    struct transfer_data *data = &transfer->data;
    block->sequence++;
    if (frame->data[0] & SDO_BLOCK_LAST) {
        memcpy(block->tail, frame->data + 1, SDO_SEGMENT_BYTES);
        block->tail_size = frame->len - 1;
        block->has_last = true;
        return;
    }
    if (frame->len < 8)
        block->refusal = WEFT_ABORT_LENGTH;
    else if (data->capacity - data->size < SDO_SEGMENT_BYTES || data->base > 0)
        block->refusal = weft__transfer_reserve(transfer, SDO_SEGMENT_BYTES);
    if (block->refusal)
        return;
    memcpy(data->bytes + data->size, frame->data + 1, SDO_SEGMENT_BYTES);
    data->size += SDO_SEGMENT_BYTES;
}

static void on_segment(struct transfer *transfer, const struct weft_frame *frame)
{
    struct transfer_block *block = &transfer->block;
    uint8_t number = frame->data[0] & SDO_SEQUENCE_MASK;
    if (number == 0) {
        weft__transfer_fail(transfer, WEFT_ABORT_SEQUENCE);
        return;
    }
    if (number == block->sequence + 1 && !block->refusal)
        take_segment(transfer, frame);
    if (number >= block->size || frame->data[0] & SDO_BLOCK_LAST) {
        end_block(transfer);
    } else if (number > block->highest) {
        block->highest = number;
        weft__transfer_await(transfer, on_segment);
    }
}

void weft__block_receive(struct transfer *transfer)
{
    transfer->block.receiving = true;
    transfer->block.sequence = 0;
    transfer->block.highest = 0;
    weft__transfer_await(transfer, on_segment);
}
