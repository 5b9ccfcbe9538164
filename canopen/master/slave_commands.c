/* What the NMT commands for a node, whoever gives them, mean for its state machine. */
#include "canopen/master/master.h"
#include "canopen/master/slave_steps.h"

static bool is_booting(const struct slave *slave)
{
    return slave->state >= SLAVE_RESETTING && slave->state <= SLAVE_CONFIGURING &&
           !weft__slave_is_trusted(slave);
}

bool weft__slave_is_stalled(const struct slave *slave)
{
    return weft__master_abandons(slave->master, slave->id) &&
           weft__image_has_outputs(slave->master->image, slave->id);
}

bool weft__slave_may_start(const struct slave *slave)
{
    return !weft__slave_is_stalled(slave) && !weft_deadline_is_set(&slave->lapse) &&
           !slave->owes_report;
}

void weft__slave_set_goal(struct slave *slave, enum weft_nmt_command command)
{
    slave->goal = weft__is_reset(command) ? GOAL_AUTOMATIC : (enum goal)command;
    slave->order = 0;
    slave->attempts = 0;
    weft__slave_publish(slave);
}

static void begin_reset(struct slave *slave)
{
    weft__boot_note_reset(&slave->boot);
    if (slave->plan && weft__master_boots(slave->master))
        weft__slave_enter(slave, SLAVE_RESETTING, slave->reset ? 0 : COMMAND_NS);
    else if (slave->plan)
        weft__slave_enter(slave, SLAVE_IDLE, 0);
}

/* A start does not cut a boot short. It follows from the goal when the boot has succeeded. */
void weft__slave_order(struct slave *slave, enum weft_nmt_command command)
{
    slave->order = 0;
    if (weft__is_reset(command)) {
        slave->reset = slave->reset == WEFT_NMT_RESET ? slave->reset : (uint8_t)command;
        begin_reset(slave);
    } else if (command != WEFT_NMT_START || !is_booting(slave)) {
        slave->order = (uint8_t)command;
    }
    weft__review(slave->master);
}

static void on_commanded(struct slave *slave, enum weft_nmt_command command)
{
    if (weft__is_reset(command)) {
        begin_reset(slave);
        return;
    }
    slave->told = (uint8_t)command;
    slave->told_ns = weft__core_now(slave->master->core);
    if (weft__slave_is_booted(slave))
        slave->contradictions = 0;
    if (weft__slave_is_booted(slave) && slave->observed == WEFT_OPERATIONAL &&
        command != WEFT_NMT_START)
        slave->input_due_ns = weft__image_input_due_ns(slave->master->image, slave->id);
    if (command != WEFT_NMT_START)
        weft__slave_set_timer(slave, &slave->lapse,
                              weft__image_linger_ns(slave->master->image, slave->id));
    if (weft__slave_is_booted(slave) ||
        (is_booting(slave) && slave->observed != WEFT_STATE_UNKNOWN))
        slave->observed = weft__state_after(command);
    /* With `boot: false` and no heartbeat, nothing would show that it was still deaf. */
    bool needs_repeating = slave->fresh && !(slave->watch.timeout_ms && slave->has_reported);
    if (weft__slave_is_booted(slave))
        weft__slave_enter(slave, SLAVE_COMMANDING, needs_repeating ? RETRY_NS : 0);
}

void weft__slave_sent(struct slave *slave, enum weft_nmt_command command)
{
    bool for_boot = !slave->reset && !slave->order && slave->boot.command;
    *(slave->reset ? &slave->reset : &slave->order) = 0;
    if (!for_boot || !weft__is_reset(command))
        on_commanded(slave, command);
    if (for_boot)
        weft__boot_commanded(&slave->boot);
    if (slave->on_sent)
        slave->on_sent(slave);
}

void weft__slave_follow_commands(struct slave *slave, void (*on_sent)(struct slave *slave))
{
    slave->on_sent = on_sent;
}

void weft__slave_overheard(struct slave *slave, enum weft_nmt_command command)
{
    weft__slave_set_goal(slave, command);
    on_commanded(slave, command);
}
