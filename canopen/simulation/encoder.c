/*
 * A simulated absolute encoder (CiA 406). A script turns the shaft by setting the position, and
 * spins it by setting the speed. The shaft stays where it is through resets. 6501
 * and 6502 give its native range, 6500 shows 6000, and 6509 the offset that a preset has made.
 */
#include <math.h>

#include <weft/indices.h>

#include "canopen/simulation/device.h"

enum {
    OPERATING_PARAMETERS = 0x6000,
    STEPS_PER_TURN = 0x6001,
    TOTAL_RANGE = 0x6002,
    PRESET = 0x6003,
    POSITION = 0x6004,
    SPEED = 0x6030,
    CYCLE_TIME = 0x6200, /* The same as the event timer of TPDO 1. */
    OPERATING_STATUS = 0x6500,
    NATIVE_STEPS_PER_TURN = 0x6501,
    TURNS = 0x6502,
    OFFSET = 0x6509,
};

/* Bits of 6000. */
enum { REVERSED = 1 << 0, SCALED = 1 << 2 };

#define UINT32_SPAN 4294967296.0

struct encoder {
    double shaft;  /* In native steps. */
    double speed;  /* Of the shaft, per second. */
    double offset; /* What the preset has added to the position. */
    int64_t shown; /* In 6004. */
};

static struct encoder *encoder_of(struct weft_sim *sim)
{
    return (struct encoder *)(void *)sim->state;
}

static size_t fit(const struct weft_dict *dict, unsigned profile)
{
    const struct weft_entry *position = weft__sim_find(dict, POSITION, 0);
    bool may_be =
        profile == PROFILE_ENCODER || (profile == PROFILE_NONE && weft__sim_find(dict, PRESET, 0));
    return may_be && position && position->size == sizeof(uint32_t) ? sizeof(struct encoder) : 0;
}

static double amount(const struct weft_sim *sim, unsigned index)
{
    return (double)weft__sim_value(sim, index, 0, 0);
}

static bool has(const struct weft_sim *sim, unsigned parameter)
{
    return weft__sim_value(sim, OPERATING_PARAMETERS, 0, 0) & parameter;
}

/* Steps of the position per native step. */
static double scale_of(const struct weft_sim *sim)
{
    double native = amount(sim, NATIVE_STEPS_PER_TURN);
    double steps = has(sim, SCALED) ? amount(sim, STEPS_PER_TURN) : 0;
    return (has(sim, REVERSED) ? -1 : 1) * (native > 0 && steps > 0 ? steps / native : 1);
}

/* Where the position wraps. */
static double range_of(const struct weft_sim *sim)
{
    double range = has(sim, SCALED) ? amount(sim, TOTAL_RANGE) : 0;
    if (range <= 0)
        range = round(amount(sim, NATIVE_STEPS_PER_TURN) * fabs(scale_of(sim))) *
                fmax(amount(sim, TURNS), 1);
    return range > 0 && range < UINT32_SPAN ? range : UINT32_SPAN;
}

static double steps_of(struct weft_sim *sim)
{
    return round(encoder_of(sim)->shaft * scale_of(sim));
}

/* A PDO with an event timer goes by that alone, and one without it goes at each change. */
static void publish(struct weft_sim *sim)
{
    struct encoder *encoder = encoder_of(sim);
    bool is_timed = weft__sim_value(sim, WEFT_INDEX_TPDO, WEFT_SUB_EVENT_TIMER, 0) != 0;
    int (*show)(struct weft_node *, const struct weft_entry *, int64_t) =
        is_timed ? weft_node_set_quietly : weft_node_set;
    const struct weft_entry *entry = weft__sim_entry(sim, POSITION, 0);
    double range = range_of(sim);
    double position = steps_of(sim) + encoder->offset;
    position -= range * floor(position / range);
    show(sim->node, entry, weft_raw_to_int(entry->type, (uint32_t)position));
    encoder->shown = weft_node_get(sim->node, entry);
    show(sim->node, weft__sim_entry(sim, SPEED, 1), llround(encoder->speed * scale_of(sim)));
    weft__sim_show(sim, weft__sim_entry(sim, OFFSET, 0), (int64_t)encoder->offset);
    weft__sim_show(sim, weft__sim_entry(sim, OPERATING_STATUS, 0),
                   weft__sim_value(sim, OPERATING_PARAMETERS, 0, 0));
}

static void turn_to(struct weft_sim *sim, int64_t position)
{
    encoder_of(sim)->shaft = ((double)(uint32_t)position - encoder_of(sim)->offset) / scale_of(sim);
}

/* Follows a position that the application has written. */
static void follow_application(struct weft_sim *sim)
{
    int64_t position = weft__sim_value(sim, POSITION, 0, 0);
    if (position != encoder_of(sim)->shown)
        turn_to(sim, position);
}

static bool set(struct weft_sim *sim, const struct weft_entry *entry, int64_t value)
{
    if (entry->index == POSITION)
        turn_to(sim, value);
    else if (entry->index == SPEED && entry->sub == 1)
        encoder_of(sim)->speed = (double)value / scale_of(sim);
    else
        return false;
    return true;
}

static void reset(struct weft_sim *sim)
{
    encoder_of(sim)->shown = weft__sim_value(sim, POSITION, 0, 0);
}

/* Of 6200 and 1800:05, the one that has been written wins, and otherwise the one that is not 0. */
static void match_timers(struct weft_sim *sim, const struct weft_entry *written)
{
    const struct weft_entry *cycle = weft__sim_entry(sim, CYCLE_TIME, 0);
    const struct weft_entry *timer = weft__sim_entry(sim, WEFT_INDEX_TPDO, WEFT_SUB_EVENT_TIMER);
    if (!cycle || !timer)
        return;
    int64_t cycle_ms = weft_node_get(sim->node, cycle);
    int64_t timer_ms = weft_node_get(sim->node, timer);
    if (cycle_ms == timer_ms)
        return;
    if (written == cycle || (written != timer && cycle_ms))
        weft_node_set(sim->node, timer, cycle_ms);
    else
        weft_node_set(sim->node, cycle, timer_ms);
}

static bool step(struct weft_sim *sim, double seconds, bool at_sync)
{
    (void)at_sync;
    struct encoder *encoder = encoder_of(sim);
    follow_application(sim);
    encoder->shaft += encoder->speed * seconds;
    publish(sim);
    return encoder->speed != 0;
}

static bool on_written(struct weft_sim *sim, const struct weft_entry *entry)
{
    match_timers(sim, entry);
    follow_application(sim);
    if (entry && entry->index == PRESET)
        encoder_of(sim)->offset = amount(sim, PRESET) - steps_of(sim);
    return step(sim, 0, false);
}

const struct model weft__encoder_model = {fit, reset, step, on_written, .set = set};
