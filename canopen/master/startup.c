/* The network as a whole: when its nodes are started, and what follows when one or the bus fails.
 */
#include "canopen/master/master.h"

static void fail(struct slave *slave, enum phase phase, const char *cause)
{
    struct weft_master *master = slave->master;
    master->phase = phase;
    master->ready = false;
    weft__core_at(master->core, &master->boot_time, WEFT_NEVER);
    weft__report(master, (struct weft_event){.kind = WEFT_EVENT_FAILED, .node_id = slave->id},
                 "this mandatory node %s", cause);
}

static struct slave *missing_mandatory(struct weft_master *master)
{
    FOR_EACH_ASSIGNED (slave, master) {
        if (slave->plan->config->mandatory && !slave->booted)
            return slave;
    }
    return NULL;
}

static void on_boot_time(struct weft_deadline *deadline)
{
    struct weft_master *master = WEFT_CONTAINER_OF(deadline, struct weft_master, boot_time);
    struct slave *missing = missing_mandatory(master);
    if (missing)
        fail(missing, PHASE_FAILED,
             "did not boot within `boot_time`, so the network is not started");
}

static bool is_held_back(const struct slave *slave)
{
    return slave->kept || weft_deadline_is_set(&slave->outputs_lapse);
}

static bool may_start(const struct slave *slave)
{
    const struct weft_master *master = slave->master;
    return weft__slave_in_service(slave) && !is_held_back(slave) &&
           master->phase == PHASE_RUNNING && master->state == WEFT_OPERATIONAL && !master->stalled;
}

/* A node whose `wanted` state is unknown has booted and has been told nothing since. */
static void start_nodes(struct weft_master *master, bool at_once)
{
    const struct weft_master_config *config = master->config;
    if (config->manual_start_nodes || master->stalled || master->state != WEFT_OPERATIONAL ||
        (config->start_all_nodes && !master->ready))
        return;
    FOR_EACH_ASSIGNED (slave, master) {
        if (!may_start(slave) || slave->wanted != WEFT_STATE_UNKNOWN)
            continue;
        slave->wanted = WEFT_PRE_OPERATIONAL; /* Until the command is heard. */
        if (!at_once)
            weft__command_slave(slave, WEFT_NMT_START);
    }
    if (at_once)
        weft__command_all(master, WEFT_NMT_START);
}

static void take_back_start(struct slave *slave)
{
    if (slave->wanted == WEFT_PRE_OPERATIONAL && !slave->kept)
        slave->wanted = WEFT_STATE_UNKNOWN;
}

bool weft__startup_confirm(struct weft_master *master, uint8_t node_id)
{
    if (node_id != WEFT_ALL_NODES) {
        struct slave *slave = &master->slaves[node_id];
        bool may = may_start(slave);
        if (!may)
            take_back_start(slave);
        /* A second start could only hide a restart that has gone unheard. */
        return may && slave->wanted != WEFT_OPERATIONAL;
    }
    bool all_may = true;
    FOR_EACH_ASSIGNED (slave, master)
        all_may &= may_start(slave);
    if (all_may)
        return true;
    FOR_EACH_ASSIGNED (slave, master)
        take_back_start(slave);
    start_nodes(master, false);
    return false;
}

void weft__startup_advance(struct weft_master *master)
{
    if (master->phase == PHASE_WAITING && !missing_mandatory(master)) {
        master->phase = PHASE_RUNNING;
        weft__core_at(master->core, &master->boot_time, WEFT_NEVER);
        if (!master->config->manual_start && !master->held)
            weft__self_enter(master, WEFT_OPERATIONAL);
    }
    if (master->phase != PHASE_RUNNING || !weft__link_works(master->link))
        return;
    bool at_once = false;
    if (!master->ready) {
        unsigned nodes = 0;
        unsigned tried = 0;
        unsigned booted = 0;
        unsigned startable = 0;
        FOR_EACH_ASSIGNED (slave, master) {
            nodes++;
            tried += slave->tried;
            booted += slave->booted;
            startable += slave->booted && !is_held_back(slave);
        }
        master->ready = tried == nodes;
        /* One command to all would also start those that failed. */
        at_once = master->config->start_all_nodes && startable == nodes;
        if (master->ready)
            weft__report(master, (struct weft_event){.kind = WEFT_EVENT_READY},
                         "%u of %u nodes booted", booted, nodes);
    }
    start_nodes(master, at_once);
}

