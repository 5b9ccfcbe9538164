/* Sleeping and waking, on a loop of two threads: no task is left waiting while a thread sleeps. */
#include "exec/scheduler.h"
#include "exec/strand.h"
#include "model/explorer.h"
#include "model/kernel.h"

enum { JOBS = 2 };

static struct {
    struct weft_loop *loop;
    struct weft_strand *strand;
    struct job {
        struct weft_task task;
        struct weft_watch watch;
        int begun;
        int ended;
    } jobs[JOBS];
} * scene;

static struct job *job_of(struct weft_task *task)
{
    return WEFT_CONTAINER_OF(task, struct job, task);
}

static bool both_have_begun(const void *arg)
{
    (void)arg;
    return scene->jobs[0].begun && scene->jobs[1].begun;
}

/* It blocks its thread until the other job runs, which therefore needs the other thread. */
static void meet(struct weft_task *task)
{
    job_of(task)->begun++;
    model_await(both_have_begun, NULL);
    job_of(task)->ended++;
}

static void post_and_meet(struct weft_task *task)
{
    weft_loop_post(scene->loop, &scene->jobs[1].task);
    meet(task);
}

static void take_turns(struct weft_task *task)
{
    EXPECT(scene->jobs[0].ended == job_of(task) - scene->jobs);
    job_of(task)->ended++;
}

static void post_on_event(struct weft_watch *watch, unsigned events)
{
    (void)events;
    weft_loop_post(scene->loop, &WEFT_CONTAINER_OF(watch, struct job, watch)->task);
}

static void hurry_on_event(struct weft_watch *watch, unsigned events)
{
    (void)events;
    weft__strand_hurry(scene->strand, &WEFT_CONTAINER_OF(watch, struct job, watch)->task);
}

static void open_loop(unsigned spin_us)
{
    scene = weft_alloc(sizeof *scene);
    struct weft_loop_options options = {.threads = 2, .spin_us = spin_us};
    EXPECT(!weft_loop_open(&options, &scene->loop, NULL));
    scene->loop->phase = LOOP_RUNNING;
    scene->jobs[0].task.run = scene->jobs[1].task.run = meet;
}

static void prepare(void)
{
    open_loop(0);
}

static void prepare_inside(void)
{
    open_loop(0);
    scene->jobs[0].task.run = post_and_meet;
    weft_loop_post(scene->loop, &scene->jobs[0].task);
}

static void prepare_spinning(void)
{
    open_loop(2);
    kernel_start_clock();
    scene->jobs[0].task.run = post_and_meet;
    weft_loop_post(scene->loop, &scene->jobs[0].task);
}

static void watch(int fd, void (*on_event)(struct weft_watch *watch, unsigned events))
{
    scene->jobs[fd].watch.on_event = on_event;
    EXPECT(!weft_poll_watch(scene->loop->poll, fd, WEFT_IN, &scene->jobs[fd].watch));
}

static void prepare_batch(void)
{
    open_loop(0);
    watch(0, post_on_event);
    watch(1, post_on_event);
}

/* The event lets a thread wake and leave while the stopper is still about to signal it. */
static void prepare_stop(void)
{
    open_loop(0);
    scene->jobs[0].task.run = take_turns;
    watch(0, post_on_event);
}

static void prepare_strand(void)
{
    open_loop(0);
    EXPECT(!weft_strand_open(scene->loop, &scene->strand, NULL));
    scene->jobs[0].task.run = scene->jobs[1].task.run = take_turns;
    weft_strand_post(scene->strand, &scene->jobs[0].task);
}

static void prepare_urgent(void)
{
    prepare_strand();
    watch(1, hurry_on_event);
    kernel_make_ready();
}

static void serve(void)
{
    weft__thread_serve(&scene->loop->threads[model_self()]);
}

static void post_both(void)
{
    weft_loop_post(scene->loop, &scene->jobs[0].task);
    weft_loop_post(scene->loop, &scene->jobs[1].task);
}

static void post_to_strand(void)
{
    weft_strand_post(scene->strand, &scene->jobs[1].task);
}

static void stop(void)
{
    weft_loop_stop(scene->loop);
}

static void both_ran_once(void)
{
    EXPECT(scene->jobs[0].ended == 1 && scene->jobs[1].ended == 1);
    EXPECT(!scene->loop->idle.searching && scene->loop->idle.sleepers == 3);
}

static void both_left(void)
{
    EXPECT(model_has_ended(0) && model_has_ended(1));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"outside", prepare, {serve, serve, post_both}, both_ran_once},
        {"inside", prepare_inside, {serve, serve}, both_ran_once},
        {"spinning", prepare_spinning, {serve, serve}, both_ran_once},
        {"batch", prepare_batch, {serve, serve, kernel_make_ready}, both_ran_once},
        {"strand", prepare_strand, {serve, serve, post_to_strand}, both_ran_once},
        {"urgent", prepare_urgent, {serve, serve}, both_ran_once},
        {"stop", prepare_stop, {serve, serve, stop, kernel_make_ready}, both_left},
    };
    return model_main(scenarios, sizeof scenarios / sizeof *scenarios, argc, argv);
}
