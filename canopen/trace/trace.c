/* Tells a trace's format, has its reader find the frames, and numbers their buses. */
#include <inttypes.h>

#include <weft/alloc.h>

#include "canopen/trace/input.h"
#include "canopen/trace/intervals.h"
#include "canopen/trace/text_format.h"

enum { SLOTS = 2 * WEFT_TRACE_MAX_BUSES, REMEMBERED_CHANNELS = 64, MAX_UNKNOWN_LINES = 1000 };

static const struct text_format *const text_formats[] = {
    &weft__candump, &weft__asc, &weft__trc, &weft__ixxat, &weft__python_csv, NULL};

struct weft_trace {
    int (*read)(struct weft_trace *trace, struct weft_trace_frame *next, struct weft_error *error);
    const struct weft_trace_format *binary_format;
    void *reader;                          /* The binary format's. */
    const struct text_format *text_format; /* NULL until a line has shown it. */
    struct text text;
    unsigned unknown_lines;
    bool ends_in_doubt;
    int64_t sum_ns; /* Of all times so far. */
    struct time_order order;
    bool found_intervals;
    uint8_t rooms[WEFT_ID_STANDARD_MASK + 1]; /* By identifier: 1 + the least length so far. */
    unsigned bus_count;
    struct bus {
        char *name; /* NULL in a free slot. */
        unsigned number;
    } buses[SLOTS]; /* A hash table by name. */
    const struct bus *by_channel[REMEMBERED_CHANNELS];
    struct trace_input input;
};

/* In parts: for the whole, compilers choose an instruction that is slow to start. */
static void clear(struct weft_trace_frame *next)
{
    next->frame = (struct weft_frame){0};
    next->bus = NULL;
    next->bus_number = next->channel = 0;
}

static enum line_kind parse_line(struct weft_trace *trace, char *line)
{
    const char *first = line;
    take_prefix(&first, "\xEF\xBB\xBF");
    line += first - line;
    bool has_tabs = trace->text_format == &weft__python_csv; /* One may end an empty cell. */
    while (*line == ' ' || (*line == '\t' && !has_tabs))
        line++;
    if (!*line || *line == '#')
        return LINE_OTHER;
    for (size_t i = 0; !trace->text_format && text_formats[i]; i++)
        if (text_formats[i]->recognises(line))
            trace->text_format = text_formats[i];
    if (*line == ';' && (!trace->text_format || trace->text_format == &weft__candump))
        return LINE_OTHER;
    return trace->text_format ? trace->text_format->parse(&trace->text, line) : LINE_BAD;
}

/*
 * Where a file ends in the middle of a line's data, the identifier's shortest frame tells whether
 * bytes are missing. Without one the frame is given, and then the doubt. A line without a time, or
 * the only one, was typed and so needs no end.
 */
static bool has_all_its_data(struct weft_trace *trace, const struct weft_frame *frame)
{
    uint8_t *room = &trace->rooms[frame->id & WEFT_ID_STANDARD_MASK];
    size_t most = frame->flags & WEFT_FRAME_FD ? sizeof frame->data : CAN_MAX_DLEN;
    if (trace->text.unterminated && trace->text.is_open_ended && frame->len < most &&
        frame->time_ns != WEFT_TRACE_NO_TIME) {
        if (frame->len + 1 < *room)
            return false;
        trace->ends_in_doubt = !*room && trace->bus_count;
    }
    if (!*room || frame->len + 1 < *room)
        *room = (uint8_t)(frame->len + 1);
    return true;
}

