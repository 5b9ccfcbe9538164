/*
 * Follows each node's SDO transfer from outside, and prints its request and its result. The top
 * three bits of the first byte say what a frame is:
 *
 *            initiate      segment   answers   block initiate, end   block answers
 *   write    client 1      client 0  3, 1      client 6              server 5
 *   read     client 2, 2   server 0  3         server 6              client 5
 *
 * The segments of a block have no such bits, only a sequence number.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/abort.h>
#include <weft/alloc.h>

#include "../command.h"
#include "../output.h"
#include "dump.h"

enum { SEGMENT = 0, ABORT = 4, BLOCK_RECEIVER = 5, BLOCK_SENDER = 6 };
enum { CLIENT_WRITE = 1, CLIENT_READ = 2, CLIENT_NEXT = 3 };
enum { SERVER_NEXT = 1, SERVER_READ = 2, SERVER_WRITE = 3 };
enum { BLOCK_INITIATE, BLOCK_END, BLOCK_ACKNOWLEDGE, BLOCK_START };
enum {
    SIZED = 0x01,
    EXPEDITED = 0x02,
    LAST = 0x01,
    TOGGLE = 0x10,
    BLOCK_SIZED = 0x02,
    BLOCK_LAST = 0x80
};
enum { SEGMENT_SIZE = 7, MAX_KEPT = 1 << 20 };

struct step {
    struct dump_bus *bus;
    const struct weft_frame *frame;
    struct dump_transfer *transfer;
    uint8_t node_id;
    uint8_t bytes[8]; /* The frame's, padded with zeros. */
    bool printed;
};

static void show_value(const struct dump_transfer *transfer, const struct weft_entry *entry)
{
    size_t size = transfer->size;
    line_number("size", size);
    if (transfer->incomplete || (transfer->announced >= 0 && (size_t)transfer->announced != size)) {
        line_flag("incomplete");
        return;
    }
    if (size > MAX_KEPT) {
        size = MAX_KEPT;
        line_flag("truncated");
    }
    /* An expedited answer without a size has four bytes, whatever the type. */
    if (entry && entry->size && entry->size < size && transfer->announced < 0)
        size = entry->size;
    bool suits = entry && (!entry->size || entry->size == size);
    line_value("value", suits ? entry->type : guess_type(transfer->index, transfer->data, size),
               transfer->data, size);
}

static void begin_line(struct step *step, const char *phase, bool with_value)
{
    const struct dump_transfer *transfer = step->transfer;
    const struct weft_dict *dict = step->bus->dicts[step->node_id];
    const struct weft_entry *entry =
        dict ? weft_dict_find(dict, transfer->index, transfer->sub) : NULL;
    char object[sizeof "1018:01"];
    snprintf(object, sizeof object, "%04X:%02X", transfer->index, transfer->sub);
    step->printed = true;
    line_begin(step->bus, step->frame, "sdo", step->node_id);
    if (transfer->phase != SDO_IDLE)
        line_word("transfer", transfer->write ? "write" : "read");
    line_word("phase", phase);
    line_word("object", object);
    char *name = entry ? dump_entry_name(dict, entry) : NULL;
    line_text("name", name);
    free(name);
    if (with_value)
        show_value(transfer, entry);
}

static bool is_about_transfer(const struct step *step)
{
    return step->transfer->phase != SDO_IDLE &&
           step->transfer->index == little_endian(step->bytes + 1, 2) &&
           step->transfer->sub == step->bytes[3];
}

static void restart(struct step *step, bool write)
{
    struct dump_transfer *transfer = step->transfer;
    *transfer = (struct dump_transfer){.phase = SDO_ASKED,
                                       .index = (uint16_t)little_endian(step->bytes + 1, 2),
                                       .sub = step->bytes[3],
                                       .write = write,
                                       .announced = -1,
                                       .data = transfer->data,
                                       .capacity = transfer->capacity};
}

