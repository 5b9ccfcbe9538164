/*
 * The parts of a node. Each service starts from the node's values, and starts again when they are
 * written. Whoever calls the application notes `epoch` first: if it differs afterwards, the node
 * has been commanded or closed meanwhile, and what was under way is void. The memory stays valid.
 */
#ifndef WEFT_CANOPEN_PROTOCOL_NODE_NODE_H
#define WEFT_CANOPEN_PROTOCOL_NODE_NODE_H

#include <weft/alloc.h>
#include <weft/node.h>

#include "canopen/protocol/monitor.h"
#include "canopen/protocol/objects/objects.h"
#include "canopen/protocol/pdo/pdo.h"
#include "canopen/protocol/sync_producer.h"

/* Which services run. Each level includes those before it. */
enum node_level {
    LEVEL_SILENT,
    LEVEL_STOPPED,         /* Heartbeat and guarding. */
    LEVEL_PRE_OPERATIONAL, /* SDO, SYNC, TIME and EMCY. */
    LEVEL_OPERATIONAL,     /* PDO. */
};

struct sync {
    struct receiver receiver;
    void (*on_sync)(void *arg, struct weft_node *node, uint8_t counter);
    void *arg;
    int64_t last_ns;
    uint8_t lengths; /* Bit n: a SYNC may have n bytes. */
    bool misfit;     /* The last one had another length. */
    bool echoes;     /* The node itself sends something else on its identifier. */
};

struct heartbeat_consumer {
    struct monitor monitor;
    struct weft_node *node;
    const struct weft_entry *entry; /* Of 1016. */
    bool lost;
};

struct heartbeat {
    struct weft_deadline beat;
    int64_t period_ns;
    struct receiver guard;
    struct weft_deadline life;
    uint8_t toggle;
    bool guard_lost;
    unsigned losses; /* Of consumers and of life guarding, which share one error code. */
    struct heartbeat_consumer *consumers;
    size_t consumer_count;
};

/* The errors that the services report themselves. */
enum emcy_code {
    EMCY_LOST_NODE = 0x8130,
    EMCY_BUS_OFF_OVER = 0x8140,
    EMCY_PDO_BEYOND_LIMITS = 0x8200,
    EMCY_PDO_TOO_SHORT = 0x8210,
    EMCY_MPDO_NO_OBJECT = 0x8230,
    EMCY_SYNC_LENGTH = 0x8240,
    EMCY_RPDO_TIMEOUT = 0x8250,
};

enum { EMCY_OWN_CODES = 7, EMCY_MAX_WAITING = 32 };

struct emcy_consumer {
    struct receiver receiver;
    struct weft_node *node;
    const struct weft_entry *entry; /* Of 1028. */
};

struct emcy {
    struct weft_deadline inhibit;
    struct emcy_consumer *consumers;
    size_t consumer_count;
    size_t active_count;
    size_t waiting_count;
    struct weft_emcy active[WEFT_MAX_ACTIVE_ERRORS + EMCY_OWN_CODES];
    struct weft_emcy waiting[EMCY_MAX_WAITING]; /* For the inhibit time or the state; in order. */
};

struct lss_slave {
    struct receiver receiver;
    struct weft_deadline switching;
    uint8_t pending_id;     /* It takes effect with the next reset. */
    uint8_t pending_timing; /* An index into the table of bit rates, or past it. */
    uint16_t switch_delay_ms;
    bool switched; /* The first of the two delays is over. */
    bool configuring;
    bool storing;
    uint8_t selected;   /* How many frames of a selection have matched. */
    uint8_t identified; /* The same for an identification. */
    uint8_t scan_part;
};

struct weft_node {
    struct objects objects;

    /* All that a SYNC reads here lies in two cache lines: `sync`, then the start of `pdos`. */
    _Alignas(WEFT_CACHE_LINE) struct sync sync;
    uint32_t epoch;
    struct pdos pdos;

    uint8_t id;
    enum weft_nmt_state state;
    enum node_level level;
    bool started;
    bool closed;
    bool muted;       /* LSS is switching the bit rate. */
    bool bus_was_off; /* And has not recovered yet. */
    bool may_resume;  /* Bus-off ended the operational state, and no command has come since. */
    unsigned entered; /* How many calls of weft__node_call() are under way. */
    struct weft_node_options options;
    struct receiver nmt;
    struct hook link;
    struct hook disposal;
    struct sync_producer sync_producer;
    struct heartbeat heartbeat;
    struct receiver time;
    struct lss_slave lss;
    struct emcy emcy;
};

