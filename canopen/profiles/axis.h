/*
 * An axis, as the files of this folder share it. In each cycle:
 *
 *     feedback.c  takes the snapshot's values, and sends errands for the objects that no PDO has
 *     power.c     leads the drive through its states and modes, and trips the axis
 *     motion.c    carries out the command, with pp.c, homing.c, sides.c and following.c
 *     limits.c    decides how fast it moves, and may move
 *     cycle.c     calls these at each snapshot and commit, and stages the outputs
 *
 * Positions are in the drive's units here, unwrapped. Time is counted in the cycles that the axis
 * has seen, so that a process that was held up blames no drive for it.
 */
#ifndef WEFT_CANOPEN_PROFILES_AXIS_H
#define WEFT_CANOPEN_PROFILES_AXIS_H

#include <string.h>

#include <weft/axis.h>
#include <weft/clock.h>

#include "canopen/image/view.h"
#include "canopen/profiles/errand.h"
#include "canopen/wire/drive.h"

struct image_node;

enum axis_input {
    IN_STATUS,
    IN_MODE,
    IN_POSITION,
    IN_VELOCITY,
    IN_VL,
    IN_TORQUE,
    IN_ERROR,
    INPUTS
};

enum axis_output {
    OUT_CONTROL,
    OUT_MODE,
    OUT_POSITION,
    OUT_IP,
    OUT_VELOCITY,
    OUT_VL,
    OUT_TORQUE,
    OUT_SPEED, /* These three are in the order of their items. */
    OUT_ACCELERATION,
    OUT_DECELERATION,
    OUTPUTS,
};

/* From AXIS_WAITING on, the program wants it enabled. */
enum axis_phase {
    AXIS_OFF,
    AXIS_TRIPPED,
    AXIS_WAITING,    /* For the node, for what is read from it, and for the drive to be off. */
    AXIS_DESCENDING, /* To the switching state. */
    AXIS_SELECTING,  /* The mode is being sent. */
    AXIS_SWITCHING_ON,
    AXIS_ENABLING,
    AXIS_CONFIRMING, /* It is enabled, and 6061 has yet to agree. */
    AXIS_RUNNING,
    AXIS_STOPPING, /* Before a change of mode. */
};

enum axis_command { COMMAND_HOLD, COMMAND_SETPOINT, COMMAND_MOVE, COMMAND_JOG, COMMAND_HALT };

/* Of pp's set-points. */
enum handshake {
    HANDSHAKE_IDLE,
    HANDSHAKE_CLEAR, /* Bit 4 is low, and bit 12 has to be. */
    HANDSHAKE_REAIM, /* Bit 12 stays high, so the target becomes the position, */
    HANDSHAKE_PULSE, /* and bit 4 is pulsed. */
    HANDSHAKE_RETRY, /* As HANDSHAKE_CLEAR, after that. */
    HANDSHAKE_OFFER, /* Bit 4 is high, and bit 12 has to follow. */
    HANDSHAKE_MOVING,
};

enum homing { HOMING_NONE, HOMING_ASKED, HOMING_PREPARED, HOMING_RUNNING, HOMING_ENDING };

enum reset { RESET_NONE, RESET_LOW, RESET_HIGH };

/* Tells a new call from one that is made in every cycle. */
struct call_mark {
    uint64_t repeats_until; /* A call up to this cycle repeats the last. */
};

/* The lowest defaults of a gantry's sides, so that the same command keeps them together. */
struct pace {
    double speed, acceleration; /* In the axes' units. */
    bool differs;               /* The drives' own profiles are not alike. */
    bool known; /* False once a member has joined, or has another mode or other `values`. */
};

struct weft_group {
    struct weft_axis *first; /* Of the members, in the group that is in force. */
    struct call_mark enabled;
    uint64_t trial;  /* The cycle of a call after a trip that must not be repeated, or 0. */
    uint64_t reflex; /* Up to this cycle, a call is the program's reflex to the trip. */
    const struct weft_axis *culprit;
    struct pace pace;
    /* The last cycles in which the members were asked whether all are switched on, whether all run,
     * and how far they are in homing. */
    uint64_t asked_on, asked_running, asked_homing;
};

/* The axes of one bus. */
struct axis_line {
    struct axes *axes;
    struct weft_view *view;
    struct weft_axis **members;
    size_t count;
    size_t capacity;
    struct axis_line *next;
    unsigned terms_seen;
    unsigned nodes_seen;
    unsigned unsteady; /* How many of them are not steady. */
    bool stalled;
    bool resumed;   /* The program has acknowledged that stall. */
    bool committed; /* Since the last snapshot that followed a SYNC of this bus. */
};

