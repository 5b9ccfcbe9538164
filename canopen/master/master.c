/* The master's life, and the calls that enter it. */
#include "canopen/master/master.h"

#include <errno.h>

#include <weft/node.h>

struct call {
    struct weft_master *master;
    uint8_t node_id;
    union {
        enum weft_nmt_command command;
        const struct weft_node_config *node;
        struct weft_master_status *status;
        struct weft_sdo **sdo;
        struct watch watch;
    };
    struct weft_error *error;
};

static bool is_other_node(const struct weft_master *master, uint8_t node_id)
{
    return node_id > 0 && node_id <= WEFT_MAX_NODE_ID && node_id != master->config->id;
}

static void release(struct hook *hook)
{
    struct weft_master *master = WEFT_CONTAINER_OF(hook, struct weft_master, release);
    weft__core_drain(master->core);
    weft__core_unhook(&master->driver_sweep);
    weft__drivers_sweep(&master->driver_sweep);
    weft_future_close(master->ended);
    weft__roster_free(master);
    weft_free(master->reports);
    weft_free(master);
}

/* The memory goes later, because a callback of the master may be the caller. */
static int close_on_strand(void *arg)
{
    struct weft_master *master = arg;
    weft__shutdown_begin(master);
    weft__shutdown_end(master);
    master->closed = true;
    weft__drivers_close(master);
    weft__image_close(master->image);
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        weft_sdo_close(master->clients[id]);
    weft_node_close(master->node);
    weft__budget_plan(master->core, 0, 0);
    weft_plan_close(master->plan);
    weft__core_unhook(&master->link_hook);
    weft__core_unhook(&master->report_hook);
    weft__core_hook(master->core, HOOK_SETTLED, &master->release);
    return 0;
}

int weft__master_open_sdo(struct weft_master *master, uint8_t node_id, struct weft_error *error)
{
    struct weft_sdo_options options = {node_id, .timeout_ms = master->config->sdo_timeout_ms};
    struct weft_sdo **sdo = &master->clients[node_id];
    return *sdo ? 0 : weft_sdo_open(master->core, &options, sdo, error);
}

/* Transfers leave the plan's cyclic frames their time, also before the nodes send them. */
static void tell_budget(struct weft_master *master)
{
    weft__budget_plan(master->core, master->config->bit_rate, weft_plan_cyclic_bits(master->plan));
}

/* Takes over a node of the plan, if it has one of this ID. */
static int assign(struct weft_master *master, uint8_t id, struct weft_error *error)
{
    const struct weft_node_plan *plan = weft_plan_node(master->plan, id);
    if (!plan)
        return 0;
    struct slave *slave = weft__roster_get(master, id);
    int status = slave ? weft__master_open_sdo(master, id, error) : WEFT_NO_MEMORY(error);
    if (status == 0)
        status = weft__image_assign(master->image, plan, error);
    if (status < 0)
        return status;
    weft__parting_end(slave);
    weft_sdo_set_dict(master->clients[id], plan->config->dict);
    master->tried[id] = false;
    weft__master_replanned(master);
    weft__driver_bind(master, id);
    weft__slave_assigned(slave, plan, master->clients[id]);
    return 0;
}

static int open_on_strand(void *arg)
{
    const struct call *call = arg;
    struct weft_master *master = call->master;
    int status = weft__exchange_open(master, call->error);
    if (status < 0) {
        weft_plan_close(master->plan);
        release(&master->release);
        return status;
    }
    tell_budget(master);
    weft__commands_init(master);
    weft__startup_init(master);
    weft__rivals_open(master);
    weft__roster_open(master);
    status = weft__self_open(master, call->error);
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID && status == 0; id++)
        status = assign(master, (uint8_t)id, call->error);
    if (status < 0)
        close_on_strand(master);
    return status;
}

int weft_master_open(struct weft_core *core, const struct weft_master_options *options,
                     struct weft_master **master, struct weft_error *error)
{
    *master = NULL;
    if (!options || !options->config)
        return WEFT_FAIL(error, -EINVAL, "a master needs the configuration of its bus");
    if (!weft__core_is_current(core) && weft_in_loop())
        return WEFT_FAIL(error, -EDEADLK, "a master cannot be opened from another strand");
    struct weft_master *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    made->core = core;
    made->bus = options->config;
    made->config = &options->config->master;
    made->on_event = options->on_event;
    made->arg = options->arg;
    made->release.call = release;
    made->report_hook.call = weft__report_deliver;
    made->driver_sweep.call = weft__drivers_sweep;
    int status = weft_future_open(&made->ended, error);
    if (status == 0)
        status = weft_plan_open(options->config, &made->plan, error);
    if (status < 0) {
        weft_future_close(made->ended);
        weft_free(made);
        return status;
    }
    status = weft_core_call(core, open_on_strand, &(struct call){.master = made, .error = error});
    *master = status == 0 ? made : NULL;
    return status;
}

