/* The objects of Vector's BLF that are CAN frames. All others are passed over. */
#include <inttypes.h>
#include <linux/can.h>
#include <linux/can/error.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../command.h"
#include "blf_file.h"
#include "formats.h"

enum { TIME_UNIT_AT = 16, TIME_AT = 24, LEAST_HEADER = 32, TEN_MICROSECONDS = 1 };
enum { LONGEST_FRAME = 256 }; /* Nothing of interest lies further into an object. */
enum { REMOTE = 0x80, SEND_REQUEST = 2 };

struct body {
    const uint8_t *bytes;
    size_t size;
    size_t header_size;
};

static void set_data(struct weft_frame *frame, uint32_t id, bool remote, size_t length,
                     const uint8_t *data, size_t present)
{
    size_t most = frame->flags & WEFT_FRAME_FD && !remote ? CANFD_MAX_DLEN : CAN_MAX_DLEN;
    frame->id = (id & (WEFT_ID_EXTENDED | WEFT_ID_MASK)) | (remote ? WEFT_ID_REMOTE : 0);
    frame->len = (uint8_t)(length < most ? length : most);
    if (present >= CAN_MAX_DLEN && frame->len <= CAN_MAX_DLEN)
        memcpy(frame->data, data, CAN_MAX_DLEN); /* A fixed size is much quicker. */
    else
        memcpy(frame->data, data, frame->len < present ? frame->len : present);
}

static uint8_t fd_flags(uint64_t bits) /* From the lowest: FD, BRS, ESI. */
{
    return bits & 1 ? WEFT_FRAME_FD | (bits >> 1 & (WEFT_FRAME_BRS | WEFT_FRAME_ESI)) : 0;
}

/* The readers return false for a request to send, which the frame itself follows. */

/* 0 channel (2)   2 flags   3 DLC   4 identifier   8 data */
static bool read_classic(struct body body, struct weft_frame *frame)
{
    const uint8_t *at = body.bytes;
    set_data(frame, (uint32_t)blf_number(at + 4, 4), at[2] & REMOTE, at[3], at + 8, CAN_MAX_DLEN);
    return (at[2] & ~REMOTE) != SEND_REQUEST;
}

/* As above up to the identifier, then   13 FD flags   14 length   20 data */
static bool read_fd(struct body body, struct weft_frame *frame)
{
    const uint8_t *at = body.bytes;
    bool remote = at[2] & REMOTE;
    frame->flags = fd_flags(at[13]);
    set_data(frame, (uint32_t)blf_number(at + 4, 4), remote, at[remote ? 3 : 14], at + 20,
             body.size - 20);
    return (at[2] & ~REMOTE) != SEND_REQUEST;
}

/*
 * 0 channel (1)   1 DLC   2 length   4 identifier   12 flags   34 direction   35 where the data
 * ends in the object, or 0   40 data, of which zeros at the end may be left out
 */
static bool read_fd_64(struct body body, struct weft_frame *frame)
{
    const uint8_t *at = body.bytes;
    uint64_t flags = blf_number(at + 12, 4);
    bool remote = flags & 0x10;
    size_t end = at[35] - body.header_size;
    end = end >= 40 && end < body.size ? end : body.size;
    frame->flags = fd_flags(flags >> 12);
    set_data(frame, (uint32_t)blf_number(at + 4, 4), remote, at[remote ? 1 : 2], at + 40, end - 40);
    return at[34] != SEND_REQUEST;
}

static bool read_error(struct body body, struct weft_frame *frame)
{
    (void)body;
    frame->id = WEFT_ID_ERROR | CAN_ERR_BUSERROR;
    return true;
}

static const struct kind {
    uint32_t type;
    uint8_t least_size;   /* Of the body. */
    uint8_t channel_size; /* Every body begins with the channel. */
    bool (*read)(struct body body, struct weft_frame *frame);
} kinds[] = {
    {1, 16, 2, read_classic},  /* CAN_MESSAGE */
    {86, 16, 2, read_classic}, /* CAN_MESSAGE2 */
    {100, 20, 2, read_fd},     /* CAN_FD_MESSAGE */
    {101, 40, 1, read_fd_64},  /* CAN_FD_MESSAGE_64 */
    {2, 2, 2, read_error},     /* CAN_ERROR */
    {73, 2, 2, read_error},    /* CAN_ERROR_EXT */
    {104, 1, 1, read_error},   /* CAN_FD_ERROR_64 */
    {0},
};

