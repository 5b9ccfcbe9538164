/* The master's side of its process image. */
#include <errno.h>

#include <weft/cycle.h>

#include "canopen/master/master.h"
#include "canopen/master/outputs.h"

/* The heartbeat, guarding and NMT state all depend on a stall, and on whether the axes stand. */
static void follow_stall(struct weft_master *master)
{
    weft__self_beat(master);
    FOR_EACH_ASSIGNED (slave, master) {
        if (slave->watch.guard_ms)
            weft__slave_watch(slave, slave->watch);
    }
    weft__review(master);
}

static void on_stall(void *arg, bool stalled)
{
    struct weft_master *master = arg;
    master->stalled = stalled;
    if (!stalled) {
        FOR_EACH_ASSIGNED (slave, master)
            weft__slave_resumed(slave);
    }
    follow_stall(master);
}

static void on_stopped(void *arg)
{
    struct weft_master *master = arg;
    if (master->stalled)
        follow_stall(master);
    weft__shutdown_go_on(master);
}

static void on_sync(void *arg, uint8_t counter)
{
    struct weft_master *master = arg;
    if (master->sync_drivers)
        weft__drivers_sync(master, counter);
}

static void on_life(void *arg, uint8_t node_id)
{
    struct weft_master *master = arg;
    weft__slave_pdo(master->slaves[node_id]);
}

int weft__exchange_open(struct weft_master *master, struct weft_error *error)
{
    struct image_owner owner = {weft__report_event, on_stall, on_sync, on_life, on_stopped, master};
    master->image = weft__image_open(master->core, master->config, &owner);
    return master->image ? 0 : WEFT_NO_MEMORY(error);
}

int weft_view_open(struct weft_master *master, struct weft_view **view, struct weft_error *error)
{
    *view = NULL;
    if (!master)
        return WEFT_FAIL(error, -ENOENT, "there is no such bus");
    return weft__image_open_view(master->image, view, error);
}

int weft_cycle_add(struct weft_cycle *cycle, struct weft_master *master, struct weft_error *error)
{
    if (!master)
        return WEFT_FAIL(error, -ENOENT, "there is no such bus");
    const char *name = master->bus->name;
    return weft__image_join(master->image, cycle, name ? name : "bus", error);
}

struct timing_call {
    struct image *image;
    struct weft_timing *timing;
};

static int timing_on_strand(void *arg)
{
    const struct timing_call *call = arg;
    weft__image_timing(call->image, call->timing);
    return 0;
}

int weft_master_timing(struct weft_master *master, struct weft_timing *timing)
{
    return weft_core_call(master->core, timing_on_strand,
                          &(struct timing_call){master->image, timing});
}

bool weft__master_claims(const struct weft_master *master, uint32_t id)
{
    return weft__image_claims(master->image, id);
}
