#include "canopen/trace/input.h"

#include <inttypes.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

/* Reads once, so that a line from a pipe is passed on as soon as it is there. */
static int read_more(struct trace_input *input)
{
    input->end -= input->first;
    memmove(input->buffer, input->buffer + input->first, input->end);
    input->first = 0;
    if (input->options.before_read && !input->options.before_read(input->options.arg))
        return -(errno = ECANCELED);
    ssize_t size = TEMP_FAILURE_RETRY(
        read(input->options.fd, input->buffer + input->end, sizeof input->buffer - 1 - input->end));
    input->at_end = size == 0;
    input->end += size > 0 ? (size_t)size : 0;
    input->buffer[input->end] = '\0';
    return size < 0 ? -errno : 0;
}

static int read_or_explain(struct trace_input *input, struct weft_error *error)
{
    int result = read_more(input);
    if (result)
        weft_error_set(error, "cannot read %s: %s", input->options.name, strerror(-result));
    return result;
}

int weft__input_magic(struct trace_input *input, uint8_t magic[WEFT_TRACE_MAGIC_SIZE],
                      struct weft_error *error)
{
    int result = 0;
    while (!result && input->end < WEFT_TRACE_MAGIC_SIZE && !input->at_end)
        result = read_or_explain(input, error);
    memcpy(magic, input->buffer, WEFT_TRACE_MAGIC_SIZE);
    return result;
}

/* Lines end in LF, CRLF or CR. */
int weft__input_line(struct trace_input *input, char **line, struct weft_error *error)
{
    size_t length = 0;
    for (;;) {
        if (input->after_cr && input->first < input->end) {
            input->first += input->buffer[input->first] == '\n';
            input->after_cr = false;
        }
        *line = input->buffer + input->first;
        length += strcspn(*line + length, "\r\n");
        input->unterminated = input->first + length == input->end;
        if (!input->unterminated || input->at_end || length > WEFT_TRACE_MAX_LINE)
            break;
        int result = read_or_explain(input, error);
        if (result)
            return result;
    }
    if (input->unterminated && !length)
        return 0;
    input->line_number++;
    if (length > WEFT_TRACE_MAX_LINE || (!input->unterminated && !(*line)[length]))
        return WEFT_FAIL(error, -EINVAL, "%s:%" PRIu64 ": the line is binary or over %d bytes long",
                         input->options.name, input->line_number, WEFT_TRACE_MAX_LINE);
    input->after_cr = (*line)[length] == '\r';
    (*line)[length] = '\0';
    input->first += length + !input->unterminated;
    return 1;
}

static ssize_t take_bytes(void *cookie, char *bytes, size_t size)
{
    struct trace_input *input = cookie;
    if (input->first == input->end && !input->at_end && read_more(input))
        return -1;
    size = size < input->end - input->first ? size : input->end - input->first;
    memcpy(bytes, input->buffer + input->first, size);
    input->first += size;
    return (ssize_t)size;
}

FILE *weft__input_stream(struct trace_input *input)
{
    FILE *stream = fopencookie(input, "r", (cookie_io_functions_t){.read = take_bytes});
    if (stream)
        __fsetlocking(stream, FSETLOCKING_BYCALLER);
    return stream;
}
