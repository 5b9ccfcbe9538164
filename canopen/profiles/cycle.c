/* Runs the axes of a cycle: at each snapshot they take their inputs, and each commit has theirs. */
#include <math.h>

#include "canopen/profiles/axis.h"

#define FOR_EACH_LINE(line, axes)                                                                  \
    for (struct axis_line * (line) = (axes)->lines; (line); (line) = (line)->next)

/* Of a statusword: the state, the internal limit, "follows" and the following error. */
enum { STEADY_STATUS = 0x6F | WEFT_STATUS_ACKNOWLEDGE | WEFT_STATUS_ERROR | WEFT_STATUS_LIMIT };

enum axis_output weft__target_of(int mode)
{
    if (mode == WEFT_MODE_IP || mode == WEFT_MODE_VL)
        return mode == WEFT_MODE_IP ? OUT_IP : OUT_VL;
    if (weft__mode_in(mode, VELOCITY_MODES | TORQUE_MODES))
        return weft__mode_in(mode, VELOCITY_MODES) ? OUT_VELOCITY : OUT_TORQUE;
    return OUT_POSITION;
}

/* A position wraps as the drive's does. A double tells counts apart up to 2^53. */
bool weft__axis_fits(const struct weft_axis *axis, double value)
{
    uint64_t mask = axis->outputs[weft__target_of(axis->sent_mode)].mask;
    if (!(fabs(value) < 0x1p53))
        return false;
    int64_t raw = weft__round(value);
    if (weft__mode_in(axis->sent_mode, POSITION_MODES))
        raw = weft__axis_wrap(axis, raw);
    return (uint64_t)(raw < 0 ? -(raw + 1) : raw) <= mask / 2;
}

/* The width is the EDS's and the sign the profile's. */
static void put(struct weft_axis *axis, enum axis_output output, int64_t value)
{
    const struct weft_var *var = &axis->outputs[output];
    if (weft__is_mapped(var))
        weft__view_set_for_axis(axis->line->view, var,
                                (int64_t)((((uint64_t)value & var->mask) ^ var->sign) - var->sign));
}

/*
 * While the drive may obey it, the target does not follow the position. That lags behind a path, so
 * it would throw back a drive that is slow to begin its quick stop.
 */
static bool holds_target(const struct weft_axis *axis)
{
    if (axis->phase <= AXIS_WAITING)
        return axis->latched && weft__mode_in(axis->sent_mode, PATH_MODES);
    return axis->state == WEFT_402_ENABLED && axis->sent_mode != WEFT_MODE_HM;
}

/* Before the first position there is no safe target, and before the survey no safe profile. */
static bool may_send(const struct weft_axis *axis)
{
    bool lacks_profile = false;
    for (unsigned i = 0; i <= OUT_DECELERATION - OUT_SPEED; i++)
        lacks_profile |=
            axis->pending >> (ITEM_SPEED + i) & 1 && weft__is_mapped(&axis->outputs[OUT_SPEED + i]);
    return axis->phase > AXIS_WAITING ||
           ((axis->has_position ||
             (axis->present && !weft__is_mapped(&axis->inputs[IN_POSITION]))) &&
            (!lacks_profile || weft__drive_is_powered(axis->state)));
}

/*
 * Targets that the mode does not use are neutral, so that a change of mode moves nothing. A drive
 * that is off gets its own profile back.
 */
