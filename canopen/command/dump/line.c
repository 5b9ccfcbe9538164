/* One line of a dump, as text or as JSON. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <weft/alloc.h>
#include <weft/clock.h>
#include <weft/trace.h>

#include "../command.h"
#include "../output.h"
#include "dump.h"
#include "put.h"

enum { MAX_SHOWN_BYTES = 64, HEADS = 2048, LABELS = 1024 };

static bool json;
static uint64_t naming; /* Counts the times that the names of PDO values may have changed. */

static inline void put_quoted(const char *text)
{
    put_char('"');
    for (size_t length; *text; text += length) {
        length = 1 + (size_t)(strcspn(text + 1, "\"\\"));
        if (*text == '"' || (json && *text == '\\'))
            put_char('\\');
        put_bytes(text, length);
    }
    put_char('"');
}

/* For a text of the program's own, which needs no escapes. */
static inline void put_plain(const char *text, bool quoted)
{
    if (quoted)
        put_char('"');
    put(text);
    if (quoted)
        put_char('"');
}

static inline void put_key(const char *key)
{
    put_char(json ? ',' : ' ');
    put_plain(key, json);
    put_char(json ? ':' : '=');
}

/* Members of a line. As text, these two have no key, and the first has quotes. NULL is left out. */
static void line_text(const char *key, const char *text)
{
    if (!text)
        return;
    if (json)
        put_key(key);
    else
        put_char(' ');
    put_quoted(text);
}

static inline void line_word(const char *key, const char *word)
{
    if (!word)
        return;
    if (json)
        put_key(key);
    else
        put_char(' ');
    put_plain(word, json);
}

static inline void line_flag(const char *key, bool set)
{
    if (set && json) {
        put_key(key);
        put("true");
    } else if (set) {
        line_word(key, key);
    }
}

static inline void line_number(const char *key, uint64_t number)
{
    put_key(key);
    put_decimal(number);
}

static void line_code(const char *key, uint32_t code, size_t hex_digits)
{
    if (json) {
        line_number(key, code);
        return;
    }
    put_key(key);
    put("0x");
    put_hex(code, hex_digits);
}

static void line_value(const char *key, enum weft_type type, const uint8_t *data, size_t size)
{
    if (size && size == weft_type_info(type)->size) {
        put_key(key);
        put_raw(type, little_endian(data, size), put_quoted);
        return;
    }
    size_t shown = json || size < MAX_SHOWN_BYTES ? size : MAX_SHOWN_BYTES;
    char *text = need(weft_value_format(type, data, shown));
    put_key(key);
    put_quoted(text);
    put(shown < size ? "..." : "");
    weft_free(text);
}

static void show_origin_as_json(const char *bus, const struct weft_frame *frame, uint8_t node_id)
{
    line_text("bus", bus);
    line_number("id", frame->id & WEFT_ID_MASK);
    line_flag("extended", frame->id & WEFT_ID_EXTENDED);
    line_flag("brs", frame->flags & WEFT_FRAME_BRS);
    line_flag("esi", frame->flags & WEFT_FRAME_ESI);
    if (node_id)
        line_number("node", node_id);
}

static void show_origin_as_text(const char *bus, const struct weft_frame *frame, uint8_t node_id)
{
    put(bus);
    put_char(' ');
    put_hex(frame->id & WEFT_ID_MASK, frame->id & (WEFT_ID_EXTENDED | WEFT_ID_ERROR) ? 8 : 3);
    put(!node_id ? "         " : node_id < 10 ? " node   " : node_id < 100 ? " node  " : " node ");
    if (node_id)
        put_decimal(node_id);
}

/* What follows the time is the same for most frames of an identifier, so it is remembered. */
static void show_head(const char *bus, const struct weft_frame *frame,
                      const struct weft_record *record)
{
    static struct head {
        const char *bus;
        uint64_t key;
        struct put_memo memo;
    } heads[HEADS];
    bool is_pdo = record->service == WEFT_RECORD_TPDO || record->service == WEFT_RECORD_RPDO;
    uint64_t key = (uint64_t)frame->id << 32 | (is_pdo ? (uint32_t)record->pdo.number << 20 : 0) |
                   (uint32_t)record->service << 16 | (uint32_t)frame->flags << 8 |
                   (uint32_t)record->node_id << 1 | json;
    struct head *head = &heads[(frame->id + (uintptr_t)bus) % HEADS];
    if (head->key == key && head->bus == bus && head->memo.size) {
        put_again(&head->memo);
        return;
    }
    uint64_t position = put_position();
    (json ? show_origin_as_json : show_origin_as_text)(bus, frame, record->node_id);
    line_word("service", weft_record_name(record->service));
    line_flag("remote", frame->id & WEFT_ID_REMOTE);
    line_flag("fd", frame->flags & WEFT_FRAME_FD);
    if (is_pdo)
        line_number("pdo", record->pdo.number);
    head->bus = bus;
    head->key = key;
    put_remember(&head->memo, position);
}

void forget_value_names(void)
{
    naming += 2; /* The lowest bit is left for a label's place. */
}

/* What comes before a PDO's value is the same each time, so it is remembered with the value's kind.
 */
