/* Warnings about a dictionary that could be read, but contradicts itself or the standard. */
#include "canopen/dictionary/eds.h"
#include "canopen/dictionary/rules.h"

static uint32_t line_of(const struct eds *eds, const struct weft_dict_object *object)
{
    uint32_t line =
        weft__eds_section(eds, weft__eds_object_section(object->index, PART_OBJECT)).line;
    return line ? line : object->entries[object->entry_count - 1].line;
}

static void check_list(struct eds *eds, struct eds_section list, uint8_t *listed)
{
    unsigned count = 0;
    for (size_t i = 0; i < list.count; i++) {
        const struct eds_key *key = &list.keys[i];
        if (weft__eds_key_number(key) < 0)
            continue;
        count++;
        struct weft_constant number = weft__eds_constant(eds, key, WEFT_U16);
        uint16_t index = (uint16_t)number.raw;
        if (!number.present)
            continue;
        if (listed[index / 8] >> index % 8 & 1)
            weft__eds_warn(eds, key->line, "%04X is listed twice", index);
        else if (!weft_dict_find(eds->dict, index, 0))
            weft__eds_warn(eds, key->line, "%04X is listed but has no section; it is left out",
                           index);
        listed[index / 8] |= (uint8_t)(1U << index % 8);
    }
    const struct eds_key *key = weft__eds_key(list, "SupportedObjects");
    struct weft_constant stated = weft__eds_constant(eds, key, WEFT_U16);
    if (key && stated.present && stated.raw != count)
        weft__eds_warn(eds, key->line, "SupportedObjects=%.20s, but the list has %u", key->value,
                       count);
}

static void check_lists(struct eds *eds)
{
    uint8_t listed[(UINT16_MAX + 1) / 8] = {0};
    bool any = false;
    for (uint32_t id = SECTION_MANDATORY; id <= SECTION_MANUFACTURER; id++) {
        struct eds_section list = weft__eds_section(eds, id);
        check_list(eds, list, listed);
        any |= list.line > 0;
    }
    for (size_t i = 0; any && i < eds->dict->object_count; i++) {
        uint16_t index = eds->dict->objects[i].index;
        uint32_t line = weft__eds_section(eds, weft__eds_object_section(index, PART_OBJECT)).line;
        if (line && index >= WEFT_INDEX_DEVICE_TYPE && !(listed[index / 8] >> index % 8 & 1))
            weft__eds_warn(eds, line, "%04X is in no object list; it is used all the same", index);
    }
}

static void check_identity(struct eds *eds)
{
    static const uint16_t mandatory[] = {WEFT_INDEX_DEVICE_TYPE, WEFT_INDEX_ERROR_REGISTER,
                                         WEFT_INDEX_IDENTITY};
    for (size_t i = 0; i < sizeof mandatory / sizeof *mandatory; i++)
        if (!weft_dict_find(eds->dict, mandatory[i], 0))
            weft__eds_warn(eds, weft__eds_section(eds, SECTION_MANDATORY).line,
                           "the mandatory object %04X is missing, so this is not a whole device",
                           mandatory[i]);

    static const char *const keys[] = {"VendorNumber", "ProductNumber", "RevisionNumber"};
    const struct weft_dict_info *info = &eds->dict->info;
    const struct weft_constant stated[] = {info->vendor_id, info->product_code,
                                           info->revision_number};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const struct weft_entry *entry =
            weft_dict_find(eds->dict, WEFT_INDEX_IDENTITY, (uint8_t)(i + 1));
        if (entry && entry->size && entry->initial.present && stated[i].present &&
            entry->initial.raw != stated[i].raw)
            weft__eds_warn(eds, entry->line,
                           "1018:%02X is 0x%08X, but [DeviceInfo] has %s=0x%08X; 1018 is used",
                           entry->sub, (unsigned)entry->initial.raw, keys[i],
                           (unsigned)stated[i].raw);
    }
}

static void check_limits(struct eds *eds, const struct weft_entry *entry)
{
    uint8_t node_id = eds->dict->info.node_id ? eds->dict->info.node_id : 1;
    const struct weft_constant *value =
        entry->value.present ? &entry->value : &entry->default_value;
    if (!value->present || !entry->size)
        return;
    if (weft__beyond_limits(entry, weft_constant_raw(value, node_id), node_id))
        weft__eds_warn(eds, entry->line, "%04X:%02X has a %s outside its limits; it is kept",
                       entry->index, entry->sub, entry->value.present ? "value" : "default");
}

