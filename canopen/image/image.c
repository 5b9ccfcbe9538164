/* The life of a process image, and what its master tells it. */
#include <limits.h>

#include "canopen/image/state.h"

static void free_image(struct image *image)
{
    for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++)
        weft_free(image->nodes[id]);
    weft__snapshots_release(&image->snapshots);
    weft_free(image->outputs);
    weft_free(image);
}

/* A view's poke may still be among the core's posted tasks. */
static void release(struct hook *hook)
{
    struct image *image = WEFT_CONTAINER_OF(hook, struct image, release);
    weft__core_drain(image->core);
    weft__core_unhook(&image->publish);
    free_image(image);
}

/*
 * No SYNC follows a shutdown of the loop, so the axes get one quick stop. The nodes go on watching
 * the master's heartbeat, since nothing can tell whether that has arrived.
 */
static void on_loop_shutdown(struct hook *hook)
{
    struct image *image = WEFT_CONTAINER_OF(hook, struct image, loop_shutdown);
    weft__image_disable_axes(image);
    weft__image_finish(image);
}

atomic_uint_least64_t weft__image_numbers;

unsigned weft__image_number(void)
{
    return (unsigned)(weft__image_numbers++ % INT_MAX) + 1;
}

struct image *weft__image_open(struct weft_core *core, const struct weft_master_config *config,
                               const struct image_owner *owner)
{
    struct image *image = weft_alloc(sizeof *image);
    if (!image)
        return NULL;
    image->core = core;
    image->config = config;
    image->owner = *owner;
    image->id = weft__image_number();
    image->state = WEFT_BOOT_UP;
    image->release.call = release;
    if (!weft__image_reserve(image, 1, 1)) {
        free_image(image);
        return NULL;
    }
    weft__sync_init(image);
    weft__inputs_init(image);
    weft__views_init(image);
    weft__doze_init(image);
    image->loop_shutdown.call = on_loop_shutdown;
    weft__core_hook(core, HOOK_SHUTDOWN, &image->loop_shutdown);
    return image;
}

void weft__image_close(struct image *image)
{
    if (!image)
        return;
    weft__image_drop_views(image);
    FOR_EACH_NODE (node, image)
        weft__image_release(image, node->id);
    weft__core_hook(image->core, HOOK_SETTLED, &image->release);
}

void weft__image_set_node(struct image *image, uint8_t node_id, struct node_condition condition)
{
    struct image_node *node = image->nodes[node_id];
    bool booted = condition.epoch != node->condition.epoch;
    bool restarted = booted && node->boot;
    if (booted)
        node->boot = restarted ? weft__image_number() : image->id;
    node->condition = condition;
    weft__outputs_update(node, restarted);
    weft__inputs_update(node);
}

static bool is_silent(enum weft_nmt_state state)
{
    return state == WEFT_BOOT_UP || state == WEFT_STOPPED;
}

void weft__image_set_state(struct image *image, enum weft_nmt_state state)
{
    bool was_silent = is_silent(image->state);
    image->state = state;
    FOR_EACH_NODE (node, image)
        weft__image_set_node(image, node->id, node->condition);
    if (is_silent(state) != was_silent)
        weft__sync_restart(image);
}

/* Synchronous outputs take effect at the SYNC that follows them, so it must not overtake them. */
void weft__image_finish(struct image *image)
{
    if (image->finished)
        return;
    weft__commits_take_last(image);
    if (weft__outputs_finish(image) && image->sends_sync)
        weft__sync_producer_send(&image->producer, 0, OUTPUT_LIFETIME_MS);
    image->finished = true;
    weft__core_unhook(&image->loop_shutdown);
    image->stopping = false;
    weft__core_at(image->core, &image->stop_time, WEFT_NEVER);
    weft__image_end_supervision(image);
    weft__image_set_state(image, WEFT_STOPPED);
    weft__core_unlisten(image->core, &image->sync);
    weft__doze_finish(image);
}

struct image_counts weft__image_counts(const struct image *image)
{
    return (struct image_counts){image->cycles, image->rx_pdos, image->tx_pdos, image->bad_pdos};
}

void weft__image_timing(struct image *image, struct weft_timing *timing)
{
    weft__inputs_tell_cycles(image);
    weft__timing_read(&image->timing, timing);
}

bool weft__image_has_outputs(const struct image *image, uint8_t node_id)
{
    const struct image_node *node = image->nodes[node_id];
    for (unsigned i = 0; node && i < node->output_count; i++) {
        if (!node->outputs[i].unusable)
            return true;
    }
    return false;
}
