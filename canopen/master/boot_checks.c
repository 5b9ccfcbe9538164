/* The steps of a boot that only ask: who the node is, what state it is in, whether it is heard. */
#include <errno.h>

#include "canopen/master/master.h"

static const struct identity_check {
    uint16_t index;
    uint8_t sub;
    char status;
    const char *advice;
} checks[WEFT_IDENTITY_FIELDS] = {
    {WEFT_INDEX_DEVICE_TYPE, 0, 'C', "it is another type of device than its EDS describes"},
    {WEFT_INDEX_IDENTITY, 1, 'D', "it is from another vendor than its EDS says; check the node-ID"},
    {WEFT_INDEX_IDENTITY, 2, 'M',
     "it is another product than its EDS describes; check the node-ID"},
    {WEFT_INDEX_IDENTITY, 3, 'N',
     "to accept a replacement of any revision, set `revision_number: 0`"},
    {WEFT_INDEX_IDENTITY, 4, 'O', "to accept a replacement, set its `serial_number`, or 0"},
};

static boot_fn on_identity;

/* The device type is read even if it is not checked, to learn whether anybody is there. */
void weft__boot_check_identity(struct slave *slave)
{
    size_t *field = &slave->boot.item;
    while (*field > 0 && *field < WEFT_IDENTITY_FIELDS && !slave->plan->identity[*field])
        ++*field;
    if (*field < WEFT_IDENTITY_FIELDS)
        weft__boot_read(slave, checks[*field].index, checks[*field].sub, on_identity);
    else
        weft__boot_next(slave);
}

/* Hearing the command begins the boot again. */
static void reset_communication(struct slave *slave)
{
    weft__command_slave(slave, WEFT_NMT_RESET_COMM);
}

static void on_identity(struct slave *slave)
{
    struct boot *boot = &slave->boot;
    const struct identity_check *check = &checks[boot->item];
    uint32_t expected = slave->plan->identity[boot->item];
    uint32_t actual = weft__boot_value(slave, 4);
    if (boot->request.status == -ETIMEDOUT) {
        weft__boot_fail(slave, weft__boot_refusal(slave),
                        "no answer; check its power, cable, bit rate and node-ID");
    } else if (expected && (boot->request.status < 0 || actual != expected)) {
        struct weft_boot_result result = boot->request.status < 0
                                             ? weft__boot_refusal(slave)
                                             : weft__boot_mismatch(slave, expected, actual);
        result.status = check->status;
        weft__boot_fail(slave, result, check->advice);
    } else {
        boot->item++;
        weft__boot_check_identity(slave);
    }
}

static void on_checked_state(struct slave *slave)
{
    slave->boot.was_running = slave->monitor.state == WEFT_OPERATIONAL && !slave->boot.half_done;
    weft__slave_watch(slave, false);
    if (slave->boot.was_running)
        weft__boot_next(slave);
    else
        reset_communication(slave);
}

static void fail_in_silence(struct slave *slave, char status)
{
    const char *advice =
        slave->monitor.guard_ms ? "it does not answer node guarding" : "no heartbeat came in time";
    weft__boot_fail(slave, (struct weft_boot_result){.status = status}, advice);
}

static void on_no_state(struct slave *slave)
{
    fail_in_silence(slave, slave->monitor.guard_ms ? 'F' : 'E');
}

/* With `heartbeat_ms` 0 it asks by guarding. */
static void await_state(struct slave *slave, uint32_t heartbeat_ms, boot_fn *on_silence)
{
    uint32_t timeout_ms = heartbeat_ms ? heartbeat_ms : weft__boot_timeout_ms(slave);
    weft__monitor_start(&slave->monitor, slave->master->core, slave->id, 0,
                        heartbeat_ms ? 0 : POLL_ONCE_MS);
    weft__boot_wait(slave, timeout_ms * WEFT_MS, on_silence);
    slave->boot.on_state = on_checked_state;
}

/* A node that has only been switched on may have a slower heartbeat than planned, or none. */
static void on_heartbeat_time(struct slave *slave)
{
    uint32_t period_ms = weft__boot_value(slave, 2);
    if (slave->boot.request.status == 0 && period_ms == 0)
        await_state(slave, 0, reset_communication);
    else if (slave->boot.request.status == 0 && 2 * period_ms > slave->timeout_ms)
        await_state(slave, 2 * period_ms, on_no_state);
    else
        on_no_state(slave);
}

static void on_no_heartbeat(struct slave *slave)
{
    weft__boot_read(slave, WEFT_INDEX_HEARTBEAT, 0, on_heartbeat_time);
}

/* A node in an unknown state is reset, unless it may be left running and turns out to be. */
void weft__boot_check_state(struct slave *slave)
{
    if (slave->boot.fresh) {
        /* Some devices start by themselves, and then refuse to be configured. */
        if (slave->state == WEFT_OPERATIONAL || slave->boot.reported.abort == WEFT_ABORT_STATE)
            weft__command_slave(slave, WEFT_NMT_PREOP);
        weft__boot_next(slave);
    } else if (!slave->plan->config->skip_reset) {
        reset_communication(slave);
    } else {
        bool beats = slave->timeout_ms && !slave->guard_ms;
        await_state(slave, beats ? slave->timeout_ms : 0, beats ? on_no_heartbeat : on_no_state);
    }
}

static void on_first_sign(struct slave *slave)
{
    if (slave->monitor.state == WEFT_STATE_UNKNOWN)
        fail_in_silence(slave, slave->guard_ms ? 'F' : 'K');
    else
        weft__boot_next(slave);
}

/* A node is started only when it has shown that its loss would be noticed. */
void weft__boot_start_error_control(struct slave *slave)
{
    bool heard = slave->monitor.state != WEFT_STATE_UNKNOWN && !slave->guard_ms;
    weft__slave_watch(slave, true);
    weft__monitor_expect(&slave->monitor);
    if (heard || !slave->timeout_ms)
        weft__boot_next(slave);
    else
        slave->boot.on_state = on_first_sign;
}
