/*
 * Heartbeats that no file has ordered. The node's own 1017 is kept if it is fast enough, and the
 * master is entered in a free entry of 1016. The node may refuse either. This comes after all other
 * writes, so that a save among them does not make it permanent.
 */
#include <errno.h>

#include "canopen/config/planner.h"
#include "canopen/master/boot.h"

void weft__boot_note_heartbeat(struct boot *boot, uint16_t index, uint32_t period_ms)
{
    if (index == WEFT_INDEX_HEARTBEAT && !boot->watch->chosen && !boot->plan->guard_ms &&
        boot->plan->timeout_ms)
        boot->watch->timeout_ms = weft__plan_heartbeat_timeout_ms(boot->plan, period_ms);
}

void weft__boot_warn_unsupervised(struct boot *boot, const char *observed, const char *effect)
{
    struct weft_event event = {WEFT_EVENT_WARNING, .code = WEFT_CODE_UNSUPERVISED};
    struct weft_boot_result refusal = weft__boot_refusal(boot);
    boot->differs = true;
    if (observed)
        weft__boot_report(boot, event, "%s, so %s", observed, effect);
    else
        weft__boot_report(boot, event, "%s %04X:%02X failed (%s), so %s",
                          boot->request.write ? "writing" : "reading", refusal.index, refusal.sub,
                          weft_abort_text(refusal.abort), effect);
}

static void warn_of_no_heartbeat(struct boot *boot, const char *observed)
{
    const struct weft_node_plan *plan = boot->plan;
    bool has_fallback = plan->unasked_guard_ms && !plan->unasked_life_factor;
    weft__boot_warn_unsupervised(boot, observed,
                                 has_fallback ? "node guarding is tried instead" : UNWATCHED);
}

static void note_consumer(struct boot *boot, uint8_t sub)
{
    boot->withdrawal =
        (struct weft_write){WEFT_INDEX_HEARTBEAT_CONSUMERS, sub, .size = sizeof(uint32_t)};
}

/* Waiting for the first heartbeat */

static void on_life_sign(struct boot *boot)
{
    if (boot->request.status == -ETIMEDOUT) {
        weft__boot_failed(boot);
        return;
    }
    warn_of_no_heartbeat(boot, "no heartbeat came although its 1017 is set");
    weft__boot_note_heartbeat(boot, WEFT_INDEX_HEARTBEAT, 0);
    weft__boot_next(boot);
}

static void on_no_heartbeat(struct boot *boot)
{
    weft__boot_read(boot, WEFT_INDEX_DEVICE_TYPE, 0, on_life_sign);
}

static void await_heartbeat(struct boot *boot)
{
    if (!boot->plan->reads_heartbeat || boot->watch->chosen || !boot->watch->timeout_ms ||
        boot->monitor.state != WEFT_STATE_UNKNOWN) {
        weft__boot_next(boot);
        return;
    }
    weft__boot_wait(boot, boot->watch->timeout_ms * WEFT_MS, on_no_heartbeat);
    boot->on_state = weft__boot_next;
}

/* 1016. `item` is the sub-index. */

static void on_consumer_written(struct boot *boot)
{
    if (boot->request.status < 0) {
        boot->withdrawal.size = 0;
        weft__boot_warn_unsupervised(boot, NULL, UNWATCHING);
    }
    await_heartbeat(boot);
}

static boot_fn read_next_consumer;

static void on_consumer_read(struct boot *boot)
{
    uint32_t wanted = boot->plan->unasked_consumer;
    uint32_t found = weft__boot_value(boot, 4);
    uint8_t sub = (uint8_t)boot->item;
    if (boot->request.status < 0) {
        weft__boot_warn_unsupervised(boot, NULL, UNWATCHING);
        await_heartbeat(boot);
    } else if (found == wanted) {
        note_consumer(boot, sub); /* By an earlier boot, or an earlier run. */
        await_heartbeat(boot);
    } else if (!weft__consumer_is_unused(found) &&
               weft__consumer_node(found) != weft__consumer_node(wanted)) {
        read_next_consumer(boot);
    } else if (weft__boot_leaves_running(boot)) {
        if (weft__consumer_is_unused(found))
            weft__boot_warn_unsupervised(boot, "it is left running without an entry in 1016",
                                         UNWATCHING);
        await_heartbeat(boot);
    } else {
        note_consumer(boot, sub);
        weft__boot_write_number(boot, WEFT_INDEX_HEARTBEAT_CONSUMERS, sub, 4, wanted, 0,
                                weft__boot_optional(boot, on_consumer_written));
    }
}

static void read_next_consumer(struct boot *boot)
{
    uint8_t sub = (uint8_t)++boot->item;
    if (!boot->plan->unasked_consumer) {
        await_heartbeat(boot);
    } else if (sub &&
               weft_dict_find(boot->plan->config->dict, WEFT_INDEX_HEARTBEAT_CONSUMERS, sub)) {
        weft__boot_read(boot, WEFT_INDEX_HEARTBEAT_CONSUMERS, sub,
                        weft__boot_optional(boot, on_consumer_read));
    } else {
        weft__boot_warn_unsupervised(boot, "every entry of its 1016 is in use", UNWATCHING);
        await_heartbeat(boot);
    }
}

/* 1017 */

static void on_period_written(struct boot *boot)
{
    if (boot->request.status == 0)
        weft__boot_note_heartbeat(boot, WEFT_INDEX_HEARTBEAT, boot->plan->unasked_heartbeat_ms);
    else if (boot->watch->timeout_ms)
        weft__boot_warn_unsupervised(boot, NULL, "its loss is noticed late");
    else
        warn_of_no_heartbeat(boot, NULL);
    read_next_consumer(boot);
}

static void on_period_read(struct boot *boot)
{
    uint16_t wanted_ms = boot->plan->unasked_heartbeat_ms;
    uint32_t found_ms = boot->request.status == 0 ? weft__boot_value(boot, 2) : 0;
    bool suffices = !wanted_ms || (found_ms && found_ms <= wanted_ms);
    weft__boot_note_heartbeat(boot, WEFT_INDEX_HEARTBEAT, found_ms);
    if (boot->request.status < 0) {
        warn_of_no_heartbeat(boot, NULL);
    } else if (!suffices && !weft__boot_leaves_running(boot)) {
        weft__boot_write_number(boot, WEFT_INDEX_HEARTBEAT, 0, 2, wanted_ms, 0,
                                weft__boot_optional(boot, on_period_written));
        return;
    } else if (!found_ms) {
        warn_of_no_heartbeat(boot,
                             wanted_ms ? "it is left running with 0 in 1017" : "it has 0 in 1017");
    }
    read_next_consumer(boot);
}

void weft__boot_supervise(struct boot *boot)
{
    if (boot->plan->unasked_life_factor && boot->watch->guard_ms)
        weft__boot_next(boot);
    else if (boot->plan->reads_heartbeat)
        weft__boot_read(boot, WEFT_INDEX_HEARTBEAT, 0, weft__boot_optional(boot, on_period_read));
    else
        read_next_consumer(boot);
}
