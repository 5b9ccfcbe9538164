/* Enabling and disabling, which is done for a whole group. An axis by itself is a group of one. */
#include "canopen/profiles/axis.h"

/* Were the call taken during a stall, acknowledging that would enable the axis. */
static bool is_stalled(const struct weft_axis *axis)
{
    FOR_EACH_MATE (member, axis) {
        if (member->line->view->stalled && !member->line->resumed)
            return true;
    }
    return false;
}

/*
 * A loop that enables whatever is tripped gives itself away by calling at once, and one that
 * enables whatever is not ready by calling again. So after a trip the call is on trial until the
 * group is switched on.
 */
int weft_axis_enable(struct weft_axis *axis)
{
    struct weft_group *group = axis->group;
    uint64_t now = axis->line->axes->count;
    bool is_new = weft__call_is_new(&group->enabled, axis);
    if (group->trial && group->trial != now) {
        group->trial = 0;
        FOR_EACH_MATE (member, axis)
            weft__power_enter(member, AXIS_TRIPPED);
        return -ECANCELED;
    }
    if (axis->phase >= AXIS_WAITING)
        return 0;
    if (!is_new || now <= group->reflex || is_stalled(axis))
        return -ECANCELED;
    group->trial = axis->phase == AXIS_TRIPPED ? now : 0;
    FOR_EACH_MATE (member, axis) {
        member->joined = member->engaged = false;
        weft__view_forget_held(member->line->view, member->node_id);
        weft__power_enter(member, AXIS_WAITING);
    }
    return 0;
}

void weft_axis_disable(struct weft_axis *axis)
{
    axis->group->trial = 0;
    if (axis->phase == AXIS_OFF)
        return;
    if (axis->phase != AXIS_TRIPPED) /* Enabling it again at once is then a new wish. */
        axis->group->enabled = (struct call_mark){0};
    FOR_EACH_MATE (member, axis) {
        member->trip.cause = WEFT_TRIP_NONE;
        weft__power_enter(member, AXIS_OFF);
    }
}

void weft_axis_quick_stop(struct weft_axis *axis)
{
    weft__axis_trip(axis, WEFT_TRIP_QUICK_STOP, "the program has asked for a quick stop");
}

/* What one member finds out about its group holds for the others in that cycle. */
static bool is_first_to_ask(uint64_t *asked, const struct weft_axis *axis)
{
    bool first = *asked != axis->line->axes->count;
    *asked = axis->line->axes->count;
    return first;
}

/* No member moves before all are enabled and in their modes. */
static void engage(struct weft_axis *axis)
{
    FOR_EACH_MATE (member, axis) {
        if (member->phase < AXIS_RUNNING)
            return;
    }
    FOR_EACH_MATE (member, axis)
        member->engaged = true;
}

/* An axis that comes back to Switched on for a change of mode goes on by itself. */
void weft__group_step(struct weft_axis *axis)
{
    if (axis->phase == AXIS_RUNNING && !axis->engaged &&
        is_first_to_ask(&axis->group->asked_running, axis))
        engage(axis);
    if (axis->homing &&
        (axis->config.independent || is_first_to_ask(&axis->group->asked_homing, axis)))
        weft__sides_step(axis);
    if (!weft__axis_is_switched_on(axis) || !is_first_to_ask(&axis->group->asked_on, axis))
        return;
    FOR_EACH_MATE (member, axis) {
        if (!member->joined && !weft__axis_is_switched_on(member))
            return;
    }
    axis->group->trial = 0;
    FOR_EACH_MATE (member, axis) {
        if (!member->joined) /* Only now are the defaults of all drives known. */
            weft__limits_set(member);
        weft__view_release_held(member->line->view, member->node_id); /* The call stands. */
        member->joined = true;
        member->trip.cause = WEFT_TRIP_NONE;
        if (weft__axis_is_switched_on(member))
            weft__power_enter(member, AXIS_ENABLING);
    }
}

/* A handle stays good when its group is joined with another. */
static struct weft_axis *first_of(const struct weft_group *group)
{
    return WEFT_CONTAINER_OF(group, struct weft_axis, own_group)->group->first;
}

struct weft_axis *weft_group_axis(const struct weft_group *group, size_t number)
{
    struct weft_axis *axis = first_of(group);
    for (; axis && number > 0; number--)
        axis = axis->mate;
    return axis;
}

int weft_group_enable(struct weft_group *group)
{
    return weft_axis_enable(first_of(group));
}

void weft_group_disable(struct weft_group *group)
{
    weft_axis_disable(first_of(group));
}

void weft_group_quick_stop(struct weft_group *group)
{
    weft_axis_quick_stop(first_of(group));
}

void weft_group_reset(struct weft_group *group)
{
    FOR_EACH_MATE (member, first_of(group))
        weft_axis_reset(member);
}

bool weft_group_ready(const struct weft_group *group)
{
    FOR_EACH_MATE (member, first_of(group)) {
        if (!weft_axis_ready(member))
            return false;
    }
    return true;
}

bool weft_group_busy(const struct weft_group *group)
{
    FOR_EACH_MATE (member, first_of(group)) {
        if (weft_axis_busy(member))
            return true;
    }
    return false;
}

int weft_group_check(const struct weft_group *group, struct weft_error *why)
{
    const struct weft_axis *first = first_of(group);
    if (first->phase == AXIS_TRIPPED)
        return weft_axis_check(first->group->culprit, why);
    const struct weft_axis *slowest = first;
    FOR_EACH_MATE (member, first) {
        if (!weft_axis_ready(member) &&
            (member->phase < slowest->phase || weft_axis_ready(slowest)))
            slowest = member;
    }
    return weft_axis_check(slowest, why);
}
