/* Gives a new axis its settings, and finds its objects in its node's PDOs. */
#include <stdio.h>

#include "canopen/config/planner.h"
#include "canopen/image/state.h"
#include "canopen/profiles/axis.h"

enum { DEFAULT_HOMING_TIMEOUT_MS = 60000, DEFAULT_FEEDBACK_TIMEOUT_MS = 100, LAG_CYCLES = 3 };

/* A variable stays empty if no PDO carries its object. */
static void look_up(const struct weft_axis *axis, struct weft_object object, struct weft_var *var,
                    bool input)
{
    char text[sizeof "6040:00"];
    snprintf(text, sizeof text, "%04X:%02X", object.index, object.sub);
    (input ? weft_view_input : weft_view_output)(axis->line->view, axis->node_id, text, var, NULL);
}

static void bind_objects(struct weft_axis *axis, const struct weft_dict *dict)
{
    static const uint16_t inputs[INPUTS] = {
        WEFT_402_STATUSWORD, WEFT_402_MODE_DISPLAY, WEFT_402_POSITION,  WEFT_402_VELOCITY,
        WEFT_402_VL_ACTUAL,  WEFT_402_TORQUE,       WEFT_402_ERROR_CODE};
    unsigned channel = axis->config.channel;
    struct weft_object outputs[OUTPUTS] = {
        [OUT_CONTROL] = {weft__drive_index(WEFT_402_CONTROLWORD, channel), 0},
        [OUT_MODE] = weft__item_object(ITEM_MODE, channel),
        [OUT_SPEED] = weft__item_object(ITEM_SPEED, channel),
        [OUT_ACCELERATION] = weft__item_object(ITEM_ACCELERATION, channel),
        [OUT_DECELERATION] = weft__item_object(ITEM_DECELERATION, channel),
    };
    for (int mode = WEFT_MODE_PP; mode <= WEFT_MODE_CST; mode++) {
        if (weft__mode_in(mode, TARGET_MODES))
            outputs[weft__target_of(mode)] = weft__axis_target(&axis->config, mode);
    }
    for (unsigned i = 0; i < INPUTS; i++)
        look_up(axis, (struct weft_object){weft__drive_index(inputs[i], channel), 0},
                &axis->inputs[i], true);
    for (unsigned i = 0; i < OUTPUTS; i++)
        look_up(axis, outputs[i], &axis->outputs[i], false);
    for (unsigned item = 0; item < ITEMS; item++) {
        struct weft_object object = weft__item_object(item, channel);
        const struct weft_entry *entry = weft_dict_find(dict, object.index, object.sub);
        axis->readable |= (unsigned)(entry && entry->access != WEFT_WO) << item;
        axis->writable |= (unsigned)weft__is_writable(entry) << item;
    }
}

/* In SYNCs, between two of the PDO that first carries the variable; 0 if that is not cyclic. */
static unsigned cycles_of(const struct image_node *node, const struct weft_var *var)
{
    if (!weft__is_mapped(var))
        return 0;
    const struct weft_pdo_plan *plan = var->is_input
                                           ? node->inputs[var->slot[0] - node->first_input].plan
                                           : node->outputs[var->slot[0] - node->first_output].plan;
    return weft__pdo_is_cyclic(plan->transmission) ? plan->transmission : 0;
}

static bool is_beside_status(const struct weft_axis *axis, enum axis_input input)
{
    return axis->inputs[input].places == 1 &&
           axis->inputs[input].slot[0] == axis->inputs[IN_STATUS].slot[0];
}

static void bind_timing(struct weft_axis *axis, const struct image_node *node)
{
    unsigned status = cycles_of(node, &axis->inputs[IN_STATUS]);
    unsigned slowest = 1;
    bool repeated = true;
    for (unsigned i = 0; i < INPUTS + OUTPUTS; i++) {
        const struct weft_var *var = i < INPUTS ? &axis->inputs[i] : &axis->outputs[i - INPUTS];
        slowest = cycles_of(node, var) > slowest ? cycles_of(node, var) : slowest;
        axis->cyclic |= (unsigned)(var->is_input && cycles_of(node, var)) << i;
        repeated &= !var->is_output || (var->places == 1 && cycles_of(node, var));
    }
    axis->period_ns = node->image->config->sync_period_us * WEFT_US;
    unsigned position = cycles_of(node, &axis->inputs[IN_POSITION]);
    axis->sample_ns = axis->period_ns * (position ? position : 1);
    axis->lag_ns = axis->period_ns * LAG_CYCLES * slowest;
    int64_t timeout_ms = axis->config.feedback_timeout_ms;
    int64_t least_ms = (timeout_ms ? axis->lag_ns / LAG_CYCLES : axis->lag_ns) / WEFT_MS;
    timeout_ms = timeout_ms ? timeout_ms : DEFAULT_FEEDBACK_TIMEOUT_MS;
    axis->config.feedback_timeout_ms = (uint32_t)(timeout_ms > least_ms ? timeout_ms : least_ms);
    axis->can_be_steady =
        repeated && status == 1 && is_beside_status(axis, IN_STATUS) &&
        is_beside_status(axis, IN_POSITION) && axis->inputs[IN_POSITION].mask == UINT32_MAX &&
        (is_beside_status(axis, IN_MODE) || !weft__is_mapped(&axis->inputs[IN_MODE]));
}

static void fill_in_scale(struct weft_scale *scale, double to_drive)
{
    scale->to_drive = scale->to_drive != 0 ? scale->to_drive : to_drive;
    scale->from_drive = scale->from_drive != 0 ? scale->from_drive : 1 / scale->to_drive;
}

static void take_config(struct weft_axis *axis, const struct weft_axis_config *given)
{
    struct weft_axis_config *config = &axis->config;
    *config = *given;
    config->name = config->group = NULL;
    axis->has_velocity_scale = given->velocity.to_drive != 0;
    fill_in_scale(&config->position, 1);
    fill_in_scale(&config->velocity, config->position.to_drive);
    fill_in_scale(&config->torque, config->position.to_drive < 0 ? -1 : 1);
    if (!config->homing_timeout_ms)
        config->homing_timeout_ms = DEFAULT_HOMING_TIMEOUT_MS;
    if (!config->switching_state)
        config->switching_state = WEFT_SWITCHING_ENABLED;
    axis->to_counts = config->position.to_drive;
    axis->from_counts = config->position.from_drive;
    axis->to_offset = config->offset_to_drive;
    axis->from_offset = config->offset_from_drive;
}

void weft__axis_bind(struct weft_axis *axis, const struct image_node *node,
                     const struct weft_axis_config *config)
{
    axis->boot = weft__view_known_boot(axis->line->view, axis->node_id);
    take_config(axis, config);
    bind_objects(axis, node->plan->config->dict);
    bind_timing(axis, node);
}
