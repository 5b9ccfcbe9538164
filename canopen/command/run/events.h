/*
 * The output of a running network. Loop threads only queue their events; a thread of its own writes
 * them, so a terminal or pipe that blocks holds up neither the buses nor their shutdown.
 */
#ifndef WEFT_CANOPEN_COMMAND_RUN_EVENTS_H
#define WEFT_CANOPEN_COMMAND_RUN_EVENTS_H

#include <weft/config.h>
#include <weft/event.h>

#include "../service.h"

struct events;
struct snapshot;
struct watch;

struct events_options {
    struct service *service; /* Stopped when the output is closed, or the user quits the watch. */
    const struct weft_config *config;
    bool json;
    struct watch *watch; /* Optional. Only the writing thread uses it until events_close(). */
};

/* Also takes over the library's log. NULL after printing why. */
struct events *events_open(const struct events_options *options);

/* Any thread. Never waits for the output. */
void events_post(struct events *events, const struct weft_event *event);

/* Hands the watch a new snapshot, which it will free. */
void events_show(struct events *events, struct snapshot *snapshot);

/* Writes what is left. Nothing may post any more. */
void events_close(struct events *events);

/* Prints a line as it is without --watch. */
void print_event_line(bool is_warning, double seconds, const char *text);

/* events_json.c */

void print_event_json(const struct weft_event *event);

/* events_fold.c: like events that come close together make one line. */

struct folder;

typedef void line_fn(void *arg, bool is_warning, double seconds, const char *text);

struct folder *folder_open(const struct weft_config *config);
void folder_add(struct folder *folder, const struct weft_event *event, double seconds);
bool folder_is_empty(const struct folder *folder);
void folder_flush(struct folder *folder, line_fn *emit, void *arg);
void folder_close(struct folder *folder);

#endif
