/* The LSS master: its frames, its timing, and its scans of real nodes. */
#include <errno.h>
#include <string.h>

#include <criterion/criterion.h>

#include <weft/lss.h>

#include "support/node_rig.h"

enum { OPEN = 1 };

static struct weft_lss *lss;
static struct weft_lss_request request;

static void open_master(void)
{
    rig_prepare(NULL, 0);
    cr_assert_eq(weft_lss_open(rig.wire.core, NULL, &lss, NULL), 0);
}

static void close_master(void)
{
    weft_lss_close(lss);
    rig_close();
}

TestSuite(lss_master, .init = open_master, .fini = close_master);

static void submit(struct weft_lss_request wanted)
{
    request = wanted;
    request.status = OPEN;
    cr_assert_eq(weft_lss_submit(lss, &request), 0);
}

static int run(struct weft_lss_request wanted)
{
    submit(wanted);
    while (request.status == OPEN)
        rig_wait_ms(100);
    return request.status;
}

Test(lss_master, each_simple_service_has_its_frame_and_answer)
{
    const struct {
        struct weft_lss_request request;
        const char *sent;
        const char *answer;
    } cases[] = {
        {{.service = WEFT_LSS_SWITCH_GLOBAL, .value = 1}, "7E5#0401000000000000", NULL},
        {{.service = WEFT_LSS_SWITCH_SELECTIVE, .address = {1, 2, 3, 0x12345678}},
         "7E5#4001000000000000 7E5#4102000000000000 7E5#4203000000000000 7E5#4378563412000000",
         "7E4#4400000000000000"},
        {{.service = WEFT_LSS_SET_NODE_ID, .value = 9},
         "7E5#1109000000000000",
         "7E4#1100000000000000"},
        {{.service = WEFT_LSS_SET_BIT_TIMING, .table = 0x80, .value = 2},
         "7E5#1380020000000000",
         "7E4#1300000000000000"},
        {{.service = WEFT_LSS_STORE}, "7E5#1700000000000000", "7E4#1700000000000000"},
        {{.service = WEFT_LSS_INQUIRE_PART, .value = 2},
         "7E5#5C00000000000000",
         "7E4#5C01000000000000"},
        {{.service = WEFT_LSS_INQUIRE_NODE_ID}, "7E5#5E00000000000000", "7E4#5E2A000000000000"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        submit(cases[i].request);
        ASSERT_SENT(cases[i].sent);
        if (cases[i].answer) {
            rig_hear("7E4#5000000000000000");
            cr_assert_eq(request.status, OPEN);
            rig_hear(cases[i].answer);
        }
        cr_assert_eq(request.status, 0);
    }
    cr_assert_eq(request.value, 42);
}

Test(lss_master, a_refusal_and_a_timeout_are_told_apart)
{
    submit((struct weft_lss_request){.service = WEFT_LSS_STORE});
    rig_hear("7E4#17FF070000000000");
    cr_assert_eq(request.status, -EREMOTEIO);
    cr_assert(request.error == 255 && request.vendor_error == 7);
    submit((struct weft_lss_request){.service = WEFT_LSS_STORE, .timeout_ms = 30});
    rig_wait_ms(29);
    cr_assert_eq(request.status, OPEN);
    rig_wait_ms(1);
    cr_assert_eq(request.status, -ETIMEDOUT);
}

Test(lss_master, bad_requests_are_refused)
{
    struct weft_lss_request bad[] = {
        {.service = WEFT_LSS_SET_NODE_ID, .value = 128},
        {.service = WEFT_LSS_SWITCH_GLOBAL, .value = 2},
        {.service = WEFT_LSS_INQUIRE_PART, .value = 4},
        {.service = WEFT_LSS_SLOWSCAN, .address = {0, 0, 0, 1}},
        {.service = WEFT_LSS_SLOWSCAN + 1},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_assert_eq(weft_lss_submit(lss, &bad[i]), -EINVAL);
    cr_assert_eq(weft_lss_run(lss, &request), -EDEADLK);
    ASSERT_SENT("");
}

Test(lss_master, activation_ends_a_timeout_after_both_delays)
{
    submit((struct weft_lss_request){.service = WEFT_LSS_ACTIVATE_BIT_TIMING, .value = 300});
    rig_wait_ms(699);
    ASSERT_SENT("7E5#152C010000000000");
    cr_assert_eq(request.status, OPEN);
    rig_wait_ms(1);
    cr_assert_eq(request.status, 0);
}

Test(lss_master, identification_waits_for_the_slowest_answer)
{
    submit((struct weft_lss_request){.service = WEFT_LSS_IDENTIFY,
                                     .address = {1, 2, 3, 5},
                                     .revision_high = 4,
                                     .serial_high = 6});
    ASSERT_SENT("7E5#4601000000000000 7E5#4702000000000000 7E5#4803000000000000 "
                "7E5#4904000000000000 7E5#4A05000000000000 7E5#4B06000000000000");
    rig_hear("7E4#4F00000000000000");
    cr_assert_eq(request.status, OPEN);
    rig_wait_ms(100);
    cr_assert_eq(request.status, 0);
}

Test(lss_master, the_pause_lies_between_all_frames)
{
    weft_lss_close(lss);
    weft_lss_open(rig.wire.core, &(struct weft_lss_options){.pause_us = 5000}, &lss, NULL);
    struct weft_lss_request first = {.service = WEFT_LSS_SWITCH_GLOBAL};
    weft_lss_submit(lss, &first);
    submit((struct weft_lss_request){.service = WEFT_LSS_SWITCH_SELECTIVE});
    rig_wait_ms(4);
    ASSERT_SENT("7E5#0400000000000000");
    rig_wait_ms(5);
    ASSERT_SENT("7E5#4000000000000000");
    cr_assert_eq(weft_lss_cancel(lss, &request), 0);
    cr_assert_eq(weft_lss_cancel(lss, &request), -ENOENT);
    cr_assert_eq(request.status, -ECANCELED);
    rig_wait_ms(100);
    ASSERT_SENT("");
}

static void close_from_callback(struct weft_lss_request *done)
{
    weft_lss_close(done->arg);
    lss = NULL;
}

Test(lss_master, closing_from_a_callback_cancels_the_rest)
{
    struct weft_lss_request first = {.on_done = close_from_callback, .arg = lss};
    weft_lss_submit(lss, &first);
    submit(first);
    ASSERT_SENT("7E5#0400000000000000");
    cr_assert_eq(request.status, -ECANCELED);
}

Test(lss_master, fastscan_asks_for_the_unknown_bits_alone)
{
    rig.options.id = WEFT_UNCONFIGURED;
    rig_open();
    weft_node_start(rig.node);
    submit((struct weft_lss_request){.service = WEFT_LSS_FASTSCAN,
                                     .address = {0x11, 0x22, 0x33, 0x80000046},
                                     .known = {~0U, ~0U, ~0U, ~3U}});
    rig_wait_ms(700);
    ASSERT_SENT(
        "7E5#5100000000800000 7E4#4F00000000000000 7E5#5111000000000001 7E4#4F00000000000000 "
        "7E5#5122000000000102 7E4#4F00000000000000 7E5#5133000000000203 7E4#4F00000000000000 "
        "7E5#5144000080010303 7E4#4F00000000000000 7E5#5144000080000303 "
        "7E5#5145000080000300 7E4#4F00000000000000");
    cr_assert_eq(request.status, 0);
    cr_assert_eq(request.address[WEFT_LSS_SERIAL], 0x80000045);
}

/* In the order in which a scan finds them. */
static const uint32_t addresses[][WEFT_LSS_PARTS] = {
    {0x11, 0x22, 0, 0}, {0x11, 0x22, 0x33, 7}, {0x11, 0x22, 0x33, 8}, {~0U, ~0U, ~0U, ~0U}};
enum { NODES = sizeof addresses / sizeof *addresses };

static void open_nodes(struct weft_node **nodes, uint8_t id)
{
    for (size_t i = 0; i < NODES; i++) {
        struct weft_node_options options = {.dict = rig.options.dict, .id = id};
        cr_assert_eq(weft_node_open(rig.wire.core, &options, &nodes[i], NULL), 0);
        for (unsigned part = 0; part < WEFT_LSS_PARTS; part++)
            weft_node_set(nodes[i], rig_entry(0x1018, (uint8_t)(part + 1)), addresses[i][part]);
        weft_node_start(nodes[i]);
    }
}

Test(lss_master, fastscan_finds_every_unconfigured_node_in_turn)
{
    struct weft_node *nodes[NODES];
    open_nodes(nodes, WEFT_UNCONFIGURED);
    cr_assert_eq(run((struct weft_lss_request){.service = WEFT_LSS_IDENTIFY_UNCONFIGURED}), 0);
    for (size_t i = 0; i < NODES; i++) {
        cr_assert_eq(run((struct weft_lss_request){.service = WEFT_LSS_FASTSCAN}), 0);
        cr_assert_arr_eq(request.address, addresses[i], sizeof request.address);
        cr_assert_eq(run((struct weft_lss_request){.service = WEFT_LSS_SET_NODE_ID,
                                                   .value = (uint16_t)(10 + i)}),
                     0);
        cr_assert_eq(run((struct weft_lss_request){.service = WEFT_LSS_SWITCH_GLOBAL}), 0);
        cr_assert_eq(weft_node_id(nodes[i]), 10 + i);
    }
    cr_assert_eq(run((struct weft_lss_request){.service = WEFT_LSS_FASTSCAN}), -ETIMEDOUT);
    for (size_t i = 0; i < NODES; i++)
        weft_node_close(nodes[i]);
}

Test(lss_master, slowscan_selects_the_lowest_address_in_range)
{
    struct weft_node *nodes[NODES];
    open_nodes(nodes, 5);
    struct weft_lss_request scan = {.service = WEFT_LSS_SLOWSCAN,
                                    .address = {0x11, 0x22, 1, 0},
                                    .revision_high = ~0U,
                                    .serial_high = 6};
    cr_assert_eq(run(scan), -ETIMEDOUT);
    scan.serial_high = ~0U;
    cr_assert_eq(run(scan), 0);
    cr_assert_arr_eq(request.address, addresses[1], sizeof request.address);
    cr_assert_eq(run((struct weft_lss_request){.service = WEFT_LSS_INQUIRE_ADDRESS}), 0);
    cr_assert_arr_eq(request.address, addresses[1], sizeof request.address);
    for (size_t i = 0; i < NODES; i++)
        weft_node_close(nodes[i]);
}

/* Plays a device whose whole address is 0, and which answers each fastscan after `delay_ms`. */
static int list_slow_device(unsigned delay_ms, struct weft_lss_list *list)
{
    enum { STEP_MS = 10, STEPS = 128 };
    bool is_due[STEPS] = {false};
    bool is_selected = false;
    submit((struct weft_lss_request){WEFT_LSS_LIST_UNCONFIGURED, .known = {~0U, ~0U, ~0U, ~0xFU},
                                     .timeout_ms = 50, .list = list, .listen_ms = 800});
    for (unsigned step = 0; request.status == OPEN; step++) {
        const char *sent = wire_sent(&rig.wire);
        is_selected &= !strstr(sent, "7E5#04");
        if (!is_selected && strstr(sent, "7E5#5100000000")) {
            is_due[(step + delay_ms / STEP_MS) % STEPS] = true;
            is_selected = strstr(sent, "7E5#5100000000000300");
        }
        if (is_due[step % STEPS])
            wire_hear(&rig.wire, "7E4#4F00000000000000");
        is_due[step % STEPS] = false;
        rig_wait_ms(STEP_MS);
    }
    return request.status;
}

Test(lss_master, a_search_that_listens_for_late_answers_slows_down_to_its_device)
{
    static struct weft_lss_list list;
    const unsigned cases[][2] = {{20, 50}, {70, 100}, {130, 200}, {700, 800}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_assert_eq(list_slow_device(cases[i][0], &list), 0);
        cr_assert(list.count == 1 && list.devices[0].address[WEFT_LSS_SERIAL] == 0);
        cr_assert_eq(request.timeout_ms, cases[i][1]);
    }
    cr_assert_eq(list_slow_device(820, &list), -EIO);
}
