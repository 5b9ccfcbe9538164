/* What the parts of the planner share. */
#ifndef WEFT_CANOPEN_CONFIG_PLANNER_H
#define WEFT_CANOPEN_CONFIG_PLANNER_H

#include <errno.h>

#include <weft/error.h>
#include <weft/plan.h>

#include "canopen/dictionary/rules.h"

enum {
    MAX_SETTINGS = 5, /* 1005, 1016, 1017, 100C and 100D. */
    MAX_WRITES = 8192,
    DEFAULT_MULTIPLIER = 3,  /* From the period of a heartbeat to its timeout. */
    UNASKED_PERIOD_MS = 300, /* Of the heartbeats of default supervision, on a bus with room. */
};

struct planned_node {
    struct weft_node_plan plan;
    struct weft_write settings[MAX_SETTINGS];
    uint8_t setting_data[MAX_SETTINGS][sizeof(uint32_t)];
    uint16_t heartbeat_ms;
    uint16_t master_period_ms; /* How often it needs a heartbeat from a master that has none. */
    bool monitors_master;
    bool produces_sync;
    /*
     * Until identifiers are assigned, an enabled PDO with nothing mapped is one left unused, which
     * only occupies its identifier, and a mentioned one whose identifier is 0 waits for a free one.
     */
    struct weft_pdo_plan *pdos;
    size_t pdo_capacity;
    uint32_t *words; /* The mappings of `pdos`, one after the other. */
    size_t word_count;
    size_t word_capacity;
    struct weft_parameter *parameters;
    struct amendment *amendment; /* Of a node with axes. `plan.config` is in it. */
};

struct weft_plan {
    const struct weft_bus_config *config;
    struct planned_node *nodes[WEFT_MAX_NODE_ID + 1];
    struct claim *claims; /* In order of identifier. */
    size_t claim_count;
    size_t claim_capacity;
    struct warning *warnings;
    size_t warning_count;
    size_t warning_capacity;
    struct weft_error *error; /* Of the call in progress. */
    bool warning_lost;        /* For lack of memory, which fails the call in progress. */
};

/* Whether the master sends or receives the PDO, which then needs a place in the process image. */
static inline bool weft__pdo_in_image(const struct weft_pdo_plan *pdo)
{
    return !(pdo->cob_id & WEFT_COB_INVALID) && pdo->mapping_count > 0 && !pdo->producer;
}

static inline bool weft__pdo_maps(const struct weft_pdo_plan *pdo, uint16_t index, uint8_t sub)
{
    for (unsigned i = 0; i < pdo->mapping_count; i++)
        if (weft_mapped_by(pdo->mapping[i]).index == index &&
            weft_mapped_by(pdo->mapping[i]).sub == sub)
            return true;
    return false;
}

static inline void weft__pdo_swap_identifiers(struct weft_pdo_plan *pdo)
{
    uint32_t first = pdo->cob_id & WEFT_COB_IDENTIFIER;
    pdo->cob_id = (pdo->cob_id & ~WEFT_COB_IDENTIFIER) | pdo->other_identifier;
    pdo->other_identifier = first;
}

/* An entry of 1016 holds node-ID << 16 | milliseconds. */
static inline uint32_t weft__consumer_value(uint8_t node_id, uint16_t timeout_ms)
{
    return (uint32_t)node_id << 16 | timeout_ms;
}

static inline uint8_t weft__consumer_node(uint32_t value)
{
    return (uint8_t)(value >> 16);
}

static inline bool weft__consumer_is_unused(uint32_t value)
{
    return !(uint16_t)value || !weft__consumer_node(value) ||
           weft__consumer_node(value) > WEFT_MAX_NODE_ID;
}

/* plan_node.c */

void weft__plan_identity(struct planned_node *node);

/* Identity, SYNC, and the checks of what is to be written. */
int weft__plan_node(struct weft_plan *plan, struct planned_node *node);

/* The last of the node's `writes` to this entry, or NULL. */
const struct weft_write *weft__plan_write(const struct weft_node_config *node, uint16_t index,
                                          uint8_t sub);

/* What an entry will hold after the boot: by the `writes`, else `setting`, else the dictionary. */
uint32_t weft__plan_value(const struct weft_node_config *node, uint16_t index, uint8_t sub,
                          struct weft_setting setting);

#define UNSET ((struct weft_setting){0})

/* Whether the master can change this entry. */
bool weft__plan_writable(const struct weft_node_config *node, uint16_t index, uint8_t sub);

/* Whether the entry that `key` is about exists. Warns if not. */
bool weft__plan_supports(struct weft_plan *plan, const struct weft_node_config *node,
                         const char *key, uint16_t index, uint8_t sub);

