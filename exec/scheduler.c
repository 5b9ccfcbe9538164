/*
 * What a loop thread does: take a task, steal one, poll, spin or sleep.
 *
 * One event on a quiet loop costs an epoll_pwait() and, unless it is edge-triggered, the
 * epoll_ctl() that re-arms it. Events that come together are left to the kernel to share among the
 * sleepers. Neither takes a signal.
 */
#include "exec/scheduler.h"

#include <string.h>

#include "poll/poll.h"

#define PATROL_NS WEFT_MS          /* How long a thread may be stuck before busy ones help out. */
#define SPIN_POLL_NS (2 * WEFT_US) /* How often a spinning thread polls. */

enum { MOST_URGENT_SLICES = 20 }; /* Then one other task runs: timers cannot starve the rest. */

WEFT_THREAD_LOCAL struct weft__here weft__here;

void weft__thread_wake(struct weft__thread *thread)
{
    if (weft_waiter_wake(thread->waiter))
        atomic_fetch_add_explicit(&thread->signals, 1, memory_order_relaxed);
}

static inline void announce(struct weft_loop *loop)
{
    int sleeper = weft__idle_claim(&loop->idle);
    if (sleeper >= 0)
        weft__thread_wake(&loop->threads[sleeper]);
}

/* The task may run, and lead to the loop being closed, before this returns: hence `users`. */
__attribute__((noinline)) static void post_from_outside(struct weft_loop *loop,
                                                        struct weft_task *task)
{
    loop->context->users++;
    weft__queue_send(&loop->threads[weft__here.posts++ % loop->thread_count].queue, task);
    announce(loop);
    loop->context->users--;
}

void weft_loop_post(struct weft_loop *loop, struct weft_task *task)
{
    struct weft__thread *self = weft__here.thread;
    if (!self || self->loop != loop) {
        post_from_outside(loop, task);
        return;
    }
    weft__queue_push(&self->queue, task);
    if (self->polling)
        self->unannounced = true;
    else if (!self->hushed)
        announce(loop);
}

void weft__loop_hush(bool hushed)
{
    if (weft__here.thread)
        weft__here.thread->hushed = hushed;
}

void weft__loop_requeue(struct weft_loop *loop, struct weft_task *task, bool urgent)
{
    struct weft__thread *self = weft__here.thread;
    if (!self || self->loop != loop) {
        post_from_outside(loop, task);
        return;
    }
    weft__queue_push(urgent ? &self->urgent : &self->queue, task);
    self->hurried |= urgent;
    self->unannounced = true;
}

static bool has_work(struct weft__thread *thread)
{
    return !weft__queue_is_empty(&thread->queue) || !weft__queue_is_empty(&thread->urgent);
}

static bool any_has_work(struct weft_loop *loop)
{
    for (unsigned i = 0; i < loop->thread_count; i++)
        if (has_work(&loop->threads[i]))
            return true;
    return false;
}

static inline struct weft_task *take_from(struct weft__thread *self, struct weft__queue *queue)
{
    struct weft_task *task = weft__ring_pop(&queue->ring);
    if (!task && (task = weft__queue_take(queue, queue)))
        self->unannounced = true; /* For a moment, nobody else could see the tasks that follow. */
    return task;
}

static inline struct weft_task *take_own(struct weft__thread *self)
{
    struct weft_task *task;
    if (self->hurried) {
        if (self->urgent_slices >= MOST_URGENT_SLICES) {
            self->urgent_slices = 0;
            if ((task = take_from(self, &self->queue)))
                return task;
        }
        if ((task = take_from(self, &self->urgent)))
            return task;
        self->hurried = false;
        self->urgent_slices = 0;
    }
    return take_from(self, &self->queue);
}

static struct weft_task *steal_from(struct weft__thread *self, struct weft__thread *victim)
{
    struct weft_task *task = weft__queue_take(&self->urgent, &victim->urgent);
    if (task)
        self->hurried = true;
    else if (!(task = weft__queue_take(&self->queue, &victim->queue)))
        return NULL;
    self->unannounced = true;
    weft__count(&self->steals, 1);
    return task;
}

static struct weft__thread *other_thread(struct weft__thread *self, unsigned distance)
{
    return &self->loop->threads[(self->index + distance) % self->loop->thread_count];
}

static struct weft_task *steal(struct weft__thread *self)
{
    struct weft_task *task = NULL;
    for (unsigned distance = 1; distance < self->loop->thread_count && !task; distance++)
        task = steal_from(self, other_thread(self, distance));
    return task;
}

/*
 * A thread that always has work never steals. So it watches the others, one at a time, and takes
 * over the tasks of one that has started none since the last look.
 */
static void patrol(struct weft__thread *self)
{
    struct weft__thread *watched = other_thread(self, self->neighbour + 1);
    if (watched->tasks == self->neighbour_tasks) {
        struct weft_task *task;
        for (unsigned half = WEFT_RING_SIZE; half && (task = steal_from(self, watched)); half /= 2)
            weft__queue_push(&self->queue, task);
    }
    self->neighbour = (self->neighbour + 1) % (self->loop->thread_count - 1);
    self->neighbour_tasks = other_thread(self, self->neighbour + 1)->tasks;
}

