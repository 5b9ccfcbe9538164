/* No old value crosses the restart, stop or removal of a node, or the shutdown of the master. */
#include <errno.h>
#include <string.h>

#include <weft/driver.h>

#include "image_fixture.h"

TestSuite(image_restart, .init = set_up, .fini = tear_down);

Test(image_restart, after_a_restart_outputs_wait_until_that_boot_is_acknowledged)
{
    run();
    commit(15, 100);
    cr_assert_str_eq(outputs_within(10), "202#0F0064000000");
    master_rig_power_on(&line, 2, NULL, 0);
    commit(15, 100);
    cr_assert_str_eq(outputs_within(50), "");
    cr_assert_str_eq(master_rig_events(&line), "held:2 boot:2:ok");
    weft_view_read(view);
    cr_assert(weft_view_restarted(view, 2) && !weft_view_restarted(view, 3));
    master_rig_power_on(&line, 2, NULL, 0);
    weft_view_acknowledge(view, 2);
    commit(6, 0);
    cr_assert_str_eq(outputs_within(50), "", "that was the boot before");
    weft_view_read(view);
    weft_view_set(view, &controlword, 6);
    weft_view_acknowledge(view, 2);
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(50), "", "the target is from before this boot");
    weft_view_set(view, &target, 0);
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(10), "202#060000000000");
}

Test(image_restart, acknowledging_during_an_outage_releases_nothing)
{
    run();
    commit(15, 100);
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 300);
    master_rig_frames(&line, "");
    weft_view_read(view);
    cr_assert_not(weft_view_alive(view, 2));
    weft_view_acknowledge(view, 2);
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(100), "");
    master_rig_power_on(&line, 2, NULL, 0);
    cr_assert_str_eq(outputs_within(100), "");
}

Test(image_restart, a_variable_of_a_removed_node_reaches_no_other)
{
    run();
    weft_master_remove(line.master, 2);
    master_rig_power_on(&line, 4, NULL, 0);
    weft_master_add(line.master, &line.nodes[2], NULL);
    commit(1, 1);
    master_rig_wait_ms(&line, 50);
    cr_assert_str_eq(master_rig_frames(&line, "202 203 204"), "");
    weft_master_add(line.master, &line.nodes[0], NULL);
    master_rig_wait_ms(&line, 0);
    weft_view_read(view);
    weft_view_acknowledge(view, 2);
    commit(2, 2);
    cr_assert_str_eq(outputs_within(10), "202#020002000000");
}

Test(image_restart, a_node_that_is_stopped_and_started_gets_nothing_from_before_its_start)
{
    run();
    commit(15, 100);
    outputs_within(0);
    cr_assert_eq(weft_master_command(line.master, WEFT_NMT_STOP, 2), 0);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#0202");
    commit(15, 101);
    cr_assert_eq(weft_master_command(line.master, WEFT_NMT_START, 2), 0);
    master_rig_wait_ms(&line, 9);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "", "the start would overtake the output");
    cr_assert_str_eq(outputs_within(50), "");
    cr_assert_str_eq(master_rig_events(&line), "held:2");
    weft_view_set(view, &target, 5);
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(50), "", "the controlword is from before");
    commit(6, 5);
    cr_assert_str_eq(outputs_within(10), "202#060005000000");
}

Test(image_restart, a_variable_gives_an_error_once_its_node_has_another_mapping)
{
    static const struct weft_object swapped[] = {{0x607A, 0}, {0x6040, 0}};
    run();
    master_rig_set(&line, 2, 0x6064, 0, 77);
    commit(15, 100);
    outputs_within(20);
    cr_assert_eq(weft_master_remove(line.master, 2), 0);
    pdo = (struct weft_pdo_config){1, .mapping = swapped, .mapping_count = 2};
    line.nodes[0].rpdos = &pdo;
    line.nodes[0].rpdo_count = 1;
    cr_assert_eq(weft_master_add(line.master, &line.nodes[0], NULL), 0);
    cr_assert_str_eq(outputs_within(50), "");
    weft_view_read(view);
    weft_view_acknowledge(view, 2);
    cr_assert_eq(weft_view_set(view, &target, 1), -ESTALE);
    cr_assert(weft_view_get(view, &position) == 0 &&
              weft_view_age_ns(view, &position) == WEFT_NEVER);
    cr_assert_eq(weft_view_output(view, 2, "607A", &target, NULL), 0);
    cr_assert_eq(weft_view_output(view, 2, "6040", &controlword, NULL), 0);
    commit(6, 5);
    cr_assert_str_eq(outputs_within(20), "202#050000000600 202#050000000600");
}

