#include <criterion/criterion.h>

#include <weft/master.h>

#include "support/master_rig.h"

Test(histogram, buckets_are_a_microsecond_wide_and_then_a_quarter_of_a_doubling)
{
    static const int64_t limits_us[] = {1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20};
    for (unsigned i = 0; i < sizeof limits_us / sizeof *limits_us; i++)
        cr_assert_eq(weft_histogram_limit_ns(i), limits_us[i] * WEFT_US);
    cr_assert_eq(weft_histogram_limit_ns(WEFT_HISTOGRAM_BUCKETS - 2), 1835008 * WEFT_US);
    cr_assert_eq(weft_histogram_limit_ns(WEFT_HISTOGRAM_BUCKETS - 1), WEFT_NEVER);
    cr_assert_eq(weft_histogram_quantile_ns(&(struct weft_histogram){0}, 0.5), 0);
}

Test(histogram, each_lateness_of_a_sync_is_counted_in_the_bucket_whose_limits_hold_it)
{
    static struct master_rig line;
    master_rig_open(&line, 0);
    line.bus.master.sync_period_us = 10000000;
    master_rig_start(&line);
    int64_t due_ns = 0;
    int64_t sum_ns = 0;
    for (unsigned i = 0; i < WEFT_HISTOGRAM_BUCKETS; i++) {
        int64_t limit_ns = weft_histogram_limit_ns(i);
        const int64_t edges_ns[] = {i ? weft_histogram_limit_ns(i - 1) : 0,
                                    limit_ns == WEFT_NEVER ? 9 * WEFT_SECOND : limit_ns - 1};
        for (int edge = 0; edge < 2; edge++) {
            due_ns += 10 * WEFT_SECOND;
            line.wire.now_ns = due_ns + edges_ns[edge];
            sum_ns += edges_ns[edge];
            wire_sent(&line.wire);
        }
    }
    struct weft_timing timing;
    cr_assert_eq(weft_master_timing(line.master, &timing), 0);
    for (unsigned i = 0; i < WEFT_HISTOGRAM_BUCKETS; i++)
        cr_assert_eq(timing.sync_lateness.buckets[i], 2);
    cr_assert_eq(timing.sync_lateness.sum_ns, sum_ns);
    cr_assert_eq(weft_histogram_quantile_ns(&timing.sync_lateness, 0.1), 8 * WEFT_US);
    cr_assert_eq(weft_histogram_quantile_ns(&timing.sync_lateness, 1), 9 * WEFT_SECOND);
    master_rig_close(&line);
}
