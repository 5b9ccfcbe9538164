#include "canopen/master/master.h"

struct report {
    struct weft_event event;
    struct weft_error text;
};

/* A burst, such as the boot of all nodes, does not keep its memory. */
enum { REPORTS_KEPT = 4 };

void weft__report_event(void *arg, const struct weft_event *event)
{
    struct weft_master *master = arg;
    if (master->closed || (!master->on_event && !master->listener.on_event && !master->drivers))
        return;
    struct report *reports = weft_grow(master->reports, &master->report_capacity,
                                       master->report_count + 1, sizeof *reports);
    if (!reports) {
        master->lost_calls++;
        return;
    }
    master->reports = reports;
    struct report *report = &reports[master->report_count++];
    report->event = *event;
    report->event.bus = master->bus->name;
    report->event.time_ns = weft__core_now(master->core);
    weft_error_set(&report->text, "%s", event->message);
    weft__core_hook(master->core, HOOK_SETTLED, &master->report_hook);
}

void weft__report_deliver(struct hook *hook)
{
    struct weft_master *master = WEFT_CONTAINER_OF(hook, struct weft_master, report_hook);
    weft__image_publish(master->image); /* A view agrees with the event. */
    for (size_t i = 0; i < master->report_count && !master->closed; i++) {
        struct report report = master->reports[i]; /* A callback may move the array. */
        report.event.message = report.text.message;
        if (master->listener.on_event)
            master->listener.on_event(master->listener.arg, &report.event);
        if (master->on_event)
            master->on_event(master->arg, &report.event);
        weft__drivers_event(master, &report.event);
    }
    master->report_count = 0;
    if (master->report_capacity > REPORTS_KEPT) {
        weft_free(master->reports);
        master->reports = NULL;
        master->report_capacity = 0;
    }
}

const char *weft_event_name(enum weft_event_kind kind)
{
    static const char *const names[] = {
        [WEFT_EVENT_BOOT] = "boot",
        [WEFT_EVENT_READY] = "ready",
        [WEFT_EVENT_FAILED] = "failed",
        [WEFT_EVENT_STATE] = "state",
        [WEFT_EVENT_LOST] = "lost",
        [WEFT_EVENT_EMCY] = "emcy",
        [WEFT_EVENT_BUS] = "bus",
        [WEFT_EVENT_HELD] = "held",
        [WEFT_EVENT_BAD_PDO] = "bad-pdo",
        [WEFT_EVENT_STALLED] = "stalled",
        [WEFT_EVENT_RESUMED] = "resumed",
        [WEFT_EVENT_WARNING] = "warning",
        [WEFT_EVENT_PARAMETER] = "parameter",
        [WEFT_EVENT_LSS] = "lss",
        [WEFT_EVENT_RECORDED] = "recorded",
    };
    return (size_t)kind < sizeof names / sizeof *names ? names[kind] : "unknown";
}

const char *weft_event_code_name(enum weft_event_code code)
{
    static const char *const names[] = {
        [WEFT_CODE_NONE] = "",
        [WEFT_CODE_DUPLICATE] = "duplicate",
        [WEFT_CODE_BOOT_TIME] = "boot-time",
        [WEFT_CODE_BOOT_FAILED] = "boot-failed",
        [WEFT_CODE_STOP_ALL] = "stop-all",
        [WEFT_CODE_UNSET] = "unset",
        [WEFT_CODE_UNACKNOWLEDGED] = "unacknowledged",
        [WEFT_CODE_CONFLICT] = "conflict",
        [WEFT_CODE_PDO_SHORT] = "pdo-short",
        [WEFT_CODE_PDO_LATE] = "pdo-late",
        [WEFT_CODE_PLAN] = "plan",
        [WEFT_CODE_PDO_UNUSED] = "pdo-unused",
        [WEFT_CODE_BACKING_OFF] = "backing-off",
        [WEFT_CODE_DISOBEDIENT] = "disobedient",
        [WEFT_CODE_RESET_ALL] = "reset-all",
        [WEFT_CODE_SECOND_MASTER] = "second-master",
        [WEFT_CODE_SECOND_SYNC] = "second-sync",
        [WEFT_CODE_NOT_STOPPED] = "not-stopped",
        [WEFT_CODE_SLOW_DRIVERS] = "slow-drivers",
        [WEFT_CODE_UNSUPERVISED] = "unsupervised",
        [WEFT_CODE_CHANGED] = "changed",
        [WEFT_CODE_CALIBRATION] = "calibration",
        [WEFT_CODE_MAYBE_SETPOINT] = "maybe-setpoint",
        [WEFT_CODE_LEFT_RUNNING] = "left-running",
        [WEFT_CODE_ASSIGNED] = "assigned",
        [WEFT_CODE_AMBIGUOUS] = "ambiguous",
        [WEFT_CODE_NO_MATCH] = "no-match",
        [WEFT_CODE_NOT_TAKEN] = "not-taken",
        [WEFT_CODE_NOT_RECORDED] = "not-recorded",
    };
    return (size_t)code < sizeof names / sizeof *names ? names[code] : "unknown";
}
