/* From the application to a transport: three bounded queues, expiry, and waiting without a spin. */
#include "devices/can/channel.h"

#include <errno.h>

#include "devices/can/wire.h"

/* A full interface queue gives no sign when it has room again, so it is tried ever more rarely. */
#define FIRST_BACKOFF_NS (200 * WEFT_US)
#define LAST_BACKOFF_NS (20 * WEFT_MS)
/* The least time between two sweeps of a stuck queue for expired frames. */
#define SWEEP_NS (20 * WEFT_MS)

static enum urgency urgency_of(unsigned flags)
{
    if (flags & WEFT_FRAME_URGENT)
        return URGENT;
    return flags & WEFT_FRAME_BULK ? BULK : NORMAL;
}

static void remove_first(struct weft_can *can, struct tx_queue *queue, size_t count,
                         enum counter counter)
{
    ring_pop(&queue->ring, count);
    queue->started -= count < queue->started ? count : queue->started;
    can->queued -= count;
    if (can->queued == 0)
        can->first_expiry_ns = WEFT_NEVER;
    count_up(can, counter, count);
}

void weft__can_drop_queued(struct weft_can *can)
{
    for (struct tx_queue *queue = can->queues; queue < can->queues + URGENCIES; queue++)
        remove_first(can, queue, queue->ring.count, TX_LINK_DOWN);
}

static void start_lifetimes(struct weft_can *can, struct tx_queue *queue, int64_t now_ns)
{
    for (; queue->started < queue->ring.count; queue->started++) {
        struct weft_frame *frame = ring_at(&queue->ring, queue->started);
        if (frame->time_ns == 0)
            continue;
        frame->time_ns = now_ns - frame->time_ns;
        if (frame->time_ns < can->first_expiry_ns)
            can->first_expiry_ns = frame->time_ns;
    }
}

static bool has_expired(const struct weft_frame *frame, int64_t now_ns)
{
    return frame->time_ns > 0 && frame->time_ns <= now_ns;
}

/* Takes expired frames out from among the others, so that a stuck queue has room for new ones. */
static void sweep(struct weft_can *can, struct tx_queue *queue, int64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < queue->ring.count; i++) {
        const struct weft_frame *frame = ring_at(&queue->ring, i);
        if (has_expired(frame, now_ns))
            continue;
        if (frame->time_ns > 0 && frame->time_ns < can->first_expiry_ns)
            can->first_expiry_ns = frame->time_ns;
        memmove(ring_at(&queue->ring, kept++), frame, sizeof *frame);
    }
    size_t expired = queue->ring.count - kept;
    queue->ring.count = kept;
    queue->started -= expired;
    can->queued -= expired;
    count_up(can, TX_EXPIRED, expired);
}

static void retry_by(struct weft_can *can, int64_t due_ns)
{
    if (due_ns < can->retry_ns && weft_timer_set(can->retry, due_ns, 0) == 0)
        can->retry_ns = due_ns;
}

/* All that is queued has to wait for the transport. */
static void keep_waiting(struct weft_can *can)
{
    int64_t now_ns = weft_now_ns();
    for (int i = 0; i < URGENCIES; i++)
        start_lifetimes(can, &can->queues[i], now_ns);
    int64_t sweep_ns = now_ns + SWEEP_NS;
    retry_by(can, can->first_expiry_ns > sweep_ns ? can->first_expiry_ns : sweep_ns);
}

static void back_off(struct weft_can *can)
{
    can->backoff_ns = can->backoff_ns ? 2 * can->backoff_ns : FIRST_BACKOFF_NS;
    if (can->backoff_ns > LAST_BACKOFF_NS)
        can->backoff_ns = LAST_BACKOFF_NS;
    retry_by(can, weft_now_ns() + can->backoff_ns);
}

void weft__can_on_retry(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct weft_can *can = arg;
    int64_t now_ns = weft_now_ns();
    if (can->first_expiry_ns <= now_ns) {
        can->first_expiry_ns = WEFT_NEVER;
        for (int i = 0; i < URGENCIES; i++)
            sweep(can, &can->queues[i], now_ns);
    }
    can->retry_ns = WEFT_NEVER;
    can->blocked = false;
    can->write_due = true;
    weft__can_write(can);
}

