/* liburcu's "bulletproof" flavour, because an application's threads cannot be made to register. */
#include "poll/rcu.h"

#include <pthread.h>
#include <urcu/urcu-bp.h>

#if defined(__SANITIZE_THREAD__)
#define UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_TSAN
#endif
#endif

/* ThreadSanitizer cannot see that a grace period comes after the read sections it waited for. */
#ifdef UNDER_TSAN
#include <sanitizer/tsan_interface.h>
static char grace_period;
#define ANNOTATE(order) __tsan_##order(&grace_period)
#else
#define ANNOTATE(order) ((void)0)
#endif

void weft__rcu_read_lock(void)
{
    urcu_bp_read_lock();
}

void weft__rcu_read_unlock(void)
{
    ANNOTATE(release);
    urcu_bp_read_unlock();
}

void weft__rcu_synchronize(void)
{
    urcu_bp_synchronize_rcu();
    ANNOTATE(acquire);
}

int weft__rcu_watch_forks(void)
{
    return -pthread_atfork(urcu_bp_before_fork, urcu_bp_after_fork_parent,
                           urcu_bp_after_fork_child);
}
