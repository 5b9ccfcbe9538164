/*
 * What the server says of a model, whose lock the caller holds. Each returns a text for
 * weft_free(), or NULL for lack of memory. docs/monitoring.md describes them.
 */
#ifndef WEFT_CANOPEN_MONITOR_DOCUMENTS_H
#define WEFT_CANOPEN_MONITOR_DOCUMENTS_H

#include "model.h"

/* status.c. The brief one has no list of nodes, and only the events whose `id` is above `after`. */
char *weft__status_whole(const struct model *model);
char *weft__status_brief(const struct model *model, uint64_t after);

/* status.c. With the points of its plots whose `id` is above `after`. */
char *weft__status_of_bus(const struct bus_model *bus, uint64_t after);

/* status_node.c */
char *weft__status_of_node(const struct bus_model *bus, uint8_t id);

/* metrics.c */
char *weft__metrics(const struct model *model);

#endif
