/* A node's values, as its own application reads and writes them. Access rules do not apply. */
#ifndef WEFT_OBJECTS_H
#define WEFT_OBJECTS_H

#include <stdint.h>

#include <weft/abort.h>
#include <weft/node.h>

WEFT_BEGIN_DECLS

/* The value of an integer entry of the node's dictionary. On strand. */
WEFT_API int64_t weft_node_get(const struct weft_node *node, const struct weft_entry *entry);

/*
 * Sets it; event-driven PDOs that map it go out if it changed. -ERANGE if it does not fit the type
 * or limits, -EINVAL if a communication object refuses it. Enters.
 */
WEFT_API int weft_node_set(struct weft_node *node, const struct weft_entry *entry, int64_t value);

WEFT_END_DECLS

#endif
