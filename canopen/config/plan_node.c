/* A node's identity and SYNC, and the checks of what is written to it. */
#include "canopen/config/planner.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/crc.h"

const struct weft_write *weft__plan_write(const struct weft_node_config *node, uint16_t index,
                                          uint8_t sub)
{
    for (size_t i = node->write_count; i-- > 0;)
        if (node->writes[i].index == index && node->writes[i].sub == sub)
            return &node->writes[i];
    return NULL;
}

uint32_t weft__plan_value(const struct weft_node_config *node, uint16_t index, uint8_t sub,
                          struct weft_setting setting)
{
    const struct weft_write *write = weft__plan_write(node, index, sub);
    if (write && write->size && write->size <= sizeof(uint32_t))
        return (uint32_t)weft__load(write->data, write->size);
    return setting.set
               ? setting.value
               : (uint32_t)weft__plan_described(node, weft_dict_find(node->dict, index, sub));
}

bool weft__plan_writable(const struct weft_node_config *node, uint16_t index, uint8_t sub)
{
    return weft__is_writable(weft_dict_find(node->dict, index, sub)) && !node->skip_boot;
}

static int check_writes(struct weft_plan *plan, const struct weft_node_config *node)
{
    if (node->write_count > MAX_WRITES)
        return PLAN_MISTAKE(plan, node, 0, "it has %zu values to be written, and the most is %d",
                            node->write_count, MAX_WRITES);
    for (size_t i = 0; i < node->write_count; i++) {
        const struct weft_write *write = &node->writes[i];
        const struct weft_entry *entry = weft_dict_find(node->dict, write->index, write->sub);
        if (!entry)
            return PLAN_MISTAKE(plan, node, 0, "%04X:%02X is to be written but is not in its EDS",
                                write->index, write->sub);
        if (entry->size && entry->size != write->size)
            return PLAN_MISTAKE(plan, node, 0,
                                "%04X:%02X holds %u bytes, not the %zu to be written", write->index,
                                write->sub, entry->size, write->size);
        if (!weft__is_writable(entry) && !node->skip_boot)
            weft__plan_warn(plan, node, 0, "%04X:%02X is to be written but its EDS says read-only",
                            write->index, write->sub);
    }
    if (node->write_count && node->skip_boot)
        weft__plan_warn(plan, node, 0, "with boot: false, none of its values are written");
    return 0;
}

bool weft__plan_supports(struct weft_plan *plan, const struct weft_node_config *node,
                         const char *key, uint16_t index, uint8_t sub)
{
    if (weft_dict_find(node->dict, index, sub))
        return true;
    weft__plan_warn(plan, node, 0, "%s needs %04X:%02X, which is not in its EDS", key, index, sub);
    return false;
}

static void check_boot_objects(struct weft_plan *plan, const struct weft_node_config *node)
{
    if (node->restore_sub)
        weft__plan_supports(plan, node, "restore_configuration", WEFT_INDEX_RESTORE,
                            node->restore_sub);
    if (node->software_version)
        weft__plan_supports(plan, node, "software_version", WEFT_INDEX_PROGRAM_ID, 1);
    if (node->configuration_date || node->configuration_time)
        weft__plan_supports(plan, node, "configuration_date", WEFT_INDEX_CONFIGURATION_STAMP, 1);
}

/*
 * Only a restore of the defaults undoes a write that has been taken out of the list, and the node
 * cannot be asked for what is no longer named. So the stamp has to change with the list.
 */
static uint32_t stamp_time(const struct weft_node_config *node)
{
    uint16_t checksum = 0;
    for (size_t i = 0; node->restore_sub && i < node->write_count; i++) {
        const struct weft_write *write = &node->writes[i];
        const uint8_t object[] = {(uint8_t)write->index, (uint8_t)(write->index >> 8), write->sub};
        checksum = weft__crc16(checksum, object, sizeof object);
    }
    return node->configuration_time + checksum;
}

