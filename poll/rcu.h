/*
 * Read-copy-update for any thread, registered or not. Publish a pointer with a release store and
 * read it with an acquire load. Never hold a read section across a wait or the user's code.
 * These are exported for libweft-canopen, and are not public.
 */
#ifndef WEFT_POLL_RCU_H
#define WEFT_POLL_RCU_H

#include <weft/api.h>

WEFT_API void weft__rcu_read_lock(void);
WEFT_API void weft__rcu_read_unlock(void);

/* Returns when every read section that had begun has ended. Not from inside one. */
WEFT_API void weft__rcu_synchronize(void);

#endif
