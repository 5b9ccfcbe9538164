/*
 * The modes of operation that follow a target: by velocity, by torque, and by position per SYNC.
 * pv ramps by 6083 and 6084, has reached its target within 606D for 606E ms, and stands below 606F.
 * vl ramps by 6048 and 6049, as bits 4 to 6 allow, and tq by 6087. ip follows while bit 4 is set.
 */
#include "canopen/simulation/drive/motor.h"

/* The load is all friction, so a torque gives a speed: this many units per second per 0.1%. */
#define SPEED_PER_TORQUE 100.0

enum { VL_ENABLE_RAMP = 1 << 4, VL_UNLOCK_RAMP = 1 << 5, VL_USE_TARGET = 1 << 6 };

bool weft__motor_halts(struct motor *motor, double seconds)
{
    if (!weft__motor_is_halted(motor))
        return false;
    int64_t option = weft__motor_signed(motor, WEFT_402_HALT_OPTION, 0, 1);
    weft__motor_ramp(motor, 0, 0, weft__motor_deceleration(motor, option), seconds);
    return true;
}

static double target_of(const struct motor *motor)
{
    return (double)(weft__motor_read(motor, motor->target) +
                    weft__motor_read(motor, motor->target_offset));
}

/* Keeps `value` within plus and minus the amount in an object, and says so in bit 11. */
static double within(struct motor *motor, double value, unsigned index, unsigned sub)
{
    double most = weft__motor_amount(motor, index, sub, HUGE_VAL);
    motor->mode_bits &= (uint16_t)~WEFT_STATUS_LIMIT;
    if (fabs(value) <= most)
        return value;
    motor->mode_bits |= WEFT_STATUS_LIMIT;
    return copysign(most, value);
}

static double actual_velocity(const struct motor *motor)
{
    return motor->blocked ? 0 : motor->velocity;
}

/* While halt is set, bit 10 means standstill. */
static unsigned reached_if(const struct motor *motor, bool on_target)
{
    return (weft__motor_is_halted(motor) ? motor->velocity == 0 : on_target) ? WEFT_STATUS_REACHED
                                                                             : 0;
}

static void stand_still(struct motor *motor, double seconds)
{
    weft__motor_ramp(motor, 0, 0, AT_ONCE, seconds);
}

static unsigned no_status(const struct motor *motor)
{
    (void)motor;
    return 0;
}

static void step_pv(struct motor *motor, double seconds)
{
    if (weft__motor_halts(motor, seconds))
        return;
    double acceleration = weft__motor_amount(motor, WEFT_402_PROFILE_ACCELERATION, 0, AT_ONCE);
    weft__motor_ramp(
        motor, within(motor, target_of(motor), WEFT_402_MAX_PROFILE_VELOCITY, 0), acceleration,
        weft__motor_amount(motor, WEFT_402_PROFILE_DECELERATION, 0, acceleration), seconds);
    bool is_near = fabs(target_of(motor) - actual_velocity(motor)) <=
                   weft__motor_amount(motor, WEFT_402_VELOCITY_WINDOW, 0, 0);
    motor->settled_seconds = is_near ? motor->settled_seconds + seconds : 0;
}

static unsigned status_pv(const struct motor *motor)
{
    double window = weft__motor_amount(motor, WEFT_402_VELOCITY_WINDOW, 0, 0);
    double window_ms = weft__motor_amount(motor, WEFT_402_VELOCITY_WINDOW_TIME, 0, 0);
    bool is_still = fabs(actual_velocity(motor)) <=
                    weft__motor_amount(motor, WEFT_402_VELOCITY_THRESHOLD, 0, 0);
    return reached_if(motor, fabs(target_of(motor) - actual_velocity(motor)) <= window &&
                                 motor->settled_seconds * 1000 >= window_ms) |
           (is_still ? WEFT_STATUS_ACKNOWLEDGE : 0);
}

static double vl_ramp(const struct motor *motor, unsigned index)
{
    return weft__motor_amount(motor, index, 1, AT_ONCE) / weft__motor_amount(motor, index, 2, 1);
}

static void step_vl(struct motor *motor, double seconds)
{
    if (weft__motor_halts(motor, seconds))
        return;
    double wanted = within(motor, target_of(motor), WEFT_402_VL_LIMITS, 2);
    if (wanted != 0)
        wanted = copysign(fmax(fabs(wanted), weft__motor_amount(motor, WEFT_402_VL_LIMITS, 1, 0)),
                          wanted);
    if (motor->control & VL_ENABLE_RAMP && !(motor->control & VL_UNLOCK_RAMP))
        wanted = motor->velocity;
    else if (!(motor->control & VL_ENABLE_RAMP) || !(motor->control & VL_USE_TARGET))
        wanted = 0;
    weft__motor_ramp(motor, wanted, vl_ramp(motor, WEFT_402_VL_ACCELERATION),
                     vl_ramp(motor, WEFT_402_VL_DECELERATION), seconds);
}

static unsigned status_vl(const struct motor *motor)
{
    return reached_if(motor, actual_velocity(motor) == target_of(motor));
}

