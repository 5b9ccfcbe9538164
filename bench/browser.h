/* A client of a monitor, which keeps its connection as a browser does. */
#ifndef BENCH_BROWSER_H
#define BENCH_BROWSER_H

#include "bench.h"

struct browser {
    int fd;
    char *answer; /* The last, with its headers. */
    size_t size;
    size_t capacity;
    unsigned long long last_event;
    unsigned long long last_point;
};

extern uint64_t browser_answers; /* Of all browsers. */

/* `address` is on 127.0.0.1. */
void browser_open(struct browser *browser, const char *address);

/* Ends the run unless the answer is a success that has the text `expected`. */
void browser_get(struct browser *browser, const char *expected, const char *path, ...)
    WEFT_PRINTF(3, 4);

/* Notes the last "id" in the answer, if it has one. */
void browser_note_id(const struct browser *browser, unsigned long long *id);

#endif
