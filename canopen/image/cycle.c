/* The control thread's side of a cycle: its life, its commits and its own clock. */
#include <errno.h>

#include "canopen/image/state.h"

struct weft_cycle *weft__cycle_new(const struct weft_cycle_options *options)
{
    struct weft_cycle *cycle = weft_alloc(sizeof *cycle);
    if (!cycle)
        return NULL;
    cycle->own_clock = options && options->own_clock;
    cycle->lone = !options;
    cycle->ready_ns = WEFT_NEVER;
    cycle->waits = !cycle->lone;
    cycle->unsupervised = options && options->unsupervised;
    cycle->owners = 1;
    return cycle;
}

void weft__cycle_disown(struct weft_cycle *cycle)
{
    if (--cycle->owners > 0)
        return;
    if (cycle->client)
        cycle->client->on_free(cycle->client);
    for (struct weft_view *view = cycle->views, *sibling; view; view = sibling) {
        sibling = view->sibling;
        weft__view_free(view);
    }
    weft_free(cycle);
}

struct view_call {
    struct weft_view *view;
    int (*fn)(struct image *image, void *arg);
    void *arg;
    bool missed; /* The view had left the bus when the strand's turn came. */
};

static int call_on_strand(void *arg)
{
    struct view_call *call = arg;
    struct image *image = weft__view_enter(call->view);
    call->missed = !image || !weft__core_is_current(image->core);
    if (image)
        weft__view_leave(call->view);
    return call->missed ? 0 : call->fn(image, call->arg);
}

/* The master and its core may be closed during the wait, so only the strand is kept. */
int weft__view_call(struct weft_view *view, int (*fn)(struct image *image, void *arg), void *arg)
{
    for (const struct image *image; (image = weft__view_enter(view));) {
        struct view_call call = {view, fn, arg, false};
        struct weft_strand *strand = image->core->strand;
        if (strand)
            weft_strand_retain(strand);
        weft__view_leave(view);
        int status =
            strand ? weft_strand_call(strand, call_on_strand, &call) : call_on_strand(&call);
        weft_strand_close(strand);
        if (!call.missed)
            return status;
    }
    return -ENOENT;
}

void weft__cycle_end(struct weft_cycle *cycle)
{
    cycle->unsupervised = true;
    cycle->owners++; /* The close of a lone view's master also ends the application's share. */
    bool owned = !cycle->lone;
    FOR_EACH_VIEW (view, cycle)
        owned |= weft__view_call(view, weft__view_close_on_strand, view) != -ENOENT;
    cycle->owners -= owned;
    weft__cycle_disown(cycle);
}

void weft_view_close(struct weft_view *view)
{
    if (view && view->cycle->lone)
        weft__cycle_end(view->cycle);
}

struct weft_view *weft_cycle_view(const struct weft_cycle *cycle, const char *bus)
{
    FOR_EACH_VIEW (view, cycle) {
        if (!bus || strcmp(view->name, bus) == 0)
            return view;
    }
    return NULL;
}

/* Cores without a clock, as in virtual time, know only the time of their last run. */
int64_t weft__cycle_now(const struct weft_cycle *cycle)
{
    int64_t (*now_ns)(void) = cycle->now_ns;
    if (now_ns)
        return now_ns();
    int64_t latest_ns = 0;
    FOR_EACH_VIEW (view, cycle) {
        const struct image *image = weft__view_enter(view);
        if (!image)
            continue;
        int64_t run_ns = __atomic_load_n(&image->core->now_ns, __ATOMIC_RELAXED);
        latest_ns = run_ns > latest_ns ? run_ns : latest_ns;
        weft__view_leave(view);
    }
    return latest_ns;
}

/* The watchdog acquires `awaited` through this. */
void weft__cycle_beat(struct weft_cycle *cycle, unsigned steps)
{
    atomic_store_explicit(&cycle->beat, RELAXED_LOAD(cycle->beat) + steps, memory_order_release);
}

void weft__view_poke(struct weft_view *view)
{
    struct image *image = weft__view_enter(view);
    if (!image)
        return;
    weft__views_poke(image);
    weft__view_leave(view);
}

