/* A node's PDOs as they will be after the boot: its EDS or DCF, its configuration, then `writes`.
 */
#include <string.h>

#include <weft/alloc.h>

#include "canopen/config/planner.h"
#include "canopen/dictionary/dict.h"

struct draft {
    struct weft_plan *plan;
    const struct weft_node_config *node;
    const struct weft_pdo_config *config; /* All zero if the PDO is not mentioned. */
    struct weft_pdo_plan pdo;
    uint32_t words[WEFT_PDO_BITS];
    struct weft_error fault;
};

#define FAULT(draft, ...) WEFT_FAIL(&(draft)->fault, -EINVAL, __VA_ARGS__)

const struct weft_pdo_config *weft__plan_pdo_config(const struct weft_node_config *node,
                                                    uint16_t index)
{
    bool input = weft_is_tpdo(index);
    const struct weft_pdo_config *pdos = input ? node->tpdos : node->rpdos;
    for (size_t i = 0; i < (input ? node->tpdo_count : node->rpdo_count); i++)
        if (pdos[i].number == weft_pdo_number(index))
            return &pdos[i];
    return NULL;
}

/* The value that the node's DCF orders for an entry of the PDO's communication object. */
static struct weft_setting from_dcf(const struct draft *draft, uint8_t sub)
{
    const struct weft_entry *entry = weft_dict_find(draft->node->dict, draft->pdo.index, sub);
    return (struct weft_setting){draft->pdo.commissioned &&
                                     weft__plan_dcf_orders(draft->node, entry),
                                 (uint32_t)weft__plan_described(draft->node, entry)};
}

/*
 * Many EDS files forget $NODEID, so a PDO whose identifier comes from there may keep the predefined
 * one as well. That comes first if the EDS's number looks like the predefined one of another node.
 */
static void allow_predefined(const struct weft_node_config *node, struct weft_pdo_plan *pdo)
{
    uint32_t described = pdo->cob_id & WEFT_COB_IDENTIFIER;
    uint32_t predefined = weft__predefined_identifier(pdo->index, node->id);
    if (!predefined || described == predefined || node->skip_boot || node->trust_pdos)
        return;
    pdo->other_identifier = predefined;
    if (described - (predefined - node->id) <= WEFT_MAX_NODE_ID)
        weft__pdo_swap_identifiers(pdo);
}

static int plan_cob_id(struct draft *draft)
{
    const struct weft_pdo_config *config = draft->config;
    struct weft_pdo_plan *pdo = &draft->pdo;
    bool written = weft__plan_write(draft->node, pdo->index, WEFT_SUB_COB_ID);
    bool given = written || config->cob_id.set;
    bool by_dcf = from_dcf(draft, WEFT_SUB_COB_ID).set;
    pdo->cob_id = weft__plan_value(draft->node, pdo->index, WEFT_SUB_COB_ID, config->cob_id);
    /* Bit 30 (no remote requests) stays as the device has it, unless the given COB-ID sets it. */
    pdo->cob_id_mask = given || by_dcf ? ~WEFT_COB_BIT_30 | pdo->cob_id : ~WEFT_COB_BIT_30;
    if (config->disabled && !written) {
        pdo->cob_id |= WEFT_COB_INVALID;
    } else if (pdo->mentioned && !given) {
        pdo->cob_id &= ~WEFT_COB_INVALID;
        if (config->auto_cob_id || !(pdo->cob_id & WEFT_COB_IDENTIFIER))
            pdo->cob_id = (pdo->cob_id & WEFT_COB_BIT_30) |
                          weft__predefined_identifier(pdo->index, draft->node->id);
    } else if (pdo->mentioned && !(pdo->cob_id & ~WEFT_COB_BIT_30)) {
        return FAULT(draft, "identifier 0x000 is NMT's; choose another cob_id");
    }
    if (!given && !by_dcf && !(pdo->cob_id & WEFT_COB_INVALID))
        allow_predefined(draft->node, pdo);
    return 0;
}

