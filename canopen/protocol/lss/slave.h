/* A node's side of the layer setting services. */
#ifndef WEFT_CANOPEN_PROTOCOL_LSS_SLAVE_H
#define WEFT_CANOPEN_PROTOCOL_LSS_SLAVE_H

#include <weft/node.h>

#include "canopen/protocol/core.h"

struct lss_slave {
    struct receiver receiver;
    struct weft_deadline switching;
    uint8_t pending_id;     /* It takes effect with the next reset. */
    uint8_t pending_timing; /* An index into the table of bit rates, or past it. */
    uint16_t switch_delay_ms;
    bool switched; /* The first of the two delays is over. */
    bool configuring;
    bool storing;
    uint8_t selected;   /* How many frames of a selection have matched. */
    uint8_t identified; /* The same for an identification. */
    uint8_t scan_part;
};

/* Takes the bit rate that has been stored, if any. */
void weft__lss_slave_open(struct weft_node *node);

/* Tells the application the bit rate that has been set or stored, if any. */
void weft__lss_slave_tell_bit_rate(struct weft_node *node);

/* It starts in waiting mode. */
void weft__lss_slave_start(struct weft_node *node);
void weft__lss_slave_stop(struct weft_node *node);

#endif
