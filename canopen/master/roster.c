/*
 * The node-IDs that the master knows. One gets its slave when it is first assigned, commanded,
 * monitored or heard, and keeps that until the master is freed, so no callback can outlive it.
 */
#include "canopen/master/loans.h"
#include "canopen/master/master.h"

struct slave *weft__roster_get(struct weft_master *master, uint8_t node_id)
{
    struct slave **slave = &master->slaves[node_id];
    if (!*slave && (*slave = weft_alloc(sizeof **slave)))
        weft__slave_open(*slave, master, node_id);
    return *slave;
}

/* A slave that is made here hears the frame next. */
static void meet_sender(struct weft_master *master, const struct weft_frame *frame)
{
    uint8_t node_id = frame->id % GROUP_IDS;
    if (node_id != master->config->id && !weft__roster_get(master, node_id))
        master->lost_calls++;
}

static void on_heartbeat(struct receiver *receiver, const struct weft_frame *frame)
{
    meet_sender(WEFT_CONTAINER_OF(receiver, struct weft_master, any_heartbeat), frame);
}

static void on_emcy(struct receiver *receiver, const struct weft_frame *frame)
{
    meet_sender(WEFT_CONTAINER_OF(receiver, struct weft_master, any_emcy), frame);
}

void weft__roster_open(struct weft_master *master)
{
    master->slaves[WEFT_ALL_NODES] = &master->all_nodes;
    weft__slave_open(&master->all_nodes, master, WEFT_ALL_NODES);
    master->any_heartbeat.on_frame = on_heartbeat;
    master->any_emcy.on_frame = on_emcy;
    weft__core_listen(master->core, &master->any_heartbeat, weft__group_of(WEFT_COB_HEARTBEAT));
    weft__core_listen(master->core, &master->any_emcy, weft__group_of(WEFT_COB_EMCY));
}

void weft__roster_close(struct weft_master *master)
{
    weft__core_unlisten(master->core, &master->any_heartbeat);
    weft__core_unlisten(master->core, &master->any_emcy);
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        if (master->slaves[id])
            weft__slave_close(master->slaves[id]);
    }
}

void weft__roster_free(struct weft_master *master)
{
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        if (master->slaves[id])
            weft__loans_free(master->slaves[id]);
        weft_free(master->slaves[id]);
    }
}
