#include "canopen/simulation/simulation.h"

#include <stdio.h>

static int open_model(struct simulation *simulation, struct weft_error *error)
{
    return weft_can_model_open(weft_bus_strand(simulation->device_bus, 0), &simulation->wire,
                               &simulation->model, error);
}

/* The master's bus comes last, so that it finds the model's bit rate as it would a controller's. */
int weft__simulation_open(struct simulation *simulation, struct weft_loop *loop, const char *name,
                          struct weft_bus_options options, uint32_t bit_rate,
                          struct weft_error *error)
{
    snprintf(simulation->address, sizeof simulation->address, "virtual:%s", name);
    options.address = simulation->address;
    simulation->wire = (struct weft_can_model_options){options.address, .bit_rate = bit_rate};
    if (!bit_rate)
        return weft__bus_open(loop, &options, (struct bus_setup){.with_guest = true},
                              &simulation->bus, error);
    struct weft_bus_options for_devices = options;
    for_devices.recorder = NULL;
    int status = weft__bus_open(loop, &for_devices, (struct bus_setup){.many_senders = true},
                                &simulation->device_bus, error);
    if (status == 0)
        status = open_model(simulation, error);
    if (status == 0)
        status =
            weft__bus_open(loop, &options, (struct bus_setup){.lender = simulation->device_bus},
                           &simulation->bus, error);
    return status;
}

struct weft_sim_options weft_sim_options_of(const struct weft_node_config *node)
{
    return (struct weft_sim_options){
        .dict = node->dict,
        .id = node->id,
        .from_factory = true,
        .no_behaviour = node->no_behaviour,
        .software = node->software,
        .software_size = node->software_size,
        .software_version = node->software_version,
    };
}

int weft__simulation_add_devices(struct simulation *simulation,
                                 const struct weft_bus_config *config, struct weft_error *error)
{
    int status = 0;
    for (size_t i = 0; i < config->node_count && status == 0; i++) {
        const struct weft_node_config *node = &config->nodes[i];
        struct weft_core *core = simulation->device_bus
                                     ? weft_bus_core(simulation->device_bus, node->id)
                                     : weft__bus_guest_core(simulation->bus, node->id);
        struct weft_sim_options options = weft_sim_options_of(node);
        status = weft_sim_open(core, &options, &simulation->devices[node->id], error);
    }
    return status;
}

/* Without its model the bus is instant, so nobody has to wait for a slow wire. */
static void close_model(struct simulation *simulation)
{
    weft_can_model_close(simulation->model);
    simulation->model = NULL;
}

int weft__simulation_start(struct simulation *simulation)
{
    close_model(simulation);
    int status = 0;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID && status == 0; id++) {
        if (simulation->devices[id])
            status = weft_sim_power(simulation->devices[id], true);
    }
    weft__bus_flush(simulation->device_bus, 0);
    if (status == 0 && simulation->device_bus)
        status = open_model(simulation, NULL);
    weft__bus_flush(simulation->bus, 0); /* It hears them, and reads the bit rate again. */
    return status;
}

void weft__simulation_close(struct simulation *simulation, int64_t deadline_ns)
{
    close_model(simulation);
    weft__bus_flush(simulation->bus, deadline_ns);
    weft__bus_flush(simulation->device_bus, deadline_ns);
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        weft_sim_close(simulation->devices[id]);
    weft__bus_close(simulation->bus, deadline_ns);
    weft__bus_close(simulation->device_bus, deadline_ns);
}

void weft__simulation_stats(const struct simulation *simulation, struct weft_can_stats *stats)
{
    if (!simulation->device_bus) {
        weft__bus_hub_stats(simulation->bus, stats);
        return;
    }
    struct weft_can_stats devices;
    weft_bus_stats(simulation->device_bus, &devices);
    weft_bus_stats(simulation->bus, stats);
    stats->rx_overflow += devices.rx_overflow;
    stats->tx_queue_full += devices.tx_queue_full;
    stats->tx_expired += devices.tx_expired;
}
