#include "canopen/shard/shard.h"

#include <time.h>

#include "poll/rcu.h"

/* A flood that outlasts this many batches may no longer hold up a deadline. */
enum { MAX_BACKLOG = 256 };
/* For so long a backlog is read in one turn. On a busy loop the next turn may be long in coming. */
#define CATCH_UP_NS (500 * WEFT_US)

/* In a mailbox, a frame of this length is a shard's call to withdraw the earlier ones of its `id`.
 */
enum { WITHDRAWAL = UINT8_MAX };

static bool is_hub(const struct shard *shard)
{
    return shard == shard->bus->shards;
}

static struct shard *guest_of(const struct shard *shard)
{
    struct weft_bus *bus = shard->bus;
    return is_hub(shard) && bus->joined > bus->strands ? &bus->shards[bus->strands] : NULL;
}

static void wake(void *arg)
{
    weft_waker_wake(((struct shard *)arg)->host->waker);
}

/*
 * A deadline that moves later leaves the timer alone; it then expires once for nothing. Where that
 * would happen in every cycle, the timer is set in another turn, after the frames have been
 * written.
 */
static void plan_next_turn(struct shard *shard, int64_t due_ns, int64_t now_ns)
{
    bool rewinds = shard->core->timer_is_idle && !shard->bus->setup.with_guest;
    if (due_ns <= now_ns || rewinds) {
        shard->rewinding |= rewinds;
        shard->core->timer_is_idle = false;
        wake(shard);
    } else if (due_ns < shard->host->armed_ns || shard->rewinding) {
        shard->rewinding = false;
        shard->host->armed_ns = due_ns;
        weft_timer_set(shard->host->timer, due_ns, 0);
    }
}

__attribute__((noinline)) static void pass_down(struct weft_bus *bus, const struct shard *sender,
                                                const struct weft_frame *frames, size_t count)
{
    for (struct shard *shard = bus->shards + 1; shard < bus->shards + bus->joined; shard++) {
        if (shard == sender && !shard->core->echoed)
            continue;
        weft__rcu_read_lock();
        size_t put = weft__mailbox_put(&shard->down, frames, count, atomic_load(&shard->routes),
                                       &shard->core->lost);
        weft__rcu_read_unlock();
        if (put > 0)
            wake(shard);
    }
}

/* Gives frames their place in the order of the bus: the tap and the other shards hear them. */
static inline void spread(struct weft_bus *bus, const struct shard *sender,
                          const struct weft_frame *frames, size_t count)
{
    if (bus->tap)
        bus->tap(bus->tap_arg, frames, count);
    if (bus->joined > 1)
        pass_down(bus, sender, frames, count);
}

static void hub_send(void *arg, const struct weft_frame *frames, size_t count)
{
    struct shard *sender = arg;
    uint64_t sent = atomic_load_explicit(&sender->sent, memory_order_relaxed);
    atomic_store_explicit(&sender->sent, sent + count, memory_order_relaxed);
    weft_can_send(sender->bus->can, frames, count); /* The channel counts what it cannot take. */
    if (!sender->bus->setup.many_senders)
        spread(sender->bus, sender, frames, count);
}

/* Each shard may have one share of bulk frames in its mailbox while another is being sent. */
static size_t hub_room(void *arg)
{
    const struct weft_bus *bus = ((struct shard *)arg)->bus;
    size_t room = weft_can_room(bus->can, WEFT_FRAME_BULK);
    return bus->count == 1 ? room : room / (2 * (size_t)bus->count);
}

static void hub_withdraw(void *arg, uint32_t id)
{
    weft_can_withdraw(((struct shard *)arg)->bus->can, id);
}

void weft__hub_read_bit_rate(struct weft_bus *bus)
{
    struct weft_can_stats stats;
    weft_can_stats(bus->can, &stats);
    struct shared_wire *wire = bus->shards->core->budget.wire;
    uint32_t bit_rate = stats.bit_rate ? stats.bit_rate : bus->stated_bit_rate;
    if (bit_rate == wire->bit_rate && wire->kind != WIRE_UNTOLD)
        return;
    wire->bit_rate = bit_rate;
    wire->kind = bus->is_virtual && !bit_rate ? WIRE_INSTANT : WIRE_REAL;
}

/*
 * Unless the hub has asked for them, the frames of an instant bus come first in a task of their
 * own. Reading the clock again would be a seventh of what they cost.
 */
static int64_t arrival_ns(const struct weft_bus *bus)
{
    const struct weft_core *core = bus->shards->core;
    if (core->budget.own.kind != WIRE_INSTANT || bus->reading)
        return weft_now_ns();
    int64_t began_ns = weft_task_time_ns();
    return began_ns > core->now_ns ? began_ns : core->now_ns;
}

