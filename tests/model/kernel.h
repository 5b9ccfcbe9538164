/* A model of what poll and exec ask of the system: epoll, the wake signal, mutexes and the clock.
 */
#ifndef TESTS_MODEL_KERNEL_H
#define TESTS_MODEL_KERNEL_H

#include <stdbool.h>

/* Descriptors 0 and 1 exist. Once ready, one reports whatever it is armed for. */
enum { KERNEL_DESCRIPTORS = 2 };

enum { KERNEL_STOPPER = 2 }; /* The actor that may stop the loop. */

void kernel_boot(void);

/* Makes every descriptor ready, or gives each a new edge. */
void kernel_make_ready(void);

/* Whether an epoll_wait() would report the descriptor now. */
bool kernel_would_report(int fd);

/* From now on each reading of the clock is a microsecond later than that actor's last. */
void kernel_start_clock(void);

#endif
