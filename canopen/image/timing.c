#include "canopen/image/timing.h"

#include <weft/clock.h>

enum { STEP_BITS = 2, STEPS = 1 << STEP_BITS, LAST = WEFT_HISTOGRAM_BUCKETS - 1 };

/* A bucket is the position of the microseconds' highest bit, and the two bits below that. */
static unsigned bucket_of(int64_t duration_ns)
{
    uint64_t us = duration_ns > 0 ? (uint64_t)(duration_ns / WEFT_US) : 0;
    unsigned shift = 63U - (unsigned)__builtin_clzll(us | STEPS) - STEP_BITS;
    unsigned bucket = shift * STEPS + (unsigned)(us >> shift);
    return bucket < LAST ? bucket : LAST;
}

int64_t weft_histogram_limit_ns(unsigned bucket)
{
    if (bucket >= LAST)
        return WEFT_NEVER;
    unsigned shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ((int64_t)(bucket - shift * STEPS + 1) << shift) * WEFT_US;
}

int64_t weft_histogram_quantile_ns(const struct weft_histogram *histogram, double share)
{
    unsigned bucket = 0;
    uint64_t below = histogram->buckets[0];
    while (bucket < LAST && (below == 0 || (double)below < share * (double)histogram->count))
        below += histogram->buckets[++bucket];
    int64_t limit_ns = weft_histogram_limit_ns(bucket);
    return limit_ns < histogram->max_ns ? limit_ns : histogram->max_ns;
}

void weft__histogram_add(struct histogram *histogram, int64_t duration_ns)
{
    int64_t max_ns = histogram->max_ns;
    while (duration_ns > max_ns &&
           !atomic_compare_exchange_weak(&histogram->max_ns, &max_ns, duration_ns))
        continue;
    histogram->buckets[bucket_of(duration_ns)]++;
    histogram->sum_ns += duration_ns > 0 ? duration_ns : 0;
}

static void read_histogram(const struct histogram *histogram, struct weft_histogram *to)
{
    to->count = 0;
    for (unsigned i = 0; i <= LAST; i++) {
        to->buckets[i] = histogram->buckets[i];
        to->count += to->buckets[i];
    }
    to->max_ns = histogram->max_ns;
    to->sum_ns = histogram->sum_ns;
}

void weft__timing_read(const struct timing *timing, struct weft_timing *to)
{
    read_histogram(&timing->sync_lateness, &to->sync_lateness);
    read_histogram(&timing->inputs, &to->inputs);
    read_histogram(&timing->turn_round, &to->turn_round);
    to->late_commits = timing->late_commits;
    to->missed_cycles = timing->missed_cycles;
    to->skipped_syncs = timing->skipped_syncs;
    to->incomplete_cycles = timing->incomplete_cycles;
}
