/*
 * Amends a node's configuration with what its axes need, as if the file had said it: PDOs for the
 * objects that the file does not map, and the period of the cyclic modes.
 */
#include <math.h>

#include <weft/alloc.h>

#include "canopen/config/plan_axes.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/drive.h"

enum { LOWEST_EXPONENT = -6, MILLISECONDS = -3 };

static struct weft_object object_of(const struct weft_axis_config *axis, unsigned index)
{
    return (struct weft_object){weft__drive_index(index, axis->channel), 0};
}

static const struct weft_entry *entry_of(const struct amendment *amendment,
                                         struct weft_object object)
{
    return weft_dict_find(amendment->config.dict, object.index, object.sub);
}

/* Maps an object that the axis cannot do without, or says why that is not possible. */
static bool demand(struct amendment *amendment, const struct weft_axis_config *axis,
                   struct weft_object object, bool input, const char *name, struct weft_error *why)
{
    if (weft__amend_mapping(amendment, axis->channel, object, input))
        return true;
    const struct weft_entry *entry = entry_of(amendment, object);
    const char *refusal = entry ? weft__pdo_refusal(entry, input) : "is not in its EDS";
    weft_error_set(why, "%04X:%02X (%s), which %s", object.index, object.sub, name,
                   refusal ? refusal
                   : input ? "fits into none of the TPDOs that can be set up"
                           : "fits into none of the RPDOs that can be set up");
    return false;
}

static const char *target_name(int mode)
{
    if (weft__mode_in(mode, POSITION_MODES))
        return mode == WEFT_MODE_IP ? "interpolation data" : "target position";
    return weft__mode_in(mode, VELOCITY_MODES) ? "target velocity" : "target torque";
}

static bool demand_mode(struct amendment *amendment, const struct weft_axis_config *axis, int mode,
                        struct weft_error *why)
{
    return demand(amendment, axis, object_of(axis, WEFT_402_CONTROLWORD), false, "controlword",
                  why) &&
           demand(amendment, axis, object_of(axis, WEFT_402_STATUSWORD), true, "statusword", why) &&
           demand(amendment, axis, weft__axis_target(axis, mode), false, target_name(mode), why) &&
           (!weft__mode_in(mode, POSITION_MODES) ||
            demand(amendment, axis, object_of(axis, WEFT_402_POSITION), true,
                   "position actual value", why));
}

/* Without a `mode`: the one that `sdo` sets, else the first whose target the file or the EDS has.
 */
static enum weft_402_mode first_mode(const struct amendment *amendment,
                                     const struct weft_axis_config *axis)
{
    static const enum weft_402_mode order[] = {WEFT_MODE_PP, WEFT_MODE_IP, WEFT_MODE_PV,
                                               WEFT_MODE_VL, WEFT_MODE_TQ};
    const struct weft_write *write =
        weft__plan_write(&amendment->config, object_of(axis, WEFT_402_MODE).index, 0);
    if (axis->mode)
        return axis->mode;
    if (write && write->size && weft__mode_in(write->data[0], TARGET_MODES))
        return write->data[0];
    for (unsigned pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
            struct weft_object target = weft__axis_target(axis, order[i]);
            if (pass ? !weft__pdo_refusal(entry_of(amendment, target), false)
                     : weft__amendment_maps(amendment, target, false))
                return order[i];
        }
    }
    return WEFT_MODE_PP;
}

static bool is_sound(const struct weft_axis_config *axis)
{
    const double reals[] = {
        axis->position.to_drive,   axis->position.from_drive, axis->velocity.to_drive,
        axis->velocity.from_drive, axis->torque.to_drive,     axis->torque.from_drive,
        axis->offset_to_drive,     axis->offset_from_drive,   sqrt(axis->speed),
        sqrt(axis->acceleration),  sqrt(axis->max_speed),     sqrt(axis->homing_skew)};
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++) {
        if (!isfinite(reals[i]))
            return false;
    }
    return axis->channel < WEFT_402_MAX_AXES && axis->following_error >= 0 &&
           (!axis->mode || weft__mode_in(axis->mode, TARGET_MODES)) &&
           (!axis->switching_state || (axis->switching_state >= WEFT_SWITCHING_DISABLED &&
                                       axis->switching_state <= WEFT_SWITCHING_ENABLED));
}

