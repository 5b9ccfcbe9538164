/* A master is closed on its own strand while another thread waits there with a look-up. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <weft/bus.h>
#include <weft/cycle.h>
#include <weft/master.h>

#include "support/check.h"

enum { ROUNDS = 40 };

static struct weft_master *master;
static sem_t on_strand;

static int close_master(void *arg)
{
    (void)arg;
    sem_post(&on_strand);
    usleep(2000); /* Lets the other thread queue its call behind this one. */
    weft_master_close(master);
    return 0;
}

static void *enter_and_close(void *core)
{
    CHECK(weft_core_call(core, close_master, NULL) == 0);
    return NULL;
}

int main(void)
{
    leaks_begin();
    CHECK(sem_init(&on_strand, 0, 0) == 0);
    struct weft_node_config node = {.id = 2};
    struct weft_bus_config config = {"bus", .master = {1}, .nodes = &node, .node_count = 1};
    struct weft_loop *loop;
    CHECK(weft_dict_load(WEFT_SOURCE_DIR "/docs/examples/drive.eds", &node.dict, NULL) == 0);
    CHECK(weft_loop_open(NULL, &loop, NULL) == 0 && weft_loop_start(loop, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        struct weft_bus *bus;
        struct weft_cycle *cycle;
        CHECK(weft_bus_open(loop, &(struct weft_bus_options){.address = "virtual:close"}, &bus,
                            NULL) == 0);
        struct weft_core *core = weft_bus_core(bus, 0);
        CHECK(weft_master_open(core, &(struct weft_master_options){.config = &config}, &master,
                               NULL) == 0);
        CHECK(weft_cycle_open(NULL, &(struct weft_cycle_options){0}, &cycle, NULL) == 0);
        CHECK(weft_cycle_add(cycle, master, NULL) == 0);
        struct weft_view *view = weft_cycle_view(cycle, NULL);
        struct weft_var var;
        CHECK(weft_view_input(view, 2, "6041", &var, NULL) == 0);
        pthread_t closer;
        CHECK(pthread_create(&closer, NULL, enter_and_close, core) == 0);
        CHECK(sem_wait(&on_strand) == 0);
        if (round % 2)
            CHECK(weft_view_input(view, 2, "6041", &var, NULL) == -ENOENT);
        weft_cycle_close(cycle);
        CHECK(pthread_join(closer, NULL) == 0);
        weft_bus_close(bus);
    }
    weft_loop_close(loop);
    weft_dict_close(node.dict);
    leaks_end();
    return 0;
}
