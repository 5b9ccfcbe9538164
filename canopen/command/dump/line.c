/*
 * One line of a dump, as text or as JSON. A log has millions of them, so this goes straight into
 * stdout's buffer, past printf() and the JSON library. One thread prints at a time.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../command.h"
#include "../output.h"
#include "dump.h"

enum { MAX_SHOWN_BYTES = 64 };

static bool json;
static bool group_is_empty;

static void put(const char *text)
{
    while (*text)
        putchar_unlocked(*text++);
}

static void put_decimal(uint64_t number, int least_digits)
{
    char text[sizeof "18446744073709551615"];
    char *first = text + sizeof text - 1;
    *first = '\0';
    for (; number || least_digits > 0; number /= 10, least_digits--)
        *--first = (char)('0' + number % 10);
    put(first);
}

static void put_hex(uint32_t number, int digits)
{
    while (digits-- > 0)
        putchar_unlocked("0123456789ABCDEF"[number >> 4 * digits & 0xF]);
}

static void put_quoted(const char *text)
{
    putchar_unlocked('"');
    for (; *text; text++) {
        if (*text == '"' || (json && *text == '\\'))
            putchar_unlocked('\\');
        putchar_unlocked(*text);
    }
    putchar_unlocked('"');
}

static void put_key(const char *key)
{
    if (!group_is_empty)
        putchar_unlocked(json ? ',' : ' ');
    group_is_empty = false;
    if (json || strchr(key, ' '))
        put_quoted(key);
    else
        put(key);
    putchar_unlocked(json ? ':' : '=');
}

static void put_time(int64_t time_ns)
{
    put_decimal((uint64_t)(time_ns / WEFT_SECOND), 1);
    putchar_unlocked('.');
    put_decimal((uint64_t)(time_ns % WEFT_SECOND / WEFT_US), 6);
}

void line_use_json(bool use)
{
    json = use;
}

static void begin_json(const struct dump_bus *bus, const struct weft_frame *frame)
{
    put("{\"time\":");
    if (frame->time_ns == DUMP_NO_TIME)
        put("null");
    else
        put_time(frame->time_ns);
    line_text("bus", bus->name);
    line_number("id", frame->id & WEFT_ID_MASK);
    if (frame->id & WEFT_ID_EXTENDED)
        line_flag("extended");
    put(",\"data\":\"");
    for (size_t i = 0; i < frame->len && !(frame->id & WEFT_ID_REMOTE); i++)
        put_hex(frame->data[i], 2);
    putchar_unlocked('"');
}

static void begin_text(const struct dump_bus *bus, const struct weft_frame *frame)
{
    if (frame->time_ns != DUMP_NO_TIME) {
        put_time(frame->time_ns);
        putchar_unlocked(' ');
    }
    put(bus->name);
    putchar_unlocked(' ');
    put_hex(frame->id & WEFT_ID_MASK, frame->id & (WEFT_ID_EXTENDED | WEFT_ID_ERROR) ? 8 : 3);
}

void line_begin(const struct dump_bus *bus, const struct weft_frame *frame, const char *service,
                unsigned node_id)
{
    (json ? begin_json : begin_text)(bus, frame);
    if (json && node_id) {
        line_number("node", node_id);
    } else if (node_id) {
        put(node_id < 10 ? " node   " : node_id < 100 ? " node  " : " node ");
        put_decimal(node_id, 1);
    } else if (!json) {
        put("         ");
    }
    line_word("service", service);
    if (frame->id & WEFT_ID_REMOTE)
        line_flag("remote");
    if (frame->flags & WEFT_FRAME_FD)
        line_flag("fd");
}

void line_text(const char *key, const char *text)
{
    if (!text)
        return;
    if (json)
        put_key(key);
    else
        putchar_unlocked(' ');
    put_quoted(text);
}

void line_word(const char *key, const char *word)
{
    if (json || !word) {
        line_text(key, word);
        return;
    }
    putchar_unlocked(' ');
    put(word);
}

void line_flag(const char *key)
{
    if (!json) {
        line_word(key, key);
        return;
    }
    put_key(key);
    put("true");
}

void line_number(const char *key, uint64_t number)
{
    put_key(key);
    put_decimal(number, 1);
}

void line_code(const char *key, uint32_t code, int hex_digits)
{
    if (json) {
        line_number(key, code);
        return;
    }
    put_key(key);
    put("0x");
    put_hex(code, hex_digits);
}

void line_raw(const char *key, enum weft_type type, uint64_t raw)
{
    enum weft_kind kind = weft_type_info(type)->kind;
    put_key(key);
    if (kind == WEFT_UNSIGNED || kind == WEFT_SIGNED) {
        bool negative = kind == WEFT_SIGNED && weft_raw_to_int(type, raw) < 0;
        put(negative ? "-" : "");
        put_decimal(negative ? -(uint64_t)weft_raw_to_int(type, raw) : raw, 1);
        return;
    }
    char *text = format_raw(type, raw);
    (kind == WEFT_REAL && isfinite(weft_raw_to_real(type, raw)) ? put : put_quoted)(text);
    weft_free(text);
}

void line_value(const char *key, enum weft_type type, const uint8_t *data, size_t size)
{
    if (size && size == weft_type_info(type)->size) {
        line_raw(key, type, little_endian(data, size));
        return;
    }
    size_t shown = json || size < MAX_SHOWN_BYTES ? size : MAX_SHOWN_BYTES;
    char *text = need(weft_value_format(type, data, shown));
    put_key(key);
    put_quoted(text);
    put(shown < size ? "..." : "");
    weft_free(text);
}

void line_bytes(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size && !json; i++) {
        putchar_unlocked(' ');
        put_hex(data[i], 2);
    }
}

void line_open_group(const char *key)
{
    if (!json)
        return;
    put_key(key);
    putchar_unlocked('{');
    group_is_empty = true;
}

void line_close_group(void)
{
    put(json ? "}" : "");
    group_is_empty = false;
}

void line_end(void)
{
    put(json ? "}\n" : "\n");
}
