/*
 * What the master knows of one node-ID, and the state machine that decides what is done with it.
 * Only slave*.c write this structure; the rest of the master raises the events below.
 *
 * Besides its state a node has a goal, which outlasts restarts, and an epoch, which each successful
 * boot begins. Transfers, inputs, outputs and acknowledgements count only within their epoch.
 */
#ifndef WEFT_CANOPEN_MASTER_SLAVE_H
#define WEFT_CANOPEN_MASTER_SLAVE_H

#include <weft/master.h>

#include "canopen/master/boot.h"

/* How long a command may take to arrive, and then its boot-up message or the new state to show. */
enum { COMMAND_TIMEOUT_MS = 250 };

enum slave_state {
    SLAVE_UNASSIGNED, /* It is not in the configuration. */
    SLAVE_IDLE,       /* The master boots nobody at present. */
    SLAVE_RESETTING,  /* A reset is to be sent, or its boot-up message to come. */
    SLAVE_SEARCHING, /* The boot asks who is there. With `boot: false`, any sign of life will do. */
    SLAVE_QUEUED, /* It has been found, and waits until the wire has room for its configuration. */
    SLAVE_CONFIGURING, /* The boot writes. */
    SLAVE_BACKING_OFF, /* The boot has failed, and will be tried again. */
    SLAVE_REJECTED,    /* The boot has failed for good, until the node restarts. */
    /* From here on the node is booted. */
    SLAVE_COMMANDING, /* It has been commanded, and has not yet reported the new state. */
    SLAVE_STEADY,
    SLAVE_DEFIANT, /* It keeps reporting another state than it was commanded to. */
};

/* The state that somebody has asked for, as the command that leads to it. */
enum goal {
    GOAL_AUTOMATIC = 0,
    GOAL_OPERATIONAL = WEFT_NMT_START,
    GOAL_STOPPED = WEFT_NMT_STOP,
    GOAL_PRE_OPERATIONAL = WEFT_NMT_PREOP,
};

/* What emergencies.c keeps of a node. */
struct emergencies {
    struct receiver receiver;
    uint32_t count;
    struct weft_emcy last;
    int64_t last_ns;
};

/* What slave_proof.c keeps of a node. */
struct proof {
    enum { PROOF_NONE, PROOF_ASKED, PROOF_GIVEN } state;
    unsigned attempts;
    struct weft_sdo_request request;
    uint8_t data[8];
};

struct slave {
    struct weft_master *master;
    const struct weft_node_plan *plan; /* NULL while it is unassigned. */
    uint8_t id;

    enum slave_state state;
    struct weft_deadline timer; /* Of the state. */
    enum goal goal;
    enum weft_nmt_state observed; /* A command counts as obeyed until the node says otherwise. */
    unsigned epoch;               /* Each boot that succeeds begins one. */
    bool fresh;                   /* It is known to have restarted, and has not answered since. */
    int64_t missing_ns;           /* When it was first looked for in vain, or WEFT_NEVER. */

    /* NMT commands, or 0. The first two have been asked for and wait for their turn. */
    uint8_t reset;
    uint8_t order;
    uint8_t told; /* The last in this epoch, whoever sent it. */
    int64_t told_ns;
    int64_t input_due_ns; /* If that has stopped it: a TPDO since then shows that it was running. */
    void (*on_sent)(struct slave *slave); /* Optional. */
    unsigned contradictions;              /* Reports of another state since then. */
    struct weft_deadline lapse; /* Until then old outputs may wait for the bus, so no start goes. */
    bool owes_report; /* Nor after a stall, until it has shown that it is still stopped. */

    unsigned attempts; /* That have ended in `counted`, one after the other. */
    struct weft_boot_result counted;
    struct weft_boot_result reported; /* The failure that a retry need not report again. */

    struct watch watch;
    struct monitor monitor;
    bool has_reported; /* A state, at any time. Only then can its heartbeat be missed. */
    struct proof proof;
    struct emergencies emergencies;
    struct parting *parting;        /* While parting.c stops its axes. */
    struct loan *loans;             /* Those of loans.c. */
    struct weft_node_status status; /* Its history. weft__slave_status() adds the present. */
    struct boot boot;
};

static inline bool weft__slave_is_booted(const struct slave *slave)
{
    return slave->state >= SLAVE_COMMANDING;
}

/* A node with `boot: false` is started and received before it has given a sign of life. */
static inline bool weft__slave_is_trusted(const struct slave *slave)
{
    return slave->state == SLAVE_SEARCHING && slave->plan->config->skip_boot;
}

static inline bool weft__slave_in_service(const struct slave *slave)
{
    return weft__slave_is_booted(slave) || weft__slave_is_trusted(slave);
}

static inline bool weft__goal_holds_back(enum goal goal)
{
    return goal == GOAL_STOPPED || goal == GOAL_PRE_OPERATIONAL;
}

static inline bool weft__is_reset(unsigned command)
{
    return command == WEFT_NMT_RESET || command == WEFT_NMT_RESET_COMM;
}

/* The state that a command other than a reset leads to. */
static inline enum weft_nmt_state weft__state_after(unsigned command)
{
    if (command == WEFT_NMT_START)
        return WEFT_OPERATIONAL;
    return command == WEFT_NMT_STOP ? WEFT_STOPPED : WEFT_PRE_OPERATIONAL;
}

void weft__slave_open(struct slave *slave, struct weft_master *master, uint8_t id);
void weft__slave_close(struct slave *slave);
struct weft_node_status weft__slave_status(const struct slave *slave);

/* During a stall no node with outputs may run. Stopped, it takes its error values. */
bool weft__slave_is_stalled(const struct slave *slave);
/* A start waits for the end of a stall, the node's next report after it, and old outputs to expire.
 */
bool weft__slave_may_start(const struct slave *slave);

/* Events from the master. */
void weft__slave_assigned(struct slave *slave, const struct weft_node_plan *plan,
                          struct weft_sdo *sdo);
void weft__slave_removed(struct slave *slave);
void weft__slave_join(struct slave *slave);     /* Its boot is to begin. */
void weft__slave_halt(struct slave *slave);     /* It is to be left alone. */
void weft__slave_admitted(struct slave *slave); /* Its configuration may begin. */
void weft__slave_resumed(struct slave *slave);  /* A stall has been acknowledged. */
void weft__slave_link_lost(struct slave *slave);
void weft__slave_watch(struct slave *slave, struct watch watch);

/* Somebody's command: it sets the goal, and a reset makes that automatic. */
void weft__slave_set_goal(struct slave *slave, enum weft_nmt_command command);
/* The command is to be sent once. It replaces one that has not been sent yet. */
void weft__slave_order(struct slave *slave, enum weft_nmt_command command);
/* Has `on_sent` called after each of the master's commands, until the node is assigned again. */
void weft__slave_follow_commands(struct slave *slave, void (*on_sent)(struct slave *slave));
/* The master has sent the command that was due, or has heard another program's command. */
void weft__slave_sent(struct slave *slave, enum weft_nmt_command command);
void weft__slave_overheard(struct slave *slave, enum weft_nmt_command command);

/* A node that is started on trust has sent a PDO. */
void weft__slave_pdo(struct slave *slave);

#endif
