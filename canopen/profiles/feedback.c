/* What an axis learns of its drive: from the snapshot, and from errands. */
#include "canopen/profiles/axis.h"

#define DIAGNOSIS_PAUSE_NS (100 * WEFT_MS)
#define FULL_SPAN (INT64_C(1) << 32)

enum { MAX_DIAGNOSES = 3 };

/* Read after each boot, since an EDS's defaults need not be the drive's values. */
enum {
    SURVEY = PROFILE_ITEMS | ITEM(MODES) | ITEM(RANGE_LOW) | ITEM(RANGE_HIGH) | ITEM(MAX_SPEED) |
             ITEM(VELOCITY_UNIT) | ITEM(WINDOW) | ITEM(FOLLOWING_WINDOW) | ITEM(CONNECTION_OPTION),
};

void weft__axis_read(struct weft_axis *axis, unsigned items)
{
    axis->to_read |= items & (axis->readable | ITEM(ERROR_CODE));
    axis->pending |= axis->to_read;
}

void weft__axis_write(struct weft_axis *axis, enum item item, uint32_t value)
{
    enum axis_output output = item == ITEM_MODE ? OUT_MODE : OUT_SPEED + (item - ITEM_SPEED);
    axis->wanted[item] = value;
    if (weft__is_mapped(&axis->outputs[output]) || axis->written[item] == value)
        return;
    axis->written[item] = value;
    axis->to_write |= 1U << item & axis->writable;
    axis->pending |= axis->to_write;
}

/* The other modes move nothing until a bit of the controlword tells them to. */
void weft__axis_neutralise(struct weft_axis *axis, int mode)
{
    enum axis_output output = weft__target_of(mode);
    if (!weft__mode_in(mode, MODE_BIT(CSP) | MODE_BIT(CSV) | MODE_BIT(PV) | TORQUE_MODES) ||
        weft__is_mapped(&axis->outputs[output]) || (output == OUT_POSITION && !axis->has_position))
        return;
    enum item item = output == OUT_POSITION   ? ITEM_TARGET_POSITION
                     : output == OUT_VELOCITY ? ITEM_TARGET_VELOCITY
                                              : ITEM_TARGET_TORQUE;
    axis->wanted[item] = output == OUT_POSITION ? (uint32_t)axis->raw_position : 0;
    axis->to_write |= 1U << item & axis->writable;
    axis->pending |= axis->to_write;
}

void weft__axis_send_errand(struct weft_axis *axis)
{
    struct errand *errand = &axis->errand;
    if (axis->errand_sent || !axis->pending || !axis->present)
        return;
    errand->writes = axis->to_write;
    errand->reads = axis->to_read & ~axis->to_write;
    memcpy(errand->values, axis->wanted, sizeof errand->values);
    axis->errand_void = false;
    axis->errand_sent = weft__errand_send(errand);
    if (axis->errand_sent)
        axis->to_read = axis->to_write = 0;
}

/* A drive whose position lies outside 607B evidently does not wrap there. */
static void take_range(struct weft_axis *axis)
{
    int32_t low = (int32_t)axis->values[ITEM_RANGE_LOW];
    int32_t high = (int32_t)axis->values[ITEM_RANGE_HIGH];
    bool wraps = low < high && axis->raw_position >= low && axis->raw_position <= high;
    axis->low = wraps ? low : INT32_MIN;
    axis->span = wraps ? (int64_t)high - low + 1 : FULL_SPAN;
}

static void refuse(struct weft_axis *axis, unsigned items)
{
    enum item item = (enum item)__builtin_ctz(items);
    for (unsigned other = item; other < ITEMS; other++)
        axis->written[other] = items >> other & 1 ? 0 : axis->written[other];
    if (axis->phase < AXIS_WAITING)
        return;
    weft__axis_trip(axis, WEFT_TRIP_REFUSED, "the drive has not taken a value");
    axis->trip.item = item;
    axis->trip.abort = axis->errand.abort;
}

