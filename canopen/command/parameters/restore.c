/* `weft restore`: gives nodes the values of their DCFs, once every node has passed its check. */
#include "../output.h"
#include "differences.h"

struct restore {
    struct machine machine;
    bool save;
    bool dry_run;
    bool held;           /* A node has been restored, and is left pre-operational. */
    size_t left_to_user; /* Values that differ and may matter, of all nodes. */
};

static int report_check(struct member *member, void *arg)
{
    (void)arg;
    return *member->failure.message ? member_fail(member, member_json(member)) : EXIT_DONE;
}

/* The DCF's values that a node could take and is not given, with the reason. */
static json_t *passed_over(const struct member *member)
{
    json_t *list = need(json_array());
    for (size_t i = 0; i < member->node->parameter_count; i++) {
        const struct weft_parameter *parameter = &member->node->parameters[i];
        enum weft_parameter_use use = parameter->use;
        if (!parameter->entry->value.present || use <= WEFT_PARAMETER_READ_ONLY ||
            use == WEFT_PARAMETER_UNUSED)
            continue;
        json_t *json = entry_json(member->config.dict, parameter->entry);
        set_json(json, "reason", json_string(weft_parameter_use_name(use)));
        append_json(list, json);
    }
    return list;
}

static void print_plan(const struct member *member, const json_t *differences, const json_t *passed)
{
    for (size_t i = 0; i < json_array_size(passed); i++) {
        const json_t *entry = json_array_get(passed, i);
        print_entry(stdout, member->label, entry);
        printf("is passed over: %s\n", json_string_value(json_object_get(entry, "reason")));
    }
    print_differences(member->label, differences);
    size_t count = json_array_size(differences);
    printf("%s: %zu value%s would be changed\n", member->label, count, count == 1 ? "" : "s");
}

static int report_dry_run(struct member *member, void *arg)
{
    if (*member->failure.message)
        return report_check(member, arg);
    json_t *json = member_json(member);
    struct comparison found = compare_node(member);
    json_t *passed = passed_over(member);
    set_json(json, "status", json_string("ok"));
    set_json(json, "differences", found.differences);
    set_json(json, "ignored", found.ignored);
    set_json(json, "passed_over", passed);
    if (member->machine->json) {
        print_json(json);
    } else {
        print_plan(member, found.differences, passed);
        json_decref(json);
    }
    return EXIT_DONE;
}

static void print_changes(const struct member *member)
{
    for (size_t i = 0; i < json_array_size(member->changes); i++)
        printf("%s: %s\n", member->label,
               json_string_value(json_object_get(json_array_get(member->changes, i), "message")));
}

static int report(struct member *member, void *arg)
{
    struct restore *restore = arg;
    bool failed = *member->failure.message;
    json_t *json = member_json(member);
    set_json(json, "changed", json_incref(member->changes));
    set_json(json, "passed_over", passed_over(member));
    set_json(json, "saved", json_boolean(restore->save && !failed));
    set_json(json, "pre_operational", json_boolean(member->status.held));
    if (!restore->machine.json)
        print_changes(member);
    if (failed) {
        member_fail(member, json);
        return member->status.held ? fail(EXIT_FAILED,
                                          "%s may hold only a part of its DCF, and is "
                                          "pre-operational; restore it again before it runs",
                                          member->label)
                                   : EXIT_FAILED;
    }
    restore->held |= member->status.held;
    struct comparison left = compare_node(member);
    json_decref(left.differences);
    set_json(json, "ignored", left.ignored);
    size_t left_to_user = count_left_to_user(left.ignored);
    restore->left_to_user += left_to_user;
    set_json(json, "status", json_string(left_to_user ? "incomplete" : "ok"));
    if (restore->machine.json) {
        print_json(json);
        return EXIT_DONE;
    }
    tell_ignored(member->label, left.ignored);
    json_decref(json);
    size_t count = json_array_size(member->changes);
    printf("%s: %zu value%s changed, %s", member->label, count, count == 1 ? "" : "s",
           restore->save ? "and saved" : "not saved");
    if (left_to_user)
        printf("; %zu NOT restored", left_to_user);
    puts(member->status.held ? "; it is pre-operational" : "");
    return EXIT_DONE;
}

