/* An SDO client: reads and writes the objects of one other node, one request after another. */
#ifndef WEFT_SDO_H
#define WEFT_SDO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/abort.h>
#include <weft/core.h>
#include <weft/future.h>
#include <weft/task.h>
#include <weft/value.h>

WEFT_BEGIN_DECLS

struct weft_sdo;

struct weft_sdo_options {
    uint8_t node_id;
    uint32_t request_id; /* COB-IDs of an additional channel. Default: 600 and 580 + node-ID. */
    uint32_t response_id;
    uint32_t timeout_ms; /* For each answer. Default: 1000. */
};

/* Owned by the caller, and left alone from submission until `on_done`, which may submit it again.
 */
struct weft_sdo_request {
    uint16_t index;
    uint8_t sub;
    bool write;
    bool block;          /* Use block transfer; if the node refuses to start one, segmented. */
    enum weft_type type; /* Of a read, which is then checked and cut to size. 0: as it comes. */
    uint32_t timeout_ms; /* Default: the client's. */
    /*
     * A write sends `size` bytes from `data`. A read fills `data`, which has room for `capacity`
     * bytes, and sets `size`. If `data` is NULL, a read allocates as bytes arrive, up to `capacity`
     * (default: 64 MiB), and after success the caller frees `data` with weft_free().
     */
    void *data;
    size_t size;
    size_t capacity;
    void (*on_done)(struct weft_sdo_request *request); /* On strand, once. */
    void *arg;

    /*
     * The result: 0; -EREMOTEIO if the node aborted; -ETIMEDOUT; -EPROTO if it broke the protocol;
     * -EMSGSIZE or -ERANGE if the value does not suit `type` or `capacity`; -ENOMEM; -ECANCELED.
     */
    int status;
    weft_abort abort; /* The code that was received or sent, if any. */

    struct weft_task task; /* Private. */
};

/* Enters. */
WEFT_API int weft_sdo_open(struct weft_core *core, const struct weft_sdo_options *options,
                           struct weft_sdo **sdo, struct weft_error *error);

/* Requests that are still open end with -ECANCELED before this returns. Enters. */
WEFT_API void weft_sdo_close(struct weft_sdo *sdo);

/* Queues a request. If that is refused it never calls back; it never does from here. Any thread. */
WEFT_API int weft_sdo_submit(struct weft_sdo *sdo, struct weft_sdo_request *request);

/*
 * Ends a request, or with NULL all, with -ECANCELED before this returns, and aborts the transfer if
 * it has begun. -ENOENT if it is not open. Enters.
 */
WEFT_API int weft_sdo_cancel(struct weft_sdo *sdo, struct weft_sdo_request *request);

/*
 * Submits and waits for the status, without calling `on_done`. It blocks an application thread and
 * suspends a fiber; a loop thread gets -EDEADLK.
 */
WEFT_API int weft_sdo_run(struct weft_sdo *sdo, struct weft_sdo_request *request);

WEFT_END_DECLS

#endif