__attribute__((cold, noinline)) static int explain_bad_line(struct weft_trace *trace,
                                                            struct weft_error *error)
{
    const char *name = trace->input.options.name;
    uint64_t number = trace->input.line_number;
    if (!trace->text_format && ++trace->unknown_lines > MAX_UNKNOWN_LINES)
        return WEFT_FAIL(error, -EINVAL,
                         "%s is no trace: its first %d lines are of no known format", name,
                         MAX_UNKNOWN_LINES);
    if (!trace->text_format)
        return WEFT_FAIL(error, -EBADMSG, "%s:%" PRIu64 ": not a frame in any known format", name,
                         number);
    if (trace->input.unterminated)
        return WEFT_FAIL(error, -ENODATA, "%s is cut short: it ends within line %" PRIu64, name,
                         number);
    if (trace->text.problem)
        return WEFT_FAIL(error, -EBADMSG, "%s:%" PRIu64 ": %s", name, number, trace->text.problem);
    return WEFT_FAIL(error, -EBADMSG, "%s:%" PRIu64 ": not a frame of %s", name, number,
                     trace->text_format->name);
}

static int read_text(struct weft_trace *trace, struct weft_trace_frame *next,
                     struct weft_error *error)
{
    struct text *text = &trace->text;
    char *line;
    int result;
    while ((result = weft__input_line(&trace->input, &line, error)) > 0) {
        text->next = next;
        text->unterminated = trace->input.unterminated;
        text->ahead = trace->input.buffer + trace->input.first;
        text->problem = NULL;
        text->is_open_ended = false;
        enum line_kind kind = parse_line(trace, line);
        if (kind != LINE_OTHER)
            return kind == LINE_FRAME && has_all_its_data(trace, &next->frame)
                       ? 1
                       : explain_bad_line(trace, error);
        clear(next);
    }
    if (!result && trace->ends_in_doubt)
        return WEFT_FAIL(error, -ENODATA,
                         "%s may be cut short: line %" PRIu64
                         " has no end, so its frame may lack bytes",
                         trace->input.options.name, trace->input.line_number);
    if (!result && text->awaited)
        return WEFT_FAIL(error, -ENODATA,
                         "%s is cut short: it ends at line %" PRIu64 ", without %s",
                         trace->input.options.name, trace->input.line_number, text->awaited);
    return result;
}

static int read_binary(struct weft_trace *trace, struct weft_trace_frame *next,
                       struct weft_error *error)
{
    return trace->binary_format->read(trace->reader, next, error);
}

static int open_binary(struct weft_trace *trace, const struct weft_trace_format *format,
                       struct weft_error *error)
{
    FILE *stream = weft__input_stream(&trace->input);
    if (!stream)
        return WEFT_NO_MEMORY(error);
    int result = format->open(stream, trace->input.options.name, &trace->reader, error);
    trace->binary_format = result ? NULL : format;
    trace->read = read_binary;
    return result;
}

static int read_first(struct weft_trace *trace, struct weft_trace_frame *next,
                      struct weft_error *error)
{
    const struct weft_trace_options *options = &trace->input.options;
    uint8_t magic[WEFT_TRACE_MAGIC_SIZE];
    int result = weft__input_magic(&trace->input, magic, error);
    if (result)
        return result;
    if (!memcmp(magic, "\xFF\xFE", 2) || !memcmp(magic, "\xFE\xFF", 2))
        result = weft__input_from_utf16(&trace->input, error);
    if (!memcmp(magic, "\x1F\x8B", 2))
        return WEFT_FAIL(error, -EINVAL, "%s is compressed; pipe it through zcat", options->name);
    trace->read = read_text;
    for (size_t i = 0; options->formats && options->formats[i] && trace->read == read_text; i++)
        if (options->formats[i]->recognises(magic))
            result = open_binary(trace, options->formats[i], error);
    return result ? result : trace->read(trace, next, error);
}

int weft_trace_open(const struct weft_trace_options *options, struct weft_trace **trace,
                    struct weft_error *error)
{
    *trace = weft_alloc(sizeof **trace);
    if (!*trace)
        return WEFT_NO_MEMORY(error);
    (*trace)->input.options = *options;
    (*trace)->read = read_first;
    return 0;
}