/* Drops expired frames from the front. Returns how many of the next, up to `limit`, may go. */
static size_t live_run(struct weft_can *can, struct tx_queue *queue, size_t limit)
{
    if (queue->started == 0)
        return ring_run(&queue->ring, limit);
    int64_t now_ns = weft_now_ns();
    while (queue->ring.count > 0 && has_expired(ring_at(&queue->ring, 0), now_ns))
        remove_first(can, queue, 1, TX_EXPIRED);
    size_t run = ring_run(&queue->ring, limit);
    size_t live = 0;
    while (live < run && !has_expired(ring_at(&queue->ring, live), now_ns))
        live++;
    return live;
}

/* Copies of the frames just written, where the transport does not confirm them itself. */
struct confirmations {
    size_t count;
    struct weft_frame frames[WEFT_CAN_BATCH];
};

static void note_written(struct weft_can *can, const struct weft_frame *frames, size_t count,
                         struct confirmations *confirmations)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits += frame_bits(&frames[i]);
        if (frames[i].flags & WEFT_FRAME_FD)
            count_up(can, FAST_BITS, fast_bits(&frames[i]));
    }
    count_up(can, BITS, bits);
    can->backoff_ns = 0;
    if (!can->options.confirm || can->transport->confirms)
        return;
    for (size_t i = 0; i < count; i++) {
        struct weft_frame *copy = &confirmations->frames[confirmations->count++];
        copy_frame(copy, &frames[i]);
        copy->flags |= WEFT_FRAME_OWN;
    }
}

/* One write of up to `limit` frames. Returns how many left the queue that way. */
static size_t write_run(struct weft_can *can, struct tx_queue *queue, size_t limit,
                        struct confirmations *confirmations)
{
    size_t count = live_run(can, queue, limit);
    if (count == 0)
        return 0;
    const struct weft_frame *frames = ring_at(&queue->ring, 0);
    /* The clock is read first, so that no answer to these frames can seem older than they are. */
    int64_t sent_ns = can->options.on_traffic ? weft_now_ns() : 0;
    int result = can->transport->write(can->transport, frames, count);
    if (sent_ns && result > 0 && !can->transport->shows_echoes)
        can->options.on_traffic(can->options.arg, frames, (size_t)result, sent_ns);
    if (can->queued == 0)
        return 0; /* The link went down, and took the queue with it. */
    if (result > 0) {
        note_written(can, frames, (size_t)result, confirmations);
        remove_first(can, queue, (size_t)result, TX_FRAMES);
        return (size_t)result;
    }
    if (result == -EAGAIN || result == -ENOBUFS) {
        can->blocked = true;
        if (result == -ENOBUFS)
            back_off(can);
        return 0;
    }
    remove_first(can, queue, 1, result == -ENETDOWN ? TX_LINK_DOWN : TX_REFUSED);
    return 1;
}

static void write_batch(struct weft_can *can, struct confirmations *confirmations)
{
    size_t budget = WEFT_CAN_BATCH;
    confirmations->count = 0;
    if (!can->has_state)
        can->blocked = true;
    for (struct tx_queue *queue = can->queues; queue < can->queues + URGENCIES; queue++) {
        while (queue->ring.count > 0 && budget > 0 && !can->blocked)
            budget -= write_run(can, queue, budget, confirmations);
    }
}

static void ask_for_write(struct weft_can *can)
{
    if (can->write_due)
        return;
    can->write_due = true;
    weft_waker_wake(can->waker);
}

bool weft__can_write(struct weft_can *can)
{
    if (can->queued > 0) {
        struct confirmations confirmations;
        write_batch(can, &confirmations);
        if (confirmations.count > 0 &&
            !weft__can_pass_on(can, confirmations.frames, confirmations.count))
            return false;
    }
    can->write_due = false;
    if (can->queued > 0 && can->blocked) {
        keep_waiting(can);
    } else if (can->queued > 0) {
        ask_for_write(can);
    } else if (can->drained_due) {
        can->drained_due = false;
        if (can->options.on_drained)
            can->options.on_drained(can->options.arg);
    }
    return can->transport != NULL;
}

void weft__can_write_last(struct weft_can *can)
{
    struct confirmations unheard;
    can->transport->closing = true;
    can->blocked = false;
    while (can->queued > 0 && !can->blocked)
        write_batch(can, &unheard);
}

static int lose(struct weft_can *can, enum counter cause, int error)
{
    count_up(can, cause, 1);
    return error;
}

