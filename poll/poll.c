/* The table of watches, kept in step with the epoll set. */
#include "poll/poll.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <weft/alloc.h>

#include "poll/rcu.h"
#include "poll/slot.h"
#include "poll/wake_signal.h"

enum { FIRST_TABLE_SIZE = 64, GENERATION_SHIFT = 32 };

/* One descriptor. It lives as long as the poll, so it can be used outside a read section. */
struct entry {
    _Alignas(WEFT_CACHE_LINE) struct weft__slot slot;
    pthread_mutex_t changing; /* Keeps the slot and the epoll set in the same order. */
};

struct weft__table {
    size_t size;
    struct entry *_Atomic entries[];
};

enum { SAME_AS_EPOLL = WEFT_IN | WEFT_PRI | WEFT_OUT | WEFT_ERR | WEFT_HUP };

_Static_assert(WEFT_IN == (int)EPOLLIN && WEFT_PRI == (int)EPOLLPRI && WEFT_OUT == (int)EPOLLOUT &&
                   WEFT_ERR == (int)EPOLLERR && WEFT_HUP == (int)EPOLLHUP,
               "these events pass to and from epoll unchanged");

static uint32_t to_epoll(unsigned events)
{
    return events | (events & WEFT_IN ? EPOLLRDHUP : 0);
}

static unsigned from_epoll(uint32_t events)
{
    return (events & SAME_AS_EPOLL) | (events & EPOLLRDHUP ? WEFT_IN | WEFT_RDHUP : 0);
}

static struct entry *find_entry(struct weft_poll *poll, int fd)
{
    weft__rcu_read_lock();
    struct weft__table *table = poll->table;
    struct entry *entry = (size_t)fd < table->size ? table->entries[fd] : NULL;
    weft__rcu_read_unlock();
    return entry;
}

static int grow_table(struct weft_poll *poll, size_t size)
{
    struct weft__table *old = poll->table;
    struct weft__table *table = weft_alloc(sizeof *table + size * sizeof *table->entries);
    if (!table)
        return -ENOMEM;
    table->size = size;
    for (size_t fd = 0; old && fd < old->size; fd++)
        atomic_init(&table->entries[fd], old->entries[fd]);
    poll->table = table;
    if (old)
        weft__rcu_synchronize();
    weft_free(old);
    return 0;
}

/* Called with `growing` held. */
static int make_entry(struct weft_poll *poll, int fd)
{
    if ((size_t)fd >= poll->table->size) {
        if (fcntl(fd, F_GETFD) < 0) /* A wild number must not size the table. */
            return -EBADF;
        if (grow_table(poll, 2 * (size_t)fd))
            return -ENOMEM;
    }
    if (poll->table->entries[fd])
        return 0;
    struct entry *entry = weft_alloc(sizeof *entry);
    if (!entry)
        return -ENOMEM;
    pthread_mutex_init(&entry->changing, NULL);
    poll->table->entries[fd] = entry;
    poll->known++;
    return 0;
}

static int arm(struct weft_poll *poll, int operation, int fd, struct weft__slot *slot,
               struct weft_watch *watch, unsigned events)
{
    uint64_t generation = weft__slot_arm(slot, watch, events);
    struct epoll_event event = {
        .events = to_epoll(events) | (watch->edge ? EPOLLET : EPOLLONESHOT),
        .data.u64 = generation << GENERATION_SHIFT | (uint32_t)fd,
    };
    return epoll_ctl(poll->fd, operation, fd, &event) ? -errno : 0;
}

/* Sets `*removed` if the caller must tell the watch so, which it does without the lock. */
static int change(struct weft_poll *poll, int fd, struct weft__slot *slot, struct weft_watch *watch,
                  unsigned events, bool *removed)
{
    struct weft_watch *owner = slot->watch;
    if (owner && owner != watch)
        return -EEXIST;
    if (events ? weft__slot_armed(slot) == events : !owner)
        return 0;
    int result = 0;
    if (events)
        result = arm(poll, owner ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, slot, watch, events);
    if (events && !result)
        return 0;
    if (owner && epoll_ctl(poll->fd, EPOLL_CTL_DEL, fd, NULL) && !result)
        result = -errno;
    *removed = weft__slot_remove(slot) && owner;
    return result;
}

