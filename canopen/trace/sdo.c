/*
 * Follows each node's SDO transfer from outside. The same command byte means one thing from the
 * client and another from the server, and a block's segments have none, so the stage of the
 * transfer decides what a frame is.
 */
#include <weft/alloc.h>

#include "canopen/trace/decoder.h"
#include "canopen/wire/sdo_frame.h"

struct step {
    struct weft_decoder *decoder;
    struct weft_record *record;
    struct heard_transfer *transfer;
    const struct weft_frame *frame; /* Padded to eight bytes. */
    uint8_t command;
};

static void report_value(const struct heard_transfer *transfer, const struct weft_entry *entry,
                         struct weft_sdo_record *sdo)
{
    size_t size = sdo->size = transfer->size;
    sdo->incomplete =
        transfer->incomplete || (transfer->announced >= 0 && (size_t)transfer->announced != size);
    if (sdo->incomplete)
        return;
    /* An expedited frame without a size has four bytes, whatever the type. */
    if (entry && entry->size && entry->size < size && transfer->announced < 0)
        size = entry->size;
    sdo->value = transfer->data;
    sdo->value_size = size < WEFT_DECODER_MAX_VALUE ? size : WEFT_DECODER_MAX_VALUE;
    sdo->type = entry && (!entry->size || entry->size == size) ? entry->type : 0;
}

/* Makes the record a request, a result or an abort. The last two end the transfer. */
static void report(struct step *step, enum weft_sdo_phase phase, bool with_value)
{
    struct weft_decoder *decoder = step->decoder;
    struct heard_transfer *transfer = step->transfer;
    struct weft_sdo_record *sdo = &step->record->sdo;
    step->record->rest_size = 0;
    sdo->phase = phase;
    sdo->read = transfer->stage != IDLE && !transfer->write;
    sdo->write = transfer->stage != IDLE && transfer->write;
    sdo->object =
        (struct weft_object){(uint16_t)transfer->object, (uint8_t)(transfer->object >> 16)};
    const struct weft_dict *dict = decoder->dicts[step->record->node_id];
    const struct weft_entry *entry =
        dict ? weft_dict_find(dict, sdo->object.index, sdo->object.sub) : NULL;
    weft_free(decoder->name);
    sdo->name = decoder->name = entry ? weft_entry_name(dict, entry) : NULL;
    if (entry && !sdo->name)
        decoder->result = -ENOMEM;
    sdo->has_value = with_value;
    if (with_value)
        report_value(transfer, entry, sdo);
    if (phase != WEFT_SDO_PHASE_REQUEST)
        transfer->stage = IDLE;
}

static void restart(struct step *step, enum stage stage, bool write)
{
    struct heard_transfer *transfer = step->transfer;
    *transfer = (struct heard_transfer){
        stage,           weft__sdo_object(step->frame), write,
        .announced = -1, .data = transfer->data,        .capacity = transfer->capacity};
}

static void append(struct step *step, size_t offset, size_t size)
{
    struct heard_transfer *transfer = step->transfer;
    if (transfer->size < WEFT_DECODER_MAX_VALUE && !transfer->incomplete) {
        uint8_t *data = weft_grow(transfer->data, &transfer->capacity, transfer->size + size, 1);
        if (data)
            memcpy((transfer->data = data) + transfer->size, step->frame->data + offset, size);
        else
            step->decoder->result = -ENOMEM;
        transfer->incomplete = !data;
    }
    transfer->size += size;
}

static void announce(struct step *step, unsigned sized_flag)
{
    if (step->command & sized_flag)
        step->transfer->announced = weft__sdo_argument(step->frame);
}

/* The last of the data ends a read, while a write awaits the server's confirmation. */
static void end_data(struct step *step)
{
    step->transfer->stage = CONFIRMING;
    if (!step->transfer->write)
        report(step, WEFT_SDO_PHASE_DONE, true);
}

/* The first frame of the side that has the data. */
static void take_initiate(struct step *step, bool write)
{
    restart(step, IN_SEGMENTS, write);
    if (!(step->command & SDO_EXPEDITED)) {
        announce(step, SDO_SIZED);
        return;
    }
    bool sized = step->command & SDO_SIZED;
    size_t size = sized ? weft__sdo_expedited_size(step->frame) : SDO_EXPEDITED_BYTES;
    step->transfer->announced = sized ? (int64_t)size : -1;
    step->transfer->incomplete = sized && step->frame->len < SDO_HEADER_BYTES + size;
    append(step, SDO_HEADER_BYTES, size);
    end_data(step);
}

static void take_segment(struct step *step)
{
    struct heard_transfer *transfer = step->transfer;
    transfer->incomplete |= !!(step->command & SDO_TOGGLE) != transfer->toggle;
    transfer->toggle = !(step->command & SDO_TOGGLE);
    append(step, 1, weft__sdo_segment_size(step->frame));
    if (step->command & SDO_LAST)
        end_data(step);
}

/* A block's segments count while they are in sequence, unless the acknowledgement names fewer. */
static void take_block_segment(struct step *step)
{
    struct heard_transfer *transfer = step->transfer;
    if ((step->command & SDO_SEQUENCE_MASK) != transfer->sequence + 1)
        return;
    transfer->sequence++;
    transfer->last = step->command & SDO_BLOCK_LAST;
    append(step, 1, SDO_SEGMENT_BYTES);
}

