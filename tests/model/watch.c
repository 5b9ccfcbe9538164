/* A watch's life, with two threads dispatching and a third changing it. */
#include <weft/alloc.h>
#include <weft/poll.h>

#include "model/explorer.h"
#include "model/kernel.h"

enum { FD = 0, SHOTS = 3 };

static struct {
    struct weft_poll *poll;
    struct weft_waiter *waiters[2];
    struct probe {
        struct weft_watch watch;
        unsigned wanted;
        bool running;
        int calls;
        int removals;
        void (*then)(void);
    } old, new;
} * scene;

static int watch(struct probe *probe, unsigned events)
{
    return weft_poll_watch(scene->poll, FD, events, &probe->watch);
}

static void on_event(struct weft_watch *fired, unsigned events)
{
    struct probe *probe = WEFT_CONTAINER_OF(fired, struct probe, watch);
    EXPECT(events == probe->wanted);
    EXPECT(!probe->running);
    probe->running = true;
    probe->calls++;
    if (probe->then)
        probe->then();
    EXPECT(!probe->removals);
    probe->running = false;
}

static void on_removed(struct weft_watch *removed)
{
    struct probe *probe = WEFT_CONTAINER_OF(removed, struct probe, watch);
    EXPECT(!probe->running);
    probe->removals++;
}

static void open_poll(bool edge, void (*then)(void))
{
    scene = weft_alloc(sizeof *scene);
    EXPECT(!weft_poll_open(NULL, &scene->poll, NULL));
    EXPECT(!weft_waiter_open(scene->poll, &scene->waiters[0], NULL));
    EXPECT(!weft_waiter_open(scene->poll, &scene->waiters[1], NULL));
    scene->old = (struct probe){{on_event, on_removed, edge}, .wanted = WEFT_IN, .then = then};
    scene->new = (struct probe){{on_event, on_removed, false}, .wanted = WEFT_OUT};
    EXPECT(!watch(&scene->old, WEFT_IN));
    kernel_make_ready();
}

static void rearm(void)
{
    if (scene->old.calls < SHOTS)
        EXPECT(!watch(&scene->old, WEFT_IN));
}

static void reuse(void)
{
    EXPECT(!watch(&scene->old, 0));
    EXPECT(!watch(&scene->new, WEFT_OUT));
}

static void reuse_and_remove(void)
{
    reuse();
    EXPECT(!watch(&scene->new, 0));
}

static void edge_and_remove(void)
{
    kernel_make_ready();
    EXPECT(!watch(&scene->old, 0));
}

static void prepare(void)
{
    open_poll(false, NULL);
}

static void prepare_rearming(void)
{
    open_poll(false, rearm);
}

static void prepare_replacing(void)
{
    open_poll(false, reuse);
}

static void prepare_edge(void)
{
    open_poll(true, NULL);
}

static void dispatch(void)
{
    weft_waiter_wait(scene->waiters[model_self() % 2], 0);
}

static void dispatch_twice(void)
{
    dispatch();
    dispatch();
}

static void settle(void)
{
    for (int i = 0; i < SHOTS; i++)
        dispatch();
    EXPECT(!kernel_would_report(FD) && weft_poll_armed(scene->poll) == 0);
}

static void every_shot_fired(void)
{
    settle();
    EXPECT(scene->old.calls == SHOTS);
}

static void the_new_watch_fired(void)
{
    settle();
    EXPECT(scene->old.removals == 1 && scene->old.calls <= 1);
    EXPECT(scene->new.removals == 0 && scene->new.calls == 1);
}

static void both_were_told(void)
{
    settle();
    EXPECT(scene->old.removals == 1 && scene->new.removals == 1);
}

static void it_was_told(void)
{
    settle();
    EXPECT(scene->old.removals == 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"rearm", prepare_rearming, {dispatch_twice, dispatch_twice}, every_shot_fired},
        {"reuse", prepare, {dispatch_twice, dispatch, reuse}, the_new_watch_fired},
        {"replace-itself", prepare_replacing, {dispatch, dispatch_twice}, the_new_watch_fired},
        {"remove-both", prepare, {dispatch, dispatch, reuse_and_remove}, both_were_told},
        {"edge", prepare_edge, {dispatch, dispatch, edge_and_remove}, it_was_told},
    };
    return model_main(scenarios, sizeof scenarios / sizeof *scenarios, argc, argv);
}
