/* Where a node's values are kept, and the rules for changing them. */
#include "canopen/protocol/objects/objects.h"

#include <errno.h>
#include <math.h>

#include <weft/sdo.h>

#include "canopen/protocol/objects/store.h"
#include "canopen/protocol/sdo/server.h"

enum {
    SPARE_BYTES = 8,               /* After the block, because PDOs load and store whole words. */
    DEFAULT_SDO_TIMEOUT_MS = 2000, /* Longer than a client's, whose abort then comes first. */
};

void weft__blob_release(struct blob *blob)
{
    if (!blob || --blob->references > 0)
        return;
    weft_free(blob->bytes);
    weft_free(blob);
}

static struct blob *blob_of(const struct objects *objects, const struct weft_entry *entry)
{
    return objects->strings ? objects->strings[entry->offset] : NULL;
}

struct blob *weft__objects_hold(struct objects *objects, const struct weft_entry *entry)
{
    struct blob *blob = blob_of(objects, entry);
    if (blob)
        blob->references++;
    return blob;
}

struct weft_constant weft__objects_initial(const struct objects *objects,
                                           const struct weft_entry *entry)
{
    struct weft_constant initial =
        objects->from_factory ? weft__dict_factory_value(objects->dict, entry) : entry->initial;
    return initial.plus_node_id && !weft_constant_applies(&initial, entry->type, objects->node_id)
               ? (struct weft_constant){0}
               : initial;
}

const uint8_t *weft__objects_bytes(const struct objects *objects, const struct weft_entry *entry,
                                   size_t *size)
{
    if (entry->size) {
        *size = entry->size;
        return objects->block + entry->offset;
    }
    const struct blob *blob = blob_of(objects, entry);
    struct weft_constant initial = weft__objects_initial(objects, entry);
    *size = blob ? blob->size : initial.size;
    if (*size == 0)
        return (const uint8_t *)"";
    return blob ? blob->bytes : initial.bytes;
}

int weft__objects_adopt(struct objects *objects, const struct weft_entry *entry, uint8_t *bytes,
                        size_t size)
{
    if (!objects->strings)
        objects->strings = weft_alloc(objects->dict->string_count * sizeof(struct blob *));
    struct blob *blob = objects->strings ? weft_alloc(sizeof *blob) : NULL;
    if (!blob)
        return -ENOMEM;
    *blob = (struct blob){1, size, bytes};
    weft__blob_release(objects->strings[entry->offset]);
    objects->strings[entry->offset] = blob;
    return 0;
}

int weft__objects_copy(struct objects *objects, const struct weft_entry *entry, const void *bytes,
                       size_t size)
{
    uint8_t *copy = size < SIZE_MAX ? weft_alloc(size + 1) : NULL;
    if (!copy)
        return -ENOMEM;
    if (size > 0)
        memcpy(copy, bytes, size);
    int status = weft__objects_adopt(objects, entry, copy, size);
    if (status)
        weft_free(copy);
    return status;
}

void weft__objects_put_initial(struct objects *objects, const struct weft_entry *entry)
{
    if (entry->size) {
        struct weft_constant initial = weft__objects_initial(objects, entry);
        weft__objects_set(objects, entry, weft_constant_raw(&initial, objects->node_id));
    } else if (objects->strings) {
        weft__blob_release(objects->strings[entry->offset]);
        objects->strings[entry->offset] = NULL;
    }
}

static void put_initials(struct objects *objects, uint16_t first, uint16_t last, bool numbers_too)
{
    size_t count = 0;
    const struct weft_entry *entry =
        objects->strings || numbers_too ? weft_dict_entries(objects->dict, &count) : NULL;
    for (; count > 0; count--, entry++) {
        if ((!entry->size || numbers_too) && entry->index >= first && entry->index <= last)
            weft__objects_put_initial(objects, entry);
    }
}

weft_abort weft__objects_check_limits(const struct objects *objects, const struct weft_entry *entry,
                                      uint64_t raw)
{
    enum weft_type type = entry->type;
    if (type == WEFT_BOOL && raw > 1)
        return WEFT_ABORT_VALUE;
    if ((!entry->low.present && !entry->high.present) || weft__node_is_cob_id(entry))
        return 0;
    if ((type == WEFT_R32 || type == WEFT_R64) && isnan(weft_raw_to_real(type, raw)))
        return WEFT_ABORT_VALUE;
    int side = weft__beyond_limits(entry, raw, objects->node_id);
    return side < 0 ? WEFT_ABORT_TOO_LOW : side > 0 ? WEFT_ABORT_TOO_HIGH : 0;
}

weft_abort weft__objects_check(struct objects *objects, const struct weft_entry *entry,
                               uint64_t raw)
{
    if (weft__store_is_command(entry))
        return weft__store_check(entry, raw);
    weft_abort abort = weft__objects_check_limits(objects, entry, raw);
    if (abort || !weft__is_communication(entry->index))
        return abort;
    return weft__channel_is_parameter(entry)
               ? weft__channel_check(objects, entry, raw)
               : weft__node_check(weft__objects_node(objects), entry, raw);
}

void weft__objects_put(struct objects *objects, const struct weft_entry *entry, uint64_t raw)
{
    bool changed = weft__objects_load(objects, entry) != raw;
    weft__objects_set(objects, entry, raw);
    if (weft__channel_is_parameter(entry))
        weft__channels_update(objects);
    if (weft__is_communication(entry->index) || (changed && objects->mapped))
        weft__node_written(weft__objects_node(objects), entry);
}

int weft__objects_reset(struct objects *objects, uint8_t node_id, uint16_t first, uint16_t last)
{
    objects->node_id = node_id;
    weft__dict_fill(objects->dict, node_id, first, last, objects->block);
    put_initials(objects, first, last, objects->from_factory); /* The block has the DCF's. */
    return weft__store_apply(objects, first, last);
}

int weft__objects_open(struct objects *objects, struct weft_core *core,
                       const struct weft_node_options *options, struct weft_error *error)
{
    *objects = (struct objects){
        .from_factory = options->from_factory && weft_dict_info(options->dict)->commissioned,
        .block =
            weft_alloc(options->dict->object_offsets[options->dict->object_count] + SPARE_BYTES),
        .core = core,
        .dict = weft_dict_retain(options->dict),
        .node_id = options->id,
        .sdo_timeout_ms =
            options->sdo_timeout_ms ? options->sdo_timeout_ms : DEFAULT_SDO_TIMEOUT_MS,
        .max_value_size = options->max_value_size ? options->max_value_size : WEFT_SDO_MAX_SIZE,
    };
    int status = !objects->block || weft__channels_open(objects)
                     ? WEFT_NO_MEMORY(error)
                     : weft__store_open(objects, options, error);
    if (!status && weft__objects_reset(objects, objects->node_id, 0, UINT16_MAX))
        status = WEFT_NO_MEMORY(error);
    if (status)
        weft__objects_close(objects);
    return status;
}

void weft__objects_close(struct objects *objects)
{
    weft__objects_unserve(objects);
    weft_free(objects->servers);
    weft__store_release(objects->store);
    weft__objects_free_handlers(objects);
    put_initials(objects, 0, UINT16_MAX, false); /* Frees the strings. */
    weft_free(objects->strings);
    weft_free(objects->received);
    weft_free(objects->block);
    weft_dict_close(objects->dict);
    *objects = (struct objects){0};
}
