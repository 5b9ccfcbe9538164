#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/can_model.h>
#include <weft/socketcand.h>
#include <weft/stream.h>

#include "support/check.h"
#include "support/endpoint.h"
#include "support/peer.h"
#include "support/wire.h"

static const struct weft_socketcand_bus buses[] = {{"line1", "virtual:one"},
                                                   {"line2", "virtual:two"}};
static struct weft_socketcand *server;
static struct endpoint *local;
static char server_address[64];
static char folder[] = "/tmp/weft-XXXXXX";
static struct weft_error logged;
static sem_t log_came;

static void on_log(void *arg, enum weft_log_level level, const char *message)
{
    (void)arg;
    (void)level;
    weft_error_set(&logged, "%s", message);
    sem_post(&log_came);
}

static void expect_log(const char *part)
{
    await(&log_came);
    cr_assert(strstr(logged.message, part), "%s", logged.message);
}

static void serve(const char *address)
{
    weft_socketcand_close(server);
    struct weft_socketcand_options options = {address, buses, 2, .max_clients = 3};
    CHECK(weft_socketcand_open(stage.loop, &options, &server, NULL) == 0);
    snprintf(server_address, sizeof server_address, "%s", weft_socketcand_address(server));
}

static void set_up(void)
{
    sem_init(&log_came, 0, 0);
    weft_set_log(on_log, NULL);
    endpoint_stage_start();
    CHECK(mkdtemp(folder));
    local = endpoint_open("virtual:one");
    serve("0");
}

static void tear_down(void)
{
    weft_socketcand_close(server);
    endpoint_close(local);
    CHECK(rmdir(folder) == 0);
    stage_close();
}

TestSuite(socketcand, .init = set_up, .fini = tear_down);

static const char *ask(int peer, const char *text)
{
    peer_send(peer, text);
    return peer_read_until(peer, '>');
}

static int join(void)
{
    int peer = peer_connect(server_address);
    cr_assert_str_eq(peer_read_until(peer, '>'), "< hi >");
    cr_assert_str_eq(ask(peer, "< open line1 >"), "< ok >");
    cr_assert_str_eq(ask(peer, "< rawmode >"), "< ok >");
    return peer;
}

static struct endpoint *open_client(const char *bus)
{
    char address[128];
    snprintf(address, sizeof address, "socketcand://%s/%s", server_address, bus);
    return endpoint_open_with((struct weft_can_options){.address = address});
}

static void expect_frame(struct endpoint *endpoint, const char *text)
{
    struct weft_frame expected = frame_from_text(text);
    struct weft_frame frame = endpoint_frame(endpoint);
    cr_assert(frame.id == expected.id && frame.len == expected.len &&
                  memcmp(frame.data, expected.data, frame.len) == 0,
              "expected %s, got identifier %X", text, frame.id);
}

static struct weft_socketcand_stats stats(void)
{
    struct weft_socketcand_stats now;
    weft_socketcand_stats(server, &now);
    return now;
}

Test(socketcand, the_server_takes_frames_padded_or_not_and_however_they_are_cut)
{
    int peer = join();
    for (const char *c = "< send 80 0  >< send 601 3 a 0B ff >\n"; *c; c++)
        peer_send_bytes(peer, c, 1);
    peer_send(peer, "< send 00000123 1 1 >< send 1ABCD 0 >");
    expect_frame(local, "080#");
    expect_frame(local, "601#0A0BFF");
    expect_frame(local, "00000123#01");
    expect_frame(local, "0001ABCD#");
    close(peer);
}

Test(socketcand, the_server_writes_frames_as_python_can_needs_them)
{
    static const char *const cases[][3] = {{"080#", "\n< frame 080 ", "  >"},
                                           {"00000181#00FF", "\n< frame 00000181 ", " 00FF >"}};
    int peer = join();
    for (size_t i = 0; i < 2; i++) {
        endpoint_send(local, frame_from_text(cases[i][0]));
        const char *line = peer_read_until(peer, '>');
        cr_assert_eq(strncmp(line, cases[i][1], strlen(cases[i][1])), 0, "%s", line);
        cr_assert_str_eq(strchr(line, '.') + strlen(".123456"), cases[i][2]);
    }
    close(peer);
}

