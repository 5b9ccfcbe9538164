#include <weft/network.h>

#include <errno.h>

#include "canopen/network/lines.h"

static const char *name_of(const struct weft_bus_config *config)
{
    return config->name ? config->name : "bus";
}

/* Each step is taken on all lines before the next, so that they share their waiting. */
static void close_lines(struct line *lines)
{
    for (struct line *line = lines; line; line = line->next) {
        if (line->master)
            weft_master_shutdown(line->master, NULL);
    }
    for (struct line *line = lines; line; line = line->next)
        weft_master_close(line->master);
    int64_t deadline_ns = weft_now_ns() + BUS_FLUSH_NS;
    for (struct line *line; (line = lines);) {
        lines = line->next;
        if (line->bus != line->simulation.bus)
            weft__bus_close(line->bus, deadline_ns);
        weft__simulation_close(&line->simulation, deadline_ns);
        weft_free(line);
    }
}

static int open_bus(struct weft_network *network, struct line *line, const char *address,
                    struct weft_error *error)
{
    struct weft_bus_options options = {
        .address = address,
        .shards = line->config->shards,
        .wait_for_link = network->options.wait_for_link,
        .max_rx_delay_us = network->options.config->max_rx_delay_us,
        .bit_rate = line->config->master.bit_rate,
        .no_ring = network->options.config->no_ring,
        .recorder = network->options.recorder,
        .name = name_of(line->config),
    };
    if (network->options.simulate) {
        uint32_t bit_rate = network->options.instant ? 0 : line->config->master.bit_rate;
        int status = weft__simulation_open(&line->simulation, network->loop, name_of(line->config),
                                           options, bit_rate, error);
        line->bus = line->simulation.bus;
        return status;
    }
    if (!address)
        return WEFT_FAIL(error, -EINVAL,
                         "it has no `interface`; give one, or use --bus or --simulate");
    return weft_bus_open(network->loop, &options, &line->bus, error);
}

static void on_recorded_event(void *arg, const struct weft_event *event)
{
    const struct weft_network_options *options = arg;
    weft_recorder_note(options->recorder, event);
    if (options->on_event)
        options->on_event(options->arg, event);
}

static int open_line(struct weft_network *network, const struct weft_bus_config *config,
                     const char *address, struct line **line, struct weft_error *error)
{
    *line = weft_alloc(sizeof **line);
    if (!*line)
        return WEFT_NO_MEMORY(error);
    (*line)->config = config;
    (*line)->name = name_of(config);
    struct weft_master_options master = {config, network->options.on_event, network->options.arg};
    if (network->options.recorder)
        master = (struct weft_master_options){config, on_recorded_event, &network->options};
    int status = open_bus(network, *line, address ? address : config->address, error);
    if (status == 0)
        status = weft_master_open(weft_bus_core((*line)->bus, 0), &master, &(*line)->master, error);
    if (status == 0 && network->options.simulate)
        status = weft__simulation_add_devices(&(*line)->simulation, config, error);
    if (status == 0)
        status = weft__cycles_add(network, *line, name_of(config), error);
    if (status == 0)
        return 0;
    close_lines(*line);
    *line = NULL;
    return error ? WEFT_FAIL(error, status, "%s: %s", name_of(config), error->message) : status;
}

/* All devices first, while no bus keeps the loop busy yet. */
static int start_lines(struct line *lines)
{
    int status = 0;
    for (struct line *line = lines; line && status == 0; line = line->next)
        status = weft__simulation_start(&line->simulation);
    for (struct line *line = lines; line && status == 0; line = line->next)
        status = weft_master_start(line->master);
    return status;
}

/* The link to the line of that name, or the end of the list. Under either lock. */
static struct line **find(struct weft_network *network, const char *name)
{
    struct line **link = &network->lines;
    while (*link && name && strcmp(name_of((*link)->config), name) != 0)
        link = &(*link)->next;
    return link;
}

/* Returns the lines that hung on the link before. */
static struct line *relink(struct weft_network *network, struct line **link, struct line *lines)
{
    pthread_mutex_lock(&network->lock);
    struct line *before = *link;
    *link = lines;
    pthread_mutex_unlock(&network->lock);
    return before;
}

