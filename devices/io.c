#include "devices/io.h"

#include <errno.h>
#include <string.h>

#include "exec/scheduler.h"
#include "exec/waker.h"

/* The waker's bits: the events, and these. */
enum { EVENTS = 0xFF, AGAIN = 0x100, SHUTDOWN = 0x200 };

/* What an event touches comes first, and fills two cache lines. */
struct weft_io {
    _Alignas(WEFT_CACHE_LINE) struct weft_waker waker;
    struct weft_watch watch;
    struct weft_io_options options;
    bool watched; /* The poll then has a reference to the waker. */
    bool shut_down;
    bool refusal_told;
    struct weft_service service;
};

static struct weft_loop *loop_of(const struct weft_io *io)
{
    return weft_strand_loop(io->waker.strand);
}

static void on_event(struct weft_watch *watch, unsigned events)
{
    struct weft_io *io = WEFT_CONTAINER_OF(watch, struct weft_io, watch);
    weft__waker_raise(&io->waker, events, io->options.urgent);
}

static void on_removed(struct weft_watch *watch)
{
    weft__waker_release(&WEFT_CONTAINER_OF(watch, struct weft_io, watch)->waker);
}

static void on_shutdown(struct weft_service *service)
{
    weft__waker_raise(&WEFT_CONTAINER_OF(service, struct weft_io, service)->waker, SHUTDOWN, false);
}

static int on_fork(struct weft_service *service)
{
    struct weft_io *io = WEFT_CONTAINER_OF(service, struct weft_io, service);
    return io->options.on_fork ? io->options.on_fork(io->options.arg) : 0;
}

static int watch(struct weft_io *io, unsigned events)
{
    if (!events && !io->watched)
        return 0;
    int result = weft_poll_watch(loop_of(io)->poll, io->options.fd, events, &io->watch);
    if (!result && !io->watched)
        io->waker.references++;
    io->watched = events && !result;
    return result;
}

static void deliver(struct weft_waker *waker, unsigned bits)
{
    struct weft_io *io = WEFT_CONTAINER_OF(waker, struct weft_io, waker);
    unsigned events = io->watched ? bits & EVENTS : 0;
    if (bits & SHUTDOWN) {
        io->shut_down = true;
        watch(io, 0);
        if (io->options.on_shutdown)
            io->options.on_shutdown(io->options.arg);
    } else if (!io->shut_down && (events || bits & AGAIN)) {
        io->options.on_ready(io->options.arg, events);
    }
}

int weft__io_open_armed(struct weft_strand *strand, const struct weft_io_options *options,
                        unsigned events, struct weft_io **out, struct weft_error *error)
{
    *out = NULL;
    if (options->fd < 0)
        return weft__open_failed(error, -EBADF, "a watch");
    struct weft_io *io = weft_alloc(sizeof *io);
    if (!io)
        return WEFT_NO_MEMORY(error);
    weft__waker_init(&io->waker, strand, deliver);
    io->watch = (struct weft_watch){on_event, on_removed, options->edge};
    io->service = (struct weft_service){.on_shutdown = on_shutdown, .on_fork = on_fork};
    io->options = *options;
    *out = io;              /* A shutdown may call back as soon as the service is listed. */
    io->waker.references++; /* And that callback may close it. */
    int result = watch(io, events);
    if (!result)
        result = weft_context_add(weft_loop_context(loop_of(io)), &io->service);
    if (!result && options->start)
        weft_io_again(io);
    weft__waker_release(&io->waker);
    if (!result)
        return 0;
    *out = NULL;
    watch(io, 0);
    weft__waker_release(&io->waker);
    return weft__open_failed(error, result, "a watch");
}

int weft_io_open(struct weft_strand *strand, const struct weft_io_options *options,
                 struct weft_io **io, struct weft_error *error)
{
    return weft__io_open_armed(strand, options, 0, io, error);
}

static int close_on_strand(void *arg)
{
    struct weft_io *io = arg;
    weft_context_remove(weft_loop_context(loop_of(io)), &io->service);
    watch(io, 0);
    weft_waker_close(&io->waker);
    return 0;
}

void weft_io_close(struct weft_io *io)
{
    if (io)
        weft_strand_call(io->waker.strand, close_on_strand, io);
}

struct want {
    struct weft_io *io;
    unsigned events;
};

static int want_on_strand(void *arg)
{
    const struct want *want = arg;
    return want->events && want->io->shut_down ? -ECANCELED : watch(want->io, want->events);
}

int weft_io_want(struct weft_io *io, unsigned events)
{
    if (events & ~(unsigned)(WEFT_IN | WEFT_PRI | WEFT_OUT))
        return -EINVAL;
    return weft_strand_call(io->waker.strand, want_on_strand, &(struct want){io, events});
}

bool weft__io_insist(struct weft_io *io, unsigned events, const char *what)
{
    int result = io->shut_down ? -ECANCELED : watch(io, events);
    bool refused = result && result != -ECANCELED && result != -ECHILD;
    if (refused && !io->refusal_told)
        weft_log(WEFT_LOG_ERROR, "cannot watch %s, so it is polled for now: %s", what,
                 strerror(-result));
    io->refusal_told = refused;
    if (refused)
        weft_io_again(io);
    return !result;
}

void weft_io_again(struct weft_io *io)
{
    weft__waker_raise(&io->waker, AGAIN, false);
}
