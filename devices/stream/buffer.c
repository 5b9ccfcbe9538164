#include "devices/stream/buffer.h"

#include <errno.h>
#include <string.h>

#include <weft/alloc.h>

char *weft__buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t needed = buffer->size + size + 1;
    if (buffer->start > 0 && buffer->start + needed > buffer->capacity) {
        memmove(buffer->memory, weft__buffer_data(buffer), buffer->size);
        buffer->start = 0;
    }
    char *memory = weft_grow(buffer->memory, &buffer->capacity, buffer->start + needed, 1);
    if (!memory)
        return NULL;
    buffer->memory = memory;
    return weft__buffer_data(buffer) + buffer->size;
}

int weft__buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return 0;
    char *room = weft__buffer_reserve(buffer, size);
    if (!room)
        return -ENOMEM;
    memcpy(room, data, size);
    buffer->size += size;
    return 0;
}

void weft__buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->start += size;
    buffer->size -= size;
    if (buffer->size == 0)
        weft__buffer_clear(buffer);
}

void weft__buffer_clear(struct buffer *buffer)
{
    weft_free(buffer->memory);
    *buffer = (struct buffer){0};
}
