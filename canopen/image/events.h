/* How the process image, a boot and the master put an event into words. */
#ifndef WEFT_CANOPEN_IMAGE_EVENTS_H
#define WEFT_CANOPEN_IMAGE_EVENTS_H

#include <weft/event.h>

/* Passes the event on with this message, which lasts until `on_event` returns. */
void weft__event_tell(void (*on_event)(void *arg, const struct weft_event *event), void *arg,
                      struct weft_event event, const char *format, ...) WEFT_PRINTF(4, 5);

#endif