static void take_acknowledgement(struct step *step)
{
    struct heard_transfer *transfer = step->transfer;
    uint8_t received = step->frame->data[SDO_ACK_SEQUENCE_AT];
    transfer->incomplete |= received > transfer->sequence;
    transfer->block_start += SDO_SEGMENT_BYTES * (size_t)received;
    transfer->size = transfer->block_start;
    if ((transfer->last && received >= transfer->sequence) ||
        (transfer->announced > 0 && transfer->size >= (size_t)transfer->announced))
        transfer->stage = BLOCKS_ENDING;
    transfer->sequence = 0;
    transfer->last = false;
}

static void take_block_end(struct step *step)
{
    size_t unused = SDO_SEGMENT_BYTES - weft__sdo_tail_size(step->frame);
    step->transfer->size -= unused < step->transfer->size ? unused : step->transfer->size;
    end_data(step);
}

/* An abort that names no object is for the current transfer. */
static void take_abort(struct step *step)
{
    uint32_t object = weft__sdo_object(step->frame);
    if (step->transfer->stage == IDLE || (object && object != step->transfer->object))
        restart(step, IDLE, false);
    report(step, WEFT_SDO_PHASE_ABORT, false);
    step->record->sdo.abort = weft__sdo_argument(step->frame);
    step->record->meaning = weft_abort_text(step->record->sdo.abort);
}

static bool is_at(const struct step *step, bool write, enum stage stage)
{
    return step->transfer->write == write && step->transfer->stage == stage;
}

/* The command byte without the flags and sizes that share it. */
static unsigned kind_of(const struct step *step)
{
    unsigned kind = step->command & SDO_COMMAND_MASK;
    if (kind == SDO_BLOCK_RECEIVE)
        return step->command & SDO_BLOCK_RECEIVER_MASK;
    return kind == SDO_BLOCK_SEND ? step->command & SDO_BLOCK_SENDER_MASK : kind;
}

/* These two return whether the frame fits the transfer. */

static bool follow_client(struct step *step, unsigned kind)
{
    if (kind == SDO_DOWNLOAD) {
        take_initiate(step, true);
        report(step, WEFT_SDO_PHASE_REQUEST, step->command & SDO_EXPEDITED);
    } else if (kind == SDO_UPLOAD || kind == SDO_BLOCK_RECEIVE || kind == SDO_BLOCK_SEND) {
        restart(step, ASKED, kind == SDO_BLOCK_SEND);
        announce(step, kind == SDO_BLOCK_SEND ? SDO_BLOCK_SIZED : 0);
        report(step, WEFT_SDO_PHASE_REQUEST, false);
    } else if (kind == SDO_BLOCK_START && is_at(step, false, ASKED)) {
        step->transfer->stage = IN_BLOCKS;
    } else {
        return (kind == SDO_NEXT_SEGMENT && is_at(step, false, IN_SEGMENTS)) ||
               (kind == SDO_BLOCK_FINISHED && is_at(step, false, IDLE));
    }
    return true;
}

static bool follow_server(struct step *step, unsigned kind)
{
    bool confirms =
        kind == SDO_SEGMENT_TAKEN || kind == SDO_BLOCK_FINISHED ||
        (kind == SDO_DOWNLOAD_TAKEN && weft__sdo_object(step->frame) == step->transfer->object);
    if (kind == SDO_UPLOAD)
        take_initiate(step, false);
    else if (confirms && is_at(step, true, CONFIRMING))
        report(step, WEFT_SDO_PHASE_DONE, true);
    else if (kind == SDO_BLOCK_RECEIVE && is_at(step, true, ASKED))
        step->transfer->stage = IN_BLOCKS;
    else if (kind == SDO_BLOCK_SEND && is_at(step, false, ASKED))
        announce(step, SDO_BLOCK_SIZED);
    else
        return confirms && is_at(step, true, IN_SEGMENTS);
    return true;
}

void weft__decode_sdo(struct weft_decoder *decoder, const struct weft_frame *frame,
                      struct weft_record *record)
{
    struct weft_frame padded;
    struct step step = {decoder, record, &decoder->transfers[record->node_id],
                        weft__sdo_pad(frame, &padded), frame->data[0]};
    bool from_client = record->sdo.from_client;
    unsigned kind = kind_of(&step);
    record->sdo.phase = WEFT_SDO_PHASE_SEGMENT;
    if (step.command == SDO_ABORT) {
        take_abort(&step);
    } else if (is_at(&step, from_client, IN_BLOCKS)) {
        take_block_segment(&step);
    } else if (kind == SDO_SEGMENT && is_at(&step, from_client, IN_SEGMENTS)) {
        take_segment(&step);
    } else if (kind == SDO_BLOCK_END && is_at(&step, from_client, BLOCKS_ENDING)) {
        take_block_end(&step);
    } else if (kind == SDO_BLOCK_ACK && is_at(&step, !from_client, IN_BLOCKS)) {
        take_acknowledgement(&step);
    } else if (!(from_client ? follow_client : follow_server)(&step, kind)) {
        record->sdo.phase = WEFT_SDO_PHASE_STRAY;
        if (step.transfer->stage == IN_BLOCKS) /* It was given up without an abort. */
            step.transfer->stage = IDLE;
    }
}
