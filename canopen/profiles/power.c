/*
 * The power state machine of CiA 402, from the master's side. An axis goes down the list of its
 * phases to AXIS_RUNNING, and for another mode from AXIS_STOPPING back to AXIS_DESCENDING.
 */
#include "canopen/profiles/axis.h"

#define FIRST_BOOT_TIMEOUT_NS (30 * WEFT_SECOND)
#define RESET_TIMEOUT_NS (500 * WEFT_MS)
/* How long a drive that is not enabled may show no mode, or another. Some do until they are. */
#define NO_MODE_PAUSE_NS (200 * WEFT_MS)
#define OTHER_MODE_PAUSE_NS WEFT_SECOND

enum { MAX_RESETS = 3, COMMAND_BITS = 0x0F };

void weft__power_enter(struct weft_axis *axis, enum axis_phase phase)
{
    weft__axis_unsettle(axis);
    axis->phase = phase;
    axis->phase_ns = 0;
    if (phase < AXIS_WAITING)
        weft__motion_end(axis);
}

void weft__axis_trip_with(struct weft_axis *axis, enum weft_trip cause, const char *text,
                          double first, double second)
{
    if (axis->phase < AXIS_WAITING)
        return;
    axis->group->culprit = axis;
    axis->group->trial = 0;
    axis->group->reflex = axis->line->axes->count + 1;
    FOR_EACH_MATE (member, axis) {
        weft__power_enter(member, AXIS_TRIPPED);
        member->trip.cause = cause == WEFT_TRIP_QUICK_STOP ? cause : WEFT_TRIP_GROUP;
    }
    axis->trip = (struct trip){cause, text, {first, second}, ITEMS, 0};
}

void weft__axis_trip(struct weft_axis *axis, enum weft_trip cause, const char *text)
{
    weft__axis_trip_with(axis, cause, text, 0, 0);
}

static bool is_faulted(const struct weft_axis *axis)
{
    return axis->state == WEFT_402_FAULT || axis->state == WEFT_402_FAULT_REACTION;
}

/* Bit 7 is low and then high for long enough that no drive can miss the edge. */
static void step_reset(struct weft_axis *axis)
{
    if (!axis->reset)
        return;
    axis->reset_ns += weft__axis_cycle_ns(axis);
    bool low = axis->reset == RESET_LOW;
    if (!axis->present || axis->state == WEFT_402_FAULT_REACTION) {
        int64_t limit_ns = axis->was_present ? STATE_TIMEOUT_NS : FIRST_BOOT_TIMEOUT_NS;
        axis->reset = axis->reset_ns < limit_ns ? RESET_LOW : RESET_NONE;
    } else if (!is_faulted(axis)) {
        axis->reset = RESET_NONE;
    } else if (axis->reset_ns > axis->lag_ns + (low ? 0 : RESET_TIMEOUT_NS)) {
        axis->reset = low ? RESET_HIGH : ++axis->resets < MAX_RESETS ? RESET_LOW : RESET_NONE;
        axis->reset_ns = 0;
    }
}

static enum weft_402_mode next_mode(const struct weft_axis *axis)
{
    return axis->homing ? WEFT_MODE_HM : axis->mode;
}

static void select_mode(struct weft_axis *axis)
{
    if (!weft__axis_supports(axis, next_mode(axis))) {
        weft__axis_trip_with(axis, WEFT_TRIP_REFUSED, "the drive's 6502 does not list mode %g",
                             next_mode(axis), 0);
        return;
    }
    if (axis->homing && axis->readable & ITEM(HOMING_METHOD) && !axis->values[ITEM_HOMING_METHOD]) {
        weft__axis_trip(axis, WEFT_TRIP_HOMING, "the drive's 6098 has no method; set it under sdo");
        return;
    }
    if (!weft__mode_in(axis->sent_mode, POSITION_MODES))
        axis->demand = (double)axis->position;
    axis->sent_mode = next_mode(axis);
    weft__axis_write(axis, ITEM_MODE, (uint32_t)axis->sent_mode);
    weft__limits_set(axis);
    if (!weft__is_mapped(&axis->inputs[IN_MODE]))
        axis->shown_mode = WEFT_MODE_NONE;
    weft__power_enter(axis, AXIS_SELECTING);
}

/* A drive without 6061 is taken at its word. One that has it in no TPDO is asked. */
static bool shows_mode(struct weft_axis *axis)
{
    if (!(axis->readable & ITEM(MODE_DISPLAY)))
        return axis->phase_ns > axis->lag_ns;
    if (axis->shown_mode != (int)axis->sent_mode && !weft__is_mapped(&axis->inputs[IN_MODE]) &&
        !axis->pending)
        weft__axis_read(axis, ITEM(MODE_DISPLAY));
    return axis->shown_mode == (int)axis->sent_mode;
}

