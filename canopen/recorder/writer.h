/* The thread that takes recordings to the disk, so that nobody else waits for it. */
#ifndef WEFT_CANOPEN_RECORDER_WRITER_H
#define WEFT_CANOPEN_RECORDER_WRITER_H

#include <pthread.h>

#include <weft/recorder.h>
#include <weft/worker.h>

#include "canopen/recorder/folder.h"

struct writer {
    struct folder folder;
    struct weft_worker *worker;
    atomic_uint unwritten;
    void (*on_event)(void *arg, const struct weft_event *event);
    void *arg;

    /* The worker's own: the latest recording, and its file or draft. Empty if it has none. */
    int64_t fault_ns;
    char name[FILE_NAME_SIZE];
};

/* No recording is so large that fewer than four fit the folder. */
static inline uint64_t weft__most_file_bytes(const struct writer *writer)
{
    return writer->folder.max_bytes / 4;
}

/* The recorder's threads give up a real-time priority that they inherit, so no bus waits for them.
 */
static inline void weft__take_ordinary_priority(void)
{
    pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
}

/* `options` has its defaults filled in. Blocks. */
int weft__writer_open(struct writer *writer, const struct weft_recorder_options *options,
                      struct weft_error *error);

/* Takes over the recording's memory. If too many wait for the disk, it is reported as lost. */
void weft__writer_submit(struct writer *writer, struct recording *recording);

/*
 * Has a recording that is under way stored as far as it goes, in case the process does not live to
 * its end. The next draft or the whole replaces it. False if the disk is behind, or without memory.
 */
bool weft__writer_draft(struct writer *writer, const struct recording *recording);

/* Waits until all are written. */
void weft__writer_close(struct writer *writer);

#endif
