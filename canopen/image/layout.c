/* Gives each PDO its slot in the process image, and finds objects in them. */
#include <errno.h>

#include "canopen/config/planner.h"
#include "canopen/image/state.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/frame_bits.h"

static uint64_t hash(uint64_t state, uint32_t word)
{
    return (state ^ word) * UINT64_C(0x100000001B3) + 1;
}

/* Fills in the counts and the layout of `node`. */
static void survey(struct image_node *node)
{
    node->layout = 0;
    for (size_t n = 0; n < node->plan->pdo_count; n++) {
        const struct weft_pdo_plan *plan = &node->plan->pdos[n];
        if (!weft__pdo_in_image(plan))
            continue;
        *(weft_is_tpdo(plan->index) ? &node->input_count : &node->output_count) += 1;
        node->layout = hash(hash(node->layout, plan->index), plan->transmission);
        for (unsigned i = 0; i < plan->mapping_count; i++)
            node->layout = hash(node->layout, plan->mapping[i]);
    }
}

/* Returns the PDO's length in bits; `objects` are those of them that are not dummies. */
static unsigned measure(const struct weft_pdo_plan *plan, uint64_t *objects)
{
    unsigned shift = 0;
    *objects = 0;
    for (unsigned i = 0; i < plan->mapping_count; i++) {
        struct weft_mapped mapped = weft_mapped_by(plan->mapping[i]);
        if (mapped.bits && !weft__pdo_dummy_bits(mapped.index, mapped.sub))
            *objects |= weft__mask(mapped.bits) << shift;
        shift += mapped.bits;
    }
    return shift;
}

static void fill(struct image_node *node)
{
    unsigned inputs = 0;
    unsigned outputs = 0;
    for (size_t i = 0; i < node->plan->pdo_count; i++) {
        const struct weft_pdo_plan *plan = &node->plan->pdos[i];
        if (!weft__pdo_in_image(plan))
            continue;
        uint64_t objects;
        unsigned bits = measure(plan, &objects);
        uint8_t len = (uint8_t)((bits + 7) / 8);
        if (weft_is_tpdo(plan->index)) {
            struct input *input = &node->inputs[inputs];
            *input = (struct input){.node = node,
                                    .plan = plan,
                                    .cob_id = plan->cob_id,
                                    .len = len,
                                    .transmission = plan->transmission};
            input->slot = (uint16_t)(node->first_input + inputs++);
            input->spare_bits = (uint8_t)(WEFT_PDO_BITS - (bits ? bits : 1));
            weft__input_init(input);
        } else {
            struct output *output = &node->outputs[outputs];
            *output = (struct output){.node = node, .plan = plan, .len = len, .required = objects};
            node->image->outputs[node->first_output + outputs++] = output;
            weft__output_init(output);
            weft__output_join(output);
            if (plan->mentioned)
                weft__output_claim(output);
        }
    }
}

static void count_bits(struct image *image)
{
    image->input_bits = image->output_bits = 0;
    FOR_EACH_NODE (node, image) {
        for (const struct input *in = node->inputs; in < node->inputs + node->input_count; in++) {
            if (in->plan->transmission <= WEFT_PDO_SYNC_MAX)
                image->input_bits +=
                    weft__frame_bits(in->plan->cob_id & WEFT_COB_EXTENDED, in->len);
        }
        for (unsigned i = 0; i < node->output_count; i++) {
            struct output *output = &node->outputs[i];
            output->bits = (uint8_t)weft__frame_bits(output->id & WEFT_ID_EXTENDED, output->len);
            if (output == output->lead && output->kind == SYNCHRONOUS && !output->after_sync &&
                !output->unusable)
                image->output_bits += output->bits;
        }
    }
    weft__sync_replan(image);
}

bool weft__image_reserve(struct image *image, unsigned inputs, unsigned outputs)
{
    struct output **slots =
        weft_grow(image->outputs, &image->output_capacity, outputs, sizeof(struct output *));
    if (!slots)
        return false;
    image->outputs = slots;
    FOR_EACH_VIEW_OF (view, image) {
        if (!weft__view_reserve(view, inputs, outputs))
            return false;
    }
    return weft__snapshots_reserve(&image->snapshots, inputs);
}

