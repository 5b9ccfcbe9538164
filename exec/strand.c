/*
 * A strand is queued on the loop through a ticket, and has two, so that an urgent one can overtake
 * the ordinary one. A ticket is only an invitation: whoever sets HELD runs the tasks, and a ticket
 * that finds the strand held does nothing. That also lets a caller run it while the loop does not.
 */
#include "exec/strand.h"

#include <errno.h>

#include "exec/scheduler.h"

/* The state is the inbox, a list with the newest task first, and these flags in its low bits. */
enum {
    HELD = 1,
    TICKET = 2,        /* `ticket` is queued. */
    URGENT_TICKET = 4, /* `urgent_ticket` is queued. */
    FLAGS = 7,
    ADDRESS_SCALE = (FLAGS + 1) / _Alignof(struct weft_task), /* Makes room on 32-bit machines. */
};

enum { RUSH_ROUNDS = 2 }; /* The urgent task, and then what it has posted. */

struct weft_strand {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t state;
    struct weft_loop *loop;
    atomic_bool hurry; /* An urgent task has come since the holder last looked. */

    /* The holder's. */
    bool closed;
    unsigned char rush_rounds;
    struct weft_task *rush_until; /* The strand is urgent until this task has run. */
    struct weft_task *first;
    struct weft_task *last;

    struct weft_task ticket;
    struct weft_task urgent_ticket;
    struct weft_task farewell;
    atomic_uint references;
};

static struct weft_task *inbox_of(uint64_t state)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a tagged pointer */
    return (struct weft_task *)(uintptr_t)((state & ~(uint64_t)FLAGS) / ADDRESS_SCALE);
}

static void append(struct weft_strand *strand, struct weft_task *first, struct weft_task *last)
{
    if (strand->first)
        strand->last->next = first;
    else
        strand->first = first;
    strand->last = last;
}

static void append_inbox(struct weft_strand *strand, uint64_t state)
{
    struct weft_task *newest = inbox_of(state);
    if (newest)
        append(strand, weft__tasks_reverse(newest), newest);
}

static inline void collect(struct weft_strand *strand)
{
    if (inbox_of(atomic_load_explicit(&strand->state, memory_order_relaxed)))
        append_inbox(strand, atomic_fetch_and(&strand->state, FLAGS));
}

/* Hands in `ticket`, which may be 0, and takes the strand unless another thread has it. */
static bool hold(struct weft_strand *strand, uint64_t ticket)
{
    uint64_t state = atomic_load_explicit(&strand->state, memory_order_relaxed);
    uint64_t next;
    do {
        next = (state & HELD ? state : (state & FLAGS) | HELD) & ~ticket;
    } while (!atomic_compare_exchange_weak(&strand->state, &state, next));
    if (state & HELD)
        return false;
    append_inbox(strand, state);
    weft__here.strand = strand;
    return true;
}

static void release(struct weft_strand *strand)
{
    weft__here.strand = NULL;
    uint64_t state = atomic_load(&strand->state);
    uint64_t ticket;
    do {
        if (strand->closed && !strand->first && state == HELD) {
            weft_free(strand);
            return;
        }
        ticket = strand->rush_until || strand->hurry ? URGENT_TICKET : TICKET;
        if (!(strand->first || inbox_of(state)) || state & (ticket | URGENT_TICKET))
            ticket = 0;
    } while (!atomic_compare_exchange_weak(&strand->state, &state, (state ^ HELD) | ticket));
    if (ticket == TICKET)
        weft__loop_requeue(strand->loop, &strand->ticket, false);
    else if (ticket)
        weft__loop_requeue(strand->loop, &strand->urgent_ticket, true);
}

static void rush(struct weft_strand *strand, unsigned char rounds)
{
    collect(strand);
    strand->rush_rounds = rounds;
    strand->rush_until = rounds && strand->first ? strand->last : NULL;
}

static inline void run_first(struct weft_strand *strand)
{
    struct weft_task *task = strand->first;
    strand->first = task->next;
    bool ends_round = task == strand->rush_until;
    task->run(task);
    if (ends_round)
        rush(strand, strand->rush_rounds - 1);
}

static void take_turn(struct weft_strand *strand, uint64_t ticket)
{
    if (!hold(strand, ticket))
        return;
    if (strand->hurry && atomic_exchange(&strand->hurry, false))
        rush(strand, RUSH_ROUNDS);
    struct weft__thread *self = weft__here.thread;
    weft__slice_distrust(&self->slice);
    while (strand->first) {
        run_first(strand);
        if (!strand->first || strand->loop->phase != LOOP_RUNNING ||
            weft__slice_is_over(&self->slice))
            break;
        weft__count(&self->tasks, 1); /* The ticket was counted in the place of the first. */
    }
    release(strand);
}

static void on_ticket(struct weft_task *task)
{
    take_turn(WEFT_CONTAINER_OF(task, struct weft_strand, ticket), TICKET);
}

