/*
 * Keeps the sides of a rigid gantry together while each drive homes by itself. They begin in one
 * commit, and the group trips if their travel parts by more than squaring the gantry should need.
 */
#include <math.h>

#include "canopen/profiles/axis.h"

/* Without a `homing_skew`, a side may be behind by this time, and a few samples, at its speed. */
#define SKEW_NS (200 * WEFT_MS)
enum { SKEW_SAMPLES = 4 };

/* A change of position that is this many times as fast as those before and after it is no motion.
 */
enum { JUMP_RATIO = 4 };

static struct weft_axis *side_from(struct weft_axis *member)
{
    while (member && member->config.independent)
        member = member->mate;
    return member;
}

struct weft_axis *weft__first_side(struct weft_axis *axis)
{
    return axis->config.independent ? axis : side_from(axis->group->first);
}

struct weft_axis *weft__next_side(const struct weft_axis *side)
{
    return side->config.independent ? NULL : side_from(side->mate);
}

/*
 * Homing makes 6064 jump, and drives differ on when: at the start, at the switch or at the end. So
 * a jump is told by its speed, and each change counts only once the next one is known.
 */
void weft__sides_note_step(struct weft_axis *axis)
{
    struct odometer *odometer = &axis->odometer;
    if (axis->unmoved_ns) /* No position has come in this cycle. */
        return;
    odometer->idle_ns += axis->step_ns;
    if (!axis->step)
        return;
    double step = axis->step * axis->from_counts;
    double size = fabs(odometer->last);
    double speed = size > 0 ? size / (double)odometer->gap_ns : 0;
    double next_speed = fabs(step) / (double)axis->step_ns;
    if (size > 0 && speed <= JUMP_RATIO * fmax(odometer->before, next_speed)) {
        double samples = SKEW_SAMPLES + (double)SKEW_NS / (double)odometer->last_ns;
        odometer->slack = fmax(odometer->slack, size * samples);
        odometer->travel += odometer->last;
        odometer->before = speed;
    }
    odometer->last = step;
    odometer->last_ns = odometer->idle_ns;
    odometer->gap_ns = axis->step_ns;
    odometer->idle_ns = 0;
}

/* The time by which missed TPDOs have put a side's `travel` further behind than usual. */
static int64_t unseen_ns(const struct weft_axis *side)
{
    return side->unmoved_ns + side->odometer.gap_ns - weft__axis_cycle_ns(side);
}

static void watch(struct weft_axis *axis)
{
    double low = INFINITY, high = -INFINITY, given = INFINITY, slack = 0, speed = 0, late_ns = 0;
    FOR_EACH_SIDE (side, axis) {
        if (side->homing < HOMING_RUNNING)
            continue;
        low = fmin(low, side->odometer.travel);
        high = fmax(high, side->odometer.travel);
        slack = fmax(slack, side->odometer.slack);
        speed = fmax(speed, side->odometer.before);
        late_ns = fmax(late_ns, (double)unseen_ns(side));
        given = side->config.homing_skew != 0 ? fmin(given, side->config.homing_skew) : given;
    }
    double allowed = isfinite(given) ? given : slack;
    if (high - low > allowed + speed * late_ns)
        weft__axis_trip_with(axis, WEFT_TRIP_HOMING,
                             "the group's axes have parted by %g in homing, and the limit is %g; "
                             "see the keys homing_skew and independent",
                             high - low, allowed);
}

static void start(struct weft_axis *axis)
{
    unsigned sides = 0, asked = 0, located = 0, moving = 0;
    FOR_EACH_SIDE (side, axis) {
        if (side->homing && !weft__homing_is_prepared(side))
            return;
        sides++;
        asked += side->homing != HOMING_NONE;
        located += side->has_position;
        moving += side->homing && !weft__homing_is_in_place(side);
    }
    if (moving && asked < sides)
        weft__axis_trip(axis, WEFT_TRIP_HOMING,
                        "homing it alone would rack a gantry; home its whole group at once, or "
                        "give it independent: true");
    else if (moving && sides > 1 && located < sides)
        weft__axis_trip(axis, WEFT_TRIP_HOMING,
                        "the sides of a gantry need 6064 in a TPDO to home; map that, or give "
                        "them independent: true");
    FOR_EACH_SIDE (side, axis) {
        side->odometer = (struct odometer){0};
        if (side->homing) /* A trip has ended that. */
            weft__homing_start(side);
    }
}

/* A side that has found its zero stays in the homing mode, and is watched, until all have. */
void weft__sides_step(struct weft_axis *axis)
{
    FOR_EACH_SIDE (side, axis) {
        if (side->homing == HOMING_RUNNING) {
            watch(axis);
            return;
        }
    }
    start(axis);
    FOR_EACH_SIDE (side, axis)
        weft__homing_finish(side);
}
