#include "probe.h"

#include <errno.h>
#include <time.h>

struct probe *weft__probe_open(const char *bus)
{
    struct probe *probe = weft_alloc(sizeof *probe);
    if (!probe || !(probe->name = weft_strdup(bus))) {
        weft_free(probe);
        return NULL;
    }
    sem_init(&probe->back, 0, 0);
    return probe;
}

void weft__probe_close(struct probe *probe)
{
    weft__probe_await(probe, WEFT_NEVER);
    weft__layout_free(probe->changed);
    weft_free(probe->sample.pdos);
    sem_destroy(&probe->back);
    weft_free(probe->name);
    weft_free(probe);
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
    if ((!probe->knows_layout || probe->version != version) &&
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
    probe->failed = !take_sample(probe);
    sem_post(&probe->back);
}

static int do_nothing(void *arg)
{
    (void)arg;
    return 0;
}

bool weft__probe_await(struct probe *probe, int64_t deadline_ns)
{
    if (!probe->strand)
        return true;
    if (deadline_ns == WEFT_NEVER) /* The call comes after the probe's task. */
        weft_strand_call(probe->strand, do_nothing, NULL);
    int64_t left_ns = deadline_ns == WEFT_NEVER ? 0 : deadline_ns - weft_now_ns();
    struct timespec until; /* The thread sanitizer does not know sem_clockwait(). */
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t until_ns = until.tv_nsec + (left_ns > 0 ? left_ns : 0);
    until.tv_sec += (time_t)(until_ns / WEFT_SECOND);
    until.tv_nsec = (long)(until_ns % WEFT_SECOND);
    while (sem_timedwait(&probe->back, &until) < 0) {
        if (errno != EINTR)
            return false;
    }
    weft_strand_close(probe->strand);
    probe->strand = NULL;
    return true;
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

void weft__probe_send(struct probe *probe, struct weft_network *network,
                      const struct bus_model *known)
{
    probe->task = (struct weft_task){.run = on_strand};
    probe->master = weft_network_master(network, probe->name);
    probe->strand = weft_bus_strand(weft_network_bus(network, probe->name), 0);
    probe->knows_layout = known;
    if (known) {
        probe->version = known->layout->version;
        probe->sample.identities = known->sample.identities;
    }
    weft__layout_free(probe->changed);
    probe->changed = NULL;
    add_counters(probe, network);
    weft_strand_retain(probe->strand);
    weft_strand_post(probe->strand, &probe->task);
}
