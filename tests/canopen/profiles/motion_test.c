/* Axes in each mode, against the simulated drive on a slow wire. */
#include <criterion/criterion.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "support/axis_rig.h"

TestSuite(motion, .fini = axis_rig_close);

static struct weft_axis *x;

static void enable(const char *keys)
{
    axis_rig_servo(keys);
    x = axis_rig_start("x");
    cr_assert_eq(weft_axis_enable(x), 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
}

Test(motion, a_move_is_in_the_axis_s_units_and_may_be_given_before_it_is_ready)
{
    axis_rig_servo("axis: {mode: csp, counts_per_unit: -1000, offset: 2}");
    x = axis_rig_start("x");
    cr_assert(isnan(weft_axis_position(x)));
    cr_assert_eq(weft_axis_move_to(x, 5), -ECANCELED);
    weft_axis_enable(x);
    cr_assert_eq(weft_axis_set_position(x, 2), -EAGAIN);
    cr_assert_eq(weft_axis_move_by(x, 1), 0);
    cr_assert_eq(weft_axis_move_by(x, 2), 0);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(axis_rig_get(0x6064, 0), -3000);
    cr_assert_float_eq(weft_axis_position(x), 5, 1e-9);
    cr_assert_eq(weft_axis_move_to(x, NAN), -EINVAL);
    cr_assert_eq(weft_axis_set_torque(x, 1), -ENOTSUP);
    cr_assert_eq(weft_axis_set_mode(x, WEFT_MODE_PV), -ENOTSUP);
}

Test(motion, the_profile_keeps_its_limits_and_ends_on_the_point_also_when_that_changes)
{
    enable("axis: {mode: csp, speed: 10000, acceleration: 50000}");
    weft_axis_move_to(x, 20000);
    int64_t last = 0, last_step = 0, longest = 0;
    for (int cycle = 0; weft_axis_busy(x); cycle++) {
        if (cycle == 100)
            weft_axis_move_to(x, -1234);
        axis_rig_step();
        int64_t step = axis_rig_get(0x607A, 0) - last;
        cr_assert_leq(llabs(step - last_step), 5 + 2); /* Each of three targets is rounded. */
        longest = llabs(step) > longest ? llabs(step) : longest;
        last += last_step = step;
        cr_assert_geq(last, -1234);
    }
    cr_assert(longest == 100 || longest == 101);
    cr_assert_eq(weft_axis_position(x), -1234);
}

Test(motion, a_target_that_is_set_while_nodes_are_added_is_committed)
{
    static struct weft_node_config added[WEFT_MAX_NODE_ID + 1];
    enable("axis: {mode: csp}");
    struct weft_master *master = servos.wires[0].master;
    for (int i = 0; i < 3; i++, axis_rig_step())
        cr_assert_eq(weft_axis_set_position(x, 0), 0);
    for (uint8_t id = 3; id < 40; id++) {
        added[id] = (struct weft_node_config){
            .name = "absent", .id = id, .dict = weft_master_config(master)->nodes->dict};
        cr_assert_eq(weft_master_add(master, &added[id], NULL), 0);
    }
    struct weft_view *view = weft_cycle_view(servos.cycle, NULL);
    struct weft_var target;
    cr_assert_eq(weft_view_output(view, 2, "607A", &target, NULL), 0);
    weft_view_read(view);
    cr_assert_eq(weft_axis_set_position(x, 10), 0);
    weft_cycle_commit(servos.cycle);
    cr_assert_eq(weft_view_get(view, &target), 10);
}

Test(motion, positions_are_unwrapped_and_targets_wrapped)
{
    axis_rig_servo("axis: {mode: csp}");
    x = axis_rig_start("x");
    axis_rig_set(0x6064, 0, INT32_MAX - 500);
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    for (int i = 1; i <= 20; i++, axis_rig_step())
        cr_assert_eq(weft_axis_set_position(x, INT32_MAX - 500.0 + 100 * i), 0);
    cr_assert_float_eq(weft_axis_velocity(x), 10000, 1e-6);
    axis_rig_run_ms(50);
    cr_assert_eq(weft_axis_status(x).counts, INT32_MAX + INT64_C(1500));
    cr_assert_eq(axis_rig_get(0x6064, 0), INT32_MIN + 1499);
}

Test(motion, a_rotary_axis_wraps_at_its_607B)
{
    enable("axis: {mode: csp}, sdo: [{index: 0x607B, sub_index: 2, value: 3599}]");
    weft_axis_move_to(x, -9000);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(weft_axis_position(x), -9000);
    cr_assert_eq(axis_rig_get(0x6064, 0), 1800);
}

Test(motion, pp_is_not_sent_across_the_wrap)
{
    enable("axis: {mode: pp}");
    weft_axis_move_to(x, 3e9);
    cr_assert(strstr(axis_rig_finish(x), "wraps"));
    cr_assert_eq(axis_rig_get(0x6064, 0), 0);
}

Test(motion, a_step_beyond_the_speed_limit_is_not_sent_and_stops_the_axis)
{
    enable("axis: {mode: csp, max_speed: 10000}");
    for (int i = 1; i <= 5; i++, axis_rig_step())
        cr_assert_eq(weft_axis_set_position(x, 100 * i), 0);
    cr_assert_eq(weft_axis_set_position(x, 610), -ERANGE);
    cr_assert_eq(weft_axis_set_position(x, 600), -ECANCELED);
    axis_rig_step();
    cr_assert_eq(axis_rig_get(0x6040, 0), WEFT_CONTROL_QUICK_STOP);
    cr_assert_leq(axis_rig_get(0x607A, 0), 500);
    cr_assert(strstr(axis_rig_finish(x), "speed of 11000, and the limit is 10000"));
}

Test(motion, without_a_limit_in_the_file_the_drive_s_607F_counts)
{
    enable("axis: {mode: csv}");
    cr_assert_eq(weft_axis_set_velocity(x, 204800), 0);
    cr_assert_eq(weft_axis_set_velocity(x, -204801), -ERANGE);
    cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_SPEED);
}

