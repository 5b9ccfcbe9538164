/*
 * Gives a node the values of its DCF: each is read, written if it differs, and read back. A node
 * may refuse a value until a later one is set, or change one along with another, so the list is
 * gone through again until nothing changes.
 */
#include <errno.h>
#include <stdio.h>

#include <weft/alloc.h>

#include "canopen/master/boot.h"
#include "canopen/wire/bytes.h"

enum { MAX_PASSES = 4, LAST_SDO_CHANNEL = 0x12FF };

static const char advice[] = "to leave this value of its DCF out, list it in `parameters: except`";

static void format_value(char text[VALUE_TEXT_SIZE], const struct weft_entry *entry,
                         const uint8_t *data, size_t size)
{
    bool bit_field = entry->type == WEFT_U32 && entry->index < WEFT_INDEX_MANUFACTURER;
    char *formatted = bit_field ? NULL : weft_value_format(entry->type, data, size);
    if (formatted)
        snprintf(text, VALUE_TEXT_SIZE, entry->size ? "%s" : "'%.60s'", formatted);
    else if (entry->size)
        snprintf(text, VALUE_TEXT_SIZE, "0x%08llX", (unsigned long long)weft__load(data, size));
    else
        snprintf(text, VALUE_TEXT_SIZE, "a value of %zu bytes", size);
    weft_free(formatted);
}

static struct described_value describe(const struct weft_entry *entry, const uint8_t *data,
                                       size_t size)
{
    struct described_value value = {.raw = entry->size ? weft__load(data, entry->size) : 0};
    format_value(value.text, entry, data, entry->size ? entry->size : size);
    return value;
}

static struct described_value describe_answer(const struct boot *boot,
                                              const struct weft_entry *entry)
{
    if (boot->request.status == -EMSGSIZE)
        return (struct described_value){.text = "a longer value"};
    return describe(entry, boot->request.status ? boot->data : boot->request.data,
                    boot->request.status ? 0 : boot->request.size);
}

static const char *why_left(enum weft_event_code code)
{
    if (code == WEFT_CODE_MAYBE_SETPOINT)
        return "it may be a setpoint; if not, list it in `parameters: include`";
    return code == WEFT_CODE_CALIBRATION ? "it is calibration" : "the node is running";
}

static void report(struct boot *boot, enum weft_event_code code, const struct weft_entry *entry,
                   const struct described_value *found, const struct described_value *wanted)
{
    struct weft_event event = {
        WEFT_EVENT_PARAMETER, .code = code,
        .parameter = {entry->index, entry->sub, entry->type, found->raw, wanted->raw}};
    if (code == WEFT_CODE_CHANGED)
        weft__boot_report(boot, event, "%04X:%02X (%.80s) changed from %s to %s", entry->index,
                          entry->sub, entry->name, found->text, wanted->text);
    else
        weft__boot_report(boot, event, "%04X:%02X (%.80s) is %s, not %s, and is left so: %s",
                          entry->index, entry->sub, entry->name, found->text, wanted->text,
                          why_left(code));
}

void weft__boot_report_value(struct boot *boot, enum weft_event_code code,
                             struct weft_object object, uint32_t found, uint32_t wanted)
{
    const struct weft_entry *entry =
        weft_dict_find(boot->plan->config->dict, object.index, object.sub);
    uint8_t bytes[2][sizeof(uint64_t)];
    weft__store(bytes[0], sizeof bytes[0], found);
    weft__store(bytes[1], sizeof bytes[1], wanted);
    if (!entry)
        return;
    struct described_value values[] = {describe(entry, bytes[0], 0), describe(entry, bytes[1], 0)};
    report(boot, code, entry, &values[0], &values[1]);
}

void weft__boot_report_left(struct boot *boot, const struct weft_write *write)
{
    const struct weft_entry *entry =
        weft_dict_find(boot->plan->config->dict, write->index, write->sub);
    struct described_value found = describe_answer(boot, entry);
    struct described_value wanted = describe(entry, write->data, write->size);
    report(boot, WEFT_CODE_LEFT_RUNNING, entry, &found, &wanted);
}

