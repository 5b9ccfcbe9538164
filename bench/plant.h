/* The master and devices of canopen_work.h, in Weft. */
#ifndef BENCH_PLANT_H
#define BENCH_PLANT_H

#include <weft/bus.h>
#include <weft/driver.h>
#include <weft/view.h>

#include "canopen_work.h"

/* Its TPDO has this transmission type. */
struct weft_dict *open_device_dict(uint8_t transmission);

/* `number` tells virtual buses apart. */
struct weft_bus *open_virtual_bus(struct weft_loop *loop, unsigned number);

/* A master, and an application that adds the values of each PDO to a tally. */
struct controller {
    struct weft_var values[VALUES]; /* Every device has them in the same place of its PDO. */
    struct tally *tally;
    atomic_bool ready;
    struct weft_master *master;
    struct weft_view *view;
    struct weft_driver *drivers[DEVICES];
    struct weft_bus_config config;
    struct weft_node_config nodes[DEVICES];
};

/* Starts the master. Without `boot` it takes the devices as they are, for there may be none. */
void open_controller(struct controller *controller, struct weft_core *core, struct weft_dict *dict,
                     struct tally *tally, bool boot);
void close_controller(struct controller *controller);

/* Waits, while the loop runs, until the master has started the network. */
void await_ready(const struct controller *controller);

/* Checks that the process image has the last of the first `count` PDOs of pdo_payload(). */
void check_image(struct controller *controller, uint64_t count);

#endif
