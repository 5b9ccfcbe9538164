/* The connection of a socketcand client. Its link is up while the server has the bus open for it.
 */
#include "devices/socketcand/client.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>

#include "devices/device.h"

enum {
    FIRST_RETRY_MS = 50,
    LONGEST_RETRY_MS = 800,
    UNSENT_BYTES = 1024, /* Beyond these, frames wait in the channel's queue and can expire. */
    FIRST_ECHO_MS = 500, /* A server that has not answered by then does not know the command. */
    /* Each new connection makes a master boot its nodes, so a daemon that hangs up is let rest. */
    SHORT_CONNECTION_MS = 10000,
    FIRST_REST_MS = 500,
    LONGEST_REST_MS = 8000,
    ASSUMED_BIT_RATE = 125000,
    LEAST_BIT_RATE = 10000,
};

static void disconnect(struct client *client)
{
    weft_connector_close(client->connector);
    weft_stream_close(client->stream);
    client->connector = NULL;
    client->stream = NULL;
    client->phase = PHASE_OFFLINE;
    client->message.open = false;
    client->transport.in_flight = 0;
}

void weft__client_go_offline(struct client *client, enum weft_can_state state, const char *why)
{
    if (strcmp(why, client->trouble_told.message) != 0) {
        weft_error_set(&client->trouble_told, "%s", why);
        weft_log(WEFT_LOG_WARNING, "%s: %s", client->request.options->address, why);
    }
    weft__can_count_link_down(client->request.can, client->transport.in_flight);
    disconnect(client);
    weft__can_set_state(client->request.can, state);
    weft_timer_set(client->timer, weft_now_ns() + client->retry_ms * WEFT_MS, 0);
    if (client->retry_ms < LONGEST_RETRY_MS)
        client->retry_ms *= 2;
}

static void go_online(struct client *client)
{
    client->outbox = (struct outbox){.bit_rate = client->bit_rate};
    client->answers = ANSWERS_UNKNOWN;
    client->answers_owed = 0;
    client->transport.confirms = true;
    client->heard = false;
    client->online_ns = weft_now_ns();
    client->retry_ms = FIRST_RETRY_MS;
    client->trouble_told.message[0] = '\0';
    weft_timer_set(client->timer, client->online_ns + FIRST_ECHO_MS * WEFT_MS, 0);
    weft__can_set_state(client->request.can, WEFT_CAN_UP);
}

static void report_refusal(struct client *client)
{
    const struct message *message = &client->message;
    struct weft_error why;
    weft_error_set(&why, "the server will not open the bus '%s':", client->bus);
    for (size_t i = 1; i < message->count && i < MAX_WORDS; i++)
        weft_error_set(&why, "%s %s", why.message, message->words[i]);
    weft__client_go_offline(client, WEFT_CAN_ABSENT, why.message);
}

void weft__client_shake_hands(struct client *client)
{
    if (!weft__message_is(&client->message, client->phase == PHASE_GREETING ? "hi" : "ok")) {
        report_refusal(client);
        return;
    }
    char text[MAX_MESSAGE];
    client->phase++;
    if (client->phase == PHASE_OPENING)
        snprintf(text, sizeof text, "< open %s >", client->bus);
    else /* The echo tells a server that holds back its first frames that it may go ahead. */
        snprintf(text, sizeof text,
                 client->phase == PHASE_SWITCHING ? "< rawmode >" : ECHO "< echo weft >");
    weft_stream_write(client->stream, text, strlen(text));
    if (client->phase == PHASE_RAW)
        go_online(client);
}

static void on_drained(void *arg)
{
    const struct client *client = arg;
    weft__can_writable(client->request.can);
}

/* A daemon that hangs up on a live wire while frames are being paced has got them too fast. */
static void slow_down(struct client *client, struct weft_error *why)
{
    if (!client->heard || weft_now_ns() - client->paced_ns > WEFT_SECOND)
        return;
    weft_error_set(why,
                   "%s while frames went to it at %u bit/s; if its bus is slower, end the address "
                   "with the rate, as in @50000",
                   why->message, client->bit_rate);
    if (client->rate_assumed)
        client->bit_rate =
            client->bit_rate * 2 / 5 > LEAST_BIT_RATE ? client->bit_rate * 2 / 5 : LEAST_BIT_RATE;
}

static void on_end(void *arg, int status)
{
    struct client *client = arg;
    struct weft_error why;
    weft_error_set(&why, "%s", status ? strerror(-status) : "the server has hung up");
    bool daemon = client->phase == PHASE_RAW && client->outbox.bit_rate > 0;
    if (daemon && status != -ETIMEDOUT)
        slow_down(client, &why);
    weft__client_go_offline(client, WEFT_CAN_DOWN, why.message);
    if (!daemon)
        return;
    int64_t now_ns = weft_now_ns();
    if (now_ns - client->online_ns > SHORT_CONNECTION_MS * WEFT_MS) {
        client->rest_ms = FIRST_REST_MS;
        return;
    }
    weft_timer_set(client->timer, now_ns + client->rest_ms * WEFT_MS, 0);
    if (client->rest_ms < LONGEST_REST_MS)
        client->rest_ms *= 2;
}

