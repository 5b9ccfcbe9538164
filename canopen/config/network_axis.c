/* The key `axis` of a node, and the keys with which ros2_canopen describes a CiA 402 drive. */
#include <math.h>
#include <string.h>

#include "canopen/config/section.h"
#include "canopen/wire/drive.h"

enum { ROS_SCALE = 1000, ROS_HOMING_TIMEOUT_MS = 10000, MAX_TIMEOUT_S = 86400 };
enum { SHORTEST_PERIOD_MS = 10, AXIS_BITS = 450 /* Three PDOs, and room for the rest. */ };

#define KEYS_OF struct weft_axis_config
static const struct key axis_keys[] = {
    KEY("mode"),
    KEY("modes"),
    KEY("name"),
    KEY("group"),
    KEY_NUMBER("channel", channel, WEFT_402_MAX_AXES - 1, NULL),
    KEY("counts_per_unit"),
    KEY("offset"),
    KEY("velocity_scale"),
    KEY("speed"),
    KEY("acceleration"),
    KEY("max_speed"),
    KEY("following_error"),
    KEY("switching_state"),
    KEY("ip_target"),
    KEY_NUMBER("homing_timeout", homing_timeout_ms, INT32_MAX, "ms"),
    KEY("homing_skew"),
    KEY_FLAG("independent", independent),
    KEY_FLAG("homed_by_bit_12", homed_by_bit_12),
    KEY_NUMBER("feedback_timeout", feedback_timeout_ms, INT32_MAX, "ms"),
    KEYS_END,
};
#undef KEYS_OF

enum range { ANY, NOT_ZERO, POSITIVE };

/* Leaves `value` alone if the section lacks the key. */
static void read_real(const struct section *section, const char *key, enum range range,
                      double *value)
{
    static const char *const demands[] = {"a number", "a number other than 0", "above 0"};
    const struct branch *branch = weft__section_find(section, key);
    if (!branch)
        return;
    *value = weft__real_of(section->loader, branch);
    if (!isfinite(*value) || (range >= NOT_ZERO && !isnormal(*value)) ||
        (range == POSITIVE && *value < 0))
        weft__loader_mistake(section->loader, branch->line, "%s must be %s, not '%.40s'", key,
                             demands[range], branch->value->text);
}

/* By its name or by its number. */
static enum weft_402_mode read_mode(struct loader *loader, const struct branch *branch)
{
    const char *text = weft__text_of(loader, branch);
    if (!text)
        return WEFT_MODE_NONE;
    uint32_t number = weft__is_number(branch) ? weft__number_of(loader, branch, 1, 10, NULL) : 0;
    for (uint32_t mode = WEFT_MODE_PP; mode <= WEFT_MODE_CST; mode++) {
        if (weft__mode_in((int)mode, TARGET_MODES) &&
            (mode == number || strcmp(text, weft_mode_name((enum weft_402_mode)mode)) == 0))
            return (enum weft_402_mode)mode;
    }
    weft__loader_mistake(loader, branch->line,
                         "a mode is pp, pv, vl, tq, ip, csp, csv or cst, not '%.40s'", text);
    return WEFT_MODE_NONE;
}

static void read_switching_state(const struct section *section, struct weft_axis_config *axis)
{
    static const char *const names[] = {"disabled", "ready", "switched-on", "enabled"};
    const struct branch *branch = weft__section_find(section, "switching_state");
    const char *text = weft__text_of(section->loader, branch);
    if (!text)
        return;
    for (unsigned state = WEFT_SWITCHING_DISABLED; state <= WEFT_SWITCHING_ENABLED; state++) {
        if (strcmp(text, names[state - WEFT_SWITCHING_DISABLED]) == 0 ||
            (*text == (char)('0' + state) && !text[1])) {
            axis->switching_state = state;
            return;
        }
    }
    (section->ros ? weft__loader_warn : weft__loader_mistake)(
        section->loader, branch->line,
        "switching_state is disabled, ready, switched-on or enabled, or 2 to 5, not '%.40s'", text);
}

