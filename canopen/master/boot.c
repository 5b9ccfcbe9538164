/* The order of a boot's steps, what they can wait for, and how the job ends. */
#include "canopen/master/boot.h"

#include <stdio.h>

#include <weft/alloc.h>

static void ask_driver(struct boot *boot)
{
    boot->owner->on_wait(boot);
    if (boot->was_running)
        weft__boot_next(boot);
    else
        boot->owner->ask_driver(boot);
}

static const struct boot_step steps[] = {
    {"identity check", 'B', weft__boot_check_identity},
    {"state check", 'E', weft__boot_check_state},
    {"software update", 'I', weft__boot_update_software},
    {"configuration check", 'J', weft__boot_check_configuration},
    {"restoring defaults", 'J', weft__boot_restore},
    {"error control set-up", 'J', weft__boot_write_settings},
    {"parameter set-up", 'J', weft__boot_write_parameters},
    {"PDO set-up", 'J', weft__boot_set_up_pdos},
    {"configuration", 'J', weft__boot_write_objects},
    {"configuration stamp", 'J', weft__boot_stamp},
    {"configuration", 'J', weft__boot_write_rest},
    {"driver configuration", 'J', ask_driver},
    {"default supervision", 'K', weft__boot_guard_both_ways},
    {"default supervision", 'K', weft__boot_supervise},
    {"default supervision", 'K', weft__boot_guard_instead},
    {"error control", 'K', weft__boot_start_error_control},
    {"read-back", 'J', weft__boot_read_back},
};

enum { SEARCH_STEPS = 2, STEPS = sizeof steps / sizeof *steps };

static const struct boot_step *step_of(const struct boot *boot)
{
    return &(boot->steps ? boot->steps : steps)[boot->step];
}

/* Waiting */

static void stop_waiting(struct boot *boot)
{
    boot->command = 0;
    boot->on_boot_up = NULL;
    boot->on_state = NULL;
    boot->on_download = NULL;
    weft__core_at(boot->core, &boot->timer, WEFT_NEVER);
    if (boot->on_answer) {
        boot->on_answer = NULL;
        weft_sdo_cancel(boot->sdo, &boot->request);
    }
}

static void go_on(struct boot *boot, boot_fn *then)
{
    stop_waiting(boot);
    then(boot);
}

static void on_timer(struct weft_deadline *deadline)
{
    struct boot *boot = WEFT_CONTAINER_OF(deadline, struct boot, timer);
    go_on(boot, boot->on_timer);
}

void weft__boot_wait(struct boot *boot, int64_t duration_ns, boot_fn *then)
{
    boot->on_timer = then;
    boot->timer.on_expire = on_timer;
    weft__core_at(boot->core, &boot->timer, weft__core_now(boot->core) + duration_ns);
    boot->owner->on_wait(boot);
}

void weft__boot_await_download(struct boot *boot, boot_fn *then)
{
    boot->on_download = then;
    boot->owner->on_wait(boot);
}

void weft__boot_admit_download(struct boot *boot)
{
    boot->downloading = true;
    go_on(boot, boot->on_download);
}

bool weft__boot_is_busy(const struct boot *boot)
{
    return boot->on_answer || boot->command ||
           (weft_deadline_is_set(&boot->timer) && boot->timer.due_ns <= weft__core_now(boot->core));
}

static void on_news(struct monitor *monitor, enum monitor_news news)
{
    struct boot *boot = WEFT_CONTAINER_OF(monitor, struct boot, monitor);
    if (monitor->state == WEFT_OPERATIONAL && boot->held) {
        boot->started_itself = true;
        boot->held = false;
    }
    if (news == MONITOR_FOUND && boot->on_state)
        go_on(boot, boot->on_state);
}

void weft__boot_listen(struct boot *boot, uint16_t guard_ms)
{
    boot->monitor.tell = on_news;
    weft__monitor_start(&boot->monitor, boot->core, boot->plan->config->id, 0, guard_ms);
}

void weft__boot_command(struct boot *boot, enum weft_nmt_command command, boot_fn *then)
{
    boot->command = (uint8_t)command;
    boot->on_commanded = then;
    boot->owner->on_wait(boot);
}

void weft__boot_commanded(struct boot *boot)
{
    boot->held = boot->command == WEFT_NMT_PREOP;
    boot->command = 0;
    boot->on_commanded(boot);
}

