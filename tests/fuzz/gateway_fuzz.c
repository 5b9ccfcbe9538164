/* Lines into the gateway of a simulated network. All that comes back must be lines of text. */
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <weft/gateway.h>
#include <weft/network.h>

#include "fuzz/fuzz.h"

enum { PATIENCE_MS = 5 }; /* A request for an absent node is left to be cancelled. */

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static struct weft_loop *loop;

static int connect_to_gateway(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static void talk(const uint8_t *data, size_t size)
{
    int fd = connect_to_gateway();
    send(fd, data, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(fd, SHUT_WR);
    char text[4096];
    int64_t end_ns = weft_now_ns() + 4 * PATIENCE_MS * WEFT_MS;
    while (weft_now_ns() < end_ns && poll(&(struct pollfd){fd, POLLIN, 0}, 1, PATIENCE_MS) > 0) {
        ssize_t count = read(fd, text, sizeof text);
        for (ssize_t i = 0; i < count; i++)
            CHECK((unsigned char)text[i] >= ' ' || text[i] == '\r' || text[i] == '\n');
        if (count <= 0)
            break;
    }
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct weft_node_config node = {"drive", 2, .dict = fuzz_drive()};
    struct weft_bus_config bus = {.name = "line",
                                  .master = {.id = 1, .sync_period_us = 2000},
                                  .nodes = &node,
                                  .node_count = 1};
    struct weft_config config = {&bus, .bus_count = 1};
    struct weft_network *network;
    struct weft_gateway *gateway;
    char listen_at[sizeof address.sun_path + 8];
    snprintf(address.sun_path, sizeof address.sun_path, "%s", fuzz_path("gateway"));
    snprintf(listen_at, sizeof listen_at, "unix:%s", address.sun_path);
    CHECK(weft_loop_open(&(struct weft_loop_options){.threads = 1}, &loop, NULL) == 0);
    CHECK(weft_network_open(loop, &(struct weft_network_options){&config, .simulate = true},
                            &network, NULL) == 0);
    struct weft_master *master = weft_network_master(network, NULL);
    CHECK(weft_gateway_open(loop,
                            &(struct weft_gateway_options){listen_at, &master, .master_count = 1},
                            &gateway, NULL) == 0);
    CHECK(weft_network_start(network) == 0 && weft_loop_start(loop, NULL) == 0);
    talk(data, size);
    weft_gateway_close(gateway);
    weft_network_close(network);
    weft_loop_close(loop);
    return 0;
}
