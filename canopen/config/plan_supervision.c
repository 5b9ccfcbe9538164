/*
 * Error control: how the master watches a node, and the node the master. A node with outputs of
 * whose heartbeats the configuration says nothing is supervised both ways unasked.
 */
#include "canopen/config/planner.h"
#include "canopen/wire/bytes.h"

enum {
    DEFAULT_RETRY_FACTOR = 3,
    UNASKED_TIMEOUT_MS = 1000,
};

static uint32_t multiply(uint32_t period_ms, double multiplier)
{
    double product = period_ms * (multiplier > 0 ? multiplier : DEFAULT_MULTIPLIER);
    return product < UINT32_MAX ? (uint32_t)product : UINT32_MAX;
}

uint32_t weft__plan_heartbeat_timeout_ms(const struct weft_node_plan *node, uint32_t period_ms)
{
    uint32_t timeout_ms = multiply(period_ms, node->config->heartbeat_multiplier);
    return !period_ms || timeout_ms > node->timeout_ms ? timeout_ms : node->timeout_ms;
}

/* Whether the node's DCF turns this on. A DCF that was read from a device says 0 for all else. */
static bool dcf_asks_for(const struct weft_node_config *node, uint16_t index, uint8_t sub)
{
    const struct weft_entry *entry = weft_dict_find(node->dict, index, sub);
    return weft__plan_dcf_orders(node, entry) && weft__plan_described(node, entry);
}

static bool says_nothing_of_heartbeats(const struct weft_node_config *node)
{
    for (size_t i = 0; i < node->write_count; i++) {
        uint16_t index = node->writes[i].index;
        if (index == WEFT_INDEX_HEARTBEAT || index == WEFT_INDEX_HEARTBEAT_CONSUMERS ||
            index == WEFT_INDEX_GUARD_TIME || index == WEFT_INDEX_LIFE_FACTOR)
            return false;
    }
    return !node->skip_supervision && !node->monitors_master && !node->heartbeat_ms.set &&
           !node->guard_time_ms.set && !node->life_time_factor.set &&
           !dcf_asks_for(node, WEFT_INDEX_GUARD_TIME, 0);
}

static bool has_outputs(const struct planned_node *node)
{
    for (size_t i = 0; i < node->plan.pdo_count; i++)
        if (!weft_is_tpdo(node->pdos[i].index) && !(node->pdos[i].cob_id & WEFT_COB_INVALID))
            return true;
    return false;
}

/* A `heartbeat_multiplier` may lengthen it. */
static uint32_t unasked_timeout_ms(uint16_t period_ms, uint32_t multiplied_ms)
{
    uint32_t timeout_ms = period_ms * (uint32_t)UNASKED_TIMEOUT_MS / UNASKED_PERIOD_MS;
    return timeout_ms > multiplied_ms ? timeout_ms : multiplied_ms;
}

uint32_t weft__plan_guard_timeout_ms(const struct weft_node_plan *node)
{
    uint16_t period_ms = node->unasked_guard_ms;
    return unasked_timeout_ms(period_ms, multiply(period_ms, node->config->heartbeat_multiplier));
}

/* Decides the value of 1017, 100C or 100D, and has it written if the configuration gives it. */
static int settle(struct weft_plan *plan, struct planned_node *node, const char *key,
                  uint16_t index, struct weft_setting setting, uint32_t *value)
{
    const struct weft_node_config *config = node->plan.config;
    const struct weft_entry *entry = weft_dict_find(config->dict, index, 0);
    *value = weft__plan_value(config, index, 0, setting);
    if (!entry) {
        if (*value)
            weft__plan_supports(plan, config, key, index, 0);
        *value = 0;
        return 0;
    }
    if (*value > weft__mask(entry->size * 8U) || *value > UINT16_MAX)
        return PLAN_MISTAKE(plan, config, 0, "%s is %u, which does not fit %04X", key, *value,
                            index);
    uint32_t described = (uint32_t)weft__plan_described(config, entry);
    if (!weft__is_writable(entry) && !config->skip_boot && *value != described)
        return PLAN_MISTAKE(plan, config, 0, "%s cannot be %u: its EDS fixes %04X at %u", key,
                            *value, index, described);
    if (setting.set && !weft__plan_write(config, index, 0))
        weft__plan_add_setting(node, entry, *value);
    return 0;
}

/* Whether the plan cannot choose an entry's value: it is read-only, or one of the `writes` sets it.
 */
static bool is_fixed(const struct weft_node_config *node, const struct weft_entry *entry)
{
    return !weft__is_writable(entry) || weft__plan_write(node, entry->index, entry->sub);
}

