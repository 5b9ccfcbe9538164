#include "session.h"

#include <string.h>

#include <weft/alloc.h>
#include <weft/gateway_client.h>

#include "command.h"
#include "progress.h"
#include "service.h"

struct added {
    struct added *next;
    const char *address;
    struct weft_bus *bus;
    struct weft_gateway_client *gateway;
    struct weft_error failure; /* The gateway's. */
};

static struct {
    _Atomic(const char *) address;
    struct added *added;
    _Atomic(const char *) failure; /* Why a gateway has been lost. */
    struct service service;
    struct weft_bus *bus;
    struct weft_can *can;
    atomic_int state;
    atomic_bool settled; /* The first state is known. */
    atomic_bool link_lost;
    atomic_bool commanded;     /* A gateway has confirmed an NMT command. */
    struct weft_error trouble; /* What was logged before that: why there is no link. */
} session;

void session_finish(atomic_bool *done)
{
    *done = true;
    sem_post(&session.service.wake);
}

static bool carries_frames(int state)
{
    return state == WEFT_CAN_UP || state == WEFT_CAN_PASSIVE;
}

static void on_state(void *arg, enum weft_can_state state)
{
    (void)arg;
    if (carries_frames(session.state) && !carries_frames((int)state))
        session.link_lost = true;
    session.state = state;
    session_finish(&session.settled);
}

static void on_log(void *arg, enum weft_log_level level, const char *message)
{
    (void)arg;
    if (level == WEFT_LOG_INFO)
        return;
    if (session.settled)
        warning("%s", message);
    else
        weft_error_set(&session.trouble, "%s", message);
}

enum session_event session_wait(const atomic_bool *done, int64_t deadline_ns)
{
    for (;;) {
        if (done && *done)
            return SESSION_DONE;
        if (atomic_exchange(&session.service.stopping, false))
            return SESSION_INTERRUPTED;
        if (atomic_exchange(&session.link_lost, false))
            return SESSION_LINK_LOST;
        if (weft_now_ns() >= deadline_ns)
            return SESSION_DEADLINE;
        service_sleep(&session.service, deadline_ns);
    }
}

enum session_event session_wait_showing(const atomic_bool *done, void (*show)(void *arg), void *arg)
{
    enum session_event event;
    do {
        event = session_wait(done, weft_now_ns() + PROGRESS_PERIOD_MS * WEFT_MS);
        show(arg);
    } while (event == SESSION_DEADLINE);
    return event;
}

int session_fail(enum session_event event)
{
    if (event == SESSION_INTERRUPTED)
        return fail(EXIT_FAILED, "interrupted");
    if (session.failure)
        return fail(EXIT_FAILED, "%s", session.failure);
    if (weft_can_address(session.address).scheme != WEFT_CAN_SOCKETCAN)
        return fail(EXIT_FAILED, "%s: the other end has gone", session.address);
    if (session.state == WEFT_CAN_BUS_OFF)
        return fail(EXIT_FAILED, "%s is bus-off; check the wiring and the bit rate, and restart it",
                    session.address);
    return fail(EXIT_FAILED,
                "%s is down; bring it up, as in 'ip link set %s up type can bitrate 500000'",
                session.address, session.address);
}

uint64_t session_frames_heard(void)
{
    struct weft_can_stats stats;
    weft_bus_stats(session.bus, &stats);
    return stats.rx_frames;
}

const char *session_advice(const char *otherwise)
{
    return session.state == WEFT_CAN_PASSIVE
               ? "the controller is error-passive, so check the wiring, termination and bit rate"
               : otherwise;
}

uint32_t session_bit_rate(void)
{
    struct weft_can_stats stats;
    weft_bus_stats(session.bus, &stats);
    return stats.bit_rate;
}

static int start(const char *address)
{
    session.address = address;
    session.service.threads = 1;
    weft_set_log(on_log, NULL);
    return service_open(&session.service);
}

