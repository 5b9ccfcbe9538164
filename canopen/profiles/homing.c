/* The homing mode, in which the drive seeks its zero by the method in 6098. */
#include "canopen/profiles/axis.h"

#define START_TIMEOUT_NS WEFT_SECOND
#define IN_PLACE_NS (200 * WEFT_MS)

enum { HOMING_BITS = WEFT_STATUS_REACHED | WEFT_STATUS_ACKNOWLEDGE | WEFT_STATUS_ERROR };
enum { METHOD_HERE = 35, METHOD_HERE_TOO = 37 };

static void enter(struct weft_axis *axis, enum homing homing)
{
    axis->homing = homing;
    axis->homing_ns = 0;
}

bool weft__homing_is_in_place(const struct weft_axis *axis)
{
    uint32_t method = axis->values[ITEM_HOMING_METHOD];
    return method == METHOD_HERE || method == METHOD_HERE_TOO;
}

bool weft__homing_is_prepared(const struct weft_axis *axis)
{
    return axis->homing == HOMING_PREPARED && axis->homing_ns > axis->lag_ns &&
           axis->phase == AXIS_RUNNING && !(axis->pending & ITEM(HOMING_METHOD));
}

void weft__homing_start(struct weft_axis *axis)
{
    axis->homing_status = axis->statusword & HOMING_BITS;
    axis->homing_began = axis->homed = false;
    enter(axis, HOMING_RUNNING);
}

/*
 * Until the status has changed, it may be the result of an earlier homing. The methods without
 * motion need never change it.
 */
static void judge(struct weft_axis *axis, uint16_t status)
{
    bool in_place = weft__homing_is_in_place(axis);
    uint16_t done =
        WEFT_STATUS_ACKNOWLEDGE | (axis->config.homed_by_bit_12 ? 0 : WEFT_STATUS_REACHED);
    int64_t waited_ns = axis->homing_ns - axis->lag_ns;
    axis->homing_began |= status != axis->homing_status || !status ||
                          (in_place && status & WEFT_STATUS_ACKNOWLEDGE && waited_ns > IN_PLACE_NS);
    if (!axis->homing_began) {
        if (waited_ns > START_TIMEOUT_NS)
            weft__axis_trip(axis, WEFT_TRIP_HOMING, "the drive has not begun to home");
    } else if (status & WEFT_STATUS_ERROR) {
        weft__axis_trip(axis, WEFT_TRIP_HOMING, "the drive reports a homing error");
    } else if ((status & done) == done && (!axis->has_position || axis->travel.calm >= 2)) {
        enter(axis, HOMING_ENDING);
    } else if (axis->homing_ns > axis->config.homing_timeout_ms * WEFT_MS) {
        weft__axis_trip_with(axis, WEFT_TRIP_HOMING,
                             "homing has not ended within %g s; see the axis's homing_timeout",
                             axis->config.homing_timeout_ms / 1e3, 0);
    }
}

/* The position is read afterwards, since drives differ on the sign of the home offset. */
void weft__homing_step(struct weft_axis *axis)
{
    axis->homing_ns += weft__axis_cycle_ns(axis);
    weft__sides_note_step(axis);
    weft__feedback_rebase(axis);
    axis->demand = (double)axis->position;
    if (axis->homing == HOMING_ASKED) {
        enter(axis, HOMING_PREPARED);
    } else if (axis->homing == HOMING_RUNNING) {
        judge(axis, axis->statusword & HOMING_BITS);
    }
}

void weft__homing_finish(struct weft_axis *axis)
{
    if (axis->homing == HOMING_ENDING && axis->homing_ns > axis->lag_ns) {
        axis->homed = true;
        enter(axis, HOMING_NONE);
    }
}