/* Makes it if need be. NULL for lack of memory. */
static struct image_node *node_of(struct image *image, uint8_t id)
{
    struct image_node **node = &image->nodes[id];
    if (!*node && (*node = weft_alloc(sizeof **node)))
        **node = (struct image_node){.image = image, .id = id, .run = image->id};
    return *node;
}

/* Slots are never given to another layout, so an old variable cannot reach the wrong object. */
int weft__image_assign(struct image *image, const struct weft_node_plan *plan,
                       struct weft_error *error)
{
    struct image_node *node = node_of(image, plan->config->id);
    if (!node)
        return WEFT_NO_MEMORY(error);
    struct image_node next = *node;
    next.plan = plan;
    survey(&next);
    bool same = next.layout == node->layout;
    next.first_input = same ? node->first_input : image->input_slots;
    next.first_output = same ? node->first_output : image->output_slots;
    if (next.first_input + next.input_count > WEFT_MAX_PDOS ||
        next.first_output + next.output_count > WEFT_MAX_PDOS)
        return WEFT_FAIL(error, -ENOSPC,
                         "node %u: a bus can have at most %d PDOs each way, and those of earlier "
                         "mappings still count; open the master anew",
                         node->id, WEFT_MAX_PDOS);
    if (!weft__image_reserve(image, next.first_input + next.input_count,
                             next.first_output + next.output_count))
        return WEFT_NO_MEMORY(error);
    next.inputs = weft_alloc(next.input_count * sizeof *next.inputs);
    next.outputs = weft_alloc(next.output_count * sizeof *next.outputs);
    next.stops = plan->axis_count ? weft_alloc(plan->axis_count * sizeof *next.stops) : NULL;
    if (!next.inputs || !next.outputs || (plan->axis_count && !next.stops)) {
        weft_free(next.stops);
        weft_free(next.inputs);
        weft_free(next.outputs);
        return WEFT_NO_MEMORY(error);
    }
    if (!same) {
        image->input_slots += next.input_count;
        image->output_slots += next.output_count;
    }
    uint64_t key = hash(hash(next.layout, next.first_input), next.first_output);
    next.layout_key = (uint32_t)(key ^ key >> 32) | 1; /* To a view, 0 is no layout. */
    *node = next;
    fill(node);
    weft__names_add(node);
    if (!same)
        weft__outputs_void(node);
    weft__inputs_update(node);
    count_bits(image);
    return 0;
}

void weft__image_release(struct image *image, uint8_t node_id)
{
    struct image_node *node = image->nodes[node_id];
    weft__image_set_node(image, node_id, (struct node_condition){.epoch = node->condition.epoch});
    for (unsigned i = 0; i < node->output_count; i++) {
        weft__output_leave(&node->outputs[i]);
        image->outputs[node->first_output + i] = NULL;
    }
    weft_free(node->inputs);
    weft_free(node->outputs);
    weft_free(node->stops);
    node->plan = NULL;
    node->input_count = node->output_count = 0;
    node->inputs = NULL;
    node->outputs = NULL;
    count_bits(image);
}

void weft__image_set_cob_id(struct image *image, uint8_t node_id, const struct weft_pdo_plan *pdo,
                            uint32_t cob_id)
{
    struct image_node *node = image->nodes[node_id];
    for (unsigned i = 0; i < node->input_count; i++) {
        if (node->inputs[i].plan == pdo)
            node->inputs[i].cob_id = cob_id;
    }
    for (unsigned i = 0; i < node->output_count; i++) {
        struct output *output = &node->outputs[i];
        if (output->plan != pdo)
            continue;
        bool was_unusable = output->unusable;
        output->unusable = cob_id & WEFT_COB_INVALID;
        if (!output->unusable)
            output->id = weft_cob_frame_id(cob_id);
        if (output->claimed)
            weft__output_claim(output);
        if (output->unusable != was_unusable)
            count_bits(image);
    }
}

