/*
 * The profile position mode, in which the drive plans the move. Each set-point is absolute and
 * takes effect at once, and is handed over by bit 4 of the controlword and bit 12 of the
 * statusword.
 */
#include <math.h>

#include "canopen/profiles/axis.h"

#define STUCK_NS (200 * WEFT_MS)
#define HANDSHAKE_TIMEOUT_NS WEFT_SECOND

static void enter(struct weft_axis *axis, enum handshake handshake)
{
    axis->handshake = handshake;
    axis->handshake_ns = 0;
}

/* The drive goes in a straight line within its own range, so it cannot be sent across a wrap. */
static void aim(struct weft_axis *axis, double target)
{
    double raw = round(target) - (double)(axis->position - axis->raw_position);
    if (raw < (double)axis->low || raw >= (double)(axis->low + axis->span) ||
        !weft__axis_fits(axis, raw)) {
        weft__axis_trip_with(axis, WEFT_TRIP_RANGE,
                             "the target %g lies beyond where the drive's position wraps",
                             target * axis->from_counts + axis->from_offset, 0);
        return;
    }
    axis->demand = axis->aim = target;
    enter(axis, HANDSHAKE_CLEAR);
}

/* The target is out, with bit 4 low, for a cycle before that rises: it may be in another PDO. */
static void await_clear(struct weft_axis *axis, bool acknowledged)
{
    bool retry = axis->handshake == HANDSHAKE_RETRY;
    if (!acknowledged && !(axis->pending & PROFILE_ITEMS) &&
        axis->handshake_ns >= axis->period_ns) {
        enter(axis, HANDSHAKE_OFFER);
    } else if (acknowledged && !retry && axis->handshake_ns > axis->lag_ns + STUCK_NS) {
        axis->demand = (double)axis->position;
        enter(axis, HANDSHAKE_REAIM);
    } else if (acknowledged && axis->handshake_ns > axis->lag_ns + HANDSHAKE_TIMEOUT_NS) {
        weft__axis_trip(axis, WEFT_TRIP_TIMEOUT, "the drive to clear bit 12 of its statusword");
    }
}

/* A drive that stands at a limit says "reached" too, so a position outside the window gets time. */
static bool has_arrived(const struct weft_axis *axis)
{
    if (axis->handshake_ns <= axis->lag_ns || !(axis->statusword & WEFT_STATUS_REACHED))
        return false;
    return weft__motion_is_in_window(axis)
               ? axis->travel.calm >= 2
               : axis->travel.still >= STILL_SAMPLES && axis->handshake_ns > HANDSHAKE_TIMEOUT_NS;
}

/* A halt only pauses the move. Once the axis stands, a set-point at that place ends it. */
void weft__pp_observe(struct weft_axis *axis, bool halted)
{
    bool acknowledged = axis->statusword & WEFT_STATUS_ACKNOWLEDGE;
    axis->handshake_ns += weft__axis_cycle_ns(axis);
    switch (axis->handshake) {
    case HANDSHAKE_IDLE:
        if (axis->paused && halted)
            aim(axis, (double)axis->position);
        break;
    case HANDSHAKE_CLEAR:
    case HANDSHAKE_RETRY:
        await_clear(axis, acknowledged);
        break;
    case HANDSHAKE_REAIM:
        if (axis->handshake_ns >= axis->period_ns)
            enter(axis, HANDSHAKE_PULSE);
        break;
    case HANDSHAKE_PULSE:
        if (axis->handshake_ns > axis->lag_ns) {
            axis->demand = axis->aim;
            enter(axis, HANDSHAKE_RETRY);
        }
        break;
    case HANDSHAKE_OFFER:
        if (acknowledged) {
            enter(axis, axis->cancels ? HANDSHAKE_IDLE : HANDSHAKE_MOVING);
            axis->paused = false;
        } else if (axis->handshake_ns > axis->lag_ns + HANDSHAKE_TIMEOUT_NS) {
            weft__axis_trip(axis, WEFT_TRIP_TIMEOUT, "the drive to acknowledge a set-point");
        }
        break;
    case HANDSHAKE_MOVING:
        if (!axis->offer && axis->command == COMMAND_MOVE && has_arrived(axis)) {
            axis->arrived = true;
            enter(axis, HANDSHAKE_IDLE);
        }
        break;
    }
}

void weft__pp_advance(struct weft_axis *axis, bool moves)
{
    bool is_free = axis->handshake == HANDSHAKE_IDLE || axis->handshake == HANDSHAKE_MOVING;
    if (moves && axis->offer && is_free) {
        axis->offer = axis->cancels = false;
        aim(axis, axis->goal);
    } else if (weft__motion_halts(axis) && axis->handshake && !axis->cancels) {
        axis->paused = axis->cancels = true;
        enter(axis, HANDSHAKE_IDLE);
    }
}

/* Some drives acknowledge no set-point during a halt, so that ends as bit 4 rises. */
uint16_t weft__pp_bits(const struct weft_axis *axis)
{
    if (axis->handshake == HANDSHAKE_OFFER || axis->handshake == HANDSHAKE_PULSE)
        return WEFT_CONTROL_AT_ONCE | WEFT_CONTROL_START;
    return WEFT_CONTROL_AT_ONCE | (axis->paused ? WEFT_CONTROL_HALT : 0);
}
