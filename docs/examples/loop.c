/*
 * A timer and a socket on the loop: the timer writes five ticks, and the watch reads them.
 * Prints: tick 5
 */
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/io.h>
#include <weft/timer.h>

static struct weft_loop *loop;
static struct weft_io *io;
static int sockets[2];

static void on_tick(void *arg, uint64_t overruns)
{
    char *tick = arg;
    (void)overruns;
    ++*tick;
    send(sockets[1], tick, 1, 0);
}

static void on_readable(void *arg, unsigned events)
{
    (void)arg, (void)events;
    char tick = 0;
    if (read(sockets[0], &tick, 1) == 1)
        printf("tick %d\n", tick);
    if (tick < 5)
        weft_io_want(io, WEFT_IN); /* A watch is one shot. */
    else
        weft_loop_stop(loop);
}

int main(void)
{
    struct weft_error error = {"cannot make a socket pair"};
    struct weft_strand *strand = NULL;
    struct weft_timer *timer = NULL;
    char tick = 0;
    int failed =
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) ||
        weft_loop_open(NULL, &loop, &error) || weft_strand_open(loop, &strand, &error) ||
        weft_io_open(strand, &(struct weft_io_options){.fd = sockets[0], .on_ready = on_readable},
                     &io, &error) ||
        weft_timer_open(strand, &(struct weft_timer_options){.on_expire = on_tick, .arg = &tick},
                        &timer, &error) ||
        weft_io_want(io, WEFT_IN) || weft_timer_set(timer, weft_now_ns(), 10 * WEFT_MS) ||
        weft_loop_run(loop, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_timer_close(timer);
    weft_io_close(io);
    weft_strand_close(strand);
    weft_loop_close(loop);
    return failed;
}
