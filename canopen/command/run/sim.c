/* `weft sim`: simulated devices on real buses, for any master. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <weft/bus.h>
#include <weft/simulation.h>

#include "../command.h"
#include "../file.h"
#include "../spool.h"
#include "events.h"

enum { SPARE_SERIAL_NUMBERS = 9000 }; /* Plus the node-ID that a spare stands in for. */

/* One bus and its devices, in the order of its configuration. */
struct line {
    const struct weft_bus_config *config;
    const char *address;
    bool link_troubled; /* The last state was not "up". Used on the bus's strand. */
    struct weft_bus *bus;
    struct weft_sim *devices[WEFT_MAX_NODE_ID];
};

struct sim {
    struct service service;
    const char *address; /* Replaces that of the only bus. */
    const char *store;
    const char *nodes;
    const char *behaviour;
    bool spares[WEFT_MAX_NODE_ID + 1]; /* By the node-ID whose place each takes. */
    uint32_t shards;
    bool factory;
    const struct weft_config *config;

    struct events *log; /* Folds the library's warnings. */
    struct weft_worker *worker;
    struct line *lines;
};

static int make_folder(const char *path, struct weft_error *error)
{
    struct stat status;
    if (mkdir(path, 0777) && errno != EEXIST)
        return WEFT_FAIL(error, -EINVAL, "--store: cannot make the folder %s: %s", path,
                         strerror(errno));
    if (stat(path, &status) || !S_ISDIR(status.st_mode))
        return WEFT_FAIL(error, -EINVAL, "--store: %s is not a folder", path);
    return 0;
}

static int open_device(struct sim *sim, struct line *line, size_t number, struct weft_error *error)
{
    struct weft_sim_options options = weft_sim_options_of(&line->config->nodes[number]);
    uint8_t id = options.id;
    bool is_spare = id != WEFT_UNCONFIGURED && sim->spares[id];
    options.id = is_spare ? WEFT_UNCONFIGURED : id;
    options.serial_number = is_spare ? SPARE_SERIAL_NUMBERS + id : 0;
    options.from_factory = sim->factory || is_spare;
    options.no_behaviour |= sim->behaviour && strcmp(sim->behaviour, "none") == 0;
    char path[2 * PATH_MAX];
    if (sim->store) {
        bool has_several = sim->config->bus_count > 1;
        snprintf(path, sizeof path, "%s/%s%s%s-%u.store", sim->store,
                 has_several ? line->config->name : "", has_several ? "-" : "",
                 is_spare ? "spare" : "node", id);
        options.store_path = path;
        options.worker = sim->worker;
    }
    return weft_sim_open(weft_bus_core(line->bus, id), &options, &line->devices[number], error);
}

static void on_link(void *arg, enum weft_can_state state)
{
    struct line *line = arg;
    if (line->link_troubled || state != WEFT_CAN_UP)
        weft_log(WEFT_LOG_WARNING, "%s is %s", line->address, weft_can_state_name(state));
    line->link_troubled = state != WEFT_CAN_UP;
}

static int open_line(struct sim *sim, struct line *line, struct weft_error *error)
{
    struct weft_bus_options options = {
        .address = line->address,
        .shards = sim->shards ? sim->shards : line->config->shards,
        .wait_for_link = sim->service.wait_for_link,
        .max_rx_delay_us = sim->config->max_rx_delay_us,
        .on_state = on_link,
        .arg = line,
        .bit_rate = line->config->master.bit_rate,
    };
    int result = weft_bus_open(sim->service.loop, &options, &line->bus, error);
    for (size_t i = 0; !result && i < line->config->node_count; i++)
        result = open_device(sim, line, i, error);
    return result;
}

static struct weft_sim *find_device(void *arg, size_t bus, uint8_t node_id)
{
    const struct line *line = &((struct sim *)arg)->lines[bus];
    for (size_t i = 0; i < line->config->node_count; i++)
        if (line->config->nodes[i].id == node_id)
            return line->devices[i];
    return NULL;
}

static int share_lines(struct sim *sim)
{
    size_t count = sim->config->bus_count;
    struct weft_socketcand_bus *shared = need(reallocarray(NULL, count, sizeof *shared));
    for (size_t i = 0; i < count; i++)
        shared[i] = (struct weft_socketcand_bus){sim->lines[i].config->name, sim->lines[i].address};
    int status = service_share(&sim->service, shared, count);
    free(shared);
    return status;
}

