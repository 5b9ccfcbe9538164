#include "devices/can/socket.h"

#include <errno.h>
#include <linux/can.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/clock.h>

#include "devices/can/wire.h"
#include "devices/device.h"
#include "devices/io.h"

_Static_assert(CLASSIC_FRAME_SIZE == CAN_MTU && FD_FRAME_SIZE == CANFD_MTU &&
                   offsetof(struct weft_frame, data) == offsetof(struct canfd_frame, data),
               "a weft_frame begins like the kernel's frames");

/* Frames that trickle in are read with room for this many: preparing a whole batch takes long. */
enum { SMALL_BATCH = 8 };

enum read_result { READ_NOTHING, READ_SOME, READ_MORE_WAITS, READ_ENDED };

/* It lives on the stack, which is warm whichever of many channels is read. */
struct batch {
    struct mmsghdr messages[WEFT_CAN_BATCH];
    struct iovec vectors[WEFT_CAN_BATCH];
};

struct timestamp_control {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct timespec))];
};

static void point_at(struct batch *batch, size_t i, const struct weft_frame *frame, size_t size)
{
    batch->vectors[i] = (struct iovec){.iov_base = (void *)frame, .iov_len = size};
    batch->messages[i].msg_hdr = (struct msghdr){.msg_iov = &batch->vectors[i], .msg_iovlen = 1};
}

/* Whether the bell is watched instead of the input. Echoes that sending waits for do not ring it.
 */
static bool bell_suffices(const struct frame_socket *socket)
{
    return socket->bell.dozing && !socket->bell.early &&
           !(socket->echoes && socket->echoes->waiting);
}

static void arm(struct frame_socket *socket)
{
    bool input = socket->wants_input && !bell_suffices(socket);
    unsigned events = (input ? WEFT_IN : 0U) | (socket->wants_output ? WEFT_OUT : 0U);
    if (!(events & ~socket->armed))
        return;
    socket->armed =
        weft__io_insist(socket->io, events, socket->request.options->address) ? events : 0;
}

/* The kernel is short of something, which says nothing about the link. */
static bool is_passing(int error)
{
    return error == ENOBUFS || error == ENOMEM || error == EINTR;
}

void weft__frame_socket_await_echoes(struct frame_socket *socket)
{
    if (socket->tick.waiting && atomic_exchange(&socket->tick.waiting, false))
        weft_io_again(socket->io);
    if (socket->bell.dozing)
        arm(socket);
}

void weft__frame_socket_doze(struct transport *transport, bool doze)
{
    struct frame_socket *socket = WEFT_CONTAINER_OF(transport, struct frame_socket, transport);
    if (!socket->io)
        return;
    weft__bell_doze(&socket->bell, doze);
    if (bell_suffices(socket) && socket->armed == WEFT_IN && weft_io_want(socket->io, 0) == 0)
        socket->armed = 0;
    arm(socket);
}

int weft__frame_socket_write(struct frame_socket *socket, const struct weft_frame *frames,
                             size_t count)
{
    if (!socket->io)
        return -ENETDOWN;
    struct batch batch;
    for (size_t i = 0; i < count; i++)
        point_at(&batch, i, &frames[i], frame_size(&frames[i]));
    int sent = sendmmsg(socket->fd, batch.messages, (unsigned)count, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) {
        if (socket->drops_frames)
            weft__link_drops_suspect(&socket->link_drops);
        return sent;
    }
    int error = errno;
    if (error == EAGAIN && socket->ring) {
        weft__io_insist(socket->output_io, WEFT_OUT, socket->request.options->address);
        return -EAGAIN;
    }
    if (error == EAGAIN) {
        socket->wants_output = true;
        arm(socket);
        return -EAGAIN;
    }
    if (is_passing(error))
        return -ENOBUFS;
    return socket->on_error(socket, error) ? -ENETDOWN : -EMSGSIZE;
}