static void stage(struct weft_axis *axis)
{
    bool leads = axis->phase >= AXIS_RUNNING;
    bool holds = holds_target(axis) && (!leads || weft__mode_in(axis->sent_mode, POSITION_MODES));
    if (!holds)
        axis->demand = axis->sent = (double)axis->position;
    axis->tethered &= holds;
    int64_t target =
        weft__axis_wrap(axis, weft__round(axis->tethered ? axis->tether : axis->demand));
    enum axis_output active = leads ? weft__target_of(axis->sent_mode) : OUTPUTS;
    bool is_off = axis->phase <= AXIS_WAITING && !weft__drive_is_powered(axis->state);
    if (is_off)
        axis->sent_mode = axis->mode;
    axis->control = weft__power_command(axis);
    put(axis, OUT_CONTROL, axis->control);
    put(axis, OUT_MODE, axis->sent_mode);
    put(axis, OUT_POSITION, target);
    put(axis, OUT_IP, target);
    for (enum axis_output output = OUT_VELOCITY; output <= OUT_TORQUE; output++)
        put(axis, output, output == active ? weft__round(axis->rate) : 0);
    for (unsigned i = 0; i <= OUT_DECELERATION - OUT_SPEED; i++)
        put(axis, OUT_SPEED + i, (is_off ? axis->values : axis->wanted)[ITEM_SPEED + i]);
}

static uint64_t bits_of(const struct weft_var *var, uint64_t mask)
{
    return (mask & var->mask) << var->shift[0];
}

/* An axis that only follows the program's path is left alone until its statusword changes. */
static void settle(struct weft_axis *axis)
{
    struct weft_view *view = axis->line->view;
    const struct weft_var *target = &axis->outputs[weft__target_of(axis->sent_mode)];
    bool idle = axis->command == COMMAND_SETPOINT || axis->command == COMMAND_HOLD;
    if (!axis->can_be_steady || !idle || !weft_axis_ready(axis) || axis->pending ||
        weft__following_is_refused(axis) || axis->tethered ||
        !weft__mode_in(axis->sent_mode, PATH_MODES) || target->places != 1 ||
        target->mask != UINT32_MAX || axis->span <= UINT32_MAX || axis->silent_ns ||
        (int32_t)axis->position != axis->raw_position)
        return;
    axis->input_cell = &view->snapshot.inputs[axis->inputs[IN_STATUS].slot[0]];
    axis->steady_mask = bits_of(&axis->inputs[IN_STATUS], STEADY_STATUS) |
                        bits_of(&axis->inputs[IN_MODE], UINT8_MAX);
    axis->steady_bits = RELAXED_LOAD(axis->input_cell->payload) & axis->steady_mask;
    axis->position_shift = axis->inputs[IN_POSITION].shift[0];
    axis->target_cell = &view->staged.outputs[target->slot[0]].payload;
    axis->target_shift = target->shift[0];
    axis->steady = true;
}

static void take_stall(struct axis_line *line, bool stalled)
{
    if (stalled == line->stalled)
        return;
    line->stalled = stalled;
    line->resumed = false;
    if (!stalled)
        return;
    FOR_EACH_AXIS (axis, line)
        weft__axis_trip(axis, WEFT_TRIP_STALL, "a control thread has stalled");
}

/* Returns whether any node of the bus has stopped, started or booted since the last call. */
static bool take_changes(struct axis_line *line)
{
    struct weft_view *view = line->view;
    unsigned nodes = RELAXED_LOAD(view->snapshot.nodes_version);
    take_stall(line, view->stalled);
    bool changed =
        view->terms_seen != line->terms_seen || nodes != line->nodes_seen || !view->image;
    line->terms_seen = view->terms_seen;
    line->nodes_seen = nodes;
    return changed;
}

/* Returns whether the sample is a new one, with nothing changed but a position that follows. */
static inline bool take_steady(struct weft_axis *axis, int64_t previous_ns)
{
    uint64_t payload = RELAXED_LOAD(axis->input_cell->payload);
    if ((payload & axis->steady_mask) != axis->steady_bits ||
        RELAXED_LOAD(axis->input_cell->stamp_ns) <= previous_ns)
        return false;
    int32_t step =
        (int32_t)((uint32_t)(payload >> axis->position_shift) - (uint32_t)axis->position);
    if (!weft__following_holds(axis, axis->position + step))
        return false;
    axis->step = step;
    axis->position += step;
    weft__following_note_sample(axis);
    return true;
}

