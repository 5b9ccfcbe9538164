/* The SDO transfers of a boot, one at a time, and their results. */
#include <errno.h>

#include <weft/alloc.h>

#include "canopen/master/boot.h"
#include "canopen/wire/bytes.h"

enum { MAX_PADDING = 256 }; /* Some devices fill a string up to its capacity with zeros. */

enum { DEAF_MS = 100 }; /* The first guess at how long a node misses requests after a restart. */

enum { HOLD_MS = 100 }; /* For a slow node to act on a command to pre-operational. */

static const struct weft_object device_type = {WEFT_INDEX_DEVICE_TYPE, 0};

struct weft_boot_result weft__boot_refusal(const struct boot *boot)
{
    const struct weft_sdo_request *request = &boot->request;
    struct weft_boot_result result = {
        .index = request->index, .sub = request->sub, .abort = request->abort};
    if (!result.abort && request->status < 0)
        result.abort = WEFT_ABORT_GENERAL;
    return result;
}

struct weft_boot_result weft__boot_mismatch(const struct boot *boot, uint32_t expected,
                                            uint32_t actual)
{
    struct weft_boot_result result = weft__boot_refusal(boot);
    result.compared = true;
    result.expected = expected;
    result.actual = actual;
    return result;
}

bool weft__boot_was_upset(weft_abort abort)
{
    return abort == WEFT_ABORT_TOGGLE || abort == WEFT_ABORT_COMMAND ||
           abort == WEFT_ABORT_SEQUENCE || abort == WEFT_ABORT_CRC;
}

bool weft__boot_was_refused(const struct boot *boot)
{
    return boot->request.status == -EREMOTEIO && !weft__boot_was_upset(boot->request.abort) &&
           boot->request.abort != WEFT_ABORT_TIMEOUT;
}

bool weft__boot_failed(struct boot *boot)
{
    if (boot->request.status == 0)
        return false;
    weft__boot_fail(boot, weft__boot_refusal(boot), NULL);
    return true;
}

static boot_fn submit;

static void submit_write(struct boot *boot)
{
    boot->on_answer = boot->writing.then;
    submit(boot);
}

static void await_hold(struct boot *boot)
{
    weft__boot_wait(boot, HOLD_MS * WEFT_MS, submit_write);
}

/*
 * A node may have started by itself since it was held, and it need not have a heartbeat to tell so.
 * A refusal that this could explain counts only after another command to pre-operational.
 */
static bool refusal_is_in_doubt(const struct boot *boot)
{
    weft_abort abort = boot->request.abort;
    bool is_about_the_value = abort >> 16 == WEFT_ABORT_VALUE >> 16; /* Or about the sub-index. */
    return boot->request.write && !boot->writing.repeated && weft__boot_was_refused(boot) &&
           !is_about_the_value && abort != WEFT_ABORT_NO_OBJECT && abort != WEFT_ABORT_READ_ONLY &&
           boot->request.index != WEFT_INDEX_PROGRAM;
}

static void on_answer(struct weft_sdo_request *request)
{
    struct boot *boot = request->arg;
    boot_fn *then = boot->on_answer;
    boot->on_answer = NULL;
    if (then && refusal_is_in_doubt(boot)) {
        boot->writing.repeated = true;
        weft__boot_command(boot, WEFT_NMT_PREOP, await_hold);
        return;
    }
    if (request->status == 0 && !request->write && request->data != boot->data)
        boot->long_value = request->data;
    if (then && request->status == -ECANCELED)
        weft__boot_end(boot, BOOT_INTERRUPTED);
    else if (then)
        then(boot);
}

static void submit(struct boot *boot)
{
    struct weft_sdo_request *request = &boot->request;
    weft_free(boot->long_value);
    boot->long_value = NULL;
    request->on_done = on_answer;
    request->arg = boot;
    int status = weft_sdo_submit(boot->sdo, request);
    if (status < 0) {
        request->status = status;
        weft__boot_wait(boot, 0, boot->on_answer);
        boot->on_answer = NULL;
    }
}

