/* The inside of a context. */
#ifndef WEFT_POLL_CONTEXT_H
#define WEFT_POLL_CONTEXT_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <weft/alloc.h>
#include <weft/context.h>

struct weft_context {
    pthread_mutex_t lock; /* Guards `services`. */
    struct weft_service *services;
    atomic_bool shut_down;
    unsigned forks; /* How many forks deep the process that owns it is. */
    /* Threads that are in the loop or in a call on it. They hold up its close and a child's
     * takeover. */
    _Alignas(WEFT_CACHE_LINE) atomic_uint users;
};

int weft__context_init(struct weft_context *context);

/* Whether this process is a forked child that has not taken the context over. */
bool weft__context_is_foreign(const struct weft_context *context);

/* Says in words why `what` could not be opened, and returns `code`. */
int weft__open_failed(struct weft_error *error, int code, const char *what);

#endif
