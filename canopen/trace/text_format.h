/* What the readers of the text formats have in common. Each is given one line at a time. */
#ifndef WEFT_CANOPEN_TRACE_TEXT_FORMAT_H
#define WEFT_CANOPEN_TRACE_TEXT_FORMAT_H

#include <linux/can.h>
#include <linux/can/error.h>

#include <weft/trace.h>

#include "canopen/trace/words.h"

/* An error frame of which a trace tells no more, or tells it in its vendor's codes. */
#define BUS_ERROR_ID (WEFT_ID_ERROR | CAN_ERR_BUSERROR)

enum line_kind {
    LINE_BAD,
    LINE_FRAME,
    LINE_OTHER, /* A header, a comment, or an event that is no CAN frame. */
};

enum { MAX_COLUMNS = 24 };

/* Where the columns of a CSV file are. */
struct table {
    char delimiter;               /* NUL before the heading. */
    size_t width;                 /* The cells that a row needs. */
    uint8_t columns[MAX_COLUMNS]; /* Of each cell: one more than the format's number, or 0. */
};

struct text {
    struct weft_trace_frame *next; /* Zeroed before each line. */
    bool unterminated;             /* The file ends in this line, which may thus be cut short. */
    const char *ahead;             /* The next lines, as far as they have been read. */
    const char *problem;           /* Of a bad line, if there is more to say than that it is. */
    bool is_open_ended; /* Nothing in the line tells whether more bytes of data were to follow. */

    /* The rest starts as zero, and is kept from one line to the next. */
    const char *awaited; /* The line that the file still needs in order to be whole, or NULL. */
    bool intervals;      /* Each time counts from the line before. */
    int64_t origin_ns;   /* What the next line's time counts from. */
    union {
        struct {
            char bus[WEFT_TRACE_MAX_BUS_NAME + 1];
            char minute[sizeof "2027-01-02 10:10:"];
            int64_t minute_s;
            bool after_error;
        } candump;
        struct {
            bool decimal;
            unsigned fd_base; /* Of the CANFD lines under "base dec", or 0 until one shows it. */
            bool has_looked_ahead;
            bool origin_is_final;
        } asc;
        struct {
            char columns[MAX_COLUMNS + 1];
            int64_t start_ns; /* Of $STARTTIME, since 30 December 1899. */
        } trc;
        struct table table;
    };
};

/* Neither function is given a blank line, or the blanks before a line's first word. */
struct text_format {
    const char *name;
    bool (*recognises)(char *line); /* Whether a file of this format may begin so. */
    enum line_kind (*parse)(struct text *text, char *line);
};

extern const struct text_format weft__asc;
extern const struct text_format weft__trc;
extern const struct text_format weft__ixxat;
extern const struct text_format weft__python_csv;
extern const struct text_format weft__candump;

static inline enum line_kind frame_if(bool is_whole)
{
    return is_whole ? LINE_FRAME : LINE_BAD;
}

static inline enum line_kind bad_line(struct text *text, const char *problem)
{
    text->problem = problem;
    return LINE_BAD;
}

static inline enum line_kind can_xl_line(struct text *text)
{
    return bad_line(text, "CAN XL frames are not read");
}

static inline void set_time(struct text *text, int64_t written_ns)
{
    text->next->frame.time_ns = time_sum(text->origin_ns, written_ns);
    if (text->intervals)
        text->origin_ns = text->next->frame.time_ns;
}

/* A remote frame has no data; its length is the one that it asks for. CAN FD has none. */
static inline void set_remote(struct weft_frame *frame, uint32_t dlc)
{
    frame->flags = 0;
    frame->id |= WEFT_ID_REMOTE;
    frame->len = (uint8_t)(dlc < CAN_MAX_DLEN ? dlc : CAN_MAX_DLEN);
}

/*
 * table.c. Finds the columns in a heading, by `names`: for each column, the beginnings that its
 * title may have, in lower case. Returns false unless the first `needed` columns are there.
 */
typedef const char *const column_names[2];
bool weft__table_open(struct table *table, const char *heading, column_names *names, size_t count,
                      size_t needed);

/* Cuts a row into its cells, and gives each column's, or "". Returns false if it is too short. */
bool weft__table_row(const struct table *table, char *row, const char **cells, size_t count);

#endif
