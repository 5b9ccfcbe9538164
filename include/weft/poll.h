/* Descriptors and callbacks on one epoll fd that many threads wait on. It needs no loop. */
#ifndef WEFT_POLL_H
#define WEFT_POLL_H

#include <stdbool.h>
#include <stddef.h>

#include <weft/context.h>

WEFT_BEGIN_DECLS

enum weft_poll_event {
    WEFT_IN = 1,
    WEFT_PRI = 2,
    WEFT_OUT = 4,
    WEFT_ERR = 8,    /* Reported whether asked for or not. */
    WEFT_HUP = 16,   /* Likewise. */
    WEFT_RDHUP = 32, /* Comes with WEFT_IN once the peer has finished sending: read to the end. */
};

struct weft_poll;

struct weft_poll_options {
    /*
     * Interrupts waits. Default: SIGURG. A handler that the program already has for it still gets
     * the signal, unless it is aimed at a waiter's thread, and is restored by the last close.
     */
    int wake_signal;
};

/* Embedded in the caller's structure, and used for one descriptor at a time. */
struct weft_watch {
    /* Never runs on two threads at once. It may arm, change or remove any watch. */
    void (*on_event)(struct weft_watch *watch, unsigned events);
    /*
     * Called once for each removal: from it or, if on_event is running, when that has returned. The
     * watch may then be freed. Optional.
     */
    void (*on_removed)(struct weft_watch *watch);
    bool edge; /* Stay armed and report edges, instead of one level-triggered shot. */
};

/* `options` may be NULL. -EINVAL for a signal that cannot be caught. Any thread. */
WEFT_API int weft_poll_open(const struct weft_poll_options *options, struct weft_poll **poll,
                            struct weft_error *error);

/* Shuts the context down and forgets the watches left. Close the waiters first. Any thread. */
WEFT_API void weft_poll_close(struct weft_poll *poll);

/* It lives as long as the poll. Any thread. */
WEFT_API struct weft_context *weft_poll_context(struct weft_poll *poll);

/*
 * Arms `watch` for WEFT_IN, WEFT_PRI and WEFT_OUT on `fd`, or with 0 removes it, which must be done
 * before `fd` is closed. It makes one system call, or none if nothing changes. -EEXIST if `fd` has
 * another watch, -EBADF, -EINVAL for other events, -ENOMEM, -ECHILD, or an error of epoll_ctl(). A
 * watch that cannot be changed is removed. Any thread.
 */
WEFT_API int weft_poll_watch(struct weft_poll *poll, int fd, unsigned events,
                             struct weft_watch *watch);

/* How many watches are armed. It visits each descriptor. Any thread. */
WEFT_API size_t weft_poll_armed(struct weft_poll *poll);

/* A place for one thread at a time to wait, where other threads can wake it. */
struct weft_waiter;

/* Any thread. */
WEFT_API int weft_waiter_open(struct weft_poll *poll, struct weft_waiter **waiter,
                              struct weft_error *error);

/* It must be detached. Any thread. */
WEFT_API void weft_waiter_close(struct weft_waiter *waiter);

/* Makes it the calling thread's, and blocks the wake signal there between waits. */
WEFT_API void weft_waiter_attach(struct weft_waiter *waiter);

/* Consumes any wake signal still on its way and restores the mask. On the attached thread. */
WEFT_API void weft_waiter_detach(struct weft_waiter *waiter);

/*
 * Blocks at most once, for up to `timeout_ms` (negative: for ever), and runs the callbacks of what
 * is ready. Returns the number of events, which is 0 after a timeout, a wake or any signal; or a
 * negative errno. On the attached thread, and not from a callback.
 */
WEFT_API int weft_waiter_wait(struct weft_waiter *waiter, int timeout_ms);

/*
 * Ends the current wait or, if there is none, keeps the next from blocking. Returns whether that
 * took a signal. Any thread, and signal handlers.
 */
WEFT_API bool weft_waiter_wake(struct weft_waiter *waiter);

WEFT_END_DECLS

#endif
