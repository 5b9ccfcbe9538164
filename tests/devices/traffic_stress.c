/*
 * Bytes go round a ring of sockets, each with an io and a timer on a strand of its own. Meanwhile
 * the ios are closed and opened again, signals storm, and in the end all is shut down in
 * mid-flight.
 */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <weft/io.h>
#include <weft/signals.h>
#include <weft/timer.h>

#include "support/stage.h"

enum { STATIONS = 16, BYTES = 8, HOPS = 20000, TICKS = 200 };

static struct station {
    struct weft_strand *strand;
    struct weft_io *io;
    struct weft_timer *timer;
    int pair[2];
    unsigned calls; /* Plain: the io and the timer share the strand. */
    bool shut_down;
} stations[STATIONS];

static atomic_int hops, ticks, shutdowns, signals_seen;
static atomic_bool calm;
static pthread_t target;

static void on_ready(void *arg, unsigned events);

static void on_shutdown(void *arg)
{
    struct station *station = arg;
    CHECK(!station->shut_down);
    station->shut_down = true;
    shutdowns++;
}

/* With the next descriptor event in flight, or the next edge due. */
static int reopen(void *arg)
{
    struct station *station = arg;
    if (station->shut_down)
        return 0;
    weft_io_close(station->io);
    struct weft_io_options options = {.fd = station->pair[0],
                                      .on_ready = on_ready,
                                      .on_shutdown = on_shutdown,
                                      .arg = station,
                                      .edge = station->calls % 2};
    if (weft_io_open(station->strand, &options, &station->io, NULL))
        on_shutdown(station);
    else
        CHECK(!weft_io_want(station->io, WEFT_IN));
    return 0;
}

static void on_ready(void *arg, unsigned events)
{
    struct station *station = arg;
    CHECK(events == WEFT_IN && !station->shut_down);
    char bytes[BYTES];
    for (ssize_t count = read(station->pair[0], bytes, BYTES); count > 0; count--, hops++)
        send_byte(stations[(station - stations + 1) % STATIONS].pair[1]);
    CHECK(!weft_io_want(station->io, WEFT_IN));
    if (++station->calls % 7 == 0)
        reopen(station);
}

static void on_tick(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct station *station = arg;
    station->calls++;
    ticks++;
    reopen(station);
}

static void open_station(struct station *station)
{
    struct weft_timer_options options = {.on_expire = on_tick, .arg = station};
    CHECK(!weft_strand_open(stage.loop, &station->strand, NULL));
    CHECK(!weft_timer_open(station->strand, &options, &station->timer, NULL));
    CHECK(!weft_strand_call(station->strand, reopen, station));
    CHECK(!weft_timer_set(station->timer, weft_now_ns(), 2 * WEFT_MS));
}

static void on_signal(void *arg, int number)
{
    (void)arg;
    CHECK(number == SIGUSR1);
    signals_seen++;
}

static int aim_here(void *arg)
{
    (void)arg;
    target = pthread_self();
    return 0;
}

static void *storm(void *arg)
{
    for (unsigned i = 0; !calm; i++) {
        pthread_kill(target, SIGURG);
        if (i % 16 == 0) {
            kill(getpid(), SIGURG);
            pthread_kill(target, SIGUSR1);
            usleep(100);
        }
    }
    return arg;
}

static void expect_every_byte_and_close(void)
{
    for (int i = 0; i < STATIONS; i++) {
        weft_timer_close(stations[i].timer);
        weft_io_close(stations[i].io);
        weft_strand_close(stations[i].strand);
    }
    int left = 0;
    for (int i = 0; i < STATIONS; i++) {
        while (read(stations[i].pair[0], &(char){0}, 1) == 1)
            left++;
        pair_close(stations[i].pair);
    }
    CHECK(left == BYTES);
}

static void stress(unsigned threads)
{
    stage_start(threads);
    hops = ticks = shutdowns = signals_seen = 0;
    calm = false;
    for (int i = 0; i < STATIONS; i++) {
        stations[i] = (struct station){0};
        pair_open(stations[i].pair);
    }
    for (int i = 0; i < STATIONS; i++)
        open_station(&stations[i]);
    struct weft_signals *signals;
    struct weft_signals_options options = {(int[]){SIGUSR1}, 1, on_signal, NULL};
    CHECK(!weft_signals_open(stage.strand, &options, &signals, NULL));
    weft_strand_call(stage.strand, aim_here, NULL);
    pthread_t stormer;
    CHECK(!pthread_create(&stormer, NULL, storm, NULL));
    for (int i = 0; i < BYTES; i++)
        send_byte(stations[2 * i].pair[1]);
    AWAIT(hops >= HOPS && ticks >= TICKS && signals_seen);

    weft_context_shutdown(weft_loop_context(stage.loop));
    AWAIT(shutdowns == STATIONS);
    calm = true;
    pthread_join(stormer, NULL);
    weft_signals_close(signals);
    weft_loop_stop(stage.loop);
    expect_every_byte_and_close();
    stage_close();
}

int main(void)
{
    signal(SIGUSR1, SIG_IGN);
    stage_for_each_size(stress);
    return 0;
}
