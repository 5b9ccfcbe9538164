/* The state machine of a node. Each event is one function, and each change of state is enter(). */
#include "canopen/master/master.h"

#define COMMAND_NS (COMMAND_TIMEOUT_MS * WEFT_MS)
#define RETRY_NS WEFT_SECOND
#define LAST_HOLD_NS                                                                               \
    (4 * WEFT_SECOND) /* The longest pause between two commands to a rejected node. */
#define RARE_RETRY_NS (60 * WEFT_SECOND)

enum { MAX_DOUBLINGS = 11, DEFAULT_SDO_TIMEOUT_MS = 1000 };

static const struct weft_boot_result no_failure;
static const struct weft_boot_result silence = {.status = 'B'};
static const struct weft_boot_result disobedience = {.status = '!'}; /* No boot has this letter. */

/* Changing state */

static bool is_alive(const struct slave *slave)
{
    return weft__slave_is_booted(slave) && slave->observed == WEFT_OPERATIONAL &&
           !weft__goal_holds_back(slave->goal);
}

/* Lets the process image and the network's phase follow. */
static void publish(struct slave *slave)
{
    bool heard = weft__slave_in_service(slave) ||
                 (slave->state == SLAVE_RESETTING && slave->plan->config->skip_boot);
    struct node_condition condition = {slave->epoch, heard, is_alive(slave),
                                       weft__slave_is_trusted(slave)};
    if (slave->plan)
        weft__image_set_node(slave->master->image, slave->id, condition);
    if (slave->plan && slave->plan->config->lss)
        weft__replacement_consider(slave);
    weft__review(slave->master);
}

/* Guarding tells a node that somebody is in control, so it pauses while nobody is. */
static void supervise(struct slave *slave)
{
    struct watch watch = slave->watch;
    if ((slave->plan && !weft__slave_in_service(slave)) ||
        (watch.guard_ms && weft__slave_is_booted(slave) &&
         weft__master_abandons(slave->master, slave->id)))
        watch = (struct watch){0};
    weft__monitor_start(&slave->monitor, slave->master->core, slave->id, watch.timeout_ms,
                        watch.guard_ms);
    if (slave->has_reported && !slave->status.lost)
        weft__monitor_expect(&slave->monitor);
}

static void set_timer(struct slave *slave, struct weft_deadline *timer, int64_t duration_ns)
{
    struct weft_core *core = slave->master->core;
    weft__core_at(core, timer, duration_ns ? weft__core_now(core) + duration_ns : WEFT_NEVER);
}

/*
 * A boot puts its SDOs behind old outputs that wait for the bus, and ends by clearing old inputs.
 * For a node with `boot: false` this has to do.
 */
static void retire_pdos(struct slave *slave)
{
    struct image *image = slave->master->image;
    set_timer(slave, &slave->lapse, weft__image_linger_ns(image, slave->id));
    weft__image_forget_inputs(image, slave->id);
}

/* Ends whatever the old state was doing. With a `duration_ns` the new one ends in on_timer(). */
static void enter(struct slave *slave, enum slave_state state, int64_t duration_ns)
{
    bool was_booted = weft__slave_is_booted(slave);
    slave->state = state;
    set_timer(slave, &slave->timer, duration_ns);
    if (!was_booted || !weft__slave_is_booted(slave)) {
        weft__boot_cancel(&slave->boot);
        weft__driver_abandon(slave->master, slave->id);
        supervise(slave);
        slave->told = 0;
        slave->input_due_ns = 0;
        slave->owes_report = false;
        slave->contradictions = 0;
        if (state >= SLAVE_REJECTED)
            weft__twins_watch(&slave->boot);
    }
    if (!weft__slave_is_booted(slave) && slave->order == WEFT_NMT_START)
        slave->order = 0;
    if (was_booted && !weft__slave_is_booted(slave) && slave->plan->config->skip_boot)
        retire_pdos(slave);
    publish(slave);
}

static void begin_epoch(struct slave *slave, bool left_running)
{
    slave->epoch++;
    slave->reported = no_failure;
    slave->status.lost = false;
    slave->status.boot_status = 0;
    slave->status.boots++;
    if (slave->observed == WEFT_STATE_UNKNOWN)
        slave->observed = WEFT_PRE_OPERATIONAL;
    enter(slave, SLAVE_STEADY, 0);
    slave->told = left_running ? WEFT_NMT_START : 0;
    weft__startup_tried(slave);
}