Test(image_restart, an_input_from_before_a_restart_is_not_shown_after_it)
{
    run();
    weft_view_wait(view, 0);
    master_rig_power_off(&line, 3);
    master_rig_set(&line, 2, 0x6064, 0, 5000);
    master_rig_wait_ms(&line, 12);
    master_rig_power_on(&line, 2, NULL, 0);
    cr_assert_eq(next_cycle(), 0);
    cr_assert(weft_view_restarted(view, 2) && weft_view_alive(view, 2));
    cr_assert(!weft_view_fresh(view, &position) && weft_view_get(view, &position) == 0);
}

Test(image_restart, an_event_is_not_sent_again_when_its_node_is_stopped_and_started)
{
    pdo.transmission = (struct weft_setting)WEFT_SET(255);
    run_with_rpdo();
    commit(1, 1);
    outputs_within(0);
    wire_hear(&line.wire, "000#0202");
    wire_hear(&line.wire, "000#0102");
    cr_assert_str_eq(outputs_within(100), "");
}

static int take_long(void *arg, struct weft_sdo *sdo)
{
    (void)arg, (void)sdo;
    return WEFT_DRIVER_LATER;
}

static struct weft_driver *begin_slow_shutdown(void)
{
    struct weft_driver *driver;
    struct weft_driver_options options = {.node_id = 3, .on_deconfigure = take_long};
    cr_assert_eq(weft_driver_open(line.master, &options, &driver, NULL), 0);
    weft_view_wait(view, 0);
    commit(6, 5);
    weft_master_shutdown(line.master, NULL);
    return driver;
}

Test(image_restart, a_slow_shutdown_is_no_stall)
{
    run();
    struct weft_driver *driver = begin_slow_shutdown();
    outputs_within(990);
    cr_assert_str_eq(outputs_within(10), "202#060005000000");
    weft_driver_answer(driver, 0);
    cr_assert_str_eq(master_rig_frames(&line, "202 080 000"), "000#8002 000#8003");
    cr_assert_str_eq(master_rig_events(&line), "");
}

Test(image_restart, a_node_that_restarts_during_the_shutdown_gets_no_outputs)
{
    run();
    begin_slow_shutdown();
    outputs_within(0);
    master_rig_power_on(&line, 2, &(struct patch){0x1017, .value = 10}, 1);
    weft_node_command(line.devices[2], WEFT_NMT_START);
    cr_assert_str_eq(outputs_within(3000), "");
}

Test(image_restart, the_last_commit_of_a_closed_view_goes_out_once)
{
    run();
    commit(6, 0);
    weft_view_close(view);
    cr_assert_str_eq(outputs_within(100), "202#060000000000");
}

Test(image_restart, shutdown_sends_the_last_outputs_then_the_exit_command_and_then_nothing)
{
    run();
    commit(6, 5);
    cr_assert_eq(weft_master_shutdown(line.master, NULL), 0);
    cr_assert_str_eq(master_rig_frames(&line, "202 080 000"),
                     "202#060005000000 080# 000#8002 000#8003");
    cr_assert_eq(master_rig_get(&line, 2, 0x607A, 0), 5);
    master_rig_wait_ms(&line, 1000);
    cr_assert_str_eq(master_rig_frames(&line, "202 080 000 701 602"), "");
    cr_assert_eq(weft_master_start(line.master), -ESHUTDOWN);
}

Test(image_restart, on_exit_chooses_the_command)
{
    line.bus.master.on_exit = WEFT_EXIT_STOP;
    run();
    weft_master_shutdown(line.master, NULL);
    cr_assert_str_eq(master_rig_frames(&line, "202 080 000"), "000#0202 000#0203");
}

