/* Packs the objects of a node's axes into the PDOs that its configuration leaves free. */
#include <string.h>

#include <weft/alloc.h>

#include "canopen/config/plan_axes.h"
#include "canopen/wire/drive.h"

enum { PDOS_PER_AXIS = 64 }; /* CiA 402 gives the second axis those from 65 on. */

#define FOR_EACH_CANDIDATE(pdo, amendment)                                                         \
    for (struct candidate * (pdo) = (amendment)->candidates;                                       \
         (pdo) < (amendment)->candidates + (amendment)->candidate_count; (pdo)++)

static size_t list_candidates(const struct weft_node_config *node, struct candidate *candidates)
{
    size_t count = 0;
    size_t object_count;
    const struct weft_dict_object *objects = weft_dict_objects(node->dict, &object_count);
    for (size_t i = 0; i < object_count; i++) {
        uint16_t index = objects[i].index;
        if (!weft__is_pdo_communication(index) ||
            !weft_dict_find(node->dict, index, WEFT_SUB_COB_ID))
            continue;
        if (candidates)
            candidates[count] = (struct candidate){
                index,
                .given = weft__plan_pdo_config(node, index) || weft__plan_writes_pdo(node, index) ||
                         node->skip_boot || node->trust_pdos,
                .fixed = !weft__plan_writable(node, weft__mapping_of(index), 1)};
        count++;
    }
    return count;
}

struct amendment *weft__amendment_open(const struct weft_node_config *node)
{
    size_t count = list_candidates(node, NULL);
    size_t writes = node->write_count + PERIOD_WRITES;
    size_t pdos = count + node->rpdo_count + node->tpdo_count;
    struct amendment *amendment =
        weft_alloc(sizeof *amendment + writes * sizeof *amendment->writes +
                   pdos * sizeof *amendment->pdos + count * sizeof *amendment->candidates);
    if (!amendment)
        return NULL;
    amendment->config = *node;
    amendment->config.writes = amendment->writes = (struct weft_write *)(amendment + 1);
    amendment->pdos = (struct weft_pdo_config *)(amendment->writes + writes);
    amendment->candidates = (struct candidate *)(amendment->pdos + pdos);
    amendment->candidate_count = list_candidates(node, amendment->candidates);
    for (size_t i = 0; i < node->write_count; i++)
        amendment->writes[i] = node->writes[i];
    return amendment;
}

/* An entry of the mapping that the PDO has by the file, or else by the EDS. Index 0 past the last.
 */
static struct weft_object described(const struct weft_node_config *node, uint16_t index,
                                    unsigned number)
{
    const struct weft_pdo_config *config = weft__plan_pdo_config(node, index);
    uint16_t mapping = weft__mapping_of(index);
    if (config && config->mapping && !weft__plan_write(node, mapping, 0))
        return number < config->mapping_count ? config->mapping[number] : (struct weft_object){0};
    if (number >= WEFT_PDO_BITS || number >= weft__plan_value(node, mapping, 0, UNSET))
        return (struct weft_object){0};
    struct weft_mapped mapped =
        weft_mapped_by(weft__plan_value(node, mapping, (uint8_t)(number + 1), UNSET));
    return (struct weft_object){mapped.index, mapped.sub};
}

static bool is_same(struct weft_object a, struct weft_object b)
{
    return a.index == b.index && a.sub == b.sub;
}

static bool describes(const struct weft_node_config *node, uint16_t index,
                      struct weft_object object)
{
    for (unsigned i = 0; described(node, index, i).index; i++) {
        if (is_same(described(node, index, i), object))
            return true;
    }
    return false;
}

static bool is_enabled(const struct weft_node_config *node, uint16_t index)
{
    const struct weft_pdo_config *config = weft__plan_pdo_config(node, index);
    if (config && !config->cob_id.set && !weft__plan_write(node, index, WEFT_SUB_COB_ID))
        return !config->disabled;
    return !(config && config->disabled) &&
           !(weft__plan_value(node, index, WEFT_SUB_COB_ID, config ? config->cob_id : UNSET) &
             WEFT_COB_INVALID);
}

bool weft__amendment_maps(const struct amendment *amendment, struct weft_object object, bool input)
{
    const struct weft_node_config *node = &amendment->config;
    FOR_EACH_CANDIDATE (pdo, amendment) {
        if (weft_is_tpdo(pdo->index) != input)
            continue;
        bool as_described = pdo->given ? is_enabled(node, pdo->index) : pdo->used && pdo->fixed;
        if (as_described && describes(node, pdo->index, object))
            return true;
        for (unsigned i = 0; i < pdo->count; i++) {
            if (is_same(pdo->objects[i], object))
                return true;
        }
    }
    return false;
}