static bool plan_needs(const struct weft_plan *plan, struct amendment *amendment,
                       struct weft_axis_plan *axis, struct weft_error *why)
{
    const struct weft_axis_config *config = axis->config;
    if (!plan->config->master.sync_period_us)
        return WEFT_FAIL(why, false, "needs the master's sync_period");
    axis->mode = first_mode(amendment, config);
    axis->modes = (config->modes | weft_402_mode_bit(axis->mode)) & TARGET_MODES;
    for (int mode = WEFT_MODE_PP; mode <= WEFT_MODE_CST; mode++) {
        struct weft_error missing;
        if (weft__mode_in(mode, axis->modes) && !demand_mode(amendment, config, mode, &missing))
            return WEFT_FAIL(why, false, "needs for mode %s the object %s", weft_mode_name(mode),
                             missing.message);
    }
    return true;
}

/* The rest is mapped as far as there is room, the most useful first. Errands serve 6060 and 6061.
 */
static void plan_wishes(struct amendment *amendment, size_t axis_count)
{
    static const struct {
        uint16_t index;
        bool input;
        uint32_t modes;
    } wishes[] = {
        {WEFT_402_POSITION, true, TARGET_MODES},
        {WEFT_402_MODE, false, TARGET_MODES},
        {WEFT_402_MODE_DISPLAY, true, TARGET_MODES},
        {WEFT_402_VELOCITY, true, MODE_BIT(PV) | MODE_BIT(CSV)},
        {WEFT_402_VL_ACTUAL, true, MODE_BIT(VL)},
        {WEFT_402_TORQUE, true, TORQUE_MODES},
    };
    for (size_t i = 0; i < sizeof wishes / sizeof *wishes; i++) {
        for (const struct weft_axis_plan *axis = amendment->axes;
             axis < amendment->axes + axis_count; axis++) {
            if (axis->modes & wishes[i].modes)
                weft__amend_mapping(amendment, axis->config->channel,
                                    object_of(axis->config, wishes[i].index), wishes[i].input);
        }
    }
}

static void add_write(struct amendment *amendment, const struct weft_entry *entry, int value)
{
    if (!weft__is_writable(entry) || !entry->size || amendment->config.skip_boot)
        return;
    size_t slot = amendment->config.write_count++;
    uint8_t *data = amendment->write_data[amendment->added_writes++];
    weft__store(data, entry->size, (uint64_t)value);
    amendment->writes[slot] = (struct weft_write){entry->index, entry->sub, data, entry->size};
}

static bool allows(const struct weft_entry *entry, int value, uint8_t node_id)
{
    uint64_t raw = (uint64_t)value & weft__mask(entry->size * 8U);
    return weft__is_writable(entry) ? !weft__beyond_limits(entry, raw, node_id)
                                    : (uint8_t)entry->initial.raw == (uint8_t)value;
}

/* Milliseconds come first, since some drives know nothing else. */
static bool write_period(struct amendment *amendment, const struct weft_entry *units,
                         const struct weft_entry *exponent, uint32_t period_us)
{
    static const int exponents[] = {MILLISECONDS, -4, -5, LOWEST_EXPONENT, -2, -1, 0};
    for (size_t i = 0; i < sizeof exponents / sizeof *exponents; i++) {
        uint32_t unit_us = (uint32_t)lround(pow(10, exponents[i] - LOWEST_EXPONENT));
        uint32_t count = period_us / unit_us;
        if (period_us % unit_us || count > UINT8_MAX ||
            !allows(units, (int)count, amendment->config.id) ||
            !allows(exponent, exponents[i], amendment->config.id))
            continue;
        add_write(amendment, units, (int)count);
        add_write(amendment, exponent, exponents[i]);
        return true;
    }
    return false;
}

/* Sets `timed` if the drive knows the period, or has no need to. */
static int plan_period(struct weft_plan *plan, struct amendment *amendment,
                       const struct weft_axis_plan *axis, bool *timed)
{
    const struct weft_node_config *node = &amendment->config;
    uint16_t index = object_of(axis->config, WEFT_402_PERIOD).index;
    const struct weft_entry *units = weft_dict_find(node->dict, index, 1);
    const struct weft_entry *exponent = weft_dict_find(node->dict, index, 2);
    uint32_t period_us = plan->config->master.sync_period_us;
    bool given = weft__plan_write(node, index, 1) || weft__plan_write(node, index, 2);
    *timed = !units || !exponent || given || axis->modes & CYCLIC_MODES;
    if (!units || !exponent || !(axis->modes & CYCLIC_MODES))
        return 0;
    if (!given && !write_period(amendment, units, exponent, period_us))
        return PLAN_MISTAKE(plan, node, 0,
                            "its axis needs for a cyclic mode the object %04X, which by its EDS "
                            "cannot hold a sync_period of %u us",
                            index, period_us);
    double written_us = weft__plan_value(node, index, 1, UNSET) *
                        pow(10, (int8_t)weft__plan_value(node, index, 2, UNSET) - LOWEST_EXPONENT);
    if (given && fabs(written_us - period_us) > 0.5)
        weft__plan_warn(
            plan, node, 0,
            "%04X is written as %.0f us, but sync_period is %u us; leave it out, and it "
            "is written to match",
            index, written_us, period_us);
    return 0;
}

