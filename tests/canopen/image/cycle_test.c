/* A commit of a cycle takes effect at one SYNC on all its buses. */
#include "cycle_fixture.h"
#include "stress/dice.h"

TestSuite(cycle, .init = set_up, .fini = gantry_rig_close);

static void set_node_pdo(struct wire_rig *wire, const struct weft_pdo_config *rpdo)
{
    for (unsigned i = 0; i < GANTRY_DRIVES; i++) {
        wire->nodes[i].rpdos = rpdo;
        wire->nodes[i].rpdo_count = 1;
    }
}

Test(cycle, an_input_reaches_an_output_at_the_next_sync)
{
    gantry_rig_start();
    for (int i = 0; i < 5; i++) {
        gantry_rig_wait();
        if (i > 0)
            expect_applied(sync_number() - 1);
        gantry_rig_commit(weft_view_get(first->view, &first->position));
    }
}

Test(cycle, a_commit_that_one_bus_cannot_send_in_time_is_held_on_all_and_counted)
{
    gantry_rig_start();
    gantry_rig_wait();
    cr_assert_eq(gantry_rig_commit(1), 0);
    gantry_rig_wait();
    gantry_rig_pass_to(8 * WEFT_MS);
    cr_assert_eq(gantry_rig_commit(2), WEFT_COMMIT_HELD);
    gantry_rig_wait();
    expect_applied(1);
    gantry_rig_wait();
    expect_applied(2);
    for (unsigned bus = 0; bus < GANTRY_BUSES; bus++)
        cr_assert_eq(gantry_rig_timing(bus).late_commits, 1);
}

Test(cycle, a_commit_in_time_replaces_a_held_one_so_the_latency_is_one_cycle_again)
{
    gantry_rig_start();
    gantry_rig_pass_to(9 * WEFT_MS);
    cr_assert_eq(gantry_rig_commit(1), WEFT_COMMIT_HELD);
    gantry_rig_pass_to(MID_CYCLE_NS);
    expect_applied(0);
    cr_assert_eq(gantry_rig_commit(2), 0);
    cr_assert_eq(gantry_rig_commit(3), WEFT_COMMIT_HELD);
    gantry_rig_pass_to(MID_CYCLE_NS);
    expect_applied(2);
    cr_assert_eq(gantry_rig_timing(0).late_commits, 1, "the second of a cycle is not late");
}

Test(cycle, a_commit_that_comes_after_the_sync_that_it_was_for_is_held_and_counted_too)
{
    gantry_rig_start();
    gantry_rig_wait();
    gantry_rig_pass_to(100 * WEFT_US);
    cr_assert_eq(gantry_rig_commit(1), WEFT_COMMIT_HELD);
    cr_assert_eq(gantry_rig_wait(), 0);
    cr_assert_eq(gantry_rig_commit(2), 0);
    gantry_rig_wait();
    expect_applied(2);
    gantry_rig_pass_to(100 * WEFT_US);
    cr_assert_eq(gantry_rig_commit(3), WEFT_COMMIT_HELD);
    gantry_rig_pass_to(WEFT_US);
    gantry_rig_pass_to(MID_CYCLE_NS);
    expect_applied(3);
    cr_assert_eq(gantry_rig_timing(0).late_commits, 2);
}

/* `sync_ns` is how late a SYNC may be. */
static void commit_at_random_times(int64_t sync_ns)
{
    gantry_rig_pass_to(sync_ns);
    gantry_rig_commit(1);
    uint64_t dice = 1;
    int64_t value = 1;
    unsigned held = 0;
    int64_t promised = 1;
    for (int i = 0; i < 1000; i++) {
        gantry_rig_pass_to(sync_ns);
        FOR_EACH_AXIS (axis)
            cr_assert(axis->applied == first->applied && axis->delivered == 1, "in cycle %d", i);
        cr_assert(!promised || first->applied == promised);
        promised = 0;
        for (unsigned commits = roll(&dice, 3); commits > 0; commits--) {
            int64_t left_ns = GANTRY_PERIOD_NS - wire_rig_now() % GANTRY_PERIOD_NS;
            wire_rig_wait(roll(&dice, (unsigned)left_ns));
            int result = gantry_rig_commit(++value);
            held += result == WEFT_COMMIT_HELD;
            promised = result == 0 ? value : promised;
        }
    }
    cr_assert(held > 100 && value - held > 100);
}

Test(cycle, whenever_commits_come_no_cycle_mixes_two_and_each_pdo_leaves_once)
{
    gantry_rig_start();
    commit_at_random_times(WEFT_MS);
}