static void read_within(struct boot *boot, struct weft_object object, uint32_t timeout_ms,
                        boot_fn *then)
{
    memset(boot->data, 0, sizeof boot->data);
    boot->request = (struct weft_sdo_request){.index = object.index,
                                              .sub = object.sub,
                                              .timeout_ms = timeout_ms,
                                              .data = boot->data,
                                              .capacity = sizeof boot->data};
    boot->on_answer = then;
    submit(boot);
}

void weft__boot_read(struct boot *boot, uint16_t index, uint8_t sub, boot_fn *then)
{
    read_within(boot, (struct weft_object){index, sub}, boot->timeout_ms, then);
}

bool weft__boot_is_unready(const struct boot *boot)
{
    return boot->request.status == -EREMOTEIO &&
           boot->request.abort >> 16 == WEFT_ABORT_GENERAL >> 16;
}

static boot_fn on_hearing;

static void ask_again(struct boot *boot)
{
    uint32_t last_ms = boot->request.timeout_ms;
    uint32_t limit_ms = boot->hearing.limit_ms;
    read_within(boot, device_type, last_ms < limit_ms / 4 ? 4 * last_ms : limit_ms, on_hearing);
}

static void on_hearing(struct boot *boot)
{
    uint32_t last_ms = boot->request.timeout_ms;
    bool has_time = last_ms < boot->hearing.limit_ms;
    if (has_time && boot->request.status == -ETIMEDOUT)
        ask_again(boot);
    else if (has_time && weft__boot_is_unready(boot))
        weft__boot_wait(boot, last_ms * WEFT_MS, ask_again);
    else
        boot->hearing.then(boot);
}

/* Many devices are deaf, or refuse everything, for a moment after their boot-up message. */
void weft__boot_await_hearing(struct boot *boot, uint32_t limit_ms, boot_fn *then)
{
    boot->hearing = (struct hearing){then, limit_ms};
    read_within(boot, device_type, limit_ms < DEAF_MS ? limit_ms : DEAF_MS, on_hearing);
}

void weft__boot_read_entry(struct boot *boot, const struct weft_entry *entry, size_t capacity,
                           boot_fn *then)
{
    boot->request =
        (struct weft_sdo_request){.index = entry->index,
                                  .sub = entry->sub,
                                  .type = entry->size ? entry->type : 0,
                                  .timeout_ms = boot->timeout_ms,
                                  .data = entry->size ? boot->data : NULL,
                                  .capacity = entry->size ? sizeof boot->data : capacity};
    boot->on_answer = then;
    submit(boot);
}

void weft__boot_compare(struct boot *boot, const struct weft_write *write, boot_fn *then)
{
    const struct weft_entry *entry =
        weft_dict_find(boot->plan->config->dict, write->index, write->sub);
    if (entry->size)
        weft__boot_read(boot, write->index, write->sub, then);
    else
        weft__boot_read_entry(boot, entry, write->size + MAX_PADDING, then);
}

bool weft__boot_holds(const struct boot *boot, const struct weft_write *write)
{
    const struct weft_sdo_request *request = &boot->request;
    if (request->status < 0)
        return false;
    if (request->data == boot->data)
        return memcmp(boot->data, write->data, write->size) == 0;
    const uint8_t *found = request->data;
    for (size_t i = write->size; i < request->size; i++)
        if (found[i])
            return false;
    return request->size >= write->size &&
           (!write->size || memcmp(found, write->data, write->size) == 0);
}

struct weft_boot_result weft__boot_difference(const struct boot *boot,
                                              const struct weft_write *write)
{
    if (boot->request.status < 0 || boot->request.data != boot->data ||
        write->size > sizeof(uint32_t))
        return weft__boot_refusal(boot);
    return weft__boot_mismatch(boot, (uint32_t)weft__load(write->data, write->size),
                               weft__boot_value(boot, write->size));
}

static boot_fn on_optional_answer;

/*
 * One silence may be a lost frame, so the first object that a node ignores is asked for twice. A
 * node that has answered everything in an earlier boot must also ignore it in two boots running.
 */
