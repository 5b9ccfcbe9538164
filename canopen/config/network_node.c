/* A node's section of the network file, with its PDOs and what is written to it. */
#include <string.h>
#include <strings.h>

#include "canopen/config/section.h"

enum { MAX_SUB_INDEX = 254, MAX_RESTORE_SUB = 127 };

#define KEYS_OF struct weft_node_config
static const struct key node_keys[] = {
    KEY("node_id"),
    KEY("dcf"),
    KEY("dcf_path"),
    KEY("modules"),
    KEY_SETTING("revision_number", revision_number, UINT32_MAX, NULL),
    KEY_SETTING("serial_number", serial_number, UINT32_MAX, NULL),
    KEY("time_cob_id"),
    KEY_SETTING("heartbeat_producer", heartbeat_ms, UINT16_MAX, "ms"),
    KEY_FLAG("heartbeat_consumer", monitors_master),
    KEY_MULTIPLIER("heartbeat_multiplier", heartbeat_multiplier),
    KEY_SETTING("retry_factor", retry_factor, UINT8_MAX, NULL),
    KEY_SETTING("guard_time", guard_time_ms, UINT16_MAX, "ms"),
    KEY_SETTING("life_time_factor", life_time_factor, UINT8_MAX, NULL),
    KEY("error_behavior"),
    KEY("rpdo"),
    KEY("tpdo"),
    KEY("rpdo_timing"),
    KEY_OPPOSITE("boot", skip_boot),
    KEY_OPPOSITE("start", manual_start),
    KEY_FLAG("mandatory", mandatory),
    KEY_FLAG("lss", lss),
    KEY_OPPOSITE("reset_communication", skip_reset),
    KEY("software_file"),
    KEY_NUMBER("software_version", software_version, UINT32_MAX, NULL),
    KEY("configuration_file"),
    KEY_NUMBER("configuration_date", configuration_date, UINT32_MAX, "days since 1984"),
    KEY_NUMBER("configuration_time", configuration_time, UINT32_MAX, "ms since midnight"),
    KEY_NUMBER("restore_configuration", restore_sub, MAX_RESTORE_SUB, NULL),
    KEY("sdo"),
    KEY("axis"),
    KEY("parameters"),
    KEY("behaviour"),
    KEY_NUMBER("sdo_timeout", sdo_timeout_ms, INT32_MAX, "ms"),
    KEYS_END,
};
#undef KEYS_OF

#define KEYS_OF struct weft_pdo_config
static const struct key pdo_keys[] = {
    KEY_OPPOSITE("enabled", disabled),
    KEY("cob_id"),
    KEY_SETTING("transmission", transmission, UINT8_MAX, NULL),
    KEY_SETTING("inhibit_time", inhibit_100us, UINT16_MAX, "units of 100 us"),
    KEY_SETTING("event_timer", event_timer_ms, UINT16_MAX, "ms"),
    KEY_SETTING("event_deadline", event_deadline_ms, UINT16_MAX, "ms"),
    KEY_SETTING("sync_start", sync_start, WEFT_PDO_SYNC_MAX, NULL),
    KEY("mapping"),
    KEYS_END,
};
#undef KEYS_OF

static void read_behaviour(const struct section *section, struct weft_node_config *node)
{
    const struct branch *branch = weft__section_find(section, "behaviour");
    const char *text = weft__text_of(section->loader, branch);
    node->no_behaviour = text && strcasecmp(text, "none") == 0;
    if (text && !node->no_behaviour && strcasecmp(text, "auto") != 0)
        weft__loader_mistake(section->loader, branch->line,
                             "behaviour must be auto or none, not '%.40s'", text);
}

static void read_pdo(const struct section *section, const struct weft_dict *dict,
                     struct weft_pdo_config *pdo)
{
    struct loader *loader = section->loader;
    weft__section_read(section, pdo_keys, pdo);
    pdo->origin = weft__loader_origin(loader, section->line);

    const struct branch *cob_id = weft__section_find(section, "cob_id");
    pdo->auto_cob_id = cob_id && strcasecmp(cob_id->value->text, "auto") == 0;
    if (cob_id && !pdo->auto_cob_id)
        pdo->cob_id = (struct weft_setting)WEFT_SET(
            weft__number_of(loader, cob_id, 0, UINT32_MAX, "decimal or 0x, or 'auto'"));

    const struct branch *list = weft__section_find(section, "mapping");
    struct weft_object *mapping =
        list ? weft__loader_take(loader, &loader->heap, list->value->count * sizeof *mapping)
             : NULL;
    pdo->mapping = mapping;
    for (const struct branch *item = weft__items_of(loader, list); item && mapping;
         item = item->next)
        mapping[pdo->mapping_count++] = weft__read_object(section, item, dict, OBJECT_MAPPED).at;
}

