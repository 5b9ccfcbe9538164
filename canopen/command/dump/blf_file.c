#include "blf_file.h"

#include <inttypes.h>
#include <time.h>

#include <weft/clock.h>

enum { WRITER_AT = 8, FILE_SIZE_AT = 16, START_AT = 40, FILE_HEADER_SIZE = 72 };
enum { CONTAINER = 10, METHOD_AT = 16, UNPACKED_SIZE_AT = 24, CONTAINER_HEADER_SIZE = 32 };
enum { STORED = 0, DEFLATED = 2, MAX_CONTAINER = BLF_MAX_CONTAINER_MIB << 20 };

int blf_file_cut_short(const struct blf_file *file, struct weft_error *error)
{
    int cause = ferror(file->stream) ? errno : 0;
    if (cause)
        return WEFT_FAIL(error, -cause, "cannot read %s: %s", file->name, strerror(cause));
    return WEFT_FAIL(error, -ENODATA, "%s is cut short: it ends at byte %" PRIu64, file->name,
                     file->offset);
}

int blf_file_damaged(const struct blf_file *file, const char *how, struct weft_error *error)
{
    return WEFT_FAIL(error, -EINVAL, "%s is damaged before byte %" PRIu64 ": %s", file->name,
                     file->offset, how);
}

static int too_large(const struct blf_file *file, struct weft_error *error)
{
    return WEFT_FAIL(error, -EINVAL, "%s has a container that unpacks to over the limit of %d MiB",
                     file->name, BLF_MAX_CONTAINER_MIB);
}

static size_t take(struct blf_file *file, uint8_t *bytes, size_t size)
{
    size = fread(bytes, 1, size, file->stream);
    file->offset += size;
    return size;
}

/* Windows' SYSTEMTIME: year, month, weekday, day, hour, minute, second and millisecond. */
static int64_t read_date(const uint8_t *bytes, bool is_utc)
{
    int part[8];
    for (size_t i = 0; i < 8; i++)
        part[i] = (int)blf_number(bytes + 2 * i, 2);
    struct tm date = {.tm_year = part[0] - 1900,
                      .tm_mon = part[1] - 1,
                      .tm_mday = part[3],
                      .tm_hour = part[4],
                      .tm_min = part[5],
                      .tm_sec = part[6],
                      .tm_isdst = -1};
    int64_t seconds = is_utc ? timegm(&date) : mktime(&date);
    bool is_date = seconds >= 0 && seconds < INT64_MAX / WEFT_SECOND && part[7] < 1000;
    return is_date ? seconds * WEFT_SECOND + part[7] * WEFT_MS : 0;
}

int blf_file_open(struct blf_file *file, struct weft_error *error)
{
    if (inflateInit(&file->zlib) != Z_OK)
        return WEFT_NO_MEMORY(error);
    uint8_t *header = file->packed;
    if (take(file, header, FILE_HEADER_SIZE) < FILE_HEADER_SIZE)
        return blf_file_cut_short(file, error);
    file->stated_size = blf_number(header + FILE_SIZE_AT, 8);
    /* Vector's tools write local time. python-can, which has this application and version, UTC. */
    static const uint8_t python_can[] = {5, 0, 0, 0, 2, 6, 8, 1};
    bool is_utc = memcmp(header + WRITER_AT, python_can, sizeof python_can) == 0;
    file->start_ns = read_date(header + START_AT, is_utc);
    size_t rest = (size_t)blf_number(header + BLF_HEADER_SIZE_AT, 4) - FILE_HEADER_SIZE;
    if (rest > sizeof file->packed)
        return blf_file_damaged(file, "its header has an impossible size", error);
    return take(file, header, rest) < rest ? blf_file_cut_short(file, error) : 0;
}

void blf_file_close(struct blf_file *file)
{
    inflateEnd(&file->zlib);
    fclose(file->stream);
}