static int write_frames(struct transport *transport, const struct weft_frame *frames, size_t count)
{
    return weft__frame_socket_write(WEFT_CONTAINER_OF(transport, struct frame_socket, transport),
                                    frames, count);
}

static bool read_memory(int fd, uint32_t memory[SK_MEMINFO_VARS])
{
    socklen_t size = SK_MEMINFO_VARS * sizeof *memory;
    return getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &size) == 0;
}

bool weft__frame_socket_has_unsent(const struct frame_socket *socket)
{
    uint32_t memory[SK_MEMINFO_VARS];
    return read_memory(socket->fd, memory) && memory[SK_MEMINFO_WMEM_ALLOC] > 0;
}

/* The most that the kernel charges a socket's buffer for one frame. */
enum { CHARGE_PER_FRAME = 4608 };

/*
 * Only a full buffer drops frames, and reading one gives a large batch. Asking then costs less than
 * a control message per frame, and unlike SO_RXQ_OVFL needs no later frame to bring the news.
 */
static void count_drops(struct frame_socket *socket)
{
    uint32_t memory[SK_MEMINFO_VARS];
    if (!read_memory(socket->fd, memory))
        return;
    weft__can_count_overflow(socket->request.can, memory[SK_MEMINFO_DROPS] - socket->drops);
    socket->drops = memory[SK_MEMINFO_DROPS];
    socket->surely_holds = memory[SK_MEMINFO_RCVBUF] / CHARGE_PER_FRAME;
}

static int64_t timestamp_of(const struct msghdr *header)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (!control || control->cmsg_type != SCM_TIMESTAMPNS)
        return 0;
    struct timespec time;
    memcpy(&time, CMSG_DATA(control), sizeof time);
    return time.tv_sec * WEFT_SECOND + time.tv_nsec;
}

/* The end of the input reads as empty messages, which a live peer could send as well. */
static bool input_has_ended(int fd)
{
    struct pollfd peer = {.fd = fd, .events = POLLRDHUP};
    return poll(&peer, 1, 0) == 1 && peer.revents & POLLRDHUP;
}

static int receive(struct frame_socket *socket, struct batch *batch, struct weft_frame *frames,
                   struct timestamp_control *controls, unsigned room)
{
    /* The room for `time_ns` is offered too, so that a message that is too long shows. */
    for (size_t i = 0; i < room; i++)
        point_at(batch, i, &frames[i], sizeof *frames);
    if (socket->request.options->timestamps) {
        for (size_t i = 0; i < room; i++) {
            batch->messages[i].msg_hdr.msg_control = &controls[i];
            batch->messages[i].msg_hdr.msg_controllen = sizeof *controls;
        }
    }
    return recvmmsg(socket->fd, batch->messages, room, MSG_DONTWAIT, NULL);
}

/* SocketCAN marks with MSG_DONTROUTE what a socket of this machine has sent. */
static bool any_from_wire(const struct batch *batch, const struct weft_frame *frames, int count)
{
    for (int i = 0; i < count; i++) {
        if (!(batch->messages[i].msg_hdr.msg_flags & MSG_DONTROUTE) &&
            !(frames[i].id & WEFT_ID_ERROR))
            return true;
    }
    return false;
}

/* After READ_ENDED the socket must not be touched: it is detached, or freed. */
static enum read_result pass_on(struct frame_socket *socket, struct weft_frame *frames,
                                size_t count, bool full, bool from_wire)
{
    if (socket->drops_frames)
        weft__link_drops_suspect(&socket->link_drops);
    if (socket->transport.shows_echoes)
        weft__can_show_echoes(socket->request.can, frames, count);
    if (socket->echoes)
        count = weft__echoes_sift(socket->echoes, frames, count, from_wire);
    if (!weft__can_deliver(socket->request.can, frames, count))
        return READ_ENDED;
    return full || socket->transport.behind ? READ_MORE_WAITS : READ_SOME;
}

