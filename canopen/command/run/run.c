/* `weft run`: the master of every bus in a network file. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/monitor.h>

#include "../command.h"
#include "../output.h"
#include "../spool.h"
#include "events.h"
#include "notify.h"
#include "plan.h"
#include "record.h"
#include "snapshot.h"
#include "timing.h"

#define WATCH_PERIOD_NS (500 * WEFT_MS)

struct run {
    struct service service;
    bool simulate;
    bool instant;
    bool json;
    bool watching;
    bool timed;
    const char *address;
    struct weft_monitor_options http;
    struct record_options record;

    struct weft_config *config;
    struct events *events;
    struct notifier notifier;
    int64_t next_screen_ns;
    struct weft_network *network;
    struct weft_monitor *monitor;
    pthread_mutex_t monitor_lock; /* Against the recorder's threads, which outlast the monitor. */
    struct snapshot *last;        /* From the moment before the shutdown. */
    struct weft_timing *timings;  /* Likewise, for each bus. */
    atomic_bool failed;
    struct weft_error failure; /* What the first WEFT_EVENT_FAILED said. */
    atomic_bool ending;
    /* By bus and node-ID: the boot status of a firmware update that has not been put right, or 0.
     */
    char (*failed_updates)[WEFT_MAX_NODE_ID + 1];
};

/* H, "another software version", is a failed update only if there was a program to download. */
static void note_boot(struct run *run, const struct weft_event *event)
{
    size_t number = bus_number(run->config, event->bus);
    const struct weft_bus_config *bus = &run->config->buses[number];
    char status = event->boot.status;
    if (!status || status == 'L')
        run->failed_updates[number][event->node_id] = 0;
    for (size_t i = 0; (status == 'G' || status == 'H' || status == 'I') && i < bus->node_count;
         i++)
        if (bus->nodes[i].id == event->node_id && (status != 'H' || bus->nodes[i].software))
            run->failed_updates[number][event->node_id] = status;
}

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

static void on_recorder_event(void *arg, const struct weft_event *event)
{
    struct run *run = arg;
    events_post(run->events, event);
    pthread_mutex_lock(&run->monitor_lock);
    if (run->monitor)
        weft_monitor_note(run->monitor, event);
    pthread_mutex_unlock(&run->monitor_lock);
}

