/* /status.json: one node, from its identity to the values of its PDOs. */
#include <endian.h>
#include <math.h>

#include <weft/axis.h>
#include <weft/decoder.h>

#include "documents.h"
#include "json.h"

json_t *weft__json_node(const struct bus_model *bus, uint8_t id)
{
    const struct weft_node_status *status = &bus->sample.master.node[id];
    return json_pack("{si,ss,ss,ss,sI,sI,sI,sI,sI}", "id", id, "name", bus->layout->nodes[id]->name,
                     "condition", weft__condition_name(weft__node_condition(bus, id)), "state",
                     weft_nmt_state_name(status->state), "boot_ups", (json_int_t)status->boot_ups,
                     "boots", (json_int_t)status->boots, "failed_boots",
                     (json_int_t)status->failed_boots, "losses", (json_int_t)status->losses,
                     "emergencies", (json_int_t)status->emergencies);
}

/* A value of 0 is given only if it has its bit in `known`. */
static json_t *numbers_json(const uint32_t values[WEFT_IDENTITY_FIELDS], unsigned known)
{
    static const char *const keys[WEFT_IDENTITY_FIELDS] = {
        "device_type", "vendor_id", "product_code", "revision_number", "serial_number"};
    json_t *json = json_object();
    for (size_t i = 0; i < WEFT_IDENTITY_FIELDS; i++) {
        if (values[i] || known >> i & 1)
            json = weft__json_merge(json, json_pack("{sI}", keys[i], (json_int_t)values[i]));
    }
    return json;
}

static json_t *identity_json(const struct node_layout *node, const struct weft_node_identity *found)
{
    const struct weft_dict_info *info = weft_dict_info(node->dict);
    return json_pack("{so,so,so,so,so}", "vendor", weft__json_text(info->vendor_name), "product",
                     weft__json_text(info->product_name), "order_code",
                     weft__json_text(info->order_code), "expected", numbers_json(node->identity, 0),
                     "found", numbers_json(found->values, found->known));
}

static json_t *boot_json(const struct node_past *past, int64_t added_ns)
{
    if (past->boot_ns < added_ns)
        return json_null();
    return json_pack("{so,ss,ss?}", "time", weft__json_time(past->boot_ns), "status",
                     past->boot_status ? (char[]){past->boot_status, 0} : "ok", "message",
                     past->boot_message);
}

static json_t *value_text(enum weft_type type, const void *data, size_t size)
{
    char *text = weft_value_format(type, data, size);
    json_t *json = json_string(text);
    weft_free(text);
    return json;
}

static json_t *emergencies_json(const struct node_past *past, int64_t added_ns)
{
    json_t *list = json_array();
    uint64_t count = past->emergency_count;
    for (uint64_t i = weft__oldest_kept(count, EMERGENCIES_KEPT); i < count; i++) {
        const struct emergency *one = &past->emergencies[i % EMERGENCIES_KEPT];
        const struct weft_emcy *emcy = &one->emcy;
        if (one->time_ns < added_ns)
            continue;
        list = weft__json_append(
            list, json_pack("{so,si,ss?,si,so}", "time", weft__json_time(one->time_ns), "code",
                            emcy->code, "meaning", weft_emcy_name(emcy->code), "register",
                            emcy->error_register, "data",
                            value_text(WEFT_OCTET_STRING, emcy->data, sizeof emcy->data)));
    }
    return list;
}

static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *axis_json(const struct bus_model *bus, uint8_t id, const struct axis_layout *axis)
{
    enum weft_402_state state = weft__axis_shown_state(bus, id, axis);
    json_t *json = json_pack("{si,ss?,ss?}", "channel", axis->channel, "name", axis->name, "state",
                             state == WEFT_402_UNKNOWN ? NULL : weft_axis_state_name(state));
    int64_t value;
    if (weft__axis_input(bus, id, axis, WEFT_402_STATUSWORD, &value))
        json = weft__json_merge(json, json_pack("{si}", "statusword", (uint16_t)value));
    if (weft__axis_input(bus, id, axis, WEFT_402_MODE_DISPLAY, &value))
        json = weft__json_merge(
            json, json_pack("{ss}", "mode", weft_mode_name((enum weft_402_mode)(int8_t)value)));
    if (weft__axis_input(bus, id, axis, WEFT_402_POSITION, &value))
        json = weft__json_merge(
            json, json_pack("{so}", "position",
                            real_or_null((double)value * axis->scale + axis->offset)));
    return json;
}

