#include "record.h"

#include "../command.h"

/* Rounded up, since 0 would be the default. */
static uint32_t milliseconds(int64_t time_ns)
{
    return time_ns / WEFT_MS < UINT32_MAX ? (uint32_t)((time_ns + WEFT_MS - 1) / WEFT_MS)
                                          : UINT32_MAX;
}

int record_open(const struct record_options *options,
                void (*on_event)(void *arg, const struct weft_event *event), void *arg,
                struct weft_recorder **recorder)
{
    if (!options->folder && (options->before_ns || options->after_ns || options->limit_mib))
        return fail_usage("nothing is recorded without --record DIR");
    if (!options->folder)
        return EXIT_DONE;
    struct weft_recorder_options settings = {
        .folder = options->folder,
        .before_ms = milliseconds(options->before_ns),
        .after_ms = milliseconds(options->after_ns),
        .max_bytes = (uint64_t)options->limit_mib << 20,
        .on_event = on_event,
        .arg = arg,
    };
    struct weft_error error;
    int result = weft_recorder_open(&settings, recorder, &error);
    return result ? fail(EXIT_USAGE, "%s", error.message) : EXIT_DONE;
}
