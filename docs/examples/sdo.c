/*
 * A device with a write callback, and a client that talks to it from the main thread.
 *
 * Prints: refused in the device's present state
 */
#include <inttypes.h>
#include <stdio.h>

#include <weft/bus.h>
#include <weft/objects.h>
#include <weft/sdo.h>

/* This drive changes its mode of operation only while it is not operational. */
static weft_abort check_mode(void *arg, struct weft_object_call *call)
{
    (void)arg;
    return weft_node_state(call->node) == WEFT_OPERATIONAL ? WEFT_ABORT_STATE : 0;
}

static int talk(struct weft_node *drive, struct weft_sdo *sdo, struct weft_error *error)
{
    int64_t mode;
    if (weft_node_handle(drive, 0x6060, 0, &(struct weft_handler){.on_write = check_mode}) ||
        weft_node_start(drive))
        return WEFT_FAIL(error, -1, "cannot start the drive");
    if (weft_sdo_write_int(sdo, weft_named("Modes of operation"), 3, error) ||
        weft_sdo_read_int(sdo, weft_at(0x6060, 0, WEFT_I8), &mode, error))
        return -1;
    printf("mode %" PRId64 "\n", mode);

    weft_node_command(drive, WEFT_NMT_START);
    if (weft_sdo_write_int(sdo, weft_named("Modes of operation"), 1, error))
        puts(error->message);
    return 0;
}

int main(void)
{
    struct weft_error error;
    struct weft_dict *dict = NULL;
    struct weft_loop *loop = NULL;
    struct weft_bus *bus = NULL;
    struct weft_node *drive = NULL;
    struct weft_sdo *sdo = NULL;
    int failed =
        weft_dict_load("drive.eds", &dict, &error) || weft_loop_open(NULL, &loop, &error) ||
        weft_loop_start(loop, &error) ||
        weft_bus_open(loop, &(struct weft_bus_options){.address = "virtual:demo"}, &bus, &error) ||
        weft_node_open(weft_bus_core(bus, 0), &(struct weft_node_options){.dict = dict, .id = 2},
                       &drive, &error) ||
        weft_sdo_open(weft_bus_core(bus, 0), &(struct weft_sdo_options){.node_id = 2, .dict = dict},
                      &sdo, &error) ||
        talk(drive, sdo, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_sdo_close(sdo);
    weft_node_close(drive);
    weft_bus_close(bus);
    weft_loop_close(loop);
    weft_dict_close(dict);
    return failed;
}
