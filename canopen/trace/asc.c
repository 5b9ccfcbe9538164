/*
 * Vector's ASC. Each event begins with its time; those of other kinds and buses are passed over.
 *
 *   1.5 1 705 Rx d 1 05 Length = 110000 BitCount = 58 ID = 1797       also 705x, a name, and r
 *   1.5 1 ErrorFrame
 *   1.5 CANFD 1 Rx 705 [NAME] BRS ESI DLC LENGTH 05 DURATION BITS FLAGS ...
 *   1.5 CANFD 1 705 Rx BRS ESI d DLC LENGTH 05                        the first form that FD had
 *   1.5 CANXL 1 Rx CBFF DURATION BITS 705 [NAME] DLC LENGTH 05 CRC FLAGS ...
 */
#include "canopen/trace/text_format.h"

enum { FLAG_REMOTE = 0x10, FLAG_FD = 0x1000, FLAG_BRS = 0x2000, FLAG_ESI = 0x4000 };
enum { LONGEST_FD_LINE = 512 };

/* In English or German. "Mär" is in whichever code page the writer had, or "Mrz". */
static int month_of(const char *at)
{
    static const char *const names[][2] = {{"jan", "jan"}, {"feb", "feb"}, {"mar", "mrz"},
                                           {"apr", "apr"}, {"may", "mai"}, {"jun", "jun"},
                                           {"jul", "jul"}, {"aug", "aug"}, {"sep", "sep"},
                                           {"oct", "okt"}, {"nov", "nov"}, {"dec", "dez"}};
    for (int month = 0; month < 12; month++)
        if (begins_with(at, names[month][0]) || begins_with(at, names[month][1]))
            return month;
    return *at == 'M' && at[1] & 0x80 ? 2 : -1;
}

/* "Sat Jan 2 03:04:05.678 pm 2027". Returns 0 if it is no date, so that times count from there. */
static int64_t read_date(const char *at)
{
    const int64_t half_day_ns = 12 * 3600LL * WEFT_SECOND;
    uint32_t day;
    uint32_t year;
    int64_t time_ns;
    at = next_word(at);
    int month = month_of(at);
    at = next_word(at);
    if (month < 0 || !take_number(&at, DECIMAL, &day) || !weft__take_clock(&at, &time_ns))
        return 0;
    at = skip_blanks(at);
    if (take_word(&at, "am"))
        time_ns %= half_day_ns;
    else if (take_word(&at, "pm"))
        time_ns = time_ns % half_day_ns + half_day_ns;
    if (!take_number(&at, DECIMAL, &year) || day > 31 || year > 9999)
        return 0;
    struct tm date = {.tm_year = (int)year - 1900, .tm_mon = month, .tm_mday = (int)day};
    return weft__local_time_ns(date, time_ns);
}

/* Times count from the start of the measurement, which the first trigger block dates best. */
static bool read_header(struct text *text, const char *at)
{
    if (take_word(&at, "date")) {
        text->origin_ns = read_date(at);
        text->asc.origin_is_final = false;
        return text->origin_ns || strchr(at, ':');
    }
    if (take_word(&at, "base")) {
        text->asc.decimal = take_word(&at, "dec");
        text->intervals = strcasestr(at, "relative");
        return text->asc.decimal || take_word(&at, "hex");
    }
    if (take_word(&at, "begin") && take_word(&at, "triggerblock")) {
        int64_t date_ns = text->asc.origin_is_final ? 0 : read_date(at);
        text->origin_ns = date_ns ? date_ns : text->origin_ns;
        text->asc.origin_is_final = true;
        text->awaited = "End TriggerBlock";
        return true;
    }
    if (take_word(&at, "end") && take_word(&at, "triggerblock"))
        text->awaited = NULL;
    return false;
}

static bool read_id(const char *at, unsigned base, uint32_t *id)
{
    if (!take_digits(&at, base, id) || *id > WEFT_ID_MASK)
        return false;
    *id |= take_prefix(&at, "x") ? WEFT_ID_EXTENDED : 0;
    return ends_word(*at);
}

/* A message's name may stand in place of its identifier, which is then at the end, in decimal. */
static enum line_kind read_id_or_name(struct text *text, const char *at, unsigned base)
{
    uint32_t *id = &text->next->frame.id;
    bool is_number = read_id(at, base, id);
    if (is_number && (*id <= WEFT_ID_STANDARD_MASK || *id & WEFT_ID_EXTENDED))
        return LINE_FRAME;
    const char *stated = strstr(at, " ID = ");
    if (stated ? read_id(stated + strlen(" ID = "), DECIMAL, id) : is_number)
        return LINE_FRAME;
    return bad_line(text, "the message has a name but no identifier; log it in numeric form");
}

