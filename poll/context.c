#include "poll/context.h"

#include <errno.h>
#include <string.h>

#include "poll/rcu.h"

static unsigned forks; /* Written only in a new child, which has one thread. */
static int atfork_result;

static void count_fork(void)
{
    forks++;
}

static void watch_forks(void)
{
    atfork_result = -pthread_atfork(NULL, NULL, count_fork);
    if (!atfork_result)
        atfork_result = weft__rcu_watch_forks();
}

int weft__context_init(struct weft_context *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_init(&context->lock, NULL);
    context->forks = forks;
    return atfork_result;
}

bool weft__context_is_foreign(const struct weft_context *context)
{
    return context->forks != forks;
}

int weft__open_failed(struct weft_error *error, int code, const char *what)
{
    const char *cause = strerror(-code);
    if (code == -EMFILE)
        cause = "too many open files; raise the limit with ulimit -n";
    else if (code == -ECANCELED)
        cause = "the loop has been shut down";
    else if (code == -EDEADLK)
        cause = "open it on its own strand, or from outside the loop";
    else if (code == -ECHILD)
        cause = "the loop is the parent process's; call weft_context_forked() first";
    return WEFT_FAIL(error, code, "cannot open %s: %s", what, cause);
}

int weft_context_status(const struct weft_context *context)
{
    if (weft__context_is_foreign(context))
        return -ECHILD;
    return atomic_load(&context->shut_down) ? -ECANCELED : 0;
}

int weft_context_add(struct weft_context *context, struct weft_service *service)
{
    if (weft__context_is_foreign(context))
        return -ECHILD;
    pthread_mutex_lock(&context->lock);
    int result = weft_context_status(context);
    if (!result) {
        service->link = &context->services;
        service->next = context->services;
        if (service->next)
            service->next->link = &service->next;
        context->services = service;
    }
    pthread_mutex_unlock(&context->lock);
    return result;
}

void weft_context_remove(struct weft_context *context, struct weft_service *service)
{
    if (weft__context_is_foreign(context))
        return;
    pthread_mutex_lock(&context->lock);
    if (service->link) {
        *service->link = service->next;
        if (service->next)
            service->next->link = service->link;
        service->link = NULL;
    }
    pthread_mutex_unlock(&context->lock);
}

void weft_context_shutdown(struct weft_context *context)
{
    if (weft__context_is_foreign(context))
        return;
    pthread_mutex_lock(&context->lock);
    if (!atomic_exchange(&context->shut_down, true))
        for (struct weft_service *service = context->services; service; service = service->next)
            if (service->on_shutdown)
                service->on_shutdown(service);
    pthread_mutex_unlock(&context->lock);
}

int weft_context_forked(struct weft_context *context, struct weft_error *error)
{
    if (!weft__context_is_foreign(context))
        return 0;
    if (atomic_load(&context->users) || pthread_mutex_trylock(&context->lock))
        return WEFT_FAIL(error, -EBUSY,
                         "a thread was in the loop at the fork: stop and join the loop before "
                         "forking, or open a new one in the child");
    /* The poll is the oldest service, so it registers the descriptors after they are replaced. */
    int result = 0;
    for (struct weft_service *s = context->services; s && !result; s = s->next)
        result = s->on_fork ? s->on_fork(s) : 0;
    pthread_mutex_unlock(&context->lock);
    if (result)
        return weft__open_failed(error, result, "the child's own descriptors");
    context->forks = forks;
    return 0;
}
