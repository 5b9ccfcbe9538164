#include "devices/stream/lookup.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include <weft/alloc.h>

#include "poll/thread.h"

/* Of the thread and the owner, the one that is through with it last frees it. */
struct lookup {
    pthread_mutex_t lock;
    struct weft_waker *waker; /* NULL once the owner is through. */
    bool finished;
    int status;
    struct address address;
    struct weft_error error;
};

static void unlock_and_free_if(struct lookup *lookup, bool last)
{
    pthread_mutex_unlock(&lookup->lock);
    if (!last)
        return;
    pthread_mutex_destroy(&lookup->lock);
    weft_free(lookup);
}

static void *look_up(void *arg)
{
    struct lookup *lookup = arg;
    lookup->status = weft__address_look_up(&lookup->address, &lookup->error);
    pthread_mutex_lock(&lookup->lock);
    lookup->finished = true;
    if (lookup->waker)
        weft_waker_wake(lookup->waker);
    unlock_and_free_if(lookup, !lookup->waker);
    return NULL;
}

int weft__lookup_open(const struct address *address, struct weft_waker *waker,
                      struct lookup **lookup, struct weft_error *error)
{
    struct lookup *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    pthread_mutex_init(&made->lock, NULL);
    made->waker = waker;
    made->address = *address;
    pthread_t thread;
    int status = weft__helper_start(&thread, look_up, made);
    if (status < 0) {
        made->finished = true;
        weft__lookup_close(made);
        return WEFT_FAIL(error, status, "cannot start a thread to look up '%s': %s", address->host,
                         strerror(-status));
    }
    pthread_detach(thread);
    *lookup = made;
    return 0;
}

int weft__lookup_result(struct lookup *lookup, struct address *address, struct weft_error *error)
{
    *address = lookup->address;
    *error = lookup->error;
    return lookup->status;
}

void weft__lookup_close(struct lookup *lookup)
{
    if (!lookup)
        return;
    pthread_mutex_lock(&lookup->lock);
    lookup->waker = NULL;
    unlock_and_free_if(lookup, lookup->finished);
}
