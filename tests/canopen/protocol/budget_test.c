/* SDO clients and an LSS master on a slow wire, beside cyclic traffic, in virtual time. */
#include <errno.h>
#include <string.h>

#include <criterion/criterion.h>

#include <weft/lss.h>
#include <weft/sdo.h>

#include "support/wire_rig.h"

enum {
    RATE = 125000,
    FIRST = WIRE_RIG_FIRST,
    CLIENTS = 100,
    BEATERS = 8,
    BEAT_MS = 50,
    SIZE = 4096
};
enum { DOMAIN = 0x2000 };

struct client {
    struct weft_sdo *sdo;
    struct weft_sdo_request request;
    uint8_t data[SIZE];
    unsigned done;
    bool repeats;
};

static struct wire_rig rig;
static struct weft_dict *dict;
static struct wire_station *tool;
static struct client clients[CLIENTS];
static unsigned open_requests;
static uint64_t transfer_bits;
static unsigned requests_heard[WEFT_MAX_NODE_ID + 1];
static unsigned lss_heard;
static int64_t beat_ns[WEFT_MAX_NODE_ID + 1];
static int64_t longest_silence_ns;

static bool on_frame(void *arg, struct wire_station *sender, struct weft_frame *frame)
{
    (void)arg;
    (void)sender;
    uint32_t id = frame->id & WEFT_MAX_NODE_ID;
    uint32_t service = frame->id - id;
    requests_heard[id] += service == 0x600;
    lss_heard += frame->id == 0x7E5;
    if (service == 0x580 || service == 0x600 || frame->id >= 0x7E4)
        transfer_bits += weft__medium_bits(frame);
    if (service == 0x700 && frame->data[0]) {
        if (beat_ns[id] && wire_rig_now() - beat_ns[id] > longest_silence_ns)
            longest_silence_ns = wire_rig_now() - beat_ns[id];
        beat_ns[id] = wire_rig_now();
    }
    return true;
}

static void open_wire(void)
{
    static const struct weft_entry entries[] = {{0x1000, 0, .type = WEFT_U32},
                                                {0x1017, 0, .type = WEFT_U16},
                                                {DOMAIN, 0, .type = WEFT_DOMAIN}};
    wire_rig_open(&rig, RATE, 0);
    rig.on_frame = on_frame;
    cr_assert_eq(weft_dict_open(entries, 3, &dict, NULL), 0);
    tool = wire_rig_join(&rig);
}

static void close_wire(void)
{
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i].repeats = false;
        weft_sdo_close(clients[i].sdo);
    }
    weft_dict_close(dict);
    wire_rig_close(&rig);
}

TestSuite(budget, .init = open_wire, .fini = close_wire);

static uint8_t byte_at(size_t i)
{
    return (uint8_t)(i * 7 + i / 256);
}

