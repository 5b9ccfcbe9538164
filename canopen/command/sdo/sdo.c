/* `weft sdo`: reads or writes one object. All that can be checked is, before the bus is opened. */
#include <string.h>

#include <weft/alloc.h>
#include <weft/nmt.h>
#include <weft/sdo.h>

#include "command.h"
#include "file.h"
#include "output.h"
#include "progress.h"
#include "session.h"

enum { MAX_TIMEOUT_MS = 3600000 };

struct transfer {
    const char *type_name;
    const char *eds;
    const char *input;
    const char *output;
    struct weft_sdo_options client;
    struct weft_sdo_request request;
    struct output_file file;
    atomic_size_t done_bytes;
    atomic_size_t total_bytes;
    atomic_bool done;
};

static int choose_object(struct transfer *transfer, const char *object)
{
    struct weft_sdo_request *request = &transfer->request;
    struct weft_error error;
    if (transfer->eds) {
        const struct weft_entry *entry;
        if (weft_dict_load(transfer->eds, &transfer->client.dict, &error) < 0 ||
            weft_dict_lookup(transfer->client.dict, object, &entry, &error) < 0)
            return fail(EXIT_USAGE, "%s", error.message);
        request->index = entry->index;
        request->sub = entry->sub;
        request->type = entry->type;
    } else if (!weft_object_parse(object, &request->index, &request->sub)) {
        return fail_usage("OBJECT must be like 1018:01, not '%s'; a name needs --eds", object);
    }
    if (!transfer->type_name)
        return EXIT_DONE;
    const struct weft_type_info *type = weft_type_named(transfer->type_name);
    if (!type)
        return fail_usage("there is no type '%s'", transfer->type_name);
    request->type = type->type;
    return EXIT_DONE;
}

static int choose_value(struct transfer *transfer, const char *text)
{
    struct weft_sdo_request *request = &transfer->request;
    const struct weft_type_info *type = weft_type_info(request->type);
    if (!text == !transfer->input)
        return fail_usage("a write needs either VALUE or --input");
    if (text && !type)
        return fail_usage("a write needs the object's type: add --type or --eds");
    uint8_t *data = NULL;
    struct weft_error error;
    int status = EXIT_DONE;
    if (!text)
        status = read_input_file(transfer->input, &data, &request->size);
    else if (weft_value_parse(request->type, text, &data, &request->size, &error) < 0)
        status = fail(EXIT_USAGE, "%s", error.message);
    request->data = data;
    if (status == EXIT_DONE && type && type->size && request->size != type->size)
        return fail(EXIT_USAGE, "%s has %zu bytes, but %s takes %u", transfer->input, request->size,
                    type->name, type->size);
    return status;
}

static void on_progress(struct weft_sdo_request *request, size_t done, size_t total)
{
    struct transfer *transfer = request->arg;
    transfer->total_bytes = total;
    transfer->done_bytes = done;
}

static void on_done(struct weft_sdo_request *request)
{
    struct transfer *transfer = request->arg;
    if (request->status == 0)
        on_progress(request, request->size, request->size);
    session_finish(&transfer->done);
}

static void show_progress(void *arg)
{
    const struct transfer *transfer = arg;
    size_t done = transfer->done_bytes;
    size_t total = transfer->total_bytes;
    if (total)
        progress(done, total, "%zu of %zu bytes", done, total);
    else
        progress(done, total, "%zu bytes", done);
}

static enum session_event await(struct transfer *transfer)
{
    return transfer->input || transfer->output
               ? session_wait_showing(&transfer->done, show_progress, transfer)
               : session_wait(&transfer->done, WEFT_NEVER);
}

static int exchange(struct transfer *transfer, struct weft_core *core)
{
    struct weft_sdo *sdo;
    struct weft_error error;
    if (weft_sdo_open(core, &transfer->client, &sdo, &error) < 0)
        return fail(EXIT_FAILED, "%s", error.message);
    int result = weft_sdo_submit(sdo, &transfer->request);
    enum session_event event = result < 0 ? SESSION_DONE : await(transfer);
    int status = EXIT_DONE;
    if (result < 0)
        status = fail(EXIT_FAILED, "the transfer cannot start: %s", strerror(-result));
    else if (event != SESSION_DONE)
        status = session_fail(event);
    else if (weft_sdo_explain(sdo, &transfer->request, &error) < 0)
        status = fail(EXIT_FAILED, "%s", error.message);
    weft_sdo_close(sdo);
    return status;
}

