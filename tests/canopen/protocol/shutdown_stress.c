/* A shutdown of the loop's context lets go whoever waits for a request, and stops the axes. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include <weft/axis.h>
#include <weft/bus.h>
#include <weft/loop.h>
#include <weft/lss.h>
#include <weft/sdo.h>
#include <weft/worker.h>

#include "support/check.h"
#include "support/drives_rig.h"

enum { TIMEOUT_MS = 3600 * 1000, CLIENTS = 3 };

static struct weft_sdo *clients[CLIENTS];
static struct weft_lss *lss;
static sem_t sent;
static sem_t ended;

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    (void)arg;
    (void)frames;
    while (count-- > 0)
        sem_post(&sent);
}

static void read_and_wait(void *sdo)
{
    int64_t value;
    CHECK(weft_sdo_read_int(sdo, weft_at(0x1000, 0, WEFT_U32), &value, NULL) == -ECANCELED);
    sem_post(&ended);
}

static void *read_on_thread(void *sdo)
{
    read_and_wait(sdo);
    return NULL;
}

static void *inquire(void *arg)
{
    struct weft_lss_request request = {.service = WEFT_LSS_INQUIRE_NODE_ID};
    CHECK(weft_lss_run(lss, &request) == -ECANCELED);
    sem_post(&ended);
    return arg;
}

static void try_again(struct weft_sdo_request *request)
{
    CHECK(request->status == -ECANCELED);
    CHECK(weft_sdo_submit(clients[2], request) == -ECANCELED);
    weft_sdo_close(clients[2]);
    sem_post(&ended);
}

static void try_again_and_close_lss(struct weft_lss_request *request)
{
    CHECK(request->status == -ECANCELED);
    CHECK(weft_lss_submit(request->arg, request) == -ECANCELED);
    weft_lss_close(request->arg);
    sem_post(&ended);
}

static void await(sem_t *event, int count)
{
    while (count > 0)
        count -= sem_wait(event) == 0;
}

static void shut_down_under_requests(struct weft_loop *loop, struct weft_core *core)
{
    struct weft_worker *worker;
    struct weft_future *future;
    pthread_t reader, inquirer;
    struct weft_sdo_request first = {.index = 0x1000};
    struct weft_sdo_request queued = {.index = 0x1001, .on_done = try_again};
    struct weft_lss_request store = {.service = WEFT_LSS_STORE, .on_done = try_again_and_close_lss};
    struct weft_lss *closing;
    CHECK(weft_lss_open(core, &(struct weft_lss_options){TIMEOUT_MS, 0}, &closing, NULL) == 0);
    store.arg = closing;
    CHECK(weft_lss_submit(closing, &store) == 0);
    CHECK(weft_worker_open(&worker, NULL) == 0);
    CHECK(pthread_create(&reader, NULL, read_on_thread, clients[0]) == 0);
    CHECK(pthread_create(&inquirer, NULL, inquire, NULL) == 0);
    CHECK(weft_fiber_spawn(worker, read_and_wait, clients[1], 0) == 0);
    CHECK(weft_sdo_start(clients[2], &first, &future) == 0);
    CHECK(weft_sdo_submit(clients[2], &queued) == 0);
    await(&sent, 5);

    weft_context_shutdown(weft_loop_context(loop));
    CHECK(weft_future_wait(future, weft_now_ns() + 60 * WEFT_SECOND, NULL) == -ECANCELED);
    await(&ended, 5);
    CHECK(pthread_join(reader, NULL) == 0 && pthread_join(inquirer, NULL) == 0);
    weft_future_close(future);
    weft_worker_close(worker);
}

static void check_shard(unsigned shard)
{
    struct weft_loop *loop;
    struct weft_bus *bus;
    CHECK(sem_init(&sent, 0, 0) == 0 && sem_init(&ended, 0, 0) == 0);
    CHECK(weft_loop_open(&(struct weft_loop_options){.threads = 2}, &loop, NULL) == 0);
    CHECK(weft_loop_start(loop, NULL) == 0);
    struct weft_bus_options options = {.address = "virtual:a", .shards = 2, .on_frames = on_frames};
    CHECK(weft_bus_open(loop, &options, &bus, NULL) == 0);
    struct weft_core *core = weft_bus_core(bus, shard);
    for (unsigned i = 0; i < CLIENTS; i++) {
        struct weft_sdo_options client = {.node_id = (uint8_t)(i + 1), .timeout_ms = TIMEOUT_MS};
        CHECK(weft_sdo_open(core, &client, &clients[i], NULL) == 0);
    }
    CHECK(weft_lss_open(core, &(struct weft_lss_options){TIMEOUT_MS, 0}, &lss, NULL) == 0);

    shut_down_under_requests(loop, core);
    read_and_wait(clients[0]);
    inquire(NULL);

    weft_sdo_close(clients[0]);
    weft_sdo_close(clients[1]);
    weft_lss_close(lss);
    weft_bus_close(bus);
    weft_loop_close(loop);
    sem_destroy(&sent);
    sem_destroy(&ended);
}

/* Its boots have requests open, or are about to make them. */
static void check_booting_master(void)
{
    static struct drives_rig drives;
    struct weft_network *network;
    drives_rig_open(&drives, 4, 0);
    struct weft_config config = {.buses = &drives.bus, .bus_count = 1};
    struct weft_network_options options = {&config, .address = "virtual:nobody"};
    CHECK(weft_network_open(stage.loop, &options, &network, NULL) == 0);
    CHECK(weft_network_start(network) == 0);
    struct weft_sdo *sdo;
    struct weft_future *future;
    struct weft_sdo_request request = {.index = 0x1000};
    CHECK(weft_master_sdo(weft_network_master(network, NULL), DRIVES_RIG_FIRST, &sdo) == 0);
    CHECK(weft_sdo_start(sdo, &request, &future) == 0);
    weft_context_shutdown(weft_loop_context(stage.loop));
    CHECK(weft_future_wait(future, weft_now_ns() + 60 * WEFT_SECOND, NULL) == -ECANCELED);
    weft_future_close(future);
    weft_network_close(network);
    drives_rig_close(&drives);
}

