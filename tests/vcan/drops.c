/* Frames that the kernel drops at an interface. Needs the guest of tests/vcan/run -e -c. */
#include <criterion/criterion.h>
#include <unistd.h>

#include <weft/context.h>

#include "support/endpoint.h"
#include "vcan/rig.h"

TestSuite(drops, .init = rig_begin, .fini = stage_close);

enum { BURST = 40 };

/* A qdisc collects the frames and lets them go at once, while the CPU's queue has room for one. */
static void overflow_the_backlog(void)
{
    sh("tc qdisc replace dev lossy root tbf rate 8bit burst 72 limit 1600");
    int raw = raw_open("lossy");
    for (int i = 1; i < BURST; i++)
        raw_send(raw, 0x181);
    sh("tc qdisc change dev lossy root tbf rate 100mbit burst 1600 limit 1600;"
       "limit=/proc/sys/net/core/netdev_max_backlog; usual=$(cat $limit);"
       "echo 0 >$limit; cansend lossy 181#; echo $usual >$limit");
    close(raw);
}

/* Returns how many of all frames so far were dropped. */
static uint64_t expect_all_counted(struct endpoint *end, uint64_t frames, uint64_t dropped_before)
{
    uint64_t dropped = ENDPOINT_AWAIT(end, rx_dropped, dropped_before + BURST / 2);
    struct weft_can_stats stats = endpoint_stats(end);
    cr_assert_eq(stats.rx_frames + dropped, frames);
    cr_assert_eq(weft_can_lost(&stats), dropped);
    return dropped;
}

Test(drops, are_counted_from_when_a_channel_opens_and_across_interfaces)
{
    sh("ip link add lossy up type vcan; ip link add sound up type vcan");
    struct endpoint *early = endpoint_open("lossy");
    struct endpoint *bystander = endpoint_open("sound");
    overflow_the_backlog();
    uint64_t dropped = expect_all_counted(early, BURST, 0);

    struct endpoint *late = endpoint_open("lossy");
    overflow_the_backlog();
    dropped = expect_all_counted(early, 2 * BURST, dropped);
    expect_all_counted(late, BURST, 0);
    endpoint_close(late);

    sh("ip link del lossy");
    endpoint_await_state(early, WEFT_CAN_ABSENT);
    sh("ip link add lossy up type vcan");
    endpoint_await_state(early, WEFT_CAN_UP);
    overflow_the_backlog();
    expect_all_counted(early, 3 * BURST, dropped);
    cr_assert_eq(endpoint_stats(bystander).rx_dropped, 0);
    endpoint_close(bystander);
    endpoint_close(early);
    sh("ip link del lossy");
}

static struct endpoint *inherited;

static void count_in_child(void)
{
    CHECK(weft_context_forked(weft_loop_context(stage.loop), NULL) == 0);
    CHECK(weft_loop_start(stage.loop, NULL) == 0);
    overflow_the_backlog();
    ENDPOINT_AWAIT(inherited, rx_dropped, 1);
    endpoint_close(inherited);
    stage_close();
}

Test(drops, are_counted_in_a_forked_child_that_takes_over)
{
    sh("ip link add lossy up type vcan");
    inherited = endpoint_open("lossy");
    weft_loop_stop(stage.loop);
    weft_loop_join(stage.loop);
    cr_assert_eq(in_child(count_in_child), 0);
    cr_assert_eq(weft_loop_start(stage.loop, NULL), 0);
    endpoint_close(inherited);
    sh("ip link del lossy");
}
