#include "devices/socketcand/outbox.h"

#include <weft/clock.h>

#include "devices/can/wire.h"

/*
 * On a bus that is faster than was assumed, received frames would seem to leave no time at all.
 * So a frame yields to them for at most this many times its own length.
 */
enum { MOST_YIELDED = 3 };

/* With as many stuff bits as a frame can have. */
static int64_t wire_ns(const struct outbox *outbox, const struct weft_frame *frame)
{
    return frame_bits(frame) * WEFT_SECOND * 6 / 5 / outbox->bit_rate;
}

static void drop_left(struct outbox *outbox, int64_t now_ns)
{
    size_t left = 0;
    while (left < outbox->queued_count && outbox->leaves_ns[left] <= now_ns)
        left++;
    outbox->queued_count -= left;
    memmove(outbox->leaves_ns, outbox->leaves_ns + left, outbox->queued_count * sizeof now_ns);
    if (outbox->queued_count == 0)
        outbox->yield_ns = 0;
}

size_t weft__outbox_room(struct outbox *outbox, int64_t now_ns)
{
    drop_left(outbox, now_ns);
    if (outbox->unread_count > 0 &&
        now_ns - outbox->unread[0].time_ns > outbox->round_trip_ns + JITTER_MS * WEFT_MS)
        return 0;
    if (outbox->bit_rate == 0)
        return MAX_UNREAD_FRAMES - outbox->unread_count;
    return DAEMON_QUEUE - outbox->queued_count - outbox->unread_count;
}

int64_t weft__outbox_due_ns(const struct outbox *outbox)
{
    return outbox->queued_count > 0 ? outbox->leaves_ns[0] : WEFT_NEVER;
}

void weft__outbox_put(struct outbox *outbox, const struct weft_frame *frames, size_t count,
                      int64_t now_ns)
{
    for (size_t i = 0; i < count; i++) {
        outbox->ends_write[outbox->unread_count] = i == count - 1;
        struct weft_frame *copy = &outbox->unread[outbox->unread_count++];
        copy_frame(copy, &frames[i]);
        copy->flags |= WEFT_FRAME_OWN;
        copy->time_ns = now_ns;
    }
}

static void enqueue(struct outbox *outbox, const struct weft_frame *frame, int64_t now_ns)
{
    drop_left(outbox, now_ns);
    size_t ahead = outbox->queued_count++;
    int64_t length_ns = wire_ns(outbox, frame);
    outbox->leaves_ns[ahead] = (ahead > 0 ? outbox->leaves_ns[ahead - 1] : now_ns) + length_ns;
    if (outbox->yield_ns < length_ns * MOST_YIELDED * DAEMON_QUEUE)
        outbox->yield_ns += length_ns * MOST_YIELDED;
}

size_t weft__outbox_take(struct outbox *outbox, struct weft_frame frames[WEFT_CAN_BATCH],
                         int64_t now_ns)
{
    size_t count = 0;
    for (bool ended = false; !ended && count < outbox->unread_count; count++) {
        ended = outbox->ends_write[count];
        frames[count] = outbox->unread[count];
        int64_t took_ns = now_ns - frames[count].time_ns;
        if (outbox->round_trip_ns == 0 || took_ns < outbox->round_trip_ns)
            outbox->round_trip_ns = took_ns;
        frames[count].time_ns = 0;
        if (outbox->bit_rate > 0)
            enqueue(outbox, &frames[count], now_ns);
    }
    outbox->unread_count -= count;
    memmove(outbox->unread, outbox->unread + count, outbox->unread_count * sizeof *frames);
    memmove(outbox->ends_write, outbox->ends_write + count, outbox->unread_count * sizeof(bool));
    return count;
}

void weft__outbox_yield(struct outbox *outbox, const struct weft_frame *frames, size_t count,
                        int64_t now_ns)
{
    if (outbox->bit_rate == 0)
        return;
    drop_left(outbox, now_ns);
    int64_t delay_ns = 0;
    for (size_t i = 0; i < count; i++)
        delay_ns += wire_ns(outbox, &frames[i]);
    if (delay_ns > outbox->yield_ns)
        delay_ns = outbox->yield_ns;
    outbox->yield_ns -= delay_ns;
    for (size_t i = 0; i < outbox->queued_count; i++)
        outbox->leaves_ns[i] += delay_ns;
}
