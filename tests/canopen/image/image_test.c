/* A view's inputs, outputs and cycles while its nodes are operational. */
#include <errno.h>

#include "image_fixture.h"

TestSuite(image, .init = set_up, .fini = tear_down);

Test(image, a_snapshot_holds_still_and_tells_age_and_freshness)
{
    run();
    weft_view_read(view);
    cr_assert(weft_view_alive(view, 2) && !weft_view_alive(view, 9));
    cr_assert(!weft_view_fresh(view, &position) && weft_view_age_ns(view, &position) == WEFT_NEVER);
    master_rig_set(&line, 2, 0x6064, 0, -5);
    master_rig_wait_ms(&line, 13);
    cr_assert_eq(weft_view_get(view, &position), 0);
    weft_view_read(view);
    cr_assert(weft_view_get(view, &position) == -5 && weft_view_get_real(view, &position) == -5.0);
    cr_assert(weft_view_fresh(view, &position) && weft_view_age_ns(view, &position) == 3 * WEFT_MS);
    weft_view_read(view);
    cr_assert_not(weft_view_fresh(view, &position));
}

Test(image, an_object_that_no_pdo_carries_is_refused_with_the_remedy)
{
    run();
    struct weft_var var;
    struct weft_error error;
    cr_assert_eq(weft_view_input(view, 2, "606C", &var, &error), -ENOENT);
    cr_assert_str_eq(error.message, "node 2: no TPDO carries 606C:00; add it to a `tpdo` mapping");
    cr_assert_eq(weft_view_output(view, 9, "6040", &var, &error), -ENOENT);
}

Test(image, a_cycle_ends_when_its_inputs_are_in_and_missed_ones_are_counted)
{
    run();
    cr_assert_eq(weft_view_wait(view, 0), -ETIMEDOUT);
    cr_assert_eq(next_cycle(), 0);
    cr_assert(weft_view_fresh(view, &position));
    master_rig_wait_ms(&line, 30);
    cr_assert_eq(next_cycle(), 3);
}

Test(image, a_cycle_with_a_missing_input_ends_at_the_next_sync_and_shows_it_stale)
{
    run();
    weft_view_wait(view, 0);
    cr_assert_eq(next_cycle(), 0);
    master_rig_power_off(&line, 2);
    cr_assert_eq(next_cycle(), -ETIMEDOUT);
    cr_assert_eq(next_cycle(), 0);
    cr_assert_not(weft_view_fresh(view, &position));
}

Test(image, an_input_of_every_third_sync_does_not_hold_up_the_cycles_between)
{
    pdo.transmission = (struct weft_setting)WEFT_SET(3);
    run_with_tpdo();
    weft_view_wait(view, 0);
    int fresh = 0;
    for (int i = 0; i < 12; i++) {
        cr_assert_eq(next_cycle(), 0);
        fresh += weft_view_fresh(view, &position);
    }
    cr_assert_eq(fresh, 4);
}

Test(image, without_sync_each_input_is_a_cycle)
{
    line.bus.master.sync_period_us = 0;
    run();
    weft_view_wait(view, 0);
    wire_hear(&line.wire, "182#000007000000");
    cr_assert_eq(weft_view_wait(view, 0), 0);
    cr_assert_eq(weft_view_get(view, &position), 7);
}

Test(image, a_short_pdo_is_ignored_counted_and_reported_once)
{
    run();
    wire_hear(&line.wire, "182#0000070000");
    wire_hear(&line.wire, "182#0000070000");
    weft_view_read(view);
    cr_assert_eq(weft_view_get(view, &position), 0);
    cr_assert_str_eq(master_rig_events(&line), "bad-pdo:2");
    struct weft_master_status status;
    weft_master_status(line.master, &status);
    cr_assert_eq(status.bad_pdos, 2);
}

Test(image, an_input_that_misses_its_deadline_is_reported)
{
    pdo.event_deadline_ms = (struct weft_setting)WEFT_SET(25);
    run_with_tpdo();
    master_rig_wait_ms(&line, 100);
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 24);
    cr_assert_str_eq(master_rig_events(&line), "");
    master_rig_wait_ms(&line, 1);
    cr_assert_str_eq(master_rig_events(&line), "bad-pdo:2");
}