/* Takes the padding and the first bytes of the next object. Returns 1, 0 or an error. */
static int take_header(struct blf_file *file, uint8_t *header, struct weft_error *error)
{
    size_t padding = 0;
    size_t got;
    while ((got = take(file, header, 1)) && *header != 'L' && padding < BLF_MAX_PADDING)
        padding += *header != 0;
    if (!got && !ferror(file->stream) && file->offset + BLF_MAX_PADDING >= file->stated_size)
        return 0;
    if (!got || take(file, header + 1, BLF_BASE_SIZE - 1) < BLF_BASE_SIZE - 1)
        return blf_file_cut_short(file, error);
    return blf_check_object(file, header, error);
}

static int begin_container(struct blf_file *file, struct weft_error *error)
{
    uint8_t *header = file->contents + file->end;
    int result = take_header(file, header, error);
    if (result <= 0)
        return result;
    uint32_t size = (uint32_t)blf_number(header + BLF_SIZE_AT, 4);
    if (blf_number(header + BLF_TYPE_AT, 4) != CONTAINER) { /* Early files have no containers. */
        file->end += BLF_BASE_SIZE;
        file->packed_left = size - BLF_BASE_SIZE;
        return 1;
    }
    size_t rest = CONTAINER_HEADER_SIZE - BLF_BASE_SIZE;
    if (take(file, header + BLF_BASE_SIZE, rest) < rest)
        return blf_file_cut_short(file, error);
    uint64_t method = blf_number(header + METHOD_AT, 2);
    if (size < CONTAINER_HEADER_SIZE || (method != STORED && method != DEFLATED))
        return blf_file_damaged(file, "a container is of no known kind", error);
    if (blf_number(header + UNPACKED_SIZE_AT, 4) > MAX_CONTAINER)
        return too_large(file, error);
    file->packed_left = size - CONTAINER_HEADER_SIZE;
    file->inflating = method == DEFLATED && file->packed_left;
    file->zlib.avail_in = 0;
    inflateReset(&file->zlib);
    return 1;
}

static size_t take_packed(struct blf_file *file, uint8_t *bytes, size_t most)
{
    size_t size = take(file, bytes, most < file->packed_left ? most : file->packed_left);
    file->packed_left -= (uint32_t)size;
    return size;
}

static int inflate_some(struct blf_file *file, struct weft_error *error)
{
    z_stream *zlib = &file->zlib;
    if (!zlib->avail_in) {
        zlib->next_in = file->packed;
        zlib->avail_in = (uInt)take_packed(file, file->packed, sizeof file->packed);
    }
    zlib->next_out = file->contents + file->end;
    zlib->avail_out = (uInt)(sizeof file->contents - file->end);
    int result = inflate(zlib, Z_NO_FLUSH);
    file->end = sizeof file->contents - zlib->avail_out;
    if (zlib->total_out > MAX_CONTAINER)
        return too_large(file, error);
    if (result == Z_BUF_ERROR && file->packed_left)
        return blf_file_cut_short(file, error);
    if (result == Z_MEM_ERROR)
        return WEFT_NO_MEMORY(error);
    if (result != Z_OK && result != Z_STREAM_END)
        return blf_file_damaged(file, "a container cannot be unpacked", error);
    file->inflating = result == Z_OK;
    while (!file->inflating && file->packed_left) /* A writer may count its padding. */
        if (!take_packed(file, file->packed, sizeof file->packed))
            return blf_file_cut_short(file, error);
    return 1;
}

int blf_file_read(struct blf_file *file, struct weft_error *error)
{
    file->end -= file->first;
    memmove(file->contents, file->contents + file->first, file->end);
    file->first = 0;
    if (file->inflating)
        return inflate_some(file, error);
    if (!file->packed_left)
        return begin_container(file, error);
    size_t size = take_packed(file, file->contents + file->end, sizeof file->contents - file->end);
    file->end += size;
    return size ? 1 : blf_file_cut_short(file, error);
}
