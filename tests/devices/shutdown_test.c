/* A shutdown of the context ends what each device has pending, while the loop goes on. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/can_model.h>
#include <weft/clock.h>
#include <weft/stream.h>
#include <weft/timer_queue.h>

#include "support/endpoint.h"
#include "support/stage.h"

TestSuite(shutdown, .init = endpoint_stage_start, .fini = stage_close);

static void shut_down(void)
{
    weft_context_shutdown(weft_loop_context(stage.loop));
    stage_flush();
}

Test(shutdown, a_channel_goes_down_and_counts_what_was_waiting)
{
    enum { FRAMES = 1000 };
    int pair[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
    cr_assert_eq(setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &(int){0}, sizeof(int)), 0);
    char address[16];
    snprintf(address, sizeof address, "fd:%d", pair[0]);
    struct endpoint *end = endpoint_open(address);
    endpoint_stream(end, (struct weft_frame){.id = 1}, FRAMES);
    shut_down();
    cr_assert_eq(endpoint_state(end), WEFT_CAN_DOWN);
    struct weft_can_stats stats = endpoint_stats(end);
    cr_assert_gt(stats.tx_link_down, 0);
    cr_assert_eq(stats.tx_frames + stats.tx_link_down, FRAMES);
    cr_assert_eq(endpoint_send(end, (struct weft_frame){.id = 1}), -ENETDOWN);
    endpoint_close(end);
    pair_close(pair);
}

/* A channel on the same virtual bus, whose loop is never started or shut down. */
static struct {
    struct weft_loop *loop;
    struct weft_strand *strand;
    struct weft_can *can;
} other;

static void open_other(void)
{
    cr_assert_eq(weft_loop_open(NULL, &other.loop, NULL), 0);
    cr_assert_eq(weft_strand_open(other.loop, &other.strand, NULL), 0);
    struct weft_can_options options = {.address = "virtual:bus"};
    cr_assert_eq(weft_can_open(other.strand, &options, &other.can, NULL), 0);
}

static void close_other(void)
{
    weft_can_close(other.can);
    weft_strand_close(other.strand);
    weft_loop_close(other.loop);
}

Test(shutdown, a_virtual_channel_hears_no_more)
{
    open_other();
    struct endpoint *end = endpoint_open("virtual:bus");
    shut_down();
    cr_assert_eq(endpoint_state(end), WEFT_CAN_DOWN);
    cr_assert_eq(weft_can_send(other.can, &(struct weft_frame){.id = 1}, 1), 0);
    close_other();
    cr_assert_eq(endpoint_stats(end).rx_frames, 0);
    cr_assert_eq(endpoint_batches(end), 0);
    endpoint_close(end);
}

static int count_received(void *arg)
{
    (void)arg;
    struct weft_can_stats stats;
    weft_can_stats(other.can, &stats);
    return (int)stats.rx_frames;
}

Test(shutdown, a_model_delivers_what_it_holds_to_other_loops)
{
    open_other();
    struct weft_can_model *model;
    struct weft_can_model_options options = {.address = "virtual:bus", .bit_rate = 1};
    cr_assert_eq(weft_can_model_open(stage.strand, &options, &model, NULL), 0);
    struct endpoint *end = endpoint_open("virtual:bus");
    endpoint_stream(end, (struct weft_frame){.id = 1}, 3);
    ENDPOINT_AWAIT(end, tx_frames, 3);
    shut_down();
    cr_assert_eq(weft_strand_call(other.strand, count_received, NULL), 3);
    weft_can_model_close(model);
    endpoint_close(end);
    close_other();
}

static void on_accept(void *arg, int fd)
{
    (void)arg;
    close(fd);
}

Test(shutdown, an_acceptor_stops_listening)
{
    char folder[] = "/tmp/weft-XXXXXX";
    char address[64];
    cr_assert(mkdtemp(folder));
    snprintf(address, sizeof address, "unix:%s/socket", folder);
    struct weft_acceptor *acceptor;
    struct weft_acceptor_options options = {.address = address, .on_accept = on_accept};
    cr_assert_eq(weft_acceptor_open(stage.strand, &options, &acceptor, NULL), 0);
    shut_down();
    cr_assert_eq(rmdir(folder), 0, "the socket file is gone");
    weft_acceptor_close(acceptor);
}

static struct weft_acceptor *listener;
static atomic_int answers, answer;

static void on_connect(void *arg, int fd, const struct weft_error *error)
{
    (void)arg, (void)error;
    answer = fd;
    answers++;
}

static int connect_and_shut_down(void *connector)
{
    struct weft_connector_options options = {.address = weft_acceptor_address(listener),
                                             .on_connect = on_connect};
    int status = weft_connector_open(stage.strand, &options, connector, NULL);
    weft_context_shutdown(weft_loop_context(stage.loop));
    return status;
}

Test(shutdown, a_connector_answers_once)
{
    struct weft_acceptor_options options = {.address = "0", .on_accept = on_accept};
    cr_assert_eq(weft_acceptor_open(stage.strand, &options, &listener, NULL), 0);
    struct weft_connector *connector;
    cr_assert_eq(weft_strand_call(stage.strand, connect_and_shut_down, &connector), 0);
    stage_flush();
    cr_assert_eq(answers, 1);
    cr_assert_eq(answer, -ECANCELED);
    weft_connector_close(connector);
    weft_acceptor_close(listener);
}

Test(shutdown, a_timer_queue_lets_go_of_its_deadlines)
{
    struct weft_timer_queue *queue;
    struct weft_deadline deadline = {0};
    cr_assert_eq(weft_timer_queue_open(stage.strand, &queue, NULL), 0);
    cr_assert_eq(weft_timer_queue_set(queue, &deadline, WEFT_NEVER - 1), 0);
    shut_down();
    cr_assert_not(weft_deadline_is_set(&deadline));
    weft_timer_queue_close(queue);
}