Test(cycle, nor_does_it_while_blocks_are_written_to_the_slowest_bus)
{
    static uint8_t data[1 << 15];
    static struct weft_sdo_request requests[GANTRY_DRIVES];
    gantry_rig_start();
    for (unsigned i = 0; i < GANTRY_DRIVES; i++) {
        struct weft_sdo *sdo;
        struct weft_future *done;
        cr_assert_eq(weft_master_sdo(first->wire->master, first[i].id, &sdo), 0);
        requests[i] = (struct weft_sdo_request){
            .index = 0x2001, .write = true, .block = true, .data = data, .size = sizeof data};
        cr_assert_eq(weft_sdo_start(sdo, &requests[i], &done), 0);
        weft_future_close(done);
    }
    uint64_t frames = first->wire->frames;
    commit_at_random_times(MID_CYCLE_NS);
    cr_assert_gt(first->wire->frames - frames, 10000);
}

Test(cycle, a_sync_waits_behind_outputs_that_the_wire_has_held_up)
{
    first->wire->master_station->queue.slots = 1;
    gantry_rig_start();
    cr_assert_eq(gantry_rig_commit(1), WEFT_COMMIT_HELD);
    gantry_rig_pass_to(7 * WEFT_MS);
    wire_rig_plug(first->wire->master_station, false);
    gantry_rig_pass_to(WEFT_US);
    wire_rig_plug(first->wire->master_station, true);
    gantry_rig_pass_to(MID_CYCLE_NS);
    expect_applied(1);
}

Test(cycle, it_does_on_a_slow_wire_whose_bit_rate_is_not_known)
{
    static const struct weft_pdo_config rare = {.number = 1, .transmission = WEFT_SET(240)};
    struct wire_rig *wire = first->wire;
    for (unsigned i = 0; i < GANTRY_DRIVES; i++) {
        wire->nodes[i].tpdos = &rare;
        wire->nodes[i].tpdo_count = 1;
    }
    wire->medium.bit_rate = 45000;
    wire->bus.master.bit_rate = 0;
    weft_core_set_bit_rate(wire->master_station->core, 0);
    wire->master_station->queue.slots = 1;
    gantry_rig_start();
    gantry_rig_pass_to(7800 * WEFT_US);
    cr_assert_eq(gantry_rig_commit(1), 0);
    gantry_rig_pass_to(7 * WEFT_MS);
    expect_applied(1);
}

Test(cycle, outputs_stay_inside_the_synchronous_window_with_a_commit_and_without)
{
    gantry.wires[1].bus.master.sync_window_us = 4000;
    gantry_rig_start();
    gantry_rig_wait();
    cr_assert_eq(gantry_rig_commit(1), 0);
    gantry_rig_wait();
    gantry_rig_pass_to(3800 * WEFT_US);
    cr_assert_eq(gantry_rig_commit(2), WEFT_COMMIT_HELD);
    for (int64_t target = 1; target <= 2; target++) {
        gantry_rig_wait();
        expect_applied(target);
        for (const struct gantry_axis *axis = second_bus; axis->wire == second_bus->wire; axis++)
            cr_assert(axis->delivered == 1 && axis->output_ns % GANTRY_PERIOD_NS < 4 * WEFT_MS);
    }
}

Test(cycle, event_driven_outputs_leave_at_once_though_the_commit_is_held)
{
    static const struct weft_pdo_config on_event = {1, .transmission = WEFT_SET(255)};
    set_node_pdo(&gantry.wires[1], &on_event);
    gantry_rig_start();
    gantry_rig_pass_to(9 * WEFT_MS);
    cr_assert_eq(gantry_rig_commit(1), WEFT_COMMIT_HELD);
    gantry_rig_pass_to(MID_CYCLE_NS);
    cr_assert(second_bus->applied == 1 && first->applied == 0);
}

Test(cycle, pdos_of_every_third_sync_are_due_together_on_all_buses)
{
    static const struct weft_pdo_config third = {1, .transmission = WEFT_SET(3)};
    for (unsigned bus = 0; bus < GANTRY_BUSES; bus++)
        set_node_pdo(&gantry.wires[bus], &third);
    gantry_rig_start();
    unsigned delivered = 0;
    for (int64_t ramp = 1; ramp <= 10; ramp++) {
        gantry_rig_wait();
        expect_applied(first->applied);
        delivered += first->delivered;
        gantry_rig_commit(ramp);
    }
    cr_assert_eq(delivered, 3);
}

