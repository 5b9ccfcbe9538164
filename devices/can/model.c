/*
 * Runs a virtual bus's medium in real time. It keeps the bus's own time, so a late wake-up changes
 * when frames are seen but not their order or the rate at which they pass.
 */
#include <weft/can_model.h>

#include <errno.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/timer.h>

#include "devices/can/virtual.h"
#include "devices/device.h"

#define SCHEME "virtual:"

enum { MAX_HELD = 4096 }; /* With this many frames delayed, the bus waits. */

/* How often to look whether a reader that holds up the bus has stalled. */
#define FULL_RETRY_NS (100 * WEFT_MS)

/* A frame on its way, which arrives at `frame.time_ns`. */
struct transit {
    struct weft_frame frame;
    uint64_t sender; /* The serial of its port. */
};

struct weft_can_model {
    struct weft_can_model_options options;
    struct weft_strand *strand;
    struct virtual_bus *bus; /* NULL once it has let go. The memory lasts until the task ends. */
    struct weft_waker *waker;
    struct weft_timer *timer;
    struct weft_task release;
    bool busy;
    struct transit on_wire; /* The present frame if busy, else the last. */
    struct transit *held;   /* Those that have crossed the bus, the latest first. */
    size_t held_count;
    size_t held_capacity;
};

static bool start_next(struct weft_can_model *model)
{
    struct virtual_bus *bus = model->bus;
    struct station *sender = weft__medium_start(&bus->medium);
    if (sender)
        model->on_wire = (struct transit){bus->medium.frame, 0};
    for (struct port *port = bus->ports; port; port = port->next) {
        if (sender == &port->outbox)
            model->on_wire.sender = port->serial;
        if (sender == &port->outbox || port->outbox.expired)
            weft__port_resume(port);
    }
    return sender != NULL;
}

static void confirm(struct weft_can_model *model, const struct transit *transit)
{
    for (struct port *port = model->bus->ports; port; port = port->next) {
        if (port->serial == transit->sender && port->request.options->confirm)
            weft__port_receive(port, &transit->frame, 1, WEFT_FRAME_OWN);
    }
}

static void arrive(struct weft_can_model *model, const struct transit *transit)
{
    for (struct port *port = model->bus->ports; port; port = port->next) {
        if (port->serial != transit->sender)
            weft__port_receive(port, &transit->frame, 1, 0);
    }
}

static void hold(struct weft_can_model *model, const struct transit *transit)
{
    size_t place = model->held_count++;
    for (; place > 0 && model->held[place - 1].frame.time_ns <= transit->frame.time_ns; place--)
        model->held[place] = model->held[place - 1];
    model->held[place] = *transit;
}

/* The frame on the wire has ended. The lock is let go while the application judges it. */
static void finish_frame(struct weft_can_model *model)
{
    struct virtual_bus *bus = model->bus;
    struct transit transit = model->on_wire;
    int64_t delay_ns = WEFT_CAN_PASS;
    if (model->options.on_frame) {
        transit.frame.time_ns = 0;
        pthread_mutex_unlock(&bus->lock);
        delay_ns = model->options.on_frame(model->options.arg, &transit.frame);
        if (!model->bus)
            return;
        pthread_mutex_lock(&bus->lock);
    }
    model->busy = false;
    confirm(model, &model->on_wire);
    if (delay_ns == WEFT_CAN_PASS)
        arrive(model, &transit);
    if (delay_ns <= 0)
        return;
    if (__builtin_add_overflow(model->on_wire.frame.time_ns, delay_ns, &transit.frame.time_ns))
        transit.frame.time_ns = WEFT_NEVER;
    hold(model, &transit);
}

static bool can_hold_another(struct weft_can_model *model)
{
    if (model->held_count == MAX_HELD)
        return false;
    struct transit *held =
        weft_grow(model->held, &model->held_capacity, model->held_count + 1, sizeof *held);
    if (held)
        model->held = held;
    return held != NULL;
}

/* Does the next thing if it is due, and returns 0; else returns when to try again. */
static int64_t step(struct weft_can_model *model, int64_t now_ns)
{
    if (!model->busy)
        model->busy = start_next(model);
    bool stuck = model->busy && !can_hold_another(model);
    int64_t end_ns = model->busy && !stuck ? model->on_wire.frame.time_ns : WEFT_NEVER;
    int64_t held_ns =
        model->held_count ? model->held[model->held_count - 1].frame.time_ns : WEFT_NEVER;
    int64_t due_ns = held_ns < end_ns ? held_ns : end_ns;
    if (due_ns > now_ns)
        return stuck && due_ns == WEFT_NEVER ? now_ns + FULL_RETRY_NS : due_ns;
    if (weft__virtual_bus_room(model->bus, NULL, 1) == 0)
        return now_ns + FULL_RETRY_NS;
    if (held_ns <= end_ns)
        arrive(model, &model->held[--model->held_count]);
    else
        finish_frame(model);
    return 0;
}

