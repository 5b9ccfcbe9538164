/* A loop's life: opening, starting and lending threads, stopping, closing. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "exec/scheduler.h"
#include "poll/thread.h"

enum { THREAD_NAME_SIZE = 16 };

static unsigned default_threads(const struct weft_loop_options *options)
{
    cpu_set_t cpus;
    size_t count = options->cpu_count;
    if (!count)
        count = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
    if (count < options->lent)
        count = options->lent;
    return count < WEFT_LOOP_MAX_THREADS ? (unsigned)count : WEFT_LOOP_MAX_THREADS;
}

static int check_options(const struct weft_loop_options *options, unsigned threads,
                         struct weft_error *error)
{
    if (threads > WEFT_LOOP_MAX_THREADS || options->cpu_count > WEFT_LOOP_MAX_THREADS)
        return WEFT_FAIL(error, -EINVAL, "a loop can use at most %d threads and CPUs",
                         WEFT_LOOP_MAX_THREADS);
    if (options->lent > threads)
        return WEFT_FAIL(error, -EINVAL, "%u lent threads are more than the loop's %u",
                         options->lent, threads);
    int highest = sched_get_priority_max(SCHED_FIFO);
    if (options->priority < 0 || options->priority > highest)
        return WEFT_FAIL(error, -EINVAL, "priority %d is out of range: use 1 to %d, or 0 for none",
                         options->priority, highest);
    return 0;
}

static void free_loop(struct weft_loop *loop)
{
    for (unsigned i = 0; i < loop->thread_count; i++)
        weft_waiter_close(loop->threads[i].waiter);
    weft_poll_close(loop->poll);
    weft_free(loop->threads);
    weft_free(loop);
}

static struct weft_loop *make_loop(const struct weft_loop_options *options, unsigned threads)
{
    struct weft_loop *loop = weft_alloc(sizeof *loop);
    if (!loop || !(loop->threads = weft_alloc(threads * sizeof *loop->threads))) {
        weft_free(loop);
        return NULL;
    }
    weft__init_inheriting(&loop->lock);
    pthread_cond_init(&loop->changed, NULL);
    loop->thread_count = threads;
    loop->lent = options->lent;
    loop->spin_ns = options->spin_us * WEFT_US;
    loop->priority = options->priority;
    snprintf(loop->name, sizeof loop->name, "%s", options->name ? options->name : "weft");
    for (; loop->cpu_count < options->cpu_count; loop->cpu_count++)
        loop->cpus[loop->cpu_count] = options->cpus[loop->cpu_count];
    for (unsigned i = 0; i < threads; i++) {
        loop->threads[i].loop = loop;
        loop->threads[i].index = i;
    }
    return loop;
}

int weft_loop_open(const struct weft_loop_options *options, struct weft_loop **out,
                   struct weft_error *error)
{
    *out = NULL;
    static const struct weft_loop_options defaults;
    if (!options)
        options = &defaults;
    unsigned threads = options->threads ? options->threads : default_threads(options);
    int result = check_options(options, threads, error);
    if (result)
        return result;
    struct weft_loop *loop = make_loop(options, threads);
    if (!loop)
        return WEFT_NO_MEMORY(error);
    result = weft_poll_open(&(struct weft_poll_options){options->wake_signal}, &loop->poll, error);
    for (unsigned i = 0; i < threads && !result; i++)
        result = weft_waiter_open(loop->poll, &loop->threads[i].waiter, error);
    if (result) {
        free_loop(loop);
        return result;
    }
    loop->context = weft_poll_context(loop->poll);
    *out = loop;
    return 0;
}

void weft_loop_close(struct weft_loop *loop)
{
    if (!loop || weft__context_is_foreign(loop->context))
        return;
    weft_loop_stop(loop);
    if (weft_loop_join(loop))
        return;
    weft__await_zero(&loop->context->users);
    weft_context_shutdown(loop->context);
    weft__loop_drain(loop);
    free_loop(loop);
}

/* Called with the lock held. From here on the thread counts as being in the loop. */
static void take_place(struct weft__thread *thread)
{
    thread->taken = true;
    thread->loop->serving++;
    thread->loop->context->users++;
}