/* The axes of a cycle. */
struct axes {
    struct cycle_client client;
    struct weft_cycle *cycle;
    struct axis_line *lines;
    uint64_t count; /* Of snapshots, from 1. */
    int64_t period_ns;
    int64_t missed_ns; /* The cycles before this snapshot that the program did not see. */
};

struct weft_axis {
    /*
     * All that is needed to follow a path. While `steady`, the axis is ready in csp or ip, and its
     * staged outputs need no change but for the target. The cells are those of its view.
     */
    _Alignas(WEFT_CACHE_LINE) const struct input_cell *input_cell;
    uint64_t *target_cell;
    uint64_t steady_mask; /* The bits of the statusword and of 6061 in `input_cell`, */
    uint64_t steady_bits; /* and their values. */
    int64_t position;
    int32_t step; /* Of the position in the last sample. */
    uint8_t position_shift;
    uint8_t target_shift;
    bool steady;
    bool has_position;
    double demand;      /* The target of this cycle, */
    double sent;        /* and that of the last commit before it. */
    double max_step;    /* Between those two. */
    double demand_step; /* In the cycle before. */
    double to_counts, to_offset, from_counts, from_offset;
    struct allowance {
        double counts; /* How far the position may be from `sent`. Each step adds to it, */
        float decay;   /* and each sample multiplies it by this */
        float refill;  /* and adds this, so that it comes to rest at the axis's tolerance. */
    } allowance;

    /* Fixed. */
    struct axis_line *line;
    struct weft_axis_config config; /* With the defaults filled in, and without its texts. */
    bool has_velocity_scale;        /* That was given, and is not the position's by default. */
    char *name;
    char *group_name;
    uint8_t node_id;
    uint32_t modes;    /* Those that its PDOs allow. */
    unsigned readable; /* Items, by its EDS. */
    unsigned writable;
    struct weft_var inputs[INPUTS];
    struct weft_var outputs[OUTPUTS];
    unsigned cyclic;    /* A bit for each input that comes by SYNC. */
    int64_t lag_ns;     /* After which a statusword reflects the controlword. */
    int64_t period_ns;  /* Of its bus's SYNC. */
    int64_t sample_ns;  /* Between two of its positions. */
    bool can_be_steady; /* Its PDOs are cyclic, and one has the statusword and the position. */
    struct weft_group own_group;
    struct weft_group *group;
    struct weft_axis *mate; /* The next in that. */

    /* feedback.c */
    unsigned run;  /* The image's name for the node's present spell of operation. */
    unsigned boot; /* And for its last boot. */
    bool present;
    bool was_present;
    int64_t silent_ns;
    uint16_t statusword;
    enum weft_402_state state;
    int8_t shown_mode;
    int32_t raw_position;
    int64_t step_ns; /* What `step` took. */
    int64_t unmoved_ns;
    struct travel travel;
    int64_t low; /* Positions wrap from `low + span` to here. */
    int64_t span;
    uint16_t error_code;
    int64_t fault_ns;
    unsigned diagnoses; /* Errands for the code of this fault. */
    struct errand errand;
    bool errand_sent;
    bool errand_void; /* The node has restarted since. */
    unsigned to_read;
    unsigned to_write;
    unsigned pending;       /* Those two, and the errand's. */
    unsigned known;         /* Those that the drive has told. */
    uint32_t values[ITEMS]; /* As read, or 0. */
    uint32_t wanted[ITEMS];
    uint32_t written[ITEMS]; /* What the drive has now. */

    /* power.c */
    enum axis_phase phase;
    int64_t phase_ns;
    enum weft_402_mode mode;      /* The program's. */
    enum weft_402_mode sent_mode; /* That, the one before it, or homing. */
    bool joined;                  /* Its whole group has reached Switched on, */
    bool engaged;                 /* and then AXIS_RUNNING. */
    uint16_t control;             /* As last staged. */
    enum reset reset;
    int64_t reset_ns;
    unsigned resets;
    struct call_mark reset_mark;
    struct trip {
        enum weft_trip cause;
        const char *text; /* A literal, with up to two %g for `values`. */
        double values[2];
        enum item item; /* Of a refused write, or else ITEMS. */
        weft_abort abort;
    } trip;

    /* motion.c */
    enum axis_command command;
    bool relative; /* `goal` is a distance until the axis is ready. */
    bool arrived;
    bool latched; /* The drive follows `demand`, and has not been seen to leave off. */
    double goal;  /* A position, a velocity or a torque. */
    double rate;  /* The demand in a velocity or torque mode. */
    int64_t command_ns;
    enum handshake handshake;
    int64_t handshake_ns;
    double aim;   /* The set-point that is being handed over. */
    bool cancels; /* That only ends a paused move. */
    bool offer;   /* `goal` has yet to be handed to the drive. */
    bool paused;  /* The halt bit holds up a pp move, which the drive would resume without it. */

