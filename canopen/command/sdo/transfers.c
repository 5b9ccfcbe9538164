/*
 * The transfers of `weft sdo`, in rounds. In a round all nodes are served at once, within the
 * wire's budget, so those that are absent cost one timeout together. It is then shown in order of
 * node-ID.
 */
#include <signal.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../command.h"
#include "../progress.h"
#include "../session.h"
#include "../spool.h"
#include "job.h"

enum { MAX_ENTRIES = 256, HIGHEST_MEMBER = 254 };

/* One node's part of a round. It belongs to the bus's strand until the round is done. */
struct visit {
    struct round *round;
    struct weft_sdo *sdo;
    struct transfer *transfers;
    size_t count; /* Of those that have ended. */
};

struct round {
    const struct sdo_job *job;
    struct visit visits[WEFT_MAX_NODE_ID];
    atomic_size_t finished; /* Visits. */
    atomic_size_t done_bytes;
    atomic_size_t total_bytes;
    atomic_bool done;
};

static void finish(struct round *round)
{
    if (++round->finished == round->job->node_count)
        session_finish(&round->done);
}

static void keep(struct visit *visit)
{
    struct transfer *transfer = &visit->transfers[visit->count++];
    struct weft_error error;
    bool failed = weft_sdo_explain(visit->sdo, &transfer->request, &error) < 0;
    transfer->failure = failed ? need(weft_strdup(error.message)) : NULL;
}

static void on_progress(struct weft_sdo_request *request, size_t done, size_t total)
{
    struct round *round = ((struct visit *)request->arg)->round;
    round->total_bytes = total;
    round->done_bytes = done;
}

static void on_done(struct weft_sdo_request *request);

/* --type is that of a record's members, and not of its sub-index 0. */
static void submit(struct visit *visit, uint8_t sub)
{
    const struct sdo_job *job = visit->round->job;
    struct weft_sdo_request *request = &visit->transfers[visit->count].request;
    *request = job->request;
    request->sub = sub;
    request->on_done = on_done;
    request->on_progress = on_progress;
    request->arg = visit;
    if (job->whole && !sub)
        request->type = 0;
    const struct weft_entry *entry =
        job->client.dict ? weft_dict_find(job->client.dict, request->index, sub) : NULL;
    if (entry && !request->type)
        request->type = entry->type;
    int result = weft_sdo_submit(visit->sdo, request);
    if (result < 0) {
        request->status = result;
        keep(visit);
        finish(visit->round);
    }
}

static bool is_absent(const struct weft_sdo_request *request)
{
    return request->sub && request->status == -EREMOTEIO &&
           (request->abort == WEFT_ABORT_NO_SUB || request->abort == WEFT_ABORT_NO_OBJECT);
}

/*
 * The entry of a record that follows `last`, or 0. An EDS lists them. Otherwise sub-index 0 counts
 * them, in one byte that some nodes pad to four; a plain number of that size has no sub-index 1.
 */
static uint8_t next_sub(const struct visit *visit, const struct weft_sdo_request *last)
{
    const struct weft_sdo_request *first = &visit->transfers->request;
    const struct weft_dict *dict = visit->round->job->client.dict;
    if (first->status < 0 || last->status == -ETIMEDOUT || last->status == -ECANCELED)
        return 0;
    if (dict) {
        const struct weft_dict_object *object = weft_dict_find_object(dict, last->index);
        return visit->count < object->entry_count ? object->entries[visit->count].sub : 0;
    }
    bool counts = first->size == 1 || (first->size == 4 && !(last->sub == 1 && is_absent(last)));
    return counts && last->sub < *(const uint8_t *)first->data && last->sub < HIGHEST_MEMBER
               ? last->sub + 1
               : 0;
}

static void on_done(struct weft_sdo_request *request)
{
    struct visit *visit = request->arg;
    const struct sdo_job *job = visit->round->job;
    if (request->status == 0)
        on_progress(request, request->size, request->size);
    if (job->client.dict || !job->whole || !is_absent(request))
        keep(visit);
    uint8_t sub = job->whole ? next_sub(visit, request) : 0;
    if (sub)
        submit(visit, sub);
    else
        finish(visit->round);
}

static void show_progress(void *arg)
{
    const struct round *round = arg;
    size_t nodes = round->job->node_count;
    size_t done = nodes > 1 ? round->finished : round->done_bytes;
    size_t total = nodes > 1 ? nodes : round->total_bytes;
    if (total)
        progress(done, total, "%zu of %zu %s", done, total, nodes > 1 ? "nodes" : "bytes");
    else
        progress(done, total, "%zu bytes", done);
}

