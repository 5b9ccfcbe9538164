#include "canopen/protocol/pdo/plan.h"

#include "canopen/dictionary/rules.h"

/* An RPDO would get round the checks on communication objects, so it maps none. */
bool weft__pdo_may_carry(const struct weft_entry *entry, bool transmit)
{
    return !weft__pdo_refusal(entry, transmit) &&
           (transmit || !weft__is_communication(entry->index));
}

static bool suits_length(const struct weft_entry *entry, unsigned bits)
{
    if (bits == entry->size * 8U)
        return true;
    enum weft_kind kind = weft_type_info(entry->type)->kind;
    return bits > 0 && bits < entry->size * 8U && (kind == WEFT_UNSIGNED || kind == WEFT_SIGNED);
}

weft_abort weft__pdo_field(const struct weft_dict *dict, uint32_t mapping, bool transmit,
                           struct pdo_field *field)
{
    struct weft_mapped mapped = weft_mapped_by(mapping);
    *field = (struct pdo_field){.bits = mapped.bits};
    if (mapping == 0)
        return 0;
    unsigned dummy_bits = weft__pdo_dummy_bits(mapped.index, mapped.sub);
    if (dummy_bits)
        return field->bits <= (dummy_bits + 7) / 8 * 8 ? 0 : WEFT_ABORT_NOT_MAPPABLE;
    field->entry = weft_dict_find(dict, mapped.index, mapped.sub);
    if (!field->entry)
        return WEFT_ABORT_NO_OBJECT;
    return weft__pdo_may_carry(field->entry, transmit) && suits_length(field->entry, field->bits)
               ? 0
               : WEFT_ABORT_NOT_MAPPABLE;
}

static bool continues(const struct pdo_copy *last, const struct pdo_copy *copy)
{
    return last->bits == last->width && copy->bits == copy->width &&
           last->shift + last->bits == copy->shift &&
           last->offset + last->bits / 8U == copy->offset;
}

static void add_copy(struct pdo_plan *plan, struct pdo_copy copy)
{
    if (plan->copy_count > 0 && continues(&plan->copies[plan->copy_count - 1], &copy)) {
        uint8_t bits = copy.bits;
        copy = plan->copies[--plan->copy_count];
        copy.bits += bits;
        copy.width += bits;
    }
    copy.mask = weft__mask(copy.bits);
    plan->copies[plan->copy_count++] = copy;
}

void weft__pdo_plan_add(struct pdo_plan *plan, const struct pdo_field *field)
{
    const struct weft_entry *entry = field->entry;
    if (entry) {
        plan->entries[plan->entry_count++] = entry;
        plan->limited |= entry->low.present || entry->high.present;
        add_copy(plan, (struct pdo_copy){
                           .offset = entry->offset,
                           .shift = plan->bits,
                           .bits = (uint8_t)(entry->type == WEFT_BOOL ? 1 : field->bits),
                           .width = (uint8_t)(entry->size * 8),
                           .is_signed = weft_type_info(entry->type)->kind == WEFT_SIGNED,
                       });
    }
    plan->bits += (uint8_t)field->bits;
}

void weft__pdo_unpack(const struct pdo_plan *plan, uint8_t *block, uint64_t data)
{
    for (unsigned i = 0; i < plan->copy_count; i++) {
        const struct pdo_copy *copy = &plan->copies[i];
        uint64_t value = data >> copy->shift & copy->mask;
        if (copy->is_signed && value > copy->mask / 2)
            value |= ~copy->mask;
        uint64_t own = weft__mask(copy->width);
        uint8_t *word = block + copy->offset;
        weft__store(word, 8, (weft__load(word, 8) & ~own) | (value & own));
    }
}
