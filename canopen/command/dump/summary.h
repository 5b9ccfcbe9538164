/* `weft dump --summary`: what one bus has carried, in bounded memory. One thread at a time. */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_SUMMARY_H
#define WEFT_CANOPEN_COMMAND_DUMP_SUMMARY_H

#include <weft/decoder.h>

struct summary;

/* Both are borrowed. `bus` must be safe to print, and `config` is optional. */
struct summary *summary_open(const char *bus, const struct weft_bus_config *config);
void summary_close(struct summary *summary);

/* Takes every frame, in order. Without a record it counts only for the time and the load. */
void summary_add(struct summary *summary, const struct weft_frame *frame,
                 const struct weft_record *record);

/* For a live bus, whose listening has gone on until now. */
void summary_end_now(struct summary *summary);

/* Once, after the last frame. */
void summary_print(struct summary *summary, bool json);

#endif
