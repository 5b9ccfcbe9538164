/*
 * Writes a PDO in CiA 301's order: disable it, the parameters that differ, count 0, the entries,
 * the count, and enable it. A node whose count cannot be changed gets its spare entries emptied
 * instead. If the node refuses, the same sequence puts back what was found.
 */
#include <errno.h>

#include "canopen/master/boot_pdo.h"

/*
 * The positions of the write sequence. In between, position N writes field N, except that
 * FIELD_COUNT writes 0.
 */
enum { AT_DISABLE = FIELD_COB_ID, AT_COUNT = PDO_FIELDS, AT_ENABLE, AT_END };

static unsigned field_at(unsigned position)
{
    if (position < PDO_FIELDS)
        return position;
    return position == AT_COUNT ? FIELD_COUNT : FIELD_COB_ID;
}

/* What to write at a position, if anything. */
static struct weft_setting value_at(const struct boot *boot, unsigned position)
{
    const struct pdo_setup *setup = &boot->pdo;
    unsigned field = field_at(position);
    struct weft_setting value = weft__pdo_field_planned(boot, field);
    if (field >= FIELD_MAPPING && !value.value)
        value.set &=
            setup->fixed_count || (boot->plan->verbatim && weft__pdo_field_differs(boot, field));
    if (setup->undoing)
        value = (struct weft_setting){value.set && setup->known[field], setup->found[field]};
    if (position == AT_DISABLE)
        return (struct weft_setting){!setup->disabled && !setup->undoing,
                                     setup->found[FIELD_COB_ID] | WEFT_COB_INVALID};
    if (position == AT_ENABLE)
        value.set &=
            value.value != (setup->found[field] | (setup->disabled ? WEFT_COB_INVALID : 0));
    else if (field == FIELD_COUNT && setup->fixed_count)
        value.set = false;
    else if (position == FIELD_COUNT)
        value = (struct weft_setting){setup->remap, 0};
    else /* Some devices clear the entries with the count, so all of them are written. */
        value.set &= field >= FIELD_COUNT ? setup->remap : weft__pdo_field_differs(boot, field);
    return value;
}

static boot_fn on_written;

static void write_next(struct boot *boot)
{
    struct pdo_setup *setup = &boot->pdo;
    for (; setup->field < AT_END; setup->field++) {
        struct weft_setting value = value_at(boot, setup->field);
        if (value.set) {
            unsigned field = field_at(setup->field);
            struct weft_object object = weft__pdo_field_object(boot, field);
            weft__boot_write_number(boot, object.index, object.sub, weft__pdo_field_size(field),
                                    value.value, 0, on_written);
            return;
        }
    }
    if (setup->undoing)
        weft__pdo_refused(boot, setup->failure);
    else
        weft__pdo_written(boot);
}

/* A refusal names the value that had to change, which for a fixed mapping is one of its entries. */
static struct weft_boot_result explain(const struct boot *boot)
{
    unsigned entry = weft__pdo_first_difference(boot, FIELD_MAPPING);
    bool at_count = boot->pdo.field == FIELD_COUNT && entry < PDO_FIELDS;
    return weft__pdo_mismatch(boot, at_count ? entry : field_at(boot->pdo.field));
}

/* A refusal matters only where the value has to change, or the PDO would stay disabled or empty. */
static bool refusal_matters(const struct boot *boot)
{
    const struct pdo_setup *setup = &boot->pdo;
    return !setup->undoing &&
           (setup->field >= AT_COUNT || weft__pdo_field_differs(boot, field_at(setup->field)));
}

/* A PDO that has become valid by itself shows a restart. That excuse is good for one attempt. */
static void on_validity_read(struct boot *boot)
{
    if (boot->request.status < 0 || weft__boot_value(boot, 4) & WEFT_COB_INVALID ||
        boot->result.abort == WEFT_ABORT_STATE) {
        write_next(boot);
        return;
    }
    struct weft_boot_result result = weft__boot_refusal(boot);
    result.abort = WEFT_ABORT_STATE;
    weft__boot_fail(boot, result, "the PDO did not stay disabled");
}

static void undo(struct boot *boot)
{
    struct pdo_setup *setup = &boot->pdo;
    setup->failure = explain(boot);
    setup->remap &= setup->field > FIELD_COUNT;
    setup->undoing = true;
    bool unchanged = setup->field == AT_DISABLE;
    setup->field = unchanged ? AT_END : AT_DISABLE;
    struct weft_object cob_id = weft__pdo_field_object(boot, FIELD_COB_ID);
    if (setup->disabled)
        weft__boot_read(boot, cob_id.index, cob_id.sub, on_validity_read);
    else
        write_next(boot);
}

static void on_written(struct boot *boot)
{
    struct pdo_setup *setup = &boot->pdo;
    int status = boot->request.status;
    if (status == -ETIMEDOUT) {
        weft__boot_failed(boot);
        return;
    }
    if (weft__pdo_needs_repeating(boot)) {
        write_next(boot);
        return;
    }
    if (status < 0 && refusal_matters(boot)) {
        undo(boot);
        return;
    }
    setup->disabled |= status == 0 && setup->field == AT_DISABLE;
    setup->fixed_count |= status < 0 && setup->field == FIELD_COUNT;
    setup->field++;
    write_next(boot);
}

void weft__pdo_write(struct boot *boot)
{
    struct pdo_setup *setup = &boot->pdo;
    setup->field = weft__pdo_stays_valid(boot) ? FIELD_TRANSMISSION : AT_DISABLE;
    setup->disabled = setup->found[FIELD_COB_ID] & WEFT_COB_INVALID;
    setup->remap = weft__pdo_first_difference(boot, FIELD_COUNT) < PDO_FIELDS;
    write_next(boot);
}
