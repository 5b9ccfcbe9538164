/*
 * Criterion's runner has threads, and its child calls malloc between fork and exec. GCC 12's
 * AddressSanitizer leaves its allocator locked in a child if another thread was in it, and that
 * child would wait for ever. So it takes its memory from the kernel, until the exec discards it.
 * The tests run after the exec, with the sanitizer's allocator.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <criterion/hooks.h>

#include "support/check.h"

void *__interceptor_malloc(size_t size);

static bool awaits_exec;

__attribute__((visibility("default"))) void *malloc(size_t size)
{
    if (!awaits_exec)
        return __interceptor_malloc(size);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void enter_child(void)
{
    awaits_exec = true;
}

/* Only the runner calls this, so the forks of a test are left alone. */
ReportHook(PRE_ALL)(struct criterion_test_set *tests)
{
    (void)tests;
    CHECK(pthread_atfork(NULL, NULL, enter_child) == 0);
}
