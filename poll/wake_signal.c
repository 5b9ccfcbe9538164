#include "poll/wake_signal.h"

#include <errno.h>
#include <pthread.h>

#include "poll/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    unsigned polls;
    struct sigaction host; /* What the program had installed. */
} handlers[NSIG];

static WEFT_THREAD_LOCAL struct {
    unsigned char waiters;
    bool was_blocked;
} this_thread[NSIG];

static bool is_wake(const siginfo_t *info)
{
    return info->si_code == SI_TKILL && this_thread[info->si_signo].waiters;
}

/* A wake has done its work by interrupting the wait. Anything else is the host's. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    const struct sigaction *host = &handlers[number].host;
    if (is_wake(info) || host->sa_handler == SIG_DFL || host->sa_handler == SIG_IGN)
        return;
    if (host->sa_flags & SA_SIGINFO)
        host->sa_sigaction(number, info, context);
    else
        host->sa_handler(number);
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == on_signal;
}

static int take_over(int number)
{
    struct sigaction *host = &handlers[number].host;
    struct sigaction current;
    if (sigaction(number, NULL, &current))
        return -1;
    if (!is_ours(&current)) /* The host may have saved ours, and put it back after the last poll. */
        *host = current;
    bool handled = host->sa_handler != SIG_DFL && host->sa_handler != SIG_IGN;
    struct sigaction action = {
        .sa_sigaction = on_signal,
        .sa_mask = host->sa_mask,
        .sa_flags = SA_SIGINFO | SA_ONSTACK | (handled ? host->sa_flags & SA_RESTART : SA_RESTART),
    };
    return sigaction(number, &action, NULL);
}

static void lock_handlers(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_handlers(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child may open a poll of its own, whatever the parent's other threads were doing. */
static void guard_forks(void)
{
    pthread_atfork(lock_handlers, unlock_handlers, unlock_handlers);
}

int weft__wake_signal_install(int number, struct weft_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    lock_handlers();
    bool usable = number > 0 && number < NSIG && (handlers[number].polls || !take_over(number));
    if (usable)
        handlers[number].polls++;
    unlock_handlers();
    if (!usable)
        return WEFT_FAIL(error, -EINVAL, "signal %d cannot be caught: choose another wake_signal",
                         number);
    return 0;
}

void weft__wake_signal_uninstall(int number)
{
    struct sigaction current;
    lock_handlers();
    /* A handler that the host installed after ours stays. */
    if (!--handlers[number].polls && !sigaction(number, NULL, &current) && is_ours(&current))
        sigaction(number, &handlers[number].host, NULL);
    unlock_handlers();
}

bool weft__wake_signal_is_installed(int number)
{
    lock_handlers();
    bool installed = handlers[number].polls;
    unlock_handlers();
    return installed;
}

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

void weft__wake_signal_block(int number, sigset_t *wait_mask)
{
    sigset_t set = only(number);
    pthread_sigmask(SIG_BLOCK, &set, wait_mask);
    if (!this_thread[number].waiters++)
        this_thread[number].was_blocked = sigismember(wait_mask, number);
    sigdelset(wait_mask, number);
}

void weft__wake_signal_unblock(int number)
{
    sigset_t set = only(number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL); /* What is pending reaches the handler here. */
    if (--this_thread[number].waiters || this_thread[number].was_blocked)
        pthread_sigmask(SIG_BLOCK, &set, NULL);
}
