#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/io.h>

#include "support/stage.h"

static struct weft_io *io;
static int pair[2];
static struct probe ready;
static atomic_uint last_events;
static void (*then)(void);

static void on_ready(void *arg, unsigned events)
{
    CHECK(weft_strand_is_current(stage.strand));
    last_events = events;
    if (then)
        then();
    probe_hit(arg);
}

static void open_io(bool edge)
{
    stage_start(1);
    pair_open(pair);
    struct weft_io_options options = {
        .fd = pair[0], .on_ready = on_ready, .arg = &ready, .edge = edge};
    CHECK(!weft_io_open(stage.strand, &options, &io, NULL));
}

static void tear_down(void)
{
    weft_io_close(io);
    pair_close(pair);
    stage_close();
}

TestSuite(io, .fini = tear_down);

Test(io, each_want_gives_one_call)
{
    open_io(false);
    send_byte(pair[1]);
    for (int calls = 0; calls < 3; calls++) {
        stage_poll();
        cr_assert_eq(ready.runs, calls);
        cr_assert_eq(weft_io_want(io, WEFT_IN), 0);
    }
    AWAIT(ready.runs == 3);
    cr_assert_eq(last_events, WEFT_IN);
}

Test(io, an_edge_io_stays_armed_and_learns_of_a_half_close)
{
    open_io(true);
    weft_io_want(io, WEFT_IN);
    send_byte(pair[1]);
    AWAIT(ready.runs == 1);
    cr_assert_eq(last_events, WEFT_IN);
    shutdown(pair[1], SHUT_WR);
    AWAIT(ready.runs == 2);
    cr_assert_eq(last_events, WEFT_IN | WEFT_RDHUP);
}

Test(io, again_calls_back_without_events)
{
    open_io(false);
    last_events = WEFT_IN;
    weft_io_again(io);
    AWAIT(ready.runs);
    cr_assert_eq(last_events, 0);
}

Test(io, it_can_be_disarmed_and_armed_again)
{
    open_io(false);
    cr_assert(!weft_io_want(io, WEFT_IN) && !weft_io_want(io, 0));
    send_byte(pair[1]);
    stage_poll();
    cr_assert_eq(ready.runs, 0);
    cr_assert_eq(weft_io_want(io, WEFT_IN), 0);
    AWAIT(ready.runs);
}

static void rearm_and_close(void)
{
    weft_io_want(io, WEFT_OUT);
    weft_io_again(io);
    weft_io_close(io);
    io = NULL;
}

Test(io, closed_from_its_callback_it_is_not_called_again)
{
    open_io(false);
    then = rearm_and_close;
    weft_io_want(io, WEFT_OUT);
    AWAIT(ready.runs);
    stage_poll();
    cr_assert_eq(ready.runs, 1);
}

Test(io, mistakes_are_refused_and_leave_it_working)
{
    open_io(false);
    weft_io_want(io, WEFT_IN);
    cr_assert_eq(weft_io_want(io, WEFT_HUP), -EINVAL);
    struct weft_io *twin;
    cr_assert_eq(weft_io_open(stage.strand, &(struct weft_io_options){.fd = -1}, &twin, NULL),
                 -EBADF);
    cr_assert_eq(weft_io_open(stage.strand, &(struct weft_io_options){.fd = pair[0]}, &twin, NULL),
                 0);
    cr_assert_eq(weft_io_want(twin, WEFT_IN), -EEXIST);
    weft_io_close(twin);
    send_byte(pair[1]);
    AWAIT(ready.runs);
}
