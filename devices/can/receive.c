/* From a transport to the application: checks, filters, counters, and what error frames say. */
#include "devices/can/channel.h"

#include <errno.h>
#include <linux/can.h>
#include <linux/can/error.h>
#include <time.h>

#include "devices/can/wire.h"

/*
 * The class of an error is in the identifier; for CAN_ERR_CRTL, data[1] has the details. A frame
 * without a class is how the MCP2515's driver says that the controller is error-active again.
 */
static void follow_error_frame(struct weft_can *can, const struct weft_frame *frame)
{
    unsigned details = frame->id & CAN_ERR_CRTL && frame->len > 1 ? frame->data[1] : 0;
    unsigned recovered = CAN_ERR_CRTL_ACTIVE | CAN_ERR_CRTL_RX_WARNING | CAN_ERR_CRTL_TX_WARNING;
    count_up(can, ERROR_FRAMES, 1);
    if (details & CAN_ERR_CRTL_RX_OVERFLOW)
        count_up(can, RX_OVERFLOW, 1); /* At least one: the controller does not say. */
    if (can->transport->behind || can->state == WEFT_CAN_ABSENT || can->state == WEFT_CAN_DOWN)
        return; /* The frame is older than that. */
    enum weft_can_state state = WEFT_CAN_UP;
    if (frame->id & CAN_ERR_BUSOFF)
        state = WEFT_CAN_BUS_OFF;
    else if (details & (CAN_ERR_CRTL_RX_PASSIVE | CAN_ERR_CRTL_TX_PASSIVE))
        state = WEFT_CAN_PASSIVE;
    else if (frame->id & CAN_ERR_MASK && !(frame->id & CAN_ERR_RESTARTED || details & recovered))
        return;
    if (can->transport->on_error_frame)
        can->transport->on_error_frame(can->transport, state);
    else
        weft__can_set_state(can, state);
}

static bool passes_filters(const struct weft_can *can, const struct weft_frame *frame)
{
    for (size_t i = 0; i < can->options.filter_count; i++) {
        if ((frame->id & can->filters[i].mask) == can->filters[i].id)
            return true;
    }
    return can->options.filter_count == 0;
}

/* Counts any frame, and returns whether the application is to see it. */
static bool admit(struct weft_can *can, const struct weft_frame *frame)
{
    if (!is_valid(frame)) {
        count_up(can, RX_MALFORMED, 1);
        return false;
    }
    if (frame->flags & WEFT_FRAME_OWN)
        return true;
    if (frame->id & WEFT_ID_ERROR) {
        follow_error_frame(can, frame);
        return can->options.error_frames;
    }
    if (!passes_filters(can, frame))
        return false;
    count_up(can, RX_FRAMES, 1);
    count_up(can, BITS, frame_bits(frame));
    count_up(can, FAST_BITS, fast_bits(frame));
    return true;
}

/* Counts the frames at the front that need no closer look, and returns how many they are. */
static size_t admit_plain(struct weft_can *can, const struct weft_frame *frames, size_t count)
{
    size_t plain = 0;
    uint64_t bits = 0;
    while (plain < count && is_plain(&frames[plain]))
        bits += plain_bits(&frames[plain++]);
    count_up(can, RX_FRAMES, plain);
    count_up(can, BITS, bits);
    return plain;
}

static void fill_in_times(struct weft_frame *frames, size_t count)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    for (size_t i = 0; i < count; i++) {
        if (frames[i].time_ns == 0)
            frames[i].time_ns = now.tv_sec * WEFT_SECOND + now.tv_nsec;
    }
}

bool weft__can_pass_on(struct weft_can *can, struct weft_frame *frames, size_t count)
{
    if (can->options.timestamps)
        fill_in_times(frames, count);
    /* A change of state splits the batch, so that it is reported in its place among the frames. */
    for (size_t next = 0; next < count;) {
        if (can->unreported_count > 0 && !weft__can_report_states(can))
            return false;
        size_t first = next;
        if (can->options.filter_count == 0)
            next += admit_plain(can, frames + next, count - next);
        size_t end = next;
        for (; next < count && can->unreported_count == 0; next++) {
            if (admit(can, &frames[next]))
                memmove(&frames[end++], &frames[next], sizeof *frames);
        }
        if (end > first && can->options.on_frames)
            can->options.on_frames(can->options.arg, frames + first, end - first);
        if (!can->transport)
            return false;
    }
    return true;
}

bool weft__can_deliver(struct weft_can *can, struct weft_frame *frames, size_t count)
{
    if (can->shut_down)
        return true; /* A virtual bus must still be read, or it would hold up the others. */
    if (can->options.on_traffic && count > 0)
        can->options.on_traffic(can->options.arg, frames, count, 0);
    can->write_due = true;
    return weft__can_pass_on(can, frames, count) && weft__can_write(can);
}

void weft__can_show_echoes(struct weft_can *can, const struct weft_frame *frames, size_t count)
{
    for (size_t i = 0; can->options.on_traffic && i < count; i++) {
        if (frames[i].flags & WEFT_FRAME_OWN)
            can->options.on_traffic(can->options.arg, &frames[i], 1, 0);
    }
}

bool weft_can_read(struct weft_can *can)
{
    return can->transport->read && can->transport->read(can->transport);
}

int weft_can_set_quiet(struct weft_can *can, const uint32_t *ids, size_t count)
{
    struct weft_can_options *options = &can->options;
    if (!can->transport || !can->transport->set_quiet || options->filter_count > 0 ||
        options->confirm || options->max_rx_delay_us > 0)
        return -ENOTSUP;
    options->timestamps = true;
    return can->transport->set_quiet(can->transport, ids, count);
}

void weft_can_doze(struct weft_can *can, bool doze)
{
    if (can->transport && can->transport->doze)
        can->transport->doze(can->transport, doze);
}
