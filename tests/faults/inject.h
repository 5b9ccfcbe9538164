/* Makes allocations and system calls fail, on every thread, as they do when resources run out. */
#ifndef TESTS_FAULTS_INJECT_H
#define TESTS_FAULTS_INJECT_H

#include <stdbool.h>
#include <stdint.h>

/* The `nth` call from now fails, and so do all that come within `duration_ns` after it. */
void inject_begin(long nth, int64_t duration_ns);
void inject_end(void);

/* The name of the first call that has failed since inject_begin(), or NULL. */
const char *injected(void);

/* While set, this thread's calls are the test's own: they neither count nor fail. */
void inject_spare(bool spared);

#endif