void weft__client_set_patience(struct client *client, int patience_ms)
{
    if (patience_ms != client->patience_ms)
        weft__socket_set(client->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, patience_ms);
    client->patience_ms = patience_ms;
}

static void on_connect(void *arg, int fd, const struct weft_error *error)
{
    struct client *client = arg;
    if (fd < 0) {
        weft__client_go_offline(client, WEFT_CAN_DOWN, error->message);
        return;
    }
    client->fd = fd;
    client->patience_ms = 0;
    weft__client_set_patience(client, PATIENCE_MS);
    weft__socket_set(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES);
    disconnect(client);
    struct weft_stream_options options = {.fd = fd,
                                          .on_data = weft__client_on_data,
                                          .on_drained = on_drained,
                                          .on_end = on_end,
                                          .arg = client};
    struct weft_error why;
    if (weft_stream_open(client->request.strand, &options, &client->stream, &why) < 0) {
        weft__client_go_offline(client, WEFT_CAN_DOWN, why.message);
        return;
    }
    client->phase = PHASE_GREETING;
    weft_timer_set(client->timer, weft_now_ns() + PATIENCE_MS * WEFT_MS, 0);
}

static int start_connecting(struct client *client, struct weft_error *error)
{
    struct weft_connector_options options = {
        .address = client->server, .on_connect = on_connect, .arg = client};
    return weft_connector_open(client->request.strand, &options, &client->connector, error);
}

static void on_timer(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct client *client = arg;
    struct weft_error why;
    if (client->phase == PHASE_RAW)
        weft__client_end_pause(client);
    else if (client->phase != PHASE_OFFLINE)
        weft__client_go_offline(client, WEFT_CAN_DOWN,
                                "the server does not answer; is it a socketcand server?");
    else if (start_connecting(client, &why) < 0)
        weft__client_go_offline(client, WEFT_CAN_DOWN, why.message);
}

static bool read_now(struct transport *transport)
{
    const struct client *client = WEFT_CONTAINER_OF(transport, struct client, transport);
    return client->stream && weft_stream_read(client->stream);
}

static void close_client(struct transport *transport)
{
    struct client *client = WEFT_CONTAINER_OF(transport, struct client, transport);
    disconnect(client);
    weft_timer_close(client->timer);
    weft_free(client);
}

/* A rate in the address wins over that of the options. */
static int take_bit_rate(struct client *client, const char *digits, struct weft_error *error)
{
    const struct weft_can_options *options = client->request.options;
    unsigned long rate = options->bit_rate;
    if (digits) {
        rate = strtoul(digits, NULL, 10);
        if (rate < LEAST_BIT_RATE || rate > UINT32_MAX)
            return WEFT_FAIL(error, -EINVAL, "%s: give the rate in bit/s, as in @250000",
                             options->address);
        weft__can_set_bit_rate(client->request.can, (uint32_t)rate);
    }
    client->rate_assumed = rate == 0;
    client->bit_rate = rate ? (uint32_t)rate : ASSUMED_BIT_RATE;
    return 0;
}

static int split_address(struct client *client, struct weft_error *error)
{
    const char *name = client->request.name;
    const char *slash = strrchr(name, '/');
    if (!slash || (size_t)(slash - name) >= sizeof client->server ||
        !weft__message_takes_name(slash + 1))
        return WEFT_FAIL(error, -EINVAL, "'%s' names no bus: give socketcand://HOST:PORT/NAME",
                         client->request.options->address);
    memcpy(client->server, name, (size_t)(slash - name));
    struct weft_can_address parts = weft_can_address(client->request.options->address);
    memcpy(client->bus, parts.bus, strlen(parts.bus) + 1);
    return take_bit_rate(client, parts.rate, error);
}

int weft__socketcand_open(const struct transport_request *request, struct transport **transport,
                          struct weft_error *error)
{
    struct client *client = weft_alloc(sizeof *client);
    if (!client)
        return WEFT_NO_MEMORY(error);
    client->transport =
        (struct transport){.write = weft__client_write, .read = read_now, .close = close_client};
    client->request = *request;
    client->retry_ms = FIRST_RETRY_MS;
    client->rest_ms = FIRST_REST_MS;
    struct weft_timer_options timer = {.on_expire = on_timer, .arg = client};
    int status = split_address(client, error);
    if (status == 0)
        status = weft_timer_open(request->strand, &timer, &client->timer, error);
    if (status == 0)
        status = start_connecting(client, error);
    if (status < 0)
        close_client(&client->transport);
    else
        *transport = &client->transport;
    return status;
}
