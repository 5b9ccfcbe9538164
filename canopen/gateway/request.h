/* One line of a client on its way: parsed, run on a shard if need be, and answered. */
#ifndef WEFT_CANOPEN_GATEWAY_REQUEST_H
#define WEFT_CANOPEN_GATEWAY_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/sdo.h>

#include "canopen/gateway/gateway.h"
#include "canopen/gateway/pdo.h"
#include "devices/stream/buffer.h"

enum { MAX_VALUE = 1024 * 1024 };

/* The error codes of CiA 309-3. */
enum gateway_error {
    ERROR_UNSUPPORTED = 100,
    ERROR_SYNTAX = 101,
    ERROR_STATE = 102,
    ERROR_TIMEOUT = 103,
    ERROR_NO_DEFAULT_NET = 104,
    ERROR_NO_DEFAULT_NODE = 105,
    ERROR_NET = 106,
    ERROR_NODE = 107,
    ERROR_GUARDING_LOST = 200,
    ERROR_CONNECTION_LOST = 201,
    ERROR_HEARTBEAT_LOST = 203,
    ERROR_PASSIVE = 300,
    ERROR_BUS_OFF = 301,
    ERROR_OVERFLOW = 303,
    ERROR_CAN_ACTIVE = 305,
    ERROR_PDO_IN_USE = 400,
    ERROR_PDO_LENGTH = 401,
    ERROR_LSS = 501,
    ERROR_LSS_NODE_ID = 502,
    ERROR_LSS_BIT_RATE = 503,
    ERROR_LSS_STORE = 504,
    ERROR_LSS_MEDIUM = 505,
    ERROR_MEMORY = 600,
};

/* What the numbers before a command mean. */
enum scope {
    SCOPE_CLIENT,
    SCOPE_ANY_NET, /* [net], and without one there is no `net`. */
    SCOPE_NET,     /* [net] */
    SCOPE_NODE,    /* [[net] node] */
    SCOPE_NODES,   /* Likewise, and node 0 is all. */
    SCOPE_DEVICE,  /* [[net] node], which must be simulated. The net needs no master. */
};

struct request;

/* A command of CiA 309-3. Its three steps are optional, and skipped once the request has failed. */
struct command {
    const char *name;      /* What stands in brackets may be cut short: "r[ead]". */
    const char *arguments; /* For the list of commands; NULL leaves it out. */
    enum scope scope;
    void (*parse)(struct request *request);  /* It must take every word, and change nothing. */
    void (*run)(struct request *request);    /* On the shard. It ends in weft__request_done(). */
    void (*finish)(struct request *request); /* Prints the answer, which is otherwise "OK". */
    unsigned variant;                        /* For steps that several commands share. */
    bool ignores_node;                       /* It is for a net, but Lely lets a node be named. */
};

/* The tables of commands. Each ends with a NULL name, and the first command that matches is taken.
 */
extern const struct command weft__pdo_commands[];
extern const struct command weft__sdo_commands[];
extern const struct command weft__nmt_commands[];
extern const struct command weft__lss_commands[];
extern const struct command weft__sim_commands[];
extern const struct command weft__client_commands[];

/* What a client may choose for its own connection. A time of 0 stands for the default. */
enum setting {
    SET_NETWORK,
    SET_NODE,
    SET_SDO_TIMEOUT_MS,
    SET_SDO_BLOCK,
    SET_COMMAND_TIMEOUT_MS,
    SET_NOTICES,
    SET_BOOT_UP_NOTICES,
    SETTINGS,
};

struct settings {
    uint32_t chosen[SETTINGS];
    const struct net *node_net; /* The only one on which SET_NODE holds, or NULL. */
};

struct value_type {
    const struct weft_type_info *info;
    bool in_hex; /* Written as a hex number or as hex bytes, rather than as its type asks. */
};

struct lss_job {
    struct weft_lss_request request;
    bool had_turn;                /* The client had a device selected already. */
    struct weft_lss_request scan; /* The selection, while the devices are being released. */
    /* The rest is for lss_allnodes. */
    unsigned next_id;
    unsigned found;
    bool store;
};

struct sim_job {
    const struct weft_entry *entry;
    struct value_type type;
    size_t size; /* Of the request's `value`. */
    struct weft_emcy emcy;
    unsigned axis;
    int32_t position;
    enum weft_quirk quirk;
    bool on;
};

/* A request belongs to the shard from `run` until weft__request_done(). */
struct request {
    struct weft_task task;
    struct weft_gateway *gateway;
    struct settings *settings;
    uint64_t client;
    bool client_finished; /* The client had ended its input before this line was run. */

    char *rest; /* Of the line, while it is parsed. */
    uint32_t sequence;
    const struct command *command;
    struct net *net;
    uint8_t node;
    struct weft_sim *device; /* For SCOPE_DEVICE: `run` is on its shard, not the master's. */

    struct buffer preamble; /* Whole comment lines, sent ahead of the answer. */
    struct buffer answer;   /* Without sequence number and line end. */
    bool failed;
    void *value; /* Memory that is freed with the request. */

    union {
        uint32_t numbers[2];
        struct {
            struct weft_sdo_request request;
            struct weft_sdo *client;
            struct value_type type;
        } sdo;
        struct lss_job lss;
        struct sim_job sim;
        struct pdo_layout pdo; /* Only the number and direction for a read or a write. */
    };
    struct weft_link transfer;
};

/* Finds the command and its target, and runs its `parse`. A `complaint` fails it instead. */
void weft__request_parse(struct request *request, const char *complaint);

/* Hands the request back from the shard to its session, which answers it. */
void weft__request_done(struct request *request);

/* For `run`: whether the bus can carry frames. If not, the request has failed and is done. */
bool weft__request_needs_link(struct request *request);

/* Adds to the answer. */
void weft__request_print(struct request *request, const char *format, ...) WEFT_PRINTF(2, 3);

/* Room for `size` more bytes of the answer, which the caller fills. NULL fails the request. */
char *weft__request_extend(struct request *request, size_t size);

/* Adds a comment line to the preamble. */
void weft__request_remark(struct request *request, const char *format, ...) WEFT_PRINTF(2, 3);

/* Makes an error the answer, unless there is one already. An abort code is an error too. */
void weft__request_fail(struct request *request, uint32_t code, const char *format, ...)
    WEFT_PRINTF(3, 4);

/* Fails it for a negative errno of the library. */
void weft__request_check(struct request *request, int status);

/* Lists every command in the preamble. */
void weft__request_list_commands(struct request *request);

#endif