Test(image_restart, a_stopped_node_that_restarts_unheard_gets_no_old_outputs_at_its_start)
{
    run();
    weft_view_unsupervise(view);
    commit(0x0F, 1000);
    cr_assert_eq(weft_master_command(line.master, WEFT_NMT_STOP, 2), 0);
    outputs_within(500);
    weft_node_command(line.devices[2], WEFT_NMT_PREOP); /* All that the master sees of it. */
    master_rig_wait_ms(&line, 500);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_STOPPED);
    cr_assert_eq(weft_master_command(line.master, WEFT_NMT_START, 2), 0);
    cr_assert_str_eq(outputs_within(100), "");
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

Test(image_restart,
     a_node_that_is_not_booted_is_started_again_only_when_its_queued_outputs_have_expired)
{
    line.nodes[0].skip_boot = true;
    run();
    weft_view_unsupervise(view);
    commit(0x0F, 1000);
    cr_assert_str_neq(outputs_within(0), "");
    master_rig_power_on(&line, 2, NULL, 0);
    master_rig_wait_ms(&line, 9);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "");
    master_rig_wait_ms(&line, 1);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#0102");
}

Test(image_restart, a_start_that_crosses_two_repeated_stops_is_given_when_old_outputs_have_expired)
{
    line.nodes[0].skip_boot = true;
    run();
    weft_view_unsupervise(view);
    commit(0x0F, 1000);
    outputs_within(10);
    wire_hear(&line.wire, "000#0202");
    const struct weft_frame together[] = {frame_from_text("702#00"), frame_from_text("702#00"),
                                          frame_from_text("000#0102")};
    weft_core_run(line.wire.core, together, 3, line.wire.now_ns);
    master_rig_wait_ms(&line, 1000);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

/* Commits once for node 2 at start-up. Node `late`, or with 0 the link, comes only after a time. */
static void commit_and_wait_for(uint8_t late, int64_t duration_ms)
{
    master_rig_power_all(&line);
    if (late)
        master_rig_power_off(&line, late);
    else
        weft_core_set_link(line.wire.core, WEFT_CAN_DOWN);
    master_rig_open_master(&line);
    cr_assert_eq(weft_view_open(line.master, &view, NULL), 0);
    cr_assert_eq(weft_view_output(view, 2, "607A:00", &target, NULL), 0);
    cr_assert_eq(weft_view_output(view, 2, "Controlword", &controlword, NULL), 0);
    weft_view_unsupervise(view);
    commit(15, 100);
    master_rig_start(&line);
    master_rig_wait_ms(&line, duration_ms);
    master_rig_events(&line);
    if (late)
        master_rig_power_on(&line, late, NULL, 0);
    else
        weft_core_set_link(line.wire.core, WEFT_CAN_UP);
    master_rig_wait_ms(&line, 500);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

static void assert_held_until_set_again(void)
{
    cr_assert_eq(master_rig_get(&line, 2, 0x607A, 0), 0);
    cr_assert(strstr(master_rig_events(&line), "held:2"));
    weft_view_commit(view);
    cr_assert_str_eq(outputs_within(50), "");
    commit(6, 7);
    master_rig_wait_ms(&line, 20);
    cr_assert_eq(master_rig_get(&line, 2, 0x607A, 0), 7, "it needs no acknowledgement");
}

Test(image_restart, a_commit_at_start_up_waits_for_a_node_that_takes_seconds_to_power_up)
{
    commit_and_wait_for(2, 9000);
    cr_assert_eq(master_rig_get(&line, 2, 0x607A, 0), 100);
}

Test(image_restart, it_does_not_wait_for_a_node_that_appears_much_later)
{
    commit_and_wait_for(2, 13000);
    assert_held_until_set_again();
}

Test(image_restart, nor_for_such_a_node_that_is_not_booted)
{
    line.nodes[0] = (struct weft_node_config){.id = 2, .dict = line.dict, .skip_boot = true};
    commit_and_wait_for(2, 13000);
    assert_held_until_set_again();
}

Test(image_restart, nor_for_a_late_link)
{
    commit_and_wait_for(0, 13000);
    assert_held_until_set_again();
}

Test(image_restart, nor_for_a_start_that_a_late_mandatory_node_has_held_up)
{
    line.nodes[1].mandatory = true;
    commit_and_wait_for(3, 13000);
    assert_held_until_set_again();
}

Test(image_restart, a_late_node_leaves_the_outputs_of_running_nodes_alone)
{
    commit_and_wait_for(3, 13000);
    master_rig_frames(&line, "");
    cr_assert_str_eq(outputs_within(10), "202#0F0064000000");
}
