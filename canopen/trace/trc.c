/*
 * PEAK's TRC. From version 2.0 on, the header lists the columns by letter; the fixed columns of the
 * versions before are given the same letters here.
 *
 *   N number   O offset in ms   T type   B bus   I identifier   d direction   R reserved
 *   l length   L length code    D data   V, S, A, r, s (3.0): for CAN XL, else '-'
 *
 *        1)      1500.0  Rx         0705  1  05                  1.1
 *        1       1500.000 DT 1      0705 Rx -  1    05           2.1
 */
#include "canopen/trace/text_format.h"

#define DAY_NS (86400 * WEFT_SECOND)
#define UNIX_EPOCH_NS (25569 * DAY_NS) /* As a $STARTTIME. */
#define COLUMNS_2_1 "NOTBIdRLD"

enum { STANDARD_DIGITS = 4, FD = WEFT_FRAME_FD, BRS = WEFT_FRAME_BRS, ESI = WEFT_FRAME_ESI };

static const struct version {
    const char *number;
    const char *columns;
} versions[] = {{"1.0", "NOIlD"},
                {"1.1", "NOTIlD"},
                {"1.2", "NOBTIlD"},
                {"1.3", "NOBTIRlD"},
                {"2.0", "NOTIdlD"},
                {"2.1", COLUMNS_2_1},
                {0}};

enum content { DATA, REMOTE, ERROR, XL, EVENT };

static const struct type {
    const char *word;
    enum content content;
    uint8_t flags;
} types[] = {
    {"dt", DATA, 0},
    {"rx", DATA, 0},
    {"tx", DATA, 0},
    {"fd", DATA, FD},
    {"fb", DATA, FD | BRS},
    {"fe", DATA, FD | ESI},
    {"bi", DATA, FD | BRS | ESI},
    {"rr", REMOTE, 0},
    {"er", ERROR, 0},
    {"error", ERROR, 0},
    {"xl", XL, 0},
    {"warng", EVENT, 0},
    {"st", EVENT, 0},
    {"ec", EVENT, 0},
    {"ev", EVENT, 0},
    {"pe", EVENT, 0},
    {"of", EVENT, 0},
    {"en", EVENT, 0},
    {0},
};

static enum line_kind parse_header(struct text *text, const char *at)
{
    char *columns = text->trc.columns;
    int64_t *start_ns = &text->trc.start_ns;
    if (take_prefix(&at, ";$fileversion=")) {
        const struct version *version = versions;
        while (version->number && !begins_with(at, version->number))
            version++;
        /* A later version has to list its columns. */
        memccpy(columns, version->number ? version->columns : "?", '\0', MAX_COLUMNS);
    } else if (take_prefix(&at, ";$columns=")) {
        size_t count = 0;
        for (; *at && count < MAX_COLUMNS; at++)
            if (*at != ',' && !ends_word(*at))
                columns[count++] = *at;
        columns[count] = '\0';
    } else if (take_prefix(&at, ";$starttime=") && take_duration(&at, DAY_NS, start_ns)) {
        struct tm day = {.tm_year = -1, .tm_mon = 11, .tm_mday = 30 + (int)(*start_ns / DAY_NS)};
        text->origin_ns = weft__local_time_ns(day, *start_ns % DAY_NS);
    } else if (strstr(at, "Start time:") && strstr(at, "+00:00") && *start_ns >= UNIX_EPOCH_NS) {
        /* PEAK's tools write local time. python-can writes UTC, and says so in this comment. */
        text->origin_ns = *start_ns - UNIX_EPOCH_NS;
    }
    return LINE_OTHER;
}

struct row {
    const struct type *type;
    bool has_time;
    bool has_id;
    bool is_status;
    uint32_t length; /* Or the length code. */
    bool is_code;
};

