/* An orderly end: the drivers and axes, default supervision, the last outputs, the `on_exit`
 * command, silence. */
#include "canopen/master/loans.h"
#include "canopen/master/master.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/drive.h"
#include "canopen/wire/sdo_frame.h"

void weft__shutdown_dismiss(struct weft_master *master, uint8_t node_id)
{
    static const uint8_t commands[] = {
        [WEFT_EXIT_PREOP] = WEFT_NMT_PREOP,
        [WEFT_EXIT_STOP] = WEFT_NMT_STOP,
        [WEFT_EXIT_RESET] = WEFT_NMT_RESET,
    };
    if (master->config->on_exit < sizeof commands)
        weft__command(master, commands[master->config->on_exit], node_id, false);
}

/*
 * A node that has been made to watch the master unasked must not fault when the master leaves in
 * good order. With `on_exit: none` it runs on, and has to notice.
 */
static bool needs_withdrawal(const struct slave *slave)
{
    return slave->boot.withdrawal.size && slave->master->config->on_exit != WEFT_EXIT_NOTHING &&
           (slave->observed != WEFT_STOPPED || slave->told == WEFT_NMT_PREOP);
}

/* For when no answer can be awaited. It has a PDO's urgency, so that `on_exit` comes after it. */
static void write_blindly(struct slave *slave, uint16_t index, uint8_t sub, size_t size,
                          uint32_t value)
{
    struct weft_frame *frame =
        weft__core_frame(slave->master->core, WEFT_COB_SDO_REQUEST + slave->id, 8, 0);
    frame->data[0] = (uint8_t)(SDO_DOWNLOAD | weft__sdo_expedited_flags(size));
    weft__store(frame->data + 1, 2, index);
    frame->data[3] = sub;
    weft__store(frame->data + 4, size, value);
}

void weft__shutdown_stop_axes(struct slave *slave, unsigned channels)
{
    for (unsigned channel = 0; channel < WEFT_402_MAX_AXES; channel++) {
        if (channels >> channel & 1)
            write_blindly(slave, weft__drive_index(WEFT_402_CONTROLWORD, channel), 0,
                          sizeof(uint16_t), WEFT_CONTROL_QUICK_STOP);
    }
}

/* A stopped node hears no SDO, and gets it when `on_exit` has made it pre-operational. */
void weft__shutdown_withdraw(struct slave *slave)
{
    const struct weft_write *write = &slave->boot.withdrawal;
    weft__slave_follow_commands(slave, weft__shutdown_withdraw);
    if (needs_withdrawal(slave))
        write_blindly(slave, write->index, write->sub, write->size, 0);
    else if (slave->master->config->on_exit == WEFT_EXIT_PREOP)
        return;
    slave->boot.withdrawal.size = 0;
}

static void on_withdrawn(struct weft_sdo_request *request);

/* Sends the last outputs, and orders `on_exit`. The heartbeat goes on until that has been sent. */
static void dismiss_all(struct weft_master *master)
{
    bool dismisses = master->state != WEFT_BOOT_UP && master->state != WEFT_STOPPED;
    weft__image_finish(master->image);
    master->phase = PHASE_LEAVING;
    for (unsigned id = 1; master->partings; id++) {
        if (master->slaves[id])
            weft__parting_end(master->slaves[id]);
    }
    FOR_EACH_ASSIGNED (slave, master) {
        weft__commands_pause(master, weft__image_linger_ns(master->image, slave->id));
        weft__slave_halt(slave);
        if (master->withdrawing && slave->boot.request.on_done == on_withdrawn)
            weft_sdo_cancel(slave->boot.sdo, &slave->boot.request);
        weft__loans_cancel(slave);
        weft__shutdown_withdraw(slave);
        if (dismisses)
            weft__shutdown_dismiss(master, slave->id);
    }
}

/* After a shutdown of the loop no timer runs, and without a link no command arrives. */
static void leave(struct weft_master *master)
{
    if (master->phase != PHASE_ENDING)
        return;
    dismiss_all(master);
    if (master->core->shut_down || !weft__link_works(master->link) || weft__commands_send(master))
        weft__shutdown_end(master);
}

