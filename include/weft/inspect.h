/*
 * Looking on at a master, as a status page does. None of this opens a view, so it leaves the cycle,
 * the outputs and the stall watchdog as they are.
 */
#ifndef WEFT_INSPECT_H
#define WEFT_INSPECT_H

#include <stddef.h>
#include <stdint.h>

#include <weft/plan.h>
#include <weft/timing.h>
#ifndef WEFT_IN_LAYER /* An application inspects a master. */
#include <weft/master.h>
#endif

WEFT_BEGIN_DECLS

struct weft_master;
struct weft_node_status;

/* A node's status in one word, from the best to the worst. */
enum weft_health {
    WEFT_HEALTH_NONE, /* It is not in the configuration. */
    WEFT_HEALTH_OPERATIONAL,
    WEFT_HEALTH_PRE_OPERATIONAL, /* Or its boot is under way. */
    WEFT_HEALTH_STOPPED,
    WEFT_HEALTH_ABSENT, /* It has not answered. */
    WEFT_HEALTH_FAILED, /* Its boot has. */
    WEFT_HEALTH_LOST,
};

/* Any thread. */
WEFT_API enum weft_health weft_node_health(const struct weft_node_status *node);

/*
 * The master's plan, valid during the caller's task. `version` changes when a node is added or
 * removed, and no other master of the process has the same unless both never had a node. On strand.
 */
WEFT_API const struct weft_plan *weft_master_plan(const struct weft_master *master,
                                                  uint64_t *version);

/*
 * As weft_master_timing(), but it does not make the master time its inputs, which costs a little
 * for each. `inputs` stays empty unless something else has done that. Any thread.
 */
WEFT_API void weft_master_peek_timing(const struct weft_master *master, struct weft_timing *timing);

/* Objects 1000 and 1018, as the node told them in the last boot that it answered. */
struct weft_node_identity {
    uint32_t values[WEFT_IDENTITY_FIELDS];
    unsigned known; /* A bit for each of them that was read. The others are 0. */
};

/*
 * A boot reads the values that it checks and, with a listener on the network, the others that the
 * EDS has. It ends at the first that is wrong. On strand.
 */
WEFT_API struct weft_node_identity weft_master_identity(const struct weft_master *master,
                                                        uint8_t node_id);

/* What a PDO holds now: an input as it last came, an output as it was last committed. */
struct weft_pdo_status {
    uint64_t payload; /* Its bytes as a little-endian number. */
    uint64_t known;   /* The bits that have come since the node booted, or that are set. */
    int64_t time_ns;  /* When an input came, or 0. */
    uint16_t index;   /* Of its communication object on the node, as in its plan. */
    uint8_t node_id;
};

/*
 * Copies the PDOs that the master exchanges, by node-ID and then by index. Returns how many there
 * are, which may be more than `capacity`. On strand.
 */
WEFT_API size_t weft_master_pdos(const struct weft_master *master, struct weft_pdo_status *pdos,
                                 size_t capacity);

WEFT_END_DECLS

#endif