static void show_pdo_value(const struct weft_pdo_value *value, bool is_first)
{
    static struct label {
        const char *name;
        uint64_t key;
        uint64_t sign;
        struct put_memo memo; /* Kept for integers only. */
    } labels[LABELS];
    const char *name = value->name;
    struct label *label = &labels[((uintptr_t)name >> 3 ^ (uintptr_t)name >> 13) % LABELS];
    if (label->name == name && label->key == naming + is_first) {
        char *at = write_again(put_begin(sizeof label->memo.bytes + NUMBER_ROOM), &label->memo);
        put_end(write_integer(at, value->raw, label->sign));
        return;
    }
    uint64_t position = put_position();
    put(!json ? " " : is_first ? ",\"values\":{" : ",");
    (json || strchr(name, ' ') ? put_quoted : put)(name);
    put_char(json ? ':' : '=');
    put_remember(&label->memo, position);
    label->name = label->memo.size && is_integer(value->type, &label->sign) ? name : NULL;
    label->key = naming + is_first;
    put_raw(value->type, value->raw, put_quoted);
}

static void show_date(int64_t unix_ns)
{
    struct tm date;
    char text[sizeof "1984-01-01T00:00:00.000"];
    size_t length = strftime(text, sizeof text, "%FT%T",
                             gmtime_r(&(time_t){(time_t)(unix_ns / WEFT_SECOND)}, &date));
    snprintf(text + length, sizeof text - length, ".%03d", (int)(unix_ns / WEFT_MS % 1000));
    line_word("date", text);
}

static void show_pdo(const struct weft_pdo_record *pdo)
{
    line_flag("too_short", pdo->too_short);
    if (!pdo->values)
        return;
    bool is_first = true;
    for (const struct weft_pdo_value *value = pdo->values, *end = value + pdo->value_count;
         value < end; value++) {
        if (!value->name)
            continue;
        show_pdo_value(value, is_first);
        is_first = false;
    }
    if (json && is_first)
        put(",\"values\":{");
    if (json)
        put_char('}');
}

static void show_sdo(const struct weft_sdo_record *sdo, const char *meaning)
{
    static const char *const phases[] = {"request", "done", "abort", "segment", "stray"};
    line_word("transfer", sdo->write ? "write" : sdo->read ? "read" : NULL);
    line_word("phase", phases[sdo->phase]);
    if (sdo->phase >= WEFT_SDO_PHASE_SEGMENT)
        return;
    char object[] = "1018:01";
    write_hex(object, sdo->object.index, 4);
    write_hex(object + sizeof "1018", sdo->object.sub, 2);
    line_word("object", object);
    line_text("name", sdo->name);
    if (sdo->phase == WEFT_SDO_PHASE_ABORT) {
        line_word("by", sdo->from_client ? "client" : "server");
        line_code("code", sdo->abort, 8);
        line_text("message", meaning);
    }
    if (!sdo->has_value)
        return;
    line_number("size", sdo->size);
    line_flag("incomplete", sdo->incomplete);
    line_flag("truncated", !sdo->incomplete && sdo->size > WEFT_DECODER_MAX_VALUE);
    if (!sdo->incomplete)
        line_value("value",
                   sdo->type ? sdo->type
                             : guess_type(sdo->object.index, sdo->value, sdo->value_size),
                   sdo->value, sdo->value_size);
}

static void show_details(const struct weft_record *record)
{
    enum weft_record_kind service = record->service;
    if (service == WEFT_RECORD_TPDO || service == WEFT_RECORD_RPDO) {
        show_pdo(&record->pdo);
    } else if (service == WEFT_RECORD_SDO) {
        show_sdo(&record->sdo, record->meaning);
    } else if (service == WEFT_RECORD_NMT) {
        line_word("command", record->meaning);
        line_flag("all", record->node_id == WEFT_ALL_NODES);
    } else if (service == WEFT_RECORD_SYNC && record->counter >= 0) {
        line_number("counter", (uint64_t)record->counter);
    } else if (service == WEFT_RECORD_TIME) {
        show_date(record->unix_ns);
    } else if (service == WEFT_RECORD_EMCY) {
        line_code("code", record->emcy.code, 4);
        line_text("message", record->meaning);
        line_code("register", record->emcy.error_register, 2);
    } else if (service == WEFT_RECORD_HEARTBEAT) {
        line_word("state", record->meaning);
        line_flag("toggle", record->heartbeat.toggle);
    } else if (service == WEFT_RECORD_LSS) {
        line_word("phase", record->lss.answer ? "answer" : "request");
        line_word("command", record->meaning);
        line_code("value", record->lss.value, 8);
    } else if (service == WEFT_RECORD_ERROR) {
        line_word("class", record->meaning);
    }
}

void print_record(const char *bus, const struct weft_frame *frame, const struct weft_record *record,
                  bool as_json)
{
    if (json != as_json)
        forget_value_names();
    json = as_json;
    if (json)
        put("{\"time\":");
    if (frame->time_ns != WEFT_TRACE_NO_TIME) {
        put_time(frame->time_ns);
        if (!json)
            put_char(' ');
    } else if (json) {
        put("null");
    }
    show_head(bus, frame, record);
    show_details(record);
    char *at = put_begin(4 * sizeof frame->data);
    if (as_json) {
        at = write_text(at, ",\"data\":\"");
        size_t size = frame->id & WEFT_ID_REMOTE ? 0 : frame->len;
        for (size_t done = 0; done < size; done += 8) /* Too many are quicker than a count. */
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++)
                write_hex_pair(at + 2 * (done + i), frame->data[done + i]);
        at = write_text(at + 2 * size, "\"}");
    } else {
        for (size_t i = 0; i < record->rest_size; i++)
            at = write_hex_pair(write_text(at, " "), record->rest[i]);
    }
    put_end(write_text(at, "\n"));
}
