/* The checks of a finished dictionary, whichever reader has made it, and its warnings. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>

#include "canopen/dictionary/dict.h"
#include "canopen/wire/text.h"

void weft__dict_warn(struct weft_dict *dict, enum dict_topic topic, uint32_t line,
                     const char *format, ...)
{
    size_t count = dict->warning_count;
    if (count > WEFT_DICT_MAX_WARNINGS)
        return;
    struct weft_error text;
    FORMAT_ARGUMENTS(text.message, format);
    bool is_last = count == WEFT_DICT_MAX_WARNINGS;
    weft_error_set(&text, "%s:%u: %s", dict->info.path, line ? line : 1,
                   is_last ? "there are too many warnings; the rest are left out" : text.message);
    struct dict_warning *warnings =
        weft_grow(dict->warnings, &dict->warning_capacity, count + 1, sizeof *warnings);
    if (warnings)
        dict->warnings = warnings;
    char *safe =
        weft_value_format(WEFT_VISIBLE_STRING, (const uint8_t *)text.message, strlen(text.message));
    if (warnings && safe)
        warnings[dict->warning_count++] = (struct dict_warning){
            topic, is_last ? UINT32_MAX : line, (uint32_t)count, weft__dict_keep_text(dict, safe)};
    else
        dict->status = -ENOMEM;
    weft_free(safe);
}

static int by_line(const void *a, const void *b)
{
    const struct dict_warning *left = a;
    const struct dict_warning *right = b;
    if (left->line != right->line)
        return left->line < right->line ? -1 : 1;
    return (int)left->order - (int)right->order;
}

/* A key that is read more than once has been warned of as often. */
static void sort_warnings(struct weft_dict *dict)
{
    if (!dict->warning_count)
        return;
    qsort(dict->warnings, dict->warning_count, sizeof *dict->warnings, by_line);
    size_t kept = 1;
    for (size_t i = 1; i < dict->warning_count; i++)
        if (strcmp(dict->warnings[i].text, dict->warnings[kept - 1].text) != 0)
            dict->warnings[kept++] = dict->warnings[i];
    dict->warning_count = kept;
}

static void check_identity(struct weft_dict *dict, bool is_xml)
{
    static const uint16_t mandatory[] = {WEFT_INDEX_DEVICE_TYPE, WEFT_INDEX_ERROR_REGISTER,
                                         WEFT_INDEX_IDENTITY};
    for (size_t i = 0; i < sizeof mandatory / sizeof *mandatory; i++)
        if (!weft_dict_find(dict, mandatory[i], 0))
            weft__dict_warn(dict, DICT_QUIRK, 0,
                            "the mandatory object %04X is missing, so this is not a whole device",
                            mandatory[i]);

    const char *const keys[] = {is_xml ? "the file has vendorID" : "[DeviceInfo] has VendorNumber",
                                is_xml ? "the file has productID"
                                       : "[DeviceInfo] has ProductNumber",
                                "[DeviceInfo] has RevisionNumber"};
    const struct weft_dict_info *info = &dict->info;
    const struct weft_constant stated[] = {info->vendor_id, info->product_code,
                                           info->revision_number};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const struct weft_entry *entry =
            weft_dict_find(dict, WEFT_INDEX_IDENTITY, (uint8_t)(i + 1));
        if (entry && entry->size && entry->initial.present && stated[i].present &&
            entry->initial.raw != stated[i].raw)
            weft__dict_warn(dict, DICT_IDENTITY, entry->line,
                            "1018:%02X is 0x%08X, but %s=0x%08X; 1018 is used", entry->sub,
                            (unsigned)entry->initial.raw, keys[i], (unsigned)stated[i].raw);
    }
}

static void check_limits(struct weft_dict *dict, const struct weft_entry *entry)
{
    uint8_t node_id = dict->info.node_id ? dict->info.node_id : 1;
    const struct weft_constant *value =
        entry->value.present ? &entry->value : &entry->default_value;
    if (!value->present || !entry->size)
        return;
    if (weft__beyond_limits(entry, weft_constant_raw(value, node_id), node_id))
        weft__dict_warn(dict, DICT_QUIRK, entry->line,
                        "%04X:%02X has a %s outside its limits; it is kept", entry->index,
                        entry->sub, entry->value.present ? "value" : "default");
}