/* A channel that is alone on its virtual bus writes nothing, and only accounts for its frames. */
static void send_to_nobody(struct weft_can *can, const struct weft_frame *frames, size_t count,
                           uint64_t bits)
{
    count_up(can, TX_FRAMES, count);
    count_up(can, BITS, bits);
    if (can->options.on_traffic)
        can->options.on_traffic(can->options.arg, frames, count, weft_now_ns());
}

static int enqueue(struct weft_can *can, const struct weft_frame *frame)
{
    struct frame_ring *ring = &can->queues[urgency_of(frame->flags)].ring;
    if (!is_valid(frame))
        return lose(can, TX_REFUSED, -EMSGSIZE);
    if (!state_sends(can->state))
        return lose(can, TX_LINK_DOWN, -ENETDOWN);
    if (can->queued == 0 && atomic_load_explicit(&can->alone, memory_order_relaxed)) {
        count_up(can, FAST_BITS, fast_bits(frame));
        send_to_nobody(can, frame, 1, frame_bits(frame));
        return 0;
    }
    if (ring->count == ring->capacity &&
        (ring->count == WEFT_CAN_QUEUE || !weft__frame_ring_reserve(ring, 1)))
        return lose(can, TX_QUEUE_FULL, -ENOBUFS);
    struct weft_frame *copy = ring_push(ring);
    copy_frame(copy, frame);
    copy->time_ns = -frame->lifetime_ms * WEFT_MS;
    /* Sockets carry the whole data field, and what the sender left in it is nobody's business. */
    size_t used = frame->id & WEFT_ID_REMOTE ? 0 : frame->len;
    size_t unused = frame_size(copy) - offsetof(struct weft_frame, data) - used;
    if (unused > 0)
        memset(copy->data + used, 0, unused);
    can->queued++;
    return 0;
}

/* Out of line, so that weft_can_send() saves few registers when it only counts. */
__attribute__((noinline)) static int enqueue_all(struct weft_can *can,
                                                 const struct weft_frame *frames, size_t count)
{
    int first_error = 0;
    for (size_t i = 0; i < count; i++) {
        int result = enqueue(can, &frames[i]);
        if (first_error == 0)
            first_error = result;
    }
    if (can->queued == 0)
        return first_error;
    can->drained_due = true;
    if (can->blocked)
        keep_waiting(can);
    else
        ask_for_write(can);
    return first_error;
}

struct sending {
    struct weft_can *can;
    const struct weft_frame *frames;
    size_t count;
};

static int send_on_strand(void *arg)
{
    const struct sending *sending = arg;
    return enqueue_all(sending->can, sending->frames, sending->count);
}

int weft_can_send(struct weft_can *can, const struct weft_frame *frames, size_t count)
{
    if (!weft_strand_is_current(can->strand))
        return weft_strand_call(can->strand, send_on_strand, &(struct sending){can, frames, count});
    if (!atomic_load_explicit(&can->alone, memory_order_relaxed) || can->queued > 0 ||
        can->state != WEFT_CAN_UP)
        return enqueue_all(can, frames, count);
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        if (frames[i].id > WEFT_ID_STANDARD_MASK || frames[i].len > CLASSIC_MAX_LEN ||
            frames[i].flags & WEFT_FRAME_FD)
            return enqueue_all(can, frames, count);
        bits += plain_bits(&frames[i]);
    }
    send_to_nobody(can, frames, count, bits);
    return 0;
}

void weft_can_withdraw(struct weft_can *can, uint32_t id)
{
    struct tx_queue *queue = &can->queues[BULK];
    for (size_t i = 0; i < queue->ring.count; i++) {
        struct weft_frame *frame = ring_at(&queue->ring, i);
        if (frame->id != id)
            continue;
        frame->time_ns = i < queue->started ? 1 : -1; /* Long expired, or a lifetime of 1 ns. */
        if (i < queue->started)
            can->first_expiry_ns = 1;
    }
}

size_t weft_can_room(const struct weft_can *can, unsigned flags)
{
    return WEFT_CAN_QUEUE - can->queues[urgency_of(flags)].ring.count;
}

size_t weft_can_queued(const struct weft_can *can)
{
    return can->queued;
}

size_t weft_can_in_flight(const struct weft_can *can)
{
    return can->transport ? can->transport->in_flight : 0;
}
