/*
 * A program with a status page and metrics. Run as `monitor 8080`, it simulates machine.yml until
 * Enter is pressed. Without an address it takes any free port, and ends at once.
 *
 * Prints: Open http://127.0.0.1:
 */
#include <stdio.h>

#include <weft/monitor.h>

static int run(struct weft_network *network, const char *address, struct weft_error *error)
{
    struct weft_monitor *monitor;
    struct weft_monitor_options options = {.address = address ? address : "0"};
    if (weft_monitor_open(network, &options, &monitor, error))
        return -1;
    printf("Open http://%s/\n", weft_monitor_address(monitor));
    int status = weft_network_start(network);
    if (status == 0 && address)
        getchar(); /* A controller runs its cycle here. */
    weft_monitor_close(monitor);
    return status;
}

int main(int argc, char **argv)
{
    struct weft_error error = {"cannot start"};
    struct weft_config *config = NULL;
    struct weft_loop *loop = NULL;
    struct weft_network *network = NULL;
    int failed = weft_config_load("machine.yml", &config, &error);
    struct weft_network_options options = {config, .simulate = true};
    failed = failed || weft_loop_open(NULL, &loop, &error) || weft_loop_start(loop, &error) ||
             weft_network_open(loop, &options, &network, &error) ||
             run(network, argc > 1 ? argv[1] : NULL, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_network_close(network);
    weft_loop_close(loop);
    weft_config_close(config);
    return failed;
}
