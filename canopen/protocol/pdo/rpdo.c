/* What becomes of a received PDO: its length, its deadline, and when it takes effect. */
#include "canopen/protocol/node/node.h"

/* RPDOs share each error code, which stays active while any of them has that fault. */
static void set_fault(struct pdo *pdo, enum emcy_code code, bool present)
{
    struct pdos *pdos = &pdo->node->pdos;
    bool *flag = code == EMCY_RPDO_TIMEOUT ? &pdo->late : &pdo->too_short;
    unsigned *count = code == EMCY_RPDO_TIMEOUT ? &pdos->late : &pdos->too_short;
    if (*flag == present)
        return;
    *flag = present;
    if (present) {
        ++*count;
        weft__emcy_raise(pdo->node, code, weft_pdo_number(pdo->index));
    } else if (--*count == 0) {
        weft__emcy_clear(pdo->node, (uint16_t)code);
    }
}

static void clear_faults(struct pdo *pdo)
{
    set_fault(pdo, EMCY_PDO_TOO_SHORT, false);
    set_fault(pdo, EMCY_RPDO_TIMEOUT, false);
}

/* All values are in place before the application hears of the first. */
static void apply(struct pdo *pdo, uint64_t data)
{
    struct weft_node *node = pdo->node;
    weft__pdo_unpack(&pdo->plan, node->objects.block, data);
    if (node->objects.mapped)
        weft__tpdos_changed(node);
    if (!node->objects.watched)
        return;
    uint32_t epoch = node->epoch;
    for (unsigned i = 0; i < pdo->plan.entry_count && node->epoch == epoch; i++)
        weft__objects_received(&node->objects, pdo->plan.entries[i]);
}

static void keep_for_sync(struct pdo *pdo, uint64_t data)
{
    struct weft_node *node = pdo->node;
    struct pdos *pdos = &node->pdos;
    if (pdos->window_ns && node->sync.last_ns != WEFT_NEVER &&
        node->objects.core->now_ns - node->sync.last_ns > pdos->window_ns)
        return;
    pdo->data = data;
    if (pdo->pending)
        return;
    pdo->pending = true;
    pdo->next = NULL;
    *pdos->waiting_end = pdo;
    pdos->waiting_end = &pdo->next;
}

static void stop_waiting(struct pdo *pdo)
{
    struct pdos *pdos = &pdo->node->pdos;
    struct pdo **link = &pdos->waiting;
    while (*link != pdo)
        link = &(*link)->next;
    *link = pdo->next;
    if (!pdo->next)
        pdos->waiting_end = link;
    pdo->pending = false;
}

void weft__rpdos_on_sync(struct weft_node *node)
{
    for (struct pdo *pdo; (pdo = node->pdos.waiting);) {
        stop_waiting(pdo);
        apply(pdo, pdo->data);
    }
}

static void on_frame(struct receiver *receiver, const struct weft_frame *frame)
{
    struct pdo *pdo = WEFT_CONTAINER_OF(receiver, struct pdo, receiver);
    if (pdo->echoes && frame->flags & WEFT_FRAME_OWN)
        return;
    if (frame->len < weft__pdo_length(&pdo->plan)) {
        set_fault(pdo, EMCY_PDO_TOO_SHORT, true);
        return;
    }
    if (pdo->too_short || pdo->late)
        clear_faults(pdo);
    if (pdo->event_ms)
        weft__node_after(pdo->node, &pdo->timer, pdo->event_ms * WEFT_MS);
    if (pdo->multiplex)
        weft__mpdo_receive(pdo, frame->data);
    else if (pdo->transmission <= WEFT_PDO_SYNC_MAX)
        keep_for_sync(pdo, weft__load(frame->data, 8));
    else
        apply(pdo, weft__load(frame->data, 8));
}

static void on_deadline(struct weft_deadline *timer)
{
    set_fault(WEFT_CONTAINER_OF(timer, struct pdo, timer), EMCY_RPDO_TIMEOUT, true);
}

void weft__rpdo_start(struct pdo *pdo)
{
    pdo->receiver.on_frame = on_frame;
    pdo->timer.on_expire = on_deadline;
    weft__core_listen(pdo->node->objects.core, &pdo->receiver, pdo->id);
}

void weft__rpdo_stop(struct pdo *pdo)
{
    if (pdo->pending)
        stop_waiting(pdo);
    clear_faults(pdo);
}