static enum weft_402_state state_of(struct weft_sim *drive)
{
    int64_t statusword;
    CHECK(weft_sim_get(drive, WEFT_402_STATUSWORD, 0, &statusword) == 0);
    return weft_402_state_of((uint16_t)statusword);
}

static void jog_and_shut_down(struct weft_loop *loop, struct weft_network *network)
{
    struct weft_cycle *cycle;
    struct weft_axis *axis;
    struct weft_cycle_options options = {.unsupervised = true};
    CHECK(weft_cycle_open(network, &options, &cycle, NULL) == 0);
    CHECK(weft_axis_open(cycle, "2", &axis, NULL) == 0 && weft_network_start(network) == 0);
    CHECK(weft_axis_enable(axis) == 0 && weft_axis_jog(axis, 1000) == 0);
    while (!(weft_axis_velocity(axis) > 0)) {
        weft_cycle_commit(cycle);
        CHECK(weft_cycle_wait(cycle, TIMEOUT_MS) >= 0 && !weft_axis_status(axis).trip);
    }
    weft_context_shutdown(weft_loop_context(loop));
}

/* The drive is on a loop of its own, and does not watch the master's heartbeat. */
static void check_moving_axis(void)
{
    static const struct weft_axis_config axis = {.mode = WEFT_MODE_PV,
                                                 .feedback_timeout_ms = 60000};
    struct weft_node_config node = {
        .id = 2, .skip_supervision = true, .axes = &axis, .axis_count = 1};
    CHECK(weft_dict_load(WEFT_SOURCE_DIR "/docs/examples/servo.eds", &node.dict, NULL) == 0);
    struct weft_bus_config line = {"line", "virtual:jog", .master = {1, .sync_period_us = 2000},
                                   .nodes = &node, .node_count = 1};
    struct weft_config config = {.buses = &line, .bus_count = 1};
    struct weft_loop *loops[2];
    for (int i = 0; i < 2; i++)
        CHECK(weft_loop_open(NULL, &loops[i], NULL) == 0 && weft_loop_start(loops[i], NULL) == 0);
    struct weft_bus *bus;
    struct weft_sim *drive;
    struct weft_network *network;
    struct weft_sim_options device = weft_sim_options_of(&node);
    struct weft_bus_options options = {.address = line.address};
    CHECK(weft_bus_open(loops[0], &options, &bus, NULL) == 0);
    CHECK(weft_sim_open(weft_bus_core(bus, 0), &device, &drive, NULL) == 0);
    CHECK(weft_sim_power(drive, true) == 0);
    CHECK(weft_network_open(loops[1], &(struct weft_network_options){.config = &config}, &network,
                            NULL) == 0);

    jog_and_shut_down(loops[1], network);
    for (int waited_ms = 0; state_of(drive) == WEFT_402_ENABLED; pause_ms(1))
        CHECK(waited_ms++ < 30000);

    weft_network_close(network);
    weft_sim_close(drive);
    weft_bus_close(bus);
    for (int i = 0; i < 2; i++)
        weft_loop_close(loops[i]);
    weft_dict_close(node.dict);
}

int main(void)
{
    leaks_begin();
    check_shard(0);
    check_shard(1);
    check_moving_axis();
    leaks_end();
    check_booting_master();
    return 0;
}
