/* `weft backup`: reads nodes into DCFs. No file is replaced by one that lacks a value of it. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <weft/alloc.h>
#include <weft/dcf.h>

#include "../file.h"
#include "../output.h"
#include "machine.h"

struct backup {
    struct weft_write *values;
    size_t count;
    json_t *unreadable;
    json_t *passed_over;
    json_t *named;             /* Those of the unreadable that get a line of text. */
    size_t withheld;           /* Parameters that the node may hold, and that get no value. */
    struct weft_dict *earlier; /* The file that is to be replaced, or NULL. */
    size_t lost;               /* Its values of parameters that get none now. */
};

/* The DCF as text that the caller frees, or NULL. */
static char *format_dcf(const struct weft_dict *dict, const struct weft_dcf_options *options,
                        size_t *size, struct weft_error *error)
{
    char *text = NULL;
    FILE *stream = need(open_memstream(&text, size));
    int result = weft_dcf_write(dict, options, stream, error);
    need(fclose(stream) == 0 ? text : NULL);
    if (result == 0)
        return text;
    free(text);
    return NULL;
}

/* A text with a line break, for one, does not. It must not cost the backup of all else. */
static bool fits_a_dcf(const struct weft_entry *entry, const struct weft_write *value)
{
    if (entry->size && entry->type != WEFT_BOOL)
        return true;
    struct weft_entry alone = {.index = WEFT_INDEX_MANUFACTURER, .type = entry->type, .name = ""};
    struct weft_write write = {alone.index, 0, value->data, value->size};
    struct weft_dict *dict;
    weft_dict_open(&alone, 1, &dict, NULL);
    size_t size;
    char *text = format_dcf(
        need(dict), &(struct weft_dcf_options){.values = &write, .value_count = 1}, &size, NULL);
    bool fits = text != NULL;
    free(text);
    weft_dict_close(dict);
    return fits;
}

/* A vendor's setpoints and commands are known only by their names, which could mislead. */
static bool is_left_out_by_name(const struct weft_parameter *parameter)
{
    return parameter->entry->index >= WEFT_INDEX_MANUFACTURER &&
           parameter->entry->index < WEFT_INDEX_PROFILE &&
           parameter->use != WEFT_PARAMETER_READ_ONLY;
}

/* The EDS itself says that it cannot be read, and it is no setting that a restore would miss. */
static bool is_never_read(const struct weft_parameter *parameter)
{
    return parameter->entry->access == WEFT_WO || (parameter->use == WEFT_PARAMETER_READ_ONLY &&
                                                   parameter->entry->flags & WEFT_REFUSE_SCAN);
}

/* Which PDOs the node uses is not known here, so those that its file does not use count too. */
static bool is_setting(const struct weft_parameter *parameter)
{
    enum weft_parameter_use use = parameter->use;
    return use != WEFT_PARAMETER_IDENTITY && use != WEFT_PARAMETER_READ_ONLY &&
           use != WEFT_PARAMETER_COMMAND && use != WEFT_PARAMETER_LIVE &&
           use != WEFT_PARAMETER_REFUSED && use != WEFT_PARAMETER_EXCEPTED;
}

/*
 * Many an EDS lists entries that the firmware lacks, or that it has only for writing. For one
 * without a value, python-canopen answers "resource not available".
 */
static bool holds_nothing(weft_abort abort)
{
    return abort == WEFT_ABORT_NO_OBJECT || abort == WEFT_ABORT_NO_SUB ||
           abort == WEFT_ABORT_WRITE_ONLY || abort == WEFT_ABORT_NO_DATA ||
           abort == WEFT_ABORT_NO_CHANNEL;
}

static void count_loss(struct backup *backup, const struct weft_parameter *parameter,
                       weft_abort abort)
{
    const struct weft_entry *entry = parameter->entry;
    if (!is_setting(parameter) || entry->access == WEFT_WO)
        return;
    const struct weft_entry *earlier =
        backup->earlier ? weft_dict_find(backup->earlier, entry->index, entry->sub) : NULL;
    backup->lost += earlier && earlier->value.present;
    backup->withheld += !holds_nothing(abort) && !(entry->flags & WEFT_REFUSE_SCAN);
}

/* Loading a pipe would wait for a writer. */
static struct weft_dict *load_earlier(const char *path)
{
    struct stat existing;
    struct weft_dict *dict = NULL;
    if (strcmp(path, "-") != 0 && stat(path, &existing) == 0 && S_ISREG(existing.st_mode))
        weft_dict_load(path, &dict, NULL);
    return dict;
}

