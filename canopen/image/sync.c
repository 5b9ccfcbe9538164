/*
 * The SYNC of a bus, by its timer or by the application's clock, and the times that follow from it:
 *
 *     SYNC    inputs    commit, outputs    cut-off    the time that outputs need    SYNC
 *
 * The outputs for a SYNC leave when its commit is known, and at the cut-off at the latest. Those
 * with `rpdo_timing: after_sync`, and all on a bus where another program sends SYNC, follow it.
 */
#include "canopen/image/state.h"

enum {
    ASSUMED_BIT_RATE = 1000000,
    LONGEST_FRAME_BITS = 160, /* It may be on the wire when the outputs are queued. */
    RING_FRAMES = 10,         /* That a driver may hold, and that outputs cannot pass. */
    SLACK_SHARE = 20,         /* Of the period, for a timer that is late, within these limits. */
    MIN_SLACK_US = 50,
    MAX_SLACK_US = 500,
};

uint32_t weft__sync_period_us(const struct image *image)
{
    uint32_t period_us = image->config->sync_period_us;
    return period_us || !image->clock ? period_us : image->clock->period_us;
}

/* The time after a SYNC in which outputs count, or 0 if that is not known. */
static int64_t window_ns(const struct image *image)
{
    uint32_t window_us = image->config->sync_window_us;
    uint32_t period_us = image->config->sync_period_us;
    return (window_us && (!period_us || window_us < period_us) ? window_us : period_us) * WEFT_US;
}

uint16_t weft__sync_lifetime_ms(const struct image *image)
{
    return window_ns(image) ? weft__period_lifetime_ms(window_ns(image)) : OUTPUT_LIFETIME_MS;
}

/* A wire of unknown rate may be a socket pair, so the guess must leave time for a commit. */
static int64_t wire_ns(const struct image *image, unsigned bits)
{
    int64_t time_ns = bits * image->bit_ns;
    int64_t most_ns = window_ns(image) / 2;
    return weft_core_bit_rate(image->core) || !most_ns || time_ns < most_ns ? time_ns : most_ns;
}

static int64_t bit_ns(const struct weft_core *core)
{
    uint32_t bit_rate = weft_core_bit_rate(core);
    return weft__budget_is_paced(core) ? WEFT_SECOND / (bit_rate ? bit_rate : ASSUMED_BIT_RATE) : 0;
}

static int64_t slack_ns(const struct image *image)
{
    uint32_t slack_us = image->config->sync_period_us / SLACK_SHARE;
    slack_us = slack_us < MIN_SLACK_US ? MIN_SLACK_US : slack_us;
    return (slack_us < MAX_SLACK_US ? slack_us : MAX_SLACK_US) * WEFT_US;
}

int64_t weft__sync_traffic_ns(const struct image *image)
{
    return wire_ns(image, image->input_bits) + image->lead_ns;
}

static void on_cutoff(struct weft_deadline *cutoff)
{
    weft__commits_cut_off(WEFT_CONTAINER_OF(cutoff, struct image, cutoff));
}

/* Nobody knows when the application's next SYNC will come, so there only a window ends. */
static void plan_cutoff(struct image *image)
{
    int64_t period_ns = image->config->sync_period_us * WEFT_US;
    image->bit_ns = bit_ns(image->core);
    int64_t needed_ns = wire_ns(image, image->output_bits + LONGEST_FRAME_BITS) + slack_ns(image);
    bool early = image->sends_sync && image->output_bits > 0;
    image->lead_ns = early && !image->clock ? period_ns - window_ns(image) + needed_ns : 0;
    if (early && !image->clock)
        image->cutoff_ns = image->next_us * WEFT_US - image->lead_ns;
    else if (early && image->config->sync_window_us && image->cycles)
        image->cutoff_ns = image->sync_ns + window_ns(image) - needed_ns;
    else
        image->cutoff_ns = WEFT_NEVER;
}

void weft__sync_replan(struct image *image)
{
    plan_cutoff(image);
    weft__views_keep_step(image);
}

int64_t weft__sync_patience_ns(const struct image *image)
{
    int64_t left_ns = image->config->sync_period_us * WEFT_US - image->lead_ns;
    return image->sends_sync && left_ns > 0 ? image->sync_ns + left_ns / 2 : WEFT_NEVER;
}

static void begin_cycle(struct image *image, int64_t tick_us)
{
    weft__inputs_abandon_cycle(image);
    uint32_t period_us = weft__sync_period_us(image);
    image->cycles++;
    image->earlier_sync_ns = image->sync_ns;
    image->sync_ns = image->core->now_ns;
    image->tick_us = tick_us;
    image->next_us = tick_us + period_us;
    plan_cutoff(image);
    uint64_t number = period_us ? (uint64_t)tick_us / period_us : image->cycles;
    if (image->stopping)
        weft__stops_cycle(image);
    image->unsent = image->had_views && weft__outputs_after_sync(image, number);
    weft__inputs_begin_cycle(image);
    weft__views_keep_step(image);
    weft__commits_reopen(image);
}

