/*
 * A CAN channel: one end of a bus, read and written in batches.
 *
 *   can0                         a SocketCAN interface
 *   virtual:NAME                 a bus inside this process
 *   fd:N                         an inherited datagram or seqpacket socket
 *   socketcand://HOST:PORT/NAME  a bus in another process or machine
 */
#ifndef WEFT_CAN_H
#define WEFT_CAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/frame.h>
#include <weft/strand.h>

WEFT_BEGIN_DECLS

struct weft_can;

enum { WEFT_CAN_BATCH = 64 };

enum weft_can_state {
    WEFT_CAN_ABSENT,
    WEFT_CAN_DOWN,
    WEFT_CAN_UP,
    WEFT_CAN_PASSIVE,
    WEFT_CAN_BUS_OFF,
};

struct weft_can_options {
    const char *address;
    /* Up to WEFT_CAN_BATCH frames, valid during the call. What it sends is written right after. */
    void (*on_frames)(void *arg, const struct weft_frame *frames, size_t count);
    /* Called once with the first state, then with each change. */
    void (*on_state)(void *arg, enum weft_can_state state);
    /* The transmit queue has emptied after frames had to wait in it. */
    void (*on_drained)(void *arg);
    void *arg;
    bool wait_for_link;       /* A missing interface is the state WEFT_CAN_ABSENT, not an error. */
    uint32_t max_rx_delay_us; /* Let frames wait this long, to be read in larger batches. */
};

struct weft_can_stats {
    uint64_t rx_frames;
    uint64_t tx_frames;
    uint64_t bits; /* On the wire, both ways, for the bus load. */
    uint64_t error_frames;
    /* Losses, by cause. */
    uint64_t rx_overflow;
    uint64_t rx_malformed;
    uint64_t tx_queue_full;
    uint64_t tx_expired;
    uint64_t tx_link_down;
    uint64_t tx_refused; /* The transport cannot carry such a frame. */
};

/* Enters. */
WEFT_API int weft_can_open(struct weft_strand *strand, const struct weft_can_options *options,
                           struct weft_can **can, struct weft_error *error);

/* Writes what the transport takes without waiting, and drops the rest. Enters. */
WEFT_API void weft_can_close(struct weft_can *can);

/*
 * Queues frames, to be written when the current task ends. Frames of one urgency keep their order.
 * Each frame that cannot be queued is counted as lost, and the first cause is returned: -ENOBUFS,
 * -ENETDOWN or -EMSGSIZE. To lose none, stay within weft_can_room(). Enters.
 */
WEFT_API int weft_can_send(struct weft_can *can, const struct weft_frame *frames, size_t count);

/* How many more frames with these flags fit in the queue. On strand. */
WEFT_API size_t weft_can_room(const struct weft_can *can, unsigned flags);

/* How many frames wait in the queue. On strand. */
WEFT_API size_t weft_can_queued(const struct weft_can *can);

/*
 * Reads one batch now and passes it to `on_frames`. Returns whether more may be waiting. On strand,
 * but not from the channel's callbacks.
 */
WEFT_API bool weft_can_read(struct weft_can *can);

/* Any thread. */
WEFT_API void weft_can_stats(const struct weft_can *can, struct weft_can_stats *stats);

/* The sum of all losses. */
WEFT_API uint64_t weft_can_lost(const struct weft_can_stats *stats);

/* "absent", "down", "up", "error-passive" or "bus-off". */
WEFT_API const char *weft_can_state_name(enum weft_can_state state);

WEFT_END_DECLS

#endif
