#include "sampler.h"

#include <sched.h>
#include <string.h>
#include <time.h>

#include <weft/worker.h>

#include "inbox.h"
#include "probe.h"

/* A sample takes the loop 0.1 us for each node, so a large network is sampled half as often. */
enum { LARGE_NETWORK = 1000 };

struct sampler {
    struct weft_network *network;
    struct inbox *inbox;
    bool listens;
    struct weft_worker *worker;
    struct weft_task sampling;
    bool closing; /* Under the model's lock. */
    pthread_cond_t closed;
    struct model model; /* Only the sampler writes it, so it reads without the lock. */
    size_t bus_capacity;
    struct probe **probes; /* In the order of the network's buses. */
    size_t probe_count;
    size_t probe_capacity;
};

static void free_bus(struct bus_model *bus)
{
    for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++)
        weft_free(bus->past[id].boot_message);
    weft__layout_free(bus->layout);
    weft_free(bus->sample.pdos);
    weft_free(bus->shown_name);
    weft_free(bus->name);
    weft_free(bus);
}

static struct bus_model *new_bus(const char *name)
{
    struct bus_model *bus = weft_alloc(sizeof *bus);
    if (!bus)
        return NULL;
    bus->name = weft_strdup(name);
    bus->shown_name = weft__shown_text(name);
    if (bus->name && bus->shown_name)
        return bus;
    free_bus(bus);
    return NULL;
}

/* Sample by sample, since the bit rate changes when an interface vanishes or is set up anew. */
static void add_busy_time(struct bus_model *bus, uint64_t bits_before)
{
    const struct weft_can_stats *can = &bus->sample.can;
    uint64_t bits = can->bits >= bits_before ? can->bits - bits_before : can->bits;
    if (can->bit_rate)
        bus->busy_ns += (int64_t)((double)bits * WEFT_SECOND / can->bit_rate);
}

/* The bus takes the sample and a changed layout, and the probe gets the old sample's memory. */
static void store(struct model *model, struct bus_model *bus, struct probe *probe)
{
    struct sample old = bus->sample;
    bus->sample = probe->sample;
    probe->sample = old;
    add_busy_time(bus, old.can.bits);
    if (probe->changed) {
        weft__layout_free(bus->layout);
        bus->layout = probe->changed;
        bus->history.time_ns = 0; /* It may have another master, whose counters began at 0. */
        probe->changed = NULL;
        model->changes++;
    }
    weft__history_add(&bus->history, &bus->sample);
    model->sampled_ns = weft_now_ns();
}

/* Moves the bus of that name to `place` from further back, or makes one there. */
static struct bus_model *place_bus(struct sampler *sampler, const char *name, size_t place)
{
    struct model *model = &sampler->model;
    struct bus_model **buses = weft_grow(model->buses, &sampler->bus_capacity, model->bus_count + 1,
                                         sizeof(struct bus_model *));
    if (!buses)
        return NULL;
    model->buses = buses;
    size_t at = place;
    while (at < model->bus_count && strcmp(buses[at]->name, name) != 0)
        at++;
    struct bus_model *bus = at < model->bus_count ? buses[at] : new_bus(name);
    if (!bus)
        return NULL;
    model->bus_count += at == model->bus_count;
    buses[at] = buses[place];
    return buses[place] = bus;
}

static void drop_buses(struct model *model, size_t kept)
{
    for (; model->bus_count > kept; model->changes++)
        free_bus(model->buses[--model->bus_count]);
}

/* A bus whose probe is still out keeps its last sample, or is not shown yet if it has none. */
static int store_all(struct sampler *sampler, struct weft_loop *loop)
{
    struct model *model = &sampler->model;
    size_t placed = 0;
    int status = 0;
    for (size_t i = 0; i < sampler->probe_count; i++) {
        struct probe *probe = sampler->probes[i];
        bool is_back = !probe->strand;
        bool has_sample = is_back && !probe->failed;
        struct bus_model *bus = has_sample || weft__model_find(model, probe->name, false)
                                    ? place_bus(sampler, probe->name, placed)
                                    : NULL;
        placed += bus != NULL;
        if (bus && has_sample)
            store(model, bus, probe);
        else if (is_back)
            status = -ENOMEM;
    }
    drop_buses(model, placed);
    if (!loop)
        model->sampled_ns = weft_now_ns();
    model->threads = loop ? weft_loop_threads(loop) : 0;
    for (unsigned thread = 0; thread < model->threads; thread++) {
        struct weft_loop_stats stats;
        weft_loop_stats(loop, thread, &stats);
        model->busy_ns[thread] = stats.busy_ns;
    }
    return status;
}

static void drop_probes(struct sampler *sampler, size_t kept)
{
    while (sampler->probe_count > kept)
        weft__probe_close(sampler->probes[--sampler->probe_count]);
}

/* Moves the probe of that bus to `place` from further back, or makes one there. */
static bool place_probe(struct sampler *sampler, const char *name, size_t place)
{
    size_t count = sampler->probe_count;
    struct probe **probes =
        weft_grow(sampler->probes, &sampler->probe_capacity, count + 1, sizeof(struct probe *));
    if (!probes)
        return false;
    sampler->probes = probes;
    size_t at = place;
    while (at < count && strcmp(probes[at]->name, name) != 0)
        at++;
    struct probe *probe = at < count ? probes[at] : weft__probe_open(name);
    if (!probe)
        return false;
    sampler->probe_count += at == count;
    probes[at] = probes[place];
    probes[place] = probe;
    return true;
}

/*
 * The probes are all posted before any is awaited, the last first, so that the loop and this thread
 * are woken about once for all buses. A probe that is still out from an earlier round is not waited
 * for.
 */
