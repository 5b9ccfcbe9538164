/* Application logic for one node of a master. */
#ifndef WEFT_DRIVER_H
#define WEFT_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#include <weft/master.h>
#include <weft/worker.h>

WEFT_BEGIN_DECLS

struct weft_driver;

enum weft_driver_mode {
    WEFT_ON_SHARD,  /* Callbacks run on the master's strand and must not block. */
    WEFT_ON_FIBER,  /* In order on a fiber of `worker`, where SDO calls read as a sequence. */
    WEFT_ON_THREAD, /* In order on a thread of the driver's own, where they may block. */
};

/* Returned by a callback on the shard that will call weft_driver_answer() later. */
enum { WEFT_DRIVER_LATER = 1 };

/* Every callback is optional. */
struct weft_driver_options {
    uint8_t node_id; /* WEFT_ALL_NODES: only `on_event` and `on_sync`, for the whole bus. */
    enum weft_driver_mode mode;
    struct weft_worker *worker;

    /* The last step of each boot, before the node is started. A negative errno fails the boot. */
    int (*on_configure)(void *arg, struct weft_sdo *sdo);
    /* The first step of a shutdown, if the node is booted. */
    int (*on_deconfigure)(void *arg, struct weft_sdo *sdo);
    /* Boot, state, EMCY, loss and all else about the node or the whole bus. */
    void (*on_event)(void *arg, const struct weft_event *event);
    /* One of the node's TPDOs: its number, and its bytes as a little-endian number. */
    void (*on_pdo)(void *arg, unsigned number, uint64_t payload);
    void (*on_sync)(void *arg, uint8_t counter);
    void *arg;
};

/*
 * A node has at most one driver (-EEXIST); the bus may have many. -EINVAL for a bad option. Enters.
 */
WEFT_API int weft_driver_open(struct weft_master *master, const struct weft_driver_options *options,
                              struct weft_driver **driver, struct weft_error *error);

/*
 * No callback starts after this. An application thread waits for one that is running on a fiber or
 * thread. Drivers that are left open are deconfigured and closed with their master. Enters.
 */
WEFT_API void weft_driver_close(struct weft_driver *driver);

/* Ends the callback that returned WEFT_DRIVER_LATER. -EINVAL if none waits. Enters. */
WEFT_API int weft_driver_answer(struct weft_driver *driver, int status);

WEFT_END_DECLS

#endif