INLINED bool take_id(const char **at, struct row *row, uint32_t *id)
{
    const char *end = *at;
    if (!take_digits(&end, HEX, id))
        return false;
    bool extended = end - *at > STANDARD_DIGITS;
    row->is_status = *id == UINT32_MAX; /* Version 1.0 has no type to say so. */
    row->has_id = *id <= WEFT_ID_MASK;
    *id |= extended ? WEFT_ID_EXTENDED : 0;
    return finish_word(at, end);
}

INLINED bool take_column(struct text *text, const char **at, char column, struct row *row)
{
    int64_t offset_ns;
    switch (column) {
    case 'O':
        if ((row->has_time = take_duration(at, WEFT_MS, &offset_ns)))
            set_time(text, offset_ns);
        return row->has_time && finish_word(at, *at);
    case 'T':
        for (row->type = types; row->type->word; row->type++)
            if (take_word(at, row->type->word))
                return true;
        return false;
    case 'B':
        return take_number(at, DECIMAL, &text->next->channel) || take_word(at, "-");
    case 'I':
        return take_id(at, row, &text->next->frame.id);
    case 'l':
    case 'L':
        row->is_code = column == 'L';
        return take_number(at, DECIMAL, &row->length);
    default:
        *at = next_word(*at);
        return true;
    }
}

INLINED bool read_data(const struct text *text, const char *at, const struct row *row)
{
    static const uint8_t fd_lengths[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 20, 24, 32, 48, 64};
    struct weft_frame *frame = &text->next->frame;
    /* python-can writes a remote frame as DT, with a length but no data. */
    bool lacks_data = row->is_code && !row->type->flags && row->length && !*at;
    if (row->type->content == REMOTE || take_word(&at, "rtr") ||
        (lacks_data && !text->unterminated)) {
        set_remote(frame, row->length);
        return true;
    }
    frame->len = take_hex_bytes(&at, frame->data, sizeof frame->data);
    frame->flags = row->type->flags | (frame->len > CAN_MAX_DLEN ? FD : 0);
    if (row->length <= CANFD_MAX_DLC && row->is_code && row->type->flags)
        return frame->len == fd_lengths[row->length];
    return frame->len == row->length ||
           (row->length > CAN_MAX_DLEN && !frame->flags && row->length <= CANFD_MAX_DLC &&
            frame->len == CAN_MAX_DLEN);
}

INLINED enum line_kind parse_row(struct text *text, const char *at, const char *columns,
                                 size_t count)
{
    struct row row = {.type = types};
#pragma GCC unroll 8
    for (const char *column = columns; column < columns + count; column++) {
        /* Version 2.0 leaves the identifier and the length of an error frame blank. */
        if (row.type->content == ERROR && *column != 'B' && row.has_time)
            break;
        if (!take_column(text, &at, *column, &row))
            return LINE_BAD;
        if (row.type->content == EVENT || row.is_status)
            return LINE_OTHER;
    }
    if (row.type->content == XL)
        return can_xl_line(text);
    if (row.type->content == ERROR || take_word(&at, "error")) {
        text->next->frame.id = BUS_ERROR_ID;
        return frame_if(row.has_time);
    }
    return frame_if(row.has_time && row.has_id && read_data(text, at, &row));
}

static enum line_kind parse(struct text *text, char *line)
{
    if (*line == ';')
        return parse_header(text, line);
    /* Given these constants, the compiler makes a reader for the usual columns that is quicker. */
    if (!memcmp(text->trc.columns, COLUMNS_2_1, sizeof COLUMNS_2_1))
        return parse_row(text, line, COLUMNS_2_1, strlen(COLUMNS_2_1) - 1);
    const char *columns = *text->trc.columns ? text->trc.columns : versions[0].columns;
    return parse_row(text, line, columns, (size_t)(strchrnul(columns, 'D') - columns));
}

/* Version 1.0 has only comments above its first row. */
static bool recognises(char *line)
{
    const char *at = line;
    uint32_t number;
    return begins_with(at, ";$") || (take_digits(&at, DECIMAL, &number) && take_word(&at, ")"));
}

const struct text_format weft__trc = {"PEAK TRC", recognises, parse};
