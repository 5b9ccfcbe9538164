/* The RPDOs of the nodes. Whatever decides that an output may leave is in this file. */
#include "canopen/config/planner.h"
#include "canopen/image/state.h"
#include "canopen/wire/bytes.h"

/* Runs over the outputs of one kind that send a frame, and may have a value for it. */
#define FOR_EACH_OUTPUT(output, image, of_kind)                                                    \
    for (struct output **slot = (image)->outputs, *(output);                                       \
         slot < (image)->outputs + (image)->output_slots; slot++)                                  \
        if (((output) = *slot) && (output)->kind & (of_kind) && has_frame(output))

/* Runs over an output that sends a frame, and the others that share that. */
#define FOR_EACH_PART(part, lead)                                                                  \
    for (struct output * (part) = (lead); (part); (part) = (part)->sharer)

static bool has_frame(struct output *output)
{
    FOR_EACH_PART (part, output == output->lead ? output : NULL) {
        if (part->set)
            return true;
    }
    return false;
}

/* A frame reaches every node that shares its identifier, so each of them must be ready for it. */
static bool may_leave(struct output *output)
{
    FOR_EACH_PART (part, output) {
        if (!part->set || part->set != part->required || part->unusable || !part->node->running ||
            (part != output && weft__output_conflicts(part)))
            return false;
    }
    return !output->node->image->stalled || output->seized;
}

static bool is_settled(struct output *output)
{
    FOR_EACH_PART (part, output) {
        if (part->set & ~part->settled)
            return false;
    }
    return true;
}

static void send(struct output *output, uint16_t lifetime_ms, int64_t now_ns)
{
    struct image *image = output->node->image;
    int64_t expiry_ns = now_ns + lifetime_ms * WEFT_MS;
    uint64_t payload = 0;
    FOR_EACH_PART (part, output) {
        payload |= part->payload;
        if (part->node->lapse_ns < expiry_ns)
            part->node->lapse_ns = expiry_ns;
    }
    struct weft_frame *frame = weft__core_frame(image->core, output->id, output->len, 0);
    frame->lifetime_ms = lifetime_ms;
    weft__store(frame->data, 8, payload);
    output->timing.pending = false;
    image->tx_pdos++;
    int64_t begin_ns = image->busy_ns > now_ns ? image->busy_ns : now_ns;
    int64_t end_ns = begin_ns + output->bits * image->bit_ns;
    image->busy_ns = end_ns < expiry_ns ? end_ns : expiry_ns;
}

int64_t weft__image_linger_ns(const struct image *image, uint8_t node_id)
{
    const struct image_node *node = image->nodes[node_id];
    int64_t left_ns = node ? node->lapse_ns - weft__core_now(image->core) : 0;
    return left_ns > 0 ? left_ns : 0;
}

static struct weft_mapped first_unset(const struct output *output)
{
    unsigned unset = (unsigned)__builtin_ctzll(output->required & ~output->set);
    const uint32_t *entry = output->plan->mapping;
    for (unsigned end = weft_mapped_by(*entry).bits; end <= unset;)
        end += weft_mapped_by(*++entry).bits;
    return weft_mapped_by(*entry);
}

static uint64_t value_after_boot(const struct weft_node_config *node, struct weft_mapped object)
{
    const struct weft_write *write = weft__plan_write(node, object.index, object.sub);
    if (write && write->size && write->size <= sizeof(uint64_t))
        return weft__load(write->data, write->size);
    const struct weft_entry *entry = weft_dict_find(node->dict, object.index, object.sub);
    return entry ? weft_constant_raw(&entry->initial, node->id) : 0;
}

void weft__output_fill(struct output *output, uint64_t bits)
{
    bits &= output->required & ~output->set;
    unsigned shift = 0;
    for (unsigned i = 0; bits && i < output->plan->mapping_count && shift < 64; i++) {
        struct weft_mapped object = weft_mapped_by(output->plan->mapping[i]);
        uint64_t mask = object.bits ? weft__mask(object.bits) << shift & bits : 0;
        uint64_t value = mask ? value_after_boot(output->node->plan->config, object) : 0;
        output->payload = (output->payload & ~mask) | (value << shift & mask);
        shift += object.bits;
    }
    output->set |= bits;
}

void weft__output_hold(struct output *output, enum weft_event_code why)
{
    if (output->held == why)
        return;
    output->held = why;
    struct image *image = output->node->image;
    struct weft_event event = {.kind = WEFT_EVENT_HELD,
                               .node_id = output->node->id,
                               .pdo = weft_pdo_number(output->plan->index),
                               .code = why};
    if (why == WEFT_CODE_UNSET)
        weft__image_report(image, event, "RPDO %u is held back until %04X:%02X has been set",
                           event.pdo, first_unset(output).index, first_unset(output).sub);
    else if (why == WEFT_CODE_UNACKNOWLEDGED)
        weft__image_report(
            image, event,
            "RPDO %u is held back until the application acknowledges the node's restart",
            event.pdo);
    else if (why == WEFT_CODE_CONFLICT)
        weft__image_report(image, event,
                           "RPDO %u is held back until the nodes that share it are given the same "
                           "value for the same bits",
                           event.pdo);
}

