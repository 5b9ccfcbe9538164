/*
 * Reads the frames of a recorded trace, in constant memory. The content tells the format: candump's
 * log or screen output, Vector ASC, PEAK TRC, IXXAT's or python-can's CSV, or a binary format that
 * the caller adds. One thread at a time may use a trace.
 */
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include <stdbool.h>
#include <stdio.h>

#include <weft/error.h>
#include <weft/frame.h>

WEFT_BEGIN_DECLS

struct weft_trace;

enum {
    WEFT_TRACE_MAX_BUSES = 1024,
    WEFT_TRACE_MAX_BUS_NAME = 63, /* In bytes, like the next two. */
    WEFT_TRACE_MAX_LINE = 65536,
    WEFT_TRACE_MAGIC_SIZE = 4,
    WEFT_TRACE_NO_TIME = -1, /* The `time_ns` of a frame for which the trace has none. */
};

struct weft_trace_frame {
    struct weft_frame frame; /* A date is local time, unless the trace shows it to be UTC. */
    const char *bus;         /* Any bytes, or "". Valid until the trace is closed. */
    unsigned bus_number;     /* From 0, in the order in which the buses first appear. */
    unsigned channel;        /* From 1, if the trace numbers its buses. `bus` is then can0 for 1. */
};

/* A binary format. With these, `weft dump` adds BLF and pcap, which need further libraries. */
struct weft_trace_format {
    bool (*recognises)(const uint8_t magic[WEFT_TRACE_MAGIC_SIZE]);
    /* `stream` is the whole file, cannot seek, and is the reader's to close, also on failure. */
    int (*open)(FILE *stream, const char *name, void **reader, struct weft_error *error);
    /* As weft_trace_read(). `next` is zeroed; it sets `frame`, and perhaps `bus` or `channel`. */
    int (*read)(void *reader, struct weft_trace_frame *next, struct weft_error *error);
    void (*close)(void *reader);
};

struct weft_trace_options {
    int fd;           /* Borrowed. A file or a pipe. */
    const char *name; /* Borrowed. Messages begin with it. */
    bool intervals;   /* Each time counts from the frame before, even if they do not show it. */
    const struct weft_trace_format *const *formats; /* Optional, borrowed, and ended by NULL. */
    /* Optional. Called before `fd` is read, which may block. False gives up, with -ECANCELED. */
    bool (*before_read)(void *arg);
    void *arg;
};

WEFT_API int weft_trace_open(const struct weft_trace_options *options, struct weft_trace **trace,
                             struct weft_error *error);
WEFT_API void weft_trace_close(struct weft_trace *trace);

/*
 * Returns 1 with the next frame, or 0 at the end. Blocks. Only the first error lets reading go on;
 * after any other, the next call returns 0.
 *
 *   -EBADMSG  A line or a record cannot be understood, and was skipped.
 *   -ENODATA  The file is cut short. The message says where.
 *   -EINVAL   The file is no trace, is damaged, or is past a limit.
 *   Others    Those of read(2), and -ENOMEM.
 */
WEFT_API int weft_trace_read(struct weft_trace *trace, struct weft_trace_frame *next,
                             struct weft_error *error);

/*
 * Whether the times have shown themselves to be the intervals of `candump -td`. They are added up
 * from then on: from the first frame, unless too few lines came with it, as from a slow pipe.
 */
WEFT_API bool weft_trace_seems_intervals(const struct weft_trace *trace);

WEFT_END_DECLS

#endif
