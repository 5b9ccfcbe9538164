#include "stress/heap.h"

#include <malloc.h>
#include <stdlib.h>

#include <weft/alloc.h>

#include "support/check.h"

static struct heap *watched;

static void *allocate(size_t alignment, size_t size)
{
    void *memory = aligned_alloc(alignment, size);
    CHECK(memory);
    watched->blocks++;
    watched->bytes += (long long)malloc_usable_size(memory);
    long long bytes = watched->bytes;
    long long peak = watched->peak_bytes;
    while (peak < bytes && !atomic_compare_exchange_weak(&watched->peak_bytes, &peak, bytes)) {
    }
    return memory;
}

static void release(void *memory)
{
    watched->blocks--;
    watched->bytes -= (long long)malloc_usable_size(memory);
    free(memory);
}

void heap_watch(struct heap *heap)
{
    watched = heap;
    weft_set_allocator(allocate, release);
}

long long heap_mark(struct heap *heap)
{
    long long bytes = heap->bytes;
    heap->peak_bytes = bytes;
    return bytes;
}