static enum session_event play(struct round *round)
{
    const struct sdo_job *job = round->job;
    round->finished = 0;
    round->done = false;
    for (size_t i = 0; i < job->node_count; i++)
        submit(&round->visits[i], job->request.sub);
    if (job->poll_ms || (job->node_count == 1 && !job->moves_file))
        return session_wait(&round->done, WEFT_NEVER);
    return session_wait_showing(&round->done, show_progress, round);
}

static void forget(struct visit *visit)
{
    for (size_t i = 0; i < visit->count; i++) {
        if (!visit->transfers[i].request.write)
            weft_free(visit->transfers[i].request.data);
        weft_free(visit->transfers[i].failure);
    }
    visit->count = 0;
}

static int show(struct round *round, int64_t time_ns)
{
    const struct sdo_job *job = round->job;
    int status = EXIT_DONE;
    for (size_t node = 0; node < job->node_count; node++) {
        struct visit *visit = &round->visits[node];
        for (size_t i = 0; i < visit->count; i++)
            if (show_transfer(job, job->nodes[node], &visit->transfers[i], time_ns))
                status = EXIT_FAILED;
        forget(visit);
    }
    fflush(stdout);
    return status;
}

static atomic_bool output_failed;

static void on_output_failed(void *arg)
{
    (void)arg;
    output_failed = true;
}

/* Rounds that were missed are not made up for, and none begins while the output is not read. */
static int poll_nodes(struct round *round, int64_t period_ns)
{
    const struct sdo_job *job = round->job;
    int64_t start_ns = weft_now_ns();
    int status = EXIT_DONE;
    enum session_event event = SESSION_DEADLINE;
    signal(SIGPIPE, SIG_DFL); /* As in `weft sdo read ... --poll 100 | head`. */
    for (uint64_t played = 0; event == SESSION_DEADLINE;) {
        int64_t time_ns = weft_now_ns() - start_ns;
        if (!spool_is_full(stdout)) {
            if ((event = play(round)) != SESSION_DONE)
                break;
            status = show(round, time_ns) ? EXIT_FAILED : status;
            if (++played == job->rounds || output_failed)
                return status;
        }
        event = session_wait(NULL, start_ns + (time_ns / period_ns + 1) * period_ns);
    }
    bool is_the_end = event == SESSION_INTERRUPTED && !job->rounds;
    return is_the_end ? status : session_fail(event);
}

static int open_visits(struct round *round)
{
    const struct sdo_job *job = round->job;
    struct weft_core *core;
    int status = job->gateway
                     ? session_add_gateway(job->gateway, job->network, &core)
                     : session_open_core((struct weft_bus_options){.address = job->bus}, &core);
    for (size_t i = 0; status == EXIT_DONE && i < job->node_count; i++) {
        struct visit *visit = &round->visits[i];
        struct weft_sdo_options options = job->client;
        struct weft_error error;
        options.node_id = job->nodes[i];
        options.gives_way = true;
        visit->round = round;
        visit->transfers =
            need(weft_alloc((job->whole ? MAX_ENTRIES : 1) * sizeof *visit->transfers));
        if (weft_sdo_open(core, &options, &visit->sdo, &error) < 0)
            status = fail(EXIT_FAILED, "%s", error.message);
    }
    return status;
}

/* A single round is shown once the bus is closed, so a slow reader is waited for, up to Ctrl+C. */
int run_transfers(const struct sdo_job *job)
{
    static struct round round;
    round.job = job;
    const int64_t period_ns = job->poll_ms * WEFT_MS;
    if (period_ns)
        spool_open(on_output_failed, NULL);
    int status = open_visits(&round);
    if (status == EXIT_DONE && period_ns) {
        status = poll_nodes(&round, period_ns);
    } else if (status == EXIT_DONE) {
        enum session_event event = play(&round);
        status = event == SESSION_DONE ? EXIT_DONE : session_fail(event);
    }
    for (size_t i = 0; i < job->node_count; i++)
        weft_sdo_close(round.visits[i].sdo);
    session_close();
    if (status == EXIT_DONE && !period_ns)
        status = show(&round, 0);
    for (size_t i = 0; i < job->node_count; i++) {
        forget(&round.visits[i]);
        weft_free(round.visits[i].transfers);
    }
    return period_ns ? spool_close(status) : status;
}
