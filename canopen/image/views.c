/* The shard's side of the views: how they join and leave a bus, and keep step with its SYNC. */
#include <errno.h>
#include <time.h>

#include "canopen/image/state.h"

enum { USER_POLL_NS = 50000 };

static bool is_in_step(const struct weft_view *view)
{
    const struct image *image = view->image;
    if (!image->sends_sync || image->clock != (view->cycle->own_clock ? view->cycle : NULL))
        return false;
    uint32_t period_us = weft__sync_period_us(image);
    uint32_t cycle_us = view->cycle->period_us;
    return period_us == cycle_us || (period_us % cycle_us == 0 && !image->config->sync_window_us &&
                                     2 * weft__sync_traffic_ns(image) <= cycle_us * WEFT_US);
}

/* A bus that falls out of step may be the last that the others were waiting for. */
static void set_owed(struct weft_view *view, int64_t owed_us, int64_t now_ns)
{
    if (view->owed_us == owed_us)
        return;
    view->owed_us = owed_us;
    if (owed_us == WEFT_NEVER)
        weft__cycle_check_end(view->cycle, view->cycle->reached_us, now_ns);
}

void weft__views_keep_step(struct image *image)
{
    int64_t owed_us = image->awaited ? image->tick_us : image->next_us;
    FOR_EACH_VIEW_OF (view, image) {
        RELAXED_STORE(view->lead_ns, image->lead_ns);
        set_owed(view, is_in_step(view) ? owed_us : WEFT_NEVER, image->core->now_ns);
    }
}

static bool is_faster(const struct weft_view *view, const struct weft_view *than)
{
    return view->image && view->period_us &&
           (!than->period_us || view->period_us < than->period_us);
}

/* A bus that is not in step ends the cycles only if no other is in step or faster. */
static bool sets_the_pace(const struct weft_view *view)
{
    const struct weft_cycle *cycle = view->cycle;
    if (cycle->own_clock)
        return false;
    for (const struct weft_view *other = cycle->period_us ? cycle->views : NULL; other;
         other = other->sibling) {
        if (other->owed_us != WEFT_NEVER || is_faster(other, view))
            return false;
    }
    return true;
}

void weft__views_end_cycle(struct image *image)
{
    int64_t now_ns = weft__core_now(image->core);
    FOR_EACH_VIEW_OF (view, image) {
        if (view->owed_us != WEFT_NEVER) {
            view->owed_us = image->next_us;
            weft__cycle_check_end(view->cycle, image->tick_us, now_ns);
        } else if (sets_the_pace(view)) {
            weft__cycle_ring(view->cycle, now_ns);
        }
    }
}

static void tell_terms(struct weft_view *view, const struct image *image, unsigned id)
{
    const struct image_node *node = image->nodes[id];
    view->terms[id] = node ? (uint64_t)node->layout_key << 32 | node->run : image->id;
}

void weft__views_tell_terms(const struct image_node *node)
{
    FOR_EACH_VIEW_OF (view, node->image) {
        tell_terms(view, node->image, node->id);
        view->terms_version++;
    }
}

static void on_poke(struct weft_task *task)
{
    struct image *image = WEFT_CONTAINER_OF(task, struct image, poke);
    atomic_exchange(&image->poked, false); /* Reads what a later poker left alone. */
    if (image->finished)
        return;
    FOR_EACH_VIEW_OF (view, image) {
        if (view->cycle->waits)
            weft__inputs_tell_cycles(image);
    }
    weft__watchdog_poke(image);
    weft__sync_follow_clock(image);
    weft__commits_take(image);
}

void weft__views_poke(struct image *image)
{
    if (!atomic_exchange(&image->poked, true))
        weft__core_post(image->core, &image->poke);
}

void weft__views_init(struct image *image)
{
    image->poke.run = on_poke;
}

struct join {
    struct image *image;
    struct weft_view *view;
    bool is_new;
};

/* A new view has no old values, so no earlier restart or input concerns it. */
static void introduce(struct weft_view *view, const struct image *image)
{
    for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++)
        view->staged.acknowledged[id] =
            image->nodes[id] ? weft__node_boot(image->nodes[id]) : image->id;
    view->current_ns = image->snapshots.stamp_ns;
    struct weft_cycle *cycle = view->cycle;
    if (!cycle->laggard)
        cycle->laggard = view;
    _Atomic(struct weft_view *) *link = &cycle->views;
    while (*link)
        link = &(*link)->sibling;
    *link = view;
}

static uint32_t shortest_period_us(const struct weft_cycle *cycle)
{
    uint32_t shortest_us = 0;
    FOR_EACH_VIEW (view, cycle) {
        uint32_t period_us = view->period_us;
        if (period_us && (!shortest_us || period_us < shortest_us))
            shortest_us = period_us;
    }
    return shortest_us ? shortest_us : cycle->own_clock;
}

