/* What an axis tells the program, in numbers and in words. */
#include <math.h>
#include <stdio.h>

#include "canopen/profiles/axis.h"
#include "canopen/wire/node_frames.h"

const char *weft_axis_name(const struct weft_axis *axis)
{
    return axis->name;
}

double weft_axis_position(const struct weft_axis *axis)
{
    return axis->has_position ? (double)axis->position * axis->from_counts + axis->from_offset
                              : NAN;
}

/* The profile gives the sign, since some EDS files call these objects unsigned. */
static double signed_input(const struct weft_axis *axis, enum axis_input input)
{
    const struct weft_var *var = &axis->inputs[input];
    uint64_t sign = var->mask / 2 + 1;
    uint64_t raw = (uint64_t)weft_view_get(axis->line->view, var) & var->mask;
    return (double)(int64_t)((raw ^ sign) - sign);
}

double weft_axis_velocity(const struct weft_axis *axis)
{
    bool by_vl = axis->sent_mode == WEFT_MODE_VL && weft__is_mapped(&axis->inputs[IN_VL]);
    if ((by_vl || weft__is_mapped(&axis->inputs[IN_VELOCITY])) &&
        !(axis->has_position && weft__limits_misread_velocity(axis)))
        return signed_input(axis, by_vl ? IN_VL : IN_VELOCITY) * axis->config.velocity.from_drive;
    const struct axes *axes = axis->line->axes;
    int64_t step_ns = axis->steady ? axes->period_ns + axes->missed_ns : axis->step_ns;
    return axis->has_position ? axis->step * axis->from_counts * WEFT_SECOND / (double)step_ns
                              : NAN;
}

double weft_axis_torque(const struct weft_axis *axis)
{
    return weft__is_mapped(&axis->inputs[IN_TORQUE])
               ? signed_input(axis, IN_TORQUE) * axis->config.torque.from_drive
               : NAN;
}

bool weft_axis_ready(const struct weft_axis *axis)
{
    return axis->steady || (axis->phase == AXIS_RUNNING && axis->engaged &&
                            axis->sent_mode == axis->mode && !axis->homing);
}

/* Whether a drive that is to be off, or tripped, has yet to get there. */
static bool is_stopping(const struct weft_axis *axis)
{
    if (!axis->present || axis->phase_ns > STATE_TIMEOUT_NS + WEFT_SECOND)
        return false;
    if (axis->phase == AXIS_TRIPPED && axis->state == WEFT_402_QUICK_STOP)
        return !weft__drive_stands(axis->statusword, weft__axis_travel(axis));
    return weft__drive_is_powered(axis->state) || axis->state == WEFT_402_SWITCHED_ON ||
           axis->state == WEFT_402_READY;
}

bool weft_axis_busy(const struct weft_axis *axis)
{
    if (axis->reset)
        return true;
    if (axis->phase < AXIS_WAITING)
        return is_stopping(axis) || (axis->present && axis->pending);
    return !weft_axis_ready(axis) || (axis->command > COMMAND_SETPOINT && !axis->arrived) ||
           axis->paused;
}

struct weft_axis_status weft_axis_status(const struct weft_axis *axis)
{
    uint16_t statusword = axis->steady
                              ? (uint16_t)weft_view_get(axis->line->view, &axis->inputs[IN_STATUS])
                              : axis->statusword;
    return (struct weft_axis_status){
        .present = axis->present,
        .state = axis->state,
        .statusword = statusword,
        .mode = axis->mode,
        .trip = axis->trip.cause,
        .error_code = axis->fault_ns || axis->trip.cause == WEFT_TRIP_FAULT ? axis->error_code : 0,
        .homed = axis->homed,
        .at_limit = axis->statusword & WEFT_STATUS_LIMIT,
        .counts = axis->position,
    };
}

static const char *awaited_first(const struct weft_axis *axis)
{
    if (axis->line->stalled)
        return "the stall to end";
    if (!weft_view_alive(axis->line->view, axis->node_id))
        return "its node to be operational";
    if (!axis->present)
        return "its statusword and position to come";
    if (axis->reset)
        return "the fault reset";
    return axis->pending ? "the drive's answers by SDO" : "Switch on disabled";
}

const char *weft__axis_awaited(const struct weft_axis *axis)
{
    switch (axis->phase) {
    case AXIS_DESCENDING:
        return "the switching state";
    case AXIS_SELECTING:
        return "the drive to take mode %g";
    case AXIS_SWITCHING_ON:
        if (weft__axis_is_switched_on(axis))
            return "the rest of its group";
        return axis->state == WEFT_402_READY
                   ? "Switched on; check the drive's supply and safe torque off"
                   : "Ready to switch on; check the drive's supply and safe torque off";
    case AXIS_ENABLING:
        return "Operation enabled; check the drive's supply and safe torque off";
    case AXIS_CONFIRMING:
        return axis->shown_mode == (int)axis->sent_mode
                   ? "the drive's answers by SDO"
                   : "mode %g, and 6061 shows %g; the drive may need a lower switching_state";
    case AXIS_RUNNING:
        return !axis->engaged ? "the rest of its group"
               : axis->homing ? "homing to end"
                              : "a change of mode";
    case AXIS_STOPPING:
        return "a standstill, to change its mode";
    default:
        return awaited_first(axis);
    }
}

