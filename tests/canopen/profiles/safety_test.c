/* What stops axes, and what must not start them again. */
#include <criterion/criterion.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/future.h>

#include "support/axis_rig.h"

TestSuite(safety, .fini = axis_rig_close);

static struct weft_axis *x, *y;

static int64_t of_y(uint16_t index)
{
    int64_t value;
    cr_assert_eq(weft_sim_get(servos.sims[1][2], index, 0, &value), 0);
    return value;
}

/* Drives that run on when they lose the master, and brake for 0.4 s. Node 3 is no axis. */
static void open_gantry(const char *keys)
{
    cr_assert_null(axis_rig_try(
        ".side: &side\n"
        "  master: {node_id: 1, sync_period: 10000, baudrate: 125}\n"
        "  side: {node_id: 2, dcf: " SERVO ", axis: {mode: csv, modes: [csp], group: gantry},\n"
        "         sdo: [{index: 0x6007, value: 0}, {index: 0x6085, value: 50000}%s]}\n"
        "  other: {node_id: 3, dcf: " SERVO "}\n"
        "buses: {left: *side, right: *side}\n",
        keys));
    x = axis_rig_start("left:2");
    cr_assert_eq(weft_axis_open(servos.cycle, "right:side", &y, NULL), 0);
}

static void move_both(void)
{
    cr_assert_eq(weft_axis_enable(x), 0);
    weft_axis_jog(x, 20000);
    weft_axis_jog(y, 20000);
    AXIS_RIG_UNTIL(axis_rig_get(0x606C, 0) == 20000 && of_y(0x606C) == 20000);
    axis_rig_run_ms(50);
}

static void run_gantry(void)
{
    open_gantry("");
    move_both();
}

static void assert_stays_disabled(void)
{
    axis_rig_run_ms(3000);
    for (int i = 0; i < 500; i++, axis_rig_step()) {
        cr_assert_neq(axis_rig_state(), WEFT_402_ENABLED);
        cr_assert_neq(weft_402_state_of((uint16_t)of_y(0x6041)), WEFT_402_ENABLED);
    }
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
}

/* Enabling anew takes up no old command. */
static void assert_can_be_enabled(void)
{
    servos.each_cycle = NULL;
    axis_rig_run_ms(30);
    weft_axis_reset(x);
    cr_assert_eq(weft_axis_enable(y), 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
    axis_rig_run_ms(100);
    cr_assert(weft_axis_ready(y));
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
}

Test(safety, a_group_is_enabled_by_one_sync_on_all_buses)
{
    open_gantry("");
    weft_sim_quirk(servos.sims[1][2], WEFT_QUIRK_SAFE_TORQUE_OFF, true);
    weft_axis_enable(x);
    axis_rig_run_ms(3000);
    struct weft_error why;
    cr_assert_eq(weft_axis_check(x, &why), -EAGAIN);
    cr_assert_str_eq(
        why.message,
        "axis left:side waits for the rest of its group (Switched on, statusword 0233)");
    weft_sim_quirk(servos.sims[1][2], WEFT_QUIRK_SAFE_TORQUE_OFF, false);
    AXIS_RIG_UNTIL(axis_rig_state() == WEFT_402_ENABLED || (of_y(0x6040) & 15) == 15);
    cr_assert_eq(axis_rig_state(), WEFT_402_ENABLED);
    cr_assert_eq(weft_402_state_of((uint16_t)of_y(0x6041)), WEFT_402_ENABLED);
}

Test(safety, a_fault_stops_the_rest_of_the_group_in_the_next_cycle)
{
    run_gantry();
    weft_sim_fault(servos.sims[0][2], 0, 0x2310);
    AXIS_RIG_UNTIL(weft_axis_status(x).state != WEFT_402_ENABLED);
    axis_rig_step();
    cr_assert_eq(weft_402_state_of((uint16_t)of_y(0x6041)), WEFT_402_QUICK_STOP);
    cr_assert(strstr(axis_rig_finish(x), "the drive is in fault (Fault, statusword "));
    cr_assert(strstr(axis_rig_finish(x), "error 2310: continuous over-current"));
    cr_assert(strstr(axis_rig_finish(y), "stopped with left:side, where the drive is in fault"));
}

Test(safety, a_silent_drive_stops_its_group_long_before_its_heartbeat_is_missed)
{
    run_gantry();
    weft_sim_power(servos.sims[0][2], false);
    axis_rig_run_ms(130);
    cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_LOST);
    cr_assert_eq(of_y(0x6040), WEFT_CONTROL_QUICK_STOP);
}