static void poll_events(struct weft__thread *self, int most, int timeout_ms)
{
    self->polling = true;
    int result = weft__waiter_wait(self->waiter, most, timeout_ms);
    self->polling = false;
    if (result < 0) {
        weft_log(WEFT_LOG_ERROR, "the loop stops, because it cannot poll: %s", strerror(-result));
        self->loop->failure = result;
        weft_loop_stop(self->loop);
    }
}

static void count_busy_time(struct weft__thread *self, int64_t now_ns)
{
    weft__count(&self->busy_ns, (uint64_t)(now_ns - self->counted_ns));
    self->counted_ns = now_ns;
}

static void end_slice(struct weft__thread *self)
{
    int64_t now_ns = self->slice.read_ns;
    count_busy_time(self, now_ns);
    self->urgent_slices += self->hurried;
    if (now_ns >= self->patrol_ns && self->loop->thread_count > 1) {
        self->patrol_ns = now_ns + PATROL_NS;
        patrol(self);
    }
    if (has_work(self) ||
        any_has_work(self->loop)) { /* Otherwise it is about to poll by going to sleep. */
        poll_events(self, WEFT_POLL_BATCH, 0);
        weft__slice_begin(&self->slice, weft_now_ns());
    }
}

static bool is_running(struct weft_loop *loop)
{
    return atomic_load(&loop->phase) == LOOP_RUNNING;
}

static void end_search(struct weft__thread *self)
{
    if (self->searching)
        weft__idle_end_search(&self->loop->idle);
    self->searching = false;
}

/* Only the searcher spins, which is what spares posters the signal. Returns whether work came. */
static bool spin(struct weft__thread *self)
{
    struct weft_loop *loop = self->loop;
    if (!loop->spin_ns || !(self->searching || weft__idle_begin_search(&loop->idle)))
        return false;
    self->searching = true;
    int64_t now_ns = weft_now_ns();
    int64_t poll_ns = now_ns;
    for (int64_t end_ns = now_ns + loop->spin_ns; now_ns < end_ns; now_ns = weft_now_ns()) {
        if (now_ns >= poll_ns) {
            poll_events(self, WEFT_POLL_BATCH, 0);
            poll_ns = now_ns + SPIN_POLL_NS;
        }
        if (any_has_work(loop) || !is_running(loop))
            return true;
    }
    return false;
}

/*
 * Returns whether it waited, and so has polled. Beside other sleepers it takes only one event: the
 * kernel wakes them for the rest, which costs much less than a signal from here would.
 */
static bool park(struct weft__thread *self)
{
    struct weft_loop *loop = self->loop;
    end_search(self);
    bool with_others = weft__idle_park(&loop->idle, self->index);
    bool sleeps = !any_has_work(loop) && is_running(loop);
    if (sleeps) {
        weft__count(&self->sleeps, 1);
        poll_events(self, with_others ? 1 : WEFT_POLL_BATCH, -1);
    }
    self->searching = weft__idle_unpark(&loop->idle, self->index);
    return sleeps;
}

static void rest(struct weft__thread *self)
{
    count_busy_time(self, weft_now_ns());
    bool polled = spin(self) || park(self);
    self->counted_ns = weft_now_ns();
    self->slice.read_ns = self->counted_ns;
    if (polled)
        weft__slice_begin(&self->slice, self->counted_ns);
}

/* The task in hand may block, so whatever remains needs another thread. */
static void hand_over(struct weft__thread *self)
{
    bool searched = self->searching;
    end_search(self);
    self->unannounced = false;
    if (searched ? any_has_work(self->loop) : has_work(self))
        announce(self->loop);
}

void weft__thread_serve(struct weft__thread *self)
{
    struct weft_loop *loop = self->loop;
    weft_waiter_attach(self->waiter);
    weft__here.thread = self;
    self->counted_ns = weft_now_ns();
    weft__slice_begin(&self->slice, self->counted_ns);
    while (is_running(loop)) {
        struct weft_task *task = take_own(self);
        if (!task && !(task = steal(self))) {
            rest(self);
            continue;
        }
        if (self->searching || self->unannounced)
            hand_over(self);
        weft__count(&self->tasks, 1);
        task->run(task);
        if (weft__slice_is_over(&self->slice))
            end_slice(self);
    }
    end_search(self);
    self->slice.fresh = false;
    count_busy_time(self, weft_now_ns());
    weft__here.thread = NULL;
    weft_waiter_detach(self->waiter);
}

int64_t weft_task_time_ns(void)
{
    const struct weft__thread *self = weft__here.thread;
    return self && self->slice.fresh ? self->slice.read_ns : weft_now_ns();
}

void weft__loop_drain(struct weft_loop *loop)
{
    struct weft__thread *self = weft__here.thread = &loop->threads[0];
    struct weft_task *task;
    while ((task = take_own(self)) || (task = steal(self)))
        task->run(task);
    weft__here.thread = NULL;
}