/* Whether an axis sets or reads the object. An RPDO with any other would wait for the program. */
static bool is_of_axis(struct weft_object object, unsigned channel)
{
    static const uint16_t indices[] = {WEFT_402_CONTROLWORD,
                                       WEFT_402_STATUSWORD,
                                       WEFT_402_MODE,
                                       WEFT_402_MODE_DISPLAY,
                                       WEFT_402_POSITION,
                                       WEFT_402_VELOCITY,
                                       WEFT_402_VL_ACTUAL,
                                       WEFT_402_TORQUE,
                                       WEFT_402_TARGET_POSITION,
                                       WEFT_402_TARGET_VELOCITY,
                                       WEFT_402_VL_TARGET,
                                       WEFT_402_TARGET_TORQUE,
                                       WEFT_402_IP_DATA,
                                       WEFT_402_PROFILE_VELOCITY,
                                       WEFT_402_PROFILE_ACCELERATION,
                                       WEFT_402_PROFILE_DECELERATION};
    for (size_t i = 0; i < sizeof indices / sizeof *indices; i++) {
        if (object.index == weft__drive_index(indices[i], channel))
            return true;
    }
    return false;
}

static bool can_take(const struct weft_node_config *node, const struct candidate *pdo,
                     unsigned channel, const struct weft_entry *entry)
{
    if (!pdo->fixed)
        return pdo->count < MAX_AXIS_OBJECTS && pdo->bits + 8 * entry->size <= WEFT_PDO_BITS &&
               weft_dict_find(node->dict, weft__mapping_of(pdo->index), (uint8_t)(pdo->count + 1));
    for (unsigned i = 0; !weft_is_tpdo(pdo->index) && described(node, pdo->index, i).index; i++) {
        if (!is_of_axis(described(node, pdo->index, i), channel))
            return false;
    }
    return describes(node, pdo->index, (struct weft_object){entry->index, entry->sub});
}

/* Lower is better: a PDO that the axis has, one of its own range, any free one, another axis's. */
static unsigned rank_of(const struct candidate *pdo, unsigned channel)
{
    if (pdo->used)
        return pdo->channel == channel ? 0 : 3;
    return (weft_pdo_number(pdo->index) - 1U) / PDOS_PER_AXIS == channel ? 1 : 2;
}

bool weft__amend_mapping(struct amendment *amendment, unsigned channel, struct weft_object object,
                         bool input)
{
    const struct weft_node_config *node = &amendment->config;
    const struct weft_entry *entry = weft_dict_find(node->dict, object.index, object.sub);
    if (weft__amendment_maps(amendment, object, input))
        return true;
    if (weft__pdo_refusal(entry, input))
        return false;
    struct candidate *best = NULL;
    FOR_EACH_CANDIDATE (pdo, amendment) {
        if (weft_is_tpdo(pdo->index) == input && !pdo->given &&
            can_take(node, pdo, channel, entry) &&
            (!best || rank_of(pdo, channel) < rank_of(best, channel)))
            best = pdo;
    }
    if (!best)
        return false;
    best->channel = best->used ? best->channel : (uint8_t)channel;
    best->used = true;
    if (!best->fixed) {
        best->objects[best->count++] = object;
        best->bits = (uint8_t)(best->bits + 8 * entry->size);
    }
    return true;
}

/* Drives come with copies of these objects in further PDOs, which only load the bus or go stale. */
static bool is_in_the_way(const struct amendment *amendment, uint16_t index, size_t axis_count)
{
    const struct weft_node_config *node = &amendment->config;
    if (!is_enabled(node, index) || !weft__plan_writable(node, index, WEFT_SUB_COB_ID))
        return false;
    for (unsigned i = 0; described(node, index, i).index; i++) {
        for (size_t axis = 0; axis < axis_count; axis++) {
            const struct weft_axis_config *config = amendment->axes[axis].config;
            if (!config->optional && is_of_axis(described(node, index, i), config->channel))
                return true;
        }
    }
    return false;
}

static struct weft_pdo_config config_of(const struct weft_node_config *node,
                                        const struct candidate *pdo)
{
    return (struct weft_pdo_config){
        .number = weft_pdo_number(pdo->index),
        .disabled = !pdo->used,
        .auto_cob_id = weft__plan_writable(node, pdo->index, WEFT_SUB_COB_ID),
        .transmission = {pdo->used && weft__plan_writable(node, pdo->index, WEFT_SUB_TRANSMISSION),
                         1},
        .mapping = pdo->count ? pdo->objects : NULL,
        .mapping_count = pdo->count,
    };
}

static size_t list_pdos(const struct amendment *amendment, bool input, size_t axis_count,
                        struct weft_pdo_config *pdos)
{
    const struct weft_node_config *node = &amendment->config;
    size_t count = input ? node->tpdo_count : node->rpdo_count;
    for (size_t i = 0; i < count; i++)
        pdos[i] = (input ? node->tpdos : node->rpdos)[i];
    FOR_EACH_CANDIDATE (pdo, amendment) {
        if (weft_is_tpdo(pdo->index) == input && !pdo->given &&
            (pdo->used || is_in_the_way(amendment, pdo->index, axis_count)))
            pdos[count++] = config_of(node, pdo);
    }
    return count;
}

void weft__amendment_finish(struct amendment *amendment, size_t axis_count)
{
    struct weft_node_config *node = &amendment->config;
    size_t rpdo_count = list_pdos(amendment, false, axis_count, amendment->pdos);
    node->tpdo_count = list_pdos(amendment, true, axis_count, amendment->pdos + rpdo_count);
    node->tpdos = amendment->pdos + rpdo_count;
    node->rpdo_count = rpdo_count;
    node->rpdos = amendment->pdos;
}
