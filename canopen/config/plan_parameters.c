/* A DCF's ParameterValues: what each means for this node-ID, and whether it is written. */
#include <weft/alloc.h>

#include "canopen/config/planner.h"
#include "canopen/dictionary/roles.h"
#include "canopen/wire/bytes.h"

enum { NODE_ID_MASK = 0x7F, LAST_PREDEFINED_PDO = 0x57F, SUB_RESERVED = 4 };

/* Whether a DCF's plain number is what its default, which has $NODEID, gives for the DCF's node. */
static bool is_resolved_default(const struct weft_entry *entry, uint8_t own_id)
{
    uint64_t mask = entry->type == WEFT_U32 ? WEFT_COB_IDENTIFIER : UINT64_MAX;
    return entry->default_value.plus_node_id &&
           !((weft_constant_raw(&entry->default_value, own_id) ^ entry->value.raw) & mask);
}

/* Whether a COB-ID is a predefined one of the DCF's own node, whose ID is 0 if it is not known. */
static bool is_predefined(const struct weft_entry *entry, uint8_t own_id)
{
    uint32_t identifier = (uint32_t)entry->value.raw & WEFT_COB_IDENTIFIER;
    uint32_t base = identifier & ~(uint32_t)NODE_ID_MASK;
    if (identifier == base || (own_id && identifier - base != own_id))
        return false;
    if (entry->index == WEFT_INDEX_EMCY_COB_ID)
        return base == WEFT_COB_EMCY;
    if (!weft__is_pdo_communication(entry->index) || entry->sub != WEFT_SUB_COB_ID)
        return false;
    /* Without the DCF's node-ID, only the PDO's own range tells. With it, that of any PDO does. */
    return own_id ? base >= WEFT_COB_TPDO && base <= LAST_PREDEFINED_PDO
                  : base && base == weft__predefined_identifier(entry->index, 0);
}

/* The node-ID that has been added to a plain number of a DCF, or 0 if the number is for any node.
 */
static uint8_t node_id_within(const struct weft_dict_info *info, const struct weft_entry *entry)
{
    uint8_t own_id = info->node_id <= WEFT_MAX_NODE_ID ? info->node_id : 0;
    if (!entry->value.present || entry->value.plus_node_id)
        return 0;
    if (own_id && is_resolved_default(entry, own_id))
        return own_id;
    bool may_follow = info->commissioned || entry->index == WEFT_INDEX_EMCY_COB_ID;
    return may_follow && is_predefined(entry, own_id) ? (uint8_t)(entry->value.raw & NODE_ID_MASK)
                                                      : 0;
}

/* What the file gives an entry of fixed size, as it is for any node-ID. */
static struct weft_constant described(const struct weft_node_config *node,
                                      const struct weft_entry *entry)
{
    uint8_t old_id = node_id_within(weft_dict_info(node->dict), entry);
    struct weft_constant value = entry->initial;
    value.plus_node_id |= old_id > 0;
    value.raw -= old_id;
    return value;
}

static bool overflows(const struct weft_node_config *node, const struct weft_entry *entry)
{
    struct weft_constant value = described(node, entry);
    return value.plus_node_id && !weft_constant_applies(&value, entry->type, node->id);
}

uint64_t weft__plan_described(const struct weft_node_config *node, const struct weft_entry *entry)
{
    if (!entry || !entry->size || overflows(node, entry))
        return 0;
    struct weft_constant value = described(node, entry);
    return weft_constant_raw(&value, node->id);
}

static bool has_parameters(const struct weft_node_config *node)
{
    return weft_dict_info(node->dict)->commissioned && !node->skip_parameters && !node->skip_boot;
}

static bool is_among(const struct weft_entry *entry, const struct weft_object *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].index == entry->index && list[i].sub == entry->sub)
            return true;
    return false;
}

static bool is_excepted(const struct weft_node_config *node, const struct weft_entry *entry)
{
    return is_among(entry, node->excepted, node->excepted_count);
}

/* The role of a vendor's entry is a guess, which the configuration may correct. */
static enum role role_in(const struct weft_node_config *node, const struct weft_entry *entry)
{
    bool is_vendors = entry->index >= WEFT_INDEX_MANUFACTURER && entry->index < WEFT_INDEX_PROFILE;
    return is_vendors && is_among(entry, node->included, node->included_count)
               ? ROLE_PARAMETER
               : weft__role_of(node->dict, entry);
}

