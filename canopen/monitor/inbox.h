/* Carries events from the strands of all buses to the sampler, without a lock or an allocation. */
#ifndef WEFT_CANOPEN_MONITOR_INBOX_H
#define WEFT_CANOPEN_MONITOR_INBOX_H

#include <weft/event.h>

struct inbox;

/* NULL for lack of memory. Free it with weft_free(). */
struct inbox *weft__inbox_open(void);

/* To the inbox `arg`. An event for which there is no room is counted. Any thread. */
void weft__inbox_post(void *arg, const struct weft_event *event);

/* Passes on the events that wait, and returns how many have been lost. One thread at a time. */
uint64_t weft__inbox_drain(struct inbox *inbox, void (*take)(void *arg, const struct weft_event *),
                           void *arg);

#endif