/* A node with `boot: false` has given a sign of life, which is all the boot that it gets. */
static void accept(struct slave *slave)
{
    struct weft_event event = {WEFT_EVENT_BOOT, .node_id = slave->id, .boot.step = "done"};
    begin_epoch(slave, slave->observed == WEFT_OPERATIONAL);
    weft__report(slave->master, event, "booted");
}

static boot_fn on_twin_gone;

static void search(struct slave *slave)
{
    enum boot_origin origin = slave->state == SLAVE_RESETTING ? ORIGIN_RESET : ORIGIN_UNKNOWN;
    if (!weft__master_boots(slave->master)) {
        enter(slave, SLAVE_IDLE, 0);
        return;
    }
    if (slave->plan->config->skip_boot && slave->status.boot_status) { /* It has had a twin. */
        enter(slave, SLAVE_BACKING_OFF, 0);
        weft__twins_check(&slave->boot, on_twin_gone);
        return;
    }
    enter(slave, SLAVE_SEARCHING, 0);
    if (!weft__slave_is_trusted(slave))
        weft__boot_search(&slave->boot, slave->fresh ? ORIGIN_RESTART : origin, slave->observed);
    else if (slave->observed != WEFT_STATE_UNKNOWN)
        accept(slave);
    else
        weft__startup_tried(slave);
}

/* A booted node has failed. If it is mandatory, the whole network may be dealt with instead. */
static void heal(struct slave *slave)
{
    if (!weft__startup_fault(slave))
        search(slave);
}

/* Failures */

static bool is_same_failure(const struct weft_boot_result *a, const struct weft_boot_result *b)
{
    return a->status == b->status &&
           (a->status == 'B' || (a->index == b->index && a->sub == b->sub && a->abort == b->abort));
}

static void forget_failures(struct slave *slave)
{
    slave->reported = no_failure;
    slave->attempts = 0;
}

/*
 * Counts a boot that may have worn the node's flash for nothing. Returns the pause before the next:
 * none at first, then from a minute up to more than a day.
 */
static int64_t count_attempt(struct slave *slave, const struct weft_boot_result *failure)
{
    slave->attempts = is_same_failure(failure, &slave->counted) ? slave->attempts + 1 : 1;
    slave->counted = *failure;
    if (slave->attempts < MAX_ATTEMPTS)
        return 0;
    unsigned doublings = slave->attempts - MAX_ATTEMPTS;
    return RARE_RETRY_NS << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
}

static void warn(struct slave *slave, enum weft_event_code code, const char *text)
{
    struct weft_event event = {WEFT_EVENT_WARNING, .node_id = slave->id, .code = code};
    weft__report(slave->master, event, "%s, and is booted ever more rarely until it restarts",
                 text);
}

/* A node that has failed its boot is not left running, unless somebody has started it since. */
static void hold_back(struct slave *slave)
{
    if (slave->told != WEFT_NMT_START && slave->observed != WEFT_STOPPED && !slave->order &&
        slave->contradictions++ < MAX_ATTEMPTS)
        weft__slave_order(slave, WEFT_NMT_PREOP);
}

static void on_boot_failed(struct slave *slave, bool may_pass, const struct weft_event *report)
{
    const struct weft_boot_result *failure = &report->boot;
    if (!is_same_failure(failure, &slave->reported))
        weft__report_event(slave->master, report);
    slave->reported = *failure;
    slave->status.boot_status = failure->status;
    slave->status.failed_boots++;
    if (weft__slave_is_booted(slave) && weft__startup_fault(slave)) /* It has a twin. */
        return;
    /* Another reset would bring back a deafness that follows each, or a start by itself. */
    slave->fresh = failure->status == 'B' ? slave->fresh : slave->boot.started_itself;
    if (failure->status == 'B' && slave->observed != WEFT_STOPPED)
        slave->observed = WEFT_STATE_UNKNOWN;
    int64_t pause_ns = slave->state == SLAVE_CONFIGURING ? count_attempt(slave, failure) : 0;
    if (may_pass && pause_ns == RARE_RETRY_NS)
        warn(slave, WEFT_CODE_BACKING_OFF, "its boot keeps failing alike");
    if (may_pass)
        enter(slave, SLAVE_BACKING_OFF, pause_ns ? pause_ns : RETRY_NS);
    else
        enter(slave, SLAVE_REJECTED, RETRY_NS);
    if (failure->status != 'B' && (!slave->boot.held || slave->observed == WEFT_OPERATIONAL))
        hold_back(slave);
    weft__startup_tried(slave);
}

