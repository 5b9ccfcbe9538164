/* One connection to a gateway, with at most one request open. */
#include <stdio.h>
#include <stdlib.h>

#include "canopen/gateway/client/client.h"
#include "canopen/wire/node_frames.h"
#include "canopen/wire/text.h"

/* How long the gateway may take beyond a request's timeout, as for a long value on a slow wire. */
#define PATIENCE_NS (60 * WEFT_SECOND)
#define GREETING_NS (5 * WEFT_SECOND)

enum { MAX_QUOTED = 120, MAX_START = 48 };

static bool is_first(const struct lane *lane)
{
    return lane == lane->client->lanes;
}

/* Some gateways take only one connection, so the client does without a further one. */
WEFT_PRINTF(2, 3) static void lose(struct lane *lane, const char *format, ...)
{
    struct weft_error failure;
    FORMAT_ARGUMENTS(failure.message, format);
    bool is_needed = is_first(lane) || (lane->state != LANE_OPENING && lane->state != LANE_LOST);
    lane->state = LANE_LOST;
    weft__core_at(lane->client->core, &lane->patience, WEFT_NEVER);
    if (is_needed)
        weft__client_fail(lane->client, &failure);
}

/* Sending */

/* Sends `start`, and after it the request of the lane's parcel, if it has one. */
static void send_line(struct lane *lane, enum lane_state state, const char *start)
{
    struct weft_core *core = lane->client->core;
    struct buffer line = {0};
    char text[2 * MAX_START];
    snprintf(text, sizeof text, "[%u] %s", ++lane->sequence, start);
    int status = weft__buffer_append(&line, text, strlen(text));
    if (!status && lane->parcel)
        status = weft__client_put_request(&line, lane->parcel->request);
    if (!status)
        status = weft__buffer_append(&line, "\n", 1);
    if (!status)
        status = weft_stream_write(lane->stream, weft__buffer_data(&line), line.size);
    weft__buffer_clear(&line);
    lane->state = state;
    int64_t patience_ns =
        state == LANE_OPENING ? GREETING_NS : lane->timeout_ms * WEFT_MS + PATIENCE_NS;
    weft__core_at(core, &lane->patience, weft__core_now(core) + patience_ns);
    if (status < 0)
        lose(lane, "cannot write to the gateway at %s: %s", lane->client->address,
             strerror(-status));
}

void weft__lane_command(struct lane *lane, uint8_t command, uint8_t node_id)
{
    const char *words = weft_nmt_command_name(command);
    if (command == WEFT_NMT_RESET || command == WEFT_NMT_RESET_COMM)
        words = command == WEFT_NMT_RESET ? "reset node" : "reset comm";
    char text[MAX_START];
    snprintf(text, sizeof text, "%u %u %s", lane->client->options.network, node_id, words);
    send_line(lane, LANE_COMMANDING, text);
}

void weft__lane_set_timeout(struct lane *lane, uint32_t timeout_ms)
{
    char text[MAX_START];
    snprintf(text, sizeof text, "set sdo_timeout %u", timeout_ms);
    lane->timeout_ms = timeout_ms;
    send_line(lane, LANE_SETTING, text);
}

void weft__lane_carry(struct lane *lane, struct parcel *parcel)
{
    char text[MAX_START];
    snprintf(text, sizeof text, "%u %u ", lane->client->options.network, parcel->node_id);
    lane->parcel = parcel;
    send_line(lane, LANE_CARRYING, text);
}

/* Receiving */

/* A node's restart, or the master's set-up of it, becomes the node's boot-up message. */
static void on_notice(const struct weft_gateway_client *client, char *line)
{
    unsigned long network = strtoul(line, &line, 10);
    unsigned long id = strtoul(line, &line, 10);
    bool is_new = !strcmp(line, " BOOT_UP") || !strcmp(line, " USER BOOT OK");
    if (network == client->options.network && id <= WEFT_MAX_NODE_ID && is_new)
        weft__core_frame(client->core, WEFT_COB_HEARTBEAT + (uint32_t)id, HEARTBEAT_BYTES,
                         WEFT_FRAME_URGENT);
}

