/* Opening and closing a channel, its state and its counters. */
#include "devices/can/channel.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>

#include "devices/can/packet_ring.h"
#include "devices/can/wire.h"
#include "devices/device.h"

static const struct scheme {
    const char *prefix;
    transport_open_fn *open;
} schemes[] = {
    [WEFT_CAN_SOCKETCAN] = {"", weft__socketcan_open},
    [WEFT_CAN_VIRTUAL] = {"virtual:", weft__virtual_open},
    [WEFT_CAN_FD] = {"fd:", weft__inherited_open},
    [WEFT_CAN_SOCKETCAND] = {"socketcand://", weft__socketcand_open},
};

struct weft_can_address weft_can_address(const char *address)
{
    enum weft_can_scheme scheme = WEFT_CAN_SOCKETCAND;
    while (strncmp(address, schemes[scheme].prefix, strlen(schemes[scheme].prefix)) != 0)
        scheme--;
    if (scheme == WEFT_CAN_SOCKETCAND)
        address = strrchr(address, '/') + 1;
    else if (scheme == WEFT_CAN_VIRTUAL)
        address += strlen(schemes[scheme].prefix);
    struct weft_can_address parts = {.scheme = scheme};
    const char *at = scheme == WEFT_CAN_SOCKETCAND ? strrchr(address, '@') : NULL;
    if (at && at > address && at[1] && !at[1 + strspn(at + 1, "0123456789")])
        parts.rate = at + 1;
    snprintf(parts.bus, sizeof parts.bus, "%.*s", parts.rate ? (int)(at - address) : -1, address);
    return parts;
}

struct opening {
    struct weft_can *can;
    struct weft_can **result;
    struct weft_error *error;
};

static void on_wake(void *arg)
{
    struct weft_can *can = arg;
    if (atomic_exchange(&can->writable, false))
        can->blocked = false;
    can->write_due = true;
    if (weft__can_report_states(can))
        weft__can_write(can);
}

/* Whatever the transport, the channel is down from here on, which ends what waits to be sent. */
static void on_shutdown(void *arg)
{
    struct weft_can *can = arg;
    if (can->options.on_shutdown) {
        can->options.on_shutdown(can->options.arg);
        weft__can_write_last(can);
    }
    weft__can_set_state(can, WEFT_CAN_DOWN);
    can->shut_down = true;
}

static void free_channel(struct weft_can *can)
{
    for (int i = 0; i < URGENCIES; i++)
        weft_free(can->queues[i].ring.frames);
    weft__packet_ring_close(can->packet_ring);
    weft_free(can->filters);
    weft_free(can->address);
    weft_free(can);
}

static void run_release(struct weft_task *task)
{
    free_channel(WEFT_CONTAINER_OF(task, struct weft_can, release));
}

static int open_transport(struct weft_can *can, struct weft_error *error)
{
    const struct scheme *scheme = &schemes[weft_can_address(can->address).scheme];
    struct transport_request request = {.can = can,
                                        .strand = can->strand,
                                        .options = &can->options,
                                        .name = can->address + strlen(scheme->prefix),
                                        .ring = can->packet_ring};
    return scheme->open(&request, &can->transport, error);
}

static int open_on_strand(void *arg)
{
    struct opening *opening = arg;
    struct weft_can *can = opening->can;
    struct weft_timer_options retry = {
        .on_expire = weft__can_on_retry, .arg = can, .on_shutdown = on_shutdown};
    int result = weft_waker_open(can->strand, on_wake, can, &can->waker, opening->error);
    if (result == 0)
        result = weft_timer_open(can->strand, &retry, &can->retry, opening->error);
    if (result == 0)
        result = open_transport(can, opening->error);
    if (result < 0) {
        weft_timer_close(can->retry);
        weft_waker_close(can->waker);
        return result;
    }
    *opening->result = can; /* Here, so that the first callback finds it. */
    return 0;
}