/* The list is taken from after 1006, and that comes last: 1019 can only change while 1006 is 0. */
static const struct weft_parameter *parameter_of(const struct boot *boot)
{
    const struct weft_node_plan *plan = boot->plan;
    size_t first = 0;
    while (first < plan->parameter_count &&
           plan->parameters[first].entry->index <= WEFT_INDEX_SYNC_PERIOD)
        first++;
    size_t place = first + boot->item;
    return &plan->parameters[place < plan->parameter_count ? place : place - plan->parameter_count];
}

static void report_parameter(struct boot *boot, enum weft_event_code code)
{
    const struct weft_parameter *parameter = parameter_of(boot);
    struct described_value wanted =
        describe(parameter->entry, parameter->value.data, parameter->value.size);
    report(boot, code, parameter->entry, &boot->parameters.found, &wanted);
}

static boot_fn compare_next;

static void go_on(struct boot *boot)
{
    boot->item++;
    compare_next(boot);
}

/* Some devices come with a value that is outside their own limits. */
static const char *advice_on_refusal(const struct boot *boot)
{
    const struct weft_entry *entry = parameter_of(boot)->entry;
    bool is_default =
        entry->size && entry->default_value.present && entry->default_value.raw == entry->value.raw;
    return is_default && boot->request.write
               ? "that is its default, which it may get back from 1011:01 and a reset"
               : NULL;
}

/* The failure stands unless a later pass overcomes it. */
static void note_failure(struct boot *boot, struct weft_boot_result failure)
{
    if (!boot->parameters.failure.index)
        boot->parameters.failure = failure;
    if (boot->parameters.lists_refusals)
        weft__boot_refuse(boot, failure, advice_on_refusal(boot), go_on);
    else
        go_on(boot);
}

static void on_read_back(struct boot *boot)
{
    struct parameter_pass *pass = &boot->parameters;
    const struct weft_write *value = &parameter_of(boot)->value;
    if (weft__boot_holds(boot, value)) {
        report_parameter(boot, WEFT_CODE_CHANGED);
        weft__boot_note_change(boot, (struct weft_object){value->index, value->sub},
                               parameter_of(boot)->entry->size, (uint32_t)pass->found.raw);
        pass->progress = true;
        if (value->index >= WEFT_INDEX_MANUFACTURER)
            pass->changed = (struct weft_object){value->index, value->sub};
        go_on(boot);
    } else if (boot->request.status == -EMSGSIZE || !weft__boot_failed(boot)) {
        note_failure(boot, weft__boot_difference(boot, value));
    }
}

static void on_written(struct boot *boot)
{
    if (weft__boot_was_refused(boot))
        note_failure(boot, weft__boot_refusal(boot));
    else if (!weft__boot_failed(boot))
        weft__boot_compare(boot, &parameter_of(boot)->value, on_read_back);
}

static void write_value(struct boot *boot)
{
    weft__boot_write(boot, &parameter_of(boot)->value, 0, on_written);
}

/* The identifier of an EMCY or an SDO channel can only change while bit 31 switches it off. */
static bool must_be_disabled_first(const struct weft_entry *entry, uint64_t found)
{
    bool channel = entry->index >= WEFT_INDEX_SDO_SERVER && entry->index <= LAST_SDO_CHANNEL;
    return (channel || entry->index == WEFT_INDEX_EMCY_COB_ID ||
            entry->index == WEFT_INDEX_EMCY_CONSUMERS) &&
           entry->size == sizeof(uint32_t) && !(found & WEFT_COB_INVALID);
}