bool weft__plan_dcf_orders(const struct weft_node_config *node, const struct weft_entry *entry)
{
    return has_parameters(node) && weft__is_writable(entry) && entry->value.present &&
           !(entry->flags & WEFT_REFUSE_DOWNLOAD) && !is_excepted(node, entry);
}

bool weft__plan_dcf_orders_pdo(const struct weft_node_config *node, uint16_t index)
{
    bool ordered = false;
    const uint16_t indices[] = {index, weft__mapping_of(index)};
    for (size_t i = 0; i < 2; i++) {
        const struct weft_dict_object *object = weft_dict_find_object(node->dict, indices[i]);
        for (size_t j = 0; object && j < object->entry_count; j++) {
            const struct weft_entry *entry = &object->entries[j];
            if (!entry->value.present || !weft__is_writable(entry))
                continue;
            if (!weft__plan_dcf_orders(node, entry))
                return false; /* A PDO is set up whole or not at all. */
            ordered = true;
        }
    }
    return ordered && !node->trust_pdos;
}

static bool has_default_mapping(const struct weft_dict *dict, const struct weft_pdo_plan *pdo)
{
    for (unsigned sub = 0; sub <= pdo->mapping_count; sub++) {
        const struct weft_entry *entry =
            weft_dict_find(dict, weft__mapping_of(pdo->index), (uint8_t)sub);
        if (entry && entry->default_value.raw != entry->initial.raw)
            return false;
    }
    return true;
}

/*
 * Whether an RPDO makes the entry a setpoint. A restore cannot know if anybody sends an RPDO that
 * is mapped as it left the factory, so the drive's settings in such a one remain parameters.
 */
static bool is_received(const struct weft_node_plan *node, const struct weft_entry *entry)
{
    for (size_t i = 0; i < node->pdo_count && !weft_is_tpdo(node->pdos[i].index); i++) {
        const struct weft_pdo_plan *pdo = &node->pdos[i];
        if (!(pdo->cob_id & WEFT_COB_INVALID) && weft__pdo_maps(pdo, entry->index, entry->sub) &&
            !(node->verbatim && has_default_mapping(node->config->dict, pdo) &&
              weft__is_drive_setting(node->config->dict, entry)))
            return true;
    }
    return false;
}

enum effect weft__plan_effect(const struct weft_node_plan *node, const struct weft_write *write)
{
    const struct weft_entry *entry = weft_dict_find(node->config->dict, write->index, write->sub);
    enum role role = role_in(node->config, entry);
    if (role == ROLE_COMMAND)
        return EFFECT_COMMAND;
    return role == ROLE_SETPOINT || is_received(node, entry) || entry->access == WEFT_WO
               ? EFFECT_UNSEEN
               : EFFECT_KEPT;
}

static bool is_overridden(const struct weft_node_plan *node, const struct weft_entry *entry)
{
    const struct weft_node_config *config = node->config;
    for (size_t i = 0; i < node->setting_count; i++)
        if (node->settings[i].index == entry->index && node->settings[i].sub == entry->sub)
            return true;
    return weft__plan_write(config, entry->index, entry->sub) ||
           (entry->index == WEFT_INDEX_CONFIGURATION_STAMP &&
            (config->configuration_date || config->configuration_time));
}

/* What the set-up of a PDO writes to one of its entries. */
static struct weft_setting planned_in(const struct weft_pdo_plan *pdo,
                                      const struct weft_entry *entry)
{
    if (weft__is_pdo_mapping(entry->index)) {
        if (entry->sub > pdo->mapping_count)
            return UNSET;
        return (struct weft_setting){true, entry->sub ? pdo->mapping[entry->sub - 1]
                                                      : pdo->mapping_count};
    }
    switch (entry->sub) {
    case WEFT_SUB_COB_ID:
        return (struct weft_setting){true, pdo->cob_id};
    case WEFT_SUB_TRANSMISSION:
        return (struct weft_setting){true, pdo->transmission};
    case WEFT_SUB_INHIBIT:
        return pdo->inhibit_100us;
    case WEFT_SUB_EVENT_TIMER:
        return pdo->timer_ms;
    case WEFT_SUB_SYNC_START:
        return pdo->sync_start;
    default:
        return UNSET;
    }
}

