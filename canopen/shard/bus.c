#include <weft/bus.h>

#include <errno.h>
#include <time.h>

#include "canopen/recorder/recorder.h"
#include "canopen/shard/shard.h"
#include "poll/rcu.h"

struct open_call {
    struct weft_bus *bus;
    const struct weft_bus_options *options;
};

static int adopt_channel(void *arg)
{
    const struct open_call *call = arg;
    weft__hub_read_bit_rate(call->bus);
    if (weft_can_address(call->options->address).scheme == WEFT_CAN_SOCKETCAN &&
        !call->options->max_rx_delay_us)
        weft__hub_offer_quiet(call->bus);
    return 0;
}

static void record(void *arg, const struct weft_frame *frames, size_t count, int64_t sent_ns)
{
    weft__history_append(((struct weft_bus *)arg)->history, frames, count, sent_ns);
}

/* Not on the strand, since opening a ring waits. `can` is set before any callback runs. */
static int open_channel(struct weft_bus *bus, const struct weft_bus_options *options,
                        struct weft_error *error)
{
    if (options->recorder &&
        !(bus->history = weft__recorder_join(options->recorder, options->name, options->address)))
        return WEFT_NO_MEMORY(error);
    struct weft_can_options channel = {
        .address = options->address,
        .on_frames = weft__hub_on_frames,
        .on_state = weft__hub_on_state,
        .on_drained = weft__hub_on_drained,
        .on_shutdown = weft__hub_on_shutdown,
        .arg = bus,
        .wait_for_link = options->wait_for_link,
        .max_rx_delay_us = options->max_rx_delay_us,
        .bit_rate = options->bit_rate,
        .confirm = bus->setup.many_senders,
        .many_senders = bus->setup.many_senders,
        .no_ring = options->no_ring,
        .timestamps = bus->history && bus->history->stamped,
        .on_traffic = bus->history ? record : NULL,
    };
    bus->joined = bus->count;
    int status = weft_can_open(bus->shards->strand, &channel, &bus->can, error);
    return status < 0 ? status
                      : weft_strand_call(bus->shards->strand, adopt_channel,
                                         &(struct open_call){bus, options});
}

int weft__bus_open(struct weft_loop *loop, const struct weft_bus_options *options,
                   struct bus_setup setup, struct weft_bus **bus, struct weft_error *error)
{
    *bus = NULL;
    if (!options || !options->address)
        return WEFT_FAIL(error, -EINVAL, "a bus needs an address, such as can0 or virtual:test");
    if (options->shards > WEFT_MAX_SHARDS)
        return WEFT_FAIL(error, -EINVAL, "a bus can have at most %d shards", WEFT_MAX_SHARDS);
    if (weft_in_loop())
        return WEFT_FAIL(error, -EDEADLK, "a bus must be opened from an application thread");
    unsigned strands = options->shards ? options->shards : 1;
    unsigned count = strands + setup.with_guest;
    if (weft__rcu_watch_forks() < 0)
        return WEFT_NO_MEMORY(error);
    struct weft_bus *made = weft_alloc(sizeof *made + count * sizeof *made->shards);
    if (!made)
        return WEFT_NO_MEMORY(error);
    made->setup = setup;
    made->strands = strands;
    made->tap = options->on_frames;
    made->tap_state = options->on_state;
    made->tap_arg = options->arg;
    made->is_virtual = weft_can_address(options->address).scheme == WEFT_CAN_VIRTUAL;
    made->stated_bit_rate = made->is_virtual ? 0 : options->bit_rate;
    made->link = WEFT_CAN_UP;
    int status = 0;
    while (status == 0 && made->count < count)
        status = weft__shard_open(&made->shards[made->count++], made, loop, error);
    if (status == 0)
        status = open_channel(made, options, error);
    if (status < 0)
        weft_bus_close(made);
    else
        *bus = made;
    return status;
}

int weft_bus_open(struct weft_loop *loop, const struct weft_bus_options *options,
                  struct weft_bus **bus, struct weft_error *error)
{
    return weft__bus_open(loop, options, (struct bus_setup){0}, bus, error);
}

static int flush_shard(void *arg)
{
    struct shard *shard = arg;
    weft__core_deliver(shard->core, NULL, 0, weft_now_ns());
    weft__shard_turn(shard);
    return 0;
}

static int channel_is_busy(void *arg)
{
    return weft_can_queued(arg) + weft_can_in_flight(arg) > 0;
}

void weft__bus_flush(struct weft_bus *bus, int64_t deadline_ns)
{
    if (!bus)
        return;
    struct weft_strand *hub = bus->shards->strand;
    for (unsigned i = bus->count; i-- > 0;)
        weft_strand_call(bus->shards[i].host->strand, flush_shard, &bus->shards[i]);
    while (weft_strand_call(hub, channel_is_busy, bus->can) > 0 &&
           weft_loop_is_running(weft_strand_loop(hub)) && weft_now_ns() < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = WEFT_MS}, NULL);
}

static int detach_shards(void *arg)
{
    ((struct weft_bus *)arg)->joined = 1;
    return 0;
}

/* The hub first stops waking the other shards, and is closed when they can no longer wake it. */
void weft__bus_close(struct weft_bus *bus, int64_t deadline_ns)
{
    if (!bus)
        return;
    if (bus->can) {
        weft__bus_flush(bus, deadline_ns);
        if (weft_strand_call(bus->shards->strand, detach_shards, bus) < 0)
            return; /* In a forked child, or on another strand: the shards stay in use. */
    }
    for (unsigned i = bus->count; i-- > 0;)
        weft__shard_close(&bus->shards[i]);
    weft__recorder_leave(bus->history);
    weft_free(bus);
}

void weft_bus_close(struct weft_bus *bus)
{
    weft__bus_close(bus, weft_now_ns() + BUS_FLUSH_NS);
}

struct weft_core *weft_bus_core(const struct weft_bus *bus, unsigned shard)
{
    return bus->shards[shard % bus->strands].core;
}

struct weft_core *weft__bus_guest_core(const struct weft_bus *bus, unsigned shard)
{
    return shard % bus->strands ? weft_bus_core(bus, shard) : bus->shards[bus->strands].core;
}

struct weft_strand *weft_bus_strand(const struct weft_bus *bus, unsigned shard)
{
    return bus->shards[shard % bus->strands].strand;
}

void weft_bus_stats(const struct weft_bus *bus, struct weft_can_stats *stats)
{
    weft_can_stats(bus->can, stats);
    for (unsigned i = 0; i < bus->count; i++)
        stats->tx_queue_full += bus->shards[i].core->lost;
}

void weft__bus_hub_stats(const struct weft_bus *bus, struct weft_can_stats *stats)
{
    weft_bus_stats(bus, stats);
    stats->tx_frames = bus->shards->sent;
    for (unsigned i = 1; i < bus->count; i++)
        stats->rx_frames += bus->shards[i].sent;
}
