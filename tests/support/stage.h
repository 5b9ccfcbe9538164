/* A loop with one strand, and ways for a test to wait for what happens there. */
#ifndef TESTS_SUPPORT_STAGE_H
#define TESTS_SUPPORT_STAGE_H

#include <stdatomic.h>
#include <sys/types.h>

#include <weft/strand.h>

#include "support/check.h"

extern struct stage {
    struct weft_loop *loop;
    struct weft_strand *strand;
} stage;

/* Opening starts the count of memory and descriptors; closing checks that none is left. */
void stage_open(struct weft_loop_options options);
void stage_start(unsigned threads);
void stage_close(void);

/* Calls a stress test with 1, 2 and 16 threads. */
void stage_for_each_size(void (*stress)(unsigned threads));

/* All threads' counters together. */
struct weft_loop_stats stage_stats(void);

/* Returns when the strand has run what was posted to it so far. */
void stage_flush(void);

/* Returns when the loop has polled, and the strand has run what that brought. */
void stage_poll(void);

/* Aborts if the condition does not come true within a minute. */
#define AWAIT(condition)                                                                           \
    for (int64_t await_since_ns = 0; !(condition);)                                                \
    await_pause(&await_since_ns, __FILE__, __LINE__, #condition)

void await_pause(int64_t *since_ns, const char *file, int line, const char *condition);

/* Whether the thread is blocked in epoll_pwait(). */
bool thread_is_waiting(pid_t thread);

/* A task that counts its runs and, if `holds`, blocks its thread until that is cleared. */
struct probe {
    struct weft_task task;
    atomic_int runs;
    atomic_bool holds;
    atomic_int thread; /* The ID of the thread that ran it last. */
    atomic_int order;  /* Its last run was this one among those of all probes, from 1. */
};

struct weft_task *probe_task(struct probe *probe, bool holds);

/* What running the task does, for a callback whose `arg` is a probe. */
void probe_hit(void *arg);

/* A non-blocking stream socket pair. */
void pair_open(int pair[2]);
/* Two UDP sockets on the loopback interface, connected to each other. */
void pair_open_udp(int pair[2]);
void pair_close(const int pair[2]);
void send_byte(int fd);

/* Runs `child` in a forked process and returns its wait status. */
int in_child(void (*child)(void));

#endif