static const char *read_name(const struct section *section, const char *key, const char *otherwise)
{
    const struct branch *branch = weft__section_find(section, key);
    const char *text = weft__text_of(section->loader, branch);
    return text ? weft__read_name(section->loader, text, branch->line) : otherwise;
}

static void read_ros_scales(const struct section *section, struct weft_axis_config *axis)
{
    read_real(section, "scale_pos_to_dev", NOT_ZERO, &axis->position.to_drive);
    read_real(section, "scale_pos_from_dev", NOT_ZERO, &axis->position.from_drive);
    read_real(section, "scale_vel_to_dev", NOT_ZERO, &axis->velocity.to_drive);
    read_real(section, "scale_vel_from_dev", NOT_ZERO, &axis->velocity.from_drive);
    read_real(section, "scale_eff_from_dev", NOT_ZERO, &axis->torque.from_drive);
    read_real(section, "offset_pos_to_dev", ANY, &axis->offset_to_drive);
    read_real(section, "offset_pos_from_dev", ANY, &axis->offset_from_drive);
}

/* The first of its modes is the one that the axis begins in. */
static struct weft_axis_config read_ros_axis(const struct section *node)
{
    static const char *const mode_keys[] = {"effort_mode", "velocity_mode", "position_mode"};
    struct weft_axis_config axis = {.position = {ROS_SCALE, 1.0 / ROS_SCALE},
                                    .velocity = {ROS_SCALE, 1.0 / ROS_SCALE},
                                    .torque = {1, 1.0 / ROS_SCALE},
                                    .optional = true};
    for (size_t i = 0; i < sizeof mode_keys / sizeof *mode_keys; i++) {
        const struct branch *branch = weft__section_find(node, mode_keys[i]);
        uint32_t mode = weft__number_of(node->loader, branch, 0, UINT8_MAX, NULL);
        if (weft__mode_in((int)mode, TARGET_MODES))
            axis.mode = (enum weft_402_mode)mode;
        axis.modes |= weft_402_mode_bit(axis.mode);
    }
    double timeout_s = ROS_HOMING_TIMEOUT_MS / 1e3;
    read_real(node, "homing_timeout_seconds", POSITIVE, &timeout_s);
    axis.homing_timeout_ms = (uint32_t)ceil(fmax(fmin(timeout_s, MAX_TIMEOUT_S), 0) * 1e3);
    read_ros_scales(node, &axis);
    read_switching_state(node, &axis);
    return axis;
}

static size_t read_ros_axes(const struct section *node, struct weft_axis_config *axes)
{
    struct loader *loader = node->loader;
    const struct branch *names = weft__items_of(loader, weft__section_find(node, "channel_names"));
    const struct branch *channels = weft__items_of(loader, weft__section_find(node, "channels"));
    size_t count = weft__number_of(loader, weft__section_find(node, "num_channels"), 1,
                                   WEFT_402_MAX_AXES, NULL);
    struct weft_axis_config common = read_ros_axis(node);
    for (unsigned channel = 0; channel < WEFT_402_MAX_AXES; channel++) {
        axes[channel] = common;
        axes[channel].channel = (uint8_t)channel;
        const char *name = weft__text_of(loader, names);
        if (names && name)
            axes[channel].name = weft__read_name(loader, name, names->line);
        struct section scales = weft__section(node, channels);
        read_ros_scales(&scales, &axes[channel]);
        names = names ? names->next : NULL;
        channels = channels ? channels->next : NULL;
    }
    return count ? count : 1;
}

static bool is_word(const struct branch *branch, const char *word)
{
    return branch->value->kind == TREE_SCALAR && strcmp(branch->value->text, word) == 0;
}

