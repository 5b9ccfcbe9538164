/* Timers, signals, futures, fibers and CAN channels. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/can.h>
#include <weft/can_model.h>
#include <weft/clock.h>
#include <weft/future.h>
#include <weft/signals.h>
#include <weft/socketcand.h>
#include <weft/timer.h>
#include <weft/timer_queue.h>
#include <weft/worker.h>

#include "faults/sweep.h"
#include "stress/links.h"
#include "vcan/rig.h"

enum { ROUNDS = 3, BURST = 20, ADDRESS_SIZE = 128 };

static atomic_int calls;

static void on_expire(void *arg, uint64_t overruns)
{
    (void)arg, (void)overruns;
    calls++;
}

static void on_deadline(struct weft_deadline *deadline)
{
    (void)deadline;
    calls++;
}

static void on_signal(void *arg, int number)
{
    (void)arg, (void)number;
    calls++;
}

/* A timer that could be opened can be set, so its many users need no plan for when it cannot. */
void loop_scenario(void)
{
    struct weft_timer *timer = NULL;
    struct weft_timer_queue *queue = NULL;
    struct weft_signals *signals = NULL;
    struct weft_deadline deadlines[2] = {{.on_expire = on_deadline}, {.on_expire = on_deadline}};
    struct weft_timer_options ticking = {.on_expire = on_expire};
    struct weft_signals_options catching = {(int[]){SIGUSR1}, 1, .on_signal = on_signal};
    bool open = open_loop() && OPENED(weft_timer_open(strand, &ticking, &timer, &why)) &&
                OPENED(weft_timer_queue_open(strand, &queue, &why)) &&
                OPENED(weft_signals_open(strand, &catching, &signals, &why));
    for (int round = 0; open && round < ROUNDS; round++) {
        calls = 0;
        int64_t now_ns = weft_now_ns();
        CHECK(weft_timer_set(timer, now_ns + WEFT_US, 0) == 0);
        CHECK(weft_timer_queue_set(queue, &deadlines[0], now_ns + WEFT_MS) == 0);
        CHECK(weft_timer_queue_set(queue, &deadlines[1], now_ns) == 0);
        CHECK(raise(SIGUSR1) == 0);
        AWAIT(calls == 4);
    }
    weft_signals_close(signals);
    weft_timer_queue_close(queue);
    weft_timer_close(timer);
}

static void produce(void *future)
{
    CHECK(weft_fiber_sleep(weft_now_ns() + WEFT_US) == 0);
    CHECK(weft_future_complete(future, 0, &calls) == 0);
}

static void pass_on(void *arg, int status, void *value, struct weft_future *next)
{
    (void)arg;
    weft_future_complete(next, status, value);
}

void futures_scenario(void)
{
    enum { SOURCE, CHAINED, ANY, ALL, FUTURES };
    struct weft_future *futures[FUTURES] = {NULL};
    struct weft_worker *worker = NULL;
    if (open_loop() && OPENED(weft_worker_open(&worker, &why)) &&
        OPENED(weft_future_open(&futures[SOURCE], &why)) &&
        OPENED(weft_future_then(futures[SOURCE], strand, pass_on, NULL, &futures[CHAINED], &why)) &&
        OPENED(weft_future_any(futures, ANY, &futures[ANY], &why)) &&
        OPENED(weft_future_all(futures, ALL, &futures[ALL], &why)) &&
        DONE(weft_fiber_spawn(worker, produce, futures[SOURCE], 0))) {
        void *value = NULL;
        CHECK(weft_future_wait(futures[ALL], WEFT_NEVER, NULL) == 0);
        CHECK(weft_future_wait(futures[CHAINED], WEFT_NEVER, &value) == 0 && value == &calls);
    }
    weft_worker_close(worker);
    if (futures[SOURCE])
        weft_future_cancel(futures[SOURCE]);
    for (int i = 0; i < FUTURES; i++)
        weft_future_close(futures[i]);
}

struct end {
    struct weft_can *can;
    atomic_uint received;
    atomic_uint last; /* The identifier of the latest frame. */
    atomic_int state;
};

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct end *end = arg;
    for (size_t i = 0; i < count; i++) {
        CHECK(frames[i].id > end->last);
        end->last = frames[i].id;
        end->received++;
    }
}

static void on_state(void *arg, enum weft_can_state state)
{
    ((struct end *)arg)->state = (int)state;
}

static bool open_end(struct end *end, const char *address, uint32_t delay_us)
{
    struct weft_can_options options = {address,
                                       on_frames,
                                       on_state,
                                       .arg = end,
                                       .timestamps = true,
                                       .wait_for_link = true,
                                       .max_rx_delay_us = delay_us};
    return OPENED(weft_can_open(strand, &options, &end->can, &why));
}

