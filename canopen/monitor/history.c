/* A bus's load and timing in each second, from the differences of its counters. */
#include "model.h"

const struct weft_histogram *weft__duration_histogram(const struct weft_timing *timing,
                                                      enum duration duration)
{
    const struct weft_histogram *all[DURATIONS] = {&timing->sync_lateness, &timing->inputs,
                                                   &timing->turn_round};
    return all[duration];
}

const char *weft__duration_name(enum duration duration)
{
    static const char *const names[DURATIONS] = {"sync_lateness", "inputs", "turn_round"};
    return names[duration];
}

static int32_t quantile_us(const struct weft_histogram *histogram, double share)
{
    int64_t us = (weft_histogram_quantile_ns(histogram, share) + WEFT_US - 1) / WEFT_US;
    return histogram->count == 0 ? -1 : us < INT32_MAX ? (int32_t)us : INT32_MAX;
}

static struct weft_histogram difference(const struct weft_histogram *now,
                                        const struct weft_histogram *before)
{
    struct weft_histogram added = {.count = now->count - before->count, .max_ns = now->max_ns};
    for (unsigned i = 0; i < WEFT_HISTOGRAM_BUCKETS; i++)
        added.buckets[i] = now->buckets[i] - before->buckets[i];
    return added;
}

static struct point point_of(const struct history *before, const struct sample *now)
{
    int64_t elapsed_ns = now->time_ns - before->time_ns;
    struct weft_can_stats can = now->can;
    uint64_t frames = can.rx_frames + can.tx_frames - before->can.rx_frames - before->can.tx_frames;
    struct point point = {
        .time_ns = now->time_ns,
        .load = (float)weft_can_bus_load(&before->can, &can, elapsed_ns),
        .frames_per_s = (float)((double)frames * WEFT_SECOND / (double)elapsed_ns),
    };
    for (enum duration i = 0; i < DURATIONS; i++) {
        struct weft_histogram added = difference(weft__duration_histogram(&now->timing, i),
                                                 weft__duration_histogram(&before->timing, i));
        point.durations[i].median_us = quantile_us(&added, 0.5);
        point.durations[i].longest_us = quantile_us(&added, 1);
    }
    return point;
}

void weft__history_add(struct history *history, const struct sample *sample)
{
    if (history->time_ns &&
        sample->time_ns - history->time_ns < POINT_PERIOD_NS - SAMPLE_PERIOD_NS / 2)
        return;
    if (history->time_ns)
        history->points[history->count++ % POINTS_KEPT] = point_of(history, sample);
    history->time_ns = sample->time_ns;
    history->can = sample->can;
    history->timing = sample->timing;
}
