/* Devices that bend the standard, and others on the bus that should not be there. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include <weft/indices.h>

#include "support/wire_rig.h"

enum { NODE = WIRE_RIG_FIRST };

static struct wire_rig rig;
static struct {
    int64_t deaf_ms;
    bool no_boot_up;
    bool starts_itself;
    bool boots_up_twice;
    bool deaf_after_commands;
    int64_t twin_lag_ms; /* A second device answers each request that much later. */
    unsigned repeats;    /* Of its next SDO answers, which CAN delivers twice. */
} quirk;
static struct {
    unsigned resets;
    unsigned starts;
    unsigned writes;
    unsigned commands_to_others;
    unsigned failures;
    unsigned codes[UINT8_MAX];
} seen;

static struct {
    struct weft_frame frame;
    int64_t due_ns;
} twin_answers[1024];
static size_t twin_answer_count;
static int64_t commanded_ns;
static int64_t booted_up_ns;

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    seen.codes[event->code]++;
    seen.failures += event->kind == WEFT_EVENT_BOOT && event->boot.status;
}

static void repeat(const struct weft_frame *frame)
{
    char text[32];
    int length = sprintf(text, "%03X#", frame->id);
    for (unsigned i = 0; i < frame->len; i++)
        length += sprintf(text + length, "%02X", frame->data[i]);
    wire_rig_send(&rig, text);
}

static bool on_frame(void *arg, struct wire_station *sender, struct weft_frame *frame)
{
    (void)arg;
    struct wire_station *device = rig.devices[NODE];
    if (frame->id == WEFT_COB_NMT) {
        if (quirk.deaf_after_commands)
            commanded_ns = wire_rig_now();
        seen.commands_to_others += frame->data[1] != NODE;
        seen.starts += frame->data[0] == WEFT_NMT_START;
        seen.resets += frame->data[0] == WEFT_NMT_RESET || frame->data[0] == WEFT_NMT_RESET_COMM;
    }
    if (frame->id == WEFT_COB_SDO_REQUEST + NODE && wire_rig_now() < commanded_ns + 20 * WEFT_MS)
        return false;
    seen.writes += frame->id == WEFT_COB_SDO_REQUEST + NODE && frame->data[0] >> 5 == 1;
    if (sender == device && frame->id == WEFT_COB_SDO_RESPONSE + NODE && quirk.repeats > 0) {
        quirk.repeats--;
        repeat(frame);
    }
    if (sender == device && frame->id == WEFT_COB_SDO_RESPONSE + NODE && quirk.twin_lag_ms) {
        cr_assert_lt(twin_answer_count, sizeof twin_answers / sizeof *twin_answers);
        twin_answers[twin_answer_count].frame = *frame;
        twin_answers[twin_answer_count++].due_ns = wire_rig_now() + quirk.twin_lag_ms * WEFT_MS;
    }
    if (sender != device || frame->id != WEFT_COB_HEARTBEAT + NODE ||
        frame->data[0] != WEFT_BOOT_UP)
        return true;
    booted_up_ns = wire_rig_now();
    device->deaf_until_ns = wire_rig_now() + quirk.deaf_ms * WEFT_MS;
    if (quirk.boots_up_twice)
        repeat(frame);
    if (quirk.starts_itself)
        weft_node_command(device->node, WEFT_NMT_START);
    return !quirk.no_boot_up;
}

static void set_up(void)
{
    wire_rig_open(&rig, 125000, 1);
    rig.on_event = on_event;
    rig.on_frame = on_frame;
    rig.bus.master.sync_period_us = 50000;
    rig.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
}

static void tear_down(void)
{
    wire_rig_close(&rig);
}

static void start(int64_t duration_s)
{
    wire_rig_wait(5 * WEFT_SECOND);
    wire_rig_start(&rig);
    wire_rig_wait(duration_s * WEFT_SECOND);
}

static void run(int64_t duration_s)
{
    wire_rig_power_all(&rig);
    start(duration_s);
}

