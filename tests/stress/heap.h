/* Measures the memory that the library holds. */
#ifndef TESTS_STRESS_HEAP_H
#define TESTS_STRESS_HEAP_H

#include <stdatomic.h>

struct heap {
    atomic_llong blocks;
    atomic_llong bytes;
    atomic_llong peak_bytes;
};

/* Call it before opening anything, but after leaks_begin(), whose count of memory it replaces. */
void heap_watch(struct heap *heap);

/* Forgets the peak, and returns the bytes held now. */
long long heap_mark(struct heap *heap);

#endif
