/* The inside of a channel, shared by its life cycle, its receive path and its transmit path. */
#ifndef WEFT_DEVICES_CAN_CHANNEL_H
#define WEFT_DEVICES_CAN_CHANNEL_H

#include <stdatomic.h>

#include <weft/can.h>
#include <weft/timer.h>
#include <weft/waker.h>

#include "devices/can/ring.h"
#include "devices/can/transport.h"

enum counter {
    RX_FRAMES,
    TX_FRAMES,
    BITS,
    FAST_BITS,
    ERROR_FRAMES,
    RX_OVERFLOW,
    RX_DROPPED,
    RX_MALFORMED,
    TX_QUEUE_FULL,
    TX_EXPIRED,
    TX_LINK_DOWN,
    TX_REFUSED,
    COUNTERS,
};

enum urgency { URGENT, NORMAL, BULK, URGENCIES };

enum { MAX_UNREPORTED = 8 };

/*
 * The `time_ns` of a queued frame is when it expires, or 0 for never. Its lifetime starts only when
 * the transport makes it wait; until then `time_ns` is minus the lifetime.
 */
struct tx_queue {
    struct frame_ring ring;
    size_t started; /* How many frames at the front have had their lifetimes started. */
};

struct weft_can {
    _Alignas(64) _Atomic uint64_t counters[COUNTERS]; /* Each has one writer. */
    struct weft_strand *strand;
    struct transport *transport; /* NULL once closed. The memory lasts until the task ends. */
    size_t queued;
    enum weft_can_state state;
    bool has_state;
    bool shut_down;
    bool blocked;     /* The transport takes nothing at present. */
    bool write_due;   /* A write will be tried without being asked for. */
    bool drained_due; /* The queue has held frames since the last on_drained. */
    atomic_bool alone;
    atomic_bool writable;
    atomic_bool reads_ring;
    _Atomic uint32_t bit_rate;
    _Atomic uint32_t data_bit_rate;
    size_t unreported_count;
    enum weft_can_state unreported[MAX_UNREPORTED];
    struct weft_can_options options;

    struct tx_queue queues[URGENCIES];
    int64_t backoff_ns;
    int64_t first_expiry_ns; /* No queued frame expires earlier. */
    int64_t retry_ns;        /* What `retry` is set to. */
    struct weft_timer *retry;
    struct weft_waker *waker;
    struct weft_task release;
    char *address;
    struct weft_can_filter *filters;
    struct packet_ring *packet_ring;
};

/* With one writer, a plain load and store do for an atomic addition. */
static inline void count_up(struct weft_can *can, enum counter counter, uint64_t amount)
{
    uint64_t value = atomic_load_explicit(&can->counters[counter], memory_order_relaxed);
    atomic_store_explicit(&can->counters[counter], value + amount, memory_order_relaxed);
}

/* These call the application, and return false if that closed the channel. */
bool weft__can_report_states(struct weft_can *can);
bool weft__can_pass_on(struct weft_can *can, struct weft_frame *frames, size_t count);
bool weft__can_write(struct weft_can *can);

/* Writes all that the transport takes at once, without a callback. */
void weft__can_write_last(struct weft_can *can);

/* Counts all queued frames as lost with the link. */
void weft__can_drop_queued(struct weft_can *can);

/* The callback of `retry`. */
void weft__can_on_retry(void *arg, uint64_t overruns);

#endif