/* Finds the master's entry in 1016, and for how long that waits, or else an unused entry. */
static const struct weft_entry *find_consumer(const struct weft_node_config *node, uint8_t master,
                                              uint16_t *waits_ms)
{
    const struct weft_entry *unused = NULL;
    const struct weft_entry *entry;
    for (uint8_t sub = 1;
         sub && (entry = weft_dict_find(node->dict, WEFT_INDEX_HEARTBEAT_CONSUMERS, sub)); sub++) {
        uint32_t value = weft__plan_value(node, entry->index, sub, UNSET);
        if (weft__consumer_node(value) == master) {
            *waits_ms = (uint16_t)value;
            return entry;
        }
        if (!unused && !is_fixed(node, entry) && weft__consumer_is_unused(value))
            unused = entry;
    }
    return unused;
}

/* Has the node watch the master by its DCF's entry in 1016, or else unasked. False if neither. */
static bool plan_consumer_without_key(const struct weft_master_config *master,
                                      struct planned_node *node, const struct weft_entry *entry,
                                      uint16_t waits_ms, uint16_t unasked_ms)
{
    const struct weft_node_config *config = node->plan.config;
    if (config->monitors_master || config->skip_supervision ||
        (master->skip_heartbeat && !master->heartbeat_ms))
        return false;
    if (waits_ms >= DEFAULT_MULTIPLIER && waits_ms > master->heartbeat_ms &&
        dcf_asks_for(config, entry->index, entry->sub)) {
        node->master_period_ms = waits_ms / DEFAULT_MULTIPLIER;
        return true;
    }
    uint16_t period_ms = master->heartbeat_ms ? master->heartbeat_ms : unasked_ms;
    uint32_t timeout_ms =
        unasked_timeout_ms(unasked_ms, multiply(period_ms, master->heartbeat_multiplier));
    if (!unasked_ms || (waits_ms && dcf_asks_for(config, entry->index, entry->sub)))
        return false;
    if (timeout_ms > UINT16_MAX)
        timeout_ms = UINT16_MAX;
    node->master_period_ms = unasked_ms;
    node->plan.unasked_consumer = weft__consumer_value(master->id, (uint16_t)timeout_ms);
    return true;
}

static int plan_consumer(struct weft_plan *plan, struct planned_node *node, uint16_t unasked_ms)
{
    const struct weft_node_config *config = node->plan.config;
    const struct weft_master_config *master = &plan->config->master;
    uint32_t timeout_ms = multiply(master->heartbeat_ms, master->heartbeat_multiplier);
    bool wanted = config->monitors_master && timeout_ms;
    if (config->monitors_master && !timeout_ms)
        weft__plan_warn(
            plan, config, 0,
            "heartbeat_consumer does nothing until the master has a heartbeat_producer");
    if (wanted && timeout_ms > UINT16_MAX)
        return PLAN_MISTAKE(plan, config, 0,
                            "it cannot wait %u ms for the master's heartbeat; keep the master's "
                            "heartbeat_producer times heartbeat_multiplier within 65535",
                            timeout_ms);
    uint16_t waits_ms = 0;
    const struct weft_entry *entry =
        master->id ? find_consumer(config, master->id, &waits_ms) : NULL;
    if (!entry || is_fixed(config, entry)) {
        node->monitors_master = waits_ms && timeout_ms;
        if (wanted && !waits_ms)
            weft__plan_warn(plan, config, 0,
                            "heartbeat_consumer needs a free entry in 1016, and its EDS, "
                            "configuration_file and sdo leave none");
    } else if (plan_consumer_without_key(master, node, entry, waits_ms, unasked_ms)) {
        node->monitors_master = true;
    } else if (wanted || waits_ms) {
        weft__plan_add_setting(node, entry,
                               weft__consumer_value(master->id, wanted ? (uint16_t)timeout_ms : 0));
        node->monitors_master = wanted;
    }
    return 0;
}

static int plan_guarding(struct weft_plan *plan, struct planned_node *node)
{
    const struct weft_node_config *config = node->plan.config;
    uint32_t guard_ms = 0;
    uint32_t life_factor = 0;
    int result =
        settle(plan, node, "guard_time", WEFT_INDEX_GUARD_TIME, config->guard_time_ms, &guard_ms);
    if (!result)
        result = settle(plan, node, "life_time_factor", WEFT_INDEX_LIFE_FACTOR,
                        config->life_time_factor, &life_factor);
    uint8_t retries =
        config->retry_factor.set ? (uint8_t)config->retry_factor.value : DEFAULT_RETRY_FACTOR;
    if (!result && guard_ms && retries) {
        node->plan.guard_ms = (uint16_t)guard_ms;
        node->plan.timeout_ms = guard_ms * retries;
        node->monitors_master |= life_factor > 0;
    }
    return result;
}

