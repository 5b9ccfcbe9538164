/* The application's own reads and writes. */
#include <errno.h>

#include "canopen/protocol/objects/objects.h"
#include "canopen/protocol/objects/store.h"

struct access {
    struct objects *objects;
    const struct weft_entry *entry;
    uint64_t raw;
    void *data;
    size_t size;
    size_t capacity;
};

int64_t weft_node_get(const struct weft_node *node, const struct weft_entry *entry)
{
    return weft_raw_to_int(entry->type, weft__objects_load((const void *)node, entry));
}

double weft_node_get_real(const struct weft_node *node, const struct weft_entry *entry)
{
    return weft_raw_to_real(entry->type, weft__objects_load((const void *)node, entry));
}

const void *weft_node_get_bytes(const struct weft_node *node, const struct weft_entry *entry,
                                size_t *size)
{
    return weft__objects_bytes((const void *)node, entry, size);
}

static int read_on_strand(void *arg)
{
    struct access *access = arg;
    const uint8_t *bytes = weft__objects_bytes(access->objects, access->entry, &access->size);
    if (access->size > access->capacity)
        return -EMSGSIZE;
    if (access->size > 0)
        memcpy(access->data, bytes, access->size);
    return 0;
}

int weft_node_read_bytes(struct weft_node *node, const struct weft_entry *entry, void *data,
                         size_t capacity, size_t *size)
{
    struct access access = {weft__node_objects(node), entry, .data = data, .capacity = capacity};
    int status = entry ? weft_core_call(access.objects->core, read_on_strand, &access) : -ENOENT;
    *size = access.size;
    return status;
}

static int read_raw(struct weft_node *node, const struct weft_entry *entry, uint64_t *raw)
{
    if (entry && !entry->size)
        return -EINVAL;
    uint8_t bytes[sizeof *raw] = {0};
    size_t size;
    int status = weft_node_read_bytes(node, entry, bytes, sizeof bytes, &size);
    *raw = weft__load(bytes, sizeof bytes);
    return status;
}

int weft_node_read(struct weft_node *node, const struct weft_entry *entry, int64_t *value)
{
    uint64_t raw;
    int status = read_raw(node, entry, &raw);
    if (!status)
        *value = weft_raw_to_int(entry->type, raw);
    return status;
}

int weft_node_read_real(struct weft_node *node, const struct weft_entry *entry, double *value)
{
    uint64_t raw;
    int status = read_raw(node, entry, &raw);
    if (!status)
        *value = weft_raw_to_real(entry->type, raw);
    return status;
}

static int set_raw_on_strand(void *arg)
{
    const struct access *access = arg;
    if (weft__store_is_command(access->entry))
        return -EINVAL;
    if (weft__objects_check_limits(access->objects, access->entry, access->raw))
        return -ERANGE;
    if (weft__objects_check(access->objects, access->entry, access->raw))
        return -EINVAL;
    weft__objects_put(access->objects, access->entry, access->raw);
    return 0;
}

/* Whether every value that fits its type may be written, as is usual for process data. */
static bool is_plain(const struct weft_entry *entry)
{
    return entry->index >= WEFT_INDEX_MANUFACTURER && !entry->low.present && !entry->high.present &&
           entry->type != WEFT_BOOL;
}

static int set_raw(struct weft_node *node, const struct weft_entry *entry, uint64_t raw)
{
    struct objects *objects = weft__node_objects(node);
    if (!is_plain(entry) || !weft__core_is_current(objects->core))
        return weft_core_call(objects->core, set_raw_on_strand,
                              &(struct access){objects, entry, .raw = raw});
    weft__objects_put(objects, entry, raw);
    return 0;
}

int weft_node_set(struct weft_node *node, const struct weft_entry *entry, int64_t value)
{
    uint64_t raw;
    int status = entry ? weft_raw_from_int(entry->type, value, &raw) : -ENOENT;
    return status ? status : set_raw(node, entry, raw);
}

int weft_node_set_real(struct weft_node *node, const struct weft_entry *entry, double value)
{
    uint64_t raw;
    int status = entry ? weft_raw_from_real(entry->type, value, &raw) : -ENOENT;
    return status ? status : set_raw(node, entry, raw);
}

static int set_string_on_strand(void *arg)
{
    const struct access *access = arg;
    return weft__objects_copy(access->objects, access->entry, access->data, access->size);
}

int weft_node_set_bytes(struct weft_node *node, const struct weft_entry *entry, const void *data,
                        size_t size)
{
    if (!entry)
        return -ENOENT;
    if (entry->size ? size != entry->size : size >= UINT32_MAX)
        return -EMSGSIZE;
    if (entry->size)
        return set_raw(node, entry, weft__load(data, size));
    struct access access = {weft__node_objects(node), entry, .data = (void *)data, .size = size};
    return weft_core_call(access.objects->core, set_string_on_strand, &access);
}