static const struct weft_pdo_config *read_pdos(const struct section *node, const char *key,
                                               const struct weft_dict *dict, size_t *count)
{
    struct loader *loader = node->loader;
    struct section all = weft__section(node, weft__section_find(node, key));
    *count = 0;
    if (!all.own)
        return NULL;
    struct weft_pdo_config *pdos =
        weft__loader_take(loader, &loader->heap, all.own->count * sizeof *pdos);
    if (!pdos)
        return NULL;
    FOR_EACH_KEY (branch, all.own) {
        struct section section = weft__section(&all, branch);
        pdos[*count].number = (uint16_t)weft__key_number(loader, branch, WEFT_PDO_COUNT);
        read_pdo(&section, dict, &pdos[(*count)++]);
    }
    return pdos;
}

/* For the keys that stand for one write. As in dcfgen, a device may lack the object. */
static void write_if_present(struct loader *loader, const struct branch *branch,
                             const struct weft_dict *dict, struct weft_object object,
                             struct writes *writes)
{
    const struct weft_entry *entry = weft_dict_find(dict, object.index, object.sub);
    if (entry)
        weft__loader_add_write(loader, writes, weft__write_of(loader, branch, entry));
    else
        weft__loader_warn(loader, branch->line,
                          "ignored, because %04X:%02X is not in the node's EDS", object.index,
                          object.sub);
}

/* For the optional keys that name a file or folder, whose default in dcfgen is "". */
static const struct branch *find_given(const struct section *section, const char *key)
{
    const struct branch *branch = weft__section_find(section, key);
    return branch && branch->value->kind == TREE_SCALAR && !*branch->value->text ? NULL : branch;
}

static const char *path_of(const struct section *section, const struct node_options *options,
                           const struct branch *branch)
{
    struct loader *loader = section->loader;
    const char *dcf_path = weft__text_of(loader, find_given(section, "dcf_path"));
    return weft__loader_find(loader, branch->line, weft__text_of(loader, branch),
                             dcf_path ? dcf_path : options->dcf_path);
}

/* The node's description, with the modules that it lists. The names last while the file is read. */
static struct weft_dict *read_dict(const struct section *section,
                                   const struct node_options *options)
{
    struct loader *loader = section->loader;
    const struct branch *dcf = weft__section_need(section, "dcf");
    const struct branch *list = weft__section_find(section, "modules");
    const char **names =
        list ? weft__loader_take(loader, &loader->heap, (list->value->count + 1) * sizeof *names)
             : NULL;
    size_t count = 0;
    for (const struct branch *item = weft__items_of(loader, list); item && names; item = item->next)
        names[count++] = weft__text_of(loader, item);
    if (!dcf)
        return NULL;
    return weft__loader_dict(loader, (list ? list : dcf)->line, path_of(section, options, dcf),
                             (struct module_names){names, count});
}

static void read_sdo(const struct section *node, const struct branch *item,
                     const struct weft_dict *dict, struct writes *writes)
{
    struct weft_object object = weft__read_object(node, item, dict, OBJECT_WRITTEN).at;
    const struct weft_entry *entry = weft_dict_find(dict, object.index, object.sub);
    struct section keys = weft__section(node, item);
    if (entry)
        weft__loader_add_write(
            node->loader, writes,
            weft__write_of(node->loader, weft__section_need(&keys, "value"), entry));
}

static void read_writes(const struct section *section, const struct node_options *options,
                        struct weft_node_config *node)
{
    struct loader *loader = section->loader;
    struct writes writes = {0};
    const struct branch *branch = weft__section_find(section, "time_cob_id");
    if (branch)
        write_if_present(loader, branch, node->dict,
                         (struct weft_object){WEFT_INDEX_TIME_COB_ID, 0}, &writes);

    struct section behavior = weft__section(section, weft__section_find(section, "error_behavior"));
    FOR_EACH_KEY (error_class, behavior.own) {
        uint8_t sub = (uint8_t)weft__key_number(loader, error_class, MAX_SUB_INDEX);
        write_if_present(loader, error_class, node->dict,
                         (struct weft_object){WEFT_INDEX_ERROR_BEHAVIOR, sub}, &writes);
    }

    branch = find_given(section, "configuration_file");
    if (branch)
        weft__loader_concise(loader, branch->line, path_of(section, options, branch), &writes);

    for (branch = weft__items_of(loader, weft__section_find(section, "sdo")); branch;
         branch = branch->next)
        read_sdo(section, branch, node->dict, &writes);
    node->writes = writes.items;
    node->write_count = writes.count;
}

static void read_software(const struct section *section, const struct node_options *options,
                          struct weft_node_config *node)
{
    const struct branch *branch = find_given(section, "software_file");
    if (!branch)
        return;
    struct bytes program =
        weft__loader_bytes(section->loader, branch->line, path_of(section, options, branch));
    node->software = program.data;
    node->software_size = program.size;
    if (!node->software_version)
        weft__loader_warn(section->loader, branch->line,
                          "software_file is never downloaded without a software_version");
}

/* An item without a sub-index stands for all entries of its object. NULL after a mistake. */
static const struct weft_entry *read_item(const struct section *keys, const struct branch *item,
                                          const struct weft_dict *dict, size_t *count)
{
    struct named_object object = weft__read_object(keys, item, dict, OBJECT_EXCEPTED);
    const struct weft_entry *entry = weft_dict_find(dict, object.at.index, object.at.sub);
    *count = entry != NULL;
    if (entry && !object.has_sub)
        *count = weft_dict_find_object(dict, entry->index)->entry_count;
    return entry;
}

