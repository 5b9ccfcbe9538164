/* A descriptor whose readiness is reported on a strand. Every device is built on one. */
#ifndef WEFT_IO_H
#define WEFT_IO_H

#include <stdbool.h>

#include <weft/poll.h>
#include <weft/strand.h>

WEFT_BEGIN_DECLS

struct weft_io;

struct weft_io_options {
    int fd; /* Non-blocking. It stays the caller's, to be closed after weft_io_close(). */
    /* `events` is all that has happened since the last call, and 0 after weft_io_again() alone. */
    void (*on_ready)(void *arg, unsigned events);
    /* Called once, in place of on_ready from then on, if the context is shut down. Optional. */
    void (*on_shutdown)(void *arg);
    /* In a forked child, replaces `fd` by one that the parent does not share. Optional. */
    int (*on_fork)(void *arg);
    void *arg;
    bool edge; /* Stay armed and report edges. A short read means drained, except on WEFT_RDHUP. */
    bool urgent; /* Run the strand before other queued tasks, as a timer needs. */
    bool start;  /* Begin as after weft_io_again(), so that on_ready can do the arming. */
};

/* Nothing is reported until weft_io_want(). -EBADF, -ENOMEM, -ECANCELED or -ECHILD. Any thread. */
WEFT_API int weft_io_open(struct weft_strand *strand, const struct weft_io_options *options,
                          struct weft_io **io, struct weft_error *error);

/* No callback starts after this, and the descriptor may be closed at once. Enters. */
WEFT_API void weft_io_close(struct weft_io *io);

/*
 * Arms the watch for WEFT_IN, WEFT_PRI and WEFT_OUT, or with 0 disarms it. Fails as
 * weft_poll_watch() does, and with -ECANCELED after a shutdown. Enters.
 */
WEFT_API int weft_io_want(struct weft_io *io, unsigned events);

/*
 * Asks for another callback, after the strand's other tasks and, once its time slice is over, after
 * other strands and a poll. Any thread.
 */
WEFT_API void weft_io_again(struct weft_io *io);

WEFT_END_DECLS

#endif