static void count_withdrawal(struct slave *slave)
{
    if (--slave->master->withdrawing == 0)
        leave(slave->master);
}

static void on_withdrawn(struct weft_sdo_request *request)
{
    struct slave *slave = request->arg;
    if (request->status == 0)
        slave->boot.withdrawal.size = 0;
    count_withdrawal(slave);
}

static void withdraw_all(struct weft_master *master)
{
    static const uint32_t unused_entry;
    FOR_EACH_ASSIGNED (slave, master) {
        if (!weft__slave_is_booted(slave) || !needs_withdrawal(slave))
            continue;
        slave->boot.request = (struct weft_sdo_request){slave->boot.withdrawal.index,
                                                        slave->boot.withdrawal.sub,
                                                        .write = true,
                                                        .data = (void *)&unused_entry,
                                                        .size = slave->boot.withdrawal.size,
                                                        .on_done = on_withdrawn,
                                                        .arg = slave};
        master->withdrawing += weft_sdo_submit(slave->boot.sdo, &slave->boot.request) == 0;
    }
    FOR_EACH_ASSIGNED (slave, master) {
        if (weft__slave_is_booted(slave) && slave->observed != WEFT_STOPPED)
            master->withdrawing += weft__loans_return(slave, count_withdrawal);
    }
    if (master->withdrawing == 0)
        leave(master);
}

void weft__shutdown_end(struct weft_master *master)
{
    if (master->phase == PHASE_ENDED)
        return;
    if (master->phase != PHASE_LEAVING)
        dismiss_all(master);
    master->phase = PHASE_ENDED;
    weft__rivals_close(master);
    weft__self_beat(master);
    weft__core_unhook(&master->review);
    weft__core_unlisten(master->core, &master->nmt);
    weft__core_at(master->core, &master->pause, WEFT_NEVER);
    weft__core_at(master->core, &master->shutdown_time, WEFT_NEVER);
    weft__commands_send(master);
    weft__roster_close(master);
    weft_future_complete(master->ended, 0, NULL);
}

static void on_shutdown_time(struct weft_deadline *deadline)
{
    struct weft_master *master = WEFT_CONTAINER_OF(deadline, struct weft_master, shutdown_time);
    if (master->deconfiguring)
        weft__report(master,
                     (struct weft_event){WEFT_EVENT_WARNING, .code = WEFT_CODE_SLOW_DRIVERS},
                     "%u drivers did not finish deconfiguring within %d ms", master->deconfiguring,
                     WEFT_SHUTDOWN_MS);
    weft__shutdown_end(master);
}

/* After a shutdown of the loop there is no SYNC, so the axes only get their quick stop. */
void weft__shutdown_go_on(struct weft_master *master)
{
    bool stopping = master->partings || weft__image_is_stopping(master->image, WEFT_ALL_NODES);
    if (master->phase == PHASE_ENDING && !master->deconfiguring && !master->withdrawing &&
        (!stopping || master->core->shut_down))
        withdraw_all(master);
}

void weft__shutdown_deconfigured(struct weft_master *master)
{
    master->deconfiguring--;
    weft__shutdown_go_on(master);
}

void weft__shutdown_begin(struct weft_master *master)
{
    if (master->phase >= PHASE_ENDING)
        return;
    master->phase = PHASE_ENDING;
    master->deconfiguring = 1;
    weft__replacement_close(master);
    master->shutdown_time.on_expire = on_shutdown_time;
    weft__core_at(master->core, &master->boot_time, WEFT_NEVER);
    weft__image_disable_axes(master->image);
    weft__core_at(master->core, &master->shutdown_time,
                  weft__core_now(master->core) + WEFT_SHUTDOWN_MS * WEFT_MS);
    FOR_EACH_ASSIGNED (slave, master) {
        weft__boot_give_up(&slave->boot);
        if (!weft__slave_is_booted(slave) && master->phase == PHASE_ENDING)
            weft__slave_halt(slave);
        master->deconfiguring++;
        if (!weft__slave_is_booted(slave) || !weft__driver_deconfigure(master, slave->id))
            master->deconfiguring--;
    }
    weft__shutdown_deconfigured(master);
}
