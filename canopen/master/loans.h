/*
 * Objects of a node that Weft changes only for as long as it leads the node, such as a drive's
 * profile velocity. A shutdown or the node's removal gives each its own value back, unless somebody
 * has changed it since.
 */
#ifndef WEFT_CANOPEN_MASTER_LOANS_H
#define WEFT_CANOPEN_MASTER_LOANS_H

#include <weft/dict.h>

struct slave;

/* Before `lent` is written in the place of `own`. False for lack of memory, or in a shutdown. */
bool weft__loans_note(struct slave *slave, const struct weft_entry *entry, uint32_t own,
                      uint32_t lent);

/* The node's own value of an object that has been read as `found`. */
uint32_t weft__loans_own(const struct slave *slave, const struct weft_entry *entry, uint32_t found);

/* Begins to give them back. Returns how many times `on_end` will be called. */
unsigned weft__loans_return(struct slave *slave, void (*on_end)(struct slave *slave));
void weft__loans_cancel(struct slave *slave);
void weft__loans_free(struct slave *slave);

#endif
