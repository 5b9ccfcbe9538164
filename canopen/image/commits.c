/* Takes the views' commits into the outputs: event-driven ones at once, others for a SYNC. */
#include "canopen/image/state.h"

/* The bits of a cell that may be taken into its output. */
static uint64_t current_bits(const struct commit *commit, const struct output_cell *cell,
                             struct output *output)
{
    const struct image_node *node = output->node;
    if (output->seized || (output->drives_axis && node->image->unsupervised))
        return 0;
    uint64_t bits = cell->mask;
    unsigned acknowledged = commit->acknowledged[node->id];
    if (acknowledged != weft__node_boot(node)) {
        bits &= acknowledged == (weft__node_boot(node) | FOR_AXES_ONLY) ? cell->axis_bits : 0;
        if (!bits && !output->set)
            weft__output_hold(output, WEFT_CODE_UNACKNOWLEDGED);
    }
    return commit->runs[node->id] == node->run ? bits : 0;
}

/* A view that has been with an earlier image of its bus may have more slots than this one. */
static unsigned slots_of(const struct commit *commit, const struct image *image)
{
    if (commit->image_id != image->id)
        return 0;
    return commit->output_count < image->output_slots ? commit->output_count : image->output_slots;
}

/* Merging a commit again changes nothing, but for the outputs that it settles. */
static void merge(struct weft_view *view, const struct commit *commit, unsigned kind)
{
    struct image *image = view->image;
    uint64_t *merged = &view->merged[kind - 1];
    unsigned slots = image->stalled ? 0 : slots_of(commit, image);
    for (unsigned slot = 0; slot < slots; slot++) {
        const struct output_cell *cell = &commit->outputs[slot];
        struct output *output = image->outputs[slot];
        if (!cell->mask || !output || output->lead->kind != kind)
            continue;
        uint64_t bits = current_bits(commit, cell, output);
        if (!bits)
            continue;
        if (!output->claimed) /* Its variables are from before its node or bus was added again. */
            weft__output_claim(output);
        output->lead->timing.pending |= cell->serial > *merged || (bits & ~output->set);
        output->payload = (output->payload & ~bits) | (cell->payload & bits);
        output->set |= bits;
        output->settled |= bits;
        output->withdrawn &= ~bits;
        if (commit->acknowledged[output->node->id] & FOR_AXES_ONLY)
            weft__output_fill(output, ~cell->axis_bits);
    }
    *merged = commit->serial;
}

/* Returns whether there were any. */
static bool merge_events(struct weft_view *view)
{
    if (!(view->committed_kinds & EVENT_DRIVEN))
        return false;
    const struct commit *commit = weft__gate_newest(view);
    if (commit->serial == view->merged[EVENT_DRIVEN - 1])
        return false;
    merge(view, commit, EVENT_DRIVEN);
    return true;
}

static bool is_unsettled(const struct weft_view *view)
{
    return !view->settled && view->committed_kinds & SYNCHRONOUS;
}

/* Merges the commit for the next SYNC, if that is known by now. Returns whether it was. */
static bool settle(struct weft_view *view, bool cut_off)
{
    const struct image *image = view->image;
    if (image->cut_off || !is_unsettled(view))
        return false;
    bool in_step = view->owed_us != WEFT_NEVER;
    if (in_step && cut_off)
        weft__gate_seal(view->cycle, image->next_us);
    const struct commit *commit = in_step   ? weft__gate_chosen(view, image->next_us)
                                  : cut_off ? weft__gate_newest(view)
                                            : NULL;
    if (commit)
        merge(view, commit, SYNCHRONOUS);
    view->settled = commit != NULL;
    return view->settled;
}

static bool awaits_its_sync(struct weft_view *view)
{
    return view->owed_us != WEFT_NEVER && view->committed_kinds & SYNCHRONOUS &&
           weft__gate_newest(view)->serial != view->merged[SYNCHRONOUS - 1];
}

/* The outputs of a closed view go out once more, and then no longer. Its axes are disabled. */
static void retire(struct weft_view *view)
{
    struct image *image = view->image;
    const struct commit *commit = weft__gate_newest(view);
    merge(view, commit, SYNCHRONOUS);
    for (unsigned slot = 0; slot < slots_of(commit, image); slot++) {
        struct output *output = image->outputs[slot];
        if (output && output->drives_axis && commit->outputs[slot].mask && view->cycle->client)
            weft__stops_seize(output->node, true);
        if (output)
            weft__output_withdraw(output, commit->outputs[slot].mask);
    }
    weft__view_detach(view);
    weft__view_let_go(view);
}

static void take(struct image *image, bool cut_off)
{
    bool settled = false;
    bool unsettled = false;
    bool events = false;
    FOR_EACH_VIEW_OF (view, image) {
        events |= merge_events(view);
        settled |= settle(view, cut_off);
        if (view->closing && !awaits_its_sync(view)) {
            weft__outputs_send_events(image);
            retire(view);
            image->unsent = true;
        } else {
            unsettled |= is_unsettled(view);
        }
    }
    if (!image->cut_off && (settled || cut_off))
        image->unsent = weft__outputs_before_sync(image, cut_off);
    if (events) /* They go second, since the cut-off leaves no time for them. */
        weft__outputs_send_events(image);
    image->cut_off |= cut_off;
    bool waiting = !image->cut_off && (unsettled || image->unsent);
    if (!waiting && &image->cutoff == image->core->deadlines.root)
        image->core->timer_is_idle = true;
    weft__core_at(image->core, &image->cutoff, waiting ? image->cutoff_ns : WEFT_NEVER);
}

void weft__commits_take(struct image *image)
{
    take(image, false);
}

void weft__commits_cut_off(struct image *image)
{
    if (image->had_views)
        take(image, true);
}

void weft__commits_reopen(struct image *image)
{
    image->cut_off = false;
    FOR_EACH_VIEW_OF (view, image)
        view->settled = false;
    if (image->had_views)
        take(image, false);
}

void weft__commits_take_last(struct image *image)
{
    FOR_EACH_VIEW_OF (view, image) {
        merge_events(view);
        merge(view, weft__gate_newest(view), SYNCHRONOUS);
    }
}
