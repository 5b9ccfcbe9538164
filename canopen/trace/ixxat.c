/*
 * The CSV of IXXAT's MiniMon, which has some lines above its heading, and that of canAnalyser.
 *
 *   "Time";"Identifier (hex)";"Format";"Flags";"Data (hex)"
 *   "00:00:01.50";"705";"Std";"";"05 "
 *   "00:00:01.75";"705";"Std";"Rtr ";"Remote request  DLC = 1 "
 *
 *   "Bus";"No";"Time (abs)";"State";"ID (hex)";"DLC";"Data (hex)";"ASCII"
 *   "CAN-1";"1";"00:00:01.500";"";"705";"1";"05";"."
 */
#include "canopen/trace/text_format.h"

enum { TIME, ID, DATA, NEEDED, FORMAT = NEEDED, FLAGS, LENGTH, BUS, COLUMNS };

static column_names names[COLUMNS] = {
    [TIME] = {"time"},       [ID] = {"identifier (hex)", "id (hex)"},
    [DATA] = {"data (hex)"}, [FORMAT] = {"format"},
    [FLAGS] = {"flags"},     [LENGTH] = {"dlc", "length"},
    [BUS] = {"bus"},
};

/* As a clock or in seconds. The fraction may be in groups of three digits: 12.345.678.9 */
static bool read_time(const char *at, int64_t *time_ns)
{
    if (!weft__take_clock(&at, time_ns) && !take_duration(&at, WEFT_SECOND, time_ns))
        return false;
    for (int64_t place_ns = WEFT_MS; *at == '.' || is_digit(*at); at++)
        if (*at != '.')
            *time_ns = time_sum(*time_ns, (*at - '0') * (place_ns /= DECIMAL));
    return ends_word(*at);
}

static bool read_data(const char **cells, struct weft_frame *frame)
{
    const char *at = cells[DATA];
    uint32_t length = 0;
    bool has_length = take_number(&cells[LENGTH], DECIMAL, &length);
    if (begins_with(at, "remote") || (*cells[FLAGS] && strcasestr(cells[FLAGS], "rtr"))) {
        if ((at = strchr(at, '=')))
            take_number(&(const char *){skip_blanks(at + 1)}, DECIMAL, &length);
        set_remote(frame, length);
        return true;
    }
    frame->len = take_hex_bytes(&at, frame->data, sizeof frame->data);
    frame->flags = frame->len > CAN_MAX_DLEN ? WEFT_FRAME_FD : 0;
    return !*at && (!has_length || frame->len >= length || frame->len == CAN_MAX_DLEN);
}

static bool read_row(struct text *text, const char **cells)
{
    struct weft_frame *frame = &text->next->frame;
    int64_t time_ns;
    if (!read_time(cells[TIME], &time_ns))
        return false;
    set_time(text, time_ns);
    text->next->bus = cells[BUS];
    if (begins_with(cells[ID], "error") || begins_with(cells[FORMAT], "err")) {
        frame->id = BUS_ERROR_ID;
        return true;
    }
    /* An identifier of 29 bits may have a blank between its bytes. */
    uint64_t id = 0;
    const char *at = cells[ID];
    for (; digit_value(*at) < HEX && id <= WEFT_ID_MASK; at = skip_blanks(at + 1))
        id = id << 4 | digit_value(*at);
    frame->id = (uint32_t)id | (begins_with(cells[FORMAT], "ext") ? WEFT_ID_EXTENDED : 0);
    return *cells[ID] && !*at && id <= WEFT_ID_MASK && read_data(cells, frame);
}

static enum line_kind parse(struct text *text, char *line)
{
    const char *cells[COLUMNS];
    if (!text->table.delimiter) {
        bool is_heading = weft__table_open(&text->table, line, names, COLUMNS, NEEDED);
        text->intervals = is_heading && strcasestr(line, "time (rel)");
        text->awaited = is_heading ? NULL : "a heading with Time, Identifier (hex) and Data (hex)";
        return is_digit(line[*line == '"']) ? bad_line(text, "the row's heading is not known")
                                            : LINE_OTHER;
    }
    const char *end = text->unterminated ? strchr(line, '\0') : NULL;
    if (!weft__table_row(&text->table, line, cells, COLUMNS))
        return LINE_BAD;
    /* The data is the row's last cell, and has neither a closing quote nor a length before it. */
    text->is_open_ended = end && strchr(cells[DATA], '\0') == end && !*cells[LENGTH];
    return frame_if(read_row(text, cells));
}

static bool recognises(char *line)
{
    return begins_with(line + (*line == '"'), "ascii trace ixxat") ||
           weft__table_open(&(struct table){0}, line, names, COLUMNS, NEEDED);
}

const struct text_format weft__ixxat = {"IXXAT's CSV", recognises, parse};
