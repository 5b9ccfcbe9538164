/*
 * TCP and Unix streams, and the acceptor and connector that make their sockets. An address is one
 * of
 *
 *   PORT       on loopback (127.0.0.1)
 *   HOST:PORT  a name, an IPv4 address, or an IPv6 address in brackets
 *   unix:PATH  a socket file
 */
#ifndef WEFT_STREAM_H
#define WEFT_STREAM_H

#include <stdbool.h>
#include <stddef.h>

#include <weft/strand.h>

WEFT_BEGIN_DECLS

struct weft_stream;
struct weft_acceptor;
struct weft_connector;

enum { WEFT_STREAM_CHUNK = 16384 };

struct weft_stream_options {
    int fd; /* A connected, non-blocking socket. It is the stream's, even if opening fails. */
    /* Up to WEFT_STREAM_CHUNK bytes, valid during the call. */
    void (*on_data)(void *arg, const char *data, size_t size);
    /* The pending list has emptied after bytes had to wait in it. Optional. */
    void (*on_drained)(void *arg);
    /*
     * With 0, the peer has sent all that it will, and may still be written to. With a negative
     * errno, which may follow that, the connection is broken and only closing is left.
     */
    void (*on_end)(void *arg, int status);
    void *arg;
    size_t max_pending; /* Bytes that may wait to be written. Default: 256 KiB. */
};

/* `*stream` is set before the first callback. Fails as weft_io_open() does. Any thread. */
WEFT_API int weft_stream_open(struct weft_strand *strand, const struct weft_stream_options *options,
                              struct weft_stream **stream, struct weft_error *error);

/*
 * Drops what is pending and, if the peer is still sending over TCP, what the kernel has yet to
 * send. To deliver everything, shut it down, and close once `on_end` has come and nothing is
 * pending. Enters.
 */
WEFT_API void weft_stream_close(struct weft_stream *stream);

/*
 * Writes at once what the socket takes, and copies the rest to the pending list. -ENOBUFS, with
 * nothing written, if `size` more bytes would not fit there; -EPIPE after a shutdown; or the error
 * that broke the connection, which `on_end` reports too. It never calls back and never raises
 * SIGPIPE. Enters.
 */
WEFT_API int weft_stream_write(struct weft_stream *stream, const void *data, size_t size);

/* How many bytes wait to be written. On strand. */
WEFT_API size_t weft_stream_pending(const struct weft_stream *stream);

/*
 * Reads one chunk now, without waiting for the loop to notice it, and passes it on. Returns whether
 * more may be waiting. On strand, but not from the stream's callbacks.
 */
WEFT_API bool weft_stream_read(struct weft_stream *stream);

/*
 * Stops or resumes reading, so that the kernel holds a fast sender back. If the connection breaks,
 * what had arrived is passed on all the same, ahead of the error. On strand.
 */
WEFT_API void weft_stream_pause(struct weft_stream *stream, bool paused);

/* Ends the sending half once what is pending has been written. Reading goes on. On strand. */
WEFT_API void weft_stream_shutdown(struct weft_stream *stream);

struct weft_acceptor_options {
    const char *address; /* Port 0 takes any free port. */
    /* A new connection's socket, for the callee to open a stream on, on any strand, or to close. */
    void (*on_accept)(void *arg, int fd);
    /* Accepting has begun to fail, as with -EMFILE, and will be tried again. Optional. */
    void (*on_trouble)(void *arg, int status);
    void *arg;
};

/*
 * Listens until it is closed or the context is shut down. -EINVAL for a malformed address. A socket
 * file is its owner's alone, and replaces a stale socket but nothing else (-EADDRINUSE, -EEXIST). A
 * host name is looked up by the calling thread, so a loop thread gets -EDEADLK for one. Enters.
 */
WEFT_API int weft_acceptor_open(struct weft_strand *strand,
                                const struct weft_acceptor_options *options,
                                struct weft_acceptor **acceptor, struct weft_error *error);

/* Removes its socket file. Connections stay open. Enters. */
WEFT_API void weft_acceptor_close(struct weft_acceptor *acceptor);

/* Where it listens, as "127.0.0.1:29536" or "unix:PATH". Valid until it closes. Any thread. */
WEFT_API const char *weft_acceptor_address(const struct weft_acceptor *acceptor);

struct weft_connector_options {
    const char *address;
    /* Called once: with a socket that is the callee's, or with a negative errno and its cause. */
    void (*on_connect)(void *arg, int fd, const struct weft_error *error);
    void *arg;
    unsigned timeout_ms; /* For each of the host's addresses. Default: 5000. */
};

/*
 * Connects to the first of the host's addresses that answers. A name is looked up on a thread of
 * its own. -EINVAL for a malformed address. Enters.
 */
WEFT_API int weft_connector_open(struct weft_strand *strand,
                                 const struct weft_connector_options *options,
                                 struct weft_connector **connector, struct weft_error *error);

/* Needed after `on_connect` too. Before it, the attempt is given up without a call. Enters. */
WEFT_API void weft_connector_close(struct weft_connector *connector);

WEFT_END_DECLS

#endif
