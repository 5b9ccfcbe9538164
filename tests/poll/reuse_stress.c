/*
 * Watches are removed and freed, and their descriptor numbers reused, while events are in flight,
 * the table grows, and a storm of wakes hits the threads that dispatch.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/poll.h>

#include "support/stage.h"

enum { MOST_THREADS = 16, PLACES = 32, ROUNDS = 100, MOST_CALLS = 8, HIGHEST_FD = 900 };

static struct weft_poll *poll;
static struct weft_waiter *waiters[MOST_THREADS];
static unsigned waiter_count;
static atomic_bool finished;
static atomic_int removals;
static sem_t fired;

struct subject {
    struct weft_watch watch;
    int fd;
    unsigned wanted;
    int calls;            /* Plain, because callbacks never overlap. */
    pthread_mutex_t lock; /* So that it is not armed again after its removal. */
    bool leaving;
};

static void on_event(struct weft_watch *watch, unsigned events)
{
    struct subject *subject = WEFT_CONTAINER_OF(watch, struct subject, watch);
    CHECK(events == subject->wanted);
    pthread_mutex_lock(&subject->lock);
    if (!subject->leaving && subject->calls < MOST_CALLS)
        CHECK(!weft_poll_watch(poll, subject->fd, subject->wanted, watch));
    pthread_mutex_unlock(&subject->lock);
    if (!subject->calls++)
        sem_post(&fired);
}

static void on_removed(struct weft_watch *watch)
{
    weft_free(WEFT_CONTAINER_OF(watch, struct subject, watch));
    removals++;
}

static struct subject *add(int source, int lowest_fd, int round)
{
    struct subject *subject = weft_alloc(sizeof *subject);
    CHECK(subject);
    subject->watch = (struct weft_watch){on_event, on_removed, round % 3 == 0};
    subject->fd = fcntl(source, F_DUPFD_CLOEXEC, lowest_fd);
    subject->wanted = round % 2 ? WEFT_IN : WEFT_OUT; /* A stale event has the wrong one. */
    pthread_mutex_init(&subject->lock, NULL);
    CHECK(!weft_poll_watch(poll, subject->fd, subject->wanted, &subject->watch));
    return subject;
}

static void drop(struct subject *subject)
{
    int fd = subject->fd;
    pthread_mutex_lock(&subject->lock);
    subject->leaving = true;
    pthread_mutex_unlock(&subject->lock);
    CHECK(!weft_poll_watch(poll, fd, 0, &subject->watch));
    close(fd);
}

static void *dispatch(void *waiter)
{
    while (!finished) {
        weft_waiter_attach(waiter);
        for (int i = 0; i < 100 && !finished; i++)
            CHECK(weft_waiter_wait(waiter, -1) >= 0);
        weft_waiter_detach(waiter);
    }
    return NULL;
}

static void wake_all(void)
{
    for (unsigned i = 0; i < waiter_count; i++)
        weft_waiter_wake(waiters[i]);
}

static void churn(void)
{
    int source = eventfd(1, EFD_CLOEXEC);
    struct subject *subjects[PLACES] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < PLACES; i++) {
            if (subjects[i])
                drop(subjects[i]);
            subjects[i] = add(source, i ? 0 : round * HIGHEST_FD / ROUNDS, round);
            wake_all();
        }
        for (int i = 0; i < PLACES; i++) /* No new watch has lost its first event. */
            CHECK(!sem_wait(&fired));
    }
    for (int i = 0; i < PLACES; i++)
        drop(subjects[i]);
    close(source);
}

static void stress(unsigned count)
{
    leaks_begin();
    CHECK(!weft_poll_open(NULL, &poll, NULL));
    waiter_count = count;
    finished = false;
    removals = 0;
    pthread_t threads[MOST_THREADS];
    for (unsigned i = 0; i < count; i++) {
        CHECK(!weft_waiter_open(poll, &waiters[i], NULL));
        CHECK(!pthread_create(&threads[i], NULL, dispatch, waiters[i]));
    }
    churn();
    finished = true;
    wake_all();
    for (unsigned i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        weft_waiter_close(waiters[i]);
    }
    CHECK(removals == PLACES * ROUNDS && weft_poll_armed(poll) == 0);
    weft_poll_close(poll);
    leaks_end();
}

int main(void)
{
    sem_init(&fired, 0, 0);
    stage_for_each_size(stress);
    return 0;
}
