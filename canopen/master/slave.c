/*
 * The states of a node: how each is entered, and what follows a boot, a timer or an event from the
 * master. slave_reports.c has what the node says, and slave_commands.c what it is told.
 */
#include "canopen/master/master.h"
#include "canopen/master/slave_steps.h"

/* The longest pause between two commands to a rejected node. */
#define LAST_HOLD_NS (4 * WEFT_SECOND)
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
void weft__slave_publish(struct slave *slave)
{
    bool heard = weft__slave_in_service(slave) ||
                 (slave->state == SLAVE_RESETTING && slave->plan->config->skip_boot);
    bool alive = weft__slave_is_proven(slave, is_alive(slave));
    struct node_condition condition = {slave->epoch, heard, alive, weft__slave_is_trusted(slave)};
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
    slave->monitor.lenient = slave->plan && slave->plan->unasked_guard_ms && !watch.chosen;
    weft__monitor_start(&slave->monitor, slave->master->core, slave->id, watch.timeout_ms,
                        watch.guard_ms);
    if (slave->has_reported && !slave->status.lost)
        weft__monitor_expect(&slave->monitor);
}

void weft__slave_set_timer(struct slave *slave, struct weft_deadline *timer, int64_t duration_ns)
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
    weft__slave_set_timer(slave, &slave->lapse, weft__image_linger_ns(image, slave->id));
    weft__image_forget_inputs(image, slave->id);
}

/* Whether the master looks for the node in vain, rather than being busy with it or not started. */
static bool is_missing(const struct slave *slave)
{
    const struct weft_master *master = slave->master;
    return slave->state == SLAVE_BACKING_OFF || slave->state == SLAVE_REJECTED ||
           weft__slave_is_trusted(slave) ||
           (master->phase != PHASE_IDLE && !weft__link_works(master->link));
}

/* Ends whatever the old state was doing. With a `duration_ns` the new one ends in on_timer(). */
void weft__slave_enter(struct slave *slave, enum slave_state state, int64_t duration_ns)
{
    bool was_booted = weft__slave_is_booted(slave);
    slave->state = state;
    if (slave->missing_ns == WEFT_NEVER && is_missing(slave))
        slave->missing_ns = weft__core_now(slave->master->core);
    weft__slave_set_timer(slave, &slave->timer, duration_ns);
    if (!was_booted || !weft__slave_is_booted(slave)) {
        weft__boot_cancel(&slave->boot);
        weft__driver_abandon(slave->master, slave->id);
        supervise(slave);
        slave->master->owes_heartbeat |= weft__slave_in_service(slave);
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
    weft__slave_publish(slave);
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
    weft__slave_enter(slave, SLAVE_STEADY, 0);
    slave->told = left_running ? WEFT_NMT_START : 0;
    weft__startup_tried(slave);
}

/* A node with `boot: false` has given a sign of life, which is all the boot that it gets. */
void weft__slave_accept(struct slave *slave)
{
    struct weft_event event = {WEFT_EVENT_BOOT, .node_id = slave->id, .boot.step = "done"};
    weft__startup_found(slave);
    begin_epoch(slave, slave->observed == WEFT_OPERATIONAL);
    weft__report(slave->master, event, "booted");
}

static boot_fn on_twin_gone;

void weft__slave_search(struct slave *slave)
{
    enum boot_origin origin = slave->state == SLAVE_RESETTING ? ORIGIN_RESET : ORIGIN_UNKNOWN;
    if (!weft__master_boots(slave->master)) {
        weft__slave_enter(slave, SLAVE_IDLE, 0);
        return;
    }
    if (slave->plan->config->skip_boot && slave->status.boot_status) { /* It has had a twin. */
        weft__slave_enter(slave, SLAVE_BACKING_OFF, 0);
        weft__twins_check(&slave->boot, on_twin_gone);
        return;
    }
    weft__slave_enter(slave, SLAVE_SEARCHING, 0);
    slave->boot.reads_whole_identity = slave->master->listener.on_event;
    if (!weft__slave_is_trusted(slave))
        weft__boot_search(&slave->boot, slave->fresh ? ORIGIN_RESTART : origin, slave->observed);
    else if (slave->observed != WEFT_STATE_UNKNOWN)
        weft__slave_accept(slave);
    else
        weft__startup_tried(slave);
}

/* A booted node has failed. If it is mandatory, the whole network may be dealt with instead. */
void weft__slave_heal(struct slave *slave)
{
    if (!weft__startup_fault(slave))
        weft__slave_search(slave);
}

/* Failures */

static bool is_same_failure(const struct weft_boot_result *a, const struct weft_boot_result *b)
{
    return a->status == b->status &&
           (a->status == 'B' || (a->index == b->index && a->sub == b->sub && a->abort == b->abort));
}

void weft__slave_forget_failures(struct slave *slave)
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

void weft__slave_count_as_lost(struct slave *slave)
{
    slave->observed = WEFT_STATE_UNKNOWN;
    slave->reported = silence;
    slave->status.lost = true;
    slave->status.losses++;
}

static void warn(struct slave *slave, enum weft_event_code code, const char *text)
{
    struct weft_event event = {WEFT_EVENT_WARNING, .node_id = slave->id, .code = code};
    weft__report(slave->master, event, "%s, and is booted ever more rarely until it restarts",
                 text);
}

/* A node that has failed its boot is not left running, unless somebody has started it since. */
void weft__slave_hold_back(struct slave *slave)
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
        weft__slave_enter(slave, SLAVE_BACKING_OFF, pause_ns ? pause_ns : RETRY_NS);
    else
        weft__slave_enter(slave, SLAVE_REJECTED, RETRY_NS);
    if (failure->status != 'B' && (!slave->boot.held || slave->observed == WEFT_OPERATIONAL))
        weft__slave_hold_back(slave);
    weft__startup_tried(slave);
}