static struct weft_object *read_entries(const struct section *keys, const char *key,
                                        const struct weft_dict *dict, size_t *listed)
{
    struct loader *loader = keys->loader;
    const struct branch *items = weft__items_of(loader, weft__section_find(keys, key));
    size_t total = 0;
    size_t count;
    for (const struct branch *item = items; item; item = item->next, total += count)
        read_item(keys, item, dict, &count);
    struct weft_object *list =
        total ? weft__loader_take(loader, &loader->heap, total * sizeof *list) : NULL;
    for (const struct branch *item = items; item && list; item = item->next) {
        const struct weft_entry *entry = read_item(keys, item, dict, &count);
        for (size_t i = 0; i < count; i++)
            list[(*listed)++] = (struct weft_object){entry[i].index, entry[i].sub};
    }
    return list;
}

static void read_parameters(const struct section *section, struct weft_node_config *node)
{
    static const struct key parameter_keys[] = {KEY("except"), KEY("include"), KEYS_END};
    struct loader *loader = section->loader;
    const struct branch *branch = weft__section_find(section, "parameters");
    if (branch && branch->value->kind != TREE_MAP) {
        node->skip_parameters = strcasecmp(branch->value->text, "ignore") == 0;
        if (!node->skip_parameters)
            weft__loader_mistake(
                loader, branch->line,
                "parameters must be 'ignore' or {except: [OBJECT, ...], include: [OBJECT, ...]}");
        return;
    }
    struct section keys = weft__section(section, branch);
    weft__section_read(&keys, parameter_keys, NULL);
    node->excepted = read_entries(&keys, "except", node->dict, &node->excepted_count);
    node->included = read_entries(&keys, "include", node->dict, &node->included_count);
}

static void add_ids(struct loader *loader, const struct branch *branch, bool *ids)
{
    const char *text = weft__text_of(loader, branch);
    struct weft_error cause;
    if (!text)
        return;
    if (!text[strspn(text, "0123456789")]) /* Refuses a number that could be octal. */
        weft__number_of(loader, branch, 1, WEFT_MAX_NODE_ID, NULL);
    weft__loader_check(loader, branch->line, weft_node_ids_parse(text, ids, &cause), &cause);
}

static bool is_unconfigured(const char *id)
{
    return strcmp(id, "255") == 0 || strcasecmp(id, "0xFF") == 0;
}

static void read_ids(const struct section *section, const struct weft_dict *dict, bool *ids)
{
    struct loader *loader = section->loader;
    const struct branch *branch = weft__section_find(section, "node_id");
    unsigned commissioned = weft_dict_info(dict)->node_id;
    if (!branch && commissioned && commissioned <= WEFT_MAX_NODE_ID) {
        ids[commissioned] = true;
    } else if (!branch) {
        weft__section_need(section, "node_id");
    } else if (branch->value->kind == TREE_LIST && branch->value->count) {
        for (const struct branch *item = branch->value->first; item; item = item->next)
            add_ids(loader, item, ids);
    } else if (is_unconfigured(branch->value->text)) {
        weft__loader_warn(loader, branch->line, "a node with node_id 255 is left out");
    } else {
        add_ids(loader, branch, ids);
    }
}

enum weft_rpdo_timing weft__read_rpdo_timing(const struct section *section)
{
    const struct branch *branch = weft__section_find(section, "rpdo_timing");
    const char *text = weft__text_of(section->loader, branch);
    if (!text)
        return WEFT_RPDO_DEFAULT;
    if (strcasecmp(text, "after_sync") == 0)
        return WEFT_RPDO_AFTER_SYNC;
    if (strcasecmp(text, "at_commit") != 0)
        weft__loader_mistake(section->loader, branch->line,
                             "rpdo_timing must be at_commit or after_sync, not '%.40s'", text);
    return WEFT_RPDO_AT_COMMIT;
}

void weft__read_node(const struct section *section, const struct node_options *options,
                     struct weft_node_config *node, bool ids[WEFT_MAX_NODE_ID + 1])
{
    struct loader *loader = section->loader;
    node->origin = weft__loader_origin(loader, section->line);
    node->heartbeat_multiplier = options->heartbeat_multiplier;
    node->retry_factor = options->retry_factor;
    weft__section_read(section, node_keys, node);
    node->rpdo_timing = weft__read_rpdo_timing(section);
    node->dict = read_dict(section, options);
    if (!node->dict)
        return;
    read_ids(section, node->dict, ids);
    node->rpdos = read_pdos(section, "rpdo", node->dict, &node->rpdo_count);
    node->tpdos = read_pdos(section, "tpdo", node->dict, &node->tpdo_count);
    read_writes(section, options, node);
    read_software(section, options, node);
    weft__read_axes(section, node);
    read_parameters(section, node);
    read_behaviour(section, node);
    node->skip_supervision =
        weft__section_find(section, "heartbeat_consumer") && !node->monitors_master;
}
