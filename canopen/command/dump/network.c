/* What a network file tells a dump: each node's dictionary, and the layout of each PDO. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/plan.h>

#include "../command.h"
#include "dump.h"

char *dump_entry_name(const struct weft_dict *dict, const struct weft_entry *entry)
{
    const char *object = entry->sub ? weft_dict_find_object(dict, entry->index)->name : "";
    char *name;
    if (entry->denotation || !*object || !*entry->name)
        return need(strdup(entry->denotation ? entry->denotation : entry->name));
    return need(asprintf(&name, "%s.%s", object, entry->name) < 0 ? NULL : name);
}

static bool has_field_named(const struct dump_pdo *pdo, const char *name)
{
    for (size_t i = 0; i < pdo->field_count; i++)
        if (pdo->fields[i].name && !strcmp(pdo->fields[i].name, name))
            return true;
    return false;
}

/* An entry without a name of its own in this PDO goes by its index, and part of one as unsigned. */
static struct dump_field describe(const struct dump_pdo *pdo, const struct weft_dict *dict,
                                  uint32_t slot)
{
    struct weft_mapped mapped = weft_mapped_by(slot);
    struct dump_field field = {.type = WEFT_U64, .bits = mapped.bits};
    if (weft_type_info(mapped.index))
        return field;
    const struct weft_entry *entry = dict ? weft_dict_find(dict, mapped.index, mapped.sub) : NULL;
    if (entry && weft_type_info(entry->type)->bits == field.bits)
        field.type = entry->type;
    field.name = entry ? dump_entry_name(dict, entry) : NULL;
    if (!field.name || !*field.name || has_field_named(pdo, field.name)) {
        char address[sizeof "1018:01"];
        snprintf(address, sizeof address, "%04X:%02X", mapped.index, mapped.sub);
        free(field.name);
        field.name = need(strdup(address));
    }
    return field;
}

static struct dump_pdo compile(const struct weft_pdo_plan *plan,
                               const struct weft_node_config *node)
{
    struct dump_pdo pdo = {.id = weft_cob_frame_id(plan->cob_id),
                           .node_id = node->id,
                           .number = weft_pdo_number(plan->index),
                           .transmit = weft_is_tpdo(plan->index),
                           .fields = need(weft_alloc(plan->mapping_count * sizeof *pdo.fields))};
    for (; pdo.field_count < plan->mapping_count; pdo.field_count++) {
        pdo.fields[pdo.field_count] = describe(&pdo, node->dict, plan->mapping[pdo.field_count]);
        pdo.bits += pdo.fields[pdo.field_count].bits;
    }
    return pdo;
}

static int by_id(const void *a, const void *b)
{
    uint32_t left = ((const struct dump_pdo *)a)->id;
    uint32_t right = ((const struct dump_pdo *)b)->id;
    return (left > right) - (left < right);
}

/* Of several PDOs on one identifier, the transmitter comes first, and then the lowest node-ID. */
static int by_id_and_rank(const void *a, const void *b)
{
    const struct dump_pdo *left = a;
    const struct dump_pdo *right = b;
    if (left->id != right->id)
        return by_id(a, b);
    return left->transmit != right->transmit ? right->transmit - left->transmit
                                             : left->node_id - right->node_id;
}

int dump_learn_network(struct dump_bus *bus, const struct weft_bus_config *config,
                       struct weft_error *error)
{
    struct weft_plan *plan;
    int result = weft_plan_open(config, &plan, error);
    if (result < 0)
        return result;
    size_t capacity = 0;
    for (size_t i = 0; i < config->node_count; i++) {
        const struct weft_node_config *node = &config->nodes[i];
        const struct weft_node_plan *planned = weft_plan_node(plan, node->id);
        bus->dicts[node->id] = node->dict;
        bus->pdos = need(weft_grow(bus->pdos, &capacity, bus->pdo_count + planned->pdo_count,
                                   sizeof *bus->pdos));
        for (size_t j = 0; j < planned->pdo_count; j++)
            if (!(planned->pdos[j].cob_id & WEFT_COB_INVALID))
                bus->pdos[bus->pdo_count++] = compile(&planned->pdos[j], node);
    }
    weft_plan_close(plan);
    if (bus->pdo_count)
        qsort(bus->pdos, bus->pdo_count, sizeof *bus->pdos, by_id_and_rank);
    return 0;
}

void dump_forget_network(struct dump_bus *bus)
{
    for (size_t i = 0; i < bus->pdo_count; i++) {
        for (size_t j = 0; j < bus->pdos[i].field_count; j++)
            free(bus->pdos[i].fields[j].name);
        weft_free(bus->pdos[i].fields);
    }
    weft_free(bus->pdos);
}

const struct dump_pdo *dump_find_pdo(const struct dump_bus *bus, uint32_t id)
{
    if (!bus->pdo_count)
        return NULL;
    const struct dump_pdo *pdo =
        bsearch(&(struct dump_pdo){.id = id}, bus->pdos, bus->pdo_count, sizeof *pdo, by_id);
    while (pdo && pdo > bus->pdos && pdo[-1].id == id)
        pdo--;
    return pdo;
}
