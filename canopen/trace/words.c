#include "canopen/trace/words.h"

const uint8_t weft__digits[256] = {
    ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
    ['A'] = 11, 12, 13, 14, 15, 16,              //
    ['a'] = 11, 12, 13, 14, 15, 16,
};

const double weft__powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                      1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};

bool weft__take_clock(const char **at, int64_t *time_ns)
{
    enum { MAX_HOURS = 1000000 };
    const char *c = *at;
    uint32_t hours;
    uint32_t minutes;
    if (!take_digits(&c, DECIMAL, &hours) || hours > MAX_HOURS || !take_prefix(&c, ":") ||
        !take_digits(&c, DECIMAL, &minutes) || minutes >= 60 || !take_prefix(&c, ":") ||
        !take_duration(&c, WEFT_SECOND, time_ns) || *time_ns > 61 * WEFT_SECOND)
        return false;
    *time_ns += (hours * 60 + minutes) * 60LL * WEFT_SECOND;
    *at = c;
    return true;
}

int64_t weft__local_time_ns(struct tm day, int64_t since_midnight_ns)
{
    int64_t seconds = since_midnight_ns / WEFT_SECOND;
    day.tm_hour = (int)(seconds / 3600);
    day.tm_min = (int)(seconds / 60 % 60);
    day.tm_sec = (int)(seconds % 60);
    day.tm_isdst = -1;
    seconds = mktime(&day);
    if (seconds < 0 || seconds >= INT64_MAX / WEFT_SECOND)
        return 0;
    return seconds * WEFT_SECOND + since_midnight_ns % WEFT_SECOND;
}
