#include "devices/can/link_watch.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdatomic.h>
#include <string.h>

#include <weft/clock.h>
#include <weft/timer.h>

#include "devices/io.h"

enum { MESSAGES_PER_TASK = 16, REPEAT_MS = 250 };

struct link_monitor {
    struct group group;
    struct mnl_socket *netlink;
    struct weft_io *io;
    struct weft_timer *timer;
    atomic_bool repeat_wanted;
    bool repeat_due;
    bool overrun; /* The kernel has dropped messages. */
};

/* Without a link, every watch is told that it must ask the kernel. */
static void tell_watches(struct link_monitor *monitor, const struct link *link)
{
    pthread_mutex_lock(&monitor->group.lock);
    for (struct group_member *m = monitor->group.members; m; m = m->next) {
        struct link_watch *watch = WEFT_CONTAINER_OF(m, struct link_watch, member);
        if (link && strcmp(link->name, watch->name) == 0)
            watch->latest = *link;
        else if (link && link->index == watch->latest.index)
            watch->latest = (struct link){0}; /* It was renamed. */
        else if (link)
            continue;
        watch->news = link ? LINK_CHANGED : LINK_UNKNOWN;
        weft_waker_wake(watch->waker);
    }
    pthread_mutex_unlock(&monitor->group.lock);
}

static int on_message(const struct nlmsghdr *message, void *monitor)
{
    struct link link;
    if (weft__link_parse(message, &link) && link.is_can)
        tell_watches(monitor, &link);
    return MNL_CB_OK;
}

static void on_repeat(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct link_monitor *monitor = arg;
    monitor->repeat_due = false;
    tell_watches(monitor, NULL);
}

static void on_ready(void *arg, unsigned events)
{
    (void)events;
    struct link_monitor *monitor = arg;
    if (atomic_exchange(&monitor->repeat_wanted, false) && !monitor->repeat_due)
        monitor->repeat_due =
            !weft_timer_set(monitor->timer, weft_now_ns() + REPEAT_MS * WEFT_MS, 0);
    struct link_message buffer;
    for (int i = 0; i < MESSAGES_PER_TASK; i++) {
        ssize_t size = mnl_socket_recvfrom(monitor->netlink, buffer.bytes, sizeof buffer.bytes);
        if (size >= 0) {
            mnl_cb_run(buffer.bytes, (size_t)size, 0, 0, on_message, monitor);
        } else if (errno != EAGAIN) {
            monitor->overrun = true;
        } else {
            /* Only now, because the messages that were still queued are older than the loss. */
            if (monitor->overrun)
                tell_watches(monitor, NULL);
            monitor->overrun = false;
            weft__io_insist(monitor->io, WEFT_IN, "netlink");
            return;
        }
    }
    weft_io_again(monitor->io);
}

static int open_monitor(struct group *group, struct weft_error *error)
{
    struct link_monitor *monitor = WEFT_CONTAINER_OF(group, struct link_monitor, group);
    monitor->netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (!monitor->netlink ||
        mnl_socket_bind(monitor->netlink, RTMGRP_LINK, MNL_SOCKET_AUTOPID) < 0) {
        int cause = errno;
        return WEFT_FAIL(error, -cause, "cannot watch interfaces over netlink: %s",
                         strerror(cause));
    }
    struct weft_io_options options = {.fd = mnl_socket_get_fd(monitor->netlink),
                                      .on_ready = on_ready,
                                      .arg = monitor,
                                      .start = true};
    struct weft_timer_options timer = {.on_expire = on_repeat, .arg = monitor};
    int result = weft_timer_open(group->strand, &timer, &monitor->timer, error);
    return result < 0 ? result : weft_io_open(group->strand, &options, &monitor->io, error);
}

static void close_monitor(struct group *group)
{
    struct link_monitor *monitor = WEFT_CONTAINER_OF(group, struct link_monitor, group);
    weft_io_close(monitor->io);
    weft_timer_close(monitor->timer);
    if (monitor->netlink)
        mnl_socket_close(monitor->netlink);
}

int weft__link_watch_start(struct weft_loop *loop, struct link_watch *watch,
                           struct weft_error *error)
{
    static const struct group_kind kind = {sizeof(struct link_monitor), open_monitor,
                                           close_monitor};
    return weft__group_join(loop, &kind, &watch->member, error);
}

void weft__link_watch_expect(struct link_watch *watch, int index)
{
    pthread_mutex_lock(&watch->member.group->lock);
    if (watch->news == LINK_SAME)
        watch->latest.index = index;
    pthread_mutex_unlock(&watch->member.group->lock);
}

void weft__link_watch_repeat(struct link_watch *watch)
{
    struct link_monitor *monitor =
        WEFT_CONTAINER_OF(watch->member.group, struct link_monitor, group);
    monitor->repeat_wanted = true;
    weft_io_again(monitor->io);
}

bool weft__link_watch_take(struct link_watch *watch, struct link *link)
{
    pthread_mutex_lock(&watch->member.group->lock);
    enum link_news news = watch->news;
    *link = watch->latest;
    watch->news = LINK_SAME;
    pthread_mutex_unlock(&watch->member.group->lock);
    if (news != LINK_UNKNOWN)
        return news == LINK_CHANGED;
    int result = weft__link_query(watch->name, link, NULL);
    if (result < 0 && result != -ENODEV && result != -EMEDIUMTYPE) {
        weft__link_watch_repeat(watch);
        return false;
    }
    weft__link_watch_expect(watch, link->index);
    return true;
}
