/* All of the library's own memory comes through here. Any thread. */
#ifndef WEFT_ALLOC_H
#define WEFT_ALLOC_H

#include <stddef.h>

#include <weft/api.h>

WEFT_BEGIN_DECLS

enum { WEFT_CACHE_LINE = 64 };

/*
 * Replaces aligned_alloc() and free(), whose contracts the two functions must keep. Call it before
 * opening anything.
 */
WEFT_API void weft_set_allocator(void *(*allocate)(size_t alignment, size_t size),
                                 void (*release)(void *memory));

/* Zeroed memory, or NULL. It starts a cache line if `size` is a multiple of WEFT_CACHE_LINE. */
WEFT_API void *weft_alloc(size_t size);

/*
 * Makes room for `needed` items in `items`, an array of `*capacity`, at least doubling it. New
 * items are zero. Returns the array, or NULL with the old one untouched.
 */
WEFT_API void *weft_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* A copy of `text`, or NULL. */
WEFT_API char *weft_strdup(const char *text);

WEFT_API void weft_free(void *memory);

WEFT_END_DECLS

#endif