    /* limits.c */
    double own_speed, own_acceleration; /* From weft_axis_set_profile(). */
    struct limits {
        double speed, acceleration, max_speed; /* In the axis's units. */
        const char *refusal; /* Why the mode cannot be run within them, or NULL. */
    } limits;
    bool too_fast; /* In the last sample. */

    /* following.c */
    bool followed; /* Bit 12 has been high in this mode. Some drives never set it in csp. */
    bool tethered; /* A limit holds the drive back, so it is sent `tether` and not `demand`. */
    double tether;

    /* homing.c */
    enum homing homing;
    int64_t homing_ns;
    uint16_t homing_status; /* Before the start, until it changes. */
    bool homing_began;
    bool homed;
    struct call_mark home_mark;

    /* sides.c. Distances are in the axis's units. */
    struct odometer {
        double travel;   /* Since homing began, without the jumps of 6064. */
        double slack;    /* The default skew, at the highest speed so far. */
        double last;     /* The change of position that has yet to be counted, */
        int64_t last_ns; /* the time that it took, */
        int64_t idle_ns; /* the time since, */
        int64_t gap_ns;  /* and the time between the two samples that showed it. */
        double before;   /* The speed, per ns, of the last change that was counted. */
    } odometer;
};

#define FOR_EACH_AXIS(axis, line)                                                                  \
    for (struct weft_axis **place = (line)->members, *(axis);                                      \
         place < (line)->members + (line)->count && ((axis) = *place); place++)

#define FOR_EACH_MATE(member, axis)                                                                \
    for (struct weft_axis * (member) = (axis)->group->first; (member); (member) = (member)->mate)

/* The members of a group that are not `independent` are the sides of a gantry. The rest are alone.
 */
#define FOR_EACH_SIDE(side, axis)                                                                  \
    for (struct weft_axis * (side) = weft__first_side(axis); (side); (side) = weft__next_side(side))

#define STATE_TIMEOUT_NS (5 * WEFT_SECOND)

static inline bool weft__is_mapped(const struct weft_var *var)
{
    return var->places > 0;
}

static inline int64_t weft__round(double value)
{
    return (int64_t)(value + __builtin_copysign(0.5, value));
}

static inline int64_t weft__axis_cycle_ns(const struct weft_axis *axis)
{
    return axis->line->axes->period_ns;
}

static inline const struct travel *weft__axis_travel(const struct weft_axis *axis)
{
    return axis->has_position ? &axis->travel : NULL;
}

/* A drive whose 6502 is empty, absent or not read yet is given the benefit of the doubt. */
static inline bool weft__axis_supports(const struct weft_axis *axis, int mode)
{
    uint32_t listed = axis->values[ITEM_MODES] & UINT16_MAX;
    return weft__mode_in(mode, axis->modes & (listed ? listed : UINT16_MAX));
}

/* Whether it only waits for the rest of its group to get as far. */
static inline bool weft__axis_is_switched_on(const struct weft_axis *axis)
{
    return axis->phase == AXIS_SWITCHING_ON && axis->state == WEFT_402_SWITCHED_ON &&
           !(axis->pending & TARGET_ITEMS);
}

static inline bool weft__call_is_new(struct call_mark *mark, const struct weft_axis *axis)
{
    uint64_t now = axis->line->axes->count;
    bool is_new = now > mark->repeats_until;
    mark->repeats_until = now + 1;
    return is_new;
}

/* While an axis follows a path, its target needs nothing but this. */
static inline void weft__axis_stage_target(struct weft_axis *axis)
{
    uint64_t target = (uint32_t)weft__round(axis->demand);
    *axis->target_cell = (*axis->target_cell & ~((uint64_t)UINT32_MAX << axis->target_shift)) |
                         target << axis->target_shift;
}

/* A drive lags behind its path by what that has lately travelled. */
static inline void weft__following_note_step(struct weft_axis *axis)
{
    axis->allowance.counts += 2 * __builtin_fabs(axis->demand_step);
}

static inline bool weft__following_holds(const struct weft_axis *axis, int64_t position)
{
    return __builtin_fabs(axis->sent - (double)position) <= axis->allowance.counts;
}

static inline void weft__following_note_sample(struct weft_axis *axis)
{
    struct allowance *allowance = &axis->allowance;
    allowance->counts = allowance->counts * allowance->decay + allowance->refill;
}

/* open.c */
void weft__axis_free(struct weft_axis *axis);

/* bind.c. On the strand of the node's bus. */
void weft__axis_bind(struct weft_axis *axis, const struct image_node *node,
                     const struct weft_axis_config *config);

