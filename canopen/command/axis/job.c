#include "job.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../command.h"
#include "../output.h"

enum { WAIT_MS = 100 };

#define BOOT_PATIENCE_NS (10 * WEFT_SECOND)
#define PROGRESS_PATIENCE_NS (5 * WEFT_SECOND)

static struct weft_axis *axis_of(const struct job *job, size_t number)
{
    return !job->only ? weft_group_axis(job->group, number) : number ? NULL : job->only;
}

#define FOR_EACH_AXIS(axis, job)                                                                   \
    for (struct weft_axis * (axis) = axis_of(job, 0); (axis); (axis) = next_of(job, axis))

static struct weft_axis *next_of(const struct job *job, const struct weft_axis *axis)
{
    size_t number = 0;
    while (axis_of(job, number) != axis)
        number++;
    return axis_of(job, number + 1);
}

/* Runs a cycle. False if none has ended in time. */
static bool step(const struct job *job)
{
    weft_cycle_commit(job->cycle);
    int64_t end_ns = weft_now_ns() + BOOT_PATIENCE_NS;
    while (weft_cycle_wait(job->cycle, WAIT_MS) < 0) {
        if (*job->interrupted || weft_now_ns() > end_ns)
            return false;
    }
    return true;
}

static int blame(const struct job *job)
{
    struct weft_error why = {"there is no SYNC"};
    if (*job->interrupted)
        return fail(EXIT_FAILED, "interrupted");
    weft_group_check(job->group, &why);
    return fail(EXIT_FAILED, "%s", why.message);
}

static const struct weft_axis *find_absent(const struct job *job)
{
    const struct weft_axis *axis;
    for (size_t i = 0; (axis = weft_group_axis(job->group, i)); i++) {
        if (!weft_axis_status(axis).present)
            break;
    }
    return axis;
}

static int await_drives(const struct job *job)
{
    while (find_absent(job) && !*job->interrupted &&
           weft_now_ns() < job->progress_ns + BOOT_PATIENCE_NS && step(job))
        continue;
    if (find_absent(job) && !*job->interrupted)
        return fail(EXIT_FAILED, "axis %s: no statusword has come within %d s",
                    weft_axis_name(find_absent(job)), (int)(BOOT_PATIENCE_NS / WEFT_SECOND));
    return *job->interrupted ? blame(job) : EXIT_DONE;
}

/* A stop is seen through, also after Ctrl+C. Its length has a limit. */
static void settle(const struct job *job)
{
    while (weft_group_busy(job->group) && step(job))
        continue;
}

static int await_ready(const struct job *job)
{
    while (weft_group_check(job->group, NULL) == -EAGAIN && !*job->interrupted && step(job))
        continue;
    return weft_group_ready(job->group) && !*job->interrupted ? EXIT_DONE : EXIT_FAILED;
}

/* The drives' noise is no progress, so only the nearest approach counts. */
static int await_arrival(const struct job *job, const double *targets)
{
    double nearest = INFINITY;
    int64_t progress_ns = weft_now_ns();
    while (weft_group_busy(job->group) && weft_now_ns() - progress_ns < PROGRESS_PATIENCE_NS) {
        if (*job->interrupted || !weft_group_ready(job->group) || !step(job))
            return EXIT_FAILED;
        double distance = 0;
        for (size_t i = 0; axis_of(job, i); i++)
            distance += fabs(targets[i] - weft_axis_position(axis_of(job, i)));
        progress_ns = distance < nearest ? weft_now_ns() : progress_ns;
        nearest = fmin(nearest, distance);
    }
    if (!weft_group_ready(job->group))
        return EXIT_FAILED;
    FOR_EACH_AXIS (axis, job) {
        bool at_limit = weft_axis_status(axis).at_limit;
        if (weft_axis_busy(axis) || at_limit) {
            notice("axis %s has stopped at %.10g%s", weft_axis_name(axis), weft_axis_position(axis),
                   at_limit ? ", at a limit" : ", short of its target");
            return EXIT_FAILED;
        }
    }
    return EXIT_DONE;
}