static bool hub_set_quiet(void *arg, const uint32_t *ids, size_t count)
{
    struct weft_bus *bus = ((struct shard *)arg)->bus;
    bus->stamped = true;
    return weft_can_set_quiet(bus->can, ids, count) == 0;
}

static void hub_doze(void *arg, bool doze)
{
    weft_can_doze(((struct shard *)arg)->bus->can, doze);
}

void weft__hub_offer_quiet(struct weft_bus *bus)
{
    if (!bus->tap && bus->count == 1)
        bus->shards->core->quiet = (struct quiet){.set = hub_set_quiet, .doze = hub_doze};
}

/* The wall clock is read first, so that a pause between the two makes frames seem no older. */
static int64_t read_clocks(struct weft_bus *bus)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    int64_t now_ns = weft_now_ns();
    bus->shards->core->quiet.wall_ns = wall.tv_sec * WEFT_SECOND + wall.tv_nsec - now_ns;
    return now_ns;
}

void weft__hub_on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct weft_bus *bus = arg;
    struct shard *hub = bus->shards;
    int64_t now_ns = bus->stamped ? read_clocks(bus) : arrival_ns(bus);
    spread(bus, NULL, frames, count);
    plan_next_turn(hub, weft__core_deliver(hub->core, frames, count, now_ns), now_ns);
}

void weft__hub_on_state(void *arg, enum weft_can_state state)
{
    struct weft_bus *bus = arg;
    bus->link = state;
    weft__hub_read_bit_rate(bus);
    weft_core_set_link(bus->shards->core, state);
    for (unsigned i = 0; i < bus->joined; i++)
        wake(&bus->shards[i]);
    if (bus->tap_state)
        bus->tap_state(bus->tap_arg, state);
}

/* This follows every write, so it takes a turn only if a sender of bulk frames may be waiting. */
void weft__hub_on_drained(void *arg)
{
    struct weft_bus *bus = arg;
    if (bus->count > 1 || bus->shards->core->hooks[HOOK_ROOM].first)
        wake(bus->shards);
}

static void pass_up(struct shard *sender, const struct weft_frame *frames, size_t count,
                    int64_t now_ns)
{
    while (count > 0) {
        size_t run = 0;
        while (run < count && frames[run].len != WITHDRAWAL)
            run++;
        if (run > 0) {
            hub_send(sender, frames, run);
            if (!sender->bus->setup.many_senders)
                weft__core_deliver(sender->bus->shards->core, frames, run, now_ns);
        } else {
            hub_withdraw(sender, frames[run++].id);
        }
        frames += run;
        count -= run;
    }
}

/* Puts the other shards' frames on the bus, and wakes those that wait for room for bulk frames. */
static void collect(struct weft_bus *bus, int64_t now_ns)
{
    struct shard *hub = bus->shards;
    for (struct shard *shard = hub + 1; shard < hub + bus->joined; shard++) {
        const struct frame_buffer *up = weft__mailbox_take(&shard->up);
        pass_up(shard, up->frames, up->count, now_ns);
        size_t share = hub_room(hub);
        bus->bulk_share = share;
        if (share > 0 && atomic_exchange(&shard->starved, false))
            wake(shard);
    }
}

/* Returns whether the deadlines have to wait for more of it. */
static bool read_backlog(struct weft_bus *bus, int64_t until_ns)
{
    bool more;
    bus->reading = true;
    do
        more = weft_can_read(bus->can) && ++bus->backlog < MAX_BACKLOG;
    while (more && weft_now_ns() < until_ns);
    bus->reading = false;
    return more;
}

static void hub_turn(struct weft_bus *bus)
{
    struct shard *hub = bus->shards;
    int64_t now_ns = weft_now_ns();
    weft__hub_read_bit_rate(bus);
    collect(bus, now_ns);
    /* What has arrived by now is read before any deadline is declared missed. */
    const struct quiet *quiet = &hub->core->quiet;
    bool reads = weft_deadlines_next(&hub->core->deadlines) <= now_ns ||
                 (quiet->dozing && quiet->reads_first);
    if (reads && read_backlog(bus, now_ns + CATCH_UP_NS)) {
        wake(hub);
        return;
    }
    bus->backlog = 0;
    now_ns = now_ns > hub->core->now_ns ? now_ns : hub->core->now_ns;
    plan_next_turn(hub, weft_core_run(hub->core, NULL, 0, now_ns), now_ns);
}

static void publish_routes(void *arg)
{
    struct shard *shard = arg;
    if (!shard->core->receivers_changed || !shard->routes)
        return;
    shard->core->receivers_changed = false;
    const struct routes *current = shard->routes;
    struct routes *unused = &shard->tables[current == &shard->tables[0]];
    weft__routes_build(unused, shard->core);
    if (memcmp(unused, current, sizeof *unused) == 0)
        return;
    shard->routes = unused;
    weft__rcu_synchronize();
}

