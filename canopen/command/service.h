/* What `weft run` and `weft sim` share: a running loop, and a main thread that awaits the end. */
#ifndef WEFT_CANOPEN_COMMAND_SERVICE_H
#define WEFT_CANOPEN_COMMAND_SERVICE_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <weft/gateway.h>
#include <weft/recorder.h>
#include <weft/signals.h>
#include <weft/socketcand.h>

enum { MAX_LOOP_THREADS = 64 };

struct service {
    /* From the command line. */
    uint32_t threads;
    int64_t duration_ns;
    bool wait_for_link;
    const char *socketcand_address;
    const char *gateway_address;
    bool moves_axes;                /* A key that would suspend or kill it ends it in order. */
    struct weft_recorder *recorder; /* Optional, and its opener's. SIGUSR1 triggers it. */

    struct weft_loop *loop;
    struct weft_strand *strand;
    struct weft_signals *signals;
    struct weft_socketcand *socketcand;
    struct weft_gateway *gateway; /* Its opener closes it, before the buses. */
    int64_t start_ns;
    sem_t wake;
    atomic_bool stopping;
};

/* The rows of a command's option table that fill a service. */
#define SERVICE_OPTIONS(service)                                                                   \
    {"threads", .number = &(service)->threads, .least = 1, .most = MAX_LOOP_THREADS},              \
        {"duration", .seconds_ns = &(service)->duration_ns},                                       \
        {"gateway", .text = &(service)->gateway_address},                                          \
        {"wait", .flag = &(service)->wait_for_link},                                               \
    {                                                                                              \
        "socketcand", .text = &(service)->socketcand_address                                       \
    }

/* These return an exit status, after printing what is wrong. Close the service whatever it is. */
int service_open(struct service *service);
int service_share(struct service *service, const struct weft_socketcand_bus *buses, size_t count);
int service_open_gateway(struct service *service, struct weft_gateway_options options);

/* Whether each bus has an interface of its own; `address` is --bus. `advice` ends a complaint. */
int check_interfaces(const struct weft_config *config, const char *address, const char *advice);

/* A socketcand:// bus opens before it is reached. This finds out whether it can be. */
int service_probe(struct service *service, const char *address);

/* Prints a failure to open something, and returns the status for it. */
int fail_to_open(int result, const struct weft_error *error);

/* Sleeps until `wake` is posted, a signal comes or the time has come. */
void service_sleep(struct service *service, int64_t until_ns);

/* Waits until `until_ns`. False when it is time to end: by signal, duration or service_stop(). */
bool service_wait(struct service *service, int64_t until_ns);

/* Ends service_wait() for the service `arg`. Any thread. */
void service_stop(void *arg);

/* After this, signals end the process again. */
void service_close(struct service *service);

#endif