Test(socketcand, mistakes_are_answered_and_send_nothing)
{
    static const char *const wrong[] = {
        "< send 1 2 00 >", "< send 1 0 00 >", "< send 1 1 100 >", "< send 20000000 0 >",
        "< send x 0 >",    "< send >",        "< bcmmode >",      "<>"};
    int peer = peer_connect(server_address);
    peer_read_until(peer, '>');
    cr_assert_str_eq(ask(peer, "< send 1 0 >"), "< error open a bus first >");
    cr_assert_str_eq(ask(peer, "< open can0 >"), "< error no such bus; try line1,line2 >");
    cr_assert_str_eq(ask(peer, "< open line1 >"), "< ok >");
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        cr_assert(strstr(ask(peer, wrong[i]), "< error "), "%s", wrong[i]);
    cr_assert(strstr(ask(peer, "< send 1 C 0 0 0 0 0 0 0 0 0 0 0 0 >"), "CAN FD"));
    peer_send(peer, "< send 7 0 >");
    expect_frame(local, "007#");
    close(peer);
}

Test(socketcand, in_raw_mode_a_frame_that_cannot_be_sent_is_counted_and_not_answered)
{
    int peer = join();
    cr_assert_str_eq(ask(peer, "< send 702 1  >< send 1 C 0 0 0 0 0 0 0 0 0 0 0 0 >< send x >"
                               "< send 7 0 >< echo >"),
                     "< echo >");
    expect_log("cannot carry remote frames");
    cr_assert_eq(stats().refused, 3);
    expect_frame(local, "007#");
    close(peer);
}

Test(socketcand, http_and_endless_messages_end_the_connection_with_nothing_run)
{
    char endless[1024];
    snprintf(endless, sizeof endless, "< open line1%900s>< send 1 0 >", "");
    const char *const texts[] = {"POST / HTTP/1.1\r\n\r\n< open line1 >< send 1 0 >", endless};
    for (size_t i = 0; i < 2; i++) {
        int peer = peer_connect(server_address);
        peer_send(peer, texts[i]);
        cr_assert_str_eq(peer_read_until(peer, '\n'),
                         "< hi >< error this is a socketcand server >");
        close(peer);
    }
    int peer = join();
    peer_send(peer, "< send 7 0 >");
    expect_frame(local, "007#");
    close(peer);
}

Test(socketcand, a_client_past_the_limit_is_turned_away)
{
    int peers[] = {join(), join(), join(), peer_connect(server_address)};
    cr_assert_str_eq(peer_read_until(peers[3], '\n'), "< error too many clients >");
    cr_assert_eq(stats().clients, 3);
    for (size_t i = 0; i < 4; i++)
        close(peers[i]);
}

Test(socketcand, what_a_client_sent_before_a_reset_still_goes_out_on_a_slow_bus)
{
    enum { FRAMES = 1000 };
    struct weft_can_model *model = NULL;
    struct weft_can_model_options options = {.address = "virtual:one", .bit_rate = 1000000};
    cr_assert_eq(weft_can_model_open(local->strand, &options, &model, NULL), 0);
    static char burst[FRAMES * 32];
    for (int i = 0, at = 0; i < FRAMES; i++)
        at += snprintf(burst + at, 32, "< send 201 4 %x %x 0 0 >", i % 256, i / 256);
    int peer = join();
    peer_send(peer, burst);
    expect_frame(local, "201#00000000");
    peer_abort(peer);
    uint32_t sum = 0;
    for (int i = 1; i < FRAMES; i++)
        sum += frame_number(endpoint_frame(local));
    cr_assert_eq(sum, FRAMES * (FRAMES - 1) / 2);
    weft_can_model_close(model);
}

Test(socketcand, a_client_that_never_reads_misses_frames_and_holds_up_nobody)
{
    enum { ROUND = 2000 };
    char address[64];
    snprintf(address, sizeof address, "unix:%s/socket", folder);
    serve(address);
    int deaf = join();
    struct endpoint *client = open_client("line1");
    cr_assert_eq(endpoint_state(client), WEFT_CAN_UP);
    for (int round = 0; stats().too_slow == 0; round++) {
        cr_assert(round < 100);
        endpoint_stream(local, frame_from_text("181#0000000000000000"), ROUND);
        endpoint_expect_stream(client, 0x181, ROUND);
    }
    expect_log("line1: a socketcand client reads too slowly");
    peer_send(deaf, "< send 7 0 >");
    expect_frame(client, "007#");
    endpoint_close(client);
    close(deaf);
}

/* Of all that the server says here, only "frame" has this letter. */
static uint64_t count_frames(int peer, uint64_t *total)
{
    char text[16384];
    for (ssize_t size; (size = recv(peer, text, sizeof text, MSG_DONTWAIT)) > 0;)
        for (ssize_t i = 0; i < size; i++)
            *total += text[i] == 'f';
    return *total;
}

