/*
 * A gateway's client. A gateway serves each connection's requests one at a time, so the client has
 * several, its lanes, and a node that is slow or absent holds up only one of them.
 */
#ifndef WEFT_CANOPEN_GATEWAY_CLIENT_CLIENT_H
#define WEFT_CANOPEN_GATEWAY_CLIENT_CLIENT_H

#include <weft/gateway_client.h>
#include <weft/stream.h>

#include "canopen/gateway/lines.h"
#include "canopen/protocol/core.h"
#include "canopen/protocol/sdo/carrier.h"

enum { MAX_LANES = 8 };

enum lane_state {
    LANE_OPENING, /* The gateway has yet to confirm the network. */
    LANE_FREE,
    LANE_SETTING, /* It has asked for another sdo_timeout. */
    LANE_COMMANDING,
    LANE_CARRYING,
    LANE_LOST,
};

struct lane {
    struct weft_gateway_client *client;
    enum lane_state state;
    struct weft_connector *connector;
    struct weft_stream *stream;
    struct lines lines;
    struct weft_deadline patience; /* Set while a request is open. */
    struct parcel *parcel;         /* That it carries, unless that has been cancelled. */
    unsigned sequence;
    uint32_t timeout_ms; /* Its sdo_timeout. */
};

struct weft_gateway_client {
    struct weft_gateway_client_options options;
    struct weft_bus *bus; /* A virtual one with nobody else on it, which runs the core. */
    struct weft_core *core;
    struct sdo_carrier carrier;
    struct receiver nmt;
    struct weft_deadline dispatch;
    /* What waits for a lane is still ours, so if it is cancelled it never reaches the gateway. */
    struct list parcels;
    uint8_t commands[WEFT_MAX_NODE_ID + 1]; /* The NMT command for each node, or 0. */
    struct lane lanes[MAX_LANES];
    size_t lane_count;
    bool failed;
    char address[];
};

/* client.c */

/* Gives work to the free lanes, from a deadline. */
void weft__client_dispatch_soon(struct weft_gateway_client *client);
void weft__client_fail(struct weft_gateway_client *client, const struct weft_error *failure);

/* lane.c */

int weft__lane_open(struct lane *lane, struct weft_error *error);
void weft__lane_close(struct lane *lane);
void weft__lane_command(struct lane *lane, uint8_t command, uint8_t node_id);
void weft__lane_set_timeout(struct lane *lane, uint32_t timeout_ms);
void weft__lane_carry(struct lane *lane, struct parcel *parcel);

/* text.c */

/* Appends "read ..." or "write ...", without a line end. -ENOMEM. */
int weft__client_put_request(struct buffer *line, const struct weft_sdo_request *request);

/* Ends the parcel's request by the answer's text. False, without doing so, if that is no answer. */
bool weft__client_deliver(struct parcel *parcel, const char *answer);

#endif