static int plan_monitoring(struct weft_plan *plan, struct planned_node *node, uint16_t unasked_ms)
{
    const struct weft_node_config *config = node->plan.config;
    bool monitored = !plan->config->master.skip_monitoring;
    uint32_t period_ms = 0;
    int result = settle(plan, node, "heartbeat_producer", WEFT_INDEX_HEARTBEAT,
                        config->heartbeat_ms, &period_ms);
    if (result)
        return result;
    bool open = monitored && weft__plan_writable(config, WEFT_INDEX_HEARTBEAT, 0) &&
                !config->heartbeat_ms.set && !weft__plan_write(config, WEFT_INDEX_HEARTBEAT, 0) &&
                !dcf_asks_for(config, WEFT_INDEX_HEARTBEAT, 0);
    uint32_t timeout_ms = multiply(period_ms, config->heartbeat_multiplier);
    if (open && unasked_ms && (!period_ms || period_ms > unasked_ms)) {
        period_ms = unasked_ms;
        timeout_ms =
            unasked_timeout_ms(unasked_ms, multiply(period_ms, config->heartbeat_multiplier));
    }
    if (!period_ms)
        return plan_guarding(plan, node);
    if (config->guard_time_ms.set && config->guard_time_ms.value)
        weft__plan_warn(plan, config, 0,
                        "it produces a heartbeat, so it is not guarded; for node guarding set "
                        "heartbeat_producer: 0");
    node->heartbeat_ms = (uint16_t)period_ms;
    node->plan.timeout_ms = monitored ? timeout_ms : 0;
    node->plan.reads_heartbeat = open;
    node->plan.unasked_heartbeat_ms = open ? unasked_ms : 0;
    return 0;
}

/* Guarding stands in for a heartbeat that the node lacks, or cannot watch for lack of 1016. */
static void plan_unasked_guarding(const struct weft_master_config *master,
                                  struct planned_node *node, uint16_t period_ms)
{
    const struct weft_node_config *config = node->plan.config;
    if (master->skip_monitoring || (node->plan.timeout_ms && !node->plan.reads_heartbeat))
        return;
    node->plan.unasked_guard_ms = period_ms;
    if (weft_dict_find(config->dict, WEFT_INDEX_HEARTBEAT_CONSUMERS, 1) ||
        (master->skip_heartbeat && !master->heartbeat_ms) ||
        weft__plan_value(config, WEFT_INDEX_HEARTBEAT, 0, UNSET) ||
        !weft__plan_writable(config, WEFT_INDEX_GUARD_TIME, 0) ||
        !weft__plan_writable(config, WEFT_INDEX_LIFE_FACTOR, 0))
        return;
    uint32_t factor = (weft__plan_guard_timeout_ms(&node->plan) - 1) / period_ms + 1;
    node->plan.unasked_life_factor = factor < UINT8_MAX ? (uint8_t)factor : UINT8_MAX;
    node->monitors_master = true;
    node->heartbeat_ms = 0;
}

static void warn_if_unsupervised(struct weft_plan *plan, const struct planned_node *node)
{
    const struct weft_node_config *config = node->plan.config;
    if (!node->monitors_master)
        weft__plan_warn(plan, config, 0,
                        "has outputs but does not monitor the master, and keeps them if the master "
                        "dies; %s",
                        plan->config->master.id
                            ? "set its heartbeat_consumer and the master's heartbeat_producer"
                            : "give the master a node_id");
    const char *remedy = weft_dict_find(config->dict, WEFT_INDEX_HEARTBEAT, 0)
                             ? "its heartbeat_producer"
                             : "its guard_time, since its EDS has no 1017";
    if (!node->plan.timeout_ms && !node->plan.unasked_guard_ms)
        weft__plan_warn(plan, config, 0,
                        "has outputs but is not monitored, so its loss goes unnoticed; set %s",
                        node->heartbeat_ms ? "the master's heartbeat_consumer" : remedy);
}

int weft__plan_supervision(struct weft_plan *plan, struct planned_node *node, uint16_t period_ms)
{
    const struct weft_node_config *config = node->plan.config;
    bool unasked = has_outputs(node) && !config->skip_boot && says_nothing_of_heartbeats(config);
    int result = plan_consumer(plan, node, unasked ? period_ms : 0);
    if (!result)
        result = plan_monitoring(plan, node, unasked ? period_ms : 0);
    if (!result && unasked)
        plan_unasked_guarding(&plan->config->master, node, period_ms);
    if (!result && has_outputs(node))
        warn_if_unsupervised(plan, node);
    return result;
}

uint16_t weft_plan_heartbeat_ms(const struct weft_plan *plan)
{
    uint16_t shortest = 0;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        uint16_t period_ms = plan->nodes[id] ? plan->nodes[id]->master_period_ms : 0;
        if (period_ms && (!shortest || period_ms < shortest))
            shortest = period_ms;
    }
    return plan->config->master.heartbeat_ms ? plan->config->master.heartbeat_ms : shortest;
}
