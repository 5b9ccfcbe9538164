/* The network as a whole: when it starts, and what follows when a node or the bus fails. */
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include "support/plant.h"

static struct plant plant;

static void set_up(void)
{
    plant_open(&plant, 2);
    for (int i = 0; i < PLANT_NODES; i++)
        plant.nodes[i].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
}

static void tear_down(void)
{
    plant_close(&plant);
}

static void run(void)
{
    plant_power_all(&plant);
    plant_start(&plant);
    plant_wait_ms(&plant, 1000);
    cr_assert(strstr(plant_events(&plant), "ready"));
    plant_frames(&plant, "");
}

static struct weft_master_status status(void)
{
    struct weft_master_status result;
    plant_wait_ms(&plant, 0);
    cr_assert_eq(weft_master_status(plant.master, &result), 0);
    return result;
}

TestSuite(healing, .init = set_up, .fini = tear_down);

Test(healing, a_node_that_vanishes_is_lost_once_and_boots_again_when_it_returns)
{
    run();
    plant_power_off(&plant, 2);
    plant_wait_ms(&plant, 299);
    cr_assert_str_eq(plant_events(&plant), "");
    plant_wait_ms(&plant, 5000);
    cr_assert_str_eq(plant_events(&plant), "lost:2");
    cr_assert(status().operational == 1 && status().node[2].lost);
    plant_power_on(&plant, 2, NULL, 0);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok");
    cr_assert_eq(status().operational, 2);
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#8002 000#8002 000#0102",
                     "node 3 is left alone");
}

Test(healing, a_guarded_node_is_polled_and_lost)
{
    plant.nodes[0].heartbeat_ms = (struct weft_setting){0};
    plant.nodes[0].guard_time_ms = (struct weft_setting)WEFT_SET(100);
    plant.nodes[0].life_time_factor = (struct weft_setting)WEFT_SET(3);
    run();
    plant_wait_ms(&plant, 200);
    cr_assert_str_eq(plant_frames(&plant, "702"), "702#R1 702#85 702#R1 702#05");
    plant_power_off(&plant, 2);
    plant_wait_ms(&plant, 300);
    cr_assert_str_eq(plant_events(&plant), "lost:2");
}

Test(healing, a_boot_up_in_mid_configuration_cancels_the_transfer_and_begins_again)
{
    plant.bus.node_count = 1;
    plant_start(&plant);
    wire_hear(&plant.wire, "702#00");
    wire_hear(&plant.wire, "582#4300100092010200");
    plant_frames(&plant, "");
    wire_hear(&plant.wire, "702#00");
    const char *frames = plant_frames(&plant, "602");
    cr_assert_eq(strncmp(frames, "602#80181001", 12), 0);
    cr_assert_str_eq(frames + 21, "602#4000100000000000");
}

Test(healing, a_node_that_leaves_operational_by_itself_is_booted_again)
{
    run();
    weft_node_command(plant.devices[2], WEFT_NMT_PREOP);
    plant_wait_ms(&plant, 100);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok");
    cr_assert_eq(plant_state(&plant, 2), WEFT_OPERATIONAL);
}

Test(healing, a_node_that_stops_by_itself_is_booted_again)
{
    run();
    weft_node_command(plant.devices[2], WEFT_NMT_STOP);
    plant_wait_ms(&plant, 100);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok");
    cr_assert_eq(plant_state(&plant, 2), WEFT_OPERATIONAL);
}

