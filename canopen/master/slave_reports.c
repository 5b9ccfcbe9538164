/* What a node's boot-up messages, states and silence mean for its state machine. */
#include "canopen/master/master.h"
#include "canopen/master/slave_steps.h"

static void report_state(struct slave *slave, enum weft_nmt_state state)
{
    struct weft_event event = {WEFT_EVENT_STATE, .node_id = slave->id, .state = state};
    weft__report(slave->master, event, "%s", weft_nmt_state_name(state));
}

/* That may be one device or two. With `boot: false`, the first message has ended the search. */
static bool has_booted_up_twice(const struct slave *slave)
{
    if (slave->plan->config->skip_boot)
        return weft__slave_is_booted(slave);
    return slave->state == SLAVE_SEARCHING && slave->boot.origin == ORIGIN_RESTART;
}

static void on_boot_up(struct slave *slave)
{
    slave->observed = WEFT_PRE_OPERATIONAL;
    slave->status.lost = false;
    slave->status.boot_ups++;
    slave->master->boot_ups++;
    report_state(slave, WEFT_BOOT_UP);
    if (slave->state == SLAVE_UNASSIGNED && weft__master_boots(slave->master)) {
        struct weft_event event = {WEFT_EVENT_BOOT, .node_id = slave->id,
                                   .boot = {.status = 'A', .step = "assignment check"}};
        weft__report(slave->master, event, "not booted (status A): it is not in the configuration");
    }
    if (slave->state <= SLAVE_IDLE || slave->reset || weft__boot_takes_boot_up(&slave->boot))
        return;
    bool expected = slave->state == SLAVE_RESETTING;
    if (!expected && !slave->fresh) /* Otherwise it answers a reset, if late. */
        weft__slave_forget_failures(slave);
    if (has_booted_up_twice(slave))
        weft__twins_suspect(&slave->boot);
    slave->fresh = true;
    if (weft__slave_is_booted(slave))
        weft__slave_heal(slave);
    else
        weft__slave_search(slave);
    if (!expected) /* Last, because the application's callbacks may do anything. */
        weft_sdo_cancel(slave->boot.sdo, NULL);
}

/* A heartbeat that was on its way when the command was sent still shows the state from before. */
static bool crossed_the_command(struct slave *slave, enum weft_nmt_state state)
{
    return slave->state == SLAVE_COMMANDING && state != slave->observed &&
           (slave->contradictions++ == 0 ||
            weft__core_now(slave->master->core) - slave->told_ns < COMMAND_NS);
}

/* Its state no longer shows a restart just before a command that has stopped it. Its TPDOs do. */
static bool had_ceased_to_run(const struct slave *slave)
{
    return slave->input_due_ns &&
           weft__image_last_input_ns(slave->master->image, slave->id) < slave->input_due_ns;
}

static void on_report(struct slave *slave, enum weft_nmt_state state)
{
    enum weft_nmt_state before = slave->observed;
    slave->has_reported = true;
    if (slave->owes_report && state == slave->observed) {
        slave->owes_report = false;
        weft__review(slave->master);
    }
    slave->fresh &= !weft__slave_is_booted(slave);
    if ((slave->state == SLAVE_REJECTED || slave->state == SLAVE_BACKING_OFF) &&
        slave->reported.status != 'B' && state == WEFT_OPERATIONAL)
        weft__slave_hold_back(slave);
    if ((state == before && slave->state != SLAVE_COMMANDING) || crossed_the_command(slave, state))
        return;
    slave->observed = state;
    slave->status.lost = false;
    report_state(slave, state);
    bool obeys = slave->told && state == weft__state_after(slave->told);
    bool is_back = slave->state == SLAVE_BACKING_OFF && before == WEFT_STATE_UNKNOWN &&
                   slave->reported.status == 'B';
    if (weft__slave_is_trusted(slave)) {
        weft__slave_accept(slave);
    } else if (is_back || (obeys && had_ceased_to_run(slave))) {
        weft__slave_search(slave);
    } else if (weft__slave_is_booted(slave) && obeys) {
        slave->attempts = 0;
        slave->input_due_ns = 0;
        weft__slave_enter(slave, SLAVE_STEADY, 0);
    } else if (slave->state == SLAVE_COMMANDING) {
        weft__slave_disobeyed(slave);
    } else if (slave->state == SLAVE_STEADY && (slave->told || before == WEFT_OPERATIONAL)) {
        weft__slave_heal(
            slave); /* It has missed the master's heartbeat, or has restarted unheard. */
    } else {
        weft__slave_publish(slave);
    }
}

static void on_silence(struct slave *slave)
{
    if (weft__slave_is_trusted(slave))
        return;
    weft__slave_count_as_lost(slave);
    weft__report(slave->master, (struct weft_event){WEFT_EVENT_LOST, .node_id = slave->id},
                 "lost: no %s for %u ms", slave->watch.guard_ms ? "guarding answer" : "heartbeat",
                 slave->watch.timeout_ms);
    if (weft__slave_is_booted(slave))
        weft__slave_heal(slave);
}

void weft__slave_news(struct monitor *monitor, enum monitor_news news)
{
    struct slave *slave = WEFT_CONTAINER_OF(monitor, struct slave, monitor);
    if (news == MONITOR_BOOT_UP)
        on_boot_up(slave);
    else if (news == MONITOR_LOST)
        on_silence(slave);
    else
        on_report(slave, monitor->state);
}

void weft__slave_pdo(struct slave *slave)
{
    slave->observed = WEFT_OPERATIONAL;
    weft__slave_accept(slave);
}
