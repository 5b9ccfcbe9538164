/*
 * A gateway's client: its connection, and the one request that it has open at a time. What waits
 * its turn is still ours, so a request that is cancelled meanwhile never reaches the gateway.
 */
#include <weft/gateway_client.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <weft/alloc.h>
#include <weft/bus.h>
#include <weft/stream.h>

#include "canopen/gateway/client_text.h"
#include "canopen/gateway/lines.h"
#include "canopen/protocol/core.h"
#include "canopen/wire/node_frames.h"
#include "canopen/wire/text.h"

/* How long the gateway may take beyond a request's timeout, as for a long value on a slow wire. */
#define PATIENCE_NS (60 * WEFT_SECOND)
#define GREETING_NS (5 * WEFT_SECOND)

enum { MAX_QUOTED = 120 };

struct weft_gateway_client {
    struct weft_gateway_client_options options;
    struct weft_bus *bus; /* A virtual one with nobody else on it, which runs the core. */
    struct weft_core *core;
    struct weft_connector *connector;
    struct weft_stream *stream;
    struct lines lines;
    struct buffer output;
    struct sdo_carrier carrier;
    struct receiver nmt;
    struct weft_deadline next;     /* To go on, outside the calls of the carrier. */
    struct weft_deadline patience; /* Set while a request is open. */
    struct list parcels;           /* Those that wait. */
    struct parcel *sent;           /* NULL if the open request is none, or has been cancelled. */
    uint8_t commands[WEFT_MAX_NODE_ID + 1]; /* The NMT command that waits for each node. */
    bool commanding;                        /* The open request is a setting or an NMT command. */
    unsigned sequence;
    uint32_t timeout_ms; /* The connection's sdo_timeout. */
    bool greeted;
    bool failed;
    char address[];
};

#define CLIENT_OF(pointer, member) WEFT_CONTAINER_OF(pointer, struct weft_gateway_client, member)

static void go_on_soon(struct weft_gateway_client *client)
{
    weft__core_at(client->core, &client->next, weft__core_now(client->core));
}

WEFT_PRINTF(2, 3) static void fail(struct weft_gateway_client *client, const char *format, ...)
{
    struct weft_error failure;
    FORMAT_ARGUMENTS(failure.message, format);
    if (client->failed)
        return;
    client->failed = true;
    weft__core_at(client->core, &client->patience, WEFT_NEVER);
    go_on_soon(client);
    if (client->options.on_state)
        client->options.on_state(client->options.arg, &failure);
}

/* Sending */

/* Sends `start`, and after it the request, if there is one. */
static void send_line(struct weft_gateway_client *client, const char *start,
                      const struct weft_sdo_request *request, int64_t patience_ns)
{
    struct buffer *line = &client->output;
    char text[80];
    snprintf(text, sizeof text, "[%u] %s", ++client->sequence, start);
    int status = weft__buffer_append(line, text, strlen(text));
    if (!status && request)
        status = weft__client_put_request(line, request);
    if (!status)
        status = weft__buffer_append(line, "\n", 1);
    if (!status)
        status = weft_stream_write(client->stream, weft__buffer_data(line), line->size);
    weft__buffer_clear(line);
    client->commanding = !request;
    weft__core_at(client->core, &client->patience, weft__core_now(client->core) + patience_ns);
    if (status < 0)
        fail(client, "cannot write to the gateway at %s: %s", client->address, strerror(-status));
}

static const char *words_for(uint8_t command)
{
    if (command == WEFT_NMT_RESET || command == WEFT_NMT_RESET_COMM)
        return command == WEFT_NMT_RESET ? "reset node" : "reset comm";
    return weft_nmt_command_name(command);
}

