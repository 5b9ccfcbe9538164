#include "filter.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "../command.h"

static bool is_name(const char *text, size_t length, const char *name)
{
    return length == strlen(name) && !strncasecmp(text, name, length);
}

static unsigned services_named(const char *text, size_t length)
{
    if (is_name(text, length, "pdo"))
        return 1U << WEFT_RECORD_TPDO | 1U << WEFT_RECORD_RPDO;
    char known[128] = "pdo";
    for (enum weft_record_kind kind = 0; kind <= WEFT_RECORD_ERROR; kind++) {
        if (is_name(text, length, weft_record_name(kind)))
            return 1U << kind;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, ", %s", weft_record_name(kind));
    }
    fail(EXIT_USAGE, "--service: there is no '%.*s'; choose from %s", (int)length, text, known);
    return 0;
}

bool filter_parse(struct filter *filter, const char *nodes, const char *services)
{
    *filter = (struct filter){.by_node = nodes, .services = services ? 0 : UINT_MAX};
    struct weft_error error;
    if (nodes && weft_node_ids_parse(nodes, filter->nodes, &error))
        return reject("--nodes: %s", error.message);
    for (const char *name = services; name;) {
        name += strspn(name, " ");
        size_t length = strcspn(name, ",");
        unsigned named = services_named(name, length);
        if (!named)
            return false;
        filter->services |= named;
        name = name[length] ? name + length + 1 : NULL;
    }
    return true;
}