/* The command may only have been lost, but the node may as well have restarted unheard. */
static void on_disobeyed(struct slave *slave)
{
    int64_t pause_ns = count_attempt(slave, &disobedience);
    if (pause_ns) {
        warn(slave, WEFT_CODE_DISOBEDIENT, "it does not obey NMT commands");
        enter(slave, SLAVE_DEFIANT, pause_ns);
    } else if (slave->plan->config->skip_boot) {
        search(slave); /* It may still have been deaf, which `reset_all_nodes` would renew. */
    } else {
        heal(slave);
    }
}

/* Events from the boot */

static struct slave *owner_of(struct boot *boot)
{
    return WEFT_CONTAINER_OF(boot, struct slave, boot);
}

static void on_boot_end(struct boot *boot, enum boot_outcome outcome,
                        const struct weft_event *report)
{
    struct slave *slave = owner_of(boot);
    if (outcome == BOOT_FOUND) {
        slave->fresh = false;
        enter(slave, SLAVE_QUEUED, 0);
    } else if (outcome == BOOT_NEEDS_RESET) {
        slave->fresh = true;
        weft__slave_order(slave, WEFT_NMT_RESET_COMM);
    } else if (outcome == BOOT_INTERRUPTED) {
        enter(slave, SLAVE_BACKING_OFF, RETRY_NS);
    } else if (outcome != BOOT_DONE) {
        on_boot_failed(slave, outcome == BOOT_FAILED, report);
    } else {
        weft__image_forget_inputs(slave->master->image, slave->id);
        begin_epoch(slave, boot->was_running);
        weft__report_event(slave->master, report);
    }
}

static void on_twin_gone(struct boot *boot)
{
    struct slave *slave = owner_of(boot);
    slave->status.boot_status = 0;
    slave->observed = WEFT_PRE_OPERATIONAL; /* It has been held back. */
    search(slave);
}

static void on_boot_event(struct boot *boot, const struct weft_event *event)
{
    weft__report_event(owner_of(boot)->master, event);
}

static void on_boot_wait(struct boot *boot)
{
    weft__review(owner_of(boot)->master);
}

static void ask_driver(struct boot *boot)
{
    weft__driver_configure(owner_of(boot)->master, boot);
}

/* Events from the node */

static void report_state(struct slave *slave, enum weft_nmt_state state)
{
    struct weft_event event = {WEFT_EVENT_STATE, .node_id = slave->id, .state = state};
    weft__report(slave->master, event, "%s", weft_nmt_state_name(state));
}

/* That may be one device or two. With `boot: false`, the first message has ended the search. */
static bool has_booted_up_twice(const struct slave *slave)
{
    if (slave->plan->config->skip_boot)
        return weft__slave_is_booted(slave);
    return slave->state == SLAVE_SEARCHING && slave->boot.origin == ORIGIN_RESTART;
}

static void on_boot_up(struct slave *slave)
{
    slave->observed = WEFT_PRE_OPERATIONAL;
    slave->status.lost = false;
    slave->status.boot_ups++;
    slave->master->boot_ups++;
    report_state(slave, WEFT_BOOT_UP);
    if (slave->state == SLAVE_UNASSIGNED && weft__master_boots(slave->master)) {
        struct weft_event event = {WEFT_EVENT_BOOT, .node_id = slave->id,
                                   .boot = {.status = 'A', .step = "assignment check"}};
        weft__report(slave->master, event, "not booted (status A): it is not in the configuration");
    }
    if (slave->state <= SLAVE_IDLE || slave->reset || weft__boot_takes_boot_up(&slave->boot))
        return;
    bool expected = slave->state == SLAVE_RESETTING;
    if (!expected && !slave->fresh) /* Otherwise it answers a reset, if late. */
        forget_failures(slave);
    if (has_booted_up_twice(slave))
        weft__twins_suspect(&slave->boot);
    slave->fresh = true;
    if (weft__slave_is_booted(slave))
        heal(slave);
    else
        search(slave);
    if (!expected) /* Last, because the application's callbacks may do anything. */
        weft_sdo_cancel(slave->boot.sdo, NULL);
}

