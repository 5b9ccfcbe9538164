/*
 * Compares each PDO of a node with the plan, and decides what follows. Nothing is written if it
 * matches. A PDO that only the EDS speaks of is never written either: if it differs it is left
 * unused, and only a clash of identifiers gets it disabled.
 */
#include "canopen/master/boot_pdo.h"

#include <errno.h>

#include "canopen/config/planner.h"
#include "canopen/dictionary/dict.h"
#include "canopen/image/image.h"

static const struct {
    uint8_t sub;
    uint8_t size;
} fields[FIELD_MAPPING] = {{1, 4}, {2, 1}, {3, 2}, {5, 2}, {6, 1}, {0, 1}};

static const struct weft_pdo_plan *plan_of(const struct boot *boot)
{
    return &boot->plan->pdos[boot->item];
}

struct weft_object weft__pdo_field_object(const struct boot *boot, unsigned field)
{
    unsigned index = plan_of(boot)->index + (field >= FIELD_COUNT ? WEFT_PDO_TO_MAPPING : 0U);
    unsigned sub = field < FIELD_MAPPING ? fields[field].sub : field - FIELD_MAPPING + 1;
    return (struct weft_object){(uint16_t)index, (uint8_t)sub};
}

size_t weft__pdo_field_size(unsigned field)
{
    return field < FIELD_MAPPING ? fields[field].size : 4;
}

/* Whether the node's count exceeds the planned one, which is no difference if the rest is empty. */
static bool has_spare_entries(const struct boot *boot)
{
    uint32_t count = boot->pdo.found[FIELD_COUNT];
    return count > plan_of(boot)->mapping_count && count <= WEFT_PDO_BITS && !boot->plan->verbatim;
}

static unsigned end_of_fields(const struct boot *boot)
{
    return FIELD_MAPPING +
           (has_spare_entries(boot) ? boot->pdo.found[FIELD_COUNT] : plan_of(boot)->mapping_count);
}

static uint32_t planned_cob_id(const struct boot *boot)
{
    const struct weft_pdo_plan *plan = plan_of(boot);
    uint32_t found = boot->pdo.found[FIELD_COB_ID];
    uint32_t mask = plan->cob_id_mask;
    if (plan->other_identifier && (found & WEFT_COB_IDENTIFIER) == plan->other_identifier)
        mask &= ~WEFT_COB_IDENTIFIER;
    return (found & ~mask) | (plan->cob_id & mask);
}

/* A restore writes what its DCF states. It puts back the count that it has to clear meanwhile. */
static struct weft_setting stated(const struct boot *boot, unsigned field)
{
    const struct weft_node_config *config = boot->plan->config;
    struct weft_object object = weft__pdo_field_object(boot, field);
    const struct weft_entry *entry = weft_dict_find(config->dict, object.index, object.sub);
    if (field < end_of_fields(boot) && weft__plan_dcf_orders(config, entry))
        return (struct weft_setting){true, (uint32_t)weft__plan_described(config, entry)};
    return (struct weft_setting){field == FIELD_COUNT && weft__is_writable(entry),
                                 boot->pdo.found[field]};
}

struct weft_setting weft__pdo_field_planned(const struct boot *boot, unsigned field)
{
    const struct weft_pdo_plan *plan = plan_of(boot);
    if (boot->pdo.disabling)
        return (struct weft_setting){field == FIELD_COB_ID,
                                     boot->pdo.found[FIELD_COB_ID] | WEFT_COB_INVALID};
    if (boot->plan->verbatim && field != FIELD_COB_ID)
        return stated(boot, field);
    switch (field) {
    case FIELD_COB_ID:
        return (struct weft_setting){true, planned_cob_id(boot)};
    case FIELD_TRANSMISSION:
        return (struct weft_setting){true, plan->transmission};
    case FIELD_INHIBIT:
        return plan->inhibit_100us;
    case FIELD_TIMER:
        return plan->timer_ms;
    case FIELD_SYNC_START:
        return plan->sync_start;
    case FIELD_COUNT:
        return (struct weft_setting){true, plan->mapping_count};
    default:
        if (field - FIELD_MAPPING >= plan->mapping_count)
            return (struct weft_setting){field < end_of_fields(boot), 0};
        return (struct weft_setting){true, plan->mapping[field - FIELD_MAPPING]};
    }
}

