/*
 * python-can's CSV. The data is in Base64, and nothing but its length marks a CAN FD frame.
 *
 *   timestamp,arbitration_id,extended,remote,error,dlc,data
 *   1700000000.0001,0x705,0,0,0,1,BQ==
 */
#include "canopen/trace/text_format.h"

/* One more than each character's six bits, and 0 for a character that is not of Base64. */
static const uint8_t base64[256] = {
    ['+'] = 63, ['/'] = 64,                                                     //
    ['0'] = 53, 54,         55, 56, 57, 58, 59, 60, 61, 62,                     //
    ['A'] = 1,  2,          3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, //
    16,         17,         18, 19, 20, 21, 22, 23, 24, 25, 26,                 //
    ['a'] = 27, 28,         29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, //
    42,         43,         44, 45, 46, 47, 48, 49, 50, 51, 52,
};

static bool read_data(const char *at, char delimiter, struct weft_frame *frame)
{
    size_t length = 0;
    for (unsigned bits = 0, count = 0; base64[(unsigned char)*at]; at++) {
        bits = bits << 6 | (base64[(unsigned char)*at] - 1U);
        if ((count += 6) < 8)
            continue;
        if (length == sizeof frame->data)
            return false;
        frame->data[length++] = (uint8_t)(bits >> (count -= 8));
    }
    frame->len = (uint8_t)length;
    frame->flags = length > CAN_MAX_DLEN ? WEFT_FRAME_FD : 0;
    while (*at == '=')
        at++;
    return *at == delimiter || !*skip_blanks(at);
}

/* Python prints a float, so a small time is 5e-05, and a date is right to a microsecond only. */
static bool read_time(const char *at, int64_t *time_ns)
{
    uint32_t exponent = 0;
    if (!take_duration(&at, WEFT_SECOND, time_ns) ||
        (take_prefix(&at, "e-") && !take_digits(&at, DECIMAL, &exponent)))
        return false;
    for (; exponent && *time_ns; exponent--)
        *time_ns /= DECIMAL;
    *time_ns = time_sum(*time_ns, WEFT_US / 2) / WEFT_US * WEFT_US;
    return ends_word(*at);
}

static inline bool take_cell(const char **at, char delimiter, unsigned base, uint32_t *number)
{
    return take_digits(at, base, number) && *(*at)++ == delimiter;
}

static bool take_flag(const char **at, char delimiter, uint32_t flag, uint32_t *id)
{
    char value = *(*at)++;
    *id |= value == '1' ? flag : 0;
    return (value == '0' || value == '1') && *(*at)++ == delimiter;
}

static bool read_row(char *line, char delimiter, struct weft_frame *frame)
{
    char *end_of_time = strchr(line, delimiter);
    if (!end_of_time)
        return false;
    *end_of_time = '\0'; /* Or a comma would begin a fraction. */
    const char *at = end_of_time + 1;
    uint32_t length;
    take_prefix(&at, "0x");
    if (!read_time(line, &frame->time_ns) || !take_cell(&at, delimiter, HEX, &frame->id) ||
        frame->id > WEFT_ID_MASK || !take_flag(&at, delimiter, WEFT_ID_EXTENDED, &frame->id) ||
        !take_flag(&at, delimiter, WEFT_ID_REMOTE, &frame->id) ||
        !take_flag(&at, delimiter, WEFT_ID_ERROR, &frame->id) ||
        !take_cell(&at, delimiter, DECIMAL, &length) || !read_data(at, delimiter, frame))
        return false;
    if (frame->id & WEFT_ID_ERROR) {
        frame->id = frame->id & WEFT_ID_MASK ? frame->id & ~WEFT_ID_EXTENDED : BUS_ERROR_ID;
        return true;
    }
    if (frame->id & WEFT_ID_REMOTE)
        set_remote(frame, length);
    /* A row that was converted from another format may have a DLC of 9 to 15 as its length. */
    return frame->len >= length || (length <= CANFD_MAX_DLC && frame->len == CAN_MAX_DLEN);
}

/* The heading's delimiter, which a spreadsheet may have changed, or NUL if it is no heading. */
static char delimiter_of(const char *at)
{
    static const char *const titles[] = {"arbitration_id", "extended", "remote",
                                         "error",          "dlc",      "data"};
    if (!take_prefix(&at, "timestamp") || !*at)
        return '\0';
    char delimiter = *at;
    for (size_t i = 0; i < sizeof titles / sizeof *titles; i++)
        if (*at++ != delimiter || !take_prefix(&at, titles[i]))
            return '\0';
    return delimiter;
}

static enum line_kind parse(struct text *text, char *line)
{
    if (is_digit(*line))
        return frame_if(read_row(line, text->delimiter, &text->next->frame));
    if (!delimiter_of(line))
        return LINE_BAD;
    text->delimiter = delimiter_of(line);
    return LINE_OTHER;
}

static bool recognises(char *line)
{
    return delimiter_of(line);
}

const struct text_format weft__python_csv = {"python-can's CSV", recognises, parse};