/* A heartbeat that was on its way when the command was sent still shows the state from before. */
static bool crossed_the_command(struct slave *slave, enum weft_nmt_state state)
{
    return slave->state == SLAVE_COMMANDING && state != slave->observed &&
           (slave->contradictions++ == 0 ||
            weft__core_now(slave->master->core) - slave->told_ns < COMMAND_NS);
}

/* Its state no longer shows a restart just before a command that has stopped it. Its TPDOs do. */
static bool had_ceased_to_run(const struct slave *slave)
{
    return slave->input_due_ns &&
           weft__image_last_input_ns(slave->master->image, slave->id) < slave->input_due_ns;
}

static void on_report(struct slave *slave, enum weft_nmt_state state)
{
    enum weft_nmt_state before = slave->observed;
    slave->has_reported = true;
    if (slave->owes_report && state == slave->observed) {
        slave->owes_report = false;
        weft__review(slave->master);
    }
    slave->fresh &= !weft__slave_is_booted(slave);
    if ((slave->state == SLAVE_REJECTED || slave->state == SLAVE_BACKING_OFF) &&
        slave->reported.status != 'B' && state == WEFT_OPERATIONAL)
        hold_back(slave);
    if ((state == before && slave->state != SLAVE_COMMANDING) || crossed_the_command(slave, state))
        return;
    slave->observed = state;
    slave->status.lost = false;
    report_state(slave, state);
    bool obeys = slave->told && state == weft__state_after(slave->told);
    if (weft__slave_is_trusted(slave)) {
        accept(slave);
    } else if (slave->state == SLAVE_BACKING_OFF && before == WEFT_STATE_UNKNOWN &&
               slave->reported.status == 'B') {
        search(slave); /* It is back. */
    } else if (weft__slave_is_booted(slave) && obeys && had_ceased_to_run(slave)) {
        search(slave);
    } else if (weft__slave_is_booted(slave) && obeys) {
        slave->attempts = 0;
        slave->input_due_ns = 0;
        enter(slave, SLAVE_STEADY, 0);
    } else if (slave->state == SLAVE_COMMANDING) {
        on_disobeyed(slave);
    } else if (slave->state == SLAVE_STEADY && (slave->told || before == WEFT_OPERATIONAL)) {
        heal(slave); /* It has missed the master's heartbeat, or has restarted unheard. */
    } else {
        publish(slave);
    }
}

static void count_as_lost(struct slave *slave)
{
    slave->observed = WEFT_STATE_UNKNOWN;
    slave->reported = silence;
    slave->status.lost = true;
    slave->status.losses++;
}

static void on_silence(struct slave *slave)
{
    if (weft__slave_is_trusted(slave))
        return;
    count_as_lost(slave);
    weft__report(slave->master, (struct weft_event){WEFT_EVENT_LOST, .node_id = slave->id},
                 "lost: no %s for %u ms", slave->watch.guard_ms ? "guarding answer" : "heartbeat",
                 slave->watch.timeout_ms);
    if (weft__slave_is_booted(slave))
        heal(slave);
}

static void on_news(struct monitor *monitor, enum monitor_news news)
{
    struct slave *slave = WEFT_CONTAINER_OF(monitor, struct slave, monitor);
    if (news == MONITOR_BOOT_UP)
        on_boot_up(slave);
    else if (news == MONITOR_LOST)
        on_silence(slave);
    else
        on_report(slave, monitor->state);
}

void weft__slave_pdo(struct slave *slave)
{
    slave->observed = WEFT_OPERATIONAL;
    accept(slave);
}

/* Timers */

/* A node may start by itself some seconds after its boot-up, and have no heartbeat to tell so. */
static void hold_again(struct slave *slave)
{
    int64_t held_ns = weft__core_now(slave->master->core) - slave->told_ns;
    if (slave->monitor.state != WEFT_STATE_UNKNOWN || slave->goal != GOAL_AUTOMATIC)
        return;
    weft__slave_order(slave, WEFT_NMT_PREOP);
    set_timer(slave, &slave->timer, held_ns < LAST_HOLD_NS ? 2 * held_ns : 0);
}

