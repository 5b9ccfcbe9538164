/*
 * The probes are posted together and counted back, so that the loop is woken once for all buses.
 * weft_strand_call() would wake it for each.
 */
#include "probe.h"

#include <time.h>

void weft__probes_init(struct probes *probes)
{
    sem_init(&probes->done, 0, 0);
}

void weft__probes_release(struct probes *probes)
{
    for (size_t i = 0; i < probes->capacity; i++)
        weft_free(probes->items[i].sample.pdos);
    weft_free(probes->items);
    sem_destroy(&probes->done);
}

/* They change only in a boot, and reading them costs the loop a cache miss for each node. */
static void renew_identities(struct probe *probe)
{
    struct identities *identities = &probe->sample.identities;
    const struct weft_node_status *nodes = probe->sample.master.node;
    uint32_t boots = 0;
    for (uint8_t id = 1; id <= WEFT_MAX_NODE_ID; id++)
        boots += nodes[id].boots + nodes[id].failed_boots;
    if (!probe->changed && boots == identities->boots)
        return;
    identities->boots = boots;
    for (uint8_t id = 1; id <= WEFT_MAX_NODE_ID; id++)
        identities->of[id] = weft_master_identity(probe->master, id);
}

/* It allocates only after nodes have been added or removed. */
static bool take_sample(struct probe *probe)
{
    struct sample *sample = &probe->sample;
    uint64_t version;
    const struct weft_plan *plan = weft_master_plan(probe->master, &version);
    if ((!probe->known || probe->known->version != version) &&
        !(probe->changed = weft__layout_copy(plan, version)))
        return false;
    weft_master_status(probe->master, &sample->master);
    renew_identities(probe);
    while ((sample->pdo_count = weft_master_pdos(probe->master, sample->pdos,
                                                 sample->pdo_capacity)) > sample->pdo_capacity) {
        struct weft_pdo_status *pdos =
            weft_grow(sample->pdos, &sample->pdo_capacity, sample->pdo_count, sizeof *pdos);
        if (!pdos)
            return false;
        sample->pdos = pdos;
    }
    return true;
}

static void on_strand(struct weft_task *task)
{
    struct probe *probe = WEFT_CONTAINER_OF(task, struct probe, task);
    struct probes *all = probe->all;
    probe->failed = !take_sample(probe);
    if (--all->pending == 0)
        sem_post(&all->done);
}

static int do_nothing(void *arg)
{
    (void)arg;
    return 0;
}

/* Where no thread serves the loop, a call into a strand runs the tasks that wait there. */
static void await(struct probes *probes)
{
    for (bool served = weft_loop_is_running(probes->loop);; served = false) {
        for (size_t i = 0; i < probes->count && !served; i++)
            weft_strand_call(probes->items[i].strand, do_nothing, NULL);
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
        if (sem_timedwait(&probes->done, &until) == 0)
            return;
    }
}

static int aim(struct probes *probes, struct weft_network *network, const struct model *model)
{
    probes->count = 0;
    probes->loop = NULL;
    for (const char *name; (name = weft_network_bus_name(network, probes->count));) {
        struct probe *items =
            weft_grow(probes->items, &probes->capacity, probes->count + 1, sizeof *items);
        if (!items)
            return -ENOMEM;
        probes->items = items;
        const struct bus_model *bus = weft__model_find(model, name, false);
        struct probe *probe = &items[probes->count++];
        probe->task = (struct weft_task){.run = on_strand};
        probe->all = probes;
        probe->name = name;
        probe->master = weft_network_master(network, name);
        probe->strand = weft_bus_strand(weft_network_bus(network, name), 0);
        probe->known = bus ? bus->layout : NULL;
        probe->changed = NULL;
        if (bus)
            probe->sample.identities = bus->sample.identities;
        probes->loop = weft_strand_loop(probe->strand);
    }
    return 0;
}

/* What any thread may read. */
static void add_counters(struct probe *probe, struct weft_network *network)
{
    struct sample *sample = &probe->sample;
    const struct weft_master_config *config = &weft_master_config(probe->master)->master;
    sample->time_ns = weft_now_ns();
    sample->sync_period_us = config->sync_period_us;
    weft_master_peek_timing(probe->master, &sample->timing);
    weft_network_stats(network, probe->name, &sample->can);
    sample->can.bit_rate = sample->can.bit_rate ? sample->can.bit_rate : config->bit_rate;
}

int weft__probes_run(struct probes *probes, struct weft_network *network, const struct model *model)
{
    int status = aim(probes, network, model);
    if (status < 0 || probes->count == 0)
        return status;
    if (model->sampled_ns && !weft_loop_is_running(probes->loop))
        return -EAGAIN;
    probes->pending = probes->count;
    for (size_t i = 0; i < probes->count; i++)
        weft_strand_post(probes->items[i].strand, &probes->items[i].task);
    await(probes);
    for (size_t i = 0; i < probes->count; i++) {
        add_counters(&probes->items[i], network);
        status = probes->items[i].failed ? -ENOMEM : status;
    }
    return status;
}
