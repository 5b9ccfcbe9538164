/* The manager of one bus (CiA 302-2): it boots, configures, starts, watches and heals its nodes. */
#ifndef WEFT_MASTER_H
#define WEFT_MASTER_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/config.h>
#include <weft/core.h>
#include <weft/event.h>
#include <weft/sdo.h>
#include <weft/timing.h>

WEFT_BEGIN_DECLS

struct weft_master;
struct weft_node;

enum { WEFT_SHUTDOWN_MS = 2000 };

struct weft_master_options {
    const struct weft_bus_config *config;                        /* Borrowed. */
    void (*on_event)(void *arg, const struct weft_event *event); /* Optional. */
    void *arg;
};

struct weft_node_status {
    bool assigned; /* It is in the configuration. */
    bool booted;
    bool lost;
    char boot_status;          /* The letter of the last boot that failed, until one succeeds. */
    enum weft_nmt_state state; /* As last heard or, without heartbeat or guarding, commanded. */
    bool guarded;              /* By node guarding rather than by its heartbeat. */

    /* Since `added_ns`. */
    uint32_t boot_ups;
    uint32_t boots;
    uint32_t failed_boots; /* Every attempt counts, also one that is not reported again. */
    uint32_t losses;
    uint32_t emergencies;  /* Without error resets. */
    struct weft_emcy emcy; /* The last, which may be an error reset, */
    int64_t emcy_ns;       /* and its time as in an event, or 0 if none has come. */
    int64_t added_ns;      /* When it was last put into the configuration, or 0. */
};

struct weft_master_status {
    unsigned nodes;
    unsigned operational;
    bool ready;
    bool failed;
    enum weft_can_state link;
    uint64_t cycles;
    uint64_t rx_pdos;
    uint64_t tx_pdos;
    uint64_t bad_pdos;   /* Shorter than their mapping. */
    uint64_t lost_calls; /* Events and driver callbacks for which there was no room. */
    struct weft_node_status node[WEFT_MAX_NODE_ID + 1];
    bool stalled; /* A control thread has, and nobody has acknowledged that. */
};

/* Nothing is sent until weft_master_start(). Fails as weft_plan_open() does. Enters. */
WEFT_API int weft_master_open(struct weft_core *core, const struct weft_master_options *options,
                              struct weft_master **master, struct weft_error *error);

/*
 * Shuts down, unless that has been done, and closes the drivers and views that are left. From an
 * application thread, while the loop runs, it waits for the drivers; otherwise it cannot. Enters.
 */
WEFT_API void weft_master_close(struct weft_master *master);

/*
 * Runs each driver's `on_deconfigure` and disables the axes, for at most WEFT_SHUTDOWN_MS, sends
 * the last committed outputs, commands `on_exit` and falls silent. Then `ended`, which is optional
 * and which the caller closes, completes. Once the loop has been shut down no timer runs, and the
 * limit is the caller's to set; weft_master_close() sets one. Enters.
 */
WEFT_API int weft_master_shutdown(struct weft_master *master, struct weft_future **ended);

/*
 * Resets the nodes' communication and boots them. Call it again to begin anew after
 * WEFT_EVENT_FAILED. -ESHUTDOWN after a shutdown. Enters.
 */
WEFT_API int weft_master_start(struct weft_master *master);

/*
 * Commands a node, WEFT_ALL_NODES or the master itself; of commands to all, the master obeys only
 * WEFT_NMT_START. A node stays as commanded, by this or any other program, through restarts too.
 * A start waits for a boot that is under way. A command that still waits for its turn is
 * replaced by a newer one for that node. -EINVAL for a bad node-ID, -ESHUTDOWN, or -ENOMEM for a
 * node that the master has never known. Enters.
 */
WEFT_API int weft_master_command(struct weft_master *master, enum weft_nmt_command command,
                                 uint8_t node_id);

/* The master's own client for any node-ID from 1 to 127 (else -EINVAL). Do not close it. Enters. */
WEFT_API int weft_master_sdo(struct weft_master *master, uint8_t node_id, struct weft_sdo **sdo);

/*
 * Adds a node, borrowed, and boots it if the master has been started. Fails as weft_plan_add()
 * does, and with -ESHUTDOWN. Enters.
 */
WEFT_API int weft_master_add(struct weft_master *master, const struct weft_node_config *node,
                             struct weft_error *error);

/*
 * Commands `on_exit` for a node and forgets it. Its axes first get a quick stop, which goes on
 * after the call; if the drive does not confirm that, it is made pre-operational instead. -ENOENT
 * or -ESHUTDOWN. Enters.
 */
WEFT_API int weft_master_remove(struct weft_master *master, uint8_t node_id);

/*
 * Changes how any node is watched: it is lost after `timeout_ms` (0: never) without a heartbeat or,
 * with `guard_ms`, without an answer to guarding. The time runs from now, or from the first
 * heartbeat if the node has never reported its state. -EINVAL, -ESHUTDOWN or -ENOMEM. Enters.
 */
WEFT_API int weft_master_monitor(struct weft_master *master, uint8_t node_id, uint32_t timeout_ms,
                                 uint16_t guard_ms);

/* Enters. */
WEFT_API int weft_master_status(struct weft_master *master, struct weft_master_status *status);

/* How many boot-up messages it has heard, also those whose events are yet to come. On strand. */
WEFT_API uint64_t weft_master_boot_ups(const struct weft_master *master);

/* The time until the inputs are in is measured from the first call, or a view's first wait. Enters.
 */
WEFT_API int weft_master_timing(struct weft_master *master, struct weft_timing *timing);

/* Any thread. */
WEFT_API struct weft_core *weft_master_core(const struct weft_master *master);
WEFT_API const struct weft_bus_config *weft_master_config(const struct weft_master *master);

/* The master's own node, or NULL if it has no node-ID. Any thread. */
WEFT_API struct weft_node *weft_master_node(const struct weft_master *master);

WEFT_END_DECLS

#endif