static void on_timer(struct weft_deadline *deadline)
{
    struct slave *slave = WEFT_CONTAINER_OF(deadline, struct slave, timer);
    if (slave->state == SLAVE_COMMANDING) {
        slave->fresh = false;
        /* A TPDO shows that it has heard its start. A second start would hide a restart. */
        if (slave->told != WEFT_NMT_START ||
            !weft__image_last_input_ns(slave->master->image, slave->id))
            slave->told = 0;
        weft__review(slave->master);
        return;
    }
    if (slave->state == SLAVE_REJECTED) {
        hold_again(slave);
        return;
    }
    if (slave->state == SLAVE_BACKING_OFF && slave->reported.status == 'B' &&
        !weft__admits_retry(slave->master)) {
        set_timer(slave, &slave->timer, RETRY_NS);
        return;
    }
    if (slave->state == SLAVE_RESETTING)
        slave->observed = WEFT_STATE_UNKNOWN; /* What it has reported may be from before. */
    search(slave);
}

static void on_lapse(struct weft_deadline *deadline)
{
    weft__review(WEFT_CONTAINER_OF(deadline, struct slave, lapse)->master);
}

/* Commands */

static bool is_booting(const struct slave *slave)
{
    return slave->state >= SLAVE_RESETTING && slave->state <= SLAVE_CONFIGURING &&
           !weft__slave_is_trusted(slave);
}

bool weft__slave_is_stalled(const struct slave *slave)
{
    return weft__master_abandons(slave->master, slave->id) &&
           weft__image_has_outputs(slave->master->image, slave->id);
}

bool weft__slave_may_start(const struct slave *slave)
{
    return !weft__slave_is_stalled(slave) && !weft_deadline_is_set(&slave->lapse) &&
           !slave->owes_report;
}

void weft__slave_set_goal(struct slave *slave, enum weft_nmt_command command)
{
    slave->goal = weft__is_reset(command) ? GOAL_AUTOMATIC : (enum goal)command;
    slave->order = 0;
    slave->attempts = 0;
    publish(slave);
}

static void begin_reset(struct slave *slave)
{
    weft__boot_note_reset(&slave->boot);
    if (slave->plan && weft__master_boots(slave->master))
        enter(slave, SLAVE_RESETTING, slave->reset ? 0 : COMMAND_NS);
    else if (slave->plan)
        enter(slave, SLAVE_IDLE, 0);
}

/* A start does not cut a boot short. It follows from the goal when the boot has succeeded. */
void weft__slave_order(struct slave *slave, enum weft_nmt_command command)
{
    slave->order = 0;
    if (weft__is_reset(command)) {
        slave->reset = slave->reset == WEFT_NMT_RESET ? slave->reset : (uint8_t)command;
        begin_reset(slave);
    } else if (command != WEFT_NMT_START || !is_booting(slave)) {
        slave->order = (uint8_t)command;
    }
    weft__review(slave->master);
}

static void on_commanded(struct slave *slave, enum weft_nmt_command command)
{
    if (weft__is_reset(command)) {
        begin_reset(slave);
        return;
    }
    slave->told = (uint8_t)command;
    slave->told_ns = weft__core_now(slave->master->core);
    if (weft__slave_is_booted(slave))
        slave->contradictions = 0;
    if (weft__slave_is_booted(slave) && slave->observed == WEFT_OPERATIONAL &&
        command != WEFT_NMT_START)
        slave->input_due_ns = weft__image_input_due_ns(slave->master->image, slave->id);
    if (command != WEFT_NMT_START)
        set_timer(slave, &slave->lapse, weft__image_linger_ns(slave->master->image, slave->id));
    if (weft__slave_is_booted(slave) ||
        (is_booting(slave) && slave->observed != WEFT_STATE_UNKNOWN))
        slave->observed = weft__state_after(command);
    /* With `boot: false` and no heartbeat, nothing would show that it was still deaf. */
    bool needs_repeating = slave->fresh && !(slave->watch.timeout_ms && slave->has_reported);
    if (weft__slave_is_booted(slave))
        enter(slave, SLAVE_COMMANDING, needs_repeating ? RETRY_NS : 0);
}

void weft__slave_sent(struct slave *slave, enum weft_nmt_command command)
{
    bool for_boot = !slave->reset && !slave->order && slave->boot.command;
    *(slave->reset ? &slave->reset : &slave->order) = 0;
    if (!for_boot || !weft__is_reset(command))
        on_commanded(slave, command);
    if (for_boot)
        weft__boot_commanded(&slave->boot);
    if (slave->on_sent)
        slave->on_sent(slave);
}