/* NMT commands go first, as on a wire. */
static void send_next(struct weft_gateway_client *client)
{
    struct parcel *parcel = LIST_ITEM(client->parcels.first, struct parcel, link);
    unsigned network = client->options.network;
    char text[48];
    for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++) {
        if (!client->commands[id])
            continue;
        snprintf(text, sizeof text, "%u %u %s", network, id, words_for(client->commands[id]));
        client->commands[id] = 0;
        send_line(client, text, NULL, PATIENCE_NS);
        return;
    }
    if (parcel && parcel->timeout_ms != client->timeout_ms) {
        client->timeout_ms = parcel->timeout_ms;
        snprintf(text, sizeof text, "set sdo_timeout %u", parcel->timeout_ms);
        send_line(client, text, NULL, PATIENCE_NS);
    } else if (parcel) {
        weft__list_remove(&client->parcels, &parcel->link);
        client->sent = parcel;
        snprintf(text, sizeof text, "%u %u ", network, parcel->node_id);
        send_line(client, text, parcel->request, parcel->timeout_ms * WEFT_MS + PATIENCE_NS);
    }
}

static void drop(struct sdo_carrier *carrier, struct parcel *parcel)
{
    struct weft_gateway_client *client = CLIENT_OF(carrier, carrier);
    if (parcel == client->sent)
        client->sent = NULL;
    else
        weft__list_remove(&client->parcels, &parcel->link);
}

static void go_on(struct weft_deadline *deadline)
{
    struct weft_gateway_client *client = CLIENT_OF(deadline, next);
    struct parcel *first =
        client->sent ? client->sent : LIST_ITEM(client->parcels.first, struct parcel, link);
    if (client->failed && first) {
        drop(&client->carrier, first);
        go_on_soon(client);
        weft__sdo_deliver(first, -ECANCELED, 0, NULL, 0);
    } else if (!client->failed && client->greeted && !weft_deadline_is_set(&client->patience)) {
        send_next(client);
    }
}

static void take(struct sdo_carrier *carrier, struct parcel *parcel)
{
    struct weft_gateway_client *client = CLIENT_OF(carrier, carrier);
    weft__list_append(&client->parcels, &parcel->link);
    go_on_soon(client);
}

static void on_nmt(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_gateway_client *client = CLIENT_OF(receiver, nmt);
    uint8_t command = frame->data[NMT_COMMAND_AT];
    uint8_t node_id = frame->data[NMT_NODE_AT];
    if (frame->len < NMT_BYTES || node_id > WEFT_MAX_NODE_ID || !weft_nmt_command_name(command))
        return;
    client->commands[node_id] = command;
    go_on_soon(client);
}

/* Receiving */

/* "NET NODE BOOT_UP" becomes that node's boot-up message. Other notices are of no use here. */
static void on_notice(struct weft_gateway_client *client, char *line)
{
    unsigned long network = strtoul(line, &line, 10);
    unsigned long id = strtoul(line, &line, 10);
    if (network == client->options.network && id <= WEFT_MAX_NODE_ID && !strcmp(line, " BOOT_UP"))
        weft__core_frame(client->core, WEFT_COB_HEARTBEAT + (uint32_t)id, HEARTBEAT_BYTES,
                         WEFT_FRAME_URGENT);
}

static void on_answer(struct weft_gateway_client *client, const char *answer)
{
    struct parcel *parcel = client->sent;
    weft__core_at(client->core, &client->patience, WEFT_NEVER);
    go_on_soon(client);
    client->sent = NULL;
    if (client->commanding ? strcmp(answer, "OK") != 0
                           : parcel && !weft__client_deliver(parcel, answer)) {
        client->sent = parcel;
        fail(client, "the gateway at %s answers for network %u: %.*s", client->address,
             client->options.network, MAX_QUOTED, answer);
    } else if (!client->greeted) {
        client->greeted = true;
        if (client->options.on_state)
            client->options.on_state(client->options.arg, NULL);
    }
}

static void on_line(struct weft_gateway_client *client, char *line)
{
    char *rest = line;
    if (*line != '[')
        on_notice(client, line);
    else if (strtoul(line + 1, &rest, 10) == client->sequence && *rest == ']' &&
             weft_deadline_is_set(&client->patience))
        on_answer(client, rest + 1 + strspn(rest + 1, " "));
    else
        fail(client, "the gateway at %s says: %.*s", client->address, MAX_QUOTED, line);
}

