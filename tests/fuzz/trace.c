/* A trace into the decoder of `weft dump`. Its frames must be legal, and its output lines of text.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "canopen/command/dump/dump.h"
#include "canopen/command/dump/formats.h"
#include "canopen/command/dump/put.h"
#include "fuzz/fuzz.h"

static ssize_t check_output(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    for (size_t i = 0; i < size; i++)
        CHECK((unsigned char)text[i] >= ' ' || text[i] == '\n');
    return (ssize_t)size;
}

static void check_frame(const struct weft_frame *frame)
{
    CHECK(frame->len <= (frame->flags & WEFT_FRAME_FD ? sizeof frame->data : 8));
    CHECK(!(frame->flags & ~(WEFT_FRAME_FD | WEFT_FRAME_BRS | WEFT_FRAME_ESI)));
    CHECK(frame->id & (WEFT_ID_EXTENDED | WEFT_ID_ERROR) ||
          (frame->id & WEFT_ID_MASK) <= WEFT_ID_STANDARD_MASK);
    CHECK(frame->time_ns >= WEFT_TRACE_NO_TIME);
}

void fuzz_trace(const char *beginning, const uint8_t *data, size_t size)
{
    static struct weft_config *config;
    if (!config) {
        CHECK(weft_config_load(WEFT_SOURCE_DIR "/docs/examples/machine.yml", &config, NULL) == 0);
        stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = check_output});
    }
    struct weft_trace_options options = {memfd_create("trace", MFD_CLOEXEC), "trace",
                                         .intervals = size % 5 == 0, .formats = binary_formats};
    CHECK(pwrite(options.fd, beginning, strlen(beginning), 0) >= 0);
    CHECK(pwrite(options.fd, data, size, (off_t)strlen(beginning)) >= 0);
    struct weft_trace *trace;
    struct weft_decoder *decoder;
    CHECK(weft_trace_open(&options, &trace, NULL) == 0);
    CHECK(weft_decoder_open(config->buses, &decoder, NULL) == 0);
    struct weft_trace_frame next;
    for (int result; (result = weft_trace_read(trace, &next, NULL));) {
        struct weft_record record;
        if (result < 0)
            continue;
        check_frame(&next.frame);
        CHECK(weft_decode(decoder, &next.frame, &record) == 0);
        if (size % 3 == 2)
            print_csv_rows("line1", &next.frame, &record);
        else
            print_record("line1", &next.frame, &record, size % 3);
    }
    put_flush();
    fflush(stdout);
    weft_decoder_close(decoder);
    weft_trace_close(trace);
    close(options.fd);
}
