/* The counts behind struct weft_timing. The shard and the control threads add to them. */
#ifndef WEFT_CANOPEN_IMAGE_TIMING_H
#define WEFT_CANOPEN_IMAGE_TIMING_H

#include <stdatomic.h>

#include <weft/timing.h>

struct histogram {
    atomic_int_least64_t max_ns;
    atomic_int_least64_t sum_ns;
    atomic_uint_least64_t buckets[WEFT_HISTOGRAM_BUCKETS];
};

struct timing {
    struct histogram sync_lateness;
    struct histogram inputs;
    atomic_uint_least64_t skipped_syncs;
    atomic_uint_least64_t incomplete_cycles;
    struct histogram turn_round;
    atomic_uint_least64_t late_commits;
    atomic_uint_least64_t missed_cycles;
};

void weft__histogram_add(struct histogram *histogram, int64_t duration_ns);
void weft__timing_read(const struct timing *timing, struct weft_timing *to);

#endif
