#include "support/endpoint.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <weft/clock.h>

#include "support/check.h"

enum { PATIENCE_S = 60, LOOP_THREADS = 3 };

void endpoint_stage_start(void)
{
    stage_start(LOOP_THREADS);
}

static void await_change(struct endpoint *endpoint)
{
    struct timespec limit = {.tv_sec = time(NULL) + PATIENCE_S};
    /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp) */
    CHECK(pthread_cond_timedwait(&endpoint->changed, &endpoint->lock, &limit) == 0);
}

static void announce_and_unlock(struct endpoint *endpoint)
{
    pthread_cond_broadcast(&endpoint->changed);
    pthread_mutex_unlock(&endpoint->lock);
}

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct endpoint *endpoint = arg;
    CHECK(count > 0 && count <= WEFT_CAN_BATCH);
    pthread_mutex_lock(&endpoint->lock);
    if (endpoint->frame_count + count > endpoint->frame_capacity) {
        endpoint->frame_capacity = 2 * endpoint->frame_capacity + WEFT_CAN_BATCH;
        void *larger = realloc(endpoint->frames, endpoint->frame_capacity * sizeof *frames);
        CHECK(larger);
        endpoint->frames = larger;
    }
    memcpy(endpoint->frames + endpoint->frame_count, frames, count * sizeof *frames);
    endpoint->frame_count += count;
    endpoint->batches++;
    announce_and_unlock(endpoint);
}

static void on_state(void *arg, enum weft_can_state state)
{
    struct endpoint *endpoint = arg;
    pthread_mutex_lock(&endpoint->lock);
    CHECK(endpoint->state_count < ENDPOINT_MAX_STATES);
    endpoint->states[endpoint->state_count++] = state;
    announce_and_unlock(endpoint);
}

static void continue_stream(void *arg)
{
    struct endpoint *endpoint = arg;
    struct weft_frame frame = endpoint->pattern;
    while (endpoint->streamed < endpoint->stream_length &&
           weft_can_room(endpoint->can, frame.flags) > 0) {
        memcpy(frame.data, &endpoint->streamed, sizeof endpoint->streamed);
        endpoint->streamed++;
        weft_can_send(endpoint->can, &frame, 1);
    }
}

struct endpoint *endpoint_open_with(struct weft_can_options options)
{
    struct endpoint *endpoint = calloc(1, sizeof *endpoint);
    CHECK(endpoint);
    pthread_mutex_init(&endpoint->lock, NULL);
    pthread_cond_init(&endpoint->changed, NULL);
    options.on_frames = on_frames;
    options.on_state = on_state;
    options.on_drained = continue_stream;
    options.arg = endpoint;
    CHECK(weft_strand_open(stage.loop, &endpoint->strand, NULL) == 0);
    struct weft_error error;
    if (weft_can_open(endpoint->strand, &options, &endpoint->can, &error) < 0)
        check_failed(__FILE__, __LINE__, error.message);
    return endpoint;
}

struct endpoint *endpoint_open(const char *address)
{
    struct endpoint *endpoint = endpoint_open_with((struct weft_can_options){.address = address});
    CHECK(endpoint_state(endpoint) == WEFT_CAN_UP);
    return endpoint;
}

void endpoint_close(struct endpoint *endpoint)
{
    weft_can_close(endpoint->can);
    weft_strand_close(endpoint->strand);
    pthread_cond_destroy(&endpoint->changed);
    pthread_mutex_destroy(&endpoint->lock);
    free(endpoint->frames);
    free(endpoint);
}

struct weft_frame endpoint_frame(struct endpoint *endpoint)
{
    pthread_mutex_lock(&endpoint->lock);
    while (endpoint->frames_taken == endpoint->frame_count)
        await_change(endpoint);
    struct weft_frame frame = endpoint->frames[endpoint->frames_taken++];
    pthread_mutex_unlock(&endpoint->lock);
    return frame;
}

enum weft_can_state endpoint_state(struct endpoint *endpoint)
{
    pthread_mutex_lock(&endpoint->lock);
    while (endpoint->states_taken == endpoint->state_count)
        await_change(endpoint);
    enum weft_can_state state = endpoint->states[endpoint->states_taken++];
    pthread_mutex_unlock(&endpoint->lock);
    return state;
}

