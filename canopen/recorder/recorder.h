/* How a bus joins a recorder. */
#ifndef WEFT_CANOPEN_RECORDER_RECORDER_H
#define WEFT_CANOPEN_RECORDER_RECORDER_H

#include <weft/recorder.h>

#include "canopen/recorder/history.h"

/*
 * Returns the history that the bus is to append to, or NULL without memory. If it is `stamped`, the
 * channel needs `timestamps`. Any thread.
 */
struct history *weft__recorder_join(struct weft_recorder *recorder, const char *name,
                                    const char *address);

/* After the last append. The recorder keeps the frames while it needs them. NULL does nothing. */
void weft__recorder_leave(struct history *history);

#endif
