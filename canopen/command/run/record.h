/* `weft run --record`. */
#ifndef WEFT_CANOPEN_COMMAND_RUN_RECORD_H
#define WEFT_CANOPEN_COMMAND_RUN_RECORD_H

#include <weft/recorder.h>

struct record_options {
    const char *folder;
    int64_t before_ns;
    int64_t after_ns;
    uint32_t limit_mib;
};

/* The rows of the command's option table. */
#define RECORD_OPTIONS(options)                                                                    \
    {"record", .text = &(options)->folder},                                                        \
        {"record-before", .seconds_ns = &(options)->before_ns},                                    \
        {"record-after", .seconds_ns = &(options)->after_ns},                                      \
    {                                                                                              \
        "record-limit", .number = &(options)->limit_mib, .least = 1, .most = 1 << 20               \
    }

/* Without a folder it opens nothing. Returns an exit status, after printing what is wrong. */
int record_open(const struct record_options *options,
                void (*on_event)(void *arg, const struct weft_event *event), void *arg,
                struct weft_recorder **recorder);

#endif
