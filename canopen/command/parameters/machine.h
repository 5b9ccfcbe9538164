/*
 * The nodes that `weft backup`, `restore` and `diff` work on: one, or those of a network file. They
 * are reached on their buses or through a gateway. The results are exit statuses.
 */
#ifndef WEFT_CANOPEN_COMMAND_PARAMETERS_MACHINE_H
#define WEFT_CANOPEN_COMMAND_PARAMETERS_MACHINE_H

#include <jansson.h>
#include <stdatomic.h>
#include <stdio.h>

#include <weft/visit.h>

#include "../command.h"

enum { MAX_SDO_TIMEOUT_MS = 60000, MAX_KBIT_RATE = 1000 };

/* A bus, or a gateway's network. */
struct way {
    const char *name; /* NULL without a network file. */
    const char *address;
    uint32_t bit_rate;
    uint32_t network;
    const struct weft_bus_config *config; /* NULL without a network file. */
    struct weft_plan *plan;               /* Of its master, if that has been needed. */
    struct weft_core *core;
    unsigned busy; /* Visits that use it now. */
};

struct member {
    struct machine *machine;
    struct way *way;
    struct weft_node_config config; /* It has a reference to `dict`, if that is not NULL. */
    char *label;                    /* "line1 node 5", safe to print. */
    char *path;                     /* Of its DCF. */
    struct weft_plan *plan;
    const struct weft_node_plan *node;
    struct weft_object *excepted; /* If not NULL, the list in `config`. */
    size_t excepted_capacity;

    /* Of its latest visit. */
    struct weft_visit *visit;
    struct weft_visit_status status;
    int64_t since_ns;
    atomic_bool done;
    struct weft_error failure; /* Empty after success. */
    json_t *changes;
};

struct machine {
    /* From the command line. */
    const char *bus;
    const char *gateway;
    const char *nodes;
    const char *modules;
    uint32_t timeout_ms;
    uint32_t kbit_rate;
    bool json;

    struct weft_config *config; /* NULL for one node. */
    struct way *ways;
    struct member *members;
    size_t count;
    bool connected;
    atomic_bool news; /* A visit has ended. */
};

/* The rows of an option table that fill a machine, and their help. */
#define MACHINE_OPTIONS(machine)                                                                   \
    {"bus", .text = &(machine)->bus}, {"gateway", .text = &(machine)->gateway},                    \
        {"nodes", .text = &(machine)->nodes}, {"json", .flag = &(machine)->json},                  \
        {"bit-rate", .number = &(machine)->kbit_rate, .least = 1, .most = MAX_KBIT_RATE},          \
    {                                                                                              \
        "timeout", .number = &(machine)->timeout_ms, .least = 1, .most = MAX_SDO_TIMEOUT_MS        \
    }

#define MACHINE_HELP                                                                               \
    "  --nodes IDS        Only these nodes of NETWORK, such as 5 or 2-33,40\n"                     \
    "  --bus BUS          The bus, for a NETWORK that has one\n"                                   \
    "  --gateway ADDRESS  Go through the gateway of a running master: PORT,\n"                     \
    "                     HOST:PORT or unix:PATH. BUS is then the network's number\n"              \
    "  --bit-rate KBIT    The wire's, if neither the adapter nor NETWORK tells it\n"               \
    "  --timeout MS       How long to wait for each answer (default: 1000)\n"                      \
    "  --json             Print one JSON object per node\n"

/* machine.c */

/* Whether the options, or the second of two operands, show that these are NETWORK and DIR. */
bool machine_is_meant(const struct machine *machine, const char *second);

/* Each fills a zeroed machine, which is to be closed either way. `path` is the node's DCF. */
int machine_of_node(struct machine *machine, const char *bus, const char *node, const char *path);
int machine_of_network(struct machine *machine, const char *network, const char *folder);
void machine_close(struct machine *machine);

/* Plans a member by a file or, with NULL, by the one that the network file names. */
int member_plan(struct member *member, const char *path);

/* Plans every member by its DCF, or by an EDS in its place if `takes_eds`. */
int machine_load(struct machine *machine, bool takes_eds);

/* {"bus": ..., "node": ..., "file": ...} */
json_t *member_json(const struct member *member);

/* {"object": "3001:01", "name": "Motor data.Nominal current"} */
json_t *entry_json(const struct weft_dict *dict, const struct weft_entry *entry);

/* Prints "node 5: 3001:01 (Motor data.Nominal current) " of that. `label` may be NULL. */
void print_entry(FILE *stream, const char *label, const json_t *entry);

/* Says why a member has failed, in JSON too if wanted, whose status is by default "failed". */
int member_fail(const struct member *member, json_t *json);

/* overrides.c */

/* Plans a member anew, without the values of its file that would undo a running master's set-up. */
int member_yield_to_master(struct member *member);

/* round.c */

/*
 * Visits every member, a few at a time on each way, and passes each to `report` in order, also if
 * its visit has failed or been cut short. Returns the worst status. `verb` is for the progress
 * line.
 */
int machine_visit(struct machine *machine, enum weft_visit_purpose purpose, const char *verb,
                  int (*report)(struct member *member, void *arg), void *arg);

#endif