Test(image, nothing_is_sent_until_every_object_of_a_pdo_is_set)
{
    run();
    cr_assert_str_eq(outputs_within(50), "");
    weft_view_set(view, &controlword, 15);
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(50), "");
    cr_assert_str_eq(master_rig_events(&line), "held:2");
    cr_assert_str_eq(line.message.message, "RPDO 1 is held back until 607A:00 has been set");
    weft_view_set(view, &target, -2);
    cr_assert_str_eq(outputs_within(50), "", "it has not been committed");
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(20), "202#0F00FEFFFFFF 202#0F00FEFFFFFF");
    cr_assert_eq(master_rig_get(&line, 2, 0x607A, 0), -2);
}

Test(image, a_value_that_does_not_fit_is_refused)
{
    run();
    weft_view_set(view, &controlword, 1);
    cr_assert_eq(weft_view_set(view, &controlword, 0x10000), -ERANGE);
    cr_assert_eq(weft_view_set(view, &controlword, -1), -ERANGE);
    cr_assert_eq(weft_view_set(view, &target, INT64_C(0x80000000)), -ERANGE);
    cr_assert_eq(weft_view_set_real(view, &target, 1e12), -ERANGE);
    cr_assert_eq(weft_view_set(view, &target, INT32_MIN), 0);
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(10), "202#010000000080");
}

Test(image, only_an_output_can_be_set)
{
    run();
    struct weft_var statusword, missing = target;
    cr_assert_eq(weft_view_input(view, 2, "Statusword", &statusword, NULL), 0);
    cr_assert_eq(weft_view_output(view, 2, "6064", &missing, NULL), -ENOENT);
    commit(1, 2);
    cr_assert_eq(weft_view_set(view, &statusword, 15), -EINVAL);
    cr_assert_eq(weft_view_set_real(view, &position, 15), -EINVAL);
    cr_assert_eq(weft_view_set(view, &missing, 15), -EINVAL);
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(10), "202#010002000000");
}

Test(image, an_output_reads_as_staged_and_never_as_the_input_in_its_place)
{
    run();
    master_rig_set(&line, 2, 0x6064, 0, 77);
    master_rig_wait_ms(&line, 10);
    weft_view_read(view);
    cr_assert_eq(weft_view_get(view, &target), 0);
    weft_view_set(view, &target, -3);
    cr_assert(weft_view_get(view, &target) == -3 && weft_view_get_real(view, &target) == -3.0);
    cr_assert(!weft_view_fresh(view, &target) && weft_view_age_ns(view, &target) == WEFT_NEVER);
}

Test(image, two_views_share_a_pdo)
{
    run();
    struct weft_view *other;
    cr_assert_eq(weft_view_open(line.master, &other, NULL), 0);
    weft_view_set(view, &controlword, 6);
    weft_view_set(other, &target, 9);
    weft_view_commit(view);
    weft_view_commit(other);
    cr_assert_str_eq(outputs_within(10), "202#060009000000");
}

Test(image, an_object_in_two_pdos_goes_out_in_both)
{
    static const struct weft_object mapping[] = {{0x6060, 0}, {0x6040, 0}};
    static const struct weft_pdo_config both[] = {
        {.number = 1}, {2, .auto_cob_id = true, .mapping = mapping, .mapping_count = 2}};
    line.nodes[0].rpdos = both;
    line.nodes[0].rpdo_count = 2;
    run();
    struct weft_var mode;
    cr_assert_eq(weft_view_output(view, 2, "6060", &mode, NULL), 0);
    weft_view_set(view, &mode, -1);
    commit(0x0102, 3);
    cr_assert_str_eq(outputs_within(10), "202#020103000000 302#FF0201");
}

Test(image, an_event_driven_pdo_goes_out_on_commit_and_keeps_its_inhibit_time)
{
    pdo.transmission = (struct weft_setting)WEFT_SET(255);
    pdo.inhibit_100us = (struct weft_setting)WEFT_SET(50);
    run_with_rpdo();
    commit(1, 1);
    cr_assert_str_eq(outputs_within(0), "202#010001000000");
    commit(2, 2);
    cr_assert_str_eq(outputs_within(4), "");
    cr_assert_str_eq(outputs_within(100), "202#020002000000");
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(100), "", "nothing was set");
}

Test(image, an_acyclic_pdo_goes_out_once_for_the_sync_after_a_commit)
{
    pdo.transmission = (struct weft_setting)WEFT_SET(0);
    run_with_rpdo();
    commit(1, 1);
    cr_assert_str_eq(outputs_within(0), "202#010001000000");
    commit(2, 2);
    cr_assert_str_eq(outputs_within(10), "");
    cr_assert_str_eq(outputs_within(100), "202#020002000000");
}

