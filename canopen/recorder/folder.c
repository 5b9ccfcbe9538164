/*
 * A recording is named TIME_CAUSE_SEAL.log, as in
 *
 *   20270102T031500.250Z_line1-node5-lost_5d41402a.log
 *
 * The seal is a CRC of the rest of the name and of the file's size. It tells the recorder's own
 * files, those of earlier runs too, from any that somebody has renamed, copied or added to.
 */
#include "canopen/recorder/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <weft/clock.h>

#include "canopen/wire/crc.h"

#define TIME_FORMAT "%Y%m%dT%H%M%S"
/* The file that is being written. Whoever has the folder's lock owns this name. */
#define UNFINISHED ".weft-recording.part"

enum {
    SEAL_LENGTH = sizeof "_5d41402a.log" - 1,
    STALE_S = 7 * 24 * 3600,
    SEQUEL_S = 600,   /* A recording this soon after another is likely of the same trouble. */
    MAX_FILES = 1000, /* Small files take more of a disk than their bytes. */
};

struct own_file {
    char name[FILE_NAME_SIZE];
    int64_t time_s;
    uint64_t bytes;
};

struct own_files {
    struct own_file *list; /* Oldest first. */
    size_t count;
    size_t capacity;
    uint64_t bytes;
};

/* Completes a name of which the first `length` characters are given. */
static void seal(char name[FILE_NAME_SIZE], size_t length, uint64_t bytes)
{
    char text[2 * FILE_NAME_SIZE];
    int size = snprintf(text, sizeof text, "%.*s %" PRIu64, (int)length, name, bytes);
    snprintf(name + length, FILE_NAME_SIZE - length, "_%08" PRIx32 ".log",
             weft__crc32((const uint8_t *)text, (size_t)size));
}

static void name_recording(const struct recording *recording, char name[FILE_NAME_SIZE])
{
    int64_t time_ns = recording->fault_ns + recording->wall_ahead_ns;
    struct tm date;
    gmtime_r(&(time_t){(time_t)(time_ns / WEFT_SECOND)}, &date);
    size_t length = strftime(name, FILE_NAME_SIZE, TIME_FORMAT, &date);
    snprintf(name + length, FILE_NAME_SIZE - length, ".%03dZ_%s", (int)(time_ns / WEFT_MS % 1000),
             recording->cause);
    seal(name, strlen(name), recording->bytes);
}

static bool recognize(int folder, const char *name, struct own_file *file)
{
    size_t length = strlen(name);
    struct tm date = {0};
    struct stat about;
    if (length <= SEAL_LENGTH || length >= FILE_NAME_SIZE || !strptime(name, TIME_FORMAT, &date) ||
        fstatat(folder, name, &about, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(about.st_mode))
        return false;
    *file = (struct own_file){.time_s = timegm(&date), .bytes = (uint64_t)about.st_size};
    memcpy(file->name, name, length - SEAL_LENGTH);
    seal(file->name, length - SEAL_LENGTH, file->bytes);
    return strcmp(file->name, name) == 0;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct own_file *)a)->name, ((const struct own_file *)b)->name);
}

/* The draft counts towards the bytes, but is not listed, so that it never makes room. */
static int find_own_files(DIR *folder, const char *draft, struct own_files *files)
{
    for (const struct dirent *entry; (errno = 0, entry = readdir(folder));) {
        struct own_file file;
        if (!recognize(dirfd(folder), entry->d_name, &file))
            continue;
        files->bytes += file.bytes;
        if (strcmp(file.name, draft) == 0)
            continue;
        struct own_file *list =
            weft_grow(files->list, &files->capacity, files->count + 1, sizeof file);
        if (!list)
            return -ENOMEM;
        files->list = list;
        list[files->count++] = file;
    }
    int status = -errno;
    if (files->list)
        qsort(files->list, files->count, sizeof *files->list, by_name);
    return status;
}

/*
 * Stale recordings go first, and then the sequel that came soonest after its predecessor. So the
 * first recording of some trouble, which shows how it began, outlasts the many that may follow.
 */
