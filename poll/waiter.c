/* Waiting in epoll_pwait(), and ending another thread's wait. */
#include <errno.h>

#include <weft/alloc.h>

#include "poll/poll.h"
#include "poll/thread.h"
#include "poll/wake_signal.h"

enum state { AWAKE, PARKED, WOKEN };

struct weft_waiter {
    _Alignas(WEFT_CACHE_LINE) atomic_int state;
    atomic_uint wakers; /* Threads that may be about to signal `thread`. */
    pthread_t thread;
    struct weft_poll *poll;
    bool counted; /* Among the users of the context. */
    sigset_t wait_mask;
};

int weft_waiter_open(struct weft_poll *poll, struct weft_waiter **waiter, struct weft_error *error)
{
    *waiter = weft_alloc(sizeof **waiter);
    if (!*waiter)
        return WEFT_NO_MEMORY(error);
    (*waiter)->poll = poll;
    return 0;
}

void weft_waiter_close(struct weft_waiter *waiter)
{
    weft_free(waiter);
}

void weft_waiter_attach(struct weft_waiter *waiter)
{
    waiter->counted = !weft__context_is_foreign(&waiter->poll->context);
    waiter->poll->context.users += waiter->counted;
    waiter->thread = pthread_self();
    weft__wake_signal_block(waiter->poll->wake_signal, &waiter->wait_mask);
}

void weft_waiter_detach(struct weft_waiter *waiter)
{
    struct weft_poll *poll = waiter->poll;
    bool foreign = weft__context_is_foreign(&poll->context);
    if (!foreign)
        weft__await_zero(&waiter->wakers);
    weft__wake_signal_unblock(poll->wake_signal);
    if (!foreign)
        poll->context.users -= waiter->counted;
}

bool weft_waiter_wake(struct weft_waiter *waiter)
{
    if (weft__context_is_foreign(&waiter->poll->context))
        return false;
    waiter->wakers++;
    bool parked = atomic_exchange(&waiter->state, WOKEN) == PARKED;
    if (parked)
        pthread_kill(waiter->thread, waiter->poll->wake_signal);
    waiter->wakers--;
    return parked;
}

/* The signal is blocked until epoll_pwait() sleeps, so one sent just before that is not lost. */
static int block(struct weft_waiter *waiter, struct epoll_event *events, int most, int timeout_ms)
{
    int awake = AWAKE;
    if (!atomic_compare_exchange_strong(&waiter->state, &awake, PARKED))
        timeout_ms = 0;
    int count = epoll_pwait(waiter->poll->fd, events, most, timeout_ms, &waiter->wait_mask);
    bool woken = atomic_exchange(&waiter->state, AWAKE) == WOKEN; /* Acquires what wakers wrote. */
    /* The kernel looks for events before signals, so a wake-up has not hidden any. */
    return count < 0 && errno == EINTR && woken ? 0 : count;
}

static int look(struct weft_poll *poll, struct epoll_event *events)
{
    return epoll_wait(poll->fd, events, WEFT_POLL_BATCH, 0);
}

int weft__waiter_wait(struct weft_waiter *waiter, int most, int timeout_ms)
{
    struct weft_poll *poll = waiter->poll;
    if (weft__context_is_foreign(&poll->context))
        return -ECHILD;
    struct epoll_event events[WEFT_POLL_BATCH];
    int count = timeout_ms ? block(waiter, events, most, timeout_ms) : look(poll, events);
    if (count < 0 && errno == EINTR) /* A storm of signals must not starve the descriptors. */
        count = look(poll, events);
    if (count < 0)
        return -errno;
    int total = 0;
    while (count > 0) {
        weft__poll_dispatch(poll, events, count);
        total += count;
        /* Callbacks that re-arm could fill batches for ever: one round of them is enough. */
        count = count == WEFT_POLL_BATCH && (size_t)total < poll->known ? look(poll, events) : 0;
    }
    return total;
}

int weft_waiter_wait(struct weft_waiter *waiter, int timeout_ms)
{
    return weft__waiter_wait(waiter, WEFT_POLL_BATCH, timeout_ms);
}
