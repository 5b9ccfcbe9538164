/* Text to values. */
#include "canopen/wire/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <weft/alloc.h>

#include "canopen/wire/bytes.h"

const char *weft__skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

int weft__scan_integer(const char **text, bool octal, struct integer *integer)
{
    const char *at = weft__skip_blanks(*text);
    integer->negative = *at == '-';
    at += *at == '-' || *at == '+';
    if (!isdigit((unsigned char)*at))
        return -EINVAL;
    integer->hex = !strncasecmp(at, "0x", 2);
    char *end;
    errno = 0;
    integer->magnitude = strtoull(at, &end, integer->hex || octal ? 0 : 10);
    *text = end;
    return errno ? -ERANGE : 0;
}

bool weft__could_be_octal(const char *text)
{
    const char *digits = text + (*text == '-' || *text == '+');
    const char *first = digits + strspn(digits, "0_"); /* One digit reads the same either way. */
    return *digits == '0' && !digits[strspn(digits, "01234567_")] && *first &&
           strpbrk(first + 1, "01234567");
}

int weft__integer_to_raw(const struct weft_type_info *type, struct integer integer, uint64_t *raw)
{
    uint64_t mask = weft__mask(type->bits);
    uint64_t most = type->kind == WEFT_SIGNED && !integer.hex ? mask / 2 : mask;
    if (integer.negative)
        most = type->kind == WEFT_SIGNED ? mask / 2 + 1 : 0;
    if (integer.magnitude > most)
        return -ERANGE;
    *raw = (integer.negative ? -integer.magnitude : integer.magnitude) & mask;
    return 0;
}

static int scan_real(const char **text, enum weft_type type, uint64_t *raw)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return -ENOMEM;
    char *end;
    errno = 0;
    double value = type == WEFT_R32 ? strtof_l(*text, &end, plain) : strtod_l(*text, &end, plain);
    bool out_of_range = errno == ERANGE && (isinf(value) || value == 0);
    freelocale(plain);
    if (end == *text)
        return -EINVAL;
    *text = end;
    return out_of_range ? -ERANGE : weft_raw_from_real(type, value, raw);
}

static int scan_time(const char **text, uint64_t *raw)
{
    struct integer days;
    struct integer ms;
    if (weft__scan_integer(text, false, &days) < 0 || weft__scan_integer(text, false, &ms) < 0)
        return -EINVAL;
    if (days.negative || ms.negative || days.magnitude > UINT16_MAX || ms.magnitude >> TIME_MS_BITS)
        return -ERANGE;
    *raw = days.magnitude << TIME_DAYS_SHIFT | ms.magnitude;
    return 0;
}

int weft__scan_raw(const char **text, const struct weft_type_info *type, uint64_t *raw)
{
    if (type->kind == WEFT_TIME)
        return scan_time(text, raw);
    const char *end = *text;
    struct integer integer = {0};
    int result = weft__scan_integer(&end, false, &integer);
    if (type->kind == WEFT_REAL && !integer.hex)
        return scan_real(text, type->type, raw);
    *text = end;
    return result < 0 ? result : weft__integer_to_raw(type, integer, raw);
}

size_t weft__utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code_point)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > size)
        return 0;
    uint32_t value = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3FU);
    }
    *code_point = value;
    bool surrogate = value >= 0xD800 && value <= 0xDFFF;
    return value < lowest[length] || value > 0x10FFFF || surrogate ? 0 : length;
}

static int parse_utf16(const char *text, uint8_t *data, size_t *size)
{
    for (const char *end = text + strlen(text); text < end; *size += 2) {
        uint32_t unit;
        size_t length = weft__utf8_decode((const uint8_t *)text, (size_t)(end - text), &unit);
        if (!length)
            return -EINVAL;
        text += length;
        if (unit > 0xFFFF) {
            weft__store(data + *size, 2, 0xD800 + ((unit - 0x10000) >> 10));
            *size += 2;
            unit = 0xDC00 + (unit & 0x3FF);
        }
        weft__store(data + *size, 2, unit);
    }
    return 0;
}

static int parse_hex_pairs(const char *text, uint8_t *data, size_t *size)
{
    while (*(text = weft__skip_blanks(text))) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return -EINVAL;
        data[(*size)++] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
        text += 2;
    }
    return 0;
}

static int parse_into(const struct weft_type_info *type, const char *text, uint8_t *data,
                      size_t *size)
{
    if (type->type == WEFT_VISIBLE_STRING) {
        *size = strlen(text);
        memcpy(data, text, *size + 1);
        return 0;
    }
    if (type->type == WEFT_UNICODE_STRING)
        return parse_utf16(text, data, size);
    if (type->kind == WEFT_BYTES)
        return parse_hex_pairs(text, data, size);
    uint64_t raw = 0;
    int result = weft__scan_raw(&text, type, &raw);
    weft__store(data, type->size, raw);
    *size = type->size;
    return result != -ENOMEM && *weft__skip_blanks(text) ? -EINVAL : result;
}

static const char *spelling(const struct weft_type_info *type)
{
    switch (type->kind) {
    case WEFT_REAL:
        return "a number such as 1.5 or -2e3";
    case WEFT_TIME:
        return "days and milliseconds, such as '365 43200000'";
    case WEFT_BYTES:
        return type->type == WEFT_UNICODE_STRING ? "UTF-8" : "pairs of hex digits, such as 01A2FF";
    default:
        return "a whole number, in decimal or with 0x";
    }
}

static void explain(const struct weft_type_info *type, const char *text, int result,
                    struct weft_error *error)
{
    uint64_t mask = weft__mask(type->bits);
    if (result == -ENOMEM)
        weft_error_set(error, "out of memory");
    else if (result != -ERANGE)
        weft_error_set(error, "'%.40s' is no %s: write %s", text, type->name, spelling(type));
    else if (type->kind == WEFT_UNSIGNED)
        weft_error_set(error, "%.40s does not fit %s, which holds 0 to %" PRIu64, text, type->name,
                       mask);
    else if (type->kind == WEFT_SIGNED)
        weft_error_set(error, "%.40s does not fit %s, which holds -%" PRIu64 " to %" PRIu64, text,
                       type->name, mask / 2 + 1, mask / 2);
    else
        weft_error_set(error, "%.40s does not fit %s", text, type->name);
}

int weft_value_parse(enum weft_type type, const char *text, uint8_t **data, size_t *size,
                     struct weft_error *error)
{
    *data = NULL;
    *size = 0;
    const struct weft_type_info *info = weft_type_info(type);
    if (!info)
        return WEFT_FAIL(error, -EINVAL, "there is no data type 0x%04X", type);
    uint8_t *bytes = weft_alloc(2 * strlen(text) + sizeof(uint64_t));
    if (!bytes)
        return WEFT_NO_MEMORY(error);
    size_t length = 0;
    int result = parse_into(info, text, bytes, &length);
    if (result < 0) {
        explain(info, text, result, error);
        weft_free(bytes);
        return result;
    }
    *data = bytes;
    *size = length;
    return 0;
}
