#include "support/wire.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"

enum { MAX_FRAME_TEXT = 32 };

static void log_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct wire *wire = arg;
    size_t needed = wire->log_size + count * MAX_FRAME_TEXT;
    if (needed > wire->log_capacity) {
        wire->log_capacity = 2 * needed;
        wire->log = realloc(wire->log, wire->log_capacity);
        CHECK(wire->log);
    }
    char *end = wire->log + wire->log_size;
    for (const struct weft_frame *frame = frames; frame < frames + count; frame++) {
        end += sprintf(end, "%s%0*X#", end > wire->log ? " " : "",
                       frame->id & WEFT_ID_EXTENDED ? 8 : 3, frame->id & WEFT_ID_MASK);
        if (frame->id & WEFT_ID_REMOTE)
            end += sprintf(end, "R%d", frame->len);
        for (int i = 0; i < frame->len && !(frame->id & WEFT_ID_REMOTE); i++)
            end += sprintf(end, "%02X", frame->data[i]);
    }
    wire->log_size = (size_t)(end - wire->log);
}

void wire_open(struct wire *wire)
{
    leaks_begin();
    *wire = (struct wire){0};
    struct weft_core_options options = {.send = log_frames, .arg = wire};
    CHECK(weft_core_open(&options, &wire->core, NULL) == 0);
}

void wire_close(struct wire *wire)
{
    weft_core_close(wire->core);
    free(wire->log);
    leaks_end();
}

struct weft_frame frame_from_text(const char *text)
{
    char *rest;
    struct weft_frame frame = {.id = (uint32_t)strtoul(text, &rest, 16)};
    CHECK(*rest == '#');
    memset(frame.data, 0xEE, sizeof frame.data); /* Shows up a read past the length. */
    if (rest - text == 8)
        frame.id |= WEFT_ID_EXTENDED;
    if (*++rest == 'R') {
        frame.id |= WEFT_ID_REMOTE;
        frame.len = (uint8_t)strtoul(rest + 1, NULL, 10);
        return frame;
    }
    for (; rest[0] && rest[1]; rest += 2)
        frame.data[frame.len++] = (uint8_t)strtoul((char[]){rest[0], rest[1], 0}, NULL, 16);
    return frame;
}

void wire_hear(struct wire *wire, const char *frame)
{
    struct weft_frame parsed = frame_from_text(frame);
    wire_wait(wire, 0);
    weft_core_run(wire->core, &parsed, 1, wire->now_ns);
    wire_wait(wire, 0);
}

void wire_wait(struct wire *wire, int64_t duration_ns)
{
    int64_t end_ns = wire->now_ns + duration_ns;
    for (;;) {
        int64_t next_ns = weft_core_run(wire->core, NULL, 0, wire->now_ns);
        if (next_ns <= wire->now_ns)
            continue;
        if (wire->now_ns == end_ns)
            return;
        wire->now_ns = next_ns < end_ns ? next_ns : end_ns;
    }
}

const char *wire_sent(struct wire *wire)
{
    wire_wait(wire, 0);
    const char *sent = wire->log_size ? wire->log : "";
    wire->log_size = 0;
    return sent;
}
