/*
 * PDO values for a spreadsheet, one to a row. The columns are thus the same whatever the trace
 * turns out to hold and however its PDOs are remapped.
 */
#include <weft/trace.h>

#include "dump.h"
#include "put.h"

/*
 * A spreadsheet takes a cell that begins with = + - or @ as a formula, quoted or not, unless an
 * apostrophe comes first. Where its separator is the semicolon, a cell also begins after each one.
 */
static void put_text(const char *text)
{
    put_char('"');
    for (size_t length; *text; text += length) {
        char first = text[strspn(text, " \"")];
        if (first && strchr("=+-@", first))
            put_char('\'');
        length = strcspn(text, ";");
        length += text[length] == ';';
        for (size_t i = 0; i < length; i++) {
            if (text[i] == '"')
                put_char('"');
            put_char(text[i]);
        }
    }
    put_char('"');
}

/* A value without a name has its address as one, which a spreadsheet would take for a duration. */
static void put_name(const char *name)
{
    if (strlen(name) != strlen("6041:00") || name[strlen("6041")] != ':') {
        put_text(name);
        return;
    }
    char longer[sizeof "object 6041:00"] = "object ";
    put_text(strncat(longer, name, sizeof longer - sizeof "object "));
}

void print_csv_heading(void)
{
    put("time,bus,node,service,pdo,index,sub,name,value\n");
}

static void begin_row(const char *bus, const struct weft_frame *frame,
                      const struct weft_record *record)
{
    if (frame->time_ns != WEFT_TRACE_NO_TIME)
        put_time(frame->time_ns);
    put_char(',');
    put_text(bus);
    put_char(',');
    put_decimal(record->node_id);
    put_char(',');
    put(weft_record_name(record->service));
    put_char(',');
    put_decimal(record->pdo.number);
}

void print_csv_rows(const char *bus, const struct weft_frame *frame,
                    const struct weft_record *record)
{
    if (record->service != WEFT_RECORD_TPDO && record->service != WEFT_RECORD_RPDO)
        return;
    for (size_t i = 0; i < record->pdo.value_count; i++) {
        const struct weft_pdo_value *value = &record->pdo.values[i];
        if (!value->name)
            continue;
        begin_row(bus, frame, record);
        put(",0x");
        put_hex(value->mapped.index, 4);
        put_char(',');
        put_decimal(value->mapped.sub);
        put_char(',');
        put_name(value->name);
        put_char(',');
        put_raw(value->type, value->raw, put_text);
        put_char('\n');
    }
    for (size_t i = 0; i < record->rest_size; i++) { /* The bytes that no mapping accounts for. */
        begin_row(bus, frame, record);
        put(",,,\"byte ");
        put_decimal((size_t)(record->rest - frame->data) + i);
        put("\",");
        put_decimal(record->rest[i]);
        put_char('\n');
    }
}
