#include <errno.h>
#include <signal.h>
#include <string.h>

#include <criterion/criterion.h>

#include <weft/signals.h>

#include "support/stage.h"

static struct weft_signals *signals;
static atomic_int calls[NSIG];
static bool closes;
static struct weft_error error;

static void on_signal(void *arg, int number)
{
    (void)arg;
    CHECK(weft_strand_is_current(stage.strand));
    if (closes) {
        weft_signals_close(signals);
        signals = NULL;
    }
    calls[number]++;
}

static int open_set(int first, int second, struct weft_signals **set)
{
    struct weft_signals_options options = {(int[]){first, second}, 2, on_signal, NULL};
    return weft_signals_open(stage.strand, &options, set, &error);
}

static void set_up(void)
{
    stage_open((struct weft_loop_options){.threads = 1});
    signal(SIGUSR2, SIG_IGN);
    CHECK(!open_set(SIGUSR1, SIGUSR2, &signals));
}

static void tear_down(void)
{
    weft_signals_close(signals);
    stage_close();
}

TestSuite(signals, .init = set_up, .fini = tear_down);

Test(signals, each_signal_is_a_callback_although_no_thread_blocks_it)
{
    weft_loop_start(stage.loop, NULL);
    for (int i = 1; i <= 3; i++) {
        raise(SIGUSR1);
        AWAIT(calls[SIGUSR1] == i);
    }
    cr_assert_eq(calls[SIGUSR2], 0);
}

Test(signals, a_flood_of_one_is_merged_and_does_not_push_out_another)
{
    for (int i = 0; i < 70000; i++) /* More than a pipe holds. */
        raise(SIGUSR1);
    raise(SIGUSR2);
    weft_loop_start(stage.loop, NULL);
    AWAIT(calls[SIGUSR2]);
    cr_assert_eq(calls[SIGUSR1], 1);
}

Test(signals, closing_from_the_callback_restores_the_handlers)
{
    closes = true;
    raise(SIGUSR1);
    raise(SIGUSR2);
    weft_loop_start(stage.loop, NULL);
    AWAIT(calls[SIGUSR1]);
    stage_poll();
    cr_assert_eq(calls[SIGUSR2], 0);
    cr_assert(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN);
}

Test(signals, a_signal_that_cannot_be_had_is_named_and_none_is_taken)
{
    static const struct {
        int number, result;
        const char *words;
    } cases[] = {
        {SIGKILL, -EINVAL, "cannot be caught"}, {0, -EINVAL, "no signal 0"},
        {NSIG, -EINVAL, "no signal"},           {SIGUSR1, -EBUSY, "in another set"},
        {SIGURG, -EBUSY, "wakes a loop"},
    };
    signal(SIGHUP, SIG_DFL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct weft_signals *other;
        cr_assert_eq(open_set(SIGHUP, cases[i].number, &other), cases[i].result);
        cr_assert(strstr(error.message, cases[i].words));
        cr_assert_eq(signal(SIGHUP, SIG_DFL), SIG_DFL);
    }
}
