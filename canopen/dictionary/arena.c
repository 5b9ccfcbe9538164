#include "canopen/dictionary/arena.h"

#include <stdalign.h>

#include <weft/alloc.h>

enum { CHUNK_SIZE = 8000 };

struct arena_chunk {
    struct arena_chunk *next;
    size_t size;
    alignas(max_align_t) char bytes[];
};

void *weft__arena_take(struct arena *arena, size_t size)
{
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->chunks || size > arena->chunks->size - arena->used) {
        size_t chunk_size = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        struct arena_chunk *chunk = weft_alloc(sizeof *chunk + chunk_size);
        if (!chunk)
            return NULL;
        chunk->next = arena->chunks;
        chunk->size = chunk_size;
        *arena = (struct arena){.chunks = chunk};
    }
    arena->used += size;
    return arena->chunks->bytes + arena->used - size;
}

void weft__arena_free(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        weft_free(chunk);
    }
}
