/* The calls that give an axis its command, its setpoints and its settings. */
#include <math.h>

#include "canopen/profiles/axis.h"

static bool is_wanted(const struct weft_axis *axis)
{
    return axis->phase >= AXIS_WAITING;
}

static int check_command(const struct weft_axis *axis, uint32_t modes, double value)
{
    if (!weft__mode_in(axis->mode, modes))
        return -ENOTSUP;
    if (!isfinite(value))
        return -EINVAL;
    return !is_wanted(axis) ? -ECANCELED : axis->homing ? -EBUSY : 0;
}

int weft_axis_move_to(struct weft_axis *axis, double position)
{
    double goal = position * axis->to_counts + axis->to_offset;
    int status = check_command(axis, POSITION_MODES, goal);
    if (status == 0)
        weft__motion_command(axis, COMMAND_MOVE, goal);
    return status;
}

/* Where the last target is not known yet, the distance is kept until the axis is ready. */
int weft_axis_move_by(struct weft_axis *axis, double distance)
{
    bool adds = axis->command == COMMAND_MOVE;
    bool relative = !adds || axis->relative;
    double goal = distance * axis->to_counts + (adds ? axis->goal : 0);
    int status = check_command(axis, POSITION_MODES, goal);
    if (status == 0) {
        weft__motion_command(axis, COMMAND_MOVE, goal);
        axis->relative = relative;
    }
    return status;
}

int weft_axis_jog(struct weft_axis *axis, double velocity)
{
    int status = check_command(axis, VELOCITY_MODES | PATH_MODES, velocity);
    if (status == 0)
        weft__motion_command(axis, COMMAND_JOG, velocity);
    return status;
}

int weft_axis_halt(struct weft_axis *axis)
{
    if (!is_wanted(axis))
        return -ECANCELED;
    if (axis->homing) {
        FOR_EACH_SIDE (side, axis) {
            if (side->homing)
                weft__motion_command(side, COMMAND_HALT, 0);
            side->homing = HOMING_NONE;
        }
    }
    weft__motion_command(axis, COMMAND_HALT, 0);
    return 0;
}

int weft_axis_home(struct weft_axis *axis)
{
    bool is_new = weft__call_is_new(&axis->home_mark, axis);
    if (!weft__axis_supports(axis, WEFT_MODE_HM))
        return -ENOTSUP;
    if (!is_wanted(axis))
        return -ECANCELED;
    if (is_new && !axis->homing) {
        weft__motion_command(axis, COMMAND_HOLD, 0);
        axis->homing = HOMING_ASKED;
        weft__axis_read(axis, ITEM(HOMING_METHOD));
    }
    return 0;
}

static int check_setpoint(struct weft_axis *axis, uint32_t modes, double value)
{
    if (!weft__mode_in(axis->mode, modes))
        return -ENOTSUP;
    if (!weft_axis_ready(axis))
        return is_wanted(axis) ? -EAGAIN : -ECANCELED;
    if (weft__axis_fits(axis, value))
        return 0;
    weft__axis_trip_with(axis, WEFT_TRIP_RANGE, "the setpoint %g does not fit the target", value,
                         0);
    return -ERANGE;
}

static int refuse_speed(struct weft_axis *axis, double speed)
{
    weft__axis_trip_with(axis, WEFT_TRIP_SPEED,
                         "a setpoint needs a speed of %g, and the limit is %g; see the axis's "
                         "max_speed",
                         fabs(speed), axis->limits.max_speed);
    return -ERANGE;
}

/* Kept apart, so that the usual path needs no stack frame. */
__attribute__((noinline)) static int set_unsteady_position(struct weft_axis *axis, double demand)
{
    int status = check_setpoint(axis, POSITION_MODES, demand);
    if (status < 0)
        return status;
    if (axis->mode == WEFT_MODE_PP) {
        weft__motion_command(axis, COMMAND_MOVE, demand);
        return 0;
    }
    double step = demand - axis->sent;
    if (fabs(step) > axis->max_step)
        return refuse_speed(axis, step / axis->to_counts * WEFT_SECOND / (double)axis->period_ns);
    weft__motion_command(axis, COMMAND_SETPOINT, 0);
    axis->demand = demand;
    return 0;
}

int weft_axis_set_position(struct weft_axis *axis, double position)
{
    double demand = position * axis->to_counts + axis->to_offset;
    if (!axis->steady || !(fabs(demand - axis->sent) <= axis->max_step))
        return set_unsteady_position(axis, demand);
    axis->demand = demand;
    weft__axis_stage_target(axis);
    return 0;
}

int weft_axis_set_velocity(struct weft_axis *axis, double velocity)
{
    int status = check_setpoint(axis, VELOCITY_MODES, velocity * axis->config.velocity.to_drive);
    if (status == 0 && fabs(velocity) > axis->limits.max_speed)
        return refuse_speed(axis, velocity);
    if (status == 0)
        weft__motion_command(axis, COMMAND_SETPOINT, velocity);
    return status;
}

int weft_axis_set_torque(struct weft_axis *axis, double torque)
{
    double goal = torque * axis->config.torque.to_drive;
    int status = check_setpoint(axis, TORQUE_MODES, goal);
    if (status == 0)
        weft__motion_command(axis, COMMAND_SETPOINT, goal);
    return status;
}

int weft_axis_set_mode(struct weft_axis *axis, enum weft_402_mode mode)
{
    if (mode == WEFT_MODE_HM || !weft__axis_supports(axis, mode))
        return -ENOTSUP;
    if (mode != axis->mode)
        weft__motion_command(axis, COMMAND_HOLD, 0);
    axis->group->pace.known &= mode == axis->mode;
    axis->mode = mode;
    return 0;
}

int weft_axis_set_profile(struct weft_axis *axis, double speed, double acceleration)
{
    if (!isfinite(speed) || !isfinite(acceleration) || speed < 0 || acceleration < 0)
        return -EINVAL;
    if (speed == axis->own_speed && acceleration == axis->own_acceleration)
        return 0;
    weft__axis_unsettle(axis);
    axis->own_speed = speed;
    axis->own_acceleration = acceleration;
    weft__limits_set(axis);
    return 0;
}
