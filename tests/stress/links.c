#include "stress/links.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/can.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"

static _Alignas(struct nlmsghdr) char buffer[1024];

struct link_name link_name(unsigned bus)
{
    struct link_name name;
    snprintf(name.text, sizeof name.text, LINK_PREFIX "%u", bus);
    return name;
}

void links_isolate(void)
{
    if (unshare(CLONE_NEWNET) == 0)
        return;
    perror("cannot make a private network; start this program through tests/vcan/run");
    exit(EXIT_FAILURE);
}

static struct nlmsghdr *begin(uint16_t type, uint16_t flags, const void *header, size_t size)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    memcpy(mnl_nlmsg_put_extra_header(message, size), header, size);
    return message;
}

static void submit(const struct nlmsghdr *message)
{
    struct mnl_socket *netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
    CHECK(netlink && mnl_socket_sendto(netlink, message, message->nlmsg_len) > 0);
    ssize_t size = mnl_socket_recvfrom(netlink, buffer, sizeof buffer);
    if (size < 0 || mnl_cb_run(buffer, (size_t)size, 0, 0, NULL, NULL) < 0)
        check_failed(__FILE__, __LINE__, strerror(errno));
    mnl_socket_close(netlink);
}

static struct nlmsghdr *about_link(uint16_t type, uint16_t flags, unsigned bus, unsigned up)
{
    struct ifinfomsg link = {.ifi_flags = up, .ifi_change = IFF_UP};
    struct nlmsghdr *message = begin(type, flags, &link, sizeof link);
    mnl_attr_put_strz(message, IFLA_IFNAME, link_name(bus).text);
    return message;
}

void link_add(unsigned bus)
{
    struct nlmsghdr *message = about_link(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, bus, IFF_UP);
    struct nlattr *info = mnl_attr_nest_start(message, IFLA_LINKINFO);
    mnl_attr_put_strz(message, IFLA_INFO_KIND, "vcan");
    mnl_attr_nest_end(message, info);
    submit(message);
}

void link_delete(unsigned bus)
{
    submit(about_link(RTM_DELLINK, 0, bus, 0));
}

void link_up(unsigned bus)
{
    submit(about_link(RTM_NEWLINK, 0, bus, IFF_UP));
}

void link_down(unsigned bus)
{
    submit(about_link(RTM_NEWLINK, 0, bus, 0));
}

static struct nlmsghdr *about_queue(uint16_t type, uint16_t flags, unsigned bus)
{
    struct tcmsg queue = {.tcm_ifindex = (int)if_nametoindex(link_name(bus).text),
                          .tcm_parent = TC_H_ROOT};
    return begin(type, flags, &queue, sizeof queue);
}

void link_choke(unsigned bus)
{
    struct tc_tbf_qopt bucket = {.rate = {.linklayer = TC_LINKLAYER_ETHERNET, .rate = 2 * CAN_MTU},
                                 .limit = 2 * CAN_MTU};
    struct nlmsghdr *message = about_queue(RTM_NEWQDISC, NLM_F_CREATE | NLM_F_EXCL, bus);
    mnl_attr_put_strz(message, TCA_KIND, "tbf");
    struct nlattr *options = mnl_attr_nest_start(message, TCA_OPTIONS);
    mnl_attr_put(message, TCA_TBF_PARMS, sizeof bucket, &bucket);
    mnl_attr_put_u32(message, TCA_TBF_BURST, CANFD_MTU);
    mnl_attr_nest_end(message, options);
    submit(message);
}

void link_unchoke(unsigned bus)
{
    submit(about_queue(RTM_DELQDISC, 0, bus));
}
