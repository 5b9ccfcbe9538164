#include "canopen/protocol/monitor.h"

enum { NO_TOGGLE = 0xFF, STALL_NS = 5 * WEFT_MS };

void weft__monitor_expect(struct monitor *monitor)
{
    monitor->excused = false;
    if (monitor->timeout_ms)
        weft__core_at(monitor->core, &monitor->silence,
                      weft__core_now(monitor->core) + monitor->timeout_ms * WEFT_MS);
}

static void forget(struct monitor *monitor)
{
    monitor->state = WEFT_STATE_UNKNOWN;
    monitor->toggle = NO_TOGGLE;
    weft__core_at(monitor->core, &monitor->silence, WEFT_NEVER);
}

static void on_frame(struct receiver *receiver, const struct weft_frame *frame)
{
    struct monitor *monitor = WEFT_CONTAINER_OF(receiver, struct monitor, receiver);
    if (frame->len < 1)
        return;
    if (frame->data[0] == WEFT_BOOT_UP) {
        forget(monitor);
        monitor->tell(monitor, MONITOR_BOOT_UP);
        return;
    }
    uint8_t toggle = frame->data[0] & HEARTBEAT_TOGGLE;
    if (monitor->guard_ms && !monitor->lenient && toggle == monitor->toggle)
        return; /* An answer that does not toggle counts as none. */
    uint8_t before = monitor->state;
    monitor->toggle = toggle;
    monitor->state = frame->data[0] & HEARTBEAT_STATE_MASK;
    weft__monitor_expect(monitor);
    if (before == WEFT_STATE_UNKNOWN)
        monitor->tell(monitor, MONITOR_FOUND);
    else
        monitor->tell(monitor, monitor->state == before ? MONITOR_SAME : MONITOR_STATE);
}

static void on_silence(struct weft_deadline *deadline)
{
    struct monitor *monitor = WEFT_CONTAINER_OF(deadline, struct monitor, silence);
    if (weft__core_now(monitor->core) - deadline->due_ns > STALL_NS && !monitor->excused) {
        /* We were stalled ourselves, and a node on another shard or in another process may have
         * been too. It gets one more timeout. */
        weft__monitor_expect(monitor);
        monitor->excused = true;
        return;
    }
    forget(monitor);
    monitor->tell(monitor, MONITOR_LOST);
}

static void on_poll(struct weft_deadline *deadline)
{
    struct monitor *monitor = WEFT_CONTAINER_OF(deadline, struct monitor, poll);
    uint32_t id = (WEFT_COB_HEARTBEAT + monitor->node_id) | WEFT_ID_REMOTE;
    weft__core_frame(monitor->core, id, 1, WEFT_FRAME_URGENT)->lifetime_ms = monitor->guard_ms;
    weft__core_at(monitor->core, deadline,
                  weft__core_now(monitor->core) + monitor->guard_ms * WEFT_MS);
}

void weft__monitor_start(struct monitor *monitor, struct weft_core *core, uint8_t node_id,
                         uint32_t timeout_ms, uint16_t guard_ms)
{
    monitor->receiver.on_frame = on_frame;
    monitor->silence.on_expire = on_silence;
    monitor->poll.on_expire = on_poll;
    monitor->core = core;
    monitor->timeout_ms = timeout_ms;
    monitor->guard_ms = guard_ms;
    monitor->node_id = node_id;
    forget(monitor);
    weft__core_listen(core, &monitor->receiver, WEFT_COB_HEARTBEAT + node_id);
    weft__core_at(core, &monitor->poll, guard_ms ? weft__core_now(core) : WEFT_NEVER);
    if (guard_ms)
        weft__monitor_expect(monitor);
}

void weft__monitor_stop(struct monitor *monitor)
{
    if (!monitor->core)
        return;
    forget(monitor);
    weft__core_at(monitor->core, &monitor->poll, WEFT_NEVER);
    weft__core_unlisten(monitor->core, &monitor->receiver);
}
