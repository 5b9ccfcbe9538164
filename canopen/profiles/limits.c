/*
 * The speed, acceleration and speed limit of an axis: the program's, else the file's, else the
 * drive's. The drive's values are in its velocity units, and Weft's own in counts.
 */
#include <math.h>

#include "canopen/profiles/axis.h"

/* In counts per second. The ceilings keep out those of a drive's values that mean "no limit". */
enum { DEFAULT_SPEED = 10000, SPEED_CEILING = 100000, MAX_SPEED_CEILING = 1000000 };
enum { DEFAULT_RAMPS_PER_SECOND = 10 };
enum { PER_MINUTE = 0x47 }; /* In bits 8 to 15 of 60A9. */

static double first_of(double first, double second, double third)
{
    return first != 0 ? first : second != 0 ? second : third;
}

static double velocity_scale(const struct weft_axis *axis)
{
    return fabs(axis->config.velocity.to_drive);
}

/* One of the drive's velocities or accelerations, in the axis's units. 0 if it has none. */
static double own(const struct weft_axis *axis, enum item item)
{
    return axis->values[item] / velocity_scale(axis);
}

/*
 * Counts per second, in the axis's units. An axis that is led by velocities may have no
 * `counts_per_unit`, so there the figure also holds for the drive's velocity units.
 */
static double from_counts(const struct weft_axis *axis, int mode, double counts)
{
    double scale = fabs(axis->to_counts);
    return counts / (weft__mode_in(mode, PATH_MODES) ? scale : fmax(scale, velocity_scale(axis)));
}

/* Whether the drive counts in rpm, and the file has not said how many of those make a unit. */
static bool lacks_velocity_scale(const struct weft_axis *axis)
{
    return !axis->has_velocity_scale &&
           (axis->sent_mode == WEFT_MODE_VL ||
            (uint8_t)(axis->values[ITEM_VELOCITY_UNIT] >> 8) == PER_MINUTE);
}

static double default_speed(const struct weft_axis *axis, int mode)
{
    return fmin(first_of(own(axis, ITEM_SPEED), from_counts(axis, mode, DEFAULT_SPEED), 0),
                from_counts(axis, mode, SPEED_CEILING));
}

/* Under a torque nothing else bounds the speed, so the ceiling is the lower one. A 607F in rpm that
 * cannot be converted is passed over. */
static double default_max_speed(const struct weft_axis *axis, int mode)
{
    double drives = first_of(own(axis, ITEM_MAX_SPEED), INFINITY, 0);
    if (weft__mode_in(mode, TORQUE_MODES))
        return fmin(lacks_velocity_scale(axis) ? INFINITY : drives,
                    from_counts(axis, mode, SPEED_CEILING));
    return weft__mode_in(mode, CYCLIC_MODES)
               ? fmin(drives, from_counts(axis, mode, MAX_SPEED_CEILING))
               : INFINITY;
}

static struct pace pace_of(struct weft_axis *axis)
{
    bool shared = !axis->config.independent;
    if (shared && axis->group->pace.known)
        return axis->group->pace;
    struct pace pace = {INFINITY, INFINITY, .known = true};
    FOR_EACH_SIDE (side, axis) {
        pace.speed = fmin(pace.speed, default_speed(side, side->mode));
        pace.acceleration =
            fmin(pace.acceleration, first_of(own(side, ITEM_ACCELERATION), INFINITY, 0));
        for (enum item item = ITEM_SPEED; item <= ITEM_DECELERATION; item++)
            pace.differs |= own(side, item) != own(axis, item);
    }
    if (shared)
        axis->group->pace = pace;
    return pace;
}

bool weft__limits_misread_velocity(const struct weft_axis *axis)
{
    return lacks_velocity_scale(axis) && fabs(axis->to_counts) != 1;
}

static const char needs_scale[] = "the drive takes velocities in rpm; give the axis a "
                                  "velocity_scale, which is 60 for units of one turn";

