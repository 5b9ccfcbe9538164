#include "devices/can/ring.h"

#include <weft/alloc.h>

enum { FIRST_CAPACITY = 8 };

bool weft__frame_ring_reserve(struct frame_ring *ring, size_t extra)
{
    if (ring->count + extra <= ring->capacity)
        return true;
    size_t capacity = FIRST_CAPACITY;
    while (capacity < ring->count + extra)
        capacity *= 2;
    struct weft_frame *frames = weft_alloc(capacity * sizeof *frames);
    if (!frames)
        return false;
    for (size_t i = 0; i < ring->count; i++)
        frames[i] = *ring_at(ring, i);
    weft_free(ring->frames);
    *ring = (struct frame_ring){.frames = frames, .capacity = capacity, .count = ring->count};
    return true;
}
