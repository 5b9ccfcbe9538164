/*
 * The PDOs of a bus's nodes as their dictionaries describe them, and as the SDO transfers on the
 * bus then show them to be.
 */
#include <weft/alloc.h>

#include "canopen/trace/decoder.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/identifiers.h"
#include "canopen/wire/mapping.h"

enum { SUB_COMMUNICATION = 2 }; /* The sub-index of 1010 and 1011, after 1 for all parameters. */

struct pdo_parameters {
    uint32_t cob_id;
    uint32_t mapping[1 + WEFT_PDO_BITS]; /* By sub-index, so the count comes first. */
};

struct pdo_history {
    struct pdo_parameters now;
    struct pdo_parameters at_boot; /* As configured, or as the node was last told to save them. */
};

static uint32_t initial_value(const struct weft_dict *dict, uint8_t node_id, unsigned index,
                              unsigned sub)
{
    const struct weft_entry *entry = weft_dict_find(dict, (uint16_t)index, (uint8_t)sub);
    return entry && entry->size ? (uint32_t)weft_constant_raw(&entry->initial, node_id) : 0;
}

/*
 * Of a node without a dictionary, only the predefined identifiers are known. Those also replace
 * the predefined identifiers of another node, which a file has if it leaves out $NODEID.
 */
static struct pdo_parameters described(const struct weft_dict *dict, uint8_t node_id,
                                       uint16_t index)
{
    uint32_t predefined = weft__predefined_identifier(index, node_id);
    if (!dict)
        return (struct pdo_parameters){.cob_id = predefined ? predefined : WEFT_COB_INVALID};
    struct pdo_parameters parameters = {.cob_id =
                                            initial_value(dict, node_id, index, WEFT_SUB_COB_ID)};
    uint32_t first = predefined - node_id;
    if (predefined && weft_dict_info(dict)->node_id != node_id &&
        (parameters.cob_id & WEFT_COB_IDENTIFIER) - first <= WEFT_MAX_NODE_ID)
        parameters.cob_id = (parameters.cob_id & ~WEFT_COB_IDENTIFIER) | predefined;
    for (unsigned sub = 0; sub <= WEFT_PDO_BITS; sub++)
        parameters.mapping[sub] = initial_value(dict, node_id, weft__mapping_of(index), sub);
    return parameters;
}

static int set_parameters(struct weft_decoder *decoder, struct known_pdo *pdo,
                          const struct pdo_parameters *parameters)
{
    return weft__decoder_set_pdo(decoder, pdo, parameters->cob_id, parameters->mapping + 1,
                                 parameters->mapping[0]);
}

int weft_decoder_add_node(struct weft_decoder *decoder, uint8_t node_id,
                          const struct weft_dict *dict)
{
    if (!node_id || node_id > WEFT_MAX_NODE_ID || decoder->dicts[node_id])
        return -EINVAL;
    decoder->dicts[node_id] = dict;
    int result = 0;
    for (uint16_t index = WEFT_INDEX_RPDO; !result && index < WEFT_INDEX_PDO_END; index++) {
        if (!weft__is_pdo_communication(index) || !weft_dict_find(dict, index, WEFT_SUB_COB_ID))
            continue;
        struct pdo_parameters parameters = described(dict, node_id, index);
        if (!weft__cob_is_active(parameters.cob_id))
            continue;
        struct known_pdo *pdo = weft__decoder_add_pdo(decoder, node_id, index);
        result = pdo ? set_parameters(decoder, pdo, &parameters) : -ENOMEM;
    }
    weft__decoder_index(decoder);
    return result;
}

/* Starts from the configuration, and from the dictionary for what that leaves out. */
static struct pdo_history *open_history(const struct known_pdo *pdo, const struct weft_dict *dict)
{
    struct pdo_history *history = weft_alloc(sizeof *history);
    if (!history)
        return NULL;
    struct pdo_parameters *now = &history->now;
    *now = described(dict, pdo->node_id, pdo->index);
    for (size_t i = 0; i < pdo->value_count; i++) {
        struct weft_mapped mapped = pdo->values[i].mapped;
        now->mapping[1 + i] =
            (uint32_t)mapped.index << 16 | (uint32_t)mapped.sub << 8 | mapped.bits;
    }
    if (pdo->values) {
        now->mapping[0] = (uint32_t)pdo->value_count;
        now->cob_id = pdo->cob_id;
    }
    history->at_boot = *now;
    return history;
}

