/* A first-in, first-out ring of frames that takes memory only as it fills. Zero is empty. */
#ifndef WEFT_DEVICES_CAN_RING_H
#define WEFT_DEVICES_CAN_RING_H

#include <stdbool.h>
#include <stddef.h>

#include <weft/frame.h>

struct frame_ring {
    struct weft_frame *frames;
    size_t capacity; /* 0 or a power of two. */
    size_t head;
    size_t count;
};

/* Makes room for `extra` more frames. Returns false if there is no memory. */
bool weft__frame_ring_reserve(struct frame_ring *ring, size_t extra);

static inline struct weft_frame *ring_at(const struct frame_ring *ring, size_t position)
{
    return &ring->frames[(ring->head + position) & (ring->capacity - 1)];
}

/* The place of a new last frame, which must have been reserved. */
static inline struct weft_frame *ring_push(struct frame_ring *ring)
{
    return ring_at(ring, ring->count++);
}

/* The frames stay readable until the next push. */
static inline void ring_pop(struct frame_ring *ring, size_t count)
{
    ring->count -= count;
    ring->head = ring->count ? (ring->head + count) & (ring->capacity - 1) : 0;
}

/* How many frames, up to `limit`, lie side by side from the first on. */
static inline size_t ring_run(const struct frame_ring *ring, size_t limit)
{
    size_t run = ring->capacity - ring->head;
    if (run > ring->count)
        run = ring->count;
    return run < limit ? run : limit;
}

#endif