static void on_difference(struct boot *boot)
{
    const struct weft_parameter *parameter = parameter_of(boot);
    const struct weft_entry *entry = parameter->entry;
    uint64_t found = (boot->parameters.found = describe_answer(boot, entry)).raw;
    if (entry->index == WEFT_INDEX_HEARTBEAT_CONSUMERS && found &&
        found == boot->plan->unasked_consumer) {
        go_on(boot); /* An earlier boot has added it, and this one would again. */
    } else if (parameter->use != WEFT_PARAMETER_WRITTEN) {
        report_parameter(boot, parameter->use == WEFT_PARAMETER_CALIBRATION
                                   ? WEFT_CODE_CALIBRATION
                                   : WEFT_CODE_MAYBE_SETPOINT);
        go_on(boot);
    } else if (weft__boot_leaves_running(boot)) {
        report_parameter(boot, WEFT_CODE_LEFT_RUNNING);
        weft__boot_note_heartbeat(boot, entry->index, (uint32_t)found);
        go_on(boot);
    } else if (must_be_disabled_first(entry, found)) {
        weft__boot_write_number(boot, entry->index, entry->sub, entry->size,
                                (uint32_t)found | WEFT_COB_INVALID, 0, write_value);
    } else {
        write_value(boot);
    }
}

static void on_compared(struct boot *boot)
{
    const struct weft_parameter *parameter = parameter_of(boot);
    const struct weft_sdo_request *request = &boot->request;
    bool other_length = !parameter->entry->size &&
                        (request->status == -EMSGSIZE || request->abort == WEFT_ABORT_NO_DATA);
    bool refused = weft__boot_was_refused(boot);
    if (weft__boot_holds(boot, &parameter->value) ||
        (refused && parameter->use != WEFT_PARAMETER_WRITTEN))
        go_on(boot);
    else if (request->status == 0 || other_length)
        on_difference(boot);
    else if (refused)
        note_failure(boot, weft__boot_refusal(boot));
    else
        weft__boot_failed(boot);
}

static void begin_pass(struct boot *boot, bool lists_refusals)
{
    boot->parameters = (struct parameter_pass){.number = boot->parameters.number + 1,
                                               .lists_refusals = lists_refusals};
    boot->item = 0;
    weft__boot_wait(boot, 0, compare_next);
}

static void end_pass(struct boot *boot)
{
    struct parameter_pass *pass = &boot->parameters;
    bool again = pass->changed.index || (pass->progress && pass->failure.index);
    if (pass->lists_refusals) {
        weft__boot_next(boot);
        return;
    }
    if (again && pass->number + 1 < MAX_PASSES) {
        begin_pass(boot, false);
    } else if (pass->failure.index && boot->plan->verbatim) {
        begin_pass(boot, true);
    } else if (pass->failure.index) {
        weft__boot_fail(boot, pass->failure, advice);
    } else if (again) {
        weft__boot_refuse(
            boot, (struct weft_boot_result){.index = pass->changed.index, .sub = pass->changed.sub},
            "it took this value of its DCF every time, and then held another again",
            weft__boot_next);
    } else {
        weft__boot_next(boot);
    }
}

/* A restore reads what it passes over in a step of its own. */
static bool is_only_compared(const struct boot *boot, const struct weft_parameter *parameter)
{
    return !boot->plan->verbatim && !(parameter->entry->flags & WEFT_REFUSE_SCAN) &&
           (parameter->use == WEFT_PARAMETER_CALIBRATION ||
            parameter->use == WEFT_PARAMETER_MAYBE_SETPOINT);
}

static void compare_next(struct boot *boot)
{
    for (; boot->item < boot->plan->parameter_count; boot->item++) {
        const struct weft_parameter *parameter = parameter_of(boot);
        if (parameter->use == WEFT_PARAMETER_WRITTEN ||
            (is_only_compared(boot, parameter) && boot->parameters.number == 0)) {
            weft__boot_compare(boot, &parameter->value, on_compared);
            return;
        }
    }
    end_pass(boot);
}

void weft__boot_write_parameters(struct boot *boot)
{
    boot->parameters = (struct parameter_pass){0};
    compare_next(boot);
}
