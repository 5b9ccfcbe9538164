/* One node's values, and the rules by which the network and the application reach them. */
#ifndef WEFT_CANOPEN_PROTOCOL_OBJECTS_H
#define WEFT_CANOPEN_PROTOCOL_OBJECTS_H

#include <weft/abort.h>
#include <weft/dict.h>

#include "canopen/dictionary/bytes.h"
#include "canopen/protocol/core.h"

/* It is the first member of struct weft_node. */
struct objects {
    uint8_t *block; /* See canopen/dictionary/layout.h. */
    struct weft_core *core;
    struct weft_dict *dict;
    bool watched; /* The application has callbacks, so RPDOs must call weft__objects_received(). */
    bool mapped;  /* weft__node_written() wants to hear of changes outside 1000 to 1FFF. */
};

struct weft_node;
struct weft_node_options;

/* Takes the initial values, then the stored ones. It sends nothing. */
int weft__objects_open(struct objects *objects, struct weft_core *core,
                       const struct weft_node_options *options, struct weft_error *error);
void weft__objects_close(struct objects *objects);

/* Returns the objects `first` to `last` to their power-on values: stored, or else initial. */
void weft__objects_reset(struct objects *objects, uint8_t node_id, uint16_t first, uint16_t last);

/* Starts the SDO servers from 1200 on, or the default one; stops them and drops open transfers. */
void weft__objects_serve(struct objects *objects, uint8_t node_id);
void weft__objects_unserve(struct objects *objects);

/* An RPDO has written this entry into the block. */
void weft__objects_received(struct objects *objects, const struct weft_entry *entry);

/* The value of an entry of fixed size, or `fallback` if the dictionary has none. */
static inline uint64_t weft__objects_raw(const struct objects *objects, uint16_t index, uint8_t sub,
                                         uint64_t fallback)
{
    const struct weft_entry *entry = weft_dict_find(objects->dict, index, sub);
    return entry && entry->size ? weft__load(objects->block + entry->offset, entry->size)
                                : fallback;
}

/* What the objects need from the node's services, for entries of fixed size: */

/* Whether a write to 1000 to 1FFF may happen. 1010, 1011 and 12xx are the objects' own affair. */
weft_abort weft__node_check(struct weft_node *node, const struct weft_entry *entry, uint64_t raw);

/* SDO or the application has written 1000 to 1FFF or, if `mapped`, has changed any other entry. */
void weft__node_written(struct weft_node *node, const struct weft_entry *entry);

#endif