Test(healing, a_stopped_node_that_may_not_be_reset_and_sends_nothing_is_found)
{
    plant.nodes[1].heartbeat_ms = (struct weft_setting){0};
    plant.nodes[1].skip_reset = true;
    plant_power_all(&plant);
    weft_node_command(plant.devices[3], WEFT_NMT_STOP);
    plant_start(&plant);
    plant_wait_ms(&plant, 10000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok boot:3:B ready boot:3:ok");
    cr_assert_eq(plant_state(&plant, 3), WEFT_OPERATIONAL);
}

Test(healing, a_node_that_another_program_stops_stays_stopped)
{
    run();
    wire_hear(&plant.wire, "000#0202");
    plant_wait_ms(&plant, 5000);
    cr_assert_str_eq(plant_events(&plant), "");
    cr_assert_eq(status().node[2].state, WEFT_STOPPED);
    weft_master_command(plant.master, WEFT_NMT_RESET, 2);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok");
    cr_assert_eq(plant_state(&plant, 2), WEFT_OPERATIONAL);
}

Test(healing, a_stop_outlasts_a_restart_and_a_bounce_of_the_link)
{
    run();
    wire_hear(&plant.wire, "000#0200");
    plant_power_on(&plant, 2, NULL, 0);
    cr_assert_eq(plant_state(&plant, 2), WEFT_STOPPED);
    weft_core_set_link(plant.wire.core, WEFT_CAN_DOWN);
    weft_core_set_link(plant.wire.core, WEFT_CAN_UP);
    plant_wait_ms(&plant, 5000);
    cr_assert(plant_state(&plant, 2) == WEFT_STOPPED && plant_state(&plant, 3) == WEFT_STOPPED);
    weft_master_command(plant.master, WEFT_NMT_START, WEFT_ALL_NODES);
    cr_assert_eq(status().operational, 2);
}

Test(healing, a_running_node_that_has_lost_its_configuration_is_reset_after_all)
{
    plant.nodes[0].skip_reset = true;
    run();
    plant_set(&plant, 2, 0x1017, 0, 0);
    plant_wait_ms(&plant, 2000);
    cr_assert_str_eq(plant_events(&plant), "lost:2 boot:2:ok");
    cr_assert(strstr(plant_frames(&plant, "000"), "000#8202"));
}

Test(healing, a_mandatory_node_that_leaves_operational_has_failed)
{
    plant.nodes[0].mandatory = true;
    plant.bus.master.stop_all_nodes = true;
    run();
    weft_node_command(plant.devices[2], WEFT_NMT_PREOP);
    cr_assert_str_eq(plant_events(&plant), "failed:2");
    cr_assert_eq(plant_state(&plant, 3), WEFT_STOPPED);
}

static void refuse_to_start(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    (void)arg;
    if (state == WEFT_OPERATIONAL)
        weft_node_command(node, WEFT_NMT_PREOP);
}

Test(healing, a_node_that_will_not_stay_started_is_reset_ever_more_rarely)
{
    plant.bus.node_count = 1;
    struct weft_node_options options = {plant.dict, 2, .on_state = refuse_to_start};
    cr_assert_eq(weft_node_open(plant.wire.core, &options, &plant.devices[2], NULL), 0);
    weft_node_start(plant.devices[2]);
    plant_start(&plant);
    plant_wait_ms(&plant, 60000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok ready boot:2:ok boot:2:ok warning:2");
    plant_wait_ms(&plant, 120000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok warning:2");
}

Test(healing, a_heartbeat_that_crosses_a_command_is_not_taken_for_disobedience)
{
    run();
    weft_master_command(plant.master, WEFT_NMT_PREOP, 2);
    plant_wait_ms(&plant, 0);
    plant_power_off(&plant, 2);
    weft_master_command(plant.master, WEFT_NMT_START, 2);
    wire_hear(&plant.wire, "702#7F");
    cr_assert_eq(status().operational, 2);
}

Test(healing, a_stall_of_our_own_is_not_taken_for_a_lost_node)
{
    run();
    plant_power_off(&plant, 2);
    plant.wire.now_ns += 2 * WEFT_SECOND;
    cr_assert_str_eq(plant_events(&plant), "");
    plant_wait_ms(&plant, 300);
    cr_assert_str_eq(plant_events(&plant), "lost:2");
}

Test(healing, nobody_starts_before_the_mandatory_nodes_have_booted)
{
    plant.nodes[0].mandatory = true;
    plant_power_on(&plant, 3, NULL, 0);
    plant_start(&plant);
    plant_wait_ms(&plant, 60000);
    cr_assert_str_eq(plant_events(&plant), "boot:3:ok boot:2:B");
    cr_assert_eq(plant_state(&plant, 3), WEFT_PRE_OPERATIONAL);
    plant_power_on(&plant, 2, NULL, 0);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok ready");
    cr_assert_eq(status().operational, 2);
}

Test(healing, a_missing_mandatory_node_is_fatal_at_boot_time_until_the_next_start)
{
    plant.nodes[0].mandatory = true;
    plant.bus.master.boot_time_ms = 4000;
    plant_power_on(&plant, 3, NULL, 0);
    plant_start(&plant);
    plant_wait_ms(&plant, 3999);
    cr_assert_not(status().failed);
    plant_wait_ms(&plant, 1);
    plant_power_on(&plant, 2, NULL, 0);
    cr_assert_str_eq(plant_events(&plant), "boot:3:ok boot:2:B failed:2 boot:2:ok");
    cr_assert(status().failed && status().operational == 0);
    plant_start(&plant);
    cr_assert(!status().failed && status().operational == 2);
}

Test(healing, a_wrong_mandatory_node_is_fatal_at_once)
{
    plant.bus.node_count = 1;
    plant.nodes[0].mandatory = true;
    plant_power_on(&plant, 2, &(struct patch){0x1018, 1, .value = 1}, 1);
    plant_start(&plant);
    cr_assert_str_eq(plant_events(&plant), "boot:2:D failed:2");
}

Test(healing, stop_all_nodes_stops_the_network_for_good)
{
    plant.nodes[0].mandatory = true;
    plant.bus.master.stop_all_nodes = true;
    plant.bus.master.sync_period_us = 100000;
    run();
    plant_power_off(&plant, 2);
    plant_wait_ms(&plant, 300);
    cr_assert_str_eq(plant_events(&plant), "lost:2 failed:2");
    cr_assert_eq(plant_state(&plant, 3), WEFT_STOPPED);
    plant_frames(&plant, "");
    plant_power_on(&plant, 2, NULL, 0);
    plant_wait_ms(&plant, 5000);
    cr_assert_str_eq(plant_frames(&plant, "000 080 602"), "");
}

Test(healing, reset_all_nodes_begins_anew_but_only_for_a_mandatory_node)
{
    plant.nodes[0].mandatory = true;
    plant.bus.master.reset_all_nodes = true;
    run();
    plant_power_on(&plant, 3, NULL, 0);
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#0103");
    plant_power_on(&plant, 2, NULL, 0);
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#8100 000#0102 000#0103");
}

Test(healing, start_all_nodes_uses_one_command_unless_a_node_failed)
{
    plant.bus.master.start_all_nodes = true;
    plant_power_all(&plant);
    plant_start(&plant);
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#8200 000#0100");
    plant_power_on(&plant, 2, &(struct patch){0x1018, 1, .value = 1}, 1);
    plant_start(&plant);
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#8200 000#0103");
}

Test(healing, the_application_can_keep_the_start_of_the_master_to_itself)
{
    plant.bus.master.manual_start = true;
    run();
    cr_assert_eq(status().operational, 0);
    weft_master_command(plant.master, WEFT_NMT_START, 1);
    cr_assert_eq(status().operational, 2);
    cr_assert_eq(weft_node_state(weft_master_node(plant.master)), WEFT_OPERATIONAL);
}

Test(healing, the_application_can_keep_the_start_of_the_nodes_to_itself)
{
    plant.bus.master.manual_start_nodes = true;
    run();
    cr_assert_eq(status().operational, 0);
    cr_assert_eq(weft_master_command(plant.master, 0x55, 3), -EINVAL);
    weft_master_command(plant.master, WEFT_NMT_START, 3);
    cr_assert_eq(status().operational, 1);
}

Test(healing, commands_keep_the_nmt_inhibit_time)
{
    plant.bus.master.nmt_inhibit_100us = 50;
    plant_power_all(&plant);
    plant_start(&plant);
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#8200");
    plant_wait_ms(&plant, 9);
    cr_assert_eq(status().operational, 1);
    plant_wait_ms(&plant, 1);
    cr_assert_eq(status().operational, 2);
}

Test(healing, after_bus_off_the_master_says_so_and_checks_every_node_again)
{
    run();
    weft_core_set_link(plant.wire.core, WEFT_CAN_BUS_OFF);
    cr_assert_eq(status().operational, 0);
    cr_assert_eq(weft_node_state(weft_master_node(plant.master)), WEFT_PRE_OPERATIONAL);
    plant_wait_ms(&plant, 5000);
    cr_assert_str_eq(plant_events(&plant), "bus:bus-off");
    plant_frames(&plant, "");
    weft_core_set_link(plant.wire.core, WEFT_CAN_UP);
    cr_assert_eq(strncmp(plant_frames(&plant, "081"), "081#4081", 8), 0);
    cr_assert_eq(status().operational, 2);
    cr_assert_eq(weft_node_state(weft_master_node(plant.master)), WEFT_OPERATIONAL);
}

Test(healing, a_master_started_on_a_dead_bus_boots_when_it_comes_up)
{
    plant_power_all(&plant);
    weft_core_set_link(plant.wire.core, WEFT_CAN_ABSENT);
    plant_start(&plant);
    plant_wait_ms(&plant, 5000);
    cr_assert_str_eq(plant_events(&plant), "bus:absent");
    weft_core_set_link(plant.wire.core, WEFT_CAN_UP);
    cr_assert(status().ready && status().operational == 2);
}

Test(healing, nodes_come_and_go_at_run_time)
{
    run();
    plant_power_on(&plant, 4, NULL, 0);
    cr_assert_eq(weft_master_add(plant.master, &plant.nodes[2], NULL), 0);
    cr_assert_str_eq(plant_events(&plant), "boot:4:A boot:4:ok");
    cr_assert_lt(weft_master_add(plant.master, &plant.nodes[2], NULL), 0);
    cr_assert_eq(weft_master_remove(plant.master, 2), 0);
    cr_assert_eq(weft_master_remove(plant.master, 2), -ENOENT);
    cr_assert_eq(plant_state(&plant, 2), WEFT_PRE_OPERATIONAL);
    plant_power_off(&plant, 2);
    plant_wait_ms(&plant, 5000);
    cr_assert_str_eq(plant_events(&plant), "");
    cr_assert(status().nodes == 2 && status().operational == 2);
}

Test(healing, any_node_can_be_monitored_on_request)
{
    run();
    cr_assert_eq(weft_master_monitor(plant.master, 9, 50, 0), 0);
    plant_wait_ms(&plant, 1000);
    cr_assert_str_eq(plant_events(&plant), "", "monitoring starts with the first heartbeat");
    wire_hear(&plant.wire, "709#05");
    plant_wait_ms(&plant, 50);
    cr_assert_str_eq(plant_events(&plant), "lost:9");
}

Test(healing, an_emergency_is_reported)
{
    run();
    wire_hear(&plant.wire, "082#3081110102030405");
    cr_assert_str_eq(plant_events(&plant), "emcy:2");
    cr_assert_str_eq(plant.message.message, "emergency 8130, register 11, data 01 02 03 04 05");
}

Test(healing, a_master_without_a_node_id_still_boots_and_sends_sync)
{
    plant.bus.master = (struct weft_master_config){.sync_period_us = 1000, .sync_overflow = 2};
    run();
    plant_wait_ms(&plant, 3);
    cr_assert_str_eq(plant_frames(&plant, "080"), "080#01 080#02 080#01");
    cr_assert_eq(status().operational, 2);
}

static void command_master(enum weft_nmt_command command)
{
    cr_assert_eq(weft_master_command(plant.master, command, plant.bus.master.id), 0);
    plant_wait_ms(&plant, 2000);
}

Test(healing, a_master_that_is_held_during_start_up_starts_nobody_until_it_is_released)
{
    plant.nodes[0].mandatory = true;
    plant_start(&plant);
    command_master(WEFT_NMT_PREOP);
    plant_power_all(&plant);
    plant_wait_ms(&plant, 2000);
    cr_assert_eq(plant_state(&plant, 2), WEFT_PRE_OPERATIONAL);
    command_master(WEFT_NMT_START);
    cr_assert_eq(status().operational, 2);
}

Test(healing, nor_does_a_reset_of_all_nodes_release_it)
{
    plant.nodes[0].mandatory = true;
    plant.bus.master.reset_all_nodes = true;
    run();
    command_master(WEFT_NMT_PREOP);
    plant_power_on(&plant, 2, NULL, 0);
    plant_wait_ms(&plant, 2000);
    cr_assert_eq(status().operational, 0);
    command_master(WEFT_NMT_START);
    cr_assert_eq(status().operational, 2);
}

Test(healing, what_befalls_the_nodes_while_the_master_is_stopped_is_healed_at_its_start)
{
    run();
    command_master(WEFT_NMT_STOP);
    plant_power_on(&plant, 2, NULL, 0);
    weft_node_command(plant.devices[3], WEFT_NMT_PREOP);
    plant_wait_ms(&plant, 2000);
    command_master(WEFT_NMT_START);
    cr_assert(plant_state(&plant, 2) == WEFT_OPERATIONAL && status().operational == 2);
}
