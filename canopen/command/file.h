/* Files named on the command line. "-" is standard input or output. Results are exit statuses. */
#ifndef WEFT_CANOPEN_COMMAND_FILE_H
#define WEFT_CANOPEN_COMMAND_FILE_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <weft/dict.h>

/* As weft_dict_load_modular(), also in its result. `modules` has commas between them, or is NULL.
 */
int load_dict(const char *path, const char *modules, struct weft_dict **dict,
              struct weft_error *error);

/* For a command that would otherwise leave out a device's modules in silence. */
void warn_of_modules(const struct weft_dict *dict);

/* The caller frees `*data` with weft_free(), also after a failure. */
int read_input_file(const char *path, uint8_t **data, size_t *size);

/* A file that is replaced whole or not at all. Devices and pipes are simply written to. */
struct output_file {
    const char *path;
    FILE *stream;
    char target[PATH_MAX];
    char temporary[PATH_MAX + sizeof ".XXXXXX"]; /* Empty if there is none. */
};

int open_output_file(struct output_file *file, const char *path);
int commit_output_file(struct output_file *file, const void *data, size_t size);

/* Without a commit, the file stays as it was. A zeroed one may be closed. */
void close_output_file(struct output_file *file);

#endif
