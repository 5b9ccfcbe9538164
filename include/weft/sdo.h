/*
 * An SDO client: reads and writes the objects of one other node, one request after another. Any
 * number of threads, fibers and callbacks may share it. A node's channel serves one client.
 */
#ifndef WEFT_SDO_H
#define WEFT_SDO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/abort.h>
#include <weft/core.h>
#include <weft/dict.h>
#include <weft/future.h>
#include <weft/task.h>

WEFT_BEGIN_DECLS

struct weft_sdo;

/* The largest value that a client or server collects in memory, unless told otherwise. */
enum { WEFT_SDO_MAX_SIZE = 64 * 1024 * 1024 };

struct weft_sdo_options {
    uint8_t node_id;     /* 1 to 127. Optional if both COB-IDs are given. */
    uint32_t request_id; /* COB-IDs of an additional channel. Default: 600 and 580 + node-ID. */
    uint32_t response_id;
    uint32_t timeout_ms;    /* For each answer. Default: 1000. */
    struct weft_dict *dict; /* The node's, for names and types. The client takes a reference. */
    /*
     * Another program may use the channel. A request then waits until no transfer of that one has
     * been heard for 20 ms and the time of 32 frames, or after 3 s of them only for the end of one.
     * A transfer that is silent for 1 s counts as ended. After 10 s the request ends with -EBUSY.
     */
    bool gives_way;
};

/*
 * Owned by the caller, who zeroes it, fills in the first part, and leaves it alone from submission
 * until `on_done`, which may submit it again.
 */
struct weft_sdo_request {
    uint16_t index;
    uint8_t sub;
    bool write;
    bool block;          /* Use block transfer; if the node refuses to start one, segmented. */
    uint8_t threshold;   /* Of a block read: the node may send this many bytes without blocks. */
    enum weft_type type; /* Of a read, which is then checked and cut to size. 0: as it comes. */
    uint32_t timeout_ms; /* Default: the client's. */
    /*
     * A write sends `size` bytes from `data`. A read fills `data`, which has room for `capacity`
     * bytes, and sets `size`. If `data` is NULL, a read allocates as bytes arrive, up to `capacity`
     * (default: WEFT_SDO_MAX_SIZE), and adds a zero byte that `size` does not count; after success
     * the caller frees `data` with weft_free().
     */
    void *data;
    size_t size;
    size_t capacity;
    void (*on_done)(struct weft_sdo_request *request); /* On strand, once. Optional. */
    /* Between segments or blocks, and before the first segment of a write. `total` is 0 if it is
     * not known. On strand. Optional. */
    void (*on_progress)(struct weft_sdo_request *request, size_t done, size_t total);
    void *arg;

    /*
     * The result: 0; -EREMOTEIO if the node aborted; -ETIMEDOUT; -EPROTO if it broke the protocol;
     * -EMSGSIZE or -ERANGE if the value does not suit `type` or `capacity`; -ENOMEM; -ECANCELED;
     * -EBUSY if it has given way for too long.
     */
    int status;
    /*
     * The code that was received or sent, if any. The client sends 05040000 at a timeout, 05040005
     * for a value that is too long, and 08000000 to cancel a request that has left.
     */
    weft_abort abort;
    bool fell_back; /* The node refused a block transfer. */

    struct weft_queued queued; /* Private. */
};

/* -EINVAL for a bad node-ID or COB-ID. Enters. */
WEFT_API int weft_sdo_open(struct weft_core *core, const struct weft_sdo_options *options,
                           struct weft_sdo **sdo, struct weft_error *error);

/* Replaces the dictionary, or with NULL removes it. Any thread. */
WEFT_API void weft_sdo_set_dict(struct weft_sdo *sdo, struct weft_dict *dict);

/* Requests that are still open end with -ECANCELED before this returns. Enters. */
WEFT_API void weft_sdo_close(struct weft_sdo *sdo);

/*
 * Queues a request, without allocating, and never calls back from here. One that is refused never
 * calls back: -EINVAL if its fields make no sense, -EMSGSIZE for 4 GiB or more, -EBUSY if it is
 * still open, -ECANCELED while the client closes or after a shutdown of the loop's context, which
 * ends the open ones likewise. Any thread.
 */
WEFT_API int weft_sdo_submit(struct weft_sdo *sdo, struct weft_sdo_request *request);

/*
 * Ends a request, or with NULL all, with -ECANCELED before this returns, and aborts the transfer if
 * it has begun; a write may have happened all the same. -ENOENT if it is not open. Enters.
 */
WEFT_API int weft_sdo_cancel(struct weft_sdo *sdo, struct weft_sdo_request *request);