static void take_errand(struct weft_axis *axis)
{
    const struct errand *errand = &axis->errand;
    if (!axis->errand_sent || errand->away)
        return;
    axis->errand_sent = false;
    axis->pending = axis->to_read | axis->to_write;
    if (axis->errand_void)
        return;
    for (unsigned item = 0; item < ITEMS; item++) {
        if (!(errand->reads >> item & 1))
            continue;
        const uint32_t *own = PROFILE_ITEMS >> item & 1 ? errand->own : errand->values;
        bool failed = errand->failed >> item & 1;
        axis->written[item] = failed ? 0 : errand->values[item];
        axis->values[item] = axis->wanted[item] = failed ? 0 : own[item];
    }
    axis->known |= errand->reads & ~errand->failed;
    axis->group->pace.known &= !(errand->reads & PROFILE_ITEMS);
    if (errand->reads & SURVEY) {
        take_range(axis);
        weft__feedback_rebase(axis);
        weft__limits_set(axis);
    }
    if (errand->reads & ITEM(MODE_DISPLAY))
        axis->shown_mode = (int8_t)axis->values[ITEM_MODE_DISPLAY];
    if (errand->reads & ITEM(ERROR_CODE) && axis->fault_ns)
        axis->error_code = (uint16_t)axis->values[ITEM_ERROR_CODE];
    if (errand->failed & errand->writes)
        refuse(axis, errand->failed & errand->writes);
}

void weft__feedback_forget(struct weft_axis *axis)
{
    axis->present = axis->has_position = axis->homed = false;
    axis->errand_void = true;
    axis->to_read = axis->to_write = axis->pending = axis->known = 0;
    memset(axis->values, 0, sizeof axis->values);
    memset(axis->written, 0, sizeof axis->written);
    axis->group->pace.known = false;
    take_range(axis);
    weft__limits_set(axis);
    weft__axis_read(axis, SURVEY | (axis->homing ? ITEM(HOMING_METHOD) : 0));
}

void weft__feedback_rebase(struct weft_axis *axis)
{
    axis->position = axis->raw_position;
    axis->step = 0;
}

int64_t weft__axis_wrap(const struct weft_axis *axis, int64_t position)
{
    int64_t offset = (position - axis->low) % axis->span;
    return axis->low + (offset < 0 ? offset + axis->span : offset);
}

static int64_t input_of(const struct weft_axis *axis, enum axis_input input)
{
    return weft_view_get(axis->line->view, &axis->inputs[input]);
}

/* An event-driven input is as good as new for as long as its node is alive. */
static bool has_come(const struct weft_axis *axis, enum axis_input input)
{
    const struct weft_var *var = &axis->inputs[input];
    return weft_view_fresh(axis->line->view, var) ||
           (!(axis->cyclic >> input & 1) && weft__view_has(axis->line->view, var));
}

static void take_position(struct weft_axis *axis)
{
    axis->unmoved_ns += weft__axis_cycle_ns(axis);
    if (!has_come(axis, IN_POSITION))
        return;
    int32_t raw = (int32_t)input_of(axis, IN_POSITION);
    int64_t step = axis->has_position ? (int64_t)raw - axis->raw_position : 0;
    if (2 * step >= axis->span || 2 * step < -axis->span)
        step += step > 0 ? -axis->span : axis->span;
    axis->raw_position = raw;
    axis->position = axis->has_position ? axis->position + step : raw;
    axis->step = (int32_t)step;
    axis->step_ns = axis->unmoved_ns + axis->line->axes->missed_ns;
    axis->unmoved_ns = 0;
    axis->has_position = true;
    weft__travel_note(&axis->travel, axis->step);
}

/* The EMCY may come after the statusword, so a fault without a code is asked about again. */
static void diagnose(struct weft_axis *axis)
{
    if (axis->state != WEFT_402_FAULT && axis->state != WEFT_402_FAULT_REACTION) {
        axis->fault_ns = axis->diagnoses = 0;
        return;
    }
    if (!axis->fault_ns)
        axis->error_code = 0;
    axis->fault_ns += weft__axis_cycle_ns(axis);
    if (input_of(axis, IN_ERROR))
        axis->error_code = (uint16_t)input_of(axis, IN_ERROR);
    if (!axis->error_code && axis->diagnoses < MAX_DIAGNOSES &&
        axis->fault_ns > axis->diagnoses * DIAGNOSIS_PAUSE_NS) {
        axis->diagnoses++;
        weft__axis_read(axis, ITEM(ERROR_CODE));
    }
}