static void leave_place(struct weft__thread *thread)
{
    thread->taken = false;
    thread->loop->serving--;
    thread->loop->context->users--;
    pthread_cond_broadcast(&thread->loop->changed);
}

/* Called with the lock held, which it lets go meanwhile. */
static void serve(struct weft__thread *thread)
{
    pthread_mutex_unlock(&thread->loop->lock);
    weft__thread_serve(thread);
    pthread_mutex_lock(&thread->loop->lock);
    leave_place(thread);
}

/* The lock holds it back until all threads are set up, or the start has failed. */
static void *thread_main(void *arg)
{
    struct weft__thread *thread = arg;
    pthread_mutex_lock(&thread->loop->lock);
    serve(thread);
    pthread_mutex_unlock(&thread->loop->lock);
    return NULL;
}

/* Gives a thread the loop's CPU and priority. */
static int place_thread(struct weft__thread *thread, pthread_t handle, struct weft_error *error)
{
    struct weft_loop *loop = thread->loop;
    if (loop->cpu_count) {
        unsigned cpu = loop->cpus[thread->index % loop->cpu_count];
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        CPU_SET(cpu, &cpus);
        if (pthread_setaffinity_np(handle, sizeof cpus, &cpus))
            return WEFT_FAIL(error, -EINVAL,
                             "CPU %u is not available to this process: see lscpu and its cpuset",
                             cpu);
    }
    struct sched_param fifo = {.sched_priority = loop->priority};
    if (loop->priority && pthread_setschedparam(handle, SCHED_FIFO, &fifo))
        return WEFT_FAIL(error, -EPERM,
                         "SCHED_FIFO priority %d is not permitted: raise the rtprio limit "
                         "(ulimit -r) or grant CAP_SYS_NICE",
                         loop->priority);
    return 0;
}

static int spawn(struct weft__thread *thread, struct weft_error *error)
{
    int code = pthread_create(&thread->handle, NULL, thread_main, thread);
    if (code)
        return WEFT_FAIL(error, -code, "cannot start a thread: %s; ask for fewer", strerror(code));
    thread->joinable = true;
    take_place(thread);
    char name[THREAD_NAME_SIZE];
    snprintf(name, sizeof name, "%s-%u", thread->loop->name, thread->index % WEFT_LOOP_MAX_THREADS);
    pthread_setname_np(thread->handle, name);
    return place_thread(thread, thread->handle, error);
}

/* Called with the lock held. Returns when the threads have gone, or another has started them. */
static void reap(struct weft_loop *loop)
{
    while (loop->serving && !weft_loop_is_running(loop))
        pthread_cond_wait(&loop->changed, &loop->lock);
    for (unsigned i = 0; i < loop->thread_count && !loop->serving; i++) {
        if (loop->threads[i].joinable)
            pthread_join(loop->threads[i].handle, NULL);
        loop->threads[i].joinable = false;
    }
}

/* Takes the lock for a call that may block. */
static int enter(struct weft_loop *loop, struct weft_error *error)
{
    if (weft_in_loop())
        return WEFT_FAIL(error, -EDEADLK, "a task cannot run a loop: use an application thread");
    if (weft__context_is_foreign(loop->context))
        return weft__open_failed(error, -ECHILD, "the loop's threads");
    loop->context->users++;
    pthread_mutex_lock(&loop->lock);
    return 0;
}

static int leave(struct weft_loop *loop, int result)
{
    pthread_mutex_unlock(&loop->lock);
    loop->context->users--;
    return result;
}

/* Called with the lock held. Starts the library's threads from `first` on. */
static int launch(struct weft_loop *loop, unsigned first, struct weft_error *error)
{
    reap(loop);
    int phase = atomic_exchange(&loop->phase, LOOP_RUNNING);
    if (phase == LOOP_RUNNING)
        return WEFT_FAIL(error, -EALREADY, "the loop is already running");
    loop->failure = 0;
    int result = 0;
    bool cancelled = first && phase == LOOP_STOPPED_AHEAD;
    for (unsigned i = first; i < loop->thread_count - loop->lent && !result && !cancelled; i++)
        result = spawn(&loop->threads[i], error);
    if (result || cancelled) {
        loop->phase = LOOP_STOPPED;
        reap(loop);
    }
    return result;
}