Test(socketcand, each_frame_held_for_a_slow_client_arrives_or_is_counted)
{
    enum { ROUND = 2000 };
    char address[64];
    snprintf(address, sizeof address, "unix:%s/socket", folder);
    serve(address);
    int slow = join();
    uint64_t sent = 0;
    for (bool last = false; !last;) {
        last = stats().too_slow > 0;
        peer_send(slow, last ? "< send 7 0 >< rawmode >" : "< send 7 0 >");
        expect_frame(local, "007#");
        endpoint_stream(local, frame_from_text("181#0000000000000000"), ROUND);
        sent += ROUND;
        ENDPOINT_AWAIT(local, tx_frames, sent);
    }
    peer_send(slow, "< send 7 0 >");
    expect_frame(local, "007#");
    uint64_t received = 0;
    AWAIT(count_frames(slow, &received) + stats().too_slow + stats().on_bus == sent);
    close(slow);
}

static void accept_as_server(void *peer, int fd)
{
    CHECK(fcntl(fd, F_SETFL, 0) == 0);
    *(atomic_int *)peer = fd;
}

Test(socketcand, the_client_counts_a_message_that_it_cannot_read_as_a_frame)
{
    atomic_int peer = -1;
    struct weft_acceptor *acceptor;
    struct weft_acceptor_options options = {"0", accept_as_server, .arg = &peer};
    cr_assert_eq(weft_acceptor_open(stage.strand, &options, &acceptor, NULL), 0);
    snprintf(server_address, sizeof server_address, "%s", weft_acceptor_address(acceptor));
    struct endpoint *client = open_client("line1");
    AWAIT(peer >= 0);
    peer_send(peer, "< hi >< ok >< ok >< echo >< error 004 1.000000 >");
    peer_send(peer, "< fdframe 181 1.000000 00 >< frame 181 1.000000 0 >< frame 7 1.000000 >");
    expect_frame(client, "007#");
    cr_assert_eq(endpoint_stats(client).rx_malformed, 2);
    endpoint_close(client);
    weft_acceptor_close(acceptor);
    close(peer);
}

/* A network between a client and the server, which carries bytes only inside relay(). */
struct network {
    struct endpoint *client;
    struct pollfd ends[2];
};

static bool relay(struct network *network)
{
    CHECK(poll(network->ends, 2, 1) >= 0);
    for (size_t i = 0; i < 2; i++) {
        char bytes[4096];
        ssize_t size = recv(network->ends[i].fd, bytes, sizeof bytes, MSG_DONTWAIT);
        if (size > 0)
            peer_send_bytes(network->ends[!i].fd, bytes, (size_t)size);
    }
    return true;
}

static struct network open_network(void)
{
    atomic_int near = -1;
    int far = peer_connect(server_address);
    struct weft_acceptor *acceptor;
    struct weft_acceptor_options options = {"0", accept_as_server, .arg = &near};
    CHECK(weft_acceptor_open(stage.strand, &options, &acceptor, NULL) == 0);
    char address[128];
    snprintf(address, sizeof address, "socketcand://%s/line1", weft_acceptor_address(acceptor));
    struct endpoint *client =
        endpoint_open_with((struct weft_can_options){.address = address, .confirm = true});
    AWAIT(near >= 0);
    weft_acceptor_close(acceptor);
    struct network network = {client, {{near, POLLIN, 0}, {far, POLLIN, 0}}};
    for (int i = 0; i < 2; i++) { /* The second write finds the server known. */
        size_t confirmed = endpoint_batches(client), heard = endpoint_batches(local);
        endpoint_send(client, frame_from_text("001#"));
        AWAIT(relay(&network) && endpoint_batches(client) > confirmed &&
              endpoint_batches(local) > heard);
        expect_frame(client, "001#");
        expect_frame(local, "001#");
    }
    return network;
}

static void close_network(struct network *network)
{
    endpoint_close(network->client);
    close(network->ends[0].fd);
    close(network->ends[1].fd);
}

Test(socketcand, after_a_break_only_frames_within_their_lifetime_reach_the_bus)
{
    struct network network = open_network();
    struct endpoint *client = network.client;
    const struct weft_frame frames[] = {{.id = 0x80, .lifetime_ms = 10},
                                        {.id = 0x601},
                                        {.id = 0x201, .lifetime_ms = 10},
                                        {.id = 0x701, .lifetime_ms = 60000}};
    cr_assert_eq(weft_can_send(client->can, frames, 4), 0);
    ENDPOINT_AWAIT(client, tx_frames, 2 + 4);
    usleep(500 * 1000);
    endpoint_send(client, frames[0]);
    ENDPOINT_AWAIT(client, tx_expired, 1);
    cr_assert_eq(endpoint_stats(client).tx_frames, 2 + 4, "it was written behind the others");
    AWAIT(relay(&network) && endpoint_stats(client).tx_expired == 3);
    for (size_t i = 0; i < 2; i++) {
        expect_frame(i ? local : client, "601#");
        expect_frame(i ? local : client, "701#");
    }
    close_network(&network);
}

