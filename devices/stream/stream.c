#include <weft/stream.h>

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/io.h>

#include "devices/device.h"
#include "devices/stream/buffer.h"

enum {
    DEFAULT_MAX_PENDING = 256 * 1024,
    READS_PER_TURN = 4, /* Then other tasks go first. */
};

struct weft_stream {
    struct weft_stream_options options;
    struct weft_strand *strand;
    struct weft_io *io;
    struct buffer pending;
    unsigned armed;
    int error;     /* What broke the connection. */
    bool readable; /* No read has met EAGAIN since the last edge. */
    bool paused;
    bool peer_ended;
    bool shut_down;
    bool error_told;
    bool in_callback;
    bool closed; /* From a callback, after which on_ready() frees it. */
};

static void note_error(struct weft_stream *stream, int error)
{
    if (!stream->error)
        stream->error = error;
    weft__buffer_clear(&stream->pending);
}

/* Room to write is watched only while bytes wait, as a Unix socket reports it after every read. */
static void arm(struct weft_stream *stream)
{
    unsigned events = WEFT_IN | (stream->pending.size > 0 ? WEFT_OUT : 0);
    if (events == stream->armed)
        return;
    stream->armed = events;
    int status = weft_io_want(stream->io, events);
    if (status < 0)
        note_error(stream, status);
}

/* Returns how much the socket took before it was full or broke. */
static size_t send_some(struct weft_stream *stream, const char *data, size_t size)
{
    size_t sent = 0;
    while (sent < size) {
        ssize_t count = send(stream->options.fd, data + sent, size - sent, MSG_NOSIGNAL);
        if (count < 0) {
            if (errno != EAGAIN)
                note_error(stream, -errno);
            break;
        }
        sent += (size_t)count;
    }
    return sent;
}

static void write_pending(struct weft_stream *stream)
{
    struct buffer *pending = &stream->pending;
    size_t sent = send_some(stream, weft__buffer_data(pending), pending->size);
    if (stream->error)
        return;
    weft__buffer_consume(pending, sent);
    if (pending->size > 0)
        return;
    if (stream->shut_down)
        shutdown(stream->options.fd, SHUT_WR);
    if (stream->options.on_drained)
        stream->options.on_drained(stream->options.arg);
}

static bool wants_to_read(const struct weft_stream *stream)
{
    return stream->readable && (!stream->paused || stream->error) && !stream->peer_ended &&
           !stream->closed;
}

/* A short read does not end the reading: the peer's FIN may have come with the same edge. */
static void read_chunk(struct weft_stream *stream)
{
    /* Nothing more may come, or a peer that goes on sending would put the error off for ever. */
    if (stream->error)
        shutdown(stream->options.fd, SHUT_RDWR);
    char chunk[WEFT_STREAM_CHUNK];
    ssize_t count = recv(stream->options.fd, chunk, sizeof chunk, 0);
    if (count > 0) {
        stream->options.on_data(stream->options.arg, chunk, (size_t)count);
        return;
    }
    stream->readable = false;
    if (count < 0 && errno != EAGAIN) {
        note_error(stream, -errno);
    } else if (count == 0 && !stream->error) {
        stream->peer_ended = true;
        stream->options.on_end(stream->options.arg, 0);
    }
}

static void tell_error(struct weft_stream *stream)
{
    stream->error_told = true;
    stream->options.on_end(stream->options.arg, stream->error);
}

/* What the peer sent before the connection broke is delivered ahead of the error. */
static void serve(struct weft_stream *stream, unsigned events)
{
    int error = events & WEFT_ERR ? weft__socket_error(stream->options.fd) : 0;
    if (error)
        note_error(stream, -error);
    if (events & (WEFT_IN | WEFT_ERR | WEFT_HUP) || stream->error)
        stream->readable = true;
    if (stream->pending.size > 0 && events & (WEFT_OUT | WEFT_HUP))
        write_pending(stream);
    for (int i = 0; i < READS_PER_TURN && wants_to_read(stream); i++)
        read_chunk(stream);
    if (stream->closed)
        return;
    arm(stream);
    if (wants_to_read(stream))
        weft_io_again(stream->io);
    else if (stream->error)
        tell_error(stream);
}

