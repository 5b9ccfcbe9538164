/*
 * A driver on a fiber, where SDO calls read as a sequence. It configures a drive at every boot,
 * before the master starts it, and stops it at shutdown.
 *
 * Prints: configured Weft example drive
 */
#include <semaphore.h>
#include <stdio.h>

#include <weft/alloc.h>
#include <weft/driver.h>
#include <weft/network.h>

enum { PROFILE_POSITION_MODE = 1 };

static int on_configure(void *arg, struct weft_sdo *sdo)
{
    (void)arg;
    struct weft_error error;
    char *name = NULL;
    int status = weft_sdo_read_string(sdo, weft_named("Manufacturer device name"), &name, &error);
    if (status == 0)
        status = weft_sdo_write_int(sdo, weft_named("Modes of operation"), PROFILE_POSITION_MODE,
                                    &error);
    if (status == 0)
        status = weft_sdo_write_int(sdo, weft_at(0x6081, 0, WEFT_U32), 2500, &error);
    printf("%s %s\n", status == 0 ? "configured" : "failed:", status == 0 ? name : error.message);
    weft_free(name);
    return status;
}

static int on_deconfigure(void *arg, struct weft_sdo *sdo)
{
    (void)arg;
    return weft_sdo_write_int(sdo, weft_named("Controlword"), 0, NULL);
}

static void on_event(void *booted, const struct weft_event *event)
{
    if (event->kind == WEFT_EVENT_BOOT) {
        printf("node %u: %s\n", event->node_id, event->message);
        sem_post(booted);
    }
}

int main(void)
{
    struct weft_error error = {"cannot start"};
    struct weft_config *config = NULL;
    struct weft_loop *loop = NULL;
    struct weft_worker *worker = NULL;
    struct weft_network *network = NULL;
    struct weft_driver *driver = NULL;
    sem_t booted;
    int failed = sem_init(&booted, 0, 0) || weft_config_load("machine.yml", &config, &error) ||
                 weft_loop_open(NULL, &loop, &error) || weft_loop_start(loop, &error) ||
                 weft_worker_open(&worker, &error);
    struct weft_network_options simulation = {config, .simulate = true};
    struct weft_driver_options drive = {
        .node_id = 2,
        .mode = WEFT_ON_FIBER,
        .worker = worker,
        .on_configure = on_configure,
        .on_deconfigure = on_deconfigure,
        .on_event = on_event,
        .arg = &booted,
    };
    failed = failed || weft_network_open(loop, &simulation, &network, &error) ||
             weft_driver_open(weft_network_master(network, "line1"), &drive, &driver, &error) ||
             weft_network_start(network) || sem_wait(&booted);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_network_close(network); /* Deconfigures the driver, and closes it. */
    weft_worker_close(worker);
    weft_loop_close(loop);
    weft_config_close(config);
    return failed;
}
