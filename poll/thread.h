/* Small things that code shared between threads needs. */
#ifndef WEFT_POLL_THREAD_H
#define WEFT_POLL_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include <weft/clock.h>

/* Thread-local storage that takes one instruction to reach, also in a signal handler. */
#define WEFT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Where time_t has 32 bits, a time too far off must not wrap into the past. */
static inline struct timespec weft__timespec(int64_t ns)
{
    int64_t seconds = ns / WEFT_SECOND;
    return (struct timespec){.tv_sec = (time_t)seconds == seconds ? (time_t)seconds : INT32_MAX,
                             .tv_nsec = (long)(ns % WEFT_SECOND)};
}

/* For a lock that a loop thread takes: a holder of lower priority is hurried out of its way. */
static inline void weft__init_inheriting(pthread_mutex_t *lock)
{
    pthread_mutexattr_t inheriting;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    if (pthread_mutex_init(lock, &inheriting) != 0)
        pthread_mutex_init(lock, NULL);
    pthread_mutexattr_destroy(&inheriting);
}

/*
 * Waits for other threads to leave a stretch of a few instructions. It sleeps, because yielding
 * would never let a thread of lower priority finish.
 */
static inline void weft__await_zero(atomic_uint *inside)
{
    while (atomic_load(inside))
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

/*
 * Starts a thread that leaves signals to the application's threads, except faults, which its
 * handlers must still see. Returns 0 or a negative errno.
 */
int weft__helper_start(pthread_t *thread, void *(*fn)(void *arg), void *arg);

/* Likewise, for a short job that nobody waits for. The stack is small, since it may be locked. */
int weft__helper_run(void *(*fn)(void *arg), void *arg);

#endif
