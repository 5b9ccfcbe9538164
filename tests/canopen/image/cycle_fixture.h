/* One cycle over eight modelled wires. The slowest needs about 2.5 ms for its outputs. */
#ifndef TESTS_CANOPEN_IMAGE_CYCLE_FIXTURE_H
#define TESTS_CANOPEN_IMAGE_CYCLE_FIXTURE_H

#include <criterion/criterion.h>

#include "support/gantry_rig.h"

#define MID_CYCLE_NS (3 * WEFT_MS) /* Each wire has carried its SYNC and its inputs by then. */

static struct gantry_axis *const first = gantry.axes;
static struct gantry_axis *const second_bus = gantry.axes + GANTRY_DRIVES;

static inline void set_up(void)
{
    gantry_rig_open(GANTRY_BUSES);
}

static inline int64_t sync_number(void)
{
    return wire_rig_now() / GANTRY_PERIOD_NS;
}

static inline void expect_applied(int64_t target)
{
    FOR_EACH_AXIS (axis)
        cr_assert_eq(axis->applied, target, "axis %td has %lld, not %lld", axis - first,
                     (long long)axis->applied, (long long)target);
}

#endif
