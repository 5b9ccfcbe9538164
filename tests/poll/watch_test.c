/* The watch table, on a poll without a loop. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/poll.h>

#include "support/stage.h"

enum { MANY = 300 };

static struct weft_poll *poll;
static struct weft_waiter *waiter;
static int pair[2];
static struct spy {
    struct weft_watch watch;
    void (*then)(struct spy *spy);
    int fd;
    atomic_uint events;
    atomic_int calls;
    atomic_int removals;
} a, b;
static atomic_int changes, last_change, epoll_fd;

/* Takes the C library's place, to count the calls. */
int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
    changes++;
    last_change = op;
    epoll_fd = epfd;
    return (int)syscall(SYS_epoll_ctl, epfd, op, fd, event);
}

static void on_event(struct weft_watch *watch, unsigned events)
{
    struct spy *spy = WEFT_CONTAINER_OF(watch, struct spy, watch);
    spy->events = events;
    spy->calls++;
    if (spy->then)
        spy->then(spy);
}

static void on_removed(struct weft_watch *watch)
{
    WEFT_CONTAINER_OF(watch, struct spy, watch)->removals++;
}

static void spy_on(struct spy *spy, int fd)
{
    *spy = (struct spy){.watch = {.on_event = on_event, .on_removed = on_removed}, .fd = fd};
}

static int want(struct spy *spy, unsigned events)
{
    return weft_poll_watch(poll, spy->fd, events, &spy->watch);
}

static int look(void)
{
    return weft_waiter_wait(waiter, 0);
}

static void set_up(void)
{
    leaks_begin();
    CHECK(!weft_poll_open(NULL, &poll, NULL) && !weft_waiter_open(poll, &waiter, NULL));
    weft_waiter_attach(waiter);
    pair_open(pair);
    spy_on(&a, pair[0]);
    spy_on(&b, pair[1]);
}

static void tear_down(void)
{
    weft_waiter_detach(waiter);
    weft_waiter_close(waiter);
    weft_poll_close(poll);
    pair_close(pair);
    leaks_end();
}

TestSuite(watch, .init = set_up, .fini = tear_down);

Test(watch, an_unknown_descriptor_is_added)
{
    cr_assert_eq(want(&a, WEFT_IN), 0);
    cr_assert(changes == 1 && last_change == EPOLL_CTL_ADD);
    cr_assert_eq(weft_poll_armed(poll), 1);
    cr_assert_eq(look(), 0);
}

Test(watch, other_events_or_a_fired_watch_are_a_modification)
{
    want(&a, WEFT_IN);
    cr_assert_eq(want(&a, WEFT_OUT), 0);
    cr_assert(changes == 2 && last_change == EPOLL_CTL_MOD);
    cr_assert_eq(look(), 1);
    cr_assert_eq(want(&a, WEFT_OUT), 0);
    cr_assert(changes == 3 && last_change == EPOLL_CTL_MOD);
    cr_assert_eq(weft_poll_armed(poll), 1);
}

Test(watch, one_that_cannot_be_modified_is_removed_with_the_first_error)
{
    spy_on(&a, dup(pair[0]));
    want(&a, WEFT_IN);
    dup2(pair[1], a.fd);
    cr_assert_eq(want(&a, WEFT_OUT), -ENOENT);
    cr_assert(a.removals == 1 && weft_poll_armed(poll) == 0);
    spy_on(&b, a.fd);
    cr_assert_eq(want(&b, WEFT_IN), 0);
    close(a.fd);
}

Test(watch, one_that_cannot_be_added_stays_unknown)
{
    spy_on(&a, open("/dev/null", O_RDONLY | O_CLOEXEC));
    cr_assert_eq(want(&a, WEFT_IN), -EPERM);
    cr_assert(a.removals == 0 && weft_poll_armed(poll) == 0);
    close(a.fd);
}

Test(watch, the_same_events_make_no_system_call)
{
    want(&a, WEFT_IN);
    cr_assert_eq(want(&a, WEFT_IN), 0);
    cr_assert_eq(changes, 1);
}

Test(watch, no_events_removes_it)
{
    want(&a, WEFT_OUT);
    cr_assert_eq(want(&a, 0), 0);
    cr_assert(last_change == EPOLL_CTL_DEL && a.removals == 1);
    cr_assert(look() == 0 && weft_poll_armed(poll) == 0);
}

Test(watch, removing_an_unknown_descriptor_succeeds)
{
    cr_assert_eq(want(&a, 0), 0);
    cr_assert(changes == 0 && a.removals == 0);
}

Test(watch, a_descriptor_has_one_watch)
{
    want(&a, WEFT_IN);
    b.fd = a.fd;
    cr_assert_eq(want(&b, WEFT_IN), -EEXIST);
    cr_assert_eq(want(&b, 0), -EEXIST);
    cr_assert_eq(weft_poll_armed(poll), 1);
}

Test(watch, bad_descriptors_and_masks_are_refused)
{
    want(&a, WEFT_IN);
    const int bad[] = {-1, epoll_fd, INT_MAX};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_assert_eq(weft_poll_watch(poll, bad[i], WEFT_IN, &b.watch), -EBADF);
    cr_assert_eq(want(&b, WEFT_ERR), -EINVAL);
    cr_assert_eq(want(&b, 1U << 20), -EINVAL);
}

Test(watch, several_events_come_at_once)
{
    send_byte(pair[1]);
    want(&a, WEFT_IN | WEFT_OUT);
    look();
    cr_assert_eq(a.events, WEFT_IN | WEFT_OUT);
}

