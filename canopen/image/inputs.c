/* PDOs into the process image, and the cycles that they make up. */
#include "canopen/image/state.h"
#include "canopen/wire/bytes.h"

/* How long after another producer's last SYNC the bus counts as having one. */
#define FOREIGN_SYNC_NS WEFT_SECOND

static void draft(struct image *image)
{
    if (image->snapshots.draft)
        return;
    /* Frames that have yet to be read may be older than this moment. */
    weft__snapshot_begin(&image->snapshots, image->doze.stamped ? 0 : weft__core_now(image->core));
    RELAXED_STORE(image->snapshots.draft->input_count, image->input_slots);
    weft__core_hook(image->core, HOOK_SETTLED, &image->publish);
}

void weft__inputs_publish_cycle(struct image *image)
{
    if (image->cyclic)
        weft__snapshot_end_cycle(&image->snapshots, image->tick_us);
}

static void end_cycle(struct image *image)
{
    weft__core_at(image->core, &image->patience, WEFT_NEVER);
    weft__inputs_publish_cycle(image);
    weft__views_end_cycle(image);
    weft__doze_end_cycle(image);
}

/*
 * On a bus that is not meant to have a SYNC, each change is a cycle. One that has none for now, as
 * before the first of the application's clock, shows each change to those who read.
 */
static void publish(struct hook *hook)
{
    struct image *image = WEFT_CONTAINER_OF(hook, struct image, publish);
    bool has_sync = image->sends_sync ||
                    (image->cycles && image->core->now_ns - image->sync_ns < FOREIGN_SYNC_NS);
    weft__snapshot_publish(&image->snapshots);
    if (image->cyclic && !has_sync && !weft__sync_period_us(image))
        end_cycle(image);
    else if (!has_sync || image->state == WEFT_STOPPED || (image->clock && !image->tick_us))
        weft__inputs_publish_cycle(image);
}

/* Returns whether that has ended the cycle. */
static bool stop_awaiting(struct input *input)
{
    if (!input->awaited)
        return false;
    input->awaited = false;
    input->image->awaited--;
    weft__doze_stop_awaiting(input);
    if (input->image->awaited > 0)
        return false;
    end_cycle(input->image);
    return true;
}

static void report_once(struct input *input, enum weft_event_code code, const char *fault)
{
    struct weft_event event = {
        .kind = WEFT_EVENT_BAD_PDO, .node_id = input->node->id, .pdo = input->number, .code = code};
    if (!input->reported)
        weft__image_report(input->image, event, "TPDO %u %s", input->number, fault);
    input->reported = true;
    input->timed = true;
}

static void on_deadline(struct weft_deadline *deadline)
{
    report_once(WEFT_CONTAINER_OF(deadline, struct input, deadline), WEFT_CODE_PDO_LATE,
                "missed its deadline");
}

static void note_arrival(struct input *input, int64_t arrival_ns)
{
    struct image *image = input->image;
    uint16_t deadline_ms = input->plan->master_timer_ms;
    if (deadline_ms)
        weft__core_at(image->core, &input->deadline, arrival_ns + deadline_ms * WEFT_MS);
    input->reported = false;
    input->reliable = true;
    input->last_cycle = image->cycles;
    if (input->awaited && (image->awaited == 1 || image->awaited == image->doze.cue))
        input->cues++;
    if (stop_awaiting(input))
        weft__histogram_add(&image->timing.inputs, image->core->now_ns - image->sync_ns);
}

static inline uint64_t payload_of(const struct input *input, const struct weft_frame *frame)
{
    return weft__load(frame->data, 8) & UINT64_MAX >> input->spare_bits;
}

static inline void store(struct input *input, uint64_t payload)
{
    input->image->rx_pdos++;
    weft__snapshot_set_input(&input->image->snapshots, input->slot, payload);
}

/* Kept apart, so that the usual path needs no stack frame. */
__attribute__((noinline)) static void on_unusual(struct input *input,
                                                 const struct weft_frame *frame)
{
    if (frame->len < input->len) {
        input->image->bad_pdos++;
        report_once(input, WEFT_CODE_PDO_SHORT, "is shorter than its mapping and is ignored");
        return;
    }
    uint64_t payload = payload_of(input, frame);
    if (input->node->condition.tells_life)
        input->image->owner.on_life(input->image->owner.arg, input->node->id);
    struct image *image = input->image;
    int64_t arrival_ns = image->core->now_ns;
    draft(image);
    if (image->doze.stamped)
        arrival_ns =
            weft__snapshot_advance(&image->snapshots, weft__core_arrival_ns(image->core, frame));
    store(input, payload);
    if (input->timed)
        note_arrival(input, arrival_ns);
    if (input->on_pdo)
        input->on_pdo(input->arg, input->number, payload);
}

static void on_input(struct receiver *receiver, const struct weft_frame *frame)
{
    struct input *input = WEFT_CONTAINER_OF(receiver, struct input, receiver);
    if (frame->len < input->len || input->timed || !input->image->snapshots.draft) {
        on_unusual(input, frame);
        return;
    }
    uint64_t payload = payload_of(input, frame);
    store(input, payload);
    if (input->on_pdo)
        input->on_pdo(input->arg, input->number, payload);
}

void weft__input_init(struct input *input)
{
    input->image = input->node->image;
    input->number = weft_pdo_number(input->plan->index);
    input->receiver.on_frame = on_input;
    input->deadline.on_expire = on_deadline;
    input->on_pdo = input->node->on_pdo;
    input->arg = input->node->arg;
}

