/*
 * What the files that write /status.json share. NULL stands for a value that could not be made for
 * lack of memory, and makes whatever it is added to NULL too.
 */
#ifndef WEFT_CANOPEN_MONITOR_JSON_H
#define WEFT_CANOPEN_MONITOR_JSON_H

#include <jansson.h>

#include "model.h"

/* These take over the references. */
json_t *weft__json_append(json_t *array, json_t *item);
json_t *weft__json_merge(json_t *object, json_t *members);
char *weft__json_finish(json_t *json);

/* A string of any bytes. */
json_t *weft__json_text(const char *text);

/* Seconds since 1970, for a moment on the clock of weft_now_ns(). 0 is null. */
json_t *weft__json_time(int64_t time_ns);

/* status_node.c: a node as it is listed in its bus. */
json_t *weft__json_node(const struct bus_model *bus, uint8_t id);

#endif