Test(image, a_pdo_of_every_fifth_sync_goes_out_that_often)
{
    pdo.transmission = (struct weft_setting)WEFT_SET(5);
    run_with_rpdo();
    commit(1, 1);
    cr_assert_str_eq(outputs_within(100), "202#010001000000 202#010001000000");
}

Test(image, values_outlast_the_growth_of_the_image)
{
    static struct weft_node_config added[WEFT_MAX_NODE_ID + 1];
    run();
    master_rig_set(&line, 2, 0x6064, 0, 77);
    master_rig_wait_ms(&line, 10);
    weft_view_read(view);
    commit(6, 5);
    cr_assert_eq(weft_view_set(view, &target, 8), 0);
    master_rig_power_on(&line, WEFT_MAX_NODE_ID, NULL, 0);
    for (uint8_t id = 4; id <= WEFT_MAX_NODE_ID; id++) {
        added[id] = line.nodes[1];
        added[id].id = id;
        cr_assert_eq(weft_master_add(line.master, &added[id], NULL), 0);
    }
    struct weft_var last_position, last_target, last_controlword;
    cr_assert_eq(weft_view_input(view, WEFT_MAX_NODE_ID, "6064", &last_position, NULL), 0);
    cr_assert_eq(weft_view_output(view, WEFT_MAX_NODE_ID, "607A", &last_target, NULL), 0);
    cr_assert_eq(weft_view_output(view, WEFT_MAX_NODE_ID, "6040", &last_controlword, NULL), 0);
    cr_assert_eq(weft_view_get(view, &last_position), 0);
    cr_assert_eq(weft_view_set(view, &last_target, 9), 0);
    cr_assert_eq(weft_view_set(view, &last_controlword, 7), 0);
    cr_assert_eq(weft_view_get(view, &position), 77);
    master_rig_wait_ms(&line, 30);
    cr_assert_eq(master_rig_get(&line, 2, 0x607A, 0), 5, "the commit from before");

    master_rig_set(&line, WEFT_MAX_NODE_ID, 0x6064, 0, 99);
    weft_view_commit(view);
    master_rig_wait_ms(&line, 30);
    weft_view_read(view);
    cr_assert_eq(weft_view_get(view, &last_position), 99);
    cr_assert_eq(master_rig_get(&line, 2, 0x607A, 0), 8);
    cr_assert_eq(master_rig_get(&line, WEFT_MAX_NODE_ID, 0x607A, 0), 9);
}

Test(image, where_another_program_sends_sync_outputs_follow_it)
{
    line.bus.master.sync_period_us = 0;
    run();
    commit(6, 5);
    cr_assert_str_eq(outputs_within(50), "");
    wire_hear(&line.wire, "080#");
    cr_assert_str_eq(outputs_within(50), "202#060005000000");
}

Test(image, a_sync_that_is_late_stays_behind_its_outputs_and_on_the_grid)
{
    run();
    commit(6, 5);
    outputs_within(10);
    line.wire.now_ns += 23 * WEFT_MS;
    cr_assert_str_eq(master_rig_frames(&line, "202 080"), "202#060005000000 080#");
    master_rig_wait_ms(&line, 7);
    cr_assert_str_eq(master_rig_frames(&line, "202 080"), "202#060005000000 080#");
    struct weft_timing timing;
    cr_assert_eq(weft_master_timing(line.master, &timing), 0);
    cr_assert(timing.skipped_syncs == 1 && timing.sync_lateness.max_ns == 13 * WEFT_MS);
}

Test(image, a_stray_sync_does_not_end_the_cycles_of_a_bus_without_one)
{
    line.bus.master.sync_period_us = 0;
    run();
    wire_hear(&line.wire, "080#");
    master_rig_wait_ms(&line, 1000);
    weft_view_wait(view, 0);
    wire_hear(&line.wire, "182#000007000000");
    cr_assert_eq(weft_view_wait(view, 0), 0);
}

Test(image, what_came_before_a_view_was_opened_is_not_fresh_in_its_first_snapshot)
{
    run();
    master_rig_wait_ms(&line, 20);
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 5000);
    cr_assert_eq(weft_view_open(line.master, &view, NULL), 0);
    weft_view_read(view);
    cr_assert(weft_view_age_ns(view, &position) != WEFT_NEVER);
    cr_assert_not(weft_view_fresh(view, &position));
}
