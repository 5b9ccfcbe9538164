/* Which nodes a command is about, their files, and how each is named in its output. */
#include "machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weft/alloc.h>

#include "../file.h"
#include "../output.h"
#include "../service.h"
#include "../session.h"

WEFT_PRINTF(1, 2) static char *text_of(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return need(length < 0 ? NULL : text);
}

static struct member *add_member(struct machine *machine, struct way *way,
                                 struct weft_node_config config)
{
    struct member *member = &machine->members[machine->count++];
    *member = (struct member){.machine = machine, .way = way, .config = config};
    char *label = text_of("%s%snode %u", way->name ? way->name : "",
                          way->name && *way->name ? " " : "", config.id);
    member->label = safe_text(label);
    free(label);
    if (config.dict)
        weft_dict_retain(config.dict);
    if (machine->timeout_ms)
        member->config.sdo_timeout_ms = machine->timeout_ms;
    return member;
}

bool machine_is_meant(const struct machine *machine, const char *second)
{
    struct stat status;
    return machine->bus || machine->gateway || machine->nodes ||
           (stat(second, &status) == 0 && S_ISDIR(status.st_mode));
}

int machine_of_node(struct machine *machine, const char *bus, const char *node, const char *path)
{
    if (machine->bus || machine->nodes)
        return fail_usage("--bus and --nodes are for a network file");
    struct way *way = machine->ways = need(weft_alloc(sizeof *way));
    *way = (struct way){.address = bus, .bit_rate = 1000 * machine->kbit_rate};
    uint32_t id;
    if (!parse_number("NODE", node, 1, WEFT_MAX_NODE_ID, &id) ||
        (machine->gateway && !parse_number("with --gateway, BUS is the network's number, and", bus,
                                           1, UINT16_MAX, &way->network)))
        return EXIT_USAGE;
    machine->members = need(weft_alloc(sizeof *machine->members));
    add_member(machine, way, (struct weft_node_config){.id = (uint8_t)id})->path =
        text_of("%s", path);
    return EXIT_DONE;
}

static void add_bus(struct machine *machine, size_t number, const bool *chosen, const char *folder)
{
    const struct weft_bus_config *bus = &machine->config->buses[number];
    bool has_several = machine->config->bus_count > 1;
    struct way *way = &machine->ways[number];
    *way = (struct way){
        .name = bus->name ? bus->name : "",
        .address = machine->bus ? machine->bus : bus->address,
        .bit_rate = machine->kbit_rate ? 1000 * machine->kbit_rate : bus->master.bit_rate,
        .network = (uint32_t)number + 1,
        .config = bus,
    };
    for (size_t i = 0; i < bus->node_count; i++) {
        struct weft_node_config config = bus->nodes[i];
        if (machine->nodes && !chosen[config.id])
            continue;
        if (!config.sdo_timeout_ms)
            config.sdo_timeout_ms = bus->master.sdo_timeout_ms;
        add_member(machine, way, config)->path =
            text_of("%s/%s%snode-%u.dcf", folder, has_several ? way->name : "",
                    has_several ? "-" : "", config.id);
    }
}

static int check_choice(const struct machine *machine, bool *chosen, const char *network)
{
    for (size_t i = 0; i < machine->count; i++)
        chosen[machine->members[i].config.id] = false;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        if (chosen[id])
            return fail(EXIT_USAGE, "--nodes: %s has no node %u", network, id);
    return machine->count ? EXIT_DONE : fail(EXIT_USAGE, "%s has no nodes", network);
}

int machine_of_network(struct machine *machine, const char *network, const char *folder)
{
    struct weft_error error;
    bool chosen[WEFT_MAX_NODE_ID + 1] = {false};
    if (machine->bus && machine->gateway)
        return fail_usage("give either --bus or --gateway");
    if (!*folder)
        return fail_usage("DIR is empty");
    if (machine->nodes && weft_node_ids_parse(machine->nodes, chosen, &error) < 0)
        return fail_usage("--nodes: %s", error.message);
    if (weft_config_load(network, &machine->config, &error) < 0)
        return fail(EXIT_USAGE, "%s", error.message);
    const struct weft_config *config = machine->config;
    if (!machine->gateway && check_interfaces(config, machine->bus, ", or --gateway") != EXIT_DONE)
        return EXIT_USAGE;
    size_t most = 1;
    for (size_t i = 0; i < config->bus_count; i++)
        most += config->buses[i].node_count;
    machine->ways = need(weft_alloc(config->bus_count * sizeof *machine->ways));
    machine->members = need(weft_alloc(most * sizeof *machine->members));
    for (size_t i = 0; i < config->bus_count; i++)
        add_bus(machine, i, chosen, folder);
    return check_choice(machine, chosen, network);
}