bool weft__pdo_field_differs(const struct boot *boot, unsigned field)
{
    const struct pdo_setup *setup = &boot->pdo;
    struct weft_setting wanted = weft__pdo_field_planned(boot, field);
    if (!wanted.set || (field == FIELD_COUNT && has_spare_entries(boot)))
        return false;
    /* To the master the two event-driven types are alike, and a node without 02 has one of them. */
    if (field == FIELD_TRANSMISSION && plan_of(boot)->as_found &&
        wanted.value >= WEFT_PDO_EVENT_VENDOR)
        return setup->known[field] && setup->found[field] < WEFT_PDO_EVENT_VENDOR;
    return !setup->known[field] || setup->found[field] != wanted.value;
}

unsigned weft__pdo_first_difference(const struct boot *boot, unsigned field)
{
    while (field < end_of_fields(boot) && !weft__pdo_field_differs(boot, field))
        field++;
    return field < end_of_fields(boot) ? field : PDO_FIELDS;
}

/*
 * Some devices come with a valid PDO that they would not enable again: on identifier 0, or with a
 * mapping of what they lack. CiA 301 lets its transmission type and event timer change as it is.
 */
bool weft__pdo_stays_valid(const struct boot *boot)
{
    const struct weft_pdo_plan *plan = plan_of(boot);
    struct mapping_fault fault;
    for (unsigned field = 0; field < end_of_fields(boot); field++)
        if (field != FIELD_TRANSMISSION && field != FIELD_TIMER &&
            weft__pdo_field_differs(boot, field))
            return false;
    return boot->plan->verbatim &&
           (weft__cob_is_restricted(plan->cob_id & WEFT_COB_IDENTIFIER) ||
            !weft__mapping_is_sound(boot->plan->config->dict, weft__mapping_of(plan->index),
                                    plan->mapping, plan->mapping_count, &fault));
}

struct weft_boot_result weft__pdo_mismatch(const struct boot *boot, unsigned field)
{
    struct weft_object object = weft__pdo_field_object(boot, field);
    struct weft_boot_result result = weft__boot_mismatch(
        boot, weft__pdo_field_planned(boot, field).value, boot->pdo.found[field]);
    result.index = object.index;
    result.sub = object.sub;
    result.compared = boot->pdo.known[field];
    return result;
}

/* Some devices refuse with the abort code of an upset transfer, but then they do every time. */
bool weft__pdo_needs_repeating(struct boot *boot)
{
    struct pdo_setup *setup = &boot->pdo;
    if (weft__boot_was_upset(boot->request.abort) && ++setup->upsets < MAX_ATTEMPTS)
        return true;
    setup->upsets = 0;
    return false;
}

/* Outcomes */

static void next_pdo(struct boot *boot, bool usable)
{
    if (boot->image)
        weft__image_set_cob_id(boot->image, boot->plan->config->id, plan_of(boot),
                               usable && !boot->pdo.disabling ? planned_cob_id(boot)
                                                              : WEFT_COB_INVALID);
    boot->item++;
    weft__boot_set_up_pdos(boot);
}

static void give_pdo_up(struct boot *boot)
{
    next_pdo(boot, false);
}

static struct weft_event unused_event(const struct boot *boot)
{
    return (struct weft_event){WEFT_EVENT_WARNING, .code = WEFT_CODE_PDO_UNUSED,
                               .pdo = weft_pdo_number(plan_of(boot)->index)};
}

static void leave_unused(struct boot *boot, struct weft_boot_result difference, const char *source)
{
    struct weft_error observed;
    if (difference.compared)
        weft_error_set(&observed, "is 0x%X, not 0x%X as %s", difference.actual, difference.expected,
                       source);
    else
        weft_error_set(&observed, "could not be read");
    weft__boot_report(boot, unused_event(boot), "%cPDO %u is left unused: %04X:%02X %s%s%s%s",
                      PDO_NAME(plan_of(boot)->index), difference.index, difference.sub,
                      observed.message, difference.abort ? " (" : "",
                      difference.abort ? weft_abort_text(difference.abort) : "",
                      difference.abort ? ")" : "");
    next_pdo(boot, false);
}

