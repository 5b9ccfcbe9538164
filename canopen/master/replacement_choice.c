/* Which missing node a spare is for, and the events that say so. */
#include <errno.h>

#include "canopen/master/master.h"

#define ADDRESS_FORMAT "0x%08X:0x%08X:0x%08X:0x%08X"
#define ADDRESS_OF(device)                                                                         \
    (device)->address[0], (device)->address[1], (device)->address[2], (device)->address[3]

/* A node that is being reset or searched for may yet turn out to be there. */
bool weft__slave_is_unheard(const struct slave *slave)
{
    return slave->state <= SLAVE_SEARCHING ||
           (slave->state == SLAVE_BACKING_OFF && slave->reported.status == 'B');
}

bool weft__slave_wants_spare(const struct slave *slave)
{
    return slave && slave->plan && slave->plan->config->lss && weft__master_boots(slave->master) &&
           weft__slave_is_unheard(slave) && slave->observed == WEFT_STATE_UNKNOWN &&
           (slave->reported.status == 'B' || weft__slave_is_trusted(slave));
}

static bool accepts(const struct slave *slave, enum weft_identity field, uint32_t value)
{
    return !slave->plan->identity[field] || slave->plan->identity[field] == value;
}

/* A node whose EDS gives no identity gets a spare only if that has none either. */
bool weft__spares_are_for(const struct replacement *replacement, const struct slave *slave)
{
    return weft__slave_wants_spare(slave) &&
           slave->plan->identity[WEFT_VENDOR_ID] == replacement->vendor_id &&
           slave->plan->identity[WEFT_PRODUCT_CODE] == replacement->product_code;
}

/* With or without `lss: true`, a spare may have been put in the place of any of these. */
static unsigned count_vacancies(const struct replacement *replacement)
{
    unsigned count = 0;
    FOR_EACH_ASSIGNED (slave, replacement->master)
        count += weft__slave_is_unheard(slave) &&
                 accepts(slave, WEFT_VENDOR_ID, replacement->vendor_id) &&
                 accepts(slave, WEFT_PRODUCT_CODE, replacement->product_code);
    return count;
}

static unsigned count_spares(const struct replacement *replacement)
{
    unsigned count = 0;
    for (size_t i = 0; i < replacement->spares.count; i++)
        count += 1U + replacement->spares.devices[i].has_twin;
    return count;
}

/* Either the file names the spare's serial number, or there is one spare and one vacancy. */
struct slave *weft__spare_place(const struct replacement *replacement,
                                const struct weft_lss_device *spare)
{
    bool is_only = count_spares(replacement) == 1 && count_vacancies(replacement) == 1;
    struct slave *place = NULL;
    FOR_EACH_ASSIGNED (slave, replacement->master) {
        if (!weft__spares_are_for(replacement, slave) || spare->has_twin ||
            !accepts(slave, WEFT_REVISION_NUMBER, spare->address[WEFT_LSS_REVISION]) ||
            !accepts(slave, WEFT_SERIAL_NUMBER, spare->address[WEFT_LSS_SERIAL]) ||
            !(is_only || slave->plan->identity[WEFT_SERIAL_NUMBER]))
            continue;
        if (place)
            return NULL;
        place = slave;
    }
    return place;
}

/* Messages */

/* Whether this is news about the node. `detail` tells two cases of one code apart. */
static bool is_news(struct replacement *replacement, uint8_t node_id, enum weft_event_code code,
                    uint32_t detail)
{
    uint32_t *said = &replacement->vacancies[node_id].said;
    uint32_t before = *said;
    *said = detail << 8 | code;
    return *said != before;
}

static bool has_spare(const struct replacement *replacement, const struct slave *slave)
{
    for (size_t i = 0; i < replacement->spares.count; i++) {
        if (weft__spare_place(replacement, &replacement->spares.devices[i]) == slave)
            return true;
    }
    return false;
}

void weft__spares_explain(struct replacement *replacement, const struct slave *slave)
{
    const struct weft_lss_device *spare = replacement->spares.devices;
    unsigned spares = count_spares(replacement);
    unsigned vacancies = count_vacancies(replacement);
    bool is_ambiguous = spares > 1 || (spares == 1 && vacancies > 1);
    struct weft_event event = {WEFT_EVENT_LSS, .node_id = slave->id,
                               .code = is_ambiguous ? WEFT_CODE_AMBIGUOUS : WEFT_CODE_NO_MATCH};
    uint32_t detail = is_ambiguous ? spares << 8 | vacancies
                      : spares     ? spare->address[WEFT_LSS_SERIAL] + 1
                                   : 0;
    if (has_spare(replacement, slave) || !is_news(replacement, slave->id, event.code, detail))
        return;
    if (is_ambiguous)
        weft__report(replacement->master, event,
                     "not replaced: of this product, %u %s missing and %u %s for a node-ID; "
                     "replace one at a time, or use 'weft lss set'",
                     vacancies, vacancies == 1 ? "node is" : "nodes are", spares,
                     spares == 1 ? "device waits" : "devices wait");
    else if (spares)
        weft__report(replacement->master, event,
                     "not replaced by " ADDRESS_FORMAT ": to accept it, set its `%s`, or 0",
                     ADDRESS_OF(spare),
                     accepts(slave, WEFT_SERIAL_NUMBER, spare->address[WEFT_LSS_SERIAL])
                         ? "revision_number"
                         : "serial_number");
    else
        weft__report(replacement->master, event,
                     "not replaced: a device waits for a node-ID, but is another product or does "
                     "not answer a fastscan; see 'weft lss scan' and 'weft lss set'");
}

void weft__spare_report_failure(struct replacement *replacement, int status, const char *what)
{
    struct weft_event event = {WEFT_EVENT_LSS, .node_id = replacement->node_id,
                               .code = WEFT_CODE_NOT_TAKEN};
    if (is_news(replacement, event.node_id, event.code, 0))
        weft__report(replacement->master, event, "not replaced: " ADDRESS_FORMAT " %s %s",
                     ADDRESS_OF(&replacement->spares.devices[replacement->spare]),
                     status == -EREMOTEIO ? "has refused" : "has not confirmed", what);
}

void weft__spare_report_success(struct replacement *replacement, bool stored)
{
    const struct weft_lss_device *spare = &replacement->spares.devices[replacement->spare];
    struct weft_event event = {WEFT_EVENT_LSS, .node_id = replacement->node_id,
                               .code = WEFT_CODE_ASSIGNED};
    memcpy(event.lss_address, spare->address, sizeof event.lss_address);
    replacement->vacancies[event.node_id].said = 0;
    weft__report(replacement->master, event, "replaced: " ADDRESS_FORMAT " has taken the node-ID%s",
                 ADDRESS_OF(spare), stored ? " and stored it" : ", but has not stored it");
}
