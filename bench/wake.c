/* wake: how long a post from another CPU takes to run on a thread that has had time to sleep. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "loop_work.h"
#include "subjects.h"

enum { PAUSE_US = 100, SPIN_US = 2 * PAUSE_US };

static _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t served;
static pthread_t server;

void woken(void)
{
    served++;
}

static void *run_server(void *sleeper)
{
    ((const struct sleeper *)sleeper)->serve();
    return NULL;
}

/* Returns the latency, and adds the time inside the post to `posting_ns`. */
static int64_t wake_once(const struct sleeper *sleeper, int64_t *posting_ns)
{
    uint64_t before = served;
    spin_until(weft_now_ns() + PAUSE_US * WEFT_US);
    int64_t start_ns = weft_now_ns();
    sleeper->post();
    *posting_ns += weft_now_ns() - start_ns;
    while (served == before)
        continue;
    return weft_now_ns() - start_ns;
}

void measure_wake(const struct job *job, struct result *result, const struct sleeper *sleeper)
{
    pin_thread(1);
    REQUIRE(pthread_create(&server, NULL, run_server, (void *)sleeper) == 0);
    pin_thread(0);
    int64_t posting_ns = 0;
    wake_once(sleeper, &posting_ns);

    size_t room = (size_t)(job->duration_ns / (PAUSE_US * WEFT_US));
    int64_t *latencies_ns = allocate(room, sizeof *latencies_ns);
    int64_t total_ns = posting_ns = 0;
    start_countdown(job);
    start_timing(result);
    int64_t own_cpu_ns = thread_cpu_ns();
    do {
        latencies_ns[result->ops] = wake_once(sleeper, &posting_ns);
        total_ns += latencies_ns[result->ops++];
    } while (result->ops < room && !time_is_up);
    own_cpu_ns = thread_cpu_ns() - own_cpu_ns;
    stop_timing(result);

    REQUIRE(served == result->ops + 1);
    result->wall_ns = total_ns;
    result->cpu_ns += posting_ns - own_cpu_ns; /* This thread's spinning is the harness's. */
    note_latencies(result, latencies_ns, result->ops);
    free(latencies_ns);
}

static struct weft_loop *loop;

static void run_task(struct weft_task *task)
{
    (void)task;
    woken();
}

static void serve_loop(void)
{
    REQUIRE_WEFT(weft_loop_run(loop, &last_error));
}

static void post_task(void)
{
    static struct weft_task task = {.run = run_task};
    weft_loop_post(loop, &task);
}

void wake_weft(const struct job *job, struct result *result)
{
    struct weft_loop_options options = {.threads = job->threads,
                                        .spin_us = job->variant ? SPIN_US : 0};
    REQUIRE_WEFT(weft_loop_open(&options, &loop, &last_error));
    measure_wake(job, result, &(struct sleeper){serve_loop, post_task});
    weft_loop_stop(loop);
    pthread_join(server, NULL);
    weft_loop_close(loop);
}

/* The floor: a signal that ends an epoll_pwait(). */
static void ignore_signal(int number)
{
    (void)number;
}

static void await_signals(void)
{
    int epoll_fd = REQUIRE_SYSTEM(epoll_create1(0));
    sigset_t none;
    sigemptyset(&none);
    for (struct epoll_event event; epoll_pwait(epoll_fd, &event, 1, -1, &none) < 0;)
        woken();
}

static void send_signal(void)
{
    pthread_kill(server, SIGURG);
}

void wake_floor(const struct job *job, struct result *result)
{
    static const struct sleeper sleeper = {await_signals, send_signal};
    struct sigaction action = {.sa_handler = ignore_signal};
    sigaddset(&action.sa_mask, SIGURG);
    REQUIRE_SYSTEM(sigaction(SIGURG, &action, NULL));
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    measure_wake(job, result, &sleeper);
}
