/* The socketcand:// transport. Its link is up while the server has the bus open for it. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/stream.h>
#include <weft/timer.h>

#include "devices/can/transport.h"
#include "devices/device.h"
#include "devices/socketcand/message.h"
#include "devices/stream/address.h"

enum {
    FIRST_RETRY_MS = 50,
    LONGEST_RETRY_MS = 800,
    PATIENCE_MS = 5000, /* For the handshake, and for the server's host to acknowledge bytes. */
    UNSENT_BYTES = 1024 /* Beyond these, frames wait in the channel's queue and can expire. */
};

enum phase { PHASE_OFFLINE, PHASE_GREETING, PHASE_OPENING, PHASE_SWITCHING, PHASE_RAW };

struct client {
    struct transport transport;
    struct transport_request request;
    struct weft_connector *connector;
    struct weft_stream *stream;
    struct weft_timer *timer; /* The next attempt when offline; else the end of the handshake. */
    enum phase phase;
    unsigned retry_ms;
    bool refusal_told;
    struct weft_error trouble_told; /* So that attempts that fail alike are logged once. */
    struct message message;
    const char *bus;
    char server[MAX_HOST + MAX_ADDRESS_TEXT];
};

static void disconnect(struct client *client)
{
    weft_connector_close(client->connector);
    weft_stream_close(client->stream);
    client->connector = NULL;
    client->stream = NULL;
    client->phase = PHASE_OFFLINE;
    client->message.open = false;
}

static void go_offline(struct client *client, enum weft_can_state state, const char *why)
{
    if (strcmp(why, client->trouble_told.message) != 0) {
        weft_error_set(&client->trouble_told, "%s", why);
        weft_log(WEFT_LOG_WARNING, "%s: %s", client->request.options->address, why);
    }
    disconnect(client);
    weft__can_set_state(client->request.can, state);
    weft_timer_set(client->timer, weft_now_ns() + client->retry_ms * WEFT_MS, 0);
    if (client->retry_ms < LONGEST_RETRY_MS)
        client->retry_ms *= 2;
}

static void go_online(struct client *client)
{
    client->retry_ms = FIRST_RETRY_MS;
    client->trouble_told.message[0] = '\0';
    weft_timer_set(client->timer, WEFT_NEVER, 0);
    weft__can_set_state(client->request.can, WEFT_CAN_UP);
}

static void report_refusal(struct client *client)
{
    const struct message *message = &client->message;
    struct weft_error why;
    weft_error_set(&why, "the server will not open the bus '%s':", client->bus);
    for (size_t i = 1; i < message->count && i < MAX_WORDS; i++)
        weft_error_set(&why, "%s %s", why.message, message->words[i]);
    go_offline(client, WEFT_CAN_ABSENT, why.message);
}

static void shake_hands(struct client *client)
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
        snprintf(text, sizeof text, client->phase == PHASE_SWITCHING ? "< rawmode >" : "< echo >");
    weft_stream_write(client->stream, text, strlen(text));
    if (client->phase == PHASE_RAW)
        go_online(client);
}

/* Returns whether the message was a frame. */
static bool take_message(struct client *client, struct weft_frame *frame)
{
    const struct message *message = &client->message;
    if (client->phase != PHASE_RAW)
        shake_hands(client);
    else if (weft__message_is(message, "frame") && weft__message_parse_frame(message, frame) == 0)
        return true;
    else if (!weft__message_is(message, "echo") && !weft__message_is(message, "error"))
        weft__can_count_malformed(client->request.can, 1);
    return false;
}

static void on_data(void *arg, const char *data, size_t size)
{
    struct client *client = arg;
    const char *end = data + size;
    for (int status = 1; status > 0 && client->stream;) {
        struct weft_frame frames[WEFT_CAN_BATCH];
        size_t count = 0;
        while (count < WEFT_CAN_BATCH && client->stream &&
               (status = weft__message_read(&client->message, &data, end)) > 0)
            count += take_message(client, &frames[count]);
        if (count > 0 && !weft__can_deliver(client->request.can, frames, count))
            return;
        if (status < 0)
            go_offline(client, WEFT_CAN_DOWN, "the server does not speak socketcand");
    }
}

static void on_drained(void *arg)
{
    const struct client *client = arg;
    weft__can_writable(client->request.can);
}

static void on_end(void *arg, int status)
{
    go_offline(arg, WEFT_CAN_DOWN, status ? strerror(-status) : "the server has hung up");
}

static void on_connect(void *arg, int fd, const struct weft_error *error)
{
    struct client *client = arg;
    if (fd < 0) {
        go_offline(client, WEFT_CAN_DOWN, error->message);
        return;
    }
    weft__socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, PATIENCE_MS);
    weft__socket_set(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES);
    disconnect(client);
    struct weft_stream_options options = {
        .fd = fd, .on_data = on_data, .on_drained = on_drained, .on_end = on_end, .arg = client};
    struct weft_error why;
    if (weft_stream_open(client->request.strand, &options, &client->stream, &why) < 0) {
        go_offline(client, WEFT_CAN_DOWN, why.message);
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
    if (client->phase != PHASE_OFFLINE)
        go_offline(client, WEFT_CAN_DOWN, "the server does not answer; is it a socketcand server?");
    else if (start_connecting(client, &why) < 0)
        go_offline(client, WEFT_CAN_DOWN, why.message);
}

static int refuse(struct client *client, const char *kind)
{
    if (!client->refusal_told)
        weft_log(WEFT_LOG_WARNING, "%s: socketcand cannot carry %s frames, so they are not sent",
                 client->request.options->address, kind);
    client->refusal_told = true;
    return -EMSGSIZE;
}

static int write_frames(struct transport *transport, const struct weft_frame *frames, size_t count)
{
    struct client *client = WEFT_CONTAINER_OF(transport, struct client, transport);
    if (client->phase != PHASE_RAW)
        return -ENETDOWN;
    if (weft_stream_pending(client->stream) > 0)
        return -EAGAIN;
    char text[WEFT_CAN_BATCH * MAX_FRAME_TEXT];
    size_t length = 0;
    size_t taken = 0;
    for (; taken < count && !weft__message_refusal(&frames[taken]); taken++)
        length += weft__message_format_send(text + length, &frames[taken]);
    if (taken == 0)
        return refuse(client, weft__message_refusal(frames));
    return weft_stream_write(client->stream, text, length) < 0 ? -ENETDOWN : (int)taken;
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

static int split_address(struct client *client, struct weft_error *error)
{
    const char *name = client->request.name;
    const char *slash = strrchr(name, '/');
    if (!slash || (size_t)(slash - name) >= sizeof client->server ||
        !weft__message_takes_name(slash + 1))
        return WEFT_FAIL(error, -EINVAL, "'%s' names no bus: give socketcand://HOST:PORT/NAME",
                         client->request.options->address);
    memcpy(client->server, name, (size_t)(slash - name));
    client->bus = slash + 1;
    return 0;
}

int weft__socketcand_open(const struct transport_request *request, struct transport **transport,
                          struct weft_error *error)
{
    struct client *client = weft_alloc(sizeof *client);
    if (!client)
        return WEFT_NO_MEMORY(error);
    client->transport =
        (struct transport){.write = write_frames, .read = read_now, .close = close_client};
    client->request = *request;
    client->retry_ms = FIRST_RETRY_MS;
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
