/*
 * The life of a simulated device, and its model's clock. A model is stepped at each SYNC. Without
 * SYNC a timer steps it, and only while time matters to it, so a plant at rest makes no wake-ups.
 */
#include "canopen/simulation/device.h"

#include <errno.h>
#include <math.h>

#include <weft/alloc.h>
#include <weft/indices.h>

#include "canopen/protocol/core.h"

#define TICK_NS (10 * WEFT_MS)
#define SYNC_PATIENCE_NS (100 * WEFT_MS) /* After a SYNC, ticks stay away for this long. */
#define SHORTEST_SYNC_SECONDS 1e-4

enum { PROFILE_COMMUNICATION = 301, PROFILE_OBJECTS_END = 0xA000 };

int64_t weft__sim_now(const struct weft_sim *sim)
{
    return weft__core_now(sim->core);
}

static void keep_ticking(struct weft_sim *sim, bool wanted)
{
    int64_t soon_ns = sim->step_ns + TICK_NS;
    int64_t patient_ns = sim->sync_ns + SYNC_PATIENCE_NS;
    if (wanted && sim->running)
        weft__core_at(sim->core, &sim->tick, soon_ns > patient_ns ? soon_ns : patient_ns);
    else if (weft_deadline_is_set(&sim->tick))
        weft__core_at(sim->core, &sim->tick, WEFT_NEVER);
}

static void step(struct weft_sim *sim, int64_t now_ns, bool at_sync)
{
    double seconds = now_ns > sim->step_ns ? (double)(now_ns - sim->step_ns) * 1e-9 : 0;
    sim->step_ns = now_ns;
    keep_ticking(sim, sim->running->step(sim, seconds, at_sync));
}

static void on_tick(struct weft_deadline *tick)
{
    struct weft_sim *sim = WEFT_CONTAINER_OF(tick, struct weft_sim, tick);
    step(sim, weft__sim_now(sim), false);
}

/* The period is smoothed, since SYNC may pause, and a host that stalls delivers several at once. */
static void on_sync(void *arg, struct weft_node *node, uint8_t counter)
{
    (void)node;
    (void)counter;
    struct weft_sim *sim = arg;
    if (!sim->running)
        return;
    int64_t now_ns = weft__sim_now(sim);
    if (sim->sync_ns != INT64_MIN) {
        double usual = sim->sync_seconds;
        double interval = (double)(now_ns - sim->sync_ns) * 1e-9;
        interval = fmax(usual > 0 ? fmin(interval, 4 * usual) : interval, SHORTEST_SYNC_SECONDS);
        sim->sync_seconds = usual > 0 ? usual + (interval - usual) / 8 : interval;
    }
    if (!weft_deadline_is_set(&sim->tick) && sim->step_ns < now_ns - SYNC_PATIENCE_NS)
        sim->step_ns = now_ns; /* The model was at rest, so that time is not owed to it. */
    sim->sync_ns = now_ns;
    step(sim, now_ns, true);
}

void weft__sim_notify(struct weft_sim *sim, const struct weft_entry *entry)
{
    if (!sim->running || !sim->running->on_written(sim, entry) || weft_deadline_is_set(&sim->tick))
        return;
    sim->step_ns = weft__sim_now(sim);
    keep_ticking(sim, true);
}

static void on_written(void *sim, struct weft_node *node, const struct weft_entry *entry)
{
    (void)node;
    weft__sim_notify(sim, entry);
}

/* Runs the model or halts it, as is due. */
static void review(struct weft_sim *sim)
{
    const struct sim_setup *setup = sim->setup;
    bool has_program = !setup->loader.present || setup->loader.program == PROGRAM_RUNNING;
    sim->running = setup->powered && has_program ? setup->model : NULL;
    keep_ticking(sim, false);
    weft__sim_notify(sim, NULL);
}

void weft__sim_step_aside(struct weft_sim *sim)
{
    sim->setup->model = NULL;
    review(sim);
}

static void on_handled(void *arg, struct weft_node *node, uint16_t index)
{
    (void)node;
    struct weft_sim *sim = arg;
    if (index >= WEFT_INDEX_PROFILE && index < PROFILE_OBJECTS_END) {
        weft__sim_step_aside(sim);
    } else if (index >= WEFT_INDEX_PROGRAM && index <= WEFT_INDEX_FLASH_STATUS &&
               sim->setup->loader.present) {
        weft__loader_step_aside(sim, index);
        review(sim);
    }
}

static void on_state(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    (void)node;
    struct weft_sim *sim = arg;
    enum weft_nmt_state before = sim->setup->nmt;
    sim->setup->nmt = state;
    if (sim->running && sim->running->on_state)
        sim->running->on_state(sim, before, state);
    weft__sim_notify(sim, NULL);
}

static void on_connection_lost(void *arg, struct weft_node *node)
{
    (void)node;
    struct weft_sim *sim = arg;
    if (sim->running && sim->running->on_connection_lost)
        sim->running->on_connection_lost(sim);
    weft__sim_notify(sim, NULL);
}

