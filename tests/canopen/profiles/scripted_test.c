/* An axis against a script: the test decides each statusword, and checks each RPDO that is sent. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "support/axis_rig.h"

TestSuite(scripted, .fini = axis_rig_close);

static struct weft_axis *x;
static char sent[1000], last[20];
static unsigned repeats, fewest_repeats;

/* Notes each RPDO 1 that differs from the one before, as its bytes. */
static void on_frame(const struct weft_frame *frame)
{
    char text[20] = "";
    for (size_t i = 0; frame->id == 0x202 && i < frame->len; i++)
        snprintf(text + 2 * i, 3, "%02X", frame->data[i]);
    repeats += *text && strcmp(text, last) == 0;
    if (!*text || strcmp(text, last) == 0)
        return;
    fewest_repeats = repeats < fewest_repeats ? repeats : fewest_repeats;
    repeats = 0;
    snprintf(last, sizeof last, "%s", text);
    snprintf(sent + strlen(sent), sizeof sent - strlen(sent), "%s%s", *sent ? " " : "", text);
}

/* Shows a statusword and a mode for a while, and checks what is newly sent meanwhile. */
#define SHOW(statusword, mode, duration_ms, expected)                                              \
    do {                                                                                           \
        axis_rig_show(statusword, mode);                                                           \
        axis_rig_run_ms(duration_ms);                                                              \
        cr_assert_str_eq(sent, expected, "sent '%s'", sent);                                       \
        *sent = '\0';                                                                              \
    } while (0)

static void start(const char *keys)
{
    servos.scripted = true;
    servos.on_frame = on_frame;
    axis_rig_servo(keys);
    x = axis_rig_start("x");
    axis_rig_set(0x6064, 0, 0x1234);
}

static void enable_in_pp(void)
{
    start("axis: {mode: pp}");
    weft_axis_enable(x);
    SHOW(0x0040, 0, 2000, "00003412000001 06003412000001");
    SHOW(0x0021, 0, 100, "07003412000001");
    SHOW(0x0023, 0, 100, "0F003412000001");
    SHOW(0x0027, 0, 100, "");
    cr_assert(!weft_axis_ready(x));
    SHOW(0x0427, 1, 100, "2F003412000001");
    cr_assert(weft_axis_ready(x));
}

Test(scripted, each_transition_waits_for_its_state_and_disabling_goes_by_switched_on)
{
    enable_in_pp();
    weft_axis_disable(x);
    SHOW(0x0427, 1, 100, "07003412000001");
    SHOW(0x0023, 1, 100, "00003412000001");
}

Test(scripted, the_pp_handshake_and_a_stale_target_reached)
{
    enable_in_pp();
    weft_axis_move_to(x, 0x5678);
    SHOW(0x0427, 1, 100, "2F007856000001 3F007856000001");
    SHOW(0x1427, 1, 100, "2F007856000001");
    SHOW(0x0427, 1, 100, "");
    cr_assert(weft_axis_busy(x));
    axis_rig_set(0x6064, 0, 0x5678);
    SHOW(0x0027, 1, 100, "");
    cr_assert(weft_axis_busy(x));
    SHOW(0x0427, 1, 100, "");
    cr_assert(!weft_axis_busy(x));
}

Test(scripted, a_handshake_that_is_not_answered_times_out)
{
    enable_in_pp();
    weft_axis_move_to(x, 0x5678);
    SHOW(0x0427, 1, 1200, "2F007856000001 3F007856000001 02003412000001");
    cr_assert(
        strstr(axis_rig_finish(x), "waited in vain for the drive to acknowledge a set-point"));
}

Test(scripted, a_drive_that_is_found_enabled_is_taken_down_first)
{
    start("axis: {mode: pp}");
    weft_axis_enable(x);
    SHOW(0x0027, 1, 2000, "02003412000001");
    SHOW(0x0407, 1, 100, "00003412000001");
    SHOW(0x0040, 1, 100, "06003412000001");
}

Test(scripted, a_drive_that_ignores_a_quick_stop_loses_its_voltage)
{
    enable_in_pp();
    weft_axis_quick_stop(x);
    SHOW(0x0027, 1, 4000, "02003412000001");
    SHOW(0x0027, 1, 2000, "00003412000001");
}

Test(scripted, a_fault_reset_has_clear_edges_and_three_tries)
{
    start("axis: {mode: pp}");
    axis_rig_set(0x603F, 0, 0x3220);
    SHOW(0x0008, 0, 2000, "00003412000001");
    cr_assert(strstr(axis_rig_finish(x),
                     "(Fault, statusword 0008, error 3220: internal or DC link under-voltage)"));
    fewest_repeats = 100;
    weft_axis_reset(x);
    SHOW(0x0008, 0, 4000,
         "80003412000001 00003412000001 80003412000001 00003412000001 "
         "80003412000001 00003412000001");
    cr_assert_geq(fewest_repeats, 2);
    weft_axis_reset(x);
    SHOW(0x0008, 0, 100, "80003412000001");
    SHOW(0x0040, 0, 1000, "00003412000001");
}

Test(scripted, without_a_code_in_603F_the_last_emcy_explains_a_fault)
{
    enable_in_pp();
    SHOW(0x0008, 1, 50, "02003412000001");
    wire_rig_send(&servos.wires[0], "082#1043090000000000");
    axis_rig_run_ms(300);
    cr_assert(strstr(axis_rig_finish(x), "error 4310: excess drive temperature"));
}

