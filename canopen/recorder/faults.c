#include "canopen/recorder/faults.h"

#include <stdio.h>

/* A fault must have stayed away this long to be new again. */
#define CALM_NS (60 * WEFT_SECOND)
/* New faults that follow each other this closely are a storm. */
#define STORM_PAUSE_NS (2 * WEFT_SECOND)

bool weft__name_fault(const struct weft_event *event, char name[FAULT_NAME_SIZE])
{
    if (event->kind == WEFT_EVENT_LOST)
        snprintf(name, FAULT_NAME_SIZE, "node%u-lost", event->node_id);
    else if (event->kind == WEFT_EVENT_EMCY && event->emcy.code)
        snprintf(name, FAULT_NAME_SIZE, "node%u-emcy-%04X", event->node_id, event->emcy.code);
    else if (event->kind == WEFT_EVENT_BUS && event->link == WEFT_CAN_BUS_OFF)
        snprintf(name, FAULT_NAME_SIZE, "bus-off");
    else if (event->kind == WEFT_EVENT_BUS &&
             (event->link == WEFT_CAN_DOWN || event->link == WEFT_CAN_ABSENT))
        snprintf(name, FAULT_NAME_SIZE, "link-%s", weft_can_state_name(event->link));
    else if (event->kind == WEFT_EVENT_STALLED)
        snprintf(name, FAULT_NAME_SIZE, "stall");
    else
        return false;
    return true;
}

/* A code beyond those that are remembered takes the place of the oldest, and is no newer. */
static int64_t *place_of_code(struct recent_node_faults *node, uint16_t code)
{
    size_t oldest = 0;
    for (size_t i = 0; i < CODES_PER_NODE; i++) {
        if (node->codes[i] == code)
            return &node->emcy_ns[i];
        if (node->emcy_ns[i] < node->emcy_ns[oldest])
            oldest = i;
    }
    node->codes[oldest] = code;
    return &node->emcy_ns[oldest];
}

static bool is_new(struct recent_faults *recent, const struct weft_event *event)
{
    struct recent_node_faults *node = &recent->nodes[event->node_id & WEFT_MAX_NODE_ID];
    int64_t *until_ns = event->kind == WEFT_EVENT_EMCY   ? place_of_code(node, event->emcy.code)
                        : event->kind == WEFT_EVENT_LOST ? &node->lost_ns
                        : event->kind == WEFT_EVENT_BUS  ? &recent->link_ns
                                                         : &recent->stall_ns;
    bool was_calm = event->time_ns >= *until_ns;
    *until_ns = event->time_ns + CALM_NS;
    return was_calm;
}

bool weft__fault_counts(struct recent_faults *recent, const struct weft_event *event)
{
    if (!is_new(recent, event))
        return false;
    if (event->time_ns >= recent->storm_until_ns)
        recent->storm_began_ns = event->time_ns;
    recent->storm_until_ns = event->time_ns + STORM_PAUSE_NS;
    return event->time_ns - recent->storm_began_ns < PROLONG_WITHIN_NS;
}