int weft_loop_start(struct weft_loop *loop, struct weft_error *error)
{
    int result = enter(loop, error);
    return result ? result : leave(loop, launch(loop, 0, error));
}

/* Called with the lock held. The caller gets its own CPUs and priority back afterwards. */
static int lend(struct weft__thread *thread, struct weft_error *error)
{
    pthread_t self = pthread_self();
    cpu_set_t cpus;
    int policy;
    struct sched_param priority;
    pthread_getaffinity_np(self, sizeof cpus, &cpus);
    pthread_getschedparam(self, &policy, &priority);
    int result = place_thread(thread, self, error);
    if (!result) {
        take_place(thread);
        serve(thread);
        result = thread->loop->failure;
        if (result)
            weft_error_set(error, "the loop cannot poll: %s", strerror(-result));
    }
    if (thread->loop->cpu_count)
        pthread_setaffinity_np(self, sizeof cpus, &cpus);
    if (thread->loop->priority)
        pthread_setschedparam(self, policy, &priority);
    return result;
}

int weft_loop_run(struct weft_loop *loop, struct weft_error *error)
{
    int result = enter(loop, error);
    if (result)
        return result;
    result = launch(loop, 1, error);
    if (!result) {
        result = lend(&loop->threads[0], error);
        if (result)
            weft_loop_stop(loop);
        reap(loop);
        int ahead = LOOP_STOPPED_AHEAD; /* Further stops meanwhile were meant for this run. */
        atomic_compare_exchange_strong(&loop->phase, &ahead, LOOP_STOPPED);
    }
    return leave(loop, result);
}

int weft_loop_serve(struct weft_loop *loop, struct weft_error *error)
{
    int result = enter(loop, error);
    if (result)
        return result;
    unsigned place = loop->thread_count - loop->lent;
    while (place < loop->thread_count && loop->threads[place].taken)
        place++;
    if (weft_loop_is_running(loop))
        result = place < loop->thread_count
                     ? lend(&loop->threads[place], error)
                     : WEFT_FAIL(error, -EBUSY, "the loop has no place left: raise `lent`");
    return leave(loop, result);
}

void weft_loop_stop(struct weft_loop *loop)
{
    loop->context->users++;
    int phase = loop->phase;
    while (!atomic_compare_exchange_weak(&loop->phase, &phase,
                                         phase == LOOP_RUNNING ? LOOP_STOPPED : LOOP_STOPPED_AHEAD))
        continue;
    /* A thread that parks after this sees the phase, and a claimed one is being woken anyway. */
    uint64_t sleepers = loop->idle.sleepers;
    for (unsigned i = 0; i < loop->thread_count; i++)
        if (sleepers >> i & 1)
            weft__thread_wake(&loop->threads[i]);
    loop->context->users--;
}

int weft_loop_join(struct weft_loop *loop)
{
    int result = enter(loop, NULL);
    if (result)
        return result;
    while (loop->serving)
        pthread_cond_wait(&loop->changed, &loop->lock);
    reap(loop);
    return leave(loop, 0);
}

bool weft_loop_is_running(const struct weft_loop *loop)
{
    return loop->phase == LOOP_RUNNING && !weft__context_is_foreign(loop->context);
}

bool weft_in_loop(void)
{
    return weft__here.thread || weft__here.strand;
}

struct weft_context *weft_loop_context(const struct weft_loop *loop)
{
    return loop->context;
}

unsigned weft_loop_threads(const struct weft_loop *loop)
{
    return loop->thread_count;
}

void weft_loop_stats(const struct weft_loop *loop, unsigned thread, struct weft_loop_stats *stats)
{
    *stats = (struct weft_loop_stats){0};
    if (thread >= loop->thread_count)
        return;
    const struct weft__thread *counted = &loop->threads[thread];
    stats->tasks = counted->tasks;
    stats->steals = counted->steals;
    stats->sleeps = counted->sleeps;
    stats->signals = counted->signals;
    stats->busy_ns = counted->busy_ns;
}
