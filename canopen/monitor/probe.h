/* Takes a sample of every bus. This is all that a monitor costs the loop, besides its events. */
#ifndef WEFT_CANOPEN_MONITOR_PROBE_H
#define WEFT_CANOPEN_MONITOR_PROBE_H

#include <semaphore.h>
#include <stdatomic.h>

#include "model.h"

struct probe {
    struct weft_task task;
    struct probes *all;
    const char *name;
    struct weft_master *master;
    struct weft_strand *strand;
    const struct layout *known; /* The model's, or NULL for a new bus. */
    struct layout *changed;     /* NULL if `known` is still true. Else it is the caller's. */
    struct sample sample;
    bool failed; /* For lack of memory. */
};

struct probes {
    struct probe *items; /* In the order of the network's buses. */
    size_t count;
    size_t capacity;
    struct weft_loop *loop; /* NULL if there is no bus. */
    atomic_size_t pending;
    sem_t done;
};

void weft__probes_init(struct probes *probes);
void weft__probes_release(struct probes *probes);

/*
 * Within weft_network_hold(). -ENOMEM, or -EAGAIN if the loop stands and the model has had its
 * first sample. Blocks.
 */
int weft__probes_run(struct probes *probes, struct weft_network *network,
                     const struct model *model);

#endif
