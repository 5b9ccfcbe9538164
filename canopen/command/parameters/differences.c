#include "differences.h"

#include <inttypes.h>

#include <weft/alloc.h>

#include "../output.h"

/* One side's value of an entry. */
struct side {
    const struct weft_entry *entry; /* NULL if it has no such entry. */
    const struct weft_write *value; /* Without `data` it has no value. */
    const char *trouble;
};

static bool has_value(struct side side)
{
    return side.entry && side.value->data;
}

static bool is_empty(struct side side)
{
    return !side.trouble && (!has_value(side) || !side.value->size);
}

/* Each side goes by its own type, so 16 is 0x10, and an UNSIGNED8 equals an UNSIGNED16. */
static bool are_equal(struct side left, struct side right)
{
    if (!has_value(left) || !has_value(right))
        return is_empty(left) && is_empty(right);
    char *texts[] = {
        need(weft_value_format(left.entry->type, left.value->data, left.value->size)),
        need(weft_value_format(right.entry->type, right.value->data, right.value->size))};
    bool equal = !strcmp(texts[0], texts[1]);
    weft_free(texts[0]);
    weft_free(texts[1]);
    return equal;
}

/* The 32-bit communication objects are mostly COB-IDs and mappings, which read better in hex. */
static json_t *describe(struct side side)
{
    if (side.trouble)
        return need(json_sprintf("unreadable (%s)", side.trouble));
    if (!has_value(side))
        return need(json_string(side.entry ? "no value" : "no such entry"));
    const struct weft_entry *entry = side.entry;
    if (entry->type == WEFT_U32 && entry->index < WEFT_INDEX_MANUFACTURER)
        return need(json_sprintf("0x%08" PRIX64, little_endian(side.value->data, entry->size)));
    char *text = need(weft_value_format(entry->type, side.value->data, side.value->size));
    json_t *json = need(json_sprintf(entry->size ? "%s" : "'%s'", text));
    weft_free(text);
    return json;
}

static json_t *value_json(struct side side)
{
    return has_value(side) ? json_value(side.entry->type, side.value->data, side.value->size)
                           : json_null();
}

static void compare(json_t *differences, const struct weft_dict *dict,
                    const struct weft_entry *entry, struct side left, struct side right,
                    const char *const places[2])
{
    if (are_equal(left, right))
        return;
    json_t *json = entry_json(dict, entry);
    json_t *texts[] = {describe(left), describe(right)};
    set_json(json, "left", value_json(left));
    set_json(json, "right", value_json(right));
    if (left.trouble)
        set_json(json, "reason", json_text(left.trouble));
    set_json(json, "message",
             json_sprintf("%s %s, %s %s", json_string_value(texts[0]), places[0],
                          json_string_value(texts[1]), places[1]));
    json_decref(texts[0]);
    json_decref(texts[1]);
    append_json(differences, json);
}

static struct side side_of(const struct weft_parameter *parameter)
{
    return parameter ? (struct side){parameter->entry, &parameter->value, NULL} : (struct side){0};
}

json_t *node_differences(const struct member *member)
{
    static const char *const places[] = {"on the node", "in the file"};
    const struct weft_reading *readings = weft_visit_readings(member->visit);
    json_t *differences = need(json_array());
    for (size_t i = 0; i < member->node->parameter_count; i++) {
        const struct weft_parameter *parameter = &member->node->parameters[i];
        struct side stated = {parameter->entry, &parameter->value, NULL};
        struct side found = {parameter->entry, &readings[i].value, readings[i].trouble};
        if (weft_parameter_is_compared(parameter))
            compare(differences, member->config.dict, parameter->entry, found, stated, places);
    }
    return differences;
}

/* The same entry in another file, or NULL. */
static const struct weft_parameter *counterpart(const struct weft_parameter *parameter,
                                                const struct weft_node_plan *other)
{
    const struct weft_entry *entry =
        weft_dict_find(other->config->dict, parameter->value.index, parameter->value.sub);
    return entry ? &other->parameters[entry - other->parameters->entry] : NULL;
}

/* Whether the entry is a live value in this file, as by the mapping of one of its RPDOs. */
static bool is_live(const struct weft_parameter *parameter)
{
    return parameter &&
           (parameter->use == WEFT_PARAMETER_SETPOINT || parameter->use == WEFT_PARAMETER_LIVE);
}

/* Where only one file has a value to be compared, the other's default stands in. */
json_t *file_differences(const struct weft_node_plan *left, const struct weft_node_plan *right)
{
    static const char *const places[] = {"in the first file", "in the second"};
    json_t *differences = need(json_array());
    for (size_t i = 0; i < left->parameter_count; i++) {
        const struct weft_parameter *first = &left->parameters[i];
        const struct weft_parameter *second = counterpart(first, right);
        if ((weft_parameter_is_compared(first) || (second && weft_parameter_is_compared(second))) &&
            !is_live(first) && !is_live(second))
            compare(differences, left->config->dict, first->entry, side_of(first), side_of(second),
                    places);
    }
    for (size_t i = 0; i < right->parameter_count; i++) {
        const struct weft_parameter *second = &right->parameters[i];
        if (weft_parameter_is_compared(second) && !counterpart(second, left))
            compare(differences, right->config->dict, second->entry, side_of(NULL), side_of(second),
                    places);
    }
    return differences;
}

void print_differences(const char *label, const json_t *differences)
{
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        print_entry(stdout, label, difference);
        puts(json_string_value(json_object_get(difference, "message")));
    }
}
