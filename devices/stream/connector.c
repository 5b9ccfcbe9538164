#include <weft/stream.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/io.h>
#include <weft/timer.h>

#include "devices/device.h"
#include "devices/stream/lookup.h"

enum { DEFAULT_TIMEOUT_MS = 5000 };

struct weft_connector {
    struct weft_connector_options options;
    struct weft_strand *strand;
    struct weft_waker *waker; /* Woken when the endpoints are known. */
    struct weft_timer *timer;
    struct lookup *lookup;
    struct weft_io *io;
    int fd;       /* Of the attempt under way, or -1. */
    size_t tried; /* How many endpoints have failed. */
    bool answered;
    struct address address;
};

static void on_ready(void *arg, unsigned events);

/* Returns the attempt's socket, which is then the caller's. */
static int end_attempt(struct weft_connector *connector)
{
    int fd = connector->fd;
    weft_timer_set(connector->timer, WEFT_NEVER, 0);
    weft_io_close(connector->io);
    connector->io = NULL;
    connector->fd = -1;
    return fd;
}

static void give_up_attempt(struct weft_connector *connector)
{
    int fd = end_attempt(connector);
    if (fd >= 0)
        close(fd);
}

static void answer(struct weft_connector *connector, int fd, const struct weft_error *error)
{
    connector->answered = true;
    connector->options.on_connect(connector->options.arg, fd, error);
}

/* It is the timer's callback, as there is no io while a name is being looked up. */
static void on_shutdown(void *arg)
{
    struct weft_connector *connector = arg;
    give_up_attempt(connector);
    if (!connector->answered)
        answer(connector, -ECANCELED, &(struct weft_error){"the loop is shutting down"});
}

static int begin_attempt(struct weft_connector *connector)
{
    const struct endpoint *endpoint = &connector->address.endpoints[connector->tried];
    connector->fd = weft__endpoint_socket(endpoint);
    if (connector->fd < 0)
        return connector->fd;
    if (connect(connector->fd, &endpoint->any, endpoint->size) < 0 && errno != EINPROGRESS)
        return -errno;
    struct weft_io_options io = {.fd = connector->fd, .on_ready = on_ready, .arg = connector};
    int status = weft_io_open(connector->strand, &io, &connector->io, NULL);
    if (status == 0)
        status = weft_io_want(connector->io, WEFT_OUT);
    if (status == 0)
        status = weft_timer_set(connector->timer,
                                weft_now_ns() + connector->options.timeout_ms * WEFT_MS, 0);
    return status;
}

/* Goes on to the next endpoint or, after the last, gives up. */
static void attempt_failed(struct weft_connector *connector, int status)
{
    do {
        give_up_attempt(connector);
    } while (++connector->tried < connector->address.count &&
             (status = begin_attempt(connector)) < 0);
    if (status == 0)
        return;
    char text[MAX_ADDRESS_TEXT];
    weft__endpoint_format(&connector->address.endpoints[connector->tried - 1], text);
    struct weft_error error;
    weft_error_set(&error, "cannot connect to %s: %s", text, strerror(-status));
    answer(connector, status, &error);
}

static void on_ready(void *arg, unsigned events)
{
    (void)events;
    struct weft_connector *connector = arg;
    int error = weft__socket_error(connector->fd);
    if (error)
        attempt_failed(connector, -error);
    else
        answer(connector, end_attempt(connector), NULL);
}

static void on_timeout(void *arg, uint64_t overruns)
{
    (void)overruns;
    attempt_failed(arg, -ETIMEDOUT);
}

static void on_endpoints_known(void *arg)
{
    struct weft_connector *connector = arg;
    if (connector->answered)
        return;
    struct weft_error error;
    int status =
        connector->lookup ? weft__lookup_result(connector->lookup, &connector->address, &error) : 0;
    if (status < 0) {
        answer(connector, status, &error);
        return;
    }
    status = begin_attempt(connector);
    if (status < 0)
        attempt_failed(connector, status);
}

static int close_on_strand(void *arg)
{
    struct weft_connector *connector = arg;
    weft__lookup_close(connector->lookup);
    weft_waker_close(connector->waker);
    weft_timer_close(connector->timer);
    weft_io_close(connector->io);
    if (connector->fd >= 0)
        close(connector->fd);
    weft_free(connector);
    return 0;
}

static int start(struct weft_connector *connector, struct weft_error *error)
{
    struct weft_timer_options timer = {
        .on_expire = on_timeout, .arg = connector, .on_shutdown = on_shutdown};
    int status = weft__address_parse(connector->options.address, &connector->address, error);
    if (status == 0)
        status = weft_timer_open(connector->strand, &timer, &connector->timer, error);
    if (status == 0)
        status = weft_waker_open(connector->strand, on_endpoints_known, connector,
                                 &connector->waker, error);
    if (status < 0)
        return status;
    if (connector->address.count == 0)
        return weft__lookup_open(&connector->address, connector->waker, &connector->lookup, error);
    weft_waker_wake(connector->waker);
    return 0;
}

struct open_call {
    struct weft_strand *strand;
    const struct weft_connector_options *options;
    struct weft_connector **connector;
    struct weft_error *error;
};

static int open_on_strand(void *arg)
{
    const struct open_call *call = arg;
    struct weft_connector *connector = weft_alloc(sizeof *connector);
    if (!connector)
        return WEFT_NO_MEMORY(call->error);
    connector->options = *call->options;
    if (!connector->options.timeout_ms)
        connector->options.timeout_ms = DEFAULT_TIMEOUT_MS;
    connector->strand = call->strand;
    connector->fd = -1;
    int status = start(connector, call->error);
    if (status < 0)
        close_on_strand(connector);
    else
        *call->connector = connector;
    return status;
}

int weft_connector_open(struct weft_strand *strand, const struct weft_connector_options *options,
                        struct weft_connector **connector, struct weft_error *error)
{
    *connector = NULL;
    return weft__open_on(strand, open_on_strand,
                         &(struct open_call){strand, options, connector, error}, "a connector",
                         error);
}

void weft_connector_close(struct weft_connector *connector)
{
    if (connector)
        weft_strand_call(connector->strand, close_on_strand, connector);
}
