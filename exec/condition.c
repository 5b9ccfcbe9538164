#include "exec/condition.h"

#include <time.h>

#include <weft/clock.h>

#include "poll/thread.h"

/* On Linux, these objects own no resources, so making them cannot fail. */
void weft__condition_init(struct condition *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&condition->lock, NULL);
}

void weft__condition_destroy(struct condition *condition)
{
    pthread_cond_destroy(&condition->changed);
    pthread_mutex_destroy(&condition->lock);
}

bool weft__condition_wait(struct condition *condition, int64_t deadline_ns)
{
    if (deadline_ns == WEFT_NEVER)
        return pthread_cond_wait(&condition->changed, &condition->lock) == 0;
    if (deadline_ns <= weft_now_ns())
        return false;
    struct timespec deadline = weft__timespec(deadline_ns);
    return pthread_cond_timedwait(&condition->changed, &condition->lock, &deadline) == 0;
}
