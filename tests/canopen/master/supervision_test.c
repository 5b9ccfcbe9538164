/* Supervision that the network file has not asked for. */
#include <criterion/criterion.h>
#include <string.h>

#include <weft/plan.h>

#include "support/file_rig.h"

TestSuite(supervision, .init = file_rig_open, .fini = file_rig_close);

#define NETWORK(master, keys) "master: {" master "}\na: {node_id: 5, dcf: drive.eds, " keys "}\n"
#define SILENT NETWORK("node_id: 1", "")
#define SUPERVISED "5/1017:00=12C 5/1016:01=103E8"

static void shut_down(void)
{
    struct weft_future *ended;
    *files.writes = '\0';
    cr_assert_eq(weft_master_shutdown(files.wire.master, &ended), 0);
    wire_rig_wait(100 * WEFT_MS);
    cr_assert_eq(weft_future_wait(ended, 0, NULL), 0);
    weft_future_close(ended);
    wire_rig_wait(3 * WEFT_SECOND);
}

Test(supervision, a_node_with_outputs_is_missed_within_a_second)
{
    file_rig_device(5, "");
    file_rig_run(SILENT);
    cr_assert_str_eq(files.writes, SUPERVISED);
    wire_rig_wait(10 * WEFT_SECOND);
    cr_assert_str_eq(files.said, "5 boot: booted\n0 ready: 1 of 1 nodes booted\n");
    wire_rig_power_off(&files.wire, 5);
    WIRE_RIG_AWAIT(strstr(files.said, "5 lost"), 1001 * WEFT_MS);
}

Test(supervision, and_it_misses_the_master_within_a_second)
{
    file_rig_device(5, "");
    file_rig_run(SILENT);
    wire_rig_wait(WEFT_SECOND);
    wire_rig_plug(files.wire.master_station, false);
    WIRE_RIG_AWAIT(!file_rig_runs(5), 1001 * WEFT_MS);
}

Test(supervision, even_if_the_master_dies_as_soon_as_it_has_started_the_node)
{
    const char *const networks[] = {
        SILENT, NETWORK("node_id: 1, heartbeat_producer: 300", "heartbeat_consumer: true")};
    for (size_t i = 0; i < sizeof networks / sizeof *networks; i++) {
        file_rig_device(5, DEFAULT("1017", "10"));
        file_rig_run(networks[i]);
        for (int boots = 0; boots < 2; boots++) {
            WIRE_RIG_AWAIT(file_rig_runs(5), 5 * WEFT_SECOND);
            wire_rig_plug(files.wire.master_station, false);
            WIRE_RIG_AWAIT(!file_rig_runs(5), 1001 * WEFT_MS);
            wire_rig_plug(files.wire.master_station, true);
            file_rig_device(5, DEFAULT("1017", "10"));
        }
    }
}

Test(supervision, a_boot_costs_one_early_heartbeat_at_most)
{
    for (uint8_t id = 2; id <= 127; id++)
        file_rig_device(id, "");
    int64_t begin_ns = wire_rig_now();
    file_rig_run("master: {node_id: 1}\na: {node_id: 2-127, dcf: drive.eds}");
    ASSERT_SAID("126 of 126 nodes booted");
    /* The master's boot-up, its two changes of state, and the periodic heartbeats. */
    int64_t usual = 3 + (wire_rig_now() - begin_ns) / (300 * WEFT_MS);
    cr_assert_leq(files.sent[0x701], 126 + usual, "%u, of which %d are usual", files.sent[0x701],
                  (int)usual);
    files.sent[0x701] = 0;
    wire_rig_wait(3 * WEFT_SECOND);
    cr_assert_leq(files.sent[0x701], 11);
}

