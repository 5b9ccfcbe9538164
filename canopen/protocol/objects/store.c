#include "canopen/protocol/objects/store.h"

#include <errno.h>

#include <weft/alloc.h>

#include "canopen/protocol/objects/setpoints.h"

enum {
    ON_COMMAND = 1, /* What 1010 and 1011 read as when they work. */
    LSS_RECORD = 0, /* No object has this index. The value: node-ID, bit rate. */
};

struct range {
    uint16_t first;
    uint16_t last;
};

/* The objects that a sub-index of 1010 or 1011 stands for. */
static struct range group_of(uint8_t sub)
{
    static const struct range groups[] = {
        {0x1000, 0xFFFF}, /* All. */
        {0x1000, 0x1FFF}, /* Communication. */
        {0x6000, 0x9FFF}, /* Device profile. */
        {0x2000, 0x5FFF}, /* Manufacturer: 4 and above. */
    };
    return groups[sub < 4 ? sub - 1 : 3];
}

static bool is_within(struct range range, uint16_t index)
{
    return index >= range.first && index <= range.last;
}

/* Whether a save keeps the entry: it can be read and written, and is no command or log. */
static bool is_parameter(const struct weft_entry *entry)
{
    static const uint16_t excluded[] = {WEFT_INDEX_ERROR_HISTORY, WEFT_INDEX_STORE,
                                        WEFT_INDEX_RESTORE,       WEFT_INDEX_SDO_SERVER,
                                        WEFT_INDEX_PROGRAM,       WEFT_INDEX_PROGRAM_CONTROL};
    for (size_t i = 0; i < sizeof excluded / sizeof *excluded; i++) {
        if (entry->index == excluded[i])
            return false;
    }
    return entry->access == WEFT_RW || entry->access == WEFT_RWR || entry->access == WEFT_RWW;
}

/* Steps through the stored values, of which a node without a store has none. */
static bool next_record(const struct objects *objects, size_t *cursor, struct store_record *record)
{
    return objects->store && weft__store_next(&objects->store->image, cursor, record);
}

static uint64_t raw_of(const struct objects *objects, const struct store_record *record)
{
    uint64_t raw = weft__load(record->value, record->size);
    return (raw + (record->plus_node_id ? objects->node_id : 0U)) &
           weft__mask(8 * (unsigned)record->size);
}

static bool has_type_of(const struct store_record *record, const struct weft_entry *entry)
{
    return entry->type == record->type && (!entry->size || entry->size == record->size);
}

/* Why a stored value does not suit the dictionary, or NULL. */
static const char *find_misfit(const struct objects *objects, const struct store_record *record,
                               const struct weft_entry *entry)
{
    if (!entry)
        return "the dictionary has no such entry";
    if (!has_type_of(record, entry))
        return "the entry has another type";
    if (!is_parameter(entry))
        return "the entry cannot be read and written";
    if (weft__setpoint_is_declared(objects, entry))
        return "the entry is a setpoint";
    if (record->plus_node_id && entry->size &&
        weft_raw_less(entry->type, raw_of(objects, record), weft__load(record->value, entry->size)))
        return "it does not fit its type with this node-ID";
    /* Some EDS files give a default outside the entry's limits. Saving that is no misfit. */
    struct weft_constant initial = weft__objects_initial(objects, entry);
    if (entry->size && weft__objects_check_limits(objects, entry, raw_of(objects, record)) &&
        raw_of(objects, record) != weft_constant_raw(&initial, objects->node_id))
        return "it is outside the entry's limits";
    return NULL;
}

/* Whether a save keeps this record: the dictionary has no entry to take a new value from. */
static bool outlives_save(const struct objects *objects, const struct store_record *record)
{
    const struct weft_entry *entry = weft_dict_find(objects->dict, record->index, record->sub);
    return !entry || !has_type_of(record, entry) || !is_parameter(entry);
}

