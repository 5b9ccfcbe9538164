#include "canopen/dictionary/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/dict.h>

enum { READ_SIZE = 16384 };

/* It does not ask for the size, so that a pipe will do. */
static int read_all(FILE *file, char **data, size_t *size)
{
    size_t capacity = 0;
    while (!feof(file)) {
        char *grown = weft_grow(*data, &capacity, *size + READ_SIZE + 1, 1);
        if (!grown)
            return -ENOMEM;
        *data = grown;
        *size += fread(grown + *size, 1, READ_SIZE, file);
        if (ferror(file))
            return -errno;
        if (*size > WEFT_DICT_MAX_FILE_SIZE)
            return -EFBIG;
    }
    return 0;
}

int weft__dict_read_file(const char *path, char **data, size_t *size, struct weft_error *error)
{
    *data = NULL;
    *size = 0;
    FILE *file = fopen(path, "rbe");
    int result = file ? read_all(file, data, size) : -errno;
    if (file)
        fclose(file);
    if (result == 0)
        return 0;
    weft_free(*data);
    *data = NULL;
    if (result == -EFBIG)
        return WEFT_FAIL(error, result,
                         "%s: larger than the limit of %d MiB; is it the right file?", path,
                         WEFT_DICT_MAX_FILE_SIZE >> 20);
    return WEFT_FAIL(error, result, "%s: %s; check the path", path, strerror(-result));
}
