/* A SocketCAN interface, followed by name through going down, being unplugged and coming back. */
#include <errno.h>
#include <linux/can.h>
#include <linux/can/raw.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/alloc.h>

#include "devices/can/link_watch.h"
#include "devices/can/socket.h"
#include "devices/device.h"

_Static_assert(sizeof(struct weft_can_filter) == sizeof(struct can_filter),
               "filters go to the kernel as they are");

/* Some thousands of frames. The kernel cuts it down to net.core.rmem_max. */
enum { RECEIVE_BUFFER_SIZE = 2 << 20 };

struct socketcan {
    struct frame_socket socket;
    struct link_watch watch;
    int index; /* Of the interface that the socket is bound to. */
    bool warned;
    bool failure_told;
};

static bool set_options(int fd, const struct weft_can_options *options)
{
    /* The kernel's filters would hide confirmations, so then the channel's must do alone. */
    if (options->filter_count > 0 && !options->confirm &&
        setsockopt(fd, SOL_CAN_RAW, CAN_RAW_FILTER, options->filters,
                   (socklen_t)(options->filter_count * sizeof *options->filters)) < 0)
        return false;
    /* With the least send buffer, frames wait in our queue, where they can pass and expire. */
    return weft__socket_set(fd, SOL_SOCKET, SO_SNDBUF, 0) &&
           weft__socket_set(fd, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER_SIZE) &&
           weft__socket_set(fd, SOL_CAN_RAW, CAN_RAW_FD_FRAMES, 1) &&
           weft__socket_set(fd, SOL_CAN_RAW, CAN_RAW_ERR_FILTER, CAN_ERR_MASK) &&
           weft__socket_set(fd, SOL_CAN_RAW, CAN_RAW_RECV_OWN_MSGS, options->confirm);
}

static int new_socket(const char *name, struct weft_error *error)
{
    int fd = socket(AF_CAN, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, CAN_RAW);
    if (fd >= 0)
        return fd;
    int cause = errno;
    if (cause == EAFNOSUPPORT || cause == EPROTONOSUPPORT)
        return WEFT_FAIL(error, -EAFNOSUPPORT,
                         "%s: this kernel has no CAN support: run \"modprobe can-raw\", or use "
                         "virtual:NAME, which needs none",
                         name);
    return WEFT_FAIL(error, -cause, "%s: cannot open a CAN socket: %s", name, strerror(cause));
}

/* A socket does not follow its interface's name, so each new interface gets a new one. */
static int attach(struct socketcan *self, const struct link *link, struct weft_error *error)
{
    const struct transport_request *request = &self->socket.request;
    int fd = new_socket(request->name, error);
    if (fd < 0)
        return fd;
    struct sockaddr_can address = {.can_family = AF_CAN, .can_ifindex = link->index};
    if (!set_options(fd, request->options) ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        int cause = errno;
        close(fd);
        return WEFT_FAIL(error, -cause, "%s: cannot open it: %s", request->name, strerror(cause));
    }
    self->index = link->index;
    self->socket.transport.behind = false;
    weft__link_drops_follow(&self->socket.link_drops, link);
    return weft__frame_socket_attach(&self->socket, fd, error);
}

/* The way back from either state comes as news from netlink. */
static bool on_error(struct frame_socket *socket, int error)
{
    if (error == ENETDOWN) {
        /* An unread bus-off from before would otherwise outlast the restart that ended it. */
        socket->transport.behind = true;
        weft_io_again(socket->io);
        weft__can_set_state(socket->request.can, WEFT_CAN_DOWN);
    } else if (error == ENODEV || error == ENXIO) {
        WEFT_CONTAINER_OF(socket, struct socketcan, socket)->index = 0;
        weft__can_set_state(socket->request.can, WEFT_CAN_ABSENT);
    } else {
        return false;
    }
    return true;
}

