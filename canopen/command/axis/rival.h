/* Starting a network resets its nodes, so `weft axis` first listens for a master that runs it. */
#ifndef WEFT_CANOPEN_COMMAND_AXIS_RIVAL_H
#define WEFT_CANOPEN_COMMAND_AXIS_RIVAL_H

#include <weft/config.h>

#include "../service.h"

/* Sends nothing. `address` is --bus, or NULL. Returns an exit status, after printing what is wrong.
 */
int refuse_rival(struct service *service, const struct weft_config *config, const char *address);

#endif
