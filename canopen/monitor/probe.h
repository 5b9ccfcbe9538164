/* Takes samples of one bus. This is all that a monitor costs the loop, besides its events. */
#ifndef WEFT_CANOPEN_MONITOR_PROBE_H
#define WEFT_CANOPEN_MONITOR_PROBE_H

#include <semaphore.h>

#include "model.h"

/* While it is out, its task may write any member but `name`, `strand` and its sample's time. */
struct probe {
    struct weft_task task;
    char *name;
    struct weft_strand *strand; /* Retained while the probe is out, else NULL. */
    sem_t back;
    struct weft_master *master;
    bool knows_layout; /* The model has the bus, with the layout of `version`. */
    uint64_t version;
    struct layout *changed; /* NULL if the model's is still true. The caller may take it. */
    struct sample sample;
    bool failed; /* For lack of memory. */
};

/* NULL for lack of memory. */
struct probe *weft__probe_open(const char *bus);

/* Blocks until it is back. */
void weft__probe_close(struct probe *probe);

/*
 * Posts it to its bus, of which `known` is the model or NULL. Within weft_network_hold(). It may
 * stay out for longer: a master is closed on its strand, and so after the probe has run.
 */
void weft__probe_send(struct probe *probe, struct weft_network *network,
                      const struct bus_model *known);

/* Whether it is back by `deadline_ns`. For WEFT_NEVER it also runs a strand whose loop stands. */
bool weft__probe_await(struct probe *probe, int64_t deadline_ns);

#endif
