#include "canopen/protocol/sdo/carrier.h"

#include <errno.h>

#include <weft/alloc.h>

#include "canopen/protocol/sdo/client.h"

void weft__sdo_hand_over(struct weft_requests *queue, struct weft_queued *first)
{
    struct weft_sdo *sdo = WEFT_CONTAINER_OF(queue, struct weft_sdo, requests);
    queue->serving = first != NULL;
    if (!first)
        return;
    const struct weft_sdo_request *request = weft__sdo_request(first);
    sdo->parcel =
        (struct parcel){.request = request,
                        .timeout_ms = request->timeout_ms ? request->timeout_ms : sdo->timeout_ms,
                        .node_id = sdo->node_id};
    queue->core->carrier->take(queue->core->carrier, &sdo->parcel);
}

void weft__sdo_take_back(struct weft_requests *queue)
{
    struct weft_sdo *sdo = WEFT_CONTAINER_OF(queue, struct weft_sdo, requests);
    queue->core->carrier->drop(queue->core->carrier, &sdo->parcel);
}

static int fill(struct weft_sdo_request *request, const uint8_t *data, size_t size)
{
    if (size > (request->capacity ? request->capacity : WEFT_SDO_MAX_SIZE))
        return -EMSGSIZE;
    if (!request->data && !(request->data = weft_alloc(size + 1)))
        return -ENOMEM;
    if (size)
        memcpy(request->data, data, size);
    request->size = size;
    return 0;
}

void weft__sdo_deliver(struct parcel *parcel, int status, weft_abort abort, const uint8_t *data,
                       size_t size)
{
    struct weft_sdo *sdo = WEFT_CONTAINER_OF(parcel, struct weft_sdo, parcel);
    struct weft_sdo_request *request = weft__sdo_request(weft__requests_first(&sdo->requests));
    if (status == 0 && !request->write)
        status = fill(request, data, size);
    request->abort = status == -EMSGSIZE ? WEFT_ABORT_MEMORY : abort;
    weft__requests_finish(&sdo->requests, status);
}