/*
 * Submits and waits for the status, without calling `on_done`. It blocks an application thread and
 * suspends a fiber; a loop thread, or any caller on a core without a bus, gets -EDEADLK.
 */
WEFT_API int weft_sdo_run(struct weft_sdo *sdo, struct weft_sdo_request *request);

/*
 * Submits, and gives the caller a future that completes with the status, and `request` as its
 * value, instead of calling `on_done` or `on_progress`. Cancelling the future ends the transfer;
 * the request and its data are then the caller's again at once, and its results mean nothing. For
 * that the data is copied. Errors as for weft_sdo_submit(), and -ENOMEM. Any thread.
 */
WEFT_API int weft_sdo_start(struct weft_sdo *sdo, struct weft_sdo_request *request,
                            struct weft_future **future);

/*
 * The same, and a transfer that fails is put into words in `why` before the future completes, for a
 * caller that may outlive the client. `why` is left alone as long as the request is.
 */
WEFT_API int weft_sdo_start_explained(struct weft_sdo *sdo, struct weft_sdo_request *request,
                                      struct weft_error *why, struct weft_future **future);

/* Puts a request's result into words, and returns its status. `sdo` may be NULL. Any thread. */
WEFT_API int weft_sdo_explain(struct weft_sdo *sdo, const struct weft_sdo_request *request,
                              struct weft_error *error);

/*
 * How often the node broke the standard and was understood anyway: a frame of under eight bytes,
 * or a number sent wider than its type. Any thread.
 */
WEFT_API uint64_t weft_sdo_deviations(const struct weft_sdo *sdo);

/* Which object a typed call means. */
struct weft_sdo_object {
    const char *name; /* If not NULL, it is looked up as by weft_dict_lookup(). */
    uint16_t index;
    uint8_t sub;
    enum weft_type type; /* 0: the one in the client's dictionary. */
};

static inline struct weft_sdo_object weft_at(uint16_t index, uint8_t sub, enum weft_type type)
{
    struct weft_sdo_object object = {NULL, index, sub, type};
    return object;
}

static inline struct weft_sdo_object weft_named(const char *name)
{
    struct weft_sdo_object object = {name, 0, 0, (enum weft_type)0};
    return object;
}

/*
 * Typed calls, which wait as weft_sdo_run() does and return the request's status; also -ENOENT if
 * the dictionary lacks the name or type, -EINVAL if the type does not suit the call, and -ERANGE
 * if the value does not fit it. The calls for reals take integer objects too.
 */
WEFT_API int weft_sdo_read_int(struct weft_sdo *sdo, struct weft_sdo_object object, int64_t *value,
                               struct weft_error *error);
WEFT_API int weft_sdo_write_int(struct weft_sdo *sdo, struct weft_sdo_object object, int64_t value,
                                struct weft_error *error);
WEFT_API int weft_sdo_read_real(struct weft_sdo *sdo, struct weft_sdo_object object, double *value,
                                struct weft_error *error);
WEFT_API int weft_sdo_write_real(struct weft_sdo *sdo, struct weft_sdo_object object, double value,
                                 struct weft_error *error);

/* The bytes as the node sends them, then a zero. The caller frees `*text` with weft_free(). */
WEFT_API int weft_sdo_read_string(struct weft_sdo *sdo, struct weft_sdo_object object, char **text,
                                  struct weft_error *error);
WEFT_API int weft_sdo_write_string(struct weft_sdo *sdo, struct weft_sdo_object object,
                                   const char *text, struct weft_error *error);

/*
 * The first half of a typed call, for a request that is then submitted or started. It fills in
 * `index`, `sub` and `type`. `kind` is the caller's value: WEFT_SIGNED or WEFT_UNSIGNED takes
 * integer objects, WEFT_REAL all numbers, and any other takes strings and domains. Any thread.
 */
WEFT_API int weft_sdo_resolve(struct weft_sdo *sdo, struct weft_sdo_object object,
                              enum weft_kind kind, struct weft_sdo_request *request,
                              struct weft_error *error);

/* The same, and makes it a write of `value`, whose bytes are kept in `*room`. Any thread. */
WEFT_API int weft_sdo_encode_int(struct weft_sdo *sdo, struct weft_sdo_object object, int64_t value,
                                 uint64_t *room, struct weft_sdo_request *request,
                                 struct weft_error *error);
WEFT_API int weft_sdo_encode_real(struct weft_sdo *sdo, struct weft_sdo_object object, double value,
                                  uint64_t *room, struct weft_sdo_request *request,
                                  struct weft_error *error);

WEFT_END_DECLS

#endif
