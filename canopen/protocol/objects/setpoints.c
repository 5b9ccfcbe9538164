#include "canopen/protocol/objects/setpoints.h"

#include <weft/alloc.h>

#include "canopen/dictionary/roles.h"

bool weft__setpoint_is_declared(const struct objects *objects, const struct weft_entry *entry)
{
    const struct weft_handler *handler = weft__objects_handler(objects, entry);
    return weft__role_of(objects->dict, entry) == ROLE_SETPOINT ||
           (handler && (handler->transient || (handler->stream && !entry->size)));
}

void weft__setpoint_note(struct objects *objects, const struct weft_entry *entry, bool received)
{
    if (objects->received)
        objects->received[entry - objects->dict->entries] = received;
}

static void flag(struct objects *objects, const struct weft_entry *entry, void *flags)
{
    ((bool *)flags)[entry - objects->dict->entries] = true;
}

bool *weft__setpoints_find(struct objects *objects)
{
    const struct weft_dict *dict = objects->dict;
    bool *flags = weft_alloc(dict->entry_count);
    if (!flags)
        return NULL;
    for (size_t i = 0; i < dict->entry_count; i++)
        flags[i] = objects->received[i] || weft__setpoint_is_declared(objects, &dict->entries[i]);
    weft__node_visit_mapped(weft__objects_node(objects), flag, flags);
    return flags;
}

static void put_initial(struct objects *objects, const struct weft_entry *entry, void *arg)
{
    (void)arg;
    weft__objects_put_initial(objects, entry);
}

void weft__setpoints_reset(struct objects *objects)
{
    memset(objects->received, 0, objects->dict->entry_count);
    weft__node_visit_mapped(weft__objects_node(objects), put_initial, NULL);
}