static size_t least_valuable(const struct own_files *files, int64_t now_s)
{
    size_t chosen = 0;
    int64_t least_s = now_s - files->list[0].time_s > STALE_S ? -1 : SEQUEL_S;
    for (size_t i = 1; i < files->count; i++) {
        int64_t pause_s = files->list[i].time_s - files->list[i - 1].time_s;
        if (pause_s < least_s) {
            chosen = i;
            least_s = pause_s;
        }
    }
    return chosen;
}

static int make_room(DIR *folder, const char *draft, uint64_t bytes_allowed)
{
    struct own_files files = {0};
    int status = find_own_files(folder, draft, &files);
    while (status == 0 && files.count > 0 &&
           (files.bytes > bytes_allowed || files.count >= MAX_FILES)) {
        size_t chosen = least_valuable(&files, time(NULL));
        struct own_file *file = &files.list[chosen];
        if (unlinkat(dirfd(folder), file->name, 0) < 0 && errno != ENOENT)
            status = -errno;
        files.bytes -= file->bytes;
        memmove(file, file + 1, (--files.count - chosen) * sizeof *file);
    }
    weft_free(files.list);
    return status;
}

/*
 * The folder is opened anew for each recording, since somebody may have cleared it away. Recorders
 * that share it take turns, where the file system has locks. Returns NULL with errno set.
 */
static DIR *enter(const char *path)
{
    if (mkdir(path, 0777) < 0 && errno != EEXIST)
        return NULL;
    DIR *folder = opendir(path);
    while (folder && flock(dirfd(folder), LOCK_EX) < 0 && errno == EINTR)
        continue;
    return folder;
}

/* The lock is given up by hand, since a forked child may have the descriptor too. */
static void leave(DIR *folder)
{
    unlinkat(dirfd(folder), UNFINISHED, 0);
    flock(dirfd(folder), LOCK_UN);
    closedir(folder);
}

static int write_unfinished(DIR *folder, const struct recording *recording)
{
    unlinkat(dirfd(folder), UNFINISHED, 0); /* From a run that was killed while it wrote. */
    int fd = openat(dirfd(folder), UNFINISHED, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file) {
        int status = -errno;
        if (fd >= 0)
            close(fd);
        return status;
    }
    int status = weft__recording_print(recording, file);
    if (status == 0 && (fflush(file) != 0 || (recording->bytes > 0 && fsync(fd) < 0)))
        status = -errno;
    return fclose(file) != 0 && status == 0 ? -errno : status;
}

int weft__folder_init(struct folder *folder, const char *path, uint64_t max_bytes,
                      struct weft_error *error)
{
    folder->max_bytes = max_bytes;
    DIR *opened = enter(path);
    int status = opened && realpath(path, folder->path)
                     ? write_unfinished(opened, &(struct recording){0})
                     : -errno;
    if (opened)
        leave(opened);
    return status < 0 ? WEFT_FAIL(error, status,
                                  "cannot record in '%s': %s; name a folder that may be written",
                                  path, strerror(-status))
                      : 0;
}

int weft__folder_store(const struct folder *folder, const struct recording *recording,
                       char name[FILE_NAME_SIZE])
{
    char new_name[FILE_NAME_SIZE];
    name_recording(recording, new_name);
    DIR *opened = enter(folder->path);
    if (!opened)
        return -errno;
    int fd = dirfd(opened);
    int status = make_room(opened, name, folder->max_bytes - recording->bytes);
    if (status == 0)
        status = write_unfinished(opened, recording);
    if (status == 0 && renameat(fd, UNFINISHED, fd, new_name) < 0)
        status = -errno;
    if (status == 0) {
        fsync(fd); /* A fault is often followed by somebody switching the machine off. */
        if (strcmp(name, new_name) != 0 && recognize(fd, name, &(struct own_file){0}))
            unlinkat(fd, name, 0);
        memcpy(name, new_name, FILE_NAME_SIZE);
    }
    leave(opened);
    return status;
}
