/* The workload `machine` on Weft, and its floor. */
#include <linux/can.h>
#include <linux/can/raw.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <weft/cycle.h>
#include <weft/network.h>

#include "machine.h"
#include "subjects.h"
#include "testbed.h"

enum { PATIENCE_MS = 60000, BATCH = 32 };

static unsigned bus_count;

static struct line {
    char name[32];
    struct weft_node_config nodes[MACHINE_NODES];
    struct weft_view *view;
    struct weft_var inputs[MACHINE_NODES][VALUES];
    struct weft_var outputs[MACHINE_NODES][VALUES];
} * lines;
static struct weft_cycle *cycle;
static struct weft_loop *loop;

static void count_wake_ups(void)
{
    static uint64_t before;
    uint64_t sleeps = 0;
    for (unsigned i = 0; i < weft_loop_threads(loop); i++) {
        struct weft_loop_stats stats;
        weft_loop_stats(loop, i, &stats);
        sleeps += stats.sleeps;
    }
    note_loop_wake_ups(sleeps - before);
    before = sleeps;
}

static void *control(void *arg)
{
    while (weft_cycle_wait(cycle, PATIENCE_MS) >= 0) {
        note_cycle_end();
        for (const struct line *line = lines; line < lines + bus_count; line++) {
            for (size_t node = 0; node < MACHINE_NODES; node++) {
                for (size_t i = 0; i < VALUES; i++)
                    weft_view_set(line->view, &line->outputs[node][i],
                                  weft_view_get(line->view, &line->inputs[node][i]));
            }
        }
        REQUIRE(weft_cycle_commit(cycle) >= 0);
        count_wake_ups();
    }
    return arg;
}

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    if (event->kind == WEFT_EVENT_EMCY)
        note_emcy();
}

static void on_pdo(void *arg, unsigned number, uint64_t payload)
{
    (void)arg;
    (void)number;
    (void)payload;
}

static struct weft_bus_config describe(struct line *line, struct weft_dict *dict)
{
    for (size_t i = 0; i < MACHINE_NODES; i++)
        line->nodes[i] = (struct weft_node_config){
            .name = "device", .id = (uint8_t)(i + 1), .dict = dict, .skip_boot = true};
    return (struct weft_bus_config){
        .name = line->name,
        .address = line->name,
        .master = {.id = MASTER_ID,
                   .bit_rate = MACHINE_BIT_RATE,
                   .sync_period_us = MACHINE_PERIOD_US,
                   .heartbeat_multiplier = (double)PATIENCE_MS / MACHINE_HEARTBEAT_MS,
                   .output_timeout_ms = PATIENCE_MS},
        .nodes = line->nodes,
        .node_count = MACHINE_NODES,
    };
}

/* In the variant, drivers take the inputs by callback as well, so Weft wakes for each. */
void machine_weft(const struct job *job, struct result *result)
{
    open_machine(job);
    bus_count = job->buses;
    design =
        (struct design){.outputs = true, .in_step = true, .heartbeat_ms = MACHINE_HEARTBEAT_MS};
    struct weft_dict *dict = open_device_dict(ON_EVERY_SYNC);
    lines = allocate(bus_count, sizeof *lines);
    struct weft_bus_config *buses = allocate(bus_count, sizeof *buses);
    for (unsigned i = 0; i < bus_count; i++) {
        snprintf(lines[i].name, sizeof lines[i].name, "%s%u", job->interfaces, i);
        buses[i] = describe(&lines[i], dict);
    }
    static struct weft_config config;
    config = (struct weft_config){.buses = buses, .bus_count = bus_count};
    struct weft_network_options options = {.config = &config, .on_event = on_event};
    loop = open_loop(job->threads);
    struct weft_network *network;
    REQUIRE_WEFT(weft_loop_start(loop, &last_error));
    REQUIRE_WEFT(weft_network_open(loop, &options, &network, &last_error));
    REQUIRE_WEFT(weft_cycle_open(network, &(struct weft_cycle_options){0}, &cycle, &last_error));
    for (struct line *line = lines; line < lines + bus_count; line++) {
        line->view = weft_cycle_view(cycle, line->name);
        for (uint8_t node = 0; node < MACHINE_NODES; node++) {
            find_values(line->view, node + 1, VALUE_INDEX, line->inputs[node]);
            find_values(line->view, node + 1, OUTPUT_INDEX, line->outputs[node]);
            struct weft_driver_options driver = {.node_id = node + 1, .on_pdo = on_pdo};
            if (job->variant)
                REQUIRE_WEFT(weft_driver_open(weft_network_master(network, line->name), &driver,
                                              &(struct weft_driver *){NULL}, &last_error));
        }
    }
    REQUIRE(weft_network_start(network) == 0);
    measure_machine(result, control);
}

