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

/* How long until the kernel is asked about the link, where it would not tell by itself. */
#define ASK_IN_BUS_OFF_NS (100 * WEFT_MS)
#define ASK_AFTER_FAILURE_NS (250 * WEFT_MS)
#define ASK_RARELY_NS WEFT_SECOND

struct socketcan {
    struct frame_socket socket;
    struct echoes echoes;
    struct link_watch watch;
    struct weft_timer *asker;
    struct link link; /* As last described. */
    enum weft_can_state state;
    int index; /* Of the interface that the socket is bound to. */
    bool warned;
    bool failure_told;
};

/* With the least send buffer, frames wait in our queue, where they can pass and expire. */
static bool prepare_sending(int fd)
{
    return weft__socket_set(fd, SOL_SOCKET, SO_SNDBUF, 0) &&
           weft__socket_set(fd, SOL_CAN_RAW, CAN_RAW_FD_FRAMES, 1);
}

static bool prepare_receiving(int fd, const struct weft_can_options *options)
{
    if (options->filter_count > 0 &&
        setsockopt(fd, SOL_CAN_RAW, CAN_RAW_FILTER, options->filters,
                   (socklen_t)(options->filter_count * sizeof *options->filters)) < 0)
        return false;
    return weft__socket_set(fd, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER_SIZE) &&
           weft__socket_set(fd, SOL_CAN_RAW, CAN_RAW_ERR_FILTER, CAN_ERR_MASK);
}

/* The kernel's filters would hide echoes, so the channel's must do alone from the first write. */
static bool pass_echoes(int fd, const struct weft_can_options *options)
{
    static const struct can_filter everything;
    if (options->filter_count > 0 &&
        setsockopt(fd, SOL_CAN_RAW, CAN_RAW_FILTER, &everything, sizeof everything) < 0)
        return false;
    return weft__socket_set(fd, SOL_CAN_RAW, CAN_RAW_RECV_OWN_MSGS, 1);
}

static bool ask_for_echoes(struct socketcan *self)
{
    struct frame_socket *socket = &self->socket;
    if (!(socket->ring ? weft__packet_ring_pass_echoes(socket->ring)
                       : pass_echoes(socket->fd, socket->request.options)))
        return false;
    socket->echoes = &self->echoes;
    return true;
}

static int write_frames(struct transport *transport, const struct weft_frame *frames, size_t count)
{
    struct socketcan *self = WEFT_CONTAINER_OF(transport, struct socketcan, socket.transport);
    if (!self->socket.io)
        return -ENETDOWN;
    bool followed = self->echoes.kind != ECHO_NEEDLESS;
    if (!self->socket.echoes && (followed || self->socket.request.options->confirm) &&
        !ask_for_echoes(self))
        return -ENOBUFS;
    transport->shows_echoes = followed;
    return followed ? weft__echoes_write(&self->echoes, frames, count)
                    : weft__frame_socket_write(&self->socket, frames, count);
}

