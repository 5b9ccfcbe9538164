/* A mutex and a condition variable whose deadlines are on the library's clock. */
#ifndef WEFT_EXEC_CONDITION_H
#define WEFT_EXEC_CONDITION_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct condition {
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

void weft__condition_init(struct condition *condition);
void weft__condition_destroy(struct condition *condition);

/* Waits with the lock held. Returns false once `deadline_ns` has passed. */
bool weft__condition_wait(struct condition *condition, int64_t deadline_ns);

#endif