Test(socketcand, what_the_server_has_not_read_when_the_connection_ends_is_counted)
{
    struct network network = open_network();
    endpoint_stream(network.client, frame_from_text("201#00000000"), 3);
    ENDPOINT_AWAIT(network.client, tx_frames, 2 + 3);
    shutdown(network.ends[0].fd, SHUT_RDWR);
    endpoint_await_state(network.client, WEFT_CAN_DOWN);
    cr_assert_eq(endpoint_stats(network.client).tx_link_down, 3);
    close_network(&network);
}

Test(socketcand, the_client_carries_frames_both_ways_and_in_order)
{
    static const char *const texts[] = {"000#0100", "080#", "7FF#0011223344556677", "00000001#AB"};
    struct endpoint *client = open_client("line1");
    for (size_t i = 0; i < 4; i++) { /* The first waits for the handshake. */
        endpoint_send(client, frame_from_text(texts[i]));
        expect_frame(local, texts[i]);
        endpoint_send(local, frame_from_text(texts[i]));
        expect_frame(client, texts[i]);
    }
    endpoint_stream(client, frame_from_text("201#00000000"), 20000);
    endpoint_expect_stream(local, 0x201, 20000);
    cr_assert_eq(stats().on_bus, 0);
    endpoint_close(client);
}

Test(socketcand, a_frame_sent_just_before_closing_arrives)
{
    struct endpoint *client = open_client("line1");
    cr_assert_eq(endpoint_state(client), WEFT_CAN_UP);
    endpoint_send(client, frame_from_text("000#0200"));
    endpoint_close(client);
    expect_frame(local, "000#0200");
}

Test(socketcand, what_the_protocol_cannot_carry_is_refused_by_name_and_counted)
{
    struct endpoint *client = open_client("line1");
    cr_assert_eq(endpoint_state(client), WEFT_CAN_UP);
    endpoint_send(client, frame_from_text("702#R1"));
    expect_log("cannot carry remote frames");
    cr_assert_eq(endpoint_stats(client).tx_refused, 1);
    endpoint_send(local, (struct weft_frame){.id = 1, .len = 12, .flags = WEFT_FRAME_FD});
    expect_log("line1: socketcand cannot carry CAN FD frames");
    cr_assert_eq(stats().refused, 1);
    endpoint_close(client);
}

Test(socketcand, an_unknown_bus_is_absent_and_the_log_names_those_there_are)
{
    struct endpoint *client = open_client("line3");
    cr_assert_eq(endpoint_state(client), WEFT_CAN_ABSENT);
    expect_log("will not open the bus 'line3': no such bus; try line1,line2");
    endpoint_close(client);
}

Test(socketcand, the_client_waits_for_its_server_and_comes_back_without_old_frames)
{
    char address[64];
    snprintf(address, sizeof address, "unix:%s/socket", folder);
    snprintf(server_address, sizeof server_address, "%s", address);
    struct endpoint *client = open_client("line1");
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(endpoint_state(client), WEFT_CAN_DOWN);
        cr_assert_eq(endpoint_send(client, frame_from_text("201#01")), -ENETDOWN);
        serve(address);
        cr_assert_eq(endpoint_state(client), WEFT_CAN_UP);
        endpoint_send(client, frame_from_text("201#02"));
        expect_frame(local, "201#02");
        serve("0");
    }
    endpoint_close(client);
}

Test(socketcand, bad_addresses_and_names_are_refused_when_opening)
{
    static const char *const wrong[] = {"socketcand://127.0.0.1:1", "socketcand://127.0.0.1:1/",
                                        "socketcand://127.0.0.1/a", "socketcand://127.0.0.1:1/a b"};
    struct weft_can *can = NULL;
    for (size_t i = 0; i < 4; i++)
        cr_assert_eq(weft_can_open(local->strand, &(struct weft_can_options){.address = wrong[i]},
                                   &can, NULL),
                     -EINVAL);
    static const struct weft_socketcand_bus unfit[] = {{"a b", "virtual:a"}, {"a", "fd:3"}};
    struct weft_socketcand *other = NULL;
    for (size_t i = 0; i < 2; i++)
        cr_assert_eq(weft_socketcand_open(stage.loop,
                                          &(struct weft_socketcand_options){"0", &unfit[i], 1, 0},
                                          &other, NULL),
                     -EINVAL);
}
