#include "exec/coroutine.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>

#include "poll/sanitizer.h"

/* A multiple of every page size, and too wide for a function with large locals to step over. */
enum { GUARD_SIZE = 64 * 1024 };

static _Thread_local struct coroutine *current;

int weft__coroutine_init(struct coroutine *coroutine, void (*body)(struct coroutine *coroutine),
                         size_t stack_size)
{
    if (stack_size > PTRDIFF_MAX)
        return -ENOMEM;
    char *guard = mmap(NULL, GUARD_SIZE + stack_size, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED)
        return -ENOMEM;
    if (mprotect(guard + GUARD_SIZE, stack_size, PROT_READ | PROT_WRITE) < 0) {
        munmap(guard, GUARD_SIZE + stack_size);
        return -ENOMEM;
    }
    coroutine->body = body;
    coroutine->stack = guard + GUARD_SIZE;
    coroutine->stack_size = stack_size;
    return 0;
}

/* The sanitizers must be told of each switch, or they take it for a corrupted stack. */
static void enter(void)
{
    struct coroutine *self = current;
    ASAN(__sanitizer_finish_switch_fiber(NULL, &self->caller_stack, &self->caller_stack_size));
    self->body(self);
    self->finished = true;
    weft__coroutine_yield();
}

/* On the thread that will run it, because a context includes the signal mask. */
static void prepare(struct coroutine *coroutine)
{
    getcontext(&coroutine->own);
    coroutine->own.uc_stack =
        (stack_t){.ss_sp = coroutine->stack, .ss_size = coroutine->stack_size};
    makecontext(&coroutine->own, enter, 0);
    TSAN(coroutine->own_identity = __tsan_create_fiber(0));
    TSAN(coroutine->caller_identity = __tsan_get_current_fiber());
    coroutine->started = true;
}

static void release_stack(struct coroutine *coroutine)
{
    TSAN(__tsan_destroy_fiber(coroutine->own_identity));
    ASAN(__asan_unpoison_memory_region(coroutine->stack, coroutine->stack_size));
    munmap(coroutine->stack - GUARD_SIZE, GUARD_SIZE + coroutine->stack_size);
}

void weft__coroutine_resume(struct coroutine *coroutine)
{
    if (!coroutine->started)
        prepare(coroutine);
    current = coroutine;
    ASAN(void *frames);
    ASAN(__sanitizer_start_switch_fiber(&frames, coroutine->stack, coroutine->stack_size));
    TSAN(__tsan_switch_to_fiber(coroutine->own_identity, 0));
    swapcontext(&coroutine->caller, &coroutine->own);
    ASAN(__sanitizer_finish_switch_fiber(frames, NULL, NULL));
    current = NULL;
    if (coroutine->finished)
        release_stack(coroutine);
}

void weft__coroutine_yield(void)
{
    struct coroutine *self = current;
    ASAN(void *frames = NULL);
    ASAN(__sanitizer_start_switch_fiber(self->finished ? NULL : &frames, self->caller_stack,
                                        self->caller_stack_size));
    TSAN(__tsan_switch_to_fiber(self->caller_identity, 0));
    swapcontext(&self->own, &self->caller);
    ASAN(__sanitizer_finish_switch_fiber(frames, NULL, NULL));
}

struct coroutine *weft__coroutine_current(void)
{
    return current;
}
