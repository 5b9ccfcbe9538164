/*
 * Watches that a drive in csp or ip follows its path, since not every drive does so itself. A
 * target that runs away from a blocked axis makes it leap when it comes free.
 *
 * A sound drive lags by its speed times the delay of the PDOs and of its position loop. So the
 * allowance is a tolerance plus twice the path's steps, each of which fades as it would from such a
 * loop. That covers a lag of twice the time constant at any speed.
 */
#include <float.h>
#include <math.h>

#include "canopen/profiles/axis.h"

/* The time constant of a soft position loop. The default tolerance is a move of as long. */
#define LOOP_NS (100 * WEFT_MS)

/* A 6065 of more than a second's travel stands for "no limit". */
static double default_tolerance(const struct weft_axis *axis, double speed)
{
    double window = axis->values[ITEM_FOLLOWING_WINDOW];
    double farthest = axis->limits.max_speed * fabs(axis->to_counts);
    return fmax(speed * LOOP_NS / WEFT_SECOND, window <= farthest ? window : 0);
}

void weft__following_set_tolerance(struct weft_axis *axis, double speed)
{
    double given = axis->config.following_error * fabs(axis->to_counts);
    double tolerance = given != 0 ? given : default_tolerance(axis, speed);
    double share = (double)axis->sample_ns / (double)(axis->lag_ns + (given != 0 ? 0 : LOOP_NS));
    axis->allowance.decay = (float)(1 - share);
    axis->allowance.refill = (float)fmin(tolerance * share, FLT_MAX);
}

void weft__following_begin(struct weft_axis *axis)
{
    axis->allowance.counts = axis->allowance.refill / (1.0 - axis->allowance.decay);
    axis->followed = axis->statusword & WEFT_STATUS_ACKNOWLEDGE;
    axis->tethered = false;
}

bool weft__following_is_refused(const struct weft_axis *axis)
{
    return axis->sent_mode == WEFT_MODE_CSP && axis->followed &&
           !(axis->statusword & (WEFT_STATUS_ACKNOWLEDGE | WEFT_STATUS_LIMIT));
}

/* The target goes back to the position, since the drive would leap to it if it took that up. */
static void give_up(struct weft_axis *axis, const char *text)
{
    double distance = fabs((axis->sent - (double)axis->position) * axis->from_counts);
    axis->latched = false;
    weft__axis_trip_with(axis, WEFT_TRIP_FOLLOWING, text, distance, 0);
}

/*
 * A path may run on beyond a software limit or a limit switch, and come back. But bit 11 also
 * stands for the current limit of a blocked drive, so the target that is sent stays behind.
 */
void weft__following_observe(struct weft_axis *axis)
{
    axis->followed |= (axis->statusword & WEFT_STATUS_ACKNOWLEDGE) != 0;
    if (weft__following_is_refused(axis) &&
        fabs(axis->demand - (double)axis->position) > axis->max_step) {
        give_up(axis, "the drive has ceased to follow its target");
        return;
    }
    if (axis->unmoved_ns) /* No position has come in this cycle. */
        return;
    bool lags = !weft__following_holds(axis, axis->position);
    if (lags && !(axis->statusword & WEFT_STATUS_LIMIT)) {
        give_up(axis,
                "it is %g from its target; it may be blocked, or need a wider following_error");
        return;
    }
    if (!axis->tethered)
        axis->tether = axis->sent;
    axis->tethered = lags;
    weft__following_note_sample(axis);
}
