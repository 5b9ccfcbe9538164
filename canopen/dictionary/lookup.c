/* Finding an entry by what a person types. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "canopen/dictionary/dict.h"

static bool scan_hex(const char **text, unsigned long most, unsigned long *value)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    char *end;
    *value = strtoul(*text, &end, 16);
    *text = end;
    return *value <= most;
}

bool weft_object_parse(const char *text, uint16_t *index, uint8_t *sub)
{
    unsigned long first;
    unsigned long second = 0;
    if (!scan_hex(&text, UINT16_MAX, &first))
        return false;
    size_t separator = *text == ':' ? 1 : !strncasecmp(text, "sub", 3) ? 3 : 0;
    text += separator;
    if ((separator && !scan_hex(&text, UINT8_MAX, &second)) || *text)
        return false;
    *index = (uint16_t)first;
    *sub = (uint8_t)second;
    return true;
}

static bool is_named(const struct weft_dict_object *object, const struct weft_entry *entry,
                     const char *name)
{
    if (!strcasecmp(name, entry->name) ||
        (entry->denotation && !strcasecmp(name, entry->denotation)))
        return true;
    size_t length = strlen(object->name);
    return !strncasecmp(name, object->name, length) && name[length] == '.' &&
           !strcasecmp(name + length + 1, entry->name);
}

static int find_name(const struct weft_dict *dict, const char *name,
                     const struct weft_entry **found, struct weft_error *error)
{
    const struct weft_entry *first = NULL;
    const struct weft_dict_object *whole = NULL;
    for (size_t i = 0; *name && i < dict->object_count; i++) {
        const struct weft_dict_object *object = &dict->objects[i];
        if (!strcasecmp(name, object->name))
            whole = object;
        for (size_t j = 0; j < object->entry_count; j++) {
            const struct weft_entry *entry = &object->entries[j];
            if (!is_named(object, entry, name))
                continue;
            if (first)
                return WEFT_FAIL(error, -EINVAL,
                                 "'%s' is the name of both %04X:%02X and %04X:%02X; give the index",
                                 name, first->index, first->sub, entry->index, entry->sub);
            first = entry;
        }
    }
    *found = first;
    if (first)
        return 0;
    if (whole)
        return WEFT_FAIL(error, -ENOENT,
                         "'%s' is all of object %04X; name one entry, as in %04X:%02X", name,
                         whole->index, whole->index, whole->entries[whole->entry_count - 1].sub);
    return WEFT_FAIL(error, -ENOENT, "%s has no object '%s'; 'weft eds FILE --entries' lists them",
                     *dict->info.path ? dict->info.path : "the dictionary", name);
}

int weft_dict_lookup(const struct weft_dict *dict, const char *object,
                     const struct weft_entry **entry, struct weft_error *error)
{
    uint16_t index;
    uint8_t sub;
    *entry = weft_object_parse(object, &index, &sub) ? weft_dict_find(dict, index, sub) : NULL;
    return *entry ? 0 : find_name(dict, object, entry, error);
}
