/*
 * NMT commands. The master learns what its nodes have been told by hearing it on the bus, so its
 * own commands and those of any other program have the same effect.
 */
#include <errno.h>

#include "canopen/master/master.h"

/* The master keeps room in the queue for each of five commands, to each node and to all. */
enum { APPLICATION_SHARE = NMT_QUEUE - 5 * (WEFT_MAX_NODE_ID + 1) };

static void on_command(struct slave *slave, uint8_t command)
{
    if (command == WEFT_NMT_START)
        weft__slave_commanded(slave, WEFT_OPERATIONAL);
    else if (command == WEFT_NMT_STOP)
        weft__slave_commanded(slave, WEFT_STOPPED);
    else if (command == WEFT_NMT_PREOP)
        weft__slave_commanded(slave, WEFT_PRE_OPERATIONAL);
    else if ((command == WEFT_NMT_RESET || command == WEFT_NMT_RESET_COMM) &&
             weft__master_boots(slave->master))
        weft__boot_on_reset(slave);
}

/* A command of ours may reach the bus after a newer one of somebody else's, which must prevail. */
static void undo_if_outdated(struct slave *slave, uint8_t command)
{
    if (command == WEFT_NMT_START && slave->kept) {
        weft__command_slave(slave, slave->kept);
    } else if (slave->repeats > 0 && (command == WEFT_NMT_STOP || command == WEFT_NMT_PREOP)) {
        slave->repeats--;
        if (!slave->booted || slave->kept == command)
            return;
        if (!slave->kept)
            slave->wanted = WEFT_PRE_OPERATIONAL; /* As for any start, until it is heard. */
        weft__command_slave(slave, slave->kept ? slave->kept : WEFT_NMT_START);
    }
}

static void on_heard(struct slave *slave, const struct weft_frame *frame)
{
    bool own = frame->flags & WEFT_FRAME_OWN;
    if (slave->plan)
        on_command(slave, frame->data[0]);
    if (own)
        undo_if_outdated(slave, frame->data[0]);
    if (own && slave->dismissed && frame->data[1] == slave->id) {
        slave->dismissed = false;
        if (slave->booted && !slave->kept) { /* It has been added again meanwhile. */
            slave->wanted = WEFT_STATE_UNKNOWN;
            weft__startup_advance(slave->master);
        }
    }
}

void weft__command_by_others(struct weft_master *master, uint8_t command, uint8_t node_id)
{
    FOR_EACH_ASSIGNED (slave, master) {
        if (node_id != WEFT_ALL_NODES && node_id != slave->id)
            continue;
        slave->kept = command == WEFT_NMT_STOP || command == WEFT_NMT_PREOP ? command : 0;
        slave->refusals = 0;
        slave->boot.attempts = 0;
    }
}

static void on_nmt(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_master *master = WEFT_CONTAINER_OF(receiver, struct weft_master, nmt);
    if (frame->len < 2 || !weft__command_is_known(frame->data[0]) ||
        frame->data[1] > WEFT_MAX_NODE_ID)
        return;
    uint8_t node_id = frame->data[1];
    if (!(frame->flags & WEFT_FRAME_OWN))
        weft__command_by_others(master, frame->data[0], node_id);
    if (node_id == WEFT_ALL_NODES) {
        FOR_EACH_ASSIGNED (slave, master)
            on_heard(slave, frame);
    } else {
        on_heard(&master->slaves[node_id], frame);
    }
}

/* The node may have moved on while a command of the master's was waiting. */
static bool is_obsolete(struct weft_master *master, struct queued_command next)
{
    const struct slave *slave = &master->slaves[next.node_id];
    if (next.command == WEFT_NMT_START)
        return !weft__startup_confirm(master, next.node_id);
    bool is_kept = slave->booted && slave->kept == next.command;
    if (next.command == WEFT_NMT_STOP)
        return next.node_id != WEFT_ALL_NODES && !is_kept;
    return next.command == WEFT_NMT_PREOP && slave->booted && !is_kept;
}

static void send_queued(struct weft_deadline *deadline)
{
    struct weft_master *master = WEFT_CONTAINER_OF(deadline, struct weft_master, queue.pause);
    struct nmt_queue *queue = &master->queue;
    int64_t inhibit_ns = master->config->nmt_inhibit_100us * (100 * WEFT_US);
    while (queue->head != queue->tail && !weft_deadline_is_set(&queue->pause)) {
        struct queued_command next = queue->commands[queue->head++ % NMT_QUEUE];
        if (next.automatic && is_obsolete(master, next))
            continue;
        struct slave *slave = &master->slaves[next.node_id];
        slave->repeats += next.automatic && slave->booted && slave->kept == next.command;
        weft_nmt_send(master->core, next.command, next.node_id);
        if (inhibit_ns)
            weft__core_at(master->core, &queue->pause, weft__core_now(master->core) + inhibit_ns);
    }
}

static void enqueue(struct nmt_queue *queue, struct queued_command command)
{
    queue->commands[queue->tail++ % NMT_QUEUE] = command;
    send_queued(&queue->pause);
}

int weft__command(struct weft_master *master, enum weft_nmt_command command, uint8_t node_id)
{
    if (master->queue.tail - master->queue.head >= APPLICATION_SHARE)
        return -ENOBUFS;
    weft__command_by_others(master, (uint8_t)command, node_id);
    enqueue(&master->queue, (struct queued_command){(uint8_t)command, node_id, false});
    return 0;
}

/* Each waits at most once, so they all fit. */
void weft__command_slave(struct slave *slave, enum weft_nmt_command command)
{
    struct nmt_queue *queue = &slave->master->queue;
    for (unsigned i = queue->head; i != queue->tail; i++) {
        const struct queued_command *other = &queue->commands[i % NMT_QUEUE];
        if (other->automatic && other->command == command && other->node_id == slave->id)
            return;
    }
    enqueue(queue, (struct queued_command){(uint8_t)command, slave->id, true});
}

void weft__command_all(struct weft_master *master, enum weft_nmt_command command)
{
    weft__command_slave(&master->slaves[WEFT_ALL_NODES], command);
}

void weft__commands_init(struct weft_master *master)
{
    master->queue.pause.on_expire = send_queued;
    master->nmt.on_frame = on_nmt;
    weft__core_listen(master->core, &master->nmt, WEFT_COB_NMT);
}
