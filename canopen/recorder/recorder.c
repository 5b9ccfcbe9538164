/*
 * A fault only marks its bus, under a lock that nobody holds for long. The collector, a thread that
 * never touches the disk, then copies the histories of the marked buses and a share of the others',
 * the bystanders'. It hands the writer a draft at once, and the whole when the time is up.
 */
#include "canopen/recorder/recorder.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "canopen/recorder/faults.h"
#include "canopen/recorder/writer.h"
#include "poll/thread.h"

enum { DEFAULT_BEFORE_MS = 10000, DEFAULT_AFTER_MS = 2000, DEFAULT_MAX_BYTES = 256 << 20 };

#define COLLECT_EVERY_NS (250 * WEFT_MS)
/* A storm of faults has its recording drafted no more often than this. */
#define DRAFT_EVERY_NS WEFT_SECOND
/* A history holds this much more than `before_ms`, so the collector may be this late. */
#define MARGIN_NS WEFT_SECOND

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* One bus. Only the collector takes tracks off the list, so it may walk it without the lock. */
struct track {
    struct history history;
    struct weft_recorder *recorder;
    struct track *next;
    char *name;
    char label[LABEL_SIZE];

    /* Under the lock. */
    struct recent_faults recent;
    int64_t fault_ns; /* Of its first fault in the current recording, or WEFT_NEVER. */
    bool has_left;

    /* The collector's own. */
    int64_t seen_fault_ns; /* `fault_ns`, as it was when the round began. */
    struct clip *clip;
};

/* The recording that is under way, as far as faults decide it. */
struct incident {
    bool is_open;
    int64_t fault_ns;
    int64_t end_ns;
    unsigned faults;
    char cause[CAUSE_SIZE];
};

struct weft_recorder {
    int64_t before_ns;
    int64_t after_ns;
    pid_t process;
    struct writer writer;
    struct weft_worker *collector;
    struct weft_task collecting;

    pthread_mutex_t lock; /* Over the rest. */
    pthread_cond_t changed;
    struct track *tracks;
    unsigned joined;
    struct incident incident;
    bool has_news;
    bool closing;
};

static bool is_foreign(const struct weft_recorder *recorder)
{
    return getpid() != recorder->process;
}

static void tell_collector(struct weft_recorder *recorder)
{
    recorder->has_news = true;
    pthread_cond_signal(&recorder->changed);
}

static void make_plain(char *text)
{
    while (*(text += strspn(text, PLAIN_CHARACTERS)))
        *text = '-';
}

/* Faults */

/* Begins a recording or prolongs the current one. Under the lock. */
static void include(struct track *track, const char *subject, const char *cause)
{
    struct weft_recorder *recorder = track->recorder;
    struct incident *incident = &recorder->incident;
    int64_t now_ns = weft_now_ns();
    if (!incident->is_open) {
        *incident = (struct incident){.is_open = true, .fault_ns = now_ns};
        snprintf(incident->cause, sizeof incident->cause, "%.30s%s%.48s", subject ? subject : "",
                 subject ? "-" : "", cause);
        make_plain(incident->cause);
    }
    if (now_ns - incident->fault_ns < PROLONG_WITHIN_NS)
        incident->end_ns = now_ns + recorder->after_ns;
    incident->faults++;
    if (track->fault_ns == WEFT_NEVER) {
        track->fault_ns = now_ns;
        tell_collector(recorder);
    }
}

static bool matches(const struct track *track, const char *name)
{
    return !track->has_left && (!name || strcmp(track->name, name) == 0);
}

int weft_recorder_trigger(struct weft_recorder *recorder, const char *bus, const char *cause)
{
    if (is_foreign(recorder))
        return -ECHILD;
    int status = -ENOENT;
    pthread_mutex_lock(&recorder->lock);
    for (struct track *track = recorder->tracks; track; track = track->next) {
        if (matches(track, bus)) {
            include(track, bus, cause && *cause ? cause : "call");
            status = 0;
        }
    }
    pthread_mutex_unlock(&recorder->lock);
    return status;
}

void weft_recorder_note(struct weft_recorder *recorder, const struct weft_event *event)
{
    char fault[FAULT_NAME_SIZE];
    if (!weft__name_fault(event, fault) || is_foreign(recorder))
        return;
    pthread_mutex_lock(&recorder->lock);
    for (struct track *track = recorder->tracks; track; track = track->next) {
        /* A link that has not come up yet leaves nothing to record. */
        bool is_awaited = event->kind == WEFT_EVENT_BUS && track->history.written == 0;
        if (matches(track, event->bus) && !is_awaited && weft__fault_counts(&track->recent, event))
            include(track, track->name, fault);
    }
    pthread_mutex_unlock(&recorder->lock);
}

