#include "devices/can/link_drops.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <semaphore.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/context.h>
#include <weft/timer.h>
#include <weft/waker.h>

#include "devices/can/transport.h"
#include "poll/thread.h"

#define READ_DELAY_NS WEFT_SECOND
#define COLLECT_DELAY_NS (50 * WEFT_MS)

struct reading {
    int index;
    uint64_t dropped;
};

/*
 * A thread of ordinary priority asks the kernel, which may make it wait for any interface's driver.
 * It takes no lock of ours, so it holds up no loop thread.
 */
struct drop_reader {
    struct group group;
    struct weft_service service;
    struct weft_waker *starter;
    struct weft_timer *timer;
    atomic_bool due; /* There has been traffic since the last readings began. */
    enum { IDLE, WAITING, READING } stage;

    struct mnl_socket *netlink;
    pthread_t thread;
    bool has_thread;
    sem_t go;         /* Without `busy`, this ends the thread. */
    atomic_bool busy; /* While set, the readings are the thread's. */
    struct reading *readings;
    size_t count;
    size_t capacity;
};

static int on_stats(const struct nlmsghdr *message, void *arg)
{
    struct reading *reading = arg;
    const struct if_stats_msg *header = mnl_nlmsg_get_payload(message);
    if ((int)header->ifindex == reading->index)
        reading->dropped =
            weft__link_dropped(mnl_nlmsg_get_payload_offset(message, sizeof *header));
    return MNL_CB_OK;
}

/* A counter is a total, so what one reading misses the next one finds. */
static void take_reading(struct mnl_socket *netlink, struct reading *reading)
{
    struct link_message buffer;
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer.bytes);
    request->nlmsg_type = RTM_GETSTATS;
    request->nlmsg_flags = NLM_F_REQUEST;
    struct if_stats_msg *header = mnl_nlmsg_put_extra_header(request, sizeof *header);
    header->ifindex = (uint32_t)reading->index;
    header->filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64);
    ssize_t size = mnl_socket_sendto(netlink, request, request->nlmsg_len);
    while (size > 0 && (size = mnl_socket_recvfrom(netlink, buffer.bytes, sizeof buffer.bytes)) > 0)
        mnl_cb_run(buffer.bytes, (size_t)size, 0, 0, on_stats, reading);
}

static void *serve(void *arg)
{
    struct drop_reader *reader = arg;
    pthread_setname_np(pthread_self(), "weft-drops");
    pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
    for (;;) {
        if (sem_wait(&reader->go) < 0)
            continue;
        if (!reader->busy)
            return NULL;
        for (size_t i = 0; i < reader->count; i++)
            take_reading(reader->netlink, &reader->readings[i]);
        reader->busy = false;
    }
}

static void begin_readings(struct drop_reader *reader)
{
    reader->due = false;
    reader->count = 0;
    pthread_mutex_lock(&reader->group.lock);
    size_t members = 0;
    for (const struct group_member *m = reader->group.members; m; m = m->next)
        members++;
    struct reading *room = weft_grow(reader->readings, &reader->capacity, members, sizeof *room);
    if (room)
        reader->readings = room;
    for (struct group_member *m = reader->group.members; m && room; m = m->next) {
        struct link_drops *drops = WEFT_CONTAINER_OF(m, struct link_drops, member);
        room[reader->count] = (struct reading){drops->index, drops->dropped};
        drops->reading = &room[reader->count++];
    }
    pthread_mutex_unlock(&reader->group.lock);
    reader->busy = true;
    sem_post(&reader->go);
}

static void collect_readings(struct group *group)
{
    pthread_mutex_lock(&group->lock);
    for (struct group_member *m = group->members; m; m = m->next) {
        struct link_drops *drops = WEFT_CONTAINER_OF(m, struct link_drops, member);
        if (!drops->reading)
            continue;
        /* Some drivers start again from zero when the interface is brought up. */
        uint64_t total = drops->reading->dropped;
        weft__can_count_dropped(drops->can, total - (total < drops->dropped ? 0 : drops->dropped));
        drops->dropped = total;
        drops->reading = NULL;
    }
    pthread_mutex_unlock(&group->lock);
}

static void on_traffic(void *arg)
{
    struct drop_reader *reader = arg;
    if (reader->stage != IDLE || !reader->due)
        return;
    reader->stage = WAITING;
    weft_timer_set(reader->timer, weft_now_ns() + READ_DELAY_NS, COLLECT_DELAY_NS);
}

static void on_timer(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct drop_reader *reader = arg;
    if (reader->stage == WAITING) {
        reader->stage = READING;
        begin_readings(reader);
    } else if (!reader->busy) {
        reader->stage = IDLE;
        collect_readings(&reader->group);
        weft_timer_set(reader->timer, WEFT_NEVER, 0);
        on_traffic(reader);
    }
}

/* A forked child does this again: it has no thread, and must not share the socket. */
static int start_thread(struct weft_service *service)
{
    struct drop_reader *reader = WEFT_CONTAINER_OF(service, struct drop_reader, service);
    reader->has_thread = false;
    reader->busy = false;
    sem_init(&reader->go, 0, 0);
    if (reader->netlink)
        mnl_socket_close(reader->netlink);
    reader->netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_NONBLOCK | SOCK_CLOEXEC);
    int result = reader->netlink ? weft__helper_start(&reader->thread, serve, reader) : -errno;
    reader->has_thread = result == 0;
    return result;
}

static int open_reader(struct group *group, struct weft_error *error)
{
    struct drop_reader *reader = WEFT_CONTAINER_OF(group, struct drop_reader, group);
    struct weft_timer_options timer = {.on_expire = on_timer, .arg = reader};
    int result = weft_timer_open(group->strand, &timer, &reader->timer, error);
    if (result == 0)
        result = weft_waker_open(group->strand, on_traffic, reader, &reader->starter, error);
    if (result < 0)
        return result;
    reader->service.on_fork = start_thread;
    result = start_thread(&reader->service);
    if (result == 0)
        result =
            weft_context_add(weft_loop_context(weft_strand_loop(group->strand)), &reader->service);
    if (result < 0)
        return WEFT_FAIL(error, result, "cannot follow the counters of interfaces: %s",
                         strerror(-result));
    return 0;
}

static void close_reader(struct group *group)
{
    struct drop_reader *reader = WEFT_CONTAINER_OF(group, struct drop_reader, group);
    weft_context_remove(weft_loop_context(weft_strand_loop(group->strand)), &reader->service);
    weft_waker_close(reader->starter);
    weft_timer_close(reader->timer);
    if (reader->has_thread) {
        sem_post(&reader->go);
        pthread_join(reader->thread, NULL);
    }
    if (reader->netlink)
        mnl_socket_close(reader->netlink);
    weft_free(reader->readings);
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
    drops->reading = NULL;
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