static int add(struct weft_network *network, const struct weft_bus_config *config,
               const char *address, struct weft_error *error)
{
    if (weft__network_is_foreign(network))
        return WEFT_FAIL(error, -ECHILD, "a forked child must call weft_context_forked() first");
    pthread_mutex_lock(&network->changing);
    struct line **link = find(network, name_of(config));
    struct line *line = NULL;
    int status = *link
                     ? WEFT_FAIL(error, -EEXIST, "there is a bus named %s already", name_of(config))
                     : open_line(network, config, address, &line, error);
    if (status == 0 && network->listener.on_event)
        weft__master_listen(line->master, network->listener);
    if (status == 0)
        relink(network, link, line);
    if (status == 0 && network->started)
        status = start_lines(line);
    pthread_mutex_unlock(&network->changing);
    return status;
}

int weft_network_add(struct weft_network *network, const struct weft_bus_config *bus,
                     struct weft_error *error)
{
    return add(network, bus, NULL, error);
}

int weft_network_remove(struct weft_network *network, const char *bus)
{
    if (weft__network_is_foreign(network))
        return -ECHILD;
    pthread_mutex_lock(&network->changing);
    struct line **link = find(network, bus);
    struct line *line = *link;
    if (line)
        relink(network, link, line->next)->next = NULL;
    if (line && network->listener.on_event)
        weft__master_listen(line->master, (struct listener){0});
    pthread_mutex_unlock(&network->changing);
    int status = line ? 0 : -ENOENT;
    close_lines(line); /* It waits for the drivers, which may themselves change the network. */
    return status;
}

int weft_network_open(struct weft_loop *loop, const struct weft_network_options *options,
                      struct weft_network **network, struct weft_error *error)
{
    *network = NULL;
    if (!options || !options->config)
        return WEFT_FAIL(error, -EINVAL, "a network needs a configuration");
    const struct weft_config *config = options->config;
    if (options->address && config->bus_count != 1)
        return WEFT_FAIL(error, -EINVAL,
                         "one address cannot serve %zu buses; give each its `interface`",
                         config->bus_count);
    struct weft_network *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    *made = (struct weft_network){loop, *options, .changing = PTHREAD_MUTEX_INITIALIZER,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    int status = 0;
    for (size_t i = 0; i < config->bus_count && status == 0; i++)
        status = add(made, &config->buses[i], options->address, error);
    if (status < 0)
        weft_network_close(made);
    else
        *network = made;
    return status;
}

void weft_network_close(struct weft_network *network)
{
    if (!network || weft__network_is_foreign(network))
        return;
    close_lines(relink(network, &network->lines, NULL));
    weft__cycles_close(network);
    weft_free(network);
}

int weft_network_start(struct weft_network *network)
{
    if (weft__network_is_foreign(network))
        return -ECHILD;
    pthread_mutex_lock(&network->changing);
    int status = network->started ? -EALREADY : start_lines(network->lines);
    network->started = true;
    pthread_mutex_unlock(&network->changing);
    return status;
}

struct parts {
    struct weft_master *master;
    struct weft_bus *bus;
    struct weft_sim *device;
    struct weft_node *node;
};

/* The one place that reads a line for any thread. After the unlock it may be removed and freed. */
static struct parts look_up(struct weft_network *network, const char *name, uint8_t node_id,
                            struct weft_can_stats *stats)
{
    struct parts parts = {0};
    if (weft__network_is_foreign(network))
        return parts;
    pthread_mutex_lock(&network->lock);
    const struct line *line = *find(network, name);
    struct weft_sim *device =
        line && node_id <= WEFT_MAX_NODE_ID ? line->simulation.devices[node_id] : NULL;
    if (line)
        parts = (struct parts){line->master, line->bus, device, weft_sim_node(device)};
    if (line && stats && network->options.simulate)
        weft__simulation_stats(&line->simulation, stats);
    else if (line && stats)
        weft_bus_stats(line->bus, stats);
    pthread_mutex_unlock(&network->lock);
    return parts;
}

struct weft_master *weft_network_master(struct weft_network *network, const char *bus)
{
    return look_up(network, bus, 0, NULL).master;
}

struct weft_bus *weft_network_bus(struct weft_network *network, const char *bus)
{
    return look_up(network, bus, 0, NULL).bus;
}

struct weft_node *weft_network_device(struct weft_network *network, const char *bus,
                                      uint8_t node_id)
{
    return look_up(network, bus, node_id, NULL).node;
}

struct weft_sim *weft_network_sim(struct weft_network *network, const char *bus, uint8_t node_id)
{
    return look_up(network, bus, node_id, NULL).device;
}

int weft_network_stats(struct weft_network *network, const char *bus, struct weft_can_stats *stats)
{
    return look_up(network, bus, 0, stats).bus ? 0 : -ENOENT;
}
