/*
 * The outer layer of Vector's BLF: a header, and then containers, most often compressed. Their
 * contents, joined, are a series of objects, so an object may begin in one and end in the next.
 * Containers are objects themselves, and all numbers are little-endian:
 *
 *   0 "LOBJ"   4 size of the header (2)   6 its version (2)   8 size of the object   12 its type
 */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_BLF_FILE_H
#define WEFT_CANOPEN_COMMAND_DUMP_BLF_FILE_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include <weft/error.h>

enum {
    BLF_HEADER_SIZE_AT = 4,
    BLF_SIZE_AT = 8,
    BLF_TYPE_AT = 12,
    BLF_BASE_SIZE = 16,
    BLF_MAX_PADDING = 7, /* Before an object, besides any number of zeros. */
    BLF_MAX_CONTAINER_MIB = 64,
};

/* It starts as zero, but for the first two members. */
struct blf_file {
    FILE *stream;
    const char *name;
    int64_t start_ns;
    uint64_t stated_size; /* Of the file, if it was closed in order. */
    uint64_t offset;      /* The bytes that have been read. */
    uint32_t packed_left; /* Of the current container. */
    bool inflating;
    z_stream zlib;
    uint8_t packed[1 << 14];
    size_t first; /* Of the contents that are not yet taken. */
    size_t end;
    uint8_t contents[1 << 17];
};

static inline uint64_t blf_number(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return le64toh(number);
}

int blf_file_open(struct blf_file *file, struct weft_error *error);
void blf_file_close(struct blf_file *file);

/* Adds to the contents, which must have room. Returns 1, 0 at the file's proper end, or an error.
 */
int blf_file_read(struct blf_file *file, struct weft_error *error);

/* These give the errors of weft_trace_read() for the place that has been reached. */
int blf_file_cut_short(const struct blf_file *file, struct weft_error *error);
int blf_file_damaged(const struct blf_file *file, const char *how, struct weft_error *error);

/* Returns 1 if an object may begin with these BLF_BASE_SIZE bytes, or else the error. */
static inline int blf_check_object(const struct blf_file *file, const uint8_t *header,
                                   struct weft_error *error)
{
    if (memcmp(header, "LOBJ", 4) != 0 || blf_number(header + BLF_SIZE_AT, 4) < BLF_BASE_SIZE)
        return blf_file_damaged(file, "no object begins where one must", error);
    return 1;
}

#endif