static int set_quiet(struct transport *transport, const uint32_t *ids, size_t count)
{
    struct socketcan *self = WEFT_CONTAINER_OF(transport, struct socketcan, socket.transport);
    return weft__bell_set_quiet(&self->socket, self->index, ids, count);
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

/*
 * An adapter that echoes a frame before it is sent is known to reach the bus only by frames from
 * the wire. A ring cannot tell those from what other programs of this machine send.
 */
static bool suits_ring(const struct link *link)
{
    return !link->status.physical || link->echo == ECHO_SENT;
}

/* Makes either the ring or the CAN socket `fd` receive from the interface. */
static bool choose_path(struct frame_socket *socket, int fd, const struct link *link)
{
    struct packet_ring *ring = socket->request.ring;
    bool bound = ring && suits_ring(link) && weft__packet_ring_bind(ring, link->index, fd);
    socket->ring = bound ? ring : NULL;
    weft__can_set_ring(socket->request.can, socket->ring);
    return socket->ring ? setsockopt(fd, SOL_CAN_RAW, CAN_RAW_FILTER, NULL, 0) == 0
                        : prepare_receiving(fd, socket->request.options);
}

/* A socket does not follow its interface's name, so each new interface gets a new one. */
static int attach(struct socketcan *self, const struct link *link, struct weft_error *error)
{
    const struct transport_request *request = &self->socket.request;
    int fd = new_socket(request->name, error);
    if (fd < 0)
        return fd;
    struct sockaddr_can address = {.can_family = AF_CAN, .can_ifindex = link->index};
    if (!prepare_sending(fd) || !choose_path(&self->socket, fd, link) ||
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

static void ask_in(struct socketcan *self, int64_t delay_ns)
{
    weft_timer_set(self->asker, weft_now_ns() + delay_ns, 0);
}

static void warn_of_bus_off(struct socketcan *self)
{
    const char *name = self->socket.request.name;
    const struct link *link = &self->link;
    if (self->warned || !link->status.physical || link->status.restart_ms > 0 ||
        self->state == WEFT_CAN_DOWN || self->state == WEFT_CAN_ABSENT)
        return;
    self->warned = link->restartable || self->state == WEFT_CAN_BUS_OFF;
    if (link->restartable)
        weft_log(WEFT_LOG_WARNING,
                 "%s will stay off the bus after bus-off, because its restart-ms is 0: while it is "
                 "down, run \"ip link set %s type can restart-ms 100\"",
                 name, name);
    else if (self->warned)
        weft_log(WEFT_LOG_WARNING,
                 "%s is bus-off, and its driver cannot restart it: unless the adapter does, run "
                 "\"ip link set %s down; ip link set %s up\"",
                 name, name, name);
}

/* An MCP2515 recovers with neither a netlink message nor an error frame that a socket can get. */
static void set_state(struct socketcan *self, enum weft_can_state state)
{
    bool physical = self->link.status.physical;
    if (state != self->state)
        weft__echoes_set_state(&self->echoes, state);
    if (self->state == WEFT_CAN_BUS_OFF)
        weft_timer_set(self->asker, WEFT_NEVER, 0);
    self->state = state;
    weft__can_set_state(self->socket.request.can, state);
    warn_of_bus_off(self);
    if (state == WEFT_CAN_BUS_OFF)
        ask_in(self, physical ? ASK_IN_BUS_OFF_NS : ASK_RARELY_NS);
    else if (state == WEFT_CAN_PASSIVE && physical)
        ask_in(self, ASK_RARELY_NS);
}

/* An error frame may end bus-off while there is no carrier yet, so the kernel has the last word. */
static void on_error_frame(struct transport *transport, enum weft_can_state state)
{
    struct socketcan *self = WEFT_CONTAINER_OF(transport, struct socketcan, socket.transport);
    if (state == self->state)
        return;
    if (self->state == WEFT_CAN_BUS_OFF && self->link.status.physical)
        ask_in(self, 0);
    else
        set_state(self, state);
}

/* The way back from either state comes as news from netlink. */
static bool on_error(struct frame_socket *socket, int error)
{
    struct socketcan *self = WEFT_CONTAINER_OF(socket, struct socketcan, socket);
    if (error == ENETDOWN) {
        /* An unread bus-off from before would otherwise outlast the restart that ended it. */
        socket->transport.behind = true;
        weft_io_again(socket->io);
        set_state(self, WEFT_CAN_DOWN);
    } else if (error == ENODEV || error == ENXIO) {
        self->index = 0;
        set_state(self, WEFT_CAN_ABSENT);
    } else {
        return false;
    }
    return true;
}

static int follow_link(struct socketcan *self, const struct link *link, struct weft_error *error)
{
    enum weft_can_state state = link->status.state;
    /* An unread error would fail the next write, although the link may be back by then. */
    if (self->socket.io)
        on_error(&self->socket, weft__frame_socket_take_error(&self->socket));
    if (self->socket.io && (state == WEFT_CAN_ABSENT || link->index != self->index)) {
        weft__frame_socket_give_up(&self->socket);
        weft__frame_socket_detach(&self->socket);
        set_state(self, WEFT_CAN_ABSENT);
    }
    if (!self->socket.io && state != WEFT_CAN_ABSENT) {
        int result = attach(self, link, error);
        if (result < 0 && self->socket.request.ring)
            weft__packet_ring_mute(self->socket.request.ring);
        if (result < 0)
            return result;
        /* Binding to an interface that is down leaves ENETDOWN. */
        weft__frame_socket_take_error(&self->socket);
    }
    /* After a restart, the kernel drops what is written until the interface is running again. */
    if (self->state == WEFT_CAN_BUS_OFF && state_sends(state) && !link->running)
        state = WEFT_CAN_BUS_OFF;
    self->link = *link;
    weft__echoes_follow(&self->echoes, link);
    weft__can_set_bit_rate(self->socket.request.can, link->status.bit_rate);
    weft__can_set_data_bit_rate(self->socket.request.can, link->status.data_bit_rate);
    set_state(self, state);
    return 0;
}

static void take_news(struct socketcan *self, bool ask)
{
    struct link link;
    struct weft_error error;
    int result = weft__link_watch_take(&self->watch, ask, &link);
    if (result < 0)
        ask_in(self, ASK_AFTER_FAILURE_NS);
    if (result <= 0)
        return;
    result = follow_link(self, &link, &error);
    bool failed = result < 0 && result != -ENODEV; /* Else it has gone again already. */
    if (failed && !self->failure_told)
        weft_log(WEFT_LOG_ERROR, "%s", error.message);
    self->failure_told = failed;
    if (failed)
        ask_in(self, ASK_AFTER_FAILURE_NS);
}

static void on_news(void *self)
{
    take_news(self, false);
}

static void on_time_to_ask(void *self, uint64_t overruns)
{
    (void)overruns;
    take_news(self, true);
}

static void close_socketcan(struct transport *transport)
{
    struct socketcan *self = WEFT_CONTAINER_OF(transport, struct socketcan, socket.transport);
    weft__group_leave(&self->watch.member);
    weft__group_leave(&self->socket.link_drops.member);
    weft_waker_close(self->watch.waker);
    weft_timer_close(self->asker);
    weft__echoes_close(&self->echoes);
    weft__frame_socket_detach(&self->socket);
    weft_free(self);
}

static int start(struct socketcan *self, struct weft_error *error)
{
    const struct transport_request *request = &self->socket.request;
    struct weft_loop *loop = weft_strand_loop(request->strand);
    int result = weft_waker_open(request->strand, on_news, self, &self->watch.waker, error);
    struct weft_timer_options asker = {.on_expire = on_time_to_ask, .arg = self};
    if (result == 0)
        result = weft_timer_open(request->strand, &asker, &self->asker, error);
    if (result == 0)
        result = weft__echoes_open(&self->echoes, &self->socket, error);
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
    struct link link;
    if (strlen(request->name) >= IF_NAMESIZE && !request->options->wait_for_link &&
        weft__link_query(request->name, &link, NULL) < 0)
        return WEFT_FAIL(error, -EINVAL,
                         "\"%s\" is not a bus address: it is too long for an interface's name, and "
                         "no CAN interface has it as an altname",
                         request->name);
    /* On a kernel without CAN, "no such interface" would mislead and waiting would never end. */
    int probe = new_socket(request->name, error);
    if (probe < 0)
        return probe;
    close(probe);

    struct socketcan *self = weft_alloc(sizeof *self);
    if (!self)
        return WEFT_NO_MEMORY(error);
    weft__frame_socket_init(&self->socket, request);
    self->socket.transport.write = write_frames;
    self->socket.transport.on_error_frame = on_error_frame;
    self->socket.transport.close = close_socketcan;
    self->socket.transport.set_quiet = set_quiet;
    self->socket.transport.doze = weft__frame_socket_doze;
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
