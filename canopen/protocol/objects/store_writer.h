/* A store's life, and how its next image goes to the worker and becomes the present one. */
#ifndef WEFT_CANOPEN_PROTOCOL_OBJECTS_STORE_WRITER_H
#define WEFT_CANOPEN_PROTOCOL_OBJECTS_STORE_WRITER_H

#include <pthread.h>

#include "canopen/protocol/objects/store.h"
#include "canopen/protocol/objects/store_file.h"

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

/* An empty store, or NULL. Without a `path` it is one in memory. */
struct store *weft__store_make(struct objects *objects, const char *path,
                               struct weft_worker *worker);

/* Sends `next` to the file, unless `status` says that making it has failed. */
int weft__store_write_next(struct store *store, int status, store_done_fn *done, uint64_t ticket);

#endif
