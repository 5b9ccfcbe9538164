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

/* Adds a difference that does not count, because `parameter` is passed over. */
static void compare_passed_over(json_t *ignored, const struct weft_dict *dict,
                                const struct weft_parameter *parameter, struct side left,
                                struct side right, const char *const places[2])
{
    size_t count = json_array_size(ignored);
    if (has_value(left) && has_value(right))
        compare(ignored, dict, parameter->entry, left, right, places);
    if (json_array_size(ignored) > count)
        set_json(json_array_get(ignored, count), "reason",
                 json_string(weft_parameter_use_name(parameter->use)));
}

struct comparison compare_node(const struct member *member)
{
    static const char *const places[] = {"on the node", "in the file"};
    const struct weft_reading *readings = weft_visit_readings(member->visit);
    const struct weft_dict *dict = member->config.dict;
    struct comparison result = {need(json_array()), need(json_array())};
    for (size_t i = 0; i < member->node->parameter_count; i++) {
        const struct weft_parameter *parameter = &member->node->parameters[i];
        struct side found = {parameter->entry, &readings[i].value, readings[i].trouble};
        if (weft_parameter_is_passed_over(parameter))
            compare_passed_over(result.ignored, dict, parameter, found, side_of(parameter), places);
        else if (has_value(found) || found.trouble)
            compare(result.differences, dict, parameter->entry, found, side_of(parameter), places);
    }
    return result;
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
struct comparison compare_plans(const struct weft_node_plan *left,
                                const struct weft_node_plan *right)
{
    static const char *const places[] = {"in the first file", "in the second"};
    struct comparison result = {need(json_array()), need(json_array())};
    for (size_t i = 0; i < left->parameter_count; i++) {
        const struct weft_parameter *first = &left->parameters[i];
        const struct weft_parameter *second = counterpart(first, right);
        if ((weft_parameter_is_compared(first) || (second && weft_parameter_is_compared(second))) &&
            !is_live(first) && !is_live(second))
            compare(result.differences, left->config->dict, first->entry, side_of(first),
                    side_of(second), places);
        else if (weft_parameter_is_passed_over(first))
            compare_passed_over(result.ignored, left->config->dict, first, side_of(first),
                                side_of(second), places);
        else if (second && weft_parameter_is_passed_over(second))
            compare_passed_over(result.ignored, right->config->dict, second, side_of(first),
                                side_of(second), places);
    }
    for (size_t i = 0; i < right->parameter_count; i++) {
        const struct weft_parameter *second = &right->parameters[i];
        if (weft_parameter_is_compared(second) && !counterpart(second, left))
            compare(result.differences, right->config->dict, second->entry, side_of(NULL),
                    side_of(second), places);
    }
    return result;
}

static const char *advice_on(const char *reason)
{
    if (!strcmp(reason, weft_parameter_use_name(WEFT_PARAMETER_PRESET)))
        return "; preset the device anew, at its reference";
    if (!strcmp(reason, weft_parameter_use_name(WEFT_PARAMETER_MAYBE_SETPOINT)))
        return "; if it is a parameter, list it in a network file's `parameters: include`, or "
               "write it with 'weft sdo'";
    return "";
}

size_t count_left_to_user(const json_t *ignored)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(ignored); i++) {
        const json_t *reason = json_object_get(json_array_get(ignored, i), "reason");
        count += *advice_on(json_string_value(reason)) != '\0';
    }
    return count;
}

void tell_ignored(const char *label, const json_t *ignored)
{
    for (size_t i = 0; i < json_array_size(ignored); i++) {
        const json_t *difference = json_array_get(ignored, i);
        const char *reason = json_string_value(json_object_get(difference, "reason"));
        print_entry(stderr, label, difference);
        fprintf(stderr, "is passed over (%s): %s%s\n", reason,
                json_string_value(json_object_get(difference, "message")), advice_on(reason));
    }
}

void print_differences(const char *label, const json_t *differences)
{
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        print_entry(stdout, label, difference);
        puts(json_string_value(json_object_get(difference, "message")));
    }
}
