/* A program download without a master: the owner of a boot that has only these steps. */
#include <weft/flash.h>

#include <errno.h>

#include <weft/alloc.h>
#include <weft/cia402.h>

#include "canopen/master/solo.h"
#include "canopen/wire/drive.h"

enum { PROFILE_DRIVE = 402 };

#define QUIET_NS (1500 * WEFT_MS) /* Longer than a master's pause between two attempts to boot. */

struct weft_flash {
    struct weft_flash_options options;
    struct weft_flash_status status;
    struct weft_node_config config;
    struct weft_node_plan plan;
    struct solo solo;
    unsigned attempts;
    struct weft_deadline quiet; /* When other SDO clients will have been silent for long enough. */
    int64_t patience_ns;        /* Until when that is waited for. */
    struct receiver answers;
    int64_t asked_ns;    /* When the open request left, or 0. */
    int64_t quickest_ns; /* Of the answers. */
    bool assumes_bit_rate;
    struct hook done;
};

static struct weft_flash *owner_of(struct boot *boot)
{
    return WEFT_CONTAINER_OF(boot, struct weft_flash, solo.boot);
}

/* The steps around the download */

static uint32_t value_or_0(const struct boot *boot)
{
    return boot->request.status == 0 ? weft__boot_value(boot, 4) : 0;
}

static void read_if_there(struct boot *boot, uint16_t index, uint8_t sub, boot_fn *then)
{
    weft__boot_read(boot, index, sub, weft__boot_optional(boot, then));
}

static void on_old_version(struct boot *boot)
{
    if (owner_of(boot)->attempts == 1)
        owner_of(boot)->status.old_version = value_or_0(boot);
    if (owner_of(boot)->options.program)
        weft__boot_next(boot);
    else
        weft__boot_end(boot, BOOT_DONE);
}

static void on_program_control(struct boot *boot)
{
    if (boot->request.status < 0) {
        weft__boot_fail(boot, weft__boot_refusal(boot), "it cannot take a program");
        return;
    }
    if (boot->program != WEFT_PROGRAM_NONE)
        boot->program = weft__boot_program_found(boot);
    read_if_there(boot, WEFT_INDEX_PROGRAM_ID, 1, on_old_version);
}

static void check_program(struct boot *boot)
{
    read_if_there(boot, WEFT_INDEX_PROGRAM_CONTROL, 1, on_program_control);
}

/* The high word of 1000 says so if a node has several logical devices, of any profiles. */
static bool has_several_profiles(const struct boot *boot)
{
    return boot->plan->identity[WEFT_DEVICE_TYPE] >> 16 == UINT16_MAX;
}

static void on_statusword(struct boot *boot)
{
    bool may_have_more = boot->request.status == 0 || has_several_profiles(boot);
    if (weft__drive_is_powered(weft_402_state_of((uint16_t)value_or_0(boot))))
        weft__boot_fail(boot, (struct weft_boot_result){0},
                        "it is a drive that is enabled; disable it first");
    else if (may_have_more && ++boot->item < WEFT_402_MAX_AXES)
        read_if_there(boot, weft__drive_index(WEFT_402_STATUSWORD, (unsigned)boot->item), 0,
                      on_statusword);
    else
        check_program(boot);
}

static void on_product_code(struct boot *boot)
{
    owner_of(boot)->status.product_code = value_or_0(boot);
    weft__boot_next(boot);
}

static void on_vendor_id(struct boot *boot)
{
    owner_of(boot)->status.vendor_id = value_or_0(boot);
    read_if_there(boot, WEFT_INDEX_IDENTITY, 2, on_product_code);
}

static void on_device_type(struct boot *boot)
{
    owner_of(boot)->plan.identity[WEFT_DEVICE_TYPE] = value_or_0(boot);
    if (boot->request.status == -ETIMEDOUT)
        weft__boot_fail(
            boot, weft__boot_refusal(boot),
            "no answer; check its power, cable and node-ID, and that it is not stopped");
    else
        read_if_there(boot, WEFT_INDEX_IDENTITY, 1, on_vendor_id);
}

