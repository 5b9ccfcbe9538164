/* The timing and the PDOs of a process image, copied for somebody who only looks on. */
#include "canopen/image/state.h"

void weft__image_peek_timing(const struct image *image, struct weft_timing *timing)
{
    weft__timing_read(&image->timing, timing);
}

static void append(struct pdo_list *list, struct weft_pdo_status pdo)
{
    if (list->count < list->capacity)
        list->pdos[list->count] = pdo;
    list->count++;
}

void weft__image_list_pdos(const struct image *image, struct pdo_list *list)
{
    const struct edition *latest = &image->snapshots.latest;
    const struct input_cell *cells = latest->copies[RELAXED_LOAD(latest->published) % 2].inputs;
    FOR_EACH_NODE (node, image) {
        for (unsigned i = 0; i < node->output_count; i++) {
            const struct output *output = &node->outputs[i];
            append(list, (struct weft_pdo_status){output->payload, output->set, 0,
                                                  output->plan->index, node->id});
        }
        for (unsigned i = 0; i < node->input_count; i++) {
            const struct input_cell *cell = &cells[node->first_input + i];
            int64_t stamp_ns = RELAXED_LOAD(cell->stamp_ns);
            uint16_t index = (uint16_t)(WEFT_INDEX_TPDO + node->inputs[i].number - 1);
            append(list,
                   (struct weft_pdo_status){RELAXED_LOAD(cell->payload), stamp_ns ? UINT64_MAX : 0,
                                            stamp_ns, index, node->id});
        }
    }
}
