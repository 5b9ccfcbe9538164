/* The socketcand:// transport, shared by its connection and its traffic. */
#ifndef WEFT_DEVICES_SOCKETCAND_CLIENT_H
#define WEFT_DEVICES_SOCKETCAND_CLIENT_H

#include <weft/stream.h>
#include <weft/timer.h>

#include "devices/can/transport.h"
#include "devices/socketcand/message.h"
#include "devices/socketcand/outbox.h"
#include "devices/stream/address.h"

#define ECHO "< echo >"

/* For the handshake, and at most for the server's host to acknowledge bytes. */
enum { PATIENCE_MS = 5000 };

/* Whether the server answers an echo. */
enum answers { ANSWERS_UNKNOWN, ANSWERS, ANSWERS_NEVER };

enum client_phase { PHASE_OFFLINE, PHASE_GREETING, PHASE_OPENING, PHASE_SWITCHING, PHASE_RAW };

struct client {
    struct transport transport;
    struct transport_request request;
    struct weft_connector *connector;
    struct weft_stream *stream;
    struct weft_timer *timer; /* The next attempt, the end of the handshake, or of a pause. */
    enum client_phase phase;
    enum answers answers;
    unsigned answers_owed;  /* For writes that were counted as read without one. */
    int fd;                 /* The stream's. */
    int patience_ms;        /* Its TCP_USER_TIMEOUT. */
    int64_t clock_ahead_ms; /* Of Weft's server, against this machine's clock. */
    int64_t clock_read_ns;  /* When that was last checked. */
    unsigned retry_ms;
    unsigned rest_ms;
    int64_t online_ns;
    uint32_t bit_rate;
    bool rate_assumed;
    bool heard;       /* A frame has come on this connection, so the wire is there. */
    int64_t paced_ns; /* When the outbox last made a frame wait. */
    struct outbox outbox;
    bool refusal_told;
    struct weft_error trouble_told; /* So that attempts that fail alike are logged once. */
    struct message message;
    char bus[MAX_BUS_NAME];
    char server[MAX_HOST + MAX_ADDRESS_TEXT];
};

/* Takes a message of the handshake. */
void weft__client_shake_hands(struct client *client);

/* Ends the connection, and plans the next. */
void weft__client_go_offline(struct client *client, enum weft_can_state state, const char *why);

/* TCP ends the connection, and discards what it holds, once it has retried for this long. */
void weft__client_set_patience(struct client *client, int patience_ms);

/* The stream's `on_data`. */
void weft__client_on_data(void *arg, const char *data, size_t size);

/* The transport's `write`. */
int weft__client_write(struct transport *transport, const struct weft_frame *frames, size_t count);

/* The timer has expired in raw mode. It may close the channel. */
void weft__client_end_pause(struct client *client);

#endif
