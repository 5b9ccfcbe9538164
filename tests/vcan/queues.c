/* Sending through interface queues that are short, slow or stuck. Needs tests/vcan/run -e. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <weft/clock.h>
#include <weft/timer.h>

#include "support/endpoint.h"
#include "vcan/rig.h"

TestSuite(queues, .init = rig_begin, .fini = stage_close);

/* The qdisc counts 16 bytes per frame, so this is 100 frames a second. */
#define SLOW_BUS(name, limit)                                                                      \
    "ip link add " name " up type vcan;"                                                           \
    "tc qdisc add dev " name " root tbf rate 12800bit burst 72 limit " limit

static void expect_patience_with(const char *interface, uint64_t most_activity)
{
    enum { FRAMES = 127 };
    struct endpoint *sender = endpoint_open(interface);
    struct endpoint *receiver = endpoint_open(interface);
    endpoint_stream(sender, (struct weft_frame){.id = 0x601, .flags = WEFT_FRAME_BULK}, FRAMES);
    cr_assert_lt(loop_activity_during(500), most_activity);
    endpoint_expect_stream(receiver, 0x601, FRAMES);
    struct weft_can_stats stats = endpoint_stats(sender);
    cr_assert_eq(weft_can_lost(&stats), 0);
    endpoint_close(receiver);
    endpoint_close(sender);
}

Test(queues, a_block_meets_a_queue_of_ten_and_waits_for_the_socket)
{
    sh(SLOW_BUS("ten", "160"));
    expect_patience_with("ten", 400);
}

Test(queues, a_block_meets_a_queue_of_two_and_backs_off_from_enobufs)
{
    sh(SLOW_BUS("two", "32"));
    expect_patience_with("two", 1500);
}

Test(queues, setpoints_expire_while_the_cable_is_pulled)
{
    enum { FILLERS = 30, SETPOINTS = 100 };
    sh("ip link add cable up type vcan;"
       "tc qdisc add dev cable root tbf rate 8bit burst 72 limit 160");
    struct endpoint *sender = endpoint_open("cable");
    struct endpoint *receiver = endpoint_open("cable");
    endpoint_stream(sender, (struct weft_frame){.id = 0x601}, FILLERS);
    ENDPOINT_AWAIT(sender, tx_frames, 1);
    for (int i = 0; i < SETPOINTS; i++)
        endpoint_send(sender, (struct weft_frame){.id = 0x201, .lifetime_ms = 10});
    cr_assert_eq(ENDPOINT_AWAIT(sender, tx_expired, SETPOINTS), SETPOINTS);
    cr_assert_lt(loop_activity_during(200), 20);

    /* A changed qdisc goes on only when another frame comes. */
    sh("tc qdisc change dev cable root tbf rate 1mbit burst 160 limit 1600;"
       "cansend cable 20000080#0000000000000000");
    endpoint_expect_stream(receiver, 0x601, FILLERS);
    endpoint_send(sender, (struct weft_frame){.id = 0x202, .lifetime_ms = 60000});
    cr_assert_eq(endpoint_frame(receiver).id, 0x202);
    endpoint_close(receiver);
    endpoint_close(sender);
}

enum { BURST = 10000, FRAMES_PER_SECOND = 7812, HEARTBEAT_ID = 0x701 };

static uint64_t missed_heartbeats; /* Because the machine stalled. */

/* Each heartbeat says its place on the bus if no bulk frame that still waits goes before it. */
static void send_heartbeat(void *arg, uint64_t overruns)
{
    missed_heartbeats += overruns;
    struct endpoint *sender = arg;
    struct weft_can_stats stats;
    weft_can_stats(sender->can, &stats);
    struct weft_frame frame = {HEARTBEAT_ID, 4, .flags = WEFT_FRAME_URGENT};
    size_t urgent = WEFT_CAN_QUEUE - weft_can_room(sender->can, WEFT_FRAME_URGENT);
    memcpy(frame.data, &(uint32_t){(uint32_t)(stats.tx_frames + urgent)}, sizeof(uint32_t));
    weft_can_send(sender->can, &frame, 1);
}

static int64_t cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * WEFT_SECOND + used.tv_nsec;
}

Test(queues, a_burst_through_ten_frames_at_1_mbit_is_whole_and_heartbeats_pass_it)
{
    sh("ip link add mbit up type vcan;"
       "tc qdisc add dev mbit root tbf rate 1mbit burst 160 limit 160");
    struct endpoint *sender = endpoint_open("mbit");
    struct endpoint *receiver =
        endpoint_open_with((struct weft_can_options){"mbit", .max_rx_delay_us = 20000});
    struct weft_timer *timer;
    struct weft_timer_options options = {.on_expire = send_heartbeat, .arg = sender};
    cr_assert_eq(weft_timer_open(sender->strand, &options, &timer, NULL), 0);
    int64_t start_ns = weft_now_ns(), start_cpu_ns = cpu_ns();
    cr_assert_eq(weft_timer_set(timer, start_ns, 50 * WEFT_MS), 0);
    endpoint_stream(sender, (struct weft_frame){.id = 0x601, .flags = WEFT_FRAME_BULK}, BURST);
    cr_assert_lt(loop_activity_during(1000), 2 * FRAMES_PER_SECOND);

    uint32_t heartbeats = 0;
    for (uint32_t next = 0; next < BURST;) {
        struct weft_frame frame = endpoint_frame(receiver);
        if (frame.id == HEARTBEAT_ID)
            cr_assert_eq(next + heartbeats++, frame_number(frame));
        else if (frame_number(frame) != next++)
            cr_assert_fail("frame %u is out of order", next - 1);
    }
    int64_t elapsed_ns = weft_now_ns() - start_ns;
    printf("burst: %u heartbeats in %ld ms, with %ld ms of CPU\n", heartbeats,
           (long)(elapsed_ns / WEFT_MS), (long)((cpu_ns() - start_cpu_ns) / WEFT_MS));
    weft_timer_close(timer);
    cr_assert_geq(heartbeats + missed_heartbeats, 24);
    endpoint_close(receiver);
    endpoint_close(sender);
}
