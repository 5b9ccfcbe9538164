/* An event as one JSON object. */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../command.h"
#include "../output.h"
#include "events.h"

static void add_boot(json_t *json, const struct weft_boot_result *boot)
{
    if (!boot->status) {
        set_json(json, "status", json_string("ok"));
        return;
    }
    set_json(json, "status", json_stringn(&boot->status, 1));
    if (boot->index)
        set_json(json, "object", json_sprintf("%04X:%02X", boot->index, boot->sub));
    if (boot->compared) {
        set_json(json, "expected", json_integer(boot->expected));
        set_json(json, "actual", json_integer(boot->actual));
    }
    if (boot->abort)
        set_json(json, "abort", json_integer(boot->abort));
    if (boot->step)
        set_json(json, "step", json_text(boot->step));
}

static void add_emcy(json_t *json, const struct weft_emcy *emcy)
{
    set_json(json, "code", json_integer(emcy->code));
    if (weft_emcy_name(emcy->code))
        set_json(json, "meaning", json_string(weft_emcy_name(emcy->code)));
    set_json(json, "register", json_integer(emcy->error_register));
    set_json(json, "data", json_value(WEFT_OCTET_STRING, emcy->data, sizeof emcy->data));
}

static void add_parameter(json_t *json, const struct weft_parameter_change *change)
{
    size_t size = weft_type_info(change->type)->size;
    const uint64_t values[] = {htole64(change->found), htole64(change->wanted)};
    set_json(json, "object", json_sprintf("%04X:%02X", change->index, change->sub));
    for (size_t i = 0; size && i < 2; i++)
        set_json(json, i ? "wanted" : "found",
                 json_value(change->type, (const uint8_t *)&values[i], size));
}

/* Returns whether the message says more than the members. */
static bool add_details(json_t *json, const struct weft_event *event)
{
    switch (event->kind) {
    case WEFT_EVENT_BOOT:
        add_boot(json, &event->boot);
        return event->boot.status;
    case WEFT_EVENT_STATE:
        set_json(json, "state", json_string(weft_nmt_state_name(event->state)));
        return false;
    case WEFT_EVENT_EMCY:
        add_emcy(json, &event->emcy);
        return false;
    case WEFT_EVENT_BUS:
        set_json(json, "state", json_string(weft_can_state_name(event->link)));
        return false;
    case WEFT_EVENT_PARAMETER:
        add_parameter(json, &event->parameter);
        return true;
    case WEFT_EVENT_LSS:
        if (event->code == WEFT_CODE_ASSIGNED)
            set_json(json, "serial_number", json_integer(event->lss_address[3]));
        return true;
    case WEFT_EVENT_RECORDED:
        set_json(json, "file", json_text(event->message));
        return false;
    case WEFT_EVENT_HELD:
    case WEFT_EVENT_BAD_PDO:
        set_json(json, "pdo", json_integer(event->pdo));
        return true;
    default:
        if (event->code == WEFT_CODE_PDO_UNUSED)
            set_json(json, "pdo", json_integer(event->pdo));
        return event->kind != WEFT_EVENT_LOST;
    }
}

/*
 * The offset between the two clocks is kept until the system's time is set, because each reading of
 * it differs a little, which could put events out of order.
 */
void print_timed_json(json_t *json, int64_t time_ns)
{
    static _Atomic int64_t offset_ns;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t read_ns = now.tv_sec * WEFT_SECOND + now.tv_nsec - weft_now_ns();
    if (llabs(read_ns - offset_ns) > 100 * WEFT_MS)
        offset_ns = read_ns;
    lldiv_t seconds = lldiv((time_ns + offset_ns) / WEFT_US, WEFT_SECOND / WEFT_US);
    char digits[48];
    snprintf(digits, sizeof digits, "%lld.%06lld", seconds.quot, llabs(seconds.rem));
    set_json(need(json), "time", json_digits(digits));
    print_json(json);
}

void print_event_json(const struct weft_event *event)
{
    json_t *json = need(json_pack("{ss}", "event", weft_event_name(event->kind)));
    if (event->bus)
        set_json(json, "bus", json_text(event->bus));
    if (event->node_id)
        set_json(json, "node", json_integer(event->node_id));
    if (event->code)
        set_json(json, "cause", json_string(weft_event_code_name(event->code)));
    if (add_details(json, event))
        set_json(json, "message", json_text(event->message));
    print_timed_json(json, event->time_ns);
}