static void collect(const struct member *member, struct backup *backup)
{
    const struct weft_reading *readings = weft_visit_readings(member->visit);
    for (size_t i = 0; i < member->node->parameter_count; i++) {
        const struct weft_entry *entry = member->node->parameters[i].entry;
        const char *trouble = readings[i].trouble;
        if (readings[i].value.data && !fits_a_dcf(entry, &readings[i].value))
            trouble = "a DCF cannot hold its value";
        if (trouble) {
            json_t *json = entry_json(member->config.dict, entry);
            set_json(json, "reason", json_text(trouble));
            if (readings[i].abort)
                set_json(json, "abort", json_integer(readings[i].abort));
            if (!is_never_read(&member->node->parameters[i]))
                append_json(backup->named, json_incref(json));
            append_json(backup->unreadable, json);
            count_loss(backup, &member->node->parameters[i], readings[i].abort);
        } else if (readings[i].value.data) {
            backup->values[backup->count++] = readings[i].value;
        } else if (is_left_out_by_name(&member->node->parameters[i])) {
            json_t *json = entry_json(member->config.dict, entry);
            set_json(json, "reason", json_string("it is named like a setpoint or a command"));
            append_json(backup->passed_over, json);
        }
    }
}

static bool write_dcf(struct member *member, const struct backup *backup)
{
    uint32_t bit_rate = weft_core_bit_rate(member->way->core);
    struct weft_dcf_options options = {
        .node_id = member->config.id,
        .bit_rate = bit_rate % 1000 ? 0 : bit_rate,
        .node_name = member->config.name,
        .values = backup->values,
        .value_count = backup->count,
        .only_values = true,
    };
    size_t size;
    char *text = format_dcf(member->config.dict, &options, &size, &member->failure);
    struct output_file file = {0};
    bool written = text && open_output_file(&file, member->path) == EXIT_DONE &&
                   commit_output_file(&file, text, size) == EXIT_DONE;
    close_output_file(&file);
    if (text && !written)
        weft_error_set(&member->failure, "its backup could not be written");
    free(text);
    return written;
}

static void print_left_out(FILE *stream, const struct member *member, const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        print_entry(stream, member->label, entry);
        fprintf(stream, "is left out: %s\n", json_string_value(json_object_get(entry, "reason")));
    }
}

static void print_result(const struct member *member, const struct backup *backup)
{
    FILE *stream = strcmp(member->path, "-") != 0 ? stdout : stderr;
    size_t missing = json_array_size(backup->unreadable);
    print_left_out(stream, member, backup->passed_over);
    print_left_out(stream, member, backup->named);
    char *path = safe_text(member->path);
    fprintf(stream, "%s: %zu values are in %s", member->label, backup->count, path);
    weft_free(path);
    if (missing)
        fprintf(stream, "; %zu could not be read", missing);
    fputc('\n', stream);
}

/* The earlier file stays, and the member's becomes one beside it. */
static void step_aside(struct member *member, size_t lost)
{
    char *path;
    need(asprintf(&path, "%s.new", member->path) < 0 ? NULL : path);
    weft_error_set(&member->failure,
                   "%zu of the values in %s could not be read now, so that file is kept; try "
                   "again, or rename %s if they are not needed",
                   lost, member->path, path);
    free(member->path);
    member->path = path;
}

static int report(struct member *member, void *arg)
{
    (void)arg;
    if (*member->failure.message)
        return member_fail(member, member_json(member));
    struct backup backup = {
        .values = need(weft_alloc((member->node->parameter_count + 1) * sizeof *backup.values)),
        .unreadable = need(json_array()),
        .passed_over = need(json_array()),
        .named = need(json_array()),
        .earlier = load_earlier(member->path)};
    collect(member, &backup);
    weft_dict_close(backup.earlier);
    if (backup.lost)
        step_aside(member, backup.lost);
    else if (backup.withheld)
        weft_error_set(&member->failure,
                       "the backup lacks %zu of its parameters; try again, correct its EDS, or "
                       "list them in a network file's `parameters: except`",
                       backup.withheld);
    bool written = write_dcf(member, &backup);
    weft_free(backup.values);
    json_t *json = member_json(member);
    set_json(json, "unreadable", backup.unreadable);
    set_json(json, "passed_over", backup.passed_over);
    if (written && !member->machine->json)
        print_result(member, &backup);
    json_decref(backup.named);
    if (written) {
        set_json(json, "status", json_string(*member->failure.message ? "incomplete" : "ok"));
        set_json(json, "values", json_integer((json_int_t)backup.count));
    }
    if (*member->failure.message)
        return member_fail(member, json);
    if (member->machine->json)
        print_json(json);
    else
        json_decref(json);
    return EXIT_DONE;
}

