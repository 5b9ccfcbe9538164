/* Waiting, ending a wait, and living with the host's own use of signals. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/clock.h>
#include <weft/poll.h>

#include "support/stage.h"

static struct weft_poll *poll;
static struct weft_waiter *waiter;
static atomic_int host_calls;

static void open_poll(int wake_signal)
{
    leaks_begin();
    CHECK(!weft_poll_open(&(struct weft_poll_options){wake_signal}, &poll, NULL));
    CHECK(!weft_waiter_open(poll, &waiter, NULL));
}

static void close_poll(void)
{
    weft_waiter_close(waiter);
    weft_poll_close(poll);
    leaks_end();
}

static void host_handler(int number)
{
    (void)number;
    host_calls++;
}

static bool has_handler(int number, void (*handler)(int))
{
    struct sigaction action;
    return !sigaction(number, NULL, &action) && action.sa_handler == handler;
}

static bool is_blocked(int number)
{
    sigset_t mask;
    return !pthread_sigmask(SIG_BLOCK, NULL, &mask) && sigismember(&mask, number);
}

static void block(int number)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, number);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
}

static atomic_int sleeper_id;

static void *sleep_once(void *arg)
{
    weft_waiter_attach(waiter);
    sleeper_id = gettid();
    CHECK(weft_waiter_wait(waiter, -1) == 0);
    weft_waiter_detach(waiter);
    return arg;
}

static pthread_t start_sleeper(void)
{
    pthread_t thread;
    sleeper_id = 0;
    pthread_create(&thread, NULL, sleep_once, NULL);
    AWAIT(sleeper_id && thread_is_waiting(sleeper_id));
    return thread;
}

static void wake_a_sleeper(void)
{
    pthread_t thread = start_sleeper();
    cr_assert(weft_waiter_wake(waiter));
    pthread_join(thread, NULL);
}

Test(wake, a_wait_lasts_until_its_timeout)
{
    open_poll(0);
    weft_waiter_attach(waiter);
    int64_t start_ns = weft_now_ns();
    cr_assert_eq(weft_waiter_wait(waiter, 20), 0);
    cr_assert_geq(weft_now_ns() - start_ns, 20 * WEFT_MS);
    weft_waiter_detach(waiter);
    close_poll();
}

Test(wake, a_parked_thread_is_signalled_once)
{
    open_poll(0);
    pthread_t thread = start_sleeper();
    cr_assert(weft_waiter_wake(waiter));
    cr_assert_not(weft_waiter_wake(waiter));
    pthread_join(thread, NULL);
    close_poll();
}

Test(wake, a_wake_ahead_of_the_wait_needs_no_signal)
{
    open_poll(0);
    weft_waiter_attach(waiter);
    cr_assert_not(weft_waiter_wake(waiter));
    cr_assert_eq(weft_waiter_wait(waiter, -1), 0);
    weft_waiter_detach(waiter);
    close_poll();
}

static int ready_later[2];

static void make_ready(int number)
{
    (void)number;
    host_calls += write(ready_later[1], "", 1) == 1;
}

static void ignore_event(struct weft_watch *watch, unsigned events)
{
    (void)watch, (void)events;
}

Test(wake, an_interrupted_wait_looks_once_more)
{
    signal(SIGUSR1, make_ready);
    block(SIGUSR2);
    open_poll(0);
    pair_open(ready_later);
    struct weft_watch watch = {.on_event = ignore_event};
    weft_poll_watch(poll, ready_later[0], WEFT_IN, &watch);
    weft_waiter_attach(waiter);
    block(SIGUSR1); /* Only the wait lets it in. */
    raise(SIGUSR1);
    raise(SIGUSR2); /* The thread's own mask holds during a wait, or this would end the test. */
    cr_assert_eq(weft_waiter_wait(waiter, -1), 1);
    weft_waiter_detach(waiter);
    pair_close(ready_later);
    close_poll();
}

Test(wake, the_signal_can_be_chosen)
{
    open_poll(SIGRTMIN + 1);
    cr_assert(has_handler(SIGURG, SIG_DFL));
    wake_a_sleeper();
    close_poll();
    cr_assert(has_handler(SIGRTMIN + 1, SIG_DFL));
}

Test(wake, a_signal_that_cannot_be_caught_is_refused)
{
    leaks_begin();
    const int bad[] = {SIGKILL, -1, NSIG};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        struct weft_error error;
        cr_assert_eq(weft_poll_open(&(struct weft_poll_options){bad[i]}, &poll, &error), -EINVAL);
        cr_assert(strstr(error.message, "choose another wake_signal"));
    }
    leaks_end();
}

Test(wake, a_handler_of_ours_that_the_host_puts_back_is_not_taken_for_the_hosts)
{
    signal(SIGURG, host_handler);
    open_poll(0);
    struct sigaction saved;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = SIG_IGN}, &saved);
    close_poll();
    sigaction(SIGURG, &saved, NULL);
    open_poll(0);
    close_poll();
    cr_assert(has_handler(SIGURG, host_handler));
}

Test(wake, the_hosts_handler_gets_its_own_signals_and_no_wakes)
{
    signal(SIGURG, host_handler);
    open_poll(0);
    wake_a_sleeper();
    cr_assert_eq(host_calls, 0);
    raise(SIGURG);
    cr_assert_eq(host_calls, 1);

    block(SIGURG); /* So that the waiting thread must take the next one. */
    pthread_t thread = start_sleeper();
    kill(getpid(), SIGURG);
    pthread_join(thread, NULL);
    cr_assert_eq(host_calls, 2);
    close_poll();
    cr_assert(has_handler(SIGURG, host_handler));
}

Test(wake, a_handler_that_the_host_installs_later_stays_and_wakes_still_work)
{
    open_poll(0);
    signal(SIGURG, host_handler);
    wake_a_sleeper();
    close_poll();
    cr_assert(has_handler(SIGURG, host_handler));
}

Test(wake, a_pending_wake_is_consumed_before_the_mask_is_restored)
{
    signal(SIGURG, host_handler);
    open_poll(0);
    for (int blocked = 0; blocked < 2; blocked++) {
        if (blocked)
            block(SIGURG);
        weft_waiter_attach(waiter);
        raise(SIGURG); /* As a wake that lost the race against an event. */
        weft_waiter_detach(waiter);
        sigset_t pending;
        sigpending(&pending);
        cr_assert(!sigismember(&pending, SIGURG) && host_calls == 0);
        cr_assert_eq(is_blocked(SIGURG), blocked);
    }
    close_poll();
}

Test(wake, polls_can_be_closed_in_any_order)
{
    signal(SIGURG, host_handler);
    leaks_begin();
    for (int last = 0; last < 3; last++) {
        struct weft_poll *polls[3];
        for (int i = 0; i < 3; i++)
            cr_assert_eq(weft_poll_open(NULL, &polls[i], NULL), 0);
        weft_poll_close(polls[(last + 1) % 3]);
        weft_poll_close(polls[(last + 2) % 3]);
        cr_assert_eq(weft_waiter_open(polls[last], &waiter, NULL), 0);
        wake_a_sleeper();
        weft_waiter_close(waiter);
        weft_poll_close(polls[last]);
        cr_assert(has_handler(SIGURG, host_handler) && host_calls == 0);
    }
    leaks_end();
}
