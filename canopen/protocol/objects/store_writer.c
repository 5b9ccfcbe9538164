#include "canopen/protocol/objects/store_writer.h"

#include <weft/alloc.h>

struct store *weft__store_make(struct objects *objects, const char *path,
                               struct weft_worker *worker)
{
    const char *name = path ? path : "the store in memory";
    size_t path_size = strlen(name) + 1;
    struct store *store = weft_alloc(sizeof *store + path_size);
    if (!store)
        return NULL;
    memcpy(store->path, name, path_size);
    pthread_mutex_init(&store->lock, NULL);
    store->objects = objects;
    store->worker = path ? worker : NULL;
    return store;
}

static void free_store(struct store *store)
{
    pthread_mutex_destroy(&store->lock);
    weft_free(store->image.bytes);
    weft_free(store->next.bytes);
    weft_free(store);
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

int weft__store_write_next(struct store *store, int status, store_done_fn *done, uint64_t ticket)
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