/* The first few have a heartbeat. Their servers give up after a second, as many devices do. */
static void power_on(unsigned count)
{
    uint8_t value[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        value[i] = byte_at(i);
    for (unsigned i = 0; i < count; i++) {
        struct weft_node *node =
            wire_rig_power_on(&rig, (uint8_t)(FIRST + i),
                              &(struct weft_node_options){.dict = dict, .sdo_timeout_ms = 1000});
        cr_assert_eq(weft_node_set_bytes(node, weft_dict_find(dict, DOMAIN, 0), value, SIZE), 0);
        cr_assert_eq(
            weft_node_set(node, weft_dict_find(dict, 0x1017, 0), i < BEATERS ? BEAT_MS : 0), 0);
    }
    wire_rig_wait(WEFT_SECOND);
    longest_silence_ns = 0;
}

static void on_done(struct weft_sdo_request *request)
{
    struct client *client = request->arg;
    client->done += request->status == 0;
    if (!client->repeats || weft_sdo_submit(client->sdo, request) != 0)
        open_requests--;
}

static struct client *ask_from(struct wire_station *station, unsigned i,
                               struct weft_sdo_request request)
{
    struct client *client = &clients[i];
    struct weft_sdo_options options = {.node_id = (uint8_t)(FIRST + i)};
    if (!client->sdo)
        cr_assert_eq(weft_sdo_open(station->core, &options, &client->sdo, NULL), 0);
    request.data = client->data;
    request.capacity = SIZE;
    request.on_done = on_done;
    request.arg = client;
    client->request = request;
    cr_assert_eq(weft_sdo_submit(client->sdo, &client->request), 0);
    open_requests++;
    return client;
}

static struct client *ask(unsigned i, struct weft_sdo_request request)
{
    return ask_from(tool, i, request);
}

static void keep_reading(struct wire_station *station, unsigned from, unsigned to)
{
    for (unsigned i = from; i < to; i++)
        ask_from(station, i, (struct weft_sdo_request){.index = 0x1000})->repeats = true;
}

/* The share of the wire that transfers take, while PDOs of `pdo_percent` go by. */
static double share_during(int64_t duration_ns, unsigned pdo_percent)
{
    transfer_bits = 0;
    for (int64_t passed_ns = 0; passed_ns < duration_ns; passed_ns += 10 * WEFT_MS) {
        for (unsigned i = 0; i < pdo_percent / 10; i++) /* Each takes a millisecond. */
            wire_rig_send(&rig, "181#0000000000000000");
        wire_rig_wait(10 * WEFT_MS);
    }
    return (double)transfer_bits * WEFT_SECOND / (double)duration_ns / RATE;
}

#define ASSERT_BETWEEN(value, low, high)                                                           \
    do {                                                                                           \
        double checked = (value);                                                                  \
        cr_assert(checked >= (low) && checked <= (high), "it is %g", checked);                     \
    } while (0)

#define ASSERT_HEARTBEATS_GET_THROUGH()                                                            \
    ASSERT_BETWEEN((double)longest_silence_ns / WEFT_MS, BEAT_MS, 1.6 * BEAT_MS)

/* Eight heartbeats take 7% of the wire. */
Test(budget, many_clients_take_half_of_what_is_free_in_equal_parts)
{
    power_on(CLIENTS);
    keep_reading(tool, 0, CLIENTS);
    ASSERT_BETWEEN(share_during(5 * WEFT_SECOND, 0), 0.42, 0.47);
    ASSERT_HEARTBEATS_GET_THROUGH();
    for (unsigned i = 0; i < CLIENTS; i++)
        ASSERT_BETWEEN(clients[i].done, clients[0].done - 1, clients[0].done);
}

Test(budget, a_tool_yields_to_cyclic_traffic_that_it_was_not_told_of)
{
    power_on(CLIENTS);
    keep_reading(wire_rig_join(&rig), 0, CLIENTS);
    ASSERT_BETWEEN(share_during(5 * WEFT_SECOND, 70), 0.05, 0.12);
    /* The tool has heard nothing yet when it starts, so its first requests delay a heartbeat. */
    cr_assert_lt(longest_silence_ns, 2 * WEFT_MS * BEAT_MS);
    share_during(WEFT_SECOND, 0);
    ASSERT_BETWEEN(share_during(WEFT_SECOND, 0), 0.42, 0.47);
}

Test(budget, two_programs_together_leave_a_third_of_the_wire)
{
    power_on(CLIENTS);
    keep_reading(tool, 0, CLIENTS / 2);
    keep_reading(wire_rig_join(&rig), CLIENTS / 2, CLIENTS);
    share_during(WEFT_SECOND, 0);
    ASSERT_BETWEEN(share_during(3 * WEFT_SECOND, 0), 0.5, 0.63);
}

Test(budget, the_plan_of_a_master_counts_before_its_nodes_run)
{
    power_on(1);
    rig.bus.master.sync_period_us = 1000; /* A SYNC has up to 55 bits, so this is 44%. */
    wire_rig_open_master(&rig);
    keep_reading(rig.master_station, 0, 1);
    ASSERT_BETWEEN(share_during(WEFT_SECOND, 0), 0.25, 0.29);
}

static void move_at_once(unsigned count, struct weft_sdo_request request)
{
    power_on(count);
    int64_t start_ns = wire_rig_now();
    for (unsigned i = 0; i < count; i++) {
        for (size_t at = 0; at < SIZE; at++)
            clients[i].data[at] = request.write ? (uint8_t)~byte_at(at) : 0;
        ask(i, request);
    }
    WIRE_RIG_AWAIT(open_requests == 0, 1000 * WEFT_SECOND);
    for (unsigned i = 0; i < count; i++) {
        size_t size;
        const void *held = weft_node_get_bytes(rig.devices[FIRST + i]->node,
                                               weft_dict_find(dict, DOMAIN, 0), &size);
        cr_assert_eq(clients[i].request.status, 0);
        cr_assert(size == SIZE && memcmp(held, clients[i].data, SIZE) == 0);
    }
    ASSERT_BETWEEN((double)transfer_bits * WEFT_SECOND / (double)(wire_rig_now() - start_ns) / RATE,
                   0.38, 0.47);
    ASSERT_HEARTBEATS_GET_THROUGH();
}

Test(budget, block_reads_are_paid_for_and_all_finish)
{
    move_at_once(40, (struct weft_sdo_request){DOMAIN, .block = true});
}

Test(budget, block_writes_are_paid_for_and_all_finish)
{
    move_at_once(40, (struct weft_sdo_request){DOMAIN, .write = true, .block = true, .size = SIZE});
}

Test(budget, segmented_reads_are_paid_for)
{
    move_at_once(BEATERS, (struct weft_sdo_request){.index = DOMAIN});
}

Test(budget, segmented_writes_are_paid_for)
{
    move_at_once(BEATERS, (struct weft_sdo_request){DOMAIN, .write = true, .size = SIZE});
}

Test(budget, a_short_read_does_not_wait_for_a_long_write)
{
    power_on(2);
    ask(0, (struct weft_sdo_request){DOMAIN, .write = true, .block = true, .size = SIZE});
    wire_rig_wait(100 * WEFT_MS);
    struct client *reader = ask(1, (struct weft_sdo_request){.index = 0x1000});
    WIRE_RIG_AWAIT(reader->done, 60 * WEFT_MS);
    cr_assert_eq(open_requests, 1);
}

/* A segment does not name its object, and each of the other client's requests changes that. */
Test(budget, another_clients_request_between_two_segments_ends_the_transfer)
{
    enum { READERS = 20 };
    power_on(READERS);
    struct client *reader = ask(0, (struct weft_sdo_request){.index = DOMAIN});
    keep_reading(tool, 1, READERS);
    WIRE_RIG_AWAIT(requests_heard[FIRST] == 3, WEFT_SECOND);
    wire_rig_send(&rig, "602#4000200000000000");
    WIRE_RIG_AWAIT(reader->request.status != 0, WEFT_SECOND);
    cr_assert_eq(reader->request.abort, WEFT_ABORT_COMMAND);
}

Test(budget, a_timeout_runs_from_when_the_request_leaves)
{
    power_on(CLIENTS);
    for (unsigned i = 0; i < CLIENTS; i++)
        ask(i, (struct weft_sdo_request){0x1000, .timeout_ms = 20});
    wire_rig_wait(300 * WEFT_MS);
    cr_assert_gt(open_requests, 0);
    WIRE_RIG_AWAIT(open_requests == 0, 200 * WEFT_MS);
    for (unsigned i = 0; i < CLIENTS; i++)
        cr_assert_eq(clients[i].done, 1);
}

Test(budget, a_request_that_is_cancelled_before_its_turn_sends_nothing)
{
    power_on(10);
    for (unsigned i = 0; i < 10; i++)
        ask(i, (struct weft_sdo_request){.index = 0x1000});
    for (unsigned i = 0; i < 9; i++) /* The first have had their turn, but the core has not run. */
        cr_assert_eq(weft_sdo_cancel(clients[i].sdo, NULL), 0);
    WIRE_RIG_AWAIT(open_requests == 0, 50 * WEFT_MS);
    for (unsigned i = 0; i < 10; i++)
        cr_assert_eq(requests_heard[FIRST + i], i == 9);
}

Test(budget, what_is_given_up_behind_a_pulled_cable_does_not_leave_when_it_returns)
{
    power_on(2);
    wire_rig_plug(tool, false);
    for (int i = 0; i < WIRE_RIG_SLOTS; i++) /* These fill the controller. */
        cr_assert_eq(weft_core_send(tool->core, &(struct weft_frame){.id = 0x181}), 0);
    struct weft_lss *lss;
    struct weft_lss_request store = {.service = WEFT_LSS_STORE, .timeout_ms = 5000};
    cr_assert_eq(weft_lss_open(tool->core, NULL, &lss, NULL), 0);
    cr_assert_eq(weft_lss_submit(lss, &store), 0);
    for (unsigned i = 0; i < 2; i++)
        ask(i, (struct weft_sdo_request){DOMAIN, .write = true, .size = 1,
                                         .timeout_ms = i ? 5000 : 100});
    wire_rig_wait(150 * WEFT_MS);
    cr_assert_eq(clients[0].request.status, -ETIMEDOUT);
    cr_assert_eq(weft_sdo_cancel(clients[1].sdo, NULL), 0);
    weft_lss_close(lss);
    wire_rig_plug(tool, true);
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(lss_heard, 0);
    for (unsigned i = 0; i < 2; i++) {
        size_t size;
        weft_node_get_bytes(rig.devices[FIRST + i]->node, weft_dict_find(dict, DOMAIN, 0), &size);
        cr_assert_eq(size, SIZE);
    }
}

static void inquire_again(struct weft_lss_request *request)
{
    if (request->status == 0)
        cr_assert_eq(weft_lss_submit(request->arg, request), 0);
}

Test(budget, lss_shares_the_budget_with_sdo)
{
    power_on(2);
    wire_rig_power_off(&rig, FIRST + 1);
    wire_rig_send(&rig, "7E5#0401000000000000");
    struct weft_lss *lss;
    cr_assert_eq(weft_lss_open(tool->core, NULL, &lss, NULL), 0);
    struct weft_lss_request inquiry = {WEFT_LSS_INQUIRE_NODE_ID, .on_done = inquire_again,
                                       .arg = lss};
    wire_rig_wait(10 * WEFT_MS);
    cr_assert_eq(weft_lss_submit(lss, &inquiry), 0);
    keep_reading(tool, 0, 1);
    ASSERT_BETWEEN(share_during(2 * WEFT_SECOND, 0), 0.45, 0.51);
    ASSERT_BETWEEN((double)lss_heard / clients[0].done, 0.9, 1.1);
    weft_lss_close(lss);
}

Test(budget, at_an_unknown_rate_heartbeats_still_get_through)
{
    weft_core_set_bit_rate(tool->core, 0);
    power_on(CLIENTS);
    keep_reading(tool, 0, CLIENTS);
    cr_assert_gt(share_during(2 * WEFT_SECOND, 0), 0.42);
    ASSERT_HEARTBEATS_GET_THROUGH();
}

Test(budget, at_an_unknown_rate_a_fast_wire_is_not_held_to_a_slow_ones_pace)
{
    rig.medium.bit_rate = 0;
    weft_core_set_bit_rate(tool->core, 0);
    power_on(10);
    for (unsigned i = 0; i < 10; i++)
        ask(i, (struct weft_sdo_request){DOMAIN, .write = i & 1, .block = i & 2, .size = SIZE});
    WIRE_RIG_AWAIT(open_requests == 0, WEFT_MS);
    for (unsigned i = 0; i < 10; i++)
        cr_assert_eq(clients[i].done, 1);
}

Test(budget, at_an_unknown_rate_absent_nodes_are_asked_as_at_125_kbit)
{
    weft_core_set_bit_rate(tool->core, 0);
    keep_reading(tool, 0, CLIENTS);
    ASSERT_BETWEEN(share_during(300 * WEFT_MS, 0), 0.22, 0.26);
}

static void move_blocks_at_an_unknown_rate(bool write)
{
    weft_core_set_bit_rate(tool->core, 0);
    power_on(2); /* A node's own heartbeat overtakes its segments, but another node's cannot. */
    ask(0, (struct weft_sdo_request){DOMAIN, .write = write, .block = true, .size = SIZE})
        ->repeats = true;
    double share = share_during(3 * WEFT_SECOND, 0) * RATE / rig.medium.bit_rate;
    ASSERT_BETWEEN(share, 0.42, 0.55);
    ASSERT_HEARTBEATS_GET_THROUGH();
    cr_assert_gt(clients[0].done, 0);
}

Test(budget, at_an_unknown_rate_a_block_write_lets_heartbeats_through)
{
    move_blocks_at_an_unknown_rate(true);
}

Test(budget, at_an_unknown_rate_a_block_read_lets_heartbeats_through)
{
    move_blocks_at_an_unknown_rate(false);
}

Test(budget, at_an_unknown_rate_a_block_write_gets_half_of_a_faster_wire)
{
    rig.medium.bit_rate = 4 * RATE;
    move_blocks_at_an_unknown_rate(true);
}

Test(budget, at_an_unknown_rate_a_block_read_gets_half_of_a_faster_wire)
{
    rig.medium.bit_rate = 4 * RATE;
    move_blocks_at_an_unknown_rate(false);
}

Test(budget, the_controllers_rate_counts_and_else_the_files)
{
    struct weft_core *core = rig.master_station->core;
    rig.bus.master.bit_rate = 500000;
    wire_rig_open_master(&rig);
    cr_assert_eq(weft_core_bit_rate(core), RATE);
    weft_core_set_bit_rate(core, 0);
    cr_assert_eq(weft_core_bit_rate(core), 500000);
}
