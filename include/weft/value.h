/* The data types of CiA 301, and their values as numbers and as text. Any thread. */
#ifndef WEFT_VALUE_H
#define WEFT_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/error.h>

WEFT_BEGIN_DECLS

enum weft_type {
    WEFT_BOOL = 0x01,
    WEFT_I8 = 0x02,
    WEFT_I16 = 0x03,
    WEFT_I32 = 0x04,
    WEFT_U8 = 0x05,
    WEFT_U16 = 0x06,
    WEFT_U32 = 0x07,
    WEFT_R32 = 0x08,
    WEFT_VISIBLE_STRING = 0x09,
    WEFT_OCTET_STRING = 0x0A,
    WEFT_UNICODE_STRING = 0x0B,
    WEFT_TIME_OF_DAY = 0x0C,
    WEFT_TIME_DIFFERENCE = 0x0D,
    WEFT_DOMAIN = 0x0F,
    WEFT_I24 = 0x10,
    WEFT_R64 = 0x11,
    WEFT_I40 = 0x12,
    WEFT_I48 = 0x13,
    WEFT_I56 = 0x14,
    WEFT_I64 = 0x15,
    WEFT_U24 = 0x16,
    WEFT_U40 = 0x18,
    WEFT_U48 = 0x19,
    WEFT_U56 = 0x1A,
    WEFT_U64 = 0x1B,
};

enum weft_kind { WEFT_UNSIGNED, WEFT_SIGNED, WEFT_REAL, WEFT_TIME, WEFT_BYTES };

struct weft_type_info {
    enum weft_type type;
    enum weft_kind kind;
    uint8_t bits;           /* 0 where the length varies; 1 for BOOLEAN. */
    uint8_t size;           /* In bytes, likewise. */
    const char *name;       /* "UNSIGNED8" */
    const char *short_name; /* "u8", as in CiA 309. */
};

/* NULL if there is no such type. Either name will do, in any case. */
WEFT_API const struct weft_type_info *weft_type_info(unsigned type);
WEFT_API const struct weft_type_info *weft_type_named(const char *name);

/*
 * A value of fixed size is passed as `raw`: its bytes on the wire, read as a little-endian number.
 * These convert, and return -ERANGE for what does not fit or -EINVAL for a type that is no number.
 * An UNSIGNED64 passes through int64_t as its bit pattern. A real is rounded to the nearest
 * integer; weft_raw_to_int() saturates, and gives 0 for what is not a number.
 */
WEFT_API int weft_raw_from_int(enum weft_type type, int64_t value, uint64_t *raw);
WEFT_API int weft_raw_from_real(enum weft_type type, double value, uint64_t *raw);
WEFT_API int64_t weft_raw_to_int(enum weft_type type, uint64_t raw);
WEFT_API double weft_raw_to_real(enum weft_type type, uint64_t raw);

/* Whether `left` is the smaller of two values of one type. */
WEFT_API bool weft_raw_less(enum weft_type type, uint64_t left, uint64_t right);

/*
 * Text as a person types it, to wire bytes that the caller frees with weft_free(). Integers are
 * decimal or 0x, which for a signed type may be the bit pattern; times are "DAYS MILLISECONDS";
 * OCTET_STRING and DOMAIN are hex pairs; other strings are UTF-8. -EINVAL, -ERANGE or -ENOMEM.
 */
WEFT_API int weft_value_parse(enum weft_type type, const char *text, uint8_t **data, size_t *size,
                              struct weft_error *error);

/*
 * The reverse: one line of valid UTF-8 that the caller frees, or NULL without memory. A string ends
 * at its padding of NULs; its control characters and stray bytes become \xNN. Bytes of another size
 * than the type's come out as hex pairs.
 */
WEFT_API char *weft_value_format(enum weft_type type, const uint8_t *data, size_t size);

WEFT_END_DECLS

#endif