void weft__plan_add_setting(struct planned_node *node, const struct weft_entry *entry,
                            uint32_t value);

/* plan_supervision.c */

/* Once the node's PDOs are known. `period_ms` is that of heartbeats that are set up unasked. */
int weft__plan_supervision(struct weft_plan *plan, struct planned_node *node, uint16_t period_ms);

/* For a node that `reads_heartbeat` and has this period. 0 if it has none. */
uint32_t weft__plan_heartbeat_timeout_ms(const struct weft_node_plan *node, uint32_t period_ms);

/* For a node that is guarded unasked. */
uint32_t weft__plan_guard_timeout_ms(const struct weft_node_plan *node);

/* plan_parameters.c */

/* The dictionary's value for this node, with a DCF's predefined COB-IDs moved to its node-ID. */
uint64_t weft__plan_described(const struct weft_node_config *node, const struct weft_entry *entry);

/* Whether the node's DCF has a value to be written: to an entry, which may be NULL, or to a PDO. */
bool weft__plan_dcf_orders(const struct weft_node_config *node, const struct weft_entry *entry);
bool weft__plan_dcf_orders_pdo(const struct weft_node_config *node, uint16_t index);

/* What one of a node's `writes` leaves behind. */
enum effect {
    EFFECT_KEPT,    /* A value that the node can save, and that can be read. */
    EFFECT_UNSEEN,  /* A setpoint or a write-only value. */
    EFFECT_COMMAND, /* Nothing: it is a command, such as to save. */
};

enum effect weft__plan_effect(const struct weft_node_plan *node, const struct weft_write *write);

/* Once all else about the node is known. */
int weft__plan_parameters(struct weft_plan *plan, struct planned_node *node);

/* plan_pdo.c */

int weft__plan_pdos(struct weft_plan *plan, struct planned_node *node);

/* Adds a PDO and its mapping, or gives -ENOMEM. After the last, the second call sets each
 * `mapping`. */
int weft__plan_append_pdo(struct planned_node *node, const struct weft_pdo_plan *pdo,
                          const uint32_t *mapping);
void weft__plan_place_mappings(struct planned_node *node);

/* NULL if the configuration does not mention that PDO. */
const struct weft_pdo_config *weft__plan_pdo_config(const struct weft_node_config *node,
                                                    uint16_t index);

/* Whether the `writes` change the PDO's identifier, transmission type or mapping. */
bool weft__plan_writes_pdo(const struct weft_node_config *node, uint16_t index);

/* plan_axes.c. Before all else, since it replaces the node's configuration. */

int weft__plan_axes(struct weft_plan *plan, struct planned_node *node);

/* axes.c */

/* The object from which a drive takes its target in a mode. */
struct weft_object weft__axis_target(const struct weft_axis_config *axis, int mode);

/* plan_identifiers.c */

int weft__plan_claim_master(struct weft_plan *plan);

/* Gives every identifier that the nodes `first` to `last` need exactly one transmitter. */
int weft__plan_claim_nodes(struct weft_plan *plan, uint8_t first, uint8_t last);
void weft__plan_release(struct weft_plan *plan, uint8_t node_id);

/* Whether a node's PDO, if it has this COB-ID, disturbs or obeys what is meant for another. */
bool weft__plan_clashes(const struct weft_plan *plan, uint8_t node_id, uint16_t index,
                        uint32_t cob_id);

/* plan_load.c */

/* A heartbeat period that the bus has room for, if every node and the master were to have it. */
uint16_t weft__plan_unasked_period_ms(const struct weft_plan *plan);

/* Warns if the frames do not fit, in place of the last such warning. */
void weft__plan_check_load(struct weft_plan *plan);

/* plan_report.c. `node` is NULL for the whole bus; `pdo` is a communication object, or 0. */

void weft__plan_explain(struct weft_plan *plan, const struct weft_node_config *node, uint16_t pdo,
                        const char *format, ...) WEFT_PRINTF(4, 5);

#define PLAN_MISTAKE(...) (weft__plan_explain(__VA_ARGS__), -EINVAL)

/* The arguments for "%cPDO %u". */
#define PDO_NAME(index) weft_is_tpdo(index) ? 'T' : 'R', weft_pdo_number(index)

/* Nodes that get the same text share one warning, so it should not depend on the node-ID. */
void weft__plan_warn(struct weft_plan *plan, const struct weft_node_config *node, uint16_t pdo,
                     const char *format, ...) WEFT_PRINTF(4, 5);

/* Withdraws the warnings about a node or, with 0, about the whole bus. */
void weft__plan_unwarn(struct weft_plan *plan, uint8_t node_id);

#endif
