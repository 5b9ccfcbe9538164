#include "exec/worker.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include <weft/alloc.h>

#include "exec/condition.h"
#include "poll/thread.h"

struct weft_worker {
    pthread_t thread;
    atomic_size_t holds;

    struct condition queue; /* Guards the next three. */
    struct weft_task *first;
    struct weft_task **end;
    bool closing;

    /* The thread's own. */
    struct cds_list_head alarms; /* Earliest first. */
    bool closed_itself;
};

static _Thread_local const struct weft_worker *current;

static struct worker_alarm *alarm_at(struct cds_list_head *link)
{
    return WEFT_CONTAINER_OF(link, struct worker_alarm, link);
}

/* The search starts at the end, where a timeout of the usual length belongs. */
void weft__worker_set_alarm(struct weft_worker *worker, struct worker_alarm *alarm)
{
    struct cds_list_head *before = worker->alarms.prev;
    while (before != &worker->alarms && alarm_at(before)->deadline_ns > alarm->deadline_ns)
        before = before->prev;
    cds_list_add(&alarm->link, before);
}

/* Returns when the next one is due. */
static int64_t ring_alarms(struct weft_worker *worker)
{
    while (!cds_list_empty(&worker->alarms)) {
        struct worker_alarm *alarm = alarm_at(worker->alarms.next);
        if (alarm->deadline_ns > weft_now_ns())
            return alarm->deadline_ns;
        cds_list_del_init(&alarm->link);
        alarm->ring(alarm);
    }
    return WEFT_NEVER;
}

/* Takes the queued tasks, waiting for some until `deadline_ns`. Returns false when all is done. */
static bool take_tasks(struct weft_worker *worker, int64_t deadline_ns, struct weft_task **tasks)
{
    pthread_mutex_lock(&worker->queue.lock);
    bool finished = !worker->first && worker->closing && atomic_load(&worker->holds) == 0;
    if (!worker->first && !finished)
        weft__condition_wait(&worker->queue, deadline_ns);
    *tasks = worker->first;
    worker->first = NULL;
    worker->end = &worker->first;
    pthread_mutex_unlock(&worker->queue.lock);
    return !finished;
}

static void destroy(struct weft_worker *worker)
{
    weft__condition_destroy(&worker->queue);
    weft_free(worker);
}

static void *serve(void *arg)
{
    struct weft_worker *worker = arg;
    current = worker;
    pthread_setname_np(pthread_self(), "weft-worker");
    for (struct weft_task *tasks; take_tasks(worker, ring_alarms(worker), &tasks);) {
        while (tasks) {
            struct weft_task *task = tasks;
            tasks = task->next;
            task->run(task);
        }
    }
    if (worker->closed_itself) {
        pthread_detach(pthread_self());
        destroy(worker);
    }
    return NULL;
}

int weft_worker_open(struct weft_worker **worker, struct weft_error *error)
{
    *worker = NULL;
    struct weft_worker *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    weft__condition_init(&made->queue);
    made->end = &made->first;
    CDS_INIT_LIST_HEAD(&made->alarms);
    int status = weft__helper_start(&made->thread, serve, made);
    if (status < 0) {
        destroy(made);
        return WEFT_FAIL(error, status, "cannot start a worker thread: %s; check `ulimit -u`",
                         strerror(-status));
    }
    *worker = made;
    return 0;
}

void weft_worker_close(struct weft_worker *worker)
{
    if (!worker)
        return;
    pthread_mutex_lock(&worker->queue.lock);
    worker->closing = true;
    pthread_cond_signal(&worker->queue.changed);
    pthread_mutex_unlock(&worker->queue.lock);
    if (worker == current) {
        worker->closed_itself = true;
        return;
    }
    pthread_join(worker->thread, NULL);
    destroy(worker);
}

/* It signals under the lock: as soon as the task has run, the worker may be closed. */
void weft_worker_post(struct weft_worker *worker, struct weft_task *task)
{
    task->next = NULL;
    pthread_mutex_lock(&worker->queue.lock);
    *worker->end = task;
    worker->end = &task->next;
    pthread_cond_signal(&worker->queue.changed);
    pthread_mutex_unlock(&worker->queue.lock);
}

bool weft_worker_is_current(const struct weft_worker *worker)
{
    return worker && worker == current;
}

void weft__worker_hold(struct weft_worker *worker)
{
    atomic_fetch_add(&worker->holds, 1);
}

void weft__worker_release(struct weft_worker *worker)
{
    atomic_fetch_sub(&worker->holds, 1);
}
