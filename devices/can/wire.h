/* What a frame may look like, and what it takes on the wire. */
#ifndef WEFT_DEVICES_CAN_WIRE_H
#define WEFT_DEVICES_CAN_WIRE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <weft/frame.h>

enum {
    CLASSIC_MAX_LEN = 8,
    INVALID_LEN = 0xFF,
    CLASSIC_FRAME_SIZE = 16,
    FD_FRAME_SIZE = 72,
    WIRE_FLAGS = WEFT_FRAME_BRS | WEFT_FRAME_ESI | WEFT_FRAME_FD,
    /* All but the data, from the start bit to the end of the pause between frames. */
    STANDARD_BITS = 47,
    EXTENDED_EXTRA_BITS = 20,
    FD_EXTRA_BITS = 15,
    FD_FAST_BITS = 26, /* Of those, from the bit rate switch to the end of the CRC. */
};

/* The usual frame: classic, 11-bit, with data. It is valid, and takes plain_bits(). */
static inline bool is_plain(const struct weft_frame *frame)
{
    return frame->id <= WEFT_ID_STANDARD_MASK && frame->len <= CLASSIC_MAX_LEN &&
           !(frame->flags & (WEFT_FRAME_FD | WEFT_FRAME_OWN));
}

static inline unsigned plain_bits(const struct weft_frame *frame)
{
    return STANDARD_BITS + 8U * frame->len;
}

static inline bool is_valid(const struct weft_frame *frame)
{
    unsigned len = frame->len;
    bool wide = frame->id & (WEFT_ID_EXTENDED | WEFT_ID_ERROR);
    if (!wide && (frame->id & WEFT_ID_MASK) > WEFT_ID_STANDARD_MASK)
        return false;
    if (!(frame->flags & WEFT_FRAME_FD))
        return len <= CLASSIC_MAX_LEN;
    if (frame->id & (WEFT_ID_REMOTE | WEFT_ID_ERROR))
        return false;
    /* CAN FD carries 0 to 8, 12, 16, 20, 24, 32, 48 or 64 bytes. */
    return len <= CLASSIC_MAX_LEN || (len <= 24 && len % 4 == 0) || (len <= 64 && len % 16 == 0);
}

static inline unsigned frame_bits(const struct weft_frame *frame)
{
    return (frame->id & WEFT_ID_REMOTE ? STANDARD_BITS : plain_bits(frame)) +
           (frame->id & WEFT_ID_EXTENDED ? EXTENDED_EXTRA_BITS : 0) +
           (frame->flags & WEFT_FRAME_FD ? FD_EXTRA_BITS : 0);
}

/* Those of frame_bits() that go at the data bit rate. */
static inline unsigned fast_bits(const struct weft_frame *frame)
{
    bool switches = frame->flags & WEFT_FRAME_FD && frame->flags & WEFT_FRAME_BRS;
    return switches ? FD_FAST_BITS + 8U * frame->len : 0;
}

static inline size_t frame_size(const struct weft_frame *frame)
{
    return frame->flags & WEFT_FRAME_FD ? FD_FRAME_SIZE : CLASSIC_FRAME_SIZE;
}

/* Completes a frame whose first `size` bytes are as the kernel gave them, which says its kind. */
static inline void finish_frame(struct weft_frame *frame, size_t size, bool own)
{
    if (size == CLASSIC_FRAME_SIZE)
        frame->flags = 0;
    else if (size == FD_FRAME_SIZE)
        frame->flags = (frame->flags & WIRE_FLAGS) | WEFT_FRAME_FD;
    else
        *frame = (struct weft_frame){.len = INVALID_LEN};
    if (own)
        frame->flags |= WEFT_FRAME_OWN;
    frame->lifetime_ms = 0;
}

/* Copies what goes on the wire, and clears the rest of the header and the time. */
static inline void copy_frame(struct weft_frame *to, const struct weft_frame *from)
{
    if (from->flags & WEFT_FRAME_FD) {
        memcpy(to, from, FD_FRAME_SIZE);
        to->flags &= WIRE_FLAGS;
    } else {
        memcpy(to, from, CLASSIC_FRAME_SIZE);
        to->flags = 0;
    }
    to->lifetime_ms = 0;
    to->time_ns = 0;
}

#endif