#define NODE_OF(pointer, member) WEFT_CONTAINER_OF(pointer, struct weft_node, member)

/* node.c */

/* Runs `fn` on the strand, from any thread. The node stays valid even if a callback closes it. */
typedef int node_fn(struct weft_node *node, void *arg);
int weft__node_call(struct weft_node *node, node_fn *fn, void *arg);

/* Starts and stops services to suit `state`, `muted` and `closed`. */
void weft__node_update_level(struct weft_node *node);

/* The entries of an object from sub-index 1 on, and how many there are. */
const struct weft_entry *weft__node_members(const struct weft_node *node, uint16_t index,
                                            size_t *count);

/* nmt.c. All but the first may call the application. */

void weft__nmt_leave_network(struct weft_node *node);
void weft__nmt_join_network(struct weft_node *node);
int weft__nmt_command(struct weft_node *node, enum weft_nmt_command command);

/* Does what 1029 says about a communication error. */
void weft__nmt_on_error(struct weft_node *node);

/* echoes.c. Call it when a service has started or an identifier has changed. */

void weft__node_find_echoes(struct weft_node *node);

/* heartbeat.c */

int weft__heartbeat_open(struct weft_node *node);
void weft__heartbeat_start(struct weft_node *node);
void weft__heartbeat_stop(struct weft_node *node);

/* Sends the boot-up message. */
void weft__heartbeat_boot_up(struct weft_node *node);

/* Sends a heartbeat now, if the node produces any, and counts the period from here. */
void weft__heartbeat_announce(struct weft_node *node);
/* The same, but ahead of every frame that is made after this call. */
void weft__heartbeat_send(struct weft_node *node);

/* For a write to 100C, 100D, 1016 or 1017 while it runs. */
void weft__heartbeat_written(struct weft_node *node, const struct weft_entry *entry);

/* Whether an entry of 1016 may take this value. */
weft_abort weft__heartbeat_check(struct weft_node *node, const struct weft_entry *entry,
                                 uint64_t value);

/* emcy.c */

int weft__emcy_open(struct weft_node *node);
void weft__emcy_update(struct weft_node *node);
uint32_t weft__emcy_cob_id(const struct weft_node *node);

/* Empties the history and the queue. With `all`, the application's errors end too. */
void weft__emcy_reset(struct weft_node *node, bool all);

/* For a write to 1003 or 1028, in any state. */
void weft__emcy_written(struct weft_node *node, const struct weft_entry *entry);

/* `detail` goes into the first two of the manufacturer's bytes. Neither calls the application. */
void weft__emcy_raise(struct weft_node *node, enum emcy_code code, uint16_t detail);
int weft__emcy_clear(struct weft_node *node, uint16_t code);

/* sync.c */

/* Restarts or stops the consumer and, if 1005 asks for one, the producer. */
void weft__sync_update(struct weft_node *node);

/* lss/slave.c */

/* Takes the bit rate that has been stored, if any. */
void weft__lss_slave_open(struct weft_node *node);

/* Tells the application the bit rate that has been set or stored, if any. */
void weft__lss_slave_tell_bit_rate(struct weft_node *node);

/* It starts in waiting mode. */
void weft__lss_slave_start(struct weft_node *node);
void weft__lss_slave_stop(struct weft_node *node);

/* time_stamp.c. Starts or stops the consumer to suit `level` and 1012. */

void weft__time_update(struct weft_node *node);

static inline uint64_t weft__node_value(const struct weft_node *node,
                                        const struct weft_entry *entry)
{
    return weft__objects_load(&node->objects, entry);
}

/* The value of a variable of up to 32 bits, or `fallback` if the dictionary lacks it. */
static inline uint32_t weft__node_setting(const struct weft_node *node, uint16_t index,
                                          uint32_t fallback)
{
    return (uint32_t)weft__objects_raw(&node->objects, index, 0, fallback);
}

/* Sets a deadline `delay_ns` from now; 0 cancels it. */
static inline void weft__node_after(struct weft_node *node, struct weft_deadline *deadline,
                                    int64_t delay_ns)
{
    struct weft_core *core = node->objects.core;
    if (delay_ns || weft_deadline_is_set(deadline))
        weft__core_at(core, deadline, delay_ns ? weft__core_now(core) + delay_ns : WEFT_NEVER);
}

#endif