/* Buses */

static bool fits_label(const char *text)
{
    return *text && strlen(text) < LABEL_SIZE && !text[strspn(text, PLAIN_CHARACTERS)];
}

/* `weft dump --network` knows a bus by its name or its interface, so either makes a good label. */
static void choose_label(struct track *track, const struct weft_can_address *address,
                         unsigned number)
{
    if (fits_label(track->name))
        snprintf(track->label, LABEL_SIZE, "%.15s", track->name);
    else if (address->scheme == WEFT_CAN_SOCKETCAN && fits_label(address->bus))
        snprintf(track->label, LABEL_SIZE, "%.15s", address->bus);
    else
        snprintf(track->label, LABEL_SIZE, "%.10s.%u", track->name, number % 10000);
    make_plain(track->label);
}

static void free_track(struct track *track)
{
    weft__history_release(&track->history);
    weft_free(track->name);
    weft_free(track);
}

struct history *weft__recorder_join(struct weft_recorder *recorder, const char *name,
                                    const char *address)
{
    struct track *track = weft_alloc(sizeof *track);
    if (!track)
        return NULL;
    /* A socketcand server gives times too, but on a clock that need not agree with this one. */
    struct weft_can_address parts = weft_can_address(address);
    bool stamped = parts.scheme == WEFT_CAN_SOCKETCAN || parts.scheme == WEFT_CAN_FD;
    track->recorder = recorder;
    track->fault_ns = WEFT_NEVER;
    track->name = weft_strdup(name ? name : parts.bus);
    if (!track->name ||
        !weft__history_init(&track->history, recorder->before_ns + MARGIN_NS, stamped)) {
        free_track(track);
        return NULL;
    }
    pthread_mutex_lock(&recorder->lock);
    choose_label(track, &parts, ++recorder->joined);
    track->next = recorder->tracks;
    recorder->tracks = track;
    pthread_mutex_unlock(&recorder->lock);
    return &track->history;
}

void weft__recorder_leave(struct history *history)
{
    if (!history)
        return;
    struct track *track = WEFT_CONTAINER_OF(history, struct track, history);
    struct weft_recorder *recorder = track->recorder;
    if (is_foreign(recorder))
        return;
    pthread_mutex_lock(&recorder->lock);
    track->has_left = true;
    tell_collector(recorder);
    pthread_mutex_unlock(&recorder->lock);
}

/* The collector */

/* What the collector does between two waits. */
struct round {
    struct incident incident;
    bool ends_incident;
    bool is_last;
    struct track *tracks;
    struct track *unneeded; /* Off the list, to be freed after this round. */
    size_t track_count;     /* Of both kinds. */
};

static struct round await_round(struct weft_recorder *recorder, int64_t due_ns)
{
    struct timespec due = weft__timespec(due_ns);
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->has_news && weft_now_ns() < due_ns)
        pthread_cond_clockwait(&recorder->changed, &recorder->lock, CLOCK_MONOTONIC, &due);
    struct round round = {recorder->incident, .is_last = recorder->closing};
    round.ends_incident =
        round.incident.is_open && (round.is_last || weft_now_ns() >= round.incident.end_ns);
    recorder->incident.is_open &= !round.ends_incident;
    recorder->has_news = round.ends_incident; /* Another round frees the tracks that have left. */
    for (struct track **link = &recorder->tracks, *track; (track = *link);) {
        round.track_count++;
        track->seen_fault_ns = track->fault_ns;
        if (track->has_left && track->fault_ns == WEFT_NEVER) {
            *link = track->next;
            track->next = round.unneeded;
            round.unneeded = track;
            continue;
        }
        if (round.ends_incident)
            track->fault_ns = WEFT_NEVER;
        link = &track->next;
    }
    round.tracks = recorder->tracks;
    pthread_mutex_unlock(&recorder->lock);
    return round;
}

static void copy_tracks(struct track *tracks, const struct round *round,
                        struct recording *recording)
{
    for (struct track *track = tracks; track; track = track->next) {
        const struct weft_recorder *recorder = track->recorder;
        if (!track->clip)
            track->clip = weft__recording_add_clip(recording, track->label,
                                                   recording->fault_ns - recorder->before_ns);
        if (track->clip && track->seen_fault_ns != WEFT_NEVER)
            weft__clip_give_fault(track->clip, recording,
                                  track->seen_fault_ns - recorder->before_ns);
        if (track->clip)
            weft__clip_extend(track->clip, recording, &track->history, round->track_count,
                              weft__most_file_bytes(&recorder->writer));
        if (round->ends_incident)
            track->clip = NULL;
    }
}

