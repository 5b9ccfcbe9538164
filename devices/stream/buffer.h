/* A queue of bytes in one piece of memory, which it holds only while it is not empty. */
#ifndef WEFT_DEVICES_STREAM_BUFFER_H
#define WEFT_DEVICES_STREAM_BUFFER_H

#include <stddef.h>

/* Zero is empty. */
struct buffer {
    char *memory;
    size_t capacity;
    size_t start;
    size_t size;
};

/* Room for `size` more bytes and a NUL, or NULL. Add what was filled in to `buffer->size`. */
char *weft__buffer_reserve(struct buffer *buffer, size_t size);

/* -ENOMEM leaves the buffer as it was. */
int weft__buffer_append(struct buffer *buffer, const void *data, size_t size);

/* Forgets the first `size` bytes. */
void weft__buffer_consume(struct buffer *buffer, size_t size);

void weft__buffer_clear(struct buffer *buffer);

/* Not for an empty buffer. */
static inline char *weft__buffer_data(const struct buffer *buffer)
{
    return buffer->memory + buffer->start;
}

#endif