static void append(struct dump_transfer *transfer, const uint8_t *bytes, size_t size)
{
    if (transfer->size < MAX_KEPT) {
        transfer->data =
            need(weft_grow(transfer->data, &transfer->capacity, transfer->size + SEGMENT_SIZE, 1));
        memcpy(transfer->data + transfer->size, bytes, size);
    }
    transfer->size += size;
}

static void complete(struct step *step)
{
    begin_line(step, "done", true);
    step->transfer->phase = SDO_IDLE;
}

/* The first frame of the side that has the data. Returns whether that holds all of it. */
static bool take_initiate(struct step *step)
{
    struct dump_transfer *transfer = step->transfer;
    uint8_t command = step->bytes[0];
    if (!(command & EXPEDITED)) {
        transfer->announced = command & SIZED ? (int64_t)little_endian(step->bytes + 4, 4) : -1;
        transfer->phase = SDO_SEGMENTS;
        return false;
    }
    append(transfer, step->bytes + 4, command & SIZED ? 4 - (command >> 2 & 3U) : 4);
    transfer->announced = command & SIZED ? (int64_t)transfer->size : -1;
    transfer->incomplete = command & SIZED && step->frame->len < 4 + transfer->size;
    transfer->phase = SDO_CONFIRMING;
    return true;
}

static void take_segment(struct step *step)
{
    struct dump_transfer *transfer = step->transfer;
    uint8_t command = step->bytes[0];
    transfer->incomplete |= !!(command & TOGGLE) != transfer->toggle;
    transfer->toggle = !(command & TOGGLE);
    append(transfer, step->bytes + 1, SEGMENT_SIZE - (command >> 1 & 7U));
    if (command & LAST && transfer->write)
        transfer->phase = SDO_CONFIRMING;
    else if (command & LAST)
        complete(step);
}

static void announce_blocks(struct step *step)
{
    if (step->bytes[0] & BLOCK_SIZED)
        step->transfer->announced = (int64_t)little_endian(step->bytes + 4, 4);
}

/* Segments count while they are in sequence, and until the acknowledgement says otherwise. */
static void take_block_segment(struct step *step)
{
    struct dump_transfer *transfer = step->transfer;
    if ((step->bytes[0] & ~BLOCK_LAST) != transfer->sequence + 1)
        return;
    transfer->sequence++;
    transfer->last = step->bytes[0] & BLOCK_LAST;
    append(transfer, step->bytes + 1, SEGMENT_SIZE);
}

static void take_acknowledgement(struct step *step)
{
    struct dump_transfer *transfer = step->transfer;
    uint8_t received = step->bytes[1];
    transfer->incomplete |= received > transfer->sequence;
    transfer->block_start += SEGMENT_SIZE * (size_t)received;
    transfer->size = transfer->block_start;
    if ((transfer->last && received >= transfer->sequence) ||
        (transfer->announced > 0 && transfer->size >= (size_t)transfer->announced))
        transfer->phase = SDO_BLOCK_END;
    transfer->sequence = 0;
    transfer->last = false;
}

static void take_block_end(struct step *step)
{
    struct dump_transfer *transfer = step->transfer;
    size_t unused = step->bytes[0] >> 2 & 7U;
    transfer->size -= unused < transfer->size ? unused : transfer->size;
    transfer->phase = SDO_CONFIRMING;
    if (!transfer->write)
        complete(step);
}

static void take_abort(struct step *step, bool from_client)
{
    weft_abort code = (weft_abort)little_endian(step->bytes + 4, 4);
    bool names_object = little_endian(step->bytes + 1, 3);
    if (step->transfer->phase == SDO_IDLE || (names_object && !is_about_transfer(step))) {
        restart(step, false);
        step->transfer->phase = SDO_IDLE;
    }
    begin_line(step, "abort", false);
    line_word("by", from_client ? "client" : "server");
    line_code("code", code, 8);
    line_text("message", weft_abort_text(code));
    step->transfer->phase = SDO_IDLE;
}

