#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/future.h>
#include <weft/worker.h>

#include "support/check.h"

static struct weft_worker *worker;
static struct weft_future *gate;
static struct weft_future *done;
static char trace[16];

static void begin(void)
{
    leaks_begin();
    CHECK(weft_worker_open(&worker, NULL) == 0);
    CHECK(weft_future_open(&gate, NULL) == 0);
    CHECK(weft_future_open(&done, NULL) == 0);
}

static void end(void)
{
    weft_worker_close(worker);
    weft_future_close(gate);
    weft_future_close(done);
    leaks_end();
}

TestSuite(worker, .init = begin);
TestSuite(fiber, .init = begin);

static void note(char letter)
{
    CHECK(weft_worker_is_current(worker));
    trace[strlen(trace)] = letter;
}

struct lettered_task {
    struct weft_task task;
    char letter;
};

static void note_task(struct weft_task *task)
{
    CHECK(!weft_in_fiber());
    note(WEFT_CONTAINER_OF(task, struct lettered_task, task)->letter);
}

static sem_t held;

static void block_on_gate(struct weft_task *task)
{
    (void)task;
    sem_post(&held);
    CHECK(weft_future_wait(gate, WEFT_NEVER, NULL) == 0);
}

/* Nothing that is posted from now on runs until the gate is opened, and then as one batch. */
static void hold_worker(void)
{
    static struct weft_task task = {.run = block_on_gate};
    sem_init(&held, 0, 0);
    weft_worker_post(worker, &task);
    CHECK(sem_wait(&held) == 0);
}

static void spawn(void (*fn)(void *arg), void *arg)
{
    CHECK(weft_fiber_spawn(worker, fn, arg, 0) == 0);
}

Test(worker, tasks_may_block_run_in_order_and_finish_before_it_closes)
{
    hold_worker();
    struct lettered_task tasks[3];
    for (int i = 0; i < 3; i++) {
        tasks[i] = (struct lettered_task){{.run = note_task}, "abc"[i]};
        weft_worker_post(worker, &tasks[i].task);
    }
    cr_assert_not(weft_worker_is_current(worker));
    weft_future_complete(gate, 0, NULL);
    end();
    cr_assert_str_eq(trace, "abc");
}

static void get_mask(void *mask)
{
    pthread_sigmask(SIG_SETMASK, NULL, mask);
}

Test(worker, its_thread_takes_faults_but_no_other_signals)
{
    sigset_t its;
    sigset_t ours;
    spawn(get_mask, &its);
    get_mask(&ours);
    end();
    cr_assert(sigismember(&its, SIGINT) && sigismember(&its, SIGTERM));
    cr_assert_not(sigismember(&its, SIGSEGV));
    cr_assert_not(sigismember(&ours, SIGINT));
}

static void report_thread_end(void *future)
{
    weft_future_complete(future, 0, NULL);
}

static void close_own_worker(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, done);
    weft_worker_close(worker);
    weft_fiber_sleep(0);
    note('a');
}

Test(worker, it_can_be_closed_from_its_own_fiber)
{
    pthread_key_t key;
    cr_assert_eq(pthread_key_create(&key, report_thread_end), 0);
    spawn(close_own_worker, &key);
    cr_assert_eq(weft_future_wait(done, WEFT_NEVER, NULL), 0);
    worker = NULL;
    end();
    cr_assert_str_eq(trace, "a");
}

static void await_done(void *expected)
{
    note('w');
    errno = EDOM;
    void *value = NULL;
    CHECK(weft_future_wait(done, weft_now_ns() + 1000 * WEFT_SECOND, &value) == -EIO);
    CHECK(value == expected && errno == EDOM);
    note('r');
}

static void complete_done(void *value)
{
    errno = ERANGE;
    weft_future_complete(done, -EIO, value);
    note('c');
}

Test(fiber, others_run_while_it_waits_and_it_keeps_its_errno)
{
    spawn(await_done, trace);
    spawn(await_done, trace);
    spawn(complete_done, trace);
    end();
    cr_assert_str_eq(trace, "wwcrr");
}

static void time_out_then_succeed(void *arg)
{
    (void)arg;
    int64_t deadline = weft_now_ns() + 2 * WEFT_MS;
    CHECK(weft_future_wait(gate, deadline, NULL) == -ETIME);
    CHECK(weft_now_ns() >= deadline);
    weft_future_complete(done, 0, NULL);
    CHECK(weft_future_wait(gate, WEFT_NEVER, NULL) == -ECANCELED);
    note('a');
}

Test(fiber, it_can_wait_again_after_a_timeout)
{
    spawn(time_out_then_succeed, NULL);
    cr_assert_eq(weft_future_wait(done, WEFT_NEVER, NULL), 0);
    weft_future_cancel(gate);
    end();
    cr_assert_str_eq(trace, "a");
}

static int64_t start_ns;

static void sleep_by_letter(void *arg)
{
    char letter = *(char *)arg;
    int64_t deadline = start_ns + (letter - 'a') * WEFT_MS;
    CHECK(weft_fiber_sleep(deadline) == 0 && weft_now_ns() >= deadline);
    note(letter);
}

Test(fiber, sleepers_wake_in_order_of_deadline_and_closing_waits_for_them)
{
    static char letters[] = "dbeac";
    hold_worker();
    for (char *letter = letters; *letter; letter++)
        spawn(sleep_by_letter, letter);
    start_ns = weft_now_ns();
    weft_future_complete(gate, 0, NULL);
    end();
    cr_assert_str_eq(trace, "abcde");
}

Test(fiber, only_a_fiber_can_sleep)
{
    cr_assert_not(weft_in_fiber());
    cr_assert_eq(weft_fiber_sleep(0), -EPERM);
    end();
}

/* The kernel refuses what would fault. */
static bool is_readable(char *address)
{
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1, &(struct iovec){address, 1}, 1,
                            0) == 1;
}

static void measure_stack(void *arg)
{
    enum { STEP = 4096, GUARD = 64 * 1024 };
    size_t *room = arg;
    char *top = __builtin_frame_address(0);
    while (is_readable(top - *room))
        *room += STEP;
    for (size_t below = 0; below < GUARD; below += STEP)
        CHECK(!is_readable(top - *room - below));
}

Test(fiber, its_stack_has_the_size_asked_for_and_a_guard_below)
{
    const size_t asked[] = {0, 1, 1000000};
    const size_t expected[] = {WEFT_FIBER_STACK, WEFT_FIBER_MIN_STACK, 1000000};
    size_t room[3] = {0};
    hold_worker(); /* So that the stacks are neighbours. */
    for (int i = 0; i < 3; i++)
        cr_assert_eq(weft_fiber_spawn(worker, measure_stack, &room[i], asked[i]), 0);
    weft_future_complete(gate, 0, NULL);
    end();
    for (int i = 0; i < 3; i++)
        cr_assert(room[i] > expected[i] - 4096 && room[i] <= expected[i] + 4096, "%zu", room[i]);
}

Test(fiber, a_stack_that_cannot_be_had_is_refused)
{
    cr_assert_eq(weft_fiber_spawn(worker, measure_stack, NULL, SIZE_MAX), -ENOMEM);
    cr_assert_eq(weft_fiber_spawn(worker, measure_stack, NULL, PTRDIFF_MAX), -ENOMEM);
    end();
}
