/*
 * monitor and scrape: the demo's network, as `weft run demo.yml --simulate` has it, and what it
 * costs to watch it.
 */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/monitor.h>
#include <weft/recorder.h>

#include "browser.h"
#include "subjects.h"

enum { PAGES = 20, TICK_MS = 250, PATIENCE_MS = 60000, MOST_SCRAPES = 1000 };
enum { SERVER_SHARE, ANSWERS }; /* The notes of monitor, */
enum { MEGABYTES };             /* and of scrape. */

static struct {
    struct weft_config *demo;
    struct weft_config config;
    struct weft_bus_config buses[MAX_BUSES];
    char names[MAX_BUSES][16];
    struct weft_loop *loop;
    struct weft_network *network;
    struct weft_monitor *monitor;
} plant;

/* The CPU time of the threads whose names begin like this. */
static int64_t cpu_ns_of(const char *prefix)
{
    glob_t tasks;
    REQUIRE(glob("/proc/self/task/*", 0, NULL, &tasks) == 0);
    int64_t sum_ns = 0;
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char lines[2][64];
        for (int file = 0; file < 2; file++) {
            char path[64];
            snprintf(path, sizeof path, "%s/%s", tasks.gl_pathv[i], file ? "schedstat" : "comm");
            FILE *stream = fopen(path, "r");
            REQUIRE(stream && fgets(lines[file], sizeof lines[file], stream));
            fclose(stream);
        }
        if (strncmp(lines[0], prefix, strlen(prefix)) == 0)
            sum_ns += strtoll(lines[1], NULL, 10);
    }
    globfree(&tasks);
    return sum_ns;
}

static bool is_operational(const char *bus)
{
    struct weft_master_status status;
    REQUIRE(weft_master_status(weft_network_master(plant.network, bus), &status) == 0);
    return status.operational == status.nodes;
}

/* The demo's buses are all alike, so any number of them is made from the first. */
static void start_plant(const struct job *job, bool monitored, struct weft_recorder *recorder)
{
    REQUIRE_WEFT(weft_config_load(EXAMPLES "/demo.yml", &plant.demo, &last_error));
    for (unsigned i = 0; i < job->buses; i++) {
        snprintf(plant.names[i], sizeof plant.names[i], "line%u", i + 1);
        plant.buses[i] = plant.demo->buses[0];
        plant.buses[i].name = plant.names[i];
    }
    plant.config = (struct weft_config){plant.buses, .bus_count = job->buses};
    struct weft_loop_options loop = {job->threads, .name = "loop"};
    struct weft_network_options options = {&plant.config, .simulate = true, .recorder = recorder};
    REQUIRE_WEFT(weft_loop_open(&loop, &plant.loop, &last_error));
    REQUIRE_WEFT(weft_loop_start(plant.loop, &last_error));
    REQUIRE_WEFT(weft_network_open(plant.loop, &options, &plant.network, &last_error));
    if (monitored)
        REQUIRE_WEFT(weft_monitor_open(plant.network,
                                       &(struct weft_monitor_options){.address = "0"},
                                       &plant.monitor, &last_error));
    REQUIRE(weft_network_start(plant.network) == 0);
    int64_t patience_ns = weft_now_ns() + PATIENCE_MS * WEFT_MS;
    for (unsigned i = 0; i < job->buses; i++) {
        for (; !is_operational(plant.names[i]); sleep_until(weft_now_ns() + 10 * WEFT_MS))
            REQUIRE(weft_now_ns() < patience_ns);
    }
}

static void stop_plant(void)
{
    weft_monitor_close(plant.monitor);
    weft_network_close(plant.network);
    weft_loop_close(plant.loop);
    weft_config_close(plant.demo);
}

static uint64_t count_frames(void)
{
    uint64_t frames = 0;
    for (size_t i = 0; i < plant.config.bus_count; i++) {
        struct weft_can_stats stats;
        REQUIRE(weft_network_stats(plant.network, plant.names[i], &stats) == 0);
        frames += stats.rx_frames + stats.tx_frames;
    }
    return frames;
}

