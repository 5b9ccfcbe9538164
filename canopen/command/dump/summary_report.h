/* A finished summary, and what its two forms of output share. */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_SUMMARY_REPORT_H
#define WEFT_CANOPEN_COMMAND_DUMP_SUMMARY_REPORT_H

#include "summary_tally.h"

struct report {
    const struct summary *summary;
    uint32_t bit_rate; /* 0 if unknown. */
    struct span spans[LOAD_SPANS];
    size_t span_count;
    struct finding *findings; /* Of all nodes, in the order in which they began. */
    size_t finding_count;
};

struct text {
    char text[32];
};

double in_seconds(int64_t time_ns);
struct text time_text(int64_t time_ns); /* In seconds, as a dump shows times. */
struct text duration_text(int64_t time_ns);
struct text object_text(struct weft_object object);

/* A node's frames, TPDOs, RPDOs, SDO frames, heartbeats, gaps, emergencies, aborts, unanswered. */
enum { COLUMNS = 9 };
void fill_columns(const struct node_tally *node, uint64_t columns[COLUMNS]);

extern const char *const finding_names[FINDING_KINDS];

/* Without its node, time and count. */
void describe_finding(const struct finding *finding, struct weft_error *words);

void print_report(const struct report *report);
void print_report_json(const struct report *report);

#endif
