/* What a socketcand client reads and writes, as fast as its server can take it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "devices/socketcand/client.h"

enum {
    /* TCP retries a lost segment twice in this time, so a short fade ends no connection. */
    LEAST_PATIENCE_MS = 500,
    CLOCK_DRIFT = 5000, /* Two machines' clocks part by less than one in this many. */
};

enum taken { TOOK_OTHER, TOOK_FRAME, TOOK_ANSWER };

static bool server_is_weft(const struct client *client)
{
    return client->outbox.bit_rate == 0;
}

/*
 * The server read its clock between the question and now. The estimate moves no further than that
 * demands, so a slow answer does not spoil it, and it follows a clock that drifts or jumps.
 */
static void read_clock(struct client *client, int64_t server_ms, int64_t asked_ns)
{
    client->clock_read_ns = weft_now_ns();
    int64_t least_ms = server_ms - client->clock_read_ns / WEFT_MS;
    int64_t most_ms = server_ms - asked_ns / WEFT_MS;
    if (client->clock_ahead_ms < least_ms)
        client->clock_ahead_ms = least_ms;
    if (client->clock_ahead_ms > most_ms)
        client->clock_ahead_ms = most_ms;
}

static enum taken take_echo(struct client *client)
{
    if (weft__message_is_from_weft(&client->message)) {
        client->outbox.bit_rate = 0;
        client->outbox.queued_count = 0;
        client->clock_ahead_ms = INT64_MAX;
        read_clock(client, weft__message_time_ms(&client->message, 2), client->online_ns);
        weft__can_writable(client->request.can);
    } else if (client->answers != ANSWERS) {
        client->answers = ANSWERS;
        client->transport.confirms = true;
    } else if (client->answers_owed > 0) {
        client->answers_owed--;
    } else if (client->outbox.unread_count > 0) {
        return TOOK_ANSWER;
    }
    return TOOK_OTHER;
}

static enum taken take_message(struct client *client, struct weft_frame *frame)
{
    const struct message *message = &client->message;
    if (client->phase != PHASE_RAW)
        weft__client_shake_hands(client);
    else if (weft__message_is(message, "frame") && weft__message_parse_frame(message, frame) == 0)
        return TOOK_FRAME;
    else if (weft__message_is(message, "echo"))
        return take_echo(client);
    else if (!weft__message_is(message, "error"))
        weft__can_count_malformed(client->request.can, 1);
    return TOOK_OTHER;
}

/*
 * The server has read the oldest write, and dropped the frames that have a bit in `stale`. Returns
 * false if the channel was closed meanwhile.
 */
static bool confirm_write(struct client *client, uint64_t stale)
{
    struct weft_frame frames[WEFT_CAN_BATCH];
    size_t written = weft__outbox_take(&client->outbox, frames, weft_now_ns());
    size_t count = 0;
    for (size_t i = 0; i < written; i++)
        if (!(stale >> i & 1))
            frames[count++] = frames[i];
    weft__can_count_expired(client->request.can, written - count);
    client->transport.in_flight = client->outbox.unread_count;
    weft__can_writable(client->request.can);
    return !client->request.options->confirm ||
           weft__can_deliver(client->request.can, frames, count);
}

static bool take_answer(struct client *client)
{
    if (!server_is_weft(client))
        return confirm_write(client, 0);
    read_clock(client, weft__message_time_ms(&client->message, 1),
               client->outbox.unread[0].time_ns);
    weft__client_set_patience(client, PATIENCE_MS); /* This server drops stale frames itself. */
    return confirm_write(client, weft__message_number(&client->message, 2));
}

static bool deliver(struct client *client, struct weft_frame *frames, size_t count)
{
    client->heard = true;
    weft__outbox_yield(&client->outbox, frames, count, weft_now_ns());
    return weft__can_deliver(client->request.can, frames, count);
}

void weft__client_on_data(void *arg, const char *data, size_t size)
{
    struct client *client = arg;
    const char *end = data + size;
    for (int status = 1; status > 0 && client->stream;) {
        struct weft_frame frames[WEFT_CAN_BATCH];
        size_t count = 0;
        enum taken taken = TOOK_OTHER;
        while (count < WEFT_CAN_BATCH && client->stream && taken != TOOK_ANSWER &&
               (status = weft__message_read(&client->message, &data, end)) > 0) {
            taken = take_message(client, &frames[count]);
            count += taken == TOOK_FRAME;
        }
        if (count > 0 && !deliver(client, frames, count))
            return;
        if (taken == TOOK_ANSWER && !take_answer(client))
            return;
        if (status < 0)
            weft__client_go_offline(client, WEFT_CAN_DOWN, "the server does not speak socketcand");
    }
}

