/* Collecting a dictionary's objects, and working out the tables that make it fast. */
#include <errno.h>
#include <string.h>

#include <weft/alloc.h>

#include "canopen/dictionary/dict.h"
#include "canopen/wire/bytes.h"

struct weft_dict *weft__dict_draft(void)
{
    struct weft_dict *dict = weft_alloc(sizeof *dict);
    if (!dict)
        return NULL;
    atomic_init(&dict->references, 1);
    dict->info = (struct weft_dict_info){
        .path = "", .vendor_name = "", .product_name = "", .order_code = "", .node_name = ""};
    return dict;
}

void *weft__dict_take(struct weft_dict *dict, size_t size)
{
    void *memory = dict->status ? NULL : weft__arena_take(&dict->arena, size);
    if (!memory && !dict->status)
        dict->status = -ENOMEM;
    return memory;
}

void *weft__dict_keep(struct weft_dict *dict, const void *data, size_t size)
{
    void *copy = weft__dict_take(dict, size + 1);
    return copy && size ? memcpy(copy, data, size) : copy;
}

/* The original lies behind the NUL of each name that seems to have an escape in it. */
static bool has_escape(const char *name)
{
    return strstr(name, "\\x");
}

const char *weft__dict_keep_name(struct weft_dict *dict, const char *name, const char *original)
{
    if (!has_escape(name))
        original = "";
    else if (strpbrk(original, "\r\n")) /* No line of a DCF could hold it. */
        original = name;
    char *copy = weft__dict_take(dict, strlen(name) + strlen(original) + 2);
    if (!copy)
        return "";
    stpcpy(stpcpy(copy, name) + 1, original);
    return copy;
}

const char *weft__dict_original(const char *name)
{
    return name && has_escape(name) ? name + strlen(name) + 1 : name;
}

const char *weft__dict_keep_text(struct weft_dict *dict, const char *text)
{
    return weft__dict_keep_name(dict, text, text);
}

static void append_entry(struct weft_dict *dict, const struct weft_entry *entry)
{
    if (!dict->status && dict->entry_count == WEFT_DICT_MAX_ENTRIES)
        dict->status = -EFBIG;
    if (dict->status)
        return;
    struct weft_entry *entries =
        weft_grow(dict->entries, &dict->entry_capacity, dict->entry_count + 1, sizeof *entries);
    if (!entries) {
        dict->status = -ENOMEM;
        return;
    }
    dict->entries = entries;
    entries[dict->entry_count++] = *entry;
    dict->objects[dict->object_count - 1].entry_count++;
}

void weft__dict_add_object(struct weft_dict *dict, struct weft_dict_object object)
{
    if (dict->status)
        return;
    struct weft_dict_object *objects =
        weft_grow(dict->objects, &dict->object_capacity, dict->object_count + 1, sizeof *objects);
    if (!objects) {
        dict->status = -ENOMEM;
        return;
    }
    dict->objects = objects;
    objects[dict->object_count++] = object;
    append_entry(
        dict, &(struct weft_entry){.index = object.index,
                                   .type = WEFT_U8,
                                   .access = weft__counts_in_use(object.index) ? WEFT_RW : WEFT_RO,
                                   .name = "Number of entries",
                                   .implied = true});
}

void weft__dict_add_entry(struct weft_dict *dict, const struct weft_entry *entry)
{
    if (entry->sub)
        append_entry(dict, entry);
    else if (!dict->status)
        dict->entries[dict->entry_count - 1] = *entry;
}

/* Gives each entry its place and initial value. Returns the size of the block. */
static uint32_t lay_out(struct weft_dict *dict)
{
    uint32_t offset = 0;
    struct weft_entry *entry = dict->entries;
    for (size_t i = 0; i < dict->object_count; i++) {
        struct weft_dict_object *object = &dict->objects[i];
        object->entries = entry;
        dict->object_offsets[i] = offset;
        weft__dict_set_initial(&dict->info, object, entry);
        for (size_t left = object->entry_count; left; left--, entry++) {
            entry->size = weft_type_info(entry->type)->size;
            entry->offset = entry->size ? offset : (uint32_t)dict->string_count++;
            offset += entry->size;
        }
    }
    return dict->object_offsets[dict->object_count] = offset;
}

static void fill_tables(struct weft_dict *dict)
{
    for (uint32_t i = 0; i < dict->entry_count; i++) {
        const struct weft_entry *entry = &dict->entries[i];
        uint32_t key = weft__dict_key(entry->index, entry->sub);
        *weft__dict_slot(dict, key) = (struct dict_slot){key, i};
        if (!entry->size)
            continue;
        weft__store(dict->block + entry->offset, entry->size, entry->initial.raw);
        if (entry->initial.plus_node_id)
            dict->relative[dict->relative_count++] = i;
    }
}

int weft__dict_finish(struct weft_dict *dict, struct weft_error *error)
{
    uint32_t slot_count = 1;
    while (slot_count < 2 * dict->entry_count)
        slot_count *= 2;
    dict->slot_mask = slot_count - 1;
    dict->slots = weft__dict_take(dict, slot_count * sizeof *dict->slots);
    dict->relative = weft__dict_take(dict, dict->entry_count * sizeof *dict->relative);
    dict->object_offsets =
        weft__dict_take(dict, (dict->object_count + 1) * sizeof *dict->object_offsets);
    if (!dict->status)
        dict->block = weft__dict_take(dict, lay_out(dict));
    if (dict->status == -EFBIG)
        return WEFT_FAIL(error, -EFBIG, "more than the limit of %d entries", WEFT_DICT_MAX_ENTRIES);
    if (dict->status)
        return WEFT_FAIL(error, dict->status, "out of memory");
    fill_tables(dict);
    return 0;
}
