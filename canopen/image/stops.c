/*
 * Stops the axes when no control thread can: after a stall, and when their cycle or the master
 * closes. The image seizes their RPDOs as they are, puts in a quick stop and neutral targets, and
 * keeps sending them, with SYNC, until the statuswords say that the axes stand.
 */
#include "canopen/config/planner.h"
#include "canopen/image/state.h"
#include "canopen/wire/bytes.h"

/* A shutdown leaves some of WEFT_SHUTDOWN_MS for what follows. */
enum { STOP_MS = 2000, SHUTDOWN_STOP_MS = 1800 };
/* Until then a statusword may be older than the last command of the control thread. */
enum { SETTLING_CYCLES = 3 };

#define FOR_EACH_OUTPUT_OF(output, node)                                                           \
    for (struct output * (output) = (node)->outputs;                                               \
         (output) < (node)->outputs + (node)->output_count; (output)++)

/* The bits of a PDO that hold an object of an axis, or 0. */
static uint64_t bits_of(const struct weft_pdo_plan *pdo, const struct weft_axis_plan *axis,
                        unsigned index)
{
    unsigned shift = 0;
    for (unsigned i = 0; i < pdo->mapping_count; i++) {
        struct weft_mapped mapped = weft_mapped_by(pdo->mapping[i]);
        if (mapped.index == weft__drive_index(index, axis->config->channel) && mapped.bits)
            return weft__mask(mapped.bits) << shift;
        shift += mapped.bits;
    }
    return 0;
}

static uint64_t neutral_bits_of(const struct weft_pdo_plan *pdo, const struct weft_axis_plan *axis)
{
    return bits_of(pdo, axis, WEFT_402_TARGET_VELOCITY) | bits_of(pdo, axis, WEFT_402_VL_TARGET) |
           bits_of(pdo, axis, WEFT_402_TARGET_TORQUE);
}

bool weft__output_drives_axis(const struct output *output)
{
    const struct weft_node_plan *plan = output->node->plan;
    for (size_t i = 0; i < plan->axis_count; i++) {
        if (bits_of(output->plan, &plan->axes[i], WEFT_402_CONTROLWORD) ||
            neutral_bits_of(output->plan, &plan->axes[i]))
            return true;
    }
    return false;
}

static uint32_t extract(uint64_t payload, uint64_t bits)
{
    return (uint32_t)((payload & bits) >> __builtin_ctzll(bits));
}

/* The value that came last. False if none has. */
static bool read_input(const struct image_node *node, const struct weft_axis_plan *axis,
                       unsigned index, uint32_t *value)
{
    const struct snapshot *latest = weft__snapshot_newest(&node->image->snapshots);
    int64_t newest_ns = 0;
    *value = 0;
    for (const struct input *input = node->inputs; input < node->inputs + node->input_count;
         input++) {
        const struct input_cell *cell = &latest->inputs[input->slot];
        uint64_t bits = bits_of(input->plan, axis, index);
        if (bits && cell->stamp_ns > newest_ns) {
            newest_ns = cell->stamp_ns;
            *value = extract(cell->payload, bits);
        }
    }
    return newest_ns > 0;
}

/* The controlword that the axis is being sent, or -1. */
static int control_of(const struct image_node *node, const struct weft_axis_plan *axis)
{
    FOR_EACH_OUTPUT_OF (output, node) {
        uint64_t bits = bits_of(output->plan, axis, WEFT_402_CONTROLWORD);
        if (bits && output->set == output->required)
            return (int)extract(output->payload, bits);
    }
    return -1;
}

/* Whether the axis is being commanded to Operation enabled. */
static bool is_enabled(const struct image *image, uint8_t node_id, size_t axis)
{
    const struct image_node *node = image->nodes[node_id];
    int control = control_of(node, &node->plan->axes[axis]);
    return control >= 0 && (control & WEFT_CONTROL_ENABLE) == WEFT_CONTROL_ENABLE;
}

static void command(struct image_node *node, const struct weft_axis_plan *axis, uint16_t control)
{
    FOR_EACH_OUTPUT_OF (output, node) {
        uint64_t bits = bits_of(output->plan, axis, WEFT_402_CONTROLWORD);
        if (!output->seized)
            continue;
        output->payload &= ~(bits | neutral_bits_of(output->plan, axis));
        output->payload |= bits ? (uint64_t)control << __builtin_ctzll(bits) & bits : 0;
        output->lead->timing.pending = true;
    }
}