static int shutdown_on_strand(void *arg)
{
    weft__shutdown_begin(arg);
    return 0;
}

int weft_master_shutdown(struct weft_master *master, struct weft_future **ended)
{
    int status = weft_core_call(master->core, shutdown_on_strand, master);
    if (ended)
        *ended = status == 0 ? weft_future_retain(master->ended) : NULL;
    return status;
}

static int end_on_strand(void *arg)
{
    weft__shutdown_end(arg);
    return 0;
}

void weft_master_close(struct weft_master *master)
{
    if (!master)
        return;
    struct weft_core *core = master->core;
    if (!weft__core_is_current(core)) {
        weft_master_shutdown(master, NULL);
        if (weft_loop_is_running(weft_strand_loop(core->strand)))
            weft_future_wait(master->ended, weft_now_ns() + WEFT_SHUTDOWN_MS * WEFT_MS * 3 / 2,
                             NULL);
        weft_core_call(core, end_on_strand, master);
        weft__drivers_close(master);
        weft__image_drop_views(master->image);
    }
    weft_core_call(core, close_on_strand, master);
}

/* Those of the plan's warnings that come after the first `known`. */
static void report_warnings(struct weft_master *master, size_t known)
{
    for (const char *text; (text = weft_plan_warning(master->plan, known)); known++)
        weft__report(master, (struct weft_event){WEFT_EVENT_WARNING, .code = WEFT_CODE_PLAN}, "%s",
                     text);
}

static int start_on_strand(void *arg)
{
    struct weft_master *master = arg;
    if (master->phase >= PHASE_ENDING)
        return -ESHUTDOWN;
    if (master->phase == PHASE_IDLE)
        report_warnings(master, 0);
    weft__startup_begin(master);
    return 0;
}

int weft_master_start(struct weft_master *master)
{
    return weft_core_call(master->core, start_on_strand, master);
}

static int command_self(struct weft_master *master, enum weft_nmt_command command)
{
    if (weft__is_reset(command))
        return start_on_strand(master);
    master->goal = (enum goal)command;
    weft__self_enter(master, weft__state_after(command));
    weft__review(master);
    return 0;
}

static int command_on_strand(void *arg)
{
    const struct call *call = arg;
    struct weft_master *master = call->master;
    if (master->phase >= PHASE_LEAVING)
        return -ESHUTDOWN;
    if (call->node_id != WEFT_ALL_NODES && call->node_id == master->config->id)
        return command_self(master, call->command);
    if (!weft__roster_get(master, call->node_id))
        return -ENOMEM;
    if (call->node_id == WEFT_ALL_NODES && call->command == WEFT_NMT_START) {
        master->goal = GOAL_OPERATIONAL;
        if (master->phase == PHASE_RUNNING)
            weft__self_enter(master, WEFT_OPERATIONAL);
    }
    weft__command(master, call->command, call->node_id, true);
    weft__commands_send(master);
    return 0;
}

int weft_master_command(struct weft_master *master, enum weft_nmt_command command, uint8_t node_id)
{
    if (!weft__command_is_known(command) || node_id > WEFT_MAX_NODE_ID)
        return -EINVAL;
    return weft_core_call(master->core, command_on_strand,
                          &(struct call){.master = master, .node_id = node_id, .command = command});
}

static int sdo_on_strand(void *arg)
{
    const struct call *call = arg;
    int status = weft__master_open_sdo(call->master, call->node_id, NULL);
    *call->sdo = call->master->clients[call->node_id];
    return status;
}

int weft_master_sdo(struct weft_master *master, uint8_t node_id, struct weft_sdo **sdo)
{
    *sdo = NULL;
    if (node_id == 0 || node_id > WEFT_MAX_NODE_ID)
        return -EINVAL;
    return weft_core_call(master->core, sdo_on_strand,
                          &(struct call){.master = master, .node_id = node_id, .sdo = sdo});
}

