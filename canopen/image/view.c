/* The variables of a view, as its control thread gets and sets them. */
#include "canopen/image/view.h"

#include <errno.h>
#include <string.h>

static uint64_t node_word(const struct weft_view *view, uint8_t node_id)
{
    return node_id <= WEFT_MAX_NODE_ID ? RELAXED_LOAD(view->snapshot.nodes[node_id]) : 0;
}

/* Whether it is an input, and the snapshot has its node laid out as at the look-up. */
static inline bool is_in_snapshot(const struct weft_view *view, const struct weft_var *var)
{
    return var->is_input &&
           RELAXED_LOAD(view->snapshot.nodes[var->node_id]) >> NODE_LAYOUT_SHIFT == var->layout;
}

static int64_t stamp_at(const struct weft_view *view, const struct weft_var *input, unsigned place)
{
    return RELAXED_LOAD(view->snapshot.inputs[input->slot[place]].stamp_ns);
}

/* An object that several PDOs carry has the value that came last. */
static inline unsigned newest_place(const struct weft_view *view, const struct weft_var *input)
{
    unsigned newest = 0;
    for (unsigned place = 1; place < input->places; place++) {
        if (stamp_at(view, input, place) > stamp_at(view, input, newest))
            newest = place;
    }
    return newest;
}

static int64_t stamp_of(const struct weft_view *view, const struct weft_var *var)
{
    return is_in_snapshot(view, var) ? stamp_at(view, var, newest_place(view, var)) : 0;
}

static inline uint64_t get_raw(const struct weft_view *view, const struct weft_var *var)
{
    uint64_t bits = 0;
    if (is_in_snapshot(view, var)) {
        unsigned place = newest_place(view, var);
        bits = RELAXED_LOAD(view->snapshot.inputs[var->slot[place]].payload) >> var->shift[place];
    } else if (var->is_output && view->layouts[var->node_id] == var->layout) {
        bits = view->staged.outputs[var->slot[0]].payload >> var->shift[0];
    }
    return ((bits & var->mask) ^ var->sign) - var->sign;
}

static bool is_real(const struct weft_var *var)
{
    return var->type == WEFT_R32 || var->type == WEFT_R64;
}

int64_t weft_view_get(const struct weft_view *view, const struct weft_var *input)
{
    uint64_t raw = get_raw(view, input);
    return is_real(input) ? weft_raw_to_int(input->type, raw) : (int64_t)raw;
}

double weft_view_get_real(const struct weft_view *view, const struct weft_var *input)
{
    uint64_t raw = get_raw(view, input);
    if (is_real(input))
        return weft_raw_to_real(input->type, raw);
    return input->sign ? (double)(int64_t)raw : (double)raw;
}

bool weft_view_fresh(const struct weft_view *view, const struct weft_var *input)
{
    return stamp_of(view, input) > view->previous_ns;
}

bool weft__view_has(const struct weft_view *view, const struct weft_var *input)
{
    return stamp_of(view, input) > 0;
}

int64_t weft_view_age_ns(const struct weft_view *view, const struct weft_var *input)
{
    int64_t stamp_ns = stamp_of(view, input);
    if (stamp_ns == 0)
        return WEFT_NEVER;
    int64_t now_ns = weft__cycle_now(view->cycle);
    return now_ns > stamp_ns ? now_ns - stamp_ns : 0;
}

bool weft_view_alive(const struct weft_view *view, uint8_t node_id)
{
    return node_word(view, node_id) & NODE_ALIVE;
}

/* Keeps of a PDO's staged values only those that were set after the snapshot, or none. */
static void forget_staged(struct weft_view *view, unsigned slot, bool keep_recent)
{
    if (!keep_recent || view->recent[slot].snapshot != view->snapshots)
        view->recent[slot].mask = 0;
    struct output_cell *cell = &view->staged.outputs[slot];
    cell->mask &= view->recent[slot].mask;
    cell->payload &= cell->mask;
}

/* The image's name is read first, so a commit that has it has that image's terms for every node. */
void weft__view_begin(struct weft_view *view)
{
    struct commit *staged = &view->staged;
    unsigned version = view->terms_version;
    view->begun = true;
    if (version == view->terms_seen)
        return;
    view->terms_seen = version;
    staged->image_id = view->image_id;
    bool is_void[WEFT_MAX_NODE_ID + 1] = {false};
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        uint64_t terms = view->terms[id];
        is_void[id] = (unsigned)terms != staged->runs[id];
        staged->runs[id] = (unsigned)terms;
        view->layouts[id] = (uint32_t)(terms >> NODE_LAYOUT_SHIFT);
    }
    for (unsigned slot = 0; slot < staged->output_count; slot++) {
        if (is_void[view->recent[slot].node_id])
            forget_staged(view, slot, false);
    }
    weft__view_move(view);
}