int member_plan(struct member *member, const char *path)
{
    struct weft_error error;
    if (path)
        weft_dict_close(member->config.dict);
    if ((path && load_dict(path, member->machine->modules, &member->config.dict, &error) < 0) ||
        weft_plan_open_verbatim(&member->config, &member->plan, &error) < 0)
        return fail(EXIT_USAGE, "%s", error.message);
    warn_of_modules(member->config.dict);
    member->node = weft_plan_node(member->plan, member->config.id);
    return EXIT_DONE;
}

static bool has_values(const struct weft_node_plan *node)
{
    for (size_t i = 0; i < node->parameter_count; i++)
        if (node->parameters[i].entry->value.present)
            return true;
    return false;
}

int machine_load(struct machine *machine, bool takes_eds)
{
    for (struct member *member = machine->members; member < machine->members + machine->count;
         member++) {
        if (machine->config && access(member->path, F_OK) != 0)
            return fail(EXIT_USAGE, "%s: there is no %s; choose the others with --nodes",
                        member->label, member->path);
        if (member_plan(member, member->path) != EXIT_DONE)
            return EXIT_USAGE;
        bool is_dcf = weft_dict_info(member->config.dict)->commissioned;
        if (is_dcf ? !has_values(member->node) : !takes_eds)
            return fail(EXIT_USAGE, "%s %s; 'weft backup' makes a DCF of a node", member->path,
                        is_dcf ? "has no ParameterValue" : "is no DCF");
        if (machine->gateway && member_yield_to_master(member) != EXIT_DONE)
            return EXIT_USAGE;
    }
    return EXIT_DONE;
}

json_t *member_json(const struct member *member)
{
    const struct way *way = member->way;
    return need(json_pack("{so si so}", "bus", json_text(way->name ? way->name : way->address),
                          "node", member->config.id, "file", json_text(member->path)));
}

json_t *entry_json(const struct weft_dict *dict, const struct weft_entry *entry)
{
    const struct weft_dict_object *object = weft_dict_find_object(dict, entry->index);
    bool is_member = object->entry_count > 1 && *object->name;
    char *name =
        text_of("%s%s%s", is_member ? object->name : "", is_member ? "." : "", entry->name);
    json_t *json =
        json_pack("{so so}", "object", json_sprintf("%04X:%02X", entry->index, entry->sub), "name",
                  json_text(name));
    free(name);
    return need(json);
}

void print_entry(FILE *stream, const char *label, const json_t *entry)
{
    fprintf(stream, "%s%s%s (%s) ", label ? label : "", label ? ": " : "",
            json_string_value(json_object_get(entry, "object")),
            json_string_value(json_object_get(entry, "name")));
}

int member_fail(const struct member *member, json_t *json)
{
    if (!json_object_get(json, "status"))
        set_json(json, "status", json_string("failed"));
    set_json(json, "message", json_text(member->failure.message));
    if (member->machine->json)
        print_json(json);
    else
        json_decref(json);
    return fail(EXIT_FAILED, "%s: %s", member->label, member->failure.message);
}

void machine_close(struct machine *machine)
{
    if (machine->connected)
        session_close();
    for (struct member *member = machine->members; member < machine->members + machine->count;
         member++) {
        weft_plan_close(member->plan);
        weft_dict_close(member->config.dict);
        weft_free(member->excepted);
        weft_free(member->label);
        free(member->path);
    }
    for (size_t i = 0; machine->config && machine->ways && i < machine->config->bus_count; i++)
        weft_plan_close(machine->ways[i].plan);
    weft_free(machine->members);
    weft_free(machine->ways);
    weft_config_close(machine->config);
}
