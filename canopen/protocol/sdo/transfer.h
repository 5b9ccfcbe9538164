/*
 * One end of an SDO channel: what client and server share. Once a transfer is initiated, the
 * frames depend on who sends the data and who receives it, hardly on who is the client.
 *
 * A function that can end a transfer may free it, so callers return at once.
 */
#ifndef WEFT_CANOPEN_PROTOCOL_SDO_TRANSFER_H
#define WEFT_CANOPEN_PROTOCOL_SDO_TRANSFER_H

#include <weft/abort.h>
#include <weft/alloc.h>

#include "canopen/protocol/core.h"
#include "canopen/wire/sdo_frame.h"
#include "canopen/wire/small_copy.h"

#define SDO_UNSIZED SIZE_MAX

/* Low enough that one more block cannot wrap a 32-bit count of bytes. */
#define SDO_MAX_STREAM_SIZE (SIZE_MAX - UINT16_MAX)

struct transfer;

/* Handles the next frame, whose bytes past `len` read as zero. */
typedef void transfer_state(struct transfer *transfer, const struct weft_frame *frame);
typedef void transfer_step(struct transfer *transfer);

/* What differs between client and server. */
struct transfer_role {
    /* Data has moved and the peer waits. The role calls `resume` now or later, or ends it. */
    transfer_step *paused;
    /* All data has arrived and is sound. The role sends `confirmation` if any, and ends it. */
    transfer_step *received;
    /* The transfer is over, and any abort has been sent. `status` is that of a weft_sdo_request. */
    void (*ended)(struct transfer *transfer, int status, weft_abort abort);
    /* Sends the abort with which this end gives up. Optional. */
    void (*abort)(struct transfer *transfer, weft_abort abort);
    bool is_client; /* It claims the wire for the frames of both ends. */
};

/* The data at hand: all of it, or a window on a stream. */
struct transfer_data {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    size_t position;  /* Of a sender, in `bytes`: what comes before needs no sending again. */
    size_t base;      /* How much of the stream came before `bytes`. */
    size_t announced; /* The whole size, or SDO_UNSIZED. */
    size_t limit;     /* Of a receiver, on the whole size. */
    bool owned;       /* `bytes` grows on the heap, and is followed by a zero. */
    bool more;        /* Of a sender: the stream goes on after `bytes`. */
};

struct transfer_block {
    weft_abort refusal; /* Why the receiver could not take a segment of this block. */
    uint16_t crc;
    bool use_crc;
    bool receiving;   /* Frames begin with a sequence number, not a command. */
    bool has_last;    /* The last segment of all is among those counted in `sequence`. */
    uint8_t size;     /* Segments per block. */
    uint8_t sequence; /* Segments of this block sent, or received without a gap. */
    uint8_t highest;  /* The highest number heard in this block. */
    uint8_t paid;     /* Of a sender: segments for which it has the budget. */
    uint8_t tail_size;
    uint8_t tail[SDO_SEGMENT_BYTES]; /* The last segment, until its padding is known. */
};

struct transfer {
    struct weft_core *core;
    const struct transfer_role *role;
    transfer_state *state; /* NULL while idle. */
    transfer_step *resume;
    bool *interrupted; /* While the application is being called: set if the transfer ends. */
    uint32_t send_id;
    uint32_t timeout_ms;
    uint32_t object; /* The index, with the sub-index above it. */
    uint8_t toggle;
    uint8_t stalls;       /* Rounds in a row that moved no data. */
    uint8_t confirmation; /* The command that answers the last frame of the data. */
    uint8_t small[8];     /* Holds a value of fixed size. */
    struct transfer_data data;
    struct transfer_block block;
    struct receiver receiver;
    struct weft_deadline deadline;
    struct hook room;
    struct claim claim;
};

static inline bool weft__transfer_is_abort(const struct transfer *transfer,
                                           const struct weft_frame *frame)
{
    return (frame->data[0] & (transfer->block.receiving ? 0xFF : SDO_COMMAND_MASK)) == SDO_ABORT;
}

/* Queues a frame of this command and zeros. */
static inline struct weft_frame *weft__transfer_frame(struct transfer *transfer, unsigned command)
{
    struct weft_frame *frame =
        weft__core_frame(transfer->core, transfer->send_id, 8, WEFT_FRAME_BULK);
    frame->data[0] = (uint8_t)command;
    return frame;
}

/* Queues a frame that names the object. */
static inline struct weft_frame *weft__transfer_header(struct transfer *transfer, unsigned command,
                                                       uint32_t argument)
{
    struct weft_frame *frame = weft__transfer_frame(transfer, 0);
    weft__store(frame->data, 8, command | transfer->object << 8 | (uint64_t)argument << 32);
    return frame;
}

/* Gives the next frame to `state`, and the peer a new timeout in which to send it. */
static inline void weft__transfer_await(struct transfer *transfer, transfer_state *state)
{
    transfer->state = state;
    weft__core_at(transfer->core, &transfer->deadline,
                  weft__core_now(transfer->core) + transfer->timeout_ms * WEFT_MS);
}

