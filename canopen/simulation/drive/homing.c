/*
 * Homing mode. The axis goes to the edge of the method's switch at the fast speed, and from there
 * to the next index pulse at the slow one. Switches and pulses that no script has placed turn up
 * after a short way, so homing is quick at any speed. The home switch has one edge, to which
 * methods 3 to 14 go straight. Method 0 is done at once and changes nothing.
 */
#include "canopen/simulation/drive/motor.h"

#define SECONDS_TO_SWITCH 0.2
#define SECONDS_TO_INDEX 0.1
#define INDEX_PITCH 1000.0 /* Between pulses, once a switch has been placed. */

enum {
    METHOD_NONE = 0,
    METHOD_LAST_WITH_SWITCH = 14,
    WITHOUT_INDEX = 16, /* Added to methods 1 to 14. */
    METHOD_INDEX_NEGATIVE = 33,
    METHOD_INDEX_POSITIVE = 34,
    METHOD_HERE_OLD = 35,
    METHOD_HERE = 37,
};

/* Methods 1 to 14: the way to the switch, and from it to the index pulse. */
static const struct {
    int8_t search;
    int8_t leave;
} ways[METHOD_LAST_WITH_SWITCH + 1] = {
    [1] = {-1, 1},  [2] = {1, -1},   [3] = {1, -1},  [4] = {1, 1},    [5] = {-1, 1},
    [6] = {-1, -1}, [7] = {1, -1},   [8] = {1, 1},   [9] = {1, -1},   [10] = {1, 1},
    [11] = {-1, 1}, [12] = {-1, -1}, [13] = {-1, 1}, [14] = {-1, -1},
};

static double speed_of(const struct motor *motor, unsigned sub)
{
    return weft__motor_amount(motor, WEFT_402_HOMING_SPEEDS, sub, DEFAULT_SPEED);
}

static double ramp_of(const struct motor *motor)
{
    return weft__motor_amount(motor, WEFT_402_HOMING_ACCELERATION, 0, AT_ONCE);
}

/* A way that takes between one and two times `seconds` at one of the two speeds. */
static double short_way(const struct motor *motor, unsigned sub, double seconds)
{
    return ceil(seconds * fmin(speed_of(motor, sub), ramp_of(motor) * seconds));
}

static double index_after(const struct motor *motor, double place, int way)
{
    if (!motor->placed[WEFT_SWITCH_NEGATIVE] && !motor->placed[WEFT_SWITCH_POSITIVE] &&
        !motor->placed[WEFT_SWITCH_HOME])
        return place + way * short_way(motor, 2, SECONDS_TO_INDEX);
    return way * (floor(way * place / INDEX_PITCH) + 1) * INDEX_PITCH;
}

/* Sets `switch_edge` and `home`. False for a method that does not exist. */
static bool plan(struct motor *motor, int method)
{
    motor->switch_edge = motor->home = motor->demand;
    if (method == METHOD_HERE || method == METHOD_HERE_OLD)
        return true;
    if (method == METHOD_INDEX_NEGATIVE || method == METHOD_INDEX_POSITIVE) {
        motor->home = index_after(motor, motor->demand, method == METHOD_INDEX_POSITIVE ? 1 : -1);
        return true;
    }
    if (method < 0) /* The vendor's, often to a hard stop. */
        method = WITHOUT_INDEX + 1;
    int kind = method > WITHOUT_INDEX ? method - WITHOUT_INDEX : method;
    if (kind > METHOD_LAST_WITH_SWITCH)
        return false;
    enum weft_switch which = kind == 1   ? WEFT_SWITCH_NEGATIVE
                             : kind == 2 ? WEFT_SWITCH_POSITIVE
                                         : WEFT_SWITCH_HOME;
    if (motor->placed[which])
        motor->switch_edge = motor->switches[which];
    else if (!(motor->forced_inputs >> which & 1))
        motor->switch_edge += ways[kind].search * short_way(motor, 1, SECONDS_TO_SWITCH);
    motor->home = kind == method ? index_after(motor, motor->switch_edge, ways[kind].leave)
                                 : motor->switch_edge;
    return true;
}

static bool is_running(const struct motor *motor)
{
    return motor->homing == HOMING_TO_SWITCH || motor->homing == HOMING_TO_ZERO;
}

static void finish(struct motor *motor)
{
    double position = (double)weft__motor_signed(motor, WEFT_402_HOME_OFFSET, 0, 0);
    bool inverted = weft__sim_has_quirk(motor->sim, WEFT_QUIRK_INVERTED_HOME_OFFSET);
    motor->offset = (inverted ? -position : position) - motor->home;
    motor->homing = HOMING_DONE;
}

static void on_control(struct motor *motor, unsigned before)
{
    if (!(motor->control & WEFT_CONTROL_START) || weft__motor_is_halted(motor)) {
        if (is_running(motor))
            motor->homing = HOMING_IDLE;
    } else if (!(before & WEFT_CONTROL_START)) {
        int method = (int)weft__motor_read(motor, motor->target);
        if (method == METHOD_NONE)
            motor->homing = HOMING_DONE;
        else if (!plan(motor, method))
            motor->homing = HOMING_FAILED;
        else if (method == METHOD_HERE || method == METHOD_HERE_OLD)
            finish(motor);
        else
            motor->homing = HOMING_TO_SWITCH;
    }
}

static void step(struct motor *motor, double seconds)
{
    double ramp = ramp_of(motor);
    if (!is_running(motor)) {
        weft__motor_ramp(motor, 0, 0, ramp, seconds);
    } else if (motor->homing == HOMING_TO_SWITCH) {
        if (weft__motor_approach(motor, motor->switch_edge, speed_of(motor, 1), ramp, ramp,
                                 seconds))
            motor->homing = HOMING_TO_ZERO;
    } else if (weft__motor_approach(motor, motor->home, speed_of(motor, 2), ramp, ramp, seconds) &&
               motor->place == motor->home) {
        finish(motor);
    }
}

static unsigned status(const struct motor *motor)
{
    unsigned still = motor->velocity == 0 && !is_running(motor) ? WEFT_STATUS_REACHED : 0;
    if (motor->homing == HOMING_FAILED)
        return still | WEFT_STATUS_ERROR;
    if (motor->homing != HOMING_DONE)
        return still;
    return weft__sim_has_quirk(motor->sim, WEFT_QUIRK_HOMED_WITHOUT_REACHED)
               ? WEFT_STATUS_ACKNOWLEDGE
               : still | WEFT_STATUS_ACKNOWLEDGE;
}

const struct mode weft__homing_mode = {WEFT_402_HOMING_METHOD, .on_control = on_control, step,
                                       status};
