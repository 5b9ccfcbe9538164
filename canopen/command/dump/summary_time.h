/* What a summary knows of time: its passing, the load over it, and the rhythm of heartbeats. */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_SUMMARY_TIME_H
#define WEFT_CANOPEN_COMMAND_DUMP_SUMMARY_TIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LOAD_SPANS = 16, PULSE_INTERVALS = 5 };

struct traffic {
    uint64_t frames;
    uint64_t bits;
};

/*
 * A log's own times may jump, as when the clock is set or logs are joined. `elapsed_ns` does not,
 * so all durations are measured on it. Zero is a timeline with no time yet.
 */
struct timeline {
    bool has_begun;
    int64_t first_ns; /* These two are the log's. */
    int64_t latest_ns;
    int64_t elapsed_ns;
    /* When the spans are used up, neighbours are merged and the width doubles. */
    int64_t width_ns;
    struct traffic spans[LOAD_SPANS];
    /* Whole seconds of `elapsed_ns`. */
    int64_t second;
    uint64_t bits_in_second;
    int64_t busiest_second;
    uint64_t most_bits;
};

/* Moves on to a time of the log. Returns by how much it has jumped, or 0. */
int64_t timeline_advance(struct timeline *line, int64_t time_ns);
void timeline_count(struct timeline *line, unsigned bits);

struct moment {
    int64_t time_ns; /* In the log, or negative if that has no times. */
    int64_t elapsed_ns;
};

struct span {
    int64_t begin_ns;
    int64_t length_ns;
    struct traffic traffic;
};

/* Returns how many spans there are. None is so short that its rate would mislead. */
size_t timeline_spans(const struct timeline *line, struct span spans[LOAD_SPANS]);

/* Something that should come regularly: a node's heartbeat or guarding answer, or SYNC. */
struct pulse {
    bool is_running;
    struct moment first; /* Where the first interval that was learnt began. */
    struct moment last;
    uint64_t learnt;
    int64_t intervals_ns[PULSE_INTERVALS];
    int64_t longest_ns;
};

/* The median of the latest intervals, or 0 if it is not known. */
int64_t pulse_period_ns(const struct pulse *pulse);

/* Whether a beat is missing in an interval of this length. */
bool pulse_has_gap(const struct pulse *pulse, int64_t interval_ns);

void pulse_learn(struct pulse *pulse, int64_t interval_ns);

#endif
