/* A copy of what a plan says of its nodes. It is made on the bus's strand, when the plan changes.
 */
#include <string.h>

#include <weft/indices.h>

#include "model.h"

enum { DRIVE_PROFILE = 402, PROFILE_MASK = 0xFFFF };

static void free_node(struct node_layout *node)
{
    if (!node)
        return;
    for (size_t i = 0; i < node->axis_count; i++)
        weft_free(node->axes[i].name);
    weft_dict_close(node->dict);
    weft_free(node->name);
    weft_free(node);
}

void weft__layout_free(struct layout *layout)
{
    for (unsigned id = 1; layout && id <= WEFT_MAX_NODE_ID; id++)
        free_node(layout->nodes[id]);
    weft_free(layout);
}

static bool copy_axes(struct node_layout *node, const struct weft_node_plan *plan)
{
    for (size_t i = 0; i < plan->axis_count && i < WEFT_402_MAX_AXES; i++) {
        const struct weft_axis_config *config = plan->axes[i].config;
        struct weft_scale scale = config->position;
        struct axis_layout *axis = &node->axes[node->axis_count++];
        *axis = (struct axis_layout){NULL, config->channel, scale.from_drive,
                                     config->offset_from_drive};
        if (axis->scale == 0)
            axis->scale = scale.to_drive != 0 ? 1 / scale.to_drive : 1;
        if (config->name && !(axis->name = weft__shown_text(config->name)))
            return false;
    }
    return true;
}

/* A drive that the network file does not call an axis has one for each statusword of its EDS. */
static void find_axes(struct node_layout *node)
{
    const struct weft_entry *type = weft_dict_find(node->dict, WEFT_INDEX_DEVICE_TYPE, 0);
    if (!type || (type->initial.raw & PROFILE_MASK) != DRIVE_PROFILE)
        return;
    for (uint8_t channel = 0; channel < WEFT_402_MAX_AXES; channel++) {
        uint16_t index = (uint16_t)(WEFT_402_STATUSWORD + channel * WEFT_402_AXIS_STEP);
        if (weft_dict_find(node->dict, index, 0))
            node->axes[node->axis_count++] = (struct axis_layout){.channel = channel, .scale = 1};
    }
}

static struct node_layout *copy_node(const struct weft_node_plan *plan)
{
    size_t words = 0;
    for (size_t i = 0; i < plan->pdo_count; i++)
        words += plan->pdos[i].mapping_count;
    struct node_layout *node =
        weft_alloc(sizeof *node + plan->pdo_count * sizeof *node->pdos + words * sizeof(uint32_t));
    if (!node)
        return NULL;
    uint32_t *mapping = (uint32_t *)(node->pdos + plan->pdo_count);
    for (const struct weft_pdo_plan *pdo = plan->pdos; node->pdo_count < plan->pdo_count; pdo++) {
        node->pdos[node->pdo_count++] =
            (struct pdo_layout){pdo->index, pdo->mapping_count, mapping};
        for (unsigned i = 0; i < pdo->mapping_count; i++)
            *mapping++ = pdo->mapping[i];
    }
    node->name = weft__shown_text(plan->config->name);
    node->dict = weft_dict_retain(plan->config->dict);
    node->mandatory = plan->config->mandatory;
    node->timeout_ms = plan->timeout_ms;
    memcpy(node->identity, plan->identity, sizeof node->identity);
    if (plan->axis_count == 0)
        find_axes(node);
    if (copy_axes(node, plan) && node->name)
        return node;
    free_node(node);
    return NULL;
}

struct layout *weft__layout_copy(const struct weft_plan *plan, uint64_t version)
{
    struct layout *layout = weft_alloc(sizeof *layout);
    if (!layout)
        return NULL;
    layout->version = version;
    for (uint8_t id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        const struct weft_node_plan *node = weft_plan_node(plan, id);
        if (node && !(layout->nodes[id] = copy_node(node))) {
            weft__layout_free(layout);
            return NULL;
        }
    }
    return layout;
}