static bool is_at(const struct step *step, bool write, enum dump_phase phase)
{
    return step->transfer->write == write && step->transfer->phase == phase;
}

/* These three return whether the frame fits what came before. */

static bool follow_data(struct step *step, bool from_client)
{
    unsigned kind = step->bytes[0] >> 5;
    if (kind == SEGMENT && is_at(step, from_client, SDO_SEGMENTS))
        take_segment(step);
    else if (kind == BLOCK_SENDER && is_at(step, from_client, SDO_BLOCK_END))
        take_block_end(step);
    else if (kind == BLOCK_RECEIVER && (step->bytes[0] & 3) == BLOCK_ACKNOWLEDGE &&
             is_at(step, !from_client, SDO_BLOCKS))
        take_acknowledgement(step);
    else
        return false;
    return true;
}

static bool follow_client(struct step *step)
{
    unsigned kind = step->bytes[0] >> 5;
    unsigned block = step->bytes[0] & 3;
    if (kind == CLIENT_WRITE || (kind == BLOCK_SENDER && !(block & BLOCK_END))) {
        restart(step, true);
        if (kind == BLOCK_SENDER)
            announce_blocks(step);
        begin_line(step, "request", kind == CLIENT_WRITE && take_initiate(step));
    } else if (kind == CLIENT_READ || (kind == BLOCK_RECEIVER && block == BLOCK_INITIATE)) {
        restart(step, false);
        begin_line(step, "request", false);
    } else if (kind == BLOCK_RECEIVER && block == BLOCK_START && is_at(step, false, SDO_ASKED)) {
        step->transfer->phase = SDO_BLOCKS;
    } else {
        return (kind == CLIENT_NEXT && is_at(step, false, SDO_SEGMENTS)) ||
               (kind == BLOCK_RECEIVER && block == BLOCK_END && is_at(step, false, SDO_IDLE));
    }
    return true;
}

static bool follow_server(struct step *step)
{
    unsigned kind = step->bytes[0] >> 5;
    unsigned block = step->bytes[0] & 3;
    bool confirms = (kind == SERVER_WRITE && is_about_transfer(step)) || kind == SERVER_NEXT ||
                    (kind == BLOCK_RECEIVER && block == BLOCK_END);
    if (kind == SERVER_READ) {
        restart(step, false);
        if (take_initiate(step))
            complete(step);
    } else if (confirms && is_at(step, true, SDO_CONFIRMING)) {
        complete(step);
    } else if (kind == BLOCK_RECEIVER && block == BLOCK_INITIATE && is_at(step, true, SDO_ASKED)) {
        step->transfer->phase = SDO_BLOCKS;
    } else if (kind == BLOCK_SENDER && is_at(step, false, SDO_ASKED)) {
        announce_blocks(step);
    } else {
        return confirms && is_at(step, true, SDO_SEGMENTS);
    }
    return true;
}

void dump_sdo(struct dump_bus *bus, const struct weft_frame *frame, uint8_t node_id,
              bool from_client)
{
    struct step step = {
        .bus = bus, .frame = frame, .transfer = &bus->transfers[node_id], .node_id = node_id};
    memcpy(step.bytes, frame->data,
           frame->len < sizeof step.bytes ? frame->len : sizeof step.bytes);
    bool fits = true;
    if (step.bytes[0] == ABORT << 5)
        take_abort(&step, from_client);
    else if (is_at(&step, from_client, SDO_BLOCKS))
        take_block_segment(&step);
    else if (!follow_data(&step, from_client))
        fits = from_client ? follow_client(&step) : follow_server(&step);
    if (!fits && step.transfer->phase == SDO_BLOCKS) /* The transfer was given up without a word. */
        step.transfer->phase = SDO_IDLE;
    if (!step.printed && (!fits || bus->show_segments)) {
        step.printed = true;
        line_begin(bus, frame, "sdo", node_id);
        line_word("phase", fits ? "segment" : "stray");
        line_bytes(frame->data, frame->len);
    }
    if (step.printed)
        line_end();
}