Test(motion, a_setpoint_that_is_no_number_or_too_wide_trips)
{
    enable("axis: {mode: csp, modes: [cst]}");
    cr_assert_eq(weft_axis_set_position(x, NAN), -ERANGE);
    axis_rig_finish(x);
    weft_axis_set_mode(x, WEFT_MODE_CST);
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(weft_axis_set_torque(x, 40000), -ERANGE);
    cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_RANGE);
}

Test(motion, a_halt_ends_a_move_or_a_jog_in_each_mode_and_the_next_mode_begins_there)
{
    static const enum weft_402_mode modes[] = {WEFT_MODE_PP, WEFT_MODE_PV, WEFT_MODE_CSP,
                                               WEFT_MODE_VL, WEFT_MODE_IP, WEFT_MODE_CSV,
                                               WEFT_MODE_PP, WEFT_MODE_CSP};
    enable("axis: {mode: pp, modes: [vl, pv, ip, csp, csv]}");
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        double before = weft_axis_position(x);
        cr_assert_eq(weft_axis_set_mode(x, modes[i]), 0);
        cr_assert_str_eq(axis_rig_finish(x), "", "%d", modes[i]);
        cr_assert_eq(axis_rig_get(0x6061, 0), modes[i]);
        axis_rig_run_ms(100);
        cr_assert_eq(weft_axis_position(x), before, "%d", modes[i]);
        cr_assert_eq(modes[i] == WEFT_MODE_PP ? weft_axis_move_by(x, 1e6) : weft_axis_jog(x, 9000),
                     0);
        axis_rig_run_ms(500);
        cr_assert_gt(weft_axis_velocity(x), 8000, "%d", modes[i]);
        weft_axis_halt(x);
        cr_assert_str_eq(axis_rig_finish(x), "");
        before = weft_axis_position(x);
        axis_rig_run_ms(200);
        cr_assert_eq(weft_axis_position(x), before, "%d", modes[i]);
    }
}

