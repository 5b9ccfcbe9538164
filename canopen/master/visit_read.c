/* The step of a visit that reads a node's entries. One that cannot be read gets no value. */
#include <errno.h>

#include <weft/alloc.h>

#include "canopen/dictionary/roles.h"
#include "canopen/master/visit.h"

/* What an RPDO maps is read too, since the node's mapping need not be that of its EDS. */
static bool is_backed_up(const struct weft_dict *dict, const struct weft_entry *entry)
{
    enum role role = weft__role_of(dict, entry);
    if (entry->index < WEFT_INDEX_DEVICE_TYPE || role == ROLE_COMMAND || role == ROLE_SETPOINT)
        return false;
    return weft__is_writable(entry) ? role != ROLE_VENDOR_SETPOINT : entry->type != WEFT_DOMAIN;
}

static const char *why_unreadable(const struct weft_entry *entry)
{
    if (entry->access == WEFT_WO)
        return "it is write-only";
    return entry->flags & WEFT_REFUSE_SCAN ? "its ObjFlags forbid reading it" : NULL;
}

/* An EDS that has 0 for a part of the identity leaves it open. */
static bool tells_product(const struct weft_entry *entry)
{
    bool names_it = entry->index == WEFT_INDEX_IDENTITY &&
                    (entry->sub == WEFT_VENDOR_ID || entry->sub == WEFT_PRODUCT_CODE);
    return names_it && entry->size && (entry->value.present || entry->initial.raw);
}

bool weft_parameter_is_compared(const struct weft_parameter *parameter)
{
    return !why_unreadable(parameter->entry) &&
           (parameter->use <= WEFT_PARAMETER_CALIBRATION || tells_product(parameter->entry));
}

bool weft_parameter_is_passed_over(const struct weft_parameter *parameter)
{
    return parameter->entry->value.present && !why_unreadable(parameter->entry) &&
           parameter->use >= WEFT_PARAMETER_SETPOINT && parameter->use <= WEFT_PARAMETER_EXCEPTED;
}

static bool is_wanted(const struct weft_visit *visit, const struct weft_parameter *parameter)
{
    enum weft_visit_purpose purpose = visit->options.purpose;
    if (purpose == WEFT_VISIT_BACK_UP)
        return parameter->use == WEFT_PARAMETER_WRITTEN ||
               parameter->use == WEFT_PARAMETER_DEFAULT ||
               is_backed_up(visit->plan.config->dict, parameter->entry);
    return weft_parameter_is_passed_over(parameter) ||
           (purpose == WEFT_VISIT_COMPARE && weft_parameter_is_compared(parameter));
}

static const char *trouble_of(const struct weft_sdo_request *request)
{
    if (request->status == -ETIMEDOUT)
        return "the node ignores the request";
    if (request->status == -EMSGSIZE && !request->type)
        return "the value is longer than 1 MiB";
    if (request->status == -EMSGSIZE || request->status == -ERANGE)
        return "the node's value is not of the type that its file says";
    return weft_abort_text(request->abort);
}

/* Zeros fill a text up to the room that the node has for it. */
static size_t unpadded_size(const struct weft_entry *entry, const uint8_t *data, size_t size)
{
    if (entry->type == WEFT_VISIBLE_STRING)
        return strnlen((const char *)data, size);
    while (entry->type == WEFT_UNICODE_STRING && size >= 2 && !data[size - 1] && !data[size - 2])
        size -= 2;
    return size;
}

static int keep_answer(struct boot *boot, struct weft_reading *reading)
{
    const struct weft_sdo_request *request = &boot->request;
    const struct weft_entry *entry = boot->plan->parameters[boot->item].entry;
    if (request->status < 0) {
        reading->trouble = trouble_of(request);
        reading->abort = request->abort;
        return request->status == -ENOMEM ? -ENOMEM : 0;
    }
    size_t size = request->size ? unpadded_size(entry, request->data, request->size) : 0;
    uint8_t *copy = weft_alloc(size + 1);
    if (!copy)
        return -ENOMEM;
    if (size)
        memcpy(copy, request->data, size);
    reading->value = (struct weft_write){entry->index, entry->sub, copy, size};
    return 0;
}

static void on_read(struct boot *boot)
{
    if (keep_answer(boot, &weft__visit_of(boot)->readings[boot->item]) < 0) {
        weft__visit_fail(boot, "out of memory");
        return;
    }
    boot->item++;
    weft__visit_read(boot);
}

/* A node in its boot loader tells who it is and no more, which must not pass for its parameters. */
static bool has_withheld_all(const struct weft_visit *visit)
{
    bool asked = false;
    for (size_t i = 0; i < visit->plan.parameter_count; i++) {
        enum weft_parameter_use use = visit->plan.parameters[i].use;
        if (use > WEFT_PARAMETER_CALIBRATION && use != WEFT_PARAMETER_DEFAULT)
            continue;
        if (visit->readings[i].value.data)
            return false;
        asked |= visit->readings[i].abort != 0;
    }
    return asked;
}

void weft__visit_read(struct boot *boot)
{
    const struct weft_visit *visit = weft__visit_of(boot);
    for (; boot->item < boot->plan->parameter_count; boot->item++) {
        const struct weft_parameter *parameter = &boot->plan->parameters[boot->item];
        if (!is_wanted(visit, parameter))
            continue;
        if (!(visit->readings[boot->item].trouble = why_unreadable(parameter->entry))) {
            weft__boot_read_entry(boot, parameter->entry, WEFT_VISIT_MAX_VALUE,
                                  weft__boot_optional(boot, on_read));
            return;
        }
    }
    if (visit->options.purpose == WEFT_VISIT_BACK_UP && has_withheld_all(visit))
        weft__visit_fail(boot, "none of its parameters could be read; check that the file is its "
                               "own, and that it is not in its boot loader");
    else
        weft__boot_next(boot);
}