/*
 * SYNC passes other queued frames, but not outputs that may still be waiting: it would apply only a
 * part of them. Where they never fit into a cycle, it keeps its time. On a wire of unknown rate,
 * any output of this cycle may be waiting.
 */
static unsigned urgency(const struct image *image)
{
    int64_t clear_ns = image->carried_ns + image->bit_ns * RING_FRAMES * LONGEST_FRAME_BITS;
    bool is_guess = image->bit_ns && !weft_core_bit_rate(image->core);
    bool behind =
        image->core->now_ns <= clear_ns || (is_guess && image->carried_ns > image->sync_ns);
    bool fit = image->clock || image->lead_ns < image->config->sync_period_us * WEFT_US;
    return behind && fit ? 0 : WEFT_FRAME_URGENT;
}

/* Sends the last SYNC that is due by `clock_us`. Earlier ones are skipped, never made up for. */
static void send_sync(struct image *image, uint32_t period_us, int64_t clock_us, int64_t due_ns)
{
    int64_t tick_us = clock_us - clock_us % period_us;
    if (tick_us > image->next_us)
        image->timing.skipped_syncs += (uint64_t)(tick_us - image->next_us) / period_us;
    weft__histogram_add(&image->timing.sync_lateness, image->core->now_ns - due_ns);
    weft__commits_cut_off(image);
    int64_t period_ns = image->config->sync_period_us * WEFT_US;
    weft__sync_producer_send(&image->producer, urgency(image),
                             period_ns ? weft__period_lifetime_ms(period_ns) : OUTPUT_LIFETIME_MS);
    begin_cycle(image, tick_us);
}

static void on_timer(struct weft_deadline *timer)
{
    struct image *image = WEFT_CONTAINER_OF(timer, struct image, sync_timer);
    send_sync(image, image->config->sync_period_us, image->core->now_ns / WEFT_US,
              image->next_us * WEFT_US);
    weft__core_at(image->core, timer, image->next_us * WEFT_US);
}

/*
 * A shard that is behind sends the last two SYNCs. The first applies the outputs that may have left
 * already, and the second the commit that the other buses apply.
 */
void weft__sync_follow_clock(struct image *image)
{
    const struct weft_cycle *clock = image->clock;
    if (!clock || !image->sends_sync)
        return;
    uint32_t period_us = weft__sync_period_us(image);
    int64_t clock_us = clock->clock_us;
    int64_t due_ns = clock->clock_ns;
    if (clock_us - period_us >= image->next_us)
        send_sync(image, period_us, clock_us - period_us, due_ns - period_us * WEFT_US);
    if (clock_us >= image->next_us)
        send_sync(image, period_us, clock_us, due_ns);
}

/* Drivers hear every SYNC. It begins a cycle here only if this image is not the producer. */
static void on_sync(struct receiver *receiver, const struct weft_frame *frame)
{
    struct image *image = WEFT_CONTAINER_OF(receiver, struct image, sync);
    image->owner.on_sync(image->owner.arg, frame->len > 0 ? frame->data[0] : 0);
    if (image->finished || image->sends_sync)
        return;
    weft__commits_cut_off(image);
    begin_cycle(image, 0);
}

void weft__sync_restart(struct image *image)
{
    uint32_t period_us = weft__sync_period_us(image);
    bool sends = period_us && image->state != WEFT_BOOT_UP && image->state != WEFT_STOPPED;
    weft__inputs_abandon_cycle(image);
    weft__doze_cancel(image);
    if (sends && !image->sends_sync)
        weft__sync_producer_start(&image->producer, image->core, WEFT_COB_SYNC, 0,
                                  image->config->sync_overflow);
    image->sends_sync = sends;
    int64_t clock_us =
        image->clock ? image->clock->clock_us : weft__core_now(image->core) / WEFT_US;
    image->tick_us = 0;
    image->next_us = sends ? weft__next_tick(clock_us, period_us) : 0;
    weft__core_at(image->core, &image->sync_timer,
                  sends && !image->clock ? image->next_us * WEFT_US : WEFT_NEVER);
    weft__sync_replan(image);
    weft__inputs_publish_cycle(image);
    image->unsent = image->had_views;
    weft__commits_reopen(image);
}

void weft__sync_set_clock(struct image *image, struct weft_cycle *clock)
{
    image->clock = clock;
    weft__sync_restart(image);
}

void weft__sync_init(struct image *image)
{
    image->carried_ns = -WEFT_SECOND;
    image->cutoff_ns = WEFT_NEVER;
    image->cutoff.on_expire = on_cutoff;
    image->sync_timer.on_expire = on_timer;
    image->sync.on_frame = on_sync;
    weft__core_listen(image->core, &image->sync, WEFT_COB_SYNC);
}
