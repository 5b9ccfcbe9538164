/* While a run lasts, its main thread looks round for --watch, for systemd and for the recorder. */
#include <stdlib.h>
#include <string.h>

#include <weft/timer.h>

#include "../command.h"
#include "notify.h"
#include "run.h"

#define WATCH_PERIOD_NS (500 * WEFT_MS)
#define LONGEST_PAUSE_NS WEFT_SECOND
/* A look that takes this long is recorded as a hang, before a watchdog ends the process. */
#define HANG_NS (2 * WEFT_SECOND)

struct oversight {
    struct run *run;
    struct notifier notifier;
    int64_t next_screen_ns;
    /* With a recorder: the timer for a hang, on a loop that does not hang with the network's. */
    struct weft_loop *loop;
    struct weft_strand *strand;
    struct weft_timer *alarm;
};

static void on_hang(void *recorder, uint64_t overruns)
{
    (void)overruns;
    weft_recorder_trigger(recorder, NULL, "hang");
}

static int open_alarm(struct oversight *oversight, struct weft_recorder *recorder)
{
    struct weft_error error;
    struct weft_loop_options loop = {.threads = 1, .name = "alarm"};
    struct weft_timer_options timer = {.on_expire = on_hang, .arg = recorder};
    int result = weft_loop_open(&loop, &oversight->loop, &error);
    if (!result)
        result = weft_strand_open(oversight->loop, &oversight->strand, &error);
    if (!result)
        result = weft_loop_start(oversight->loop, &error);
    if (!result)
        result = weft_timer_open(oversight->strand, &timer, &oversight->alarm, &error);
    return result ? fail_to_open(result, &error) : EXIT_DONE;
}

static void set_alarm(const struct oversight *oversight, int64_t deadline_ns)
{
    if (oversight->alarm)
        weft_timer_set(oversight->alarm, deadline_ns, 0);
}

static int do_nothing(void *arg)
{
    (void)arg;
    return 0;
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

/*
 * Tells those who want it how the network is, and returns when that is next due. A bus or a loop
 * that hangs holds it up here, so the alarm goes off and the watchdog goes unfed.
 */
static int64_t look_round(struct oversight *oversight)
{
    struct run *run = oversight->run;
    if (!run->watching && !oversight->notifier.is_wanted && !oversight->alarm)
        return WEFT_NEVER;
    set_alarm(oversight, weft_now_ns() + HANG_NS);
    weft_strand_call(run->service.strand, do_nothing, NULL);
    struct snapshot *snapshot = snapshot_of(run);
    set_alarm(oversight, WEFT_NEVER);
    int64_t now_ns = weft_now_ns();
    int64_t due_ns = now_ns + LONGEST_PAUSE_NS;
    if (oversight->notifier.is_wanted)
        due_ns =
            earlier(due_ns, now_ns + notifier_update(&oversight->notifier, run->config, snapshot));
    if (run->watching && now_ns >= oversight->next_screen_ns) {
        events_show(run->events, snapshot);
        oversight->next_screen_ns = now_ns + WATCH_PERIOD_NS;
    } else {
        free(snapshot);
    }
    return run->watching ? earlier(due_ns, oversight->next_screen_ns) : due_ns;
}

static int oversee(struct oversight *oversight)
{
    struct run *run = oversight->run;
    if (run->watching)
        events_show(run->events, snapshot_of(run));
    int result = weft_network_start(run->network);
    if (result)
        return fail(EXIT_FAILED, "cannot start the network: %s", strerror(-result));
    while (service_wait(&run->service, look_round(oversight)))
        continue;
    notifier_stop(&oversight->notifier);
    return EXIT_DONE;
}

int start_and_oversee(struct run *run)
{
    struct oversight oversight = {.run = run};
    notifier_init(&oversight.notifier);
    int status = run->service.recorder ? open_alarm(&oversight, run->service.recorder) : EXIT_DONE;
    if (!status)
        status = oversee(&oversight);
    weft_timer_close(oversight.alarm);
    weft_strand_close(oversight.strand);
    weft_loop_close(oversight.loop);
    return status;
}
