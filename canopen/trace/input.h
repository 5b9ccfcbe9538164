/* The bytes of a trace, which may come from a pipe: as lines of text, or as a stream. */
#ifndef WEFT_CANOPEN_TRACE_INPUT_H
#define WEFT_CANOPEN_TRACE_INPUT_H

#include <iconv.h>

#include <weft/trace.h>

enum { INPUT_READ_SIZE = 1 << 15 }; /* As UTF-8 it fits the buffer beside the longest line. */

/* It starts as zero, but for `options`. */
struct trace_input {
    struct weft_trace_options options;
    uint64_t line_number; /* Of the latest line, from 1. */
    bool unterminated;    /* The file ends in that line. */
    bool after_cr;
    bool at_end;
    size_t first; /* Of the bytes that are read but not yet taken. A NUL follows them. */
    size_t end;
    size_t next_lf; /* Where a search for each ended. It is repeated once `first` is there. */
    size_t next_cr;
    iconv_t from_utf16; /* NULL for any other file. */
    size_t utf16_size;
    char utf16[INPUT_READ_SIZE]; /* Read, but not yet converted. */
    char buffer[2 * WEFT_TRACE_MAX_LINE];
};

void weft__input_close(struct trace_input *input);

/* Copies the file's first bytes, padded with zeros, and leaves them to be taken. */
int weft__input_magic(struct trace_input *input, uint8_t magic[WEFT_TRACE_MAGIC_SIZE],
                      struct weft_error *error);

/* After weft__input_magic() has shown a byte-order mark: the lines are converted to UTF-8. */
int weft__input_from_utf16(struct trace_input *input, struct weft_error *error);

/* Returns 1 with a line, which the caller may change until the next call, or 0 at the end. */
int weft__input_line(struct trace_input *input, char **line, struct weft_error *error);

/* All that is not yet taken, or NULL without memory. */
FILE *weft__input_stream(struct trace_input *input);

#endif
