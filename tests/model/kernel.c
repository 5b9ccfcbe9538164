/* The linker's --wrap sends the library's calls here. Each is one indivisible step. */
#include "model/kernel.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "model/explorer.h"
#include "poll/rcu.h"
#include "poll/wake_signal.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): the forms are those of the functions replaced */

static struct {
    struct descriptor {
        bool ready;
        bool armed;
        uint32_t events; /* 0 while it is not in the set. */
        uint64_t data;
    } descriptors[KERNEL_DESCRIPTORS];
    bool signalled[MODEL_ACTORS];
    bool detached[MODEL_ACTORS];
    int64_t tick_ns;
    int64_t now_ns[MODEL_ACTORS];
} * kernel;

void kernel_boot(void)
{
    kernel = weft_alloc(sizeof *kernel);
}

static void enter(bool (*ready)(const void *arg), const void *arg)
{
    model_fence();
    model_await(ready, arg);
}

void kernel_make_ready(void)
{
    enter(NULL, NULL);
    for (struct descriptor *d = kernel->descriptors; d < kernel->descriptors + KERNEL_DESCRIPTORS;
         d++) {
        d->ready = true;
        d->armed |= (d->events & EPOLLET) != 0;
    }
}

bool kernel_would_report(int fd)
{
    return kernel->descriptors[fd].ready && kernel->descriptors[fd].armed;
}

void kernel_start_clock(void)
{
    kernel->tick_ns = WEFT_US;
}

int64_t weft_now_ns(void)
{
    return kernel->now_ns[model_self()] += kernel->tick_ns;
}

int __wrap_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    enter(NULL, NULL);
    struct descriptor *descriptor = &kernel->descriptors[fd];
    EXPECT((operation == EPOLL_CTL_ADD) == !descriptor->events);
    descriptor->armed = event;
    descriptor->events = event ? event->events : 0;
    descriptor->data = event ? event->data.u64 : 0;
    return 0;
}

static int fetch_events(struct epoll_event *events)
{
    int count = 0;
    for (int fd = 0; fd < KERNEL_DESCRIPTORS; fd++) {
        struct descriptor *descriptor = &kernel->descriptors[fd];
        if (!kernel_would_report(fd))
            continue;
        descriptor->armed = false;
        events[count].events = descriptor->events & (EPOLLIN | EPOLLOUT);
        events[count++].data.u64 = descriptor->data;
    }
    return count;
}

int __wrap_epoll_wait(int epoll, struct epoll_event *events, int size, int timeout_ms)
{
    enter(NULL, NULL);
    return fetch_events(events);
}

static bool ends_wait(const void *arg)
{
    return kernel->signalled[model_self()] || kernel_would_report(0) || kernel_would_report(1);
}

/* With events ready, or a zero timeout, a signal stays pending, as on Linux. */
int __wrap_epoll_pwait(int epoll, struct epoll_event *events, int size, int timeout_ms,
                       const sigset_t *mask)
{
    model_fence();
    enter(timeout_ms ? ends_wait : NULL, NULL);
    int count = fetch_events(events);
    if (count || !timeout_ms)
        return count;
    kernel->signalled[model_self()] = false;
    errno = EINTR;
    return -1;
}

pthread_t __wrap_pthread_self(void)
{
    return model_self();
}

int __wrap_pthread_kill(pthread_t thread, int number)
{
    enter(NULL, NULL);
    EXPECT(!kernel->detached[thread]);
    kernel->signalled[thread] = true;
    return 0;
}

/* The only sleep is a thread's wait for its wakers. It lasts until the stopper is done. */
static bool stopper_has_ended(const void *arg)
{
    return model_has_ended(KERNEL_STOPPER);
}

int __wrap_nanosleep(const struct timespec *duration, struct timespec *left)
{
    enter(stopper_has_ended, NULL);
    return 0;
}

static bool is_unlocked(const void *mutex)
{
    return !*(const char *)mutex;
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    enter(is_unlocked, mutex);
    *(char *)mutex = 1;
    return 0;
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    model_fence();
    *(char *)mutex = 0;
    return 0;
}

int weft__wake_signal_install(int number, struct weft_error *error)
{
    return 0;
}

void weft__wake_signal_uninstall(int number)
{
}

void weft__wake_signal_block(int number, sigset_t *wait_mask)
{
}

void weft__wake_signal_unblock(int number)
{
    enter(NULL, NULL);
    kernel->detached[model_self()] = true;
}

/* The table never grows here, so there is nothing for RCU to protect. */
void weft__rcu_read_lock(void)
{
}

void weft__rcu_read_unlock(void)
{
}

void weft__rcu_synchronize(void)
{
}

int weft__rcu_watch_forks(void)
{
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
