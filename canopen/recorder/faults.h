/* Which events are worth a recording. A fault that keeps coming, or a storm, is worth only one. */
#ifndef WEFT_CANOPEN_RECORDER_FAULTS_H
#define WEFT_CANOPEN_RECORDER_FAULTS_H

#include <stdbool.h>

#include <weft/clock.h>
#include <weft/event.h>

/* How long after its first fault further ones may still prolong a recording. */
#define PROLONG_WITHIN_NS (30 * WEFT_SECOND)

enum { CODES_PER_NODE = 4, FAULT_NAME_SIZE = 24 };

/* For each fault of one bus, until when its return would be a repeat. Zero has seen none. */
struct recent_faults {
    int64_t link_ns;
    int64_t stall_ns;
    struct recent_node_faults {
        int64_t lost_ns;
        int64_t emcy_ns[CODES_PER_NODE];
        uint16_t codes[CODES_PER_NODE];
    } nodes[WEFT_MAX_NODE_ID + 1];
    int64_t storm_began_ns;
    int64_t storm_until_ns; /* A new fault before this belongs to that storm. */
};

/* Whether the event is a fault. If so it is named, as in "node5-emcy-2310". */
bool weft__name_fault(const struct weft_event *event, char name[FAULT_NAME_SIZE]);

/* Notes an event that is a fault, and returns whether it is neither a repeat nor a storm's tail. */
bool weft__fault_counts(struct recent_faults *recent, const struct weft_event *event);

#endif