static enum weft_nmt_state state(void)
{
    return weft_node_state(rig.devices[NODE]->node);
}

static void assert_runs_after(unsigned resets)
{
    cr_assert(state() == WEFT_OPERATIONAL && wire_rig_operational(&rig) == 1);
    cr_assert_eq(seen.resets, resets);
}

TestSuite(quirks, .init = set_up, .fini = tear_down);

Test(quirks, a_node_that_is_deaf_for_a_moment_after_its_boot_up_boots_without_a_failure)
{
    quirk.deaf_ms = 5;
    run(1);
    assert_runs_after(1);
    cr_assert_eq(seen.failures, 0);
}

Test(quirks, one_that_is_deaf_for_seconds_is_not_reset_again)
{
    quirk.deaf_ms = 4000;
    run(15);
    assert_runs_after(1);
}

Test(quirks, nor_is_it_reset_for_ever_if_it_sends_no_boot_up_either)
{
    quirk.deaf_ms = 1500;
    quirk.no_boot_up = true;
    run(20);
    assert_runs_after(2);
}

Test(quirks, a_node_that_is_deaf_after_every_command_boots_at_the_second_attempt)
{
    quirk.deaf_after_commands = true;
    run(5);
    assert_runs_after(2);
}

static weft_abort refuse_while_starting(void *arg, struct weft_object_call *call)
{
    (void)call;
    return wire_rig_now() - booted_up_ns < *(const int64_t *)arg ? WEFT_ABORT_STATE : 0;
}

Test(quirks, a_node_that_refuses_requests_after_its_boot_up_counts_as_deaf)
{
    static int64_t starting_ns = 300 * WEFT_MS;
    wire_rig_power_all(&rig);
    weft_node_handle(rig.devices[NODE]->node, WEFT_INDEX_DEVICE_TYPE, 0,
                     &(struct weft_handler){.on_read = refuse_while_starting, .arg = &starting_ns});
    start(2);
    assert_runs_after(1);
    cr_assert_eq(seen.failures, 0);
    starting_ns = 3 * WEFT_SECOND;
    weft_node_command(rig.devices[NODE]->node, WEFT_NMT_RESET);
    wire_rig_wait(6 * WEFT_SECOND);
    assert_runs_after(1);
}

Test(quirks, the_reset_after_restoring_defaults_is_waited_out_likewise)
{
    quirk.deaf_ms = 500;
    rig.nodes[0].restore_sub = 1;
    run(5);
    assert_runs_after(2);
}

Test(quirks, also_without_a_boot_up)
{
    quirk.no_boot_up = true;
    rig.nodes[0].restore_sub = 1;
    run(5);
    assert_runs_after(2);
}

Test(quirks, a_deaf_node_that_is_neither_booted_nor_monitored_is_started_all_the_same)
{
    quirk.deaf_ms = 50;
    rig.nodes[0].skip_boot = true;
    rig.nodes[0].heartbeat_ms.set = false;
    run(10);
    assert_runs_after(1);
    cr_assert_eq(seen.starts, 2);
}

Test(quirks, one_that_sends_a_tpdo_gets_no_second_start_which_would_hide_a_restart)
{
    rig.bus.master.sync_period_us = 10000;
    rig.nodes[0].skip_boot = true;
    rig.nodes[0].heartbeat_ms.set = false;
    run(10);
    assert_runs_after(1);
    cr_assert_eq(seen.starts, 1);
}

Test(quirks, a_monitored_one_that_misses_its_start_does_not_get_all_nodes_reset)
{
    quirk.deaf_ms = 50;
    rig.nodes[0].skip_boot = rig.nodes[0].mandatory = true;
    rig.bus.master.reset_all_nodes = true;
    run(0);
    wire_rig_wait(20 * WEFT_MS);
    weft_node_set(rig.devices[NODE]->node, weft_dict_find(rig.dict, WEFT_INDEX_HEARTBEAT, 0), 100);
    wire_rig_wait(2 * WEFT_SECOND);
    assert_runs_after(1);
}