void weft__slave_follow_commands(struct slave *slave, void (*on_sent)(struct slave *slave))
{
    slave->on_sent = on_sent;
}

void weft__slave_overheard(struct slave *slave, enum weft_nmt_command command)
{
    weft__slave_set_goal(slave, command);
    on_commanded(slave, command);
}

/* Events from the master */

void weft__slave_join(struct slave *slave)
{
    forget_failures(slave);
    if (slave->plan->config->skip_reset)
        search(slave);
    else
        weft__slave_order(slave, WEFT_NMT_RESET_COMM);
}

void weft__slave_admitted(struct slave *slave)
{
    enter(slave, SLAVE_CONFIGURING, 0);
    weft__boot_configure(&slave->boot);
}

void weft__slave_halt(struct slave *slave)
{
    slave->fresh = false;
    uint8_t order = slave->order;
    enter(slave, SLAVE_IDLE, 0);
    if (slave->master->phase >= PHASE_ENDING)
        slave->order = order; /* The application's last commands are still due. */
    else
        slave->reset = 0;
}

void weft__slave_link_lost(struct slave *slave)
{
    if (weft__slave_is_booted(slave))
        count_as_lost(slave);
    slave->observed = WEFT_STATE_UNKNOWN;
    weft__slave_halt(slave);
}

/* A start would hide a restart that has gone unheard, so it waits for a report, or for the loss. */
void weft__slave_resumed(struct slave *slave)
{
    slave->owes_report = slave->watch.timeout_ms && slave->has_reported &&
                         slave->told == WEFT_NMT_STOP && weft__slave_is_booted(slave);
}

void weft__slave_watch(struct slave *slave, struct watch watch)
{
    slave->watch = watch;
    slave->owes_report &= watch.timeout_ms != 0;
    supervise(slave);
}

void weft__slave_assigned(struct slave *slave, const struct weft_node_plan *plan,
                          struct weft_sdo *sdo)
{
    uint32_t timeout_ms = plan->config->sdo_timeout_ms;
    if (!timeout_ms)
        timeout_ms = slave->master->config->sdo_timeout_ms;
    slave->plan = slave->boot.plan = plan;
    slave->boot.sdo = sdo;
    slave->boot.timeout_ms = timeout_ms ? timeout_ms : DEFAULT_SDO_TIMEOUT_MS;
    slave->goal = GOAL_AUTOMATIC;
    slave->on_sent = NULL;
    slave->watch = (struct watch){plan->timeout_ms, .guard_ms = plan->guard_ms};
    slave->status.boot_status = 0;
    weft__emergencies_listen(slave);
    enter(slave, SLAVE_IDLE, 0);
}

void weft__slave_removed(struct slave *slave)
{
    weft__slave_halt(slave);
    slave->state = SLAVE_UNASSIGNED;
    slave->plan = NULL;
    slave->status.lost = false;
    slave->watch = (struct watch){0};
    weft__emergencies_listen(slave);
}

void weft__slave_open(struct slave *slave, struct weft_master *master, uint8_t id)
{
    static const struct boot_owner owner = {on_boot_end, on_boot_event, on_boot_wait, ask_driver};
    slave->master = master;
    slave->id = id;
    slave->observed = WEFT_STATE_UNKNOWN;
    slave->timer.on_expire = on_timer;
    slave->lapse.on_expire = on_lapse;
    slave->monitor.tell = on_news;
    slave->boot.owner = &owner;
    slave->boot.core = master->core;
    slave->boot.image = master->image;
    slave->boot.bus_plan = master->plan;
    slave->boot.watch = &slave->watch;
    if (id != WEFT_ALL_NODES) {
        supervise(slave);
        weft__emergencies_listen(slave);
    }
}

void weft__slave_close(struct slave *slave)
{
    set_timer(slave, &slave->lapse, 0);
    weft__monitor_stop(&slave->monitor);
    weft__core_unlisten(slave->master->core, &slave->emergencies.receiver);
}

struct weft_node_status weft__slave_status(const struct slave *slave)
{
    struct weft_node_status status = slave->status;
    status.emergencies = slave->emergencies.count;
    status.emcy = slave->emergencies.last;
    status.emcy_ns = slave->emergencies.last_ns;
    status.assigned = slave->plan != NULL;
    status.booted = weft__slave_is_booted(slave);
    status.state = slave->observed;
    status.guarded = slave->watch.guard_ms != 0;
    return status;
}
