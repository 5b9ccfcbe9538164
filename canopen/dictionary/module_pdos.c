/*
 * The default mappings of a modular device name the objects of a full rack. By CiA 306 each ends
 * before the first object that the modules in the slots do not bring, and an empty PDO is invalid.
 */
#include <stdlib.h>

#include "canopen/dictionary/modules.h"

static int by_address(const void *a, const void *b)
{
    const struct weft_entry *left = a;
    const struct weft_entry *right = b;
    return left->index != right->index ? left->index - right->index : left->sub - right->sub;
}

/* A draft has no table for weft_dict_find() yet. */
static struct weft_entry *find(struct weft_dict *dict, unsigned index, unsigned sub)
{
    struct weft_entry wanted = {.index = (uint16_t)index, .sub = (uint8_t)sub};
    return bsearch(&wanted, dict->entries, dict->entry_count, sizeof wanted, by_address);
}

static bool has_default_number(const struct weft_entry *entry)
{
    return entry && entry->default_value.present && weft_type_info(entry->type)->size;
}

static void shorten(struct weft_dict *dict, struct weft_entry *count)
{
    uint64_t used = has_default_number(count) ? count->default_value.raw : WEFT_PDO_BITS;
    unsigned missing = 0;
    for (unsigned sub = 1; sub <= used && used <= WEFT_PDO_BITS; sub++) {
        struct weft_entry *slot = find(dict, count->index, sub);
        if (!has_default_number(slot))
            continue;
        struct weft_mapped mapped = weft_mapped_by((uint32_t)slot->default_value.raw);
        if (!missing && mapped.bits && !weft_type_info(mapped.index) &&
            !find(dict, mapped.index, mapped.sub))
            missing = sub;
        if (missing)
            slot->default_value.raw = 0;
    }
    if (missing && has_default_number(count))
        count->default_value.raw = missing - 1;
    struct weft_entry *cob_id =
        find(dict, count->index - (unsigned)WEFT_PDO_TO_MAPPING, WEFT_SUB_COB_ID);
    if (missing == 1 && has_default_number(cob_id) && cob_id->type == WEFT_U32)
        cob_id->default_value.raw |= WEFT_COB_INVALID;
}

void weft__modules_shorten_mappings(struct weft_dict *dict)
{
    for (size_t i = 0; dict->info.modules && !dict->status && i < dict->entry_count; i++)
        if (weft__is_pdo_mapping(dict->entries[i].index) && !dict->entries[i].sub)
            shorten(dict, &dict->entries[i]);
}
