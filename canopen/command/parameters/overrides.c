/*
 * Beside a running master, what it has set up wins over a DCF that says otherwise, as one does that
 * was read with no master. A node must go on watching that master, and mapping what it sends.
 */
#include <weft/alloc.h>

#include "../output.h"
#include "machine.h"

static void pass_over(struct member *member, uint16_t index, uint8_t sub)
{
    struct weft_node_config *config = &member->config;
    member->excepted = need(weft_grow(member->excepted, &member->excepted_capacity,
                                      config->excepted_count + 1, sizeof *member->excepted));
    member->excepted[config->excepted_count++] = (struct weft_object){index, sub};
    config->excepted = member->excepted;
}

/* The file's value, or NULL if it has no such entry or no value. */
static const struct weft_write *stated(const struct member *member, uint16_t index, uint8_t sub)
{
    const struct weft_parameter *all = member->node->parameters;
    const struct weft_entry *entry = weft_dict_find(member->config.dict, index, sub);
    return entry && all[entry - all->entry].value.data ? &all[entry - all->entry].value : NULL;
}

static bool contradicts(const struct member *member, uint16_t index, unsigned sub, uint32_t value,
                        uint32_t mask)
{
    const struct weft_write *file = stated(member, index, (uint8_t)sub);
    return file && file->size <= sizeof value &&
           (little_endian(file->data, file->size) ^ value) & mask;
}

static bool contradicts_pdo(const struct member *member, const struct weft_pdo_plan *pdo)
{
    uint16_t mapping = (uint16_t)(pdo->index + WEFT_PDO_TO_MAPPING);
    bool differs = contradicts(member, pdo->index, WEFT_SUB_COB_ID, pdo->cob_id, pdo->cob_id_mask);
    if (pdo->cob_id & WEFT_COB_INVALID)
        return differs;
    const struct weft_setting timing[] = {[WEFT_SUB_TRANSMISSION] = WEFT_SET(pdo->transmission),
                                          [WEFT_SUB_INHIBIT] = pdo->inhibit_100us,
                                          [WEFT_SUB_EVENT_TIMER] = pdo->timer_ms,
                                          [WEFT_SUB_SYNC_START] = pdo->sync_start};
    for (unsigned sub = 0; sub <= WEFT_SUB_SYNC_START; sub++)
        differs |=
            timing[sub].set && contradicts(member, pdo->index, sub, timing[sub].value, UINT32_MAX);
    for (unsigned sub = 0; sub <= pdo->mapping_count; sub++)
        differs |= contradicts(member, mapping, sub,
                               sub ? pdo->mapping[sub - 1] : pdo->mapping_count, UINT32_MAX);
    return differs;
}

static void yield_to_writes(struct member *member, const struct weft_write *writes, size_t count)
{
    for (const struct weft_write *write = writes; count--; write++) {
        const struct weft_write *file = stated(member, write->index, write->sub);
        if (file && (file->size != write->size ||
                     (file->size && memcmp(file->data, write->data, file->size) != 0)))
            pass_over(member, write->index, write->sub);
    }
}

/* With a heartbeat that is too slow for its timeout, the master would take the node for lost. */
static void keep_heartbeat(struct member *member, const struct weft_node_plan *boot)
{
    const struct weft_write *file = stated(member, WEFT_INDEX_HEARTBEAT, 0);
    if (file && file->size <= sizeof(uint32_t) && boot->timeout_ms &&
        2 * little_endian(file->data, file->size) > boot->timeout_ms)
        pass_over(member, WEFT_INDEX_HEARTBEAT, 0);
}

/* Excepting a part of a PDO excepts the PDO. */
static void yield_to_boot(struct member *member, const struct weft_node_plan *boot)
{
    keep_heartbeat(member, boot);
    yield_to_writes(member, boot->settings, boot->setting_count);
    yield_to_writes(member, boot->config->writes, boot->config->write_count);
    for (size_t i = 0; i < boot->pdo_count; i++) {
        const struct weft_pdo_plan *pdo = &boot->pdos[i];
        if (pdo->as_found || !contradicts_pdo(member, pdo))
            continue;
        pass_over(member, pdo->index, WEFT_SUB_COB_ID);
        pass_over(member, pdo->index, WEFT_SUB_TRANSMISSION);
        pass_over(member, (uint16_t)(pdo->index + WEFT_PDO_TO_MAPPING), 0);
    }
}

/* The low 16 bits of each of these are a time or a factor, and 0 switches error control off. */
static void keep_supervision(struct member *member)
{
    for (size_t i = 0; i < member->node->parameter_count; i++) {
        const struct weft_write *value = &member->node->parameters[i].value;
        bool supervises = value->index == WEFT_INDEX_HEARTBEAT ||
                          value->index == WEFT_INDEX_GUARD_TIME ||
                          value->index == WEFT_INDEX_LIFE_FACTOR ||
                          (value->index == WEFT_INDEX_HEARTBEAT_CONSUMERS && value->sub);
        if (supervises && !contradicts(member, value->index, value->sub, 0, UINT16_MAX))
            pass_over(member, value->index, value->sub);
    }
}

int member_yield_to_master(struct member *member)
{
    struct way *way = member->way;
    struct weft_error error;
    if (way->config && !way->plan && weft_plan_open(way->config, &way->plan, &error) < 0)
        return fail(EXIT_USAGE, "%s", error.message);
    const struct weft_object *listed = member->config.excepted;
    size_t count = member->config.excepted_count;
    member->config.excepted_count = 0;
    for (size_t i = 0; i < count; i++)
        pass_over(member, listed[i].index, listed[i].sub);
    keep_supervision(member);
    if (way->plan)
        yield_to_boot(member, weft_plan_node(way->plan, member->config.id));
    weft_plan_close(member->plan);
    return member_plan(member, NULL);
}