static void insist_always(void)
{
    weft_axis_reset(x);
    weft_axis_enable(x);
    weft_axis_jog(x, 20000);
    weft_cycle_resume(servos.cycle);
}

static void insist_unless_ready(void)
{
    if (!weft_axis_ready(x))
        insist_always();
}

static void insist_step_by_step(void)
{
    weft_cycle_resume(servos.cycle);
    if (weft_axis_status(x).state == WEFT_402_FAULT)
        weft_axis_reset(x);
    else if (weft_axis_status(x).present && !weft_axis_ready(x))
        weft_axis_enable(x);
}

static void insist_after_disabling(void)
{
    if (weft_axis_status(x).trip)
        weft_axis_disable(x);
    insist_always();
}

static void insist_while_tripped(void)
{
    if (weft_axis_status(x).trip)
        insist_always();
}

static void fault(void)
{
    weft_sim_fault(servos.sims[0][2], 0, 0x2310);
}

static void restart(void)
{
    weft_sim_power(servos.sims[0][2], false);
    weft_sim_power(servos.sims[0][2], true);
}

/* The drive runs on meanwhile, and is found enabled. */
static void pull_the_cable(void)
{
    wire_rig_plug(servos.wires[0].devices[2], false);
    axis_rig_run_ms(2000);
    wire_rig_plug(servos.wires[0].devices[2], true);
}

static void stall(void)
{
    wire_rig_wait(WEFT_SECOND);
}

Test(safety, no_loop_enables_a_group_again_after_any_mishap_and_a_single_call_does)
{
    void (*loops[])(void) = {NULL,
                             insist_always,
                             insist_unless_ready,
                             insist_step_by_step,
                             insist_after_disabling,
                             insist_while_tripped};
    void (*mishaps[])(void) = {fault, restart, pull_the_cable, stall};
    for (size_t loop = 0; loop < sizeof loops / sizeof *loops; loop++) {
        for (size_t mishap = 0; mishap < sizeof mishaps / sizeof *mishaps; mishap++) {
            run_gantry();
            servos.each_cycle = loops[loop];
            axis_rig_run_ms(50);
            mishaps[mishap]();
            weft_cycle_resume(servos.cycle);
            assert_stays_disabled();
            assert_can_be_enabled();
            axis_rig_close();
        }
    }
}

static void enable_whenever_tripped(void)
{
    if (weft_axis_check(x, NULL) == -ECANCELED) {
        weft_axis_reset(x);
        weft_axis_enable(x);
    }
}

static void clear_each_trip_and_enable(void)
{
    if (weft_axis_status(x).trip) {
        weft_axis_disable(x);
        enable_whenever_tripped();
    }
}

Test(safety, nor_does_a_loop_that_answers_each_trip_with_a_single_call)
{
    void (*mishaps[])(void) = {fault, restart, stall};
    for (size_t i = 0; i < 2 * sizeof mishaps / sizeof *mishaps; i++) {
        run_gantry();
        servos.each_cycle = i % 2 ? enable_whenever_tripped : clear_each_trip_and_enable;
        mishaps[i / 2]();
        axis_rig_run_ms(50);
        weft_cycle_resume(servos.cycle);
        assert_stays_disabled();
        assert_can_be_enabled();
        axis_rig_close();
    }
}

static int64_t last_ns[0x800], stop_ns[4], cleared_ns;
static int64_t longest_sync_gap_ns;

static void note_frame(const struct weft_frame *frame)
{
    int64_t now_ns = wire_rig_now();
    if (frame->id == 0x80 && last_ns[0x80] && now_ns - last_ns[0x80] > longest_sync_gap_ns)
        longest_sync_gap_ns = now_ns - last_ns[0x80];
    last_ns[frame->id] = now_ns;
    if (frame->id == 0 && frame->data[0] == WEFT_NMT_STOP && !stop_ns[frame->data[1] % 4])
        stop_ns[frame->data[1] % 4] = now_ns;
    if (frame->id == 0x602 && frame->data[1] == 0x16 && frame->data[2] == 0x10 && !cleared_ns)
        cleared_ns = now_ns;
}