/* The command may only have been lost, but the node may as well have restarted unheard. */
void weft__slave_disobeyed(struct slave *slave)
{
    int64_t pause_ns = count_attempt(slave, &disobedience);
    if (pause_ns) {
        warn(slave, WEFT_CODE_DISOBEDIENT, "it does not obey NMT commands");
        weft__slave_enter(slave, SLAVE_DEFIANT, pause_ns);
    } else if (slave->plan->config->skip_boot) {
        weft__slave_search(
            slave); /* It may still have been deaf, which `reset_all_nodes` would renew. */
    } else {
        weft__slave_heal(slave);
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
        weft__startup_found(slave);
        weft__slave_enter(slave, SLAVE_QUEUED, 0);
    } else if (outcome == BOOT_NEEDS_RESET) {
        slave->fresh = true;
        weft__slave_order(slave, WEFT_NMT_RESET_COMM);
    } else if (outcome == BOOT_INTERRUPTED) {
        weft__slave_enter(slave, SLAVE_BACKING_OFF, RETRY_NS);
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
    weft__slave_search(slave);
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

/* Timers */

/* A node may start by itself some seconds after its boot-up, and have no heartbeat to tell so. */
static void hold_again(struct slave *slave)
{
    int64_t held_ns = weft__core_now(slave->master->core) - slave->told_ns;
    if (slave->monitor.state != WEFT_STATE_UNKNOWN || slave->goal != GOAL_AUTOMATIC)
        return;
    weft__slave_order(slave, WEFT_NMT_PREOP);
    weft__slave_set_timer(slave, &slave->timer, held_ns < LAST_HOLD_NS ? 2 * held_ns : 0);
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
        weft__slave_set_timer(slave, &slave->timer, RETRY_NS);
        return;
    }
    if (slave->state == SLAVE_RESETTING)
        slave->observed = WEFT_STATE_UNKNOWN; /* What it has reported may be from before. */
    weft__slave_search(slave);
}

static void on_lapse(struct weft_deadline *deadline)
{
    weft__review(WEFT_CONTAINER_OF(deadline, struct slave, lapse)->master);
}

/* Events from the master */

void weft__slave_join(struct slave *slave)
{
    weft__slave_forget_failures(slave);
    if (slave->plan->config->skip_reset)
        weft__slave_search(slave);
    else
        weft__slave_order(slave, WEFT_NMT_RESET_COMM);
}

void weft__slave_admitted(struct slave *slave)
{
    weft__slave_enter(slave, SLAVE_CONFIGURING, 0);
    weft__boot_configure(&slave->boot);
}

void weft__slave_halt(struct slave *slave)
{
    slave->fresh = false;
    uint8_t order = slave->order;
    weft__slave_enter(slave, SLAVE_IDLE, 0);
    if (slave->master->phase >= PHASE_ENDING)
        slave->order = order; /* The application's last commands are still due. */
    else
        slave->reset = 0;
}

void weft__slave_link_lost(struct slave *slave)
{
    if (weft__slave_is_booted(slave))
        weft__slave_count_as_lost(slave);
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
    slave->boot.saved = false;
    slave->boot.witness.size = 0;
    slave->boot.identity = (struct weft_node_identity){0};
    slave->boot.timeout_ms = timeout_ms ? timeout_ms : DEFAULT_SDO_TIMEOUT_MS;
    slave->goal = GOAL_AUTOMATIC;
    slave->missing_ns = WEFT_NEVER;
    slave->on_sent = NULL;
    slave->watch = (struct watch){plan->timeout_ms, .guard_ms = plan->guard_ms};
    slave->status = (struct weft_node_status){.lost = slave->status.lost,
                                              .added_ns = weft__core_now(slave->master->core)};
    slave->emergencies.count = 0;
    slave->emergencies.last = (struct weft_emcy){0};
    slave->emergencies.last_ns = 0;
    weft__emergencies_listen(slave);
    weft__slave_enter(slave, SLAVE_IDLE, 0);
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
    slave->monitor.tell = weft__slave_news;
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
    weft__slave_set_timer(slave, &slave->lapse, 0);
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