Test(quirks, one_whose_heartbeat_is_expected_and_has_never_come_is_started_again_too)
{
    quirk.deaf_ms = 500;
    rig.nodes[0].skip_boot = true;
    run(10);
    assert_runs_after(1);
}

Test(quirks, a_wrong_device_that_starts_by_itself_is_not_left_running)
{
    quirk.starts_itself = true;
    rig.nodes[0].serial_number = (struct weft_setting)WEFT_SET(77);
    run(5);
    cr_assert(seen.failures == 1 && state() == WEFT_PRE_OPERATIONAL);
}

Test(quirks, nor_is_one_that_does_so_seconds_later_and_has_no_heartbeat)
{
    rig.nodes[0].serial_number = (struct weft_setting)WEFT_SET(77);
    run(5);
    weft_node_command(rig.devices[NODE]->node, WEFT_NMT_START);
    wire_rig_wait(5 * WEFT_SECOND);
    cr_assert(seen.failures == 1 && state() == WEFT_PRE_OPERATIONAL);
}

/* The node starts just as the write arrives, once after each reset, and then refuses it. */
static weft_abort start_and_refuse(void *arg, struct weft_object_call *call)
{
    unsigned *resets = arg;
    if (*resets != seen.resets)
        weft_node_command(call->node, WEFT_NMT_START);
    *resets = seen.resets;
    return weft_node_state(call->node) == WEFT_OPERATIONAL ? WEFT_ABORT_ACCESS : 0;
}

Test(quirks, a_node_that_starts_by_itself_in_the_middle_of_its_configuration_is_held_again)
{
    static unsigned resets;
    wire_rig_power_all(&rig);
    weft_node_handle(rig.devices[NODE]->node, WEFT_INDEX_HEARTBEAT, 0,
                     &(struct weft_handler){.on_write = start_and_refuse, .arg = &resets});
    start(2);
    assert_runs_after(1);
    cr_assert(resets == 1 && seen.failures == 0);
}

Test(quirks, a_wrong_device_may_be_started_by_the_application)
{
    rig.nodes[0].serial_number = (struct weft_setting)WEFT_SET(77);
    run(1);
    struct weft_node *node = rig.devices[NODE]->node;
    weft_node_set(node, weft_dict_find(rig.dict, WEFT_INDEX_HEARTBEAT, 0), 100);
    weft_node_command(node, WEFT_NMT_START);
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(state(), WEFT_PRE_OPERATIONAL);
    cr_assert_eq(weft_master_command(rig.master, WEFT_NMT_START, NODE), 0);
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(state(), WEFT_OPERATIONAL);
}

Test(quirks, a_node_with_start_false_is_booted_and_left_to_the_application)
{
    rig.nodes[0].manual_start = true;
    run(2);
    cr_assert(seen.writes > 0 && seen.starts == 0);
    cr_assert_eq(weft_master_command(rig.master, WEFT_NMT_START, NODE), 0);
    wire_rig_wait(WEFT_SECOND);
    assert_runs_after(1);
}

Test(quirks, a_node_that_is_not_in_the_file_gets_no_command)
{
    struct weft_node *stranger = wire_rig_power_on(&rig, 9, NULL);
    weft_node_command(stranger, WEFT_NMT_START);
    run(2);
    weft_master_shutdown(rig.master, NULL);
    wire_rig_wait(WEFT_SECOND);
    cr_assert(seen.commands_to_others == 0 && weft_node_state(stranger) == WEFT_OPERATIONAL);
    cr_assert_eq(state(), WEFT_PRE_OPERATIONAL);
}

Test(quirks, two_devices_with_one_node_id_get_no_write_and_no_start_until_one_is_gone)
{
    wire_rig_power_on(&rig, 9, &(struct weft_node_options){.id = NODE});
    run(20);
    cr_assert(seen.codes[WEFT_CODE_DUPLICATE] == 1 && seen.writes == 0 && seen.starts == 0);
    cr_assert_eq(seen.resets, 1);
    wire_rig_power_off(&rig, 9);
    wire_rig_wait(5 * WEFT_SECOND);
    assert_runs_after(2);
}