/* Besides those that were asked for, an axis has every mode whose objects happen to be mapped. */
static int plan_modes(struct weft_plan *plan, struct amendment *amendment,
                      struct weft_axis_plan *axis)
{
    const struct weft_axis_config *config = axis->config;
    bool timed;
    int result = plan_period(plan, amendment, axis, &timed);
    if (!weft__is_writable(entry_of(amendment, object_of(config, WEFT_402_MODE))))
        return result;
    bool located = weft__amendment_maps(amendment, object_of(config, WEFT_402_POSITION), true);
    uint32_t possible =
        TARGET_MODES & ~(timed ? 0U : CYCLIC_MODES) & ~(located ? 0U : POSITION_MODES);
    for (int mode = WEFT_MODE_PP; mode <= WEFT_MODE_CST; mode++) {
        if (weft__amendment_maps(amendment, weft__axis_target(config, mode), false))
            axis->modes |= weft_402_mode_bit(mode) & possible;
    }
    axis->modes |= MODE_BIT(HM);
    return result;
}

static void check_connection_option(struct weft_plan *plan, const struct amendment *amendment,
                                    const struct weft_axis_config *axis)
{
    const struct weft_node_config *node = &amendment->config;
    struct weft_object object = object_of(axis, WEFT_402_CONNECTION_OPTION);
    if (!entry_of(amendment, object))
        weft__plan_warn(plan, node, 0,
                        "its EDS has no 6007, so check in its manual that the drive stops when it "
                        "loses the master");
    else if (!weft__plan_value(node, object.index, 0, UNSET) &&
             (weft__plan_write(node, object.index, 0) ||
              !weft__plan_writable(node, object.index, 0)))
        weft__plan_warn(plan, node, 0,
                        "6007 is 0, so the drive does not stop when it loses the master; set it "
                        "under sdo");
}

static int plan_each(struct weft_plan *plan, struct planned_node *node)
{
    struct amendment *amendment = node->amendment;
    const struct weft_node_config *config = &amendment->config;
    unsigned channels = 0;
    for (const struct weft_axis_config *axis = config->axes;
         axis < config->axes + config->axis_count; axis++) {
        if (!is_sound(axis) || channels >> axis->channel & 1)
            return PLAN_MISTAKE(plan, config, 0,
                                "its axes need channels of their own, modes with a target, and "
                                "finite scales and limits");
        channels |= 1U << axis->channel;
        struct weft_axis_plan *planned = &amendment->axes[node->plan.axis_count];
        struct weft_error why;
        planned->config = axis;
        if (plan_needs(plan, amendment, planned, &why))
            node->plan.axis_count++;
        else if (!axis->optional)
            return PLAN_MISTAKE(plan, config, 0, "its axis %s", why.message);
        else
            weft__plan_warn(plan, config, 0, "is no axis: that %s", why.message);
    }
    return 0;
}

int weft__plan_axes(struct weft_plan *plan, struct planned_node *node)
{
    const struct weft_node_config *config = node->plan.config;
    if (!config->axis_count)
        return 0;
    struct amendment *amendment = node->amendment = weft__amendment_open(config);
    if (!amendment)
        return WEFT_NO_MEMORY(plan->error);
    int result = plan_each(plan, node);
    if (result || !node->plan.axis_count)
        return result;
    plan_wishes(amendment, node->plan.axis_count);
    for (size_t i = 0; !result && i < node->plan.axis_count; i++) {
        result = plan_modes(plan, amendment, &amendment->axes[i]);
        check_connection_option(plan, amendment, amendment->axes[i].config);
    }
    weft__amendment_finish(amendment, node->plan.axis_count);
    node->plan.axes = amendment->axes;
    node->plan.config = &amendment->config;
    return result;
}