bool weft__boot_takes_boot_up(struct boot *boot)
{
    boot_fn *then = boot->on_boot_up;
    boot->sends_boot_up = true;
    if (!then)
        return false;
    stop_waiting(boot);
    boot->held = false;
    boot->on_boot_up = then;
    weft__boot_await_hearing(boot, FLASH_TIMEOUT_MS, then);
    return true;
}

void weft__boot_note_reset(struct boot *boot)
{
    if (boot->history < HISTORY_PARTIAL)
        boot->history = HISTORY_PARTIAL;
}

/* A running node that lacks what an earlier boot gave it has restarted unheard, and is reset. */
bool weft__boot_leaves_running(struct boot *boot)
{
    bool leaves = boot->was_running && boot->history != HISTORY_COMPLETE;
    boot->differs |= leaves;
    return leaves;
}

/* Some devices start by themselves, and take a configuration only in pre-operational. */
static void hold(struct boot *boot)
{
    if (boot->held)
        boot->on_commanded(boot);
    else
        weft__boot_command(boot, WEFT_NMT_PREOP, boot->on_commanded);
}

void weft__boot_prepare_write(struct boot *boot, boot_fn *then)
{
    if (boot->was_running) {
        weft__boot_end(boot, BOOT_NEEDS_RESET);
        return;
    }
    if (boot->history < HISTORY_PARTIAL)
        boot->history = HISTORY_PARTIAL;
    boot->saved = false;
    boot->on_commanded = then;
    weft__twins_rule_out(boot, hold);
}

/* Beginning */

static void begin_step(struct boot *boot)
{
    boot->item = 0;
    step_of(boot)->begin(boot);
}

static void wake(struct boot *boot)
{
    weft__boot_command(boot, WEFT_NMT_PREOP, begin_step);
}

static void wake_if_stopped(struct boot *boot)
{
    if (boot->monitor.state == WEFT_STOPPED)
        wake(boot);
    else
        begin_step(boot);
}

static void ask_for_state(struct boot *boot)
{
    weft__boot_listen(boot, POLL_ONCE_MS);
    weft__boot_wait(boot, boot->timeout_ms * WEFT_MS, begin_step);
    boot->on_state = wake_if_stopped;
}

/*
 * A stopped node answers no SDO, so one that was silent the last time may be stopped. If it may
 * also be running, and must then be left so, it is asked for its state rather than commanded.
 */
void weft__boot_search(struct boot *boot, enum boot_origin origin, enum weft_nmt_state state)
{
    boot_fn *first = state == WEFT_STOPPED ? wake : begin_step;
    if (state == WEFT_STATE_UNKNOWN && boot->result.status == 'B')
        first = boot->plan->config->skip_reset && origin == ORIGIN_UNKNOWN ? ask_for_state : wake;
    boot->origin = origin;
    boot->was_running = false;
    boot->held = false;
    boot->started_itself = false;
    boot->current = false;
    boot->differs = false;
    boot->ignores = false;
    boot->witness.size = 0;
    if (origin != ORIGIN_UNKNOWN)
        boot->withdrawal.size = 0;
    if (!boot->watch->chosen)
        *boot->watch = (struct watch){boot->plan->timeout_ms, .guard_ms = boot->plan->guard_ms};
    boot->step = 0;
    weft__twins_listen(boot);
    weft__boot_wait(boot, 0, first);
}

void weft__boot_configure(struct boot *boot)
{
    boot->held = false;
    weft__twins_listen(boot);
    weft__boot_listen(boot, 0);
    weft__boot_wait(boot, 0, begin_step);
}

void weft__boot_run(struct boot *boot)
{
    boot->step = 0;
    weft__boot_configure(boot);
}

/* Ending */

void weft__boot_cancel(struct boot *boot)
{
    stop_waiting(boot);
    boot->downloading = false;
    weft__twins_stop(boot);
    weft__monitor_stop(&boot->monitor);
    weft_free(boot->long_value);
    boot->long_value = NULL;
}

void weft__boot_end(struct boot *boot, enum boot_outcome outcome)
{
    weft__boot_cancel(boot);
    boot->owner->on_end(boot, outcome, NULL);
}