static int open_lines(struct sim *sim)
{
    size_t count = sim->config->bus_count;
    struct weft_error error;
    int result = sim->store ? make_folder(sim->store, &error) : 0;
    if (!result && sim->store)
        result = weft_worker_open(&sim->worker, &error);
    for (size_t i = 0; !result && i < count; i++)
        result = open_line(sim, &sim->lines[i], &error);
    if (result)
        return fail_to_open(result, &error);
    int status = share_lines(sim);
    struct weft_gateway_options gateway = {
        .master_count = count, .find_sim = find_device, .arg = sim};
    return status ? status : service_open_gateway(&sim->service, gateway);
}

static int operate(struct sim *sim)
{
    size_t buses = sim->config->bus_count;
    size_t devices = 0;
    for (const struct line *line = sim->lines; line < sim->lines + buses; line++) {
        for (size_t i = 0; i < line->config->node_count; i++, devices++)
            weft_sim_power(line->devices[i], true);
    }
    if (sim->service.gateway)
        notice("gateway listens on %s", weft_gateway_address(sim->service.gateway));
    if (sim->service.socketcand)
        notice("socketcand listens on %s", weft_socketcand_address(sim->service.socketcand));
    if (sim->service.socketcand && buses == 1)
        notice("socketcand calls the bus '%s'", sim->lines->config->name);
    if (buses == 1)
        notice("simulating %zu device%s on %s", devices, devices == 1 ? "" : "s",
               sim->lines->address);
    else
        notice("simulating %zu device%s on %zu buses", devices, devices == 1 ? "" : "s", buses);
    service_wait(&sim->service, WEFT_NEVER);
    return EXIT_DONE;
}

static void close_lines(struct sim *sim)
{
    struct line *end = sim->lines + sim->config->bus_count;
    weft_gateway_close(sim->service.gateway);
    for (struct line *line = sim->lines; line < end; line++)
        for (size_t i = 0; i < line->config->node_count; i++)
            weft_sim_close(line->devices[i]);
    weft_worker_close(sim->worker);
    for (struct line *line = sim->lines; line < end; line++)
        weft_bus_close(line->bus);
}

static int check_spares(const struct sim *sim, const struct weft_config *config)
{
    bool known[WEFT_UNCONFIGURED + 1] = {false};
    for (size_t bus = 0; bus < config->bus_count; bus++)
        for (size_t i = 0; i < config->buses[bus].node_count; i++)
            known[config->buses[bus].nodes[i].id] = true;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        if (sim->spares[id] && !known[id])
            return fail_usage("--spare: node %u is not among those that are simulated", id);
    return EXIT_DONE;
}

static int simulate(struct sim *sim, const struct weft_config *config)
{
    static const struct weft_config no_buses;
    if (check_spares(sim, config))
        return EXIT_USAGE;
    struct events_options log = {.service = &sim->service, .config = &no_buses};
    sim->config = config;
    sim->lines = need(calloc(config->bus_count, sizeof *sim->lines));
    spool_open(service_stop, &sim->service);
    int status = service_open(&sim->service);
    for (size_t i = 0; i < config->bus_count; i++) {
        const struct weft_bus_config *bus = &config->buses[i];
        sim->lines[i] = (struct line){bus, .address = sim->address ? sim->address : bus->address};
        if (!status)
            status = service_probe(&sim->service, sim->lines[i].address);
    }
    if (!status)
        status = events_open(&log, &sim->log);
    if (!status)
        status = open_lines(sim);
    if (!status)
        status = operate(sim);
    close_lines(sim);
    service_close(&sim->service);
    events_close(sim->log);
    free(sim->lines);
    return spool_close(status);
}

static int simulate_network(struct sim *sim, const char *path)
{
    if (sim->nodes)
        return fail_usage("FILE is missing");
    struct weft_config *config;
    struct weft_error error;
    if (weft_config_load(path, &config, &error))
        return fail(EXIT_USAGE, "%s", error.message);
    sim->factory = true;
    int status = check_interfaces(config, sim->address, "");
    if (!status)
        status = simulate(sim, config);
    weft_config_close(config);
    return status;
}

