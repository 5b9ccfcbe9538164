/*
 * A master that sleeps through a cycle's inputs, against scripted nodes. Most tests have the
 * application's own clock and a bit rate so low that no timer comes to the master's help.
 */
#include <criterion/criterion.h>
#include <linux/can.h>
#include <linux/can/raw.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/cycle.h>
#include <weft/driver.h>
#include <weft/network.h>

#include "support/stage.h"
#include "vcan/rig.h"

enum { NODES = 12, LAST = 5, LEARNING_CYCLES = 34, WAIT_MS = 30000, NEVER_MS = 600000 };

/* The last to answer has neither the highest identifier nor the lowest. */
static const uint8_t usual_order[NODES] = {1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, LAST};

static struct weft_dict *dict;
static struct weft_node_config nodes[NODES];
static struct weft_bus_config bus;
static struct weft_config config = {.buses = &bus, .bus_count = 1};
static struct weft_network *network;
static struct weft_cycle *cycle;
static struct weft_view *view;
static struct weft_var inputs[NODES + 1], outputs[NODES + 1];
static int raw;
static bool own_clock;
static int driven;     /* How many nodes get outputs. */
static uint32_t value; /* What the nodes send in this cycle. */
static atomic_int emcys, pdos;

static void open_dict(void)
{
    static const uint32_t rows[][4] = {
        {0x1000, 0, WEFT_U32, 0},          {0x1001, 0, WEFT_U8, 0},
        {0x1018, 1, WEFT_U32, 0},          {0x1400, 1, WEFT_U32, 0x200},
        {0x1400, 2, WEFT_U8, 1},           {0x1600, 0, WEFT_U8, 1},
        {0x1600, 1, WEFT_U32, 0x20010020}, {0x1800, 1, WEFT_U32, 0x180},
        {0x1800, 2, WEFT_U8, 1},           {0x1A00, 0, WEFT_U8, 1},
        {0x1A00, 1, WEFT_U32, 0x20000020}, {0x2000, 0, WEFT_U32, 0},
        {0x2001, 0, WEFT_U32, 0},
    };
    struct weft_entry entries[sizeof rows / sizeof *rows];
    size_t count = 0;
    for (; count < sizeof rows / sizeof *rows; count++) {
        const uint32_t *row = rows[count];
        bool is_cob_id = row[3] == 0x180 || row[3] == 0x200;
        entries[count] = (struct weft_entry){
            .index = (uint16_t)row[0],
            .sub = (uint8_t)row[1],
            .name = "Value",
            .type = row[2],
            .mappable = row[0] >= 0x2000,
            .default_value = {.present = true, .plus_node_id = is_cob_id, .raw = row[3]}};
    }
    CHECK(weft_dict_open(entries, count, &dict, NULL) == 0);
}

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    emcys += event->kind == WEFT_EVENT_EMCY;
}

static void put(uint32_t id, uint8_t len, uint32_t data)
{
    struct can_frame frame = {.can_id = id, .can_dlc = len};
    memcpy(frame.data, &data, sizeof data);
    CHECK(write(raw, &frame, sizeof frame) == sizeof frame);
}

/* The pause lets a master that watches the socket wake for each. */
static void answer(const uint8_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put(0x180U + order[i], 4, value);
        pause_ms(1);
    }
}

static void begin_cycle(void)
{
    struct can_frame frame;
    while (recv(raw, &frame, sizeof frame, MSG_DONTWAIT) > 0)
        continue;
    CHECK(!own_clock || weft_cycle_sync(cycle) == 0);
    CHECK(read(raw, &frame, sizeof frame) == sizeof frame);
    value++;
}

static void expect_inputs(const uint8_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        CHECK(weft_view_get(view, &inputs[order[i]]) == value);
        CHECK(weft_view_fresh(view, &inputs[order[i]]));
    }
}

static void end_cycle(void)
{
    CHECK(weft_cycle_wait(cycle, WAIT_MS) >= 0);
    if (own_clock)
        expect_inputs(usual_order, NODES);
    for (int id = 1; id <= driven; id++)
        CHECK(weft_view_set(view, &outputs[id], value) == 0);
    CHECK(weft_cycle_commit(cycle) >= 0);
}

