/*
 * The raw mode of the socketcand protocol. A message is words between angle brackets:
 *
 *   server                                    client
 *   < hi >                                    < open NAME >
 *   < ok >  or  < error TEXT >                < rawmode >
 *   < ok >
 *   < frame 181 1700000000.250000 0A0B >      < send 201 2 0A 0B >
 *   < echo >, as the answer to                < echo >
 *
 * Identifiers and bytes are hex, and an identifier of eight digits has 29 bits.
 *
 * Weft's client and server add to this, so that no frame is sent after its lifetime. NOW and TIME
 * are milliseconds on the server's clock, in hex.
 *
 *   < echo weft NOW >, as the answer to       < echo weft >
 *                                             < until TIME >, for the sends that follow; 0: any
 *   < echo NOW STALE >, from then on for      < echo >
 *
 * Bit N of STALE says that the N-th send since the last echo came too late, and was dropped.
 */
#ifndef WEFT_DEVICES_SOCKETCAND_MESSAGE_H
#define WEFT_DEVICES_SOCKETCAND_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>

#include <weft/frame.h>

enum {
    MAX_MESSAGE = 512,
    MAX_WORDS = 11,      /* "send", identifier, length and eight bytes. */
    MAX_FRAME_TEXT = 64, /* Of a formatted frame. */
    MAX_BUS_NAME = 128,
};

/* Zero is ready for the first byte. */
struct message {
    char text[MAX_MESSAGE];
    size_t length;
    bool open;                    /* Between the brackets. */
    const char *words[MAX_WORDS]; /* Those past `count` are empty. */
    size_t count;                 /* May be above MAX_WORDS. */
};

/*
 * Takes bytes from `*data` up to the end of the next message. Returns 1 if that is whole, 0 if
 * `end` came first, or -EPROTO if it is too long or anything but blanks stands outside brackets.
 */
int weft__message_read(struct message *message, const char **data, const char *end);

bool weft__message_is(const struct message *message, const char *command);

/* Whether it is "< echo weft >", by which Weft's client and server know each other. */
bool weft__message_is_from_weft(const struct message *message);

/* A word as a hex number, or as a time, which is small enough to be added to. 0 if it is none. */
uint64_t weft__message_number(const struct message *message, size_t word);
int64_t weft__message_time_ms(const struct message *message, size_t word);

/*
 * -EINVAL if it is malformed; -EMSGSIZE for more than eight bytes; -ENODATA for a send with a
 * length and no bytes, which is how python-can writes a remote frame.
 */
int weft__message_parse_send(const struct message *message, struct weft_frame *frame);
int weft__message_parse_frame(const struct message *message, struct weft_frame *frame);

/* These return the length. The frame must be one that the protocol carries. */
size_t weft__message_format_send(char *text, const struct weft_frame *frame);
size_t weft__message_format_frame(char *text, const struct weft_frame *frame);

/* NULL if the protocol carries the frame, else its kind: "remote", "CAN FD" or "error". */
const char *weft__message_refusal(const struct weft_frame *frame);

/* Whether `name` can be a word of a message. */
bool weft__message_takes_name(const char *name);

#endif
