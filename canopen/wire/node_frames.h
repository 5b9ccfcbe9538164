/* The frames of NMT, error control and EMCY, for those who send, receive and decode them. */
#ifndef WEFT_CANOPEN_WIRE_NODE_FRAMES_H
#define WEFT_CANOPEN_WIRE_NODE_FRAMES_H

#include <weft/clock.h>
#include <weft/frame.h>
#include <weft/nmt.h>

#include "canopen/wire/bytes.h"
#include "canopen/wire/text.h"

/* NMT, on identifier 000: the command, then a node-ID or 0 for all nodes. */
enum { NMT_COMMAND_AT, NMT_NODE_AT, NMT_BYTES };

/* Heartbeat, on 700 + node-ID: one byte, the state. An answer to guarding has a toggle above it. */
enum { HEARTBEAT_BYTES = 1, HEARTBEAT_STATE_MASK = 0x7F, HEARTBEAT_TOGGLE = 0x80 };

/* EMCY: the code (2; 0 when an error has ended), the error register, the manufacturer's data (5).
 */
enum { EMCY_REGISTER_AT = 2, EMCY_DATA_AT = 3, EMCY_BYTES = 8 };

/* What a short frame lacks reads as zero. */
static inline struct weft_emcy weft__emcy_decode(const struct weft_frame *frame)
{
    uint8_t bytes[EMCY_BYTES] = {0};
    memcpy(bytes, frame->data, frame->len < EMCY_BYTES ? frame->len : EMCY_BYTES);
    struct weft_emcy emcy = {.code = (uint16_t)weft__load(bytes, 2),
                             .error_register = bytes[EMCY_REGISTER_AT]};
    memcpy(emcy.data, bytes + EMCY_DATA_AT, sizeof emcy.data);
    return emcy;
}

static inline void weft__emcy_encode(struct weft_frame *frame, const struct weft_emcy *emcy)
{
    weft__store(frame->data, 2, emcy->code);
    frame->data[EMCY_REGISTER_AT] = emcy->error_register;
    memcpy(frame->data + EMCY_DATA_AT, emcy->data, sizeof emcy->data);
}

/* TIME: u32 whose low 28 bits are the milliseconds since midnight, u16 days since 1984. */
enum { TIME_BYTES = 6 };

#define DAY_NS (86400 * WEFT_SECOND)
#define TIME_EPOCH_NS (5113 * DAY_NS)

/* In nanoseconds since 1970. */
static inline int64_t weft__time_decode(const struct weft_frame *frame)
{
    int64_t ms = (int64_t)(weft__load(frame->data, 4) & weft__mask(TIME_MS_BITS));
    return TIME_EPOCH_NS + (int64_t)weft__load(frame->data + 4, 2) * DAY_NS + ms * WEFT_MS;
}

#endif
