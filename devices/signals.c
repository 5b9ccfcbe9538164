/* The handler writes the signal's number to a pipe, where each number is at most once. */
#include <weft/signals.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <weft/alloc.h>

#include "devices/io.h"
#include "poll/poll.h"
#include "poll/thread.h"
#include "poll/wake_signal.h"

enum { READ_END, WRITE_END };

struct weft_signals {
    struct weft_strand *strand;
    struct weft_io *io;
    void (*on_signal)(void *arg, int number);
    void *arg;
    int pipe[2];
    pid_t process;
    bool caught[NSIG];
    atomic_bool pending[NSIG];
};

static struct route {
    struct weft_signals *_Atomic set;
    atomic_uint handlers; /* Those that may be using `set`. */
    struct sigaction previous;
} routes[NSIG];

static void handle(int number)
{
    int saved = errno;
    struct route *route = &routes[number];
    route->handlers++; /* Either restore_handlers() sees this, or this sees its NULL. */
    struct weft_signals *signals = route->set;
    unsigned char byte = (unsigned char)number;
    if (signals && signals->process != getpid()) {
        /* In a forked child the pipe is the parent's: act as if the set had never been opened. */
        sigaction(number, &route->previous, NULL);
        raise(number);
    } else if (signals && !atomic_exchange(&signals->pending[number], true)) {
        if (write(signals->pipe[WRITE_END], &byte, 1) != 1)
            signals->pending[number] = false;
    }
    route->handlers--;
    errno = saved;
}

static int install(int number)
{
    return sigaction(number, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESTART},
                     NULL);
}

static int catch_signal(struct weft_signals *signals, int number, struct weft_error *error)
{
    if (number <= 0 || number >= NSIG)
        return WEFT_FAIL(error, -EINVAL, "there is no signal %d", number);
    if (signals->caught[number])
        return 0;
    if (weft__wake_signal_is_installed(number))
        return WEFT_FAIL(error, -EBUSY, "signal %d wakes a loop: give that another wake_signal",
                         number);
    struct route *route = &routes[number];
    struct weft_signals *none = NULL;
    if (!atomic_compare_exchange_strong(&route->set, &none, signals))
        return WEFT_FAIL(error, -EBUSY, "signal %d is in another set: close that first", number);
    if (sigaction(number, NULL, &route->previous) || install(number)) {
        route->set = NULL;
        return WEFT_FAIL(error, -EINVAL, "signal %d cannot be caught", number);
    }
    signals->caught[number] = true;
    return 0;
}

/* One signal for each call, so that nothing is left to do if the callback closes the set. */
static void on_ready(void *arg, unsigned events)
{
    (void)events;
    struct weft_signals *signals = arg;
    unsigned char number;
    bool got = read(signals->pipe[READ_END], &number, 1) == 1;
    weft__io_insist(signals->io, WEFT_IN, "the signal pipe");
    if (got) {
        signals->pending[number] = false;
        signals->on_signal(signals->arg, number);
    }
}

static void restore_handlers(void *arg)
{
    struct weft_signals *signals = arg;
    for (int number = 1; number < NSIG; number++) {
        if (!signals->caught[number])
            continue;
        signals->caught[number] = false;
        sigaction(number, &routes[number].previous, NULL);
        routes[number].set = NULL;
        weft__await_zero(&routes[number].handlers);
    }
}

static int on_fork(void *arg)
{
    struct weft_signals *signals = arg;
    int fresh[2];
    if (pipe2(fresh, O_NONBLOCK | O_CLOEXEC))
        return -errno;
    int read_result = weft__replace_fd(signals->pipe[READ_END], fresh[READ_END]);
    int write_result = weft__replace_fd(signals->pipe[WRITE_END], fresh[WRITE_END]);
    if (read_result || write_result)
        return read_result ? read_result : write_result;
    for (int number = 1; number < NSIG; number++)
        signals->pending[number] = false;
    signals->process = getpid();
    for (int number = 1; number < NSIG; number++) {
        if (signals->caught[number]) {
            routes[number].handlers = 0;
            install(number);
        }
    }
    return 0;
}

static int free_signals(void *arg)
{
    struct weft_signals *signals = arg;
    restore_handlers(signals);
    weft_io_close(signals->io);
    close(signals->pipe[READ_END]);
    close(signals->pipe[WRITE_END]);
    weft_free(signals);
    return 0;
}

int weft_signals_open(struct weft_strand *strand, const struct weft_signals_options *options,
                      struct weft_signals **out, struct weft_error *error)
{
    *out = NULL;
    struct weft_signals *signals = weft_alloc(sizeof *signals);
    if (!signals || pipe2(signals->pipe, O_NONBLOCK | O_CLOEXEC)) {
        int code = signals ? -errno : -ENOMEM;
        weft_free(signals);
        return weft__open_failed(error, code, "a signal set");
    }
    signals->strand = strand;
    signals->on_signal = options->on_signal;
    signals->arg = options->arg;
    signals->process = getpid();
    int result = 0;
    for (size_t i = 0; i < options->count && !result; i++)
        result = catch_signal(signals, options->numbers[i], error);
    struct weft_io_options io = {
        .fd = signals->pipe[READ_END],
        .on_ready = on_ready,
        .on_shutdown = restore_handlers,
        .on_fork = on_fork,
        .arg = signals,
        .start = true,
    };
    *out = signals; /* The callback may need it before this returns. */
    if (!result)
        result = weft_io_open(strand, &io, &signals->io, error);
    if (result) {
        *out = NULL;
        free_signals(signals);
    }
    return result;
}

void weft_signals_close(struct weft_signals *signals)
{
    if (signals)
        weft_strand_call(signals->strand, free_signals, signals);
}
