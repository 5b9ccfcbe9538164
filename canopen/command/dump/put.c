#include "put.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../output.h"

enum { GROUP = 1000 };

struct put_buffer put_buffer;

void put_flush(void)
{
    fwrite(put_buffer.bytes, 1, put_buffer.used, stdout);
    put_buffer.flushed += put_buffer.used;
    put_buffer.used = 0;
}

void put_long(const char *bytes, size_t size)
{
    put_flush();
    fwrite(bytes, 1, size, stdout);
    put_buffer.flushed += size;
}

void put_remember(struct put_memo *memo, uint64_t position)
{
    uint64_t size = put_position() - position;
    memo->size = size <= put_buffer.used && size <= sizeof memo->bytes ? (size_t)size : 0;
    memcpy(memo->bytes, put_buffer.bytes + put_buffer.used - memo->size, memo->size);
}

#define TEN(x) x "0", x "1", x "2", x "3", x "4", x "5", x "6", x "7", x "8", x "9"
#define HUNDRED(x)                                                                                 \
    TEN(x "0"), TEN(x "1"), TEN(x "2"), TEN(x "3"), TEN(x "4"), TEN(x "5"), TEN(x "6"),            \
        TEN(x "7"), TEN(x "8"), TEN(x "9")
#define SIXTEEN(x) TEN(x), x "A", x "B", x "C", x "D", x "E", x "F"

const char put_hex_pairs[256][4] = {SIXTEEN("0"), SIXTEEN("1"), SIXTEEN("2"), SIXTEEN("3"),
                                    SIXTEEN("4"), SIXTEEN("5"), SIXTEEN("6"), SIXTEEN("7"),
                                    SIXTEEN("8"), SIXTEEN("9"), SIXTEEN("A"), SIXTEEN("B"),
                                    SIXTEEN("C"), SIXTEEN("D"), SIXTEEN("E"), SIXTEEN("F")};

/* "000" to "999", and a spare one so that four bytes can be copied from any digit. */
static const char groups[GROUP + 1][4] = {HUNDRED("0"), HUNDRED("1"), HUNDRED("2"), HUNDRED("3"),
                                          HUNDRED("4"), HUNDRED("5"), HUNDRED("6"), HUNDRED("7"),
                                          HUNDRED("8"), HUNDRED("9")};

/* These may write three bytes past the end that they return. */

static inline char *write_group(char *at, uint64_t group, size_t digits)
{
    memcpy(at, (const char *)groups + group * sizeof *groups + 3 - digits, sizeof *groups);
    return at + digits;
}

static inline char *write_first_group(char *at, uint64_t group)
{
    if (group >= 100)
        return write_group(at, group, 3);
    return group >= 10 ? write_group(at, group, 2) : write_group(at, group, 1);
}

static inline char *write_decimal(char *at, uint64_t number)
{
    if (number < GROUP)
        return write_first_group(at, number);
    if (number < (uint64_t)GROUP * GROUP)
        return write_group(write_first_group(at, number / GROUP), number % GROUP, 3);
    uint16_t later[6];
    size_t count = 0;
    uint64_t high = number / GROUP;
    for (; high >= GROUP; high /= GROUP)
        later[count++] = (uint16_t)(high % GROUP);
    at = write_first_group(at, high);
    while (count)
        at = write_group(at, later[--count], 3);
    return write_group(at, number % GROUP, 3);
}

void put_decimal(uint64_t number)
{
    put_end(write_decimal(put_begin(NUMBER_ROOM), number));
}

void put_time(int64_t time_ns)
{
    static char second[16] = "0."; /* The latest one that was put. */
    static size_t length = 2;
    static uint64_t second_us;
    uint64_t time_us = (uint64_t)time_ns / WEFT_US;
    if (time_us - second_us >= WEFT_SECOND / WEFT_US) {
        length = (size_t)snprintf(second, sizeof second, "%" PRId64 ".", time_ns / WEFT_SECOND);
        second_us = time_us - time_us % (WEFT_SECOND / WEFT_US);
    }
    char *at = memcpy(put_begin(NUMBER_ROOM), second, sizeof second);
    uint32_t rest_us = (uint32_t)(time_us - second_us);
    put_end(write_group(write_group(at + length, rest_us / GROUP, 3), rest_us % GROUP, 3));
}

/*
 * As weft_value_format() writes a REAL32, or false if that may have an exponent. In this range a
 * double holds the value times each power of ten exactly, so that rounding agrees with printf().
 */
static bool put_plain_real(float value)
{
    double size = fabsf(value);
    if (size != 0 && !(size > 1e-4 && size < 1e6))
        return false;
    int64_t scale = 1;
    /* Six digits are the fewest that are tried. Zeros at their end are dropped below. */
    while (size != 0 && (size * (double)scale < 1e5 ||
                         (float)(rint(size * (double)scale) / (double)scale) != size))
        scale *= 10;
    int64_t digits = (int64_t)rint(size * (double)scale);
    for (; scale > 1 && digits % 10 == 0; scale /= 10)
        digits /= 10;
    char *at = put_begin(2 * (size_t)NUMBER_ROOM);
    *at = '-';
    at = write_decimal(at + !!signbit(value), (uint64_t)(digits / scale));
    if (scale > 1) {
        /* The point replaces a 1 that keeps the fraction's leading zeros. */
        char *point = at;
        at = write_decimal(at, (uint64_t)(digits % scale + scale));
        *point = '.';
    }
    put_end(at);
    return true;
}

static void put_other(enum weft_type type, uint64_t raw, void (*put_text)(const char *text))
{
    double real = weft_raw_to_real(type, raw);
    if (type == WEFT_R32 && put_plain_real((float)real))
        return;
    char *text = format_raw(type, raw);
    (weft_type_info(type)->kind == WEFT_REAL && isfinite(real) ? put : put_text)(text);
    weft_free(text);
}

char *write_integer(char *at, uint64_t raw, uint64_t sign)
{
    *at = '-';
    return raw & sign ? write_decimal(at + 1, 2 * sign - raw) : write_decimal(at, raw);
}

bool is_integer(enum weft_type type, uint64_t *sign)
{
    const struct weft_type_info *info = weft_type_info(type);
    *sign = info->kind == WEFT_SIGNED ? 1ULL << (info->bits - 1) : 0;
    return info->kind == WEFT_SIGNED || info->kind == WEFT_UNSIGNED;
}

void put_raw(enum weft_type type, uint64_t raw, void (*put_text)(const char *text))
{
    uint64_t sign;
    if (is_integer(type, &sign))
        put_end(write_integer(put_begin(NUMBER_ROOM), raw, sign));
    else
        put_other(type, raw, put_text);
}