void weft__pdo_refused(struct boot *boot, struct weft_boot_result refusal)
{
    const struct weft_pdo_plan *plan = plan_of(boot);
    if (plan->as_found && boot->pdo.disabling)
        weft__boot_fail(boot, refusal, "the identifier of this PDO is in use by another");
    else if (!plan->as_found && (plan->mentioned || plan->commissioned))
        weft__boot_refuse(boot, refusal, NULL, give_pdo_up);
    else
        leave_unused(boot, refusal, "planned");
}

/* Reading back what a DCF has changed */

static bool was_changed(const struct boot *boot, unsigned field)
{
    const struct pdo_setup *setup = &boot->pdo;
    if (field == FIELD_COUNT && has_spare_entries(boot))
        return setup->remap && !setup->fixed_count;
    if (field >= FIELD_MAPPING + (unsigned)plan_of(boot)->mapping_count && !setup->fixed_count)
        return false;
    return setup->known[field] && weft__pdo_field_differs(boot, field);
}

static void read_field(struct boot *boot, boot_fn *then)
{
    struct weft_object object = weft__pdo_field_object(boot, boot->pdo.field);
    weft__boot_read(boot, object.index, object.sub, then);
}

static boot_fn read_back_next;

static void on_read_back(struct boot *boot)
{
    struct pdo_setup *setup = &boot->pdo;
    uint32_t wanted = weft__pdo_field_planned(boot, setup->field).value;
    uint32_t actual = weft__boot_value(boot, weft__pdo_field_size(setup->field));
    uint32_t mask = UINT32_MAX;
    if (setup->field == FIELD_COB_ID)
        mask = setup->disabling ? WEFT_COB_INVALID : plan_of(boot)->cob_id_mask;
    if (weft__boot_failed(boot))
        return;
    if ((actual ^ wanted) & mask) {
        weft__boot_refuse(boot, weft__boot_mismatch(boot, wanted, actual),
                          "it confirmed the write and holds another value", give_pdo_up);
        return;
    }
    weft__boot_report_value(boot, WEFT_CODE_CHANGED, weft__pdo_field_object(boot, setup->field),
                            setup->found[setup->field], actual);
    setup->field++;
    read_back_next(boot);
}

static void read_back_next(struct boot *boot)
{
    struct pdo_setup *setup = &boot->pdo;
    while (setup->field < end_of_fields(boot) && !was_changed(boot, setup->field))
        setup->field++;
    if (setup->field < end_of_fields(boot))
        read_field(boot, on_read_back);
    else
        next_pdo(boot, true);
}

static void note_changes(struct boot *boot)
{
    for (unsigned field = 0; field < end_of_fields(boot); field++) {
        struct weft_object object = weft__pdo_field_object(boot, field);
        if (was_changed(boot, field) &&
            !weft__plan_write(boot->plan->config, object.index, object.sub))
            weft__boot_note_change(boot, object, weft__pdo_field_size(field),
                                   boot->pdo.found[field]);
    }
}

void weft__pdo_written(struct boot *boot)
{
    const struct weft_pdo_plan *plan = plan_of(boot);
    note_changes(boot);
    boot->pdo.field = FIELD_COB_ID;
    if (plan->as_found) {
        weft__boot_report(boot, unused_event(boot),
                          "%cPDO %u is disabled: its identifier 0x%03X is in use",
                          PDO_NAME(plan->index), boot->pdo.found[FIELD_COB_ID] & WEFT_ID_MASK);
        next_pdo(boot, false);
    } else if (plan->commissioned) {
        read_back_next(boot);
    } else {
        next_pdo(boot, true);
    }
}

/* Comparing */

/* A DCF may switch a PDO off by an empty mapping alone. A node that has it so needs no disabling.
 */
