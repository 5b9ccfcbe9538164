/* The names of axes and of their modes, and the object that each mode takes its target from. */
#include <stdio.h>
#include <string.h>

#include "canopen/config/planner.h"
#include "canopen/wire/drive.h"

const char *weft_mode_name(enum weft_402_mode mode)
{
    static const char *const names[] = {"",   "pp", "vl",  "pv",  "tq", "",
                                        "hm", "ip", "csp", "csv", "cst"};
    return (size_t)mode < sizeof names / sizeof *names ? names[mode] : "";
}

struct weft_object weft__axis_target(const struct weft_axis_config *axis, int mode)
{
    if (mode == WEFT_MODE_IP && axis->ip_target.index)
        return axis->ip_target;
    unsigned index = WEFT_402_TARGET_POSITION;
    if (mode == WEFT_MODE_IP || mode == WEFT_MODE_VL)
        index = mode == WEFT_MODE_IP ? WEFT_402_IP_DATA : WEFT_402_VL_TARGET;
    else if (weft__mode_in(mode, VELOCITY_MODES))
        index = WEFT_402_TARGET_VELOCITY;
    else if (weft__mode_in(mode, TORQUE_MODES))
        index = WEFT_402_TARGET_TORQUE;
    return (struct weft_object){weft__drive_index(index, axis->channel), mode == WEFT_MODE_IP};
}

/* Whether `name` is `node`, perhaps followed by the channel. */
static bool names_node(const char *name, const char *node, unsigned channel)
{
    size_t length = node ? strlen(node) : 0;
    if (!length || strncmp(name, node, length) != 0)
        return false;
    name += length;
    return !*name || (name[0] == '.' && name[1] == (char)('0' + channel) && !name[2]);
}

bool weft_axis_matches(const char *name, const char *bus, const struct weft_node_config *node,
                       const struct weft_axis_config *axis)
{
    size_t length = bus ? strlen(bus) : 0;
    if (length && strncmp(name, bus, length) == 0 && name[length] == ':')
        name += length + 1;
    char id[sizeof "255"] = "";
    if (*name >= '0' && *name <= '9')
        snprintf(id, sizeof id, "%u", node->id);
    return (axis->name && strcmp(name, axis->name) == 0) || names_node(name, id, axis->channel) ||
           names_node(name, node->name, axis->channel);
}