static void run(void *arg)
{
    struct weft_can_model *model = arg;
    int64_t now_ns = weft_now_ns();
    int64_t next_ns = 0;
    pthread_mutex_lock(&model->bus->lock);
    for (int i = 0; i < WEFT_CAN_BATCH && next_ns == 0; i++) {
        next_ns = step(model, now_ns);
        if (!model->bus)
            return;
    }
    pthread_mutex_unlock(&model->bus->lock);
    if (next_ns == 0)
        weft_waker_wake(model->waker);
    else
        weft_timer_set(model->timer, next_ns, 0);
}

static void on_timer(void *model, uint64_t overruns)
{
    (void)overruns;
    run(model);
}

static int take_over(struct weft_can_model *model, const char *name, struct weft_error *error)
{
    struct virtual_bus *bus;
    int result = weft__virtual_bus_get(name, &bus, error);
    if (result < 0)
        return result;
    pthread_mutex_lock(&bus->lock);
    bool taken = bus->model != NULL;
    if (!taken) {
        model->bus = bus;
        bus->model = model->waker;
        bus->medium.bit_rate = model->options.bit_rate;
        bus->medium.frame.time_ns = 0;
        weft__virtual_bus_changed(bus);
    }
    pthread_mutex_unlock(&bus->lock);
    if (!taken)
        return 0;
    weft__virtual_bus_put(bus);
    return WEFT_FAIL(error, -EEXIST, "virtual:%s has a model already: close that first", name);
}

/* What it holds arrives at once, and the bus goes on without it, as other loops may be using it. */
static void let_go(void *arg)
{
    struct weft_can_model *model = arg;
    struct virtual_bus *bus = model->bus;
    if (bus) {
        pthread_mutex_lock(&bus->lock);
        bus->medium.bit_rate = 0;
        while (model->held_count > 0)
            arrive(model, &model->held[--model->held_count]);
        for (; model->busy || start_next(model); model->busy = false) {
            confirm(model, &model->on_wire);
            arrive(model, &model->on_wire);
        }
        bus->model = NULL;
        weft__virtual_bus_changed(bus);
        pthread_mutex_unlock(&bus->lock);
        weft__virtual_bus_put(bus);
    }
    weft_timer_close(model->timer);
    weft_waker_close(model->waker);
    model->bus = NULL;
    model->timer = NULL;
    model->waker = NULL;
}

static void run_release(struct weft_task *task)
{
    struct weft_can_model *model = WEFT_CONTAINER_OF(task, struct weft_can_model, release);
    weft_free(model->held);
    weft_free(model);
}

static int close_on_strand(void *arg)
{
    struct weft_can_model *model = arg;
    let_go(model);
    weft_strand_post(model->strand, &model->release); /* The caller may be `on_frame`. */
    return 0;
}

struct open_call {
    struct weft_strand *strand;
    const struct weft_can_model_options *options;
    struct weft_can_model **model;
    struct weft_error *error;
};

static int open_on_strand(void *arg)
{
    const struct open_call *call = arg;
    struct weft_can_model *model = weft_alloc(sizeof *model);
    if (!model)
        return WEFT_NO_MEMORY(call->error);
    model->options = *call->options;
    model->strand = call->strand;
    model->release.run = run_release;
    struct weft_timer_options timer = {.on_expire = on_timer, .arg = model, .on_shutdown = let_go};
    int result = weft_timer_open(call->strand, &timer, &model->timer, call->error);
    if (result == 0)
        result = weft_waker_open(call->strand, run, model, &model->waker, call->error);
    if (result == 0)
        result = take_over(model, call->options->address + strlen(SCHEME), call->error);
    if (result < 0)
        close_on_strand(model);
    else
        *call->model = model;
    return result;
}

int weft_can_model_open(struct weft_strand *strand, const struct weft_can_model_options *options,
                        struct weft_can_model **model, struct weft_error *error)
{
    *model = NULL;
    if (!options || !options->address || strncmp(options->address, SCHEME, strlen(SCHEME)) != 0)
        return WEFT_FAIL(error, -EINVAL, "only a virtual bus can be modelled: give virtual:NAME");
    return weft__open_on(strand, open_on_strand, &(struct open_call){strand, options, model, error},
                         "a model", error);
}

void weft_can_model_close(struct weft_can_model *model)
{
    if (model)
        weft_strand_call(model->strand, close_on_strand, model);
}

unsigned weft_can_model_bits(const struct weft_frame *frame)
{
    return weft__medium_bits(frame);
}