static int check_parameter(struct draft *draft, const char *key, uint8_t sub,
                           struct weft_setting setting, uint32_t high)
{
    if (setting.set && setting.value > high)
        return FAULT(draft, "%s is %u; the most is %u", key, setting.value, high);
    if (setting.set && sub && !weft_dict_find(draft->node->dict, draft->pdo.index, sub))
        return FAULT(draft, "%s needs %04X:%02X, which is not in the EDS; leave it out", key,
                     draft->pdo.index, sub);
    return 0;
}

/* The configuration's value, or else the DCF's. A device without the entry needs no 0 written. */
static struct weft_setting needed(const struct draft *draft, uint8_t sub,
                                  struct weft_setting setting)
{
    if (!setting.set && !weft__plan_write(draft->node, draft->pdo.index, sub))
        return from_dcf(draft, sub);
    return setting.value || weft_dict_find(draft->node->dict, draft->pdo.index, sub) ? setting
                                                                                     : UNSET;
}

static int plan_timing(struct draft *draft)
{
    const struct weft_pdo_config *config = draft->config;
    struct weft_pdo_plan *pdo = &draft->pdo;
    bool input = weft_is_tpdo(pdo->index);
    const char *timer_key = input ? "event_timer" : "event_deadline";
    const char *master_key = input ? "event_deadline" : "event_timer";
    struct weft_setting master_timer = input ? config->event_deadline_ms : config->event_timer_ms;
    struct weft_setting master_inhibit = input ? UNSET : config->inhibit_100us;
    pdo->timer_ms = needed(draft, WEFT_SUB_EVENT_TIMER,
                           input ? config->event_timer_ms : config->event_deadline_ms);
    pdo->master_timer_ms = master_timer.set ? (uint16_t)master_timer.value : 0;
    pdo->master_inhibit_100us = master_inhibit.set ? (uint16_t)master_inhibit.value : 0;
    if (input) {
        pdo->inhibit_100us = needed(draft, WEFT_SUB_INHIBIT, config->inhibit_100us);
        pdo->sync_start = needed(draft, WEFT_SUB_SYNC_START, config->sync_start);
    } else if (config->sync_start.value) {
        weft__plan_warn(draft->plan, draft->node, pdo->index, "sync_start applies to TPDOs only");
    }
    if (check_parameter(draft, timer_key, WEFT_SUB_EVENT_TIMER, pdo->timer_ms, UINT16_MAX) ||
        check_parameter(draft, master_key, 0, master_timer, UINT16_MAX) ||
        check_parameter(draft, "inhibit_time", WEFT_SUB_INHIBIT, pdo->inhibit_100us, UINT16_MAX) ||
        check_parameter(draft, "inhibit_time", 0, master_inhibit, UINT16_MAX) ||
        check_parameter(draft, "sync_start", WEFT_SUB_SYNC_START, pdo->sync_start,
                        WEFT_PDO_SYNC_MAX))
        return -EINVAL;
    return 0;
}

static int plan_transmission(struct draft *draft)
{
    struct weft_pdo_plan *pdo = &draft->pdo;
    struct weft_setting setting = draft->config->transmission;
    if (check_parameter(draft, "transmission", WEFT_SUB_TRANSMISSION, setting, UINT8_MAX))
        return -EINVAL;
    const struct weft_entry *entry =
        weft_dict_find(draft->node->dict, pdo->index, WEFT_SUB_TRANSMISSION);
    bool unknown = !entry || (!entry->initial.present &&
                              weft__plan_writable(draft->node, pdo->index, WEFT_SUB_TRANSMISSION));
    if (unknown && !setting.set)
        setting = (struct weft_setting)WEFT_SET(WEFT_PDO_EVENT_PROFILE);
    uint32_t type = weft__plan_value(draft->node, pdo->index, WEFT_SUB_TRANSMISSION, setting);
    if (!weft__pdo_has_transmission(pdo->index, type))
        return FAULT(draft, "transmission type %u is reserved; use 0 to 240, or %u to 255", type,
                     weft__pdo_first_after_sync(pdo->index));
    pdo->transmission = (uint8_t)type;
    if (setting.set && type <= WEFT_PDO_SYNC_MAX && !draft->plan->config->master.sync_period_us)
        weft__plan_warn(draft->plan, draft->node, pdo->index,
                        "it is synchronous, but the master has no sync_period");
    return 0;
}

