/* A node's error control: its heartbeat, its answers to guarding, and its heartbeat consumers. */
#include <errno.h>

#include "canopen/protocol/node/node.h"
#include "canopen/wire/period.h"

static void send_state(struct weft_node *node, unsigned state, int64_t lifetime_ns)
{
    struct weft_frame *frame =
        weft__core_frame(node->objects.core, WEFT_COB_HEARTBEAT + node->id, 1, WEFT_FRAME_URGENT);
    frame->lifetime_ms = weft__period_lifetime_ms(lifetime_ns);
    frame->data[0] = (uint8_t)state;
}

void weft__heartbeat_boot_up(struct weft_node *node)
{
    node->heartbeat.toggle = 0;
    send_state(node, WEFT_BOOT_UP, 0);
}

static void on_beat(struct weft_deadline *beat)
{
    struct weft_node *node = NODE_OF(beat, heartbeat.beat);
    struct weft_core *core = node->objects.core;
    int64_t period_ns = node->heartbeat.period_ns;
    send_state(node, node->state, period_ns);
    weft__core_at(core, beat, weft__period_next(beat->due_ns, period_ns, core->now_ns));
}

void weft__heartbeat_send(struct weft_node *node)
{
    int64_t period_ns = node->heartbeat.period_ns;
    if (!period_ns)
        return;
    send_state(node, node->state, period_ns);
    weft__node_after(node, &node->heartbeat.beat, period_ns);
}

void weft__heartbeat_announce(struct weft_node *node)
{
    struct weft_core *core = node->objects.core;
    if (node->heartbeat.period_ns)
        weft__core_at(core, &node->heartbeat.beat, weft__core_now(core));
}

static void lose(struct weft_node *node, bool *lost, uint8_t producer)
{
    node->heartbeat.losses += !*lost;
    *lost = true;
    weft__emcy_raise(node, EMCY_LOST_NODE, producer);
    weft__nmt_on_error(node);
}

static void regain(struct weft_node *node, bool *lost)
{
    if (*lost && --node->heartbeat.losses == 0)
        weft__emcy_clear(node, EMCY_LOST_NODE);
    *lost = false;
}

static int64_t life_time_ns(const struct weft_node *node)
{
    return (uint16_t)weft__node_setting(node, WEFT_INDEX_GUARD_TIME, 0) * WEFT_MS *
           (uint8_t)weft__node_setting(node, WEFT_INDEX_LIFE_FACTOR, 0);
}

static void on_guard(struct receiver *receiver, const struct weft_frame *frame)
{
    (void)frame;
    struct weft_node *node = NODE_OF(receiver, heartbeat.guard);
    struct heartbeat *heartbeat = &node->heartbeat;
    if (heartbeat->period_ns)
        return; /* A node uses one of the two protocols, and the heartbeat goes first. */
    send_state(node, node->state | heartbeat->toggle, 0);
    heartbeat->toggle ^= HEARTBEAT_TOGGLE;
    weft__node_after(node, &heartbeat->life, life_time_ns(node));
    regain(node, &heartbeat->guard_lost);
}

static void on_life_time(struct weft_deadline *life)
{
    struct weft_node *node = NODE_OF(life, heartbeat.life);
    lose(node, &node->heartbeat.guard_lost, 0);
}

static void stop_life_guarding(struct weft_node *node)
{
    weft__node_after(node, &node->heartbeat.life, 0);
    regain(node, &node->heartbeat.guard_lost);
}

static void on_news(struct monitor *monitor, enum monitor_news news)
{
    struct heartbeat_consumer *consumer =
        WEFT_CONTAINER_OF(monitor, struct heartbeat_consumer, monitor);
    struct weft_node *node = consumer->node;
    uint8_t producer = monitor->node_id;
    enum weft_nmt_state state = news == MONITOR_BOOT_UP ? WEFT_BOOT_UP : monitor->state;
    if (news == MONITOR_LOST)
        lose(node, &consumer->lost, producer);
    else if (news == MONITOR_FOUND)
        regain(node, &consumer->lost);
    if (news != MONITOR_SAME && node->options.on_heartbeat && !node->closed)
        node->options.on_heartbeat(node->options.arg, node, producer, state);
}

/* An entry of 1016 is the node-ID in bits 16 to 23, and the time in ms below. 0 if it is unused. */
static uint8_t producer_of(uint64_t value)
{
    uint8_t producer = (uint8_t)(value >> 16);
    return (uint16_t)value && producer <= WEFT_MAX_NODE_ID ? producer : 0;
}

