/* How much of the bus a plan's periodic frames take, with as many stuff bits as they can have. */
#include <math.h>

#include "canopen/config/planner.h"
#include "canopen/wire/frame_bits.h"

enum {
    DEFAULT_BIT_RATE = 1000000,
    MAX_UNASKED_PERIOD_MS = 18000 /* A minute's timeout fits 1016. */
};

struct traffic {
    double bits_per_second;
    unsigned cycle_bits; /* In a cycle in which every synchronous PDO is due. */
};

static unsigned frame_bits(uint32_t cob_id, unsigned bytes)
{
    return weft__frame_bits(cob_id & WEFT_COB_EXTENDED, bytes);
}

static double every_ms(unsigned bits, uint32_t period_ms)
{
    return period_ms ? bits * 1e3 / period_ms : 0;
}

static void add_synchronous(struct traffic *traffic, const struct weft_master_config *master,
                            unsigned bits, unsigned cycles)
{
    traffic->cycle_bits += bits;
    if (master->sync_period_us)
        traffic->bits_per_second += bits * 1e6 / master->sync_period_us / (cycles ? cycles : 1);
}

static bool shares_an_object(const struct weft_pdo_plan *a, const struct weft_pdo_plan *b)
{
    for (unsigned i = 0; i < a->mapping_count; i++) {
        struct weft_mapped mapped = weft_mapped_by(a->mapping[i]);
        for (unsigned k = 0; k < b->mapping_count; k++) {
            if (a->mapping[i] == b->mapping[k] && !weft__pdo_dummy_bits(mapped.index, mapped.sub))
                return true;
        }
    }
    return false;
}

/*
 * Whether an event-driven output must be expected in every cycle: the configuration names it, or it
 * is set along with a synchronous one. Nothing says that the program uses any other.
 */
static bool goes_with_the_cycle(const struct weft_node_plan *node, const struct weft_pdo_plan *pdo)
{
    for (const struct weft_pdo_plan *other = node->pdos; other < node->pdos + node->pdo_count;
         other++) {
        if (!weft_is_tpdo(other->index) && weft__pdo_in_image(other) &&
            other->transmission <= WEFT_PDO_SYNC_MAX && shares_an_object(pdo, other))
            return true;
    }
    return pdo->mentioned;
}

/* At each commit or by its event timer, whichever is more often, within its inhibit time. */
static void add_event_output(struct traffic *traffic, const struct weft_master_config *master,
                             const struct weft_node_plan *node, const struct weft_pdo_plan *pdo,
                             unsigned bits)
{
    uint32_t period_us = pdo->master_timer_ms * 1000U;
    if (master->sync_period_us && goes_with_the_cycle(node, pdo)) {
        traffic->cycle_bits += bits;
        if (!period_us || master->sync_period_us < period_us)
            period_us = master->sync_period_us;
    }
    uint32_t inhibit_us = pdo->master_inhibit_100us * 100U;
    if (period_us)
        traffic->bits_per_second += bits * 1e6 / (period_us > inhibit_us ? period_us : inhibit_us);
}

static void add_pdo(struct traffic *traffic, const struct weft_master_config *master,
                    const struct weft_node_plan *node, const struct weft_pdo_plan *pdo)
{
    unsigned mapped = 0;
    for (unsigned i = 0; i < pdo->mapping_count; i++)
        mapped += weft_mapped_by(pdo->mapping[i]).bits;
    unsigned bits = frame_bits(pdo->cob_id, (mapped + 7) / 8);
    if (pdo->transmission <= WEFT_PDO_SYNC_MAX)
        add_synchronous(traffic, master, bits, pdo->transmission);
    else if (!weft_is_tpdo(pdo->index))
        add_event_output(traffic, master, node, pdo, bits);
    else if (pdo->transmission >= WEFT_PDO_EVENT_VENDOR)
        traffic->bits_per_second += every_ms(
            bits, weft__plan_value(node->config, pdo->index, WEFT_SUB_EVENT_TIMER, pdo->timer_ms));
}

static struct traffic measure(const struct weft_plan *plan)
{
    const struct weft_master_config *master = &plan->config->master;
    unsigned heartbeat_bits = frame_bits(0, 1);
    struct traffic traffic = {every_ms(heartbeat_bits, weft_plan_heartbeat_ms(plan)), 0};
    add_synchronous(&traffic, master, frame_bits(0, master->sync_overflow ? 1 : 0), 1);
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        const struct planned_node *node = plan->nodes[id];
        if (!node)
            continue;
        uint16_t guard_ms = node->heartbeat_ms || node->plan.guard_ms ? node->plan.guard_ms
                                                                      : node->plan.unasked_guard_ms;
        traffic.bits_per_second += every_ms(heartbeat_bits, node->heartbeat_ms) +
                                   every_ms(frame_bits(0, 0) + heartbeat_bits, guard_ms);
        for (size_t i = 0; i < node->plan.pdo_count; i++)
            if (!(node->pdos[i].cob_id & WEFT_COB_INVALID) && !node->pdos[i].producer &&
                !node->pdos[i].shares_with)
                add_pdo(&traffic, master, &node->plan, &node->pdos[i]);
    }
    return traffic;
}

static uint32_t bit_rate(const struct weft_plan *plan)
{
    return plan->config->master.bit_rate ? plan->config->master.bit_rate : DEFAULT_BIT_RATE;
}

double weft_plan_cyclic_bits(const struct weft_plan *plan)
{
    return measure(plan).bits_per_second;
}

double weft_plan_bus_load(const struct weft_plan *plan)
{
    return weft_plan_cyclic_bits(plan) / bit_rate(plan);
}

/*
 * The heartbeats get a quarter of what other periodic frames leave, and a tenth of the bus at most.
 * They have the lowest priority, so their period is also no shorter than a cycle's burst of PDOs.
 */
uint16_t weft__plan_unasked_period_ms(const struct weft_plan *plan)
{
    struct traffic traffic = measure(plan);
    double rate = bit_rate(plan);
    double share = fmin(fmax((1 - traffic.bits_per_second / rate) / 4, 0.02), 0.1);
    unsigned producers = 1;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        producers += plan->nodes[id] != NULL;
    double bits = fmax(producers * frame_bits(0, 1) / share, traffic.cycle_bits);
    return (uint16_t)fmin(fmax(1e3 * bits / rate, UNASKED_PERIOD_MS), MAX_UNASKED_PERIOD_MS);
}

void weft__plan_check_load(struct weft_plan *plan)
{
    struct traffic traffic = measure(plan);
    uint32_t period_us = plan->config->master.sync_period_us;
    uint32_t rate = bit_rate(plan);
    double cycle_us = traffic.cycle_bits * 1e6 / rate;
    weft__plan_unwarn(plan, 0);
    if (period_us && cycle_us > period_us)
        weft__plan_warn(plan, NULL, 0,
                        "a cycle's frames take up to %.0f us at %u kbit/s and do not fit "
                        "sync_period, which is %u us; lengthen it or disable PDOs",
                        cycle_us, rate / 1000, period_us);
    else if (traffic.bits_per_second > rate)
        weft__plan_warn(plan, NULL, 0,
                        "periodic frames need up to %.0f%% of %u kbit/s and do not fit; lengthen "
                        "sync_period, heartbeats or event timers",
                        100 * traffic.bits_per_second / rate, rate / 1000);
}