/* A reset has overwritten these with the file's values. */
static void show_own_values(struct weft_sim *sim)
{
    uint32_t serial_number = sim->setup->options.serial_number;
    if (serial_number)
        weft__sim_show(sim, weft__sim_entry(sim, WEFT_INDEX_IDENTITY, 4), serial_number);
    weft__loader_show(sim);
}

/* The node's values are those of power-on. */
static void start_afresh(struct weft_sim *sim)
{
    sim->setup->nmt = WEFT_BOOT_UP;
    sim->sync_ns = INT64_MIN;
    sim->sync_seconds = 0;
    show_own_values(sim);
    if (sim->setup->model)
        sim->setup->model->reset(sim);
    review(sim);
}

static void on_reset(void *sim, struct weft_node *node, enum weft_nmt_command command)
{
    (void)node;
    if (command == WEFT_NMT_RESET)
        start_afresh(sim);
    else
        show_own_values(sim);
}

/* A file that names no profile is judged by its objects. */
static const struct model *choose_model(const struct weft_dict *dict, size_t *size)
{
    static const struct model *const models[] = {&weft__drive_model, &weft__encoder_model,
                                                 &weft__io_model};
    const struct weft_entry *type = weft__sim_find(dict, WEFT_INDEX_DEVICE_TYPE, 0);
    unsigned profile = type ? (uint16_t)type->initial.raw : PROFILE_NONE;
    for (size_t i = 0; i < sizeof models / sizeof models[0]; i++) {
        *size = models[i]->fit(dict, profile == PROFILE_COMMUNICATION ? PROFILE_NONE : profile);
        if (*size)
            return models[i];
    }
    return NULL;
}

static int start_models(void *arg)
{
    struct weft_sim *sim = arg;
    int status = sim->setup->options.no_behaviour ? 0 : weft__loader_open(sim);
    start_afresh(sim);
    return status;
}

int weft_sim_open(struct weft_core *core, const struct weft_sim_options *options,
                  struct weft_sim **sim, struct weft_error *error)
{
    *sim = NULL;
    if (!options || !options->dict)
        return WEFT_FAIL(error, -EINVAL, "a device needs a dictionary: set `dict` in its options");
    size_t size = 0;
    const struct model *model = options->no_behaviour ? NULL : choose_model(options->dict, &size);
    size = (size + sizeof(max_align_t) - 1) / sizeof(max_align_t) * sizeof(max_align_t);
    struct weft_sim *made = weft_alloc(sizeof *made + size + sizeof *made->setup);
    if (!made)
        return WEFT_NO_MEMORY(error);
    made->setup = (void *)((char *)made->state + size);
    *made->setup = (struct sim_setup){.options = *options, .model = model};
    made->core = core;
    made->tick.on_expire = on_tick;
    struct weft_node_options node = {
        .dict = options->dict,
        .id = options->id,
        .store_path = options->store_path,
        .worker = options->worker,
        .store_in_memory = true,
        .from_factory = options->from_factory,
        .on_state = on_state,
        .on_reset = on_reset,
        .on_sync = model ? on_sync : NULL,
        .on_written = model ? on_written : NULL,
        .on_connection_lost = on_connection_lost,
        .on_handled = on_handled,
        .arg = made,
    };
    int status = weft_node_open(core, &node, &made->node, error);
    if (status == 0 && weft_core_call(core, start_models, made) < 0)
        status = WEFT_NO_MEMORY(error);
    if (status < 0)
        weft_sim_close(made);
    else
        *sim = made;
    return status;
}

static int close_device(void *arg)
{
    struct weft_sim *sim = arg;
    weft__sim_step_aside(sim);
    weft_node_close(sim->node);
    weft_free(sim);
    return 0;
}

void weft_sim_close(struct weft_sim *sim)
{
    if (sim && sim->node)
        weft_core_call(sim->core, close_device, sim);
    else
        weft_free(sim);
}

struct weft_node *weft_sim_node(const struct weft_sim *sim)
{
    return sim ? sim->node : NULL;
}

struct weft_core *weft_sim_core(const struct weft_sim *sim)
{
    return sim ? sim->core : NULL;
}

static int power_on(void *arg)
{
    struct weft_sim *sim = arg;
    if (!sim->setup->powered) {
        sim->setup->powered = true;
        review(sim);
        weft_node_start(sim->node);
    }
    return 0;
}

static int power_off(void *arg)
{
    struct weft_sim *sim = arg;
    if (sim->setup->powered) {
        sim->setup->powered = false;
        weft_node_power_off(sim->node);
        start_afresh(sim);
    }
    return 0;
}

int weft_sim_power(struct weft_sim *sim, bool on)
{
    return sim ? weft_core_call(sim->core, on ? power_on : power_off, sim) : -ENODEV;
}