/* A frame from before the start of the measurement has a negative offset. */
static int64_t time_of(const struct blf_file *file, const uint8_t *object)
{
    int64_t unit_ns = blf_number(object + TIME_UNIT_AT, 4) == TEN_MICROSECONDS ? 10 * WEFT_US : 1;
    int64_t time_ns;
    if (__builtin_mul_overflow((int64_t)blf_number(object + TIME_AT, 8), unit_ns, &time_ns) ||
        __builtin_add_overflow(time_ns, file->start_ns, &time_ns) || time_ns < 0)
        return WEFT_TRACE_NO_TIME;
    return time_ns;
}

/* Returns 1 for a frame, 0 for any other object, or -EBADMSG. */
static int read_object(const struct blf_file *file, size_t size, struct weft_trace_frame *next,
                       struct weft_error *error)
{
    const uint8_t *object = file->contents + file->first;
    const struct kind *kind = kinds;
    while (kind->read && kind->type != blf_number(object + BLF_TYPE_AT, 4))
        kind++;
    if (!kind->read)
        return 0;
    size_t header_size = (size_t)blf_number(object + BLF_HEADER_SIZE_AT, 2);
    if (header_size < LEAST_HEADER || header_size + kind->least_size > size)
        return WEFT_FAIL(error, -EBADMSG, "%s: a frame before byte %" PRIu64 " is too short",
                         file->name, file->offset);
    struct body body = {object + header_size, size - header_size, header_size};
    if (!kind->read(body, &next->frame)) {
        next->frame = (struct weft_frame){0};
        return 0;
    }
    next->channel = kind->channel_size == 1 ? *body.bytes : (unsigned)blf_number(body.bytes, 2);
    next->frame.time_ns = time_of(file, object);
    return 1;
}

/* Makes `size` bytes of the contents ready. Returns 1, 0 if there are fewer, or an error. */
static int gather(struct blf_file *file, size_t size, struct weft_error *error)
{
    int result = 1;
    while (result > 0 && file->end - file->first < size)
        result = blf_file_read(file, error);
    return result;
}

static int gather_or_fail(struct blf_file *file, size_t size, struct weft_error *error)
{
    int result = gather(file, size, error);
    return result ? result : blf_file_cut_short(file, error);
}

/* Passes the padding before an object, and gathers its header. Returns 1, 0 or an error. */
static int find_object(struct blf_file *file, struct weft_error *error)
{
    int result;
    for (size_t padding = 0; (result = gather(file, 1, error)) > 0 &&
                             file->contents[file->first] != 'L' && padding < BLF_MAX_PADDING;
         file->first++)
        padding += file->contents[file->first] != 0;
    if (result <= 0 || (result = gather_or_fail(file, BLF_BASE_SIZE, error)) < 0)
        return result;
    return blf_check_object(file, file->contents + file->first, error);
}

static int pass(struct blf_file *file, size_t size, struct weft_error *error)
{
    while (size > file->end - file->first) {
        size -= file->end - file->first;
        file->first = file->end;
        int result = gather_or_fail(file, 1, error);
        if (result < 0)
            return result;
    }
    file->first += size;
    return 0;
}

static int read_frame(void *reader, struct weft_trace_frame *next, struct weft_error *error)
{
    struct blf_file *file = reader;
    for (;;) {
        int result = find_object(file, error);
        if (result <= 0)
            return result;
        size_t size = (size_t)blf_number(file->contents + file->first + BLF_SIZE_AT, 4);
        size_t wanted = size < LONGEST_FRAME ? size : LONGEST_FRAME;
        if ((result = gather_or_fail(file, wanted, error)) < 0)
            return result;
        result = read_object(file, wanted, next, error);
        int passed = pass(file, size, error);
        if (passed || result)
            return passed ? passed : result;
    }
}

static void close_reader(void *reader)
{
    blf_file_close(reader);
    weft_free(reader);
}

static int open_reader(FILE *stream, const char *name, void **reader, struct weft_error *error)
{
    struct blf_file *file = *reader = need(weft_alloc(sizeof *file));
    file->stream = stream;
    file->name = name;
    int result = blf_file_open(file, error);
    if (result)
        close_reader(file);
    return result;
}

static bool recognises(const uint8_t magic[WEFT_TRACE_MAGIC_SIZE])
{
    return !memcmp(magic, "LOGG", WEFT_TRACE_MAGIC_SIZE);
}

const struct weft_trace_format blf_format = {recognises, open_reader, read_frame, close_reader};
