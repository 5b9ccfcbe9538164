/*
 * Commits the fault that its argument names, in a fiber and otherwise without harm. It shows that
 * each sanitizer build can fail, and that switching stacks hides nothing from it.
 */
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/worker.h>

#include "support/check.h"

static volatile int shared = INT_MAX;

static void use_after_free(void *arg)
{
    (void)arg;
    int *memory = weft_alloc(sizeof *memory);
    weft_free(memory);
    shared = *memory;
}

static void leak(void *arg)
{
    (void)arg;
    for (int i = 0; i < 100; i++) /* A stale register could keep a single one reachable. */
        CHECK(weft_alloc(1));
}

static void overflow(void *arg)
{
    (void)arg;
    shared = shared + 1;
}

/* Two fibers take turns by relaxed atomics, which order nothing. */
static void race(void *turn)
{
    static atomic_int writes;
    while (atomic_load_explicit(&writes, memory_order_relaxed) != *(int *)turn)
        continue;
    shared = 0;
    atomic_fetch_add_explicit(&writes, 1, memory_order_relaxed);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*commit)(void *arg);
    } faults[] = {
        {"use-after-free", use_after_free},
        {"leak", leak},
        {"overflow", overflow},
        {"race", race},
    };
    CHECK(argc == 2);
    static int turns[] = {1, 0};
    struct weft_worker *workers[2];
    for (int i = 0; i < 2; i++) {
        CHECK(weft_worker_open(&workers[i], NULL) == 0);
        for (size_t k = 0; k < sizeof faults / sizeof *faults; k++)
            if (strcmp(argv[1], faults[k].name) == 0)
                CHECK(weft_fiber_spawn(workers[i], faults[k].commit, &turns[i], 0) == 0);
    }
    for (int i = 0; i < 2; i++)
        weft_worker_close(workers[i]);
    return EXIT_SUCCESS;
}
