/* The SDO client: queue.c keeps its requests, and client.c speaks for the first. */
#ifndef WEFT_CANOPEN_PROTOCOL_SDO_CLIENT_H
#define WEFT_CANOPEN_PROTOCOL_SDO_CLIENT_H

#include <pthread.h>

#include <weft/sdo.h>

#include "canopen/protocol/sdo/transfer.h"

struct weft_sdo {
    struct transfer transfer; /* That of `first`, unless it is idle. */
    struct weft_task *first;  /* The open requests, oldest first. */
    struct weft_task **end;
    struct hook shutdown;
    atomic_size_t posted; /* Requests in the core's inbox. */
    atomic_uint_least64_t deviations;
    pthread_mutex_t dict_lock;
    struct weft_dict *dict;
    uint32_t timeout_ms;
    unsigned depth; /* Calls under way that use the client after a callback. */
    uint8_t node_id;
    uint8_t number_size; /* Of the type being read, if that is fixed. */
    bool initiating;     /* Nothing of the transfer has been answered yet. */
    bool closed;
};

static inline struct weft_sdo_request *weft__sdo_request(struct weft_task *task)
{
    return WEFT_CONTAINER_OF(task, struct weft_sdo_request, task);
}

/* Whether a request can be submitted; the errors are those of weft_sdo_submit(). */
int weft__sdo_check(const struct weft_sdo_request *request);

/* Ends the first request, whose transfer is over. It may free the client. */
void weft__sdo_finish(struct weft_sdo *sdo, int status, weft_abort abort);

void weft__sdo_listen(struct weft_sdo *sdo, struct weft_core *core, uint32_t request_id,
                      uint32_t response_id);

/* Starts the transfer of the first request. It calls nobody. */
void weft__sdo_begin(struct weft_sdo *sdo);

#endif
