#include "file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/sdo.h>

#include "command.h"
#include "output.h"

enum { READ_SIZE = 65536 };

int load_dict(const char *path, const char *modules, struct weft_dict **dict,
              struct weft_error *error)
{
    if (!modules)
        return weft_dict_load(path, dict, error);
    char *copy = need(weft_strdup(modules));
    const char **names = need(weft_alloc((strlen(modules) + 1) * sizeof *names));
    size_t count = 0;
    for (char *rest = *copy ? copy : NULL; rest;) {
        rest += strspn(rest, " ");
        names[count++] = strsep(&rest, ",");
    }
    int result = weft_dict_load_modular(path, names, count, dict, error);
    weft_free(names);
    weft_free(copy);
    return result;
}

void warn_of_modules(const struct weft_dict *dict)
{
    const struct weft_dict_info *info = weft_dict_info(dict);
    if (info->lacks_modules)
        warning("%s lacks the objects of the device's modules; see 'weft eds %s'", info->path,
                info->path);
}

int read_input_file(const char *path, uint8_t **data, size_t *size)
{
    FILE *stream = strcmp(path, "-") != 0 ? fopen(path, "rbe") : stdin;
    if (!stream)
        return fail(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    size_t capacity = 0;
    while (!feof(stream) && !ferror(stream) && *size <= WEFT_SDO_MAX_SIZE) {
        *data = need(weft_grow(*data, &capacity, *size + READ_SIZE, 1));
        *size += fread(*data + *size, 1, READ_SIZE, stream);
    }
    int status = EXIT_DONE;
    if (ferror(stream))
        status = fail(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    else if (*size > WEFT_SDO_MAX_SIZE)
        status = fail(EXIT_USAGE, "%s is larger than the limit of %d MiB", path,
                      WEFT_SDO_MAX_SIZE >> 20);
    if (stream != stdin)
        fclose(stream);
    return status;
}

static mode_t default_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* Beside the file that the path leads to, so that a symbolic link stays one. */
static FILE *open_temporary(struct output_file *file, const struct stat *existing)
{
    if (existing && (!realpath(file->path, file->target) || access(file->target, W_OK) != 0))
        return NULL;
    if (!existing && snprintf(file->target, sizeof file->target, "%s", file->path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    snprintf(file->temporary, sizeof file->temporary, "%s.XXXXXX", file->target);
    int fd = mkstemp(file->temporary);
    if (fd < 0) {
        *file->temporary = '\0';
        return NULL;
    }
    fchmod(fd, existing ? existing->st_mode & ACCESSPERMS : default_mode());
    return need(fdopen(fd, "wb"));
}

int open_output_file(struct output_file *file, const char *path)
{
    struct stat existing;
    file->path = path;
    if (!strcmp(path, "-"))
        file->stream = stdout;
    else if (stat(path, &existing) != 0)
        file->stream = *path ? open_temporary(file, NULL) : NULL;
    else
        file->stream =
            S_ISREG(existing.st_mode) ? open_temporary(file, &existing) : fopen(path, "wbe");
    return file->stream ? EXIT_DONE
                        : fail(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno));
}

int commit_output_file(struct output_file *file, const void *data, size_t size)
{
    bool written = (!size || fwrite(data, size, 1, file->stream) == 1) && fflush(file->stream) == 0;
    if (written && *file->temporary)
        written = fsync(fileno(file->stream)) == 0 && rename(file->temporary, file->target) == 0;
    if (!written)
        return fail(EXIT_FAILED, "cannot write %s: %s", file->path, strerror(errno));
    *file->temporary = '\0';
    return EXIT_DONE;
}

void close_output_file(struct output_file *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (*file->temporary)
        unlink(file->temporary);
}