Test(cycle, with_after_sync_a_node_gets_its_output_behind_the_sync_that_applies_the_others)
{
    gantry.wires[1].bus.master.rpdo_timing = WEFT_RPDO_AFTER_SYNC;
    gantry.wires[1].nodes[1].rpdo_timing = WEFT_RPDO_AT_COMMIT;
    gantry_rig_start();
    gantry_rig_wait();
    gantry_rig_commit(1);
    gantry_rig_pass_to(9 * WEFT_MS);
    cr_assert(second_bus[0].outputs == 0 && second_bus[1].outputs == 1);
    gantry_rig_commit(2);
    gantry_rig_pass_to(WEFT_MS);
    cr_assert(second_bus[0].outputs == 1 && second_bus[1].applied == 1 && first->applied == 1);
    gantry_rig_pass_to(WEFT_MS);
    cr_assert_eq(second_bus[0].applied, 1, "the example drive waits for the SYNC after");
}

Test(cycle, reading_gives_the_last_whole_cycle_and_says_how_many_have_ended)
{
    gantry_rig_start();
    gantry_rig_pass_to(WEFT_MS); /* Only the slowest bus lacks inputs. */
    cr_assert_eq(weft_cycle_read(gantry.cycle), 0);
    cr_assert_eq(weft_view_get(second_bus->view, &second_bus->position), sync_number() - 1);
    cr_assert_not(weft_view_fresh(second_bus->view, &second_bus->position));
    wire_rig_wait(2 * GANTRY_PERIOD_NS);
    cr_assert_eq(weft_cycle_read(gantry.cycle), 2);
    FOR_EACH_AXIS (axis)
        cr_assert_eq(weft_view_get(axis->view, &axis->position), sync_number() - 1);
}

Test(cycle, a_pdo_that_two_views_share_waits_for_both_commits)
{
    gantry_rig_start();
    struct weft_view *other;
    cr_assert_eq(weft_view_open(first->wire->master, &other, NULL), 0);
    for (int64_t value = 1; value <= 3; value++) {
        gantry_rig_wait();
        cr_assert_eq(first->applied, value == 1 ? 0 : value - 1);
        weft_view_set(first->view, &first->controlword, value);
        weft_cycle_commit(gantry.cycle);
        wire_rig_wait(WEFT_MS);
        weft_view_set(other, &first->target, value);
        weft_view_commit(other);
        wire_rig_wait(WEFT_MS);
        cr_assert_eq(first->outputs, 1);
    }
}

Test(cycle, the_last_commit_of_a_closed_cycle_takes_effect_everywhere_at_one_sync)
{
    gantry_rig_start();
    gantry_rig_wait();
    gantry_rig_commit(1);
    gantry_rig_wait();
    gantry_rig_pass_to(8 * WEFT_MS); /* The fast buses have yet to repeat their outputs. */
    gantry_rig_commit(2);
    weft_cycle_close(gantry.cycle);
    gantry.cycle = NULL;
    for (int64_t target = 1; target <= 2; target++) {
        gantry_rig_pass_to(MID_CYCLE_NS);
        expect_applied(target);
    }
    gantry_rig_pass_to(MID_CYCLE_NS);
    FOR_EACH_AXIS (axis)
        cr_assert_eq(axis->delivered, 0);
}

Test(cycle, the_timing_shows_inputs_turn_round_and_missed_cycles_per_bus)
{
    gantry_rig_start();
    for (int i = 0; i < 100; i++) {
        gantry_rig_wait();
        wire_rig_wait(i == 50 ? 25 * WEFT_MS : 300 * WEFT_US);
        gantry_rig_commit(i);
    }
    struct weft_timing slow = gantry_rig_timing(0);
    struct weft_timing fast = gantry_rig_timing(1);
    cr_assert(slow.turn_round.count == 100 && slow.turn_round.max_ns == 25 * WEFT_MS);
    cr_assert_eq(weft_histogram_quantile_ns(&fast.turn_round, 0.5), 320 * WEFT_US);
    cr_assert(slow.missed_cycles == 1 && fast.missed_cycles == 1);
    /* Three PDOs of 95 bits and SYNC's 47, with some stuff bits. */
    int64_t slow_us = weft_histogram_quantile_ns(&slow.inputs, 0.5) / WEFT_US;
    int64_t fast_us = weft_histogram_quantile_ns(&fast.inputs, 0.5) / WEFT_US;
    cr_assert(fast_us > 332 && fast_us < 400 && slow_us > 1328 && slow_us < 1600);
    cr_assert(fast.sync_lateness.count > 100 && fast.sync_lateness.max_ns == 0);
}