Test(watch, a_half_close_is_input)
{
    shutdown(pair[1], SHUT_WR);
    want(&a, WEFT_IN);
    look();
    cr_assert_eq(a.events, WEFT_IN | WEFT_RDHUP);
}

Test(watch, errors_and_hang_ups_come_unasked)
{
    int ends[2];
    pair_open(ends);
    send_byte(ends[0]);
    close(ends[1]); /* With data unread, which resets the connection. */
    spy_on(&a, ends[0]);
    want(&a, WEFT_PRI);
    look();
    cr_assert_eq(a.events, WEFT_ERR | WEFT_HUP);
    close(ends[0]);
}

Test(watch, urgent_data_is_reported)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    spy_on(&a, socket(AF_INET, SOCK_STREAM, 0));
    cr_assert(!bind(a.fd, (void *)&address, size) && !getsockname(a.fd, (void *)&address, &size));
    cr_assert(!connect(a.fd, (void *)&address, size)); /* To itself. */
    cr_assert_eq(send(a.fd, "", 1, MSG_OOB), 1);
    want(&a, WEFT_PRI);
    weft_waiter_wait(waiter, -1);
    cr_assert_eq(a.events, WEFT_PRI);
    close(a.fd);
}

static void expect_fired(struct spy *spy)
{
    (void)spy;
    cr_assert_eq(weft_poll_armed(poll), 0);
}

Test(watch, it_is_one_shot_and_level_triggered)
{
    a.then = expect_fired;
    send_byte(pair[1]);
    want(&a, WEFT_IN);
    cr_assert_eq(look(), 1);
    cr_assert_eq(look(), 0);
    want(&a, WEFT_IN);
    cr_assert(look() == 1 && a.calls == 2);
}

Test(watch, an_edge_watch_stays_armed)
{
    a.watch.edge = true;
    want(&a, WEFT_IN);
    for (int i = 1; i <= 3; i++) {
        send_byte(pair[1]);
        cr_assert(look() == 1 && a.calls == i);
        cr_assert_eq(look(), 0);
    }
    cr_assert(changes == 1 && weft_poll_armed(poll) == 1);
}

static void remove_itself(struct spy *spy)
{
    cr_assert_eq(want(spy, 0), 0);
    cr_assert_eq(spy->removals, 0);
}

Test(watch, removal_from_the_callback_ends_when_that_returns)
{
    a.then = remove_itself;
    want(&a, WEFT_OUT);
    look();
    cr_assert(a.calls == 1 && a.removals == 1);
}

static void give_b_to_another(struct spy *spy)
{
    cr_assert_eq(want(&b, 0), 0);
    cr_assert_eq(b.removals, 1);
    spy->then = NULL;
    cr_assert_eq(weft_poll_watch(poll, spy->fd, 0, &spy->watch), 0);
    spy_on(&b, b.fd);
    cr_assert_eq(want(&b, WEFT_IN), 0);
}

Test(watch, an_event_fetched_before_a_removal_does_not_reach_the_next_watch)
{
    a.then = give_b_to_another;
    want(&a, WEFT_OUT);
    want(&b, WEFT_OUT);
    cr_assert_eq(look(), 2);
    cr_assert(a.calls == 1 && b.calls == 0 && weft_poll_armed(poll) == 1);
}

static struct probe gate;

static void hold(struct spy *spy)
{
    (void)spy;
    probe_hit(&gate);
}

static void *look_from_elsewhere(void *arg)
{
    struct weft_waiter *other;
    CHECK(!weft_waiter_open(poll, &other, NULL));
    weft_waiter_attach(other);
    weft_waiter_wait(other, 0);
    weft_waiter_detach(other);
    weft_waiter_close(other);
    return arg;
}

static pthread_t hold_callback_on_another_thread(void)
{
    pthread_t thread;
    gate.holds = true;
    a.then = hold;
    want(&a, WEFT_OUT);
    pthread_create(&thread, NULL, look_from_elsewhere, NULL);
    AWAIT(gate.runs);
    return thread;
}

Test(watch, a_callback_never_runs_twice_at_once)
{
    pthread_t thread = hold_callback_on_another_thread();
    want(&a, WEFT_OUT);
    cr_assert(look() == 1 && a.calls == 1);
    gate.holds = false;
    pthread_join(thread, NULL);
    cr_assert_eq(a.calls, 2);
}

Test(watch, removal_from_another_thread_ends_when_the_callback_returns)
{
    pthread_t thread = hold_callback_on_another_thread();
    cr_assert(want(&a, 0) == 0 && a.removals == 0);
    gate.holds = false;
    pthread_join(thread, NULL);
    cr_assert_eq(a.removals, 1);
}

static void rearm(struct spy *spy)
{
    cr_assert_eq(want(spy, WEFT_IN), 0);
}

Test(watch, one_wait_takes_many_full_batches_and_still_ends)
{
    static struct spy spies[MANY];
    for (int i = 0; i < MANY; i++) {
        spy_on(&spies[i], eventfd(1, EFD_CLOEXEC));
        spies[i].then = rearm;
        cr_assert_eq(want(&spies[i], WEFT_IN), 0);
    }
    cr_assert_geq(weft_waiter_wait(waiter, -1), MANY);
    cr_assert_eq(weft_poll_armed(poll), MANY);
    for (int i = 0; i < MANY; i++) {
        cr_assert_geq(spies[i].calls, 1);
        close(spies[i].fd);
    }
}
