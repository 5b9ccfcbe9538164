#include "canopen/master/loans.h"

#include "canopen/master/master.h"
#include "canopen/master/number.h"

struct loan {
    struct loan *next;
    struct slave *slave;
    uint16_t index;
    uint8_t sub;
    size_t size;
    uint32_t own;
    uint32_t lent;
    uint32_t lent_before; /* The node still has this, if it has not taken the last. */

    void (*on_end)(struct slave *slave); /* Set while it is being given back. */
    struct number_transfer transfer;
};

static struct loan *find(const struct slave *slave, const struct weft_entry *entry)
{
    struct loan *loan = slave->loans;
    while (loan && (loan->index != entry->index || loan->sub != entry->sub))
        loan = loan->next;
    return loan;
}

static uint32_t own_of(const struct loan *loan, uint32_t found)
{
    return loan && (found == loan->lent || found == loan->lent_before) ? loan->own : found;
}

bool weft__loans_note(struct slave *slave, const struct weft_entry *entry, uint32_t own,
                      uint32_t lent)
{
    if (slave->master->phase >= PHASE_ENDING)
        return false;
    struct loan *loan = find(slave, entry);
    if (!loan) {
        if (!(loan = weft_alloc(sizeof *loan)))
            return false;
        *loan = (struct loan){slave->loans,       slave,      entry->index, entry->sub, entry->size,
                              .lent_before = own, .lent = own};
        slave->loans = loan;
    }
    if (lent != loan->lent)
        loan->lent_before = loan->lent;
    loan->lent = lent;
    loan->own = own;
    return true;
}

uint32_t weft__loans_own(const struct slave *slave, const struct weft_entry *entry, uint32_t found)
{
    return own_of(find(slave, entry), found);
}

static bool submit(struct loan *loan, bool write)
{
    return weft__number_submit(&loan->transfer, loan->slave->boot.sdo,
                               (struct weft_object){loan->index, loan->sub}, write ? loan->size : 0,
                               loan->own);
}

static void on_transfer(struct weft_sdo_request *request)
{
    struct loan *loan = request->arg;
    uint32_t found = weft__number_value(&loan->transfer, loan->size);
    if (!request->status && !request->write && own_of(loan, found) != found && submit(loan, true))
        return;
    void (*on_end)(struct slave * slave) = loan->on_end;
    loan->on_end = NULL;
    on_end(loan->slave);
}

unsigned weft__loans_return(struct slave *slave, void (*on_end)(struct slave *slave))
{
    unsigned count = 0;
    for (struct loan *loan = slave->loans; loan; loan = loan->next) {
        loan->transfer.request = (struct weft_sdo_request){.on_done = on_transfer, .arg = loan};
        loan->on_end = submit(loan, false) ? on_end : NULL;
        count += loan->on_end != NULL;
    }
    return count;
}

void weft__loans_cancel(struct slave *slave)
{
    for (struct loan *loan = slave->loans; loan; loan = loan->next) {
        if (loan->on_end)
            weft_sdo_cancel(slave->boot.sdo, &loan->transfer.request);
    }
}

void weft__loans_free(struct slave *slave)
{
    for (struct loan *loan; (loan = slave->loans); weft_free(loan))
        slave->loans = loan->next;
}