static int add_on_strand(void *arg)
{
    const struct call *call = arg;
    struct weft_master *master = call->master;
    if (master->phase >= PHASE_ENDING)
        return WEFT_FAIL(call->error, -ESHUTDOWN, "the master has been shut down");
    size_t known = 0;
    while (weft_plan_warning(master->plan, known))
        known++;
    int status = weft_plan_add(master->plan, call->node, call->error);
    if (status < 0)
        return status;
    uint8_t id = call->node->id;
    status = assign(master, id, call->error);
    if (status < 0) {
        weft_plan_remove(master->plan, id);
        return status;
    }
    tell_budget(master);
    weft__self_beat(master);
    if (master->phase != PHASE_IDLE)
        report_warnings(master, known);
    if (weft__master_boots(master))
        weft__slave_join(master->slaves[id]);
    return 0;
}

int weft_master_add(struct weft_master *master, const struct weft_node_config *node,
                    struct weft_error *error)
{
    return weft_core_call(master->core, add_on_strand,
                          &(struct call){.master = master, .node = node, .error = error});
}

static int remove_on_strand(void *arg)
{
    const struct call *call = arg;
    struct weft_master *master = call->master;
    struct slave *slave = weft__assigned(master, call->node_id);
    if (master->phase >= PHASE_ENDING)
        return -ESHUTDOWN;
    if (!slave)
        return -ENOENT;
    bool was_in_service = weft__slave_in_service(slave);
    bool parts = weft__parting_begin(slave);
    struct watch guarding = {.guard_ms = slave->watch.guard_ms};
    weft__slave_removed(slave);
    if (slave->parting) /* Its life time must not run out while it brakes. */
        weft__slave_watch(slave, guarding);
    if (!parts)
        weft__shutdown_withdraw(slave);
    weft__image_release(master->image, slave->id);
    weft_plan_remove(master->plan, slave->id);
    weft__master_replanned(master);
    tell_budget(master);
    if (was_in_service && !parts)
        weft__shutdown_dismiss(master, slave->id);
    weft__commands_send(master);
    return 0;
}

int weft_master_remove(struct weft_master *master, uint8_t node_id)
{
    if (!is_other_node(master, node_id))
        return -ENOENT;
    return weft_core_call(master->core, remove_on_strand,
                          &(struct call){.master = master, .node_id = node_id});
}

static int monitor_on_strand(void *arg)
{
    const struct call *call = arg;
    if (call->master->phase == PHASE_ENDED)
        return -ESHUTDOWN;
    struct slave *slave = weft__roster_get(call->master, call->node_id);
    if (!slave)
        return -ENOMEM;
    weft__slave_watch(slave, call->watch);
    return 0;
}

int weft_master_monitor(struct weft_master *master, uint8_t node_id, uint32_t timeout_ms,
                        uint16_t guard_ms)
{
    if (!is_other_node(master, node_id))
        return -EINVAL;
    struct call call = {
        .master = master, .node_id = node_id, .watch = {timeout_ms, guard_ms, true}};
    return weft_core_call(master->core, monitor_on_strand, &call);
}

static int status_on_strand(void *arg)
{
    const struct call *call = arg;
    const struct weft_master *master = call->master;
    struct weft_master_status *status = call->status;
    *status = (struct weft_master_status){
        .ready = master->ready,
        .failed = master->phase == PHASE_FAILED || master->phase == PHASE_STOPPED,
        .link = master->link,
        .lost_calls = master->lost_calls,
        .stalled = master->stalled,
    };
    struct image_counts counts = weft__image_counts(master->image);
    status->cycles = counts.cycles;
    status->rx_pdos = counts.rx_pdos;
    status->tx_pdos = counts.tx_pdos;
    status->bad_pdos = counts.bad_pdos;
    for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++) {
        struct weft_node_status *node = &status->node[id];
        *node = master->slaves[id] ? weft__slave_status(master->slaves[id])
                                   : (struct weft_node_status){.state = WEFT_STATE_UNKNOWN};
        status->nodes += node->assigned;
        status->operational += node->booted && node->state == WEFT_OPERATIONAL;
    }
    return 0;
}

int weft_master_status(struct weft_master *master, struct weft_master_status *status)
{
    return weft_core_call(master->core, status_on_strand,
                          &(struct call){.master = master, .status = status});
}

uint64_t weft_master_boot_ups(const struct weft_master *master)
{
    return master->boot_ups;
}

struct weft_core *weft_master_core(const struct weft_master *master)
{
    return master->core;
}

const struct weft_bus_config *weft_master_config(const struct weft_master *master)
{
    return master->bus;
}

struct weft_node *weft_master_node(const struct weft_master *master)
{
    return master->node;
}
