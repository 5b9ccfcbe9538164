/* As wrap_test.c, for the counters that need a running loop. */
#include <criterion/criterion.h>
#include <limits.h>
#include <linux/can.h>
#include <stdio.h>
#include <unistd.h>

#include <weft/bus.h>

#include "canopen/master/relay.h"
#include "canopen/protocol/core.h"
#include "devices/can/channel.h"
#include "devices/can/socket.h"
#include "exec/scheduler.h"
#include "support/endpoint.h"
#include "support/peer.h"

enum { DRIVER_QUEUE = 384 };

TestSuite(wrap, .init = endpoint_stage_start, .fini = stage_close);

static sem_t may_go_on;
static atomic_uint taken;

static void take_in_order(void *arg, unsigned number, uint64_t payload)
{
    (void)arg, (void)payload;
    CHECK(number == taken);
    taken++;
    await(&may_go_on);
}

static unsigned put;

static int put_one(void *relay)
{
    bool fits = weft__relay_put(relay, (struct relayed){.kind = RELAY_PDO, .number = put});
    put += fits;
    return fits;
}

static int stop_relay(void *relay)
{
    weft__relay_stop(relay);
    return 0;
}

Test(wrap, the_indices_of_a_drivers_queue_which_keeps_its_order_and_its_limit)
{
    struct weft_bus *bus;
    struct relay *relay;
    sem_init(&may_go_on, 0, 0);
    struct weft_bus_options address = {.address = "virtual:wrap"};
    cr_assert_eq(weft_bus_open(stage.loop, &address, &bus, NULL), 0);
    struct weft_core *core = weft_bus_core(bus, 0);
    struct weft_driver_options driver = {.mode = WEFT_ON_THREAD, .on_pdo = take_in_order};
    struct relay_options options = {.driver = &driver, .core = core};
    cr_assert_eq(weft__relay_open(&options, &relay, NULL), 0);
    weft_core_call(core, put_one, relay);
    AWAIT(taken == 1); /* While it is in the callback, the driver's thread reads neither index. */
    relay->head = relay->tail = UINT_MAX - DRIVER_QUEUE / 2;
    while (put <= RELAY_RING && weft_core_call(core, put_one, relay))
        continue;
    cr_assert_eq(put, 1 + DRIVER_QUEUE);
    for (unsigned i = 0; i <= put; i++)
        sem_post(&may_go_on);
    AWAIT(taken == put);
    cr_assert(weft_core_call(core, put_one, relay));
    AWAIT(taken == put);
    cr_assert(relay->head < DRIVER_QUEUE);
    weft_core_call(core, stop_relay, relay);
    weft__relay_close(relay);
    weft_bus_close(bus);
}

/* Two UDP sockets on loopback, each connected to the other. */
static uint64_t accounted_for(struct endpoint *end)
{
    struct weft_can_stats stats = endpoint_stats(end);
    return stats.rx_frames + stats.rx_overflow;
}

/* The kernel's count cannot be set. It starts at 0, so the last reading is put before that. */
Test(wrap, the_kernels_count_of_a_sockets_drops)
{
    enum { BEFORE_THE_WRAP = 7, FLOOD = 2000, RECEIVE_BUFFER = 65536 };
    int pair[2];
    char address[32];
    pair_open_udp(pair);
    CHECK(setsockopt(pair[0], SOL_SOCKET, SO_RCVBUF, &(int){RECEIVE_BUFFER}, sizeof(int)) == 0);
    snprintf(address, sizeof address, "fd:%d", pair[0]);
    struct endpoint *end = endpoint_open(address);
    for (uint64_t round = 1; round <= 2; round++) {
        endpoint_pause(end);
        if (round == 1)
            WEFT_CONTAINER_OF(end->can->transport, struct frame_socket, transport)->drops -=
                BEFORE_THE_WRAP;
        for (int i = 0; i < FLOOD; i++)
            peer_send_bytes(pair[1], &(struct can_frame){.can_id = 0x181}, CAN_MTU);
        endpoint_resume(end);
        AWAIT(accounted_for(end) >= BEFORE_THE_WRAP + round * FLOOD);
        cr_assert_eq(accounted_for(end), BEFORE_THE_WRAP + round * FLOOD);
    }
    cr_assert(endpoint_stats(end).rx_overflow > FLOOD);
    endpoint_close(end);
    pair_close(pair);
}

Test(wrap, counts_of_frames_and_losses_go_on_past_32_bits)
{
    const uint64_t past = UINT32_MAX + 1ULL;
    struct endpoint *end = endpoint_open("virtual:wrap");
    struct endpoint *other = endpoint_open("virtual:wrap");
    endpoint_pause(end);
    for (int i = 0; i < COUNTERS; i++)
        end->can->counters[i] = UINT32_MAX;
    endpoint_resume(end);
    endpoint_send(end, (struct weft_frame){.len = UINT8_MAX});
    endpoint_send(end, (struct weft_frame){.id = 0x201});
    endpoint_frame(other);
    endpoint_send(other, (struct weft_frame){.id = 0x181});
    endpoint_frame(end);
    struct weft_can_stats stats = endpoint_stats(end);
    cr_assert(stats.rx_frames == past && stats.tx_frames == past && stats.tx_refused == past);
    cr_assert(stats.bits > past);
    cr_assert_eq(weft_can_lost(&stats), (COUNTERS - RX_OVERFLOW) * (past - 1) + 1);
    endpoint_close(other);
    endpoint_close(end);
}

Test(wrap, a_shards_count_of_losses_goes_on_past_32_bits)
{
    struct weft_bus *bus;
    struct weft_bus_options options = {.address = "virtual:wrap", .shards = 2};
    cr_assert_eq(weft_bus_open(stage.loop, &options, &bus, NULL), 0);
    weft_bus_core(bus, 0)->lost = UINT32_MAX;
    weft_bus_core(bus, 1)->lost = UINT32_MAX + 1ULL;
    struct weft_can_stats stats;
    weft_bus_stats(bus, &stats);
    cr_assert_eq(weft_can_lost(&stats), 2ULL * UINT32_MAX + 1);
    weft_bus_close(bus);
}

Test(wrap, the_count_that_deals_an_application_threads_tasks_out_to_the_loop)
{
    static struct probe probes[8];
    weft__here.posts = UINT_MAX - 3;
    for (int i = 0; i < 8; i++)
        weft_loop_post(stage.loop, probe_task(&probes[i], false));
    cr_assert_eq(weft__here.posts, 4);
    for (int i = 0; i < 8; i++)
        AWAIT(probes[i].runs == 1);
}
