/*
 * A cyclic controller: on every SYNC it reads a drive's position and sets its next target.
 * The drives are simulated. `controller --move BUS` enables a real one and moves it.
 *
 * Prints: 50 cycles
 */
#include <stdio.h>
#include <string.h>

#include <weft/network.h>
#include <weft/view.h>

enum { DRIVE = 2, CYCLES = 50, ENABLE_OPERATION = 0x0F };

static int control(struct weft_view *view, struct weft_error *error)
{
    struct weft_var position, target, controlword;
    if (weft_view_input(view, DRIVE, "Position actual value", &position, error) ||
        weft_view_output(view, DRIVE, "Target position", &target, error) ||
        weft_view_output(view, DRIVE, "6040:00", &controlword, error))
        return -1;
    for (int cycles = 0; cycles < CYCLES;) {
        if (weft_view_wait(view, 5000) < 0)
            return WEFT_FAIL(error, -1, "there is no SYNC");
        if (weft_view_restarted(view, DRIVE) || weft_view_stalled(view))
            return WEFT_FAIL(error, -1, "the drive has dropped out");
        if (!weft_view_alive(view, DRIVE) || !weft_view_fresh(view, &position))
            continue;
        weft_view_set(view, &target, weft_view_get(view, &position) + 10);
        weft_view_set(view, &controlword, ENABLE_OPERATION);
        weft_view_commit(view);
        cycles++;
    }
    weft_view_set(view, &controlword, 0);
    weft_view_commit(view);
    return printf("%d cycles\n", CYCLES) < 0;
}

int main(int argc, char **argv)
{
    const char *bus = argc == 3 && strcmp(argv[1], "--move") == 0 ? argv[2] : NULL;
    if (argc > 1 && !bus) {
        fputs("usage: controller [--move BUS], which enables a real drive and moves it\n", stderr);
        return 2;
    }
    struct weft_error error = {"cannot start"};
    struct weft_config *config = NULL;
    struct weft_loop *loop = NULL;
    struct weft_network *network = NULL;
    struct weft_view *view = NULL;
    int failed = weft_config_load("machine.yml", &config, &error);
    struct weft_network_options options = {config, .simulate = !bus, .address = bus};
    failed = failed || weft_loop_open(NULL, &loop, &error) || weft_loop_start(loop, &error) ||
             weft_network_open(loop, &options, &network, &error) ||
             weft_view_open(weft_network_master(network, "line1"), &view, &error) ||
             weft_network_start(network) || control(view, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_network_close(network); /* Sends the last commit, and closes the view. */
    weft_loop_close(loop);
    weft_config_close(config);
    return failed;
}
