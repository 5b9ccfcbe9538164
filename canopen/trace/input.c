#include "canopen/trace/input.h"

#include <inttypes.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

/* Half a character waits for the next read. */
static int convert_utf16(struct trace_input *input)
{
    char *from = input->utf16;
    char *to = input->buffer + input->end;
    size_t room = sizeof input->buffer - 1 - input->end;
    size_t converted = iconv(input->from_utf16, &from, &input->utf16_size, &to, &room);
    int result = converted == (size_t)-1 && errno != EINVAL ? -errno : 0;
    memmove(input->utf16, from, input->utf16_size);
    input->end = (size_t)(to - input->buffer);
    *to = '\0';
    return result;
}

/* Reads once, so that a line from a pipe is passed on as soon as it is there. */
static int read_more(struct trace_input *input)
{
    input->end -= input->first;
    memmove(input->buffer, input->buffer + input->first, input->end);
    input->first = input->next_lf = input->next_cr = 0;
    if (input->options.before_read && !input->options.before_read(input->options.arg))
        return -(errno = ECANCELED);
    char *bytes = input->from_utf16 ? input->utf16 : input->buffer;
    size_t *used = input->from_utf16 ? &input->utf16_size : &input->end;
    size_t most = INPUT_READ_SIZE - *used % INPUT_READ_SIZE; /* A file's first bytes fit `utf16`. */
    ssize_t size = TEMP_FAILURE_RETRY(read(input->options.fd, bytes + *used, most));
    input->at_end = size == 0;
    *used += size > 0 ? (size_t)size : 0;
    input->buffer[input->end] = '\0';
    return size < 0 ? -errno : input->from_utf16 ? convert_utf16(input) : 0;
}

static int explain(const struct trace_input *input, int result, struct weft_error *error)
{
    if (result)
        weft_error_set(error, "cannot read %s: %s", input->options.name, strerror(-result));
    return result;
}

void weft__input_close(struct trace_input *input)
{
    if (input->from_utf16)
        iconv_close(input->from_utf16);
}

int weft__input_magic(struct trace_input *input, uint8_t magic[WEFT_TRACE_MAGIC_SIZE],
                      struct weft_error *error)
{
    int result = 0;
    while (!result && input->end < WEFT_TRACE_MAGIC_SIZE && !input->at_end)
        result = explain(input, read_more(input), error);
    memcpy(magic, input->buffer, WEFT_TRACE_MAGIC_SIZE);
    return result;
}

int weft__input_from_utf16(struct trace_input *input, struct weft_error *error)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return WEFT_FAIL(error, -EINVAL, "%s is UTF-16; save it as UTF-8", input->options.name);
    input->from_utf16 = converter;
    memcpy(input->utf16, input->buffer, input->utf16_size = input->end);
    input->end = 0;
    return explain(input, convert_utf16(input), error);
}

/* The place of the next `mark` or NUL. Two such searches are much quicker than one strcspn(). */
static size_t find(const struct trace_input *input, char mark, size_t *place)
{
    if (*place <= input->first)
        *place = (size_t)(strchrnul(input->buffer + input->first, mark) - input->buffer);
    return *place;
}

/* Lines end in LF, CRLF or CR. */
int weft__input_line(struct trace_input *input, char **line, struct weft_error *error)
{
    size_t length;
    for (;;) {
        if (input->after_cr && input->first < input->end) {
            input->first += input->buffer[input->first] == '\n';
            input->after_cr = false;
        }
        *line = input->buffer + input->first;
        size_t lf = find(input, '\n', &input->next_lf);
        size_t cr = find(input, '\r', &input->next_cr);
        length = (lf < cr ? lf : cr) - input->first;
        input->unterminated = input->first + length == input->end;
        if (!input->unterminated || input->at_end || length > WEFT_TRACE_MAX_LINE)
            break;
        int result = explain(input, read_more(input), error);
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
