/*
 * A CAN channel: one end of a bus, read and written in batches.
 *
 *   can0                         a SocketCAN interface
 *   virtual:NAME                 a bus inside this process
 *   fd:N                         an inherited packet socket, which stays the caller's
 *   socketcand://HOST:PORT/NAME  a bus in another process or machine; NAME@250000 gives its rate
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

enum {
    WEFT_CAN_BATCH = 64,
    WEFT_CAN_QUEUE = 4096, /* Frames that may wait to be sent, for each of the three urgencies. */
    WEFT_CAN_MAX_FILTERS = 512,
    WEFT_CAN_MAX_RX_DELAY_US = 1000000,
};

/* The four forms of an address. */
enum weft_can_scheme { WEFT_CAN_SOCKETCAN, WEFT_CAN_VIRTUAL, WEFT_CAN_FD, WEFT_CAN_SOCKETCAND };

struct weft_can_address {
    enum weft_can_scheme scheme;
    char bus[256];    /* The NAME in the address, or all of an address that has none. */
    const char *rate; /* The digits of "NAME@RATE" in a socketcand address, or NULL. */
};

/* Takes an address apart without checking it. Any thread. */
WEFT_API struct weft_can_address weft_can_address(const char *address);

/* Frames are sent when up or error-passive. Entering any other state drops those that wait. */
enum weft_can_state {
    WEFT_CAN_ABSENT, /* There is no such interface. */
    WEFT_CAN_DOWN,   /* The interface is down, the peer has gone, or the loop is shut down. */
    WEFT_CAN_UP,
    WEFT_CAN_PASSIVE, /* The controller has seen many errors, as when the cable is pulled. */
    WEFT_CAN_BUS_OFF, /* The controller has left the bus until it is restarted. */
};

/* Matches a frame whose `id` agrees in every bit of `mask`, WEFT_ID_EXTENDED and _REMOTE too. */
struct weft_can_filter {
    uint32_t id;
    uint32_t mask;
};

/* Every callback is optional. None is called from within weft_can_open() or weft_can_send(). */
struct weft_can_options {
    const char *address;
    /* Up to WEFT_CAN_BATCH frames, valid during the call. What it sends is written right after. */
    void (*on_frames)(void *arg, const struct weft_frame *frames, size_t count);
    /* Called once with the first state, then with each change. */
    void (*on_state)(void *arg, enum weft_can_state state);
    /* The transmit queue has emptied: its frames were written, or lost. */
    void (*on_drained)(void *arg);
    void *arg;
    bool wait_for_link;       /* A missing interface is the state WEFT_CAN_ABSENT, not an error. */
    uint32_t max_rx_delay_us; /* Let frames wait this long, to be read in larger batches. */
    bool timestamps;          /* Fill in `time_ns`, on CLOCK_REALTIME; by the kernel if it can. */
    bool error_frames;        /* Pass on error frames, which otherwise only change the state. */
    bool confirm;             /* Pass each frame back, as WEFT_FRAME_OWN, once it has been sent. */
    /*
     * Receive only what matches one of these. Error frames and confirmations are not filtered. The
     * kernel applies up to 64 for a ring, and all for a socket until the channel needs its echoes.
     */
    const struct weft_can_filter *filters;
    size_t filter_count;
    /* The wire's rate, if known. It paces a socketcand daemon, unless the address has a rate. */
    uint32_t bit_rate;
    /* On a modelled virtual bus, each identifier arbitrates as if it had a controller to itself. */
    bool many_senders;
    bool no_ring; /* Read an interface through its CAN socket, even where a ring is permitted. */
    /*
     * Sees all that the bus has carried, error frames too, and no frame that was lost in the queue.
     * With a `sent_ns` the transport took the frames at that time, on the clock of weft_now_ns().
     * With 0 they are as for `on_frames`. An interface that echoes sent frames gives them in that
     * way instead, as WEFT_FRAME_OWN. The frames have not been checked yet. It must not call the
     * channel, and goes with neither `filters` nor `confirm`.
     */
    void (*on_traffic)(void *arg, const struct weft_frame *frames, size_t count, int64_t sent_ns);
    /*
     * Optional. The loop's context has been shut down, and the channel is about to go down. What
     * is sent from here still leaves, if the transport takes it at once. It must not close the
     * channel.
     */
    void (*on_shutdown)(void *arg);
};