static enum read_result read_ring(struct frame_socket *socket)
{
    struct weft_frame frames[WEFT_CAN_BATCH];
    uint64_t lost = 0;
    size_t count = weft__packet_ring_take(socket->ring, frames, &lost);
    if (count == 0) {
        socket->transport.behind = false;
        return READ_NOTHING;
    }
    if (lost > 0)
        weft__can_count_overflow(socket->request.can, lost);
    /* A controller that is read from a ring echoes a local frame only once the wire has had it. */
    bool from_wire = false;
    for (size_t i = 0; i < count && !from_wire; i++)
        from_wire = !(frames[i].id & WEFT_ID_ERROR || frames[i].flags & WEFT_FRAME_OWN);
    return pass_on(socket, frames, count, count == WEFT_CAN_BATCH, from_wire);
}

static enum read_result read_socket(struct frame_socket *socket)
{
    struct batch batch;
    struct weft_frame frames[WEFT_CAN_BATCH];
    struct timestamp_control controls[WEFT_CAN_BATCH];
    int room = socket->trickles ? SMALL_BATCH : WEFT_CAN_BATCH;
    int count = receive(socket, &batch, frames, controls, (unsigned)room);
    if (count < 0 && errno == EAGAIN) {
        socket->transport.behind = false;
        return READ_NOTHING;
    }
    if (count < 0) {
        if (!is_passing(errno))
            socket->on_error(socket, errno);
        return READ_NOTHING;
    }
    bool full = count == room;
    socket->trickles = count <= SMALL_BATCH / 2;
    if (batch.messages[count - 1].msg_len == 0 && input_has_ended(socket->fd)) {
        while (count > 0 && batch.messages[count - 1].msg_len == 0)
            count--;
        if (count == 0) {
            socket->on_error(socket, EPIPE);
            weft__frame_socket_detach(socket);
            return READ_ENDED;
        }
    }
    if (socket->drops_frames && (full || (uint32_t)count >= socket->surely_holds))
        count_drops(socket);
    for (int i = 0; i < count; i++) {
        const struct mmsghdr *message = &batch.messages[i];
        finish_frame(&frames[i], message->msg_len, message->msg_hdr.msg_flags & MSG_CONFIRM);
        frames[i].time_ns = timestamp_of(&message->msg_hdr);
    }
    return pass_on(socket, frames, (size_t)count, full,
                   socket->echoes && any_from_wire(&batch, frames, count));
}

static enum read_result read_batch(struct frame_socket *socket)
{
    return socket->ring ? read_ring(socket) : read_socket(socket);
}

int weft__frame_socket_take_error(struct frame_socket *socket)
{
    int of_ring = socket->ring ? weft__socket_error(socket->ring->fd) : 0;
    int error = weft__socket_error(socket->fd);
    return error ? error : of_ring;
}

void weft__frame_socket_give_up(struct frame_socket *socket)
{
    if (socket->ring) {
        weft__packet_ring_mute(socket->ring);
        weft__can_count_overflow(socket->request.can, weft__packet_ring_discard(socket->ring));
        return;
    }
    struct batch batch;
    struct weft_frame frames[WEFT_CAN_BATCH];
    struct timestamp_control controls[WEFT_CAN_BATCH];
    for (int count = WEFT_CAN_BATCH; count == WEFT_CAN_BATCH;) {
        count = receive(socket, &batch, frames, controls, WEFT_CAN_BATCH);
        weft__can_count_overflow(socket->request.can, count > 0 ? (uint64_t)count : 0);
    }
    count_drops(socket);
}

static bool read_now(struct transport *transport)
{
    struct frame_socket *socket = WEFT_CONTAINER_OF(transport, struct frame_socket, transport);
    return socket->io && read_batch(socket) == READ_MORE_WAITS;
}

