/* Counts the locks that Weft takes. The linker sends its calls here; see CMakeLists.txt. */
#include <pthread.h>
#include <stdatomic.h>

#include <weft/alloc.h>

#include "bench.h"

enum { PLACES = 4 * MAX_THREADS }; /* Threads that come and go take them in turn. */

/* A shared counter would itself be the contention that this is to rule out. */
static struct place {
    _Alignas(WEFT_CACHE_LINE) _Atomic int64_t locks;
} places[PLACES];

int real_lock(pthread_mutex_t *mutex) __asm__("__real_pthread_mutex_lock");
int counted_lock(pthread_mutex_t *mutex) __asm__("__wrap_pthread_mutex_lock");

int counted_lock(pthread_mutex_t *mutex)
{
    static atomic_uint threads;
    static _Thread_local struct place *place;
    if (!place)
        place = &places[threads++ % PLACES];
    int64_t locks = atomic_load_explicit(&place->locks, memory_order_relaxed);
    atomic_store_explicit(&place->locks, locks + 1, memory_order_relaxed);
    return real_lock(mutex);
}

int64_t count_locks(void)
{
    int64_t locks = 0;
    for (size_t i = 0; i < PLACES; i++)
        locks += places[i].locks;
    return locks;
}
