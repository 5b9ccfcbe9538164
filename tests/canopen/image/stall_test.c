/* A control thread that stays away. Nodes 2 and 3 have outputs, and node 4 has none. */
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include <weft/view.h>

#include "support/master_rig.h"

static struct master_rig line;
static struct weft_view *view;
static struct weft_var target, controlword;

static void set_up(void)
{
    static const struct weft_pdo_config no_rpdo = {1, .disabled = true};
    master_rig_open(&line, 3);
    line.bus.master.sync_period_us = 10000;
    line.bus.master.heartbeat_ms = 100;
    line.nodes[2].rpdos = &no_rpdo;
    line.nodes[2].rpdo_count = 1;
}

static void tear_down(void)
{
    master_rig_close(&line);
}

static void run(void)
{
    master_rig_power_all(&line);
    master_rig_start(&line);
    cr_assert_eq(weft_view_open(line.master, &view, NULL), 0);
    cr_assert_eq(weft_view_output(view, 2, "607A", &target, NULL), 0);
    cr_assert_eq(weft_view_output(view, 2, "6040", &controlword, NULL), 0);
    master_rig_events(&line);
    master_rig_frames(&line, "");
}

static int commit(struct weft_view *through, int64_t value)
{
    cr_assert_eq(weft_view_set(through, &controlword, 15), 0);
    cr_assert_eq(weft_view_set(through, &target, value), 0);
    return weft_view_commit(through);
}

static void run_and_stall(void)
{
    run();
    commit(view, 100);
    master_rig_wait_ms(&line, 300);
    cr_assert_str_eq(master_rig_events(&line), "stalled");
    master_rig_frames(&line, "");
}

static void commit_again_for_ms(struct weft_view *through, int duration_ms)
{
    for (; duration_ms > 0; duration_ms -= 10) {
        weft_view_commit(through);
        master_rig_wait_ms(&line, 10);
    }
}

TestSuite(stall, .init = set_up, .fini = tear_down);

Test(stall, nodes_with_outputs_are_stopped_and_the_heartbeat_ends)
{
    run();
    commit(view, 100);
    master_rig_wait_ms(&line, 249);
    cr_assert_str_eq(master_rig_events(&line), "");
    master_rig_wait_ms(&line, 26);
    cr_assert_str_eq(master_rig_events(&line), "stalled");
    cr_assert(strstr(line.message.message, "weft_view_unsupervise()"));
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#0202 000#0203");
    cr_assert_eq(commit(view, 101), -ECANCELED);
    commit_again_for_ms(view, 3000);
    cr_assert_str_eq(master_rig_frames(&line, "000 202 701"), "");
    cr_assert(weft_view_stalled(view) && master_rig_state(&line, 4) == WEFT_OPERATIONAL);
}

Test(stall, an_acknowledgement_starts_the_nodes_with_nothing_from_before_or_during_it)
{
    run_and_stall();
    commit(view, 101);
    weft_view_resume(view);
    commit_again_for_ms(view, 150);
    cr_assert_str_eq(master_rig_events(&line), "resumed held:2");
    cr_assert_str_eq(master_rig_frames(&line, "000 202"), "000#0102 000#0103");
    cr_assert_eq(commit(view, 7), 0);
    cr_assert_str_eq(master_rig_frames(&line, "202"), "202#0F0007000000");
    commit_again_for_ms(view, 100);
    cr_assert_str_eq(master_rig_frames(&line, "701"), "701#05");
}

Test(stall, what_is_set_once_the_node_is_alive_counts_though_an_earlier_set_was_never_committed)
{
    run_and_stall();
    weft_view_resume(view);
    weft_view_set(view, &target, 101);
    master_rig_wait_ms(&line, 150);
    weft_view_read(view);
    cr_assert(weft_view_alive(view, 2));
    cr_assert_eq(commit(view, 7), 0);
    cr_assert_str_eq(master_rig_frames(&line, "202"), "202#0F0007000000");
}

Test(stall, a_view_that_has_been_acknowledged_through_another_goes_on)
{
    run_and_stall();
    struct weft_view *other;
    cr_assert_eq(weft_view_open(line.master, &other, NULL), 0);
    weft_view_read(view);
    weft_view_resume(other);
    commit_again_for_ms(view, 150);
    cr_assert(!weft_view_stalled(view) && master_rig_state(&line, 2) == WEFT_OPERATIONAL);
}

Test(stall, acknowledging_restarts_in_every_cycle_does_not_end_it)
{
    run_and_stall();
    for (int i = 0; i < 100; i++) {
        weft_view_wait(view, 0);
        weft_view_acknowledge(view, 2);
        commit(view, i);
        master_rig_wait_ms(&line, 10);
    }
    cr_assert_eq(master_rig_state(&line, 2), WEFT_STOPPED);
}

