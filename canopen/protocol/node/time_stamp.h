/* A node as TIME consumer and producer. */
#ifndef WEFT_CANOPEN_PROTOCOL_NODE_TIME_STAMP_H
#define WEFT_CANOPEN_PROTOCOL_NODE_TIME_STAMP_H

#include <weft/node.h>

#include "canopen/protocol/core.h"

struct time_stamp {
    struct receiver receiver;
};

/* Starts or restarts the consumer. */
void weft__time_start(struct weft_node *node);
void weft__time_stop(struct weft_node *node);

#endif