Test(motion, a_change_of_mode_halts_a_moving_axis_first)
{
    enable("axis: {mode: pp, modes: [csp]}");
    for (int i = 0; i < 2; i++) {
        weft_axis_move_by(x, 1e6);
        axis_rig_run_ms(500);
        weft_axis_set_mode(x, i ? WEFT_MODE_PP : WEFT_MODE_CSP);
        AXIS_RIG_UNTIL(axis_rig_get(0x6061, 0) == (i ? WEFT_MODE_PP : WEFT_MODE_CSP));
        int64_t there = axis_rig_get(0x6064, 0);
        cr_assert_eq(weft_axis_velocity(x), 0);
        cr_assert_str_eq(axis_rig_finish(x), "");
        axis_rig_run_ms(100);
        cr_assert_eq(axis_rig_get(0x6064, 0), there);
    }
}

Test(motion, pp_has_the_profile_before_its_set_point)
{
    enable("axis: {mode: pp, counts_per_unit: 100}");
    cr_assert_eq(axis_rig_get(0x6081, 0), 20480);
    weft_axis_set_profile(x, 10, 1000);
    weft_axis_move_to(x, 10);
    int64_t start_ns = wire_rig_now();
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(axis_rig_get(0x6081, 0), 1000);
    cr_assert_eq(axis_rig_get(0x6084, 0), 100000);
    cr_assert_geq(wire_rig_now() - start_ns, WEFT_SECOND);
    cr_assert_eq(weft_axis_position(x), 10);
}

static void move_slowly(void)
{
    weft_axis_set_profile(x, 1000, 5000);
    weft_axis_move_by(x, 100);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(axis_rig_get(0x6081, 0), 1000);
}

Test(motion, a_shutdown_gives_the_drive_its_own_profile_back_but_for_what_others_have_changed)
{
    enable("axis: {mode: pp}");
    move_slowly();
    axis_rig_set(0x6084, 0, 777);
    cr_assert_eq(weft_master_shutdown(servos.wires[0].master, NULL), 0);
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(axis_rig_get(0x6081, 0), 20480);
    cr_assert_eq(axis_rig_get(0x6083, 0), 102400);
    cr_assert_eq(axis_rig_get(0x6084, 0), 777);
}

