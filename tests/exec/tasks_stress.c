/*
 * Ten million tasks for each number of threads. The counts that they keep are plain variables, so a
 * task that runs twice at once, or a strand that lets two in, is also a race for the sanitizer.
 */
#include <pthread.h>

#include <weft/alloc.h>

#include "support/stage.h"

enum {
    JOBS = 5000, /* More than a ring holds. */
    RUNS = 2000,
    STRANDS = 8,
    OUTSIDERS = 2,
    LETTERS = 10000,
    BURST = 100,
    RESTARTS = 20,
};

static struct lane {
    struct weft_strand *strand;
    unsigned long runs;
    int next_letter[OUTSIDERS];
} lanes[STRANDS];

static struct job {
    struct weft_task task;
    struct lane *lane;
    int runs;
    unsigned long lane_runs;
} jobs[JOBS];

static atomic_int jobs_done;

/* A job moves between the loop and the strands, and stays on each for a while. */
static void run_job(struct weft_task *task)
{
    struct job *job = WEFT_CONTAINER_OF(task, struct job, task);
    if (job->lane) {
        CHECK(weft_strand_is_current(job->lane->strand));
        job->lane->runs++;
        job->lane_runs++;
    }
    if (++job->runs == RUNS) {
        jobs_done++;
        return;
    }
    size_t place = (size_t)(job - jobs + job->runs / 4) % (2 * STRANDS);
    job->lane = place < STRANDS ? &lanes[place] : NULL;
    if (job->lane)
        weft_strand_post(job->lane->strand, task);
    else
        weft_loop_post(stage.loop, task);
}

struct letter {
    struct weft_task task;
    int sender;
    int number;
};

static struct lane *lane_of_letter(int number)
{
    return &lanes[number / BURST % STRANDS];
}

static void read_letter(struct weft_task *task)
{
    struct letter *letter = WEFT_CONTAINER_OF(task, struct letter, task);
    int *next = &lane_of_letter(letter->number)->next_letter[letter->sender];
    CHECK(*next % BURST == letter->number % BURST && *next <= letter->number);
    *next = letter->number + 1;
    weft_free(letter);
}

static int expect_read(void *arg)
{
    const struct letter *last = arg;
    return lane_of_letter(last->number)->next_letter[last->sender] == last->number + 1;
}

/* Strands keep each sender's order, and a call comes after it, while the loop stops and starts. */
static void *send_letters(void *arg)
{
    for (struct letter draft = {.task.run = read_letter, .sender = *(int *)arg};
         draft.number < LETTERS; draft.number++) {
        struct letter *letter = weft_alloc(sizeof *letter);
        CHECK(letter);
        *letter = draft;
        struct weft_strand *strand = lane_of_letter(draft.number)->strand;
        weft_strand_post(strand, &letter->task);
        if (draft.number % (25 * BURST) == BURST - 1)
            CHECK(weft_strand_call(strand, expect_read, &draft) == 1);
    }
    return NULL;
}

static void expect_exact_counts(void)
{
    unsigned long balance = 0;
    for (int i = 0; i < JOBS; i++) {
        CHECK(jobs[i].runs == RUNS);
        balance += jobs[i].lane_runs;
    }
    for (int i = 0; i < STRANDS; i++)
        balance -= lanes[i].runs;
    CHECK(balance == 0);
    for (int sender = 0; sender < OUTSIDERS; sender++)
        CHECK(lane_of_letter(LETTERS - 1)->next_letter[sender] == LETTERS);
}

static void run_many_tasks(unsigned threads)
{
    stage_start(threads);
    jobs_done = 0;
    for (int i = 0; i < STRANDS; i++) {
        lanes[i] = (struct lane){0};
        CHECK(!weft_strand_open(stage.loop, &lanes[i].strand, NULL));
    }
    for (int i = 0; i < JOBS; i++) {
        jobs[i] = (struct job){.task.run = run_job};
        weft_loop_post(stage.loop, &jobs[i].task);
    }
    pthread_t outsiders[OUTSIDERS];
    int senders[OUTSIDERS] = {0, 1};
    for (int i = 0; i < OUTSIDERS; i++)
        CHECK(!pthread_create(&outsiders[i], NULL, send_letters, &senders[i]));
    for (int i = 0; i < RESTARTS; i++) {
        uint64_t tasks = stage_stats().tasks;
        AWAIT(stage_stats().tasks > tasks + JOBS || jobs_done == JOBS);
        weft_loop_stop(stage.loop);
        CHECK(!weft_loop_start(stage.loop, NULL));
    }
    for (int i = 0; i < OUTSIDERS; i++)
        pthread_join(outsiders[i], NULL);
    while (jobs_done < JOBS) {
        uint64_t tasks = stage_stats().tasks;
        AWAIT(stage_stats().tasks > tasks || jobs_done == JOBS);
    }
    for (int i = 0; i < STRANDS; i++)
        weft_strand_close(lanes[i].strand);
    stage_close();
    expect_exact_counts();
}

static int close_strand_and_stop(void *arg)
{
    (void)arg;
    weft_strand_close(stage.strand);
    stage.strand = NULL;
    weft_loop_stop(stage.loop);
    return 0;
}

static void run_the_end(struct weft_task *task)
{
    close_strand_and_stop(task);
}

static void *post_the_end(void *arg)
{
    static struct weft_task task = {.run = run_the_end};
    weft_strand_post(stage.strand, &task);
    return arg;
}

static void *call_the_end(void *arg)
{
    CHECK(!weft_strand_call(stage.strand, close_strand_and_stop, NULL));
    return arg;
}

static void *run_loop(void *arg)
{
    CHECK(!weft_loop_run(stage.loop, NULL));
    return arg;
}

/* The strand and the loop are freed while the calls that led to it may not have returned. */
static void close_behind_other_threads(unsigned threads)
{
    for (int i = 0; i < 40; i++) {
        stage_open((struct weft_loop_options){.threads = threads});
        pthread_t runner;
        pthread_t ender;
        CHECK(!pthread_create(&runner, NULL, run_loop, NULL));
        AWAIT(weft_loop_is_running(stage.loop));
        CHECK(!pthread_create(&ender, NULL, i % 2 ? post_the_end : call_the_end, NULL));
        CHECK(!weft_loop_join(stage.loop));
        stage_close();
        pthread_join(ender, NULL);
        pthread_join(runner, NULL);
    }
}

int main(void)
{
    stage_for_each_size(run_many_tasks);
    stage_for_each_size(close_behind_other_threads);
    return 0;
}
