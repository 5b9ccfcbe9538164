/* A monitor is a sampler, and a server for what that finds. */
#include <weft/monitor.h>

#include "sampler.h"
#include "server.h"

enum { DEFAULT_MAX_CLIENTS = 64, DEFAULT_TIMEOUT_MS = 10000 };

struct weft_monitor {
    struct sampler *sampler;
    struct http_server *server;
};

int weft_monitor_open(struct weft_network *network, const struct weft_monitor_options *options,
                      struct weft_monitor **monitor, struct weft_error *error)
{
    *monitor = NULL;
    if (!network || !options)
        return WEFT_FAIL(error, -EINVAL, "a monitor needs a network and an address");
    if (weft_in_loop())
        return WEFT_FAIL(error, -EDEADLK, "a monitor cannot be opened from a task of a loop");
    struct weft_monitor *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    struct weft_monitor_options filled = {
        .address = options->address,
        .max_clients = options->max_clients ? options->max_clients : DEFAULT_MAX_CLIENTS,
        .timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS,
    };
    int status = weft__sampler_open(network, &made->sampler, error);
    if (status == 0)
        status = weft__http_open(&filled, weft__sampler_model(made->sampler), &made->server, error);
    if (status < 0)
        weft_monitor_close(made);
    else
        *monitor = made;
    return status;
}

void weft_monitor_close(struct weft_monitor *monitor)
{
    if (!monitor)
        return;
    weft__http_close(monitor->server);
    weft__sampler_close(monitor->sampler);
    weft_free(monitor);
}

void weft_monitor_note(struct weft_monitor *monitor, const struct weft_event *event)
{
    struct weft_event filled = *event;
    filled.bus = event->bus ? event->bus : "";
    filled.message = event->message ? event->message : "";
    filled.time_ns = event->time_ns ? event->time_ns : weft_now_ns();
    weft__sampler_note(monitor->sampler, &filled);
}

const char *weft_monitor_address(const struct weft_monitor *monitor)
{
    return weft__http_address(monitor->server);
}