static int check_saving(const struct machine *machine)
{
    for (size_t i = 0; i < machine->count; i++)
        if (!weft_dict_find(machine->members[i].config.dict, WEFT_INDEX_STORE, 1))
            return fail(EXIT_USAGE, "--save needs 1010:01, which %s does not have%s",
                        machine->members[i].path,
                        machine->count > 1 ? "; choose the others with --nodes" : "");
    return EXIT_DONE;
}

/* A restore checks its node itself, so a round of checks is needed only to spare the others. */
static int perform(struct restore *restore)
{
    struct machine *machine = &restore->machine;
    int status = machine_load(machine, false);
    if (status == EXIT_DONE && restore->save)
        status = check_saving(machine);
    if (status == EXIT_DONE && (machine->count > 1 || restore->dry_run)) {
        status = machine_visit(machine, WEFT_VISIT_CHECK, "checking", report_check, NULL);
        if (status != EXIT_DONE && !restore->dry_run)
            notice("nothing has been written; --nodes chooses some of the nodes");
    }
    if (status != EXIT_DONE)
        return status;
    if (restore->dry_run)
        return machine_visit(machine, WEFT_VISIT_COMPARE, "comparing", report_dry_run, NULL);
    return machine_visit(machine, restore->save ? WEFT_VISIT_RESTORE_AND_SAVE : WEFT_VISIT_RESTORE,
                         "restoring", report, restore);
}

static int run(char **arguments)
{
    struct restore restore = {0};
    struct machine *machine = &restore.machine;
    const struct command_option options[] = {{"save", .flag = &restore.save},
                                             {"dry-run", .flag = &restore.dry_run},
                                             MACHINE_OPTIONS(machine),
                                             {0}};
    if (!take_options(arguments, options))
        return EXIT_USAGE;
    bool is_whole = arguments[0] && arguments[1] && !arguments[2] &&
                    (arguments[1][strspn(arguments[1], "0123456789")] ||
                     machine_is_meant(machine, arguments[1]));
    if (!check_operands(arguments, is_whole ? "NETWORK DIR" : "BUS NODE FILE"))
        return EXIT_USAGE;
    int status = is_whole ? machine_of_network(machine, arguments[0], arguments[1])
                          : machine_of_node(machine, arguments[0], arguments[1], arguments[2]);
    if (status == EXIT_DONE)
        status = perform(&restore);
    if (restore.held && machine->gateway)
        notice("to have the master boot and start a restored node, use "
               "'weft nmt NET NODE reset-comm --gateway %s'%s",
               machine->gateway,
               restore.save ? "" : "; without --save that undoes the changes to 1000 to 1FFF");
    machine_close(machine);
    if (status == EXIT_DONE && restore.left_to_user)
        return fail(EXIT_UNSURE,
                    "the restore is incomplete: %zu of the values that were passed over may be "
                    "needed; set them, or list them in a network file's `parameters: except`",
                    restore.left_to_user);
    return status;
}

const struct command restore_command = {
    .name = "restore",
    .summary = "Write the values of DCFs to a node, or to a whole machine",
    .help =
        "Usage: weft restore BUS NODE FILE.dcf [--save] [--dry-run] [OPTIONS]\n"
        "       weft restore NETWORK DIR [--save] [--dry-run] [OPTIONS]\n"
        "\n"
        "Writes each parameter that differs, calibration included, and reads it back.\n"
        "The DCF may be of another node-ID. Another product, or a drive that is enabled,\n"
        "is refused before any write. A node that is written to is left pre-operational.\n"
        "It exits with 3 if it passes over a preset or a maybe-setpoint that differs.\n"
        "\n"
        "  --save             Then tell the node to keep its values (1010:01)\n"
        "  --dry-run          Only list what would be changed or passed over\n" MACHINE_HELP "\n"
        "Example:\n"
        "  weft restore can0 7 axis.dcf --save\n"
        "  weft restore machine.yml backup --nodes 7 --save --gateway 60000\n",
    .run = run,
};