static void identify(struct boot *boot)
{
    weft__boot_read(boot, WEFT_INDEX_DEVICE_TYPE, 0, on_device_type);
}

static void check_node(struct boot *boot)
{
    if ((uint16_t)boot->plan->identity[WEFT_DEVICE_TYPE] == PROFILE_DRIVE ||
        has_several_profiles(boot))
        read_if_there(boot, WEFT_402_STATUSWORD, 0, on_statusword);
    else
        check_program(boot);
}

/* The boot loader has been asked before the start, but it may lack 1F56, or the program may. */
static void on_new_version(struct boot *boot)
{
    struct weft_flash *flash = owner_of(boot);
    uint32_t version = value_or_0(boot) ? value_or_0(boot) : boot->download.version;
    flash->status.new_version = version;
    if (!weft__boot_is_wrong_version(boot, version))
        weft__boot_end(boot, BOOT_DONE);
}

static void read_new_version(struct boot *boot)
{
    read_if_there(boot, WEFT_INDEX_PROGRAM_ID, 1, on_new_version);
}

/* At an unknown bit rate blocks go whole, and on a slow wire the others would seem to be lost. */
static void download(struct boot *boot)
{
    struct weft_flash *flash = owner_of(boot);
    flash->assumes_bit_rate |= weft__budget_assume(boot->core, flash->quickest_ns);
    weft__boot_download(boot);
}

static const struct boot_step steps[] = {
    {"identity check", 'B', identify},
    {"program check", 'I', check_node},
    {"software update", 'I', download},
    {"software update", 'I', read_new_version},
};

/* Owning the boot */

static void attempt(struct weft_flash *flash)
{
    flash->attempts++;
    weft__boot_run(&flash->solo.boot);
}

static void stop(struct weft_flash *flash, int result)
{
    struct weft_core *core = flash->solo.boot.core;
    flash->status.result = result;
    weft__solo_stop(&flash->solo);
    if (flash->assumes_bit_rate)
        weft__budget_forget_assumption(core);
    weft__core_unlisten(core, &flash->answers);
    weft__core_at(core, &flash->quiet, WEFT_NEVER);
}

static void finish(struct weft_flash *flash, int result)
{
    stop(flash, result);
    weft__core_hook(flash->solo.boot.core, HOOK_SETTLED, &flash->done);
}

static void on_done(struct hook *hook)
{
    struct weft_flash *flash = WEFT_CONTAINER_OF(hook, struct weft_flash, done);
    if (flash->options.on_done)
        flash->options.on_done(flash->options.arg);
}

/* A node that has lost its program to a failure that may pass is worth another download. */
static void on_end(struct boot *boot, enum boot_outcome outcome, const struct weft_event *report)
{
    struct weft_flash *flash = owner_of(boot);
    if (outcome == BOOT_FAILED && boot->result.index == WEFT_INDEX_PROGRAM &&
        boot->program == WEFT_PROGRAM_NONE && flash->attempts < MAX_ATTEMPTS)
        attempt(flash);
    else if (report)
        finish(flash, WEFT_FAIL(&flash->status.error, -EIO, "%s", report->message));
    else
        finish(flash, outcome == BOOT_DONE ? 0 : -ECANCELED);
}

static void on_boot_up(struct boot *boot)
{
    weft__boot_takes_boot_up(boot);
}

/*
 * A node has one SDO channel, and a master on the bus boots it after each boot-up message. Requests
 * of another client would break a download, so the update begins anew when those have ended.
 */
