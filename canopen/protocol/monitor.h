/* Watches another node's state: as a heartbeat consumer, or by node guarding. */
#ifndef WEFT_CANOPEN_PROTOCOL_MONITOR_H
#define WEFT_CANOPEN_PROTOCOL_MONITOR_H

#include <weft/nmt.h>

#include "canopen/protocol/core.h"
#include "canopen/wire/node_frames.h"

enum monitor_news {
    MONITOR_BOOT_UP,
    MONITOR_FOUND, /* The first sign of life since the start, a boot-up or a loss. */
    MONITOR_STATE, /* It reports another state than before. */
    MONITOR_SAME,  /* It reports the same state again. */
    MONITOR_LOST,
};

struct monitor {
    struct receiver receiver;
    struct weft_deadline silence;
    struct weft_deadline poll;
    struct weft_core *core;
    void (*tell)(struct monitor *monitor, enum monitor_news news);
    uint32_t timeout_ms;
    uint16_t guard_ms;
    uint8_t node_id;
    uint8_t state;  /* WEFT_STATE_UNKNOWN until it is found. */
    uint8_t toggle; /* Of the last guarding answer. */
    bool lenient;   /* Set by the owner: a heartbeat may take the place of the guarding answers. */
    bool excused;   /* Its timeout has been extended once. */
};

/*
 * Starts or restarts watching. The timeout, if not 0, runs from the first heartbeat. With
 * `guard_ms` the node is polled instead, and the timeout runs from now. Set `tell` first.
 */
void weft__monitor_start(struct monitor *monitor, struct weft_core *core, uint8_t node_id,
                         uint32_t timeout_ms, uint16_t guard_ms);

/* Lets the timeout run from now. */
void weft__monitor_expect(struct monitor *monitor);

/* Legal on a zeroed monitor too. */
void weft__monitor_stop(struct monitor *monitor);

#endif