/* The routes go first, so that the answer to a frame finds the receiver that waits for it. */
static void spoke_send(void *arg, const struct weft_frame *frames, size_t count)
{
    struct shard *shard = arg;
    publish_routes(shard);
    weft__mailbox_put(&shard->up, frames, count, NULL, &shard->core->lost);
    wake(shard->bus->shards);
}

static void spoke_withdraw(void *arg, uint32_t id)
{
    spoke_send(arg, &(struct weft_frame){.id = id, .len = WITHDRAWAL}, 1);
}

static size_t spoke_room(void *arg)
{
    struct shard *shard = arg;
    size_t share = shard->bus->bulk_share;
    size_t waiting = shard->up.waiting;
    if (share > waiting)
        return share - waiting;
    if (!atomic_exchange(&shard->starved, true))
        wake(shard->bus->shards);
    return 0;
}

static void spoke_turn(struct shard *shard)
{
    int64_t now_ns = weft_now_ns();
    weft_core_set_link(shard->core, shard->bus->link);
    const struct frame_buffer *down = weft__mailbox_take(&shard->down);
    plan_next_turn(shard, weft_core_run(shard->core, down->frames, down->count, now_ns), now_ns);
    publish_routes(shard);
}

void weft__shard_turn(struct shard *shard)
{
    if (guest_of(shard))
        spoke_turn(guest_of(shard));
    if (is_hub(shard))
        hub_turn(shard->bus);
    else
        spoke_turn(shard);
}

static void on_wake(void *arg)
{
    weft__shard_turn(arg);
}

static void on_expire(void *arg, uint64_t overruns)
{
    (void)overruns;
    ((struct shard *)arg)->armed_ns = WEFT_NEVER;
    weft__shard_turn(arg);
}

static void on_shutdown(void *arg)
{
    struct shard *shard = arg;
    weft__core_shut_down(shard->core);
    if (guest_of(shard))
        weft__core_shut_down(guest_of(shard)->core);
}

/* The hub's core learns of it while the channel still works, so that its last frames leave. */
void weft__hub_on_shutdown(void *arg)
{
    struct weft_bus *bus = arg;
    weft__core_shut_down(bus->shards->core);
    weft__core_deliver(bus->shards->core, NULL, 0, weft_now_ns());
}

int weft__shard_open(struct shard *shard, struct weft_bus *bus, struct weft_loop *loop,
                     struct weft_error *error)
{
    shard->bus = bus;
    shard->armed_ns = WEFT_NEVER;
    bool is_guest = shard == bus->shards + bus->strands;
    shard->host = is_guest ? bus->shards : shard;
    shard->routes = is_guest ? NULL : &shard->tables[0];
    pthread_mutex_init(&shard->up.lock, NULL);
    pthread_mutex_init(&shard->down.lock, NULL);
    struct weft_core_options core = {
        .send = is_hub(shard) ? hub_send : spoke_send,
        .room = is_hub(shard) ? hub_room : spoke_room,
        .withdraw = is_hub(shard) ? hub_withdraw : spoke_withdraw,
        .wake = wake,
        .now_ns = weft_now_ns,
        .arg = shard,
    };
    struct weft_timer_options timer = {
        .on_expire = on_expire, .on_shutdown = on_shutdown, .arg = shard, .shared = true};
    if (bus->setup.lender)
        shard->strand = bus->setup.lender->shards[shard - bus->shards].strand;
    int status = is_guest || shard->strand ? 0 : weft_strand_open(loop, &shard->strand, error);
    if (status == 0)
        status = weft_core_open(&core, &shard->core, error);
    if (status < 0)
        return status;
    shard->core->budget.wire = &bus->shards->core->budget.own;
    shard->core->strand = shard->host->strand;
    if (is_guest)
        return 0;
    shard->core->echoed = !is_hub(shard) || bus->setup.many_senders;
    shard->core->on_listen = is_hub(shard) ? NULL : publish_routes;
    status = weft_waker_open(shard->strand, on_wake, shard, &shard->waker, error);
    return status < 0 ? status : weft_timer_open(shard->strand, &timer, &shard->timer, error);
}

static int close_on_strand(void *arg)
{
    struct shard *shard = arg;
    weft_core_close(shard->core);
    if (is_hub(shard))
        weft_can_close(shard->bus->can);
    weft_timer_close(shard->timer);
    weft_waker_close(shard->waker);
    return 0;
}

void weft__shard_close(struct shard *shard)
{
    if (shard->host->strand)
        weft_strand_call(shard->host->strand, close_on_strand, shard);
    if (!shard->bus->setup.lender)
        weft_strand_close(shard->strand);
    weft__mailbox_release(&shard->up);
    weft__mailbox_release(&shard->down);
}