void endpoint_await_state(struct endpoint *endpoint, enum weft_can_state state)
{
    while (endpoint_state(endpoint) != state)
        continue;
}

size_t endpoint_batches(struct endpoint *endpoint)
{
    pthread_mutex_lock(&endpoint->lock);
    size_t batches = endpoint->batches;
    pthread_mutex_unlock(&endpoint->lock);
    return batches;
}

int endpoint_send(struct endpoint *endpoint, struct weft_frame frame)
{
    return weft_can_send(endpoint->can, &frame, 1);
}

struct request {
    struct endpoint *endpoint;
    struct weft_frame pattern;
    uint32_t count;
    struct weft_can_stats stats;
};

static int start_stream(void *arg)
{
    struct request *request = arg;
    request->endpoint->pattern = request->pattern;
    request->endpoint->streamed = 0;
    request->endpoint->stream_length = request->count;
    continue_stream(request->endpoint);
    return 0;
}

void endpoint_stream(struct endpoint *endpoint, struct weft_frame pattern, uint32_t count)
{
    pattern.len = pattern.len > 8 ? pattern.len : 8;
    struct request request = {.endpoint = endpoint, .pattern = pattern, .count = count};
    CHECK(weft_strand_call(endpoint->strand, start_stream, &request) == 0);
}

uint32_t frame_number(struct weft_frame frame)
{
    uint32_t number;
    memcpy(&number, frame.data, sizeof number);
    return number;
}

void endpoint_expect_stream(struct endpoint *endpoint, uint32_t id, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct weft_frame frame = endpoint_frame(endpoint);
        CHECK(frame.id == id && frame_number(frame) == i);
    }
}

static void run_pause(struct weft_task *task)
{
    struct endpoint *endpoint = WEFT_CONTAINER_OF(task, struct endpoint, pause);
    pthread_mutex_lock(&endpoint->lock);
    endpoint->paused = true;
    pthread_cond_broadcast(&endpoint->changed);
    while (endpoint->pausing)
        await_change(endpoint);
    endpoint->paused = false;
    announce_and_unlock(endpoint);
}

static void set_paused(struct endpoint *endpoint, bool paused)
{
    pthread_mutex_lock(&endpoint->lock);
    endpoint->pausing = paused;
    endpoint->pause.run = run_pause;
    if (paused)
        weft_strand_post(endpoint->strand, &endpoint->pause);
    pthread_cond_broadcast(&endpoint->changed);
    while (endpoint->paused != paused)
        await_change(endpoint);
    pthread_mutex_unlock(&endpoint->lock);
}

void endpoint_pause(struct endpoint *endpoint)
{
    set_paused(endpoint, true);
}

void endpoint_resume(struct endpoint *endpoint)
{
    set_paused(endpoint, false);
}

static int take_stats(void *arg)
{
    struct request *request = arg;
    weft_can_stats(request->endpoint->can, &request->stats);
    return 0;
}

struct weft_can_stats endpoint_stats(struct endpoint *endpoint)
{
    struct request request = {.endpoint = endpoint};
    CHECK(weft_strand_call(endpoint->strand, take_stats, &request) == 0);
    return request.stats;
}

static uint64_t counter_at(struct weft_can_stats stats, size_t offset)
{
    uint64_t value;
    memcpy(&value, (char *)&stats + offset, sizeof value);
    return value;
}

uint64_t endpoint_await_counter(struct endpoint *endpoint, size_t offset, uint64_t least)
{
    AWAIT(counter_at(endpoint_stats(endpoint), offset) >= least);
    return counter_at(endpoint_stats(endpoint), offset);
}

uint64_t loop_activity_during(int ms)
{
    struct weft_loop_stats before = stage_stats();
    int64_t start_ns = weft_now_ns();
    poll(NULL, 0, ms);
    struct weft_loop_stats after = stage_stats();
    uint64_t activity = after.tasks - before.tasks + after.sleeps - before.sleeps;
    /* On a loaded machine the pause may have been longer than asked for. */
    return activity * (uint64_t)(ms * WEFT_MS) / (uint64_t)(weft_now_ns() - start_ns);
}
