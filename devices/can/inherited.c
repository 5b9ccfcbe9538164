/* fd:N, a socket that the application or the parent process has connected. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include <weft/alloc.h>

#include "devices/can/socket.h"

static bool on_error(struct frame_socket *socket, int error)
{
    if (error == EMSGSIZE)
        return false;
    /* What a UDP peer refuses now it may take later, but a Unix peer never comes back. */
    if (!socket->drops_frames)
        weft__can_set_state(socket->request.can, WEFT_CAN_DOWN);
    return true;
}

static void close_inherited(struct transport *transport)
{
    struct frame_socket *socket = WEFT_CONTAINER_OF(transport, struct frame_socket, transport);
    weft__frame_socket_detach(socket);
    weft_free(socket);
}

/* Returns the descriptor's number, if it is a socket that can carry frames. */
static int find_descriptor(const char *name, sa_family_t *family, struct weft_error *error)
{
    long fd = strtol(name, NULL, 10);
    if (!*name || name[strspn(name, "0123456789")] || fd > INT_MAX)
        return WEFT_FAIL(error, -EINVAL, "fd:%s: give a descriptor's number, as in fd:3", name);
    int type;
    if (getsockopt((int)fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) < 0) {
        if (errno == EBADF)
            return WEFT_FAIL(error, -EBADF,
                             "fd:%s is not open: pass the socket on without close-on-exec", name);
        return WEFT_FAIL(error, -ENOTSOCK,
                         "fd:%s is not a socket: pass a datagram or seqpacket socket", name);
    }
    if (type != SOCK_DGRAM && type != SOCK_SEQPACKET)
        return WEFT_FAIL(error, -EPROTOTYPE,
                         "fd:%s is the wrong type of socket: use SOCK_SEQPACKET or SOCK_DGRAM",
                         name);
    struct sockaddr peer = {0};
    if (getpeername((int)fd, &peer, &(socklen_t){sizeof peer}) < 0)
        return WEFT_FAIL(error, -ENOTCONN,
                         "fd:%s is not connected: connect it, or make it with socketpair()", name);
    *family = peer.sa_family;
    return (int)fd;
}

int weft__inherited_open(const struct transport_request *request, struct transport **transport,
                         struct weft_error *error)
{
    sa_family_t family = AF_UNSPEC;
    int original = find_descriptor(request->name, &family, error);
    if (original < 0)
        return original;
    struct frame_socket *socket = weft_alloc(sizeof *socket);
    if (!socket)
        return WEFT_NO_MEMORY(error);
    weft__frame_socket_init(socket, request);
    socket->transport.close = close_inherited;
    socket->on_error = on_error;
    socket->drops_frames = family != AF_UNIX;
    /* With a copy, the caller may close its own at any time. */
    int fd = fcntl(original, F_DUPFD_CLOEXEC, 0);
    int result = fd < 0 ? WEFT_FAIL(error, -EMFILE, "fd:%s: too many open files: raise ulimit -n",
                                    request->name)
                        : weft__frame_socket_attach(socket, fd, error);
    if (result < 0) {
        weft_free(socket);
        return result;
    }
    weft__can_set_state(request->can, WEFT_CAN_UP);
    *transport = &socket->transport;
    return 0;
}
