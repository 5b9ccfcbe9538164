/*
 * Asks every node-ID for its identity, as fast as the wire's budget allows, and listens for
 * heartbeats meanwhile. It sends no guarding request to learn a state, because that would start a
 * node's life guarding.
 */
#include "survey.h"

#include <weft/alloc.h>
#include <weft/sdo.h>

#include "../command.h"
#include "../output.h"
#include "../progress.h"
#include "../session.h"

enum { ASSUMED_BIT_RATE = 125000 };

/* The fields of the identity are asked for in their order, and then the name. */
enum { NAME = WEFT_IDENTITY_FIELDS, QUESTIONS };

/*
 * Two devices on one node-ID both answer. CAN itself repeats a frame now and then, and makes one of
 * two equal answers that start together, so an answer too many is followed up by more questions.
 */
enum { FURTHER_QUESTIONS = 6, DOUBLE_ANSWERS = 3 };

/* Byte 0 of an SDO frame. */
enum { COMMAND_MASK = 0xE0, UPLOAD = 0x40, ABORT = 0x80, EXPEDITED = 0x02 };

/* The questions to one node-ID. While any is open, the main thread reads only `surplus`. */
struct inquiry {
    struct scan *scan;
    struct device device;
    bool present;
    struct weft_sdo *sdo;
    struct weft_sdo_request request;
    uint8_t number[sizeof(uint32_t)];
    unsigned asked;
    unsigned further;   /* Questions that are still to be put. */
    atomic_int surplus; /* Answers about the identity, less the requests for it by anybody. */
    uint32_t heard[WEFT_IDENTITY_FIELDS][2]; /* The first value of each, and one that differs. */
};

struct scan {
    struct survey *survey;
    struct inquiry nodes[WEFT_MAX_NODE_ID + 1];
    atomic_uint open; /* Inquiries. */
    atomic_bool done;
};

static void end_inquiry(struct inquiry *node)
{
    if (--node->scan->open == 0)
        session_finish(&node->scan->done);
}

static void ask(struct inquiry *node, unsigned question, void (*then)(struct weft_sdo_request *))
{
    node->request = (struct weft_sdo_request){.index = WEFT_INDEX_DEVICE_NAME,
                                              .data = node->device.name,
                                              .capacity = MAX_DEVICE_NAME,
                                              .on_done = then,
                                              .arg = node};
    if (question != NAME) {
        node->request.index = question ? WEFT_INDEX_IDENTITY : WEFT_INDEX_DEVICE_TYPE;
        node->request.sub = (uint8_t)question;
        node->request.data = node->number;
        node->request.capacity = sizeof node->number;
    }
    if (weft_sdo_submit(node->sdo, &node->request) < 0)
        end_inquiry(node);
}

static bool was_answered(const struct weft_sdo_request *request)
{
    return request->status != -ETIMEDOUT && request->status != -ECANCELED &&
           request->status != -EBUSY;
}

static void on_answer(struct weft_sdo_request *request)
{
    struct inquiry *node = request->arg;
    struct device *device = &node->device;
    node->present |= was_answered(request) || request->status == -EBUSY;
    if (node->asked == NAME) {
        device->told_name = request->status == 0;
    } else if (request->status == 0) {
        device->told[node->asked] = true;
        device->identity[node->asked] = (uint32_t)little_endian(node->number, request->size);
    }
    if (was_answered(request) && ++node->asked < QUESTIONS)
        ask(node, node->asked, on_answer);
    else
        end_inquiry(node);
}

static void on_further_answer(struct weft_sdo_request *request)
{
    struct inquiry *node = request->arg;
    if (was_answered(request) && --node->further)
        ask(node, WEFT_SERIAL_NUMBER, on_further_answer);
    else
        end_inquiry(node);
}

/* The field of the identity that an SDO frame names in bytes 1 to 3, or -1. */
static int field_of(const struct weft_frame *frame)
{
    uint64_t index = frame->len >= 4 ? little_endian(frame->data + 1, 2) : 0;
    uint8_t sub = frame->data[3];
    if (index == WEFT_INDEX_DEVICE_TYPE && sub == 0)
        return WEFT_DEVICE_TYPE;
    return index == WEFT_INDEX_IDENTITY && sub > 0 && sub <= WEFT_SERIAL_NUMBER ? sub : -1;
}

static void hear_answer(struct inquiry *node, const struct weft_frame *frame, int field)
{
    unsigned command = frame->data[0] & COMMAND_MASK;
    node->surplus += command == UPLOAD || command == ABORT;
    if (command != UPLOAD || !(frame->data[0] & EXPEDITED) || frame->len < 8)
        return;
    uint32_t value = (uint32_t)little_endian(frame->data + 4, sizeof value);
    uint32_t *heard = node->heard[field];
    if (value != heard[0])
        heard[heard[0] != 0] = value;
}

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct scan *scan = arg;
    for (const struct weft_frame *frame = frames; frame < frames + count; frame++) {
        struct inquiry *node = &scan->nodes[frame->id & WEFT_MAX_NODE_ID];
        uint32_t service = frame->id & ~(uint32_t)WEFT_MAX_NODE_ID;
        int field = field_of(frame);
        if (service == WEFT_COB_HEARTBEAT && frame->len) {
            node->present = true;
            node->device.state = frame->data[0] & 0x7F; /* Bit 7 is the toggle of guarding. */
        } else if (service == WEFT_COB_SDO_REQUEST && field >= 0) {
            node->surplus -= (frame->data[0] & COMMAND_MASK) == UPLOAD;
        } else if (service == WEFT_COB_SDO_RESPONSE && field >= 0) {
            hear_answer(node, frame, field);
        }
    }
}

