/*
 * NMT commands. The master learns what its nodes have been told by hearing it on the bus, so its
 * own commands and those of any other program have the same effect.
 */
#include <errno.h>

#include "canopen/master/master.h"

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

static void on_nmt(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_master *master = WEFT_CONTAINER_OF(receiver, struct weft_master, nmt);
    if (frame->len < 2 || frame->data[1] > WEFT_MAX_NODE_ID)
        return;
    uint8_t node_id = frame->data[1];
    if (node_id == WEFT_ALL_NODES) {
        FOR_EACH_ASSIGNED (slave, master)
            on_command(slave, frame->data[0]);
    } else if (master->slaves[node_id].plan) {
        on_command(&master->slaves[node_id], frame->data[0]);
    }
}

static void send_queued(struct weft_deadline *deadline)
{
    struct weft_master *master = WEFT_CONTAINER_OF(deadline, struct weft_master, queue.pause);
    struct nmt_queue *queue = &master->queue;
    int64_t inhibit_ns = master->config->nmt_inhibit_100us * (100 * WEFT_US);
    while (queue->head != queue->tail && !weft_deadline_is_set(&queue->pause)) {
        struct queued_command next = queue->commands[queue->head++ % NMT_QUEUE];
        if (next.automatic &&
            (!master->slaves[next.node_id].booted || master->phase != PHASE_RUNNING))
            continue;
        weft_nmt_send(master->core, next.command, next.node_id);
        if (inhibit_ns)
            weft__core_at(master->core, &queue->pause, weft__core_now(master->core) + inhibit_ns);
    }
}

static int enqueue(struct weft_master *master, struct queued_command command)
{
    struct nmt_queue *queue = &master->queue;
    if (queue->tail - queue->head == NMT_QUEUE)
        return -ENOBUFS;
    queue->commands[queue->tail++ % NMT_QUEUE] = command;
    send_queued(&queue->pause);
    return 0;
}

int weft__command(struct weft_master *master, enum weft_nmt_command command, uint8_t node_id)
{
    return enqueue(master, (struct queued_command){(uint8_t)command, node_id, false});
}

void weft__command_start(struct slave *slave)
{
    enqueue(slave->master, (struct queued_command){WEFT_NMT_START, slave->id, true});
}

void weft__commands_init(struct weft_master *master)
{
    master->queue.pause.on_expire = send_queued;
    master->nmt.on_frame = on_nmt;
    weft__core_listen(master->core, &master->nmt, WEFT_COB_NMT);
}
