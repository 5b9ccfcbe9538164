/*
 * CiA 402 axes, on a cycle. Each wait or read of the cycle brings its axes up to date, and each
 * commit carries their commands. The calls in between only note what is wanted: none blocks,
 * allocates or takes a lock. They are for the thread that runs the cycle.
 *
 * Positions are in the axis's units, velocities in units per second, and torques in thousandths of
 * the rated torque.
 *
 * An axis that is being enabled, or is enabled, trips if its drive faults, restarts or is lost, if
 * the cycle stalls, or if a setpoint is refused. It then gets a quick stop, with its whole group,
 * forgets its command, and stays disabled until it is enabled anew.
 */
#ifndef WEFT_AXIS_H
#define WEFT_AXIS_H

#include <weft/cia402.h>
#include <weft/cycle.h>

WEFT_BEGIN_DECLS

struct weft_axis;
struct weft_group;

enum weft_trip {
    WEFT_TRIP_NONE,
    WEFT_TRIP_FAULT,     /* The drive is in fault. */
    WEFT_TRIP_LOST,      /* Its node has stopped, or its statusword no longer comes. */
    WEFT_TRIP_RESTART,   /* Its node has booted again. */
    WEFT_TRIP_STALL,     /* A control thread has stalled. */
    WEFT_TRIP_DROPPED,   /* The drive has left Operation enabled, or its mode, by itself. */
    WEFT_TRIP_FOLLOWING, /* The drive does not follow its target. */
    WEFT_TRIP_SPEED,     /* A setpoint, or the axis under a torque, was too fast. */
    WEFT_TRIP_RANGE,     /* A setpoint was no number, or more than its object holds. */
    WEFT_TRIP_TIMEOUT,   /* The drive did not do what the axis was waiting for. */
    WEFT_TRIP_REFUSED,   /* The drive lacks the mode, or has refused a value. */
    WEFT_TRIP_HOMING,    /* Homing has failed. */
    WEFT_TRIP_GROUP,     /* Another axis of its group has tripped. */
    WEFT_TRIP_QUICK_STOP /* The program has asked for that. */
};

struct weft_axis_status {
    bool present;              /* Its statusword is coming. If not, the next two are the last. */
    enum weft_402_state state; /* The drive's. */
    uint16_t statusword;
    enum weft_402_mode mode; /* The one that is asked for. */
    enum weft_trip trip;     /* Until it is disabled, or has been switched on again. */
    uint16_t error_code;     /* Of a fault: 603F, or else the node's last EMCY. 0: not known. */
    bool homed;              /* By weft_axis_home(), since the node booted. */
    bool at_limit;           /* The drive reports an internal limit. */
    int64_t counts;          /* The position in the drive's units, unwrapped. */
};

/*
 * Finds an axis by its name or as "[BUS:]NODE[.CHANNEL]", and with it the rest of its `group`. NODE
 * is a name or a node-ID, and channels count from 0. The axis is the cycle's, and ends with it:
 * closing the cycle stops and disables it. After a restart of its node, the program's own outputs
 * wait for weft_view_acknowledge(), or until the axis is enabled anew. All axes of a node must be
 * on one cycle. -ENOENT, or -EINVAL if the name fits several. Enters.
 */
WEFT_API int weft_axis_open(struct weft_cycle *cycle, const char *name, struct weft_axis **axis,
                            struct weft_error *error);

/* Its own, or else one by which weft_axis_open() finds it. */
WEFT_API const char *weft_axis_name(const struct weft_axis *axis);

/* Power. The first three act on the axis's whole group. */

/*
 * Brings the drive to Operation enabled, standing where it is. It neither resets a fault nor homes.
 * A call that was also made in the cycle before does nothing. Nor does one in the cycle of a trip
 * or the next. After those, call it once: another call before the drive is switched on takes it
 * back. After weft_cycle_resume() it may be called at once. -ECANCELED if the axis stays disabled.
 */
WEFT_API int weft_axis_enable(struct weft_axis *axis);

/* Stops it if it moves, and then takes the power away. It also clears a trip. */
WEFT_API void weft_axis_disable(struct weft_axis *axis);

/* Trips it. The drive's 605A decides how it brakes, and whether it then holds its position. */
WEFT_API void weft_axis_quick_stop(struct weft_axis *axis);

/* Resets the drive's fault, in three tries at most, and enables nothing. Repeating does nothing. */
WEFT_API void weft_axis_reset(struct weft_axis *axis);

/*
 * Commands. Each replaces the one before, and may be given as soon as weft_axis_enable() has been
 * called. -ECANCELED if the axis is disabled or tripped, -ENOTSUP if the command does not suit its
 * mode, and -EINVAL for a value that is not finite.
 */

