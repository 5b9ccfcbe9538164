/* Carries out an axis's command in its mode. Until the axis is ready, the command only waits. */
#include "canopen/profiles/axis.h"
#include "canopen/profiles/ramp.h"

enum { WINDOWS_PER_SECOND = 100 };

/* The target is latched here, so that it does not creep after a noisy position. */
void weft__motion_begin(struct weft_axis *axis)
{
    axis->demand = axis->sent = (double)axis->position;
    axis->demand_step = axis->rate = 0;
    axis->handshake = HANDSHAKE_IDLE;
    axis->paused = axis->too_fast = false;
    axis->latched = true;
    axis->command_ns = 0;
    weft__following_begin(axis);
}

void weft__motion_end(struct weft_axis *axis)
{
    weft__motion_command(axis, COMMAND_HOLD, 0);
    axis->homing = HOMING_NONE;
}

void weft__motion_command(struct weft_axis *axis, enum axis_command command, double goal)
{
    weft__axis_unsettle(axis);
    if (command == axis->command && goal == axis->goal && !axis->relative)
        return;
    axis->command = command;
    axis->goal = goal;
    axis->relative = axis->arrived = false;
    axis->offer = command == COMMAND_MOVE;
    axis->command_ns = 0;
}

/* Before a change of mode the axis halts, and the command waits for the new mode. */
static enum axis_command command_in_force(const struct weft_axis *axis)
{
    if (!axis->engaged)
        return COMMAND_HOLD;
    return axis->phase == AXIS_STOPPING || axis->homing || axis->mode != axis->sent_mode
               ? COMMAND_HALT
               : axis->command;
}

bool weft__motion_halts(const struct weft_axis *axis)
{
    return command_in_force(axis) == COMMAND_HALT;
}

static bool stands(const struct weft_axis *axis, int64_t halted_ns)
{
    if (weft__mode_in(axis->sent_mode, TORQUE_MODES))
        return halted_ns > axis->lag_ns;
    if (axis->demand_step != 0 || axis->rate != 0 || halted_ns <= axis->lag_ns)
        return false;
    if (weft__mode_in(axis->sent_mode, CYCLIC_MODES | MODE_BIT(HM))) /* Bit 10 does not tell. */
        return !axis->has_position || axis->travel.calm >= 2;
    return weft__drive_stands(axis->statusword, weft__axis_travel(axis));
}

bool weft__motion_has_stopped(const struct weft_axis *axis)
{
    return stands(axis, axis->phase_ns) && !axis->paused && !axis->handshake;
}

bool weft__motion_is_in_window(const struct weft_axis *axis)
{
    uint32_t window = axis->values[ITEM_WINDOW];
    double fallback = axis->limits.speed * fabs(axis->to_counts) / WINDOWS_PER_SECOND;
    return fabs((double)axis->position - round(axis->goal)) <=
           (window && window != UINT32_MAX ? window : fallback);
}

void weft__motion_observe(struct weft_axis *axis)
{
    axis->command_ns += weft__axis_cycle_ns(axis);
    if (axis->statusword & WEFT_STATUS_ERROR && weft__mode_in(axis->sent_mode, POSITION_MODES)) {
        weft__axis_trip(axis, WEFT_TRIP_FOLLOWING, "the drive reports a following error");
        return;
    }
    if (weft__mode_in(axis->sent_mode, PATH_MODES))
        weft__following_observe(axis);
    if (weft__mode_in(axis->sent_mode, TORQUE_MODES))
        weft__limits_watch_speed(axis);
    if (axis->sent_mode == WEFT_MODE_PP)
        weft__pp_observe(axis, weft__motion_halts(axis) &&
                                   stands(axis, axis->phase == AXIS_STOPPING ? axis->phase_ns
                                                                             : axis->command_ns));
    if (axis->command == COMMAND_HALT)
        axis->arrived |= stands(axis, axis->command_ns);
    else if (command_in_force(axis) == COMMAND_MOVE && axis->sent_mode != WEFT_MODE_PP)
        axis->arrived |= !axis->relative && axis->demand == axis->goal && axis->demand_step == 0 &&
                         axis->travel.calm >= 2 && weft__motion_is_in_window(axis);
}