Test(scripted, a_drive_that_drops_out_or_lags_trips_the_axis)
{
    static const struct {
        uint16_t statusword;
        int mode;
        enum weft_trip trip;
    } cases[] = {{0x0023, 1, WEFT_TRIP_DROPPED},
                 {0x0007, 1, WEFT_TRIP_DROPPED},
                 {0x0027, 3, WEFT_TRIP_DROPPED},
                 {0x2027, 1, WEFT_TRIP_FOLLOWING},
                 {0x0063, 1, WEFT_TRIP_DROPPED}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        axis_rig_close();
        *last = '\0';
        enable_in_pp();
        SHOW(cases[i].statusword, cases[i].mode, 100, "02003412000001");
        cr_assert_eq(weft_axis_status(x).trip, cases[i].trip);
    }
}

static void begin_homing(int method)
{
    enable_in_pp();
    axis_rig_set(0x6098, 0, method);
    weft_axis_home(x);
    SHOW(0x0427, 1, 200, "0F003412000006");
    SHOW(0x1427, 6, 150, "1F003412000006");
    cr_assert(!weft_axis_status(x).homed);
}

Test(scripted, the_result_of_an_earlier_homing_is_not_taken_for_this_one)
{
    begin_homing(19);
    SHOW(0x1427, 6, 500, "");
    SHOW(0x0027, 6, 500, "");
    SHOW(0x1027, 6, 100, "");
    axis_rig_set(0x6064, 0, 0);
    SHOW(0x1427, 6, 300, "0F000000000006 0F000000000001");
    cr_assert(weft_axis_status(x).homed);
}

Test(scripted, a_drive_that_ignores_the_start_is_not_homed)
{
    begin_homing(19);
    SHOW(0x1427, 6, 1200, "02003412000006");
    cr_assert(weft_axis_status(x).trip == WEFT_TRIP_HOMING && !weft_axis_status(x).homed);
}

Test(scripted, homing_in_place_need_not_show_that_it_runs)
{
    begin_homing(37);
    SHOW(0x1427, 6, 500, "0F003412000006 0F003412000001");
    cr_assert(weft_axis_status(x).homed);
}

Test(scripted, a_homing_error_trips_the_axis)
{
    begin_homing(19);
    SHOW(0x2427, 6, 100, "02003412000006");
    cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_HOMING);
}

Test(scripted, the_target_of_ip_can_be_another_object)
{
    start("axis: {mode: ip, ip_target: {index: 0x607A}}");
    weft_axis_enable(x);
    SHOW(0x0023, 7, 2000, "00003412000007 07003412000007 0F003412000007");
    SHOW(0x0027, 7, 100, "1F003412000007");
    weft_axis_set_position(x, 0x1240);
    SHOW(0x1027, 7, 100, "1F004012000007");
    cr_assert(axis_rig_get(0x607A, 0) == 0x1240 && axis_rig_get(0x60C1, 1) == 0);
}

Test(scripted, a_drive_gets_time_to_leave_an_earlier_mode_before_it_is_enabled)
{
    start("axis: {mode: csp}");
    SHOW(0x0023, 3, 2000, "00003412000008");
    weft_axis_enable(x);
    SHOW(0x0023, 3, 800, "07003412000008");
    SHOW(0x0023, 8, 50, "0F003412000008");
}

Test(scripted, the_target_of_a_mode_that_the_drive_keeps_is_neutral_before_it_is_enabled)
{
    static const struct {
        const char *keys;
        int kept;
        uint16_t target;
        int64_t neutral;
    } cases[] = {{"axis: {mode: csp}", 3, 0x60FF, 0},
                 {"axis: {mode: csp}", 10, 0x6071, 0},
                 {"axis: {mode: pv}", 8, 0x607A, 0x1234}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        axis_rig_close();
        start(cases[i].keys);
        axis_rig_set(cases[i].target, 0, 500);
        axis_rig_show(0x0023, cases[i].kept);
        weft_axis_enable(x);
        AXIS_RIG_UNTIL(axis_rig_get(0x6040, 0) == 0x0F);
        cr_assert_eq(axis_rig_get(cases[i].target, 0), cases[i].neutral);
    }
}

Test(scripted, a_drive_that_is_slow_to_stop_is_not_sent_back_along_its_path)
{
    start("axis: {mode: csp}");
    weft_axis_enable(x);
    SHOW(0x0023, 8, 2000, "00003412000008 07003412000008 0F003412000008");
    SHOW(0x1027, 8, 100, "");
    weft_axis_set_position(x, 0x1299);
    SHOW(0x1027, 8, 50, "0F009912000008");
    weft_axis_quick_stop(x);
    SHOW(0x1027, 8, 50, "02009912000008");
    SHOW(0x0007, 8, 50, "02003412000008");
}

Test(scripted, a_path_does_not_run_away_from_a_drive_that_has_ceased_to_follow)
{
    start("axis: {mode: csp, max_speed: 1000}");
    weft_axis_enable(x);
    SHOW(0x0023, 8, 2000, "00003412000008 07003412000008 0F003412000008");
    SHOW(0x1027, 8, 100, "");
    SHOW(0x0027, 8, 100, "");
    weft_axis_set_position(x, 0x123C);
    SHOW(0x0027, 8, 50, "0F003C12000008");
    weft_axis_set_position(x, 0x1244);
    SHOW(0x0027, 8, 50, "0F004412000008 02003412000008");
    cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_FOLLOWING);
}