static int follow_link(struct socketcan *self, const struct link *link, struct weft_error *error)
{
    struct weft_can *can = self->socket.request.can;
    enum weft_can_state state = link->status.state;
    /* An unread error would fail the next write, although the link may be back by then. */
    if (self->socket.io)
        on_error(&self->socket, weft__socket_error(self->socket.fd));
    if (self->socket.io && (state == WEFT_CAN_ABSENT || link->index != self->index)) {
        weft__frame_socket_give_up(&self->socket);
        weft__frame_socket_detach(&self->socket);
        weft__can_set_state(can, WEFT_CAN_ABSENT);
    }
    if (!self->socket.io && state != WEFT_CAN_ABSENT) {
        int result = attach(self, link, error);
        if (result < 0)
            return result;
        weft__socket_error(
            self->socket.fd); /* Binding to an interface that is down leaves ENETDOWN. */
    }
    weft__can_set_bit_rate(can, link->status.bit_rate);
    weft__can_set_state(can, state);
    if (link->status.physical && state != WEFT_CAN_DOWN && state != WEFT_CAN_ABSENT &&
        link->status.restart_ms == 0 && !self->warned) {
        self->warned = true;
        weft_log(WEFT_LOG_WARNING,
                 "%s will stay off the bus after bus-off, because its restart-ms is 0: while it is "
                 "down, run \"ip link set %s type can restart-ms 100\"",
                 link->name, link->name);
    }
    return 0;
}

static void on_news(void *arg)
{
    struct socketcan *self = arg;
    struct link link;
    struct weft_error error;
    if (!weft__link_watch_take(&self->watch, &link))
        return;
    int result = follow_link(self, &link, &error);
    bool failed = result < 0 && result != -ENODEV; /* Else it has gone again already. */
    if (failed && !self->failure_told)
        weft_log(WEFT_LOG_ERROR, "%s", error.message);
    self->failure_told = failed;
    if (failed)
        weft__link_watch_repeat(&self->watch);
}

static void close_socketcan(struct transport *transport)
{
    struct socketcan *self = WEFT_CONTAINER_OF(transport, struct socketcan, socket.transport);
    weft__group_leave(&self->watch.member);
    weft__group_leave(&self->socket.link_drops.member);
    weft_waker_close(self->watch.waker);
    weft__frame_socket_detach(&self->socket);
    weft_free(self);
}

static int start(struct socketcan *self, struct weft_error *error)
{
    const struct transport_request *request = &self->socket.request;
    struct weft_loop *loop = weft_strand_loop(request->strand);
    int result = weft_waker_open(request->strand, on_news, self, &self->watch.waker, error);
    if (result == 0)
        result = weft__link_drops_start(loop, &self->socket.link_drops, error);
    /* Listen first and ask then, so that no change falls between the two. */
    if (result == 0)
        result = weft__link_watch_start(loop, &self->watch, error);
    if (result < 0)
        return result;
    struct link link;
    result = weft__link_query(request->name, &link, error);
    if (result < 0 && (result != -ENODEV || !request->options->wait_for_link))
        return result;
    weft__link_watch_expect(&self->watch, link.index);
    return follow_link(self, &link, error);
}

int weft__socketcan_open(const struct transport_request *request, struct transport **transport,
                         struct weft_error *error)
{
    int result = weft__link_check_name(request->name, error);
    if (result < 0)
        return result;
    /* On a kernel without CAN, "no such interface" would mislead and waiting would never end. */
    int probe = new_socket(request->name, error);
    if (probe < 0)
        return probe;
    close(probe);

    struct socketcan *self = weft_alloc(sizeof *self);
    if (!self)
        return WEFT_NO_MEMORY(error);
    weft__frame_socket_init(&self->socket, request);
    self->socket.transport.close = close_socketcan;
    self->socket.transport.confirms = true;
    self->socket.on_error = on_error;
    self->socket.drops_frames = true;
    self->socket.link_drops.can = request->can;
    self->watch.name = request->name;
    result = start(self, error);
    if (result < 0)
        close_socketcan(&self->socket.transport);
    else
        *transport = &self->socket.transport;
    return result;
}