/* Puts the values in the place of each %g. */
static void fill_in(struct weft_error *out, const char *text, const double values[2])
{
    size_t used = 0;
    for (unsigned taken = 0; *text && used < sizeof out->message / 2; text++) {
        if (*text == '%' && taken < 2) {
            used += (size_t)snprintf(out->message + used, 32, "%.10g", values[taken++]);
            text++;
        } else {
            out->message[used++] = *text;
        }
    }
    out->message[used] = '\0';
}

static void describe_trip(const struct weft_axis *axis, struct weft_error *out)
{
    const struct weft_axis *culprit = axis->group->culprit;
    const struct trip *trip = &culprit->trip;
    struct weft_error text, refusal = {""};
    fill_in(&text, trip->text, trip->values);
    if (trip->item < ITEMS)
        weft_error_set(&refusal, " for %04X%s%s",
                       weft__item_object(trip->item, culprit->config.channel).index,
                       trip->abort ? ": " : "", trip->abort ? weft_abort_text(trip->abort) : "");
    const char *lead = trip->cause == WEFT_TRIP_TIMEOUT ? "it has waited in vain for " : "";
    if (axis->trip.cause == WEFT_TRIP_GROUP)
        weft_error_set(out, "stopped with %s, where %s%s%s", culprit->name, lead, text.message,
                       refusal.message);
    else
        weft_error_set(out, "stopped: %s%s%s", lead, text.message, refusal.message);
}

int weft_axis_check(const struct weft_axis *axis, struct weft_error *why)
{
    if (weft_axis_ready(axis))
        return 0;
    int status = axis->phase >= AXIS_WAITING ? -EAGAIN : -ECANCELED;
    if (!why)
        return status;
    struct weft_error cause = {"is not enabled"}, state = {"nothing has come from it"},
                      fault = {""};
    if (axis->phase == AXIS_TRIPPED) {
        describe_trip(axis, &cause);
    } else if (axis->phase >= AXIS_WAITING) {
        fill_in(&fault, weft__axis_awaited(axis), (double[]){axis->sent_mode, axis->shown_mode});
        weft_error_set(&cause, "waits for %s", fault.message);
    }
    if (axis->was_present)
        weft_error_set(&state, "%s%s, statusword %04X", axis->present ? "" : "last ",
                       weft_axis_state_name(axis->state), axis->statusword);
    uint16_t code = weft_axis_status(axis).error_code;
    const char *meaning = weft_emcy_name(code);
    fault.message[0] = '\0';
    if (code)
        weft_error_set(&fault, ", error %04X%s%s", code, meaning ? ": " : "",
                       meaning ? meaning : "");
    return WEFT_FAIL(why, status, "axis %s %s (%s%s)", axis->name, cause.message, state.message,
                     fault.message);
}

const char *weft_axis_state_name(enum weft_402_state state)
{
    switch (state) {
    case WEFT_402_NOT_READY:
        return "Not ready to switch on";
    case WEFT_402_DISABLED:
        return "Switch on disabled";
    case WEFT_402_READY:
        return "Ready to switch on";
    case WEFT_402_SWITCHED_ON:
        return "Switched on";
    case WEFT_402_ENABLED:
        return "Operation enabled";
    case WEFT_402_QUICK_STOP:
        return "Quick stop active";
    case WEFT_402_FAULT_REACTION:
        return "Fault reaction active";
    case WEFT_402_FAULT:
        return "Fault";
    default:
        return "Unknown state";
    }
}

const char *weft_trip_name(enum weft_trip trip)
{
    static const char *const names[] = {
        [WEFT_TRIP_NONE] = "",
        [WEFT_TRIP_FAULT] = "fault",
        [WEFT_TRIP_LOST] = "lost",
        [WEFT_TRIP_RESTART] = "restart",
        [WEFT_TRIP_STALL] = "stall",
        [WEFT_TRIP_DROPPED] = "dropped",
        [WEFT_TRIP_FOLLOWING] = "following-error",
        [WEFT_TRIP_SPEED] = "speed",
        [WEFT_TRIP_RANGE] = "range",
        [WEFT_TRIP_TIMEOUT] = "timeout",
        [WEFT_TRIP_REFUSED] = "refused",
        [WEFT_TRIP_HOMING] = "homing",
        [WEFT_TRIP_GROUP] = "group",
        [WEFT_TRIP_QUICK_STOP] = "quick-stop",
    };
    return (size_t)trip < sizeof names / sizeof *names ? names[trip] : "unknown";
}