static void check_stall(void)
{
    run_gantry();
    servos.on_frame = note_frame;
    WIRE_RIG_AWAIT(axis_rig_state() == WEFT_402_QUICK_STOP, 330 * WEFT_MS);
    cr_assert(stop_ns[3] && !stop_ns[2]);
    cr_assert_eq(axis_rig_get(0x60FF, 0), 0);
    WIRE_RIG_AWAIT(axis_rig_state() == WEFT_402_DISABLED, 500 * WEFT_MS);
    int64_t stood_ns = wire_rig_now();
    cr_assert(!stop_ns[2] && stood_ns - stop_ns[3] > 350 * WEFT_MS);
    cr_assert_lt(stood_ns - last_ns[0x202], 20 * WEFT_MS);
    cr_assert_gt(last_ns[0x701], stop_ns[3]);
    wire_rig_wait(2 * WEFT_SECOND);
    cr_assert(stop_ns[2] > stood_ns && stop_ns[2] < stood_ns + 50 * WEFT_MS);
    cr_assert_lt(last_ns[0x701], stop_ns[2]);
    cr_assert_eq(of_y(0x606C), 0);

    axis_rig_run_ms(50);
    cr_assert_eq(weft_axis_status(x).trip | weft_axis_status(y).trip,
                 WEFT_TRIP_STALL | WEFT_TRIP_GROUP);
    cr_assert_eq(weft_axis_enable(x), -ECANCELED);
    weft_cycle_resume(servos.cycle);
    assert_stays_disabled();
    assert_can_be_enabled();
}

Test(safety, a_stall_brakes_the_axes_before_it_stops_their_nodes_and_the_heartbeat)
{
    check_stall();
}

Test(safety, so_does_a_stall_of_a_program_that_sends_the_sync_itself)
{
    servos.options.own_clock = true;
    check_stall();
}

Test(safety, an_axis_that_never_stands_gets_two_seconds)
{
    open_gantry(", {index: 0x6085, value: 10}");
    move_both();
    servos.on_frame = note_frame;
    wire_rig_wait(3 * WEFT_SECOND);
    cr_assert_eq((stop_ns[2] - stop_ns[3] + 50 * WEFT_MS) / (100 * WEFT_MS), 20);
    cr_assert(strstr(servos.warnings, "not reported the end of its quick stop"));
}

