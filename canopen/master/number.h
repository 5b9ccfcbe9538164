/* An SDO transfer of one number, with room for its bytes. */
#ifndef WEFT_CANOPEN_MASTER_NUMBER_H
#define WEFT_CANOPEN_MASTER_NUMBER_H

#include <weft/config.h>
#include <weft/sdo.h>

#include "canopen/wire/bytes.h"

struct number_transfer {
    struct weft_sdo_request request; /* Its owner sets `on_done`, `arg` and `timeout_ms`, once. */
    uint8_t data[8];
};

/* Writes `size` bytes of `value`, or with a `size` of 0 reads. False if it has not been queued. */
static inline bool weft__number_submit(struct number_transfer *transfer, struct weft_sdo *sdo,
                                       struct weft_object object, size_t size, uint32_t value)
{
    struct weft_sdo_request *request = &transfer->request;
    weft__store(transfer->data, sizeof transfer->data, size ? value : 0);
    *request = (struct weft_sdo_request){object.index,
                                         object.sub,
                                         size > 0,
                                         .timeout_ms = request->timeout_ms,
                                         .data = transfer->data,
                                         .size = size,
                                         .capacity = sizeof transfer->data,
                                         .on_done = request->on_done,
                                         .arg = request->arg};
    return weft_sdo_submit(sdo, request) == 0;
}

/* What a read has found, in an object of `size` bytes. */
static inline uint32_t weft__number_value(const struct number_transfer *transfer, size_t size)
{
    return (uint32_t)weft__load(transfer->data, size);
}

#endif
