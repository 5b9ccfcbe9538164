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
    bool has_fault; /* Or else it is a bystander's, which gets what room the others leave. */
    struct excerpt excerpt;
};

struct recording {
    int64_t fault_ns; /* Of the first fault. */
    char cause[CAUSE_SIZE];
    struct clip *clips;
    size_t slots; /* In all clips. */

    /* Set by weft__recording_arrange(). */
    int64_t wall_ahead_ns;
    struct entry *entries; /* All frames by time. */
    size_t count;
    struct span {
        size_t first;
        size_t end;
    } written[2];      /* Those to be written, by their clip's `has_fault`. */
    bool is_shortened; /* Frames of a bus with a fault are left out. */
    uint64_t bytes;
};

/* Of a file's size, the bystanders together take no more than this. */
static inline uint64_t bystanders_bytes(uint64_t file_bytes)
{
    return file_bytes / 4;
}

/* clip.c. Adds an empty clip of a bystander, for the frames from `from_ns` on. NULL without memory.
 */
struct clip *weft__recording_add_clip(struct recording *recording, const char label[LABEL_SIZE],
                                      int64_t from_ns);

/* Makes it the clip of a bus with a fault. If it lacks frames so far, it begins anew at `from_ns`.
 */
void weft__clip_give_fault(struct clip *clip, struct recording *recording, int64_t from_ns);

/* Copies the bus's new frames, as far as a file of `max_bytes` with that many buses has use for
 * them. */
void weft__clip_extend(struct clip *clip, struct recording *recording,
                       const struct history *history, size_t buses, uint64_t max_bytes);

/* Makes a copy of a recording that has not been arranged. -ENOMEM. */
int weft__recording_copy(const struct recording *recording, struct recording *copy);

void weft__recording_release(struct recording *recording);

/* recording.c. Sorts the frames, and leaves out those farthest from the fault until they fit.
 * -ENOMEM. */
int weft__recording_arrange(struct recording *recording, uint64_t max_bytes);

/* Writes exactly `bytes` as a candump log, or returns the system's error. */
int weft__recording_print(const struct recording *recording, FILE *file);

#endif
