/*
 * The life cycle of one descriptor's watch, as one atomic word. Arming and removing are serialised
 * by the caller; dispatch runs on any number of threads and takes no lock.
 */
#ifndef WEFT_POLL_SLOT_H
#define WEFT_POLL_SLOT_H

#include <stdatomic.h>
#include <stdint.h>

#include <weft/poll.h>

struct weft__slot {
    _Atomic uint64_t state;
    struct weft_watch *_Atomic watch; /* NULL while the descriptor is unknown. */
};

/* Arms the slot and returns the generation that its events must carry from now on. */
uint32_t weft__slot_arm(struct weft__slot *slot, struct weft_watch *watch, unsigned events);

/* What it is armed for: 0 once it has fired. */
unsigned weft__slot_armed(const struct weft__slot *slot);

/* Forgets the watch. Returns whether the caller, and not a dispatcher, must call on_removed. */
bool weft__slot_remove(struct weft__slot *slot);

/* Runs the callback, leaves the events to the thread that is running it, or drops them if stale. */
void weft__slot_dispatch(struct weft__slot *slot, uint32_t generation, unsigned events);

#endif
