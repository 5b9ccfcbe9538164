/* `weft run --dry-run` */
#ifndef WEFT_CANOPEN_COMMAND_RUN_PLAN_H
#define WEFT_CANOPEN_COMMAND_RUN_PLAN_H

#include <weft/config.h>

/* Prints what would be written to each node, and each bus's load. Returns the exit status. */
int print_plans(const struct weft_config *config, bool json);

#endif
