/* `weft sdo`: its arguments. All that can be checked is, before the bus is opened. */
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/config.h>

#include "../command.h"
#include "spelling.h"

enum { MAX_TIME_MS = 3600000 };

struct arguments {
    const char *type;
    const char *eds;
    const char *input;
    const char *output;
    const char *nodes;
    const char *object;
    const char *sub;
    const char *value;
};

static bool choose_nodes(struct sdo_job *job, const char *text)
{
    bool chosen[WEFT_MAX_NODE_ID + 1] = {false};
    struct weft_error error;
    if (weft_node_ids_parse(text, chosen, &error) < 0)
        return reject("NODE must be like 5 or 2-5,9: %s", error.message);
    for (uint8_t id = 1; id <= WEFT_MAX_NODE_ID; id++)
        if (chosen[id])
            job->nodes[job->node_count++] = id;
    return true;
}

static int choose_value(struct sdo_job *job, const struct arguments *given)
{
    struct weft_sdo_request *request = &job->request;
    if (!request->type && job->client.dict)
        request->type = weft_dict_find(job->client.dict, request->index, request->sub)->type;
    const struct weft_type_info *type = weft_type_info(request->type);
    if (!given->value == !given->input)
        return fail_usage("a write needs either VALUE or --input");
    if (given->value && !type)
        return fail_usage("a write needs the object's type: add --type or --eds");
    uint8_t *data = NULL;
    struct weft_error error;
    int status = EXIT_DONE;
    if (!given->value)
        status = read_input_file(given->input, &data, &request->size);
    else if (weft_value_parse(request->type, given->value, &data, &request->size, &error) < 0)
        status = fail(EXIT_USAGE, "%s", error.message);
    request->data = data;
    if (status == EXIT_DONE && type && type->size && request->size != type->size)
        return fail(EXIT_USAGE, "%s has %zu bytes, but %s takes %u", given->input, request->size,
                    type->name, type->size);
    return status;
}

static const char *misuse(const struct sdo_job *job, const struct arguments *given)
{
    if (job->request.write ? given->output : given->input)
        return "--input is for a write, and --output for a read";
    if (job->request.write && (job->whole || job->poll_ms))
        return "a write is done once and to one entry; --all and --poll are for a read";
    if (job->whole && job->request.sub)
        return "--all reads a whole object, so leave the sub-index out";
    if (job->rounds && !job->poll_ms)
        return "--count needs --poll";
    if (given->output && (job->whole || job->poll_ms || job->node_count > 1))
        return "--output takes one value, of one node";
    if (given->output && job->json && !strcmp(given->output, "-"))
        return "standard output can take either the bytes or --json";
    return NULL;
}

static int perform(struct sdo_job *job, const struct arguments *given)
{
    struct weft_error error;
    if (given->eds && weft_dict_load(given->eds, &job->client.dict, &error) < 0)
        return fail(EXIT_USAGE, "%s", error.message);
    if (!choose_nodes(job, given->nodes) || !choose_object(job, given->object, given->sub) ||
        (given->type && !choose_type(job, given->type)))
        return EXIT_USAGE;
    const char *wrong = misuse(job, given);
    if (wrong)
        return fail_usage("%s", wrong);
    int status = job->request.write ? choose_value(job, given) : EXIT_DONE;
    if (status == EXIT_DONE && given->output)
        status = open_output_file(job->output, given->output);
    return status == EXIT_DONE ? run_transfers(job) : status;
}

/* The operand after OBJECT is its sub-index, unless it is the only one left for a VALUE. */
static bool take_operands(struct arguments *given, char **operands, bool write)
{
    if (!check_operands(operands,
                        write ? "BUS NODE OBJECT [SUB] [VALUE]" : "BUS NODE OBJECT [SUB]"))
        return false;
    operands++;
    given->nodes = *operands++;
    given->object = *operands++;
    if (operands[0] && (!write || given->input || operands[1]))
        given->sub = *operands++;
    given->value = *operands;
    return true;
}

static int run(char **arguments)
{
    struct arguments given = {0};
    struct output_file file = {0};
    struct sdo_job job = {.on_terminal = isatty(STDOUT_FILENO)};
    const struct command_option options[] = {
        {"type", .text = &given.type},
        {"eds", .text = &given.eds},
        {"all", .flag = &job.whole},
        {"poll", .number = &job.poll_ms, .least = 1, .most = MAX_TIME_MS},
        {"count", .number = &job.rounds, .least = 1, .most = UINT32_MAX},
        {"block", .flag = &job.request.block},
        {"timeout", .number = &job.client.timeout_ms, .least = 1, .most = MAX_TIME_MS},
        {"input", .text = &given.input},
        {"output", .text = &given.output},
        {"gateway", .text = &job.gateway},
        {"json", .flag = &job.json},
        {0}};
    if (!take_options(arguments, options))
        return EXIT_USAGE;
    job.request.write = arguments[0] && !strcmp(arguments[0], "write");
    if (!job.request.write && (!arguments[0] || strcmp(arguments[0], "read") != 0))
        return fail_usage("'read' or 'write' must come first");
    if (!take_operands(&given, arguments + 1, job.request.write))
        return EXIT_USAGE;
    job.bus = arguments[1];
    if (job.gateway && !parse_number("with --gateway, BUS is the network's number and", job.bus, 1,
                                     UINT16_MAX, &job.network))
        return EXIT_USAGE;
    job.moves_file = given.input || given.output;
    job.output = given.output ? &file : NULL;
    int status = perform(&job, &given);
    close_output_file(&file);
    weft_free(job.request.data);
    weft_dict_close(job.client.dict);
    return status;
}

const struct command sdo_command = {
    .name = "sdo",
    .summary = "Read or write an object of one node or several",
    .help = "Usage: weft sdo read  BUS NODES OBJECT [--all] [--poll MS] [OPTIONS]\n"
            "       weft sdo write BUS NODES OBJECT (VALUE | --input FILE) [OPTIONS]\n"
            "\n"
            "NODES is 5 or 2-5,9. OBJECT is a hex index and sub-index, such as 1018:01,\n"
            "1018.1, 0x1018 1 or 6041h, or with --eds a name. A terminal gets statuswords,\n"
            "COB-IDs and mappings decoded, and a pipe the value alone. Writing a VALUE needs\n"
            "--type or --eds.\n"
            "\n"
            "  --type T       b, i8 to i64, u8 to u64, x8 to x64 (in hex), r32, r64,\n"
            "                 vs (text), us (UTF-16 text), os or d (hex pairs), t or td\n"
            "                 ('DAYS MS'); or a name such as uint32, float or string\n"
            "  --eds FILE     Take the type, and names, from the node's EDS or DCF\n"
            "  --all          Read every entry of an array or record\n"
            "  --poll MS      Read again at this period, until Ctrl+C\n"
            "  --count N      End polling after this many rounds\n"
            "  --json         Print one JSON object per transfer\n"
            "  --gateway A    Go through a running master, at PORT, HOST:PORT or unix:PATH;\n"
            "                 BUS is then the network's number, from 1\n"
            "  --block        Use block transfer if the node can\n"
            "  --timeout MS   How long to wait for each answer (default: 1000)\n"
            "  --input FILE   Write the bytes of a file; - is standard input\n"
            "  --output FILE  Save the bytes; a failed read leaves the file as it was\n"
            "\n"
            "Example:\n"
            "  weft sdo read can0 5 1018 --all\n"
            "  weft sdo read can0 2-5 6041 --poll 200\n"
            "  weft sdo write can0 5 'Target position' -2000 --eds docs/examples/drive.eds\n",
    .run = run,
};