static bool may_stay_valid(const struct boot *boot)
{
    const struct weft_pdo_plan *plan = plan_of(boot);
    const struct weft_node_config *config = boot->plan->config;
    return boot->pdo.disabling && plan->commissioned && !plan->mentioned &&
           !(weft__plan_value(config, plan->index, WEFT_SUB_COB_ID, UNSET) & WEFT_COB_INVALID);
}

static void compare(struct boot *boot)
{
    const struct weft_pdo_plan *plan = plan_of(boot);
    struct pdo_setup *setup = &boot->pdo;
    unsigned field = weft__pdo_first_difference(boot, FIELD_COB_ID);
    bool is_empty = setup->known[FIELD_COUNT] && !setup->found[FIELD_COUNT];
    if (field == PDO_FIELDS || (is_empty && may_stay_valid(boot))) {
        next_pdo(boot, true);
        return;
    }
    struct weft_boot_result difference = weft__pdo_mismatch(boot, field);
    if (difference.compared)
        difference.abort = 0;
    if (plan->as_found && !weft__plan_clashes(boot->bus_plan, boot->plan->config->id, plan->index,
                                              setup->found[FIELD_COB_ID])) {
        if (setup->disabling)
            next_pdo(boot, false); /* The plan has warned of it. */
        else
            leave_unused(boot, difference, "its EDS says");
    } else if (weft__boot_leaves_running(boot)) {
        leave_unused(boot, difference, "planned, and the node is left running");
    } else {
        setup->disabling |= plan->as_found;
        weft__pdo_write(boot);
    }
}

/* Spare entries are read only for as long as the mapping could still turn out to match. */
static bool is_read(const struct boot *boot, unsigned field)
{
    if (field >= FIELD_MAPPING + (unsigned)plan_of(boot)->mapping_count &&
        weft__pdo_first_difference(boot, FIELD_MAPPING) < field)
        return false;
    return weft__pdo_field_planned(boot, field).set ||
           (field == FIELD_COUNT && may_stay_valid(boot));
}

static boot_fn on_read;

/* A node may lack a PDO that is not to be used or that only its EDS has, and say nothing of it. */
static bool may_be_missing(const struct boot *boot)
{
    return plan_of(boot)->as_found || boot->pdo.disabling;
}

static void ask(struct boot *boot)
{
    read_field(boot, may_be_missing(boot) ? weft__boot_optional(boot, on_read) : on_read);
}

static void on_read(struct boot *boot)
{
    struct pdo_setup *setup = &boot->pdo;
    int status = boot->request.status;
    if (status == -ETIMEDOUT && !may_be_missing(boot)) {
        weft__boot_failed(boot);
        return;
    }
    if (!may_be_missing(boot) && weft__pdo_needs_repeating(boot)) {
        ask(boot);
        return;
    }
    if (status < 0 && setup->field == FIELD_COB_ID) {
        if (setup->disabling)
            next_pdo(boot, false); /* What is not there needs no disabling. */
        else
            weft__pdo_refused(boot, weft__boot_refusal(boot));
        return;
    }
    setup->known[setup->field] = status == 0;
    if (status == 0)
        setup->found[setup->field] = weft__boot_value(boot, weft__pdo_field_size(setup->field));
    /* Of a PDO that will not be written, the first difference is all that is needed. */
    bool decided = plan_of(boot)->as_found && weft__pdo_field_differs(boot, setup->field);
    do
        setup->field++;
    while (setup->field < end_of_fields(boot) && !is_read(boot, setup->field));
    if (setup->field < end_of_fields(boot) && !decided)
        ask(boot);
    else
        compare(boot);
}

void weft__boot_set_up_pdos(struct boot *boot)
{
    bool verbatim = boot->plan->verbatim;
    while (verbatim && boot->item < boot->plan->pdo_count && !plan_of(boot)->commissioned)
        boot->item++;
    if (boot->item == boot->plan->pdo_count || boot->plan->config->trust_pdos) {
        weft__boot_next(boot);
        return;
    }
    boot->pdo =
        (struct pdo_setup){.disabling = !verbatim && plan_of(boot)->cob_id & WEFT_COB_INVALID};
    ask(boot);
}