Test(stall, a_node_that_the_operator_has_stopped_stays_so_after_it)
{
    run_and_stall();
    cr_assert_eq(weft_master_command(line.master, WEFT_NMT_STOP, 3), 0);
    weft_view_resume(view);
    commit_again_for_ms(view, 200);
    cr_assert(master_rig_state(&line, 2) == WEFT_OPERATIONAL &&
              master_rig_state(&line, 3) == WEFT_STOPPED);
}

Test(stall, a_node_that_another_program_starts_is_stopped_again)
{
    run_and_stall();
    wire_hear(&line.wire, "000#0102");
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#0202");
}

Test(stall, it_cannot_be_acknowledged_while_the_thread_is_away)
{
    run_and_stall();
    struct weft_view *other;
    cr_assert_eq(weft_view_open(line.master, &other, NULL), 0);
    weft_view_resume(other);
    commit_again_for_ms(other, 100);
    weft_view_close(view);
    commit_again_for_ms(other, 100);
    cr_assert(weft_view_stalled(other) && master_rig_state(&line, 2) == WEFT_STOPPED);
    weft_view_resume(other);
    commit_again_for_ms(other, 100);
    cr_assert(!weft_view_stalled(other) && master_rig_state(&line, 2) == WEFT_OPERATIONAL);
}

Test(stall, waiting_and_reading_are_signs_of_life_too)
{
    run();
    commit(view, 100);
    for (int i = 0; i < 20; i++) {
        master_rig_wait_ms(&line, 200);
        if (i < 10)
            weft_view_read(view);
        else
            weft_view_wait(view, 0);
    }
    cr_assert_str_eq(master_rig_events(&line), "");
}

Test(stall, a_view_that_only_watches_or_has_opted_out_may_stay_away)
{
    run();
    struct weft_view *rare;
    cr_assert_eq(weft_view_open(line.master, &rare, NULL), 0);
    weft_view_unsupervise(rare);
    commit(rare, 100);
    weft_view_wait(view, 0);
    weft_view_commit(view);
    master_rig_wait_ms(&line, 1000);
    cr_assert_str_eq(master_rig_events(&line), "");
    master_rig_frames(&line, "");
    master_rig_wait_ms(&line, 10);
    cr_assert_str_eq(master_rig_frames(&line, "202"), "202#0F0064000000");
}

Test(stall, node_guarding_pauses_too)
{
    line.nodes[2].guard_time_ms = (struct weft_setting)WEFT_SET(100);
    line.nodes[2].life_time_factor = (struct weft_setting)WEFT_SET(3);
    run_and_stall();
    master_rig_wait_ms(&line, 1000);
    cr_assert_eq(master_rig_state(&line, 4), WEFT_PRE_OPERATIONAL);
    weft_view_resume(view);
    commit_again_for_ms(view, 200);
    cr_assert_eq(master_rig_state(&line, 4), WEFT_OPERATIONAL);
}

Test(stall, a_guarded_node_that_has_restarted_unheard_meanwhile_is_booted_before_its_start)
{
    line.nodes[0].guard_time_ms = (struct weft_setting)WEFT_SET(100);
    line.nodes[0].life_time_factor = (struct weft_setting)WEFT_SET(3);
    run_and_stall();
    weft_node_command(line.devices[2], WEFT_NMT_PREOP); /* All that guarding would show of it. */
    weft_view_resume(view);
    commit_again_for_ms(view, 600);
    cr_assert(strstr(master_rig_events(&line), "boot:2:ok"));
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

Test(stall, a_node_that_boots_meanwhile_is_not_started_and_is_still_missed)
{
    line.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    run_and_stall();
    master_rig_power_on(&line, 2, NULL, 0);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_PRE_OPERATIONAL);
    master_rig_power_off(&line, 2);
    master_rig_events(&line);
    master_rig_wait_ms(&line, 300);
    cr_assert_str_eq(master_rig_events(&line), "lost:2");
}

Test(stall, a_node_whose_tpdos_had_ceased_before_its_stop_is_booted_again)
{
    line.nodes[0].guard_time_ms = line.nodes[1].guard_time_ms = (struct weft_setting)WEFT_SET(1000);
    line.nodes[0].life_time_factor = line.nodes[1].life_time_factor =
        (struct weft_setting)WEFT_SET(3);
    run();
    commit(view, 100);
    master_rig_wait_ms(&line, 200);
    weft_node_command(line.devices[2], WEFT_NMT_PREOP); /* As after a restart that goes unheard. */
    master_rig_wait_ms(&line, 100);
    cr_assert_str_eq(master_rig_events(&line), "stalled");
    weft_view_resume(view);
    commit_again_for_ms(view, 4000);
    weft_view_read(view);
    cr_assert(weft_view_alive(view, 2) && weft_view_restarted(view, 2));
    cr_assert(weft_view_alive(view, 3) && !weft_view_restarted(view, 3));
}