/* A part with no value at all keeps the reason that it has, such as a restart. */
static void check_whole(struct output *output)
{
    FOR_EACH_PART (part, output) {
        enum weft_event_code why = WEFT_CODE_NONE;
        if (part->set != part->required)
            why = part->set || !part->held ? WEFT_CODE_UNSET : part->held;
        else if (part != output && weft__output_conflicts(part))
            why = WEFT_CODE_CONFLICT;
        if (why != part->held)
            weft__output_hold(part, why);
    }
}

static void forget_withdrawn(struct output *output)
{
    FOR_EACH_PART (part, output) {
        part->set &= ~part->withdrawn;
        part->withdrawn = 0;
    }
}

void weft__output_withdraw(struct output *output, uint64_t mask)
{
    struct output *lead = output->lead;
    output->withdrawn |= output->seized ? 0 : mask;
    bool inhibited = lead->timing.pending && weft_deadline_is_set(&lead->timer);
    if (lead->kind == EVENT_DRIVEN && !inhibited)
        forget_withdrawn(lead);
}

static void send_event_driven(struct output *output)
{
    struct weft_core *core = output->node->image->core;
    output->timing.pending = true;
    if (may_leave(output)) {
        int64_t now_ns = weft__core_now(core);
        if (weft__pdo_due_at_event(&output->timing, now_ns))
            send(output, OUTPUT_LIFETIME_MS, now_ns);
        weft__core_at(core, &output->timer, weft__pdo_next_event_ns(&output->timing, now_ns));
        if (output->timing.pending)
            return;
    }
    forget_withdrawn(output);
}

static void on_timer(struct weft_deadline *deadline)
{
    send_event_driven(WEFT_CONTAINER_OF(deadline, struct output, timer));
}

void weft__outputs_send_events(struct image *image)
{
    FOR_EACH_OUTPUT (output, image, EVENT_DRIVEN) {
        check_whole(output);
        if (output->timing.pending)
            send_event_driven(output);
    }
}

/* Whether it has yet to leave for the next SYNC. An acyclic PDO does only for a new value. */
static bool is_owed(const struct output *output)
{
    return output->turn &&
           (output->timing.pending || weft__pdo_is_cyclic(output->timing.transmission));
}

static bool goes_before_sync(const struct output *output)
{
    return !output->after_sync && output->node->image->sends_sync;
}

static bool send_synchronous(struct output *output, uint16_t lifetime_ms, int64_t now_ns)
{
    check_whole(output);
    bool leaves = is_owed(output) && may_leave(output);
    if (leaves)
        send(output, lifetime_ms, now_ns);
    output->turn = false;
    forget_withdrawn(output);
    return leaves;
}

/* A PDO that several views write waits for all of their commits, so that it tears none of them. */
bool weft__outputs_before_sync(struct image *image, bool cut_off)
{
    uint16_t lifetime_ms = weft__sync_lifetime_ms(image);
    int64_t now_ns = weft__core_now(image->core);
    bool unsent = false;
    FOR_EACH_OUTPUT (output, image, SYNCHRONOUS) {
        if (!output->turn || !goes_before_sync(output))
            continue;
        bool ready = is_owed(output) && may_leave(output) && is_settled(output);
        if (!ready && !cut_off)
            unsent |= is_owed(output);
        else if (send_synchronous(output, lifetime_ms, now_ns))
            image->carried_ns = image->busy_ns;
    }
    return unsent;
}

/* Counting by the SYNC's number, PDOs of every n-th SYNC are due together on all buses. */
bool weft__outputs_after_sync(struct image *image, uint64_t number)
{
    bool unsent = false;
    uint16_t lifetime_ms = weft__sync_lifetime_ms(image);
    for (unsigned slot = 0; slot < image->output_slots; slot++) {
        struct output *output = image->outputs[slot];
        if (!output || output->lead->kind != SYNCHRONOUS)
            continue;
        if (output->turn && has_frame(output) && !goes_before_sync(output))
            send_synchronous(output, lifetime_ms, image->core->now_ns);
        output->settled = 0;
        output->turn = true;
        if (output->kind == SYNCHRONOUS && output->timing.transmission > 1) {
            output->timing.syncs = (uint8_t)(number % output->timing.transmission);
            output->turn = weft__pdo_due_at_sync(&output->timing, 0);
        }
        unsent |= has_frame(output) && is_owed(output);
    }
    return unsent;
}

