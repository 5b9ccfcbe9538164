/* Carries a driver's callbacks, in order, from the shard to a fiber. */
#ifndef WEFT_CANOPEN_MASTER_RELAY_H
#define WEFT_CANOPEN_MASTER_RELAY_H

#include <stdatomic.h>

#include <weft/driver.h>

enum { RELAY_RING = 512 }; /* A power of two, so that the indices may wrap. */

struct relayed {
    enum { RELAY_CONFIGURE, RELAY_DECONFIGURE, RELAY_EVENT, RELAY_PDO, RELAY_SYNC } kind;
    unsigned number;
    union {
        uint64_t payload;
        const struct weft_event *event;
    };
};

/* `done` is called on the core's strand with the result of a (de)configuration, until the close. */
struct relay_options {
    const struct weft_driver_options *driver;
    struct weft_core *core;
    struct weft_sdo *sdo;
    void (*done)(void *arg, int status);
    void *arg;
};

struct relay {
    struct weft_driver_options driver;
    struct relay_options options;
    struct weft_worker *worker;
    struct weft_future *finished;
    struct weft_task parting; /* For a close that cannot wait. */
    atomic_uint references;   /* The fiber's and the driver's. */
    atomic_bool stopped;
    int result;
    _Atomic(struct weft_future *) sleeper; /* Whoever takes it out completes and closes it. */
    atomic_uint head;
    atomic_uint tail;
    struct relayed ring[RELAY_RING];
};

int weft__relay_open(const struct relay_options *options, struct relay **relay,
                     struct weft_error *error);

/* False if the fiber is too far behind. PDOs and SYNCs leave room for the rest. On strand. */
bool weft__relay_put(struct relay *relay, struct relayed call);

/* No callback starts after this. On strand. */
void weft__relay_stop(struct relay *relay);

/* After the stop. It waits for a running callback, if the caller can and is not that callback. */
void weft__relay_close(struct relay *relay);

#endif
