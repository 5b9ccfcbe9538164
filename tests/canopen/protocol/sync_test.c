/* SYNC and TIME, as producer and consumer. */
#include <errno.h>

#include <criterion/criterion.h>

#include "support/node_rig.h"

static void boot(void)
{
    rig_boot(NULL, 0);
}

TestSuite(sync, .init = boot, .fini = rig_close);

static void produce(uint32_t overflow, uint32_t period_us)
{
    rig_write(0x1019, 0, overflow);
    rig_write(0x1006, 0, period_us);
    rig_write(0x1005, 0, 0x40000080);
}

Test(sync, the_producer_counts_and_hears_itself)
{
    produce(3, 10000);
    rig_wait_ms(40);
    ASSERT_SENT("080#01 080#02 080#03 080#01");
    ASSERT_TOLD("sync 1, sync 2, sync 3, sync 1");
}

Test(sync, the_producer_rests_only_while_stopped)
{
    produce(9, 10000);
    rig_wait_ms(15);
    rig_hear("000#0105");
    rig_wait_ms(5);
    rig_hear("000#0205");
    rig_wait_ms(100);
    rig_hear("000#8005");
    rig_wait_ms(10);
    ASSERT_SENT("080#01 080#02 080#01");
}

Test(sync, missed_periods_are_skipped_and_the_grid_is_kept)
{
    produce(0, 10000);
    rig.wire.now_ns = 57 * WEFT_MS;
    cr_assert_eq(weft_core_run(rig.wire.core, NULL, 0, rig.wire.now_ns), 60 * WEFT_MS);
    ASSERT_SENT("080#");
}

Test(sync, its_objects_refuse_what_the_standard_forbids)
{
    cr_assert_eq(rig_try(0x1019, 0, 1), WEFT_ABORT_VALUE);
    cr_assert_eq(rig_try(0x1019, 0, 241), WEFT_ABORT_VALUE);
    cr_assert_eq(rig_try(0x1005, 0, 0x701), WEFT_ABORT_VALUE);
    produce(0, 10000);
    cr_assert_eq(rig_try(0x1019, 0, 4), WEFT_ABORT_STATE);
    cr_assert_eq(rig_try(0x1005, 0, 0x40000090), WEFT_ABORT_VALUE);
}

Test(sync, the_consumer_follows_its_identifier)
{
    rig_write(0x1005, 0, 0x20012345);
    rig_hear("080#");
    ASSERT_TOLD("");
    rig_hear("00012345#");
    ASSERT_TOLD("sync 0");
}

Test(sync, a_wrong_length_is_reported_once)
{
    rig_hear("080#07");
    rig_hear("080#08");
    ASSERT_SENT("085#4082110100000000");
    rig_hear("080#");
    ASSERT_SENT("085#0000000000000000");
    ASSERT_TOLD("sync 0, sync 0, sync 0");
}

/* 2020-01-02 03:04:05.678 UTC is day 13150 (335E) and 11045678 (A88B2E) ms. */
Test(sync, time_is_sent_by_a_producer_only)
{
    int64_t time_ns = 1577934245678 * WEFT_MS;
    cr_assert_eq(weft_node_send_time(rig.node, time_ns), -ENOTCONN);
    rig_write(0x1012, 0, 0x40000100);
    cr_assert_eq(weft_node_send_time(rig.node, time_ns), 0);
    cr_assert_eq(weft_node_send_time(rig.node, 0), -ERANGE);
    cr_assert_eq(weft_node_send_time(rig.node, INT64_MAX), -ERANGE);
    ASSERT_SENT("100#2E8BA8005E33");
    cr_assert_eq(rig_try(0x1012, 0, 0x40000200), WEFT_ABORT_VALUE);
}

Test(sync, time_is_heard_by_a_consumer_only)
{
    rig_hear("100#2E8BA8005E33");
    rig_write(0x1012, 0, 0x80000100);
    rig_hear("100#2E8BA8005E");
    ASSERT_TOLD("");
    rig_hear("100#2E8BA8F05E33");
    ASSERT_TOLD("time 1577934245678 ms");
}
