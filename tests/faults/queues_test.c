/* Queues that are filled past their limit: what does not fit is counted, and the rest arrives. */
#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>

#include <criterion/criterion.h>

#include <weft/bus.h>
#include <weft/core.h>
#include <weft/driver.h>
#include <weft/master.h>

#include "support/check.h"
#include "support/peer.h"
#include "support/works.h"

enum { CORE_QUEUE = 131072, SHARD_QUEUE = 65536, DRIVER_QUEUE = 384, EXTRA = 100 };

static const struct weft_frame frame = {.id = 0x123};
static atomic_size_t heard;
static sem_t released;

static void count_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    (void)arg, (void)frames;
    heard += count;
}

Test(queues, a_core_that_is_not_run_refuses_frames_past_its_limit)
{
    struct weft_core *core;
    leaks_begin();
    cr_assert_eq(weft_core_open(&(struct weft_core_options){.send = count_frames}, &core, NULL), 0);
    for (int i = 0; i < CORE_QUEUE; i++)
        CHECK(weft_core_send(core, &frame) == 0);
    cr_assert_eq(weft_core_send(core, &frame), -ENOBUFS);
    weft_core_run(core, NULL, 0, 0);
    cr_assert_eq(heard, CORE_QUEUE);
    cr_assert_eq(weft_core_send(core, &frame), 0);
    weft_core_close(core);
    leaks_end();
}

static int flood(void *core)
{
    for (int i = 0; i < SHARD_QUEUE + EXTRA; i++)
        CHECK(weft_core_send(core, &frame) == 0);
    return 0;
}

Test(queues, what_does_not_fit_between_two_shards_is_counted)
{
    static struct works works;
    struct weft_bus *bus;
    works_open(&works, 0, 0);
    struct weft_bus_options options = {"virtual:queues", .shards = 2, .on_frames = count_frames};
    cr_assert_eq(weft_bus_open(works.loop, &options, &bus, NULL), 0);
    weft_core_call(weft_bus_core(bus, 1), flood, weft_bus_core(bus, 1));
    while (heard < SHARD_QUEUE)
        works_pause_ms(1);
    struct weft_can_stats stats;
    weft_bus_stats(bus, &stats);
    cr_assert_eq(weft_can_lost(&stats), EXTRA);
    weft_bus_close(bus);
    cr_assert_eq(heard, SHARD_QUEUE);
    works_close(&works);
}

static void block_at_first(void *arg, uint8_t counter)
{
    (void)arg, (void)counter;
    if (heard++ == 0)
        await(&released);
}

Test(queues, a_driver_that_blocks_loses_counted_calls_and_then_carries_on)
{
    static struct works works;
    struct weft_bus *bus;
    struct weft_master *master;
    struct weft_driver *driver;
    works_open(&works, 0, 200);
    sem_init(&released, 0, 0);
    struct weft_bus_options address = {.address = "virtual:queues"};
    struct weft_master_options config = {.config = &works.bus};
    struct weft_driver_options slow = {.mode = WEFT_ON_THREAD, .on_sync = block_at_first};
    cr_assert_eq(weft_bus_open(works.loop, &address, &bus, NULL), 0);
    cr_assert_eq(weft_master_open(weft_bus_core(bus, 0), &config, &master, NULL), 0);
    cr_assert_eq(weft_driver_open(master, &slow, &driver, NULL), 0);
    cr_assert_eq(weft_master_start(master), 0);
    struct weft_master_status status;
    while (weft_master_status(master, &status) == 0 && status.lost_calls == 0)
        works_pause_ms(1);
    cr_assert_leq(heard, 1);
    sem_post(&released);
    while (heard < DRIVER_QUEUE + EXTRA)
        works_pause_ms(1);
    weft_master_close(master);
    weft_bus_close(bus);
    works_close(&works);
}
