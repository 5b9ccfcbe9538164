/* The recorder keeps times on the monotonic clock, so that setting the date reorders nothing. */
#ifndef WEFT_CANOPEN_RECORDER_WALL_CLOCK_H
#define WEFT_CANOPEN_RECORDER_WALL_CLOCK_H

#include <time.h>

#include <weft/clock.h>

/*
 * How far CLOCK_REALTIME is ahead of weft_now_ns(), which has just given `now_ns`. If the thread is
 * interrupted between the two clocks, it reads them again.
 */
static inline int64_t weft__wall_ahead_ns(int64_t now_ns)
{
    for (int tries = 3;;) {
        struct timespec wall;
        clock_gettime(CLOCK_REALTIME, &wall);
        int64_t after_ns = weft_now_ns();
        if (after_ns - now_ns < 5 * WEFT_US || --tries == 0)
            return wall.tv_sec * WEFT_SECOND + wall.tv_nsec - (now_ns + after_ns) / 2;
        now_ns = after_ns;
    }
}

#endif