/* cycle.c */
extern const struct cycle_client weft__axes_client;
enum axis_output weft__target_of(int mode);
/* Whether a value for the present mode's target can be sent. */
bool weft__axis_fits(const struct weft_axis *axis, double value);

/* feedback.c */
void weft__feedback_take(struct weft_axis *axis);
/* Ends `steady`, and catches up on what was not tracked meanwhile. */
void weft__axis_unsettle(struct weft_axis *axis);
/* Notices that the node has stopped, restarted or started again since the last call. */
void weft__feedback_check_run(struct weft_axis *axis);
/* After a boot. */
void weft__feedback_forget(struct weft_axis *axis);
void weft__feedback_rebase(struct weft_axis *axis);
int64_t weft__axis_wrap(const struct weft_axis *axis, int64_t position);
void weft__axis_read(struct weft_axis *axis, unsigned items);
/* Has the item's object take this value, by PDO or else by an errand. */
void weft__axis_write(struct weft_axis *axis, enum item item, uint32_t value);
/* Has the target of that mode keep the axis where it is, unless an RPDO sees to that. */
void weft__axis_neutralise(struct weft_axis *axis, int mode);
void weft__axis_send_errand(struct weft_axis *axis);

/* power.c */
void weft__power_step(struct weft_axis *axis);
void weft__power_enter(struct weft_axis *axis, enum axis_phase phase);
uint16_t weft__power_command(const struct weft_axis *axis);
/* Does nothing unless the program wants the axis enabled. `text` is as in the structure. */
void weft__axis_trip(struct weft_axis *axis, enum weft_trip cause, const char *text);
void weft__axis_trip_with(struct weft_axis *axis, enum weft_trip cause, const char *text,
                          double first, double second);

/* group.c: once per cycle, after all axes have had their step. */
void weft__group_step(struct weft_axis *axis);

/* limits.c */
void weft__limits_set(struct weft_axis *axis);
/* Whether `counts_per_unit` stands in for the velocity scale of a drive that counts in rpm. */
bool weft__limits_misread_velocity(const struct weft_axis *axis);
/* At a snapshot, in a torque mode. It may trip the axis. */
void weft__limits_watch_speed(struct weft_axis *axis);

/* motion.c */
/* The drive has begun to follow in a mode, or the axis has stopped leading it. */
void weft__motion_begin(struct weft_axis *axis);
void weft__motion_end(struct weft_axis *axis);
void weft__motion_command(struct weft_axis *axis, enum axis_command command, double goal);
/* At a snapshot, and at a commit. */
void weft__motion_observe(struct weft_axis *axis);
void weft__motion_advance(struct weft_axis *axis, int64_t elapsed_ns);
bool weft__motion_halts(const struct weft_axis *axis);
bool weft__motion_is_in_window(const struct weft_axis *axis);
bool weft__motion_has_stopped(const struct weft_axis *axis);
/* The controlword's bits that belong to the mode. */
uint16_t weft__motion_bits(const struct weft_axis *axis);

/* following.c. `speed` is the axis's usual one, in counts per second. */
void weft__following_set_tolerance(struct weft_axis *axis, double speed);
void weft__following_begin(struct weft_axis *axis);
/* At a snapshot, in csp and ip. It may trip the axis. */
void weft__following_observe(struct weft_axis *axis);
/* Whether a drive in csp says that it has ceased to follow, and not that it is at a limit. */
bool weft__following_is_refused(const struct weft_axis *axis);

/* pp.c. `halted`: a halt has brought the axis to a standstill. `moves`: a move is in force. */
void weft__pp_observe(struct weft_axis *axis, bool halted);
void weft__pp_advance(struct weft_axis *axis, bool moves);
uint16_t weft__pp_bits(const struct weft_axis *axis);

/* homing.c. While the axis runs in the homing mode. */
void weft__homing_step(struct weft_axis *axis);
bool weft__homing_is_in_place(const struct weft_axis *axis);
/* Whether the drive only waits for the start bit. */
bool weft__homing_is_prepared(const struct weft_axis *axis);
void weft__homing_start(struct weft_axis *axis);
/* Returns to the axis's mode, if the drive has homed and its new position has come. */
void weft__homing_finish(struct weft_axis *axis);

/* sides.c */
struct weft_axis *weft__first_side(struct weft_axis *axis);
struct weft_axis *weft__next_side(const struct weft_axis *side);
void weft__sides_note_step(struct weft_axis *axis);
/* Once per cycle for the sides of an axis that homes, after all have had their step. It may trip.
 */
void weft__sides_step(struct weft_axis *axis);

/* report.c. What it waits for, as the `text` of a trip, with the sent and the shown mode. */
const char *weft__axis_awaited(const struct weft_axis *axis);

#endif
