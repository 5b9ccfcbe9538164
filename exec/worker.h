/* What fibers need from their worker. */
#ifndef WEFT_EXEC_WORKER_H
#define WEFT_EXEC_WORKER_H

#include <stdint.h>

#include <urcu/list.h>

#include <weft/worker.h>

/* A callback at a time. Alarms are set, cleared and rung on the worker's thread only. */
struct worker_alarm {
    void (*ring)(struct worker_alarm *alarm);
    int64_t deadline_ns;
    struct cds_list_head link; /* To itself while the alarm is not set. */
};

void weft__worker_set_alarm(struct weft_worker *worker, struct worker_alarm *alarm);

/* The worker does not end while it is held. Any thread holds; only its own releases. */
void weft__worker_hold(struct weft_worker *worker);
void weft__worker_release(struct weft_worker *worker);

#endif