static void run_probes(struct sampler *sampler)
{
    int64_t began_ns = weft_now_ns();
    for (size_t i = 0; i < sampler->probe_count; i++) {
        struct probe *probe = sampler->probes[i];
        if (!probe->strand)
            weft__probe_send(probe, sampler->network,
                             weft__model_find(&sampler->model, probe->name, false));
    }
    int64_t deadline_ns = sampler->model.sampled_ns ? began_ns + SAMPLE_PERIOD_NS : WEFT_NEVER;
    for (size_t i = sampler->probe_count; i-- > 0;) {
        struct probe *probe = sampler->probes[i];
        weft__probe_await(probe, probe->sample.time_ns >= began_ns ? deadline_ns : 0);
    }
}

/* Gives each bus of the network a probe, and finds their loop, which is NULL without a bus. */
static int follow_buses(struct sampler *sampler, struct weft_loop **loop)
{
    size_t count = 0;
    *loop = NULL;
    for (const char *name; (name = weft_network_bus_name(sampler->network, count)); count++) {
        if (!place_probe(sampler, name, count))
            return -ENOMEM;
        if (!*loop)
            *loop = weft_strand_loop(weft_bus_strand(weft_network_bus(sampler->network, name), 0));
    }
    drop_probes(sampler, count);
    return 0;
}

static void take_event(void *model, const struct weft_event *event)
{
    weft__journal_add(model, event);
}

/* After a round that has failed, the model's age tells its readers so. */
static int sample_held(void *arg)
{
    struct sampler *sampler = arg;
    struct model *model = &sampler->model;
    struct weft_loop *loop;
    int status = follow_buses(sampler, &loop);
    if (status == 0)
        run_probes(sampler);
    pthread_mutex_lock(&model->lock);
    if (status == 0)
        status = store_all(sampler, loop);
    model->journal.lost += weft__inbox_drain(sampler->inbox, take_event, model);
    pthread_mutex_unlock(&model->lock);
    return status;
}

static int sample_all(struct sampler *sampler)
{
    return weft_network_hold(sampler->network, sample_held, sampler);
}

static int64_t period_ns(const struct model *model)
{
    unsigned nodes = 0;
    for (size_t i = 0; i < model->bus_count; i++)
        nodes += model->buses[i]->sample.master.nodes;
    return nodes > LARGE_NETWORK ? 2 * SAMPLE_PERIOD_NS : SAMPLE_PERIOD_NS;
}

void weft__give_way(void)
{
    int policy;
    struct sched_param priority;
    pthread_getschedparam(pthread_self(), &policy, &priority);
    if (priority.sched_priority > 0)
        pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
}

static void keep_sampling(struct weft_task *task)
{
    struct sampler *sampler = WEFT_CONTAINER_OF(task, struct sampler, sampling);
    pthread_setname_np(pthread_self(), "http-sampler");
    weft__give_way();
    for (;;) {
        int64_t next_ns = weft_now_ns() + period_ns(&sampler->model);
        struct timespec next = {(time_t)(next_ns / WEFT_SECOND), (long)(next_ns % WEFT_SECOND)};
        pthread_mutex_lock(&sampler->model.lock);
        while (!sampler->closing && pthread_cond_clockwait(&sampler->closed, &sampler->model.lock,
                                                           CLOCK_MONOTONIC, &next) == 0)
            continue;
        bool closing = sampler->closing;
        pthread_mutex_unlock(&sampler->model.lock);
        if (closing)
            return;
        sample_all(sampler);
    }
}

static int start(struct sampler *sampler)
{
    sampler->inbox = weft__inbox_open();
    int status = sampler->inbox
                     ? weft_network_listen(sampler->network, weft__inbox_post, sampler->inbox)
                     : -ENOMEM;
    sampler->listens = status == 0;
    if (status == 0)
        status = sample_all(sampler);
    if (status == 0)
        status = weft_worker_open(&sampler->worker, NULL);
    sampler->sampling.run = keep_sampling;
    if (status == 0)
        weft_worker_post(sampler->worker, &sampler->sampling);
    return status;
}

int weft__sampler_open(struct weft_network *network, struct sampler **sampler,
                       struct weft_error *error)
{
    struct sampler *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    made->network = network;
    made->model.opened_ns = weft_now_ns();
    pthread_mutex_init(&made->model.lock, NULL);
    pthread_cond_init(&made->closed, NULL);
    int status = start(made);
    if (status == 0) {
        *sampler = made;
        return 0;
    }
    weft__sampler_close(made);
    return WEFT_FAIL(error, status, "cannot monitor the network: %s",
                     status == -EBUSY ? "it has a monitor or another listener already"
                                      : strerror(-status));
}

void weft__sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    pthread_mutex_lock(&sampler->model.lock);
    sampler->closing = true;
    pthread_cond_signal(&sampler->closed);
    pthread_mutex_unlock(&sampler->model.lock);
    weft_worker_close(sampler->worker);
    if (sampler->listens)
        weft_network_listen(sampler->network, NULL, NULL);
    drop_buses(&sampler->model, 0);
    weft__journal_free(&sampler->model.journal);
    weft_free(sampler->model.buses);
    drop_probes(sampler, 0);
    weft_free(sampler->probes);
    weft_free(sampler->inbox);
    weft_free(sampler);
}

void weft__sampler_note(struct sampler *sampler, const struct weft_event *event)
{
    weft__inbox_post(sampler->inbox, event);
}

struct model *weft__sampler_model(struct sampler *sampler)
{
    return &sampler->model;
}
