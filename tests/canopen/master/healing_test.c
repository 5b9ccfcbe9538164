/* The network as a whole: when it starts, and what follows when a node or the bus fails. */
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include "support/master_rig.h"

static struct master_rig line;

static void set_up(void)
{
    master_rig_open(&line, 2);
    for (int i = 0; i < MASTER_RIG_NODES; i++)
        line.nodes[i].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
}

static void tear_down(void)
{
    master_rig_close(&line);
}

static void run(void)
{
    master_rig_power_all(&line);
    master_rig_start(&line);
    master_rig_wait_ms(&line, 1000);
    cr_assert(strstr(master_rig_events(&line), "ready"));
    master_rig_frames(&line, "");
}

static struct weft_master_status status(void)
{
    struct weft_master_status result;
    master_rig_wait_ms(&line, 0);
    cr_assert_eq(weft_master_status(line.master, &result), 0);
    return result;
}

TestSuite(healing, .init = set_up, .fini = tear_down);

Test(healing, a_node_that_vanishes_is_lost_once_and_boots_again_when_it_returns)
{
    run();
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 299);
    cr_assert_str_eq(master_rig_events(&line), "");
    master_rig_wait_ms(&line, 5000);
    cr_assert_str_eq(master_rig_events(&line), "lost:2");
    cr_assert(status().operational == 1 && status().node[2].lost);
    master_rig_power_on(&line, 2, NULL, 0);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok");
    cr_assert_eq(status().operational, 2);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8002 000#8002 000#8002 000#0102",
                     "node 3 is left alone");
}

Test(healing, a_guarded_node_is_polled_and_lost)
{
    line.nodes[0].heartbeat_ms = (struct weft_setting){0};
    line.nodes[0].guard_time_ms = (struct weft_setting)WEFT_SET(100);
    line.nodes[0].life_time_factor = (struct weft_setting)WEFT_SET(3);
    run();
    master_rig_wait_ms(&line, 200);
    cr_assert_str_eq(master_rig_frames(&line, "702"), "702#R1 702#05 702#R1 702#85");
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 300);
    cr_assert_str_eq(master_rig_events(&line), "lost:2");
}

Test(healing, a_boot_up_in_mid_configuration_cancels_the_transfer_and_begins_again)
{
    line.bus.node_count = 1;
    master_rig_start(&line);
    wire_hear(&line.wire, "702#00");
    wire_hear(&line.wire, "582#4300100092010200");
    master_rig_frames(&line, "");
    wire_hear(&line.wire, "702#00");
    const char *frames = master_rig_frames(&line, "602");
    cr_assert_eq(strncmp(frames, "602#80181001", 12), 0);
    cr_assert_str_eq(frames + 21, "602#4000100000000000");
}