static void show_progress(void *arg)
{
    unsigned done = WEFT_MAX_NODE_ID - ((struct scan *)arg)->open;
    progress(done, WEFT_MAX_NODE_ID, "asked %u of %d node-IDs", done, WEFT_MAX_NODE_ID);
}

/* Waits for the inquiries, and then for late answers and heartbeats. */
static int await(struct scan *scan, int64_t until_ns)
{
    enum session_event event = session_wait_showing(&scan->done, show_progress, scan);
    if (event == SESSION_DONE)
        event = session_wait(NULL, until_ns);
    return event == SESSION_DEADLINE ? EXIT_DONE : session_fail(event);
}

static int open_clients(struct scan *scan, struct weft_core *core, uint32_t timeout_ms)
{
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        struct weft_sdo_options options = {
            .node_id = (uint8_t)id, .timeout_ms = timeout_ms, .gives_way = true};
        struct weft_error error;
        if (weft_sdo_open(core, &options, &scan->nodes[id].sdo, &error) < 0)
            return fail(EXIT_FAILED, "%s", error.message);
    }
    return EXIT_DONE;
}

/* It listens a tenth longer than it waits for answers, to catch a heartbeat of that period. */
static int ask_all(struct scan *scan, uint32_t timeout_ms)
{
    int64_t until_ns = weft_now_ns() + timeout_ms * WEFT_MS * 11 / 10;
    scan->open = WEFT_MAX_NODE_ID;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        ask(&scan->nodes[id], 0, on_answer);
    int status = await(scan, until_ns);
    for (unsigned id = 1; status == EXIT_DONE && id <= WEFT_MAX_NODE_ID; id++)
        if (scan->nodes[id].request.status == -EBUSY)
            warning("node %u is busy with another SDO client; scan again later", id);
    return status;
}

static int question_suspects(struct scan *scan, uint32_t timeout_ms)
{
    struct inquiry *suspects[WEFT_MAX_NODE_ID];
    unsigned count = 0;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        int surplus = scan->nodes[id].surplus;
        if (surplus > 0 && surplus < DOUBLE_ANSWERS)
            suspects[count++] = &scan->nodes[id];
    }
    if (!count)
        return EXIT_DONE;
    int64_t until_ns = weft_now_ns() + timeout_ms * WEFT_MS;
    scan->done = false;
    scan->open = count;
    for (unsigned i = 0; i < count; i++) {
        suspects[i]->further = FURTHER_QUESTIONS;
        ask(suspects[i], WEFT_SERIAL_NUMBER, on_further_answer);
    }
    return await(scan, until_ns);
}

static int list_nodes(void *arg)
{
    const struct scan *scan = arg;
    struct survey *survey = scan->survey;
    for (const struct inquiry *node = &scan->nodes[1]; node <= &scan->nodes[WEFT_MAX_NODE_ID];
         node++) {
        if (!node->present)
            continue;
        struct device *device = &survey->devices[survey->count++];
        *device = node->device;
        device->is_duplicated = node->surplus >= DOUBLE_ANSWERS;
        for (size_t i = 0; i < WEFT_IDENTITY_FIELDS; i++)
            if (node->heard[i][1])
                device->twin[i] = node->heard[i][node->heard[i][0] == device->identity[i]];
    }
    return 0;
}

int survey_bus(struct survey *survey)
{
    struct scan *scan = need(weft_alloc(sizeof *scan));
    scan->survey = survey;
    for (uint8_t id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        scan->nodes[id].scan = scan;
        scan->nodes[id].device.id = id;
        scan->nodes[id].device.state = WEFT_STATE_UNKNOWN;
    }
    struct weft_core *core;
    struct weft_bus_options bus = {.address = survey->address, .on_frames = on_frames, .arg = scan};
    bus.bit_rate = survey->stated_bit_rate ? survey->stated_bit_rate : ASSUMED_BIT_RATE;
    int status = session_open_core(bus, &core);
    if (status == EXIT_DONE)
        status = open_clients(scan, core, survey->timeout_ms);
    if (status == EXIT_DONE) /* Meanwhile the SDO clients hear which channels are in use. */
        status = ask_who_waits(survey, core);
    if (status == EXIT_DONE)
        status = ask_all(scan, survey->timeout_ms);
    if (status == EXIT_DONE)
        status = question_suspects(scan, survey->timeout_ms);
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        weft_sdo_close(scan->nodes[id].sdo);
    if (status == EXIT_DONE) {
        uint32_t reported = session_bit_rate();
        survey->bit_rate = reported ? reported : survey->stated_bit_rate;
        weft_core_call(core, list_nodes, scan);
        status = survey->searches_lss ? list_who_waits(survey, core) : EXIT_DONE;
    }
    session_close();
    weft_free(scan);
    return status;
}
