/* What a node starts with, where its description gives no value. */
#include <string.h>

#include "canopen/dictionary/dict.h"
#include "canopen/dictionary/roles.h"

enum { LAST_SDO_CLIENT = 0x12FF };

static const struct weft_constant absent;
static const struct weft_constant unused_cob_id = {.present = true, .raw = WEFT_COB_INVALID};

static struct weft_constant fixed(uint64_t raw)
{
    return (struct weft_constant){.present = true, .raw = raw};
}

static struct weft_constant plus_node_id(uint64_t raw)
{
    return (struct weft_constant){.present = true, .plus_node_id = true, .raw = raw};
}

static struct weft_constant predefined_cob_id(uint16_t index, uint8_t sub)
{
    if (weft__is_pdo_communication(index) && sub == WEFT_SUB_COB_ID) {
        uint32_t base = weft__predefined_identifier(index, 0);
        return base ? plus_node_id(base) : unused_cob_id;
    }
    if (index >= WEFT_INDEX_SDO_SERVER && index <= LAST_SDO_CLIENT && (sub == 1 || sub == 2))
        return index == WEFT_INDEX_SDO_SERVER
                   ? plus_node_id(sub == 1 ? WEFT_COB_SDO_REQUEST : WEFT_COB_SDO_RESPONSE)
                   : unused_cob_id;
    switch (index) {
    case WEFT_INDEX_SYNC_COB_ID:
        return fixed(WEFT_COB_SYNC);
    case WEFT_INDEX_TIME_COB_ID:
        return fixed(WEFT_COB_TIME);
    case WEFT_INDEX_EMCY_COB_ID:
        return plus_node_id(WEFT_COB_EMCY);
    case WEFT_INDEX_EMCY_CONSUMERS:
        return unused_cob_id;
    default:
        return absent;
    }
}

static struct weft_constant fallback(const struct weft_dict_info *info,
                                     const struct weft_entry *entry)
{
    const char *name =
        entry->index == WEFT_INDEX_DEVICE_NAME ? weft__dict_original(info->product_name) : "";
    if (*name && entry->type == WEFT_VISIBLE_STRING)
        return (struct weft_constant){
            .present = true, .size = (uint32_t)strlen(name), .bytes = (const uint8_t *)name};
    if (entry->type != WEFT_U32 && entry->type != WEFT_I32)
        return absent;
    const struct weft_constant *identity[] = {&absent, &info->vendor_id, &info->product_code,
                                              &info->revision_number, &info->serial_number};
    if (entry->index == WEFT_INDEX_IDENTITY && entry->sub < sizeof identity / sizeof identity[0])
        return *identity[entry->sub];
    return predefined_cob_id(entry->index, entry->sub);
}

static size_t sub_zero(const struct weft_dict_object *object)
{
    if (object->index == WEFT_INDEX_ERROR_HISTORY)
        return 0;
    if (!weft__is_pdo_mapping(object->index))
        return object->entries[object->entry_count - 1].sub;
    size_t next = 1;
    while (next < object->entry_count && object->entries[next].sub == next &&
           object->entries[next].initial.raw)
        next++;
    return next - 1;
}

void weft__dict_set_initial(const struct weft_dict_info *info,
                            const struct weft_dict_object *object, struct weft_entry *entries)
{
    for (struct weft_entry *entry = entries; entry < entries + object->entry_count; entry++) {
        entry->initial = entry->value.present ? entry->value : entry->default_value;
        if (!entry->initial.present && (entry->sub || object->entry_count == 1))
            entry->initial = fallback(info, entry);
    }
    if (!entries->initial.present && (object->entry_count > 1 || entries->implied) &&
        weft_type_info(entries->type)->kind <= WEFT_SIGNED)
        entries->initial = fixed(sub_zero(object));
}

/* No download brings an identity or a read-only entry, so the DCF is what tells of them. Other
 * read-only entries than a PDO's hold measurements, and a COB-ID must follow the node-ID. */
static bool is_built_in(const struct weft_dict *dict, const struct weft_entry *entry)
{
    if (entry->index < WEFT_INDEX_MANUFACTURER && weft__role_of(dict, entry) == ROLE_IDENTITY)
        return true;
    if (weft__is_writable(entry))
        return false;
    return weft__is_pdo_object(entry->index) ? !entry->default_value.plus_node_id
                                             : !entry->default_value.present;
}

struct weft_constant weft__dict_factory_value(const struct weft_dict *dict,
                                              const struct weft_entry *entry)
{
    if (!entry->value.present || is_built_in(dict, entry))
        return entry->initial;
    return entry->default_value.present ? entry->default_value : fallback(&dict->info, entry);
}