static bool take_data(const struct text *text, const char **at, unsigned base, uint32_t length)
{
    struct weft_frame *frame = &text->next->frame;
    if (length > sizeof frame->data)
        return false;
    frame->len = base == HEX ? take_hex_bytes(at, frame->data, length) : 0;
    for (uint32_t byte; frame->len < length; frame->data[frame->len++] = (uint8_t)byte) {
        /* A short number at the very end of an unfinished file may have lost a digit. */
        if (text->unterminated && strlen(*at) < 3 && (base == HEX || text->awaited))
            return false;
        if (!take_number(at, base, &byte) || byte > UINT8_MAX)
            return false;
    }
    return true;
}

static bool take_direction(const char **at)
{
    return take_word(at, "rx") || take_word(at, "tx");
}

static enum line_kind error_frame(struct text *text)
{
    text->next->frame.id = BUS_ERROR_ID;
    return LINE_FRAME;
}

static enum line_kind parse_classic(struct text *text, const char *id)
{
    struct weft_frame *frame = &text->next->frame;
    unsigned base = text->asc.decimal ? DECIMAL : HEX;
    const char *at = next_word(id);
    if (!take_direction(&at)) {
        if (begins_with(id, "errorframe"))
            return error_frame(text);
        /* A request to send is followed by a line of its own for the frame. */
        bool is_event = begins_with(at, "txrq") || (*id && !read_id(id, base, &frame->id));
        return is_event ? LINE_OTHER : LINE_BAD;
    }
    bool remote = take_word(&at, "r");
    uint32_t dlc = 0;
    if (!remote && !take_word(&at, "d"))
        return LINE_BAD;
    if (!take_number(&at, base, &dlc) && !take_number(&at, HEX, &dlc) && !remote)
        return LINE_BAD;
    enum line_kind kind = read_id_or_name(text, id, base);
    if (remote) {
        set_remote(frame, dlc);
        return kind;
    }
    /* A DLC of 9 to 15 means eight bytes. Early python-can has a CAN FD frame's length there. */
    frame->flags = dlc > CANFD_MAX_DLC ? WEFT_FRAME_FD : 0;
    uint32_t length = frame->flags || dlc < CAN_MAX_DLEN ? dlc : CAN_MAX_DLEN;
    return take_data(text, &at, base, length) ? kind : LINE_BAD;
}

/* NOLINTBEGIN(misc-no-recursion): a trial has no lines ahead, so it goes one deep. */
static enum line_kind parse(struct text *text, char *line);

/*
 * Hexadecimal bytes have two digits each, so any other width shows decimal. A letter or a leading
 * zero shows hexadecimal. Returns 0 if the bytes could be either.
 */
static unsigned base_shown(const struct text *text, const char *data, uint32_t length)
{
    for (; length > 0 && *data; length--, data = next_word(data)) {
        size_t width = (size_t)(end_of_word(data) - data);
        if (width != 2)
            return is_digit(*data) && (data[width] || !text->unterminated) ? DECIMAL : 0;
        if (*data == '0' || !is_digit(data[0]) || !is_digit(data[1]))
            return HEX;
    }
    return 0;
}

/* The base that the first telling line among those ahead shows, or 0. */
static unsigned base_ahead(const char *ahead)
{
    struct weft_trace_frame next = {0};
    struct text trial = {.next = &next, .ahead = "", .asc.decimal = true};
    for (size_t size; !trial.asc.fd_base && ahead[size = strcspn(ahead, "\r\n")];
         ahead = skip_blanks(ahead + size)) {
        char line[LONGEST_FD_LINE];
        snprintf(line, sizeof line, "%.*s", (int)size, ahead);
        if (size < sizeof line)
            parse(&trial, line);
    }
    return trial.asc.fd_base;
}

/*
 * Vector's tools have been seen to write CANFD lines in hexadecimal under "base dec", while others
 * obey the header. So it holds unless the lines show otherwise.
 */
static unsigned base_of_fd(struct text *text, const char *id, const char *data, uint32_t length)
{
    unsigned *base = &text->asc.fd_base;
    if (!text->asc.decimal)
        return HEX;
    if (!*base)
        *base = base_shown(text, data, length);
    uint32_t number;
    if (!*base && !read_id(id, DECIMAL, &number) && read_id(id, HEX, &number))
        *base = HEX;
    if (!*base && !text->asc.has_looked_ahead)
        *base = base_ahead(skip_blanks(text->ahead));
    text->asc.has_looked_ahead = true;
    return *base ? *base : DECIMAL;
}