Test(supervision, what_the_file_says_of_heartbeats_is_all_that_is_done)
{
    const char *const cases[][2] = {
        {NETWORK("node_id: 1", "heartbeat_producer: 0"), ""},
        {NETWORK("node_id: 1", "heartbeat_consumer: false"), ""},
        {NETWORK("node_id: 1", "heartbeat_producer: 200"), "5/1017:00=C8"},
        {NETWORK("node_id: 1", "sdo: [{index: 0x1017, value: 9}]"), "5/1017:00=9"},
        {NETWORK("node_id: 1", "guard_time: 100"), "5/100C:00=64"},
        {NETWORK("node_id: 1", "rpdo: {1: {enabled: false}}"), "5/1400:01=80000205"},
        {NETWORK("node_id: 1, heartbeat_producer: 0", ""), "5/1017:00=12C"},
        {NETWORK("node_id: 1, heartbeat_multiplier: 10", ""), "5/1017:00=12C 5/1016:01=10BB8"},
        {NETWORK("", ""), "5/1017:00=12C"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        file_rig_device(5, "");
        files.sent[0x701] = 0;
        file_rig_run(cases[i][0]);
        wire_rig_wait(WEFT_SECOND);
        cr_assert_str_eq(files.writes, cases[i][1]);
        cr_assert_eq(files.sent[0x701] > 1, strstr(files.writes, "1016") != NULL, "%s",
                     cases[i][0]);
    }
    file_rig_run(NETWORK("node_id: 1, heartbeat_producer: 500, heartbeat_consumer: false", ""));
    cr_assert_str_eq(files.writes, "5/1016:01=105DC");
}

Test(supervision, the_nodes_own_heartbeat_and_its_watch_over_another_are_kept)
{
    file_rig_device(5, DEFAULT("1017", "100") DEFAULT("1016sub1", "0x90064"));
    file_rig_run(SILENT);
    cr_assert_str_eq(files.writes, "5/1016:02=103E8");
    shut_down();
    cr_assert_str_eq(files.writes, "5/1016:02=0");
}

Test(supervision, a_heartbeat_that_only_the_eds_has_is_not_written_or_relied_on)
{
    file_rig_put("a.eds", DEFAULT("1017", "100") DEFAULT("1400sub1", "0x80000000"));
    file_rig_device(5, DEFAULT("1017", "2000"));
    file_rig_device(6, "");
    file_rig_run("master: {node_id: 1}\na: {node_id: 5-6, dcf: a.eds}");
    wire_rig_wait(10 * WEFT_SECOND);
    cr_assert(!*files.writes && file_rig_runs(5) && file_rig_runs(6), "%s", files.said);
    ASSERT_NOT_SAID("lost");
    wire_rig_power_off(&files.wire, 5);
    WIRE_RIG_AWAIT(strstr(files.said, "5 lost"), 6001 * WEFT_MS);
}

Test(supervision, a_dcf_with_zeros_is_supervised_and_one_with_times_is_obeyed)
{
    file_rig_put("a.dcf", VALUE("1017", "0") VALUE("1016sub1", "0"));
    file_rig_device(5, "");
    file_rig_run("master: {node_id: 1}\na: {node_id: 5, dcf: a.dcf}");
    cr_assert_str_eq(files.writes, SUPERVISED);
    file_rig_put("a.dcf", VALUE("1017", "50") VALUE("1016sub2", "0x10096"));
    file_rig_run("master: {node_id: 1}\na: {node_id: 5, dcf: a.dcf}");
    wire_rig_wait(5 * WEFT_SECOND);
    cr_assert_str_eq(files.writes, "5/1016:02=10096 5/1017:00=32");
    ASSERT_NOT_SAID("emcy");
    shut_down();
    cr_assert_str_eq(files.writes, "");
}

static void assert_runs_with(const char *warning)
{
    file_rig_run(SILENT);
    wire_rig_wait(10 * WEFT_SECOND);
    ASSERT_SAID(warning);
    ASSERT_NOT_SAID("lost");
    ASSERT_NOT_SAID("boot: default");
    cr_assert(file_rig_runs(5));
}

Test(supervision, a_refusal_of_any_kind_is_a_warning_and_the_node_is_not_lost)
{
    file_rig_device(5, "");
    file_rig_handle(5, 0x1017, 0, (struct weft_handler){.on_write = file_rig_refuse});
    file_rig_handle(5, 0x1016, 1, (struct weft_handler){.on_write = file_rig_refuse});
    assert_runs_with("5 warning: writing 1017:00 failed");
    ASSERT_SAID("5 warning: writing 1016:01 failed");
    files.drops_aborts = true;
    assert_runs_with("writing 1017:00 failed (the transfer timed out)");
    file_rig_device(5, "");
    files.dropped = 0x705;
    assert_runs_with("no heartbeat came although its 1017 is set");
    ASSERT_SAID("it does not answer node guarding, so its loss goes unnoticed");
}

Test(supervision, an_orderly_end_leaves_no_node_in_fault)
{
    file_rig_device(5, "");
    file_rig_run(NETWORK("node_id: 1, on_exit: stop", ""));
    wire_rig_wait(WEFT_SECOND);
    shut_down();
    cr_assert_str_eq(files.writes, "5/1016:01=0");
    cr_assert(!file_rig_get(5, 0x1016, 1) && !file_rig_get(5, 0x1001, 0));
}

Test(supervision, nor_does_a_close_that_cannot_wait_or_a_removal)
{
    file_rig_device(5, "");
    file_rig_device(6, "");
    file_rig_run("master: {node_id: 1, on_exit: stop}\na: {node_id: 5-6, dcf: drive.eds}");
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(weft_master_remove(files.wire.master, 6), 0);
    wire_rig_wait(WEFT_SECOND);
    weft_master_close(files.wire.master);
    files.wire.master = NULL;
    wire_rig_wait(3 * WEFT_SECOND);
    for (uint8_t id = 5; id <= 6; id++)
        cr_assert(!file_rig_get(id, 0x1016, 1) && !file_rig_get(id, 0x1001, 0), "%u", id);
}

Test(supervision, nor_is_a_stopped_node_woken_only_to_miss_the_master)
{
    file_rig_device(5, "");
    file_rig_device(6, "");
    file_rig_run("master: {node_id: 1}\na: {node_id: 5-6, dcf: drive.eds}");
    cr_assert_eq(weft_master_command(files.wire.master, WEFT_NMT_STOP, WEFT_ALL_NODES), 0);
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(weft_master_remove(files.wire.master, 6), 0);
    wire_rig_wait(WEFT_SECOND);
    shut_down();
    for (uint8_t id = 5; id <= 6; id++)
        cr_assert(!file_rig_get(id, 0x1016, 1) && !file_rig_get(id, 0x1001, 0), "%u", id);
}

Test(supervision, with_on_exit_none_the_node_notices_that_the_master_has_gone)
{
    file_rig_device(5, "");
    file_rig_run(NETWORK("node_id: 1, on_exit: none", ""));
    wire_rig_wait(WEFT_SECOND);
    shut_down();
    cr_assert(!*files.writes && !file_rig_runs(5));
}

Test(supervision, a_save_in_the_sdo_list_does_not_make_it_permanent)
{
    file_rig_device(5, "");
    file_rig_run(NETWORK("node_id: 1", "sdo: [{index: 0x1010, sub_index: 1, value: 0x65766173}]"));
    cr_assert_str_eq(files.writes, "5/1010:01=65766173 " SUPERVISED);
}

Test(supervision, a_node_that_is_added_gives_the_master_its_heartbeat)
{
    file_rig_device(5, "");
    file_rig_device(2, "");
    file_rig_run(NETWORK("node_id: 1", "heartbeat_producer: 0"));
    cr_assert_eq(weft_master_add(files.wire.master, &files.wire.nodes[0], NULL), 0);
    wire_rig_wait(3 * WEFT_SECOND);
    cr_assert(files.sent[0x701] >= 10 && file_rig_runs(2) && file_rig_get(2, 0x1016, 1) == 0x103E8);
}

Test(supervision, heartbeats_take_no_more_than_a_tenth_of_a_slow_bus)
{
    struct weft_plan *plan;
    files.wire.bus.master.bit_rate = 50000;
    files.wire.bus.node_count = 99;
    cr_assert_eq(weft_plan_open(&files.wire.bus, &plan, NULL), 0);
    cr_assert_eq(weft_plan_heartbeat_ms(plan), 1300);
    cr_assert_eq(weft_plan_node(plan, 2)->timeout_ms, 4333);
    cr_assert_float_eq(weft_plan_bus_load(plan), 0.1, 1e-9);
    weft_plan_close(plan);
}
