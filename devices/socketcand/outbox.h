/*
 * The frames that a socketcand client has written, until they have probably left the server.
 *
 * The client puts "< echo >" behind each write, to learn when the server has read it. What TCP has
 * taken cannot be withdrawn, so nothing is written behind a write whose answer is overdue: later
 * frames wait in the channel, and expire there.
 *
 * linux-can's daemon writes each frame to its interface at once, and hangs up if that interface's
 * queue, usually of ten frames, is full. It does not say when a frame has left. So from the answer
 * on, the client reckons their time on the wire by the bit rate. Weft's own server holds a fast
 * client back by itself.
 */
#ifndef WEFT_DEVICES_SOCKETCAND_OUTBOX_H
#define WEFT_DEVICES_SOCKETCAND_OUTBOX_H

#include <weft/can.h>

enum {
    DAEMON_QUEUE = 8,        /* The most frames that the client lets a daemon's interface hold. */
    MAX_UNREAD_FRAMES = 512, /* Keeps a 1 Mbit/s bus full over a round trip of 60 ms. */
    JITTER_MS = 100, /* How much longer than at best a healthy network and server may take. */
};

/* Zero is empty, and not paced. */
struct outbox {
    uint32_t bit_rate; /* 0 if the server needs no pacing. */
    size_t unread_count;
    struct weft_frame unread[MAX_UNREAD_FRAMES]; /* `time_ns` is when it was written. */
    bool ends_write[MAX_UNREAD_FRAMES];          /* An echo follows this one of `unread`. */
    int64_t round_trip_ns;                       /* The shortest so far, or 0. */
    size_t queued_count;
    int64_t leaves_ns[DAEMON_QUEUE]; /* When each frame in the daemon's queue will have left. */
    int64_t yield_ns;                /* How much longer received frames may put those off. */
};

/* How many frames may be written now. */
size_t weft__outbox_room(struct outbox *outbox, int64_t now_ns);

/* When time alone makes more room, or WEFT_NEVER. */
int64_t weft__outbox_due_ns(const struct outbox *outbox);

/* Notes the frames of one write, which must have had room. */
void weft__outbox_put(struct outbox *outbox, const struct weft_frame *frames, size_t count,
                      int64_t now_ns);

/* The server has read the oldest write. Returns its frames, marked WEFT_FRAME_OWN. */
size_t weft__outbox_take(struct outbox *outbox, struct weft_frame frames[WEFT_CAN_BATCH],
                         int64_t now_ns);

/* Frames of others have had the wire, so those in the daemon's queue leave later. */
void weft__outbox_yield(struct outbox *outbox, const struct weft_frame *frames, size_t count,
                        int64_t now_ns);

#endif
