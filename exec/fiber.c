/* A fiber is a coroutine that a task of its worker resumes. */
#include "exec/fiber.h"

#include <errno.h>

#include <weft/alloc.h>

#include "exec/coroutine.h"
#include "exec/future.h"
#include "exec/worker.h"

struct fiber {
    struct coroutine coroutine;
    struct weft_worker *worker;
    struct weft_task task;
    void (*fn)(void *arg);
    void *arg;

    /* While it is suspended. */
    struct weft_future *awaited;
    struct future_listener listener;
    struct worker_alarm alarm;
};

/* What the C++ runtime keeps per thread of the exceptions being handled: __cxa_eh_globals. */
struct exceptions {
    void *caught;
    unsigned uncaught;
#if defined(__arm__) && !defined(__ARM_DWARF_EH__)
    void *propagating;
#endif
};

/* NULL in a program without C++. */
extern struct exceptions *thread_exceptions(void) __asm__("__cxa_get_globals")
    __attribute__((weak));

/* Returns those that the thread had. */
static struct exceptions swap_exceptions(struct exceptions next)
{
    if (!thread_exceptions)
        return next;
    struct exceptions before = *thread_exceptions();
    *thread_exceptions() = next;
    return before;
}

static void body(struct coroutine *coroutine)
{
    struct fiber *fiber = WEFT_CONTAINER_OF(coroutine, struct fiber, coroutine);
    fiber->fn(fiber->arg);
}

static void resume(struct weft_task *task)
{
    struct fiber *fiber = WEFT_CONTAINER_OF(task, struct fiber, task);
    cds_list_del_init(&fiber->alarm.link);
    weft__coroutine_resume(&fiber->coroutine);
    if (fiber->coroutine.finished) {
        weft__worker_release(fiber->worker);
        weft_free(fiber);
    }
}

static void future_done(struct future_listener *listener)
{
    struct fiber *fiber = WEFT_CONTAINER_OF(listener, struct fiber, listener);
    weft_worker_post(fiber->worker, &fiber->task);
}

/* Whichever of the alarm and the future takes the listener off posts the fiber, so only one does.
 */
static void time_is_up(struct worker_alarm *alarm)
{
    struct fiber *fiber = WEFT_CONTAINER_OF(alarm, struct fiber, alarm);
    if (!fiber->awaited || weft__future_unlisten(fiber->awaited, &fiber->listener))
        weft_worker_post(fiber->worker, &fiber->task);
}

int weft_fiber_spawn(struct weft_worker *worker, void (*fn)(void *arg), void *arg,
                     size_t stack_size)
{
    if (stack_size < WEFT_FIBER_MIN_STACK)
        stack_size = stack_size ? WEFT_FIBER_MIN_STACK : WEFT_FIBER_STACK;
    struct fiber *fiber = weft_alloc(sizeof *fiber);
    if (!fiber || weft__coroutine_init(&fiber->coroutine, body, stack_size) < 0) {
        weft_free(fiber);
        return -ENOMEM;
    }
    fiber->worker = worker;
    fiber->task.run = resume;
    fiber->fn = fn;
    fiber->arg = arg;
    fiber->listener.notify = future_done;
    fiber->alarm.ring = time_is_up;
    CDS_INIT_LIST_HEAD(&fiber->alarm.link);
    weft__worker_hold(worker);
    weft_worker_post(worker, &fiber->task);
    return 0;
}

void weft__fiber_suspend(struct weft_future *future, int64_t deadline_ns)
{
    struct fiber *fiber = WEFT_CONTAINER_OF(weft__coroutine_current(), struct fiber, coroutine);
    int saved_errno = errno; /* The worker's other fibers share these two. */
    struct exceptions saved_exceptions = swap_exceptions((struct exceptions){0});
    fiber->awaited = future;
    fiber->alarm.deadline_ns = deadline_ns;
    if (deadline_ns != WEFT_NEVER)
        weft__worker_set_alarm(fiber->worker, &fiber->alarm);
    if (future)
        weft__future_listen(future, &fiber->listener);
    weft__coroutine_yield();
    swap_exceptions(saved_exceptions);
    errno = saved_errno;
}

bool weft_in_fiber(void)
{
    return weft__coroutine_current() != NULL;
}

int weft_fiber_sleep(int64_t deadline_ns)
{
    if (!weft_in_fiber())
        return -EPERM;
    weft__fiber_suspend(NULL, deadline_ns);
    return 0;
}
