/*
 * A node's SDO channel serves one transfer, and a new request ends the one that is open. So a
 * client may follow what other clients do on its channel, and begin only while that is free.
 */
#ifndef WEFT_CANOPEN_PROTOCOL_SDO_OTHERS_H
#define WEFT_CANOPEN_PROTOCOL_SDO_OTHERS_H

#include <weft/sdo.h>

#include "canopen/protocol/core.h"

struct other_clients {
    bool is_followed;
    bool is_open;       /* Another client's transfer may be, so the node's answers are for that. */
    uint8_t request;    /* The command bytes that were last heard from that client, */
    uint8_t response;   /* and from the node. */
    int64_t free_ns;    /* From when the channel counts as free, unless more is heard. */
    int64_t in_use_ns;  /* Since when it has not been free. */
    int64_t give_up_ns; /* Of the request that waits. 0: none does. */
    struct receiver requests;
    struct receiver responses;
    struct weft_deadline wait;
};

void weft__sdo_follow_others(struct weft_sdo *sdo, uint32_t response_id);
void weft__sdo_unfollow_others(struct weft_sdo *sdo);

/* Whether the first request must wait. It is then begun again later, or ends with -EBUSY. */
bool weft__sdo_gives_way(struct weft_sdo *sdo);

/* The request that waits has been cancelled. */
void weft__sdo_stop_giving_way(struct weft_sdo *sdo);

#endif