static int check_options(const struct weft_can_options *options, struct weft_error *error)
{
    if (!options || !options->address || !*options->address)
        return WEFT_FAIL(error, -EINVAL, "no bus address: give one such as can0 or virtual:NAME");
    if (options->filter_count > (options->filters ? WEFT_CAN_MAX_FILTERS : 0))
        return WEFT_FAIL(error, -EINVAL, "%s: filter_count is %zu: give an array of at most %d",
                         options->address, options->filter_count, WEFT_CAN_MAX_FILTERS);
    if (options->max_rx_delay_us > WEFT_CAN_MAX_RX_DELAY_US)
        return WEFT_FAIL(error, -EINVAL, "%s: max_rx_delay_us is %u: give at most %d",
                         options->address, options->max_rx_delay_us, WEFT_CAN_MAX_RX_DELAY_US);
    if (options->on_traffic && (options->filter_count > 0 || options->confirm))
        return WEFT_FAIL(error, -EINVAL, "%s: on_traffic goes with neither filters nor confirm",
                         options->address);
    return 0;
}

static struct weft_can *new_channel(struct weft_strand *strand,
                                    const struct weft_can_options *options)
{
    struct weft_can *can = weft_alloc(sizeof *can);
    if (!can)
        return NULL;
    can->strand = strand;
    can->state = WEFT_CAN_UP;
    can->first_expiry_ns = can->retry_ns = WEFT_NEVER;
    can->release.run = run_release;
    can->options = *options;
    can->options.address = can->address = weft_strdup(options->address);
    can->options.filters = can->filters = weft_alloc(options->filter_count * sizeof *can->filters);
    if (!can->address || !can->filters) {
        free_channel(can);
        return NULL;
    }
    for (size_t i = 0; i < options->filter_count; i++) {
        can->filters[i].mask = options->filters[i].mask & ~WEFT_ID_ERROR;
        can->filters[i].id = options->filters[i].id & can->filters[i].mask;
    }
    return can;
}

int weft_can_open(struct weft_strand *strand, const struct weft_can_options *options,
                  struct weft_can **can, struct weft_error *error)
{
    *can = NULL;
    int result = check_options(options, error);
    if (result < 0)
        return result;
    struct opening opening = {.can = new_channel(strand, options), .result = can, .error = error};
    if (!opening.can)
        return WEFT_NO_MEMORY(error);
    /* This waits for the kernel, so it is done before the strand is entered. */
    if (weft_can_address(options->address).scheme == WEFT_CAN_SOCKETCAN)
        opening.can->packet_ring = weft__packet_ring_open(&opening.can->options);
    weft__can_set_ring(opening.can, opening.can->packet_ring);
    result = weft__open_on(strand, open_on_strand, &opening, options->address, error);
    if (result < 0)
        free_channel(opening.can);
    return result;
}

static int close_on_strand(void *arg)
{
    struct weft_can *can = arg;
    weft__can_write_last(can);
    can->transport->close(can->transport);
    can->transport = NULL;
    weft_timer_close(can->retry);
    weft_waker_close(can->waker);
    /* The caller may be one of the channel's callbacks, with the channel's own code below it. */
    weft_strand_post(can->strand, &can->release);
    return 0;
}

void weft_can_close(struct weft_can *can)
{
    if (can)
        weft_strand_call(can->strand, close_on_strand, can);
}

void weft__can_set_state(struct weft_can *can, enum weft_can_state state)
{
    if (can->shut_down || (can->has_state && state == can->state))
        return;
    if (!can->has_state || !state_sends(state))
        can->blocked = false;
    can->has_state = true;
    can->state = state;
    if (!state_sends(state))
        weft__can_drop_queued(can);
    /* A link that flaps faster than it can be reported loses its oldest changes. */
    if (can->unreported_count == MAX_UNREPORTED) {
        can->unreported_count--;
        memmove(can->unreported, can->unreported + 1, can->unreported_count * sizeof state);
    }
    can->unreported[can->unreported_count++] = state;
    weft_waker_wake(can->waker);
}

bool weft__can_report_states(struct weft_can *can)
{
    while (can->unreported_count > 0 && can->transport) {
        enum weft_can_state state = can->unreported[0];
        can->unreported_count--;
        memmove(can->unreported, can->unreported + 1, can->unreported_count * sizeof state);
        if (can->options.on_state)
            can->options.on_state(can->options.arg, state);
    }
    return can->transport != NULL;
}