static bool switches_enabled(const struct weft_axis *axis)
{
    return axis->config.switching_state == WEFT_SWITCHING_ENABLED;
}

static bool is_at_switching_state(const struct weft_axis *axis)
{
    enum weft_switching_state limit = axis->config.switching_state;
    return axis->state == WEFT_402_DISABLED || switches_enabled(axis) ||
           (axis->state == WEFT_402_READY && limit >= WEFT_SWITCHING_READY) ||
           (axis->state == WEFT_402_SWITCHED_ON && limit >= WEFT_SWITCHING_ON);
}

/* Whether the drive is to be in Operation enabled, and has been. */
static bool must_be_enabled(const struct weft_axis *axis)
{
    return axis->phase >= AXIS_CONFIRMING ||
           (axis->phase <= AXIS_SELECTING &&
            (axis->control & COMMAND_BITS) == WEFT_CONTROL_ENABLE && switches_enabled(axis));
}

/* A call on trial changes nothing before it has had a cycle in which to be repeated. */
static bool is_still_tripped(const struct weft_axis *axis)
{
    return axis->group->trial && axis->line->axes->count <= axis->group->trial + 1;
}

/* A drive that is found enabled is taken down first, since its old targets may still act. */
static void step_waiting(struct weft_axis *axis)
{
    if (!axis->present || axis->reset || axis->pending || axis->line->stalled ||
        is_still_tripped(axis))
        return;
    if (is_faulted(axis))
        weft__axis_trip(axis, WEFT_TRIP_FAULT, "the drive is in fault");
    else if (axis->state == WEFT_402_DISABLED || axis->state == WEFT_402_READY ||
             axis->state == WEFT_402_SWITCHED_ON)
        weft__power_enter(axis, AXIS_DESCENDING);
}

/* A drive that is enabled in an earlier mode obeys the target that was left there. */
static void step_selecting(struct weft_axis *axis)
{
    if (axis->pending & ITEM(MODE) || axis->phase_ns == 0)
        return;
    int64_t pause_ns = axis->shown_mode ? OTHER_MODE_PAUSE_NS : NO_MODE_PAUSE_NS;
    if (must_be_enabled(axis)) {
        weft__power_enter(axis, AXIS_CONFIRMING);
    } else if (!(axis->pending & ITEM(MODE_DISPLAY)) &&
               (shows_mode(axis) || axis->phase_ns > axis->lag_ns + pause_ns)) {
        weft__axis_neutralise(axis, axis->shown_mode);
        weft__power_enter(axis, AXIS_SWITCHING_ON);
    }
}

static void step_running(struct weft_axis *axis)
{
    if (weft__is_mapped(&axis->inputs[IN_MODE]) && axis->shown_mode != (int)axis->sent_mode)
        weft__axis_trip_with(axis, WEFT_TRIP_DROPPED, "the drive has changed to mode %g by itself",
                             axis->shown_mode, 0);
    else if (!axis->engaged)
        return;
    else if (axis->sent_mode == WEFT_MODE_HM)
        weft__homing_step(axis);
    else
        weft__motion_observe(axis);
    if (axis->phase == AXIS_RUNNING && next_mode(axis) != axis->sent_mode)
        weft__power_enter(axis, AXIS_STOPPING);
    if (axis->phase == AXIS_STOPPING && weft__motion_has_stopped(axis))
        weft__power_enter(axis, AXIS_DESCENDING);
}

/* The step from Switched on to Operation enabled is the group's to take. */
static void step_phase(struct weft_axis *axis)
{
    if (axis->phase >= AXIS_RUNNING)
        step_running(axis);
    if (axis->phase == AXIS_WAITING)
        step_waiting(axis);
    if (axis->phase == AXIS_DESCENDING && is_at_switching_state(axis) && !axis->pending)
        select_mode(axis);
    if (axis->phase == AXIS_SELECTING)
        step_selecting(axis);
    if (axis->phase == AXIS_ENABLING && axis->state == WEFT_402_ENABLED) {
        weft__motion_begin(axis);
        weft__power_enter(axis, AXIS_CONFIRMING);
    }
    if (axis->phase == AXIS_CONFIRMING && shows_mode(axis) && !axis->pending) {
        weft__motion_begin(axis);
        weft__power_enter(axis, AXIS_RUNNING);
    }
}

