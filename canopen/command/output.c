#include "output.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/alloc.h>

#include "command.h"
#include "progress.h"

/*
 * jansson has no unsigned 64-bit integer, and prints 0.1 with 17 digits. Such numbers travel as
 * strings that begin with a NUL, which no text can, and lose it and their quotes when printed.
 */
static const char digits_mark[] = "\"\\u0000";

char *safe_text(const char *text)
{
    return need(weft_value_format(WEFT_VISIBLE_STRING, (const uint8_t *)text, strlen(text)));
}

json_t *json_text(const char *text)
{
    json_t *json = json_string(text);
    if (json)
        return json;
    char *safe = safe_text(text);
    json = need(json_string(safe));
    weft_free(safe);
    return json;
}

char *format_raw(enum weft_type type, uint64_t raw)
{
    raw = htole64(raw);
    return need(weft_value_format(type, (const uint8_t *)&raw, weft_type_info(type)->size));
}

json_t *json_digits(const char *digits)
{
    return need(json_pack("s#+", "", 1, digits));
}

json_t *json_raw(enum weft_type type, uint64_t raw)
{
    enum weft_kind kind = weft_type_info(type)->kind;
    if (kind == WEFT_SIGNED || (kind == WEFT_UNSIGNED && raw <= INT64_MAX))
        return need(json_integer(weft_raw_to_int(type, raw)));
    char *text = format_raw(type, raw);
    bool is_number =
        kind == WEFT_UNSIGNED || (kind == WEFT_REAL && isfinite(weft_raw_to_real(type, raw)));
    json_t *json = is_number ? json_digits(text) : json_string(text);
    weft_free(text);
    return need(json);
}

json_t *json_value(enum weft_type type, const uint8_t *data, size_t size)
{
    const struct weft_type_info *info = weft_type_info(type);
    if (info && size && size == info->size)
        return json_raw(type, little_endian(data, size));
    char *text = need(weft_value_format(type, data, size));
    json_t *json = need(json_string(text));
    weft_free(text);
    return json;
}

void append_json(json_t *array, json_t *item)
{
    need(json_array_append_new(array, item) == 0 ? array : NULL);
}

void set_json(json_t *object, const char *key, json_t *value)
{
    need(json_object_set_new(object, key, value) == 0 ? object : NULL);
}

void print_json(json_t *json)
{
    char *line = need(json_dumps(need(json), JSON_COMPACT | JSON_ENSURE_ASCII));
    const char *rest = line;
    progress_clear();
    for (const char *mark; (mark = strstr(rest, digits_mark));) {
        const char *digits = mark + strlen(digits_mark);
        size_t length = strcspn(digits, "\"");
        fwrite(rest, 1, (size_t)(mark - rest), stdout);
        fwrite(digits, 1, length, stdout);
        rest = digits + length + 1;
    }
    puts(rest);
    free(line);
    json_decref(json);
}

uint64_t little_endian(const uint8_t *data, size_t size)
{
    uint64_t raw = 0;
    memcpy(&raw, data, size);
    return le64toh(raw);
}

enum weft_type guess_type(uint16_t index, const uint8_t *data, size_t size)
{
    static const enum weft_type by_size[] = {WEFT_DOMAIN, WEFT_U8, WEFT_U16, WEFT_U24, WEFT_U32};
    if (index >= WEFT_INDEX_DEVICE_NAME && index <= WEFT_INDEX_SOFTWARE_VERSION)
        return WEFT_VISIBLE_STRING;
    if (size < sizeof by_size / sizeof *by_size)
        return by_size[size];
    size_t printable = 0;
    while (printable < size && data[printable] >= ' ' && data[printable] <= '~')
        printable++;
    size_t end = printable;
    while (end < size && !data[end])
        end++;
    /* A small 64-bit number looks like a short, padded text. */
    if (end == size && printable > (size == sizeof(uint64_t) ? sizeof(uint32_t) : 0))
        return WEFT_VISIBLE_STRING;
    return size == sizeof(uint64_t) ? WEFT_U64 : WEFT_DOMAIN;
}

void *need(void *memory)
{
    if (memory)
        return memory;
    dprintf(STDERR_FILENO, "weft: out of memory\n"); /* Past the spool, which needs memory. */
    _Exit(EXIT_FAILED);
}
