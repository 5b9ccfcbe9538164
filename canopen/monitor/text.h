/* A text that grows. Once memory has run out, nothing more is added and the result is NULL. */
#ifndef WEFT_CANOPEN_MONITOR_TEXT_H
#define WEFT_CANOPEN_MONITOR_TEXT_H

#include <stdbool.h>
#include <string.h>

#include <weft/alloc.h>

struct growing_text {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

static inline void weft__text_add(struct growing_text *text, const char *bytes, size_t size)
{
    if (!text->failed && text->size + size >= text->capacity) {
        char *data = weft_grow(text->data, &text->capacity, text->size + size + 1, 1);
        text->failed = !data;
        text->data = data ? data : text->data;
    }
    if (text->failed)
        return;
    memcpy(text->data + text->size, bytes, size);
    text->size += size; /* What has been grown is zero, so the text is terminated. */
}

/* The caller frees it with weft_free(). */
static inline char *weft__text_finish(struct growing_text *text)
{
    if (text->failed)
        weft_free(text->data);
    return text->failed ? NULL : text->data;
}

#endif
