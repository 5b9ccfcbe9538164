/*
 * Lely accepts only CAN sockets. To give it a socket pair, the linker sends four of the program's
 * calls through here, which present the pair as a CAN socket on
 * the loopback interface. Per frame, Lely makes exactly the system calls that it makes on CAN.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/can/raw.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/socket.h>

#include <lely/io2/linux/can.h>

#include "lely.h"

enum { LOOPBACK_INDEX = 1, RECEIVE_RING = 64 };

typedef int getsockname_fn(int fd, void *address, socklen_t *size);
typedef int getsockopt_fn(int fd, int level, int name, void *value, socklen_t *size);
typedef ssize_t recvfrom_fn(int fd, void *data, size_t size, int flags, void *from,
                            socklen_t *length);
typedef int ioctl_fn(int fd, unsigned long request, void *arg);

getsockname_fn __real_getsockname, __wrap_getsockname;
getsockopt_fn __real_getsockopt, __wrap_getsockopt;
recvfrom_fn __real_recvfrom, __wrap_recvfrom;
ioctl_fn __real_ioctl, __wrap_ioctl;

static int assigned_fd = -1;
static bool on_pairs;

/* Real CAN sockets need this too: Lely refuses the short address that Linux gives for them. */
int __wrap_getsockname(int fd, void *address, socklen_t *size)
{
    if (fd != assigned_fd)
        return __real_getsockname(fd, address, size);
    *(struct sockaddr_can *)address =
        (struct sockaddr_can){.can_family = AF_CAN, .can_ifindex = LOOPBACK_INDEX};
    return on_pairs ? 0 : __real_getsockname(fd, address, &(socklen_t){*size});
}

/* No error frames and no CAN FD. */
int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
    if (!on_pairs || level != SOL_CAN_RAW)
        return __real_getsockopt(fd, level, name, value, size);
    memset(value, 0, *size);
    return 0;
}

/* Netlink describes the interface. It must be CAN and have link information, if only empty. */
ssize_t __wrap_recvfrom(int fd, void *data, size_t size, int flags, void *from, socklen_t *length)
{
    ssize_t received = __real_recvfrom(fd, data, size, flags, from, length);
    struct nlmsghdr *header = data;
    if (on_pairs && received > 0 && header->nlmsg_type == RTM_NEWLINK) {
        struct ifinfomsg *link = NLMSG_DATA(header);
        link->ifi_type = ARPHRD_CAN;
        IFLA_RTA(link)->rta_type = IFLA_LINKINFO; /* It was the name, too short to nest anything. */
    }
    return received;
}

/* Lely asks for each frame's time stamp. A socket pair refuses, but the call is still made. */
int __wrap_ioctl(int fd, unsigned long request, void *arg)
{
    int status = __real_ioctl(fd, request, arg);
    return on_pairs && request == SIOCGSTAMP ? 0 : status;
}

io_can_chan_t *open_socket_channel(const struct runtime *runtime, int fd)
{
    int domain;
    REQUIRE_SYSTEM(getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}));
    REQUIRE_SYSTEM(fcntl(fd, F_SETFL, O_NONBLOCK));
    on_pairs = domain == AF_UNIX;
    io_can_chan_t *channel = io_can_chan_create(runtime->poll, runtime->executor, RECEIVE_RING, 0);
    REQUIRE(channel);
    assigned_fd = fd;
    if (io_can_chan_assign(channel, fd) < 0)
        fail("Lely refuses the socket: %s; it must be a static library", strerror(errno));
    assigned_fd = -1;
    return channel;
}
