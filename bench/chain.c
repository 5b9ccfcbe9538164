/*
 * chain: the cost of an I/O event. Each hop adds one to its one-byte token, so the tokens that are
 * left at the end prove the count of hops.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/io.h>

#include "loop_work.h"
#include "subjects.h"

enum { TOKENS = 100, EVENTS = 128, IDLE_MS = 10 };

static int readers[PAIRS];
static int writers[PAIRS];
static bool edge;

/*
 * An edge-triggered reader must leave its socket empty. Real ones learn that from a short read,
 * which a read of one byte never is; `waiting` tells the same without another system call.
 */
static struct {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t hops;
    atomic_int waiting;
} pairs[PAIRS];

static void put(size_t pair, uint8_t token)
{
    if (edge)
        pairs[pair].waiting++;
    REQUIRE(write(writers[pair], &token, 1) == 1);
}

const int *open_chain(const struct job *job)
{
    edge = job->variant;
    for (size_t i = 0; i < PAIRS; i++) {
        int ends[2];
        REQUIRE_SYSTEM(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
        readers[i] = ends[0];
        writers[i] = ends[1];
        if (i % (PAIRS / TOKENS) == 0)
            put(i, 0);
    }
    return readers;
}

bool hop(size_t pair)
{
    uint8_t token;
    if (read(readers[pair], &token, 1) != 1) {
        REQUIRE(errno == EAGAIN);
        return false;
    }
    atomic_fetch_add_explicit(&pairs[pair].hops, 1, memory_order_relaxed);
    put((pair + 1) % PAIRS, (uint8_t)(token + 1));
    return edge && --pairs[pair].waiting > 0;
}

void measure_chain(const struct job *job, struct result *result, void (*serve)(void))
{
    start_countdown(job);
    start_timing(result);
    serve();
    stop_timing(result);
    unsigned tokens = 0;
    unsigned sum = 0;
    for (size_t i = 0; i < PAIRS; i++) {
        result->ops += pairs[i].hops;
        for (uint8_t token; read(readers[i], &token, 1) == 1; tokens++)
            sum += token;
    }
    REQUIRE(tokens == TOKENS && (uint8_t)sum == (uint8_t)result->ops);
}

static struct weft_loop *loop;
static struct link {
    struct weft_strand *strand;
    struct weft_io *io;
} links[PAIRS];

static void on_ready(void *arg, unsigned events)
{
    (void)events;
    struct link *link = arg;
    if (hop((size_t)(link - links)))
        weft_io_again(link->io);
    if (time_is_up)
        weft_loop_stop(loop);
    else if (!edge)
        REQUIRE(weft_io_want(link->io, WEFT_IN) == 0);
}

static void serve_loop(void)
{
    REQUIRE_WEFT(weft_loop_run(loop, &last_error));
}

void chain_weft(const struct job *job, struct result *result)
{
    open_chain(job);
    loop = open_loop(job->threads);
    for (size_t i = 0; i < PAIRS; i++) {
        struct weft_io_options options = {
            .fd = readers[i], .on_ready = on_ready, .arg = &links[i], .edge = edge};
        REQUIRE_WEFT(weft_strand_open(loop, &links[i].strand, &last_error));
        REQUIRE_WEFT(weft_io_open(links[i].strand, &options, &links[i].io, &last_error));
        REQUIRE(weft_io_want(links[i].io, WEFT_IN) == 0);
    }
    measure_chain(job, result, serve_loop);
    for (size_t i = 0; i < PAIRS; i++) {
        weft_io_close(links[i].io);
        weft_strand_close(links[i].strand);
    }
    weft_loop_close(loop);
}

/* The floor: a bare loop on each thread, all on one epoll fd. */
static int epoll_fd;
static unsigned threads;

static void watch(int operation, size_t pair)
{
    struct epoll_event event = {EPOLLIN | (edge ? EPOLLET : EPOLLONESHOT), {.u64 = pair}};
    REQUIRE_SYSTEM(epoll_ctl(epoll_fd, operation, readers[pair], &event));
}

static void bare_loop(unsigned thread)
{
    (void)thread;
    struct epoll_event events[EVENTS];
    do {
        int count = epoll_wait(epoll_fd, events, (int)(EVENTS / threads), IDLE_MS);
        for (int i = 0; i < count; i++) {
            while (hop(events[i].data.u64))
                continue;
            if (!edge)
                watch(EPOLL_CTL_MOD, events[i].data.u64);
        }
    } while (!time_is_up);
}

static void serve_bare(void)
{
    run_threads(threads, bare_loop);
}

void chain_floor(const struct job *job, struct result *result)
{
    open_chain(job);
    threads = job->threads;
    epoll_fd = REQUIRE_SYSTEM(epoll_create1(0));
    for (size_t i = 0; i < PAIRS; i++)
        watch(EPOLL_CTL_ADD, i);
    measure_chain(job, result, serve_bare);
}