void weft__output_init(struct output *output)
{
    const struct weft_pdo_plan *plan = output->plan;
    enum weft_rpdo_timing timing = output->node->plan->config->rpdo_timing;
    output->id = weft_cob_frame_id(plan->cob_id);
    output->lead = output;
    output->drives_axis = weft__output_drives_axis(output);
    output->kind = plan->transmission <= WEFT_PDO_SYNC_MAX ? SYNCHRONOUS : EVENT_DRIVEN;
    output->after_sync =
        (timing ? timing : output->node->image->config->rpdo_timing) == WEFT_RPDO_AFTER_SYNC;
    output->turn = plan->transmission <= 1;
    output->timer.on_expire = on_timer;
    output->timing = (struct pdo_timing){.transmission = plan->transmission,
                                         .inhibit_100us = plan->master_inhibit_100us,
                                         .event_ms = plan->master_timer_ms};
}

void weft__outputs_void(struct image_node *node)
{
    node->run = weft__image_number();
    weft__views_tell_terms(node);
    for (struct output *output = node->outputs; output < node->outputs + node->output_count;
         output++) {
        if (output->seized)
            continue;
        output->lapsed |= output->set & ~output->withdrawn;
        output->set = output->withdrawn = 0;
        output->timing.pending = false;
        weft__core_at(node->image->core, &output->timer, WEFT_NEVER);
    }
}

/* Says why the outputs that the node used to get do not come back by themselves. */
static void report_lapsed(struct image_node *node, enum weft_event_code why)
{
    for (unsigned i = 0; i < node->output_count; i++) {
        struct output *output = &node->outputs[i];
        if (output->lapsed || why == WEFT_CODE_UNACKNOWLEDGED)
            output->held = WEFT_CODE_NONE;
        if (output->lapsed)
            weft__output_hold(output, why);
        output->lapsed = false;
    }
}

void weft__image_forget_outputs(struct image *image, uint8_t node_id)
{
    struct image_node *node = image->nodes[node_id];
    if (node->has_run)
        return;
    weft__outputs_void(node);
    report_lapsed(node, WEFT_CODE_UNSET);
}

/*
 * What was set before a node stopped, restarted or started again is void. What was set before its
 * first start stands, and so does what was set after a restart was acknowledged.
 */
void weft__outputs_update(struct image_node *node, bool restarted)
{
    bool running = node->condition.alive && node->image->state == WEFT_OPERATIONAL;
    bool starts = running && !node->running;
    if (restarted || !running)
        weft__stops_drop(node);
    if (restarted)
        node->has_run = false;
    if (restarted || (node->has_run && running != node->running))
        weft__outputs_void(node);
    if (restarted || (node->has_run && starts))
        report_lapsed(node, restarted ? WEFT_CODE_UNACKNOWLEDGED : WEFT_CODE_UNSET);
    node->running = running;
    node->has_run |= running;
    for (unsigned i = 0; starts && i < node->output_count; i++) {
        struct output *lead = node->outputs[i].lead;
        if (lead->kind == EVENT_DRIVEN && lead->timing.pending)
            send_event_driven(lead);
    }
}

/* Whether a SYNC could have anything to apply: a new value, or one that left after the last. */
static bool needs_sync(struct image *image)
{
    FOR_EACH_OUTPUT (output, image, SYNCHRONOUS) {
        if (may_leave(output) &&
            (output->timing.pending || !output->turn || !goes_before_sync(output)))
            return true;
    }
    return false;
}

/* A synchronous PDO that has left for the next SYNC goes again only if a commit has replaced it. */
bool weft__outputs_finish(struct image *image)
{
    bool synchronous = needs_sync(image);
    FOR_EACH_OUTPUT (output, image, SYNCHRONOUS | EVENT_DRIVEN) {
        bool owed = synchronous && output->kind == SYNCHRONOUS && is_owed(output);
        if (may_leave(output) && (output->timing.pending || owed))
            send(output, OUTPUT_LIFETIME_MS, weft__core_now(image->core));
    }
    return synchronous;
}

void weft__output_claim(struct output *output)
{
    output->claimed = true;
    output->node->image->claims[output->id / 64 % CLAIM_WORDS] |= UINT64_C(1) << output->id % 64;
}

bool weft__image_claims(const struct image *image, uint32_t id)
{
    if (!(image->claims[id / 64 % CLAIM_WORDS] >> id % 64 & 1))
        return false;
    for (unsigned slot = 0; slot < image->output_slots; slot++) {
        const struct output *output = image->outputs[slot];
        if (output && output->id == id && output->claimed)
            return true;
    }
    return false;
}
