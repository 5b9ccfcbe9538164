/* chain and wake on libuv. */
#include <uv.h>

#include "loop_work.h"
#include "subjects.h"

static uv_poll_t watches[PAIRS];
static uv_async_t wake_up;

static void serve(void)
{
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void on_readable(uv_poll_t *watch, int status, int events)
{
    REQUIRE(status == 0 && events == UV_READABLE);
    hop((size_t)(watch - watches));
    if (time_is_up)
        uv_stop(watch->loop);
}

void chain_libuv(const struct job *job, struct result *result)
{
    const int *readers = open_chain(job);
    for (size_t i = 0; i < PAIRS; i++) {
        REQUIRE(uv_poll_init(uv_default_loop(), &watches[i], readers[i]) == 0);
        REQUIRE(uv_poll_start(&watches[i], UV_READABLE, on_readable) == 0);
    }
    measure_chain(job, result, serve);
}

static void on_wake(uv_async_t *async)
{
    (void)async;
    woken();
}

static void post(void)
{
    uv_async_send(&wake_up);
}

void wake_libuv(const struct job *job, struct result *result)
{
    static const struct sleeper sleeper = {serve, post};
    REQUIRE(uv_async_init(uv_default_loop(), &wake_up, on_wake) == 0);
    measure_wake(job, result, &sleeper);
}
