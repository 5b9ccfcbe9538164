#include <weft/stream.h>

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/io.h>
#include <weft/timer.h>

#include "devices/device.h"
#include "devices/stream/address.h"

enum { FIRST_PAUSE_MS = 1, LONGEST_PAUSE_MS = 128 };

struct weft_acceptor {
    struct weft_acceptor_options options;
    struct weft_strand *strand;
    struct weft_io *io;
    struct weft_timer *timer; /* Opened in advance: in trouble there may be no descriptor left. */
    int fd;
    unsigned pause_ms; /* 0 while all is well. */
    struct endpoint endpoint;
    struct stat file; /* The socket file that it made, or zeros. */
    char address[MAX_ADDRESS_TEXT];
};

/* The connection may still be waiting, so trying again at once would spin. */
static void back_off(struct weft_acceptor *acceptor, int status)
{
    bool first = acceptor->pause_ms == 0;
    if (acceptor->pause_ms < LONGEST_PAUSE_MS)
        acceptor->pause_ms = first ? FIRST_PAUSE_MS : acceptor->pause_ms * 2;
    weft_timer_set(acceptor->timer, weft_now_ns() + acceptor->pause_ms * WEFT_MS, 0);
    if (!first)
        return;
    if (acceptor->options.on_trouble)
        acceptor->options.on_trouble(acceptor->options.arg, status);
    else
        weft_log(WEFT_LOG_WARNING, "cannot accept a connection on %s for now: %s",
                 acceptor->address, strerror(-status));
}

static void on_pause_over(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct weft_acceptor *acceptor = arg;
    int status = weft_io_want(acceptor->io, WEFT_IN);
    if (status < 0)
        back_off(acceptor, status);
}

/* One connection a turn, with the callback last, so that it may close the acceptor. */
static void on_ready(void *arg, unsigned events)
{
    (void)events;
    struct weft_acceptor *acceptor = arg;
    int fd = accept4(acceptor->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        acceptor->pause_ms = 0;
        weft_io_again(acceptor->io);
        acceptor->options.on_accept(acceptor->options.arg, fd);
        return;
    }
    int status = errno == EAGAIN ? weft_io_want(acceptor->io, WEFT_IN) : -errno;
    if (status < 0)
        back_off(acceptor, status);
}

/* Removes the file in the way if it is a socket on which nobody listens. */
static int remove_stale_socket(const struct endpoint *endpoint)
{
    struct stat file;
    if (lstat(endpoint->local.sun_path, &file) < 0)
        return 0;
    if (!S_ISSOCK(file.st_mode))
        return -EEXIST;
    int probe = weft__endpoint_socket(endpoint);
    if (probe < 0)
        return probe;
    bool stale = connect(probe, &endpoint->any, endpoint->size) < 0 && errno == ECONNREFUSED;
    close(probe);
    if (!stale)
        return -EADDRINUSE;
    return unlink(endpoint->local.sun_path) < 0 ? -errno : 0;
}

/* The file takes its mode from the socket, so there is no moment at which others may connect. */
static int bind_file(struct weft_acceptor *acceptor)
{
    const struct endpoint *endpoint = &acceptor->endpoint;
    int status = remove_stale_socket(endpoint);
    if (status < 0)
        return status;
    if (fchmod(acceptor->fd, S_IRUSR | S_IWUSR) < 0 ||
        bind(acceptor->fd, &endpoint->any, endpoint->size) < 0 ||
        lstat(endpoint->local.sun_path, &acceptor->file) < 0)
        return -errno;
    return 0;
}

static int bind_port(struct weft_acceptor *acceptor)
{
    struct endpoint *endpoint = &acceptor->endpoint;
    if (bind(acceptor->fd, &endpoint->any, endpoint->size) < 0 ||
        getsockname(acceptor->fd, &endpoint->any, &endpoint->size) < 0)
        return -errno;
    return 0;
}

static const char *explain(int status)
{
    if (status == -EADDRINUSE)
        return "another program listens there; stop it or choose another address";
    if (status == -EEXIST)
        return "a file that is no socket is in the way; choose another path";
    return strerror(-status);
}

