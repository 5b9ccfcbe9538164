/* Paths in csp and ip, against drives that do not watch their following error themselves. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "support/axis_rig.h"

TestSuite(following, .fini = axis_rig_close);

#define UNWATCHED ", sdo: [{index: 0x6065, value: 0xFFFFFFFF}]"

static struct weft_axis *x;
static struct {
    double position;
    double share;  /* Of its error that it makes up in a cycle. */
    int64_t grain; /* Of its encoder. */
    uint16_t bits; /* Further ones of its statusword. */
} drive;

/* A drive in csp with a proportional position loop. */
static void be_the_drive(void)
{
    int64_t control = axis_rig_get(0x6040, 0) & 0x0F;
    if (control == 0x0F)
        drive.position += ((double)axis_rig_get(0x607A, 0) - drive.position) * drive.share;
    axis_rig_set(0x6064, 0, llround(drive.position) / drive.grain * drive.grain);
    axis_rig_show(control == 0x0F   ? 0x1027 | drive.bits
                  : control == 0x07 ? 0x23
                  : control == 0x06 ? 0x21
                                    : 0x40,
                  8);
}

static void enable(const char *keys)
{
    axis_rig_servo(keys);
    x = axis_rig_start("x");
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
}

static void enable_scripted(const char *keys, double share, int64_t grain)
{
    drive.position = drive.bits = 0;
    drive.share = share;
    drive.grain = grain;
    servos.scripted = true;
    servos.each_cycle = be_the_drive;
    enable(keys);
}

/* Blocks the axis on a path of 200 counts a cycle. Returns how far that got within two seconds. */
static int64_t lead_of_blocked(const char *keys, bool own_path)
{
    axis_rig_close();
    enable(keys);
    weft_axis_jog(x, own_path ? 0 : 20000);
    int64_t lead = 0;
    for (int i = 0; i < 300; i++, axis_rig_step()) {
        cr_assert(i > 100 || weft_axis_ready(x));
        weft_sim_block(servos.sims[0][2], 0, i >= 100);
        if (own_path)
            weft_axis_set_position(x, 200 * i);
        int64_t target =
            axis_rig_get(0x6060, 0) == 7 ? axis_rig_get(0x60C1, 1) : axis_rig_get(0x607A, 0);
        lead = llabs(target - axis_rig_get(0x6064, 0)) > lead
                   ? llabs(target - axis_rig_get(0x6064, 0))
                   : lead;
    }
    return lead;
}

Test(following, a_blocked_axis_trips_and_does_not_leap_when_it_comes_free)
{
    static const char *const keys[] = {"axis: {mode: csp}" UNWATCHED, "axis: {mode: ip}" UNWATCHED};
    for (int i = 0; i < 4; i++) {
        cr_assert_leq(lead_of_blocked(keys[i / 2], i % 2), 2048 + 27 * 200);
        cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_FOLLOWING);
        cr_assert(strstr(axis_rig_finish(x), "may be blocked"));
        int64_t there = axis_rig_get(0x6064, 0);
        weft_sim_block(servos.sims[0][2], 0, false);
        axis_rig_run_ms(200);
        cr_assert_eq(axis_rig_get(0x6064, 0), there);
    }
}

Test(following, the_key_sets_the_tolerance_or_turns_the_check_off)
{
    cr_assert_leq(lead_of_blocked("axis: {mode: csp, following_error: 100}" UNWATCHED, true),
                  100 + 7 * 200);
    cr_assert_gt(lead_of_blocked("axis: {mode: csp, following_error: off}" UNWATCHED, true), 39000);
    cr_assert(weft_axis_ready(x));
    axis_rig_close();
    cr_assert(strstr(axis_rig_try("master: {node_id: 1}\nx: {node_id: 2, dcf: " SERVO
                                  ", axis: {following_error: -1}}"),
                     "above 0"));
}

Test(following, a_soft_drive_with_a_coarse_encoder_is_let_be_at_any_speed)
{
    static const double speeds[] = {30, 3000, 200000};
    for (size_t i = 0; i < sizeof speeds / sizeof *speeds; i++) {
        axis_rig_close();
        enable_scripted("axis: {mode: csp}" UNWATCHED, 0.1, 683);
        weft_axis_set_profile(x, 1, 1);
        double position = 0;
        for (int cycle = 0; cycle < 600; cycle++, axis_rig_step()) { /* Forth, back and a rest. */
            position += speeds[i] / 100 * (cycle < 300 ? 1 : cycle < 450 ? -1 : 0);
            cr_assert_eq(weft_axis_set_position(x, position), 0, "%g, %d", speeds[i], cycle);
        }
    }
}

Test(following, the_drive_s_own_window_is_tolerated)
{
    enable_scripted("axis: {mode: csp}, sdo: [{index: 0x6065, value: 30000}]", 0, 1);
    weft_axis_move_to(x, 29000);
    axis_rig_run_ms(4000);
    cr_assert(weft_axis_ready(x));
    weft_axis_move_to(x, 31000);
    axis_rig_run_ms(1000);
    cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_FOLLOWING);
}

Test(following, a_path_may_go_far_beyond_a_limit_and_come_back)
{
    enable("axis: {mode: csp}");
    cr_assert_eq(weft_sim_place_switch(servos.sims[0][2], 0, WEFT_SWITCH_POSITIVE, 5000), 0);
    weft_axis_move_to(x, 50000);
    axis_rig_run_ms(4000);
    cr_assert(weft_axis_status(x).at_limit && weft_axis_position(x) < 6000);
    weft_axis_move_to(x, 100);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(weft_axis_position(x), 100);
}

Test(following, the_target_does_not_run_away_from_a_drive_at_its_current_limit)
{
    enable_scripted("axis: {mode: csp}" UNWATCHED, 0, 1);
    drive.bits = WEFT_STATUS_LIMIT;
    for (int i = 0; i < 300; i++, axis_rig_step())
        cr_assert_eq(weft_axis_set_position(x, 200 * i), 0);
    cr_assert_leq(axis_rig_get(0x607A, 0), 2048 + 27 * 200);
    drive.bits = 0;
    axis_rig_run_ms(30);
    cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_FOLLOWING);
}
