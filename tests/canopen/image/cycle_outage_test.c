/* A cycle while a bus is removed, a node dies or the program stalls. */
#include <errno.h>

#include <weft/node.h>

#include "cycle_fixture.h"

TestSuite(cycle_outage, .init = set_up, .fini = gantry_rig_close);

Test(cycle_outage, a_ramp_reaches_every_node_in_the_same_cycle_while_a_bus_goes_and_comes_back)
{
    enum { AWAY = 3, CYCLES = 400 };
    gantry_rig_start();
    int64_t since[GANTRY_BUSES * GANTRY_DRIVES] = {0}; /* The first value that each has been set. */
    for (int64_t ramp = 1; ramp <= CYCLES; ramp++) {
        cr_assert_eq(gantry_rig_wait(), 0);
        FOR_EACH_AXIS (axis) {
            int64_t *from = &since[axis - first];
            if (!weft_view_alive(axis->view, axis->id)) {
                cr_assert_eq(axis->wire, &gantry.wires[AWAY]);
                *from = 0;
                continue;
            }
            if (*from) {
                cr_assert(axis->applied == ramp - 1 && axis->delivered == 1, "at %d", (int)ramp);
                cr_assert(weft_view_fresh(axis->view, &axis->position));
                cr_assert_eq(weft_view_get(axis->view, &axis->position), sync_number());
            }
            cr_assert_eq(weft_view_restarted(axis->view, axis->id), !*from && ramp > 1);
            weft_view_acknowledge(axis->view, axis->id);
            *from = *from ? *from : ramp;
        }
        cr_assert_eq(gantry_rig_commit(ramp), 0);
        if (ramp == 50)
            gantry_rig_remove_bus(AWAY);
        if (ramp == 60)
            gantry_rig_add_bus(AWAY);
    }
    gantry_rig_wait();
    expect_applied(CYCLES);
    cr_assert(since[(size_t)AWAY * GANTRY_DRIVES] > 60);
}

Test(cycle_outage, a_bus_that_comes_back_gets_nothing_until_its_nodes_are_acknowledged)
{
    gantry_rig_start();
    gantry_rig_commit(7);
    gantry_rig_remove_bus(1);
    struct weft_var var;
    cr_assert_eq(weft_view_input(second_bus->view, 2, "6064", &var, NULL), -ENOENT);
    gantry_rig_wait();
    gantry_rig_add_bus(1);
    cr_assert_eq(weft_cycle_add(gantry.cycle, gantry.wires[1].master, NULL), -EEXIST);
    int64_t back_ns = wire_rig_now();
    for (int i = 0; i < 100; i++) {
        gantry_rig_wait();
        gantry_rig_commit(8);
    }
    cr_assert(weft_view_alive(second_bus->view, 2) && second_bus->output_ns <= back_ns);
}

Test(cycle_outage, a_bus_that_goes_does_not_repeat_a_commit_that_has_been_applied)
{
    gantry_rig_start();
    gantry_rig_wait();
    gantry_rig_commit(7);
    gantry_rig_wait();
    struct gantry_axis before = *second_bus;
    gantry_rig_remove_bus(1);
    gantry_rig_wait();
    cr_assert(second_bus->applied == 7 && second_bus->applied_ns == before.applied_ns);
    cr_assert_eq(second_bus->output_ns, before.output_ns);
}

Test(cycle_outage, a_bus_that_goes_while_the_others_wait_for_it_costs_no_cycle)
{
    gantry_rig_start();
    gantry_rig_pass_to(WEFT_MS);
    cr_assert_eq(weft_cycle_wait(gantry.cycle, 0), -ETIMEDOUT);
    gantry_rig_remove_bus(0);
    cr_assert_eq(weft_cycle_wait(gantry.cycle, 0), 0);
    cr_assert_not(weft_view_alive(first->view, first->id));
}

