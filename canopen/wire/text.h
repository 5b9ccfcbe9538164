/* What reading and writing values as text have in common. None of it depends on the locale. */
#ifndef WEFT_CANOPEN_WIRE_TEXT_H
#define WEFT_CANOPEN_WIRE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <weft/value.h>

/* TIME_OF_DAY and TIME_DIFFERENCE: milliseconds in bits 0 to 27, days in bits 32 to 47. */
enum { TIME_MS_BITS = 28, TIME_DAYS_SHIFT = 32 };

struct integer {
    uint64_t magnitude;
    bool negative;
    bool hex;
};

/* In a function that takes `format, ...`: prints those into the array `text`. */
#define FORMAT_ARGUMENTS(text, format)                                                             \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(text, sizeof(text), format, args);                                               \
        va_end(args);                                                                              \
    } while (0)

const char *weft__skip_blanks(const char *text);

/* Reads a decimal or 0x number, or with `octal` one that begins with 0, and moves past it. */
int weft__scan_integer(const char **text, bool octal, struct integer *integer);

/*
 * Whether a number, such as 010, has another value for a reader who takes a leading zero for octal.
 * YAML's underscores are passed over.
 */
bool weft__could_be_octal(const char *text);
#define COULD_BE_OCTAL "%.40s could be octal or decimal; drop the leading zero, or use 0x"

/* -ERANGE unless it fits. A hexadecimal number may be the bit pattern of a signed or real value. */
int weft__integer_to_raw(const struct weft_type_info *type, struct integer integer, uint64_t *raw);

/* Reads a value of fixed size and moves past it. -EINVAL or -ERANGE. */
int weft__scan_raw(const char **text, const struct weft_type_info *type, uint64_t *raw);

/* The length of the UTF-8 sequence at `bytes`, or 0 if it is not one. `size` is at least 1. */
size_t weft__utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code_point);

#endif
