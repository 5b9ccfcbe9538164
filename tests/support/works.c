#include "support/works.h"

#include <time.h>

#include "support/check.h"

enum { THREADS = 4, PATIENCE_MS = 120000 };

void works_open(struct works *works, size_t node_count, uint32_t sync_period_us)
{
    leaks_begin();
    CHECK(weft_loop_open(&(struct weft_loop_options){.threads = THREADS}, &works->loop, NULL) == 0);
    CHECK(weft_loop_start(works->loop, NULL) == 0);
    CHECK(weft_dict_load(WEFT_SOURCE_DIR "/docs/examples/drive.eds", &works->dict, NULL) == 0);
    for (unsigned i = 0; i < WORKS_NODES; i++)
        works->nodes[i] =
            (struct weft_node_config){"drive", (uint8_t)(WORKS_FIRST + i), .dict = works->dict};
    works->bus = (struct weft_bus_config){
        .name = "line",
        .master = {.id = 1,
                   .sync_period_us = sync_period_us,
                   .sdo_timeout_ms = PATIENCE_MS,
                   .output_timeout_ms = PATIENCE_MS},
        .nodes = works->nodes,
        .node_count = node_count,
    };
}

void works_close(struct works *works)
{
    weft_loop_close(works->loop);
    weft_dict_close(works->dict);
    leaks_end();
}

void works_await(struct weft_master *master, unsigned count)
{
    int64_t deadline_ns = weft_now_ns() + PATIENCE_MS * WEFT_MS;
    struct weft_master_status status;
    while (weft_master_status(master, &status) == 0 && status.operational != count) {
        CHECK(weft_now_ns() < deadline_ns);
        works_pause_ms(1);
    }
}

void works_pause_ms(int64_t duration_ms)
{
    nanosleep(&(struct timespec){duration_ms / 1000, duration_ms % 1000 * WEFT_MS}, NULL);
}
