/* boot: how close a cold boot on a slow wire comes to the time that its frames need. */
#include <weft/can_model.h>
#include <weft/indices.h>
#include <weft/master.h>
#include <weft/objects.h>
#include <weft/plan.h>

#include "subjects.h"
#include "testbed.h"

enum { BIT_RATE = 250000, FIRST_ID = 2, BRIEF_DEVICES = 4, PERIOD_MS = 1000 };

static struct weft_loop *loop;
static struct weft_master *master;
static unsigned device_count;
static unsigned boot_ups;
static unsigned started;
static bool counting;
static uint64_t frames;
static uint64_t bits;

/* The loop stops when all devices have been switched on, and again when all have been started. */
static int64_t on_frame(void *arg, struct weft_frame *frame)
{
    (void)arg;
    bool is_boot_up = frame->id > WEFT_COB_HEARTBEAT && frame->data[0] == WEFT_BOOT_UP;
    bool is_sdo = frame->id > WEFT_COB_SDO_RESPONSE && frame->id < WEFT_COB_HEARTBEAT;
    if (counting && (is_boot_up || is_sdo || frame->id == WEFT_COB_NMT)) {
        frames++;
        bits += weft_can_model_bits(frame);
    }
    if (is_boot_up && ++boot_ups == device_count)
        weft_loop_stop(loop);
    return WEFT_CAN_PASS;
}

static void on_device_state(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    (void)arg;
    (void)node;
    if (state == WEFT_OPERATIONAL && ++started == device_count)
        weft_loop_stop(loop);
}

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    if (event->kind == WEFT_EVENT_LOST || (event->kind == WEFT_EVENT_BOOT && event->boot.status))
        fail("%s", event->message);
}

/* Half of what the plan's cyclic frames leave free, in bit/s. */
static double budget_rate(const struct weft_bus_config *config)
{
    struct weft_plan *plan;
    REQUIRE_WEFT(weft_plan_open(config, &plan, &last_error));
    double rate = (BIT_RATE - weft_plan_cyclic_bits(plan)) / 2;
    weft_plan_close(plan);
    return rate;
}

void boot_weft(const struct job *job, struct result *result)
{
    static struct weft_node_config nodes[DEVICES];
    static struct weft_node *devices[DEVICES];
    device_count = job->duration_ns < 100 * WEFT_MS ? BRIEF_DEVICES : DEVICES;
    loop = open_loop(1);
    struct weft_dict *dict;
    REQUIRE_WEFT(weft_dict_load(EXAMPLES "/drive.eds", &dict, &last_error));
    struct weft_bus_options options = {.address = "virtual:boot"};
    struct weft_bus *device_bus, *master_bus;
    REQUIRE_WEFT(weft_bus_open(loop, &options, &device_bus, &last_error));
    struct weft_can_model *model;
    struct weft_can_model_options wire = {options.address, BIT_RATE, .on_frame = on_frame};
    REQUIRE_WEFT(weft_can_model_open(weft_bus_strand(device_bus, 0), &wire, &model, &last_error));
    REQUIRE_WEFT(weft_bus_open(loop, &options, &master_bus, &last_error));
    for (unsigned i = 0; i < device_count; i++) {
        nodes[i] =
            (struct weft_node_config){"drive", (uint8_t)(FIRST_ID + i), dict,
                                      .heartbeat_ms = WEFT_SET(PERIOD_MS), .monitors_master = true};
        struct weft_node_options node = {
            .dict = dict, .id = nodes[i].id, .on_state = on_device_state};
        REQUIRE_WEFT(weft_node_open(weft_bus_core(device_bus, 0), &node, &devices[i], &last_error));
        REQUIRE(weft_node_start(devices[i]) == 0);
    }
    REQUIRE_WEFT(weft_loop_run(loop, &last_error));

    struct weft_bus_config config = {
        .name = "line",
        .master = {1, BIT_RATE, .sync_period_us = 1000 * PERIOD_MS, .heartbeat_ms = PERIOD_MS},
        .nodes = nodes,
        .node_count = device_count};
    struct weft_master_options controller = {&config, .on_event = on_event};
    REQUIRE_WEFT(weft_master_open(weft_bus_core(master_bus, 0), &controller, &master, &last_error));
    counting = true;
    start_timing(result);
    REQUIRE(weft_master_start(master) == 0);
    REQUIRE_WEFT(weft_loop_run(loop, &last_error));
    stop_timing(result);
    result->ops = device_count;
    result->notes[0] =
        (double)result->wall_ns / WEFT_SECOND / ((double)bits / budget_rate(&config));
    result->notes[1] = (double)frames;

    for (unsigned i = 0; i < device_count; i++) {
        REQUIRE(weft_node_state(devices[i]) == WEFT_OPERATIONAL);
        REQUIRE(weft_node_get(devices[i], weft_dict_find(dict, WEFT_INDEX_HEARTBEAT, 0)) ==
                PERIOD_MS);
        weft_node_close(devices[i]);
    }
    weft_master_close(master);
    weft_can_model_close(model);
    weft_bus_close(master_bus);
    weft_bus_close(device_bus);
    weft_dict_close(dict);
    weft_loop_close(loop);
}