/* What the collector has of the recording that is under way. */
struct collection {
    struct recording recording;
    unsigned drafted_faults;
    int64_t next_draft_ns;
};

static void collect_round(struct writer *writer, const struct round *round,
                          struct collection *so_far)
{
    struct recording *recording = &so_far->recording;
    recording->fault_ns = round->incident.fault_ns;
    memcpy(recording->cause, round->incident.cause, CAUSE_SIZE);
    copy_tracks(round->tracks, round, recording);
    copy_tracks(round->unneeded, round, recording);
    if (round->ends_incident) {
        weft__writer_submit(writer, recording);
        *so_far = (struct collection){0};
    } else if (round->incident.faults != so_far->drafted_faults &&
               weft_now_ns() >= so_far->next_draft_ns && weft__writer_draft(writer, recording)) {
        so_far->drafted_faults = round->incident.faults;
        so_far->next_draft_ns = weft_now_ns() + DRAFT_EVERY_NS;
    }
}

static void collect(struct weft_task *task)
{
    struct weft_recorder *recorder = WEFT_CONTAINER_OF(task, struct weft_recorder, collecting);
    weft__take_ordinary_priority();
    struct collection so_far = {0};
    int64_t due_ns = WEFT_NEVER;
    for (bool goes_on = true; goes_on;) {
        struct round round = await_round(recorder, due_ns);
        if (round.incident.is_open)
            collect_round(&recorder->writer, &round, &so_far);
        for (struct track *track; (track = round.unneeded);) {
            round.unneeded = track->next;
            free_track(track);
        }
        due_ns = round.incident.is_open ? weft_now_ns() + COLLECT_EVERY_NS : WEFT_NEVER;
        if (round.incident.is_open && round.incident.end_ns < due_ns)
            due_ns = round.incident.end_ns;
        goes_on = !round.is_last || round.ends_incident;
    }
}

/* The recorder */

static int check_options(const struct weft_recorder_options *options, struct weft_error *error)
{
    if (!options || !options->folder || !*options->folder)
        return WEFT_FAIL(error, -EINVAL, "a recorder needs a folder");
    if (options->before_ms > WEFT_RECORDER_MAX_MS || options->after_ms > WEFT_RECORDER_MAX_MS)
        return WEFT_FAIL(error, -EINVAL, "a recording has at most %d s before and after a fault",
                         WEFT_RECORDER_MAX_MS / 1000);
    if (options->max_bytes > 0 && options->max_bytes < WEFT_RECORDER_MIN_BYTES)
        return WEFT_FAIL(error, -EINVAL, "the limit for recordings must be at least %d bytes",
                         WEFT_RECORDER_MIN_BYTES);
    return 0;
}

int weft_recorder_open(const struct weft_recorder_options *options, struct weft_recorder **recorder,
                       struct weft_error *error)
{
    *recorder = NULL;
    int status = check_options(options, error);
    if (status < 0)
        return status;
    struct weft_recorder *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    struct weft_recorder_options filled = *options;
    filled.max_bytes = options->max_bytes ? options->max_bytes : DEFAULT_MAX_BYTES;
    made->before_ns = (options->before_ms ? options->before_ms : DEFAULT_BEFORE_MS) * WEFT_MS;
    made->after_ns = (options->after_ms ? options->after_ms : DEFAULT_AFTER_MS) * WEFT_MS;
    made->process = getpid();
    made->collecting.run = collect;
    weft__init_inheriting(&made->lock);
    pthread_cond_init(&made->changed, NULL);
    status = weft__writer_open(&made->writer, &filled, error);
    if (status == 0)
        status = weft_worker_open(&made->collector, error);
    if (status < 0) {
        weft_recorder_close(made);
        return status;
    }
    weft_worker_post(made->collector, &made->collecting);
    *recorder = made;
    return 0;
}

void weft_recorder_close(struct weft_recorder *recorder)
{
    if (!recorder || is_foreign(recorder))
        return;
    pthread_mutex_lock(&recorder->lock);
    recorder->closing = true;
    tell_collector(recorder);
    pthread_mutex_unlock(&recorder->lock);
    weft_worker_close(recorder->collector);
    weft__writer_close(&recorder->writer);
    pthread_cond_destroy(&recorder->changed);
    pthread_mutex_destroy(&recorder->lock);
    weft_free(recorder);
}
