/* The master's state, shared by the files that each do one of its jobs. All runs on its strand. */
#ifndef WEFT_CANOPEN_MASTER_MASTER_H
#define WEFT_CANOPEN_MASTER_MASTER_H

#include <weft/alloc.h>
#include <weft/driver.h>

#include "canopen/image/image.h"
#include "canopen/master/listener.h"
#include "canopen/master/replacement.h"
#include "canopen/master/slave.h"

enum phase {
    PHASE_IDLE,
    PHASE_WAITING, /* For the mandatory nodes. */
    PHASE_RUNNING,
    PHASE_FAILED,  /* A mandatory node did not boot. Others still do, but none is started. */
    PHASE_STOPPED, /* By `stop_all_nodes`. */
    PHASE_ENDING,  /* The drivers deconfigure. */
    PHASE_LEAVING, /* The nodes get `on_exit`. */
    PHASE_ENDED,
};

/* Marks the master's NMT and LSS frames, which it hears like those of other local senders. */
enum { FRAME_FROM_MASTER = 0x80 };

struct rival {
    struct receiver receiver;
    struct weft_master *master;
    int64_t known_until_ns;
};

struct weft_master {
    struct weft_core *core;
    const struct weft_bus_config *bus;
    const struct weft_master_config *config;
    struct weft_plan *plan;
    struct image *image;
    bool stalled; /* A control thread is. */
    uint64_t boot_ups;
    bool closed;
    struct hook release;

    /* self.c */
    struct weft_node *node;
    enum weft_nmt_state state;
    enum goal goal;
    bool owes_heartbeat; /* A node has come into service, and may not have heard one. */

    /* startup.c */
    enum phase phase;
    enum weft_can_state link;
    bool ready;
    bool all_tried;
    bool tried[WEFT_MAX_NODE_ID + 1]; /* A boot has ended since the start-up began. */
    struct weft_deadline boot_time;
    struct hook link_hook;
    struct hook review;

    /* command.c */
    struct receiver nmt;
    struct weft_deadline pause; /* Between two commands. */
    int64_t pause_limit_ns;     /* Until when inputs can prolong it. */
    uint64_t pause_inputs;      /* Their count when it was last set. */
    uint8_t turn;               /* The node-ID that got the last command before it. */

    /* rivals.c */
    struct rival same_id;
    struct rival second_sync;

    struct replacement *replacement; /* NULL until a node with `lss: true` is first missed. */

    /* shutdown.c */
    struct weft_deadline shutdown_time;
    unsigned deconfiguring;
    unsigned withdrawing; /* Writes to 1016, and returns of loans, that are under way. */
    struct weft_future *ended;

    unsigned partings; /* Removed nodes whose axes parting.c is stopping. */

    /* report.c */
    void (*on_event)(void *arg, const struct weft_event *event);
    void *arg;
    struct report *reports;
    size_t report_count;
    size_t report_capacity;
    struct hook report_hook;
    uint64_t lost_calls;

    /* inspect.c */
    uint64_t plan_version;
    struct listener listener;

    /* driver.c */
    struct weft_driver *drivers;
    struct weft_driver *driver_of[WEFT_MAX_NODE_ID + 1];
    unsigned sync_drivers; /* How many of them have `on_sync`. */
    struct hook driver_sweep;

    struct weft_sdo *clients[WEFT_MAX_NODE_ID + 1]; /* Each is opened when it is first needed. */

    /* roster.c */
    struct slave *slaves[WEFT_MAX_NODE_ID + 1]; /* NULL until the node-ID is known. */
    struct slave all_nodes;                     /* The first of them, for commands to all. */
    struct receiver any_heartbeat;
    struct receiver any_emcy;
};

