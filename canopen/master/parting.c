/*
 * Stops the axes of a node that has been removed, and so gets no more RPDOs. In each round every
 * axis is sent a quick stop by SDO, and its statusword is read. Only when that shows the stop does
 * the node get its own values back, cease to supervise the master, and get `on_exit`.
 */
#include "canopen/master/loans.h"
#include "canopen/master/master.h"
#include "canopen/master/number.h"
#include "canopen/wire/drive.h"

/* The limit leaves some of WEFT_SHUTDOWN_MS to a shutdown that waits for it. */
enum { LIMIT_MS = 1500, PAUSE_MS = 20, TIMEOUT_MS = 250 };

struct parting {
    struct slave *slave;
    unsigned channels; /* A bit for each axis. */
    unsigned left;     /* Those that this round has yet to ask. */
    bool answered;     /* In this round, all so far: have answered, */
    bool obeyed;       /* have left Operation enabled, */
    bool stood;        /* and have come to rest. */
    bool flushed;      /* A SYNC has passed since a round, so no RPDO is left to undo the stop. */
    bool confirmed;
    unsigned returns; /* Of loans, under way. */
    int64_t limit_ns;
    struct weft_deadline pause;
    struct number_transfer transfer;
};

/* Leaving Operational makes the drive act by its 6007, and it still hears the last quick stop. */
static void give_up(struct slave *slave, unsigned channels)
{
    weft__shutdown_stop_axes(slave, channels);
    weft__command(slave->master, WEFT_NMT_PREOP, slave->id, false);
    weft__report(slave->master,
                 (struct weft_event){WEFT_EVENT_WARNING, .node_id = slave->id,
                                     .code = WEFT_CODE_NOT_STOPPED},
                 "it has been removed, and has not confirmed the quick stop of its axes");
}

void weft__parting_end(struct slave *slave)
{
    struct parting *parting = slave->parting;
    if (!parting)
        return;
    slave->parting = NULL; /* The callbacks of what is cancelled do nothing. */
    slave->master->partings--;
    weft__core_at(slave->master->core, &parting->pause, WEFT_NEVER);
    weft_sdo_cancel(slave->boot.sdo, &parting->transfer.request);
    weft__loans_cancel(slave);
    if (!slave->watch.chosen)
        weft__slave_watch(slave, (struct watch){0});
    if (parting->confirmed) {
        weft__shutdown_withdraw(slave);
        weft__shutdown_dismiss(slave->master, slave->id);
    } else {
        give_up(slave, parting->channels);
    }
    weft_free(parting);
}

static void finish(struct slave *slave)
{
    weft__parting_end(slave);
    weft__commands_send(slave->master);
    weft__shutdown_go_on(slave->master);
}

static void on_returned(struct slave *slave)
{
    if (slave->parting && --slave->parting->returns == 0)
        finish(slave);
}

/* An axis that is still braking when the time is up is left to finish. */
static void end_round(struct parting *parting)
{
    struct slave *slave = parting->slave;
    int64_t now_ns = weft__core_now(slave->master->core);
    parting->confirmed = parting->flushed && parting->answered && parting->obeyed;
    parting->flushed |= parting->answered;
    if (!(parting->confirmed && parting->stood) && now_ns < parting->limit_ns) {
        int64_t period_ns = slave->master->config->sync_period_us * WEFT_US;
        weft__core_at(slave->master->core, &parting->pause,
                      now_ns + period_ns + PAUSE_MS * WEFT_MS);
        return;
    }
    parting->returns = parting->confirmed ? weft__loans_return(slave, on_returned) : 0;
    if (!parting->returns)
        finish(slave);
}

static bool submit(struct parting *parting, bool write)
{
    uint16_t index = weft__drive_index(write ? WEFT_402_CONTROLWORD : WEFT_402_STATUSWORD,
                                       (unsigned)__builtin_ctz(parting->left));
    return weft__number_submit(&parting->transfer, parting->slave->boot.sdo,
                               (struct weft_object){index, 0}, write ? sizeof(uint16_t) : 0,
                               WEFT_CONTROL_QUICK_STOP);
}

/* A refused write does not matter if the statusword shows that the axis is stopped. */
static void on_transfer(struct weft_sdo_request *request)
{
    struct parting *parting = request->arg;
    if (!parting->slave->parting || (request->write && submit(parting, false)))
        return;
    uint16_t status = (uint16_t)weft__number_value(&parting->transfer, sizeof status);
    enum weft_402_state state = weft_402_state_of(status);
    parting->answered &= !request->write && !request->status;
    parting->obeyed &= state != WEFT_402_ENABLED;
    parting->stood &= !weft__drive_is_powered(state) || weft__drive_stands(status, NULL);
    parting->left &= parting->left - 1;
    if (!parting->left || !submit(parting, true)) {
        parting->answered &= !parting->left;
        end_round(parting);
    }
}

static bool begin_round(struct parting *parting)
{
    parting->left = parting->channels;
    parting->answered = parting->obeyed = parting->stood = true;
    return submit(parting, true);
}

static void on_pause_over(struct weft_deadline *deadline)
{
    struct parting *parting = WEFT_CONTAINER_OF(deadline, struct parting, pause);
    if (!begin_round(parting))
        finish(parting->slave);
}

bool weft__parting_begin(struct slave *slave)
{
    struct weft_master *master = slave->master;
    unsigned channels = 0;
    for (size_t i = 0; i < slave->plan->axis_count; i++)
        channels |= 1U << slave->plan->axes[i].config->channel;
    if (!channels || !weft__slave_in_service(slave) || slave->observed == WEFT_STOPPED)
        return false;
    struct parting *parting = weft_alloc(sizeof *parting);
    if (parting) {
        *parting = (struct parting){
            slave, channels, .limit_ns = weft__core_now(master->core) + LIMIT_MS * WEFT_MS,
            .pause.on_expire = on_pause_over,
            .transfer.request = {.timeout_ms = TIMEOUT_MS, .on_done = on_transfer, .arg = parting}};
    }
    if (parting && begin_round(parting)) {
        slave->parting = parting;
        master->partings++;
    } else {
        weft_free(parting);
        give_up(slave, channels);
    }
    return true;
}
