/*
 * Node guarding that no file has ordered. It is tried before a heartbeat for a node without 1016,
 * which has no other way to watch the master, and afterwards for one that sends no heartbeat.
 */
#include <errno.h>

#include "canopen/config/planner.h"
#include "canopen/master/boot.h"

static void give_up(struct boot *boot, const char *observed)
{
    weft__boot_warn_unsupervised(boot, observed,
                                 boot->plan->unasked_life_factor ? UNWATCHING : UNWATCHED);
    weft__boot_next(boot);
}

/* Life guarding, by 100C and 100D */

static void note_life_guarding(struct boot *boot)
{
    const struct weft_entry *entry =
        weft_dict_find(boot->plan->config->dict, WEFT_INDEX_LIFE_FACTOR, 0);
    boot->withdrawal =
        (struct weft_write){WEFT_INDEX_LIFE_FACTOR, .size = entry ? entry->size : sizeof(uint8_t)};
}

static void on_factor_written(struct boot *boot)
{
    if (boot->request.status == 0) {
        weft__boot_next(boot);
        return;
    }
    boot->withdrawal.size = 0;
    give_up(boot, NULL);
}

static void on_time_written(struct boot *boot)
{
    const struct weft_node_plan *plan = boot->plan;
    if (boot->request.status < 0) {
        give_up(boot, NULL);
        return;
    }
    if (boot->guarding.time_ms != plan->unasked_guard_ms)
        weft__boot_note_change(boot, (struct weft_object){WEFT_INDEX_GUARD_TIME, 0},
                               sizeof(uint16_t), boot->guarding.time_ms);
    note_life_guarding(boot);
    weft__boot_write_number(boot, WEFT_INDEX_LIFE_FACTOR, 0, sizeof(uint8_t),
                            plan->unasked_life_factor, 0,
                            weft__boot_optional(boot, on_factor_written));
}

/* Finding out whether the node answers */

static bool watches_already(const struct boot *boot)
{
    return boot->guarding.time_ms && boot->guarding.factor;
}

static void on_answer(struct boot *boot)
{
    const struct weft_node_plan *plan = boot->plan;
    *boot->watch =
        (struct watch){weft__plan_guard_timeout_ms(plan), .guard_ms = boot->monitor.guard_ms};
    if (watches_already(boot) && !boot->withdrawal.size)
        note_life_guarding(boot);
    if (!plan->unasked_life_factor || watches_already(boot))
        weft__boot_next(boot);
    else if (weft__boot_leaves_running(boot))
        give_up(boot, "it is left running with 0 in 100C or 100D");
    else
        weft__boot_write_number(boot, WEFT_INDEX_GUARD_TIME, 0, sizeof(uint16_t),
                                plan->unasked_guard_ms, 0,
                                weft__boot_optional(boot, on_time_written));
}

static void on_life_sign(struct boot *boot)
{
    if (boot->request.status == -ETIMEDOUT)
        weft__boot_failed(boot);
    else
        give_up(boot, "it does not answer node guarding");
}

static void on_no_answer(struct boot *boot)
{
    weft__boot_listen(boot, 0);
    weft__boot_read(boot, WEFT_INDEX_DEVICE_TYPE, 0, on_life_sign);
}

/*
 * The first request starts the node's own watch, if it has one. So its guard time must be kept, and
 * two requests must fit into its life time.
 */
static void ask(struct boot *boot)
{
    uint16_t guard_ms = boot->plan->unasked_guard_ms;
    uint32_t own_ms = boot->guarding.time_ms;
    if (boot->guarding.factor == 1)
        own_ms = (own_ms + 1) / 2;
    if (watches_already(boot) && own_ms < guard_ms)
        guard_ms = (uint16_t)own_ms;
    weft__boot_listen(boot, guard_ms);
    weft__boot_wait(boot, weft__plan_guard_timeout_ms(boot->plan) * WEFT_MS, on_no_answer);
    boot->on_state = on_answer;
}

static uint32_t value_or_zero(const struct boot *boot, size_t size)
{
    return boot->request.status == 0 ? weft__boot_value(boot, size) : 0;
}

static void on_factor_read(struct boot *boot)
{
    boot->guarding.factor = value_or_zero(boot, sizeof(uint8_t));
    ask(boot);
}

static void on_time_read(struct boot *boot)
{
    boot->guarding = (struct guarding){.time_ms = value_or_zero(boot, sizeof(uint16_t))};
    if (boot->guarding.time_ms)
        weft__boot_read(boot, WEFT_INDEX_LIFE_FACTOR, 0, weft__boot_optional(boot, on_factor_read));
    else
        ask(boot);
}

static void try_guarding(struct boot *boot)
{
    weft__boot_read(boot, WEFT_INDEX_GUARD_TIME, 0, weft__boot_optional(boot, on_time_read));
}

static void on_period_read(struct boot *boot)
{
    if (value_or_zero(boot, sizeof(uint16_t)))
        give_up(boot, "it has no 1016, and its heartbeat rules out node guarding");
    else
        try_guarding(boot);
}

void weft__boot_guard_both_ways(struct boot *boot)
{
    if (!boot->plan->unasked_life_factor || boot->watch->chosen)
        weft__boot_next(boot);
    else if (boot->plan->reads_heartbeat)
        weft__boot_read(boot, WEFT_INDEX_HEARTBEAT, 0, weft__boot_optional(boot, on_period_read));
    else
        try_guarding(boot);
}

void weft__boot_guard_instead(struct boot *boot)
{
    const struct weft_node_plan *plan = boot->plan;
    if (plan->unasked_guard_ms && !plan->unasked_life_factor && !boot->watch->chosen &&
        !boot->watch->timeout_ms)
        try_guarding(boot);
    else
        weft__boot_next(boot);
}
