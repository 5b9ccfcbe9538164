/* How well a bus keeps its cycle. weft_master_timing() fills it in. */
#ifndef WEFT_TIMING_H
#define WEFT_TIMING_H

#include <stdint.h>

#include <weft/api.h>

WEFT_BEGIN_DECLS

enum { WEFT_HISTOGRAM_BUCKETS = 80 };

/* Durations, in buckets of 1 us up to 8 us, and then four for each doubling up to 1.8 s. */
struct weft_histogram {
    uint64_t count;
    int64_t max_ns;
    uint64_t buckets[WEFT_HISTOGRAM_BUCKETS];
    int64_t sum_ns;
};

/* Since the master was opened. */
struct weft_timing {
    struct weft_histogram sync_lateness; /* From when a SYNC was due until it was queued. */
    struct weft_histogram inputs;        /* From a SYNC until the PDOs that were due had come. */
    struct weft_histogram turn_round;    /* From a cycle's end, or a read, until the next commit. */
    uint64_t late_commits;               /* Too late for the next SYNC, on this or another bus. */
    uint64_t missed_cycles;              /* Not seen by a thread that commits to this bus. */
    uint64_t skipped_syncs;              /* Not sent, since the next was due by then. */
    uint64_t incomplete_cycles;          /* Ended without an input that was due. */
};

/* What all durations in a bucket are below. WEFT_NEVER for the last. Any thread. */
WEFT_API int64_t weft_histogram_limit_ns(unsigned bucket);

/*
 * A duration that this share (0.5, 0.99) of them did not exceed: the limit of a bucket, or
 * `max_ns`. 0 if it is empty. Any thread.
 */
WEFT_API int64_t weft_histogram_quantile_ns(const struct weft_histogram *histogram, double share);

WEFT_END_DECLS

#endif
