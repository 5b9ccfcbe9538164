/*
 * The plan of a restore: one node, just as its file says. It knows of no master and no other node,
 * so it adds no supervision, and disables no PDO to make room for another.
 */
#include <weft/alloc.h>

#include "canopen/config/planner.h"

static int add_pdo(struct planned_node *node, uint16_t index)
{
    const struct weft_node_config *config = node->plan.config;
    uint16_t mapping = weft__mapping_of(index);
    uint32_t count = weft__plan_value(config, mapping, 0, UNSET);
    uint32_t words[WEFT_PDO_BITS];
    struct weft_pdo_plan pdo = {
        .index = index,
        .cob_id = weft__plan_value(config, index, WEFT_SUB_COB_ID, UNSET),
        .mapping_count = count <= WEFT_PDO_BITS ? (uint8_t)count : 0, /* Above that, an MPDO. */
        .commissioned = weft__plan_dcf_orders_pdo(config, index),
    };
    if (weft__plan_dcf_orders(config, weft_dict_find(config->dict, index, WEFT_SUB_COB_ID)))
        pdo.cob_id_mask = UINT32_MAX;
    for (uint8_t i = 0; i < pdo.mapping_count; i++)
        words[i] = weft__plan_value(config, mapping, (uint8_t)(i + 1), UNSET);
    return weft__plan_append_pdo(node, &pdo, words);
}

static int add_pdos(struct planned_node *node)
{
    size_t count;
    const struct weft_entry *entries = weft_dict_entries(node->plan.config->dict, &count);
    for (const struct weft_entry *entry = entries; entry < entries + count; entry++)
        if (weft__is_pdo_communication(entry->index) && entry->sub == WEFT_SUB_COB_ID &&
            add_pdo(node, entry->index) < 0)
            return -ENOMEM;
    weft__plan_place_mappings(node);
    node->plan.pdos = node->pdos;
    return 0;
}

/* A 0 that was read from a device is its vendor or product, and not a gap in its EDS. */
static void plan_identity(struct planned_node *node)
{
    const struct weft_node_config *config = node->plan.config;
    weft__plan_identity(node);
    if (!config->revision_number.set)
        node->plan.identity[WEFT_REVISION_NUMBER] = 0;
    for (uint8_t sub = WEFT_VENDOR_ID; sub <= WEFT_PRODUCT_CODE; sub++) {
        const struct weft_entry *entry = weft_dict_find(config->dict, WEFT_INDEX_IDENTITY, sub);
        if (entry && entry->value.present && !node->plan.identity[sub])
            node->plan.expected_zeros |= (uint8_t)(1U << sub);
    }
}

struct verbatim_node {
    struct planned_node node; /* First, so that freeing it frees both. */
    struct weft_node_config config;
};

static int fill(struct weft_plan *plan, const struct weft_node_config *given)
{
    struct verbatim_node *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(plan->error);
    made->config = (struct weft_node_config){
        .name = given->name,
        .id = given->id,
        .dict = given->dict,
        .revision_number = given->revision_number,
        .serial_number = given->serial_number,
        .sdo_timeout_ms = given->sdo_timeout_ms,
        .excepted = given->excepted,
        .excepted_count = given->excepted_count,
        .included = given->included,
        .included_count = given->included_count,
    };
    struct planned_node *node = plan->nodes[given->id] = &made->node;
    node->plan.config = &made->config;
    node->plan.verbatim = true;
    plan_identity(node);
    return add_pdos(node) < 0 ? WEFT_NO_MEMORY(plan->error) : weft__plan_parameters(plan, node);
}

int weft_plan_open_verbatim(const struct weft_node_config *node, struct weft_plan **plan,
                            struct weft_error *error)
{
    static const struct weft_bus_config no_bus;
    *plan = NULL;
    if (!node || !node->dict || !node->id || node->id > WEFT_MAX_NODE_ID)
        return WEFT_FAIL(error, -EINVAL, "a plan needs a dictionary and a node-ID from 1 to 127");
    int result = weft_plan_open(&no_bus, plan, error);
    if (!result)
        result = fill(*plan, node);
    if (result) {
        weft_plan_close(*plan);
        *plan = NULL;
    }
    return result;
}
