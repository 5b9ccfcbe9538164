/*
 * The words and numbers of a line in a trace. A take_x() that succeeds moves `*at` past what it has
 * read, and one that fails leaves it. None of it depends on the locale.
 */
#ifndef WEFT_CANOPEN_TRACE_WORDS_H
#define WEFT_CANOPEN_TRACE_WORDS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#include <weft/clock.h>

#define INLINED static inline __attribute__((always_inline))

enum { DECIMAL = 10, HEX = 16, MAX_DIGITS = 18 /* That 63 bits always hold. */ };

extern const double weft__powers_of_ten[MAX_DIGITS + 1];

/* One more than a hexadecimal digit's value, and 0 for any other character. */
extern const uint8_t weft__digits[256];

/* At least HEX if it is no digit. */
static inline unsigned digit_value(char c)
{
    return weft__digits[(unsigned char)c] - 1U;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ends_word(char c)
{
    return (unsigned char)c <= ' ';
}

static inline const char *skip_blanks(const char *at)
{
    while ((unsigned char)(*at - 1) < ' ') /* It ends a word, but not the line. */
        at++;
    return at;
}

static inline const char *end_of_word(const char *at)
{
    while (!ends_word(*at))
        at++;
    return at;
}

static inline const char *next_word(const char *at)
{
    return skip_blanks(end_of_word(at));
}

/* In either case. `prefix` is in lower case. */
INLINED bool take_prefix(const char **at, const char *prefix)
{
    const char *c = *at;
    size_t length = strlen(prefix);
#pragma GCC unroll 4
    for (size_t i = 0; i < length; i++)
        if ((prefix[i] >= 'a' && prefix[i] <= 'z' ? c[i] | ('a' - 'A') : c[i]) != prefix[i])
            return false;
    *at = c + length;
    return true;
}

static inline bool begins_with(const char *at, const char *prefix)
{
    return take_prefix(&at, prefix);
}

/* If a word ends at `end`, moves on to the next one. */
static inline bool finish_word(const char **at, const char *end)
{
    if (ends_word(*end))
        *at = *end ? skip_blanks(end + 1) : end;
    return ends_word(*end);
}

/* A whole word, and the blanks after it. */
static inline bool take_word(const char **at, const char *word)
{
    const char *c = *at;
    return take_prefix(&c, word) && finish_word(at, c);
}

static inline bool take_digits(const char **at, unsigned base, uint32_t *number)
{
    const char *c = *at;
    uint64_t sum = 0;
    for (unsigned digit; (digit = digit_value(*c)) < base && sum <= UINT32_MAX; c++)
        sum = sum * base + digit;
    if (c == *at || sum > UINT32_MAX)
        return false;
    *number = (uint32_t)sum;
    *at = c;
    return true;
}

/* A whole word, and the blanks after it. */
static inline bool take_number(const char **at, unsigned base, uint32_t *number)
{
    const char *c = *at;
    return take_digits(&c, base, number) && finish_word(at, c);
}

static inline bool take_hex_pair(const char **at, uint8_t *byte)
{
    unsigned high = digit_value((*at)[0]);
    unsigned low = high < HEX ? digit_value((*at)[1]) : HEX;
    if (low >= HEX)
        return false;
    *byte = (uint8_t)(high << 4 | low);
    *at += 2;
    return true;
}

/* Takes up to `most` words of two hexadecimal digits each, and returns how many there were. */
static inline uint8_t take_hex_bytes(const char **at, uint8_t *bytes, size_t most)
{
    const char *word = *at;
    uint8_t count = 0;
    for (const char *c = word; count < most && take_hex_pair(&c, &bytes[count]) && ends_word(*c);
         count++)
        word = c = *c ? skip_blanks(c + 1) : c;
    *at = word;
    return count;
}

/* Adds the digits at `at` to the end of `*number`, which may wrap round. Returns where they end. */
static inline const char *append_digits(const char *at, uint64_t *number)
{
    uint64_t sum = *number;
    for (uint64_t first; (first = (unsigned char)at[0] - (uint64_t)'0') < DECIMAL; at += 2) {
        uint64_t second = (unsigned char)at[1] - (uint64_t)'0'; /* Two at a time are quicker. */
        if (second >= DECIMAL) {
            *number = sum * DECIMAL + first;
            return at + 1;
        }
        sum = sum * DECIMAL * DECIMAL + (first * DECIMAL + second);
    }
    *number = sum;
    return at;
}

/* A number of `unit_ns`, perhaps with a fraction after a point or after `other_point`. */
INLINED bool take_decimal(const char **at, char other_point, int64_t unit_ns, int64_t *duration_ns)
{
    uint64_t whole = 0;
    const char *c = append_digits(*at, &whole);
    int64_t sum_ns;
    if (c == *at || c - *at > MAX_DIGITS ||
        __builtin_mul_overflow((int64_t)whole, unit_ns, &sum_ns) ||
        sum_ns > INT64_MAX - 2 * unit_ns)
        return false;
    if (*c == '.' || *c == other_point) {
        uint64_t fraction = 0;
        const char *first = c + 1;
        c = append_digits(first, &fraction);
        if (c - first > MAX_DIGITS) {
            fraction = 0;
            for (const char *digit = first; digit < first + MAX_DIGITS; digit++)
                fraction = fraction * DECIMAL + digit_value(*digit);
        }
        double scale = weft__powers_of_ten[c - first < MAX_DIGITS ? c - first : MAX_DIGITS];
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative.
        sum_ns += (int64_t)((double)(int64_t)fraction * ((double)unit_ns / scale) + 0.5);
    }
    *duration_ns = sum_ns;
    *at = c;
    return true;
}

/* The same, with a point or a comma. */
static inline bool take_duration(const char **at, int64_t unit_ns, int64_t *duration_ns)
{
    return take_decimal(at, ',', unit_ns, duration_ns);
}

/* Of two times that are not negative. It stops at the latest time that there is. */
static inline int64_t time_sum(int64_t first_ns, int64_t second_ns)
{
    return first_ns > INT64_MAX - second_ns ? INT64_MAX : first_ns + second_ns;
}

/* "14:05:09.25" as the time since midnight. The hours may be more than a day's. */
bool weft__take_clock(const char **at, int64_t *time_ns);

/* A time on a day of the local calendar, since 1970. 0 if 64 bits cannot hold that. */
int64_t weft__local_time_ns(struct tm day, int64_t since_midnight_ns);

#endif