void weft__axis_unsettle(struct weft_axis *axis)
{
    if (!axis->steady)
        return;
    axis->steady = false;
    axis->line->unsteady++;
    axis->raw_position = (int32_t)axis->position;
    axis->step_ns = weft__axis_cycle_ns(axis) + axis->line->axes->missed_ns;
    axis->travel = (struct travel){axis->step, .calm = axis->step ? 0 : 2};
}

/* An axis that has yet to find its drive is still waiting for it. */
static void lose(struct weft_axis *axis, enum weft_trip cause, const char *text)
{
    weft__axis_unsettle(axis);
    if (axis->phase > AXIS_WAITING)
        weft__axis_trip(axis, cause, text);
    axis->present = axis->latched = false;
}

void weft__feedback_check_run(struct weft_axis *axis)
{
    struct weft_view *view = axis->line->view;
    unsigned run = view->staged.runs[axis->node_id];
    if (run == axis->run)
        return;
    axis->run = run;
    if (!view->stalled && !axis->joined && axis->phase > AXIS_WAITING)
        weft__power_enter(axis, AXIS_WAITING); /* As when the image has just ended a stop. */
    if (view->stalled)
        lose(axis, WEFT_TRIP_STALL, "a control thread has stalled");
    else
        lose(axis, WEFT_TRIP_LOST, "its node has stopped or restarted");
}

/* The program, or another axis of the node, may have acknowledged the restart already. */
static void check_boot(struct weft_axis *axis)
{
    struct weft_view *view = axis->line->view;
    weft__view_acknowledge_for_axes(view, axis->node_id);
    if (axis->boot == weft__view_known_boot(view, axis->node_id))
        return;
    axis->boot = weft__view_known_boot(view, axis->node_id);
    lose(axis, WEFT_TRIP_RESTART, "its node has restarted");
    weft__feedback_forget(axis);
}

/* A drive's PDOs miss long before its heartbeat does. */
static bool has_fallen_silent(struct weft_axis *axis)
{
    bool position_is_due = weft__is_mapped(&axis->inputs[IN_POSITION]);
    int64_t limit_ns = axis->config.feedback_timeout_ms * WEFT_MS;
    axis->silent_ns = has_come(axis, IN_STATUS) ? 0 : axis->silent_ns + weft__axis_cycle_ns(axis);
    return axis->silent_ns >= limit_ns || (position_is_due && axis->unmoved_ns >= limit_ns);
}

void weft__feedback_take(struct weft_axis *axis)
{
    const struct weft_view *view = axis->line->view;
    check_boot(axis);
    weft__feedback_check_run(axis);
    take_errand(axis);
    if (!weft_view_alive(view, axis->node_id)) {
        lose(axis, WEFT_TRIP_LOST, "its node is no longer operational");
        axis->silent_ns = axis->unmoved_ns = axis->config.feedback_timeout_ms * WEFT_MS;
        return;
    }
    take_position(axis);
    if (has_fallen_silent(axis)) {
        lose(axis, WEFT_TRIP_LOST, "its TPDOs have stopped coming");
        return;
    }
    axis->present |= !axis->silent_ns && !view->stalled &&
                     (axis->has_position || !weft__is_mapped(&axis->inputs[IN_POSITION]));
    if (!axis->present)
        return;
    if (!axis->was_present) /* The time of its first boot does not count against the drive. */
        axis->phase_ns = axis->reset_ns = 0;
    axis->was_present = true;
    axis->statusword = (uint16_t)input_of(axis, IN_STATUS);
    axis->state = weft_402_state_of(axis->statusword);
    axis->latched &= axis->state == WEFT_402_ENABLED;
    if (weft__is_mapped(&axis->inputs[IN_MODE]))
        axis->shown_mode = (int8_t)input_of(axis, IN_MODE);
    diagnose(axis);
}
