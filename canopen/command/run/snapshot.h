/* The state and counters of a whole network at one moment. */
#ifndef WEFT_CANOPEN_COMMAND_RUN_SNAPSHOT_H
#define WEFT_CANOPEN_COMMAND_RUN_SNAPSHOT_H

#include <weft/network.h>

#include "../service.h"

struct totals {
    unsigned nodes;
    unsigned operational;
    uint64_t rx_frames;
    uint64_t tx_frames;
    uint64_t rx_pdos;
    uint64_t dropped;
};

struct bus_snapshot {
    struct weft_master_status master;
    struct weft_can_stats can;
};

struct snapshot {
    double seconds; /* Since the start. */
    struct totals totals;
    unsigned threads;
    uint64_t busy_ns[MAX_LOOP_THREADS];
    struct bus_snapshot buses[]; /* In the order of the configuration. */
};

/* The caller frees it with free(). */
struct snapshot *take_snapshot(const struct service *service, struct weft_network *network,
                               const struct weft_config *config);

#endif