/* With a server that never answers, a frame counts as read when it is written. */
void weft__client_end_pause(struct client *client)
{
    weft__can_writable(client->request.can);
    if (client->answers != ANSWERS_UNKNOWN)
        return;
    while (client->outbox.unread_count > 0) {
        client->answers_owed++;
        if (!confirm_write(client, 0))
            return;
    }
    client->answers = ANSWERS_NEVER;
    client->transport.confirms = false;
}

static int refuse(struct client *client, const char *kind)
{
    if (!client->refusal_told)
        weft_log(WEFT_LOG_WARNING, "%s: socketcand cannot carry %s frames, so they are not sent",
                 client->request.options->address, kind);
    client->refusal_told = true;
    return -EMSGSIZE;
}

/* Returns how many frames may be written, and if none, sees to it that the channel tries again. */
static size_t room(struct client *client, int64_t now_ns)
{
    size_t frames = weft__outbox_room(&client->outbox, now_ns);
    if (frames > 0)
        return frames;
    client->paced_ns = now_ns;
    if (client->answers != ANSWERS_UNKNOWN)
        weft_timer_set(client->timer, weft__outbox_due_ns(&client->outbox), 0);
    return 0;
}

/* How long a queued frame may take to reach the server, or 0 if it has no lifetime. */
static int64_t time_left_ms(const struct weft_frame *frame, int64_t now_ns)
{
    if (frame->time_ns == 0)
        return 0;
    int64_t left_ms = (frame->time_ns < 0 ? -frame->time_ns : frame->time_ns - now_ns) / WEFT_MS;
    return left_ms > JITTER_MS ? left_ms : JITTER_MS;
}

/*
 * Sees to it that the next frames are not sent much later than in `left_ms`. Weft's server is told
 * so, and the length of that message is returned. With any other, TCP must give up in time.
 */
static size_t limit_delay(struct client *client, char *text, int64_t left_ms, int64_t now_ns)
{
    if (server_is_weft(client)) {
        int64_t drift_ns = (now_ns - client->clock_read_ns) / CLOCK_DRIFT;
        int64_t until_ms = (now_ns + drift_ns) / WEFT_MS + client->clock_ahead_ms + left_ms;
        return (size_t)snprintf(text, MAX_FRAME_TEXT, "< until %" PRIX64 " >",
                                left_ms ? (uint64_t)until_ms : 0);
    }
    if (left_ms > 0 && left_ms < client->patience_ms)
        weft__client_set_patience(client,
                                  left_ms > LEAST_PATIENCE_MS ? (int)left_ms : LEAST_PATIENCE_MS);
    return 0;
}

int weft__client_write(struct transport *transport, const struct weft_frame *frames, size_t count)
{
    struct client *client = WEFT_CONTAINER_OF(transport, struct client, transport);
    if (client->phase != PHASE_RAW)
        return -ENETDOWN;
    int64_t now_ns = weft_now_ns();
    size_t allowed = weft_stream_pending(client->stream) > 0 ? 0 : room(client, now_ns);
    if (allowed == 0)
        return -EAGAIN;
    char text[(2 * WEFT_CAN_BATCH + 1) * MAX_FRAME_TEXT];
    size_t length = 0;
    size_t taken = 0;
    for (int64_t last_ms = 0;
         taken < count && taken < allowed && !weft__message_refusal(&frames[taken]); taken++) {
        int64_t left_ms = time_left_ms(&frames[taken], now_ns);
        if (left_ms != last_ms)
            length += limit_delay(client, text + length, left_ms, now_ns);
        last_ms = left_ms;
        length += weft__message_format_send(text + length, &frames[taken]);
    }
    if (taken == 0)
        return refuse(client, weft__message_refusal(frames));
    if (client->answers != ANSWERS_NEVER)
        length = (size_t)(stpcpy(text + length, ECHO) - text);
    if (weft_stream_write(client->stream, text, length) < 0)
        return -ENETDOWN;
    weft__outbox_put(&client->outbox, frames, taken, now_ns);
    if (client->answers == ANSWERS_NEVER)
        weft__outbox_take(&client->outbox, (struct weft_frame[WEFT_CAN_BATCH]){0}, now_ns);
    transport->in_flight = client->outbox.unread_count;
    return (int)taken;
}