Test(quirks, a_twin_that_is_switched_on_later_takes_the_node_out_of_service)
{
    run(2);
    wire_rig_power_on(&rig, 9, &(struct weft_node_options){.id = NODE});
    wire_rig_wait(5 * WEFT_SECOND);
    cr_assert(seen.codes[WEFT_CODE_DUPLICATE] == 1 && state() == WEFT_PRE_OPERATIONAL);
}

Test(quirks, the_twin_of_a_node_that_is_not_booted_is_found_without_a_write)
{
    rig.nodes[0].skip_boot = true;
    rig.nodes[0].heartbeat_ms.set = false;
    wire_rig_power_on(&rig, 9, &(struct weft_node_options){.id = NODE});
    run(2);
    cr_assert(seen.codes[WEFT_CODE_DUPLICATE] == 1 && state() == WEFT_PRE_OPERATIONAL);
    seen.starts = 0;
    wire_rig_wait(20 * WEFT_SECOND);
    cr_assert(seen.codes[WEFT_CODE_DUPLICATE] == 1 && seen.starts == 0);

    wire_rig_power_off(&rig, 9);
    wire_rig_wait(5 * WEFT_SECOND);
    assert_runs_after(1);
    wire_rig_power_on(&rig, 9, &(struct weft_node_options){.id = NODE});
    wire_rig_wait(5 * WEFT_SECOND);
    cr_assert(seen.codes[WEFT_CODE_DUPLICATE] == 2 && state() == WEFT_PRE_OPERATIONAL);
    cr_assert_eq(seen.writes, 0);
}

static void run_with_slow_twin(int64_t lag_ms)
{
    quirk.twin_lag_ms = lag_ms;
    run(0);
    for (size_t next = 0; wire_rig_now() < 25 * WEFT_SECOND; wire_rig_wait(WEFT_MS)) {
        while (next < twin_answer_count && twin_answers[next].due_ns <= wire_rig_now())
            repeat(&twin_answers[next++].frame);
    }
    cr_assert(seen.codes[WEFT_CODE_DUPLICATE] == 1 && state() == WEFT_PRE_OPERATIONAL);
}

Test(quirks, so_does_one_whose_answers_come_after_the_boot)
{
    run_with_slow_twin(600);
    cr_assert_eq(seen.starts, 1);
}

Test(quirks, a_wrong_identity_turns_out_to_be_a_twins)
{
    rig.nodes[0].serial_number = (struct weft_setting)WEFT_SET(77);
    run_with_slow_twin(150);
}

Test(quirks, two_boot_up_messages_make_the_master_wait_for_a_slow_twin_before_it_writes)
{
    quirk.boots_up_twice = true;
    run_with_slow_twin(80);
    cr_assert(seen.writes == 0 && seen.starts == 0);
}

Test(quirks, answers_that_the_wire_repeats_now_and_then_are_no_duplicate)
{
    quirk.repeats = 3;
    run(2);
    assert_runs_after(1);
    cr_assert(seen.failures == 0 && quirk.repeats == 0);
}

Test(quirks, another_user_of_the_masters_node_id_and_another_sync_producer_are_reported_once)
{
    run(2);
    cr_assert(!seen.codes[WEFT_CODE_SECOND_MASTER] && !seen.codes[WEFT_CODE_SECOND_SYNC]);
    for (int i = 0; i < 30; i++) {
        wire_rig_send(&rig, "701#05");
        wire_rig_send(&rig, "080#");
        wire_rig_wait(WEFT_SECOND);
    }
    cr_assert(seen.codes[WEFT_CODE_SECOND_MASTER] == 1 && seen.codes[WEFT_CODE_SECOND_SYNC] == 1);
}