static enum weft_parameter_use use_in_pdo(const struct weft_node_plan *node,
                                          const struct weft_entry *entry)
{
    uint64_t value = weft__plan_described(node->config, entry);
    for (size_t i = 0; i < node->pdo_count; i++) {
        const struct weft_pdo_plan *pdo = &node->pdos[i];
        if (pdo->index != (entry->index & ~WEFT_PDO_TO_MAPPING))
            continue;
        if (pdo->as_found && !weft__plan_dcf_orders_pdo(node->config, pdo->index))
            return WEFT_PARAMETER_EXCEPTED;
        struct weft_setting planned = planned_in(pdo, entry);
        if (pdo->cob_id & WEFT_COB_INVALID) /* Of such a PDO only bit 31 is written. */
            planned.set = entry->index == pdo->index && entry->sub == WEFT_SUB_COB_ID &&
                          value & WEFT_COB_INVALID;
        if (planned.set)
            return planned.value == value ? WEFT_PARAMETER_IN_PDO : WEFT_PARAMETER_OVERRIDDEN;
    }
    return WEFT_PARAMETER_UNUSED;
}

/* A restore sets a PDO up whether it is enabled or not. */
static enum weft_parameter_use use_in_verbatim_pdo(const struct weft_node_config *node,
                                                   const struct weft_entry *entry)
{
    uint16_t index = entry->index & (uint16_t)~WEFT_PDO_TO_MAPPING;
    bool is_mapping = weft__is_pdo_mapping(entry->index);
    uint32_t count = weft__plan_value(node, weft__mapping_of(index), 0, UNSET);
    if (is_mapping ? entry->sub > (count <= WEFT_PDO_BITS ? count : 0)
                   : !entry->sub || entry->sub == SUB_RESERVED)
        return WEFT_PARAMETER_UNUSED;
    if (!weft_dict_find(node->dict, index, WEFT_SUB_COB_ID) ||
        (!is_mapping && entry->sub > WEFT_SUB_SYNC_START))
        return WEFT_PARAMETER_WRITTEN;
    return weft__plan_dcf_orders(node, entry) && !weft__plan_dcf_orders_pdo(node, index)
               ? WEFT_PARAMETER_EXCEPTED
               : WEFT_PARAMETER_IN_PDO;
}

static enum weft_parameter_use use_of(const struct weft_node_plan *node,
                                      const struct weft_entry *entry)
{
    enum role role = role_in(node->config, entry);
    if (role == ROLE_IDENTITY)
        return WEFT_PARAMETER_IDENTITY;
    if (role == ROLE_PRESET && node->verbatim) /* Equal presets may have made unequal offsets. */
        return is_excepted(node->config, entry) ? WEFT_PARAMETER_EXCEPTED : WEFT_PARAMETER_PRESET;
    if (!weft__is_writable(entry))
        return WEFT_PARAMETER_READ_ONLY;
    if (is_overridden(node, entry))
        return WEFT_PARAMETER_OVERRIDDEN;
    if (is_excepted(node->config, entry))
        return WEFT_PARAMETER_EXCEPTED;
    if (role == ROLE_ADDRESS)
        return WEFT_PARAMETER_ADDRESS;
    if (role == ROLE_SETPOINT || is_received(node, entry))
        return WEFT_PARAMETER_SETPOINT;
    if (role == ROLE_MEASURED)
        return WEFT_PARAMETER_LIVE;
    if (role == ROLE_COMMAND || entry->access == WEFT_WO)
        return WEFT_PARAMETER_COMMAND;
    if (entry->flags & WEFT_REFUSE_DOWNLOAD)
        return WEFT_PARAMETER_REFUSED;
    if (entry->index == WEFT_INDEX_HEARTBEAT && node->reads_heartbeat)
        return WEFT_PARAMETER_SUPERVISION;
    if (weft__is_pdo_object(entry->index))
        return node->verbatim ? use_in_verbatim_pdo(node->config, entry) : use_in_pdo(node, entry);
    if (entry->index < WEFT_INDEX_DEVICE_TYPE) /* It describes a data type. */
        return WEFT_PARAMETER_UNUSED;
    if (role == ROLE_VENDOR_SETPOINT || role == ROLE_MAYBE_SETPOINT)
        return WEFT_PARAMETER_MAYBE_SETPOINT;
    return (role == ROLE_CALIBRATION || role == ROLE_PRESET) && !node->verbatim
               ? WEFT_PARAMETER_CALIBRATION
               : WEFT_PARAMETER_WRITTEN;
}

