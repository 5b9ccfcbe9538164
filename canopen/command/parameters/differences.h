/* What differs between two sets of one node's parameters, each from a file or from the node. */
#ifndef WEFT_CANOPEN_COMMAND_PARAMETERS_DIFFERENCES_H
#define WEFT_CANOPEN_COMMAND_PARAMETERS_DIFFERENCES_H

#include "machine.h"

/*
 * Arrays of entry_json() with "left" and "right", each a value or null, and "message". An entry
 * that the node did not give has a "reason" too.
 */
json_t *node_differences(const struct member *member); /* After WEFT_VISIT_COMPARE. */
json_t *file_differences(const struct weft_node_plan *left, const struct weft_node_plan *right);

/* One line for each. `label` may be NULL. */
void print_differences(const char *label, const json_t *differences);

#endif