static void on_request(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_flash *flash = WEFT_CONTAINER_OF(receiver, struct weft_flash, solo.requests);
    int64_t now_ns = weft__core_now(flash->solo.boot.core);
    flash->asked_ns = frame->flags & WEFT_FRAME_OWN ? now_ns : 0;
    if (frame->flags & WEFT_FRAME_OWN || flash->solo.boot.program >= WEFT_PROGRAM_NEW_STOPPED)
        return;
    if (!weft_deadline_is_set(&flash->quiet))
        flash->patience_ns = now_ns + FLASH_TIMEOUT_MS * WEFT_MS;
    weft__boot_cancel(&flash->solo.boot);
    weft__core_at(flash->solo.boot.core, &flash->quiet, now_ns + QUIET_NS);
    if (flash->attempts >= MAX_ATTEMPTS || now_ns > flash->patience_ns)
        finish(flash, WEFT_FAIL(&flash->status.error, -EIO,
                                "another program keeps sending it SDO requests; stop that first"));
}

static void on_answer(struct receiver *receiver, const struct weft_frame *frame)
{
    (void)frame;
    struct weft_flash *flash = WEFT_CONTAINER_OF(receiver, struct weft_flash, answers);
    int64_t took_ns = weft__core_now(flash->solo.boot.core) - flash->asked_ns;
    if (flash->asked_ns && took_ns < flash->quickest_ns)
        flash->quickest_ns = took_ns;
    flash->asked_ns = 0;
}

static void on_quiet(struct weft_deadline *quiet)
{
    attempt(WEFT_CONTAINER_OF(quiet, struct weft_flash, quiet));
}

/* The calls */

static int begin_on_strand(void *arg)
{
    struct weft_flash *flash = arg;
    struct weft_core *core = flash->solo.boot.core;
    weft__core_listen(core, &flash->answers, WEFT_COB_SDO_RESPONSE + flash->config.id);
    weft__solo_start(&flash->solo);
    return 0;
}

int weft_flash_open(struct weft_core *core, const struct weft_flash_options *options,
                    struct weft_flash **flash, struct weft_error *error)
{
    static const struct boot_owner owner = {.on_end = on_end, .on_wait = weft__solo_send_command};
    *flash = NULL;
    if (!options || (options->program && !options->size))
        return WEFT_FAIL(error, -EINVAL, "the program is empty");
    struct weft_flash *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    *made = (struct weft_flash){
        .options = *options,
        .status.result = -EINPROGRESS,
        .config = {.id = options->node_id,
                   .software = options->program,
                   .software_size = options->size,
                   .software_version = options->software_version},
        .plan.config = &made->config,
        .solo.boot = {.owner = &owner,
                      .core = core,
                      .steps = steps,
                      .plan = &made->plan,
                      .timeout_ms = options->timeout_ms},
        .solo.on_boot_up = on_boot_up,
        .attempts = 1,
        .solo.requests.on_frame = on_request,
        .quickest_ns = WEFT_NEVER,
        .answers.on_frame = on_answer,
        .quiet.on_expire = on_quiet,
        .done.call = on_done,
    };
    int status = weft__solo_open(&made->solo, error);
    if (status < 0) {
        weft_free(made);
        return status;
    }
    *flash = made;
    return weft_core_call(core, begin_on_strand, made);
}

static int cancel_on_strand(void *arg)
{
    struct weft_flash *flash = arg;
    weft__core_unhook(&flash->done);
    if (flash->status.result == -EINPROGRESS)
        stop(flash, -ECANCELED);
    return 0;
}

int weft_flash_cancel(struct weft_flash *flash)
{
    return weft_core_call(flash->solo.boot.core, cancel_on_strand, flash);
}

struct status_call {
    const struct weft_flash *flash;
    struct weft_flash_status *status;
};

static int status_on_strand(void *arg)
{
    const struct status_call *call = arg;
    *call->status = call->flash->status;
    call->status->holds = call->flash->solo.boot.program;
    call->status->sent = call->flash->solo.boot.written;
    return 0;
}

int weft_flash_status(struct weft_flash *flash, struct weft_flash_status *status)
{
    return weft_core_call(flash->solo.boot.core, status_on_strand,
                          &(struct status_call){flash, status});
}

void weft_flash_close(struct weft_flash *flash)
{
    if (!flash)
        return;
    weft_flash_cancel(flash);
    weft_sdo_close(flash->solo.boot.sdo);
    weft_free(flash);
}