static void conclude(struct boot *boot, enum boot_outcome outcome, struct weft_event report)
{
    report.kind = WEFT_EVENT_BOOT;
    report.node_id = boot->plan->config->id;
    boot->result = report.boot;
    weft__boot_cancel(boot);
    boot->owner->on_end(boot, outcome, &report);
}

static void advance(struct boot *boot)
{
    if (++boot->step == SEARCH_STEPS && !boot->steps) {
        weft__boot_end(boot, BOOT_FOUND);
    } else if (boot->step < STEPS || boot->steps) {
        begin_step(boot);
    } else if (boot->was_running && boot->monitor.state != WEFT_STATE_UNKNOWN &&
               boot->monitor.state != WEFT_OPERATIONAL) {
        weft__boot_end(boot, BOOT_NEEDS_RESET); /* It has stopped running since it was asked. */
    } else {
        boot->answered_all = !boot->ignores;
        boot->saved |= !boot->was_running;
        boot->history = boot->differs ? HISTORY_NONE : HISTORY_COMPLETE;
        conclude(boot, BOOT_DONE,
                 (struct weft_event){.boot = {boot->was_running ? 'L' : 0, .step = "done"},
                                     .message = boot->was_running
                                                    ? "booted; it was already operational"
                                                    : "booted"});
    }
}

void weft__boot_next(struct boot *boot)
{
    stop_waiting(boot);
    if (boot->downloading)
        boot->owner->on_wait(boot);
    boot->downloading = false;
    weft__twins_rule_out(boot, advance);
}

/* It may pass, because the device that is left sends no boot-up when the other is unplugged. */
void weft__boot_fail_as_duplicate(struct boot *boot)
{
    conclude(boot, BOOT_FAILED,
             (struct weft_event){
                 .boot = {.status = 'J', .step = "duplicate check"},
                 .code = WEFT_CODE_DUPLICATE,
                 .message =
                     "duplicate check failed (status J): its requests are answered twice, so "
                     "the node-ID is duplicated; give one of the devices another"});
}

static bool may_pass(const struct weft_boot_result *result)
{
    return result->abort == WEFT_ABORT_TIMEOUT || result->abort == WEFT_ABORT_STATE ||
           weft__boot_was_upset(result->abort) || strchr("BEFK", result->status);
}

/* Completes `result` with the present step, and puts it into words. */
static struct weft_error explain(const struct boot *boot, struct weft_boot_result *result,
                                 const char *advice)
{
    char object[16] = "";
    char values[64] = "";
    char abort[160] = "";
    struct weft_error text;
    result->step = step_of(boot)->name;
    if (!result->status)
        result->status = step_of(boot)->status;
    if (result->index)
        snprintf(object, sizeof object, " at %04X:%02X", result->index, result->sub);
    if (result->compared)
        snprintf(values, sizeof values, ": expected 0x%08X, found 0x%08X", result->expected,
                 result->actual);
    if (result->abort)
        snprintf(abort, sizeof abort, ": %s (abort %08X)", weft_abort_text(result->abort),
                 result->abort);
    weft_error_set(&text, "%s failed (status %c)%s%s%s%s%s", result->step, result->status, object,
                   values, abort, advice ? "; " : "", advice ? advice : "");
    return text;
}

void weft__boot_refuse(struct boot *boot, struct weft_boot_result result, const char *advice,
                       boot_fn *then)
{
    if (!boot->plan->verbatim) {
        weft__boot_fail(boot, result, advice);
        return;
    }
    struct weft_error text = explain(boot, &result, advice);
    boot->differs = true;
    weft__boot_report(boot, (struct weft_event){.kind = WEFT_EVENT_WARNING}, "%s", text.message);
    then(boot);
}

void weft__boot_fail(struct boot *boot, struct weft_boot_result result, const char *advice)
{
    struct weft_error text = explain(boot, &result, advice);
    conclude(boot, may_pass(&result) || boot->started_itself ? BOOT_FAILED : BOOT_REJECTED,
             (struct weft_event){.boot = result, .message = text.message});
}

void weft__boot_report_event(void *arg, const struct weft_event *told)
{
    struct boot *boot = arg;
    struct weft_event event = *told;
    event.node_id = boot->plan->config->id;
    boot->owner->on_event(boot, &event);
}