bool weft__transfer_wait_turn(struct transfer *transfer, unsigned frames, transfer_step *step);

/*
 * Whether `step` may now send, and bring on, this many frames. If not, `step` is called again when
 * they may go. Meanwhile no timeout runs, and the transfer hears only an abort.
 */
static inline bool weft__transfer_claim(struct transfer *transfer, unsigned frames,
                                        transfer_step *step)
{
    return !transfer->role->is_client || !weft__budget_is_paced(transfer->core) ||
           weft__transfer_wait_turn(transfer, frames, step);
}

static inline void weft__transfer_pause(struct transfer *transfer, transfer_step *resume)
{
    transfer->resume = resume;
    transfer->role->paused(transfer);
}

/* The data to send. It is only read. */
static inline void weft__transfer_source(struct transfer *transfer, const void *bytes, size_t size)
{
    transfer->data =
        (struct transfer_data){.bytes = (uint8_t *)bytes, .size = size, .announced = size};
}

/* Where up to `limit` bytes are received: in `bytes`, or if that is NULL on the heap. */
static inline void weft__transfer_sink(struct transfer *transfer, void *bytes, size_t limit)
{
    transfer->data = (struct transfer_data){.bytes = bytes,
                                            .capacity = bytes ? limit : 0,
                                            .announced = SDO_UNSIZED,
                                            .limit = limit,
                                            .owned = !bytes};
}

/* Makes the transfer idle and frees its data. The deadline is left to the role. */
static inline void weft__transfer_clear(struct transfer *transfer)
{
    if (transfer->interrupted)
        *transfer->interrupted = true;
    if (transfer->data.owned)
        weft_free(transfer->data.bytes);
    if (transfer->room.list)
        weft__core_unhook(&transfer->room);
    transfer->interrupted = NULL;
    transfer->data.owned = false;
    transfer->state = NULL;
    transfer->toggle = 0;
    transfer->stalls = 0;
    transfer->block = (struct transfer_block){0};
}

/* The transfer must be zeroed. */
void weft__transfer_init(struct transfer *transfer, struct weft_core *core,
                         const struct transfer_role *role);

/* Sends an abort and ends the transfer. */
void weft__transfer_fail(struct transfer *transfer, weft_abort abort);

/* Those that return a bool have failed the transfer if they return false. */

/* Whether the frame has this command and is long enough for it. */
bool weft__transfer_expect(struct transfer *transfer, const struct weft_frame *frame, unsigned mask,
                           unsigned command, unsigned len);

/* The same for a frame that carries the toggle bit. */
bool weft__transfer_expect_toggled(struct transfer *transfer, const struct weft_frame *frame,
                                   unsigned command);

/* Counts a segment or block, and fails the transfer after too many in a row that moved no data. */
bool weft__transfer_advance(struct transfer *transfer, bool moved);

/* Takes the size that an initiate frame announces, if `sized`. Nothing is allocated for it. */
bool weft__transfer_announce(struct transfer *transfer, const struct weft_frame *frame, bool sized);

/* Makes room for `count` more received bytes, or returns why it cannot. */
weft_abort weft__transfer_reserve(struct transfer *transfer, size_t count);

bool weft__transfer_append(struct transfer *transfer, const uint8_t *bytes, size_t count);

/* Forgets the first `count` bytes at hand. */
void weft__transfer_discard(struct transfer *transfer, size_t count);

/* Compares what was received with what was announced, then tells the role. */
void weft__transfer_complete(struct transfer *transfer, unsigned confirmation);

/* Sends the initiate frame of a sender. True if it is expedited and so holds all the data. */
bool weft__transfer_offer(struct transfer *transfer, unsigned command);

/* Takes the data of an expedited frame. If it gives no size, up to `usual` bytes count. */
bool weft__transfer_take_expedited(struct transfer *transfer, const struct weft_frame *frame,
                                   size_t usual);

/* Sends the next segment. True if it was the last. */
bool weft__transfer_put_segment(struct transfer *transfer);
bool weft__transfer_take_segment(struct transfer *transfer, const struct weft_frame *frame);

/* How many segments of a block may follow each other without a gap. */
uint8_t weft__block_burst(const struct transfer *transfer);

/* Block transfers. The sender's initiate frame: */
void weft__block_offer(struct transfer *transfer);

/* Reads the receiver's initiate frame. */
bool weft__block_take_terms(struct transfer *transfer, const struct weft_frame *frame);

/* Reads the sender's initiate frame. */
bool weft__block_take_offer(struct transfer *transfer, const struct weft_frame *frame);

/* How many frames a receiver's start or acknowledgement brings on, with itself. */
unsigned weft__block_frames_asked(const struct transfer *transfer);

/* Each runs a block transfer from its first segment to its end. */
void weft__block_send(struct transfer *transfer);
void weft__block_receive(struct transfer *transfer);

#endif