static void print_value(const struct weft_sdo_request *request)
{
    const uint8_t *data = request->data;
    enum weft_type type =
        request->type ? request->type : guess_type(request->index, data, request->size);
    char *text = need(weft_value_format(type, data, request->size));
    puts(text);
    weft_free(text);
    if (!request->type && weft_type_info(type)->size && data[request->size - 1] & 0x80 &&
        request->index >= WEFT_INDEX_MANUFACTURER) /* Those below it are all unsigned. */
        warning("the value is shown as unsigned but may be negative; add --type or --eds");
}

static int perform(struct transfer *transfer, char **operands)
{
    struct weft_sdo_request *request = &transfer->request;
    int status = choose_object(transfer, operands[2]);
    if (status == EXIT_DONE && request->write)
        status = choose_value(transfer, operands[3]);
    if (status == EXIT_DONE && transfer->output)
        status = open_output_file(&transfer->file, transfer->output);
    if (status != EXIT_DONE)
        return status;
    struct weft_core *core;
    status = session_open_core((struct weft_bus_options){.address = operands[0]}, &core);
    if (status == EXIT_DONE)
        status = exchange(transfer, core);
    session_close();
    if (status != EXIT_DONE || request->write)
        return status;
    if (transfer->output)
        return commit_output_file(&transfer->file, request->data, request->size);
    print_value(request);
    return EXIT_DONE;
}

static int run(char **arguments)
{
    struct transfer transfer = {
        .request = {.on_done = on_done, .on_progress = on_progress, .arg = &transfer}};
    const struct command_option options[] = {
        {"type", .text = &transfer.type_name},
        {"eds", .text = &transfer.eds},
        {"block", .flag = &transfer.request.block},
        {"timeout", .number = &transfer.client.timeout_ms, .least = 1, .most = MAX_TIMEOUT_MS},
        {"input", .text = &transfer.input},
        {"output", .text = &transfer.output},
        {0}};
    if (!take_options(arguments, options))
        return EXIT_USAGE;
    bool write = arguments[0] && !strcmp(arguments[0], "write");
    if (!write && (!arguments[0] || strcmp(arguments[0], "read") != 0))
        return fail_usage("'read' or 'write' must come first");
    if (write ? transfer.output : transfer.input)
        return fail_usage("--input is for a write, and --output for a read");
    uint32_t node_id;
    if (!check_operands(arguments + 1, write ? "BUS NODE OBJECT [VALUE]" : "BUS NODE OBJECT") ||
        !parse_number("NODE", arguments[2], 1, WEFT_MAX_NODE_ID, &node_id))
        return EXIT_USAGE;
    transfer.client.node_id = (uint8_t)node_id;
    transfer.request.write = write;
    int status = perform(&transfer, arguments + 1);
    close_output_file(&transfer.file);
    weft_free(transfer.request.data);
    weft_dict_close(transfer.client.dict);
    return status;
}

const struct command sdo_command = {
    .name = "sdo",
    .summary = "Read or write an object of a node",
    .help = "Usage: weft sdo read  BUS NODE OBJECT [--output FILE] [OPTIONS]\n"
            "       weft sdo write BUS NODE OBJECT (VALUE | --input FILE) [OPTIONS]\n"
            "\n"
            "OBJECT is a hex index and sub-index, such as 1018:01, or with --eds a name.\n"
            "A read prints the value alone. Writing a VALUE needs --type or --eds.\n"
            "\n"
            "  --type T       b, i8 to i64, u8 to u64, r32, r64, vs (text), us (UTF-16 text),\n"
            "                 os or d (hex pairs), t or td ('DAYS MILLISECONDS')\n"
            "  --eds FILE     Take the type, and names, from the node's EDS or DCF\n"
            "  --block        Use block transfer if the node can\n"
            "  --timeout MS   How long to wait for each answer (default: 1000)\n"
            "  --input FILE   Write the bytes of a file; - is standard input\n"
            "  --output FILE  Save the bytes; a failed read leaves the file as it was\n"
            "\n"
            "Example:\n"
            "  weft sdo read can0 5 1018:01\n"
            "  weft sdo write can0 5 'Target position' -2000 --eds docs/examples/drive.eds\n",
    .run = run,
};