Test(cycle_outage, a_node_that_dies_delays_one_cycle_and_the_snapshot_is_still_that_of_one_sync)
{
    gantry_rig_start();
    gantry_rig_wait();
    wire_rig_power_off(first->wire, first->id);
    gantry_rig_pass_to(WEFT_MS);
    gantry_rig_pass_to(WEFT_MS); /* The other buses have ended one more cycle by now. */
    cr_assert_eq(weft_cycle_wait(gantry.cycle, 0), 0);
    cr_assert_not(weft_view_fresh(first->view, &first->position));
    for (const struct gantry_axis *axis = first + 1; axis < second_bus + 1; axis++)
        cr_assert_eq(weft_view_get(axis->view, &axis->position), sync_number() - 1);
    for (int64_t ramp = 1; ramp <= 5; ramp++) {
        cr_assert_eq(gantry_rig_wait(), 0);
        cr_assert_eq(second_bus->applied, ramp - 1);
        cr_assert_eq(gantry_rig_commit(ramp), 0);
    }
    cr_assert_eq(gantry_rig_timing(0).incomplete_cycles, 6);
}

Test(cycle_outage, a_stall_stops_every_bus_together_until_it_is_acknowledged)
{
    gantry.wires[5].bus.master.output_timeout_ms = 60000;
    gantry_rig_start();
    gantry_rig_commit(1);
    WIRE_RIG_AWAIT(weft_cycle_stalled(gantry.cycle), 275 * WEFT_MS);
    wire_rig_wait(2 * GANTRY_PERIOD_NS); /* NMT commands keep their distance. */
    for (int i = 0; i < 300; i++) {
        FOR_EACH_AXIS (axis)
            cr_assert_eq(weft_node_state(axis->wire->devices[axis->id]->node), WEFT_STOPPED);
        gantry_rig_wait();
        cr_assert_eq(gantry_rig_commit(2), -ECANCELED);
    }
    weft_cycle_resume(gantry.cycle);
    for (int i = 0; i < 500 * WEFT_MS / GANTRY_PERIOD_NS; i++) { /* Each waits for a heartbeat. */
        gantry_rig_wait();
        weft_cycle_commit(gantry.cycle);
    }
    FOR_EACH_AXIS (axis)
        cr_assert(weft_view_alive(axis->view, axis->id) && axis->applied != 2 && !axis->delivered);
    gantry_rig_wait();
    cr_assert_eq(gantry_rig_commit(3), 0);
    gantry_rig_wait();
    expect_applied(3);
}

static void stall(void)
{
    gantry_rig_commit(1);
    WIRE_RIG_AWAIT(weft_cycle_stalled(gantry.cycle), WEFT_SECOND);
    wire_rig_wait(2 * GANTRY_PERIOD_NS);
}

static void acknowledge_and_commit_for_a_second(int64_t target)
{
    for (int i = 0; i < 100; i++) {
        gantry_rig_wait();
        FOR_EACH_AXIS (axis)
            weft_view_acknowledge(axis->view, axis->id);
        gantry_rig_commit(target);
    }
}

Test(cycle_outage, a_stall_outlasts_the_removal_of_the_buses)
{
    gantry_rig_start();
    stall();
    for (unsigned bus = 0; bus < GANTRY_BUSES; bus++)
        gantry_rig_remove_bus(bus);
    cr_assert_eq(gantry_rig_commit(2), -ECANCELED);
    for (unsigned bus = 0; bus < GANTRY_BUSES; bus++)
        gantry_rig_add_bus(bus);
    acknowledge_and_commit_for_a_second(2);
    FOR_EACH_AXIS (axis)
        cr_assert(!weft_view_alive(axis->view, axis->id) && axis->applied != 2);
    weft_cycle_resume(gantry.cycle);
    acknowledge_and_commit_for_a_second(3);
    expect_applied(3);
}

Test(cycle_outage, a_stall_that_is_acknowledged_while_a_bus_is_removed_does_not_come_back_with_it)
{
    gantry_rig_start();
    stall();
    gantry_rig_remove_bus(1);
    weft_cycle_resume(gantry.cycle);
    gantry_rig_add_bus(1);
    acknowledge_and_commit_for_a_second(2);
    expect_applied(2);
}

Test(cycle_outage, a_first_commit_to_a_bus_is_void_during_a_stall_too)
{
    gantry_rig_start();
    weft_view_set(first->view, &first->target, 1);
    weft_cycle_commit(gantry.cycle);
    WIRE_RIG_AWAIT(weft_cycle_stalled(gantry.cycle), WEFT_SECOND);
    acknowledge_and_commit_for_a_second(2);
    expect_applied(0);
}
