/* `weft diff`: compares parameters. As with diff(1), 1 means a difference and 2 any trouble. */
#include "../output.h"
#include "differences.h"

enum { EXIT_DIFFERENT = 1, EXIT_TROUBLE = 2 };

/* Takes the references. */
static int conclude(bool as_json, const char *label, json_t *json, struct comparison found)
{
    bool same = json_array_size(found.differences) == 0;
    set_json(json, "status", json_string(same ? "same" : "different"));
    set_json(json, "differences", found.differences);
    set_json(json, "ignored", found.ignored);
    if (as_json) {
        print_json(json);
    } else {
        tell_ignored(label, found.ignored);
        print_differences(label, found.differences);
        json_decref(json);
    }
    return same ? EXIT_DONE : EXIT_DIFFERENT;
}

static int report(struct member *member, void *arg)
{
    bool *differs = arg;
    if (*member->failure.message)
        return member_fail(member, member_json(member));
    *differs |= conclude(member->machine->json, member->label, member_json(member),
                         compare_node(member)) == EXIT_DIFFERENT;
    return EXIT_DONE;
}

static int compare_nodes(struct machine *machine)
{
    bool differs = false;
    if (machine_load(machine, true) != EXIT_DONE ||
        machine_visit(machine, WEFT_VISIT_COMPARE, "comparing", report, &differs) != EXIT_DONE)
        return EXIT_TROUBLE;
    return differs ? EXIT_DIFFERENT : EXIT_DONE;
}

/* Both files are taken for one node, so COB-IDs that follow the node-ID are no difference. */
static int compare_files(const struct machine *machine, char **paths)
{
    struct weft_dict *dicts[2] = {NULL};
    struct weft_plan *plans[2] = {NULL};
    struct weft_error error;
    uint8_t id = 1;
    int result = 0;
    for (size_t i = 2; !result && i-- > 0;) {
        result = weft_dict_load(paths[i], &dicts[i], &error);
        uint8_t own_id = result ? 0 : weft_dict_info(dicts[i])->node_id;
        id = own_id && own_id <= WEFT_MAX_NODE_ID ? own_id : id;
    }
    for (size_t i = 0; !result && i < 2; i++)
        result = weft_plan_open_verbatim(&(struct weft_node_config){.id = id, .dict = dicts[i]},
                                         &plans[i], &error);
    int status =
        result
            ? fail(EXIT_TROUBLE, "%s", error.message)
            : conclude(machine->json, NULL, need(json_object()),
                       compare_plans(weft_plan_node(plans[0], id), weft_plan_node(plans[1], id)));
    for (size_t i = 0; i < 2; i++) {
        weft_plan_close(plans[i]);
        weft_dict_close(dicts[i]);
    }
    return status;
}

static int run(char **arguments)
{
    struct machine machine = {0};
    const struct command_option options[] = {MACHINE_OPTIONS(&machine), {0}};
    if (!take_options(arguments, options))
        return EXIT_USAGE;
    bool has_node = arguments[0] && arguments[1] && arguments[2];
    if (!check_operands(arguments, has_node ? "BUS NODE FILE" : "FILE FILE"))
        return EXIT_USAGE;
    if (!has_node && !machine_is_meant(&machine, arguments[1]))
        return compare_files(&machine, arguments);
    int status = has_node ? machine_of_node(&machine, arguments[0], arguments[1], arguments[2])
                          : machine_of_network(&machine, arguments[0], arguments[1]);
    if (status == EXIT_DONE)
        status = compare_nodes(&machine);
    machine_close(&machine);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare the parameters of a node, a machine or a file with a file",
    .help = "Usage: weft diff BUS NODE FILE [OPTIONS]\n"
            "       weft diff FILE FILE [--json]\n"
            "       weft diff NETWORK DIR [OPTIONS]\n"
            "\n"
            "Compares what 'weft restore' would write, and the vendor and product. An EDS\n"
            "stands for a device from the factory. It exits with 0 if all is the same, 1 if\n"
            "not, and 2 if it could not tell.\n"
            "\n" MACHINE_HELP "\n"
            "Example:\n"
            "  weft diff can0 5 axis.dcf\n"
            "  weft diff machine.yml backup --gateway 60000\n",
    .run = run,
};