/* From the DLC on. `*flags` is 0 unless the line has them, `skipped` words after the data. */
static enum line_kind parse_fd_data(struct text *text, const char *id, const char *at, int skipped,
                                    uint32_t *flags)
{
    uint32_t dlc;
    uint32_t length;
    if (!take_number(&at, HEX, &dlc) || !take_number(&at, DECIMAL, &length))
        return LINE_BAD;
    unsigned base = base_of_fd(text, id, at, length);
    if (!take_data(text, &at, base, length))
        return LINE_BAD;
    while (skipped-- > 0)
        at = next_word(at);
    if (!take_number(&at, HEX, flags))
        *flags = 0;
    enum line_kind kind = read_id_or_name(text, id, base);
    if (!length && (dlc || *flags & FLAG_REMOTE))
        set_remote(&text->next->frame, dlc);
    return kind;
}

static bool take_bit(const char **at, uint8_t flag, struct weft_frame *frame)
{
    bool set = take_word(at, "1");
    frame->flags |= set ? flag : 0;
    return set || take_word(at, "0");
}

static enum line_kind parse_fd(struct text *text, const char *at)
{
    struct weft_frame *frame = &text->next->frame;
    bool is_first_form = !take_direction(&at);
    if (begins_with(at, "errorframe"))
        return error_frame(text);
    if (begins_with(at, "txrq") || begins_with(at, "overloadframe"))
        return LINE_OTHER;
    const char *id = at;
    at = next_word(at);
    if (is_first_form && take_word(&at, "txrq"))
        return LINE_OTHER;
    frame->flags = WEFT_FRAME_FD;
    if (!is_digit(*at)) /* The name, or the first form's direction. */
        at = next_word(at);
    if (!take_bit(&at, WEFT_FRAME_BRS, frame) || !take_bit(&at, WEFT_FRAME_ESI, frame))
        return LINE_BAD;
    uint32_t flags = 0;
    if (is_first_form && take_word(&at, "r")) {
        enum line_kind kind = read_id_or_name(text, id, base_of_fd(text, id, at, 0));
        set_remote(frame, digit_value(*at));
        return kind;
    }
    enum line_kind kind = parse_fd_data(text, id, is_first_form ? next_word(at) : at, 2, &flags);
    /* A CAN FD channel's classic frames are written in this form too. */
    if (frame->flags == WEFT_FRAME_FD && !is_first_form && !(flags & FLAG_FD) &&
        frame->len <= CAN_MAX_DLEN)
        frame->flags = 0;
    return kind;
}

/* A CAN XL channel has its classic (CBFF, CEFF) and CAN FD (FBFF, FEFF) frames in this form. */
static enum line_kind parse_xl(struct text *text, const char *at)
{
    if (!take_direction(&at))
        return *at ? LINE_OTHER : LINE_BAD;
    if (begins_with(at, "errorframe"))
        return error_frame(text);
    bool is_fd = take_word(&at, "fbff") || take_word(&at, "feff");
    if (!is_fd && !take_word(&at, "cbff") && !take_word(&at, "ceff"))
        return can_xl_line(text);
    const char *id = next_word(next_word(at));
    at = next_word(id);
    if (*at && !ends_word(at[1])) /* The name. */
        at = next_word(at);
    uint32_t flags = 0;
    enum line_kind kind = parse_fd_data(text, id, at, 1, &flags);
    if (is_fd)
        text->next->frame.flags = WEFT_FRAME_FD | (flags & FLAG_BRS ? WEFT_FRAME_BRS : 0) |
                                  (flags & FLAG_ESI ? WEFT_FRAME_ESI : 0);
    return kind;
}

static enum line_kind parse(struct text *text, char *line)
{
    const char *at = line;
    int64_t time_ns;
    if (!take_duration(&at, WEFT_SECOND, &time_ns) || !finish_word(&at, at)) {
        read_header(text, line);
        return is_digit(line[*line == '-']) ? LINE_BAD : LINE_OTHER;
    }
    set_time(text, time_ns);
    unsigned *channel = &text->next->channel;
    if (take_number(&at, DECIMAL, channel))
        return parse_classic(text, at);
    if (take_word(&at, "canfd"))
        return take_number(&at, DECIMAL, channel) ? parse_fd(text, at) : LINE_BAD;
    if (take_word(&at, "canxl"))
        return take_number(&at, DECIMAL, channel) ? parse_xl(text, at) : LINE_BAD;
    return *at ? LINE_OTHER : LINE_BAD;
}
/* NOLINTEND(misc-no-recursion) */

/* An excerpt may lack the header. */
static bool recognises(char *line)
{
    struct weft_trace_frame next = {0};
    struct text trial = {.next = &next, .ahead = ""};
    return read_header(&trial, line) || parse(&trial, line) == LINE_FRAME;
}

const struct text_format weft__asc = {"Vector ASC", recognises, parse};
