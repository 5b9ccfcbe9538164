#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#include <weft/decoder.h>
#include <weft/trace.h>

#include "support/check.h"

static struct weft_config *config;
static struct weft_decoder *decoder;
static struct weft_trace *trace;
static int ends[2]; /* Of a pipe. */
static struct weft_trace_frame next;

static void open_log(const char *text)
{
    leaks_begin();
    cr_assert(pipe(ends) == 0 && write(ends[1], text, strlen(text)) > 0 && close(ends[1]) == 0);
    cr_assert_eq(weft_config_load(WEFT_SOURCE_DIR "/docs/examples/machine.yml", &config, NULL), 0);
    cr_assert_eq(weft_decoder_open(config->buses, &decoder, NULL), 0);
    cr_assert_eq(
        weft_trace_open(&(struct weft_trace_options){ends[0], .name = "log"}, &trace, NULL), 0);
}

static void close_log(void)
{
    cr_assert_eq(weft_trace_read(trace, &next, NULL), 0);
    weft_trace_close(trace);
    weft_decoder_close(decoder);
    weft_config_close(config);
    close(ends[0]);
    leaks_end();
}

static struct weft_record next_record(void)
{
    struct weft_record record;
    cr_assert_eq(weft_trace_read(trace, &next, NULL), 1);
    cr_assert_eq(weft_decode(decoder, &next.frame, &record), 0);
    return record;
}

Test(trace, buses_are_numbered_and_reading_goes_on_after_a_bad_line)
{
    open_log("(1.5) b 080#\nnonsense\n# a note\na 080#07\nb 080#");
    cr_assert(next_record().counter == -1 && next.frame.time_ns == 1500000000);
    cr_assert(!strcmp(next.bus, "b") && next.bus_number == 0);
    struct weft_error error;
    cr_assert_eq(weft_trace_read(trace, &next, &error), -EBADMSG);
    cr_assert(strstr(error.message, "log:2: "));
    cr_assert(next_record().counter == 7 && next.frame.time_ns == WEFT_TRACE_NO_TIME);
    cr_assert(!strcmp(next.bus, "a") && next.bus_number == 1);
    cr_assert(next_record().service == WEFT_RECORD_SYNC && next.bus_number == 0);
    close_log();
}

Test(trace, a_pdo_gives_its_values_without_allocating)
{
    open_log("080#\n182#370230F8FFFF");
    next_record();
    size_t before = allocations_made();
    struct weft_record record = next_record();
    cr_assert_eq(allocations_made(), before);
    cr_assert(record.service == WEFT_RECORD_TPDO && record.node_id == 2);
    cr_assert_eq(record.pdo.value_count, 2);
    const struct weft_pdo_value *position = &record.pdo.values[1];
    cr_assert_str_eq(position->name, "Position actual value");
    cr_assert_eq(position->mapped.index, 0x6064);
    cr_assert_eq(weft_raw_to_int(position->type, position->raw), -2000);
    close_log();
}

Test(trace, every_frame_of_a_transfer_gives_a_record)
{
    open_log("602#40081000\n582#4108100002000000\n602#60\n582#0B6869\n582#0B6869");
    cr_assert_eq(next_record().sdo.phase, WEFT_SDO_PHASE_REQUEST);
    cr_assert_eq(next_record().sdo.phase, WEFT_SDO_PHASE_SEGMENT);
    cr_assert(next_record().sdo.from_client);
    struct weft_sdo_record done = next_record().sdo;
    cr_assert(done.phase == WEFT_SDO_PHASE_DONE && done.read && done.object.index == 0x1008);
    cr_assert(done.type == WEFT_VISIBLE_STRING && done.value_size == 2);
    cr_assert_arr_eq(done.value, "hi", 2);
    cr_assert_eq(next_record().sdo.phase, WEFT_SDO_PHASE_STRAY);
    close_log();
}

Test(trace, a_trace_that_is_cut_short_says_so_once_and_ends)
{
    open_log(";$FILEVERSION=1.2\n1) 1.5 2 Rx 0705 1 05\n2) 2.5 2 Rx 0705 1 0");
    cr_assert_eq(next_record().service, WEFT_RECORD_HEARTBEAT);
    cr_assert(next.channel == 2 && !strcmp(next.bus, "can1") && next.frame.time_ns == 1500000);
    struct weft_error error;
    cr_assert_eq(weft_trace_read(trace, &next, &error), -ENODATA);
    cr_assert(strstr(error.message, "line 3"));
    close_log();
}

Test(trace, a_whole_last_line_needs_no_end_where_another_bus_has_longer_frames)
{
    open_log("(1.0) can0 185#0102\n(2.0) can1 185#01020304\n(3.0) can0 185#0304");
    next_record();
    next_record();
    next_record();
    cr_assert(!strcmp(next.bus, "can0") && next.frame.len == 2 && next.frame.data[1] == 4);
    cr_assert_eq(weft_trace_read(trace, &next, NULL), 0);
    close_log();
}

Test(trace, a_remote_frame_has_the_length_that_it_asks_for)
{
    open_log("705#R1\ncan0 185 [6] remote request");
    cr_assert(next_record().service == WEFT_RECORD_GUARD && next.frame.len == 1);
    cr_assert(next_record().rest_size == 0 && next.frame.len == 6);
    close_log();
}

Test(trace, a_node_is_added_by_its_dictionary_once)
{
    open_log("189#370230F8FFFF");
    const struct weft_dict *dict = config->buses->nodes->dict;
    cr_assert_eq(weft_decoder_add_node(decoder, 9, dict), 0);
    cr_assert_eq(weft_decoder_add_node(decoder, 9, dict), -EINVAL);
    cr_assert_eq(weft_decoder_add_node(decoder, 128, dict), -EINVAL);
    cr_assert_str_eq(next_record().pdo.values[0].name, "Statusword");
    close_log();
}
