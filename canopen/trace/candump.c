/*
 * The two ways in which candump writes a frame. The time is optional in both, the bus in the first.
 *
 *   (1700000000.000100) can0 605#4018100100000000      also 705#R, 705#R1 and, for FD, 185##1AABB
 *   (1700000000.000100) can0 605 [8] 40 18 10 01 ...   also 705 [1] remote request
 */
#include "canopen/trace/text_format.h"

enum { STANDARD_DIGITS = 3, EXTENDED_DIGITS = 8, ESCAPE = 0x1B };

/* Removes the sequences with which `candump -c` sets colours. Returns whether there were any. */
static bool remove_colours(char *line)
{
    char *kept = strchr(line, ESCAPE);
    if (!kept)
        return false;
    for (const char *at = kept; *at;) {
        size_t length = at[0] == ESCAPE && at[1] == '[' ? 2 + strspn(at + 2, "0123456789;") : 0;
        if (length && at[length] == 'm')
            at += length + 1;
        else
            *kept++ = *at++;
    }
    *kept = '\0';
    return true;
}

/*
 * Takes "2027-01-02 10:10:", which `candump -tA` writes in local time. Returns it in seconds since
 * 1970, 0 if there is no date, or -1. mktime() is slow, so the last minute is remembered.
 */
static int64_t take_minute(const char **at, struct text *text)
{
    char *minute = text->candump.minute;
    enum { LENGTH = sizeof text->candump.minute - 1 };
    if (strnlen(*at, LENGTH) < LENGTH || (*at)[4] != '-' || !is_digit(**at))
        return 0;
    if (memcmp(*at, minute, LENGTH) != 0) {
        struct tm date = {.tm_isdst = -1};
        memcpy(minute, *at, LENGTH);
        const char *end = strptime(minute, "%Y-%m-%d %H:%M:", &date);
        text->candump.minute_s = end && !*end ? mktime(&date) : -1;
    }
    *at += LENGTH;
    return text->candump.minute_s;
}

static const char *take_time(const char *at, struct text *text, int64_t *time_ns)
{
    *time_ns = WEFT_TRACE_NO_TIME;
    if (!take_prefix(&at, "("))
        return at;
    int64_t minute_s = take_minute(&at, text);
    int64_t rest_ns;
    if (take_duration(&at, WEFT_SECOND, &rest_ns) && *at == ')' && minute_s >= 0 &&
        minute_s < INT64_MAX / WEFT_SECOND)
        *time_ns = time_sum(minute_s * WEFT_SECOND, rest_ns);
    while (*at && *at++ != ')')
        continue;
    return skip_blanks(at);
}

static bool take_id(const char **at, uint32_t *id)
{
    const char *first = *at;
    if (!take_digits(at, HEX, id))
        return false;
    if (*at - first == STANDARD_DIGITS)
        return *id <= WEFT_ID_STANDARD_MASK;
    if (*at - first != EXTENDED_DIGITS || *id & ~(WEFT_ID_ERROR | WEFT_ID_MASK))
        return false;
    *id |= *id & WEFT_ID_ERROR ? 0 : WEFT_ID_EXTENDED;
    return true;
}

static bool read_logged_data(struct text *text, const char *at)
{
    struct weft_frame *frame = &text->next->frame;
    if (take_prefix(&at, "r")) {
        set_remote(frame, is_digit(*at) ? digit_value(*at) : 0);
        return true;
    }
    size_t most = CAN_MAX_DLEN;
    frame->flags = 0;
    if (*at == '#' && digit_value(at[1]) < HEX) {
        frame->flags = WEFT_FRAME_FD | (digit_value(at[1]) & (WEFT_FRAME_BRS | WEFT_FRAME_ESI));
        most = sizeof frame->data;
        at += 2;
    }
    uint8_t length = 0;
    for (; length < most && take_hex_pair(&at, &frame->data[length]); length++)
        at += *at == '.';
    frame->len = length;
    text->is_open_ended = !*at;
    return ends_word(*at) || (*at == '_' && length == CAN_MAX_DLEN);
}

/* The length is [8], for CAN FD [08], and with `candump -8` the DLC: {F}. */
static bool read_shown_data(const char *at, struct weft_frame *frame)
{
    const char *first = at + 1;
    uint32_t length;
    if (take_prefix(&at, "{") && take_digits(&at, HEX, &length) && take_word(&at, "}"))
        length = length < CAN_MAX_DLEN ? length : CAN_MAX_DLEN;
    else if (!take_prefix(&at, "[") || !take_digits(&at, DECIMAL, &length) || !take_word(&at, "]"))
        return false;
    frame->flags = is_digit(first[1]) ? frame->flags | WEFT_FRAME_FD : 0;
    if (length > (frame->flags ? sizeof frame->data : CAN_MAX_DLEN))
        return false;
    if (begins_with(at, "remote"))
        set_remote(frame, length);
    else
        frame->len = take_hex_bytes(&at, frame->data, length);
    return frame->len == length;
}

static bool read_frame(struct text *text, const char *at)
{
    struct weft_frame *frame = &text->next->frame;
    at = take_time(at, text, &frame->time_ns);
    char *bus = text->candump.bus;
    size_t length = 0;
    for (; !ends_word(at[length]) && at[length] != '#'; length++)
        if (length < WEFT_TRACE_MAX_BUS_NAME)
            bus[length] = at[length];
    length = at[length] == '#' ? 0 : length;
    if (length > WEFT_TRACE_MAX_BUS_NAME)
        return false;
    bus[length] = '\0';
    text->next->bus = bus;
    at = skip_blanks(at + length);
    if (take_word(&at, "rx") || take_word(&at, "tx")) { /* `candump -x`: "RX B E" or "RX - -". */
        frame->flags = *at == 'B' ? WEFT_FRAME_BRS : 0;
        at = next_word(at);
        frame->flags |= *at == 'E' ? WEFT_FRAME_ESI : 0;
        at = next_word(at);
    }
    if (!take_id(&at, &frame->id))
        return false;
    return *at == '#' ? read_logged_data(text, at + 1) : read_shown_data(skip_blanks(at), frame);
}

static enum line_kind parse(struct text *text, char *line)
{
    const char *at = remove_colours(line) ? skip_blanks(line) : line;
    if (read_frame(text, at)) {
        text->candump.after_error = text->next->frame.id & WEFT_ID_ERROR;
        return LINE_FRAME;
    }
    /* `candump -e` explains an error frame in lines such as "controller-problem{rx-warning}". */
    bool explains = text->candump.after_error && *at >= 'a' && *at <= 'z' && !*next_word(at);
    return !*at || explains ? LINE_OTHER : LINE_BAD;
}

static bool recognises(char *line)
{
    struct weft_trace_frame next = {0};
    return parse(&(struct text){.next = &next}, line) == LINE_FRAME;
}

const struct text_format weft__candump = {"candump", recognises, parse};
