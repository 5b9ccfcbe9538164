/* The bytes of a trace, which may come from a pipe: as lines of text, or as a stream. */
#ifndef WEFT_CANOPEN_TRACE_INPUT_H
#define WEFT_CANOPEN_TRACE_INPUT_H

#include <weft/trace.h>

/* It starts as zero, but for `options`. */
struct trace_input {
    struct weft_trace_options options;
    uint64_t line_number; /* Of the latest line, from 1. */
    bool unterminated;    /* The file ends in that line. */
    bool after_cr;
    bool at_end;
    size_t first; /* Of the bytes that are read but not yet taken. A NUL follows them. */
    size_t end;
    char buffer[2 * WEFT_TRACE_MAX_LINE];
};

/* Copies the file's first bytes, padded with zeros, and leaves them to be taken. */
int weft__input_magic(struct trace_input *input, uint8_t magic[WEFT_TRACE_MAGIC_SIZE],
                      struct weft_error *error);

/* Returns 1 with a line, which the caller may change until the next call, or 0 at the end. */
int weft__input_line(struct trace_input *input, char **line, struct weft_error *error);

/* All that is not yet taken, or NULL without memory. */
FILE *weft__input_stream(struct trace_input *input);

#endif
