/* The services that live on one poll, so that a shutdown or a fork can reach them all. */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <weft/error.h>

WEFT_BEGIN_DECLS

struct weft_context;

/*
 * Embedded in the caller's structure. Both callbacks are optional. They run on the thread that
 * shuts down or has forked, with the list locked, so they must not add or remove a service.
 */
struct weft_service {
    void (*on_shutdown)(struct weft_service *service);
    int (*on_fork)(struct weft_service *service); /* Replaces what the parent must not share. */
    struct weft_service *next;                    /* Private. */
    struct weft_service **link;                   /* Private. */
};

/* Fails as weft_context_status() does. Any thread. */
WEFT_API int weft_context_add(struct weft_context *context, struct weft_service *service);

/* No callback is running or starts after this. The service need not be listed. Any thread. */
WEFT_API void weft_context_remove(struct weft_context *context, struct weft_service *service);

/* Tells each service once, the newest first, however often it is called. Any thread. */
WEFT_API void weft_context_shutdown(struct weft_context *context);

/* 0, -ECANCELED after a shutdown, or -ECHILD in a child that has not taken over. Any thread. */
WEFT_API int weft_context_status(const struct weft_context *context);

/*
 * Lets a forked child take over: it gets its own epoll fd, timers and signal pipe, set as they
 * were. -EBUSY if a thread was in the loop, or had a waiter attached, at the fork. Until this
 * succeeds, calls in the child fail with -ECHILD or do nothing, and leave the parent undisturbed.
 */
WEFT_API int weft_context_forked(struct weft_context *context, struct weft_error *error);

WEFT_END_DECLS

#endif