struct weft_can_stats {
    uint64_t rx_frames; /* Without error frames, confirmations and what the filters reject. */
    uint64_t tx_frames;
    uint64_t bits; /* Of those frames on the wire, without stuff bits, for the bus load. */
    uint64_t error_frames;
    /* Losses, by cause. */
    uint64_t rx_overflow;   /* They came faster than they were read. */
    uint64_t rx_dropped;    /* The kernel dropped them at the interface. Up to a second late. */
    uint64_t rx_malformed;  /* What came was not a valid frame. */
    uint64_t tx_queue_full; /* There was no room. */
    uint64_t tx_expired;    /* They waited for the transport longer than `lifetime_ms`. */
    uint64_t tx_link_down;  /* The link was absent, down or bus-off. */
    uint64_t tx_refused;    /* The frame is not valid, or the transport cannot carry it. */
    uint32_t bit_rate;      /* Of the controller, the model or the address, else 0. */
    bool ring;              /* The interface is read from a mapped ring, and not its socket. */
    uint64_t fast_bits;     /* Those of `bits` that CAN FD sends at the data bit rate. */
    uint32_t data_bit_rate; /* Of the controller, else 0. */
};

/*
 * Fails with -EINVAL for a bad address or option, -ENODEV for a missing interface, -EAFNOSUPPORT
 * on a kernel without CAN, and -EBADF, -ENOTSOCK, -EPROTOTYPE or -ENOTCONN for a wrong descriptor.
 * An interface that is down is a state, not an error. With CAP_NET_RAW an interface gets a ring,
 * for which the kernel makes the calling thread wait some milliseconds. Enters.
 */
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

/*
 * Ends the lifetime of the queued WEFT_FRAME_BULK frames with this `id`: each is dropped, and
 * counted as expired, unless the transport takes it at the first attempt. On strand.
 */
WEFT_API void weft_can_withdraw(struct weft_can *can, uint32_t id);

/* How many more frames with these flags fit in the queue. On strand. */
WEFT_API size_t weft_can_room(const struct weft_can *can, unsigned flags);

/* How many frames wait in the queue. On strand. */
WEFT_API size_t weft_can_queued(const struct weft_can *can);

/*
 * How many frames have been written, and are not yet known to have left the interface or to have
 * been read by a socketcand server. On strand.
 */
WEFT_API size_t weft_can_in_flight(const struct weft_can *can);

/*
 * Reads one batch now and passes it to `on_frames`. Returns whether more may be waiting. On strand,
 * but not from the channel's callbacks.
 */
WEFT_API bool weft_can_read(struct weft_can *can);

/*
 * Names the 11-bit identifiers whose data frames wake nobody while the channel dozes, and turns on
 * `timestamps`. The channel's own frames wake it too, unless they are named. A change takes the
 * kernel a while. A link that was absent has forgotten them. -ENOTSUP unless it is on SocketCAN
 * without `filters`, `confirm` or `max_rx_delay_us`. After a failure none is quiet. On strand.
 */
WEFT_API int weft_can_set_quiet(struct weft_can *can, const uint32_t *ids, size_t count);

/*
 * While the channel dozes, quiet frames gather in the kernel. They are delivered, in their place,
 * when any other frame comes, at weft_can_read(), or when the doze is ended. It is for the caller
 * to see to one of these before the socket's buffer is full. On strand.
 */
WEFT_API void weft_can_doze(struct weft_can *can, bool doze);

/*
 * `rx_dropped` is the interface's count, so it includes frames that the filters would have rejected
 * and the channel's own on their way to other sockets. For an absent interface, `ring` is what is
 * expected. Any thread.
 */
WEFT_API void weft_can_stats(const struct weft_can *can, struct weft_can_stats *stats);

/* The sum of all losses. Any thread. */
WEFT_API uint64_t weft_can_lost(const struct weft_can_stats *stats);

/*
 * The share of the bus used between two readings, where 1 is all; -1 without a bit rate. Any
 * thread.
 */
WEFT_API double weft_can_bus_load(const struct weft_can_stats *before,
                                  const struct weft_can_stats *after, int64_t elapsed_ns);

/* What a frame adds to `bits` in the counters. An error frame adds nothing. Any thread. */
WEFT_API unsigned weft_can_frame_bits(const struct weft_frame *frame);

/* "absent", "down", "up", "error-passive" or "bus-off". Any thread. */
WEFT_API const char *weft_can_state_name(enum weft_can_state state);

WEFT_END_DECLS

#endif
