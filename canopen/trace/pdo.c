/* What a configuration tells a decoder: each node's dictionary, and the layout of each PDO. */
#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/plan.h>

#include "canopen/trace/decoder.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/identifiers.h"

#define NO_ID UINT32_MAX

static bool has_value_named(const struct known_pdo *pdo, const char *name)
{
    for (size_t i = 0; i < pdo->value_count; i++)
        if (pdo->values[i].name && !strcmp(pdo->values[i].name, name))
            return true;
    return false;
}

/* Appends the value that one entry of the PDO's mapping object stands for. */
static int add_value(struct known_pdo *pdo, const struct weft_dict *dict, uint32_t word)
{
    struct weft_mapped mapped = weft_mapped_by(word);
    bool dummy = weft_type_info(mapped.index);
    const struct weft_entry *entry =
        dummy || !dict ? NULL : weft_dict_find(dict, mapped.index, mapped.sub);
    char *name = entry ? weft_entry_name(dict, entry) : NULL;
    if (entry && !name)
        return -ENOMEM;
    if (!dummy && (!name || !*name || has_value_named(pdo, name))) {
        char address[sizeof "1018:01"];
        snprintf(address, sizeof address, "%04X:%02X", mapped.index, mapped.sub);
        weft_free(name);
        name = weft_strdup(address);
    }
    bool whole = entry && weft_type_info(entry->type)->bits == mapped.bits;
    pdo->values[pdo->value_count++] =
        (struct weft_pdo_value){name, mapped, whole ? entry->type : WEFT_U64, 0};
    pdo->bits += mapped.bits;
    return name || dummy ? 0 : -ENOMEM;
}

struct known_pdo *weft__decoder_add_pdo(struct weft_decoder *decoder, uint8_t node_id,
                                        uint16_t index)
{
    struct known_pdo *pdos =
        weft_grow(decoder->pdos, &decoder->pdo_capacity, decoder->pdo_count + 1, sizeof *pdos);
    if (!pdos)
        return NULL;
    decoder->pdos = pdos;
    pdos[decoder->pdo_count] = (struct known_pdo){NO_ID, WEFT_COB_INVALID, node_id, .index = index};
    return &pdos[decoder->pdo_count++];
}

static void free_values(struct known_pdo *pdo)
{
    for (size_t i = 0; i < pdo->value_count; i++)
        weft_free((char *)pdo->values[i].name);
    weft_free(pdo->values);
    pdo->value_count = pdo->bits = 0;
}

static bool fits_a_frame(const uint32_t *mapping, size_t count)
{
    unsigned bits = 0;
    for (size_t i = 0; i < count && count <= WEFT_PDO_BITS; i++) {
        if (!weft_mapped_by(mapping[i]).bits)
            return false;
        bits += weft_mapped_by(mapping[i]).bits;
    }
    return bits && bits <= WEFT_PDO_BITS;
}

int weft__decoder_set_pdo(const struct weft_decoder *decoder, struct known_pdo *pdo,
                          uint32_t cob_id, const uint32_t *mapping, size_t count)
{
    pdo->cob_id = cob_id;
    pdo->id = cob_id & WEFT_COB_INVALID || !weft__cob_is_usable(cob_id) ? NO_ID
                                                                        : weft_cob_frame_id(cob_id);
    free_values(pdo);
    count = fits_a_frame(mapping, count) ? count : 0;
    pdo->values = weft_alloc(count * sizeof *pdo->values);
    int result = pdo->values ? 0 : -ENOMEM;
    for (size_t i = 0; !result && i < count; i++)
        result = add_value(pdo, decoder->dicts[pdo->node_id], mapping[i]);
    return result;
}

static int add_planned(struct weft_decoder *decoder, uint8_t node_id,
                       const struct weft_pdo_plan *plan)
{
    struct known_pdo *pdo = weft__decoder_add_pdo(decoder, node_id, plan->index);
    return pdo ? weft__decoder_set_pdo(decoder, pdo, plan->cob_id, plan->mapping,
                                       plan->mapping_count)
               : -ENOMEM;
}

/* Of several PDOs on one identifier, the transmitter counts, and then the lowest node-ID. */
static unsigned rank_of(const struct known_pdo *pdo)
{
    return (weft_is_tpdo(pdo->index) ? 0 : 0x100U) | pdo->node_id;
}

void weft__decoder_index(struct weft_decoder *decoder)
{
    memset(decoder->buckets, 0, sizeof decoder->buckets);
    for (uint32_t i = 0; i < decoder->pdo_count; i++) {
        struct known_pdo *pdo = &decoder->pdos[i];
        if (pdo->id == NO_ID)
            continue;
        uint32_t *link = &decoder->buckets[pdo->id % ID_BUCKETS];
        while (*link && rank_of(&decoder->pdos[*link - 1]) < rank_of(pdo))
            link = &decoder->pdos[*link - 1].next;
        pdo->next = *link;
        *link = i + 1;
    }
}

int weft__decoder_learn(struct weft_decoder *decoder, const struct weft_bus_config *config,
                        struct weft_error *error)
{
    struct weft_plan *plan;
    int result = weft_plan_open(config, &plan, error);
    for (size_t i = 0; !result && i < config->node_count; i++) {
        const struct weft_node_config *node = &config->nodes[i];
        const struct weft_node_plan *planned = weft_plan_node(plan, node->id);
        decoder->dicts[node->id] = node->dict;
        for (size_t j = 0; !result && j < planned->pdo_count; j++)
            if (!(planned->pdos[j].cob_id & WEFT_COB_INVALID) &&
                add_planned(decoder, node->id, &planned->pdos[j]))
                result = WEFT_NO_MEMORY(error);
    }
    weft_plan_close(plan);
    weft__decoder_index(decoder);
    return result;
}

void weft__decoder_forget(struct weft_decoder *decoder)
{
    for (size_t i = 0; i < decoder->pdo_count; i++) {
        free_values(&decoder->pdos[i]);
        weft_free(decoder->pdos[i].history);
    }
    weft_free(decoder->pdos);
}

static struct known_pdo *first_with_id(const struct weft_decoder *decoder, uint32_t id)
{
    uint32_t place = decoder->buckets[id % ID_BUCKETS];
    while (place && decoder->pdos[place - 1].id != id)
        place = decoder->pdos[place - 1].next;
    return place ? &decoder->pdos[place - 1] : NULL;
}

bool weft__decode_pdo(struct weft_decoder *decoder, const struct weft_frame *frame,
                      struct weft_record *record)
{
    struct known_pdo *pdo = first_with_id(decoder, frame->id & ~WEFT_ID_REMOTE);
    if (!pdo)
        return false;
    bool has_values = pdo->bits && !(frame->id & WEFT_ID_REMOTE);
    record->service = weft_is_tpdo(pdo->index) ? WEFT_RECORD_TPDO : WEFT_RECORD_RPDO;
    record->node_id = pdo->node_id;
    record->pdo = (struct weft_pdo_record){.number = weft_pdo_number(pdo->index),
                                           .too_short = has_values && 8U * frame->len < pdo->bits};
    if (!has_values || record->pdo.too_short)
        return true;
    uint64_t payload = weft__load(frame->data, sizeof payload);
    for (size_t i = 0, offset = 0; i < pdo->value_count; offset += pdo->values[i++].mapped.bits)
        pdo->values[i].raw = payload >> offset & weft__mask(pdo->values[i].mapped.bits);
    record->pdo.values = pdo->values;
    record->pdo.value_count = pdo->value_count;
    record->rest += (pdo->bits + 7) / 8;
    record->rest_size -= (pdo->bits + 7) / 8;
    return true;
}
