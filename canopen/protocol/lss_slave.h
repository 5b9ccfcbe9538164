/* A node's side of the layer setting services. */
#ifndef WEFT_CANOPEN_PROTOCOL_LSS_SLAVE_H
#define WEFT_CANOPEN_PROTOCOL_LSS_SLAVE_H

#include <weft/node.h>

#include "canopen/protocol/core.h"

struct lss_slave {
    struct receiver receiver;
    struct weft_deadline switching;
    struct weft_lss_settings pending; /* The node-ID takes effect with the next reset. */
    uint16_t switch_delay_ms;
    bool switched; /* The first of the two delays is over. */
    bool configuring;
    bool storing;
    uint8_t selected;   /* How many frames of a selection have matched. */
    uint8_t identified; /* The same for an identification. */
    uint8_t scan_part;
};

/* It starts in waiting mode. */
void weft__lss_slave_start(struct weft_node *node);
void weft__lss_slave_stop(struct weft_node *node);

#endif
