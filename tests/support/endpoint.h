/* A CAN channel on its own strand that records what it is told, for a test to wait on. */
#ifndef TESTS_SUPPORT_ENDPOINT_H
#define TESTS_SUPPORT_ENDPOINT_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/can.h>

#include "support/stage.h"

enum { ENDPOINT_MAX_STATES = 256 };

struct endpoint {
    struct weft_strand *strand;
    struct weft_can *can;
    /* Private. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct weft_frame *frames;
    size_t frame_capacity, frame_count, frames_taken, batches;
    enum weft_can_state states[ENDPOINT_MAX_STATES];
    size_t state_count, states_taken;
    struct weft_frame pattern;
    uint32_t streamed, stream_length;
    struct weft_task pause;
    bool pausing, paused;
};

/* Starts the stage, on which endpoints live, with a thread to spare for endpoint_pause(). */
void endpoint_stage_start(void);

/* The callbacks in `options` are replaced. */
struct endpoint *endpoint_open_with(struct weft_can_options options);

/* Also waits for the first state, which must be "up". */
struct endpoint *endpoint_open(const char *address);

void endpoint_close(struct endpoint *endpoint);

/* These wait for the next frame or state, and abort if none comes. */
struct weft_frame endpoint_frame(struct endpoint *endpoint);
enum weft_can_state endpoint_state(struct endpoint *endpoint);

/* Skips states until this one. */
void endpoint_await_state(struct endpoint *endpoint, enum weft_can_state state);

/* How often on_frames has been called. */
size_t endpoint_batches(struct endpoint *endpoint);

int endpoint_send(struct endpoint *endpoint, struct weft_frame frame);

/* Starts to send `count` frames like `pattern`, numbered from 0, as fast as there is room. */
void endpoint_stream(struct endpoint *endpoint, struct weft_frame pattern, uint32_t count);
uint32_t frame_number(struct weft_frame frame);

/* Takes the frames of such a stream, and aborts unless they come whole and in order. */
void endpoint_expect_stream(struct endpoint *endpoint, uint32_t id, uint32_t count);

/* Keeps the strand busy, as a stalled application would. */
void endpoint_pause(struct endpoint *endpoint);
void endpoint_resume(struct endpoint *endpoint);

/* Taken on the strand, after all that has been posted to it. */
struct weft_can_stats endpoint_stats(struct endpoint *endpoint);

/* Waits until a counter has reached `least`, and returns it. Counters raise no event. */
#define ENDPOINT_AWAIT(endpoint, counter, least)                                                   \
    endpoint_await_counter(endpoint, offsetof(struct weft_can_stats, counter), least)
uint64_t endpoint_await_counter(struct endpoint *endpoint, size_t offset, uint64_t least);

/* How many tasks the loop runs, and how often its threads wake, in the next `ms`. */
uint64_t loop_activity_during(int ms);

#endif
