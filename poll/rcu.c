/* liburcu's "bulletproof" flavour, because an application's threads cannot be made to register. */
#include "poll/rcu.h"

#include <pthread.h>
#include <urcu/urcu-bp.h>

#include "poll/sanitizer.h"

/* ThreadSanitizer cannot see that a grace period comes after the read sections it waited for. */
__attribute__((unused)) static char grace_period;

void weft__rcu_read_lock(void)
{
    urcu_bp_read_lock();
}

void weft__rcu_read_unlock(void)
{
    TSAN(__tsan_release(&grace_period));
    urcu_bp_read_unlock();
}

void weft__rcu_synchronize(void)
{
    urcu_bp_synchronize_rcu();
    TSAN(__tsan_acquire(&grace_period));
}

int weft__rcu_watch_forks(void)
{
    return -pthread_atfork(urcu_bp_before_fork, urcu_bp_after_fork_parent,
                           urcu_bp_after_fork_child);
}
