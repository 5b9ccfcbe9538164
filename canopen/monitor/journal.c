/* Events, as lines of the log and as each node's last boot and emergencies. */
#include "model.h"

static bool boot_succeeded(const struct weft_boot_result *boot)
{
    return !boot->status || boot->status == 'L';
}

static enum level level_of(const struct weft_event *event)
{
    switch (event->kind) {
    case WEFT_EVENT_BOOT:
        return boot_succeeded(&event->boot) ? LEVEL_INFO : LEVEL_ERROR;
    case WEFT_EVENT_EMCY:
        return event->emcy.code ? LEVEL_WARNING : LEVEL_INFO;
    case WEFT_EVENT_BUS:
        return event->link == WEFT_CAN_UP ? LEVEL_INFO : LEVEL_ERROR;
    case WEFT_EVENT_FAILED:
    case WEFT_EVENT_LOST:
    case WEFT_EVENT_STALLED:
        return LEVEL_ERROR;
    case WEFT_EVENT_HELD:
    case WEFT_EVENT_BAD_PDO:
    case WEFT_EVENT_WARNING:
    case WEFT_EVENT_PARAMETER:
    case WEFT_EVENT_LSS:
        return LEVEL_WARNING;
    default:
        return LEVEL_INFO;
    }
}

static void remember(struct node_past *past, const struct weft_event *event)
{
    if (event->kind == WEFT_EVENT_STATE && event->state == WEFT_BOOT_UP) {
        past->boot_up_ns = event->time_ns;
    } else if (event->kind == WEFT_EVENT_EMCY) {
        past->emergencies[past->emergency_count++ % EMERGENCIES_KEPT] =
            (struct emergency){event->time_ns, event->emcy};
    } else if (event->kind == WEFT_EVENT_BOOT) {
        weft_free(past->boot_message);
        past->boot_message = weft__shown_text(event->message);
        past->boot_status = event->boot.status;
        past->boot_ns = event->time_ns;
    }
}

static void forget(struct logged *line)
{
    weft_free(line->bus);
    weft_free(line->message);
}

void weft__journal_add(struct model *model, const struct weft_event *event)
{
    struct bus_model *bus = weft__model_find(model, event->bus, false);
    if (bus && event->node_id <= WEFT_MAX_NODE_ID)
        remember(&bus->past[event->node_id], event);
    struct journal *journal = &model->journal;
    struct logged line = {
        .id = journal->last_id + 1,
        .time_ns = event->time_ns,
        .kind = event->kind,
        .code = event->code,
        .node_id = event->node_id,
        .bus = weft__shown_text(event->bus),
        .message = weft__shown_text(event->message),
    };
    if (!line.bus || !line.message) {
        forget(&line);
        journal->lost++;
        return;
    }
    enum level level = level_of(event);
    struct logged *place = &journal->rings[level][journal->counts[level]++ % EVENTS_KEPT];
    forget(place);
    *place = line;
    journal->last_id++;
}

void weft__journal_free(struct journal *journal)
{
    for (enum level level = 0; level < LEVELS; level++) {
        for (size_t i = 0; i < EVENTS_KEPT; i++)
            forget(&journal->rings[level][i]);
    }
}
