/* Lines that nobody asked for, on their way from a shard to the clients. On the net's shard. */
#ifndef WEFT_CANOPEN_GATEWAY_NOTICE_H
#define WEFT_CANOPEN_GATEWAY_NOTICE_H

#include <weft/event.h>

#include "canopen/gateway/gateway.h"

/* Sends "NET TEXT" to one client. */
void weft__notice_send(struct net *net, uint64_t client, const char *format, ...) WEFT_PRINTF(3, 4);

/* Tells every client of an event, if CiA 309-3 has a line for it. */
void weft__notice_event(struct net *net, const struct weft_event *event);

#endif
