#include "service.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include <weft/can.h>
#include <weft/clock.h>

#include "command.h"

int fail_to_open(int result, const struct weft_error *error)
{
    return fail(result == -EINVAL ? EXIT_USAGE : EXIT_FAILED, "%s", error->message);
}

void service_stop(void *arg)
{
    struct service *service = arg;
    atomic_store(&service->stopping, true);
    sem_post(&service->wake);
}

static void on_signal(void *arg, int number)
{
    struct service *service = arg;
    if (number == SIGUSR1)
        weft_recorder_trigger(service->recorder, NULL, "signal");
    else
        service_stop(service);
}

static int catch_signals(struct service *service, struct weft_error *error)
{
    int numbers[6] = {SIGINT, SIGTERM};
    size_t count = 2;
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* Not under nohup. */
        numbers[count++] = SIGHUP;
    if (service->recorder)
        numbers[count++] = SIGUSR1;
    if (service->moves_axes) {
        numbers[count++] = SIGTSTP;
        numbers[count++] = SIGQUIT;
    }
    struct weft_signals_options options = {
        .numbers = numbers,
        .count = count,
        .on_signal = on_signal,
        .arg = service,
    };
    signal(SIGPIPE, SIG_IGN); /* A reader that goes away must not cut the shutdown short. */
    return weft_signals_open(service->strand, &options, &service->signals, error);
}

/* Each bus takes a few descriptors, so hundreds need more than the usual soft limit of 1,024. */
static void raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int service_open(struct service *service)
{
    raise_file_limit();
    sem_init(&service->wake, 0, 0);
    struct weft_error error;
    struct weft_loop_options options = {.threads = service->threads};
    int result = weft_loop_open(&options, &service->loop, &error);
    if (!result)
        result = weft_strand_open(service->loop, &service->strand, &error);
    if (!result)
        result = catch_signals(service, &error);
    if (!result)
        result = weft_loop_start(service->loop, &error);
    service->start_ns = weft_now_ns();
    return result ? fail_to_open(result, &error) : EXIT_DONE;
}

int service_share(struct service *service, const struct weft_socketcand_bus *buses, size_t count)
{
    if (!service->socketcand_address)
        return EXIT_DONE;
    struct weft_socketcand_options options = {
        .address = service->socketcand_address, .buses = buses, .bus_count = count};
    struct weft_error error;
    int result = weft_socketcand_open(service->loop, &options, &service->socketcand, &error);
    return result ? fail_to_open(result, &error) : EXIT_DONE;
}

int service_open_gateway(struct service *service, struct weft_gateway_options options)
{
    struct weft_error error;
    options.address = service->gateway_address;
    int result =
        options.address ? weft_gateway_open(service->loop, &options, &service->gateway, &error) : 0;
    return result ? fail_to_open(result, &error) : EXIT_DONE;
}

int check_interfaces(const struct weft_config *config, const char *address, const char *advice)
{
    if (address && config->bus_count > 1)
        return fail_usage("--bus is for a file with one bus, and this has %zu; give each its "
                          "interface",
                          config->bus_count);
    for (size_t i = 0; !address && i < config->bus_count; i++) {
        const struct weft_bus_config *bus = &config->buses[i];
        if (!bus->address)
            return fail(EXIT_USAGE, "%s: no interface is given; use %s%s", bus->origin,
                        config->bus_count > 1 ? "the key 'interface' in each bus" : "--bus can0",
                        advice);
        for (const struct weft_bus_config *other = config->buses; other < bus; other++)
            if (strcmp(other->address, bus->address) == 0)
                return fail(EXIT_USAGE, "%s: %s and %s are both on %s; give each its own interface",
                            bus->origin, other->name, bus->name, bus->address);
    }
    return EXIT_DONE;
}

struct probe {
    struct service *service;
    atomic_int state; /* Negative until the first is known. */
};

static void on_probed(void *arg, enum weft_can_state state)
{
    struct probe *probe = arg;
    atomic_store(&probe->state, (int)state);
    sem_post(&probe->service->wake);
}

int service_probe(struct service *service, const char *address)
{
    if (service->wait_for_link || weft_can_address(address).scheme != WEFT_CAN_SOCKETCAND)
        return EXIT_DONE;
    struct probe probe = {service, -1};
    struct weft_can_options options = {.address = address, .on_state = on_probed, .arg = &probe};
    struct weft_can *can;
    struct weft_error error;
    int result = weft_can_open(service->strand, &options, &can, &error);
    if (result)
        return fail_to_open(result, &error);
    while (atomic_load(&probe.state) < 0 && !atomic_load(&service->stopping))
        sem_wait(&service->wake);
    weft_can_close(can);
    int state = atomic_load(&probe.state);
    if (state == WEFT_CAN_UP)
        return EXIT_DONE;
    return fail(EXIT_FAILED, "%s: %s; check the address, or use --wait", address,
                state == WEFT_CAN_ABSENT ? "the server has no such bus" : "cannot connect");
}

void service_sleep(struct service *service, int64_t until_ns)
{
    struct timespec until = {(time_t)(until_ns / WEFT_SECOND), (long)(until_ns % WEFT_SECOND)};
    if (until_ns == WEFT_NEVER)
        sem_wait(&service->wake);
    else
        sem_clockwait(&service->wake, CLOCK_MONOTONIC, &until);
}

bool service_wait(struct service *service, int64_t until_ns)
{
    int64_t end_ns = service->duration_ns ? service->start_ns + service->duration_ns : WEFT_NEVER;
    if (until_ns > end_ns)
        until_ns = end_ns;
    while (!atomic_load(&service->stopping) && weft_now_ns() < until_ns)
        service_sleep(service, until_ns);
    return !atomic_load(&service->stopping) && until_ns < end_ns;
}

void service_close(struct service *service)
{
    weft_socketcand_close(service->socketcand);
    weft_signals_close(service->signals);
    weft_strand_close(service->strand);
    weft_loop_close(service->loop);
}