static const char *address_of(const struct run *run, size_t bus)
{
    return run->address ? run->address : run->config->buses[bus].address;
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

static struct weft_sim *find_device(void *arg, size_t bus, uint8_t node_id)
{
    const struct run *run = arg;
    return weft_network_sim(run->network, run->config->buses[bus].name, node_id);
}

static int open_gateway(struct run *run)
{
    size_t count = run->config->bus_count;
    struct weft_master **masters = need(calloc(count, sizeof(struct weft_master *)));
    for (size_t i = 0; i < count; i++)
        masters[i] = weft_network_master(run->network, run->config->buses[i].name);
    struct weft_gateway_options options = {.masters = masters,
                                           .master_count = count,
                                           .find_sim = run->simulate ? find_device : NULL,
                                           .arg = run};
    int status = service_open_gateway(&run->service, options);
    free(masters);
    return status;
}

static int open_monitor(struct run *run)
{
    struct weft_error error;
    pthread_mutex_lock(&run->monitor_lock);
    int result = weft_monitor_open(run->network, &run->http, &run->monitor, &error);
    pthread_mutex_unlock(&run->monitor_lock);
    return result ? fail_to_open(result, &error) : EXIT_DONE;
}

static void close_monitor(struct run *run)
{
    pthread_mutex_lock(&run->monitor_lock);
    weft_monitor_close(run->monitor);
    run->monitor = NULL;
    pthread_mutex_unlock(&run->monitor_lock);
}

static int share_buses(struct run *run)
{
    size_t count = run->config->bus_count;
    struct weft_socketcand_bus *buses = need(calloc(count, sizeof *buses));
    struct weft_error *simulated = need(calloc(count, sizeof *simulated));
    for (size_t i = 0; i < count; i++) {
        buses[i].name = run->config->buses[i].name;
        weft_error_set(&simulated[i], "virtual:%s", buses[i].name);
        buses[i].address = run->simulate ? simulated[i].message : address_of(run, i);
    }
    int status = service_share(&run->service, buses, count);
    free(simulated);
    free(buses);
    return status;
}

/* Called before the network starts, so its lines cannot mix with those of events. */
static void announce(const struct run *run, const char *server, const char *address)
{
    notice("%s listens on %s", server, address);
    if (run->json) {
        print_timed_json(json_pack("{ss,ss,so}", "event", "listening", "server", server, "address",
                                   json_text(address)),
                         weft_now_ns());
        fflush(stdout);
    }
}

/* Likewise. Only an interface has two paths to choose from. */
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

static struct snapshot *snapshot_of(const struct run *run)
{
    return take_snapshot(&run->service, run->network, run->config);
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

static int do_nothing(void *arg)
{
    (void)arg;
    return 0;
}

/*
 * Tells those who want it how the network is, and returns when that is next due. A bus or a loop
 * that hangs holds it up here, so the watchdog goes unfed.
 */
static int64_t look_round(struct run *run)
{
    if (!run->watching && !run->notifier.is_wanted)
        return WEFT_NEVER;
    weft_strand_call(run->service.strand, do_nothing, NULL);
    struct snapshot *snapshot = snapshot_of(run);
    int64_t pause_ns = run->notifier.is_wanted
                           ? notifier_update(&run->notifier, run->config, snapshot)
                           : WEFT_NEVER;
    int64_t now_ns = weft_now_ns();
    if (run->watching && now_ns >= run->next_screen_ns) {
        events_show(run->events, snapshot);
        run->next_screen_ns = now_ns + WATCH_PERIOD_NS;
    } else {
        free(snapshot);
    }
    return run->watching && run->next_screen_ns - now_ns < pause_ns ? run->next_screen_ns
                                                                    : now_ns + pause_ns;
}

static int operate(struct run *run)
{
    if (run->service.gateway)
        announce(run, "gateway", weft_gateway_address(run->service.gateway));
    if (run->monitor)
        announce(run, "http", weft_monitor_address(run->monitor));
    if (run->service.socketcand)
        announce(run, "socketcand", weft_socketcand_address(run->service.socketcand));
    take_timings(run);
    for (size_t i = 0; i < run->config->bus_count; i++)
        announce_path(run, i);
    if (run->watching)
        events_show(run->events, snapshot_of(run));
    int result = weft_network_start(run->network);
    if (result)
        return fail(EXIT_FAILED, "cannot start the network: %s", strerror(-result));
    while (service_wait(&run->service, look_round(run)))
        continue;
    notifier_stop(&run->notifier);
    run->last = snapshot_of(run);
    take_timings(run);
    return EXIT_DONE;
}

static void print_summary(const struct run *run)
{
    const struct totals *totals = &run->last->totals;
    double rate = (double)(totals->rx_frames + totals->tx_frames) / run->last->seconds;
    for (size_t i = 0; run->timed && i < run->config->bus_count; i++)
        print_timing(run->config->buses[i].name, &run->timings[i], run->json);
    if (run->json)
        print_timed_json(
            json_pack("{ss,sI,sI,sI,sI,sI,sI}", "event", "summary", "nodes",
                      (json_int_t)totals->nodes, "operational", (json_int_t)totals->operational,
                      "rx_frames", (json_int_t)totals->rx_frames, "tx_frames",
                      (json_int_t)totals->tx_frames, "rx_pdos", (json_int_t)totals->rx_pdos,
                      "dropped", (json_int_t)totals->dropped),
            weft_now_ns());
    else
        printf("%u of %u nodes operational, %.0f frames/s, %" PRIu64 " PDOs received, %" PRIu64
               " frames dropped\n",
               totals->operational, totals->nodes, rate, totals->rx_pdos, totals->dropped);
}

static int blame_updates(const struct run *run)
{
    int status = EXIT_DONE;
    for (size_t i = 0; i < run->config->bus_count; i++)
        for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
            if (run->failed_updates[i][id])
                status =
                    fail(EXIT_FAILED, "%s node %u: its firmware was not updated (boot status %c)",
                         run->config->buses[i].name, id, run->failed_updates[i][id]);
    return status;
}

static int verdict(const struct run *run)
{
    int status = blame_updates(run);
    if (atomic_load(&run->failed))
        return fail(EXIT_FAILED, "%s", run->failure.message);
    for (size_t i = 0; i < run->config->bus_count; i++) {
        const struct weft_bus_config *bus = &run->config->buses[i];
        const struct weft_master_status *master = &run->last->buses[i].master;
        for (size_t node = 0; !master->ready && node < bus->node_count; node++)
            if (bus->nodes[node].mandatory && !master->node[bus->nodes[node].id].booted)
                return fail(EXIT_FAILED, "%s: the mandatory node %u did not boot", bus->name,
                            bus->nodes[node].id);
    }
    return status;
}

static int run_network(struct run *run)
{
    run->failed_updates = need(calloc(run->config->bus_count, sizeof *run->failed_updates));
    notifier_init(&run->notifier);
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
        status = open_gateway(run);
    if (!status)
        status = share_buses(run);
    if (!status && run->http.address)
        status = open_monitor(run);
    if (!status)
        status = operate(run);
    atomic_store(&run->ending, true);
    close_monitor(run);
    weft_gateway_close(run->service.gateway);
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