static void advance_path(struct weft_axis *axis, enum axis_command command, double seconds)
{
    const struct limits *limits = &axis->limits;
    double scale = fabs(axis->to_counts) * seconds;
    double change = limits->acceleration * scale * seconds;
    double step = 0;
    if (command == COMMAND_MOVE) {
        step = weft__ramp_to_point(axis->demand_step, axis->goal - axis->sent,
                                   limits->speed * scale, change);
    } else {
        double velocity = command == COMMAND_JOG ? axis->goal * axis->to_counts * seconds : 0;
        double longest = limits->max_speed * scale;
        step =
            weft__ramp_towards(axis->demand_step, fmin(fmax(velocity, -longest), longest), change);
    }
    double demand = axis->sent + step;
    if (command == COMMAND_MOVE && fabs(axis->goal - demand) < change * 1e-6)
        demand = axis->goal;
    if (weft__axis_fits(axis, demand))
        axis->demand = demand;
    else
        weft__axis_trip_with(axis, WEFT_TRIP_RANGE, "the position %g does not fit the target",
                             demand, 0);
}

/* In pv and vl the drive has the ramp. A halt also zeroes the target, which no drive ignores. */
static void advance_velocity(struct weft_axis *axis, enum axis_command command, double seconds)
{
    double scale = axis->config.velocity.to_drive;
    double most = axis->limits.max_speed;
    double wanted = 0;
    if (command == COMMAND_JOG || command == COMMAND_SETPOINT)
        wanted = fmin(fmax(axis->goal, -most), most) * scale;
    if (!weft__axis_fits(axis, wanted))
        weft__axis_trip_with(axis, WEFT_TRIP_RANGE, "the velocity %g does not fit the target",
                             axis->goal, 0);
    else if (axis->sent_mode == WEFT_MODE_CSV && command != COMMAND_SETPOINT)
        axis->rate = weft__ramp_towards(axis->rate, wanted,
                                        axis->limits.acceleration * fabs(scale) * seconds);
    else
        axis->rate = wanted;
}

void weft__motion_advance(struct weft_axis *axis, int64_t elapsed_ns)
{
    enum axis_command command = command_in_force(axis);
    double seconds = (double)elapsed_ns / WEFT_SECOND;
    if (command == COMMAND_MOVE && axis->relative) {
        bool abandoned = axis->paused || axis->handshake; /* A pp target that a halt has ended. */
        axis->goal += abandoned ? (double)axis->position : axis->demand;
        axis->relative = false;
    }
    if (axis->sent_mode == WEFT_MODE_PP)
        weft__pp_advance(axis, command == COMMAND_MOVE);
    else if (weft__mode_in(axis->sent_mode, VELOCITY_MODES))
        advance_velocity(axis, command, seconds);
    else if (weft__mode_in(axis->sent_mode, TORQUE_MODES))
        axis->rate = command == COMMAND_SETPOINT ? axis->goal : 0;
    else if (weft__mode_in(axis->sent_mode, PATH_MODES) && elapsed_ns && command > COMMAND_SETPOINT)
        advance_path(axis, command, seconds);
}

uint16_t weft__motion_bits(const struct weft_axis *axis)
{
    uint16_t halt = weft__motion_halts(axis) ? WEFT_CONTROL_HALT : 0;
    switch (axis->sent_mode) {
    case WEFT_MODE_PP:
        return weft__pp_bits(axis);
    case WEFT_MODE_VL:
        return WEFT_CONTROL_VL_RUN | halt;
    case WEFT_MODE_PV:
    case WEFT_MODE_TQ:
        return halt;
    case WEFT_MODE_HM:
        return axis->homing == HOMING_RUNNING ? WEFT_CONTROL_START : 0;
    case WEFT_MODE_IP:
        return WEFT_CONTROL_START;
    default:
        return 0;
    }
}
