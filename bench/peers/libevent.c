/* chain and wake on libevent. */
#include <event2/event.h>
#include <event2/thread.h>

#include "loop_work.h"
#include "subjects.h"

static struct event_base *base;
static struct event *watches[PAIRS];
static struct event *wake_up;

static void serve(void)
{
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
}

static void on_readable(evutil_socket_t fd, short events, void *watch)
{
    (void)fd;
    (void)events;
    hop((size_t)((struct event **)watch - watches));
    if (time_is_up)
        event_base_loopbreak(base);
}

void chain_libevent(const struct job *job, struct result *result)
{
    const int *readers = open_chain(job);
    base = event_base_new();
    REQUIRE(base);
    for (size_t i = 0; i < PAIRS; i++) {
        watches[i] = event_new(base, readers[i], EV_READ | EV_PERSIST, on_readable, &watches[i]);
        REQUIRE(watches[i] && event_add(watches[i], NULL) == 0);
    }
    measure_chain(job, result, serve);
}

static void on_wake(evutil_socket_t fd, short events, void *arg)
{
    (void)fd;
    (void)events;
    (void)arg;
    woken();
}

static void post(void)
{
    event_active(wake_up, 0, 0);
}

void wake_libevent(const struct job *job, struct result *result)
{
    static const struct sleeper sleeper = {serve, post};
    REQUIRE(evthread_use_pthreads() == 0);
    base = event_base_new();
    REQUIRE(base);
    wake_up = event_new(base, -1, 0, on_wake, NULL);
    REQUIRE(wake_up);
    measure_wake(job, result, &sleeper);
}
