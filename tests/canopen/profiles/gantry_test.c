/* Homing must not rack the sides of a gantry, and must leave independent axes to themselves. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "support/axis_rig.h"

TestSuite(gantry, .fini = axis_rig_close);

static struct weft_axis *x, *y;

/* Both seek their switch at 8,192 counts/s, and then show 500,000. */
static void enable(const char *axis_keys, const char *y_keys, int32_t x_switch, int32_t y_switch)
{
    const char *refusal =
        axis_rig_try("master: {node_id: 1, sync_period: 10000, baudrate: 250}\n"
                     "defaults: {dcf: " SERVO ", axis: {mode: csp, group: g, %s},\n"
                     "           sdo: [{index: 0x607C, value: 500000}]}\n"
                     "nodes: {x: {node_id: 2}, y: {node_id: 3, %s}}\n",
                     axis_keys, y_keys);
    cr_assert_null(refusal, "%s", refusal);
    x = axis_rig_start("x");
    cr_assert_eq(weft_axis_open(servos.cycle, "y", &y, NULL), 0);
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(weft_sim_place_switch(servos.sims[0][2], 0, WEFT_SWITCH_HOME, x_switch), 0);
    cr_assert_eq(weft_sim_place_switch(servos.sims[0][3], 0, WEFT_SWITCH_HOME, y_switch), 0);
}

static const char *home_both(void)
{
    cr_assert(weft_axis_home(x) == 0 && weft_axis_home(y) == 0);
    axis_rig_finish(y);
    return axis_rig_finish(x);
}

static void assert_homed(void)
{
    cr_assert(weft_axis_status(x).homed && weft_axis_status(y).homed);
    cr_assert(fabs(weft_axis_position(x) - 500000) <= 2 && weft_axis_position(y) == 500000);
}

Test(gantry, homing_squares_it_though_each_position_jumps_at_its_own_time)
{
    enable("", "", 20000, 21000);
    weft_sim_quirk(servos.sims[0][2], WEFT_QUIRK_NOISY_POSITION, true);
    cr_assert_str_eq(home_both(), "");
    assert_homed();
}

/* Node 2's TPDO has the statusword, and then the position. */
static void shift_position(const struct weft_frame *frame)
{
    if (frame->id == 0x182)
        ((uint8_t *)frame->data)[5]++;
}

Test(gantry, a_position_that_jumps_in_the_middle_of_homing_is_no_skew)
{
    enable("", "", 20000, 20000);
    weft_axis_home(x);
    weft_axis_home(y);
    AXIS_RIG_UNTIL(weft_axis_position(x) > 5000);
    servos.on_frame = shift_position;
    axis_rig_run_ms(100);
    cr_assert_gt(weft_axis_position(x), 0x1000000);
    AXIS_RIG_UNTIL(weft_axis_status(x).homed && weft_axis_status(y).homed);
}

static unsigned tpdos, burst; /* Of every 20 TPDOs of node 2, `burst` in a row go astray. */

static void lose_tpdos(const struct weft_frame *frame)
{
    if (frame->id == 0x182 && ++tpdos % 20 >= 20 - burst)
        ((struct weft_frame *)frame)->id = 0x1FF;
}

Test(gantry, missed_tpdos_are_no_skew)
{
    for (burst = 2; burst <= 5; burst += 3) {
        for (unsigned narrow = 0; narrow < 2; narrow++, axis_rig_close()) {
            enable(narrow ? "homing_skew: 100" : "", "", 20000, 20000);
            servos.on_frame = lose_tpdos;
            const char *why = home_both();
            cr_assert_str_eq(why, "", "%u, %u: %s", burst, narrow, why);
        }
    }
}

Test(gantry, the_sides_begin_together_although_one_is_slow_to_change_its_mode)
{
    enable("", "axis: {mode: csp, group: g, switching_state: disabled}", 9000, 9000);
    weft_axis_home(x);
    weft_axis_home(y);
    for (; weft_axis_position(x) < 8000; axis_rig_step())
        cr_assert(weft_axis_position(x) == weft_axis_position(y) && weft_axis_busy(x));
}

Test(gantry, a_side_that_misses_its_switch_is_stopped)
{
    enable("", "", 5000, 100000);
    cr_assert(strstr(home_both(), "have parted by"));
    cr_assert(weft_axis_position(y) > 6000 && weft_axis_position(y) < 8000);
    cr_assert(!weft_axis_status(x).homed && !weft_axis_status(y).homed);
}

Test(gantry, sides_that_set_out_in_opposite_directions_are_stopped)
{
    enable("", "", 20000, -20000);
    cr_assert(strstr(home_both(), "have parted by"));
    cr_assert_lt(weft_axis_position(x) - weft_axis_position(y), 3000);
}

Test(gantry, a_mirrored_side_travels_the_same_way)
{
    enable("", "axis: {mode: csp, group: g, counts_per_unit: -1}", 20000, -20000);
    cr_assert_str_eq(home_both(), "");
}

Test(gantry, homing_skew_narrows_or_widens_what_is_allowed)
{
    enable("homing_skew: 300", "", 20000, 21000);
    cr_assert(strstr(home_both(), "the limit is 300;"));
    axis_rig_close();
    enable("homing_skew: 6000", "", 20000, 25000);
    cr_assert_str_eq(home_both(), "");
    assert_homed();
}

Test(gantry, one_side_does_not_home_alone_unless_it_stays_in_place)
{
    enable("", "", 5000, 5000);
    weft_axis_home(x);
    cr_assert(strstr(axis_rig_finish(x), "homing it alone would rack a gantry"));
    cr_assert_eq(axis_rig_get(0x6064, 0), 0);
    axis_rig_set(0x6098, 0, 37);
    axis_rig_run_ms(50);
    cr_assert(weft_axis_enable(x) == 0 && weft_axis_home(x) == 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert(weft_axis_status(x).homed && !weft_axis_status(y).homed);
}

Test(gantry, a_halt_of_one_side_ends_the_homing_of_both)
{
    enable("", "", 20000, 20000);
    weft_axis_home(x);
    weft_axis_home(y);
    AXIS_RIG_UNTIL(weft_axis_position(x) > 5000);
    weft_axis_halt(x);
    cr_assert_str_eq(axis_rig_finish(y), "");
    cr_assert_eq(weft_axis_position(x), weft_axis_position(y));
}

Test(gantry, independent_axes_home_alone_or_at_once_however_far)
{
    enable("independent: true", "", 5000, -30000);
    cr_assert_str_eq(home_both(), "");
    assert_homed();
    weft_axis_move_by(x, -3000);
    cr_assert_str_eq(axis_rig_finish(x), "");
    weft_axis_home(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
}