static void report_misfits(const struct objects *objects)
{
    struct store_record record;
    for (size_t cursor = 0; next_record(objects, &cursor, &record);) {
        const char *misfit =
            find_misfit(objects, &record, weft_dict_find(objects->dict, record.index, record.sub));
        if (misfit && record.index != LSS_RECORD)
            weft_log(WEFT_LOG_WARNING,
                     "%s: the stored value of %04X:%02X is not used, because %s; %s",
                     objects->store->path, record.index, record.sub, misfit,
                     outlives_save(objects, &record) ? "it stays in the file"
                                                     : "the next save replaces it");
    }
}

static bool holds(const struct objects *objects, const struct weft_entry *entry,
                  const struct store_record *record)
{
    if (entry->size)
        return weft__objects_load(objects, entry) == raw_of(objects, record);
    size_t size;
    const uint8_t *present = weft__objects_bytes(objects, entry, &size);
    return size == record->size && memcmp(present, record->value, size) == 0;
}

static int apply_record(struct objects *objects, const struct store_record *record)
{
    const struct weft_entry *entry = weft_dict_find(objects->dict, record->index, record->sub);
    if (!entry || find_misfit(objects, record, entry))
        return 0;
    if (entry->size) {
        weft__objects_set(objects, entry, raw_of(objects, record));
        return 0;
    }
    if (holds(objects, entry, record) ||
        !weft__objects_copy(objects, entry, record->value, record->size))
        return 0;
    weft_log(WEFT_LOG_ERROR, "%s: out of memory for the stored value of %04X:%02X",
             objects->store->path, record->index, record->sub);
    return -ENOMEM;
}

/* Reading 1010 or 1011 tells whether the node can save or restore on command. */
static void show_abilities(struct objects *objects)
{
    for (uint16_t index = WEFT_INDEX_STORE; index <= WEFT_INDEX_RESTORE; index++) {
        const struct weft_dict_object *object = weft_dict_find_object(objects->dict, index);
        bool works = objects->store || index == WEFT_INDEX_RESTORE;
        for (size_t i = 1; object && i < object->entry_count; i++)
            weft__objects_set(objects, &object->entries[i], works ? ON_COMMAND : 0);
    }
}

int weft__store_apply(struct objects *objects, uint16_t first, uint16_t last)
{
    show_abilities(objects);
    struct store_record record;
    int status = 0;
    for (size_t cursor = 0; next_record(objects, &cursor, &record);) {
        if (is_within((struct range){first, last}, record.index) && apply_record(objects, &record))
            status = -ENOMEM;
    }
    if (objects->store && last >= WEFT_INDEX_MANUFACTURER)
        weft__setpoints_reset(objects); /* The stored RPDO mappings decide what is a setpoint. */
    return status;
}

void weft__store_withdraw(struct objects *objects, uint16_t index)
{
    struct store_record record;
    for (size_t cursor = 0; next_record(objects, &cursor, &record);) {
        if (record.index != index || outlives_save(objects, &record))
            continue;
        const struct weft_entry *entry = weft_dict_find(objects->dict, index, record.sub);
        if (weft__setpoint_is_declared(objects, entry) && holds(objects, entry, &record))
            weft__objects_put_initial(objects, entry);
    }
}

static void post_to_core(struct weft_node *node, struct weft_task *task)
{
    weft__core_post(weft__node_objects(node)->core, task);
}

int weft__store_open(struct objects *objects, const struct weft_node_options *options,
                     struct weft_error *error)
{
    if (!options->store_path && !options->store_in_memory)
        return 0;
    objects->received = weft_alloc(objects->dict->entry_count);
    if (!objects->received)
        return WEFT_NO_MEMORY(error);
    int status = weft__store_load(&objects->store, options->store_path, options->worker,
                                  weft__objects_node(objects), post_to_core, error);
    if (status)
        return status;
    uint8_t node_id, bit_rate_index;
    if (weft__stored_lss(objects, &node_id, &bit_rate_index) && weft__node_id_is_allowed(node_id))
        objects->node_id = node_id;
    report_misfits(objects);
    return 0;
}