static void on_urgent_ticket(struct weft_task *task)
{
    take_turn(WEFT_CONTAINER_OF(task, struct weft_strand, urgent_ticket), URGENT_TICKET);
}

/*
 * Adds to the inbox and, if nobody is going to look there, sets `ticket` and returns true. It is
 * one step, because the task may run at once and close the strand.
 */
static bool send_task(struct weft_strand *strand, struct weft_task *task, uint64_t ticket)
{
    uint64_t state = atomic_load_explicit(&strand->state, memory_order_relaxed);
    uint64_t next;
    do {
        task->next = inbox_of(state);
        next = (uint64_t)(uintptr_t)task * ADDRESS_SCALE | (state & FLAGS ? state & FLAGS : ticket);
    } while (!atomic_compare_exchange_weak(&strand->state, &state, next));
    return !(state & FLAGS);
}

void weft_strand_post(struct weft_strand *strand, struct weft_task *task)
{
    if (weft__here.strand == strand) {
        collect(strand); /* What others posted earlier goes first. */
        task->next = NULL;
        append(strand, task, task);
    } else if (send_task(strand, task, TICKET)) {
        if (strand->loop->thread_count == 1) /* A post from that thread has nobody to wake. */
            weft__loop_requeue(strand->loop, &strand->ticket, false);
        else
            weft_loop_post(strand->loop, &strand->ticket);
    }
}

void weft__strand_hurry(struct weft_strand *strand, struct weft_task *task)
{
    if (task)
        send_task(strand, task, 0);
    strand->hurry = true;
    if (!(atomic_fetch_or(&strand->state, URGENT_TICKET) & URGENT_TICKET))
        weft__loop_requeue(strand->loop, &strand->urgent_ticket, true);
}

struct call {
    struct weft_task task;
    struct weft_loop *loop;
    int (*fn)(void *arg);
    void *arg;
    int result;
    bool done; /* Under the loop's lock. */
};

static void on_call(struct weft_task *task)
{
    struct call *call = WEFT_CONTAINER_OF(task, struct call, task);
    struct weft_loop *loop = call->loop;
    call->result = call->fn(call->arg);
    pthread_mutex_lock(&loop->lock);
    call->done = true;
    pthread_cond_broadcast(&loop->changed);
    pthread_mutex_unlock(&loop->lock);
}

/* Called with the loop's lock and the strand held. Runs the strand as far as the call. */
static void stand_in(struct weft_strand *strand, const struct call *call)
{
    struct weft_loop *loop = strand->loop;
    pthread_mutex_unlock(&loop->lock);
    while (!call->done)
        run_first(strand);
    release(strand);
    pthread_mutex_lock(&loop->lock);
    pthread_cond_broadcast(&loop->changed);
}

/* While the loop is served, the call runs there: a preempted caller must not stall the strand. */
int weft_strand_call(struct weft_strand *strand, int (*fn)(void *arg), void *arg)
{
    struct weft_loop *loop = strand->loop;
    if (weft__context_is_foreign(loop->context))
        return -ECHILD;
    if (weft__here.strand == strand)
        return fn(arg);
    if (weft_in_loop())
        return -EDEADLK;
    struct call call = {.task.run = on_call, .loop = loop, .fn = fn, .arg = arg};
    loop->context->users++;
    weft_strand_post(strand, &call.task);
    pthread_mutex_lock(&loop->lock);
    while (!call.done) {
        if (!loop->serving && hold(strand, 0))
            stand_in(strand, &call);
        else
            pthread_cond_wait(&loop->changed, &loop->lock);
    }
    pthread_mutex_unlock(&loop->lock);
    loop->context->users--;
    return call.result;
}

static void on_farewell(struct weft_task *task)
{
    WEFT_CONTAINER_OF(task, struct weft_strand, farewell)->closed = true;
}

int weft_strand_open(struct weft_loop *loop, struct weft_strand **out, struct weft_error *error)
{
    *out = NULL;
    struct weft_strand *strand = weft_alloc(sizeof *strand);
    if (!strand)
        return WEFT_NO_MEMORY(error);
    strand->loop = loop;
    strand->ticket.run = on_ticket;
    strand->urgent_ticket.run = on_urgent_ticket;
    strand->farewell.run = on_farewell;
    atomic_init(&strand->references, 1);
    *out = strand;
    return 0;
}

void weft_strand_retain(struct weft_strand *strand)
{
    strand->references++;
}

void weft_strand_close(struct weft_strand *strand)
{
    if (strand && --strand->references == 0)
        weft_strand_post(strand, &strand->farewell);
}

bool weft_strand_is_current(const struct weft_strand *strand)
{
    return weft__here.strand == strand;
}

struct weft_loop *weft_strand_loop(const struct weft_strand *strand)
{
    return strand->loop;
}