void weft_trace_close(struct weft_trace *trace)
{
    if (!trace)
        return;
    if (trace->binary_format)
        trace->binary_format->close(trace->reader);
    for (size_t i = 0; i < SLOTS; i++)
        weft_free(trace->buses[i].name);
    weft__input_close(&trace->input);
    weft_free(trace);
}

__attribute__((noinline)) static int find_by_name(struct weft_trace *trace, const char *name,
                                                  const struct bus **found,
                                                  struct weft_error *error)
{
    const char *file = trace->input.options.name;
    unsigned hash = 0;
    for (const char *c = name; *c; c++)
        hash = hash * 131 + (unsigned char)*c;
    struct bus *bus = &trace->buses[hash % SLOTS];
    while (bus->name && strcmp(bus->name, name) != 0)
        bus = &trace->buses[++hash % SLOTS];
    if (!bus->name) {
        if (trace->bus_count == WEFT_TRACE_MAX_BUSES)
            return WEFT_FAIL(error, -EINVAL, "%s has more than the limit of %d buses", file,
                             WEFT_TRACE_MAX_BUSES);
        if (strlen(name) > WEFT_TRACE_MAX_BUS_NAME)
            return WEFT_FAIL(error, -EINVAL, "%s has a bus's name of over %d bytes", file,
                             WEFT_TRACE_MAX_BUS_NAME);
        if (!(bus->name = weft_strdup(name)))
            return WEFT_NO_MEMORY(error);
        bus->number = trace->bus_count++;
    }
    *found = bus;
    return 0;
}

/* Channels are named as can-utils and python-can name them when they convert a trace. */
static int find_bus(struct weft_trace *trace, struct weft_trace_frame *next,
                    struct weft_error *error)
{
    const struct bus *unremembered = NULL;
    const struct bus **bus = !next->bus && next->channel < REMEMBERED_CHANNELS
                                 ? &trace->by_channel[next->channel]
                                 : &unremembered;
    if (!*bus) {
        char numbered[sizeof "can4294967295"] = "";
        if (next->channel)
            snprintf(numbered, sizeof numbered, "can%u", next->channel - 1);
        int result = find_by_name(trace, next->bus ? next->bus : numbered, bus, error);
        if (result)
            return result;
    }
    next->bus = (*bus)->name;
    next->bus_number = (*bus)->number;
    return 1;
}

static void place_in_time(struct weft_trace *trace, int64_t *time_ns)
{
    if (*time_ns == WEFT_TRACE_NO_TIME)
        return;
    bool *intervals = &trace->input.options.intervals;
    if (!*intervals && trace->text_format == &weft__candump && *time_ns <= LONGEST_INTERVAL_NS) {
        bool is_first = trace->order.count == 0;
        *intervals = trace->found_intervals = shows_intervals(&trace->order, *time_ns) ||
                                              (is_first && lines_show_intervals(trace->text.ahead));
    }
    trace->sum_ns = time_sum(trace->sum_ns, *time_ns);
    *time_ns = *intervals ? trace->sum_ns : *time_ns;
}

bool weft_trace_seems_intervals(const struct weft_trace *trace)
{
    return trace->found_intervals;
}

int weft_trace_read(struct weft_trace *trace, struct weft_trace_frame *next,
                    struct weft_error *error)
{
    clear(next);
    int result = trace->read ? trace->read(trace, next, error) : 0;
    if (result > 0) {
        uint32_t *id = &next->frame.id;
        if (!(*id & WEFT_ID_ERROR) && (*id & WEFT_ID_MASK) > WEFT_ID_STANDARD_MASK)
            *id |= WEFT_ID_EXTENDED; /* Not every writer marks an identifier of 29 bits. */
        place_in_time(trace, &next->frame.time_ns);
        result = find_bus(trace, next, error);
    }
    if (result <= 0 && result != -EBADMSG)
        trace->read = NULL;
    return result;
}