static int await_link(void)
{
    enum session_event event = session_wait(&session.settled, WEFT_NEVER);
    if (event != SESSION_DONE)
        return session_fail(event);
    /* A link that was up and is lost already is left for the next wait to report. */
    bool came_up = carries_frames(session.state) || session.link_lost;
    if (!came_up && *session.trouble.message &&
        weft_can_address(session.address).scheme == WEFT_CAN_SOCKETCAND)
        return fail(EXIT_FAILED, "%s", session.trouble.message);
    if (*session.trouble.message)
        warning("%s", session.trouble.message);
    return came_up ? EXIT_DONE : session_fail(SESSION_LINK_LOST);
}

int session_open_core(struct weft_bus_options options, struct weft_core **core)
{
    int status = start(options.address);
    if (status != EXIT_DONE)
        return status;
    struct weft_error error;
    options.on_state = on_state;
    int result = weft_bus_open(session.service.loop, &options, &session.bus, &error);
    if (result < 0)
        return fail_to_open(result, &error);
    *core = weft_bus_core(session.bus, 0);
    return await_link();
}

int session_open_channel(struct weft_can_options options, struct weft_can **can)
{
    int status = start(options.address);
    if (status != EXIT_DONE)
        return status;
    struct weft_error error;
    options.on_state = on_state;
    int result = weft_can_open(session.service.strand, &options, &session.can, &error);
    *can = session.can;
    return result < 0 ? fail_to_open(result, &error) : await_link();
}

static void on_added_state(void *arg, enum weft_can_state state)
{
    const struct added *added = arg;
    if (!carries_frames((int)state))
        session.address = added->address;
    on_state(NULL, state);
}

static void on_gateway_state(void *arg, const struct weft_error *failure)
{
    struct added *added = arg;
    if (failure) {
        added->failure = *failure;
        session.failure = added->failure.message;
    }
    on_state(NULL, failure ? WEFT_CAN_DOWN : WEFT_CAN_UP);
}

static int add(const char *address)
{
    int status = session.added ? EXIT_DONE : start(address);
    struct added *added = need(weft_alloc(sizeof *added));
    *added = (struct added){.next = session.added, .address = address};
    session.added = added;
    session.address = address;
    session.state = WEFT_CAN_DOWN;
    *session.trouble.message = '\0';
    session.settled = false;
    return status;
}

int session_add_bus(const char *address, uint32_t bit_rate, struct weft_core **core)
{
    int status = add(address);
    if (status != EXIT_DONE)
        return status;
    struct weft_bus_options options = {
        .address = address, .on_state = on_added_state, .arg = session.added, .bit_rate = bit_rate};
    struct weft_error error;
    int result = weft_bus_open(session.service.loop, &options, &session.added->bus, &error);
    if (result < 0)
        return fail_to_open(result, &error);
    *core = weft_bus_core(session.added->bus, 0);
    return await_link();
}

static void on_commanded(void *arg)
{
    (void)arg;
    session_finish(&session.commanded);
}

enum session_event session_await_command(void)
{
    return session_wait(&session.commanded, WEFT_NEVER);
}

int session_add_gateway(const char *address, unsigned network, struct weft_core **core)
{
    int status = add(address);
    if (status != EXIT_DONE)
        return status;
    struct weft_gateway_client_options options = {address, network, on_gateway_state, session.added,
                                                  on_commanded};
    struct weft_error error;
    int result =
        weft_gateway_client_open(session.service.loop, &options, &session.added->gateway, &error);
    if (result < 0)
        return fail_to_open(result, &error);
    *core = weft_gateway_client_core(session.added->gateway);
    return await_link();
}

void session_close(void)
{
    for (struct added *added; (added = session.added); weft_free(added)) {
        session.added = added->next;
        weft_gateway_client_close(added->gateway);
        weft_bus_close(added->bus);
    }
    weft_bus_close(session.bus);
    weft_can_close(session.can);
    service_close(&session.service);
    progress_clear();
}