void weft__plan_identity(struct planned_node *node)
{
    const struct weft_node_config *config = node->plan.config;
    uint32_t *identity = node->plan.identity;
    identity[WEFT_DEVICE_TYPE] = (uint32_t)weft__plan_described(
        config, weft_dict_find(config->dict, WEFT_INDEX_DEVICE_TYPE, 0));
    /* A DCF's serial number is that of the unit that it was read from, which no spare has. */
    for (unsigned sub = WEFT_VENDOR_ID; sub < WEFT_SERIAL_NUMBER; sub++)
        identity[sub] = (uint32_t)weft__plan_described(
            config, weft_dict_find(config->dict, WEFT_INDEX_IDENTITY, (uint8_t)sub));
    if (config->revision_number.set)
        identity[WEFT_REVISION_NUMBER] = config->revision_number.value;
    if (config->serial_number.set)
        identity[WEFT_SERIAL_NUMBER] = config->serial_number.value;
}

void weft__plan_add_setting(struct planned_node *node, const struct weft_entry *entry,
                            uint32_t value)
{
    if (node->plan.config->skip_boot || !weft__is_writable(entry))
        return;
    size_t slot = node->plan.setting_count++;
    size_t size = entry->size < sizeof value ? entry->size : sizeof value;
    weft__store(node->setting_data[slot], size, value);
    node->settings[slot] =
        (struct weft_write){entry->index, entry->sub, node->setting_data[slot], size};
    node->plan.settings = node->settings;
}

static bool sync_is_produced(const struct weft_plan *plan)
{
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        if (plan->nodes[id] && plan->nodes[id]->produces_sync)
            return true;
    return plan->config->master.sync_period_us;
}

/* Some devices come as SYNC producers, or expect a counter that the master does not send. */
static int plan_sync(struct weft_plan *plan, struct planned_node *node)
{
    const struct weft_node_config *config = node->plan.config;
    const struct weft_master_config *master = &plan->config->master;
    if (master->sync_period_us && weft_dict_find(config->dict, WEFT_INDEX_SYNC_OVERFLOW, 0) &&
        !weft__plan_value(config, WEFT_INDEX_SYNC_OVERFLOW, 0, UNSET) != !master->sync_overflow)
        weft__plan_warn(plan, config, 0,
                        "1019 and the master's sync_overflow disagree on whether SYNC has a "
                        "counter; change one");
    uint32_t cob_id = weft__plan_value(config, WEFT_INDEX_SYNC_COB_ID, 0, UNSET);
    if ((cob_id & ~WEFT_COB_INVALID) != (WEFT_COB_BIT_30 | WEFT_COB_SYNC) ||
        !weft__plan_value(config, WEFT_INDEX_SYNC_PERIOD, 0, UNSET))
        return 0;
    node->produces_sync = !sync_is_produced(plan);
    if (node->produces_sync)
        return 0;
    if (!weft__plan_writable(config, WEFT_INDEX_SYNC_COB_ID, 0) ||
        weft__plan_write(config, WEFT_INDEX_SYNC_COB_ID, 0))
        return PLAN_MISTAKE(plan, config, 0,
                            "two transmitters on identifier 0x080: it produces SYNC too; clear bit "
                            "30 of its 1005, or leave out the master's sync_period");
    weft__plan_add_setting(node, weft_dict_find(config->dict, WEFT_INDEX_SYNC_COB_ID, 0),
                           cob_id & ~WEFT_COB_BIT_30);
    weft__plan_warn(plan, config, 0,
                    "its EDS makes it a second SYNC producer, so bit 30 of 1005 is cleared");
    return 0;
}

int weft__plan_node(struct weft_plan *plan, struct planned_node *node)
{
    weft__plan_identity(node);
    node->plan.stamp_time = stamp_time(node->plan.config);
    check_boot_objects(plan, node->plan.config);
    if (node->plan.config->software && !node->plan.config->software_size)
        return PLAN_MISTAKE(plan, node->plan.config, 0, "its software_file is empty");
    int result = check_writes(plan, node->plan.config);
    return result ? result : plan_sync(plan, node);
}
