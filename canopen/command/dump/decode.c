/* What a frame means, by the network's PDOs or else by the predefined connection set. */
#include <stdio.h>
#include <time.h>

#include <weft/indices.h>

#include "../names.h"
#include "../output.h"
#include "dump.h"

enum { SECONDS_PER_DAY = 86400, DAYS_FROM_1970_TO_1984 = 5113 };

static void begin_with_bytes(const struct dump_bus *bus, const struct weft_frame *frame,
                             const char *service, unsigned node_id)
{
    line_begin(bus, frame, service, node_id);
    line_bytes(frame->data, frame->id & WEFT_ID_REMOTE ? 0 : frame->len);
}

static void show_pdo(const struct dump_bus *bus, const struct weft_frame *frame,
                     const struct dump_pdo *pdo)
{
    line_begin(bus, frame, pdo->transmit ? "tpdo" : "rpdo", pdo->node_id);
    line_number("pdo", pdo->number);
    if (frame->id & WEFT_ID_REMOTE)
        return;
    if (!pdo->bits || 8U * frame->len < pdo->bits) {
        if (pdo->bits)
            line_flag("too_short");
        line_bytes(frame->data, frame->len);
        return;
    }
    uint64_t rest = little_endian(frame->data, sizeof rest);
    line_open_group("values");
    for (size_t i = 0; i < pdo->field_count; i++) {
        const struct dump_field *field = &pdo->fields[i];
        uint64_t above = field->bits < 64 ? rest >> field->bits : 0;
        if (field->name)
            line_raw(field->name, field->type, above ? rest ^ above << field->bits : rest);
        rest = above;
    }
    line_close_group();
}

/* command, node-ID */
static void show_nmt(const struct dump_bus *bus, const struct weft_frame *frame)
{
    line_begin(bus, frame, "nmt", frame->data[1]);
    line_word("command", name_of(nmt_commands, frame->data[0]));
    if (frame->data[1] == WEFT_ALL_NODES)
        line_flag("all");
}

/* milliseconds since midnight (28 bits of 32), days since 1984 (16) */
static void show_time(const struct dump_bus *bus, const struct weft_frame *frame)
{
    uint32_t ms = (uint32_t)little_endian(frame->data, 4) & 0x0FFFFFFF;
    time_t days = (time_t)little_endian(frame->data + 4, 2) + DAYS_FROM_1970_TO_1984;
    time_t seconds = days * SECONDS_PER_DAY + ms / 1000;
    struct tm date;
    char text[sizeof "1984-01-01T00:00:00.000"];
    size_t length = strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &date));
    snprintf(text + length, sizeof text - length, ".%03u", ms % 1000);
    line_begin(bus, frame, "time", 0);
    line_word("date", text);
}

/* code (16), error register, five bytes of the manufacturer's */
static void show_emcy(const struct dump_bus *bus, const struct weft_frame *frame, uint8_t node_id)
{
    uint16_t code = (uint16_t)little_endian(frame->data, 2);
    line_begin(bus, frame, "emcy", node_id);
    line_code("code", code, 4);
    line_text("message", emergency_name(code));
    line_code("register", frame->data[2], 2);
    line_bytes(frame->data + 3, frame->len - 3U);
}

/* the state, and in an answer to guarding a toggle in bit 7 */
static void show_heartbeat(struct dump_bus *bus, const struct weft_frame *frame, uint8_t node_id)
{
    line_begin(bus, frame, "heartbeat", node_id);
    line_word("state", weft_nmt_state_name(frame->data[0] & 0x7F));
    if (frame->data[0] & 0x80)
        line_flag("toggle");
    if (frame->data[0] == WEFT_BOOT_UP)
        bus->transfers[node_id].phase = SDO_IDLE;
}

/* command, then most often one number */
static void show_lss(const struct dump_bus *bus, const struct weft_frame *frame)
{
    line_begin(bus, frame, "lss", 0);
    line_word("phase", frame->id == WEFT_COB_LSS_REQUEST ? "request" : "answer");
    line_word("command", name_of(lss_commands, frame->data[0]));
    line_code("value", (uint32_t)little_endian(frame->data + 1, 4), 8);
    if (little_endian(frame->data + 5, 3))
        line_bytes(frame->data + 5, 3);
}

static void show_error(const struct dump_bus *bus, const struct weft_frame *frame)
{
    const struct name *class = error_frame_classes;
    while (class->text && !(frame->id & class->code))
        class ++;
    line_begin(bus, frame, "error", 0);
    line_word("class", class->text);
    line_bytes(frame->data, frame->len);
}

static void show_broadcast(const struct dump_bus *bus, const struct weft_frame *frame)
{
    if (frame->id == WEFT_COB_NMT && frame->len == 2 && name_of(nmt_commands, frame->data[0]) &&
        frame->data[1] <= WEFT_MAX_NODE_ID) {
        show_nmt(bus, frame);
    } else if (frame->id == WEFT_COB_SYNC && frame->len <= 1) {
        line_begin(bus, frame, "sync", 0);
        if (frame->len)
            line_number("counter", frame->data[0]);
    } else if (frame->id == WEFT_COB_TIME && frame->len >= 6) {
        show_time(bus, frame);
    } else if ((frame->id == WEFT_COB_LSS_REQUEST || frame->id == WEFT_COB_LSS_RESPONSE) &&
               frame->len == 8 && name_of(lss_commands, frame->data[0])) {
        show_lss(bus, frame);
    } else {
        begin_with_bytes(bus, frame, "unknown", 0);
    }
}

void dump_frame(struct dump_bus *bus, const struct weft_frame *frame)
{
    uint32_t id = frame->id & ~WEFT_ID_REMOTE;
    bool remote = frame->id & WEFT_ID_REMOTE;
    uint8_t node_id = id & WEFT_MAX_NODE_ID;
    uint32_t base = node_id ? id - node_id : 0;
    const struct dump_pdo *pdo = dump_find_pdo(bus, id);
    if (id & WEFT_ID_ERROR) {
        show_error(bus, frame);
    } else if (pdo) {
        show_pdo(bus, frame, pdo);
    } else if (base >= WEFT_COB_TPDO && base < WEFT_COB_SDO_RESPONSE) {
        show_pdo(
            bus, frame,
            &(struct dump_pdo){.node_id = node_id,
                               .number = (uint16_t)((base - WEFT_COB_TPDO) / WEFT_COB_PDO_STEP + 1),
                               .transmit = (base - WEFT_COB_TPDO) % WEFT_COB_PDO_STEP == 0});
    } else if ((base == WEFT_COB_SDO_REQUEST || base == WEFT_COB_SDO_RESPONSE) && !remote &&
               frame->len) {
        dump_sdo(bus, frame, node_id, base == WEFT_COB_SDO_REQUEST);
        return;
    } else if (base == WEFT_COB_HEARTBEAT && remote) {
        line_begin(bus, frame, "guard", node_id);
    } else if (base == WEFT_COB_HEARTBEAT && frame->len == 1) {
        show_heartbeat(bus, frame, node_id);
    } else if (base == WEFT_COB_EMCY && !remote && frame->len >= 3) {
        show_emcy(bus, frame, node_id);
    } else {
        show_broadcast(bus, frame);
    }
    line_end();
}