/* To a position, or by a distance from the last target: in pp, csp and ip. */
WEFT_API int weft_axis_move_to(struct weft_axis *axis, double position);
WEFT_API int weft_axis_move_by(struct weft_axis *axis, double distance);

/* Ramps to a velocity and keeps it: in pv, vl, csv, csp and ip. */
WEFT_API int weft_axis_jog(struct weft_axis *axis, double velocity);

/*
 * Ramps to a standstill, or takes the torque away, and stays enabled. It also ends homing, with
 * that of a gantry's other sides.
 */
WEFT_API int weft_axis_halt(struct weft_axis *axis);

/*
 * Homes by the drive's method in 6098, and returns to the mode. Other commands get -EBUSY until
 * then. Repeating it in each cycle homes once. Axes of a group that are not `independent` are the
 * sides of a gantry: call it for all in one cycle. They begin together, and the group trips if one
 * would move alone or they part by more than `homing_skew`.
 */
WEFT_API int weft_axis_home(struct weft_axis *axis);

/*
 * Setpoints, for a program that plans the path itself. Each holds until the next. They are taken
 * only while the axis is ready, and give -EAGAIN before. One that is beyond the speed limit or the
 * range of its object is not sent: it trips the axis and gives -ERANGE. In a torque mode the axis
 * trips when it runs faster than that limit.
 */
WEFT_API int weft_axis_set_position(struct weft_axis *axis, double position); /* csp, ip, pp */
WEFT_API int weft_axis_set_velocity(struct weft_axis *axis, double velocity); /* csv, pv, vl */
WEFT_API int weft_axis_set_torque(struct weft_axis *axis, double torque);     /* cst, tq */

/* Settings. */

/*
 * Halts the axis if it is enabled, and changes the mode. -ENOTSUP if the drive lacks it, or no RPDO
 * carries its target: then list it in the axis's `modes`.
 */
WEFT_API int weft_axis_set_mode(struct weft_axis *axis, enum weft_402_mode mode);

/* For moves, jogs and halts. 0 is the network file's value. -EINVAL unless finite and positive. */
WEFT_API int weft_axis_set_profile(struct weft_axis *axis, double speed, double acceleration);

/* What the snapshot shows. */

/* NaN until the first has come. It begins afresh after homing and after a boot. */
WEFT_API double weft_axis_position(const struct weft_axis *axis);
/* From the change of position, unless a TPDO carries the velocity. */
WEFT_API double weft_axis_velocity(const struct weft_axis *axis);
/* NaN unless a TPDO carries 6077. */
WEFT_API double weft_axis_torque(const struct weft_axis *axis);

/* Whether it and its group are enabled, and it is in its mode. */
WEFT_API bool weft_axis_ready(const struct weft_axis *axis);

/* Whether it is still at work on what it was asked to do, or on a stop. A jog lasts until a halt.
 */
WEFT_API bool weft_axis_busy(const struct weft_axis *axis);

WEFT_API struct weft_axis_status weft_axis_status(const struct weft_axis *axis);

/*
 * Returns 0 if the axis is ready, -EAGAIN if it is on its way there, and else -ECANCELED. `why`
 * then has its state, what it waits for or why it tripped, and the drive's error in words.
 */
WEFT_API int weft_axis_check(const struct weft_axis *axis, struct weft_error *why);

/* "Operation enabled"; "fault", "lost" and so on. Any thread. */
WEFT_API const char *weft_axis_state_name(enum weft_402_state state);
WEFT_API const char *weft_trip_name(enum weft_trip trip);

/*
 * Opens axes, or groups of the network file, by their names and joins them in one group, which is
 * the cycle's. Its axes are enabled by the same commit, and when one trips the next commit stops
 * all. Fails as weft_axis_open() does, and with -EBUSY if that would join an enabled axis. Enters.
 */
WEFT_API int weft_group_open(struct weft_cycle *cycle, const char *const *names, size_t count,
                             struct weft_group **group, struct weft_error *error);

/* In the order of the names, and then of the file. NULL past the last. */
WEFT_API struct weft_axis *weft_group_axis(const struct weft_group *group, size_t number);

/* As for an axis. A group is busy if any of its axes is, and `why` names the one at fault. */
WEFT_API int weft_group_enable(struct weft_group *group);
WEFT_API void weft_group_disable(struct weft_group *group);
WEFT_API void weft_group_quick_stop(struct weft_group *group);
WEFT_API void weft_group_reset(struct weft_group *group);
WEFT_API bool weft_group_ready(const struct weft_group *group);
WEFT_API bool weft_group_busy(const struct weft_group *group);
WEFT_API int weft_group_check(const struct weft_group *group, struct weft_error *why);

WEFT_END_DECLS

#endif
