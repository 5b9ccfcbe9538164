/* `weft run`: the master of every bus in a network file. */
#include "run.h"

#include <stdio.h>
#include <stdlib.h>

#include "../command.h"
#include "../output.h"
#include "../spool.h"
#include "plan.h"

static void on_event(void *arg, const struct weft_event *event)
{
    struct run *run = arg;
    /* Of the shutdown, only warnings and the updates that it cuts short are news. */
    if (atomic_load(&run->ending) && event->kind != WEFT_EVENT_WARNING &&
        event->kind != WEFT_EVENT_FAILED &&
        !(event->kind == WEFT_EVENT_BOOT && event->boot.status == 'I'))
        return;
    events_post(run->events, event);
    if (event->kind == WEFT_EVENT_BOOT)
        note_boot(run, event);
    if (event->kind == WEFT_EVENT_FAILED && !atomic_exchange(&run->failed, true)) {
        weft_error_set(&run->failure, "%s node %u: %s", event->bus, event->node_id, event->message);
        service_stop(&run->service);
    }
}

static int open_network(struct run *run)
{
    int status = EXIT_DONE;
    for (size_t i = 0; !status && !run->simulate && i < run->config->bus_count; i++)
        status = service_probe(&run->service, address_of(run, i));
    struct events_options output = {&run->service, run->config, run->json, run->watching};
    if (status || (status = events_open(&output, &run->events)))
        return status;
    struct weft_network_options options = {
        .config = run->config,
        .simulate = run->simulate,
        .address = run->address,
        .wait_for_link = run->service.wait_for_link,
        .on_event = on_event,
        .arg = run,
        .instant = run->instant,
        .recorder = run->service.recorder,
    };
    struct weft_error error;
    int result = weft_network_open(run->service.loop, &options, &run->network, &error);
    return result ? fail_to_open(result, &error) : EXIT_DONE;
}

/* Before the network starts, as for the servers. Only an interface has two paths to choose from. */
static void announce_path(const struct run *run, size_t bus)
{
    const char *name = run->config->buses[bus].name;
    struct weft_can_stats stats;
    if (run->simulate || weft_can_address(address_of(run, bus)).scheme != WEFT_CAN_SOCKETCAN ||
        weft_network_stats(run->network, name, &stats) < 0)
        return;
    const char *path = stats.ring ? "ring" : "socket";
    if (run->json)
        print_timed_json(
            json_pack("{ss,so,ss}", "event", "path", "bus", json_text(name), "path", path),
            weft_now_ns());
    else
        notice("%s is read from a %s", name, path);
    fflush(stdout);
}

/* The first call makes the masters time their inputs. */
static void take_timings(struct run *run)
{
    if (run->timed && !run->timings)
        run->timings = need(calloc(run->config->bus_count, sizeof *run->timings));
    for (size_t i = 0; run->timed && i < run->config->bus_count; i++)
        weft_master_timing(weft_network_master(run->network, run->config->buses[i].name),
                           &run->timings[i]);
}

static int operate(struct run *run)
{
    announce_servers(run);
    take_timings(run);
    for (size_t i = 0; i < run->config->bus_count; i++)
        announce_path(run, i);
    int status = start_and_oversee(run);
    if (status)
        return status;
    run->last = snapshot_of(run);
    take_timings(run);
    return EXIT_DONE;
}

static int run_network(struct run *run)
{
    run->failed_updates = need(calloc(run->config->bus_count, sizeof *run->failed_updates));
    int status = run->simulate
                     ? EXIT_DONE
                     : check_interfaces(run->config, run->address, ", or try it with --simulate");
    if (!status)
        status = record_open(&run->record, on_recorder_event, run, &run->service.recorder);
    if (!status)
        status = service_open(&run->service);
    if (!status)
        status = open_network(run);
    if (!status)
        status = open_servers(run);
    if (!status)
        status = operate(run);
    atomic_store(&run->ending, true);
    close_servers(run);
    weft_network_close(run->network);
    service_close(&run->service);
    weft_recorder_close(run->service.recorder);
    events_close(run->events);
    if (!status) {
        status = verdict(run);
        print_summary(run);
    }
    free(run->failed_updates);
    free(run->last);
    free(run->timings);
    return status;
}

static int run(char **arguments)
{
    struct run run = {.monitor_lock = PTHREAD_MUTEX_INITIALIZER};
    bool dry_run = false;
    const struct command_option options[] = {
        {"simulate", .flag = &run.simulate},
        {"instant", .flag = &run.instant},
        {"bus", .text = &run.address},
        {"json", .flag = &run.json},
        {"dry-run", .flag = &dry_run},
        {"watch", .flag = &run.watching},
        {"timing", .flag = &run.timed},
        RECORD_OPTIONS(&run.record),
        {"http", .text = &run.http.address},
        SERVICE_OPTIONS(&run.service),
        {0},
    };
    if (!take_options(arguments, options) || !check_operands(arguments, "NETWORK"))
        return EXIT_USAGE;
    if (run.watching && run.json)
        return fail_usage("--watch and --json both write to stdout; choose one");
    if (run.instant && !run.simulate)
        return fail_usage("--instant is for a simulated bus; add --simulate");
    if (run.simulate && run.address)
        return fail_usage("--simulate replaces every bus, so leave out either it or --bus");
    struct weft_error error;
    if (weft_config_load(arguments[0], &run.config, &error))
        return fail(EXIT_USAGE, "%s", error.message);
    if (!dry_run)
        spool_open(service_stop, &run.service);
    for (size_t i = 0; weft_config_warning(run.config, i); i++)
        warning("%s", weft_config_warning(run.config, i));
    int status = dry_run ? print_plans(run.config, run.json) : spool_close(run_network(&run));
    weft_config_close(run.config);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "Be the master of every bus in a network file",
    .help = "Usage: weft run NETWORK [OPTIONS]\n"
            "\n"
            "Boots, configures, starts and watches the nodes of a network file, or of a Lely\n"
            "master.dcf, until Ctrl+C. It sends no outputs of its own.\n"
            "\n"
            "  --simulate            Use virtual buses, and make each node from its EDS\n"
            "  --instant             With --simulate: frames take no time, despite a `baudrate`\n"
            "  --bus BUS             The bus, for a file that has one\n"
            "  --wait                Wait for a missing interface instead of failing\n"
            "  --duration SECONDS    End after this time\n"
            "  --threads N           Loop threads (default: one per CPU)\n"
            "  --dry-run             Print what would be written and the bus load; send nothing\n"
            "  --json                Print one JSON object per event, and a summary last\n"
            "  --watch               Show every bus and node on one screen\n"
            "  --timing              At the end, say how late SYNC was and how long inputs took\n"
            "  --gateway ADDRESS     Serve the ASCII gateway of CiA 309-3\n"
            "  --socketcand ADDRESS  Let other programs join the buses, by name\n"
            "  --http ADDRESS        Serve a read-only status page, and metrics\n"
            "  --record DIR          Save the frames round each fault, or SIGUSR1, in DIR\n"
            "  --record-before SECS  How long before the fault (default: 10)\n"
            "  --record-after SECS   How long after it (default: 2)\n"
            "  --record-limit MIB    The size of all recordings (default: 256)\n"
            "\n"
            "An ADDRESS is PORT (on loopback), HOST:PORT or unix:PATH. Whoever can connect to\n"
            "the gateway or to socketcand can command the nodes. The exit status is 1 if a\n"
            "mandatory node does not boot, or a firmware update fails.\n"
            "\n"
            "Example:\n"
            "  weft run docs/examples/machine.yml --simulate --duration 3\n",
    .run = run,
};
