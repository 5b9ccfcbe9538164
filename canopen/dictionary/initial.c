/* What a node starts with, where its description gives no value. */
#include <string.h>

#include "canopen/dictionary/dict.h"
#include "canopen/dictionary/indices.h"

/* The predefined connection set of CiA 301. */
enum {
    SYNC_ID = 0x80,
    EMCY_BASE = 0x80,
    TIME_ID = 0x100,
    TPDO_BASE = 0x180,
    RPDO_BASE = 0x200,
    PDO_STEP = 0x100,
    PREDEFINED_PDOS = 4,
    SDO_RESPONSE_BASE = 0x580,
    SDO_REQUEST_BASE = 0x600,
};

static const struct weft_constant absent;
static const struct weft_constant unused_cob_id = {.present = true, .raw = UINT32_C(1) << 31};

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
    if (weft__is_pdo_communication(index) && sub == 1) {
        unsigned number = index % PDOS_EACH_WAY;
        unsigned base = index < OBJECT_TPDO ? RPDO_BASE : TPDO_BASE;
        return number < PREDEFINED_PDOS ? plus_node_id(base + number * PDO_STEP) : unused_cob_id;
    }
    if (index >= OBJECT_SDO_SERVER && index <= OBJECT_SDO_LAST && (sub == 1 || sub == 2))
        return index == OBJECT_SDO_SERVER
                   ? plus_node_id(sub == 1 ? SDO_REQUEST_BASE : SDO_RESPONSE_BASE)
                   : unused_cob_id;
    switch (index) {
    case OBJECT_SYNC_COB_ID:
        return fixed(SYNC_ID);
    case OBJECT_TIME_COB_ID:
        return fixed(TIME_ID);
    case OBJECT_EMCY_COB_ID:
        return plus_node_id(EMCY_BASE);
    case OBJECT_EMCY_CONSUMERS:
        return unused_cob_id;
    default:
        return absent;
    }
}

static struct weft_constant fallback(const struct weft_dict_info *info,
                                     const struct weft_entry *entry)
{
    if (entry->index == OBJECT_DEVICE_NAME && entry->type == WEFT_VISIBLE_STRING &&
        *info->product_name)
        return (struct weft_constant){.present = true,
                                      .size = (uint32_t)strlen(info->product_name),
                                      .bytes = (const uint8_t *)info->product_name};
    if (entry->type != WEFT_U32 && entry->type != WEFT_I32)
        return absent;
    const struct weft_constant *identity[] = {&absent, &info->vendor_id, &info->product_code,
                                              &info->revision_number, &info->serial_number};
    if (entry->index == OBJECT_IDENTITY && entry->sub < sizeof identity / sizeof identity[0])
        return *identity[entry->sub];
    return predefined_cob_id(entry->index, entry->sub);
}

static size_t sub_zero(const struct weft_dict_object *object)
{
    if (object->index == OBJECT_ERROR_HISTORY)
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