/* A DCF says nothing of an entry that has only a default, and an EDS says nothing else. */
static enum weft_parameter_use stated_use(const struct weft_node_plan *node,
                                          const struct weft_entry *entry)
{
    enum weft_parameter_use use = use_of(node, entry);
    bool is_dcf = weft_dict_info(node->config->dict)->commissioned;
    bool is_stated = is_dcf ? entry->value.present : entry->initial.present;
    return !is_stated && use <= WEFT_PARAMETER_CALIBRATION ? WEFT_PARAMETER_DEFAULT : use;
}

static bool is_listed(const struct weft_node_plan *node, const struct weft_entry *entry)
{
    return node->verbatim || (entry->value.present && has_parameters(node->config));
}

int weft__plan_parameters(struct weft_plan *plan, struct planned_node *node)
{
    const struct weft_node_config *config = node->plan.config;
    size_t entry_count;
    const struct weft_entry *entries = weft_dict_entries(config->dict, &entry_count);
    size_t count = 0;
    for (size_t i = 0; i < entry_count; i++)
        count += is_listed(&node->plan, &entries[i]);
    if (!count)
        return 0;
    /* The bytes of the numbers follow the list. */
    node->parameters = weft_alloc(count * (sizeof *node->parameters + sizeof(uint64_t)));
    if (!node->parameters)
        return WEFT_NO_MEMORY(plan->error);
    node->plan.parameters = node->parameters;
    uint8_t *bytes = (uint8_t *)(node->parameters + count);
    for (const struct weft_entry *entry = entries; entry < entries + entry_count; entry++) {
        if (!is_listed(&node->plan, entry))
            continue;
        enum weft_parameter_use use = stated_use(&node->plan, entry);
        if (use <= WEFT_PARAMETER_CALIBRATION && entry->size && overflows(config, entry))
            return WEFT_FAIL(
                plan->error, -ERANGE,
                "node %u: with this node-ID, its file's value for %04X:%02X does not fit %s; "
                "correct the file, or give the node a lower ID",
                config->id, entry->index, entry->sub, weft_type_info(entry->type)->name);
        struct weft_write value = {entry->index, entry->sub, entry->initial.present ? bytes : NULL,
                                   entry->size};
        weft__store(bytes, entry->size, weft__plan_described(config, entry));
        bytes += entry->size;
        if (!entry->size && entry->initial.size) {
            value.data = entry->initial.bytes;
            value.size = entry->initial.size;
        }
        node->parameters[node->plan.parameter_count++] = (struct weft_parameter){entry, value, use};
    }
    return 0;
}

const char *weft_parameter_use_name(enum weft_parameter_use use)
{
    static const char *const names[] = {
        [WEFT_PARAMETER_WRITTEN] = "written",
        [WEFT_PARAMETER_IN_PDO] = "pdo",
        [WEFT_PARAMETER_CALIBRATION] = "calibration",
        [WEFT_PARAMETER_IDENTITY] = "identity",
        [WEFT_PARAMETER_READ_ONLY] = "read-only",
        [WEFT_PARAMETER_COMMAND] = "command",
        [WEFT_PARAMETER_SETPOINT] = "setpoint",
        [WEFT_PARAMETER_ADDRESS] = "address",
        [WEFT_PARAMETER_REFUSED] = "obj-flags",
        [WEFT_PARAMETER_EXCEPTED] = "excepted",
        [WEFT_PARAMETER_OVERRIDDEN] = "overridden",
        [WEFT_PARAMETER_SUPERVISION] = "supervision",
        [WEFT_PARAMETER_UNUSED] = "unused",
        [WEFT_PARAMETER_LIVE] = "live",
        [WEFT_PARAMETER_DEFAULT] = "default",
        [WEFT_PARAMETER_MAYBE_SETPOINT] = "maybe-setpoint",
        [WEFT_PARAMETER_PRESET] = "preset",
    };
    return (size_t)use < sizeof names / sizeof *names ? names[use] : "";
}