/* The floor: one thread, which is told the last input and has no control thread to wake. */
static struct bare_bus {
    int fd;
    int bell;
    bool complete;
    struct can_frame outputs[MACHINE_NODES];
} * bare_buses;
static unsigned complete_buses;

static struct mmsghdr *messages_for(struct can_frame *frames, size_t count)
{
    static struct iovec vectors[BATCH];
    static struct mmsghdr messages[BATCH];
    for (size_t i = 0; i < count; i++) {
        vectors[i] = (struct iovec){&frames[i], sizeof *frames};
        messages[i].msg_hdr = (struct msghdr){.msg_iov = &vectors[i], .msg_iovlen = 1};
    }
    return messages;
}

static void take_frame(struct bare_bus *bus, const struct can_frame *frame)
{
    unsigned node = frame->can_id - TPDO_ID - 1;
    if (frame->can_id < TPDO_ID)
        note_emcy();
    if (node >= MACHINE_NODES)
        return;
    bus->outputs[node] = *frame;
    bus->outputs[node].can_id = RPDO_ID + 1 + node;
    if (node == MACHINE_NODES - 1 && !bus->complete) {
        bus->complete = true;
        complete_buses++;
    }
}

static void answer_bell(struct bare_bus *bus)
{
    struct can_frame frames[BATCH];
    struct mmsghdr *messages = messages_for(frames, BATCH);
    recvmmsg(bus->bell, messages, BATCH, MSG_DONTWAIT, NULL);
    for (int count = BATCH; count == BATCH;) {
        count = recvmmsg(bus->fd, messages, BATCH, MSG_DONTWAIT, NULL);
        for (int i = 0; i < count; i++)
            take_frame(bus, &frames[i]);
    }
    if (complete_buses < bus_count)
        return;
    note_cycle_end();
    complete_buses = 0;
    for (bus = bare_buses; bus < bare_buses + bus_count; bus++) {
        bus->complete = false;
        messages = messages_for(bus->outputs, MACHINE_NODES);
        REQUIRE(sendmmsg(bus->fd, messages, MACHINE_NODES, 0) == MACHINE_NODES);
    }
}

static void watch(int epoll, int fd, void *owner)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {.ptr = owner}};
    REQUIRE_SYSTEM(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
}

static void *serve_bare(void *arg)
{
    static const struct can_frame sync = {.can_id = SYNC_ID};
    struct timespec period = {.tv_nsec = MACHINE_PERIOD_US * WEFT_US};
    int epoll = REQUIRE_SYSTEM(epoll_create1(0));
    int timer = REQUIRE_SYSTEM(timerfd_create(CLOCK_MONOTONIC, 0));
    REQUIRE_SYSTEM(timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL));
    watch(epoll, timer, NULL);
    for (unsigned i = 0; i < bus_count; i++)
        watch(epoll, bare_buses[i].bell, &bare_buses[i]);
    struct epoll_event events[BATCH];
    for (int count; (count = epoll_wait(epoll, events, BATCH, -1)) > 0;) {
        for (const struct epoll_event *event = events; event < events + count; event++) {
            if (event->data.ptr) {
                answer_bell(event->data.ptr);
                continue;
            }
            REQUIRE_SYSTEM((int)read(timer, &(uint64_t){0}, sizeof(uint64_t)));
            for (unsigned i = 0; i < bus_count; i++)
                REQUIRE_SYSTEM((int)write(bare_buses[i].fd, &sync, sizeof sync));
        }
    }
    return arg;
}

void machine_floor(const struct job *job, struct result *result)
{
    static const struct can_filter loud[] = {{TPDO_ID + MACHINE_NODES, CAN_SFF_MASK},
                                             {EMCY_ID + 1 + MACHINE_NODES / 2, CAN_SFF_MASK},
                                             {HEARTBEAT_ID, CAN_SFF_MASK & ~0x7FU}};
    open_machine(job);
    bus_count = job->buses;
    bare_buses = allocate(bus_count, sizeof *bare_buses);
    for (unsigned i = 0; i < bus_count; i++) {
        struct bare_bus *bus = &bare_buses[i];
        bus->fd = open_machine_socket(job, i);
        bus->bell = open_machine_socket(job, i);
        REQUIRE_SYSTEM(setsockopt(bus->bell, SOL_CAN_RAW, CAN_RAW_FILTER, loud, sizeof loud));
    }
    measure_machine(result, serve_bare);
}
