#include "devices/can/link_drops.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdatomic.h>
#include <string.h>

#include <weft/timer.h>
#include <weft/waker.h>
#include <weft/worker.h>

#include "devices/can/transport.h"

#define READ_DELAY_NS WEFT_SECOND

/* It asks from a worker, because the kernel may make it wait for any other interface's driver. */
struct drop_reader {
    struct group group;
    struct mnl_socket *netlink;
    struct weft_waker *starter;
    struct weft_timer *timer;
    struct weft_worker *worker;
    struct weft_task task;
    atomic_bool due; /* From the first traffic until `task` begins, so that is posted once. */
};

static void count(struct group *group, int index, uint64_t dropped)
{
    pthread_mutex_lock(&group->lock);
    for (struct group_member *m = group->members; m; m = m->next) {
        struct link_drops *drops = WEFT_CONTAINER_OF(m, struct link_drops, member);
        if (drops->index != index)
            continue;
        /* Some drivers start again from zero when the interface is brought up. */
        weft__can_count_dropped(drops->can,
                                dropped >= drops->dropped ? dropped - drops->dropped : dropped);
        drops->dropped = dropped;
    }
    pthread_mutex_unlock(&group->lock);
}

static int on_stats(const struct nlmsghdr *message, void *group)
{
    const struct if_stats_msg *header = mnl_nlmsg_get_payload(message);
    const struct nlattr *stats = mnl_nlmsg_get_payload_offset(message, sizeof *header);
    if (mnl_nlmsg_get_payload_len(message) > sizeof *header &&
        mnl_attr_get_type(stats) == IFLA_STATS_LINK_64)
        count(group, (int)header->ifindex, weft__link_dropped(stats));
    return MNL_CB_OK;
}

/* The counters are totals, so what one reading misses the next one finds. */
static void read_counters(struct weft_task *task)
{
    struct drop_reader *reader = WEFT_CONTAINER_OF(task, struct drop_reader, task);
    reader->due = false;
    /* The worker may have inherited the loop's priority, and must not hold the loop up. */
    pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});

    struct link_message buffer = {0};
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer.bytes);
    request->nlmsg_type = RTM_GETSTATS;
    request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
    struct if_stats_msg *header = mnl_nlmsg_put_extra_header(request, sizeof *header);
    header->filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64);
    ssize_t size = mnl_socket_sendto(reader->netlink, request, request->nlmsg_len);
    /* Each read queues the next part of the answer, so the socket runs dry only at its end. */
    while (size > 0 &&
           (size = mnl_socket_recvfrom(reader->netlink, buffer.bytes, sizeof buffer.bytes)) > 0)
        mnl_cb_run(buffer.bytes, (size_t)size, 0, 0, on_stats, &reader->group);
}

static void on_due(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct drop_reader *reader = arg;
    weft_worker_post(reader->worker, &reader->task);
}

static void on_traffic(void *arg)
{
    struct drop_reader *reader = arg;
    weft_timer_set(reader->timer, weft_now_ns() + READ_DELAY_NS, 0);
}

static int open_reader(struct group *group, struct weft_error *error)
{
    struct drop_reader *reader = WEFT_CONTAINER_OF(group, struct drop_reader, group);
    reader->task.run = read_counters;
    reader->netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (!reader->netlink) {
        int cause = errno;
        return WEFT_FAIL(error, -cause, "cannot read the interfaces' counters over netlink: %s",
                         strerror(cause));
    }
    struct weft_timer_options timer = {.on_expire = on_due, .arg = reader};
    int result = weft_timer_open(group->strand, &timer, &reader->timer, error);
    if (result == 0)
        result = weft_waker_open(group->strand, on_traffic, reader, &reader->starter, error);
    return result < 0 ? result : weft_worker_open(&reader->worker, error);
}

static void close_reader(struct group *group)
{
    struct drop_reader *reader = WEFT_CONTAINER_OF(group, struct drop_reader, group);
    weft_waker_close(reader->starter);
    weft_timer_close(reader->timer);
    weft_worker_close(reader->worker);
    if (reader->netlink)
        mnl_socket_close(reader->netlink);
}

int weft__link_drops_start(struct weft_loop *loop, struct link_drops *drops,
                           struct weft_error *error)
{
    static const struct group_kind kind = {sizeof(struct drop_reader), open_reader, close_reader};
    return weft__group_join(loop, &kind, &drops->member, error);
}

void weft__link_drops_follow(struct link_drops *drops, const struct link *link)
{
    pthread_mutex_lock(&drops->member.group->lock);
    drops->index = link->index;
    drops->dropped = link->dropped;
    pthread_mutex_unlock(&drops->member.group->lock);
}

void weft__link_drops_suspect(struct link_drops *drops)
{
    if (!drops->member.group)
        return;
    struct drop_reader *reader = WEFT_CONTAINER_OF(drops->member.group, struct drop_reader, group);
    if (!atomic_load_explicit(&reader->due, memory_order_relaxed) &&
        !atomic_exchange(&reader->due, true))
        weft_waker_wake(reader->starter);
}
