/* A CAN or CAN FD frame. */
#ifndef WEFT_FRAME_H
#define WEFT_FRAME_H

#include <stdint.h>

#include <weft/api.h>

WEFT_BEGIN_DECLS

/* Bits of `id` above the identifier itself, as in SocketCAN. */
#define WEFT_ID_EXTENDED 0x80000000U
#define WEFT_ID_REMOTE 0x40000000U
#define WEFT_ID_ERROR 0x20000000U
#define WEFT_ID_MASK 0x1FFFFFFFU
#define WEFT_ID_STANDARD_MASK 0x7FFU

enum weft_frame_flag {
    WEFT_FRAME_BRS = 0x01,
    WEFT_FRAME_ESI = 0x02,
    WEFT_FRAME_FD = 0x04,
    WEFT_FRAME_URGENT = 0x10, /* To send: passes all other queued frames. */
    WEFT_FRAME_BULK = 0x20,   /* To send: yields to all other queued frames. */
    WEFT_FRAME_OWN = 0x40,    /* Received: it came from this end. */
};

/*
 * It begins like the kernel's canfd_frame, so sockets are read straight into it. Bytes past `len`
 * mean nothing, and a classic frame is whole in its first 16 bytes.
 */
struct weft_frame {
    uint32_t id;
    uint8_t len;
    uint8_t flags;
    uint16_t lifetime_ms; /* To send: drop it rather than let it wait longer. 0: it may wait. */
    uint8_t data[64];
    int64_t time_ns; /* Received, if timestamps are on: when, on CLOCK_REALTIME. */
};

WEFT_END_DECLS

#endif