static void read_units(const struct section *section, struct weft_axis_config *axis)
{
    if (weft__section_find(section, "counts_per_unit"))
        axis->position = axis->velocity = (struct weft_scale){0};
    if (weft__section_find(section, "velocity_scale"))
        axis->velocity = (struct weft_scale){0};
    read_real(section, "counts_per_unit", NOT_ZERO, &axis->position.to_drive);
    read_real(section, "velocity_scale", NOT_ZERO, &axis->velocity.to_drive);
    if (axis->position.to_drive < 0 && weft__section_find(section, "velocity_scale"))
        axis->velocity.to_drive = -fabs(axis->velocity.to_drive);
    read_real(section, "offset", ANY, &axis->offset_from_drive);
    if (weft__section_find(section, "offset"))
        axis->offset_to_drive =
            -axis->offset_from_drive * (axis->position.to_drive != 0 ? axis->position.to_drive : 1);
    read_real(section, "speed", POSITIVE, &axis->speed);
    read_real(section, "acceleration", POSITIVE, &axis->acceleration);
    read_real(section, "max_speed", POSITIVE, &axis->max_speed);
    read_real(section, "homing_skew", POSITIVE, &axis->homing_skew);
    const struct branch *following = weft__section_find(section, "following_error");
    if (following && (is_word(following, "off") || is_word(following, "false")))
        axis->following_error = INFINITY;
    else
        read_real(section, "following_error", POSITIVE, &axis->following_error);
}

static void read_axis(const struct section *node, const struct branch *branch,
                      const struct weft_dict *dict, struct weft_axis_config *axis)
{
    struct loader *loader = node->loader;
    struct section section = weft__section(node, branch);
    section.ros = false;
    weft__section_read(&section, axis_keys, axis);
    axis->optional = false;
    if (weft__section_find(&section, "mode"))
        axis->mode = read_mode(loader, weft__section_find(&section, "mode"));
    for (const struct branch *item = weft__items_of(loader, weft__section_find(&section, "modes"));
         item; item = item->next)
        axis->modes |= weft_402_mode_bit(read_mode(loader, item));
    axis->name = read_name(&section, "name", axis->name);
    axis->group = read_name(&section, "group", NULL);
    read_units(&section, axis);
    read_switching_state(&section, axis);
    const struct branch *target = weft__section_find(&section, "ip_target");
    if (target)
        axis->ip_target = weft__read_object(&section, target, dict, OBJECT_MAPPED).at;
}

/* `axis` has one axis, or a list in the order of the channels. It amends ros2_canopen's keys. */
void weft__read_axes(const struct section *section, struct weft_node_config *node)
{
    struct loader *loader = section->loader;
    const struct branch *key = weft__section_find(section, "axis");
    const struct branch *driver = section->ros ? weft__section_find(section, "driver") : NULL;
    bool by_ros = driver && strstr(driver->value->text, "Cia402Driver");
    if (key ? is_word(key, "false") : !by_ros)
        return;
    struct weft_axis_config axes[WEFT_402_MAX_AXES] = {0};
    size_t count = by_ros ? read_ros_axes(section, axes) : 0;
    bool is_list = key && key->value->kind == TREE_LIST;
    size_t number = 0;
    for (const struct branch *item = is_list ? key->value->first : key; item;
         item = is_list ? item->next : NULL) {
        if (number == WEFT_402_MAX_AXES) {
            weft__loader_mistake(loader, item->line, "a node has at most %d axes",
                                 WEFT_402_MAX_AXES);
            return;
        }
        axes[number].channel = (uint8_t)number;
        read_axis(section, item, node->dict, &axes[number++]);
    }
    node->axis_count = count > number ? count : number;
    node->axes = weft__loader_copy(loader, axes, node->axis_count * sizeof *axes);
}

uint32_t weft__axes_period_us(const struct weft_bus_config *bus)
{
    uint32_t count = 0;
    for (size_t i = 0; bus->nodes && i < bus->node_count; i++) {
        for (size_t j = 0; bus->nodes[i].axes && j < bus->nodes[i].axis_count; j++)
            count += !bus->nodes[i].axes[j].optional;
    }
    uint32_t bits_per_ms = (bus->master.bit_rate ? bus->master.bit_rate : 1000000) / 1000;
    uint32_t periods = (count * AXIS_BITS + SHORTEST_PERIOD_MS * bits_per_ms - 1) /
                       (SHORTEST_PERIOD_MS * bits_per_ms);
    return periods * SHORTEST_PERIOD_MS * 1000;
}