Test(safety, a_program_may_enable_right_after_it_has_acknowledged_a_stall)
{
    run_gantry();
    wire_rig_wait(2 * WEFT_SECOND);
    weft_cycle_resume(servos.cycle);
    cr_assert_eq(weft_axis_enable(x), 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
}

Test(safety, an_axis_may_be_enabled_again_while_another_still_brakes_after_a_stall)
{
    cr_assert_null(axis_rig_try("master: {node_id: 1}\nx: {node_id: 2-3, dcf: " SERVO
                                ", axis: {mode: pv}, sdo: [{index: 0x6085, value: 20000}]}"));
    x = axis_rig_start("2");
    cr_assert_eq(weft_axis_open(servos.cycle, "3", &y, NULL), 0);
    weft_axis_enable(x);
    weft_axis_enable(y);
    weft_axis_jog(y, 20000);
    axis_rig_run_ms(1000);
    wire_rig_wait(400 * WEFT_MS);
    weft_cycle_resume(servos.cycle);
    cr_assert_eq(weft_axis_enable(x), 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(weft_axis_status(y).trip, WEFT_TRIP_STALL);
}

Test(safety, a_shutdown_disables_the_axes_with_sync_running_before_it_clears_1016)
{
    open_gantry(", {index: 0x605A, value: 6}"); /* The drive would stay in Quick stop active. */
    move_both();
    servos.on_frame = note_frame;
    cr_assert_eq(weft_master_shutdown(servos.wires[0].master, NULL), 0);
    while (axis_rig_state() != WEFT_402_DISABLED) {
        cr_assert(!cleared_ns && axis_rig_get(0x1016, 1));
        cr_assert(axis_rig_get(0x606C, 0) == 0 || axis_rig_get(0x6040, 0) != 0);
        axis_rig_step(); /* The program's commits change nothing any more. */
    }
    cr_assert_lt(longest_sync_gap_ns, 12 * WEFT_MS);
    wire_rig_wait(200 * WEFT_MS);
    cr_assert_eq(axis_rig_get(0x1016, 1), 0);
    cr_assert_eq(weft_node_state(weft_sim_node(servos.sims[0][2])), WEFT_PRE_OPERATIONAL);
    cr_assert_eq(axis_rig_state(), WEFT_402_DISABLED);
}

Test(safety, closing_the_cycle_stops_and_disables_its_axes)
{
    open_gantry(", {index: 0x605A, value: 6}");
    move_both();
    weft_cycle_close(servos.cycle);
    servos.cycle = NULL;
    servos.on_frame = note_frame;
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(axis_rig_state(), WEFT_402_DISABLED);
    cr_assert_eq(weft_402_state_of((uint16_t)of_y(0x6041)), WEFT_402_DISABLED);
    cr_assert_lt(last_ns[0x202], wire_rig_now() - 300 * WEFT_MS);
}

Test(safety, a_node_that_is_removed_gets_a_quick_stop_and_trips_its_group)
{
    run_gantry();
    cr_assert_eq(weft_master_remove(servos.wires[0].master, 2), 0);
    axis_rig_run_ms(600);
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
    cr_assert_eq(of_y(0x606C), 0);
    cr_assert_eq(weft_master_add(servos.wires[0].master, &servos.wires[0].bus.nodes[0], NULL), 0);
    assert_stays_disabled();
    assert_can_be_enabled();
}

static unsigned garbled; /* How many more of node 2's controlwords by SDO go astray. */

static void garble_quick_stop(const struct weft_frame *frame)
{
    if (frame->id == 0x602 && memcmp(frame->data + 1, "\x40\x60", 2) == 0 && garbled) {
        garbled--;
        ((struct weft_frame *)frame)->id = 0x67F;
    }
}

/* The drive has 0 in 6007 and its own profile, until the axis changes both. */
static void remove_while_it_runs(unsigned lost_stops)
{
    axis_rig_servo("axis: {mode: pv, acceleration: 50000}, sdo: [{index: 0x605A, value: 6}]");
    x = axis_rig_start("x");
    axis_rig_set(0x6007, 0, 0);
    weft_axis_enable(x);
    weft_axis_jog(x, 20000);
    AXIS_RIG_UNTIL(axis_rig_get(0x606C, 0) == 20000);
    cr_assert(axis_rig_get(0x6007, 0) == 3 && axis_rig_get(0x6083, 0) == 50000);
    garbled = lost_stops;
    servos.on_frame = garble_quick_stop;
    weft_cycle_commit(servos.cycle);
    cr_assert_eq(weft_master_remove(servos.wires[0].master, 2), 0);
}

Test(safety, a_removed_node_gets_its_own_values_back_once_it_has_confirmed_its_stop)
{
    for (unsigned i = 0; i < 4; i++, axis_rig_close()) {
        remove_while_it_runs(i % 2);
        if (i / 2)
            cr_assert_eq(weft_master_shutdown(servos.wires[0].master, NULL), 0);
        WIRE_RIG_AWAIT(axis_rig_get(0x6007, 0) == 0 || axis_rig_get(0x1016, 1) == 0, WEFT_SECOND);
        cr_assert(axis_rig_state() == WEFT_402_QUICK_STOP && axis_rig_get(0x606C, 0) == 0);
        wire_rig_wait(200 * WEFT_MS);
        cr_assert(axis_rig_get(0x6007, 0) == 0 && axis_rig_get(0x1016, 1) == 0);
        cr_assert(axis_rig_get(0x6083, 0) == 102400 && axis_rig_get(0x6084, 0) != 50000);
        cr_assert_eq(weft_node_state(weft_sim_node(servos.sims[0][2])), WEFT_PRE_OPERATIONAL);
        cr_assert_str_eq(servos.warnings, "");
    }
}

Test(safety, one_that_does_not_confirm_it_is_left_to_its_6007_and_goes_on_supervising)
{
    remove_while_it_runs(1000);
    axis_rig_run_ms(3000); /* A stall would end the master's heartbeat, and so stop the drive. */
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
    cr_assert(axis_rig_get(0x6007, 0) == 3 && axis_rig_get(0x1016, 1) != 0);
    cr_assert(strstr(servos.warnings, "has not confirmed the quick stop"));
}

Test(safety, a_removed_node_stops_also_if_it_is_added_again_or_the_master_closes_at_once)
{
    remove_while_it_runs(0);
    cr_assert_eq(weft_master_add(servos.wires[0].master, &servos.wires[0].bus.nodes[0], NULL), 0);
    axis_rig_run_ms(1000);
    cr_assert(axis_rig_get(0x606C, 0) == 0 && wire_rig_operational(&servos.wires[0]) == 1);
    axis_rig_close();
    remove_while_it_runs(0);
    weft_master_close(servos.wires[0].master);
    servos.wires[0].master = NULL;
    wire_rig_wait(500 * WEFT_MS);
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
}

Test(safety, a_bus_that_is_removed_trips_the_group_and_serves_it_again_when_it_is_back)
{
    run_gantry();
    weft_master_close(servos.wires[0].master);
    servos.wires[0].master = NULL;
    axis_rig_run_ms(600);
    cr_assert_eq(axis_rig_get(0x606C, 0), 0);
    cr_assert_eq(of_y(0x606C), 0);
    wire_rig_open_master(&servos.wires[0]);
    cr_assert_eq(weft_cycle_add(servos.cycle, servos.wires[0].master, NULL), 0);
    wire_rig_start(&servos.wires[0]);
    assert_stays_disabled();
    assert_can_be_enabled();
}

Test(safety, an_enable_does_not_lie_in_wait_for_a_drive_that_is_switched_on_much_later)
{
    axis_rig_servo("axis: {mode: csp}");
    x = axis_rig_start("x");
    weft_sim_power(servos.sims[0][2], false);
    weft_axis_enable(x);
    cr_assert(strstr(axis_rig_finish(x), "waited in vain for its node to be operational"));
    weft_sim_power(servos.sims[0][2], true);
    axis_rig_run_ms(3000);
    cr_assert_eq(axis_rig_state(), WEFT_402_DISABLED);
}

/* The program's own outputs: 6065 and 6098 are beside the controlword, and 6067 is apart. */
static const char *const own_objects[] = {"6065", "6098", "6067"};
static struct weft_var own[3];
static struct weft_view *view;

static void set_own_outputs(void)
{
    for (int i = 0; i < 3; i++)
        cr_assert_eq(weft_view_set(view, &own[i], 33 + i), 0);
}

static void assert_own_outputs(bool sent)
{
    cr_assert_eq(weft_view_restarted(view, 2), !sent);
    cr_assert_eq(axis_rig_get(0x6065, 0), sent ? 33 : 5000);
    cr_assert_eq(axis_rig_get(0x6098, 0), sent ? 34 : 19);
    cr_assert_eq(axis_rig_get(0x6067, 0), sent ? 35 : 4);
}

static void run_with_own_outputs(void)
{
    char path[] = "/tmp/weft-servo-XXXXXX";
    FILE *from = fopen(SERVO, "r");
    FILE *to = fdopen(mkstemp(path), "w");
    cr_assert(from && to);
    for (char line[256]; fgets(line, sizeof line, from);) {
        fputs(line, to);
        for (int i = 0; i < 3; i++)
            fputs(strncmp(line + 1, own_objects[i], 4) ? "" : "PDOMapping=1\n", to);
    }
    fclose(from);
    fclose(to);
    const char *refusal = axis_rig_try(
        "master: {node_id: 1, sync_period: 10000, baudrate: 125}\n"
        "x: {node_id: 2, dcf: %s, axis: {mode: csp},\n"
        "    sdo: [{index: 0x6007, value: 0}, {index: 0x6065, value: 5000}],\n"
        "    rpdo: {1: {mapping: [{index: 0x6040}, {index: 0x6065}, {index: 0x6098}]},\n"
        "           2: {mapping: [{index: 0x607A}, {index: 0x6060}]},\n"
        "           3: {mapping: [{index: 0x6067}]}}}\n",
        path);
    unlink(path);
    cr_assert_null(refusal, "%s", refusal);
    x = axis_rig_start("x");
    view = weft_cycle_view(servos.cycle, NULL);
    for (int i = 0; i < 3; i++)
        cr_assert_eq(weft_view_output(view, 2, own_objects[i], &own[i], NULL), 0);
    servos.each_cycle = set_own_outputs;
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    assert_own_outputs(true);
}

static void restart_with_own_outputs(void)
{
    run_with_own_outputs();
    weft_sim_power(servos.sims[0][2], false);
    weft_sim_power(servos.sims[0][2], true);
    axis_rig_run_ms(2000);
    assert_own_outputs(false);
    cr_assert_eq(axis_rig_get(0x6040, 0), WEFT_CONTROL_QUICK_STOP);
}

Test(safety, after_a_restart_the_program_s_own_outputs_wait_for_its_acknowledgement)
{
    restart_with_own_outputs();
    weft_view_acknowledge(view, 2);
    axis_rig_run_ms(50);
    assert_own_outputs(true);
    cr_assert_neq(axis_rig_state(), WEFT_402_ENABLED);
}

Test(safety, or_for_the_axis_to_be_enabled_anew_and_may_be_set_once_with_that)
{
    restart_with_own_outputs();
    servos.each_cycle = NULL;
    cr_assert_eq(weft_axis_enable(x), 0);
    set_own_outputs();
    cr_assert_str_eq(axis_rig_finish(x), "");
    assert_own_outputs(true);
}

Test(safety, enabling_releases_nothing_that_was_last_set_before_it)
{
    restart_with_own_outputs();
    servos.each_cycle = NULL;
    cr_assert_eq(weft_axis_enable(x), 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert(axis_rig_get(0x6065, 0) == 5000 && axis_rig_get(0x6067, 0) == 4);
}

Test(safety, a_loop_that_enables_does_not_release_the_program_s_own_outputs)
{
    restart_with_own_outputs();
    for (int i = 0; i < 200; i++, axis_rig_step()) {
        weft_axis_enable(x);
        assert_own_outputs(false);
    }
}

Test(safety, a_drive_that_comes_back_enabled_is_taken_down_while_they_wait)
{
    run_with_own_outputs();
    pull_the_cable();
    axis_rig_set(0x6067, 0, 4);
    axis_rig_run_ms(3000);
    cr_assert(weft_view_restarted(view, 2));
    cr_assert_neq(axis_rig_state(), WEFT_402_ENABLED);
    cr_assert(axis_rig_get(0x6065, 0) == 5000 && axis_rig_get(0x6067, 0) == 4);
}

Test(safety, forty_axes_on_a_slow_wire_are_enabled_and_moved_with_nothing_but_their_mode)
{
    cr_assert_null(axis_rig_try("master: {node_id: 1, baudrate: 125}\n"
                                "x: {node_id: 2-41, dcf: " SERVO
                                ", axis: {mode: csp, group: all}}"));
    x = axis_rig_start("41");
    weft_axis_enable(x);
    weft_axis_move_to(x, 1000);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(weft_axis_position(x), 1000);
    cr_assert_str_eq(servos.warnings, "");
}

Test(safety, a_program_can_join_axes_in_a_group)
{
    cr_assert_null(
        axis_rig_try("master: {node_id: 1}\nx: {node_id: 2-4, dcf: " SERVO ", axis: {}}"));
    x = axis_rig_start("2");
    struct weft_group *group;
    struct weft_error error;
    cr_assert_eq(weft_axis_open(servos.cycle, "x", &y, &error), -EINVAL);
    cr_assert_eq(weft_group_open(servos.cycle, (const char *[]){"3", "bus:2"}, 2, &group, NULL), 0);
    cr_assert(weft_group_axis(group, 1) == x && !weft_group_axis(group, 2));
    weft_group_enable(group);
    AXIS_RIG_UNTIL(weft_group_ready(group));
    cr_assert_eq(weft_group_open(servos.cycle, (const char *[]){"4", "2"}, 2,
                                 &(struct weft_group *){0}, NULL),
                 -EBUSY);
    weft_sim_block(servos.sims[0][3], 0, true);
    weft_axis_move_by(weft_group_axis(group, 0), 50000);
    AXIS_RIG_UNTIL(!weft_group_busy(group));
    cr_assert_eq(weft_group_check(group, &error), -ECANCELED);
    cr_assert(strstr(error.message, "axis bus:3 ") && strstr(error.message, "following error"),
              "%s", error.message);
    cr_assert_eq(axis_rig_state(), WEFT_402_DISABLED);
}
