/* The network's phase: when its nodes are started, and what follows when one or the bus fails. */
#include "canopen/master/master.h"

/* How long a node that is switched on together with the master may take to appear. */
#define POWER_UP_NS (10 * WEFT_SECOND)

static void fail(struct slave *slave, enum weft_event_code code, const char *cause)
{
    struct weft_master *master = slave->master;
    master->phase = code == WEFT_CODE_STOP_ALL ? PHASE_STOPPED : PHASE_FAILED;
    master->ready = false;
    weft__core_at(master->core, &master->boot_time, WEFT_NEVER);
    weft__report(master, (struct weft_event){WEFT_EVENT_FAILED, .node_id = slave->id, .code = code},
                 "this mandatory node %s", cause);
}

static struct slave *missing_mandatory(struct weft_master *master)
{
    FOR_EACH_ASSIGNED (slave, master) {
        if (slave->plan->config->mandatory && !weft__slave_is_booted(slave))
            return slave;
    }
    return NULL;
}

static void on_boot_time(struct weft_deadline *deadline)
{
    struct weft_master *master = WEFT_CONTAINER_OF(deadline, struct weft_master, boot_time);
    struct slave *missing = missing_mandatory(master);
    if (missing)
        fail(missing, WEFT_CODE_BOOT_TIME,
             "did not boot within `boot_time`, so the network is not started");
}

/*
 * Outputs that were set at start-up wait for a node's first start, but not for one that turns up
 * long afterwards. The same holds for the nodes whose start has waited for it.
 */
void weft__startup_found(struct slave *found)
{
    struct weft_master *master = found->master;
    if (found->epoch || found->missing_ns > weft__core_now(master->core) - POWER_UP_NS)
        return;
    bool held_others = found->plan->config->mandatory && master->phase != PHASE_RUNNING;
    FOR_EACH_ASSIGNED (slave, master) {
        if (slave == found || held_others)
            weft__image_forget_outputs(master->image, slave->id);
    }
}

void weft__startup_tried(struct slave *slave)
{
    slave->master->tried[slave->id] = true;
    if (slave->master->phase == PHASE_WAITING && slave->plan->config->mandatory &&
        slave->state == SLAVE_REJECTED)
        fail(slave, WEFT_CODE_BOOT_FAILED, "did not boot, so the network is not started");
}

bool weft__startup_starts(const struct weft_master *master, enum goal goal)
{
    const struct weft_master_config *config = master->config;
    if (master->phase != PHASE_RUNNING || master->stalled || weft__goal_holds_back(master->goal))
        return false;
    return goal == GOAL_OPERATIONAL ||
           (master->state == WEFT_OPERATIONAL && !config->manual_start_nodes &&
            (master->all_tried || !config->start_all_nodes));
}

static void check_all_tried(struct weft_master *master)
{
    FOR_EACH_ASSIGNED (slave, master) {
        if (!master->tried[slave->id])
            return;
    }
    master->all_tried = true;
    if (master->config->start_all_nodes && weft__startup_starts(master, GOAL_AUTOMATIC))
        weft__slave_order(&master->all_nodes, WEFT_NMT_START);
}

static void become_ready(struct weft_master *master)
{
    unsigned nodes = 0;
    unsigned booted = 0;
    FOR_EACH_ASSIGNED (slave, master) {
        nodes++;
        booted += weft__slave_is_booted(slave);
    }
    master->ready = true;
    weft__report(master, (struct weft_event){.kind = WEFT_EVENT_READY}, "%u of %u nodes booted",
                 booted, nodes);
}

static void review(struct hook *hook)
{
    struct weft_master *master = WEFT_CONTAINER_OF(hook, struct weft_master, review);
    if (master->phase == PHASE_WAITING && !missing_mandatory(master)) {
        master->phase = PHASE_RUNNING;
        weft__core_at(master->core, &master->boot_time, WEFT_NEVER);
        if (master->goal == GOAL_AUTOMATIC ? !master->config->manual_start
                                           : master->goal == GOAL_OPERATIONAL)
            weft__self_enter(master, WEFT_OPERATIONAL);
    }
    if (master->phase == PHASE_RUNNING && !master->all_tried && weft__link_works(master->link))
        check_all_tried(master);
    weft__admit(master);
    if (weft__commands_send(master) && master->phase == PHASE_LEAVING)
        weft__shutdown_end(master);
    if (master->phase == PHASE_RUNNING && master->all_tried && !master->ready &&
        !weft__commands_owed(master))
        become_ready(master);
}

