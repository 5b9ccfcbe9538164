#include "canopen/protocol/objects/setpoints.h"

#include <errno.h>

#include <weft/alloc.h>

bool weft__setpoint_is_declared(const struct objects *objects, const struct weft_entry *entry)
{
    const struct weft_handler *handler = weft__objects_handler(objects, entry);
    return entry->access == WEFT_RWW ||
           (handler && (handler->transient || (handler->stream && !entry->size)));
}

static size_t place_of(const struct objects *objects, const struct weft_entry *entry)
{
    size_t count;
    return (size_t)(entry - weft_dict_entries(objects->dict, &count));
}

static size_t received_size(const struct objects *objects)
{
    size_t count;
    weft_dict_entries(objects->dict, &count);
    return count / 8 + 1;
}

int weft__setpoints_open(struct objects *objects)
{
    objects->received = weft_alloc(received_size(objects));
    return objects->received ? 0 : -ENOMEM;
}

void weft__setpoint_note(struct objects *objects, const struct weft_entry *entry, bool received)
{
    if (!objects->received)
        return;
    size_t place = place_of(objects, entry);
    uint8_t *byte = &objects->received[place / 8];
    unsigned bit = 1U << place % 8;
    *byte = (uint8_t)(received ? *byte | bit : *byte & ~bit);
}

static void flag(struct objects *objects, const struct weft_entry *entry, void *flags)
{
    ((bool *)flags)[place_of(objects, entry)] = true;
}

bool *weft__setpoints_find(struct objects *objects)
{
    size_t count;
    const struct weft_entry *entries = weft_dict_entries(objects->dict, &count);
    bool *flags = weft_alloc(count);
    if (!flags)
        return NULL;
    for (size_t i = 0; i < count; i++)
        flags[i] = (objects->received[i / 8] >> i % 8 & 1) ||
                   weft__setpoint_is_declared(objects, &entries[i]);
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
    memset(objects->received, 0, received_size(objects));
    weft__node_visit_mapped(weft__objects_node(objects), put_initial, NULL);
}
