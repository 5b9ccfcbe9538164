/* An event as one JSON object. */
#include <stdio.h>

#include "../command.h"
#include "../output.h"
#include "events.h"

static void set(json_t *object, const char *key, json_t *value)
{
    need(json_object_set_new(object, key, value) == 0 ? object : NULL);
}

static void add_boot(json_t *json, const struct weft_boot_result *boot)
{
    if (!boot->status) {
        set(json, "status", json_string("ok"));
        return;
    }
    set(json, "status", json_stringn(&boot->status, 1));
    if (boot->index)
        set(json, "object", json_sprintf("%04X:%02X", boot->index, boot->sub));
    if (boot->compared) {
        set(json, "expected", json_integer(boot->expected));
        set(json, "actual", json_integer(boot->actual));
    }
    if (boot->abort)
        set(json, "abort", json_integer(boot->abort));
    if (boot->step)
        set(json, "step", json_text(boot->step));
}

static void add_emcy(json_t *json, const struct weft_emcy *emcy)
{
    set(json, "code", json_integer(emcy->code));
    set(json, "register", json_integer(emcy->error_register));
    set(json, "data", json_value(WEFT_OCTET_STRING, emcy->data, sizeof emcy->data));
}

/* Returns whether the message says more than the members. */
static bool add_details(json_t *json, const struct weft_event *event)
{
    switch (event->kind) {
    case WEFT_EVENT_BOOT:
        add_boot(json, &event->boot);
        return event->boot.status;
    case WEFT_EVENT_STATE:
        set(json, "state", json_string(weft_nmt_state_name(event->state)));
        return false;
    case WEFT_EVENT_EMCY:
        add_emcy(json, &event->emcy);
        return false;
    case WEFT_EVENT_BUS:
        set(json, "state", json_string(weft_can_state_name(event->link)));
        return false;
    case WEFT_EVENT_HELD:
    case WEFT_EVENT_BAD_PDO:
        set(json, "pdo", json_integer(event->pdo));
        return true;
    default:
        return event->kind != WEFT_EVENT_LOST;
    }
}

void print_event_json(const struct weft_event *event)
{
    json_t *json = need(json_pack("{ss}", "event", weft_event_name(event->kind)));
    if (event->bus)
        set(json, "bus", json_text(event->bus));
    if (event->node_id)
        set(json, "node", json_integer(event->node_id));
    if (add_details(json, event))
        set(json, "message", json_text(event->message));
    print_json(json);
}