static uint64_t lost_by(const struct end *end)
{
    struct weft_can_stats stats;
    weft_can_stats(end->can, &stats);
    return weft_can_lost(&stats);
}

static void send_next(const struct end *from, uint32_t *id)
{
    struct weft_frame frame = {.id = WEFT_ID_EXTENDED | ++*id};
    DONE(weft_can_send(from->can, &frame, 1));
}

/* Each frame arrives or is counted as lost, and in the end a whole burst arrives. */
static void send_bursts(const struct end *from, const struct end *to)
{
    uint32_t sent = 0;
    uint64_t lost_earlier = lost_by(from) + lost_by(to);
    for (unsigned whole = 0; whole < 2;) {
        unsigned before = to->received;
        for (int i = 0; i < BURST; i++)
            send_next(from, &sent);
        AWAIT(to->received + lost_by(from) + lost_by(to) - lost_earlier == sent);
        whole += to->received - before == BURST;
    }
}

void virtual_scenario(void)
{
    struct end ends[2] = {{0}};
    struct weft_can_model *model = NULL;
    struct weft_can_model_options modelled = {.address = "virtual:faults"};
    if (open_loop() && open_end(&ends[0], modelled.address, 0) &&
        open_end(&ends[1], modelled.address, 0)) {
        send_bursts(&ends[0], &ends[1]);
        if (OPENED(weft_can_model_open(strand, &modelled, &model, &why)))
            send_bursts(&ends[1], &ends[0]);
    }
    weft_can_model_close(model);
    weft_can_close(ends[0].can);
    weft_can_close(ends[1].can);
}

void inherited_scenario(void)
{
    struct end ends[2] = {{0}};
    int fds[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) == 0);
    bool open = open_loop();
    for (unsigned i = 0; i < 2; i++) {
        char address[ADDRESS_SIZE];
        snprintf(address, sizeof address, "fd:%d", fds[i]);
        open = open && open_end(&ends[i], address, i * 200);
        close(fds[i]);
    }
    if (open) {
        send_bursts(&ends[0], &ends[1]);
        send_bursts(&ends[1], &ends[0]);
    }
    weft_can_close(ends[0].can);
    weft_can_close(ends[1].can);
}

static void change_link(void (*change)(unsigned bus))
{
    inject_spare(true);
    change(0);
    inject_spare(false);
}

/* One channel opens before its interface exists and one after, and both see it go. */
void socketcan_scenario(void)
{
    struct end ends[2] = {{0}};
    struct link_name name = link_name(0);
    rig_pin();
    if (open_loop() && open_end(&ends[0], name.text, 0)) {
        change_link(link_add);
        AWAIT(ends[0].state == WEFT_CAN_UP);
        if (open_end(&ends[1], name.text, 0)) {
            AWAIT(ends[1].state == WEFT_CAN_UP);
            send_bursts(&ends[0], &ends[1]);
            send_bursts(&ends[1], &ends[0]);
        }
        change_link(link_delete);
        AWAIT(ends[0].state == WEFT_CAN_ABSENT && ends[1].state == WEFT_CAN_ABSENT);
    }
    weft_can_close(ends[0].can);
    weft_can_close(ends[1].can);
}

/* What a broken connection held cannot be counted, but the link comes back by itself. */
static void send_until_heard(const struct end *from, const struct end *to)
{
    for (uint32_t sent = 0; to->received == 0;) {
        struct weft_frame frame = {.id = WEFT_ID_EXTENDED | ++sent};
        weft_can_send(from->can, &frame, 1);
        for (int i = 0; i < BURST && to->received == 0; i++)
            doze();
    }
}

void socketcand_scenario(void)
{
    struct end near = {0};
    struct end far = {0};
    struct weft_socketcand *server = NULL;
    struct weft_socketcand_bus bus = {"line", "virtual:faults"};
    struct weft_socketcand_options options = {"0", &bus, .bus_count = 1};
    if (open_loop() && open_end(&near, bus.address, 0) &&
        OPENED(weft_socketcand_open(loop, &options, &server, &why))) {
        char address[ADDRESS_SIZE];
        snprintf(address, sizeof address, "socketcand://%s/line", weft_socketcand_address(server));
        if (open_end(&far, address, 0)) {
            AWAIT(far.state == WEFT_CAN_UP);
            send_until_heard(&far, &near);
            send_until_heard(&near, &far);
        }
    }
    weft_can_close(far.can);
    weft_socketcand_close(server);
    weft_can_close(near.can);
}
