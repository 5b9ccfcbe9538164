#include "put.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../output.h"

enum { GROUP_DIGITS = 8, GROUP = 100000000 };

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

void put_hex_bytes(const uint8_t *bytes, size_t count, bool spaced)
{
    static char pairs[256][2];
    for (uint32_t byte = 0; !pairs[255][0]; byte++)
        write_hex(pairs[byte], byte, 2);
    char *text = put_room(count * (2U + spaced));
    for (size_t i = 0; i < count; i++, text += 2) {
        *text = ' ';
        memcpy(text += spaced, pairs[bytes[i]], 2);
    }
}

/*
 * The eight digits of a number below GROUP, one in each byte with the first in the lowest. It
 * halves the number of digits in each lane three times, dividing by multiplication.
 */
static inline uint64_t digits_of(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    return tens | (twos - 10 * tens) << 8;
}

static inline void put_last_digits(uint64_t digits, size_t count)
{
    uint64_t text = htole64((digits | 0x3030303030303030) >> 8 * (GROUP_DIGITS - count));
    char *room = put_room(sizeof text);
    put_buffer.used -= sizeof text - count;
    memcpy(room, &text, sizeof text);
}

static inline void put_first_group(uint32_t number)
{
    uint64_t digits = digits_of(number);
    put_last_digits(digits, GROUP_DIGITS - (size_t)__builtin_ctzll(digits | 1ULL << 56) / 8);
}

void put_decimal(uint64_t number)
{
    if (number < GROUP) {
        put_first_group((uint32_t)number);
        return;
    }
    uint64_t high = number / GROUP;
    put_first_group((uint32_t)(high < GROUP ? high : high / GROUP));
    if (high >= GROUP)
        put_last_digits(digits_of((uint32_t)(high % GROUP)), GROUP_DIGITS);
    put_last_digits(digits_of((uint32_t)(number % GROUP)), GROUP_DIGITS);
}

void put_time(int64_t time_ns)
{
    static struct put_memo second;
    static uint64_t second_us;
    uint64_t time_us = (uint64_t)time_ns / WEFT_US;
    if (second.size && time_us - second_us < WEFT_SECOND / WEFT_US) {
        put_again(&second);
    } else {
        uint64_t position = put_position();
        put_decimal((uint64_t)time_ns / WEFT_SECOND);
        put_char('.');
        put_remember(&second, position);
        second_us = time_us - time_us % (WEFT_SECOND / WEFT_US);
    }
    put_last_digits(digits_of((uint32_t)(time_us - second_us)), 6);
}

void put_raw(enum weft_type type, uint64_t raw, void (*put_text)(const char *text))
{
    enum weft_kind kind = weft_type_info(type)->kind;
    if (kind == WEFT_UNSIGNED || kind == WEFT_SIGNED) {
        int64_t value = kind == WEFT_SIGNED ? weft_raw_to_int(type, raw) : 0;
        if (value < 0)
            put_char('-');
        put_decimal(value < 0 ? -(uint64_t)value : raw);
        return;
    }
    char *text = format_raw(type, raw);
    (kind == WEFT_REAL && isfinite(weft_raw_to_real(type, raw)) ? put : put_text)(text);
    weft_free(text);
}