/* Finds out before the nodes are read. Opening a pipe for that would end its reader's input. */
static int check_output(const char *path)
{
    struct stat existing;
    struct output_file file = {0};
    if (stat(path, &existing) == 0 && S_ISFIFO(existing.st_mode))
        return EXIT_DONE;
    int status = open_output_file(&file, path);
    close_output_file(&file);
    return status;
}

/* A backup without the modules' parameters would be found wanting only when it is needed. */
static int check_modules(const struct member *member)
{
    const struct weft_dict_info *info = weft_dict_info(member->config.dict);
    if (!info->module_types || info->modules)
        return EXIT_DONE;
    return fail(EXIT_USAGE, "%s: name its modules with %s for none", member->label,
                member->machine->config ? "the key `modules`, or `modules: []`"
                                        : "--modules, or --modules ''");
}

static int prepare(struct machine *machine, char **operands, const char *eds, const char *output)
{
    bool is_whole = !eds && !(operands[0] && operands[1]);
    if (!check_operands(operands, is_whole ? "NETWORK" : "BUS NODE"))
        return EXIT_USAGE;
    if (!output || (!is_whole && !eds))
        return fail_usage("%s is missing", output ? "--eds" : "--output");
    if (is_whole && machine->modules)
        return fail_usage("--modules is for one node; a network file has the key `modules`");
    if (!strcmp(output, "-") && (is_whole || machine->json))
        return fail_usage("--output - is for one node, without --json");
    int status = is_whole ? machine_of_network(machine, operands[0], output)
                          : machine_of_node(machine, operands[0], operands[1], output);
    if (status == EXIT_DONE && is_whole && mkdir(output, 0777) != 0 && errno != EEXIST)
        return fail(EXIT_USAGE, "cannot make the folder %s: %s", output, strerror(errno));
    for (size_t i = 0; status == EXIT_DONE && i < machine->count; i++) {
        status = member_plan(&machine->members[i], eds);
        if (status == EXIT_DONE)
            status = check_modules(&machine->members[i]);
        if (status == EXIT_DONE)
            status = check_output(machine->members[i].path);
    }
    return status;
}

static int run(char **arguments)
{
    struct machine machine = {0};
    const char *eds = NULL;
    const char *output = NULL;
    const struct command_option options[] = {{"eds", .text = &eds},
                                             {"modules", .text = &machine.modules},
                                             {"output", .text = &output},
                                             MACHINE_OPTIONS(&machine),
                                             {0}};
    int status =
        take_options(arguments, options) ? prepare(&machine, arguments, eds, output) : EXIT_USAGE;
    if (status == EXIT_DONE)
        status = machine_visit(&machine, WEFT_VISIT_BACK_UP, "reading", report, NULL);
    machine_close(&machine);
    return status;
}

const struct command backup_command = {
    .name = "backup",
    .summary = "Read the values of a node, or of a whole machine, into DCFs",
    .help = "Usage: weft backup BUS NODE --eds FILE --output FILE.dcf [OPTIONS]\n"
            "       weft backup NETWORK --output DIR [OPTIONS]\n"
            "\n"
            "Reads what the node's EDS describes, and changes nothing. Entries that cannot be\n"
            "read are listed and get no value. If a parameter is among them it exits with 1,\n"
            "and an earlier file that has its value is kept: the new one is then PATH.new.\n"
            "\n"
            "  --eds FILE         The node's EDS, or an earlier DCF\n"
            "  --modules LIST     The module in each slot, by number or name: 1,1,DO-8\n"
            "  --output PATH      The DCF, or the folder for a DCF of each node\n" MACHINE_HELP "\n"
            "Example:\n"
            "  weft backup can0 5 --eds docs/examples/drive.eds --output axis.dcf\n"
            "  weft backup machine.yml --output backup --gateway 60000\n",
    .run = run,
};
