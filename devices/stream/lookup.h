/*
 * Looks a name up on a thread of its own. getaddrinfo() cannot be interrupted, so the thread is
 * detached: giving up never waits for it, as closing a worker would.
 */
#ifndef WEFT_DEVICES_STREAM_LOOKUP_H
#define WEFT_DEVICES_STREAM_LOOKUP_H

#include <weft/waker.h>

#include "devices/stream/address.h"

struct lookup;

/* Wakes `waker` once, when the result is there. */
int weft__lookup_open(const struct address *address, struct weft_waker *waker,
                      struct lookup **lookup, struct weft_error *error);

/* After the wake-up: fills in the endpoints. */
int weft__lookup_result(struct lookup *lookup, struct address *address, struct weft_error *error);

/* The waker is not used after this. If the thread is still at work, it frees the rest. */
void weft__lookup_close(struct lookup *lookup);

#endif
