/* The frames round a fault, on their way from the buses' histories to a file. */
#ifndef WEFT_CANOPEN_RECORDER_RECORDING_H
#define WEFT_CANOPEN_RECORDER_RECORDING_H

#include <stdio.h>

#include "canopen/recorder/history.h"

/* With the final NUL. can-utils refuse a longer name for an interface. */
enum { LABEL_SIZE = 16, CAUSE_SIZE = 80 };

/* One bus's part. */
struct clip {
    struct clip *next;
    char label[LABEL_SIZE];
    struct excerpt excerpt;
};

struct recording {
    int64_t fault_ns; /* Of the first fault. */
    char cause[CAUSE_SIZE];
    struct clip *clips;
    size_t slots; /* In all clips. */

    /* Set by weft__recording_arrange(). */
    int64_t wall_ahead_ns;
    struct entry *entries; /* All frames by time, */
    size_t first;          /* and those that are to be written. */
    size_t end;
    size_t count;
    uint64_t bytes;
};

/* Sorts the frames, and leaves out those farthest from the fault until they fit. -ENOMEM. */
int weft__recording_arrange(struct recording *recording, uint64_t max_bytes);

/* Writes exactly `bytes` as a candump log, or returns the system's error. */
int weft__recording_print(const struct recording *recording, FILE *file);

void weft__recording_release(struct recording *recording);

#endif
