/* The lines that a gateway's client writes for an SDO request, and the answers that it reads. */
#ifndef WEFT_CANOPEN_GATEWAY_CLIENT_TEXT_H
#define WEFT_CANOPEN_GATEWAY_CLIENT_TEXT_H

#include "canopen/protocol/sdo/carrier.h"
#include "devices/stream/buffer.h"

/* Appends "read ..." or "write ...", without a line end. -ENOMEM. */
int weft__client_put_request(struct buffer *line, const struct weft_sdo_request *request);

/* The gateway's error code or the SDO abort code of an answer, or 0 if it is no error. */
uint32_t weft__client_error_of(const char *answer);

/* Ends the parcel's request by the answer's text. False, without doing so, if that is no answer. */
bool weft__client_deliver(struct parcel *parcel, const char *answer);

#endif
