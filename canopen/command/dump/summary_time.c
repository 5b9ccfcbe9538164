#include "summary_time.h"

#include <string.h>

#include <weft/clock.h>

#define FIRST_WIDTH_NS (WEFT_SECOND / 8)
/* Loggers put frames this far out of order. */
#define MOST_DISORDER_NS WEFT_SECOND
/* A longer silence cannot be told from the clock being set, and would flatten the load's graph. */
#define LONGEST_SILENCE_NS (3600 * WEFT_SECOND)
/* A century, so that no sum of durations overflows. */
#define LONGEST_TRACE_NS (WEFT_SECOND * 3600 * 24 * 36525)

static void add_traffic(struct traffic *sum, struct traffic more)
{
    sum->frames += more.frames;
    sum->bits += more.bits;
}

static void widen(struct timeline *line)
{
    struct traffic merged[LOAD_SPANS] = {0};
    for (size_t i = 0; i < LOAD_SPANS; i++)
        add_traffic(&merged[i / 2], line->spans[i]);
    memcpy(line->spans, merged, sizeof merged);
    line->width_ns *= 2;
}

int64_t timeline_advance(struct timeline *line, int64_t time_ns)
{
    if (!line->has_begun)
        *line = (struct timeline){true, time_ns, time_ns, .width_ns = FIRST_WIDTH_NS};
    int64_t step_ns = time_ns - line->latest_ns;
    bool jumps = step_ns < -MOST_DISORDER_NS || step_ns > LONGEST_SILENCE_NS;
    if (jumps || step_ns > 0)
        line->latest_ns = time_ns;
    if (!jumps && step_ns > 0 && line->elapsed_ns < LONGEST_TRACE_NS)
        line->elapsed_ns += step_ns;
    while (line->elapsed_ns / LOAD_SPANS >= line->width_ns)
        widen(line);
    return jumps ? step_ns : 0;
}

void timeline_count(struct timeline *line, unsigned bits)
{
    add_traffic(&line->spans[line->elapsed_ns / line->width_ns], (struct traffic){1, bits});
    if (line->elapsed_ns / WEFT_SECOND != line->second) {
        line->second = line->elapsed_ns / WEFT_SECOND;
        line->bits_in_second = 0;
    }
    line->bits_in_second += bits;
    if (line->bits_in_second > line->most_bits) {
        line->most_bits = line->bits_in_second;
        line->busiest_second = line->second;
    }
}

size_t timeline_spans(const struct timeline *line, struct span spans[LOAD_SPANS])
{
    if (line->elapsed_ns == 0)
        return 0;
    size_t count = (size_t)((line->elapsed_ns + line->width_ns / 2) / line->width_ns);
    count += count == 0;
    for (size_t i = 0; i < count; i++)
        spans[i] = (struct span){(int64_t)i * line->width_ns, line->width_ns, line->spans[i]};
    struct span *last = &spans[count - 1];
    last->length_ns = line->elapsed_ns - last->begin_ns;
    if (count < LOAD_SPANS)
        add_traffic(&last->traffic, line->spans[count]);
    return count;
}

/* Of an even number it is the lower, since the higher may be a gap. */
int64_t pulse_period_ns(const struct pulse *pulse)
{
    size_t count = pulse->learnt < PULSE_INTERVALS ? (size_t)pulse->learnt : PULSE_INTERVALS;
    int64_t sorted[PULSE_INTERVALS] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && sorted[at - 1] > pulse->intervals_ns[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = pulse->intervals_ns[i];
    }
    return sorted[count ? (count - 1) / 2 : 0];
}

bool pulse_has_gap(const struct pulse *pulse, int64_t interval_ns)
{
    int64_t period_ns = pulse_period_ns(pulse);
    return period_ns > 0 && interval_ns - period_ns > period_ns / 4 * 3;
}

void pulse_learn(struct pulse *pulse, int64_t interval_ns)
{
    pulse->intervals_ns[pulse->learnt++ % PULSE_INTERVALS] = interval_ns;
}