/* A bus that is slower than its cycle takes one step of a path for each of its own SYNCs. */
static void take_line(struct axis_line *line)
{
    bool synced = line->view->current_ns != line->view->previous_ns ||
                  (line->count && line->members[0]->period_ns <= line->axes->period_ns);
    bool committed = line->committed && synced;
    line->committed &= !synced;
    weft__view_begin(line->view);
    line->view->begun = false; /* The commit checks again. */
    bool changed = take_changes(line);
    int64_t previous_ns = line->view->previous_ns;
    FOR_EACH_AXIS (axis, line) { /* The buses' work has usually pushed them out of the cache. */
        __builtin_prefetch(&axis->input_cell, 1);
        __builtin_prefetch(&axis->from_offset, 1);
    }
    FOR_EACH_AXIS (axis, line) {
        if (committed) {
            axis->demand_step = axis->demand - axis->sent;
            axis->sent = axis->demand;
            weft__following_note_step(axis);
        }
        if (axis->steady && !changed && take_steady(axis, previous_ns))
            continue;
        weft__axis_unsettle(axis);
        weft__feedback_take(axis);
        weft__power_step(axis);
    }
}

static void on_snapshot(struct cycle_client *client, int missed)
{
    struct axes *axes = WEFT_CONTAINER_OF(client, struct axes, client);
    axes->count++;
    axes->period_ns = axes->cycle->period_us * WEFT_US;
    axes->missed_ns = missed * axes->period_ns;
    FOR_EACH_LINE (line, axes)
        take_line(line);
    FOR_EACH_LINE (line, axes) {
        if (!line->unsteady)
            continue;
        FOR_EACH_AXIS (axis, line) {
            if (!axis->steady)
                weft__group_step(axis);
        }
    }
}

/* All that can trip a group comes before any of its outputs is staged. */
static void on_commit(struct cycle_client *client)
{
    struct axes *axes = WEFT_CONTAINER_OF(client, struct axes, client);
    FOR_EACH_LINE (line, axes) {
        if (!line->view->begun)
            weft__view_begin(line->view);
        take_stall(line, line->view->stalled);
        if (!line->unsteady && line->view->terms_seen == line->terms_seen)
            continue;
        FOR_EACH_AXIS (axis, line) {
            weft__feedback_check_run(axis);
            if (!axis->steady && axis->phase >= AXIS_RUNNING)
                weft__motion_advance(axis, line->committed ? 0 : axis->period_ns);
        }
    }
    FOR_EACH_LINE (line, axes) {
        line->committed = true;
        if (!line->unsteady)
            continue;
        FOR_EACH_AXIS (axis, line) {
            if (axis->steady)
                continue;
            if (may_send(axis))
                stage(axis);
            weft__axis_send_errand(axis);
            settle(axis);
            line->unsteady -= axis->steady;
        }
    }
}

/*
 * The program may acknowledge a stall that no snapshot has shown its axes yet. That is a decision
 * to go on, so it may enable them at once.
 */
static void on_resume(struct cycle_client *client)
{
    FOR_EACH_LINE (line, WEFT_CONTAINER_OF(client, struct axes, client)) {
        take_stall(line, line->view->stalled);
        line->resumed = line->stalled;
        FOR_EACH_AXIS (axis, line) {
            if (axis->trip.cause == WEFT_TRIP_STALL)
                axis->group->reflex = 0;
        }
    }
}

/* A steady axis points into its view's tables. */
static void on_move(struct cycle_client *client)
{
    FOR_EACH_LINE (line, WEFT_CONTAINER_OF(client, struct axes, client)) {
        FOR_EACH_AXIS (axis, line)
            weft__axis_unsettle(axis);
    }
}

static void on_free(struct cycle_client *client)
{
    struct axes *axes = WEFT_CONTAINER_OF(client, struct axes, client);
    for (struct axis_line *line; (line = axes->lines); weft_free(line)) {
        axes->lines = line->next;
        FOR_EACH_AXIS (axis, line)
            weft__axis_free(axis);
        weft_free(line->members);
    }
    weft_free(axes);
}

const struct cycle_client weft__axes_client = {on_snapshot, on_commit, on_resume, on_move, on_free};
