#include "support/stage.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <weft/timer.h>

struct stage stage;

void stage_open(struct weft_loop_options options)
{
    leaks_begin();
    CHECK(!weft_loop_open(&options, &stage.loop, NULL));
    CHECK(!weft_strand_open(stage.loop, &stage.strand, NULL));
}

void stage_start(unsigned threads)
{
    stage_open((struct weft_loop_options){.threads = threads});
    CHECK(!weft_loop_start(stage.loop, NULL));
}

void stage_close(void)
{
    weft_strand_close(stage.strand);
    weft_loop_close(stage.loop);
    leaks_end();
}

void stage_for_each_size(void (*stress)(unsigned threads))
{
    stress(1);
    stress(2);
    stress(16);
}

struct weft_loop_stats stage_stats(void)
{
    struct weft_loop_stats sum = {0};
    for (unsigned i = 0; i < weft_loop_threads(stage.loop); i++) {
        struct weft_loop_stats stats;
        weft_loop_stats(stage.loop, i, &stats);
        sum.tasks += stats.tasks;
        sum.steals += stats.steals;
        sum.sleeps += stats.sleeps;
        sum.signals += stats.signals;
        sum.busy_ns += stats.busy_ns;
    }
    return sum;
}

static int do_nothing(void *arg)
{
    (void)arg;
    return 0;
}

void stage_flush(void)
{
    CHECK(!weft_strand_call(stage.strand, do_nothing, NULL));
}

static void on_expire(void *arg, uint64_t overruns)
{
    (void)overruns;
    probe_hit(arg);
}

void stage_poll(void)
{
    struct probe probe = {0};
    struct weft_timer *timer;
    struct weft_timer_options options = {.on_expire = on_expire, .arg = &probe};
    CHECK(!weft_timer_open(stage.strand, &options, &timer, NULL));
    CHECK(!weft_timer_set(timer, weft_now_ns() + WEFT_MS, 0));
    AWAIT(probe.runs);
    weft_timer_close(timer);
}

void await_pause(int64_t *since_ns, const char *file, int line, const char *condition)
{
    if (!*since_ns)
        *since_ns = weft_now_ns();
    if (weft_now_ns() - *since_ns > 60 * WEFT_SECOND)
        check_failed(file, line, condition);
    nanosleep(&(struct timespec){.tv_nsec = 100 * WEFT_US}, NULL);
}

bool thread_is_waiting(pid_t thread)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/self/task/%d/syscall", thread);
    FILE *file = fopen(text, "re");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtol(text, NULL, 10) == SYS_epoll_pwait;
}

void probe_hit(void *arg)
{
    static atomic_int hits;
    struct probe *probe = arg;
    bool holds = probe->holds; /* Otherwise the probe may be gone once its run is counted. */
    probe->thread = gettid();
    probe->order = ++hits;
    probe->runs++;
    AWAIT(!holds || !probe->holds);
}

static void run_probe(struct weft_task *task)
{
    probe_hit(WEFT_CONTAINER_OF(task, struct probe, task));
}

struct weft_task *probe_task(struct probe *probe, bool holds)
{
    probe->task.run = run_probe;
    probe->holds = holds;
    return &probe->task;
}

void pair_open(int pair[2])
{
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair));
}

void pair_open_udp(int pair[2])
{
    struct sockaddr_in names[2];
    for (int i = 0; i < 2; i++) {
        names[i] = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        struct sockaddr *name = (struct sockaddr *)&names[i];
        pair[i] = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        CHECK(pair[i] >= 0 && bind(pair[i], name, sizeof *names) == 0);
        CHECK(getsockname(pair[i], name, &(socklen_t){sizeof *names}) == 0);
    }
    for (int i = 0; i < 2; i++)
        CHECK(connect(pair[i], (struct sockaddr *)&names[1 - i], sizeof *names) == 0);
}

void pair_close(const int pair[2])
{
    CHECK(!close(pair[0]) && !close(pair[1]));
}

void send_byte(int fd)
{
    CHECK(write(fd, "", 1) == 1);
}

int in_child(void (*child)(void))
{
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (!pid) {
        child();
        _exit(0);
    }
    int status;
    CHECK(waitpid(pid, &status, 0) == pid);
    return status;
}
