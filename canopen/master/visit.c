/* A visit is the owner of a boot job, in place of a master, with steps that suit its purpose. */
#include "canopen/master/visit.h"

#include <errno.h>

#include <weft/alloc.h>

#include "canopen/dictionary/roles.h"
#include "canopen/protocol/sdo/transfer.h"
#include "canopen/wire/text.h"

static void succeed(struct boot *boot)
{
    weft__boot_end(boot, BOOT_DONE);
}

static void end_if_refused(struct boot *boot)
{
    if (boot->differs)
        weft__visit_fail(boot, "it has not taken every value; the others have been written");
    else
        weft__boot_next(boot);
}

static void end_if_checked(struct boot *boot)
{
    if (weft__visit_of(boot)->options.purpose == WEFT_VISIT_CHECK)
        succeed(boot);
    else
        weft__boot_next(boot);
}

static const struct boot_step reading_steps[] = {
    {"identity check", 'B', weft__boot_check_identity},
    {"reading", 'J', weft__visit_read},
    {"end", 'J', succeed},
};

static const struct boot_step restoring_steps[] = {
    {"identity check", 'B', weft__boot_check_identity},
    {"identity check", 'M', weft__visit_check_name},
    {"state check", 'E', weft__visit_check_drives},
    {"state check", 'E', end_if_checked},
    {"identity check", 'N', weft__visit_check_revision},
    {"parameter set-up", 'J', weft__boot_write_parameters},
    {"PDO set-up", 'J', weft__boot_set_up_pdos},
    {"PDO set-up", 'J', end_if_refused},
    {"reading", 'J', weft__visit_read},
    {"saving", 'J', weft__visit_save},
    {"end", 'J', succeed},
};

static void stop(struct weft_visit *visit)
{
    weft__solo_stop(&visit->solo);
    visit->standstill.then = NULL;
    weft_sdo_cancel(visit->solo.boot.sdo, NULL);
}

static void finish(struct weft_visit *visit, const struct weft_error *failure)
{
    stop(visit);
    visit->options.on_done(visit->options.arg, failure);
}

void weft__visit_fail(struct boot *boot, const char *format, ...)
{
    struct weft_error failure;
    FORMAT_ARGUMENTS(failure.message, format);
    finish(weft__visit_of(boot), &failure);
}

static void on_end(struct boot *boot, enum boot_outcome outcome, const struct weft_event *report)
{
    if (outcome == BOOT_DONE)
        finish(weft__visit_of(boot), NULL);
    else if (weft__visit_of(boot)->solo.monitor.state == WEFT_STOPPED)
        weft__visit_fail(boot,
                         "it is stopped, and so answers no SDO; command it to pre-operational");
    else
        weft__visit_fail(boot, "%s", report ? report->message : "a transfer was cancelled");
}

static void on_event(struct boot *boot, const struct weft_event *event)
{
    const struct weft_visit_options *options = &weft__visit_of(boot)->options;
    struct weft_event timed = *event;
    timed.time_ns = weft__core_now(boot->core);
    if (options->on_event)
        options->on_event(options->arg, &timed);
}

/* Until the node is pre-operational a master can enable its drives, so they are checked again. */
static void on_wait(struct boot *boot)
{
    if (boot->command)
        weft__visit_demand_standstill(boot, weft__solo_send_command);
}

static void on_boot_up(struct boot *boot)
{
    if (boot->step > 0)
        weft__visit_fail(boot, "it has restarted or been booted meanwhile; try again");
}

/*
 * Another client's write may be part of a boot, in which PDOs are disabled and unmapped. A setpoint
 * does not spoil what is read, but during a restore it could enable the drive.
 */
static void on_request(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_visit *visit = WEFT_CONTAINER_OF(receiver, struct weft_visit, solo.requests);
    if (frame->flags & WEFT_FRAME_OWN || frame->len < SDO_HEADER_BYTES ||
        (frame->data[0] & SDO_COMMAND_MASK) != SDO_DOWNLOAD)
        return;
    uint32_t object = weft__sdo_object(frame);
    const struct weft_dict *dict = visit->plan.config->dict;
    const struct weft_entry *entry =
        weft_dict_find(dict, (uint16_t)object, (uint8_t)(object >> 16));
    enum role role = entry ? weft__role_of(dict, entry) : ROLE_PARAMETER;
    if (visit->options.purpose > WEFT_VISIT_COMPARE ||
        (role != ROLE_SETPOINT && role != ROLE_VENDOR_SETPOINT))
        weft__visit_fail(&visit->solo.boot,
                         "another SDO client has written its %04X:%02X meanwhile; stop that "
                         "master, or go through its gateway",
                         (uint16_t)object, object >> 16);
}

