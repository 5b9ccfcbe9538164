/* Memory that is freed all at once. A zeroed arena is an empty one. */
#ifndef WEFT_CANOPEN_DICTIONARY_ARENA_H
#define WEFT_CANOPEN_DICTIONARY_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_chunk *chunks;
    size_t used;
};

/* Zeroed memory for any type, or NULL. */
void *weft__arena_take(struct arena *arena, size_t size);
void weft__arena_free(struct arena *arena);

#endif
