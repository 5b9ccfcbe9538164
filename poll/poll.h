/* The inside of a poll. */
#ifndef WEFT_POLL_POLL_H
#define WEFT_POLL_POLL_H

#include <sys/epoll.h>

#include <weft/poll.h>

#include "poll/context.h"

enum { WEFT_POLL_BATCH = 64 };

struct weft_poll {
    int fd;
    int wake_signal;
    struct weft__table *_Atomic table; /* Replaced under RCU. */
    atomic_size_t known;               /* How many descriptors have ever had a watch. */
    pthread_mutex_t growing;
    struct weft_service service;
    struct weft_context context;
};

/* Runs the callbacks for up to WEFT_POLL_BATCH events. */
void weft__poll_dispatch(struct weft_poll *poll, const struct epoll_event *events, int count);

/* weft_waiter_wait(), where a wait with a timeout takes at `most` so many events, up to a batch. */
int weft__waiter_wait(struct weft_waiter *waiter, int most, int timeout_ms);

/* Puts `fresh`, the result of a call that opens a descriptor, in the place of `fd`. */
int weft__replace_fd(int fd, int fresh);

#endif