/* Begins `next` with the records that a change to `range` leaves alone. */
static int carry_over(const struct objects *objects, struct range range, bool saving)
{
    struct store_record record;
    int status = 0;
    for (size_t cursor = 0; !status && next_record(objects, &cursor, &record);) {
        if (!is_within(range, record.index) || (saving && outlives_save(objects, &record)))
            status = weft__store_add(&objects->store->next, &record);
    }
    return status;
}

static int add_entry(const struct objects *objects, const struct weft_entry *entry)
{
    struct store_record record = {entry->index, entry->sub, .type = (uint16_t)entry->type};
    record.value = weft__objects_bytes(objects, entry, &record.size);
    /* A COB-ID that is still the predefined one is stored without the node-ID, which may change. */
    uint8_t relative[sizeof(uint64_t)];
    struct weft_constant given = weft__objects_initial(objects, entry);
    if (entry->size && given.plus_node_id) {
        uint64_t raw = weft__load(record.value, entry->size);
        uint64_t initial = weft_constant_raw(&given, objects->node_id);
        record.plus_node_id =
            ((raw ^ initial) & ~(uint64_t)(WEFT_COB_INVALID | WEFT_COB_BIT_30)) == 0;
        weft__store(relative, entry->size, raw - (record.plus_node_id ? objects->node_id : 0U));
        record.value = relative;
    }
    return weft__store_add(&objects->store->next, &record);
}

static int add_values(struct objects *objects, struct range range)
{
    bool *setpoints = weft__setpoints_find(objects);
    if (!setpoints)
        return -ENOMEM;
    int status = 0;
    for (size_t i = 0; i < objects->dict->entry_count && !status; i++) {
        const struct weft_entry *entry = &objects->dict->entries[i];
        if (is_within(range, entry->index) && is_parameter(entry) && !setpoints[i])
            status = add_entry(objects, entry);
    }
    weft_free(setpoints);
    return status;
}

weft_abort weft__store_check(const struct weft_entry *entry, uint64_t raw)
{
    uint64_t signature =
        entry->index == WEFT_INDEX_STORE ? WEFT_SIGNATURE_SAVE : WEFT_SIGNATURE_LOAD;
    return raw == signature ? 0 : WEFT_ABORT_STORE;
}

weft_abort weft__store_command(struct objects *objects, const struct weft_entry *entry,
                               store_done_fn *done, uint64_t ticket)
{
    bool saving = entry->index == WEFT_INDEX_STORE;
    if (!objects->store)
        return saving ? WEFT_ABORT_STORE : 0;
    if (objects->store->busy)
        return WEFT_ABORT_STATE;
    int status = carry_over(objects, group_of(entry->sub), saving);
    if (!status && saving)
        status = add_values(objects, group_of(entry->sub));
    status = weft__store_write_next(objects->store, status, done, ticket);
    return status ? WEFT_ABORT_HARDWARE : WEFT_LATER;
}

int weft__store_lss(struct objects *objects, uint8_t node_id, uint8_t bit_rate_index,
                    store_done_fn *done)
{
    struct store *store = objects->store;
    if (!store || store->busy)
        return store ? -EBUSY : -ENOTSUP;
    const uint8_t value[] = {node_id, bit_rate_index};
    struct store_record record = {
        .index = LSS_RECORD, .type = WEFT_OCTET_STRING, .size = sizeof value, .value = value};
    int status = carry_over(objects, (struct range){LSS_RECORD, LSS_RECORD}, false);
    if (!status)
        status = weft__store_add(&store->next, &record);
    return weft__store_write_next(store, status, done, 0);
}

bool weft__stored_lss(const struct objects *objects, uint8_t *node_id, uint8_t *bit_rate_index)
{
    struct store_record record;
    for (size_t cursor = 0; next_record(objects, &cursor, &record);) {
        if (record.index == LSS_RECORD && record.size == 2) {
            *node_id = record.value[0];
            *bit_rate_index = record.value[1];
            return true;
        }
    }
    return false;
}
