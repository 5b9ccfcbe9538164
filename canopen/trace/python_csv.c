/*
 * python-can's CSV. The data is in Base64, and nothing but its length marks a CAN FD frame. A
 * spreadsheet may have changed the delimiter, put cells in quotes, and added or moved columns.
 *
 *   timestamp,arbitration_id,extended,remote,error,dlc,data
 *   1700000000.0001,0x705,0,0,0,1,BQ==
 */
#include "canopen/trace/text_format.h"

enum { TIME, ID, EXTENDED, REMOTE, ERROR, LENGTH, DATA, COLUMNS };

static column_names names[COLUMNS] = {
    [TIME] = {"timestamp"}, [ID] = {"arbitration_id"}, [EXTENDED] = {"extended"},
    [REMOTE] = {"remote"},  [ERROR] = {"error"},       [LENGTH] = {"dlc"},
    [DATA] = {"data"},
};

/* One more than each character's six bits, and 0 for a character that is not of Base64. */
static const uint8_t base64[256] = {
    ['+'] = 63, ['/'] = 64,                                                     //
    ['0'] = 53, 54,         55, 56, 57, 58, 59, 60, 61, 62,                     //
    ['A'] = 1,  2,          3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, //
    16,         17,         18, 19, 20, 21, 22, 23, 24, 25, 26,                 //
    ['a'] = 27, 28,         29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, //
    42,         43,         44, 45, 46, 47, 48, 49, 50, 51, 52,
};

/* These take the content of a cell. They return where it ends, or NULL if it is bad. */

INLINED const char *take_data(const char *at, struct weft_frame *frame)
{
    size_t length = 0;
    for (size_t count = 4; count == 4; at += count) { /* Four characters make three bytes. */
        uint32_t bits = 0;
#pragma GCC unroll 4
        for (count = 0; count < 4; count++) {
            uint32_t code = base64[(unsigned char)at[count]];
            if (!code)
                break;
            bits |= (code - 1) << (18 - 6 * count);
        }
        size_t size = count * 3 / 4;
        if (length + size > sizeof frame->data)
            return NULL;
#pragma GCC unroll 3
        for (size_t i = 0; i < size; i++)
            frame->data[length++] = (uint8_t)(bits >> (16 - 8 * i));
    }
    frame->len = (uint8_t)length;
    frame->flags = length > CAN_MAX_DLEN ? WEFT_FRAME_FD : 0;
    while (*at == '=')
        at++;
    return at;
}

/* Python prints a float, so a small time is 5e-05, and a date is right to a microsecond only. */
INLINED const char *take_time(const char *at, char other_point, int64_t *time_ns)
{
    uint32_t exponent = 0;
    if (!take_decimal(&at, other_point, WEFT_SECOND, time_ns) ||
        (take_prefix(&at, "e-") && !take_digits(&at, DECIMAL, &exponent)))
        return NULL;
    for (; exponent && *time_ns; exponent--)
        *time_ns /= DECIMAL;
    *time_ns = time_sum(*time_ns, WEFT_US / 2) / WEFT_US * WEFT_US;
    return at;
}

INLINED const char *take_id(const char *at, uint32_t *id)
{
    uint32_t number;
    take_prefix(&at, "0x");
    if (!take_digits(&at, HEX, &number) || number > WEFT_ID_MASK)
        return NULL;
    *id |= number;
    return at;
}

INLINED const char *take_flag(const char *at, uint32_t flag, uint32_t *id)
{
    *id |= *at == '1' ? flag : 0;
    return *at == '0' || *at == '1' ? at + 1 : NULL;
}

/* `end` is the character that follows the content: the delimiter, or a quote. */
INLINED const char *take_cell(const char *at, int column, char end, struct weft_frame *frame,
                              uint32_t *length)
{
    switch (column) {
    case TIME:
        return take_time(at, end == ',' ? '.' : ',', &frame->time_ns);
    case ID:
        return take_id(at, &frame->id);
    case EXTENDED:
        return take_flag(at, WEFT_ID_EXTENDED, &frame->id);
    case REMOTE:
        return take_flag(at, WEFT_ID_REMOTE, &frame->id);
    case ERROR:
        return take_flag(at, WEFT_ID_ERROR, &frame->id);
    case LENGTH:
        return take_digits(&at, DECIMAL, length) ? at : NULL;
    case DATA:
        return take_data(at, frame);
    default:
        while (*at && (*at != end || (end == '"' && at[1] == '"')))
            at += 1 + (*at == end);
        return at;
    }
}

/* In one pass, which is quicker than cutting the row into cells first. */
INLINED bool read_cells(const char *at, const struct table *table, bool may_quote,
                        struct weft_frame *frame, uint32_t *length)
{
    const char delimiter = table->delimiter;
#pragma GCC unroll 7
    for (size_t i = 0; i < table->width; i++) {
        if (i && *at++ != delimiter)
            return false;
        bool quoted = may_quote && *at == '"';
        at = take_cell(at + quoted, table->columns[i] - 1, (char)(quoted ? '"' : delimiter), frame,
                       length);
        if (!at || (quoted && *at++ != '"'))
            return false;
    }
    return *at == delimiter || !*skip_blanks(at);
}

static bool read_row(const char *at, const struct table *table, struct weft_frame *frame)
{
    /* Given this constant, the compiler makes a reader for it that is much quicker. */
    static const struct table as_written = {',', COLUMNS, {1, 2, 3, 4, 5, 6, 7}};
    uint32_t length = 0;
    bool is_as_written = table->delimiter == as_written.delimiter && table->width == COLUMNS &&
                         !memcmp(table->columns, as_written.columns, COLUMNS + 1);
    if (!is_as_written || !read_cells(at, &as_written, false, frame, &length)) {
        frame->id = 0;
        if (!read_cells(at, table, true, frame, &length))
            return false;
    }
    if (frame->id & WEFT_ID_ERROR) {
        frame->id = frame->id & WEFT_ID_MASK ? frame->id & ~WEFT_ID_EXTENDED : BUS_ERROR_ID;
        return true;
    }
    if (frame->id & WEFT_ID_REMOTE)
        set_remote(frame, length);
    /* A row that was converted from another format may have a DLC of 9 to 15 as its length. */
    return frame->len >= length || (length <= CANFD_MAX_DLC && frame->len == CAN_MAX_DLEN);
}

/* Files that were joined have several headings. */
static enum line_kind parse(struct text *text, char *line)
{
    if (text->table.delimiter && read_row(line, &text->table, &text->next->frame))
        return LINE_FRAME;
    return weft__table_open(&text->table, line, names, COLUMNS, COLUMNS) ? LINE_OTHER : LINE_BAD;
}

static bool recognises(char *line)
{
    return weft__table_open(&(struct table){0}, line, names, COLUMNS, COLUMNS);
}

const struct text_format weft__python_csv = {"python-can's CSV", recognises, parse};
