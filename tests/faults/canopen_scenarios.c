/* SDO in every mode, LSS, the store, a network with views and drivers, and the gateway. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/bus.h>
#include <weft/clock.h>
#include <weft/driver.h>
#include <weft/gateway.h>
#include <weft/lss.h>
#include <weft/network.h>
#include <weft/node.h>
#include <weft/objects.h>
#include <weft/sdo.h>
#include <weft/view.h>
#include <weft/worker.h>

#include "faults/sweep.h"
#include "support/peer.h"

enum {
    DRIVE = 2,
    LABEL = 0x2000,
    PROGRAM = 0x2001,
    PROGRAM_SIZE = 300,
    TIMEOUT_MS = 30, /* A loaded machine may miss it, which only costs another attempt. */
    SAVE = 0x65766173,
};

static struct weft_dict *drive;

static void load_drive(void)
{
    inject_spare(true);
    CHECK(weft_dict_load("drive.eds", &drive, NULL) == 0);
    inject_spare(false);
}

static bool timed_out;

/* After a timeout, a late answer may upset the next transfer too. */
static bool transferred(int status)
{
    timed_out |= status == -ETIMEDOUT;
    return timed_out ? status == 0 : DONE(status);
}

static struct rig {
    struct weft_bus *bus;
    struct weft_node *node;
    struct weft_sdo *sdo;
} rig;

static bool open_rig(struct weft_node_options node, uint32_t timeout_ms)
{
    struct weft_bus_options bus = {"virtual:faults", .shards = 2};
    struct weft_sdo_options client = {DRIVE, .timeout_ms = timeout_ms, .dict = drive};
    node.dict = drive;
    node.id = DRIVE;
    return open_loop() && OPENED(weft_bus_open(loop, &bus, &rig.bus, &why)) &&
           OPENED(weft_node_open(weft_bus_core(rig.bus, 1), &node, &rig.node, &why)) &&
           OPENED(weft_sdo_open(weft_bus_core(rig.bus, 0), &client, &rig.sdo, &why)) &&
           DONE(weft_node_start(rig.node));
}

static void close_rig(void)
{
    weft_sdo_close(rig.sdo);
    weft_node_close(rig.node);
    weft_bus_close(rig.bus);
    rig = (struct rig){0};
    timed_out = false;
}

static int run_as_future(struct weft_sdo_request *request)
{
    struct weft_future *future = NULL;
    int status = weft_sdo_start(rig.sdo, request, &future);
    if (status == 0)
        status = weft_future_wait(future, WEFT_NEVER, NULL);
    weft_future_close(future);
    return status;
}

static bool echo_program(bool block)
{
    uint8_t program[PROGRAM_SIZE];
    for (size_t i = 0; i < sizeof program; i++)
        program[i] = (uint8_t)(i + block);
    struct weft_sdo_request write = {PROGRAM, .write = true, .block = block, .data = program,
                                     .size = sizeof program};
    struct weft_sdo_request read = {PROGRAM, .block = block};
    if (!transferred(run_as_future(&write)) ||
        !transferred(block ? run_as_future(&read) : weft_sdo_run(rig.sdo, &read)))
        return false;
    CHECK(read.size == sizeof program && memcmp(read.data, program, read.size) == 0);
    weft_free(read.data);
    return true;
}

static bool echo_label(const char *label)
{
    char *text = NULL;
    if (!transferred(weft_sdo_write_string(rig.sdo, weft_at(LABEL, 0, 0), label, NULL)) ||
        !transferred(weft_sdo_read_string(rig.sdo, weft_at(LABEL, 0, 0), &text, NULL)))
        return false;
    CHECK(strcmp(text, label) == 0);
    weft_free(text);
    return true;
}

static weft_abort on_piece(void *arg, struct weft_object_call *call)
{
    (void)arg;
    CHECK(call->last && call->size == 5 && memcmp(call->data, "piece", call->size) == 0);
    return 0;
}

void sdo_scenario(void)
{
    load_drive();
    if (open_rig((struct weft_node_options){0}, TIMEOUT_MS)) {
        AWAIT(echo_label("ab"));
        AWAIT(echo_program(false));
        AWAIT(echo_program(true));
        struct weft_handler stream = {.on_write = on_piece, .stream = true};
        AWAIT(DONE(weft_node_handle(rig.node, LABEL, 0, &stream)));
        AWAIT(transferred(weft_sdo_write_string(rig.sdo, weft_at(LABEL, 0, 0), "piece", NULL)));
    }
    close_rig();
    weft_dict_close(drive);
}

static bool serve_as_future(struct weft_lss *lss, struct weft_lss_request *request)
{
    struct weft_future *future = NULL;
    int status = weft_lss_start(lss, request, &future);
    if (status == 0)
        status = weft_future_wait(future, WEFT_NEVER, NULL);
    weft_future_close(future);
    return transferred(status);
}

