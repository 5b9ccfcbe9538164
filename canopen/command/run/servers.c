/* What a run offers to other programs: the gateway, socketcand and the status page. */
#include <stdio.h>
#include <stdlib.h>

#include "../command.h"
#include "../output.h"
#include "run.h"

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

void close_servers(struct run *run)
{
    pthread_mutex_lock(&run->monitor_lock);
    weft_monitor_close(run->monitor);
    run->monitor = NULL;
    pthread_mutex_unlock(&run->monitor_lock);
    weft_gateway_close(run->service.gateway);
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

int open_servers(struct run *run)
{
    int status = open_gateway(run);
    if (!status)
        status = share_buses(run);
    return !status && run->http.address ? open_monitor(run) : status;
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

void announce_servers(const struct run *run)
{
    if (run->service.gateway)
        announce(run, "gateway", weft_gateway_address(run->service.gateway));
    if (run->monitor)
        announce(run, "http", weft_monitor_address(run->monitor));
    if (run->service.socketcand)
        announce(run, "socketcand", weft_socketcand_address(run->service.socketcand));
}

void on_recorder_event(void *arg, const struct weft_event *event)
{
    struct run *run = arg;
    events_post(run->events, event);
    pthread_mutex_lock(&run->monitor_lock);
    if (run->monitor)
        weft_monitor_note(run->monitor, event);
    pthread_mutex_unlock(&run->monitor_lock);
}
