/*
 * A ring of cells. A note takes as many as its texts need: its writer claims them by moving `head`,
 * fills them, and then stores their number in `lengths`, which tells the reader that it is whole.
 */
#include "inbox.h"

#include <stdatomic.h>
#include <string.h>

#include <weft/alloc.h>

enum {
    CELL_SIZE = WEFT_CACHE_LINE,
    CELLS = 1 << 16, /* A power of two. The boot of 8,064 nodes fits, with two cells an event. */
    MAX_TEXT = 511,
    OVERHANG = 2 + 2 * (MAX_TEXT + 1) / CELL_SIZE, /* A note that begins in the last cell. */
};

struct note {
    struct weft_event event;
    char texts[]; /* The bus's name, then the message. */
};

_Static_assert(sizeof(struct note) <= (size_t)2 * CELL_SIZE, "OVERHANG counts two cells for it");

struct inbox {
    atomic_uint head;
    atomic_uint tail;
    atomic_uint lost;
    atomic_uchar lengths[CELLS];
    _Alignas(CELL_SIZE) char cells[CELLS + OVERHANG][CELL_SIZE];
};

struct inbox *weft__inbox_open(void)
{
    return weft_alloc(sizeof(struct inbox));
}

static char *put_text(char *to, const char *text, size_t length)
{
    memcpy(to, text, length);
    to[length] = '\0';
    return to + length + 1;
}

void weft__inbox_post(void *arg, const struct weft_event *event)
{
    struct inbox *inbox = arg;
    const char *bus = event->bus ? event->bus : "bus"; /* As a network calls one without a name. */
    size_t bus_length = strnlen(bus, MAX_TEXT);
    size_t message_length = strnlen(event->message, MAX_TEXT);
    size_t size = sizeof(struct note) + bus_length + message_length + 2;
    unsigned length = (unsigned)(size + CELL_SIZE - 1) / CELL_SIZE;
    unsigned first = inbox->head;
    do {
        /* Signed, since `tail` may have passed a `first` that is out of date. */
        if ((int)(first + length - inbox->tail) > CELLS) {
            inbox->lost++;
            return;
        }
    } while (!atomic_compare_exchange_weak(&inbox->head, &first, first + length));
    struct note *note = (struct note *)inbox->cells[first % CELLS];
    note->event = *event;
    put_text(put_text(note->texts, bus, bus_length), event->message, message_length);
    inbox->lengths[first % CELLS] = (unsigned char)length;
}

uint64_t weft__inbox_drain(struct inbox *inbox, void (*take)(void *arg, const struct weft_event *),
                           void *arg)
{
    unsigned head = inbox->head; /* So that it ends in a storm too. */
    for (unsigned length; inbox->tail != head && (length = inbox->lengths[inbox->tail % CELLS]);) {
        struct note *note = (struct note *)inbox->cells[inbox->tail % CELLS];
        note->event.bus = note->texts;
        note->event.message = note->texts + strlen(note->texts) + 1;
        take(arg, &note->event);
        inbox->lengths[inbox->tail % CELLS] = 0;
        inbox->tail += length;
    }
    return atomic_exchange(&inbox->lost, 0);
}