/* The node may have been added, and the variable looked up, since this commit was begun. */
static bool reaches_its_node(struct weft_view *view, const struct weft_var *output)
{
    if (!view->begun || view->layouts[output->node_id] != output->layout)
        weft__view_begin(view);
    return view->layouts[output->node_id] == output->layout;
}

static void note_recent(struct weft_view *view, unsigned slot, uint64_t mask, uint8_t node_id)
{
    bool same = view->recent[slot].snapshot == view->snapshots;
    view->recent[slot].mask = mask | (same ? view->recent[slot].mask : 0);
    view->recent[slot].snapshot = view->snapshots;
    view->recent[slot].node_id = node_id;
}

static int stage(struct weft_view *view, const struct weft_var *output, uint64_t raw)
{
    struct commit *staged = &view->staged;
    if (!output->is_output)
        return -EINVAL;
    if (!reaches_its_node(view, output))
        return -ESTALE;
    for (unsigned place = 0; place < output->places; place++) {
        struct output_cell *cell = &staged->outputs[output->slot[place]];
        uint64_t mask = output->mask << output->shift[place];
        cell->payload = (cell->payload & ~mask) | (raw << output->shift[place] & mask);
        cell->mask |= mask;
        cell->serial = staged->serial;
        note_recent(view, output->slot[place], mask, output->node_id);
        if (output->slot[place] >= staged->output_count)
            staged->output_count = output->slot[place] + 1U;
    }
    view->staged_kinds |= output->kinds;
    return 0;
}

static int stage_integer(struct weft_view *view, const struct weft_var *output, int64_t value)
{
    if (output->is_output && ((uint64_t)value + output->sign) & ~output->mask)
        return -ERANGE;
    return stage(view, output, (uint64_t)value);
}

int weft_view_set_real(struct weft_view *view, const struct weft_var *output, double value)
{
    uint64_t raw;
    int status = output->is_output ? weft_raw_from_real(output->type, value, &raw) : -EINVAL;
    if (status < 0)
        return status;
    return is_real(output) ? stage(view, output, raw)
                           : stage_integer(view, output, weft_raw_to_int(output->type, raw));
}

int weft_view_set(struct weft_view *view, const struct weft_var *output, int64_t value)
{
    return is_real(output) ? weft_view_set_real(view, output, (double)value)
                           : stage_integer(view, output, value);
}

static unsigned boot_of(const struct weft_view *view, uint8_t node_id)
{
    return (uint32_t)node_word(view, node_id) >> NODE_BOOT_SHIFT;
}

bool weft_view_restarted(const struct weft_view *view, uint8_t node_id)
{
    unsigned boot = boot_of(view, node_id);
    return boot > 0 && boot != view->staged.acknowledged[node_id];
}

static void forget_node(struct weft_view *view, uint8_t node_id)
{
    for (unsigned slot = 0; slot < view->staged.output_count; slot++) {
        if (view->recent[slot].node_id == node_id)
            forget_staged(view, slot, true);
    }
}

void weft_view_acknowledge(struct weft_view *view, uint8_t node_id)
{
    if (!weft_view_restarted(view, node_id))
        return;
    view->staged.acknowledged[node_id] = boot_of(view, node_id);
    forget_node(view, node_id);
}

void weft__view_set_for_axis(struct weft_view *view, const struct weft_var *output, int64_t value)
{
    if (weft_view_set(view, output, value) < 0)
        return;
    for (unsigned place = 0; place < output->places; place++)
        view->staged.outputs[output->slot[place]].axis_bits |= output->mask << output->shift[place];
}

void weft__view_acknowledge_for_axes(struct weft_view *view, uint8_t node_id)
{
    if (!weft_view_restarted(view, node_id) ||
        weft__view_known_boot(view, node_id) == boot_of(view, node_id))
        return;
    weft_view_acknowledge(view, node_id);
    view->staged.acknowledged[node_id] |= FOR_AXES_ONLY;
}

void weft__view_forget_held(struct weft_view *view, uint8_t node_id)
{
    if (view->staged.acknowledged[node_id] & FOR_AXES_ONLY)
        forget_node(view, node_id);
}