/* `text` is exact, and `value` is what a double holds of it. A part of an entry is unsigned. */
static json_t *reading_json(const struct weft_entry *entry, unsigned bits, uint64_t raw)
{
    const struct weft_type_info *type = entry ? weft_type_info(entry->type) : NULL;
    if (!type || type->bits != bits)
        type = weft_type_info(WEFT_U64);
    uint64_t bytes = htole64(raw);
    return json_pack(
        "{so,so}", "text", value_text(type->type, &bytes, type->size), "value",
        real_or_null(type->kind == WEFT_TIME ? NAN : weft_raw_to_real(type->type, raw)));
}

static json_t *values_json(const struct weft_dict *dict, const struct pdo_layout *pdo,
                           const struct weft_pdo_status *sampled)
{
    json_t *values = json_array();
    for (unsigned i = 0, shift = 0; i < pdo->count;
         shift += weft_mapped_by(pdo->mapping[i++]).bits) {
        struct weft_mapped mapped = weft_mapped_by(pdo->mapping[i]);
        if (weft_type_info(mapped.index)) /* A dummy. */
            continue;
        const struct weft_entry *entry = weft_dict_find(dict, mapped.index, mapped.sub);
        char *name = entry ? weft_entry_name(dict, entry) : NULL;
        json_t *json =
            json_pack("{so,so}", "object", json_sprintf("%04X:%02X", mapped.index, mapped.sub),
                      "name", weft__json_text(name));
        weft_free(name);
        uint64_t raw;
        if (weft__pdo_bits(sampled, shift, mapped.bits, &raw))
            json = weft__json_merge(json, reading_json(entry, mapped.bits, raw));
        values = weft__json_append(values, json);
    }
    return values;
}

static json_t *pdos_json(const struct bus_model *bus, uint8_t id)
{
    const struct node_layout *node = bus->layout->nodes[id];
    json_t *list = json_array();
    for (const struct pdo_layout *pdo = node->pdos; pdo < node->pdos + node->pdo_count; pdo++) {
        const struct weft_pdo_status *sampled = weft__sampled_pdo(bus, id, pdo->index);
        if (sampled)
            list = weft__json_append(list, json_pack("{ss,si,so,so}", "kind",
                                                     weft_is_tpdo(pdo->index) ? "tpdo" : "rpdo",
                                                     "number", weft_pdo_number(pdo->index), "time",
                                                     weft__json_time(sampled->time_ns), "values",
                                                     values_json(node->dict, pdo, sampled)));
    }
    return list;
}

char *weft__status_of_node(const struct bus_model *bus, uint8_t id)
{
    const struct node_layout *node = bus->layout->nodes[id];
    const struct weft_node_status *status = &bus->sample.master.node[id];
    json_t *axes = json_array();
    for (size_t i = 0; i < node->axis_count; i++)
        axes = weft__json_append(axes, axis_json(bus, id, &node->axes[i]));
    json_t *details =
        json_pack("{ss,so,sb,sb,sI,so,so,so,so,so}", "bus", bus->shown_name, "time",
                  weft__json_time(bus->sample.time_ns), "mandatory", node->mandatory, "guarded",
                  status->guarded, "timeout_ms", (json_int_t)node->timeout_ms, "identity",
                  identity_json(node, &bus->sample.identities.of[id]), "boot",
                  boot_json(&bus->past[id], status->added_ns), "last_emergencies",
                  emergencies_json(&bus->past[id], status->added_ns), "axes", axes, "pdos",
                  pdos_json(bus, id));
    return weft__json_finish(weft__json_merge(weft__json_node(bus, id), details));
}