/* index << 16 | sub << 8 | bits. An object that does not exist has no bits. */
static uint32_t word_of(const struct weft_dict *dict, struct weft_object object)
{
    const struct weft_entry *entry = weft_dict_find(dict, object.index, object.sub);
    unsigned bits = weft__pdo_dummy_bits(object.index, object.sub);
    if (!bits && entry)
        bits = weft_type_info(entry->type)->bits;
    return (uint32_t)object.index << 16 | (uint32_t)object.sub << 8 | bits;
}

static int plan_mapping(struct draft *draft)
{
    const struct weft_pdo_config *config = draft->config;
    uint16_t index = weft__mapping_of(draft->pdo.index);
    struct weft_setting given = {config->mapping != NULL, (uint32_t)config->mapping_count};
    uint32_t count = weft__plan_value(draft->node, index, 0, given);
    for (uint32_t i = 0; i < count && i < WEFT_PDO_BITS; i++) {
        given.set = config->mapping && i < config->mapping_count;
        given.value = given.set ? word_of(draft->node->dict, config->mapping[i]) : 0;
        draft->words[i] = weft__plan_value(draft->node, index, (uint8_t)(i + 1), given);
    }
    /* A device whose count cannot be changed fills its mapping up with empty entries. */
    if (!weft__is_writable(weft_dict_find(draft->node->dict, index, 0)))
        while (count && count <= WEFT_PDO_BITS && !draft->words[count - 1])
            count--;
    struct mapping_fault fault;
    if (!weft__mapping_is_sound(draft->node->dict, index, draft->words, count, &fault))
        return FAULT(draft, "%s", fault.why.message);
    draft->pdo.mapping_count = (uint8_t)count;
    return 0;
}

int weft__plan_append_pdo(struct planned_node *node, const struct weft_pdo_plan *pdo,
                          const uint32_t *mapping)
{
    size_t count = pdo->mapping_count;
    struct weft_pdo_plan *pdos =
        weft_grow(node->pdos, &node->pdo_capacity, node->plan.pdo_count + 1, sizeof *pdos);
    if (!pdos)
        return -ENOMEM;
    node->pdos = pdos;
    uint32_t *words =
        weft_grow(node->words, &node->word_capacity, node->word_count + count, sizeof *words);
    if (!words)
        return -ENOMEM;
    node->words = words;
    memcpy(words + node->word_count, mapping, count * sizeof *words);
    node->word_count += count;
    pdos[node->plan.pdo_count++] = *pdo;
    return 0;
}

void weft__plan_place_mappings(struct planned_node *node)
{
    for (size_t i = 0, word = 0; i < node->plan.pdo_count; word += node->pdos[i++].mapping_count)
        node->pdos[i].mapping = node->pdos[i].mapping_count ? &node->words[word] : NULL;
}

bool weft__plan_writes_pdo(const struct weft_node_config *node, uint16_t index)
{
    for (size_t i = 0; i < node->write_count; i++) {
        const struct weft_write *write = &node->writes[i];
        if (write->index == weft__mapping_of(index) ||
            (write->index == index && write->sub <= WEFT_SUB_TRANSMISSION))
            return true;
    }
    return false;
}

static int plan_pdo(struct weft_plan *plan, struct planned_node *node, uint16_t index)
{
    static const struct weft_pdo_config unmentioned;
    const struct weft_pdo_config *config = weft__plan_pdo_config(node->plan.config, index);
    struct draft draft; /* The large members are written before they are read. */
    draft.plan = plan;
    draft.node = node->plan.config;
    draft.config = config ? config : &unmentioned;
    draft.pdo = (struct weft_pdo_plan){.index = index, .mentioned = config != NULL};
    struct weft_pdo_plan *pdo = &draft.pdo;
    pdo->commissioned = weft__plan_dcf_orders_pdo(draft.node, index);
    pdo->as_found = !config && !pdo->commissioned && !weft__plan_writes_pdo(draft.node, index);

    bool faulty = plan_cob_id(&draft);
    if (!(pdo->cob_id & WEFT_COB_INVALID))
        faulty = faulty || plan_transmission(&draft) || plan_timing(&draft) || plan_mapping(&draft);
    if (faulty && config)
        return PLAN_MISTAKE(plan, draft.node, pdo->index, "%s", draft.fault.message);
    if (faulty) {
        weft__plan_warn(plan, draft.node, pdo->index, "left unused: %s", draft.fault.message);
    } else if (!pdo->mapping_count) {
        if (!config && !pdo->commissioned)
            return 0;
        if (config && !(pdo->cob_id & WEFT_COB_INVALID) && !config->mapping)
            weft__plan_warn(plan, draft.node, pdo->index, "disabled, because it has no mapping");
        pdo->cob_id |= WEFT_COB_INVALID;
        pdo->cob_id_mask = WEFT_COB_INVALID;
    }
    return weft__plan_append_pdo(node, pdo, draft.words) < 0 ? WEFT_NO_MEMORY(plan->error) : 0;
}