static int start_listening(struct weft_acceptor *acceptor, struct weft_error *error)
{
    int status = acceptor->fd = weft__endpoint_socket(&acceptor->endpoint);
    if (status >= 0)
        status =
            acceptor->endpoint.any.sa_family == AF_UNIX ? bind_file(acceptor) : bind_port(acceptor);
    if (status >= 0 && listen(acceptor->fd, SOMAXCONN) < 0)
        status = -errno;
    weft__endpoint_format(&acceptor->endpoint, acceptor->address);
    if (status < 0)
        return WEFT_FAIL(error, status, "cannot listen on %s: %s", acceptor->address,
                         explain(status));
    return 0;
}

static int find_endpoint(const char *text, struct endpoint *endpoint, struct weft_error *error)
{
    struct address address;
    int status = weft__address_parse(text, &address, error);
    if (status == 0 && address.count == 0)
        status = weft_in_loop() ? WEFT_FAIL(error, -EDEADLK,
                                            "looking up '%s' would block the loop: give a number "
                                            "or listen from an application thread",
                                            address.host)
                                : weft__address_look_up(&address, error);
    *endpoint = address.endpoints[0];
    return status;
}

static void remove_own_file(const struct weft_acceptor *acceptor)
{
    const char *path = acceptor->endpoint.local.sun_path;
    struct stat file;
    if (acceptor->file.st_ino && lstat(path, &file) == 0 && file.st_ino == acceptor->file.st_ino &&
        file.st_dev == acceptor->file.st_dev)
        unlink(path);
}

/* Whoever waits to be accepted, or comes later, is refused rather than left hanging. */
static void stop_listening(void *arg)
{
    struct weft_acceptor *acceptor = arg;
    if (acceptor->fd < 0)
        return;
    remove_own_file(acceptor);
    close(acceptor->fd);
    acceptor->fd = -1;
}

static int close_on_strand(void *arg)
{
    struct weft_acceptor *acceptor = arg;
    weft_io_close(acceptor->io);
    weft_timer_close(acceptor->timer);
    stop_listening(acceptor);
    weft_free(acceptor);
    return 0;
}

struct open_call {
    struct weft_strand *strand;
    const struct weft_acceptor_options *options;
    struct weft_acceptor **acceptor;
    struct weft_error *error;
    struct endpoint endpoint;
};

static int open_on_strand(void *arg)
{
    const struct open_call *call = arg;
    struct weft_acceptor *acceptor = weft_alloc(sizeof *acceptor);
    if (!acceptor)
        return WEFT_NO_MEMORY(call->error);
    acceptor->options = *call->options;
    acceptor->strand = call->strand;
    acceptor->endpoint = call->endpoint;
    int status = start_listening(acceptor, call->error);
    struct weft_timer_options timer = {.on_expire = on_pause_over, .arg = acceptor};
    struct weft_io_options io = {.fd = acceptor->fd,
                                 .on_ready = on_ready,
                                 .on_shutdown = stop_listening,
                                 .arg = acceptor,
                                 .start = true};
    if (status == 0)
        status = weft_timer_open(call->strand, &timer, &acceptor->timer, call->error);
    if (status == 0)
        status = weft_io_open(call->strand, &io, &acceptor->io, call->error);
    if (status < 0)
        close_on_strand(acceptor);
    else
        *call->acceptor = acceptor;
    return status;
}

int weft_acceptor_open(struct weft_strand *strand, const struct weft_acceptor_options *options,
                       struct weft_acceptor **acceptor, struct weft_error *error)
{
    *acceptor = NULL;
    struct open_call call = {
        .strand = strand, .options = options, .acceptor = acceptor, .error = error};
    int status = find_endpoint(options->address, &call.endpoint, error);
    return status < 0 ? status : weft__open_on(strand, open_on_strand, &call, "an acceptor", error);
}

void weft_acceptor_close(struct weft_acceptor *acceptor)
{
    if (acceptor)
        weft_strand_call(acceptor->strand, close_on_strand, acceptor);
}

const char *weft_acceptor_address(const struct weft_acceptor *acceptor)
{
    return acceptor->address;
}