static void halt_nodes(struct weft_master *master)
{
    FOR_EACH_ASSIGNED (slave, master)
        weft__slave_halt(slave);
}

static void join_nodes(struct weft_master *master)
{
    FOR_EACH_ASSIGNED (slave, master)
        weft__slave_join(slave);
}

/* A start by hand holds for one start-up. A stop holds for all that follow. */
static void wait_for_mandatory(struct weft_master *master)
{
    uint32_t boot_time_ms = master->config->boot_time_ms;
    master->phase = PHASE_WAITING;
    master->ready = false;
    master->all_tried = false;
    memset(master->tried, 0, sizeof master->tried);
    FOR_EACH_ASSIGNED (slave, master) {
        weft__slave_halt(slave);
        if (slave->goal == GOAL_OPERATIONAL)
            weft__slave_set_goal(slave, WEFT_NMT_RESET);
    }
    if (!weft__goal_holds_back(master->goal)) {
        master->goal = GOAL_AUTOMATIC;
        weft__self_enter(master, WEFT_PRE_OPERATIONAL);
    }
    if (boot_time_ms)
        weft__core_at(master->core, &master->boot_time,
                      weft__core_now(master->core) + boot_time_ms * WEFT_MS);
}

static void report_link(struct weft_master *master)
{
    weft__report(master, (struct weft_event){WEFT_EVENT_BUS, .link = master->link}, "the bus is %s",
                 weft_can_state_name(master->link));
}

void weft__startup_begin(struct weft_master *master)
{
    master->goal = GOAL_AUTOMATIC;
    FOR_EACH_ASSIGNED (slave, master)
        weft__slave_set_goal(slave, WEFT_NMT_RESET_COMM);
    wait_for_mandatory(master);
    if (master->link != WEFT_CAN_UP)
        report_link(master);
    if (weft__link_works(master->link))
        join_nodes(master);
    weft__review(master);
}

bool weft__startup_fault(struct slave *slave)
{
    struct weft_master *master = slave->master;
    if (master->phase != PHASE_RUNNING || !slave->plan->config->mandatory)
        return false;
    if (master->config->stop_all_nodes) {
        fail(slave, WEFT_CODE_STOP_ALL, "failed, so all nodes are stopped (`stop_all_nodes`)");
        halt_nodes(master);
        weft__command(master, WEFT_NMT_STOP, WEFT_ALL_NODES, false);
        weft__self_enter(master, WEFT_STOPPED);
    } else if (master->config->reset_all_nodes) {
        struct weft_event event = {WEFT_EVENT_WARNING, .node_id = slave->id,
                                   .code = WEFT_CODE_RESET_ALL};
        weft__report(master, event,
                     "this mandatory node failed, so all nodes are reset (`reset_all_nodes`)");
        wait_for_mandatory(master);
        weft__command(master, WEFT_NMT_RESET, WEFT_ALL_NODES, false);
    }
    return master->phase != PHASE_RUNNING;
}

/* The one event about the bus stands for the loss of every node. */
static void lose_nodes(struct weft_master *master)
{
    struct slave *mandatory = NULL;
    FOR_EACH_ASSIGNED (slave, master) {
        if (!mandatory && weft__slave_is_booted(slave) && slave->plan->config->mandatory)
            mandatory = slave;
        weft__slave_link_lost(slave);
    }
    if (mandatory)
        weft__startup_fault(mandatory);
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
        lose_nodes(master);
        return;
    }
    weft__self_enter(master, master->state); /* Its own node has applied 1029. */
    if (master->phase == PHASE_STOPPED)
        weft__command(master, WEFT_NMT_STOP, WEFT_ALL_NODES, false);
    else
        join_nodes(master);
}

void weft__startup_init(struct weft_master *master)
{
    master->link = master->core->link;
    master->boot_time.on_expire = on_boot_time;
    master->review.call = review;
    master->link_hook.call = on_link;
    weft__core_hook(master->core, HOOK_LINK, &master->link_hook);
}
