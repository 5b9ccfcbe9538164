/* A core in virtual time whose frames are written as in candump: "601#4018100100000000". */
#ifndef TESTS_SUPPORT_WIRE_H
#define TESTS_SUPPORT_WIRE_H

#include <weft/core.h>

struct wire {
    struct weft_core *core;
    int64_t now_ns;
    char *log; /* What was sent since the last wire_sent(). */
    size_t log_size;
    size_t log_capacity;
};

/* Opening starts the count of memory and descriptors; closing checks that none is left. */
void wire_open(struct wire *wire);
void wire_close(struct wire *wire);

/* Eight digits make a 29-bit identifier, and "701#R" or "701#R1" a remote frame. */
struct weft_frame frame_from_text(const char *text);

/* Lets the core hear one frame and do all that follows from it without time passing. */
void wire_hear(struct wire *wire, const char *frame);

/* Lets time pass, stopping at each deadline. */
void wire_wait(struct wire *wire, int64_t duration_ns);

/* The frames sent since the last call, separated by blanks. Valid until the next call. */
const char *wire_sent(struct wire *wire);

#endif
