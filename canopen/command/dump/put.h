/*
 * The output of a dump. A trace has millions of lines, so they are put together in a buffer, past
 * printf() and the JSON library, and go to stdout in large pieces. One thread prints at a time.
 */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_PUT_H
#define WEFT_CANOPEN_COMMAND_DUMP_PUT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <weft/value.h>

extern struct put_buffer {
    size_t used;
    uint64_t flushed; /* All the bytes before these. */
    char bytes[1 << 16];
} put_buffer;

/* Hands what has been put to stdout. Call it before anything else is printed. */
void put_flush(void);

/*
 * Where the next bytes go, with room for `size`, which is no more than the buffer holds. The
 * write_x() functions fill it and return their end, and put_end() takes the last.
 */
static inline char *put_begin(size_t size)
{
    if (size > sizeof put_buffer.bytes - put_buffer.used)
        put_flush();
    return put_buffer.bytes + put_buffer.used;
}

static inline void put_end(const char *end)
{
    put_buffer.used = (size_t)(end - put_buffer.bytes);
}

/* Appends `size` bytes for the caller to fill in. */
static inline char *put_room(size_t size)
{
    char *room = put_begin(size);
    put_buffer.used += size;
    return room;
}

static inline void put_char(char c)
{
    *put_room(1) = c;
}

void put_long(const char *bytes, size_t size);

static inline void put_bytes(const char *bytes, size_t size)
{
    if (size > sizeof put_buffer.bytes)
        put_long(bytes, size);
    else
        memcpy(put_room(size), bytes, size);
}

static inline void put(const char *text)
{
    put_bytes(text, strlen(text));
}

static inline void write_hex(char *text, uint32_t number, size_t digits)
{
    for (; digits > 0; number >>= 4)
        text[--digits] = "0123456789ABCDEF"[number & 0xF];
}

static inline void put_hex(uint32_t number, size_t digits)
{
    write_hex(put_room(digits), number, digits);
}

extern const char put_hex_pairs[256][4];

static inline char *write_hex_pair(char *at, uint8_t byte)
{
    return (char *)memcpy(at, put_hex_pairs[byte], 2) + 2;
}

static inline char *write_text(char *at, const char *text)
{
    size_t size = strlen(text);
    // NOLINTNEXTLINE(bugprone-not-null-terminated-result): the output has no NULs.
    return (char *)memcpy(at, text, size) + size;
}

/* A piece of output that recurs, and is quicker to copy than to make again. */
struct put_memo {
    size_t size; /* 0 if nothing is kept. */
    char bytes[96];
};

static inline uint64_t put_position(void)
{
    return put_buffer.flushed + put_buffer.used;
}

/* Keeps what has been put since `position`, if it fits. */
void put_remember(struct put_memo *memo, uint64_t position);

/* It needs room for all of the memo's `bytes`. */
static inline char *write_again(char *at, const struct put_memo *memo)
{
    enum { USUAL = 32 }; /* Fixed sizes are much quicker to copy. */
    size_t size = memo->size;
    memcpy(at, memo->bytes, USUAL);
    if (size > USUAL)
        memcpy(at + USUAL, memo->bytes + USUAL, sizeof memo->bytes - USUAL);
    return at + size;
}

static inline void put_again(const struct put_memo *memo)
{
    put_end(write_again(put_begin(sizeof memo->bytes), memo));
}

enum { NUMBER_ROOM = 32 };

/* An integer whose sign bit is `sign`, which is 0 if it has none. It needs NUMBER_ROOM. */
char *write_integer(char *at, uint64_t raw, uint64_t sign);

/* Whether the type is an integer's. If so, `sign` is as above. */
bool is_integer(enum weft_type type, uint64_t *sign);

void put_decimal(uint64_t number);

/* In seconds, to the microsecond. */
void put_time(int64_t time_ns);

/* A value of fixed size as a number. One that is none, such as NaN, goes to `put_text`. */
void put_raw(enum weft_type type, uint64_t raw, void (*put_text)(const char *text));

#endif