/* False if the variable cannot stand for this place too. */
static bool add_places(struct weft_var *var, const struct weft_entry *entry,
                       const struct weft_pdo_plan *plan, unsigned slot)
{
    unsigned shift = 0;
    for (unsigned i = 0; i < plan->mapping_count; i++) {
        struct weft_mapped mapped = weft_mapped_by(plan->mapping[i]);
        if (mapped.index == entry->index && mapped.sub == entry->sub && mapped.bits) {
            uint64_t mask = weft__mask(mapped.bits);
            if (var->places == WEFT_VAR_PLACES || (var->places > 0 && mask != var->mask))
                return false;
            if (var->places == 0)
                var->pdo = weft_pdo_number(plan->index);
            var->mask = mask;
            var->slot[var->places] = (uint16_t)slot;
            var->shift[var->places++] = (uint8_t)shift;
        }
        shift += mapped.bits;
    }
    return true;
}

struct lookup {
    uint8_t node_id;
    bool input;
    const char *object;
    struct weft_var *var;
    struct weft_error *error;
    bool has_bus;
};

static int find_on_strand(struct image *image, void *arg)
{
    struct lookup *lookup = arg;
    lookup->has_bus = true;
    const struct image_node *node =
        lookup->node_id <= WEFT_MAX_NODE_ID ? image->nodes[lookup->node_id] : NULL;
    if (!node || !node->plan)
        return WEFT_FAIL(lookup->error, -ENOENT, "node %u is not in the configuration",
                         lookup->node_id);
    struct weft_error *error = lookup->error;
    bool input = lookup->input;
    const struct weft_entry *entry;
    int status = weft_dict_lookup(node->plan->config->dict, lookup->object, &entry, error);
    if (status < 0)
        return status;
    struct weft_var var = {.type = entry->type,
                           .node_id = node->id,
                           .is_input = input,
                           .is_output = !input,
                           .layout = node->layout_key};
    for (unsigned i = 0; i < (input ? node->input_count : node->output_count); i++) {
        if (!add_places(&var, entry, input ? node->inputs[i].plan : node->outputs[i].plan,
                        (input ? node->first_input : node->first_output) + i))
            return WEFT_FAIL(error, -EINVAL,
                             "node %u: %04X:%02X is mapped with different lengths, or more than %d "
                             "times",
                             node->id, entry->index, entry->sub, WEFT_VAR_PLACES);
    }
    if (var.places == 0)
        return WEFT_FAIL(
            error, -ENOENT, "node %u: no %s carries %04X:%02X; add it to a `%s` mapping", node->id,
            input ? "TPDO" : "RPDO", entry->index, entry->sub, input ? "tpdo" : "rpdo");
    const struct weft_type_info *type = weft_type_info(entry->type);
    if (type->kind == WEFT_REAL && var.mask != weft__mask(type->bits))
        return WEFT_FAIL(error, -EINVAL,
                         "node %u: only a part of the real number %04X:%02X is mapped", node->id,
                         entry->index, entry->sub);
    if (type->kind == WEFT_SIGNED)
        var.sign = var.mask / 2 + 1;
    for (unsigned place = 0; !input && place < var.places; place++) {
        struct output *output = image->outputs[var.slot[place]];
        var.kinds |= output->kind | output->lead->kind; /* The lead may be released. */
        weft__output_claim(output);
    }
    *lookup->var = var;
    return 0;
}

static int find(struct weft_view *view, struct lookup lookup)
{
    *lookup.var = (struct weft_var){0};
    view->cycle->owners++; /* A lone view ends with its master, which may be closed meanwhile. */
    int status = weft__view_call(view, find_on_strand, &lookup);
    if (status == -ENOENT && !lookup.has_bus)
        weft_error_set(lookup.error, "the bus %s has been removed", view->name);
    weft__cycle_disown(view->cycle);
    return status;
}

int weft_view_input(struct weft_view *view, uint8_t node_id, const char *object,
                    struct weft_var *input, struct weft_error *error)
{
    return find(view, (struct lookup){node_id, true, object, input, error, false});
}

int weft_view_output(struct weft_view *view, uint8_t node_id, const char *object,
                     struct weft_var *output, struct weft_error *error)
{
    return find(view, (struct lookup){node_id, false, object, output, error, false});
}