void weft__can_writable(struct weft_can *can)
{
    atomic_store(&can->writable, true);
    weft_waker_wake(can->waker);
}

void weft__can_writable_after_delivery(struct weft_can *can)
{
    can->blocked = false;
}

void weft__can_set_bit_rate(struct weft_can *can, uint32_t bit_rate)
{
    atomic_store_explicit(&can->bit_rate, bit_rate, memory_order_relaxed);
}

void weft__can_set_data_bit_rate(struct weft_can *can, uint32_t bit_rate)
{
    atomic_store_explicit(&can->data_bit_rate, bit_rate, memory_order_relaxed);
}

void weft__can_set_ring(struct weft_can *can, bool ring)
{
    atomic_store_explicit(&can->reads_ring, ring, memory_order_relaxed);
}

void weft__can_set_alone(struct weft_can *can, bool alone)
{
    atomic_store_explicit(&can->alone, alone && !can->options.confirm, memory_order_relaxed);
}

void weft__can_count_overflow(struct weft_can *can, uint64_t frames)
{
    count_up(can, RX_OVERFLOW, frames);
}

void weft__can_count_expired(struct weft_can *can, uint64_t frames)
{
    count_up(can, TX_EXPIRED, frames);
}

void weft__can_count_link_down(struct weft_can *can, uint64_t frames)
{
    count_up(can, TX_LINK_DOWN, frames);
}

void weft__can_count_dropped(struct weft_can *can, uint64_t frames)
{
    count_up(can, RX_DROPPED, frames);
}

void weft__can_count_malformed(struct weft_can *can, uint64_t frames)
{
    count_up(can, RX_MALFORMED, frames);
}

void weft_can_stats(const struct weft_can *can, struct weft_can_stats *stats)
{
    *stats = (struct weft_can_stats){
        .rx_frames = can->counters[RX_FRAMES],
        .tx_frames = can->counters[TX_FRAMES],
        .bits = can->counters[BITS],
        .error_frames = can->counters[ERROR_FRAMES],
        .rx_overflow = can->counters[RX_OVERFLOW],
        .rx_dropped = can->counters[RX_DROPPED],
        .rx_malformed = can->counters[RX_MALFORMED],
        .tx_queue_full = can->counters[TX_QUEUE_FULL],
        .tx_expired = can->counters[TX_EXPIRED],
        .tx_link_down = can->counters[TX_LINK_DOWN],
        .tx_refused = can->counters[TX_REFUSED],
        .bit_rate = can->bit_rate,
        .ring = can->reads_ring,
        .fast_bits = can->counters[FAST_BITS],
        .data_bit_rate = can->data_bit_rate,
    };
}

uint64_t weft_can_lost(const struct weft_can_stats *stats)
{
    return stats->rx_overflow + stats->rx_dropped + stats->rx_malformed + stats->tx_queue_full +
           stats->tx_expired + stats->tx_link_down + stats->tx_refused;
}

double weft_can_bus_load(const struct weft_can_stats *before, const struct weft_can_stats *after,
                         int64_t elapsed_ns)
{
    if (after->bit_rate == 0 || elapsed_ns <= 0)
        return -1;
    double seconds = (double)elapsed_ns / (double)WEFT_SECOND;
    double bits = (double)(after->bits - before->bits);
    if (after->data_bit_rate)
        bits -= (double)(after->fast_bits - before->fast_bits) *
                (1 - (double)after->bit_rate / after->data_bit_rate);
    return bits / (after->bit_rate * seconds);
}

unsigned weft_can_frame_bits(const struct weft_frame *frame)
{
    return frame->id & WEFT_ID_ERROR ? 0 : frame_bits(frame);
}

const char *weft_can_state_name(enum weft_can_state state)
{
    static const char *const names[] = {
        [WEFT_CAN_ABSENT] = "absent",         [WEFT_CAN_DOWN] = "down",       [WEFT_CAN_UP] = "up",
        [WEFT_CAN_PASSIVE] = "error-passive", [WEFT_CAN_BUS_OFF] = "bus-off",
    };
    return (size_t)state < sizeof names / sizeof *names ? names[state] : "unknown";
}