void lss_scenario(void)
{
    load_drive();
    struct weft_lss *lss = NULL;
    struct weft_lss_options options = {.timeout_ms = TIMEOUT_MS};
    if (open_rig((struct weft_node_options){0}, TIMEOUT_MS) &&
        OPENED(weft_lss_open(weft_bus_core(rig.bus, 0), &options, &lss, &why))) {
        struct weft_lss_request select = {WEFT_LSS_SWITCH_GLOBAL, .value = WEFT_LSS_CONFIGURATION};
        struct weft_lss_request ask = {.service = WEFT_LSS_INQUIRE_NODE_ID};
        AWAIT(serve_as_future(lss, &select) && serve_as_future(lss, &ask));
        CHECK(ask.value == DRIVE);
        AWAIT(DONE(weft_lss_run(lss, &select)));
    }
    weft_lss_close(lss);
    close_rig();
    weft_dict_close(drive);
}

/* The label that a node finds in the store when it is switched on, or 0 if that fails. */
static char stored_label(struct weft_node_options options)
{
    struct weft_core *core = NULL;
    struct weft_node *node = NULL;
    char label = 0;
    size_t size;
    options.dict = drive;
    options.id = DRIVE;
    if (OPENED(weft_core_open(NULL, &core, &why)) &&
        OPENED(weft_node_open(core, &options, &node, &why)))
        label = *(const char *)weft_node_get_bytes(node, weft_dict_find(drive, LABEL, 0), &size);
    weft_node_close(node);
    weft_core_close(core);
    return label;
}

static bool save(const char *label)
{
    AWAIT(echo_label(label));
    return transferred(weft_sdo_write_int(rig.sdo, weft_at(0x1010, 1, 0), SAVE, NULL));
}

/* A save that is confirmed has happened; after one that is not, the file is the old or the new. */
void store_scenario(void)
{
    struct weft_node_options options = {.store_path = "drive.store"};
    load_drive();
    unlink(options.store_path);
    if (OPENED(weft_worker_open(&options.worker, &why)) && open_rig(options, 4 * TIMEOUT_MS)) {
        AWAIT(save("1"));
        bool saved = save("2");
        close_rig();
        char label;
        AWAIT((label = stored_label(options)));
        CHECK(label == '2' || (!saved && label == '1'));
    }
    close_rig();
    weft_worker_close(options.worker);
    weft_dict_close(drive);
}

static struct weft_node_config nodes[2];
static struct weft_bus_config line;
static const struct weft_config config = {&line, .bus_count = 1};
static struct weft_network *network;
static struct weft_master *master;

static struct weft_recorder *recorder;

static atomic_uint failed_boots;

static void count_failed_boots(void *arg, const struct weft_event *event)
{
    (void)arg;
    failed_boots += event->kind == WEFT_EVENT_BOOT && event->boot.status;
}

static bool open_network(uint32_t sync_period_us, uint32_t bit_rate)
{
    static const struct weft_object input = {0x6064, 0};
    static const struct weft_object output = {0x607A, 0};
    static const struct weft_pdo_config tpdo = {1, .auto_cob_id = true, .transmission = WEFT_SET(1),
                                                .mapping = &input, .mapping_count = 1};
    static const struct weft_pdo_config rpdo = {1, .auto_cob_id = true, .transmission = WEFT_SET(1),
                                                .mapping = &output, .mapping_count = 1};
    load_drive();
    for (unsigned i = 0; i < 2; i++)
        nodes[i] = (struct weft_node_config){
            "drive",         (uint8_t)(DRIVE + i), drive,           .rpdos = &rpdo,
            .rpdo_count = 1, .tpdos = &tpdo,       .tpdo_count = 1, .heartbeat_ms = WEFT_SET(0)};
    line = (struct weft_bus_config){"faults", .shards = 2, .nodes = nodes, .node_count = 1,
                                    .master = {.id = 1,
                                               .bit_rate = bit_rate,
                                               .sync_period_us = sync_period_us,
                                               .sdo_timeout_ms = TIMEOUT_MS}};
    struct weft_network_options options = {&config, .simulate = true,
                                           .on_event = count_failed_boots, .recorder = recorder};
    failed_boots = 0;
    network = NULL;
    if (!open_loop() || !OPENED(weft_network_open(loop, &options, &network, &why)))
        return false;
    master = weft_network_master(network, NULL);
    return true;
}

static int on_configure(void *arg, struct weft_sdo *sdo)
{
    (void)arg;
    return weft_sdo_write_int(sdo, weft_named("Profile velocity"), 2500, NULL);
}

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    CHECK(event->message[0]);
}

static int64_t device_value(uint16_t index)
{
    int64_t value = 0;
    struct weft_node *device = weft_network_device(network, NULL, DRIVE);
    CHECK(weft_node_read(device, weft_dict_find(drive, index, 0), &value) == 0);
    return value;
}

/*
 * The master does not repeat a driver's failed configuration, nor notice a lost NMT command to a
 * node without a heartbeat. But both are reported, and a reset must then be all that it takes.
 */
