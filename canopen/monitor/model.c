/* What the page and the metrics both conclude from a sample. */
#include "model.h"

#include <stdlib.h>
#include <string.h>

#include <weft/indices.h>

struct bus_model *weft__model_find(const struct model *model, const char *name, bool shown)
{
    for (size_t i = 0; name && i < model->bus_count; i++) {
        struct bus_model *bus = model->buses[i];
        if (strcmp(shown ? bus->shown_name : bus->name, name) == 0)
            return bus;
    }
    return NULL;
}

const struct bus_counter *weft__bus_counters(void)
{
#define AT(member) offsetof(struct sample, member)
    static const struct bus_counter counters[] = {
        {"rx_frames", AT(can.rx_frames), "Frames received."},
        {"tx_frames", AT(can.tx_frames), "Frames sent."},
        {"error_frames", AT(can.error_frames), "Error frames from the CAN controller."},
        {"rx_pdos", AT(master.rx_pdos), "PDOs received."},
        {"tx_pdos", AT(master.tx_pdos), "PDOs sent."},
        {"bad_pdos", AT(master.bad_pdos), "PDOs that were shorter than their mapping."},
        {"cycles", AT(master.cycles), "SYNCs sent or heard."},
        {"skipped_syncs", AT(timing.skipped_syncs), "SYNCs not sent, since the next was due."},
        {"incomplete_cycles", AT(timing.incomplete_cycles),
         "Cycles without an input that was due."},
        {"late_commits", AT(timing.late_commits), "Commits that came too late for the next SYNC."},
        {"missed_cycles", AT(timing.missed_cycles), "Cycles that a control thread did not see."},
        {0},
    };
#undef AT
    return counters;
}

uint64_t weft__bus_count(const struct sample *sample, const struct bus_counter *counter)
{
    uint64_t count;
    memcpy(&count, (const char *)sample + counter->offset, sizeof count);
    return count;
}

char *weft__shown_text(const char *text)
{
    text = text ? text : "";
    return weft_value_format(WEFT_VISIBLE_STRING, (const uint8_t *)text, strlen(text));
}

static int by_node_and_index(const void *left, const void *right)
{
    const struct weft_pdo_status *a = left;
    const struct weft_pdo_status *b = right;
    return a->node_id != b->node_id ? a->node_id - b->node_id : a->index - b->index;
}

const struct weft_pdo_status *weft__sampled_pdo(const struct bus_model *bus, uint8_t id,
                                                uint16_t index)
{
    const struct sample *sample = &bus->sample;
    struct weft_pdo_status key = {.index = index, .node_id = id};
    return sample->pdo_count
               ? bsearch(&key, sample->pdos, sample->pdo_count, sizeof key, by_node_and_index)
               : NULL;
}

bool weft__pdo_bits(const struct weft_pdo_status *pdo, unsigned shift, unsigned bits, uint64_t *raw)
{
    if (!pdo || bits == 0)
        return false;
    uint64_t mask = UINT64_MAX >> (WEFT_PDO_BITS - bits);
    *raw = pdo->payload >> shift & mask;
    return (pdo->known >> shift & mask) == mask;
}

/* Of several TPDOs that carry the object, the one that came last counts. */
bool weft__axis_input(const struct bus_model *bus, uint8_t id, const struct axis_layout *axis,
                      uint16_t index, int64_t *value)
{
    const struct node_layout *node = bus->layout->nodes[id];
    int64_t newest_ns = 0;
    for (const struct pdo_layout *pdo = node->pdos; pdo < node->pdos + node->pdo_count; pdo++) {
        for (unsigned i = 0, shift = 0; weft_is_tpdo(pdo->index) && i < pdo->count; i++) {
            struct weft_mapped mapped = weft_mapped_by(pdo->mapping[i]);
            const struct weft_pdo_status *sampled =
                mapped.index == index + axis->channel * WEFT_402_AXIS_STEP
                    ? weft__sampled_pdo(bus, id, pdo->index)
                    : NULL;
            uint64_t raw;
            if (weft__pdo_bits(sampled, shift, mapped.bits, &raw) && sampled->time_ns > newest_ns) {
                uint64_t sign = UINT64_C(1) << (mapped.bits - 1);
                *value = (int64_t)((raw ^ sign) - sign);
                newest_ns = sampled->time_ns;
            }
            shift += mapped.bits;
        }
    }
    return newest_ns != 0;
}

enum weft_402_state weft__axis_shown_state(const struct bus_model *bus, uint8_t id,
                                           const struct axis_layout *axis)
{
    int64_t statusword;
    return weft_node_health(&bus->sample.master.node[id]) == WEFT_HEALTH_OPERATIONAL &&
                   weft__axis_input(bus, id, axis, WEFT_402_STATUSWORD, &statusword)
               ? weft_402_state_of((uint16_t)statusword)
               : WEFT_402_UNKNOWN;
}

/* An emergency stands until the node reports that it has no error left, or restarts. */
unsigned weft__node_condition(const struct bus_model *bus, uint8_t id)
{
    const struct weft_node_status *status = &bus->sample.master.node[id];
    const struct node_layout *node = bus->layout->nodes[id];
    enum weft_health health = weft_node_health(status);
    if (health != WEFT_HEALTH_OPERATIONAL)
        return health;
    for (size_t i = 0; i < node->axis_count; i++) {
        if (weft__is_fault(weft__axis_shown_state(bus, id, &node->axes[i])))
            return CONDITION_FAULT;
    }
    bool stands = status->emcy_ns >= bus->past[id].boot_up_ns &&
                  (status->emcy.code || status->emcy.error_register);
    return stands ? CONDITION_EMERGENCY : health;
}

const char *weft__condition_name(unsigned condition)
{
    static const char *const names[CONDITIONS] = {
        [WEFT_HEALTH_NONE] = "",
        [WEFT_HEALTH_OPERATIONAL] = "operational",
        [WEFT_HEALTH_PRE_OPERATIONAL] = "pre-operational",
        [WEFT_HEALTH_STOPPED] = "stopped",
        [WEFT_HEALTH_ABSENT] = "absent",
        [WEFT_HEALTH_FAILED] = "failed",
        [WEFT_HEALTH_LOST] = "lost",
        [CONDITION_EMERGENCY] = "emergency",
        [CONDITION_FAULT] = "fault",
    };
    return names[condition];
}
