#include <stdalign.h>

#include <weft/alloc.h>

#include "canopen/dictionary/dict.h"

enum { CHUNK_SIZE = 8000 };

struct dict_chunk {
    struct dict_chunk *next;
    size_t size;
    alignas(max_align_t) char bytes[];
};

void *weft__arena_take(struct dict_arena *arena, size_t size)
{
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->chunks || size > arena->chunks->size - arena->used) {
        size_t chunk_size = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        struct dict_chunk *chunk = weft_alloc(sizeof *chunk + chunk_size);
        if (!chunk)
            return NULL;
        chunk->next = arena->chunks;
        chunk->size = chunk_size;
        *arena = (struct dict_arena){.chunks = chunk};
    }
    arena->used += size;
    return arena->chunks->bytes + arena->used - size;
}

void weft__arena_free(struct dict_arena *arena)
{
    while (arena->chunks) {
        struct dict_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        weft_free(chunk);
    }
}
