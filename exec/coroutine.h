/* A function on a guarded stack of its own, and the switches to and from it. */
#ifndef WEFT_EXEC_COROUTINE_H
#define WEFT_EXEC_COROUTINE_H

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

struct coroutine {
    void (*body)(struct coroutine *coroutine);
    char *stack; /* Its lowest address, just above the guard. */
    size_t stack_size;
    bool started;
    bool finished;
    ucontext_t own;
    ucontext_t caller;

    /* For the sanitizers. */
    const void *caller_stack;
    size_t caller_stack_size;
    void *own_identity;
    void *caller_identity;
};

/* Gives a zeroed coroutine its stack. -ENOMEM. Any thread; all else happens on a single one. */
int weft__coroutine_init(struct coroutine *coroutine, void (*body)(struct coroutine *coroutine),
                         size_t stack_size);

/* Runs it until it yields or returns. Once it is `finished`, its stack is gone. */
void weft__coroutine_resume(struct coroutine *coroutine);

/* Goes back to where the running coroutine was resumed. */
void weft__coroutine_yield(void);

/* The one that is running, or NULL. */
struct coroutine *weft__coroutine_current(void);

#endif
