#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/context.h>
#include <weft/stream.h>

#include "support/peer.h"
#include "support/stage.h"

enum { MAX_PENDING = 100000, BLOCK = 9973 };

static struct weft_stream *stream;
static int peer;
static sem_t data_came, drained, ended;
static atomic_size_t received;
static bool peer_keeps_ahead; /* It sends more whenever some has been read. */
static int end_statuses[2];
static size_t end_count;
static enum { NEVER, ON_DATA, ON_DRAINED, ON_END } close_at;

static void close_stream(void)
{
    weft_stream_close(stream);
    stream = NULL;
}

static void on_data(void *arg, const char *data, size_t size)
{
    (void)arg;
    (void)data;
    received += size;
    if (peer_keeps_ahead)
        send(peer, "more", 4, MSG_NOSIGNAL);
    if (close_at == ON_DATA)
        close_stream();
    sem_post(&data_came);
}

static void on_drained(void *arg)
{
    (void)arg;
    if (close_at == ON_DRAINED)
        close_stream();
    sem_post(&drained);
}

static void on_end(void *arg, int status)
{
    (void)arg;
    CHECK(end_count < 2);
    end_statuses[end_count++] = status;
    if (close_at == ON_END)
        close_stream();
    sem_post(&ended);
}

static void set_up(void)
{
    stage_start(0);
    sem_init(&data_came, 0, 0);
    sem_init(&drained, 0, 0);
    sem_init(&ended, 0, 0);
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    CHECK(fcntl(pair[0], F_SETFL, O_NONBLOCK) == 0);
    peer = pair[1];
    struct weft_stream_options options = {pair[0], on_data, on_drained, on_end, NULL, MAX_PENDING};
    CHECK(weft_stream_open(stage.strand, &options, &stream, NULL) == 0);
}

static void tear_down(void)
{
    close_stream();
    if (peer >= 0)
        close(peer);
    stage_close();
}

TestSuite(stream, .init = set_up, .fini = tear_down);

static char pattern(size_t position)
{
    return (char)(position % 251);
}

/* Writes the pattern until the pending list refuses, and counts the bytes that were taken. */
static int fill(void *total)
{
    size_t *written = total;
    for (;; *written += BLOCK) {
        char block[BLOCK];
        for (size_t i = 0; i < BLOCK; i++)
            block[i] = pattern(*written + i);
        int status = weft_stream_write(stream, block, BLOCK);
        CHECK(weft_stream_pending(stream) <= MAX_PENDING);
        if (status < 0)
            return status;
    }
}

static void expect_pattern_then_end(size_t total)
{
    size_t position = 0;
    char block[BLOCK];
    for (ssize_t count; (count = read(peer, block, sizeof block)) > 0;)
        for (ssize_t i = 0; i < count; i++)
            CHECK(block[i] == pattern(position++));
    cr_assert_eq(position, total);
}

static int shut_down(void *arg)
{
    (void)arg;
    weft_stream_shutdown(stream);
    return 0;
}

static int set_paused(void *paused)
{
    weft_stream_pause(stream, *(bool *)paused);
    return 0;
}

static void close_peer(void)
{
    close(peer);
    peer = -1;
}

Test(stream, pending_bytes_are_bounded_and_arrive_in_order_before_a_shutdown)
{
    size_t written = 0;
    cr_assert_eq(weft_strand_call(stage.strand, fill, &written), -ENOBUFS);
    weft_strand_call(stage.strand, shut_down, NULL);
    cr_assert_eq(weft_stream_write(stream, "x", 1), -EPIPE);
    expect_pattern_then_end(written);
    await(&drained);
    peer_send(peer, "still heard");
    await(&data_came);
    cr_assert_eq(received, strlen("still heard"));
}

Test(stream, a_burst_and_the_end_behind_it_are_read_to_the_last_byte)
{
    static char burst[50 * WEFT_STREAM_CHUNK + 1];
    peer_send_bytes(peer, burst, sizeof burst);
    shutdown(peer, SHUT_WR);
    await(&ended);
    cr_assert_eq(received, sizeof burst);
    cr_assert_eq(end_statuses[0], 0);
    cr_assert_eq(weft_stream_write(stream, "bye\n", 4), 0);
    cr_assert_str_eq(peer_read_until(peer, '\n'), "bye\n");
}

Test(stream, writing_to_a_closed_peer_is_an_error_and_no_signal)
{
    close_peer();
    await(&ended);
    cr_assert_eq(weft_stream_write(stream, "x", 1), -EPIPE);
    await(&ended);
    cr_assert_eq(end_statuses[1], -EPIPE);
}

static int read_now(void *arg)
{
    (void)arg;
    return weft_stream_read(stream);
}

Test(stream, what_came_during_a_pause_is_read_after_it)
{
    weft_strand_call(stage.strand, set_paused, &(bool){true});
    peer_send(peer, "held");
    cr_assert_eq(weft_strand_call(stage.strand, read_now, NULL), false);
    cr_assert_eq(received, 0);
    weft_strand_call(stage.strand, set_paused, &(bool){false});
    await(&data_came);
    cr_assert_eq(received, 4);
}

static int send_and_read_now(void *arg)
{
    peer_send(peer, "now");
    read_now(arg);
    return (int)received;
}

Test(stream, it_can_be_read_ahead_of_the_loop)
{
    cr_assert_eq(weft_strand_call(stage.strand, send_and_read_now, NULL), 3);
}

Test(stream, last_words_come_ahead_of_the_error_even_in_a_pause)
{
    weft_strand_call(stage.strand, set_paused, &(bool){true});
    weft_strand_call(stage.strand, fill, &(size_t){0});
    peer_send(peer, "last");
    close_peer();
    await(&ended);
    cr_assert_eq(received, 4);
    cr_assert(end_statuses[0] == -ECONNRESET || end_statuses[0] == -EPIPE);
}

Test(stream, a_peer_that_goes_on_sending_cannot_put_off_the_error)
{
    peer_keeps_ahead = true;
    weft_strand_call(stage.strand, set_paused, &(bool){true});
    peer_send(peer, "last");
    shutdown(peer, SHUT_RD);
    cr_assert_eq(weft_stream_write(stream, "x", 1), -EPIPE);
    AWAIT(received >= 4);
    stage_flush();
    cr_assert_eq(received, 4);
    await(&ended);
    cr_assert_eq(end_statuses[0], -EPIPE);
}

Test(stream, it_may_be_closed_from_on_data)
{
    static char burst[3 * WEFT_STREAM_CHUNK];
    close_at = ON_DATA;
    send(peer, burst, sizeof burst, MSG_NOSIGNAL);
    await(&data_came);
    cr_assert(peer_sees_end(peer));
    cr_assert(received <= WEFT_STREAM_CHUNK);
}

Test(stream, closing_from_on_drained_delivers_everything)
{
    close_at = ON_DRAINED;
    size_t written = 0;
    weft_strand_call(stage.strand, fill, &written);
    expect_pattern_then_end(written);
    await(&drained);
}

Test(stream, it_may_be_closed_from_on_end)
{
    close_at = ON_END;
    shutdown(peer, SHUT_WR);
    await(&ended);
    cr_assert(peer_sees_end(peer));
}

Test(stream, a_shutdown_of_the_context_ends_it)
{
    weft_context_shutdown(weft_loop_context(stage.loop));
    await(&ended);
    cr_assert_eq(end_statuses[0], -ECANCELED);
}
