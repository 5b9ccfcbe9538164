/*
 * A flight recorder. Each of its buses keeps its latest frames in a ring, and a fault has the
 * seconds before and after it written to a folder, as a candump log of all buses. The part before
 * the fault is written at once, and then replaced by the whole. Name the recorder in the options of
 * a network or of a bus. Its two threads do not exist in a forked child.
 */
#ifndef WEFT_RECORDER_H
#define WEFT_RECORDER_H

#include <stdint.h>

#include <weft/error.h>
#include <weft/event.h>

WEFT_BEGIN_DECLS

struct weft_recorder;

enum { WEFT_RECORDER_MAX_MS = 120000, WEFT_RECORDER_MIN_BYTES = 4096 };

struct weft_recorder_options {
    const char *folder; /* It is made if its parent exists. */
    uint32_t before_ms; /* Default: 10 s. Each bus takes 0.5 MB for each second, and one more. */
    uint32_t after_ms;  /* Default: 2 s. */
    uint64_t max_bytes; /* Of all recordings; one takes a quarter at most. Default: 256 MiB. */
    /*
     * Optional. WEFT_EVENT_RECORDED for each whole file, and a WEFT_EVENT_WARNING for frames that
     * could not be written, which otherwise goes to the log. Called on either of the recorder's
     * threads. It must not close the recorder.
     */
    void (*on_event)(void *arg, const struct weft_event *event);
    void *arg;
};

/* -EINVAL for an option out of range, or the system's error if no file can be made. Blocks. */
WEFT_API int weft_recorder_open(const struct weft_recorder_options *options,
                                struct weft_recorder **recorder, struct weft_error *error);

/* Close its buses first. A recording that is under way ends now, and is written. Blocks. */
WEFT_API void weft_recorder_close(struct weft_recorder *recorder);

/*
 * Records a fault of the bus of that name, or with NULL of all. `cause`, which is optional, becomes
 * part of the file's name. If a recording is under way, it is prolonged instead. -ENOENT if there
 * is no such bus, and -ECHILD in a forked child. Any thread.
 */
WEFT_API int weft_recorder_trigger(struct weft_recorder *recorder, const char *bus,
                                   const char *cause);

/*
 * Starts a recording if the event is a lost node, an emergency, a stall or a link that has
 * failed, and not a repeat within a minute or late in a storm. A network passes its masters' events
 * by itself. Any thread.
 */
WEFT_API void weft_recorder_note(struct weft_recorder *recorder, const struct weft_event *event);

WEFT_END_DECLS

#endif
