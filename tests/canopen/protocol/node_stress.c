/* Application threads command nodes and run LSS requests while the loop serves their bus. */
#include <pthread.h>
#include <semaphore.h>

#include <weft/bus.h>
#include <weft/lss.h>
#include <weft/objects.h>

#include "support/check.h"

enum { THREADS = 3, ROUNDS = 200, PATIENCE_MS = 60000 };

static struct weft_bus *bus;
static struct weft_dict *dict;
static struct weft_lss *lss;

/* A node is on the network once its boot-up message is. */
static void await_boot_up(void *booted, const struct weft_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i].id == 0x709)
            sem_post(booted);
}

/* Its nodes are managed, so that they leave LSS to the one that is being asked. */
static void *work(void *arg)
{
    uint8_t id = *(uint8_t *)arg;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct weft_node_options options = {.dict = dict, .id = id, .managed = true};
        struct weft_node *node;
        CHECK(weft_node_open(weft_bus_core(bus, round), &options, &node, NULL) == 0);
        CHECK(weft_node_set(node, weft_dict_find(dict, 0x1017, 0), 1) == 0);
        CHECK(weft_node_start(node) == 0);
        CHECK(weft_node_command(node, WEFT_NMT_START) == 0);
        CHECK(weft_node_raise(node, &(struct weft_emcy){.code = 0x1000}) == 0);
        struct weft_lss_request request = {.service = WEFT_LSS_INQUIRE_ADDRESS};
        CHECK(weft_lss_run(lss, &request) == 0);
        CHECK(request.address[WEFT_LSS_PRODUCT] == 0x402);
        CHECK(weft_node_clear(node, 0x1000) == 0);
        weft_node_close(node);
    }
    return NULL;
}

int main(void)
{
    leaks_begin();
    struct weft_loop *loop;
    struct weft_node *asked;
    sem_t booted;
    sem_init(&booted, 0, 0);
    struct weft_bus_options options = {
        .address = "virtual:nodes", .shards = 2, .on_frames = await_boot_up, .arg = &booted};
    CHECK(weft_dict_load(WEFT_SOURCE_DIR "/docs/examples/drive.eds", &dict, NULL) == 0);
    CHECK(weft_loop_open(&(struct weft_loop_options){.threads = 2}, &loop, NULL) == 0);
    CHECK(weft_loop_start(loop, NULL) == 0);
    CHECK(weft_bus_open(loop, &options, &bus, NULL) == 0);
    CHECK(weft_node_open(weft_bus_core(bus, 1), &(struct weft_node_options){.dict = dict, .id = 9},
                         &asked, NULL) == 0);
    CHECK(weft_node_start(asked) == 0);
    CHECK(sem_wait(&booted) == 0);
    CHECK(weft_lss_open(weft_bus_core(bus, 0),
                        &(struct weft_lss_options){.timeout_ms = PATIENCE_MS}, &lss, NULL) == 0);
    struct weft_lss_request select = {.service = WEFT_LSS_SWITCH_SELECTIVE,
                                      .address = {0x57454654, 0x402, 0x10000, 1}};
    CHECK(weft_lss_run(lss, &select) == 0);

    pthread_t threads[THREADS];
    uint8_t ids[THREADS] = {1, 2, 3};
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &ids[i]) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    weft_lss_close(lss);
    weft_node_close(asked);
    weft_bus_close(bus);
    weft_loop_close(loop);
    weft_dict_close(dict);
    sem_destroy(&booted);
    leaks_end();
    return 0;
}
