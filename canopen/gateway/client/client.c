/* The life of a gateway's client, and which of its lanes takes which request. */
#include "canopen/gateway/client/client.h"

#include <errno.h>
#include <stdio.h>

#include <weft/alloc.h>
#include <weft/bus.h>

#include "canopen/wire/node_frames.h"

#define CLIENT_OF(pointer, member) WEFT_CONTAINER_OF(pointer, struct weft_gateway_client, member)

void weft__client_dispatch_soon(struct weft_gateway_client *client)
{
    weft__core_at(client->core, &client->dispatch, weft__core_now(client->core));
}

void weft__client_fail(struct weft_gateway_client *client, const struct weft_error *failure)
{
    if (client->failed)
        return;
    client->failed = true;
    weft__client_dispatch_soon(client);
    if (client->options.on_state)
        client->options.on_state(client->options.arg, failure);
}

static struct lane *find_lane(struct weft_gateway_client *client, enum lane_state state)
{
    for (size_t i = 0; i < client->lane_count; i++)
        if (client->lanes[i].state == state)
            return &client->lanes[i];
    return NULL;
}

static int add_lane(struct weft_gateway_client *client, struct weft_error *error)
{
    struct lane *lane = &client->lanes[client->lane_count++];
    lane->client = client;
    return weft__lane_open(lane, error);
}

static struct parcel *first_parcel(const struct weft_gateway_client *client)
{
    return LIST_ITEM(client->parcels.first, struct parcel, link);
}

static void take(struct sdo_carrier *carrier, struct parcel *parcel)
{
    struct weft_gateway_client *client = CLIENT_OF(carrier, carrier);
    weft__list_append(&client->parcels, &parcel->link);
    weft__client_dispatch_soon(client);
}

static void drop(struct sdo_carrier *carrier, struct parcel *parcel)
{
    struct weft_gateway_client *client = CLIENT_OF(carrier, carrier);
    for (size_t i = 0; i < client->lane_count; i++) {
        if (client->lanes[i].parcel == parcel) {
            client->lanes[i].parcel = NULL;
            return;
        }
    }
    weft__list_remove(&client->parcels, &parcel->link);
}

static void on_nmt(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_gateway_client *client = CLIENT_OF(receiver, nmt);
    uint8_t command = frame->data[NMT_COMMAND_AT];
    uint8_t node_id = frame->data[NMT_NODE_AT];
    if (frame->len < NMT_BYTES || node_id > WEFT_MAX_NODE_ID || !weft_nmt_command_name(command))
        return;
    client->commands[node_id] = command;
    weft__client_dispatch_soon(client);
}

/* One at a time, since its callback may close SDO clients. */
static void cancel_next(struct weft_gateway_client *client)
{
    struct parcel *parcel = first_parcel(client);
    for (size_t i = 0; !parcel && i < client->lane_count; i++)
        parcel = client->lanes[i].parcel;
    if (!parcel)
        return;
    drop(&client->carrier, parcel);
    weft__client_dispatch_soon(client);
    weft__sdo_deliver(parcel, -ECANCELED, 0, NULL, 0);
}

/* An NMT command goes first, as on a wire, and nothing follows it until it has been confirmed. */
static bool employ(struct weft_gateway_client *client, struct lane *lane)
{
    struct parcel *parcel = first_parcel(client);
    if (find_lane(client, LANE_COMMANDING))
        return false;
    for (uint8_t id = 0; id <= WEFT_MAX_NODE_ID; id++) {
        if (client->commands[id]) {
            weft__lane_command(lane, client->commands[id], id);
            client->commands[id] = 0;
            return false;
        }
    }
    if (parcel && parcel->timeout_ms != lane->timeout_ms) {
        weft__lane_set_timeout(lane, parcel->timeout_ms);
    } else if (parcel) {
        weft__list_remove(&client->parcels, &parcel->link);
        weft__lane_carry(lane, parcel);
    }
    return parcel;
}

static void dispatch(struct weft_deadline *deadline)
{
    struct weft_gateway_client *client = CLIENT_OF(deadline, dispatch);
    struct lane *lane = find_lane(client, LANE_FREE);
    while (lane && !client->failed && employ(client, lane))
        lane = find_lane(client, LANE_FREE);
    bool may_widen = client->lane_count < MAX_LANES && !find_lane(client, LANE_OPENING) &&
                     !find_lane(client, LANE_LOST);
    if (client->failed)
        cancel_next(client);
    else if (!lane && may_widen && first_parcel(client) && find_lane(client, LANE_CARRYING))
        add_lane(client, NULL); /* One that cannot be opened stays LANE_OPENING, and is the last. */
}

struct attach_call {
    struct weft_gateway_client *client;
    struct weft_error *error;
};

static int attach(void *arg)
{
    const struct attach_call *call = arg;
    struct weft_gateway_client *client = call->client;
    client->carrier = (struct sdo_carrier){take, drop};
    client->dispatch.on_expire = dispatch;
    client->nmt.on_frame = on_nmt;
    client->core->carrier = &client->carrier;
    weft__core_listen(client->core, &client->nmt, WEFT_COB_NMT);
    return add_lane(client, call->error);
}

static int detach(void *arg)
{
    struct weft_gateway_client *client = arg;
    for (size_t i = 0; i < client->lane_count; i++)
        weft__lane_close(&client->lanes[i]);
    weft__core_unlisten(client->core, &client->nmt);
    weft__core_at(client->core, &client->dispatch, WEFT_NEVER);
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
        made->core = weft_bus_core(made->bus, 0);
        status = weft_core_call(made->core, attach, &(struct attach_call){made, error});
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
    weft_free(client);
}

struct weft_core *weft_gateway_client_core(const struct weft_gateway_client *client)
{
    return client->core;
}