static void on_ready(void *arg, unsigned events)
{
    struct weft_stream *stream = arg;
    if (stream->error_told)
        return;
    stream->in_callback = true;
    serve(stream, events);
    stream->in_callback = false;
    if (stream->closed)
        weft_free(stream);
}

static void on_shutdown(void *arg)
{
    struct weft_stream *stream = arg;
    note_error(stream, -ECANCELED);
    if (!stream->error_told)
        tell_error(stream);
}

int weft_stream_open(struct weft_strand *strand, const struct weft_stream_options *options,
                     struct weft_stream **stream, struct weft_error *error)
{
    *stream = NULL;
    struct weft_stream *made = weft_alloc(sizeof *made);
    if (!made) {
        close(options->fd);
        return WEFT_NO_MEMORY(error);
    }
    made->options = *options;
    if (!options->max_pending)
        made->options.max_pending = DEFAULT_MAX_PENDING;
    made->strand = strand;
    *stream = made; /* Callbacks may begin, and close it, before this returns. */
    struct weft_io_options io = {.fd = options->fd,
                                 .on_ready = on_ready,
                                 .on_shutdown = on_shutdown,
                                 .arg = made,
                                 .edge = true,
                                 .start = true};
    int status = weft_io_open(strand, &io, &made->io, error);
    if (status < 0) {
        *stream = NULL;
        close(options->fd);
        weft_free(made);
    }
    return status;
}

static int close_on_strand(void *arg)
{
    struct weft_stream *stream = arg;
    weft_io_close(stream->io);
    close(stream->options.fd);
    weft__buffer_clear(&stream->pending);
    stream->closed = true;
    if (!stream->in_callback)
        weft_free(stream);
    return 0;
}

void weft_stream_close(struct weft_stream *stream)
{
    if (stream)
        weft_strand_call(stream->strand, close_on_strand, stream);
}

struct write_call {
    struct weft_stream *stream;
    const char *data;
    size_t size;
};

static int write_on_strand(void *arg)
{
    const struct write_call *call = arg;
    struct weft_stream *stream = call->stream;
    if (stream->error)
        return stream->error;
    if (stream->shut_down)
        return -EPIPE;
    if (call->size > stream->options.max_pending - stream->pending.size)
        return -ENOBUFS;
    size_t sent = stream->pending.size == 0 ? send_some(stream, call->data, call->size) : 0;
    if (sent < call->size && !stream->error) {
        if (weft__buffer_append(&stream->pending, call->data + sent, call->size - sent) < 0)
            note_error(stream, -ENOMEM);
        arm(stream);
    }
    if (stream->error)
        weft_io_again(stream->io);
    return stream->error;
}

int weft_stream_write(struct weft_stream *stream, const void *data, size_t size)
{
    return weft_strand_call(stream->strand, write_on_strand,
                            &(struct write_call){stream, data, size});
}

size_t weft_stream_pending(const struct weft_stream *stream)
{
    return stream->pending.size;
}

bool weft_stream_read(struct weft_stream *stream)
{
    stream->readable = !stream->error;
    stream->in_callback = true;
    if (wants_to_read(stream))
        read_chunk(stream);
    stream->in_callback = false;
    bool more = wants_to_read(stream);
    if (stream->closed)
        weft_free(stream);
    else if (stream->error)
        weft_io_again(stream->io);
    return more;
}

void weft_stream_pause(struct weft_stream *stream, bool paused)
{
    bool resumed = stream->paused && !paused;
    stream->paused = paused;
    if (resumed && wants_to_read(stream))
        weft_io_again(stream->io);
}

void weft_stream_shutdown(struct weft_stream *stream)
{
    stream->shut_down = true;
    if (stream->pending.size == 0)
        shutdown(stream->options.fd, SHUT_WR);
}
