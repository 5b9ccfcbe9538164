/* Reading a file whole. */
#ifndef WEFT_CANOPEN_DICTIONARY_FILE_H
#define WEFT_CANOPEN_DICTIONARY_FILE_H

#include <stddef.h>

#include <weft/error.h>

/* The caller frees `*data`, which ends in an extra NUL. -EFBIG past `limit` bytes. */
int weft__read_file(const char *path, size_t limit, char **data, size_t *size);

/* The same up to WEFT_DICT_MAX_FILE_SIZE, with a failure put into words. */
int weft__dict_read_file(const char *path, char **data, size_t *size, struct weft_error *error);

#endif
