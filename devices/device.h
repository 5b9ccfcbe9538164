/* Small things that several devices do alike. */
#ifndef WEFT_DEVICES_DEVICE_H
#define WEFT_DEVICES_DEVICE_H

#include <errno.h>
#include <stdbool.h>
#include <sys/socket.h>

#include <weft/strand.h>

#include "poll/context.h"

/* As weft_strand_call(), but says why `what` cannot be opened if the caller may not enter. */
static inline int weft__open_on(struct weft_strand *strand, int (*fn)(void *arg), void *arg,
                                const char *what, struct weft_error *error)
{
    int result = weft_strand_call(strand, fn, arg);
    return result == -EDEADLK || result == -ECHILD ? weft__open_failed(error, result, what)
                                                   : result;
}

static inline bool weft__socket_set(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

/* Takes the socket's pending error: a positive errno, or 0. */
static inline int weft__socket_error(int fd)
{
    int error = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    return error;
}

#endif
