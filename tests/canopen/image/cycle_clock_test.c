/* When a cycle's SYNCs leave: on buses of several periods, and by the program's own clock. */
#include <errno.h>

#include "cycle_fixture.h"

TestSuite(cycle_clock, .init = set_up, .fini = gantry_rig_close);

Test(cycle_clock, sync_leaves_on_all_buses_together_though_they_started_apart)
{
    gantry_rig_start();
    gantry_rig_wait();
    FOR_EACH_AXIS (axis) {
        int64_t longest_frames_ns = 200 * WEFT_SECOND / axis->wire->bus.master.bit_rate;
        cr_assert_lt(axis->applied_ns - sync_number() * GANTRY_PERIOD_NS, longest_frames_ns);
        cr_assert_gt(axis->applied_ns, sync_number() * GANTRY_PERIOD_NS);
    }
}

Test(cycle_clock, a_bus_of_twice_the_period_is_in_step_at_every_other_sync)
{
    gantry.wires[1].bus.master.sync_period_us = 2 * GANTRY_PERIOD_US;
    gantry_rig_start();
    for (int64_t ramp = 1; ramp <= 20; ramp++) {
        cr_assert_eq(gantry_rig_wait(), 0);
        bool its_turn = sync_number() % 2 == 0;
        cr_assert_eq(weft_view_fresh(second_bus->view, &second_bus->position), its_turn);
        if (its_turn && ramp > 1) {
            cr_assert_eq(weft_view_get(second_bus->view, &second_bus->position), sync_number());
            expect_applied(ramp - 1);
            cr_assert_eq(second_bus->delivered, 1);
        }
        cr_assert_eq(gantry_rig_commit(ramp), 0);
    }
}

Test(cycle_clock, a_bus_of_another_period_holds_nobody_up_and_gets_the_newest_commit)
{
    gantry.wires[0].bus.master.sync_period_us = 25000;
    gantry_rig_start();
    for (int64_t ramp = 1; ramp <= 20; ramp++) {
        cr_assert_eq(gantry_rig_wait(), 0);
        cr_assert(second_bus->applied == ramp - 1 && first->applied >= ramp - 5);
        cr_assert_eq(gantry_rig_commit(ramp), 0);
    }
    cr_assert_gt(weft_view_get(first->view, &first->position), sync_number() - 5);
}

Test(cycle_clock, a_bus_of_another_period_ends_the_cycles_while_all_faster_ones_are_removed)
{
    gantry.wires[0].bus.master.sync_period_us = 25000;
    gantry_rig_start();
    for (unsigned bus = 1; bus < GANTRY_BUSES; bus++)
        gantry_rig_remove_bus(bus);
    gantry_rig_wait();
    for (int64_t ramp = 1; ramp <= 5; ramp++) {
        gantry_rig_commit(ramp);
        cr_assert_eq(gantry_rig_wait(), 0);
        cr_assert(weft_view_fresh(first->view, &first->position));
    }
    cr_assert_eq(first->applied, 5);
}

static void start_with_own_clock(void)
{
    gantry.options.own_clock = true;
    gantry_rig_start();
    cr_assert_eq(first->applied_ns, 0, "no SYNC leaves unasked");
}

Test(cycle_clock, with_its_own_clock_a_sync_applies_the_commit_just_before_it_on_every_bus)
{
    start_with_own_clock();
    for (int64_t ramp = 1; ramp <= 20; ramp++) {
        cr_assert_eq(weft_cycle_read(gantry.cycle), ramp > 1);
        FOR_EACH_AXIS (axis)
            cr_assert_eq(weft_view_fresh(axis->view, &axis->position), ramp > 1);
        cr_assert_eq(gantry_rig_commit(ramp), 0);
        cr_assert_eq(weft_cycle_sync(gantry.cycle), 0);
        wire_rig_wait((7 + ramp % 5) * WEFT_MS);
        expect_applied(ramp);
    }
}

Test(cycle_clock, with_its_own_clock_a_commit_just_after_a_sync_waits_for_the_next)
{
    start_with_own_clock();
    gantry_rig_commit(1);
    for (int64_t ramp = 2; ramp <= 20; ramp += 2) {
        weft_cycle_sync(gantry.cycle);
        cr_assert_eq(gantry_rig_commit(ramp), 0);
        cr_assert_eq(gantry_rig_commit(ramp + 1), WEFT_COMMIT_HELD);
        wire_rig_wait(GANTRY_PERIOD_NS);
        expect_applied(ramp - 1);
        weft_cycle_sync(gantry.cycle);
        wire_rig_wait(GANTRY_PERIOD_NS);
        expect_applied(ramp);
        cr_assert_eq(first->delivered, 1);
    }
}

Test(cycle_clock, with_its_own_clock_a_read_shows_that_the_nodes_are_alive_before_the_first_sync)
{
    start_with_own_clock();
    FOR_EACH_AXIS (axis)
        cr_assert(weft_view_alive(axis->view, axis->id));
}

Test(cycle_clock, with_its_own_clock_a_bus_that_is_a_sync_behind_still_applies_both_commits)
{
    start_with_own_clock();
    for (int64_t ramp = 1; ramp <= 2; ramp++) { /* No shard runs meanwhile. */
        cr_assert_eq(gantry_rig_commit(ramp), 0);
        weft_cycle_sync(gantry.cycle);
    }
    WIRE_RIG_AWAIT(first->applied == 1, GANTRY_PERIOD_NS);
    wire_rig_wait(GANTRY_PERIOD_NS);
    expect_applied(2);
    cr_assert_eq(gantry_rig_timing(0).skipped_syncs, 0);
}

Test(cycle_clock, with_its_own_clock_a_slower_bus_gets_every_other_sync)
{
    gantry.wires[1].bus.master.sync_period_us = 2 * GANTRY_PERIOD_US;
    start_with_own_clock();
    for (int i = 0; i < 10; i++) {
        weft_cycle_sync(gantry.cycle);
        cr_assert_eq(gantry_rig_wait(), 0);
    }
    cr_assert_eq(gantry_rig_timing(0).sync_lateness.count, 10);
    cr_assert_eq(gantry_rig_timing(1).sync_lateness.count, 5);
}

Test(cycle_clock, a_bus_follows_one_clock_and_takes_up_its_timer_when_that_is_closed)
{
    start_with_own_clock();
    struct weft_cycle *other;
    cr_assert_eq(weft_cycle_open(NULL, &gantry.options, &other, NULL), 0);
    cr_assert_eq(weft_cycle_add(other, first->wire->master, NULL), -EBUSY);
    weft_cycle_close(other);
    weft_cycle_close(gantry.cycle);
    cr_assert_eq(weft_cycle_open(NULL, NULL, &gantry.cycle, NULL), 0);
    cr_assert_eq(weft_cycle_sync(gantry.cycle), -EINVAL);
    wire_rig_wait(2 * GANTRY_PERIOD_NS);
    cr_assert_neq(first->applied_ns, 0);
}
