/*
 * The HTTP server: its socket, its clients and their limits. It runs libmicrohttpd on a loop of its
 * own, so that not even a connection costs the network's loop anything.
 */
#ifndef WEFT_CANOPEN_MONITOR_SERVER_H
#define WEFT_CANOPEN_MONITOR_SERVER_H

#include <weft/monitor.h>

#include "model.h"

struct http_server;

/* Close it even after a failure. Both block. */
int weft__http_open(const struct weft_monitor_options *options, struct model *model,
                    struct http_server **opened, struct weft_error *error);
void weft__http_close(struct http_server *server);

const char *weft__http_address(const struct http_server *server);

#endif
