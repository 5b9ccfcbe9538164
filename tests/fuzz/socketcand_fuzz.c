/* The socketcand protocol, both ways: a frame that is read must be written and read the same again.
 */
#include <string.h>

#include "devices/socketcand/message.h"
#include "fuzz/fuzz.h"

typedef int parse_fn(const struct message *message, struct weft_frame *frame);
typedef size_t format_fn(char *text, const struct weft_frame *frame);

static void round_trip(const struct message *message, parse_fn *parse, format_fn *format)
{
    struct weft_frame frame = {0};
    if (parse(message, &frame) < 0 || weft__message_refusal(&frame))
        return;
    CHECK(frame.len <= 8);
    char text[MAX_FRAME_TEXT];
    const char *rest = text;
    struct message written = {0};
    struct weft_frame again = {0};
    CHECK(weft__message_read(&written, &rest, text + format(text, &frame)) == 1);
    CHECK(parse(&written, &again) == 0 && again.id == frame.id && again.len == frame.len);
    CHECK(memcmp(again.data, frame.data, frame.len) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct message message = {0};
    const char *next = (const char *)data;
    const char *end = next + size;
    size_t piece = size % 61 + 1; /* As TCP may cut it. */
    for (int status = 0; next < end && status >= 0;) {
        status =
            weft__message_read(&message, &next, (size_t)(end - next) > piece ? next + piece : end);
        if (status == 1 && weft__message_is(&message, "send"))
            round_trip(&message, weft__message_parse_send, weft__message_format_send);
        if (status == 1 && weft__message_is(&message, "frame"))
            round_trip(&message, weft__message_parse_frame, weft__message_format_frame);
    }
    return 0;
}