/*
 * A mate that holds the group up has a limit of its own, and so has an errand, once the bus has
 * room for it. Braking takes what it takes.
 */
static void check_time(struct weft_axis *axis)
{
    int64_t limit_ns = axis->was_present ? STATE_TIMEOUT_NS : FIRST_BOOT_TIMEOUT_NS;
    if (axis->phase == AXIS_RUNNING || weft__axis_is_switched_on(axis) ||
        (axis->present && axis->pending & ~ITEM(MODE_DISPLAY)) ||
        (axis->phase == AXIS_STOPPING && axis->has_position && !axis->travel.calm &&
         weft__mode_in(axis->sent_mode, CYCLIC_MODES)))
        axis->phase_ns = 0;
    if (axis->phase_ns > limit_ns + axis->lag_ns)
        weft__axis_trip_with(axis, WEFT_TRIP_TIMEOUT, weft__axis_awaited(axis), axis->sent_mode,
                             axis->shown_mode);
}

void weft__power_step(struct weft_axis *axis)
{
    axis->phase_ns += weft__axis_cycle_ns(axis);
    step_reset(axis);
    if (axis->phase < AXIS_WAITING)
        return;
    if (axis->phase > AXIS_WAITING && is_faulted(axis))
        weft__axis_trip(axis, WEFT_TRIP_FAULT, "the drive is in fault");
    else if (axis->phase > AXIS_WAITING && must_be_enabled(axis) && axis->state != WEFT_402_ENABLED)
        weft__axis_trip(axis, WEFT_TRIP_DROPPED, "the drive has left Operation enabled by itself");
    else if (axis->phase >= AXIS_SELECTING && axis->limits.refusal)
        weft__axis_trip(axis, WEFT_TRIP_REFUSED, axis->limits.refusal);
    step_phase(axis);
    if (axis->phase >= AXIS_WAITING)
        check_time(axis);
}

/* Once begun, a quick stop is seen through. */
static uint16_t off_command(const struct weft_axis *axis)
{
    if (axis->state == WEFT_402_ENABLED && axis->control == WEFT_CONTROL_QUICK_STOP)
        return WEFT_CONTROL_QUICK_STOP;
    return weft__drive_off_command(axis->statusword, weft__axis_travel(axis));
}

static uint16_t switching_command(const struct weft_axis *axis)
{
    if (must_be_enabled(axis))
        return WEFT_CONTROL_ENABLE;
    if (axis->state == WEFT_402_ENABLED || axis->config.switching_state == WEFT_SWITCHING_DISABLED)
        return axis->state == WEFT_402_ENABLED ? WEFT_CONTROL_SWITCH_ON
                                               : WEFT_CONTROL_DISABLE_VOLTAGE;
    return axis->config.switching_state == WEFT_SWITCHING_READY || axis->state == WEFT_402_DISABLED
               ? WEFT_CONTROL_SHUTDOWN
               : WEFT_CONTROL_SWITCH_ON;
}

uint16_t weft__power_command(const struct weft_axis *axis)
{
    if (axis->reset == RESET_HIGH)
        return WEFT_CONTROL_FAULT_RESET;
    if (axis->phase < AXIS_WAITING && axis->present && axis->state == WEFT_402_ENABLED &&
        axis->phase_ns > STATE_TIMEOUT_NS) /* The drive obeys nothing gentler. */
        return WEFT_CONTROL_DISABLE_VOLTAGE;
    switch (axis->phase) {
    case AXIS_OFF:
    case AXIS_WAITING:
        return axis->present && !is_still_tripped(axis) ? off_command(axis)
                                                        : WEFT_CONTROL_QUICK_STOP;
    case AXIS_TRIPPED:
        return WEFT_CONTROL_QUICK_STOP;
    case AXIS_DESCENDING:
    case AXIS_SELECTING:
        return switching_command(axis);
    case AXIS_SWITCHING_ON:
        return axis->state == WEFT_402_READY || axis->state == WEFT_402_SWITCHED_ON
                   ? WEFT_CONTROL_SWITCH_ON
                   : WEFT_CONTROL_SHUTDOWN;
    case AXIS_ENABLING:
    case AXIS_CONFIRMING:
        return WEFT_CONTROL_ENABLE;
    default:
        return WEFT_CONTROL_ENABLE | weft__motion_bits(axis);
    }
}

void weft_axis_reset(struct weft_axis *axis)
{
    if (!weft__call_is_new(&axis->reset_mark, axis) || axis->phase > AXIS_WAITING || axis->reset)
        return;
    axis->reset = RESET_LOW;
    axis->reset_ns = axis->resets = 0;
}