static int move(const struct job *job)
{
    size_t count = 0;
    FOR_EACH_AXIS (axis, job)
        count++;
    double *targets = need(weft_alloc(count * sizeof *targets));
    int status = EXIT_DONE;
    for (size_t i = 0; !status && i < count; i++) {
        struct weft_axis *axis = axis_of(job, i);
        targets[i] = job->value + (job->relative ? weft_axis_position(axis) : 0);
        if ((job->relative ? weft_axis_move_by : weft_axis_move_to)(axis, job->value))
            status = fail(EXIT_FAILED, "axis %s cannot go that far", weft_axis_name(axis));
    }
    status = status ? status : await_arrival(job, targets);
    weft_free(targets);
    return status;
}

static int jog(const struct job *job)
{
    FOR_EACH_AXIS (axis, job)
        weft_axis_jog(axis, job->value);
    for (int64_t end_ns = weft_now_ns() + job->duration_ns; weft_now_ns() < end_ns;) {
        if (*job->interrupted || !weft_group_ready(job->group) || !step(job))
            return EXIT_FAILED;
    }
    FOR_EACH_AXIS (axis, job)
        weft_axis_halt(axis);
    while (weft_group_busy(job->group) && !*job->interrupted && step(job))
        continue;
    return await_ready(job);
}

static int home(const struct job *job)
{
    FOR_EACH_AXIS (axis, job) {
        if (weft_axis_home(axis))
            return fail(EXIT_FAILED,
                        "axis %s cannot home: its drive lacks that mode in 6502, or lacks 6060",
                        weft_axis_name(axis));
    }
    return await_ready(job);
}

static int operate(const struct job *job)
{
    FOR_EACH_AXIS (axis, job)
        weft_axis_set_profile(axis, job->speed, job->acceleration);
    weft_group_enable(job->group);
    int status = await_ready(job);
    if (!status)
        status = job->action == ACTION_HOME  ? home(job)
                 : job->action == ACTION_JOG ? jog(job)
                                             : move(job);
    bool explained = weft_group_ready(job->group) && !*job->interrupted;
    if (status) {
        weft_group_quick_stop(job->group);
        settle(job);
    }
    if (status && !explained)
        blame(job);
    weft_group_disable(job->group);
    return status;
}

static json_t *json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static void print_axis(const struct job *job, const struct weft_axis *axis)
{
    struct weft_axis_status status = weft_axis_status(axis);
    const char *state = weft_axis_state_name(status.state);
    if (job->json) {
        print_json(json_pack(
            "{so,ss,si,ss,so,sI,so,sb,si}", "axis", json_text(weft_axis_name(axis)), "state", state,
            "statusword", status.statusword, "mode", weft_mode_name(status.mode), "position",
            json_number(weft_axis_position(axis)), "counts", (json_int_t)status.counts, "velocity",
            json_number(weft_axis_velocity(axis)), "homed", status.homed, "error_code",
            status.error_code));
        return;
    }
    printf("%s: %s%s, statusword %04X, mode %s", weft_axis_name(axis),
           status.present ? "" : "last ", state, status.statusword, weft_mode_name(status.mode));
    if (isfinite(weft_axis_position(axis)))
        printf(", position %.10g", weft_axis_position(axis));
    printf("%s\n", status.homed ? ", homed" : "");
}

int job_run(const struct job *job)
{
    int status = await_drives(job);
    if (status)
        return status;
    if (job->action == ACTION_RESET) {
        FOR_EACH_AXIS (axis, job)
            weft_axis_reset(axis);
    } else if (job->action != ACTION_STATUS) {
        status = operate(job);
    }
    settle(job);
    weft_cycle_commit(job->cycle); /* It gives a drive whose RPDO has the profile its own back. */
    FOR_EACH_AXIS (axis, job) {
        print_axis(job, axis);
        struct weft_error why;
        enum weft_402_state state = weft_axis_status(axis).state;
        if (!status && (state == WEFT_402_FAULT || state == WEFT_402_FAULT_REACTION) &&
            weft_axis_check(axis, &why))
            status =
                fail(job->action == ACTION_STATUS ? EXIT_DONE : EXIT_FAILED, "%s", why.message);
    }
    return status;
}