static struct known_pdo *find(struct weft_decoder *decoder, uint8_t node_id, uint16_t index)
{
    for (struct known_pdo *pdo = decoder->pdos; pdo && pdo < decoder->pdos + decoder->pdo_count;
         pdo++)
        if (pdo->node_id == node_id && pdo->index == index)
            return pdo;
    return NULL;
}

/* Returns whether the PDO's identifier has changed. */
static bool apply(struct weft_decoder *decoder, struct known_pdo *pdo)
{
    uint32_t before = pdo->id;
    if (set_parameters(decoder, pdo, &pdo->history->now))
        decoder->result = -ENOMEM;
    return pdo->id != before;
}

static void take_parameter(struct weft_decoder *decoder, uint8_t node_id, struct weft_object object,
                           uint32_t value)
{
    const struct weft_dict *dict = decoder->dicts[node_id];
    bool is_mapping = weft__is_pdo_mapping(object.index);
    uint16_t index = (uint16_t)(object.index - (is_mapping ? WEFT_PDO_TO_MAPPING : 0));
    if ((is_mapping ? object.sub > WEFT_PDO_BITS : object.sub != WEFT_SUB_COB_ID) ||
        (dict && !weft_dict_find(dict, index, WEFT_SUB_COB_ID)))
        return;
    struct known_pdo *pdo = find(decoder, node_id, index);
    if (!pdo && !dict && decoder->pdo_count >= WEFT_DECODER_MAX_PDOS)
        return;
    pdo = pdo ? pdo : weft__decoder_add_pdo(decoder, node_id, index);
    if (!pdo || (!pdo->history && !(pdo->history = open_history(pdo, dict)))) {
        decoder->result = -ENOMEM;
        return;
    }
    *(is_mapping ? &pdo->history->now.mapping[object.sub] : &pdo->history->now.cob_id) = value;
    if (apply(decoder, pdo))
        weft__decoder_index(decoder);
}

void weft__decoder_follow(struct weft_decoder *decoder, const struct weft_record *record)
{
    const struct weft_sdo_record *sdo = &record->sdo;
    if (sdo->phase != WEFT_SDO_PHASE_DONE || sdo->incomplete || !sdo->value_size ||
        sdo->value_size > sizeof(uint32_t))
        return;
    uint32_t value = (uint32_t)weft__load(sdo->value, sdo->value_size);
    if (weft__is_pdo_object(sdo->object.index))
        take_parameter(decoder, record->node_id, sdo->object, value);
    bool concerns_pdos = sdo->write && sdo->object.sub <= SUB_COMMUNICATION;
    bool saves =
        concerns_pdos && sdo->object.index == WEFT_INDEX_STORE && value == WEFT_SIGNATURE_SAVE;
    bool restores =
        concerns_pdos && sdo->object.index == WEFT_INDEX_RESTORE && value == WEFT_SIGNATURE_LOAD;
    for (size_t i = 0; (saves || restores) && i < decoder->pdo_count; i++) {
        struct known_pdo *pdo = &decoder->pdos[i];
        if (pdo->node_id == record->node_id && pdo->history)
            pdo->history->at_boot =
                saves ? pdo->history->now
                      : described(decoder->dicts[pdo->node_id], pdo->node_id, pdo->index);
    }
}

void weft__decoder_restart(struct weft_decoder *decoder, uint8_t node_id)
{
    bool moved = false;
    decoder->transfers[node_id].stage = IDLE;
    for (size_t i = 0; i < decoder->pdo_count; i++) {
        struct known_pdo *pdo = &decoder->pdos[i];
        if (pdo->node_id == node_id && pdo->history) {
            pdo->history->now = pdo->history->at_boot;
            moved |= apply(decoder, pdo);
        }
    }
    if (moved)
        weft__decoder_index(decoder);
}
