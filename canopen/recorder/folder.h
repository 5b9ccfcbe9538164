/* The folder of recordings: their names, its limit, and which of them make room. All block. */
#ifndef WEFT_CANOPEN_RECORDER_FOLDER_H
#define WEFT_CANOPEN_RECORDER_FOLDER_H

#include <limits.h>

#include <weft/error.h>

#include "canopen/recorder/recording.h"

struct folder {
    char path[PATH_MAX]; /* Absolute. */
    uint64_t max_bytes;
};

enum { FILE_NAME_SIZE = CAUSE_SIZE + 48 };

/* Makes the folder if it is missing, and tries writing a file in it. */
int weft__folder_init(struct folder *folder, const char *path, uint64_t max_bytes,
                      struct weft_error *error);

/*
 * Makes room for a recording that has been arranged, and stores it whole or not at all. `name` is
 * that of its draft, or empty. Once the new file is there, the draft goes and `name` is the new
 * one.
 */
int weft__folder_store(const struct folder *folder, const struct recording *recording,
                       char name[FILE_NAME_SIZE]);

#endif
