#include "json.h"

#include <time.h>

#include "text.h"

json_t *weft__json_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *weft__json_merge(json_t *object, json_t *members)
{
    if (json_object_update_new(object, members) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static int add_to_text(const char *bytes, size_t size, void *text)
{
    weft__text_add(text, bytes, size);
    return 0;
}

/* 13 digits keep a time to the millisecond. */
char *weft__json_finish(json_t *json)
{
    struct growing_text text = {0};
    if (json_dump_callback(json, add_to_text, &text, JSON_COMPACT | JSON_REAL_PRECISION(13)) < 0)
        text.failed = true;
    json_decref(json);
    return weft__text_finish(&text);
}

json_t *weft__json_text(const char *text)
{
    char *shown = weft__shown_text(text);
    json_t *json = json_string(shown);
    weft_free(shown);
    return json;
}

json_t *weft__json_time(int64_t time_ns)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t past_second_ns = now.tv_nsec + time_ns - weft_now_ns();
    return time_ns ? json_real((double)now.tv_sec + (double)past_second_ns / WEFT_SECOND)
                   : json_null();
}
