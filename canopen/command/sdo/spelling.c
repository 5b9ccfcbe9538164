#include "spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "../command.h"

struct hex {
    unsigned long value;
    bool is_marked; /* By 0x or h. */
};

/* Reads 1018, 0x1018 or 1018h, and moves past it. */
static bool scan_hex(const char **text, unsigned long most, struct hex *hex)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    char *end;
    hex->value = strtoul(*text, &end, 16);
    bool has_suffix = *end == 'h' || *end == 'H';
    hex->is_marked = has_suffix || !strncasecmp(*text, "0x", 2);
    *text = end + has_suffix;
    return hex->value <= most;
}

/* An index, then perhaps ":", ".", "/" or "sub" and a sub-index or "*". */
static bool parse_address(struct sdo_job *job, const char *text)
{
    struct hex index;
    struct hex sub = {0};
    if (!scan_hex(&text, UINT16_MAX, &index))
        return false;
    size_t separator = *text && strchr(":./", *text) ? 1 : !strncasecmp(text, "sub", 3) ? 3 : 0;
    text += separator;
    if (separator && !strcmp(text, "*"))
        job->whole = true;
    else if ((separator && !scan_hex(&text, UINT8_MAX, &sub)) || *text)
        return false;
    job->request.index = (uint16_t)index.value;
    job->request.sub = (uint8_t)sub.value;
    return true;
}

/*
 * Whoever marks the index as hex means a bare sub-index as decimal, as a CiA 309 gateway takes it.
 * After a bare index, or with a leading zero, "10" could be meant either way.
 */
static bool parse_pair(struct sdo_job *job, const char *object, const char *text)
{
    struct hex index;
    struct hex sub;
    const char *rest = object;
    if (!scan_hex(&rest, UINT16_MAX, &index) || *rest)
        return reject("'%s' is one argument too many", text);
    rest = text;
    bool is_number = scan_hex(&rest, UINT16_MAX, &sub) && !*rest;
    if (is_number && !text[strspn(text, "0123456789")] && sub.value > 9) {
        if (!index.is_marked || *text == '0')
            return reject("the sub-index %s could be hex or decimal; write it with 0x", text);
        sub.value = strtoul(text, NULL, 10);
    }
    if (!is_number || sub.value > UINT8_MAX)
        return reject("a sub-index is a number from 0 to 255, not '%s'", text);
    job->request.index = (uint16_t)index.value;
    job->request.sub = (uint8_t)sub.value;
    return true;
}

/* The array or record of that name, unless there are several. */
static const struct weft_dict_object *record_named(const struct weft_dict *dict, const char *name)
{
    size_t count;
    const struct weft_dict_object *objects = weft_dict_objects(dict, &count);
    const struct weft_dict_object *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (objects[i].entry_count == 1 || strcasecmp(objects[i].name, name) != 0)
            continue;
        if (found)
            return NULL;
        found = &objects[i];
    }
    return found;
}

static bool choose_in_eds(struct sdo_job *job, const char *object, const char *sub)
{
    struct weft_sdo_request *request = &job->request;
    const struct weft_dict *dict = job->client.dict;
    const struct weft_entry *entry;
    struct weft_error error;
    if (!sub && weft_dict_lookup(dict, object, &entry, &error) == 0) {
        request->index = entry->index;
        request->sub = entry->sub;
        return true;
    }
    const struct weft_dict_object *record =
        sub || request->write ? NULL : record_named(dict, object);
    if (record) {
        request->index = record->index;
        return job->whole = true;
    }
    if (sub || parse_address(job, object)) {
        char address[sizeof "1018:01"];
        snprintf(address, sizeof address, "%04X:%02X", request->index, request->sub);
        if (weft_dict_lookup(dict, address, &entry, &error) == 0)
            return true;
    }
    fail(EXIT_USAGE, "%s", error.message);
    return false;
}

bool choose_object(struct sdo_job *job, const char *object, const char *sub)
{
    if (sub && !parse_pair(job, object, sub))
        return false;
    if (job->client.dict)
        return choose_in_eds(job, object, sub);
    return sub || parse_address(job, object) ||
           reject("OBJECT must be like 1018:01, not '%s'; a name needs --eds", object);
}

bool choose_type(struct sdo_job *job, const char *name)
{
    /* How a name begins in C, IEC 61131 or CANopenNode, and how CiA 309 begins it. */
    static const char *const beginnings[][2] = {
        {"", ""},          {"uint", "u"},    {"int", "i"},     {"s", "i"},      {"x", "u"},
        {"f", "r"},        {"float", "r"},   {"float", "r32"}, {"real", "r32"}, {"bool", "b"},
        {"double", "r64"}, {"string", "vs"}, {"str", "vs"},    {"hex", "os"},   {"sint", "i8"},
        {"usint", "u8"},   {"dint", "i32"},  {"udint", "u32"}, {"lreal", "r64"}};
    for (size_t i = 0; i < sizeof beginnings / sizeof *beginnings; i++) {
        size_t length = strlen(beginnings[i][0]);
        if (strncasecmp(name, beginnings[i][0], length) != 0 ||
            (length && name[length] && !isdigit((unsigned char)name[length])))
            continue;
        char known[32];
        snprintf(known, sizeof known, "%s%s", beginnings[i][1], name + length);
        char *suffix = strrchr(known, '_');
        if (suffix && !strcmp(suffix, "_t"))
            *suffix = '\0';
        const struct weft_type_info *type = weft_type_named(known);
        if (type) {
            job->request.type = type->type;
            job->in_hex = *beginnings[i][0] == 'x';
            return true;
        }
    }
    return reject("there is no type '%s'", name);
}
