/* The client against a server that behaves like linux-can's socketcand, played by the test. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/clock.h>
#include <weft/stream.h>

#include "support/check.h"
#include "support/endpoint.h"
#include "support/peer.h"

enum { INTERFACE_QUEUE = 10, FRAME_BITS = 111 };

static struct weft_acceptor *acceptor;
static struct endpoint *client;
static atomic_int accepted = -1;
static int peer = -1;

static void on_accept(void *arg, int fd)
{
    (void)arg;
    CHECK(fcntl(fd, F_SETFL, 0) == 0);
    accepted = fd;
}

static void set_up(void)
{
    endpoint_stage_start();
    struct weft_acceptor_options options = {"0", on_accept, .arg = NULL};
    CHECK(weft_acceptor_open(stage.strand, &options, &acceptor, NULL) == 0);
}

static void tear_down(void)
{
    if (client)
        endpoint_close(client);
    weft_acceptor_close(acceptor);
    close(peer);
    stage_close();
}

TestSuite(daemon, .init = set_up, .fini = tear_down);

static const char *next_message(void)
{
    return peer_read_until(peer, '>');
}

static void greet(void)
{
    AWAIT(accepted >= 0);
    peer = atomic_exchange(&accepted, -1);
    peer_send(peer, "< hi >");
    cr_assert_str_eq(next_message(), "< open can0 >");
    peer_send(peer, "< ok >");
    cr_assert_str_eq(next_message(), "< rawmode >");
    peer_send(peer, "< ok >");
    endpoint_await_state(client, WEFT_CAN_UP);
}

static void connect_to(const char *bus, struct weft_can_options options)
{
    char address[128];
    snprintf(address, sizeof address, "socketcand://%s/%s", weft_acceptor_address(acceptor), bus);
    options.address = address;
    client = endpoint_open_with(options);
    greet();
}

/* Answers all else as the daemon does, and returns when a frame is to be sent. */
static void await_send(void)
{
    for (const char *text; strncmp(text = next_message(), "< send ", strlen("< send ")) != 0;)
        peer_send(peer, strcmp(text, "< echo >") == 0 ? text : "< error unknown command >");
}

/* Takes frames for a wire of this rate. Returns false if the interface's queue overflows. */
static bool carry(int frames, uint32_t bit_rate)
{
    int64_t frame_ns = FRAME_BITS * WEFT_SECOND / bit_rate;
    for (int64_t idle_ns = 0; frames > 0; frames--) {
        await_send();
        int64_t now_ns = weft_now_ns();
        if (idle_ns - now_ns > INTERFACE_QUEUE * frame_ns)
            return false;
        idle_ns = (idle_ns > now_ns ? idle_ns : now_ns) + frame_ns;
    }
    return true;
}

static void send_burst(uint32_t frames)
{
    endpoint_stream(client, (struct weft_frame){.id = 0x601, .len = 8}, frames);
}

Test(daemon, a_burst_fits_its_queue_at_125_kbit_unless_told_otherwise)
{
    connect_to("can0", (struct weft_can_options){0});
    send_burst(127);
    cr_assert(carry(127, 125000));
}

Test(daemon, the_rate_of_the_options_paces_a_burst)
{
    connect_to("can0", (struct weft_can_options){.bit_rate = 20000});
    send_burst(40);
    cr_assert(carry(40, 20000));
}

Test(daemon, the_rate_of_the_address_goes_before_that_of_the_options)
{
    connect_to("can0@20000", (struct weft_can_options){.bit_rate = 1000000});
    cr_assert_eq(endpoint_stats(client).bit_rate, 20000);
    send_burst(40);
    cr_assert(carry(40, 20000));
}

Test(daemon, a_rate_in_kbit_is_refused)
{
    struct weft_can *can;
    struct weft_error error;
    struct weft_can_options options = {.address = "socketcand://127.0.0.1:1/can0@250"};
    cr_assert_eq(weft_can_open(stage.strand, &options, &can, &error), -EINVAL);
    cr_assert(strstr(error.message, "in bit/s"));
}

Test(daemon, after_a_hang_up_in_a_burst_the_client_rests_and_goes_slower)
{
    connect_to("can0", (struct weft_can_options){0});
    peer_send(peer, "< frame 701 1.000000 05 >");
    cr_assert_eq(endpoint_frame(client).id, 0x701);
    send_burst(127);
    cr_assert(carry(20, 125000));
    int64_t hung_up_ns = weft_now_ns();
    peer_abort(peer);
    greet();
    cr_assert_geq(weft_now_ns() - hung_up_ns, 500 * WEFT_MS);
    send_burst(60);
    cr_assert(carry(60, 50000));
}

Test(daemon, a_frame_is_confirmed_only_when_the_server_has_read_it)
{
    connect_to("can0", (struct weft_can_options){.confirm = true});
    endpoint_send(client, (struct weft_frame){.id = 0, .len = 2});
    await_send();
    cr_assert_str_eq(next_message(), "< echo >");
    peer_send(peer, "< frame 701 1.000000 05 >< echo >");
    cr_assert_eq(endpoint_frame(client).id, 0x701);
    cr_assert_eq(endpoint_frame(client).flags, WEFT_FRAME_OWN);
}

/* The daemon's host drops each segment for its TTL, so it acknowledges nothing. */
static void break_network(void)
{
    CHECK(setsockopt(peer, IPPROTO_IP, IP_MINTTL, &(int){255}, sizeof(int)) == 0);
}

static void mend_network(void)
{
    CHECK(setsockopt(peer, IPPROTO_IP, IP_MINTTL, &(int){0}, sizeof(int)) == 0);
}

static void answer_greeting(void)
{
    cr_assert_str_eq(next_message(), "< echo >");
    cr_assert_str_eq(next_message(), "< echo weft >");
    peer_send(peer, "< echo >< frame 701 1.000000 05 >");
    cr_assert_eq(endpoint_frame(client).id, 0x701);
}

Test(daemon, a_sync_that_a_break_holds_up_is_discarded_and_counted)
{
    connect_to("can0", (struct weft_can_options){0});
    answer_greeting();
    break_network();
    int64_t sent_ns = weft_now_ns();
    endpoint_send(client, (struct weft_frame){.id = 0x80, .lifetime_ms = 10});
    cr_assert_eq(endpoint_state(client), WEFT_CAN_DOWN);
    cr_assert_lt(weft_now_ns() - sent_ns, 5 * WEFT_SECOND, "it waited as for any other frame");
    mend_network();
    cr_assert_eq(endpoint_stats(client).tx_link_down, 1);
    cr_assert_eq(recv(peer, &(char){0}, 1, MSG_DONTWAIT), -1);
}

Test(daemon, a_break_ends_no_connection_whose_frames_may_wait)
{
    connect_to("can0", (struct weft_can_options){0});
    answer_greeting();
    break_network();
    endpoint_send(client, (struct weft_frame){.id = 0x601});
    usleep(1000 * 1000);
    mend_network();
    cr_assert_str_eq(next_message(), "< send 601 0 >");
}

Test(daemon, a_server_that_knows_no_echo_still_gets_every_frame)
{
    enum { FRAMES = 30 };
    connect_to("can0", (struct weft_can_options){.confirm = true});
    send_burst(FRAMES);
    for (int sends = 0; sends < FRAMES;)
        sends += strstr(next_message(), "< send 601 ") != NULL;
    endpoint_expect_stream(client, 0x601, FRAMES);
}
