/*
 * NMT commands. None waits in a queue: each is derived from its node's state at the moment when it
 * can be sent, so none is ever out of date.
 */
#include "canopen/master/master.h"
#include "canopen/wire/frame_bits.h"
#include "canopen/wire/node_frames.h"

enum { CONTROLLER_FRAMES = 4 }; /* That a command may find ahead of it, beyond our own queue. */

#define UNKNOWN_RATE_GAP_NS (2500 * WEFT_US)

/* The command that leads to the state in which a node should be now, or 0 if any will do. */
static uint8_t target_of(const struct slave *slave)
{
    if (weft__goal_holds_back(slave->goal))
        return (uint8_t)slave->goal;
    if (weft__slave_is_stalled(slave) &&
        (slave->told == WEFT_NMT_START || slave->observed == WEFT_OPERATIONAL))
        return WEFT_NMT_STOP;
    if (slave->goal == GOAL_AUTOMATIC && slave->plan->config->manual_start)
        return 0;
    return weft__startup_starts(slave->master, slave->goal) ? WEFT_NMT_START : 0;
}

/* The most urgent of the commands that are due, or 0. */
static uint8_t next_command(const struct slave *slave)
{
    uint8_t target = weft__slave_in_service(slave) ? target_of(slave) : 0;
    const uint8_t wanted[] = {slave->reset, slave->order, slave->boot.command,
                              target != slave->told ? target : 0};
    for (size_t i = 0; i < sizeof wanted; i++) {
        if (wanted[i] && (wanted[i] != WEFT_NMT_START || weft__slave_may_start(slave)))
            return wanted[i];
    }
    return 0;
}

/*
 * Some devices miss a command that follows another within a millisecond. The first takes its own
 * time on the wire, and may have had to wait for other frames.
 */
static int64_t gap_ns(const struct weft_master *master)
{
    uint32_t bit_rate = weft_core_bit_rate(master->core);
    unsigned bits =
        weft__frame_bits(false, NMT_BYTES) + CONTROLLER_FRAMES * weft__frame_bits(false, 8);
    return bit_rate ? WEFT_MS + bits * WEFT_SECOND / bit_rate : UNKNOWN_RATE_GAP_NS;
}

static void pause_for(struct weft_master *master, int64_t duration_ns)
{
    int64_t until_ns = weft__core_now(master->core) + duration_ns;
    if (duration_ns && master->phase != PHASE_ENDED &&
        (!weft_deadline_is_set(&master->pause) || until_ns > master->pause.due_ns))
        weft__core_at(master->core, &master->pause, until_ns);
}

void weft__commands_pause(struct weft_master *master, int64_t duration_ns)
{
    master->pause_inputs = weft__image_counts(master->image).rx_pdos;
    if (weft__budget_is_paced(master->core))
        pause_for(master, duration_ns);
}

/*
 * A command that holds a node back is right however late it arrives. The last commands of all have
 * the urgency of a PDO, so that they cannot overtake the last outputs.
 */
static void send(struct weft_master *master, uint8_t command, uint8_t node_id, bool for_boot)
{
    bool last = master->phase >= PHASE_LEAVING;
    bool holds = command == WEFT_NMT_STOP || (command == WEFT_NMT_PREOP && !for_boot);
    struct weft_frame *frame = weft__core_frame(master->core, WEFT_COB_NMT, NMT_BYTES,
                                                FRAME_FROM_MASTER | (last ? 0 : WEFT_FRAME_URGENT));
    frame->data[NMT_COMMAND_AT] = command;
    frame->data[NMT_NODE_AT] = node_id;
    frame->lifetime_ms = holds || last ? 0 : COMMAND_TIMEOUT_MS;
    pause_for(master, master->config->nmt_inhibit_100us * (100 * WEFT_US));
    weft__commands_pause(master, gap_ns(master));
    master->pause_limit_ns =
        weft__core_now(master->core) + master->config->sync_period_us * WEFT_US;
}

