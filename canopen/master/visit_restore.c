/* The steps that a restore adds to those of a boot: checks before the first write, and the save. */
#include <errno.h>

#include "canopen/master/visit.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/drive.h"

/* NULL unless the DCF has a ParameterValue for the entry. */
static const struct weft_write *stated(const struct boot *boot, uint16_t index, uint8_t sub)
{
    const struct weft_parameter *parameters = boot->plan->parameters;
    const struct weft_entry *entry = weft_dict_find(boot->plan->config->dict, index, sub);
    return entry && entry->value.present ? &parameters[entry - parameters->entry].value : NULL;
}

static void on_name_read(struct boot *boot)
{
    if (weft__boot_holds(boot, stated(boot, WEFT_INDEX_DEVICE_NAME, 0)))
        weft__boot_next(boot);
    else
        weft__boot_fail(boot, (struct weft_boot_result){.index = WEFT_INDEX_DEVICE_NAME},
                        "it has another name than its DCF, which gives no product code; check the "
                        "node-ID");
}

/* Only the name tells apart products that have no product code. */
void weft__visit_check_name(struct boot *boot)
{
    const struct weft_write *name = stated(boot, WEFT_INDEX_DEVICE_NAME, 0);
    if (name && !boot->plan->identity[WEFT_PRODUCT_CODE])
        weft__boot_compare(boot, name, weft__boot_optional(boot, on_name_read));
    else
        weft__boot_next(boot);
}

static void on_revision_read(struct boot *boot)
{
    const struct weft_write *revision = stated(boot, WEFT_INDEX_IDENTITY, WEFT_REVISION_NUMBER);
    struct weft_boot_result difference = weft__boot_difference(boot, revision);
    if (difference.compared && difference.actual != difference.expected)
        weft__boot_report(boot, (struct weft_event){.kind = WEFT_EVENT_WARNING},
                          "its revision is 0x%08X, and that of its DCF 0x%08X", difference.actual,
                          difference.expected);
    weft__boot_next(boot);
}

/* A spare is often newer than the unit that it replaces, so another revision is only reported. */
void weft__visit_check_revision(struct boot *boot)
{
    const struct weft_write *revision = stated(boot, WEFT_INDEX_IDENTITY, WEFT_REVISION_NUMBER);
    if (revision)
        weft__boot_compare(boot, revision, weft__boot_optional(boot, on_revision_read));
    else
        weft__boot_next(boot);
}

/* An enabled drive acts on a new mode, gear ratio, polarity or offset at once. */

static boot_fn read_next_statusword;

static void on_statusword(struct weft_sdo_request *request)
{
    struct boot *boot = request->arg;
    struct standstill *standstill = &weft__visit_of(boot)->standstill;
    uint16_t statusword = (uint16_t)weft__load(standstill->data, sizeof statusword);
    bool is_absent = request->abort == WEFT_ABORT_NO_OBJECT || request->abort == WEFT_ABORT_NO_SUB;
    struct weft_error cause;
    if (!standstill->then)
        return;
    if (!is_absent && weft_sdo_explain(NULL, request, &cause) < 0) {
        weft__visit_fail(boot, "the state of its drive is unknown: %s", cause.message);
    } else if (!is_absent && weft__drive_is_powered(weft_402_state_of(statusword))) {
        weft__visit_fail(boot,
                         "its drive is enabled (%04X is 0x%04X), and new parameters could move "
                         "it; disable it first",
                         request->index, statusword);
    } else {
        standstill->channel++;
        read_next_statusword(boot);
    }
}

static void read_next_statusword(struct boot *boot)
{
    struct standstill *standstill = &weft__visit_of(boot)->standstill;
    for (; standstill->channel < WEFT_402_MAX_AXES; standstill->channel++) {
        uint16_t index = weft__drive_index(WEFT_402_STATUSWORD, standstill->channel);
        const struct weft_entry *entry = weft_dict_find(boot->plan->config->dict, index, 0);
        if (!entry || entry->size != sizeof(uint16_t))
            continue;
        standstill->request = (struct weft_sdo_request){.index = index,
                                                        .data = standstill->data,
                                                        .capacity = sizeof standstill->data,
                                                        .on_done = on_statusword,
                                                        .arg = boot};
        if (weft_sdo_submit(boot->sdo, &standstill->request) < 0)
            weft__boot_end(boot, BOOT_INTERRUPTED);
        return;
    }
    boot_fn *then = standstill->then;
    standstill->then = NULL;
    then(boot);
}

void weft__visit_demand_standstill(struct boot *boot, boot_fn *then)
{
    weft__visit_of(boot)->standstill = (struct standstill){.then = then};
    read_next_statusword(boot);
}

void weft__visit_check_drives(struct boot *boot)
{
    weft__visit_demand_standstill(boot, weft__boot_next);
}

static void on_saved(struct boot *boot)
{
    if (boot->request.status == 0)
        weft__boot_next(boot);
    else
        weft__boot_fail(boot, weft__boot_refusal(boot),
                        "it has its values only until it is reset or switched off");
}

void weft__visit_save(struct boot *boot)
{
    uint32_t timeout_ms = boot->timeout_ms > FLASH_TIMEOUT_MS ? 0 : FLASH_TIMEOUT_MS;
    if (weft__visit_of(boot)->options.purpose == WEFT_VISIT_RESTORE_AND_SAVE)
        weft__boot_write_number(boot, WEFT_INDEX_STORE, 1, 4, WEFT_SIGNATURE_SAVE, timeout_ms,
                                on_saved);
    else
        weft__boot_next(boot);
}