/* Returns how often the loop woke in the median cycle. */
static uint64_t run_cycles(const uint8_t *order, int count)
{
    int cycles_with[64] = {0};
    for (int i = 0; i < count; i++) {
        uint64_t sleeps = stage_stats().sleeps;
        begin_cycle();
        answer(order, NODES);
        end_cycle();
        pause_ms(own_clock ? 2 : 20);
        sleeps = stage_stats().sleeps - sleeps;
        cycles_with[sleeps < 63 ? sleeps : 63]++;
    }
    uint64_t median = 0;
    for (int seen = cycles_with[0]; 2 * seen <= count; seen += cycles_with[median])
        median++;
    return median;
}

static void open_network(uint32_t period_us, uint32_t bit_rate)
{
    for (size_t i = 0; i < NODES; i++)
        nodes[i] = (struct weft_node_config){.name = "node",
                                             .id = (uint8_t)(i + 1),
                                             .dict = dict,
                                             .skip_boot = true,
                                             .skip_reset = true,
                                             .manual_start = true};
    bus = (struct weft_bus_config){"bus", "doze",
                                   .master = {.sync_period_us = period_us,
                                              .on_exit = WEFT_EXIT_NOTHING,
                                              .bit_rate = bit_rate,
                                              .output_timeout_ms = NEVER_MS},
                                   .nodes = nodes, .node_count = NODES};
    struct weft_network_options options = {.config = &config, .on_event = on_event};
    CHECK(weft_network_open(stage.loop, &options, &network, NULL) == 0);
    struct weft_cycle_options clock = {.own_clock = own_clock};
    CHECK(weft_cycle_open(network, &clock, &cycle, NULL) == 0);
    view = weft_cycle_view(cycle, NULL);
    CHECK(weft_network_start(network) == 0);
    for (uint8_t id = 1; id <= NODES; id++) {
        CHECK(weft_view_input(view, id, "2000", &inputs[id], NULL) == 0);
        CHECK(weft_view_output(view, id, "2001", &outputs[id], NULL) == 0);
        AWAIT(
            (put(0x700U + id, 1, 5), pause_ms(2), weft_view_read(view), weft_view_alive(view, id)));
    }
    weft_cycle_read(cycle);
    run_cycles(usual_order, LEARNING_CYCLES);
}

static void open_own_clock(void)
{
    own_clock = true;
    open_network(NEVER_MS * 1000, 100);
}

/* A busy machine makes commits late, which rightly costs more, so this waits for a calm stretch. */
static void expect_four_wake_ups(void)
{
    open_network(60000, 100000);
    AWAIT(run_cycles(usual_order, 7) <= 4);
}

static void set_up(void)
{
    rig_pin();
    stage_start(1);
    sh("ip link add doze up type vcan");
    raw = raw_open("doze");
    struct can_filter syncs = {0x080, CAN_SFF_MASK};
    CHECK(setsockopt(raw, SOL_CAN_RAW, CAN_RAW_FILTER, &syncs, sizeof syncs) == 0);
    open_dict();
}

static void tear_down(void)
{
    weft_cycle_close(cycle);
    weft_network_close(network);
    weft_dict_close(dict);
    close(raw);
    sh("ip link del doze");
    stage_close();
}

TestSuite(dozing, .init = set_up, .fini = tear_down);

Test(dozing, a_cycle_wakes_the_loop_for_its_sync_two_inputs_and_its_commit)
{
    driven = NODES;
    expect_four_wake_ups();
}

Test(dozing, the_echoes_of_the_last_outputs_wake_nobody)
{
    sh("tc qdisc add dev doze root tbf rate 128kbit burst 16 limit 16000"); /* A frame a ms. */
    driven = 6; /* As many as may be in flight. */
    expect_four_wake_ups();
}

Test(dozing, the_gathered_inputs_are_read_before_the_last_comes)
{
    open_own_clock();
    begin_cycle();
    answer(usual_order, NODES - 2);
    weft_view_read(view);
    cr_assert_eq(weft_view_get(view, &inputs[1]), value - 1);
    answer(&usual_order[NODES - 2], 1);
    AWAIT((weft_view_read(view), weft_view_get(view, &inputs[1]) == value));
}

Test(dozing, an_emcy_comes_at_once_and_after_the_inputs_before_it)
{
    open_own_clock();
    begin_cycle();
    answer(usual_order, 3);
    weft_view_read(view);
    cr_assert_eq(weft_view_get(view, &inputs[1]), value - 1);
    put(0x081, 8, 0x011000);
    AWAIT(emcys == 1);
    AWAIT((weft_view_read(view), weft_view_get(view, &inputs[3]) == value));
}

