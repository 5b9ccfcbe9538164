/* The stealing queue, with a ring of four: every task is taken once, and none is lost. */
#include "exec/queue.h"
#include "model/explorer.h"

enum { QUEUES = 3, MOST_TASKS = 7 };

static struct {
    struct weft__queue queues[QUEUES];
    struct weft_task tasks[MOST_TASKS];
    unsigned char taken[MODEL_ACTORS][MOST_TASKS];
    unsigned posted;
} * scene;

static struct weft__queue *own(void)
{
    return &scene->queues[model_self()];
}

static void push(void)
{
    weft__queue_push(own(), &scene->tasks[scene->posted++]);
}

static void run(struct weft_task *task)
{
    if (task) {
        scene->taken[model_self() % MODEL_ACTORS][task - scene->tasks]++;
        task->next = task; /* It is the user's again. */
    }
}

static void take(struct weft__queue *queue)
{
    struct weft_task *task = weft__ring_pop(&queue->ring);
    run(task ? task : weft__queue_take(queue, queue));
}

static void prepare_empty(void)
{
    scene = weft_alloc(sizeof *scene);
}

/* The indices are about to wrap. */
static void prepare_full(void)
{
    prepare_empty();
    scene->queues[0].ring.head = scene->queues[0].ring.tail = UINT32_MAX;
    while (scene->posted < WEFT_RING_SIZE)
        weft__queue_push(&scene->queues[0], &scene->tasks[scene->posted++]);
}

static void prepare_inbox(void)
{
    prepare_empty();
    while (scene->posted < MOST_TASKS - 1)
        weft__queue_send(&scene->queues[0], &scene->tasks[scene->posted++]);
}

static void push_and_take(void)
{
    while (scene->posted < MOST_TASKS)
        push();
    take(own());
}

static void take_and_push(void)
{
    take(own());
    push();
}

static void steal(void)
{
    run(weft__queue_take(own(), &scene->queues[0]));
}

static void steal_twice(void)
{
    steal();
    steal();
    take(own());
}

static void send_one(void)
{
    weft__queue_send(&scene->queues[0], &scene->tasks[scene->posted++]);
}

static void take_one(void)
{
    take(own());
}

static void each_is_taken_once(void)
{
    for (unsigned i = 0; i < QUEUES; i++) {
        for (unsigned n = 0; n < MOST_TASKS; n++)
            take(&scene->queues[i]);
        EXPECT(weft__queue_is_empty(&scene->queues[i]));
    }
    for (unsigned task = 0; task < scene->posted; task++) {
        unsigned times = 0;
        for (unsigned actor = 0; actor < MODEL_ACTORS; actor++)
            times += scene->taken[actor][task];
        EXPECT(times == 1);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"overflow", prepare_empty, {push_and_take, steal_twice}, each_is_taken_once},
        {"two-thieves", prepare_full, {take_and_push, steal, steal}, each_is_taken_once},
        {"backlog", prepare_inbox, {take_one, steal_twice, send_one}, each_is_taken_once},
    };
    return model_main(scenarios, sizeof scenarios / sizeof *scenarios, argc, argv);
}
