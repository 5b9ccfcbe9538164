/* The steps of a boot that only ask: who the node is, what state it is in, whether it is heard. */
#include <errno.h>

#include "canopen/master/boot.h"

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

static bool is_expected(const struct boot *boot, size_t field)
{
    return boot->plan->identity[field] || boot->plan->expected_zeros >> field & 1;
}

/* The device type is read even if it is not checked, to learn whether anybody is there. */
static bool is_needed(const struct boot *boot, size_t field)
{
    return field == WEFT_DEVICE_TYPE || is_expected(boot, field);
}

static bool is_read(const struct boot *boot, size_t field)
{
    return is_needed(boot, field) ||
           (boot->reads_whole_identity &&
            weft_dict_find(boot->plan->config->dict, checks[field].index, checks[field].sub));
}

/* A node that answers anew may be another device, so what was known of it is forgotten. */
static void note_identity(struct boot *boot)
{
    if (boot->request.status < 0)
        return;
    if (boot->item == WEFT_DEVICE_TYPE)
        boot->identity = (struct weft_node_identity){0};
    boot->identity.values[boot->item] = weft__boot_value(boot, 4);
    boot->identity.known |= 1U << boot->item;
}

void weft__boot_check_identity(struct boot *boot)
{
    size_t *field = &boot->item;
    while (*field < WEFT_IDENTITY_FIELDS && !is_read(boot, *field))
        ++*field;
    if (*field == 0 && boot->origin == ORIGIN_RESTART)
        weft__boot_await_hearing(boot, boot->timeout_ms, on_identity);
    else if (*field < WEFT_IDENTITY_FIELDS)
        weft__boot_read(boot, checks[*field].index, checks[*field].sub,
                        is_needed(boot, *field) ? on_identity
                                                : weft__boot_optional(boot, on_identity));
    else
        weft__boot_next(boot);
}

static void on_identity(struct boot *boot)
{
    const struct identity_check *check = &checks[boot->item];
    uint32_t expected = boot->plan->identity[boot->item];
    uint32_t actual = weft__boot_value(boot, 4);
    bool differs =
        is_expected(boot, boot->item) && (boot->request.status < 0 || actual != expected);
    note_identity(boot);
    if (boot->request.status == -ETIMEDOUT && is_needed(boot, boot->item)) {
        weft__boot_fail(boot, weft__boot_refusal(boot),
                        boot->item ? "it answered for 1000, but not for this"
                                   : "no answer; check its power, cable, bit rate and node-ID");
    } else if (differs && boot->item == 0 && weft__boot_is_unready(boot)) {
        weft__boot_fail(boot, weft__boot_refusal(boot), "it could not be read");
    } else if (differs && boot->twins.patience_ns) { /* The answer may be another device's. */
        weft__twins_rule_out(boot, weft__boot_check_identity);
    } else if (differs) {
        struct weft_boot_result result = boot->request.status < 0
                                             ? weft__boot_refusal(boot)
                                             : weft__boot_mismatch(boot, expected, actual);
        result.status = check->status;
        weft__boot_fail(boot, result, result.compared ? check->advice : "it could not be read");
    } else {
        boot->item++;
        weft__boot_check_identity(boot);
    }
}

static void demand_reset(struct boot *boot)
{
    weft__boot_end(boot, BOOT_NEEDS_RESET);
}

static void on_checked_state(struct boot *boot)
{
    boot->was_running = boot->monitor.state == WEFT_OPERATIONAL && boot->history < HISTORY_PARTIAL;
    if (boot->was_running)
        weft__boot_next(boot);
    else
        demand_reset(boot);
}

static void on_no_state(struct boot *boot)
{
    if (boot->monitor.guard_ms)
        weft__boot_fail(boot, (struct weft_boot_result){.status = 'F'},
                        "it does not answer node guarding");
    else
        weft__boot_fail(boot, (struct weft_boot_result){0}, "no heartbeat came in time");
}

/* Waits that long for a heartbeat or, with `heartbeat_ms` 0, asks once by guarding. */
static void await_state(struct boot *boot, uint32_t heartbeat_ms, boot_fn *on_silence)
{
    weft__boot_listen(boot, heartbeat_ms ? 0 : POLL_ONCE_MS);
    weft__boot_wait(boot, (heartbeat_ms ? heartbeat_ms : boot->timeout_ms) * WEFT_MS, on_silence);
    boot->on_state = on_checked_state;
}

/* A node that has only been switched on may have a slower heartbeat than planned, or none. */
static void on_heartbeat_time(struct boot *boot)
{
    uint32_t period_ms = weft__boot_value(boot, 2);
    if (boot->request.status == 0 && period_ms == 0)
        await_state(boot, 0, demand_reset);
    else if (boot->request.status == 0 && 2 * period_ms > boot->watch->timeout_ms)
        await_state(boot, 2 * period_ms, on_no_state);
    else
        on_no_state(boot);
}

static void on_no_heartbeat(struct boot *boot)
{
    weft__boot_read(boot, WEFT_INDEX_HEARTBEAT, 0, on_heartbeat_time);
}

/* A node in an unknown state is reset, unless it may be left running and turns out to be. */
void weft__boot_check_state(struct boot *boot)
{
    const struct watch *watch = boot->watch;
    if (boot->origin != ORIGIN_UNKNOWN)
        weft__boot_next(boot);
    else if (!boot->plan->config->skip_reset)
        demand_reset(boot);
    else if (watch->timeout_ms && !watch->guard_ms)
        await_state(boot, watch->timeout_ms, on_no_heartbeat);
    else
        await_state(boot, 0, on_no_state);
}

/* A node is started only when it has shown that its loss would be noticed. */
void weft__boot_start_error_control(struct boot *boot)
{
    const struct watch *watch = boot->watch;
    if (!watch->timeout_ms || (!watch->guard_ms && boot->monitor.state != WEFT_STATE_UNKNOWN)) {
        weft__boot_next(boot);
        return;
    }
    weft__boot_listen(boot, watch->guard_ms);
    weft__boot_wait(boot, watch->timeout_ms * WEFT_MS, on_no_state);
    boot->on_state = weft__boot_next;
}