static void apply_torque(struct motor *motor, double slope, double seconds)
{
    double wanted =
        weft__motor_is_halted(motor) ? 0 : within(motor, target_of(motor), WEFT_402_MAX_TORQUE, 0);
    double change = wanted - motor->torque;
    motor->torque = fabs(change) <= slope * seconds
                        ? wanted
                        : motor->torque + copysign(slope * seconds, change);
    weft__motor_ramp(motor, motor->torque * SPEED_PER_TORQUE, AT_ONCE, AT_ONCE, seconds);
}

static void step_tq(struct motor *motor, double seconds)
{
    apply_torque(motor, weft__motor_amount(motor, WEFT_402_TORQUE_SLOPE, 0, AT_ONCE), seconds);
}

static unsigned status_tq(const struct motor *motor)
{
    return reached_if(motor, motor->torque == target_of(motor));
}

static void step_cst(struct motor *motor, double seconds)
{
    apply_torque(motor, AT_ONCE, seconds);
}

static void step_csv(struct motor *motor, double seconds)
{
    if (!weft__motor_halts(motor, seconds))
        weft__motor_ramp(motor, target_of(motor), AT_ONCE, AT_ONCE, seconds);
}

/* The demand goes the shorter way round to the target, however far that is. */
static void step_csp(struct motor *motor, double seconds)
{
    if (weft__motor_halts(motor, seconds))
        return;
    motor->mode_bits &= (uint16_t)~WEFT_STATUS_LIMIT;
    double way = weft__motor_clip(motor, target_of(motor)) - (motor->demand + motor->offset);
    way = weft__wrap(way, -motor->range_span / 2, motor->range_span);
    motor->demand += way;
    const struct weft_sim *sim = motor->sim;
    bool is_periodic = sim->step_ns == sim->sync_ns && sim->sync_seconds > 0;
    motor->velocity = way / (is_periodic ? sim->sync_seconds : seconds);
}

static unsigned status_cyclic(const struct motor *motor)
{
    return weft__motor_is_halted(motor) ? reached_if(motor, false) : WEFT_STATUS_ACKNOWLEDGE;
}

static void step_ip(struct motor *motor, double seconds)
{
    if (motor->control & WEFT_CONTROL_START)
        step_csp(motor, seconds);
    else
        stand_still(motor, seconds);
}

static unsigned status_ip(const struct motor *motor)
{
    return reached_if(motor, motor->velocity == 0) |
           (motor->control & WEFT_CONTROL_START ? WEFT_STATUS_ACKNOWLEDGE : 0);
}

const struct mode *weft__motor_mode(int mode)
{
    static const struct mode none = {.is_cyclic = true, .step = stand_still, .status = no_status};
    static const struct mode vl = {WEFT_402_VL_TARGET, .step = step_vl, status_vl};
    static const struct mode pv = {WEFT_402_TARGET_VELOCITY, .step = step_pv, status_pv};
    static const struct mode tq = {WEFT_402_TARGET_TORQUE, .step = step_tq, status_tq};
    static const struct mode ip = {WEFT_402_IP_DATA, 0, true, .step = step_ip, status_ip};
    static const struct mode csp = {WEFT_402_TARGET_POSITION, WEFT_402_POSITION_OFFSET, true,
                                    .step = step_csp, status_cyclic};
    static const struct mode csv = {WEFT_402_TARGET_VELOCITY, WEFT_402_VELOCITY_OFFSET, true,
                                    .step = step_csv, status_cyclic};
    static const struct mode cst = {WEFT_402_TARGET_TORQUE, WEFT_402_TORQUE_OFFSET, true,
                                    .step = step_cst, status_cyclic};
    static const struct mode *const modes[] = {
        [WEFT_MODE_PP] = &weft__profile_position_mode,
        [WEFT_MODE_VL] = &vl,
        [WEFT_MODE_PV] = &pv,
        [WEFT_MODE_TQ] = &tq,
        [WEFT_MODE_HM] = &weft__homing_mode,
        [WEFT_MODE_IP] = &ip,
        [WEFT_MODE_CSP] = &csp,
        [WEFT_MODE_CSV] = &csv,
        [WEFT_MODE_CST] = &cst,
    };
    return mode >= 0 && mode <= WEFT_MODE_CST && modes[mode] ? modes[mode] : &none;
}

void weft__motor_start_mode(struct motor *motor)
{
    const struct mode *mode = weft__motor_mode(motor->mode);
    /* 60C1 is a record, whose first entry is the position. */
    unsigned sub = motor->mode == WEFT_MODE_IP && weft__motor_entry(motor, mode->target, 1);
    motor->target = mode->target ? weft__motor_entry(motor, mode->target, sub) : NULL;
    motor->target_offset =
        mode->target_offset ? weft__motor_entry(motor, mode->target_offset, 0) : NULL;
    motor->mode_bits &= motor->error_code ? WEFT_STATUS_ERROR : 0;
    motor->torque = 0;
    motor->settled_seconds = 0;
    motor->moving.valid = motor->queued.valid = motor->acknowledged = false;
    motor->last_goal = motor->demand;
    if (motor->homing != HOMING_DONE)
        motor->homing = HOMING_IDLE;
}
