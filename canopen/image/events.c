#include "canopen/image/events.h"

#include <weft/error.h>

#include "canopen/wire/text.h"

void weft__event_tell(void (*on_event)(void *arg, const struct weft_event *event), void *arg,
                      struct weft_event event, const char *format, ...)
{
    char message[sizeof(struct weft_error)];
    FORMAT_ARGUMENTS(message, format);
    event.message = message;
    on_event(arg, &event);
}