Test(motion, a_profile_is_not_taken_for_the_drive_s_own_after_a_boot)
{
    enable("axis: {mode: pp}");
    move_slowly();
    cr_assert_eq(weft_master_command(servos.wires[0].master, WEFT_NMT_RESET_COMM, 2), 0);
    axis_rig_run_ms(2000);
    weft_axis_set_profile(x, 0, 0);
    weft_axis_reset(x);
    weft_axis_enable(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(axis_rig_get(0x6081, 0), 20480);
}

Test(motion, a_profile_in_an_rpdo_is_the_drive_s_own_again_once_the_axis_is_disabled)
{
    enable("axis: {mode: pp}, rpdo: {2: {mapping: [{index: 0x607A}, {index: 0x6081}]}}");
    move_slowly();
    weft_axis_disable(x);
    axis_rig_run_ms(200);
    cr_assert_eq(axis_rig_get(0x6081, 0), 20480);
}

Test(motion, a_mapping_with_the_profile_and_without_the_mode_works_too)
{
    enable("axis: {mode: pp}, rpdo: {1: {mapping: [{index: 0x6040}]}, 3: {enabled: false},"
           " 2: {transmission: 255, mapping: [{index: 0x607A}, {index: 0x6081}]}},"
           " tpdo: {1: {mapping: [{index: 0x6041}, {index: 0x6064}]}, 2: {enabled: false}}");
    cr_assert_eq(axis_rig_get(0x6081, 0), 20480);
    weft_axis_home(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    weft_axis_move_to(x, 3000);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(axis_rig_get(0x6064, 0), 3000);
}

Test(motion, a_halt_ends_homing_and_leaves_the_axis_unhomed_where_it_is)
{
    enable("axis: {mode: csp}");
    weft_axis_home(x);
    AXIS_RIG_UNTIL(llabs(axis_rig_get(0x6064, 0)) > 200);
    cr_assert_eq(weft_axis_move_to(x, 0), -EBUSY);
    weft_axis_halt(x);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert(!weft_axis_status(x).homed);
    cr_assert_gt(fabs(weft_axis_position(x)), 200);
    cr_assert_eq(weft_axis_position(x), axis_rig_get(0x607A, 0));
}

Test(motion, disabling_brakes_a_moving_axis_before_it_loses_power)
{
    enable("axis: {mode: pv}");
    weft_axis_jog(x, 40000);
    axis_rig_run_ms(1000);
    weft_axis_disable(x);
    AXIS_RIG_UNTIL(axis_rig_state() != WEFT_402_ENABLED);
    cr_assert_eq(axis_rig_state(), WEFT_402_QUICK_STOP);
    cr_assert(strstr(axis_rig_finish(x), "is not enabled (Switch on disabled"));
}

Test(motion, a_distance_is_not_counted_from_a_target_that_a_halt_has_ended)
{
    enable("axis: {mode: pp, speed: 1000}");
    weft_axis_move_to(x, 10000);
    axis_rig_run_ms(500);
    double position = weft_axis_position(x);
    weft_axis_halt(x);
    weft_axis_move_by(x, 100);
    cr_assert_str_eq(axis_rig_finish(x), "");
    cr_assert_eq(weft_axis_position(x), position + 100);
}

Test(motion, a_reversed_axis_has_its_velocity_and_torque_reversed_too)
{
    enable("axis: {mode: pv, modes: [tq], counts_per_unit: -100, velocity_scale: 60}");
    weft_axis_jog(x, 10);
    axis_rig_run_ms(500);
    cr_assert(axis_rig_get(0x60FF, 0) == -600 && weft_axis_position(x) > 0);
    weft_axis_set_mode(x, WEFT_MODE_TQ);
    cr_assert_str_eq(axis_rig_finish(x), "");
    weft_axis_set_torque(x, 50);
    axis_rig_run_ms(50);
    cr_assert_eq(axis_rig_get(0x6071, 0), -50);
}

Test(motion, the_speed_limit_holds_on_a_bus_that_is_slower_than_its_cycle)
{
    cr_assert_null(axis_rig_try(
        "buses:\n"
        "  slow: {master: {node_id: 1, sync_period: 10000},\n"
        "         x: {node_id: 2, dcf: " SERVO ", axis: {mode: csp, max_speed: 10000}}}\n"
        "  fast: {master: {node_id: 1, sync_period: 2000}, y: {node_id: 2, dcf: " SERVO "}}\n"));
    x = axis_rig_start("x");
    weft_axis_enable(x);
    weft_axis_move_to(x, 1000);
    cr_assert_str_eq(axis_rig_finish(x), "");
    double position = 1000;
    for (int i = 0; i < 50; i++, axis_rig_step())
        cr_assert_eq(weft_axis_set_position(x, position += 19), 0);
    for (int i = 0; i < 10; i++, axis_rig_step())
        weft_axis_set_position(x, position += 40);
    cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_SPEED);
}

Test(motion, unlike_drives_of_a_group_keep_together_by_default)
{
    static const char *const modes[] = {"csp", "pp"};
    for (size_t i = 0; i < 2; i++) {
        axis_rig_close();
        cr_assert_null(axis_rig_try(
            "master: {node_id: 1}\n"
            "x: {node_id: 2, dcf: " SERVO ", axis: {mode: %s, group: g}}\n"
            "y: {node_id: 3, dcf: " SERVO ", axis: {mode: %s, group: g},\n"
            "    sdo: [{index: 0x6081, value: 5000}, {index: 0x6083, value: 20000}]}\n",
            modes[i], modes[i]));
        struct weft_axis *y;
        x = axis_rig_start("x");
        cr_assert_eq(weft_axis_open(servos.cycle, "y", &y, NULL), 0);
        weft_axis_enable(x);
        weft_axis_move_to(x, 4000);
        weft_axis_move_to(y, 4000);
        for (; weft_axis_busy(x) || weft_axis_busy(y); axis_rig_step())
            cr_assert_not(fabs(weft_axis_position(x) - weft_axis_position(y)) > 0);
        cr_assert_eq(weft_axis_position(y), 4000);
    }
}

Test(motion, a_slow_drive_sets_the_pace_though_it_joins_the_group_or_boots_late)
{
    for (int boots_late = 0; boots_late < 2; boots_late++) {
        axis_rig_close();
        cr_assert_null(axis_rig_try("master: {node_id: 1}\n"
                                    "x: {node_id: 2, dcf: " SERVO ", axis: {mode: csp}}\n"
                                    "y: {node_id: 3, dcf: " SERVO ", axis: {mode: csp},\n"
                                    "    sdo: [{index: 0x6081, value: 5000}]}\n"));
        struct weft_axis *y;
        x = axis_rig_start("x");
        cr_assert_eq(weft_axis_open(servos.cycle, "y", &y, NULL), 0);
        weft_sim_power(servos.sims[0][3], !boots_late);
        weft_axis_enable(x);
        axis_rig_run_ms(2000);
        weft_axis_disable(x);
        axis_rig_run_ms(100);
        struct weft_group *group;
        cr_assert_eq(weft_group_open(servos.cycle, (const char *[]){"x", "y"}, 2, &group, NULL), 0);
        weft_group_enable(group);
        weft_axis_move_to(x, 4000);
        weft_axis_move_to(y, 4000);
        axis_rig_run_ms(100);
        if (boots_late)
            weft_sim_power(servos.sims[0][3], true);
        for (; weft_group_busy(group); axis_rig_step())
            cr_assert_not(weft_axis_velocity(x) > 5100 || weft_axis_velocity(y) > 5100);
        cr_assert(weft_axis_position(x) == 4000 && weft_axis_position(y) == 4000);
    }
}

Test(motion, a_torque_that_runs_the_axis_beyond_its_speed_limit_trips_it)
{
    static const struct {
        const char *keys;
        int allowed; /* The model runs at 100 counts/s for each thousandth. */
    } cases[] = {
        {"axis: {mode: tq}", 1000},
        {"axis: {mode: cst}, sdo: [{index: 0x607F, value: 30000}]", 300},
        {"axis: {mode: cst, counts_per_unit: -100, max_speed: 50}", 50},
        {"axis: {mode: tq, max_speed: 5000}, tpdo: {2: {enabled: false}, 3: {enabled: false},"
         " 4: {enabled: false}, 1: {mapping: [{index: 0x6041}, {index: 0x606C}]}}",
         50},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++, axis_rig_close()) {
        enable(cases[i].keys);
        cr_assert_eq(weft_axis_set_torque(x, -cases[i].allowed), 0);
        axis_rig_run_ms(2000);
        cr_assert_eq(weft_axis_set_torque(x, cases[i].allowed * -1.1), 0, "%zu", i);
        axis_rig_run_ms(1000);
        cr_assert_eq(weft_axis_status(x).trip, WEFT_TRIP_SPEED, "%zu", i);
        cr_assert_eq(axis_rig_get(0x606C, 0), 0);
    }
}

Test(motion, a_torque_mode_is_refused_where_nothing_tells_the_speed)
{
    axis_rig_servo("axis: {mode: tq}, tpdo: {2: {enabled: false}, 3: {enabled: false},"
                   " 4: {enabled: false}, 1: {mapping: [{index: 0x6041}]}}");
    x = axis_rig_start("x");
    weft_axis_enable(x);
    cr_assert(strstr(axis_rig_finish(x), "needs 6064 or 606C"));
}

static double top_speed_of_a_move(void)
{
    double top = 0;
    for (weft_axis_move_by(x, 10); weft_axis_busy(x); axis_rig_step())
        top = fmax(top, weft_axis_velocity(x));
    return top;
}

Test(motion, the_drive_s_defaults_are_in_its_velocity_units)
{
    enable("axis: {mode: csp, counts_per_unit: 4000, velocity_scale: 60},"
           " sdo: [{index: 0x6081, value: 300}, {index: 0x607F, value: 600}]");
    cr_assert(fabs(top_speed_of_a_move() - 5) < 0.03);
    cr_assert_eq(weft_axis_set_position(x, 10.09), 0);
    cr_assert_eq(weft_axis_set_position(x, 10.11), -ERANGE);
    axis_rig_close();
    enable("axis: {mode: csp, counts_per_unit: 1000, velocity_scale: 10000}");
    cr_assert(fabs(top_speed_of_a_move() - 2.048) < 0.1);
}

Test(motion, the_speed_for_a_drive_that_has_none_is_not_taken_for_rpm)
{
    enable("axis: {mode: pp, counts_per_unit: 4000, velocity_scale: 60},"
           " sdo: [{index: 0x6081, value: 0}]");
    cr_assert_eq(axis_rig_get(0x6081, 0), 150);
}