/* After a read that brought frames: returns whether a timer will ask for the next. */
static bool read_later(struct frame_socket *socket)
{
    if (socket->echoes && socket->echoes->waiting)
        return weft__echoes_pause_reading(socket->echoes);
    if (socket->tick.member.group)
        weft__tick_await(&socket->tick);
    return socket->tick.member.group;
}

static void on_ready(void *arg, unsigned events)
{
    struct frame_socket *socket = arg;
    if (events)
        socket->armed = 0;
    if (events & WEFT_IN)
        socket->bell.early = false;
    if (socket->ring && events & WEFT_ERR) /* No read of a ring would report it. */
        socket->on_error(socket, weft__frame_socket_take_error(socket));
    if (socket->wants_output && events & (WEFT_OUT | WEFT_ERR | WEFT_HUP)) {
        socket->wants_output = false;
        weft__can_writable(socket->request.can);
    }
    /* Without `wants_input`, this may also be the call that was asked for. */
    if (events != WEFT_OUT || !socket->wants_input) {
        socket->wants_input = false;
        enum read_result result = read_batch(socket);
        if (result == READ_ENDED)
            return;
        if (result == READ_MORE_WAITS)
            weft_io_again(socket->io);
        else
            socket->wants_input = result == READ_NOTHING || !read_later(socket);
    }
    arm(socket);
}

static void on_writable(void *arg, unsigned events)
{
    (void)events;
    weft__can_writable(((struct frame_socket *)arg)->request.can);
}

void weft__frame_socket_init(struct frame_socket *socket, const struct transport_request *request)
{
    socket->transport.write = write_frames;
    socket->transport.read = read_now;
    socket->request = *request;
    socket->fd = -1;
    socket->tick.delay_ns = request->options->max_rx_delay_us * WEFT_US;
}

static int start_reading(struct frame_socket *socket, struct weft_error *error)
{
    const struct transport_request *request = &socket->request;
    if (request->options->timestamps && !socket->ring &&
        !weft__socket_set(socket->fd, SOL_SOCKET, SO_TIMESTAMPNS, 1)) {
        int cause = errno;
        return WEFT_FAIL(error, -cause, "%s: cannot turn on timestamps: %s",
                         request->options->address, strerror(cause));
    }
    struct weft_io_options input = {
        .fd = socket->ring ? socket->ring->fd : socket->fd, .on_ready = on_ready, .arg = socket};
    struct weft_io_options output = {.fd = socket->fd, .on_ready = on_writable, .arg = socket};
    int result = weft_io_open(request->strand, &input, &socket->io, error);
    if (result == 0 && socket->ring)
        result = weft_io_open(request->strand, &output, &socket->output_io, error);
    if (result < 0)
        return result;
    socket->wants_input = true;
    socket->armed = WEFT_IN;
    result = weft_io_want(socket->io, WEFT_IN);
    if (result < 0)
        return WEFT_FAIL(error, result, "%s: cannot watch the socket: %s",
                         request->options->address, strerror(-result));
    socket->tick.io = socket->io;
    if (socket->tick.delay_ns == 0)
        return 0;
    return weft__tick_join(weft_strand_loop(request->strand), &socket->tick, error);
}

int weft__frame_socket_attach(struct frame_socket *socket, int fd, struct weft_error *error)
{
    socket->fd = fd;
    socket->echoes = NULL;
    socket->drops = 0;
    socket->surely_holds = 0;
    socket->wants_output = false;
    int result = start_reading(socket, error);
    if (result < 0)
        weft__frame_socket_detach(socket);
    return result;
}

void weft__frame_socket_detach(struct frame_socket *socket)
{
    weft__group_leave(&socket->tick.member);
    weft__bell_close(&socket->bell);
    weft_io_close(socket->io);
    weft_io_close(socket->output_io);
    socket->io = socket->output_io = NULL;
    socket->ring = NULL;
    if (socket->fd >= 0)
        close(socket->fd);
    socket->fd = -1;
}
