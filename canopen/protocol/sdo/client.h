/* The SDO client: queue.c starts and ends its requests, and client.c speaks the protocol. */
#ifndef WEFT_CANOPEN_PROTOCOL_SDO_CLIENT_H
#define WEFT_CANOPEN_PROTOCOL_SDO_CLIENT_H

#include <pthread.h>

#include <weft/sdo.h>

#include "canopen/protocol/requests.h"
#include "canopen/protocol/sdo/carrier.h"
#include "canopen/protocol/sdo/others.h"
#include "canopen/protocol/sdo/transfer.h"

#define ANY_OBJECT UINT32_MAX

struct weft_sdo {
    struct transfer transfer; /* That of the first request, unless it is idle. */
    struct weft_requests requests;
    atomic_uint_least64_t deviations;
    pthread_mutex_t dict_lock;
    struct weft_dict *dict;
    uint32_t timeout_ms;
    uint8_t node_id;
    uint8_t number_size; /* Of the type being read, if that is fixed. */
    bool initiating;     /* Nothing of the transfer has been answered yet. */
    bool restarted;      /* The node has sent a boot-up since the transfer began. */

    /*
     * SDO has no request numbers, so the answer to a request that timed out or was cancelled would
     * pass for that of the next one to the same object. Such a request therefore waits until the
     * node has answered, or has restarted, or has had one more timeout.
     */
    uint64_t owed;      /* A bit for each object that may still be answered for, by its hash. */
    uint32_t owed_last; /* The object that the last of those answers names, or ANY_OBJECT. */
    struct weft_deadline owed_until;
    struct receiver boot_up;

    struct other_clients others;
    struct parcel parcel; /* In place of `transfer`, on a core with a carrier. */
};

static inline struct weft_sdo_request *weft__sdo_request(struct weft_queued *queued)
{
    return WEFT_CONTAINER_OF(queued, struct weft_sdo_request, queued);
}

/* Clears a request's results if it can be submitted; the errors are those of weft_sdo_submit(). */
int weft__sdo_prepare(struct weft_sdo_request *request);

/* Ends the first request, whose transfer is over. It may free the client. */
void weft__sdo_finish(struct weft_sdo *sdo, int status, weft_abort abort);

/* Withdraws what the transfer has yet to send, and aborts it if the node may know of it. */
void weft__sdo_give_up(struct transfer *transfer, weft_abort abort);

/* The node can no longer answer any request that was given up. */
void weft__sdo_settle(struct weft_sdo *sdo);

void weft__sdo_listen(struct weft_sdo *sdo, struct weft_core *core, uint32_t request_id,
                      uint32_t response_id);

/* Starts the transfer of the first request, once the budget allows. It calls nobody. */
void weft__sdo_begin(struct transfer *transfer);

/* carrier.c: the queue's `proceed` and `abandon` on a core with a carrier. */
void weft__sdo_hand_over(struct weft_requests *queue, struct weft_queued *first);
void weft__sdo_take_back(struct weft_requests *queue);

#endif