static void on_probed(struct boot *boot)
{
    struct optional_transfer *optional = &boot->optional;
    bool silent = boot->request.status == -ETIMEDOUT;
    boot->request = optional->unanswered;
    memcpy(boot->data, optional->data, sizeof boot->data);
    bool failed_alike =
        boot->result.index == boot->request.index && boot->result.sub == boot->request.sub;
    if (silent || (boot->answered_all && !failed_alike && !boot->ignores)) {
        weft__boot_failed(boot);
    } else if (optional->repeated || boot->ignores) {
        boot->ignores = true;
        optional->then(boot);
    } else {
        optional->repeated = true;
        boot->on_answer = on_optional_answer;
        submit(boot);
    }
}

static void on_optional_answer(struct boot *boot)
{
    struct optional_transfer *optional = &boot->optional;
    if (boot->request.status == -ETIMEDOUT) {
        optional->unanswered = boot->request;
        memcpy(optional->data, boot->data, sizeof boot->data);
        weft__boot_read(boot, WEFT_INDEX_DEVICE_TYPE, 0, on_probed);
    } else if (weft__boot_was_upset(boot->request.abort) && ++optional->upsets < MAX_ATTEMPTS) {
        boot->on_answer = on_optional_answer;
        submit(boot);
    } else {
        optional->then(boot);
    }
}

boot_fn *weft__boot_optional(struct boot *boot, boot_fn *then)
{
    boot->optional.then = then;
    boot->optional.repeated = false;
    boot->optional.upsets = 0;
    return on_optional_answer;
}

uint32_t weft__boot_value(const struct boot *boot, size_t size)
{
    return (uint32_t)weft__load(boot->data, size);
}

static void on_progress(struct weft_sdo_request *request, size_t done, size_t total)
{
    (void)total;
    ((struct boot *)request->arg)->written = done;
}

static void begin_write(struct boot *boot, boot_fn *then)
{
    boot->written = 0;
    boot->writing = (struct writing){.then = then};
    /* The last boot's write may have gone unanswered because the command had made the node deaf. */
    bool is_slow =
        !boot->held && boot->result.abort == WEFT_ABORT_TIMEOUT && boot->result.status != 'B';
    weft__boot_prepare_write(boot, is_slow ? await_hold : submit_write);
}

void weft__boot_write(struct boot *boot, const struct weft_write *write, uint32_t timeout_ms,
                      boot_fn *then)
{
    boot->request = (struct weft_sdo_request){
        .index = write->index,
        .sub = write->sub,
        .write = true,
        /* Some boot loaders neither refuse a block transfer nor complete it. */
        .block = write->index == WEFT_INDEX_PROGRAM && boot->result.index != WEFT_INDEX_PROGRAM,
        .timeout_ms = timeout_ms ? timeout_ms : boot->timeout_ms,
        .data = (void *)write->data,
        .size = write->size,
        .on_progress = on_progress,
    };
    begin_write(boot, then);
}

static void on_offer_taken(struct weft_sdo_request *request, size_t done, size_t total)
{
    (void)done, (void)total;
    struct boot *boot = request->arg;
    boot_fn *then = boot->on_answer;
    boot->on_answer = NULL;
    weft_sdo_cancel(boot->sdo, request);
    weft__boot_wait(boot, 0, then);
}

void weft__boot_try_write(struct boot *boot, uint16_t index, uint8_t sub, boot_fn *then)
{
    boot->request = (struct weft_sdo_request){.index = index,
                                              .sub = sub,
                                              .write = true,
                                              .timeout_ms = boot->timeout_ms,
                                              .data = boot->data,
                                              .size = sizeof boot->data,
                                              .on_progress = on_offer_taken};
    begin_write(boot, then);
}

void weft__boot_write_number(struct boot *boot, uint16_t index, uint8_t sub, size_t size,
                             uint32_t value, uint32_t timeout_ms, boot_fn *then)
{
    const struct weft_dict *dict = boot->plan->config->dict;
    const struct weft_entry *entry = dict ? weft_dict_find(dict, index, sub) : NULL;
    struct weft_write write = {index, sub, boot->data, entry && entry->size ? entry->size : size};
    weft__store(boot->data, sizeof boot->data, value);
    weft__boot_write(boot, &write, timeout_ms, then);
}
