#include "canopen/protocol/objects/store.h"

#include <errno.h>
#include <pthread.h>

#include <weft/alloc.h>

#include "canopen/protocol/objects/store_file.h"

enum {
    ON_COMMAND = 1, /* What 1010 and 1011 read as when they work. */
    LSS_RECORD = 0, /* No object has this index. The value: node-ID, bit rate. */
};

/* It outlives its node while the worker has it. */
struct store {
    struct objects *objects; /* NULL once they are closed. The worker reads it under `lock`. */
    pthread_mutex_t lock;
    struct weft_worker *worker; /* NULL for a store in memory. */
    struct store_image image;   /* What the file holds. */

    /* One write at a time: to the worker, and back to the core. */
    bool busy;
    struct weft_task task;
    struct store_image next;
    int status;
    store_done_fn *done;
    uint64_t ticket;
    char path[];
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

/* Whether it is a setting: not a result, and not an order such as those of a program download. */
static bool is_parameter(const struct weft_entry *entry)
{
    static const uint16_t orders[] = {WEFT_INDEX_ERROR_HISTORY, WEFT_INDEX_STORE,
                                      WEFT_INDEX_RESTORE,       WEFT_INDEX_SDO_SERVER,
                                      WEFT_INDEX_PROGRAM,       WEFT_INDEX_PROGRAM_CONTROL};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        if (entry->index == orders[i])
            return false;
    }
    return entry->access == WEFT_RW || entry->access == WEFT_RWR || entry->access == WEFT_RWW;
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
    /* A default outside the limits is the dictionary's fault, and nothing is lost with it. */
    if (entry->size && weft__objects_check_limits(objects, entry, raw_of(objects, record)) &&
        raw_of(objects, record) != weft_constant_raw(&entry->initial, objects->node_id))
        return "it is outside the entry's limits";
    return NULL;
}

/* Whether a stored value has no entry that a save could replace it from. */
static bool outlives_save(const struct objects *objects, const struct store_record *record)
{
    const struct weft_entry *entry = weft_dict_find(objects->dict, record->index, record->sub);
    return !entry || !has_type_of(record, entry) || !is_parameter(entry);
}

static void report_misfits(const struct objects *objects)
{
    const struct store *store = objects->store;
    struct store_record record;
    for (size_t cursor = 0; weft__store_next(&store->image, &cursor, &record);) {
        const char *misfit =
            find_misfit(objects, &record, weft_dict_find(objects->dict, record.index, record.sub));
        if (misfit && record.index != LSS_RECORD)
            weft_log(WEFT_LOG_WARNING,
                     "%s: the stored value of %04X:%02X is not used, because %s; %s", store->path,
                     record.index, record.sub, misfit,
                     outlives_save(objects, &record) ? "it stays in the file"
                                                     : "the next save replaces it");
    }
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
    size_t size;
    const uint8_t *present = weft__objects_bytes(objects, entry, &size);
    bool same = size == record->size && memcmp(present, record->value, size) == 0;
    if (same || !weft__objects_copy(objects, entry, record->value, record->size))
        return 0;
    weft_log(WEFT_LOG_ERROR, "%s: out of memory for the stored value of %04X:%02X",
             objects->store->path, record->index, record->sub);
    return -ENOMEM;
}

/* Makes 1010 and 1011 read as what the node can do. */
static void show_abilities(struct objects *objects)
{
    size_t count;
    const struct weft_entry *end = weft_dict_entries(objects->dict, &count);
    end += count;
    for (const struct weft_entry *entry = weft_dict_seek(objects->dict, WEFT_INDEX_STORE);
         entry && entry < end && entry->index <= WEFT_INDEX_RESTORE; entry++) {
        if (entry->sub > 0)
            weft__objects_set(objects, entry,
                              objects->store || entry->index == WEFT_INDEX_RESTORE ? ON_COMMAND
                                                                                   : 0);
    }
}

int weft__store_apply(struct objects *objects, uint16_t first, uint16_t last)
{
    show_abilities(objects);
    struct store_record record;
    size_t cursor = 0;
    int status = 0;
    while (objects->store && weft__store_next(&objects->store->image, &cursor, &record)) {
        if (is_within((struct range){first, last}, record.index) && apply_record(objects, &record))
            status = -ENOMEM;
    }
    return status;
}

static void free_store(struct store *store)
{
    pthread_mutex_destroy(&store->lock);
    weft_free(store->image.bytes);
    weft_free(store->next.bytes);
    weft_free(store);
}

int weft__store_open(struct objects *objects, const struct weft_node_options *options,
                     struct weft_error *error)
{
    const char *path = options->store_path;
    if (!path && !options->store_in_memory)
        return 0;
    if (path && (!options->worker || !*path))
        return WEFT_FAIL(error, -EINVAL, "a store needs a file name, and a worker to write it");
    const char *name = path ? path : "the store in memory";
    size_t path_size = strlen(name) + 1;
    struct store *store = weft_alloc(sizeof *store + path_size);
    if (!store)
        return WEFT_NO_MEMORY(error);
    memcpy(store->path, name, path_size);
    pthread_mutex_init(&store->lock, NULL);
    store->objects = objects;
    store->worker = path ? options->worker : NULL;
    objects->store = store;
    int status = path ? weft__store_read(path, &store->image, error) : 0;
    if (!status)
        report_misfits(objects);
    return status;
}

