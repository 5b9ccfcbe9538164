/* pdo-rx, pdo-paced, pdo-core and sim on Lely. */
#include <endian.h>
#include <string.h>

#include <lely/can/net.h>
#include <lely/co/dev.h>
#include <lely/co/obj.h>

#include "lely.h"
#include "subjects.h"

/* Thread t has the buses t, t + threads, and so on. */
static struct lane {
    _Alignas(WEFT_CACHE_LINE) struct runtime runtime;
    unsigned buses;
    unsigned busy;
} lanes[MAX_THREADS];

static unsigned threads;
static struct feed *feeds;

static void on_drained(struct tally *tally)
{
    struct lane *lane = &lanes[(WEFT_CONTAINER_OF(tally, struct feed, tally) - feeds) % threads];
    if (--lane->busy == 0)
        ev_loop_stop(lane->runtime.loop);
}

static void drain_lane(unsigned thread)
{
    lanes[thread].busy = lanes[thread].buses;
    ev_loop_restart(lanes[thread].runtime.loop);
    ev_loop_run(lanes[thread].runtime.loop);
}

static void drain(void)
{
    run_threads(threads, drain_lane);
}

static void open_lanes(const struct job *job)
{
    threads = job->threads < job->buses ? job->threads : job->buses;
    feeds = open_feeds(job, false);
    for (unsigned thread = 0; thread < threads; thread++) {
        struct lane *lane = &lanes[thread];
        lane->runtime = open_runtime();
        for (unsigned i = thread; i < job->buses; i += threads, lane->buses++) {
            feeds[i].tally.on_target = on_drained;
            boot_master(join_socket(&lane->runtime, feeds[i].reader), &feeds[i].tally);
        }
        settle(&lane->runtime);
    }
}

void pdo_rx_lely(const struct job *job, struct result *result)
{
    open_lanes(job);
    measure_full(job, result, drain);
}

void pdo_paced_lely(const struct job *job, struct result *result)
{
    open_lanes(job);
    measure_paced(job, result, drain);
}

/* A bus with no loop: one can_net_t, whose frames wait here until they are handed back to it. */
enum { WIRE_SIZE = 512 };

static struct can_msg wire[WIRE_SIZE];
static size_t wire_in;
static size_t wire_out;
static can_net_t *master_net;
static struct tally received;

static int put_on_wire(const struct can_msg *message, void *arg)
{
    (void)arg;
    REQUIRE(wire_in - wire_out < WIRE_SIZE);
    wire[wire_in++ % WIRE_SIZE] = *message;
    return 0;
}

static void open_wire(void)
{
    silence_lely();
    master_net = can_net_create();
    REQUIRE(master_net);
    can_net_set_send_func(master_net, put_on_wire, NULL);
}

static struct can_msg messages[CORE_FRAMES + CORE_BATCH];

static void deliver(size_t n)
{
    for (size_t i = n; i < n + CORE_BATCH; i++)
        can_net_recv(master_net, &messages[i]);
}

void pdo_core_lely(const struct job *job, struct result *result)
{
    for (size_t n = 0; n < CORE_FRAMES + CORE_BATCH; n++) {
        uint64_t payload = htole64(pdo_payload(n % CORE_FRAMES));
        messages[n] = (struct can_msg){.id = pdo_id(n), .len = sizeof payload};
        memcpy(messages[n].data, &payload, sizeof payload);
    }
    open_wire();
    boot_master(master_net, &received);
    measure_core(job, result, &received, deliver);
}

static struct runtime sim_runtime; /* Unused on the wire. */
static struct device {
    co_nmt_t *node;
    co_sub_t *first_value;
    uint16_t syncs;
} devices[DEVICES];

static void on_sync(co_nmt_t *node, co_unsigned8_t counter, void *arg)
{
    (void)node;
    (void)counter;
    struct device *device = arg;
    co_sub_set_val_u16(device->first_value, ++device->syncs);
}

static void next_cycle(struct tally *tally)
{
    static const struct can_msg sync = {.id = SYNC_ID};
    if (!time_is_up || tally->target == 0) {
        tally->target += DEVICES;
        REQUIRE(can_net_send(master_net, &sync) == 0);
    } else if (sim_runtime.loop) {
        ev_loop_stop(sim_runtime.loop);
    }
}

static void measure_sim(const struct job *job, struct result *result, void (*serve)(void))
{
    for (size_t i = 0; i < DEVICES; i++) {
        co_dev_t *dictionary = co_nmt_get_dev(devices[i].node);
        REQUIRE(co_nmt_cs_ind(devices[i].node, CO_NMT_CS_START) == 0);
        co_dev_set_val_u16(dictionary, VALUE_INDEX, VALUES, (co_unsigned16_t)(i + 1));
        devices[i].first_value = co_dev_find_sub(dictionary, VALUE_INDEX, 1);
        co_nmt_set_sync_ind(devices[i].node, on_sync, &devices[i]);
    }
    received.on_target = next_cycle;
    start_countdown(job);
    start_timing(result);
    next_cycle(&received);
    serve();
    stop_timing(result);
    result->ops = check_cycles(&received);
}

static void serve_loop(void)
{
    ev_loop_run(sim_runtime.loop);
}

void sim_lely(const struct job *job, struct result *result)
{
    sim_runtime = open_runtime();
    io_can_ctrl_t *bus = create_virtual_bus();
    for (size_t i = 0; i < DEVICES; i++)
        devices[i].node = boot_device(join_virtual_bus(&sim_runtime, bus), (uint8_t)(i + 1));
    master_net = join_virtual_bus(&sim_runtime, bus);
    boot_master(master_net, &received);
    settle(&sim_runtime);
    measure_sim(job, result, serve_loop);
}

/* A can_net_t gives SYNC to only one of its nodes, so each device is told directly. */
static void serve_wire(void)
{
    for (; wire_out != wire_in; wire_out++) {
        const struct can_msg *message = &wire[wire_out % WIRE_SIZE];
        if (message->id != SYNC_ID)
            can_net_recv(master_net, message);
        else
            for (size_t i = 0; i < DEVICES; i++)
                co_nmt_on_sync(devices[i].node, 0);
    }
}

void sim_lely_wired(const struct job *job, struct result *result)
{
    open_wire();
    for (size_t i = 0; i < DEVICES; i++)
        devices[i].node = boot_device(master_net, (uint8_t)(i + 1));
    boot_master(master_net, &received);
    wire_out = wire_in; /* Boot-up messages and the master's reset. */
    measure_sim(job, result, serve_wire);
}