static int begin(void *arg)
{
    weft__solo_start(&((struct weft_visit *)arg)->solo);
    return 0;
}

static int end(void *arg)
{
    struct weft_visit *visit = arg;
    stop(visit);
    weft_sdo_close(visit->solo.boot.sdo);
    return 0;
}

/* A backup is of whichever unit is there, and many an EDS has a wrong device type. */
static void choose_identity(struct weft_visit *visit)
{
    struct weft_node_plan *plan = &visit->plan;
    if (visit->options.purpose > WEFT_VISIT_COMPARE)
        return;
    for (unsigned field = 0; field < WEFT_IDENTITY_FIELDS; field++)
        if (visit->options.purpose == WEFT_VISIT_COMPARE ||
            (field != WEFT_VENDOR_ID && field != WEFT_PRODUCT_CODE))
            plan->identity[field] = 0;
    plan->expected_zeros = 0;
}

static int check_options(const struct weft_visit_options *options, struct weft_error *error)
{
    if (!options || !options->plan || !options->plan->verbatim || !options->on_done ||
        options->purpose > WEFT_VISIT_RESTORE_AND_SAVE)
        return WEFT_FAIL(error, -EINVAL, "a visit needs a purpose, a verbatim plan and on_done");
    const struct weft_dict_info *info = weft_dict_info(options->plan->config->dict);
    if (options->purpose > WEFT_VISIT_COMPARE && !info->commissioned)
        return WEFT_FAIL(error, -EINVAL, "only a DCF can be restored");
    return 0;
}

int weft_visit_open(struct weft_core *core, const struct weft_visit_options *options,
                    struct weft_visit **visit, struct weft_error *error)
{
    static const struct boot_owner owner = {on_end, on_event, on_wait, NULL};
    *visit = NULL;
    int status = check_options(options, error);
    if (status)
        return status;
    const struct weft_node_config *config = options->plan->config;
    struct weft_visit *made =
        weft_alloc(sizeof *made + options->plan->parameter_count * sizeof *made->readings);
    if (!made)
        return WEFT_NO_MEMORY(error);
    made->options = *options;
    made->plan = *options->plan;
    made->readings = (struct weft_reading *)(made + 1);
    choose_identity(made);
    made->solo.boot = (struct boot){
        .owner = &owner,
        .core = core,
        .steps = options->purpose > WEFT_VISIT_COMPARE ? restoring_steps : reading_steps,
        .plan = &made->plan,
        .watch = &made->watch,
        .timeout_ms = config->sdo_timeout_ms,
    };
    made->solo.on_boot_up = on_boot_up;
    made->solo.requests.on_frame = on_request;
    status = weft__solo_open(&made->solo, error);
    if (status) {
        weft_free(made);
        return status;
    }
    *visit = made;
    return weft_core_call(core, begin, made);
}

void weft_visit_close(struct weft_visit *visit)
{
    if (!visit)
        return;
    weft_core_call(visit->solo.boot.core, end, visit);
    for (size_t i = 0; i < visit->plan.parameter_count; i++)
        weft_free((void *)visit->readings[i].value.data);
    weft_free(visit);
}

struct status_call {
    struct weft_visit *visit;
    struct weft_visit_status *status;
};

/* The parameters are gone through more than once, and progress does not go back for that. */
static int tell_status(void *arg)
{
    const struct status_call *call = arg;
    struct weft_visit *visit = call->visit;
    const struct boot *boot = &visit->solo.boot;
    size_t done = boot->item ? boot->item : boot->step > 0;
    if (done > visit->done && done <= visit->plan.parameter_count)
        visit->done = done;
    *call->status =
        (struct weft_visit_status){visit->done, visit->plan.parameter_count, visit->solo.commanded};
    return 0;
}

int weft_visit_status(struct weft_visit *visit, struct weft_visit_status *status)
{
    return weft_core_call(visit->solo.boot.core, tell_status, &(struct status_call){visit, status});
}

const struct weft_reading *weft_visit_readings(const struct weft_visit *visit)
{
    return visit->readings;
}