Test(dozing, an_inputs_age_counts_from_its_arrival)
{
    open_own_clock();
    begin_cycle();
    int64_t before_ns[NODES];
    int64_t after_ns[NODES];
    for (size_t i = 0; i < NODES; i++) {
        before_ns[i] = weft_now_ns();
        answer(&usual_order[i], 1);
        after_ns[i] = weft_now_ns();
        pause_ms(3);
    }
    end_cycle();
    /* A pause between the readings of two clocks makes all inputs of a batch seem younger alike. */
    int64_t now_ns = weft_now_ns();
    int64_t first_age_ns = weft_view_age_ns(view, &inputs[usual_order[0]]);
    cr_assert_leq(first_age_ns, weft_now_ns() - before_ns[0]);
    cr_assert_geq(first_age_ns, (now_ns - after_ns[0]) / 2);
    for (size_t i = 1; i < NODES / 2; i++) {
        int64_t younger_ns = weft_view_age_ns(view, &inputs[usual_order[i]]);
        int64_t older_ns = weft_view_age_ns(view, &inputs[usual_order[i - 1]]);
        cr_assert_geq(older_ns - younger_ns, before_ns[i] - after_ns[i - 1]);
    }
}

Test(dozing, a_node_that_comes_out_of_turn_ends_the_cycle_and_is_learnt)
{
    static const uint8_t order[NODES] = {1, LAST, 12, 2, 3, 4, 6, 7, 8, 10, 11, 9};
    open_own_clock();
    cr_assert_leq(run_cycles(usual_order, 5), 4);
    cr_assert_gt(run_cycles(order, 3), 4);
    run_cycles(order, LEARNING_CYCLES);
    cr_assert_leq(run_cycles(order, 5), 4);
}

Test(dozing, a_last_node_that_is_late_or_dead_loses_no_input_of_the_others)
{
    open_own_clock();
    begin_cycle();
    answer(usual_order, NODES - 1);
    pause_ms(50);
    answer(&usual_order[NODES - 1], 1);
    end_cycle();

    begin_cycle();
    answer(usual_order, NODES - 1);
    CHECK(weft_cycle_sync(cycle) == 0 && weft_cycle_wait(cycle, WAIT_MS) == 0);
    expect_inputs(usual_order, NODES - 1);
    cr_assert_not(weft_view_fresh(view, &inputs[LAST]));
}

Test(dozing, a_node_that_babbles_on_a_quiet_identifier_overflows_no_socket)
{
    enum { FRAMES = 1500 };
    own_clock = true;
    open_network(NEVER_MS * 1000, 50000);
    begin_cycle();
    for (int i = 0; i < FRAMES; i++) /* No faster than the wire. */
        answer(usual_order, 1);
    answer(usual_order, NODES);
    end_cycle();
    struct weft_can_stats stats;
    weft_bus_stats(weft_network_bus(network, "bus"), &stats);
    cr_assert(stats.rx_frames > FRAMES && stats.rx_overflow == 0);
}

static void on_pdo(void *arg, unsigned number, uint64_t payload)
{
    (void)arg;
    pdos += number == 1 && payload > 0;
}

Test(dozing, a_driver_gets_its_input_at_once_from_when_it_is_opened)
{
    open_own_clock();
    struct weft_driver *driver;
    struct weft_driver_options options = {.node_id = 1, .on_pdo = on_pdo};
    for (int i = 0; i < LEARNING_CYCLES; i++) {
        begin_cycle();
        if (i == 0)
            CHECK(!weft_driver_open(weft_network_master(network, "bus"), &options, &driver, NULL));
        answer(usual_order, 1);
        AWAIT(pdos == i + 1);
        answer(usual_order + 1, NODES - 1);
        end_cycle();
    }
    cr_assert_leq(run_cycles(usual_order, 5), 5);
    weft_driver_close(driver);
}

Test(dozing, a_view_that_only_reads_gets_each_input_as_it_comes)
{
    open_own_clock();
    struct weft_view *reader;
    CHECK(weft_view_open(weft_network_master(network, "bus"), &reader, NULL) == 0);
    for (int i = 0; i < LEARNING_CYCLES; i++) {
        begin_cycle();
        answer(usual_order, 1);
        AWAIT((weft_view_read(reader), weft_view_get(reader, &inputs[1]) == value));
        answer(usual_order + 1, NODES - 1);
        end_cycle();
    }
    weft_view_close(reader);
}
