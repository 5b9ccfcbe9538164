/* What real drives do, and what has gone wrong in the field: against the model with its quirks. */
#include <criterion/criterion.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "support/axis_rig.h"

TestSuite(quirks, .fini = axis_rig_close);

static struct weft_axis *x;

static void start(const char *keys, enum weft_quirk quirk)
{
    axis_rig_servo(keys);
    x = axis_rig_start("x");
    if (quirk != WEFT_QUIRKS)
        cr_assert_eq(weft_sim_quirk(servos.sims[0][2], quirk, true), 0);
}

static void enable(const char *keys, enum weft_quirk quirk)
{
    start(keys, quirk);
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
}

static void move_to(double position)
{
    cr_assert_eq(weft_axis_move_to(x, position), 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(weft_axis_position(x), position);
}

static void assert_target_is_position(const struct weft_frame *frame)
{
    if (frame->id == 0x202)
        cr_assert_eq(frame->data[2] | frame->data[3] << 8, 12345);
}

Test(quirks, no_target_but_the_actual_position_is_sent_before_a_move)
{
    start("axis: {mode: csp}", WEFT_QUIRKS);
    axis_rig_set(0x6064, 0, 12345);
    servos.on_frame = assert_target_is_position;
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    axis_rig_run_ms(100);
    cr_assert_eq(axis_rig_get(0x6064, 0), 12345);
}

Test(quirks, an_idle_axis_does_not_creep_after_a_noisy_position)
{
    enable("axis: {mode: csp}", WEFT_QUIRK_NOISY_POSITION);
    axis_rig_step();
    int64_t target = axis_rig_get(0x607A, 0);
    bool noisy = false;
    for (int i = 0; i < 200; i++, axis_rig_step()) {
        cr_assert_eq(axis_rig_get(0x607A, 0), target);
        noisy |= weft_axis_position(x) != (double)target;
    }
    cr_assert(noisy);
    weft_axis_move_to(x, 1000);
    cr_assert_str_eq(axis_rig_finish(x), "");
}

Test(quirks, a_velocity_that_a_crashed_master_has_left_does_not_run)
{
    enable("axis: {mode: pv}, sdo: [{index: 0x60FF, value: 5000}]", WEFT_QUIRKS);
    axis_rig_run_ms(100);
    cr_assert_eq(axis_rig_get(0x6064, 0), 0);
}

Test(quirks, a_drive_stops_when_the_master_dies)
{
    enable("axis: {mode: pv}", WEFT_QUIRKS);
    weft_axis_jog(x, 5000);
    axis_rig_run_ms(500);
    wire_rig_plug(servos.wires[0].master_station, false);
    wire_rig_wait(1500 * WEFT_MS);
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
    cr_assert_str_eq(servos.warnings, "");
}

Test(quirks, a_drive_that_would_run_on_stops_when_the_master_dies)
{
    start("axis: {mode: pv}", WEFT_QUIRKS);
    axis_rig_set(0x6007, 0, 0);
    weft_axis_enable(x);
    weft_axis_jog(x, 1000);
    axis_rig_run_ms(1000);
    cr_assert_eq(axis_rig_get(0x606C, 0), 1000);
    cr_assert_str_eq(servos.warnings, "");
    wire_rig_plug(servos.wires[0].master_station, false);
    wire_rig_wait(2 * WEFT_SECOND);
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
    wire_rig_plug(servos.wires[0].master_station, true);
}

static void refuse_6007(const struct weft_frame *frame)
{
    if (frame->id == 0x582 && memcmp(frame->data, "\x60\x07\x60", 3) == 0)
        memcpy((uint8_t *)frame->data, "\x80\x07\x60\x00\x30\x00\x09\x06", 8);
}

/* The drive aborts the write of a quick stop, since that goes to a sub-index that it lacks. */
static void refuse_first_6007(const struct weft_frame *frame)
{
    if (frame->id == 0x602 && memcmp(frame->data + 1, "\x07\x60\x00\x03", 4) == 0)
        ((uint8_t *)frame->data)[3] = 1;
    if (frame->id == 0x582 && memcmp(frame->data, "\x80\x07\x60", 3) == 0)
        ((uint8_t *)frame->data)[3] = 0;
}

Test(quirks, a_drive_that_has_no_quick_stop_in_6007_gets_a_fault_there)
{
    start("axis: {mode: pv}", WEFT_QUIRKS);
    axis_rig_set(0x6007, 0, 0);
    servos.on_frame = refuse_first_6007;
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(axis_rig_get(0x6007, 0), 1);
    cr_assert_str_eq(servos.warnings, "");
}

Test(quirks, a_drive_that_insists_on_running_on_gets_a_warning_whatever_its_eds_says)
{
    start("axis: {mode: pv}", WEFT_QUIRKS);
    axis_rig_set(0x6007, 0, 0);
    servos.on_frame = refuse_6007;
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    axis_rig_run_ms(2000);
    cr_assert(strstr(servos.warnings, "6007 is 0"));
}

Test(quirks, safe_torque_off_is_reported_and_the_program_can_try_again)
{
    start("axis: {mode: csp}", WEFT_QUIRK_SAFE_TORQUE_OFF);
    weft_axis_enable(x);
    const char *why = axis_rig_finish(x);
    cr_assert(strstr(why, "safe torque off") && strstr(why, "statusword 0"), "%s", why);
    weft_sim_quirk(servos.sims[0][2], WEFT_QUIRK_SAFE_TORQUE_OFF, false);
    axis_rig_run_ms(20);
    weft_axis_enable(x);
    move_to(100);
}

Test(quirks, a_quick_stop_may_end_in_switch_on_disabled_unseen)
{
    enable("axis: {mode: csp}", WEFT_QUIRKS);
    weft_axis_quick_stop(x);
    int64_t start_ns = wire_rig_now();
    cr_assert(strstr(axis_rig_finish(x), "asked for a quick stop (Switch on disabled"));
    cr_assert_lt(wire_rig_now() - start_ns, 50 * WEFT_MS);
}

Test(quirks, a_quick_stop_is_left_through_switch_on_disabled)
{
    enable("axis: {mode: pv}, sdo: [{index: 0x605A, value: 6}]", WEFT_QUIRK_RESUMES_QUICK_STOP);
    weft_axis_jog(x, 50000);
    axis_rig_run_ms(600);
    weft_axis_quick_stop(x);
    AXIS_RIG_UNTIL(axis_rig_state() == WEFT_402_QUICK_STOP);
    axis_rig_run_ms(20);
    weft_axis_enable(x);
    AXIS_RIG_UNTIL(axis_rig_get(0x6040, 0) != WEFT_CONTROL_QUICK_STOP);
    cr_assert_eq(axis_rig_get(0x6040, 0), WEFT_CONTROL_DISABLE_VOLTAGE);
    cr_assert_eq(weft_axis_velocity(x), 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
}

Test(quirks, a_mode_is_changed_with_halt_clear)
{
    enable("axis: {mode: pv, modes: [pp]}", WEFT_QUIRK_MODE_FIXED_IN_HALT);
    weft_axis_halt(x);
    axis_rig_finish(x);
    weft_axis_set_mode(x, WEFT_MODE_PP);
    move_to(500);
}

Test(quirks, a_drive_that_keeps_its_mode_while_enabled_needs_a_switching_state)
{
    enable("axis: {mode: csp}", WEFT_QUIRK_MODE_FIXED_WHILE_ENABLED);
    weft_axis_set_mode(x, WEFT_MODE_PP);
    cr_assert(strstr(axis_rig_finish(x), "mode 1, and 6061 shows 8; the drive may need a lower"));
    const char *keys[] = {"axis: {mode: csp, switching_state: 2}",
                          "axis: {mode: csp, switching_state: ready}",
                          "axis: {mode: csp, switching_state: switched-on}"};
    const uint16_t controls[] = {0x00, 0x06, 0x07};
    for (size_t i = 0; i < 3; i++) {
        axis_rig_close();
        enable(keys[i], WEFT_QUIRK_MODE_FIXED_WHILE_ENABLED);
        weft_axis_set_mode(x, WEFT_MODE_PP);
        AXIS_RIG_UNTIL(axis_rig_get(0x6060, 0) == WEFT_MODE_PP);
        cr_assert_eq(axis_rig_get(0x6040, 0), controls[i]);
        move_to(500);
    }
}

Test(quirks, the_mode_is_set_before_enabling)
{
    enable("axis: {mode: csp}", WEFT_QUIRK_NEEDS_MODE);
    move_to(500);
}

Test(quirks, a_drive_may_hide_its_mode_until_it_is_enabled)
{
    enable("axis: {mode: csp, switching_state: 2}", WEFT_QUIRK_HIDES_MODE);
    cr_assert_eq(weft_axis_set_mode(x, WEFT_MODE_CSP), 0);
    cr_assert(weft_axis_ready(x));
    move_to(500);
}

Test(quirks, the_drive_s_6502_counts_and_not_that_of_its_eds)
{
    start("axis: {mode: csp}", WEFT_QUIRKS);
    axis_rig_set(0x6502, 0, 0x25);
    weft_axis_enable(x);
    cr_assert(strstr(axis_rig_finish(x), "6502 does not list mode 8"));
}

static void home(void)
{
    weft_axis_home(x);
}

Test(quirks, an_axis_homes_only_when_asked_and_once_if_asked_in_every_cycle)
{
    enable("axis: {mode: csp}", WEFT_QUIRKS);
    axis_rig_run_ms(500);
    cr_assert(!weft_axis_status(x).homed && axis_rig_get(0x6064, 0) == 0);
    servos.each_cycle = home;
    AXIS_RIG_UNTIL(weft_axis_status(x).homed && weft_axis_ready(x));
    axis_rig_run_ms(200);
    move_to(500);
}

Test(quirks, method_0_is_never_started)
{
    enable("axis: {mode: csp}, sdo: [{index: 0x6098, value: 0}]", WEFT_QUIRKS);
    weft_axis_home(x);
    cr_assert(strstr(axis_rig_finish(x), "6098 has no method"));
}

Test(quirks, homing_has_a_time_limit_after_which_bit_4_is_clear)
{
    enable("axis: {mode: csp, homing_timeout: 100}", WEFT_QUIRKS);
    weft_axis_home(x);
    cr_assert(strstr(axis_rig_finish(x), "homing has not ended within 0.1 s"));
    cr_assert_eq(axis_rig_get(0x6040, 0) & WEFT_CONTROL_START, 0);
}

Test(quirks, bit_12_alone_can_end_homing)
{
    enable("axis: {mode: pp, homed_by_bit_12: true}", WEFT_QUIRK_HOMED_WITHOUT_REACHED);
    weft_axis_home(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert(weft_axis_status(x).homed);
}

Test(quirks, after_homing_the_position_is_the_drive_s_and_is_the_target)
{
    for (int inverted = 0; inverted < 2; inverted++) {
        axis_rig_close();
        enable("axis: {mode: csp}, sdo: [{index: 0x607C, value: 2000000000}]",
               inverted ? WEFT_QUIRK_INVERTED_HOME_OFFSET : WEFT_QUIRKS);
        weft_axis_home(x);
        cr_assert_str_eq(axis_rig_finish(x), "");
        axis_rig_run_ms(200);
        cr_assert(weft_axis_ready(x));
        cr_assert_eq(weft_axis_position(x), inverted ? -2e9 : 2e9);
    }
}

Test(quirks, a_pp_target_in_another_pdo_goes_before_bit_4)
{
    enable("axis: {mode: pp}, rpdo: {1: {transmission: 255, mapping: [{index: 0x6040}]},"
           " 2: {transmission: 255, mapping: [{index: 0x607A}]}}",
           WEFT_QUIRKS);
    move_to(500);
    move_to(-700);
}

Test(quirks, a_stale_bit_12_is_cleared_by_a_pulse_at_the_present_position)
{
    enable("axis: {mode: pp}", WEFT_QUIRK_STALE_ACKNOWLEDGE);
    weft_axis_move_to(x, 500);
    AXIS_RIG_UNTIL(axis_rig_get(0x6040, 0) & WEFT_CONTROL_START);
    cr_assert_eq(axis_rig_get(0x607A, 0), 0);
    move_to(500);
}

Test(quirks, set_points_have_bit_5_and_no_halt)
{
    enable("axis: {mode: pp}", WEFT_QUIRK_NEEDS_AT_ONCE);
    weft_sim_quirk(servos.sims[0][2], WEFT_QUIRK_NO_SET_POINT_IN_HALT, true);
    weft_axis_move_to(x, 50000);
    axis_rig_run_ms(200);
    weft_axis_halt(x);
    axis_rig_run_ms(30);
    move_to(500);
}

static void count_set_points(int *count, bool *was_high)
{
    bool high = axis_rig_get(0x6040, 0) & WEFT_CONTROL_START;
    *count += high && !*was_high;
    *was_high = high;
}

Test(quirks, a_path_gets_every_cycle_in_csp_and_in_pp_its_latest_point)
{
    enable("axis: {mode: csp}", WEFT_QUIRKS);
    for (int i = 1; i <= 30; i++) {
        weft_axis_set_position(x, 10 * i);
        axis_rig_step();
        cr_assert_eq(axis_rig_get(0x607A, 0), 10 * i);
    }
    weft_axis_set_mode(x, WEFT_MODE_PP);
    axis_rig_finish(x);
    int count = 0;
    bool was_high = false;
    for (int i = 31; i <= 60; i++, count_set_points(&count, &was_high)) {
        cr_assert_eq(weft_axis_set_position(x, 10 * i), 0);
        axis_rig_step();
    }
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert(count > 3 && count <= 10 && weft_axis_position(x) == 600, "%d", count);
}

Test(quirks, the_period_is_written_from_that_of_sync)
{
    enable("axis: {mode: ip}", WEFT_QUIRKS);
    cr_assert(axis_rig_get(0x60C2, 1) == 10 && axis_rig_get(0x60C2, 2) == -3);
}

Test(quirks, sync_runs_from_before_enabling_until_after_disabling)
{
    enable("axis: {mode: csp}", WEFT_QUIRK_STRICT_SYNC);
    move_to(500);
    weft_master_shutdown(servos.wires[0].master, NULL);
    wire_rig_wait(3 * WEFT_SECOND);
    cr_assert_eq(axis_rig_state(), WEFT_402_DISABLED);
    cr_assert_eq(axis_rig_get(0x603F, 0), 0);
}

Test(quirks, a_halt_also_zeroes_the_velocity)
{
    enable("axis: {mode: pv}", WEFT_QUIRK_IGNORES_HALT);
    weft_axis_jog(x, 5000);
    axis_rig_run_ms(300);
    weft_axis_halt(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
}

Test(quirks, every_copy_of_the_controlword_has_the_same_value)
{
    enable("axis: {mode: csp}, rpdo: {1: {mapping: [{index: 0x6040}, {index: 0x607A}]},"
           " 2: {mapping: [{index: 0x6040}, {index: 0x6060}]}}",
           WEFT_QUIRKS);
    move_to(500);
}

static void refuse_sdo(const struct weft_frame *frame)
{
    cr_assert_neq(frame->id, 0x602);
}

Test(quirks, a_running_axis_uses_no_sdo)
{
    enable("axis: {mode: csp, modes: [pv]}", WEFT_QUIRKS);
    servos.on_frame = refuse_sdo;
    move_to(500);
    weft_axis_set_mode(x, WEFT_MODE_PV);
    weft_axis_jog(x, 1000);
    axis_rig_run_ms(500);
    cr_assert_eq(weft_axis_velocity(x), 1000);
    cr_assert(isnan(weft_axis_torque(x)));
    servos.on_frame = NULL;
}

static unsigned reads_to_lose;

static bool lose_reads_of_6081(void *arg, struct wire_station *sender, struct weft_frame *frame)
{
    (void)arg;
    (void)sender;
    bool lost = reads_to_lose && frame->id == 0x602 && !memcmp(frame->data, "\x40\x81\x60", 3);
    reads_to_lose -= lost;
    return !lost;
}

Test(quirks, a_read_that_is_lost_is_repeated_and_never_taken_for_zero)
{
    for (unsigned lost = 1; lost <= 2; lost++) {
        axis_rig_close();
        start(lost == 1 ? "axis: {mode: csp}" : "axis: {mode: pp}", WEFT_QUIRKS);
        axis_rig_set(0x6081, 0, 100);
        reads_to_lose = lost;
        servos.wires[0].on_frame = lose_reads_of_6081;
        weft_axis_enable(x);
        weft_axis_move_to(x, 10000);
        AXIS_RIG_UNTIL(weft_axis_ready(x));
        axis_rig_run_ms(1000);
        cr_assert(reads_to_lose == 0 && axis_rig_get(0x6081, 0) == 100);
        cr_assert(weft_axis_position(x) > 0 && weft_axis_position(x) <= 100);
    }
}
