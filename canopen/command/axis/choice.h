/* The axes that `weft axis` is to command, and a configuration in which they can do the job. */
#ifndef WEFT_CANOPEN_COMMAND_AXIS_CHOICE_H
#define WEFT_CANOPEN_COMMAND_AXIS_CHOICE_H

#include <weft/config.h>

struct choice {
    struct weft_config config; /* A copy, down to the axes. The rest is borrowed. */
    bool is_group;
};

/*
 * Finds the axis or the group `name`. `modes` are those that suit a move or jog, the best first, up
 * to a 0. An axis that is in none of them gets the first that its node can be set up for, and one
 * side of a gantry is refused. Returns an exit status. Close the choice whatever that is.
 */
int choice_open(struct choice *choice, const struct weft_config *config, const char *name,
                const enum weft_402_mode *modes);
void choice_close(struct choice *choice);

#endif