Test(healing, a_node_that_leaves_operational_by_itself_is_booted_again)
{
    run();
    weft_node_command(line.devices[2], WEFT_NMT_PREOP);
    master_rig_wait_ms(&line, 100);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok");
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

Test(healing, a_node_that_stops_by_itself_is_booted_again)
{
    run();
    weft_node_command(line.devices[2], WEFT_NMT_STOP);
    master_rig_wait_ms(&line, 100);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok");
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

Test(healing, a_stopped_node_that_may_not_be_reset_and_sends_nothing_is_found)
{
    line.nodes[1].heartbeat_ms = (struct weft_setting){0};
    line.nodes[1].skip_reset = true;
    master_rig_power_all(&line);
    weft_node_command(line.devices[3], WEFT_NMT_STOP);
    master_rig_start(&line);
    master_rig_wait_ms(&line, 10000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok boot:3:B ready boot:3:ok");
    cr_assert_eq(master_rig_state(&line, 3), WEFT_OPERATIONAL);
}

Test(healing, a_node_that_another_program_stops_stays_stopped)
{
    run();
    wire_hear(&line.wire, "000#0202");
    master_rig_wait_ms(&line, 5000);
    cr_assert_str_eq(master_rig_events(&line), "");
    cr_assert_eq(status().node[2].state, WEFT_STOPPED);
    weft_master_command(line.master, WEFT_NMT_RESET, 2);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok");
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

Test(healing, a_stop_outlasts_a_restart_and_a_bounce_of_the_link)
{
    run();
    wire_hear(&line.wire, "000#0200");
    master_rig_power_on(&line, 2, NULL, 0);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_STOPPED);
    weft_core_set_link(line.wire.core, WEFT_CAN_DOWN);
    weft_core_set_link(line.wire.core, WEFT_CAN_UP);
    master_rig_wait_ms(&line, 5000);
    cr_assert(master_rig_state(&line, 2) == WEFT_STOPPED &&
              master_rig_state(&line, 3) == WEFT_STOPPED);
    weft_master_command(line.master, WEFT_NMT_START, WEFT_ALL_NODES);
    cr_assert_eq(status().operational, 2);
}

Test(healing, a_running_node_that_has_lost_its_configuration_is_reset_after_all)
{
    line.nodes[0].skip_reset = true;
    run();
    master_rig_set(&line, 2, 0x1017, 0, 0);
    master_rig_wait_ms(&line, 2000);
    cr_assert_str_eq(master_rig_events(&line), "lost:2 boot:2:ok");
    cr_assert(strstr(master_rig_frames(&line, "000"), "000#8202"));
}

Test(healing, a_mandatory_node_that_leaves_operational_has_failed)
{
    line.nodes[0].mandatory = true;
    line.bus.master.stop_all_nodes = true;
    run();
    weft_node_command(line.devices[2], WEFT_NMT_PREOP);
    cr_assert_str_eq(master_rig_events(&line), "failed:2");
    cr_assert_eq(master_rig_state(&line, 3), WEFT_STOPPED);
}

static void refuse_to_start(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    (void)arg;
    if (state == WEFT_OPERATIONAL)
        weft_node_command(node, WEFT_NMT_PREOP);
}

Test(healing, a_node_that_will_not_stay_started_is_reset_ever_more_rarely)
{
    line.bus.node_count = 1;
    struct weft_node_options options = {line.dict, 2, .on_state = refuse_to_start};
    cr_assert_eq(weft_node_open(line.wire.core, &options, &line.devices[2], NULL), 0);
    weft_node_start(line.devices[2]);
    master_rig_start(&line);
    master_rig_wait_ms(&line, 60000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok ready boot:2:ok boot:2:ok warning:2");
    master_rig_wait_ms(&line, 120000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok warning:2");
}

Test(healing, a_heartbeat_that_crosses_a_command_is_not_taken_for_disobedience)
{
    run();
    weft_master_command(line.master, WEFT_NMT_PREOP, 2);
    master_rig_wait_ms(&line, 0);
    master_rig_power_off(&line, 2);
    weft_master_command(line.master, WEFT_NMT_START, 2);
    wire_hear(&line.wire, "702#7F");
    cr_assert_eq(status().operational, 2);
}

Test(healing, a_stall_of_our_own_is_not_taken_for_a_lost_node)
{
    run();
    master_rig_power_off(&line, 2);
    line.wire.now_ns += 2 * WEFT_SECOND;
    cr_assert_str_eq(master_rig_events(&line), "");
    master_rig_wait_ms(&line, 300);
    cr_assert_str_eq(master_rig_events(&line), "lost:2");
}

Test(healing, nobody_starts_before_the_mandatory_nodes_have_booted)
{
    line.nodes[0].mandatory = true;
    master_rig_power_on(&line, 3, NULL, 0);
    master_rig_start(&line);
    master_rig_wait_ms(&line, 60000);
    cr_assert_str_eq(master_rig_events(&line), "boot:3:ok boot:2:B");
    cr_assert_eq(master_rig_state(&line, 3), WEFT_PRE_OPERATIONAL);
    master_rig_power_on(&line, 2, NULL, 0);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok ready");
    cr_assert_eq(status().operational, 2);
}

Test(healing, a_missing_mandatory_node_is_fatal_at_boot_time_until_the_next_start)
{
    line.nodes[0].mandatory = true;
    line.bus.master.boot_time_ms = 4000;
    master_rig_power_on(&line, 3, NULL, 0);
    master_rig_start(&line);
    master_rig_wait_ms(&line, 3999);
    cr_assert_not(status().failed);
    master_rig_wait_ms(&line, 1);
    master_rig_power_on(&line, 2, NULL, 0);
    cr_assert_str_eq(master_rig_events(&line), "boot:3:ok boot:2:B failed:2 boot:2:ok");
    cr_assert(status().failed && status().operational == 0);
    master_rig_start(&line);
    cr_assert(!status().failed && status().operational == 2);
}

Test(healing, a_wrong_mandatory_node_is_fatal_at_once)
{
    line.bus.node_count = 1;
    line.nodes[0].mandatory = true;
    master_rig_power_on(&line, 2, &(struct patch){0x1018, 1, .value = 1}, 1);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:D failed:2");
}

Test(healing, stop_all_nodes_stops_the_network_for_good)
{
    line.nodes[0].mandatory = true;
    line.bus.master.stop_all_nodes = true;
    line.bus.master.sync_period_us = 100000;
    run();
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 300);
    cr_assert_str_eq(master_rig_events(&line), "lost:2 failed:2");
    cr_assert_eq(master_rig_state(&line, 3), WEFT_STOPPED);
    master_rig_frames(&line, "");
    master_rig_power_on(&line, 2, NULL, 0);
    master_rig_wait_ms(&line, 5000);
    cr_assert_str_eq(master_rig_frames(&line, "000 080 602"), "");
}

Test(healing, reset_all_nodes_begins_anew_but_only_for_a_mandatory_node)
{
    line.nodes[0].mandatory = true;
    line.bus.master.reset_all_nodes = true;
    run();
    master_rig_power_on(&line, 3, NULL, 0);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8003 000#0103");
    master_rig_power_on(&line, 2, NULL, 0);
    cr_assert_str_eq(master_rig_frames(&line, "000"),
                     "000#8100 000#8002 000#8003 000#0102 000#0103");
}

Test(healing, start_all_nodes_uses_one_command_unless_a_node_failed)
{
    line.bus.master.start_all_nodes = true;
    line.nodes[0].heartbeat_ms = line.nodes[1].heartbeat_ms = (struct weft_setting){0};
    master_rig_power_all(&line);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8202 000#8203 000#0100");
    master_rig_power_on(&line, 2, &(struct patch){0x1018, 1, .value = 1}, 1);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8202 000#8203 000#8002 000#0103");
}

Test(healing, the_application_can_keep_the_start_of_the_master_to_itself)
{
    line.bus.master.manual_start = true;
    run();
    cr_assert_eq(status().operational, 0);
    weft_master_command(line.master, WEFT_NMT_START, 1);
    cr_assert_eq(status().operational, 2);
    cr_assert_eq(weft_node_state(weft_master_node(line.master)), WEFT_OPERATIONAL);
}

Test(healing, the_application_can_keep_the_start_of_the_nodes_to_itself)
{
    line.bus.master.manual_start_nodes = true;
    run();
    cr_assert_eq(status().operational, 0);
    cr_assert_eq(weft_master_command(line.master, 0x55, 3), -EINVAL);
    weft_master_command(line.master, WEFT_NMT_START, 3);
    cr_assert_eq(status().operational, 1);
}

Test(healing, commands_keep_the_nmt_inhibit_time)
{
    line.bus.master.nmt_inhibit_100us = 50;
    line.nodes[0].heartbeat_ms = line.nodes[1].heartbeat_ms = (struct weft_setting){0};
    master_rig_power_all(&line);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8202");
    master_rig_wait_ms(&line, 14);
    cr_assert_eq(status().operational, 1);
    master_rig_wait_ms(&line, 1);
    cr_assert_eq(status().operational, 2);
}

Test(healing, after_bus_off_the_master_says_so_and_checks_every_node_again)
{
    run();
    weft_core_set_link(line.wire.core, WEFT_CAN_BUS_OFF);
    cr_assert_eq(status().operational, 0);
    cr_assert_eq(weft_node_state(weft_master_node(line.master)), WEFT_PRE_OPERATIONAL);
    master_rig_wait_ms(&line, 5000);
    cr_assert_str_eq(master_rig_events(&line), "bus:bus-off");
    master_rig_frames(&line, "");
    weft_core_set_link(line.wire.core, WEFT_CAN_UP);
    cr_assert_eq(strncmp(master_rig_frames(&line, "081"), "081#4081", 8), 0);
    cr_assert_eq(status().operational, 2);
    cr_assert_eq(weft_node_state(weft_master_node(line.master)), WEFT_OPERATIONAL);
}

Test(healing, a_master_started_on_a_dead_bus_boots_when_it_comes_up)
{
    master_rig_power_all(&line);
    weft_core_set_link(line.wire.core, WEFT_CAN_ABSENT);
    master_rig_start(&line);
    master_rig_wait_ms(&line, 5000);
    cr_assert_str_eq(master_rig_events(&line), "bus:absent");
    weft_core_set_link(line.wire.core, WEFT_CAN_UP);
    cr_assert(status().ready && status().operational == 2);
}

Test(healing, nodes_come_and_go_at_run_time)
{
    run();
    master_rig_power_on(&line, 4, NULL, 0);
    cr_assert_eq(weft_master_add(line.master, &line.nodes[2], NULL), 0);
    cr_assert_str_eq(master_rig_events(&line), "boot:4:A boot:4:ok");
    cr_assert_lt(weft_master_add(line.master, &line.nodes[2], NULL), 0);
    cr_assert_eq(weft_master_remove(line.master, 2), 0);
    cr_assert_eq(weft_master_remove(line.master, 2), -ENOENT);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_PRE_OPERATIONAL);
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 5000);
    cr_assert_str_eq(master_rig_events(&line), "");
    cr_assert(status().nodes == 2 && status().operational == 2);
}

Test(healing, any_node_can_be_monitored_on_request)
{
    run();
    cr_assert_eq(weft_master_monitor(line.master, 9, 50, 0), 0);
    master_rig_wait_ms(&line, 1000);
    cr_assert_str_eq(master_rig_events(&line), "", "monitoring starts with the first heartbeat");
    wire_hear(&line.wire, "709#05");
    master_rig_wait_ms(&line, 50);
    cr_assert_str_eq(master_rig_events(&line), "lost:9");
}

Test(healing, a_node_that_dies_just_as_its_monitor_is_changed_is_missed)
{
    run();
    cr_assert_eq(weft_master_monitor(line.master, 2, 500, 0), 0);
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 499);
    cr_assert_str_eq(master_rig_events(&line), "");
    master_rig_wait_ms(&line, 1);
    cr_assert_str_eq(master_rig_events(&line), "lost:2");
}

Test(healing, while_the_link_is_down_every_node_counts_as_lost)
{
    run();
    weft_core_set_link(line.wire.core, WEFT_CAN_DOWN);
    cr_assert(status().node[2].lost && status().node[3].lost);
    cr_assert_str_eq(master_rig_events(&line), "bus:down");
    weft_core_set_link(line.wire.core, WEFT_CAN_UP);
    cr_assert(!status().node[2].lost && status().node[2].losses == 1);
}

Test(healing, the_status_counts_what_has_befallen_each_node)
{
    run();
    master_rig_power_off(&line, 2);
    master_rig_wait_ms(&line, 3500);
    master_rig_power_on(&line, 2, NULL, 0);
    wire_hear(&line.wire, "082#3081110102030405");
    master_rig_wait_ms(&line, 5);
    wire_hear(&line.wire, "082#0000000900000000");
    struct weft_node_status node = status().node[2];
    cr_assert(node.boot_ups == 2 && node.boots == 2 && node.losses == 1 && node.failed_boots == 2);
    cr_assert(node.emergencies == 1 && node.emcy.code == 0 && node.emcy.data[0] == 9);
    cr_assert_eq(node.emcy_ns, line.wire.now_ns);
    cr_assert(status().node[3].boots == 1 && status().node[3].emcy_ns == 0);
}

Test(healing, an_event_has_its_time_and_a_code)
{
    line.nodes[0].mandatory = true;
    line.bus.master.boot_time_ms = 4000;
    master_rig_start(&line);
    master_rig_wait_ms(&line, 9000);
    cr_assert(line.last.kind == WEFT_EVENT_FAILED && line.last.code == WEFT_CODE_BOOT_TIME);
    cr_assert_eq(line.last.time_ns, 4000 * WEFT_MS);
    cr_assert_str_eq(weft_event_code_name(line.last.code), "boot-time");
}

Test(healing, an_emergency_is_reported)
{
    run();
    wire_hear(&line.wire, "082#3081110102030405");
    cr_assert_str_eq(master_rig_events(&line), "emcy:2");
    cr_assert_str_eq(
        line.message.message,
        "emergency 8130 (heartbeat or life guard error), register 11, data 01 02 03 04 05");
}

Test(healing, a_master_without_a_node_id_still_boots_and_sends_sync)
{
    line.bus.master = (struct weft_master_config){.sync_period_us = 1000, .sync_overflow = 2};
    run();
    master_rig_wait_ms(&line, 3);
    cr_assert_str_eq(master_rig_frames(&line, "080"), "080#01 080#02 080#01");
    cr_assert_eq(status().operational, 2);
}

static void command_master(enum weft_nmt_command command)
{
    cr_assert_eq(weft_master_command(line.master, command, line.bus.master.id), 0);
    master_rig_wait_ms(&line, 2000);
}

Test(healing, a_master_that_is_held_during_start_up_starts_nobody_until_it_is_released)
{
    line.nodes[0].mandatory = true;
    master_rig_start(&line);
    command_master(WEFT_NMT_PREOP);
    master_rig_power_all(&line);
    master_rig_wait_ms(&line, 2000);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_PRE_OPERATIONAL);
    command_master(WEFT_NMT_START);
    cr_assert_eq(status().operational, 2);
}

Test(healing, nor_does_a_reset_of_all_nodes_release_it)
{
    line.nodes[0].mandatory = true;
    line.bus.master.reset_all_nodes = true;
    run();
    command_master(WEFT_NMT_PREOP);
    master_rig_power_on(&line, 2, NULL, 0);
    master_rig_wait_ms(&line, 2000);
    cr_assert_eq(status().operational, 0);
    command_master(WEFT_NMT_START);
    cr_assert_eq(status().operational, 2);
}

Test(healing, what_befalls_the_nodes_while_the_master_is_stopped_is_healed_at_its_start)
{
    run();
    command_master(WEFT_NMT_STOP);
    master_rig_power_on(&line, 2, NULL, 0);
    weft_node_command(line.devices[3], WEFT_NMT_PREOP);
    master_rig_wait_ms(&line, 2000);
    command_master(WEFT_NMT_START);
    cr_assert(master_rig_state(&line, 2) == WEFT_OPERATIONAL && status().operational == 2);
}
