/* Which records a dump shows: --nodes and --service. */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_FILTER_H
#define WEFT_CANOPEN_COMMAND_DUMP_FILTER_H

#include <weft/decoder.h>

struct filter {
    bool by_node;
    bool nodes[WEFT_MAX_NODE_ID + 1];
    unsigned services; /* A bit for each kind of record. */
};

/* Either text may be NULL, for all. Returns false after printing what is wrong. */
bool filter_parse(struct filter *filter, const char *nodes, const char *services);

static inline bool filter_passes(const struct filter *filter, const struct weft_record *record)
{
    return filter->services >> record->service & 1 &&
           (!filter->by_node || filter->nodes[record->node_id]);
}

#endif
