/* What the parts of `weft run` share. An int that they return is an exit status. */
#ifndef WEFT_CANOPEN_COMMAND_RUN_RUN_H
#define WEFT_CANOPEN_COMMAND_RUN_RUN_H

#include <pthread.h>

#include <weft/monitor.h>

#include "events.h"
#include "record.h"
#include "snapshot.h"

struct run {
    struct service service;
    bool simulate;
    bool instant;
    bool json;
    bool watching;
    bool timed;
    const char *address;
    struct weft_monitor_options http;
    struct record_options record;

    struct weft_config *config;
    struct events *events;
    struct weft_network *network;
    struct weft_monitor *monitor;
    pthread_mutex_t monitor_lock; /* Against the recorder's threads, which outlast the monitor. */
    struct snapshot *last;        /* From the moment before the shutdown. */
    struct weft_timing *timings;  /* Likewise, for each bus. */
    atomic_bool failed;
    struct weft_error failure; /* What the first WEFT_EVENT_FAILED said. */
    atomic_bool ending;
    /* By bus and node-ID: the boot status of a firmware update that has not been put right, or 0.
     */
    char (*failed_updates)[WEFT_MAX_NODE_ID + 1];
};

static inline const char *address_of(const struct run *run, size_t bus)
{
    return run->address ? run->address : run->config->buses[bus].address;
}

static inline struct snapshot *snapshot_of(const struct run *run)
{
    return take_snapshot(&run->service, run->network, run->config);
}

/* servers.c */

int open_servers(struct run *run);
void announce_servers(const struct run *run);
void close_servers(struct run *run); /* Before the network. */

/* Passes the event on to the output and to the page's log. */
void on_recorder_event(void *arg, const struct weft_event *event);

/* oversight.c */

/* Starts the network, and returns when it is time to end. */
int start_and_oversee(struct run *run);

/* outcome.c */

void note_boot(struct run *run, const struct weft_event *event);
int verdict(const struct run *run);
void print_summary(const struct run *run);

#endif
