/* What differs between two sets of one node's parameters, each from a file or from the node. */
#ifndef WEFT_CANOPEN_COMMAND_PARAMETERS_DIFFERENCES_H
#define WEFT_CANOPEN_COMMAND_PARAMETERS_DIFFERENCES_H

#include "machine.h"

/*
 * Arrays of entry_json() with "left" and "right", each a value or null, and "message". An entry
 * that the node did not give has a "reason" too.
 */
struct comparison {
    json_t *differences;
    json_t *ignored; /* Among the values that are passed over, for each one's "reason". */
};

struct comparison compare_node(const struct member *member); /* By what its visit has read. */
struct comparison compare_plans(const struct weft_node_plan *left,
                                const struct weft_node_plan *right);

/* One line for each, on stdout and on stderr. `label` may be NULL. */
void print_differences(const char *label, const json_t *differences);
void tell_ignored(const char *label, const json_t *ignored);

/* How many of `ignored` the machine may need: presets, and what may be no setpoint after all. */
size_t count_left_to_user(const json_t *ignored);

#endif