void weft__image_bind(struct image *image, uint8_t node_id, pdo_callback *on_pdo, void *arg)
{
    struct image_node *node = image->nodes[node_id];
    if (!node)
        return;
    node->on_pdo = on_pdo;
    node->arg = arg;
    weft__doze_cancel(image);
    for (unsigned i = 0; i < node->input_count; i++)
        weft__input_init(&node->inputs[i]);
}

void weft__image_forget_inputs(struct image *image, uint8_t node_id)
{
    const struct image_node *node = image->nodes[node_id];
    draft(image);
    for (unsigned i = 0; i < node->input_count; i++)
        weft__snapshot_clear_input(&image->snapshots, node->inputs[i].slot);
}

int64_t weft__image_last_input_ns(const struct image *image, uint8_t node_id)
{
    const struct image_node *node = image->nodes[node_id];
    const struct input_cell *cells = weft__snapshot_newest(&image->snapshots)->inputs;
    int64_t last_ns = 0;
    for (unsigned i = 0; i < node->input_count; i++) {
        int64_t stamp_ns = cells[node->inputs[i].slot].stamp_ns;
        last_ns = stamp_ns > last_ns ? stamp_ns : last_ns;
    }
    return last_ns;
}

int64_t weft__image_input_due_ns(const struct image *image, uint8_t node_id)
{
    const struct image_node *node = image->nodes[node_id];
    const struct input_cell *cells = weft__snapshot_newest(&image->snapshots)->inputs;
    for (const struct input *in = node->inputs; in < node->inputs + node->input_count; in++) {
        if (in->transmission == 1 && weft__is_linked(&in->receiver.link) &&
            cells[in->slot].stamp_ns)
            return image->earlier_sync_ns;
    }
    return 0;
}

void weft__image_publish(struct image *image)
{
    weft__snapshot_publish(&image->snapshots);
}

void weft__inputs_update(struct image_node *node)
{
    struct image *image = node->image;
    bool listening = node->condition.heard && image->state == WEFT_OPERATIONAL;
    bool alive = node->condition.alive;
    for (unsigned i = 0; node->condition.tells_life && i < node->input_count; i++) {
        if (node->inputs[i].quiet)
            weft__doze_cancel(image);
    }
    draft(image);
    weft__snapshot_set_node(&image->snapshots, node->id,
                            (uint64_t)node->layout_key << NODE_LAYOUT_SHIFT |
                                node->boot << NODE_BOOT_SHIFT | alive);
    for (unsigned i = 0; i < node->input_count; i++) {
        struct input *input = &node->inputs[i];
        input->timed = input->plan->master_timer_ms || input->reported ||
                       node->condition.tells_life || image->doze.stamped ||
                       (image->cyclic && weft__pdo_is_cyclic(input->transmission));
        if (listening && !(input->cob_id & WEFT_COB_INVALID))
            weft__core_listen(image->core, &input->receiver, weft_cob_frame_id(input->cob_id));
        else
            weft__core_unlisten(image->core, &input->receiver);
        if (!listening || !alive) {
            weft__core_at(image->core, &input->deadline, WEFT_NEVER);
            input->last_cycle = 0;
            input->reliable = false;
            stop_awaiting(input);
        }
    }
}

/* When a PDO of every n-th SYNC is due is known only once it has come. */
static bool is_due(const struct input *input)
{
    unsigned every = input->transmission;
    return weft__is_linked(&input->receiver.link) && input->node->condition.alive &&
           (every == 1 ||
            (input->last_cycle && (input->image->cycles - input->last_cycle) % every == 0));
}

/* A node that has died or is slow to start must not hold up every cycle until the next SYNC. */
void weft__inputs_begin_cycle(struct image *image)
{
    if (image->core->quiet.set && !image->had_views)
        weft__inputs_tell_cycles(image); /* For the sake of dozing. */
    if (!image->cyclic)
        return;
    bool doubtful = false;
    FOR_EACH_NODE (node, image) {
        for (struct input *input = node->inputs; input < node->inputs + node->input_count;
             input++) {
            if (!weft__pdo_is_cyclic(input->transmission))
                continue;
            input->timed = true;
            input->awaited = is_due(input);
            image->awaited += input->awaited;
            doubtful |= input->awaited && !input->reliable;
        }
    }
    if (image->awaited == 0)
        end_cycle(image);
    else if (doubtful)
        weft__core_at(image->core, &image->patience, weft__sync_patience_ns(image));
    weft__doze_begin_cycle(image);
}

static void give_up(struct image *image, bool on_all)
{
    FOR_EACH_NODE (node, image) {
        for (struct input *input = node->inputs; input < node->inputs + node->input_count;
             input++) {
            if (!input->awaited || (input->reliable && !on_all))
                continue;
            input->reliable = false;
            image->timing.incomplete_cycles += stop_awaiting(input);
        }
    }
}

static void on_patience(struct weft_deadline *patience)
{
    give_up(WEFT_CONTAINER_OF(patience, struct image, patience), false);
}

void weft__inputs_abandon_cycle(struct image *image)
{
    if (image->awaited > 0)
        give_up(image, true);
}

void weft__inputs_tell_cycles(struct image *image)
{
    if (image->cyclic)
        return;
    image->cyclic = true;
    weft__inputs_publish_cycle(image);
}

void weft__inputs_init(struct image *image)
{
    image->publish.call = publish;
    image->patience.on_expire = on_patience;
}
