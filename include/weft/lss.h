/*
 * The master of the layer setting services (CiA 305), which give a device its node-ID and bit rate.
 * A bus has one LSS master, and it serves one request after another.
 */
#ifndef WEFT_LSS_H
#define WEFT_LSS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/core.h>
#include <weft/future.h>
#include <weft/task.h>

WEFT_BEGIN_DECLS

struct weft_lss;

/* An LSS address is the four values of object 1018. */
enum { WEFT_LSS_VENDOR, WEFT_LSS_PRODUCT, WEFT_LSS_REVISION, WEFT_LSS_SERIAL, WEFT_LSS_PARTS };

enum weft_lss_mode { WEFT_LSS_WAITING, WEFT_LSS_CONFIGURATION };

/* With each service, the fields of the request that it takes -> those that it fills in. */
enum weft_lss_service {
    WEFT_LSS_SWITCH_GLOBAL,    /* `value`, an enum weft_lss_mode. Nobody answers. */
    WEFT_LSS_SWITCH_SELECTIVE, /* `address` */

    /* For the one device that is in configuration mode: */
    WEFT_LSS_SET_NODE_ID,         /* `value`: 1 to 127, or WEFT_UNCONFIGURED */
    WEFT_LSS_SET_BIT_TIMING,      /* `table`, and the index into it in `value` */
    WEFT_LSS_ACTIVATE_BIT_TIMING, /* `value`: the delay in ms. It takes two and a timeout. */
    WEFT_LSS_STORE,
    WEFT_LSS_INQUIRE_ADDRESS, /* -> `address` */
    WEFT_LSS_INQUIRE_PART,    /* `value`, such as WEFT_LSS_SERIAL -> `address[value]` */
    WEFT_LSS_INQUIRE_NODE_ID, /* -> `value` */

    /* These end with -ETIMEDOUT if there is no such device: */
    WEFT_LSS_IDENTIFY, /* Any from `address` up to `revision_high` and `serial_high`? */
    WEFT_LSS_IDENTIFY_UNCONFIGURED,
    /* Finds one device without a node-ID and leaves it in configuration mode. The bits that are set
     * in `known` are taken from `address` and not searched for. -> `address` */
    WEFT_LSS_FASTSCAN,
    /* The same for a device with or without a node-ID, in the ranges of WEFT_LSS_IDENTIFY. */
    WEFT_LSS_SLOWSCAN,

    /* Finds every device without a node-ID that matches `address` and `known`, as for a fastscan,
     * and leaves all in waiting mode. -> `list`, which may lack devices after -EIO (an answer was
     * lost or late), -EPROTO (one device answers every search) and -ENOSPC.
     * With `listen_ms` it then listens that long for late answers. After a late or lost one it
     * searches again with twice the timeout, up to `listen_ms`. -> `timeout_ms` */
    WEFT_LSS_LIST_UNCONFIGURED,
};

enum { WEFT_LSS_MAX_DEVICES = 127 };

struct weft_lss_device {
    uint32_t address[WEFT_LSS_PARTS];
    bool has_twin; /* Another device has answered to the same address. */
};

struct weft_lss_list {
    size_t count;
    size_t configured; /* Left out, because they took part in the search but have a node-ID. */
    struct weft_lss_device devices[WEFT_LSS_MAX_DEVICES];
};

struct weft_lss_options {
    uint32_t timeout_ms; /* For each answer; a scan waits this long for every bit. Default: 100. */
    uint32_t pause_us;   /* The least time between two frames, for devices that need one. */
};

/* Owned by the caller, and left alone until `on_done`, which may submit it again. */
struct weft_lss_request {
    enum weft_lss_service service;
    uint16_t value;
    uint8_t table; /* 0 is CiA 305's: 1000, 800, 500, 250, 125, -, 50, 20, 10 kbit/s, automatic. */
    uint32_t address[WEFT_LSS_PARTS];
    uint32_t known[WEFT_LSS_PARTS];
    uint32_t revision_high;
    uint32_t serial_high;
    uint32_t timeout_ms;                               /* Default: the master's. */
    void (*on_done)(struct weft_lss_request *request); /* On strand, once. */
    void *arg;

    /* The result: 0; -ETIMEDOUT; -EREMOTEIO if the device refused; -ECANCELED. */
    int status;
    uint8_t error; /* Why it refused. 1: unsupported; 2: its storage failed; 255: see next. */
    uint8_t vendor_error;

    struct weft_queued queued; /* Private. */

    struct weft_lss_list *list;
    uint32_t listen_ms; /* The least time to wait after a question, to hear a second device. */
    unsigned answers;   /* A result: how many came to the last question. */
};

/* `options` may be NULL. Enters. */
WEFT_API int weft_lss_open(struct weft_core *core, const struct weft_lss_options *options,
                           struct weft_lss **lss, struct weft_error *error);

/* Requests that are still open end with -ECANCELED before this returns. Enters. */
WEFT_API void weft_lss_close(struct weft_lss *lss);

/*
 * Queues a request, and never calls back from here. -EINVAL for an unknown service, a `value` out
 * of range or an empty range, and -ECANCELED after a shutdown of the loop's context, which ends the
 * open ones likewise. One that is refused never calls back at all. Any thread.
 */
WEFT_API int weft_lss_submit(struct weft_lss *lss, struct weft_lss_request *request);

/* Ends a request with -ECANCELED before this returns. -ENOENT if it is not open. Enters. */
WEFT_API int weft_lss_cancel(struct weft_lss *lss, struct weft_lss_request *request);

/*
 * Submits and waits for the status, without calling `on_done`. It blocks an application thread and
 * suspends a fiber; a loop thread gets -EDEADLK, and so does any caller on a core without a bus.
 */
WEFT_API int weft_lss_run(struct weft_lss *lss, struct weft_lss_request *request);

/*
 * Submits, and gives the caller a future that completes with the status, and `request` as its
 * value, instead of calling `on_done`. Cancelling the future ends the request, which with its list
 * is then the caller's again at once. Errors as for weft_lss_submit(), and -ENOMEM. Any thread.
 */
WEFT_API int weft_lss_start(struct weft_lss *lss, struct weft_lss_request *request,
                            struct weft_future **future);

WEFT_END_DECLS

#endif