static void check_members(struct weft_dict *dict, const struct weft_dict_object *object)
{
    const struct weft_entry *first = object->entries;
    const struct weft_entry *last = first + object->entry_count - 1;
    if (first->implied)
        weft__dict_warn(dict, DICT_QUIRK, object->line, "%04X has no sub-index 0; one is added",
                        first->index);
    else if (first->type != WEFT_U8)
        weft__dict_warn(dict, DICT_QUIRK, first->line, "%04X:00 is %s, where UNSIGNED8 is usual",
                        first->index, weft_type_info(first->type)->name);
    else if (first->initial.raw != last->sub && !weft__counts_in_use(first->index) &&
             !weft__is_writable(first))
        weft__dict_warn(dict, DICT_QUIRK, first->line,
                        "%04X:00 is %u, but the highest sub-index is %u", first->index,
                        (unsigned)first->initial.raw, last->sub);
    for (const struct weft_entry *entry = first + 1; entry < last; entry++) {
        if (object->code == WEFT_OBJECT_ARRAY && entry[1].type != entry->type) {
            weft__dict_warn(dict, DICT_QUIRK, entry[1].line,
                            "the members of ARRAY %04X differ in type; each keeps its own",
                            object->index);
            break;
        }
    }
}

static void check_mapping(struct weft_dict *dict, const struct weft_entry *count)
{
    if (!count->size || count->initial.raw >= WEFT_MPDO_SOURCE)
        return;
    uint32_t words[WEFT_PDO_BITS] = {0};
    for (uint8_t i = 0; i < WEFT_PDO_BITS && i < count->initial.raw; i++) {
        const struct weft_entry *slot = weft_dict_find(dict, count->index, i + 1);
        words[i] = slot && slot->size ? (uint32_t)slot->initial.raw : 0;
    }
    struct mapping_fault fault;
    if (!weft__mapping_is_sound(dict, count->index, words, (unsigned)count->initial.raw, &fault))
        weft__dict_warn(dict, DICT_QUIRK, weft_dict_find(dict, count->index, fault.sub)->line,
                        "%04X:%02X: %s", count->index, fault.sub, fault.why.message);
}

static void check_pdo(struct weft_dict *dict, const struct weft_dict_object *object)
{
    const struct weft_entry *cob_id = weft_dict_find(dict, object->index, WEFT_SUB_COB_ID);
    uint16_t mapping = weft__mapping_of(object->index);
    if (!weft_dict_find(dict, mapping, 0))
        weft__dict_warn(dict, DICT_QUIRK, object->line, "PDO %04X has no mapping object %04X",
                        object->index, mapping);
    if (!cob_id || !cob_id->size || !cob_id->initial.present)
        weft__dict_warn(dict, DICT_QUIRK, object->line, "PDO %04X has no COB-ID", object->index);
    else if (object->line && !cob_id->value.present && !cob_id->default_value.present)
        weft__dict_warn(dict, DICT_QUIRK, cob_id->line, "%04X:01 has no usable COB-ID; %s",
                        object->index,
                        cob_id->initial.raw & WEFT_COB_INVALID ? "the PDO starts disabled"
                                                               : "the predefined one is used");
}

void weft__dict_check(struct weft_dict *dict, bool is_xml)
{
    check_identity(dict, is_xml);
    for (size_t i = 0; i < dict->object_count; i++) {
        const struct weft_dict_object *object = &dict->objects[i];
        if (object->entry_count > 1)
            check_members(dict, object);
        if (weft__is_pdo_communication(object->index))
            check_pdo(dict, object);
        if (weft__is_pdo_mapping(object->index))
            check_mapping(dict, object->entries);
    }
    for (size_t i = 0; i < dict->entry_count; i++)
        check_limits(dict, &dict->entries[i]);
    sort_warnings(dict);
}
