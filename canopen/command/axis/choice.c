#include "choice.h"

#include <stdlib.h>

#include <weft/plan.h>

#include "../command.h"

static void *copy_of(const void *items, size_t count, size_t size)
{
    void *copy = need(calloc(count + 1, size));
    return count ? memcpy(copy, items, count * size) : copy;
}

/* The mode that the axis begins in, or none if it cannot be planned. */
static enum weft_402_mode planned_mode(const struct weft_bus_config *bus,
                                       const struct weft_node_config *node,
                                       const struct weft_axis_config *axis)
{
    struct weft_bus_config alone = *bus;
    alone.nodes = node;
    alone.node_count = 1;
    struct weft_plan *plan;
    enum weft_402_mode mode = WEFT_MODE_NONE;
    if (weft_plan_open(&alone, &plan, NULL))
        return mode;
    const struct weft_node_plan *planned = weft_plan_node(plan, node->id);
    for (size_t i = 0; i < planned->axis_count; i++)
        mode = planned->axes[i].config == axis ? planned->axes[i].mode : mode;
    weft_plan_close(plan);
    return mode;
}

static int suit_mode(const struct weft_bus_config *bus, const struct weft_node_config *node,
                     struct weft_axis_config *axis, const enum weft_402_mode *modes)
{
    enum weft_402_mode own = planned_mode(bus, node, axis);
    for (const enum weft_402_mode *mode = modes; *mode; mode++) {
        if (*mode == own)
            return EXIT_DONE;
    }
    if (!*modes || !own)
        return EXIT_DONE;
    for (const enum weft_402_mode *mode = modes; *mode; mode++) {
        axis->mode = *mode;
        if (planned_mode(bus, node, axis)) {
            notice("%s node %u: using mode %s, since %s cannot do that", bus->name, node->id,
                   weft_mode_name(*mode), weft_mode_name(own));
            return EXIT_DONE;
        }
    }
    return fail(EXIT_USAGE, "%s node %u: mode %s cannot do that, and it cannot be set up for %s",
                bus->name, node->id, weft_mode_name(own), weft_mode_name(*modes));
}

#define FOR_EACH_NODE(bus, node, config)                                                           \
    for (const struct weft_bus_config *(bus) = (config)->buses;                                    \
         (bus) < (config)->buses + (config)->bus_count; (bus)++)                                   \
        for (const struct weft_node_config *(node) = (bus)->nodes;                                 \
             (node) < (bus)->nodes + (bus)->node_count; (node)++)

static void copy_config(struct weft_config *config)
{
    struct weft_bus_config *buses = copy_of(config->buses, config->bus_count, sizeof *buses);
    config->buses = buses;
    for (struct weft_bus_config *bus = buses; bus < buses + config->bus_count; bus++) {
        struct weft_node_config *nodes = copy_of(bus->nodes, bus->node_count, sizeof *nodes);
        bus->nodes = nodes;
        for (struct weft_node_config *node = nodes; node < nodes + bus->node_count; node++)
            node->axes = copy_of(node->axes, node->axis_count, sizeof *node->axes);
    }
}

static bool is_in(const struct weft_axis_config *axis, const char *group)
{
    return axis->group && strcmp(axis->group, group) == 0;
}

static bool is_a_side(const struct weft_config *config, const struct weft_axis_config *axis)
{
    if (!axis->group || axis->independent)
        return false;
    unsigned sides = 0;
    FOR_EACH_NODE (bus, node, config) {
        for (size_t i = 0; i < node->axis_count; i++)
            sides += is_in(&node->axes[i], axis->group) && !node->axes[i].independent;
    }
    return sides > 1;
}

int choice_open(struct choice *choice, const struct weft_config *config, const char *name,
                const enum weft_402_mode *modes)
{
    *choice = (struct choice){.config = *config};
    copy_config(&choice->config);
    unsigned matches = 0;
    FOR_EACH_NODE (bus, node, config) {
        for (size_t i = 0; i < node->axis_count; i++) {
            choice->is_group |= is_in(&node->axes[i], name);
            matches += weft_axis_matches(name, bus->name, node, &node->axes[i]);
        }
    }
    if (!choice->is_group && matches == 0)
        return fail(EXIT_USAGE, "there is no axis '%s'; a node becomes one by the key `axis`",
                    name);
    if (!choice->is_group && matches > 1)
        return fail(EXIT_USAGE, "'%s' fits %u axes; name one as BUS:NODE[.CHANNEL]", name, matches);
    int status = EXIT_DONE;
    FOR_EACH_NODE (bus, node, &choice->config) {
        for (size_t i = 0; !status && i < node->axis_count; i++) {
            struct weft_axis_config *axis = (struct weft_axis_config *)&node->axes[i];
            if (!(choice->is_group ? is_in(axis, name)
                                   : weft_axis_matches(name, bus->name, node, axis)))
                continue;
            if (*modes && !choice->is_group && is_a_side(config, axis))
                return fail(EXIT_USAGE,
                            "moving '%s' alone would rack a gantry; name its group '%s', or give "
                            "it independent: true",
                            name, axis->group);
            status = suit_mode(bus, node, axis, modes);
        }
    }
    return status;
}

void choice_close(struct choice *choice)
{
    FOR_EACH_NODE (bus, node, &choice->config)
        free((void *)node->axes);
    for (size_t i = 0; i < choice->config.bus_count; i++)
        free((void *)choice->config.buses[i].nodes);
    free((void *)choice->config.buses);
}