static int plan_direction(struct weft_plan *plan, struct planned_node *node, uint16_t first,
                          const struct weft_pdo_config *mentioned, size_t mentioned_count)
{
    const struct weft_node_config *config = node->plan.config;
    for (size_t i = 0; i < mentioned_count; i++) {
        if (!mentioned[i].number || mentioned[i].number > WEFT_PDO_COUNT)
            return PLAN_MISTAKE(plan, config, 0, "there is no PDO %u; they go from 1 to 512",
                                mentioned[i].number);
        uint16_t index = (uint16_t)(first + mentioned[i].number - 1);
        if (weft__plan_pdo_config(config, index) != &mentioned[i])
            return PLAN_MISTAKE(plan, config, index, "it is configured twice; keep one");
        if (!mentioned[i].disabled && !weft_dict_find(config->dict, index, WEFT_SUB_COB_ID))
            return PLAN_MISTAKE(plan, config, index, "the EDS has no such PDO (object %04X)",
                                index);
    }
    size_t count;
    const struct weft_entry *entries = weft_dict_entries(config->dict, &count);
    int result = 0;
    for (const struct weft_entry *entry = weft_dict_seek(config->dict, first);
         !result && entry && entry < entries + count && entry->index < first + WEFT_PDO_COUNT;
         entry++)
        if (entry->sub == WEFT_SUB_COB_ID)
            result = plan_pdo(plan, node, entry->index);
    return result;
}

/* Whether an RPDO that a file names maps one of the objects of `pdo`. */
static bool repeats_an_object(const struct planned_node *node, const struct weft_pdo_plan *pdo)
{
    for (const struct weft_pdo_plan *named = node->pdos; named < node->pdos + node->plan.pdo_count;
         named++) {
        if (weft_is_tpdo(named->index) || named->as_found || named->cob_id & WEFT_COB_INVALID)
            continue;
        for (unsigned i = 0; i < pdo->mapping_count; i++) {
            struct weft_mapped mapped = weft_mapped_by(pdo->mapping[i]);
            if (!weft__pdo_dummy_bits(mapped.index, mapped.sub) &&
                weft__pdo_maps(named, mapped.index, mapped.sub))
                return true;
        }
    }
    return false;
}

/* Drives come with the controlword in every RPDO, and those copies are not what a file asks for. */
static void leave_out_repeats(struct weft_plan *plan, struct planned_node *node)
{
    for (size_t i = 0; i < node->plan.pdo_count && !weft_is_tpdo(node->pdos[i].index); i++) {
        struct weft_pdo_plan *pdo = &node->pdos[i];
        if (!pdo->as_found || !repeats_an_object(node, pdo))
            continue;
        pdo->mapping_count = 0;
        weft__plan_warn(plan, node->plan.config, pdo->index,
                        "left unused: it repeats an object of a configured RPDO; to send it too, "
                        "name it under rpdo");
    }
}

int weft__plan_pdos(struct weft_plan *plan, struct planned_node *node)
{
    const struct weft_node_config *config = node->plan.config;
    int result = plan_direction(plan, node, WEFT_INDEX_RPDO, config->rpdos, config->rpdo_count);
    if (!result)
        result = plan_direction(plan, node, WEFT_INDEX_TPDO, config->tpdos, config->tpdo_count);
    if (result)
        return result;
    weft__plan_place_mappings(node);
    leave_out_repeats(plan, node);
    return 0;
}