static int join_on_strand(void *arg)
{
    const struct join *join = arg;
    struct image *image = join->image;
    struct weft_view *view = join->view;
    struct weft_cycle *cycle = view->cycle;
    if (cycle->own_clock && (image->clock || image->lent_clock))
        return -EBUSY;
    if (!weft__view_reserve(view, image->input_slots, image->output_slots))
        return -ENOMEM;
    if (join->is_new)
        introduce(view, image);
    for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++)
        tell_terms(view, image, id);
    view->image_id = image->id;
    view->terms_version++;
    view->period_us = image->config->sync_period_us;
    view->stalled = image->stalled;
    view->stall_seen = cycle->stall;
    view->settled = false;
    cycle->period_us = shortest_period_us(cycle);
    cycle->now_ns = image->core->host.now_ns;
    cycle->owners++;

    weft__list_append(&image->views, &view->link);
    image->had_views = true;
    weft__doze_cancel(image);
    view->image = image;
    if (cycle->waits)
        weft__inputs_tell_cycles(image);
    if (cycle->own_clock)
        weft__sync_set_clock(image, cycle);
    weft__views_keep_step(image);
    weft__watchdog_poke(image);
    return 0;
}

static struct weft_view *new_view(struct weft_cycle *cycle, const char *name)
{
    size_t size = sizeof(struct weft_view) + strlen(name) + WEFT_CACHE_LINE;
    struct weft_view *view = weft_alloc(size - size % WEFT_CACHE_LINE);
    if (!view)
        return NULL;
    memcpy(view->name, name, strlen(name) + 1);
    view->cycle = cycle;
    view->staged.serial = 1;
    view->owed_us = WEFT_NEVER;
    view->borrowed = NO_BUFFER;
    view->spare = COMMIT_TAGS;
    for (unsigned tag = 0; tag < COMMIT_TAGS; tag++)
        view->buffer_of[tag] = tag;
    return view;
}

int weft__image_join(struct image *image, struct weft_cycle *cycle, const char *name,
                     struct weft_error *error)
{
    struct join join = {image, weft_cycle_view(cycle, name), false};
    if (join.view && join.view->image)
        return WEFT_FAIL(error, -EEXIST, "the cycle has a bus named %s already", name);
    join.is_new = !join.view;
    if (join.is_new && !(join.view = new_view(cycle, name)))
        return WEFT_NO_MEMORY(error);
    int status = weft_core_call(image->core, join_on_strand, &join);
    if (status == 0)
        return 0;
    if (join.is_new)
        weft__view_free(join.view);
    if (status == -ENOMEM)
        return WEFT_NO_MEMORY(error);
    if (status == -EBUSY)
        return WEFT_FAIL(error, status, "%s follows the clock of another cycle already", name);
    return WEFT_FAIL(error, status, "a view cannot be opened from another strand");
}

int weft__image_open_view(struct image *image, struct weft_view **view, struct weft_error *error)
{
    struct weft_cycle *cycle = weft__cycle_new(NULL);
    if (!cycle)
        return WEFT_NO_MEMORY(error);
    int status = weft__image_join(image, cycle, "", error);
    if (status < 0)
        weft__cycle_disown(cycle);
    else
        *view = cycle->views;
    return status;
}

void weft__view_detach(struct weft_view *view)
{
    struct image *image = view->image;
    weft__list_remove(&image->views, &view->link);
    set_owed(view, WEFT_NEVER, image->core->now_ns);
    view->stalled = false;
    view->image = NULL;
}

void weft__view_let_go(struct weft_view *view)
{
    while (view->users)
        nanosleep(&(struct timespec){.tv_nsec = USER_POLL_NS}, NULL);
    weft__cycle_disown(view->cycle);
}

/* The view stays with its bus until its last commit has had its SYNC, as on the other buses. */
int weft__view_close_on_strand(struct image *image, void *arg)
{
    struct weft_view *view = arg;
    weft__watchdog_poke(image);
    view->closing = true;
    if (image->lent_clock == view->cycle)
        image->lent_clock = NULL;
    if (image->clock == view->cycle)
        weft__sync_set_clock(image, NULL);
    weft__commits_take(image);
    return 0;
}

struct drop {
    struct image *image;
    struct weft_view *view; /* The one that was detached, or NULL when none is left. */
};

static int drop_on_strand(void *arg)
{
    struct drop *drop = arg;
    weft__image_finish(drop->image);
    drop->image->clock = drop->image->lent_clock = NULL;
    drop->view = LIST_ITEM(drop->image->views.first, struct weft_view, link);
    if (drop->view)
        weft__view_detach(drop->view);
    return 0;
}

/* One by one, since a view that is detached may join another bus at once. */
void weft__image_drop_views(struct image *image)
{
    struct drop drop = {.image = image};
    while (weft_core_call(image->core, drop_on_strand, &drop) == 0 && drop.view) {
        if (drop.view->cycle->lone && !drop.view->closing)
            drop.view->cycle->owners--;
        weft__view_let_go(drop.view);
    }
}