int weft_poll_watch(struct weft_poll *poll, int fd, unsigned events, struct weft_watch *watch)
{
    if (fd < 0 || fd == poll->fd)
        return -EBADF;
    if (events & ~(unsigned)(WEFT_IN | WEFT_PRI | WEFT_OUT))
        return -EINVAL;
    if (weft__context_is_foreign(&poll->context))
        return -ECHILD;
    struct entry *entry;
    while (!(entry = find_entry(poll, fd))) {
        if (!events)
            return 0;
        pthread_mutex_lock(&poll->growing);
        int made = make_entry(poll, fd);
        pthread_mutex_unlock(&poll->growing);
        if (made)
            return made;
    }
    bool removed = false;
    pthread_mutex_lock(&entry->changing);
    int result = change(poll, fd, &entry->slot, watch, events, &removed);
    pthread_mutex_unlock(&entry->changing);
    if (removed && watch->on_removed)
        watch->on_removed(watch);
    return result;
}

/* The kernel's locks order an event after its epoll_ctl(), so its entry and generation are seen. */
void weft__poll_dispatch(struct weft_poll *poll, const struct epoll_event *events, int count)
{
    struct entry *entries[WEFT_POLL_BATCH];
    weft__rcu_read_lock();
    struct weft__table *table = poll->table;
    for (int i = 0; i < count; i++)
        entries[i] = table->entries[(uint32_t)events[i].data.u64];
    weft__rcu_read_unlock();
    /* Here the cache misses overlap; between the atomic steps below they would come one by one. */
    for (int i = 0; i < count; i++)
        __builtin_prefetch(atomic_load_explicit(&entries[i]->slot.watch, memory_order_relaxed));
    for (int i = 0; i < count; i++)
        weft__slot_dispatch(&entries[i]->slot, (uint32_t)(events[i].data.u64 >> GENERATION_SHIFT),
                            from_epoll(events[i].events));
}

/* Counted when asked for: a running total would be a cache line that every event writes. */
size_t weft_poll_armed(struct weft_poll *poll)
{
    size_t armed = 0;
    weft__rcu_read_lock();
    struct weft__table *table = poll->table;
    for (size_t fd = 0; fd < table->size; fd++) {
        struct entry *entry = table->entries[fd];
        armed += entry && weft__slot_armed(&entry->slot);
    }
    weft__rcu_read_unlock();
    return armed;
}

int weft__replace_fd(int fd, int fresh)
{
    if (fresh < 0)
        return -errno;
    int result = dup3(fresh, fd, O_CLOEXEC) < 0 ? -errno : 0;
    close(fresh);
    return result;
}

static int on_fork(struct weft_service *service)
{
    struct weft_poll *poll = WEFT_CONTAINER_OF(service, struct weft_poll, service);
    int result = weft__replace_fd(poll->fd, epoll_create1(EPOLL_CLOEXEC));
    for (size_t fd = 0; fd < poll->table->size && !result; fd++) {
        struct entry *entry = poll->table->entries[fd];
        if (entry && entry->slot.watch)
            result = arm(poll, EPOLL_CTL_ADD, (int)fd, &entry->slot, entry->slot.watch,
                         weft__slot_armed(&entry->slot));
    }
    return result;
}

static void free_poll(struct weft_poll *poll)
{
    struct weft__table *table = poll->table;
    for (size_t fd = 0; table && fd < table->size; fd++)
        weft_free(table->entries[fd]);
    weft_free(table);
    if (poll->fd >= 0)
        close(poll->fd);
    weft_free(poll);
}

int weft_poll_open(const struct weft_poll_options *options, struct weft_poll **out,
                   struct weft_error *error)
{
    *out = NULL;
    struct weft_poll *poll = weft_alloc(sizeof *poll);
    if (!poll)
        return WEFT_NO_MEMORY(error);
    pthread_mutex_init(&poll->growing, NULL);
    poll->wake_signal = options && options->wake_signal ? options->wake_signal : SIGURG;
    poll->service.on_fork = on_fork;
    poll->fd = epoll_create1(EPOLL_CLOEXEC);
    int result = poll->fd < 0 ? -errno : weft__context_init(&poll->context);
    if (!result)
        result = grow_table(poll, FIRST_TABLE_SIZE);
    if (result)
        weft__open_failed(error, result, "a poll");
    else
        result = weft__wake_signal_install(poll->wake_signal, error);
    if (result) {
        free_poll(poll);
        return result;
    }
    weft_context_add(&poll->context, &poll->service);
    *out = poll;
    return 0;
}

void weft_poll_close(struct weft_poll *poll)
{
    if (!poll)
        return;
    weft_context_shutdown(&poll->context);
    weft__wake_signal_uninstall(poll->wake_signal);
    free_poll(poll);
}

struct weft_context *weft_poll_context(struct weft_poll *poll)
{
    return &poll->context;
}
