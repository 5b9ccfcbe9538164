/*
 * What carries a channel's frames. The channel keeps the queues, filters and counters; a transport
 * only moves frames and says what state its link is in. All of it runs on the channel's strand.
 */
#ifndef WEFT_DEVICES_CAN_TRANSPORT_H
#define WEFT_DEVICES_CAN_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/can.h>

/* Embedded in the transport's own structure. */
struct transport {
    /*
     * Takes frames from the front of 1 to WEFT_CAN_BATCH valid ones and returns how many, or says
     * why it cannot take the first:
     *   -EAGAIN    not now, and weft__can_writable() will follow
     *   -ENOBUFS   not now, and the channel must try again by itself
     *   -ENETDOWN  it is lost, because the link is down
     *   any other  it is lost, because such a frame cannot be carried
     * A frame's `time_ns` is when it expires, minus its lifetime if it has not waited yet, or 0.
     */
    int (*write)(struct transport *transport, const struct weft_frame *frames, size_t count);
    /* Optional. Delivers one batch now, and returns whether more may be waiting. */
    bool (*read)(struct transport *transport);
    /* Frees the transport. It may be called from within weft__can_deliver(). */
    void (*close)(struct transport *transport);
    /* Optional. Gets the state that an error frame tells of, and sets the channel's by itself. */
    void (*on_error_frame)(struct transport *transport, enum weft_can_state state);
    /* Both or neither. As weft_can_set_quiet() and weft_can_doze(). */
    int (*set_quiet)(struct transport *transport, const uint32_t *ids, size_t count);
    void (*doze)(struct transport *transport, bool doze);
    size_t in_flight; /* For weft_can_in_flight(). */
    bool closing;     /* What `write` does not take now is lost. */
    /* It delivers the confirmations. Otherwise the channel confirms what `write` has taken. */
    bool confirms;
    /* It passes each sent frame to weft__can_show_echoes(), once the frame has been on the wire. */
    bool shows_echoes;
    /* What it delivers at present is older than the state, which error frames must then leave. */
    bool behind;
};

static inline bool state_sends(enum weft_can_state state)
{
    return state == WEFT_CAN_UP || state == WEFT_CAN_PASSIVE;
}

struct transport_request {
    struct weft_can *can;
    struct weft_strand *strand;
    const struct weft_can_options *options; /* Valid until the transport is closed. */
    const char *name;                       /* The address without its scheme. Likewise. */
    struct packet_ring *ring;               /* For an interface, if one could be had. Likewise. */
};

/* Each of these has a row in the table of schemes in channel.c. */
typedef int transport_open_fn(const struct transport_request *request, struct transport **transport,
                              struct weft_error *error);
transport_open_fn weft__socketcan_open;
transport_open_fn weft__inherited_open;
transport_open_fn weft__virtual_open;
transport_open_fn weft__socketcand_open;

/*
 * Passes up to WEFT_CAN_BATCH frames to the application, then writes what that sent. Frames need
 * `id`, `len`, `flags`, `data` and `time_ns` (0 if unknown); the array is overwritten. Returns
 * false if the channel was closed meanwhile: the transport is then gone.
 */
bool weft__can_deliver(struct weft_can *can, struct weft_frame *frames, size_t count);

/* Gives `on_traffic` those of the frames that are WEFT_FRAME_OWN. */
void weft__can_show_echoes(struct weft_can *can, const struct weft_frame *frames, size_t count);

/* The rest never call back into the transport or the application, so they are safe anywhere. */

/* Until the first state is set, as while connecting, frames wait and nothing is reported. */
void weft__can_set_state(struct weft_can *can, enum weft_can_state state);

/* Any thread. */
void weft__can_writable(struct weft_can *can);

/* Cheaper, for a transport that calls weft__can_deliver() next. */
void weft__can_writable_after_delivery(struct weft_can *can);

/* For the bus load; 0 if unknown. Any thread. */
void weft__can_set_bit_rate(struct weft_can *can, uint32_t bit_rate);
void weft__can_set_data_bit_rate(struct weft_can *can, uint32_t bit_rate);

/* For weft_can_stats(). */
void weft__can_set_ring(struct weft_can *can, bool ring);

/* Whether nobody can hear the channel, so that frames need only be counted. Any thread. */
void weft__can_set_alone(struct weft_can *can, bool alone);

void weft__can_count_overflow(struct weft_can *can, uint64_t frames);
void weft__can_count_expired(struct weft_can *can, uint64_t frames);
void weft__can_count_link_down(struct weft_can *can, uint64_t frames);
void weft__can_count_malformed(struct weft_can *can, uint64_t frames);

/* Any one thread. */
void weft__can_count_dropped(struct weft_can *can, uint64_t frames);

#endif
