/* Reading a finished dictionary. */
#include "canopen/dictionary/dict.h"

#include <string.h>

#include <weft/alloc.h>

#include "canopen/wire/bytes.h"

const char *weft_access_name(enum weft_access access)
{
    static const char *const names[] = {
        [WEFT_RW] = "rw",   [WEFT_RO] = "ro",   [WEFT_WO] = "wo",
        [WEFT_RWR] = "rwr", [WEFT_RWW] = "rww", [WEFT_CONST] = "const"};
    return (unsigned)access <= WEFT_CONST ? names[access] : NULL;
}

struct weft_dict *weft_dict_retain(struct weft_dict *dict)
{
    atomic_fetch_add_explicit(&dict->references, 1, memory_order_relaxed);
    return dict;
}

void weft_dict_close(struct weft_dict *dict)
{
    if (!dict || atomic_fetch_sub(&dict->references, 1) > 1)
        return;
    weft__arena_free(&dict->arena);
    weft_free(dict->entries);
    weft_free(dict->objects);
    weft_free(dict->warnings);
    weft_free(dict);
}

const struct weft_entry *weft_dict_entries(const struct weft_dict *dict, size_t *count)
{
    *count = dict->entry_count;
    return dict->entries;
}

const struct weft_dict_object *weft_dict_objects(const struct weft_dict *dict, size_t *count)
{
    *count = dict->object_count;
    return dict->objects;
}

const struct weft_dict_info *weft_dict_info(const struct weft_dict *dict)
{
    return &dict->info;
}

const char *weft_dict_warning(const struct weft_dict *dict, size_t number)
{
    return number < dict->warning_count ? dict->warnings[number].text : NULL;
}

const struct weft_entry *weft_dict_find(const struct weft_dict *dict, uint16_t index, uint8_t sub)
{
    const struct dict_slot *slot = weft__dict_slot(dict, weft__dict_key(index, sub));
    return slot->key ? &dict->entries[slot->entry] : NULL;
}

static size_t objects_below(const struct weft_dict *dict, uint32_t index)
{
    size_t low = 0;
    for (size_t high = dict->object_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (dict->objects[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct weft_dict_object *weft_dict_find_object(const struct weft_dict *dict, uint16_t index)
{
    size_t at = objects_below(dict, index);
    return at < dict->object_count && dict->objects[at].index == index ? &dict->objects[at] : NULL;
}

const struct weft_entry *weft_dict_seek(const struct weft_dict *dict, uint16_t index)
{
    size_t at = objects_below(dict, index);
    return at < dict->object_count ? dict->objects[at].entries : NULL;
}

unsigned weft__dict_pdo_count(const struct weft_dict *dict, uint16_t first)
{
    return (unsigned)(objects_below(dict, first + WEFT_PDO_COUNT) - objects_below(dict, first));
}

void weft__dict_fill(const struct weft_dict *dict, uint8_t node_id, uint16_t first, uint16_t last,
                     uint8_t *block)
{
    uint32_t begin = dict->object_offsets[objects_below(dict, first)];
    uint32_t end = dict->object_offsets[objects_below(dict, last + 1U)];
    if (begin >= end)
        return;
    memcpy(block + begin, dict->block + begin, end - begin);
    for (size_t i = 0; i < dict->relative_count; i++) {
        const struct weft_entry *entry = &dict->entries[dict->relative[i]];
        if (entry->offset < begin || entry->offset >= end)
            continue;
        bool fits = weft_constant_applies(&entry->initial, entry->type, node_id);
        weft__store(block + entry->offset, entry->size, fits ? entry->initial.raw + node_id : 0);
    }
}
