/*
 * Tells the times of `candump -td`, which count from the frame before, from those of `-tz`, which
 * look the same but count from the first.
 */
#ifndef WEFT_CANOPEN_TRACE_INTERVALS_H
#define WEFT_CANOPEN_TRACE_INTERVALS_H

#include "canopen/trace/words.h"

/* A time above this is a date, not the interval between two frames. */
#define LONGEST_INTERVAL_NS (1000000 * WEFT_SECOND)

/* It starts as zero. */
struct time_order {
    uint64_t count;
    uint64_t steps_back; /* Times below the one before. */
    uint64_t behind;     /* Times that do not pass the highest before. */
    int64_t last_ns;
    int64_t highest_ns;
};

/*
 * Notes a time, and returns whether those so far are intervals. Logs that were joined step back
 * only a few times, and frames of several interfaces that are out of order soon catch up.
 */
static inline bool shows_intervals(struct time_order *order, int64_t time_ns)
{
    enum { LEAST_STEPS = 3, FRAMES_PER_STEP = 10 };
    if (time_ns > LONGEST_INTERVAL_NS)
        return false;
    order->count++;
    order->steps_back += time_ns < order->last_ns;
    order->behind += time_ns <= order->highest_ns;
    order->last_ns = time_ns;
    order->highest_ns = time_ns > order->highest_ns ? time_ns : order->highest_ns;
    return order->steps_back >= LEAST_STEPS &&
           order->steps_back >= order->count / FRAMES_PER_STEP &&
           3 * order->behind > 2 * order->count;
}

/* The same for all the times in lines of candump. */
static inline bool lines_show_intervals(const char *lines)
{
    struct time_order order = {0};
    bool shows = false;
    int64_t time_ns;
    while ((lines = strchr(lines, '('))) {
        lines++;
        if (take_duration(&lines, WEFT_SECOND, &time_ns) && *lines == ')')
            shows = shows_intervals(&order, time_ns);
    }
    return shows;
}

#endif
