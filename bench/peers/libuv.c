/* chain, wake and echo on libuv. */
#include <pthread.h>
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

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle;
    (void)suggested;
    static char bytes[16384];
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_data(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    uv_buf_t echo = uv_buf_init(buffer->base, (unsigned)size);
    if (size > 0)
        REQUIRE(uv_try_write(stream, &echo, 1) == size);
}

static void *serve_on_thread(void *arg)
{
    serve();
    return arg;
}

void echo_libuv(const struct job *job, struct result *result)
{
    static uv_tcp_t streams[CLIENTS];
    const int *ends = open_echo();
    for (size_t i = 0; i < CLIENTS; i++) {
        REQUIRE(uv_tcp_init(uv_default_loop(), &streams[i]) == 0);
        REQUIRE(uv_tcp_open(&streams[i], ends[i]) == 0);
        REQUIRE(uv_read_start((uv_stream_t *)&streams[i], lend_buffer, on_data) == 0);
    }
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, serve_on_thread, NULL) == 0);
    measure_echo(job, result);
}