static void on_data(void *arg, const char *data, size_t size)
{
    struct weft_gateway_client *client = arg;
    if (!client->failed && weft__buffer_append(&client->lines.input, data, size) < 0)
        fail(client, "out of memory");
    const char *complaint;
    for (char *line;
         !client->failed && (line = weft__lines_next(&client->lines, false, &complaint));)
        if (complaint)
            fail(client, "cannot read the answer from %s: %s", client->address, complaint);
        else
            on_line(client, line);
}

static void on_end(void *arg, int status)
{
    struct weft_gateway_client *client = arg;
    fail(client, "the gateway at %s has gone%s%s", client->address, status ? ": " : "",
         status ? strerror(-status) : "");
}

static void on_silence(struct weft_deadline *deadline)
{
    struct weft_gateway_client *client = CLIENT_OF(deadline, patience);
    fail(client, "no answer from %s; check that it is a CiA 309-3 gateway", client->address);
}

/* Opening and closing */

static void on_connect(void *arg, int fd, const struct weft_error *error)
{
    struct weft_gateway_client *client = arg;
    struct weft_stream_options options = {
        .fd = fd, .on_data = on_data, .on_end = on_end, .arg = client, .max_pending = MAX_LINE};
    struct weft_error cause;
    if (fd < 0 || weft_stream_open(client->core->strand, &options, &client->stream, &cause) < 0) {
        fail(client, "%s", fd < 0 ? error->message : cause.message);
        return;
    }
    char text[32];
    snprintf(text, sizeof text, "set network %u", client->options.network);
    send_line(client, text, NULL, GREETING_NS);
}

static int attach(void *arg)
{
    struct weft_gateway_client *client = arg;
    client->carrier = (struct sdo_carrier){take, drop};
    client->next.on_expire = go_on;
    client->patience.on_expire = on_silence;
    client->nmt.on_frame = on_nmt;
    client->core->carrier = &client->carrier;
    weft__core_listen(client->core, &client->nmt, WEFT_COB_NMT);
    return 0;
}

static int detach(void *arg)
{
    struct weft_gateway_client *client = arg;
    weft_connector_close(client->connector);
    weft_stream_close(client->stream);
    weft__core_unlisten(client->core, &client->nmt);
    weft__core_at(client->core, &client->next, WEFT_NEVER);
    weft__core_at(client->core, &client->patience, WEFT_NEVER);
    client->core->carrier = NULL;
    return 0;
}

int weft_gateway_client_open(struct weft_loop *loop,
                             const struct weft_gateway_client_options *options,
                             struct weft_gateway_client **client, struct weft_error *error)
{
    *client = NULL;
    if (!options || !options->address)
        return WEFT_FAIL(error, -EINVAL, "a gateway's client needs an address");
    size_t size = strlen(options->address) + 1;
    struct weft_gateway_client *made = weft_alloc(sizeof *made + size);
    if (!made)
        return WEFT_NO_MEMORY(error);
    made->options = *options;
    made->options.network += !options->network;
    memcpy(made->address, options->address, size);
    char name[48];
    snprintf(name, sizeof name, "virtual:gateway-%p", (void *)made);
    int status =
        weft_bus_open(loop, &(struct weft_bus_options){.address = name}, &made->bus, error);
    if (!status) {
        struct weft_connector_options connection = {made->address, on_connect, made, 0};
        made->core = weft_bus_core(made->bus, 0);
        weft_core_call(made->core, attach, made);
        status = weft_connector_open(made->core->strand, &connection, &made->connector, error);
    }
    if (status)
        weft_gateway_client_close(made);
    else
        *client = made;
    return status;
}

void weft_gateway_client_close(struct weft_gateway_client *client)
{
    if (!client)
        return;
    if (client->core)
        weft_core_call(client->core, detach, client);
    weft_bus_close(client->bus);
    weft__buffer_clear(&client->lines.input);
    weft_free(client);
}

struct weft_core *weft_gateway_client_core(const struct weft_gateway_client *client)
{
    return client->core;
}
