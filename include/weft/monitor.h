/*
 * A network's status over HTTP: a page at /, /status.json, and /metrics for Prometheus. This header
 * is that of libweft-monitor, which needs libmicrohttpd and Jansson.
 *
 * A monitor has two threads of its own. One samples the buses at a steady pace and the other
 * answers from those samples, so no request reaches a bus. Neither keeps a real-time priority, and
 * no view is opened. Its only effect on the wire is that boots read the whole of object 1018, where
 * a refusal fails no boot. To build another display, use what it does: weft/inspect.h,
 * weft_network_listen() and weft_network_hold().
 */
#ifndef WEFT_MONITOR_H
#define WEFT_MONITOR_H

#include <stdint.h>

#include <weft/network.h>

WEFT_BEGIN_DECLS

struct weft_monitor;

struct weft_monitor_options {
    /* PORT (on loopback), HOST:PORT or unix:PATH. Port 0 takes any free port. */
    const char *address;
    /* Connections at a time. Further ones get 503. Default: 64, most: 4096. */
    unsigned max_clients;
    /* For a client to send its next request, and again to read the answer. Default: 10000. */
    uint32_t timeout_ms;
};

/*
 * Open it before weft_network_start(), so that its log has the boots, and close it before the
 * network. It follows the buses and nodes that are added and removed. Fails as weft_acceptor_open()
 * and weft_network_listen() do. Blocks.
 */
WEFT_API int weft_monitor_open(struct weft_network *network,
                               const struct weft_monitor_options *options,
                               struct weft_monitor **monitor, struct weft_error *error);

/* Drops its clients, and waits for none of them, but for a bus that hangs. Blocks. */
WEFT_API void weft_monitor_close(struct weft_monitor *monitor);

/*
 * Adds an event to the log that no master has reported, such as a recorder's or the program's own.
 * Its `bus` may be NULL. Any thread.
 */
WEFT_API void weft_monitor_note(struct weft_monitor *monitor, const struct weft_event *event);

/* Where it listens, as "127.0.0.1:8080" or "unix:PATH". Valid until it closes. Any thread. */
WEFT_API const char *weft_monitor_address(const struct weft_monitor *monitor);

WEFT_END_DECLS

#endif
