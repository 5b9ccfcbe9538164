/* Commands that wait, cross each other, are refused, or take a node long to carry out. */
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include <weft/view.h>

#include "support/plant.h"

enum { INHIBIT_MS = 1000 };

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
    plant_events(&plant);
    plant_frames(&plant, "");
}

/* The nodes have booted, and their start waits behind the reset. */
static void run_slowly(void)
{
    plant.bus.master.nmt_inhibit_100us = INHIBIT_MS * 10;
    run();
}

static const char *commands_within(int64_t duration_ms)
{
    plant_wait_ms(&plant, duration_ms);
    return plant_frames(&plant, "000");
}

static void fill_queue(void)
{
    while (weft_master_command(plant.master, WEFT_NMT_STOP, 99) != -ENOBUFS) {
    }
}

TestSuite(command, .init = set_up, .fini = tear_down);

Test(command, a_waiting_start_of_all_leaves_out_a_node_that_has_been_stopped)
{
    plant.bus.master.start_all_nodes = true;
    run_slowly();
    wire_hear(&plant.wire, "000#0202");
    cr_assert_str_eq(commands_within(5000), "000#0103");
}

Test(command, a_waiting_start_of_all_leaves_out_a_node_that_has_been_exchanged)
{
    plant.bus.master.start_all_nodes = true;
    run_slowly();
    plant_power_on(&plant, 2, &(struct patch){0x1018, 1, .value = 1}, 1);
    cr_assert_str_eq(commands_within(5000), "000#0103");
}

Test(command, a_waiting_start_is_dropped_if_somebody_else_has_given_it)
{
    run_slowly();
    wire_hear(&plant.wire, "000#0102");
    cr_assert_str_eq(commands_within(5000), "000#0103");
}

Test(command, a_waiting_start_is_put_off_until_a_stall_is_over)
{
    struct weft_view *view;
    run_slowly();
    cr_assert_eq(weft_view_open(plant.master, &view, NULL), 0);
    weft_view_wait(view, 0);
    cr_assert_str_eq(commands_within(5000), "");
    for (int i = 0; i < 20; i++) {
        weft_view_wait(view, 0);
        plant_wait_ms(&plant, 100);
    }
    cr_assert_str_eq(commands_within(0), "000#0102 000#0103");
}

Test(command, a_stop_that_waits_to_be_given_again_yields_to_a_start)
{
    run_slowly();
    wire_hear(&plant.wire, "000#0200");
    plant_power_on(&plant, 2, NULL, 0);
    wire_hear(&plant.wire, "000#0100");
    plant_wait_ms(&plant, 5000);
    cr_assert_eq(plant_state(&plant, 2), WEFT_OPERATIONAL);
}

Test(command, a_stop_that_is_overtaken_by_an_earlier_start_is_given_again)
{
    run_slowly();
    cr_assert_eq(weft_master_command(plant.master, WEFT_NMT_START, 2), 0);
    wire_hear(&plant.wire, "000#0202");
    plant_wait_ms(&plant, 5000);
    cr_assert_eq(plant_state(&plant, 2), WEFT_STOPPED);
}

Test(command, a_start_that_crosses_a_repeated_stop_is_given_again)
{
    plant.nodes[0].skip_boot = true;
    run();
    wire_hear(&plant.wire, "000#0202");
    const struct weft_frame together[] = {frame_from_text("702#00"), frame_from_text("000#0102")};
    weft_core_run(plant.wire.core, together, 2, plant.wire.now_ns);
    cr_assert_str_eq(commands_within(1000), "000#0202 000#0102");
}

Test(command, an_unknown_command_does_not_end_a_stop)
{
    run();
    wire_hear(&plant.wire, "000#0202");
    wire_hear(&plant.wire, "000#0000");
    plant_power_on(&plant, 2, NULL, 0);
    cr_assert_eq(plant_state(&plant, 2), WEFT_STOPPED);
}

Test(command, neither_a_refused_start_nor_a_full_queue_ends_a_stop)
{
    plant.bus.master.nmt_inhibit_100us = 10;
    run();
    wire_hear(&plant.wire, "000#0202");
    fill_queue();
    cr_assert_eq(weft_master_command(plant.master, WEFT_NMT_START, 2), -ENOBUFS);
    plant_power_on(&plant, 2, NULL, 0);
    plant_wait_ms(&plant, 600);
    cr_assert_eq(plant_state(&plant, 2), WEFT_STOPPED);
}