static void check_members(struct eds *eds, const struct weft_dict_object *object)
{
    const struct weft_entry *first = object->entries;
    const struct weft_entry *last = first + object->entry_count - 1;
    if (first->implied)
        weft__eds_warn(eds, line_of(eds, object), "%04X has no sub-index 0; one is added",
                       first->index);
    else if (first->type != WEFT_U8)
        weft__eds_warn(eds, first->line, "%04X:00 is %s, where UNSIGNED8 is usual", first->index,
                       weft_type_info(first->type)->name);
    else if (first->initial.raw != last->sub && !weft__counts_in_use(first->index) &&
             !weft__is_writable(first))
        weft__eds_warn(eds, first->line, "%04X:00 is %u, but the highest sub-index is %u",
                       first->index, (unsigned)first->initial.raw, last->sub);
    for (const struct weft_entry *entry = first + 1; entry < last; entry++) {
        if (object->code == WEFT_OBJECT_ARRAY && entry[1].type != entry->type) {
            weft__eds_warn(eds, entry[1].line,
                           "the members of ARRAY %04X differ in type; each keeps its own",
                           object->index);
            break;
        }
    }
}

/* Returns the number of bits that the slot maps. */
static unsigned check_slot(struct eds *eds, const struct weft_entry *slot)
{
    struct weft_mapped mapped = weft_mapped_by((uint32_t)slot->initial.raw);
    const struct weft_entry *entry = weft_dict_find(eds->dict, mapped.index, mapped.sub);
    const char *fault = NULL;
    if (!entry)
        fault = "does not exist";
    else if (!entry->mappable)
        fault = "is not mappable";
    else if (entry->size && mapped.bits != weft_type_info(entry->type)->bits &&
             mapped.bits != 8 * entry->size)
        fault = "has another length";
    if (fault && !weft_type_info(mapped.index))
        weft__eds_warn(eds, slot->line, "%04X:%02X maps %u bits of %04X:%02X, which %s",
                       slot->index, slot->sub, mapped.bits, mapped.index, mapped.sub, fault);
    return mapped.bits;
}

static void check_mapping(struct eds *eds, const struct weft_entry *count)
{
    if (!count->size || count->initial.raw >= WEFT_MPDO_SOURCE)
        return;
    unsigned bits = 0;
    for (uint8_t sub = 1; sub <= count->initial.raw; sub++) {
        const struct weft_entry *slot = weft_dict_find(eds->dict, count->index, sub);
        if (!slot || !slot->size || !slot->initial.raw) {
            weft__eds_warn(eds, count->line,
                           "%04X:00 counts %u mapped objects, but slot %u is empty", count->index,
                           (unsigned)count->initial.raw, sub);
            return;
        }
        bits += check_slot(eds, slot);
    }
    if (bits > WEFT_PDO_BITS)
        weft__eds_warn(eds, count->line, "%04X maps %u bits, but a PDO holds 64", count->index,
                       bits);
}

static void check_pdo(struct eds *eds, const struct weft_dict_object *object)
{
    const struct weft_entry *cob_id = weft_dict_find(eds->dict, object->index, WEFT_SUB_COB_ID);
    uint16_t mapping = weft__mapping_of(object->index);
    bool described = weft__eds_next_index(eds, object->index) == object->index;
    if (!weft_dict_find(eds->dict, mapping, 0))
        weft__eds_warn(eds, line_of(eds, object), "PDO %04X has no mapping object %04X",
                       object->index, mapping);
    if (!cob_id || !cob_id->size || !cob_id->initial.present)
        weft__eds_warn(eds, line_of(eds, object), "PDO %04X has no COB-ID", object->index);
    else if (described && !cob_id->value.present && !cob_id->default_value.present)
        weft__eds_warn(eds, cob_id->line, "%04X:01 has no usable COB-ID; %s", object->index,
                       cob_id->initial.raw & WEFT_COB_INVALID ? "the PDO starts disabled"
                                                              : "the predefined one is used");
}

static void check_pdo_count(struct eds *eds, uint16_t first, const char *name)
{
    unsigned count = weft__dict_pdo_count(eds->dict, first);
    const struct eds_key *key = weft__eds_key(weft__eds_section(eds, SECTION_DEVICE_INFO), name);
    struct weft_constant stated = weft__eds_constant(eds, key, WEFT_U16);
    if (key && stated.present && stated.raw != count)
        weft__eds_warn(eds, key->line, "%s=%.20s, but the file describes %u", name, key->value,
                       count);
}

void weft__eds_check(struct eds *eds)
{
    check_lists(eds);
    check_identity(eds);
    check_pdo_count(eds, WEFT_INDEX_RPDO, "NrOfRXPDO");
    check_pdo_count(eds, WEFT_INDEX_TPDO, "NrOfTXPDO");
    for (size_t i = 0; i < eds->dict->object_count; i++) {
        const struct weft_dict_object *object = &eds->dict->objects[i];
        if (object->entry_count > 1)
            check_members(eds, object);
        if (weft__is_pdo_communication(object->index))
            check_pdo(eds, object);
        if (weft__is_pdo_mapping(object->index))
            check_mapping(eds, object->entries);
    }
    for (size_t i = 0; i < eds->dict->entry_count; i++)
        check_limits(eds, &eds->dict->entries[i]);
}