void weft__startup_boot_ended(struct slave *slave, bool failed_for_good)
{
    slave->tried = true;
    if (slave->booted && slave->kept)
        weft__command_slave(slave, slave->kept);
    if (slave->master->phase == PHASE_WAITING && slave->plan->config->mandatory && failed_for_good)
        fail(slave, PHASE_FAILED, "did not boot, so the network is not started");
    weft__startup_advance(slave->master);
}

void weft__startup_join(struct slave *slave)
{
    if (slave->plan->config->skip_reset)
        weft__boot_begin(slave, false);
    else
        weft__command_slave(slave, WEFT_NMT_RESET_COMM);
}

static void all_down(struct weft_master *master)
{
    master->queue.head = master->queue.tail;
    FOR_EACH_ASSIGNED (slave, master)
        weft__slave_down(slave);
}

static void reset_nodes(struct weft_master *master)
{
    bool may_reset_all = true;
    FOR_EACH_ASSIGNED (slave, master)
        may_reset_all &= !slave->plan->config->skip_reset;
    if (may_reset_all) {
        weft__command_all(master, WEFT_NMT_RESET_COMM);
    } else {
        FOR_EACH_ASSIGNED (slave, master)
            weft__startup_join(slave);
    }
    weft__startup_advance(master);
}

static void wait_for_mandatory(struct weft_master *master)
{
    uint32_t boot_time_ms = master->config->boot_time_ms;
    master->phase = PHASE_WAITING;
    master->ready = false;
    all_down(master);
    FOR_EACH_ASSIGNED (slave, master) {
        slave->tried = false;
        weft__boot_forget_failures(slave);
    }
    if (!master->held)
        weft__self_enter(master, WEFT_PRE_OPERATIONAL);
    if (boot_time_ms)
        weft__core_at(master->core, &master->boot_time,
                      weft__core_now(master->core) + boot_time_ms * WEFT_MS);
}

static void report_link(struct weft_master *master)
{
    weft__report(master, (struct weft_event){.kind = WEFT_EVENT_BUS, .link = master->link},
                 "the bus is %s", weft_can_state_name(master->link));
}

void weft__startup_begin(struct weft_master *master)
{
    wait_for_mandatory(master);
    if (master->link != WEFT_CAN_UP)
        report_link(master);
    if (weft__link_works(master->link))
        reset_nodes(master);
}

bool weft__startup_fault(struct slave *slave)
{
    struct weft_master *master = slave->master;
    if (master->phase != PHASE_RUNNING || !slave->plan->config->mandatory)
        return true;
    if (master->config->stop_all_nodes) {
        fail(slave, PHASE_STOPPED, "failed, so all nodes are stopped (`stop_all_nodes`)");
        all_down(master);
        weft__command_all(master, WEFT_NMT_STOP);
        weft__self_enter(master, WEFT_STOPPED);
        return false;
    }
    if (master->config->reset_all_nodes) {
        weft__report(master, (struct weft_event){.kind = WEFT_EVENT_WARNING, .node_id = slave->id},
                     "this mandatory node failed, so all nodes are reset (`reset_all_nodes`)");
        wait_for_mandatory(master);
        weft__command_all(master, WEFT_NMT_RESET);
        return false;
    }
    return true;
}

/* One event stands for the loss of every node. */
static void on_link_lost(struct weft_master *master)
{
    FOR_EACH_ASSIGNED (slave, master) {
        if (slave->booted)
            weft__startup_fault(slave);
        slave->state = WEFT_STATE_UNKNOWN;
    }
    all_down(master);
}

static void on_link(struct hook *hook)
{
    struct weft_master *master = WEFT_CONTAINER_OF(hook, struct weft_master, link_hook);
    bool worked = weft__link_works(master->link);
    master->link = master->core->link;
    if (master->phase == PHASE_IDLE || master->phase >= PHASE_ENDING)
        return;
    report_link(master);
    if (worked == weft__link_works(master->link))
        return;
    if (worked) {
        on_link_lost(master);
        return;
    }
    weft__self_enter(master, master->state); /* Its own node has applied 1029. */
    if (master->phase == PHASE_STOPPED)
        weft__command_all(master, WEFT_NMT_STOP);
    else
        reset_nodes(master);
}

void weft__startup_init(struct weft_master *master)
{
    master->link = master->core->link;
    master->boot_time.on_expire = on_boot_time;
    master->link_hook.call = on_link;
    weft__core_hook(master->core, HOOK_LINK, &master->link_hook);
}