static void stop_consumer(struct heartbeat_consumer *consumer)
{
    weft__monitor_stop(&consumer->monitor);
    regain(consumer->node, &consumer->lost);
}

static void start_consumer(struct heartbeat_consumer *consumer)
{
    uint64_t value = weft__node_value(consumer->node, consumer->entry);
    stop_consumer(consumer);
    if (producer_of(value))
        weft__monitor_start(&consumer->monitor, consumer->node->objects.core, producer_of(value),
                            (uint16_t)value, 0);
}

/* Most nodes watch nobody, so the consumers are made only when an entry first needs one. */
static int make_consumers(struct weft_node *node)
{
    struct heartbeat *heartbeat = &node->heartbeat;
    if (heartbeat->consumers)
        return 0;
    size_t count;
    const struct weft_entry *entries =
        weft__node_members(node, WEFT_INDEX_HEARTBEAT_CONSUMERS, &count);
    heartbeat->consumers = weft_alloc(count * sizeof *heartbeat->consumers);
    if (!heartbeat->consumers)
        return -ENOMEM;
    heartbeat->consumer_count = count;
    for (size_t i = 0; i < count; i++)
        heartbeat->consumers[i] =
            (struct heartbeat_consumer){{.tell = on_news}, .node = node, .entry = &entries[i]};
    return 0;
}

weft_abort weft__heartbeat_check(struct weft_node *node, const struct weft_entry *entry,
                                 uint64_t value)
{
    if (entry->sub == 0 || !producer_of(value))
        return 0;
    size_t count;
    const struct weft_entry *entries =
        weft__node_members(node, WEFT_INDEX_HEARTBEAT_CONSUMERS, &count);
    for (const struct weft_entry *other = entries; other < entries + count; other++)
        if (other != entry && producer_of(weft__node_value(node, other)) == producer_of(value))
            return WEFT_ABORT_PARAMETER;
    return make_consumers(node) < 0 ? WEFT_ABORT_MEMORY : 0;
}

/* A reset cannot fail, so the consumers are made now if 1016 has a value that a reset brings back.
 */
int weft__heartbeat_open(struct weft_node *node)
{
    node->heartbeat.beat.on_expire = on_beat;
    node->heartbeat.life.on_expire = on_life_time;
    node->heartbeat.guard.on_frame = on_guard;
    size_t count;
    const struct weft_entry *entries =
        weft__node_members(node, WEFT_INDEX_HEARTBEAT_CONSUMERS, &count);
    for (size_t i = 0; i < count; i++)
        if (weft__node_value(node, &entries[i]) ||
            weft__objects_initial(&node->objects, &entries[i]).raw)
            return make_consumers(node);
    return 0;
}

static void set_period(struct weft_node *node, uint32_t period_ms)
{
    node->heartbeat.period_ns = period_ms * WEFT_MS;
    weft__node_after(node, &node->heartbeat.beat, node->heartbeat.period_ns);
}

void weft__heartbeat_start(struct weft_node *node)
{
    set_period(node, weft__node_setting(node, WEFT_INDEX_HEARTBEAT, 0));
    weft__core_listen(node->objects.core, &node->heartbeat.guard,
                      (WEFT_COB_HEARTBEAT + node->id) | WEFT_ID_REMOTE);
    for (size_t i = 0; i < node->heartbeat.consumer_count; i++)
        start_consumer(&node->heartbeat.consumers[i]);
}

void weft__heartbeat_stop(struct weft_node *node)
{
    set_period(node, 0);
    weft__core_unlisten(node->objects.core, &node->heartbeat.guard);
    stop_life_guarding(node);
    for (size_t i = 0; i < node->heartbeat.consumer_count; i++)
        stop_consumer(&node->heartbeat.consumers[i]);
}

void weft__heartbeat_written(struct weft_node *node, const struct weft_entry *entry)
{
    struct heartbeat *heartbeat = &node->heartbeat;
    if (entry->index == WEFT_INDEX_HEARTBEAT_CONSUMERS) {
        for (size_t i = 0; i < heartbeat->consumer_count; i++)
            if (heartbeat->consumers[i].entry == entry)
                start_consumer(&heartbeat->consumers[i]);
        return;
    }
    if (entry->index == WEFT_INDEX_HEARTBEAT) {
        set_period(node, weft__node_setting(node, WEFT_INDEX_HEARTBEAT, 0));
        weft__heartbeat_announce(node);
    }
    if (heartbeat->period_ns || !life_time_ns(node))
        stop_life_guarding(node);
    else if (weft_deadline_is_set(&heartbeat->life))
        weft__node_after(node, &heartbeat->life, life_time_ns(node));
}