/* Commands the next step of one axis. Returns whether it has got where it should. */
static bool lead_axis(struct image_node *node, size_t number)
{
    const struct weft_axis_plan *axis = &node->plan->axes[number];
    struct axis_stop *stop = &node->stops[number];
    uint32_t status, position;
    if (control_of(node, axis) < 0)
        return true;
    read_input(node, axis, WEFT_402_STATUSWORD, &status);
    bool located = read_input(node, axis, WEFT_402_POSITION, &position);
    if (node->stop_cycles > 0)
        weft__travel_note(&stop->travel, (int32_t)(position - stop->position));
    stop->position = position;
    enum weft_402_state state = weft_402_state_of((uint16_t)status);
    bool stands = state == WEFT_402_QUICK_STOP
                      ? weft__drive_stands((uint16_t)status, located ? &stop->travel : NULL)
                      : !weft__drive_is_powered(state);
    bool disables = node->disables && stands;
    command(node, axis, disables ? WEFT_CONTROL_DISABLE_VOLTAGE : WEFT_CONTROL_QUICK_STOP);
    return stands && !(node->disables && state != WEFT_402_DISABLED && state != WEFT_402_FAULT &&
                       state != WEFT_402_NOT_READY);
}

static bool lead_node(struct image_node *node)
{
    bool done = true;
    for (size_t i = 0; i < node->plan->axis_count; i++)
        done &= lead_axis(node, i);
    return done;
}

void weft__stops_drop(struct image_node *node)
{
    node->stopping = false;
    FOR_EACH_OUTPUT_OF (output, node)
        output->seized = false;
}

static void release(struct image_node *node)
{
    weft__stops_drop(node);
    weft__outputs_void(node);
}

static void end(struct image *image)
{
    FOR_EACH_NODE (node, image) {
        if (node->stopping && !image->unsupervised)
            release(node);
    }
    image->stopping = false;
    weft__core_at(image->core, &image->stop_time, WEFT_NEVER);
    if (image->lent_clock)
        weft__sync_set_clock(image, image->lent_clock);
    image->lent_clock = NULL;
    image->owner.on_stopped(image->owner.arg);
}

static void on_stop_time(struct weft_deadline *deadline)
{
    struct image *image = WEFT_CONTAINER_OF(deadline, struct image, stop_time);
    FOR_EACH_NODE (node, image) {
        if (node->stopping && !node->stands)
            weft__image_report(image,
                               (struct weft_event){WEFT_EVENT_WARNING, .node_id = node->id,
                                                   .code = WEFT_CODE_NOT_STOPPED},
                               "an axis has not reported the end of its quick stop in time");
    }
    end(image);
}

/* The end comes by the deadline, since it may start or stop SYNC. */
void weft__stops_cycle(struct image *image)
{
    bool done = true;
    FOR_EACH_NODE (node, image) {
        if (!node->stopping)
            continue;
        node->stop_cycles++;
        node->stands = lead_node(node) && node->stop_cycles >= SETTLING_CYCLES;
        done &= node->stands;
    }
    weft__outputs_send_events(image);
    if (done)
        weft__core_at(image->core, &image->stop_time, image->core->now_ns);
}

void weft__stops_seize(struct image_node *node, bool disables)
{
    struct image *image = node->image;
    if (!node->running || !node->plan->axis_count)
        return;
    bool was_stopping = node->stopping;
    bool enabled = false;
    for (size_t i = 0; i < node->plan->axis_count; i++)
        enabled |= is_enabled(image, node->id, i);
    FOR_EACH_OUTPUT_OF (output, node)
        output->seized = output->drives_axis && output->set == output->required;
    node->disables = disables || (was_stopping && node->disables);
    node->stopping = true;
    if (was_stopping)
        return;
    node->stop_cycles = 0;
    node->stands = false;
    memset(node->stops, 0, node->plan->axis_count * sizeof *node->stops);
    if (lead_node(node) && !enabled) {
        weft__stops_drop(node);
        return;
    }
    image->stopping = true;
    image->stop_time.on_expire = on_stop_time;
    weft__core_at(image->core, &image->stop_time,
                  weft__core_now(image->core) +
                      (image->unsupervised ? SHUTDOWN_STOP_MS : STOP_MS) * WEFT_MS);
}

/* An application's clock has stopped with its thread, so the bus's timer stands in for it. */
void weft__stops_begin(struct image *image, bool disables)
{
    FOR_EACH_NODE (node, image)
        weft__stops_seize(node, disables);
    if (!image->stopping)
        return;
    weft__outputs_send_events(image);
    if (image->clock) {
        image->lent_clock = image->clock;
        weft__sync_set_clock(image, NULL);
    }
}

void weft__image_disable_axes(struct image *image)
{
    FOR_EACH_NODE (node, image) {
        if (node->plan->axis_count) {
            weft__commits_take_last(image);
            break;
        }
    }
    weft__image_end_supervision(image);
    weft__stops_begin(image, true);
}

bool weft__image_is_stopping(const struct image *image, uint8_t node_id)
{
    const struct image_node *node = image->nodes[node_id];
    return image->stopping && (node_id == WEFT_ALL_NODES || (node && node->stopping));
}
