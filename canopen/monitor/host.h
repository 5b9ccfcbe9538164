/*
 * The names by which a server may be asked. A web page from elsewhere can point a name of its own
 * at this machine and so have a browser read from it (DNS rebinding), but that name then is the
 * Host.
 */
#ifndef WEFT_CANOPEN_MONITOR_HOST_H
#define WEFT_CANOPEN_MONITOR_HOST_H

#include <stdbool.h>

enum { HOST_SIZE = 256 };

/* The HOST of "HOST", "HOST:PORT" or "[HOST]:PORT", or else "". */
void weft__host_of(const char *text, char host[HOST_SIZE]);

/* Whether a request's Host header names the server on `fd`, which was told to listen on `own`. */
bool weft__host_is_own(const char *header, const char *own, int fd);

#endif