/* Runs over the node-IDs that the configuration assigns. */
#define FOR_EACH_ASSIGNED(slave, master)                                                           \
    for (struct slave *const *slave##_at = (master)->slaves + 1, *(slave);                         \
         slave##_at <= (master)->slaves + WEFT_MAX_NODE_ID; slave##_at++)                          \
        if (((slave) = *slave##_at) && (slave)->plan)

/* NULL unless the configuration assigns the node-ID. */
static inline struct slave *weft__assigned(const struct weft_master *master, uint8_t node_id)
{
    struct slave *slave = master->slaves[node_id];
    return slave && slave->plan ? slave : NULL;
}

static inline bool weft__link_works(enum weft_can_state link)
{
    return link == WEFT_CAN_UP || link == WEFT_CAN_PASSIVE;
}

/* Whether a stall leaves a node, or all, to itself. Axes are brought to a standstill first. */
static inline bool weft__master_abandons(const struct weft_master *master, uint8_t node_id)
{
    return master->stalled && !weft__image_is_stopping(master->image, node_id);
}

static inline bool weft__command_is_known(unsigned command)
{
    return command == WEFT_NMT_START || command == WEFT_NMT_STOP || command == WEFT_NMT_PREOP ||
           weft__is_reset(command);
}

static inline bool weft__master_boots(const struct weft_master *master)
{
    return master->phase >= PHASE_WAITING && master->phase <= PHASE_FAILED &&
           weft__link_works(master->link);
}

/* Has the phase reviewed and the due commands sent, when the frames at hand have been heard. */
static inline void weft__review(struct weft_master *master)
{
    if (master->phase != PHASE_ENDED)
        weft__core_hook(master->core, HOOK_SETTLED, &master->review);
}

/* master.c */
int weft__master_open_sdo(struct weft_master *master, uint8_t node_id, struct weft_error *error);

/* roster.c */
void weft__roster_open(struct weft_master *master);
/* The slave of a node-ID other than the master's, made if need be. NULL for lack of memory. */
struct slave *weft__roster_get(struct weft_master *master, uint8_t node_id);
void weft__roster_close(struct weft_master *master);
void weft__roster_free(struct weft_master *master);

/* command.c: NMT commands, sent and overheard. */
void weft__commands_init(struct weft_master *master);
/* Orders the command for a known node or for all. With `sets_goal` it is the application's. */
void weft__command(struct weft_master *master, enum weft_nmt_command command, uint8_t node_id,
                   bool sets_goal);
/* Sends as many of the commands that are due as the pauses allow. Returns whether that was all. */
bool weft__commands_send(struct weft_master *master);
/* Resets the communication of devices without a node-ID. False, with nothing sent, in a pause. */
bool weft__commands_reset_unconfigured(struct weft_master *master);
/* Whether a node that is in service still has a command coming. */
bool weft__commands_owed(const struct weft_master *master);
/* On a wire, the next command waits at least this long. */
void weft__commands_pause(struct weft_master *master, int64_t duration_ns);

/* admission.c: lets as many boots go on as the bus has room for. */
void weft__admit(struct weft_master *master);
/* Whether a silent node may be asked again now. */
bool weft__admits_retry(struct weft_master *master);

/* emergencies.c: listens on the COB-ID of the node's plan, or without one on the predefined. */
void weft__emergencies_listen(struct slave *slave);

/* rivals.c */
void weft__rivals_open(struct weft_master *master);
void weft__rivals_close(struct weft_master *master);

/* startup.c: the network as a whole. */
void weft__startup_init(struct weft_master *master);
void weft__startup_begin(struct weft_master *master);
/* Whether a booted node with this goal is started now. */
bool weft__startup_starts(const struct weft_master *master, enum goal goal);
/* A search has ended with an answer from the node. */
void weft__startup_found(struct slave *found);
/* A boot has ended, in the state that the node is in now. */
void weft__startup_tried(struct slave *slave);
/* A booted node has failed. Returns whether all nodes have been stopped or reset for that. */
bool weft__startup_fault(struct slave *slave);

/* self.c: the master's own state and heartbeat. */
int weft__self_open(struct weft_master *master, struct weft_error *error);
void weft__self_enter(struct weft_master *master, enum weft_nmt_state state);
void weft__self_beat(struct weft_master *master);
/* Sends the heartbeat that is owed, if any, unless a control thread has stalled. */
void weft__self_greet(struct weft_master *master);

/* shutdown.c */
void weft__shutdown_begin(struct weft_master *master);
void weft__shutdown_deconfigured(struct weft_master *master);
/* Goes on if the drivers have deconfigured and the axes are disabled. */
void weft__shutdown_go_on(struct weft_master *master);
/* Sends a quick stop by SDO for each bit of `channels`, and awaits no answer. */
void weft__shutdown_stop_axes(struct slave *slave, unsigned channels);
void weft__shutdown_withdraw(struct slave *slave);
void weft__shutdown_end(struct weft_master *master);
/* Orders `on_exit` for a node. */
void weft__shutdown_dismiss(struct weft_master *master, uint8_t node_id);

/* parting.c. Before a node is removed. False if it has no axes to stop; if true, `on_exit` is seen
 * to. */
bool weft__parting_begin(struct slave *slave);
/* Cuts it short, if it is under way. */
void weft__parting_end(struct slave *slave);

/* report.c. Events are delivered when the frames at hand have been, so no caller is re-entered. */
void weft__report_event(void *arg, const struct weft_event *event);
/* Takes an event, and a format and arguments for its message. */
#define weft__report(master, ...) weft__event_tell(weft__report_event, master, __VA_ARGS__)
void weft__report_deliver(struct hook *hook);

/* driver.c. A deconfiguration that has begun ends in weft__shutdown_deconfigured(). */
void weft__driver_configure(struct weft_master *master, struct boot *boot);
bool weft__driver_deconfigure(struct weft_master *master, uint8_t node_id);
void weft__driver_abandon(struct weft_master *master, uint8_t node_id);
/* Has the image pass the TPDOs of a node to its driver, if that wants them. */
void weft__driver_bind(struct weft_master *master, uint8_t node_id);
void weft__drivers_event(struct weft_master *master, const struct weft_event *event);
void weft__drivers_sync(struct weft_master *master, uint8_t counter);
void weft__drivers_close(struct weft_master *master);
void weft__drivers_sweep(struct hook *hook);

/* inspect.c. A node has been added to the plan, or removed. */
void weft__master_replanned(struct weft_master *master);

/* exchange.c: the master's side of its process image. */
int weft__exchange_open(struct weft_master *master, struct weft_error *error);

#endif