static void reset_after_trouble(uint64_t *seen)
{
    struct weft_can_stats stats;
    CHECK(weft_network_stats(network, NULL, &stats) == 0);
    uint64_t troubles = weft_can_lost(&stats) + failed_boots;
    if (troubles > *seen)
        DONE(weft_master_command(master, WEFT_NMT_RESET_COMM, DRIVE));
    *seen = troubles;
}

static void control(struct weft_view *view)
{
    struct weft_var position;
    struct weft_var target;
    CHECK(weft_view_input(view, DRIVE, "6064", &position, NULL) == 0);
    CHECK(weft_view_output(view, DRIVE, "607A", &target, NULL) == 0);
    for (uint64_t seen = 0; device_value(0x607A) != 42; reset_after_trouble(&seen)) {
        if (weft_view_wait(view, TIMEOUT_MS) < 0 || !weft_view_fresh(view, &position))
            continue;
        weft_view_acknowledge(view, DRIVE);
        CHECK(weft_view_set(view, &target, 42) == 0);
        weft_view_commit(view);
    }
    CHECK(device_value(0x6081) == 2500);
}

static void run_network(uint32_t bit_rate)
{
    struct weft_view *view = NULL;
    struct weft_driver *driver = NULL;
    struct weft_driver_options options = {DRIVE, WEFT_ON_THREAD, .on_configure = on_configure,
                                          .on_deconfigure = on_configure, .on_event = on_event};
    if (open_network(1000, bit_rate) && OPENED(weft_view_open(master, &view, &why)) &&
        OPENED(weft_driver_open(master, &options, &driver, &why)) &&
        DONE(weft_network_start(network))) {
        control(view);
        if (OPENED(weft_master_add(master, &nodes[1], &why)))
            CHECK(weft_master_remove(master, nodes[1].id) == 0);
    }
    weft_network_close(network);
    weft_dict_close(drive);
}

void network_scenario(void)
{
    run_network(0);
}

void wired_network_scenario(void)
{
    run_network(1000000);
}

static void count_outcomes(void *arg, const struct weft_event *event)
{
    CHECK(event->kind == WEFT_EVENT_RECORDED ? unlink(event->message) == 0
                                             : event->code == WEFT_CODE_NOT_RECORDED);
    ++*(atomic_uint *)arg;
}

/* A recording that was asked for is written, or else reported as lost. */
void recorder_scenario(void)
{
    atomic_uint outcomes = 0;
    struct weft_recorder_options options = {".", 1, .on_event = count_outcomes, .arg = &outcomes};
    if (!OPENED(weft_recorder_open(&options, &recorder, &why)))
        return;
    bool asked = open_network(0, 0) && DONE(weft_network_start(network)) &&
                 DONE(weft_recorder_trigger(recorder, NULL, NULL));
    weft_network_close(network);
    weft_recorder_close(recorder);
    weft_dict_close(drive);
    CHECK(!asked || outcomes > 0);
}

/* Returns whether the answer is the right one. The only other outcomes are an error and the end. */
static bool ask(int client, const char *request, const char *expected)
{
    if (send(client, request, strlen(request), MSG_NOSIGNAL) < 0)
        return DONE(-errno);
    const char *answer = peer_read_until(client, '\n');
    while (*answer && *answer != '[')
        answer = peer_read_until(client, '\n');
    if (strcmp(answer, expected) == 0)
        return true;
    if (*answer ? !strstr(answer, "ERROR") : !injected())
        check_failed(__FILE__, __LINE__, answer);
    return false;
}

static bool converse(const struct weft_gateway *gateway)
{
    static const char *const lines[][2] = {
        {"[1] 1 2 w 0x2000 0 vs \"a b c d e\"\n", "[1] OK\r\n"},
        {"[2] 1 2 r 0x2000 0 vs\n", "[2] \"a b c d e\"\r\n"},
        {"[3] 1 2 w 0x2001 0 d AQIDBAU=\n", "[3] OK\r\n"},
        {"[4] 1 2 r 0x2001 0 d\n", "[4] AQIDBAU=\r\n"},
        {"[5] 1 set rpdo 1 0x300 event 1 u8\n", "[5] OK\r\n"},
        {"[6] 1 set tpdo 1 0x301 event 1 u8\n", "[6] OK\r\n"},
        {"[7] 1 w p 1 1 9\n", "[7] OK\r\n"},
        {"[8] 1 2 preop\n", "[8] OK\r\n"},
    };
    inject_spare(true);
    int client = peer_connect(weft_gateway_address(gateway));
    bool right = true;
    for (size_t i = 0; right && i < sizeof lines / sizeof *lines; i++)
        right = ask(client, lines[i][0], lines[i][1]);
    close(client);
    inject_spare(false);
    return right;
}

void gateway_scenario(void)
{
    struct weft_gateway *gateway = NULL;
    struct weft_gateway_options options = {"unix:gateway", &master, .master_count = 1};
    bool open = open_network(0, 0) && DONE(weft_network_start(network));
    if (open && OPENED(weft_gateway_open(loop, &options, &gateway, &why)))
        AWAIT(converse(gateway));
    weft_gateway_close(gateway);
    weft_network_close(network);
    weft_dict_close(drive);
}