static int64_t next_tick(const struct weft_cycle *cycle, int64_t now_ns)
{
    uint32_t period_us = cycle->period_us;
    if (!period_us)
        return 0;
    return weft__next_tick(cycle->own_clock ? cycle->clock_us : now_ns / WEFT_US, period_us);
}

static bool needs_commit(const struct weft_view *view, int64_t tick_us)
{
    return view->committed_kinds & SYNCHRONOUS && weft__view_has_tick(view, tick_us);
}

int weft_cycle_commit(struct weft_cycle *cycle)
{
    if (cycle->client)
        cycle->client->on_commit(cycle->client);
    int64_t now_ns = weft__cycle_now(cycle);
    int64_t tick_us = next_tick(cycle, now_ns);
    bool needed = false;
    bool in_time = true;
    bool overdue = false;
    FOR_EACH_VIEW (view, cycle) {
        if (!view->begun)
            weft__view_begin(view);
        if (view->staged_kinds & ~view->committed_kinds)
            view->committed_kinds |= view->staged_kinds;
        if (needs_commit(view, tick_us)) {
            needed = true;
            in_time &= cycle->own_clock || now_ns + view->lead_ns < tick_us * WEFT_US;
        }
        overdue |= cycle->due_us && cycle->due_us < tick_us && needs_commit(view, cycle->due_us);
    }
    /* Its SYNC has passed. It must not take the next from the commit that follows newer inputs. */
    if (overdue && in_time) {
        tick_us = cycle->due_us;
        needed = true;
        in_time = false;
    }
    cycle->due_us = 0;
    bool chosen = weft__gate_commit(cycle, tick_us, in_time);
    bool late = needed && !chosen && cycle->won_us != tick_us;
    if (chosen)
        cycle->won_us = tick_us;
    weft__cycle_beat(cycle, 2);

    bool stalled = cycle->stall != cycle->resumed;
    FOR_EACH_VIEW (view, cycle) {
        view->begun = false;
        view->staged_kinds = 0;
        view->staged.serial++;
        stalled |= view->stalled;
        struct image *image = view->committed_kinds ? weft__view_enter(view) : NULL;
        if (!image)
            continue;
        weft__views_poke(image);
        if (late)
            image->timing.late_commits++;
        if (cycle->ready_ns != WEFT_NEVER)
            weft__histogram_add(&image->timing.turn_round, now_ns - cycle->ready_ns);
        weft__view_leave(view);
    }
    cycle->ready_ns = WEFT_NEVER;
    return stalled ? -ECANCELED : needed && !chosen ? WEFT_COMMIT_HELD : 0;
}

int weft_view_commit(struct weft_view *view)
{
    return weft_cycle_commit(view->cycle);
}

int weft_cycle_sync(struct weft_cycle *cycle)
{
    if (!cycle->own_clock)
        return -EINVAL;
    int64_t tick_us = next_tick(cycle, 0);
    weft__gate_seal(cycle, tick_us);
    cycle->clock_ns = weft__cycle_now(cycle);
    cycle->clock_us = tick_us;
    FOR_EACH_VIEW (view, cycle)
        weft__view_poke(view);
    return 0;
}

void weft_view_unsupervise(struct weft_view *view)
{
    view->cycle->unsupervised = true;
}

bool weft_cycle_stalled(const struct weft_cycle *cycle)
{
    FOR_EACH_VIEW (view, cycle) {
        if (view->stalled)
            return true;
    }
    return cycle->stall != cycle->resumed;
}

bool weft_view_stalled(const struct weft_view *view)
{
    return weft_cycle_stalled(view->cycle);
}

/* All buses are told, since one may be about to learn of the stall from the others. */
void weft_cycle_resume(struct weft_cycle *cycle)
{
    if (!weft_cycle_stalled(cycle))
        return;
    if (cycle->client)
        cycle->client->on_resume(cycle->client);
    weft__cycle_beat(cycle, 2);
    cycle->resumed = cycle->stall;
    FOR_EACH_VIEW (view, cycle) {
        view->resuming = true;
        weft__view_poke(view);
    }
}

void weft_view_resume(struct weft_view *view)
{
    weft_cycle_resume(view->cycle);
}
