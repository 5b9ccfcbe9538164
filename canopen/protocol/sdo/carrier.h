/* For a core whose SDO clients hand whole requests to another program, rather than send frames. */
#ifndef WEFT_CANOPEN_PROTOCOL_SDO_CARRIER_H
#define WEFT_CANOPEN_PROTOCOL_SDO_CARRIER_H

#include <weft/sdo.h>

#include "canopen/wire/list.h"

/* The request that a client has handed over. */
struct parcel {
    struct weft_link link; /* The carrier's. */
    const struct weft_sdo_request *request;
    uint32_t timeout_ms;
    uint8_t node_id;
};

/* Both are called on the core's strand, and call nobody. */
struct sdo_carrier {
    void (*take)(struct sdo_carrier *carrier, struct parcel *parcel);
    void (*drop)(struct sdo_carrier *carrier, struct parcel *parcel); /* It is cancelled. */
};

/* Ends a parcel's request with a status. After a read that succeeded, `data` is the value. */
void weft__sdo_deliver(struct parcel *parcel, int status, weft_abort abort, const uint8_t *data,
                       size_t size);

#endif
