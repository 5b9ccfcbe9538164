#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <weft/config.h>

/* Takes a decimal or 0x number and the blanks round it. Returns 0 if it is no node-ID. */
static unsigned take_id(const char **text)
{
    const char *start = *text + strspn(*text, " ");
    if (*start < '0' || *start > '9')
        return 0;
    char *end;
    unsigned long id = strtoul(start, &end, start[1] == 'x' || start[1] == 'X' ? 16 : 10);
    *text = end + strspn(end, " ");
    return id <= WEFT_MAX_NODE_ID ? (unsigned)id : 0;
}

int weft_node_ids_parse(const char *text, bool chosen[WEFT_MAX_NODE_ID + 1],
                        struct weft_error *error)
{
    for (const char *rest = text;; rest++) {
        unsigned first = take_id(&rest);
        unsigned last = first;
        if (*rest == '-') {
            rest++;
            last = take_id(&rest);
        }
        if (!first || last < first || (*rest && *rest != ','))
            return WEFT_FAIL(error, -EINVAL,
                             "'%.40s' is not a node-ID from 1 to 127, or a range such as 2-33",
                             text);
        for (unsigned id = first; id <= last; id++) {
            if (chosen[id])
                return WEFT_FAIL(error, -EINVAL, "node-ID %u is given twice; keep one", id);
            chosen[id] = true;
        }
        if (!*rest)
            return 0;
    }
}