void weft__store_close(struct objects *objects)
{
    struct store *store = objects->store;
    if (!store)
        return;
    pthread_mutex_lock(&store->lock);
    bool busy = store->busy;
    store->objects = NULL;
    pthread_mutex_unlock(&store->lock);
    if (!busy)
        free_store(store);
}

static void finish_on_strand(struct weft_task *task)
{
    struct store *store = WEFT_CONTAINER_OF(task, struct store, task);
    pthread_mutex_lock(&store->lock); /* Waits for the worker to let go. */
    store->busy = false;
    pthread_mutex_unlock(&store->lock);
    if (!store->objects) {
        free_store(store);
        return;
    }
    weft_free(store->status ? store->next.bytes : store->image.bytes);
    if (!store->status)
        store->image = store->next;
    store->next = (struct store_image){0};
    store->done(weft__objects_node(store->objects), store->ticket, store->status);
}

static void write_on_worker(struct weft_task *task)
{
    struct store *store = WEFT_CONTAINER_OF(task, struct store, task);
    store->status = weft__store_write(store->path, &store->next);
    if (store->status)
        weft_log(WEFT_LOG_ERROR, "%s: cannot write the store file: %s", store->path,
                 strerror(-store->status));
    task->run = finish_on_strand;
    pthread_mutex_lock(&store->lock); /* While the node is open, so is its core. */
    bool wanted = store->objects != NULL;
    if (wanted)
        weft__core_post(store->objects->core, task);
    pthread_mutex_unlock(&store->lock);
    if (!wanted)
        free_store(store);
}

/* Sends `next` to the file, unless `status` says that making it has failed. */
static int write_next(struct store *store, int status, store_done_fn *done, uint64_t ticket)
{
    if (status) {
        weft_log(WEFT_LOG_ERROR, "%s: cannot store the values: %s", store->path, strerror(-status));
        weft_free(store->next.bytes);
        store->next = (struct store_image){0};
        return status;
    }
    store->busy = true;
    store->done = done;
    store->ticket = ticket;
    store->task.run = write_on_worker;
    if (store->worker)
        weft_worker_post(store->worker, &store->task);
    else
        finish_on_strand(&store->task);
    return 0;
}

/* Begins `next` with the records that a change to `range` leaves alone. */
static int carry_over(const struct objects *objects, struct range range, bool saving)
{
    struct store *store = objects->store;
    struct store_record record;
    int status = 0;
    for (size_t cursor = 0; !status && weft__store_next(&store->image, &cursor, &record);) {
        if (!is_within(range, record.index) || (saving && outlives_save(objects, &record)))
            status = weft__store_add(&store->next, &record);
    }
    return status;
}

static int add_entry(const struct objects *objects, const struct weft_entry *entry)
{
    struct store_record record = {entry->index, entry->sub, .type = (uint16_t)entry->type};
    record.value = weft__objects_bytes(objects, entry, &record.size);
    /* An identifier that is still the predefined one follows the node-ID. */
    uint8_t relative[sizeof(uint64_t)];
    if (entry->size && entry->initial.plus_node_id) {
        uint64_t raw = weft__load(record.value, entry->size);
        uint64_t initial = weft_constant_raw(&entry->initial, objects->node_id);
        record.plus_node_id =
            ((raw ^ initial) & ~(uint64_t)(WEFT_COB_INVALID | WEFT_COB_BIT_30)) == 0;
        weft__store(relative, entry->size, raw - (record.plus_node_id ? objects->node_id : 0U));
        record.value = relative;
    }
    return weft__store_add(&objects->store->next, &record);
}

/* A device that powered on with an old setpoint or command would act on it. */
static bool is_passing(const struct objects *objects, const struct weft_entry *entry)
{
    const struct weft_handler *handler = weft__objects_handler(objects, entry);
    return entry->access == WEFT_RWW ||
           (handler && (handler->transient || (handler->stream && !entry->size)));
}

static int add_values(struct objects *objects, struct range range)
{
    size_t count;
    const struct weft_entry *entries = weft_dict_entries(objects->dict, &count);
    bool *received = weft_alloc(count);
    if (!received)
        return -ENOMEM;
    weft__node_mark_received(weft__objects_node(objects), received);
    int status = 0;
    for (size_t i = 0; i < count && !status; i++) {
        const struct weft_entry *entry = &entries[i];
        if (is_within(range, entry->index) && is_parameter(entry) && !received[i] &&
            !is_passing(objects, entry))
            status = add_entry(objects, entry);
    }
    weft_free(received);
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
    return write_next(objects->store, status, done, ticket) ? WEFT_ABORT_HARDWARE : WEFT_LATER;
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
    return write_next(store, status, done, 0);
}

bool weft__stored_lss(const struct objects *objects, uint8_t *node_id, uint8_t *bit_rate_index)
{
    struct store_record record;
    size_t cursor = 0;
    while (objects->store && weft__store_next(&objects->store->image, &cursor, &record)) {
        if (record.index == LSS_RECORD && record.size == 2) {
            *node_id = record.value[0];
            *bit_rate_index = record.value[1];
            return true;
        }
    }
    return false;
}