/* What the page asks in one tick with a node open: the node, and less often the network and bus. */
static void poll_as_page(struct browser *page, unsigned number, unsigned tick)
{
    const char *bus = plant.names[number % plant.config.bus_count];
    browser_get(page, "Statusword", "/status.json?bus=%s&node=%u", bus, 2 + number);
    if (tick % 2 == 0) {
        browser_get(page, "\"grid\"", "/status.json?after=%llu", page->last_event);
        browser_note_id(page, &page->last_event);
    }
    if (tick % 4 == 0) {
        browser_get(page, "\"history\"", "/status.json?bus=%s&after=%llu", bus, page->last_point);
        browser_note_id(page, &page->last_point);
    }
}

/* The pages take turns, evenly over each tick, and the scraper has its turn in every fourth. */
static void watch(struct browser *browsers, unsigned ticks)
{
    int64_t start_ns = weft_now_ns();
    for (unsigned turn = 0; turn < ticks * PAGES; turn++) {
        unsigned number = turn % PAGES;
        if (plant.monitor)
            poll_as_page(&browsers[number], number, turn / PAGES + number);
        if (plant.monitor && turn % (4 * PAGES) == 0)
            browser_get(&browsers[PAGES], "weft_nodes_operational{", "/metrics");
        sleep_until(start_ns + (turn + 1) * (TICK_MS * WEFT_MS / PAGES));
    }
}

static void measure(const struct job *job, struct result *result, bool monitored, bool recorded)
{
    char folder[] = "/tmp/weft-bench-XXXXXX";
    struct weft_recorder *recorder = NULL;
    REQUIRE(mkdtemp(folder));
    if (recorded)
        REQUIRE_WEFT(weft_recorder_open(&(struct weft_recorder_options){.folder = folder},
                                        &recorder, &last_error));
    start_plant(job, monitored, recorder);
    static struct browser browsers[PAGES + 1];
    for (unsigned i = 0; monitored && i <= PAGES; i++)
        browser_open(&browsers[i], weft_monitor_address(plant.monitor));
    watch(browsers, 2); /* The pages fetch the events of the boot. */
    uint64_t frames = count_frames();
    uint64_t answers = browser_answers;
    int64_t loop_ns = cpu_ns_of("loop");
    int64_t server_ns = cpu_ns_of("http");
    start_timing(result);
    watch(browsers, (unsigned)((job->duration_ns / WEFT_MS + TICK_MS - 1) / TICK_MS));
    stop_timing(result);
    result->cpu_ns = cpu_ns_of("loop") - loop_ns;
    result->ops = count_frames() - frames;
    result->notes[SERVER_SHARE] = (double)(cpu_ns_of("http") - server_ns) / (double)result->wall_ns;
    result->notes[ANSWERS] =
        (double)(browser_answers - answers) * WEFT_SECOND / (double)result->wall_ns;
    stop_plant();
    weft_recorder_close(recorder);
    if (rmdir(folder) < 0)
        fprintf(stderr, "weft-bench: a fault during the run has been recorded in %s\n", folder);
}

/* The variant has no recorder. */
void monitor_weft(const struct job *job, struct result *result)
{
    measure(job, result, true, !job->variant);
}

void monitor_unwatched(const struct job *job, struct result *result)
{
    measure(job, result, false, false);
}

/* Scrapes are more than a tick apart, so that none is given the answer of the one before. */
void scrape_weft(const struct job *job, struct result *result)
{
    static int64_t latencies_ns[MOST_SCRAPES];
    static struct browser scraper;
    start_plant(job, true, NULL);
    browser_open(&scraper, weft_monitor_address(plant.monitor));
    char last_node[64];
    snprintf(last_node, sizeof last_node, "weft_node_operational{bus=\"line%u\",node=\"127\"}",
             job->buses);
    result->cpu_ns = -cpu_ns_of("http-0");
    for (int64_t end_ns = weft_now_ns() + job->duration_ns;
         result->ops == 0 || (weft_now_ns() < end_ns && result->ops < MOST_SCRAPES);) {
        sleep_until(weft_now_ns() + (TICK_MS + 10) * WEFT_MS);
        int64_t start_ns = weft_now_ns();
        browser_get(&scraper, last_node, "/metrics");
        result->wall_ns += latencies_ns[result->ops++] = weft_now_ns() - start_ns;
    }
    result->cpu_ns += cpu_ns_of("http-0");
    result->notes[MEGABYTES] = (double)scraper.size / 1e6;
    note_latencies(result, latencies_ns, result->ops);
    stop_plant();
}