static int choose_nodes(const char *text, struct weft_dict *dict, struct weft_node_config *nodes,
                        size_t *count)
{
    bool chosen[WEFT_MAX_NODE_ID + 1] = {false};
    struct weft_error error;
    uint8_t only =
        text ? (strcmp(text, "255") ? 0 : WEFT_UNCONFIGURED) : weft_dict_info(dict)->node_id;
    if (only)
        nodes[(*count)++] = (struct weft_node_config){.id = only, .dict = dict};
    else if (!text)
        return fail_usage("say which node-IDs to make, as in --nodes 2-5");
    else if (weft_node_ids_parse(text, chosen, &error))
        return fail_usage("--nodes: %s", error.message);
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        if (chosen[id])
            nodes[(*count)++] = (struct weft_node_config){.id = (uint8_t)id, .dict = dict};
    return EXIT_DONE;
}

static int simulate_file(struct sim *sim, const char *address, const char *path)
{
    if (sim->address)
        return fail_usage("--bus is for a network file, and %s is the bus here", address);
    struct weft_dict *dict;
    struct weft_error error;
    if (weft_dict_load(path, &dict, &error))
        return fail(EXIT_USAGE, "%s", error.message);
    warn_of_modules(dict);
    struct weft_node_config nodes[WEFT_MAX_NODE_ID];
    struct weft_can_address parts = weft_can_address(address);
    struct weft_bus_config bus = {parts.bus, address, .nodes = nodes};
    int status = choose_nodes(sim->nodes, dict, nodes, &bus.node_count);
    if (!status)
        status = simulate(sim, &(struct weft_config){&bus, .bus_count = 1});
    weft_dict_close(dict);
    return status;
}

static int run(char **arguments)
{
    struct sim sim = {0};
    const char *spares = NULL;
    struct weft_error error;
    const struct command_option options[] = {
        {"nodes", .text = &sim.nodes},
        {"spare", .text = &spares},
        {"bus", .text = &sim.address},
        {"factory", .flag = &sim.factory},
        {"behaviour", .text = &sim.behaviour},
        {"store", .text = &sim.store},
        {"shards", .number = &sim.shards, .least = 1, .most = WEFT_MAX_SHARDS},
        SERVICE_OPTIONS(&sim.service),
        {0},
    };
    if (!take_options(arguments, options))
        return EXIT_USAGE;
    bool has_file = arguments[0] && arguments[1];
    if (!check_operands(arguments, has_file ? "BUS FILE" : "NETWORK"))
        return EXIT_USAGE;
    if (sim.behaviour && strcmp(sim.behaviour, "auto") != 0 && strcmp(sim.behaviour, "none") != 0)
        return fail_usage("--behaviour must be auto or none, not '%s'", sim.behaviour);
    if (spares && weft_node_ids_parse(spares, sim.spares, &error))
        return fail_usage("--spare: %s", error.message);
    return has_file ? simulate_file(&sim, arguments[0], arguments[1])
                    : simulate_network(&sim, arguments[0]);
}

const struct command sim_command = {
    .name = "sim",
    .summary = "Run simulated devices for another master",
    .help = "Usage: weft sim NETWORK [OPTIONS]\n"
            "       weft sim BUS FILE --nodes IDS [OPTIONS]\n"
            "\n"
            "Runs all nodes of a network file, each on its bus, or devices made from one EDS or\n"
            "DCF, until Ctrl+C. They send their boot-up message and obey whoever is master.\n"
            "Drives, I/O modules, encoders and boot loaders behave as such.\n"
            "\n"
            "  --bus BUS             The bus, for a network file that has one\n"
            "  --nodes IDS           Such as 5 or 2-33,40 (default: the DCF's own node-ID);\n"
            "                        255 makes one device that waits for LSS\n"
            "  --spare IDS           Put new devices in the place of these nodes: each waits\n"
            "                        for LSS, and has the serial number 9000 + ID\n"
            "  --factory             Start with a DCF's identity but its default values, as the\n"
            "                        nodes of a network file do\n"
            "  --behaviour WORD      With none, the devices only keep the values that are written\n"
            "  --store DIR           Keep there what the devices are told to store (1010)\n"
            "  --wait                Wait for a missing interface instead of failing\n"
            "  --duration SECONDS    End after this time\n"
            "  --threads N           Loop threads (default: one per CPU)\n"
            "  --shards N            Spread a bus's devices over this many shards (default: 1)\n"
            "  --gateway ADDRESS     Let tests script the devices, with the gateway's `sim`\n"
            "  --socketcand ADDRESS  Let other programs join the buses\n"
            "\n"
            "An ADDRESS is PORT (on loopback), HOST:PORT or unix:PATH.\n"
            "\n"
            "Example:\n"
            "  weft sim vcan0 docs/examples/drive.eds --nodes 2-5\n",
    .run = run,
};