/* A command to all is one frame if it is due for every node, and else each gets its own. */
static void send_to_all(struct weft_master *master, uint8_t command)
{
    weft__slave_sent(&master->all_nodes, command);
    FOR_EACH_ASSIGNED (slave, master) {
        if (next_command(slave) != command)
            return;
    }
    send(master, command, WEFT_ALL_NODES, false);
    FOR_EACH_ASSIGNED (slave, master) {
        if (next_command(slave) == command)
            weft__slave_sent(slave, command);
    }
}

/* Nodes take turns, so that none can use up a long inhibit time. A stop goes before all else. */
static struct slave *next_in_turn(struct weft_master *master)
{
    struct slave *next = NULL;
    for (unsigned i = 0; i < WEFT_MAX_NODE_ID; i++) {
        struct slave *slave = master->slaves[(master->turn + i) % WEFT_MAX_NODE_ID + 1];
        uint8_t command = slave ? next_command(slave) : 0;
        if (command == WEFT_NMT_STOP)
            return slave;
        if (command && !next)
            next = slave;
    }
    return next;
}

bool weft__commands_send(struct weft_master *master)
{
    for (;;) {
        if (!weft_deadline_is_set(&master->pause))
            weft__self_greet(master);
        uint8_t to_all = next_command(&master->all_nodes);
        struct slave *slave = to_all ? NULL : next_in_turn(master);
        if (!to_all && !slave) {
            master->turn = weft_deadline_is_set(&master->pause) ? master->turn : 0;
            return true;
        }
        if (weft_deadline_is_set(&master->pause))
            return false;
        if (to_all) {
            send_to_all(master, to_all);
            continue;
        }
        uint8_t command = next_command(slave);
        master->turn = slave->id;
        send(master, command, slave->id, slave->boot.command);
        weft__slave_sent(slave, command);
    }
}

bool weft__commands_reset_unconfigured(struct weft_master *master)
{
    if (weft_deadline_is_set(&master->pause))
        return false;
    send(master, WEFT_NMT_RESET_COMM, WEFT_UNCONFIGURED, false);
    return true;
}

bool weft__commands_owed(const struct weft_master *master)
{
    FOR_EACH_ASSIGNED (slave, master) {
        if (weft__slave_in_service(slave) && next_command(slave))
            return true;
    }
    return false;
}

void weft__command(struct weft_master *master, enum weft_nmt_command command, uint8_t node_id,
                   bool sets_goal)
{
    for (uint8_t id = 0; id <= WEFT_MAX_NODE_ID; id++) {
        struct slave *slave = master->slaves[id];
        if (id != node_id && !(node_id == WEFT_ALL_NODES && weft__assigned(master, id)))
            continue;
        if (sets_goal)
            weft__slave_set_goal(slave, command);
        weft__slave_order(slave, command);
    }
}

static void on_nmt(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_master *master = WEFT_CONTAINER_OF(receiver, struct weft_master, nmt);
    uint8_t command = frame->data[NMT_COMMAND_AT];
    uint8_t node_id = frame->data[NMT_NODE_AT];
    if (frame->flags & FRAME_FROM_MASTER || frame->len < NMT_BYTES ||
        !weft__command_is_known(command))
        return;
    FOR_EACH_ASSIGNED (slave, master) {
        if (node_id == WEFT_ALL_NODES || node_id == slave->id)
            weft__slave_overheard(slave, command);
    }
}

/*
 * While a cycle's inputs fill the wire, the last command may still be in the controller, behind a
 * frame that they outrank. The next would then follow it without a gap.
 */
static void on_pause_over(struct weft_deadline *deadline)
{
    struct weft_master *master = WEFT_CONTAINER_OF(deadline, struct weft_master, pause);
    if (weft__core_now(master->core) < master->pause_limit_ns &&
        weft__image_counts(master->image).rx_pdos != master->pause_inputs)
        weft__commands_pause(master, gap_ns(master));
    weft__review(master);
}

void weft__commands_init(struct weft_master *master)
{
    master->pause.on_expire = on_pause_over;
    master->nmt.on_frame = on_nmt;
    weft__core_listen(master->core, &master->nmt, WEFT_COB_NMT);
}
