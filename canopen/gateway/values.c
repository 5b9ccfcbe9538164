#include "canopen/gateway/values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>

#include "canopen/gateway/scan.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/text.h"

#define HEX_DIGITS "0123456789ABCDEFabcdef"

/* RFC 4648. */
static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct value_type weft__bytes_type(void)
{
    return (struct value_type){weft_type_info(WEFT_DOMAIN), .in_hex = true};
}

struct value_type weft__scan_type(struct request *request)
{
    if (weft__scan_match(request, "hex"))
        return weft__bytes_type();
    char *word = weft__scan_word(request, "a type, such as u16 or vs");
    for (char *c = word; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    struct value_type type = {.in_hex = *word == 'x'};
    if (type.in_hex)
        *word = 'u';
    type.info = weft_type_named(word);
    if (type.info && (!type.in_hex || type.info->kind == WEFT_UNSIGNED))
        return type;
    if (type.in_hex)
        *word = 'x';
    weft__request_fail(request, ERROR_SYNTAX, "unknown type '%.40s'; 'help' lists them", word);
    return weft__bytes_type();
}

static uint8_t *parse(struct request *request, enum weft_type type, const char *text, size_t *size)
{
    uint8_t *data = NULL;
    struct weft_error error;
    int status = request->failed ? 0 : weft_value_parse(type, text, &data, size, &error);
    if (status < 0)
        weft__request_fail(request, status == -ENOMEM ? ERROR_MEMORY : ERROR_SYNTAX, "%s",
                           error.message);
    return status < 0 ? NULL : data;
}

uint64_t weft__scan_fixed(struct request *request, const struct weft_type_info *type)
{
    if (type->kind == WEFT_TIME) {
        uint64_t days = weft__scan_number(request, "the days", 0, UINT16_MAX);
        return days << TIME_DAYS_SHIFT | weft__scan_number(request, "the milliseconds", 0,
                                                           (uint32_t)weft__mask(TIME_MS_BITS));
    }
    size_t size = 0;
    uint8_t *data = parse(request, type->type, weft__scan_numeral(request, "a value"), &size);
    uint64_t raw = data ? weft__load(data, type->size) : 0;
    weft_free(data);
    return raw;
}

static uint8_t *allocate_value(struct request *request, size_t size)
{
    request->value = weft_alloc(size + 1);
    weft__request_check(request, request->value ? 0 : -ENOMEM);
    return request->value;
}

/* Padding is optional. */
static size_t scan_base64(struct request *request)
{
    const char *text = weft__scan_text(request);
    size_t length = strspn(text, base64);
    size_t padding = strspn(text + length, "=");
    uint8_t *data = allocate_value(request, length);
    if (text[length + padding] != '\0' || length % 4 == 1 || padding > 2 ||
        (padding > 0 && (length + padding) % 4 != 0))
        weft__request_fail(request, ERROR_SYNTAX, "'%.40s' is not base64", text);
    size_t size = 0;
    uint32_t group = 0;
    for (size_t i = 0; data && i < length; i++) {
        group = group << 6 | (uint32_t)(strchr(base64, text[i]) - base64);
        if (i % 4 > 0) /* Of four characters, each but the first completes a byte. */
            data[size++] = (uint8_t)(group >> (6 - 2 * (i % 4)));
    }
    return size;
}

static size_t scan_hex_pairs(struct request *request)
{
    uint8_t *data = allocate_value(request, strlen(request->rest) / 2);
    size_t size = 0;
    do {
        const char *word = weft__scan_word(request, "bytes in hex");
        size_t digits = strspn(word, HEX_DIGITS);
        if (word[digits] != '\0' || digits % 2 != 0)
            weft__request_fail(request, ERROR_SYNTAX, "'%.40s' is not pairs of hex digits", word);
        for (size_t i = 0; data && i + 1 < digits; i += 2)
            data[size++] = (uint8_t)strtoul((char[]){word[i], word[i + 1], '\0'}, NULL, 16);
    } while (!weft__scan_at_end(request));
    return size;
}

size_t weft__scan_value(struct request *request, struct value_type type)
{
    size_t size = type.info->size;
    if (size > 0) {
        uint8_t *data = allocate_value(request, size);
        if (data)
            weft__store(data, size, weft__scan_fixed(request, type.info));
        return size;
    }
    if (type.info->type != WEFT_VISIBLE_STRING)
        return type.in_hex ? scan_hex_pairs(request) : scan_base64(request);
    request->value = parse(request, WEFT_VISIBLE_STRING, weft__scan_text(request), &size);
    return size;
}

static void print_base64(struct request *request, const uint8_t *data, size_t size)
{
    char *text = weft__request_extend(request, (size + 2) / 3 * 4);
    for (size_t at = 0; text && at < size; at += 3) {
        size_t count = size - at < 3 ? size - at : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            *text++ = (char)(i <= count ? base64[group >> (18 - 6 * i) & 0x3F] : '=');
    }
}

static void print_hex_pairs(struct request *request, const uint8_t *data, size_t size)
{
    char *text = weft__request_extend(request, size > 0 ? 3 * size - 1 : 0);
    for (size_t i = 0; text && i < size; i++) {
        if (i > 0)
            *text++ = ' ';
        *text++ = HEX_DIGITS[data[i] >> 4];
        *text++ = HEX_DIGITS[data[i] & 0xF];
    }
}

static void print_quoted(struct request *request, const char *text)
{
    size_t length = 2;
    for (const char *c = text; *c; c++)
        length += *c == '"' ? 2 : 1;
    char *to = weft__request_extend(request, length);
    if (!to)
        return;
    memset(to++, '"', length);
    for (const char *c = text; *c; to += *c++ == '"' ? 2 : 1)
        *to = *c;
}

/* weft_value_format() escapes control characters, so a device's text cannot break the line. */
static void print_formatted(struct request *request, enum weft_type type, const uint8_t *data,
                            size_t size)
{
    char *text = weft_value_format(type, data, size);
    if (!text)
        weft__request_check(request, -ENOMEM);
    else if (type == WEFT_VISIBLE_STRING)
        print_quoted(request, text);
    else
        weft__request_print(request, "%s", text);
    weft_free(text);
}

void weft__print_value(struct request *request, struct value_type type, const uint8_t *data,
                       size_t size)
{
    const struct weft_type_info *info = type.info;
    if (type.in_hex && info->size > 0)
        weft__request_print(request, "0x%0*" PRIX64, 2 * info->size, weft__load(data, info->size));
    else if (type.in_hex)
        print_hex_pairs(request, data, size);
    else if (info->size > 0 || info->type == WEFT_VISIBLE_STRING)
        print_formatted(request, info->type, data, size);
    else
        print_base64(request, data, size);
}