Test(command, a_full_queue_does_not_keep_the_nodes_from_booting_when_the_link_is_back)
{
    plant.bus.master.nmt_inhibit_100us = 10;
    run();
    weft_core_set_link(plant.wire.core, WEFT_CAN_DOWN);
    plant_events(&plant);
    fill_queue();
    weft_core_set_link(plant.wire.core, WEFT_CAN_UP);
    plant_wait_ms(&plant, 600);
    cr_assert(strstr(plant_events(&plant), "boot:2:ok"));
}

Test(command, a_node_that_was_started_on_trust_is_told_when_it_is_removed)
{
    plant.nodes[0].skip_boot = true;
    plant_start(&plant);
    cr_assert_str_eq(commands_within(0), "000#8200 000#0102");
    cr_assert_eq(weft_master_remove(plant.master, 2), 0);
    cr_assert_str_eq(commands_within(0), "000#8002");
}

Test(command, a_node_that_is_added_again_before_its_exit_command_is_out_is_still_started)
{
    plant.nodes[0].skip_boot = plant.nodes[0].skip_reset = true;
    plant.nodes[1].mandatory = true;
    plant_start(&plant);
    cr_assert_eq(weft_master_remove(plant.master, 2), 0);
    cr_assert_eq(weft_master_add(plant.master, &plant.nodes[0], NULL), 0);
    const struct weft_frame heartbeat = frame_from_text("702#7F");
    weft_core_run(plant.wire.core, &heartbeat, 1, plant.wire.now_ns);
    plant_power_on(&plant, 3, NULL, 0);
    cr_assert_str_eq(commands_within(0), "000#8203 000#8002 000#0102 000#0103");
}

static void start_by_itself(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    const bool *eager = arg;
    if (state == WEFT_PRE_OPERATIONAL && *eager)
        weft_node_command(node, WEFT_NMT_START);
}

Test(command, a_node_that_started_by_itself_is_booted_again_when_it_leaves_operational)
{
    bool eager = true;
    struct weft_node_options options = {plant.dict, 2, .on_state = start_by_itself, .arg = &eager};
    plant.bus.node_count = 1;
    plant.bus.master.manual_start_nodes = true;
    plant.nodes[0].heartbeat_ms = (struct weft_setting){0};
    plant.nodes[0].guard_time_ms = (struct weft_setting)WEFT_SET(100);
    plant.nodes[0].life_time_factor = (struct weft_setting)WEFT_SET(3);
    cr_assert_eq(weft_node_open(plant.wire.core, &options, &plant.devices[2], NULL), 0);
    weft_node_start(plant.devices[2]);
    plant_start(&plant);
    plant_wait_ms(&plant, 1000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok ready");
    eager = false;
    weft_node_command(plant.devices[2], WEFT_NMT_PREOP);
    plant_wait_ms(&plant, 1000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok");
}

static void refuse_to_start(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    (void)arg;
    if (state == WEFT_OPERATIONAL)
        weft_node_command(node, WEFT_NMT_PREOP);
}

static weft_abort time_out(void *arg, struct weft_object_call *call)
{
    (void)arg;
    (void)call;
    return WEFT_ABORT_TIMEOUT;
}

static void vanish(void *arg, struct weft_node *node, enum weft_nmt_command command)
{
    (void)arg;
    (void)node;
    (void)command;
    plant_power_off(&plant, 2);
}

/* For 50 s, the node is gone for `reset_ms` after each reset. Writes to its 6081 time out. */
static unsigned count_slow_resets(int64_t reset_ms)
{
    struct weft_node_options options = {plant.dict, 2, .on_state = refuse_to_start,
                                        .on_reset = vanish};
    unsigned resets = 0;
    plant.bus.node_count = 1;
    plant_start(&plant);
    for (int64_t end_ns = plant.wire.now_ns + 50 * WEFT_SECOND; plant.wire.now_ns < end_ns;) {
        commands_within(10);
        if (!plant.devices[2]) {
            resets++;
            plant_wait_ms(&plant, reset_ms);
            cr_assert_eq(weft_node_open(plant.wire.core, &options, &plant.devices[2], NULL), 0);
            weft_node_handle(plant.devices[2], 0x6081, 0,
                             &(struct weft_handler){.on_write = time_out});
            weft_node_start(plant.devices[2]);
        }
    }
    return resets;
}

Test(command, a_node_that_is_slow_to_reset_and_will_not_start_is_not_reset_for_ever)
{
    cr_assert_eq(count_slow_resets(400), 3);
}

Test(command, nor_is_one_whose_configuration_keeps_failing)
{
    static const struct weft_write write = {0x6081, 0, (const uint8_t *)"\5\0\0", 4};
    plant.nodes[0].writes = &write;
    plant.nodes[0].write_count = 1;
    cr_assert_eq(count_slow_resets(1500), 3);
}