static void on_answer(struct lane *lane, const char *answer)
{
    struct weft_gateway_client *client = lane->client;
    struct parcel *parcel = lane->parcel;
    lane->parcel = NULL;
    if (lane->state == LANE_CARRYING ? parcel && !weft__client_deliver(parcel, answer)
                                     : strcmp(answer, "OK") != 0) {
        lane->parcel = parcel;
        lose(lane, "the gateway at %s answers for network %u: %.*s", client->address,
             client->options.network, MAX_QUOTED, answer);
        return;
    }
    if (lane->state == LANE_OPENING && is_first(lane) && client->options.on_state)
        client->options.on_state(client->options.arg, NULL);
    if (lane->state == LANE_COMMANDING && client->options.on_commanded)
        client->options.on_commanded(client->options.arg);
    lane->state = LANE_FREE;
    weft__core_at(client->core, &lane->patience, WEFT_NEVER);
    weft__client_dispatch_soon(client);
}

static void on_line(struct lane *lane, char *line)
{
    char *rest = line;
    if (*line != '[') {
        if (is_first(lane))
            on_notice(lane->client, line);
    } else if (strtoul(line + 1, &rest, 10) == lane->sequence && *rest == ']' &&
               lane->state != LANE_FREE) {
        on_answer(lane, rest + 1 + strspn(rest + 1, " "));
    } else {
        lose(lane, "the gateway at %s says: %.*s", lane->client->address, MAX_QUOTED, line);
    }
}

static void on_data(void *arg, const char *data, size_t size)
{
    struct lane *lane = arg;
    const char *complaint;
    char *line;
    if (lane->state != LANE_LOST && weft__buffer_append(&lane->lines.input, data, size) < 0)
        lose(lane, "out of memory");
    while (lane->state != LANE_LOST && (line = weft__lines_next(&lane->lines, false, &complaint))) {
        if (complaint)
            lose(lane, "cannot read the answer from %s: %s", lane->client->address, complaint);
        else
            on_line(lane, line);
    }
}

static void on_end(void *arg, int status)
{
    struct lane *lane = arg;
    lose(lane, "the gateway at %s has gone%s%s", lane->client->address, status ? ": " : "",
         status ? strerror(-status) : "");
}

static void on_silence(struct weft_deadline *deadline)
{
    struct lane *lane = WEFT_CONTAINER_OF(deadline, struct lane, patience);
    lose(lane, "no answer from %s; check that it is a CiA 309-3 gateway", lane->client->address);
}

/* Opening and closing */

static void on_connect(void *arg, int fd, const struct weft_error *error)
{
    struct lane *lane = arg;
    struct weft_stream_options options = {
        .fd = fd, .on_data = on_data, .on_end = on_end, .arg = lane, .max_pending = MAX_LINE};
    struct weft_error cause;
    if (fd < 0 ||
        weft_stream_open(lane->client->core->strand, &options, &lane->stream, &cause) < 0) {
        lose(lane, "%s", fd < 0 ? error->message : cause.message);
        return;
    }
    char text[MAX_START];
    snprintf(text, sizeof text, "set network %u", lane->client->options.network);
    send_line(lane, LANE_OPENING, text);
}

int weft__lane_open(struct lane *lane, struct weft_error *error)
{
    struct weft_connector_options options = {lane->client->address, on_connect, lane, 0};
    lane->patience.on_expire = on_silence;
    return weft_connector_open(lane->client->core->strand, &options, &lane->connector, error);
}

void weft__lane_close(struct lane *lane)
{
    weft_connector_close(lane->connector);
    weft_stream_close(lane->stream);
    weft__core_at(lane->client->core, &lane->patience, WEFT_NEVER);
    weft__buffer_clear(&lane->lines.input);
}
