#include <weft/alloc.h>

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void *(*allocate_hook)(size_t, size_t) = aligned_alloc;
static void (*release_hook)(void *) = free;

void weft_set_allocator(void *(*allocate)(size_t alignment, size_t size),
                        void (*release)(void *memory))
{
    allocate_hook = allocate;
    release_hook = release;
}

void *weft_alloc(size_t size)
{
    if (size > PTRDIFF_MAX)
        return NULL;
    size_t alignment = size % WEFT_CACHE_LINE ? _Alignof(max_align_t) : WEFT_CACHE_LINE;
    size_t rounded = size ? (size + alignment - 1) & ~(alignment - 1) : alignment;
    void *memory = allocate_hook(alignment, rounded);
    return memory ? memset(memory, 0, size) : NULL;
}

void *weft_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    size_t larger = needed > 2 * *capacity ? needed : 2 * *capacity;
    size_t size;
    void *grown = __builtin_mul_overflow(larger, item_size, &size) ? NULL : weft_alloc(size);
    if (!grown)
        return NULL;
    if (items)
        memcpy(grown, items, *capacity * item_size);
    weft_free(items);
    *capacity = larger;
    return grown;
}

char *weft_strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = weft_alloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void weft_free(void *memory)
{
    if (memory)
        release_hook(memory);
}