/* A drive keeps its own profile, unless that is 0 or the program or the file has another. */
static void write_profile(struct weft_axis *axis, enum item item, uint32_t modes, bool given,
                          double value)
{
    bool lacks =
        !axis->values[item] && (axis->known >> item & 1 ||
                                weft__is_mapped(&axis->outputs[OUT_SPEED + (item - ITEM_SPEED)]));
    bool replaces = weft__mode_in(axis->sent_mode, modes) && (given || lacks);
    if (replaces && (given ? weft__limits_misread_velocity(axis)
                           : item == ITEM_SPEED && lacks_velocity_scale(axis))) {
        axis->limits.refusal = needs_scale;
        replaces = false;
    }
    double raw = fmin(fmax(round(value * velocity_scale(axis)), 1), INT32_MAX);
    weft__axis_write(axis, item, replaces ? (uint32_t)raw : axis->values[item]);
}

static const char *refusal_of_mode(const struct weft_axis *axis)
{
    if (weft__mode_in(axis->sent_mode, VELOCITY_MODES) && weft__limits_misread_velocity(axis))
        return needs_scale;
    if (weft__mode_in(axis->sent_mode, TORQUE_MODES) &&
        !weft__is_mapped(&axis->inputs[IN_POSITION]) &&
        !weft__is_mapped(&axis->inputs[IN_VELOCITY]))
        return "a torque mode needs 6064 or 606C in a TPDO, to keep to max_speed";
    return NULL;
}

void weft__limits_set(struct weft_axis *axis)
{
    const struct weft_axis_config *config = &axis->config;
    struct limits *limits = &axis->limits;
    int mode = axis->sent_mode;
    double counts = fabs(axis->to_counts);
    limits->max_speed = first_of(config->max_speed, default_max_speed(axis, mode), 0);
    /* A `speed` below the drive's usual one, or below Weft's, does not narrow the tolerance. */
    weft__following_set_tolerance(
        axis, fmax(fmax(default_speed(axis, mode), config->speed) * counts, DEFAULT_SPEED));
    axis->max_step = limits->max_speed * counts * (double)axis->period_ns / WEFT_SECOND + 1;
    limits->refusal = refusal_of_mode(axis);
    if (axis->phase <= AXIS_WAITING)
        return;
    struct pace pace = pace_of(axis);
    limits->speed = fmin(first_of(axis->own_speed, config->speed, pace.speed), limits->max_speed);
    double steepest = limits->speed * DEFAULT_RAMPS_PER_SECOND;
    limits->acceleration =
        first_of(axis->own_acceleration, config->acceleration, fmin(pace.acceleration, steepest));
    bool ramp_given = axis->own_acceleration != 0 || config->acceleration != 0 || pace.differs;
    uint32_t ramped = MODE_BIT(PP) | MODE_BIT(PV);
    write_profile(axis, ITEM_SPEED, MODE_BIT(PP),
                  axis->own_speed != 0 || config->speed != 0 || pace.differs ||
                      own(axis, ITEM_SPEED) > limits->max_speed,
                  limits->speed);
    write_profile(axis, ITEM_ACCELERATION, ramped, ramp_given, limits->acceleration);
    write_profile(axis, ITEM_DECELERATION, ramped, ramp_given, limits->acceleration);
}

/*
 * The position tells the speed where it can, since the unit of 606C may be unknown. One count of a
 * step is rounding, and one sample alone may be too fast because the one before it came late.
 */
void weft__limits_watch_speed(struct weft_axis *axis)
{
    bool by_position =
        axis->cyclic >> IN_POSITION & 1 || !weft__is_mapped(&axis->inputs[IN_VELOCITY]);
    if (by_position && axis->unmoved_ns) /* No position has come in this cycle. */
        return;
    double speed = by_position ? (fabs((double)axis->step) - 1) * fabs(axis->from_counts) *
                                     WEFT_SECOND / (double)axis->step_ns
                               : fabs(weft_axis_velocity(axis));
    bool was_too_fast = axis->too_fast;
    axis->too_fast = speed > axis->limits.max_speed;
    if (was_too_fast && axis->too_fast)
        weft__axis_trip_with(axis, WEFT_TRIP_SPEED,
                             "it runs at %g under its torque, and the limit is %g; see the axis's "
                             "max_speed",
                             speed, axis->limits.max_speed);
}
