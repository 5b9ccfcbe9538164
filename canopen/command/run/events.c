#include "events.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../command.h"
#include "watch.h"

enum { MAX_WAITING = 200000 }; /* Several times what 64 full buses report as they boot. */

/* Lines wait this long for their like, but come at most once a second while events keep coming. */
#define GATHER_NS (100 * WEFT_MS)
#define PACE_NS WEFT_SECOND
#define KEY_POLL_NS (50 * WEFT_MS)

struct note {
    struct note *next;
    struct weft_event event;
    int64_t time_ns;
    char message[];
};

/* What waits for the writing thread. */
struct inbox {
    struct note *first;
    struct note *last;
    size_t count;
    size_t left_out;
    struct snapshot *snapshot;
    bool closing;
};

struct events {
    struct events_options options;
    pthread_t thread;
    pthread_mutex_t lock; /* Over the inbox. It is never held while writing. */
    pthread_cond_t changed;
    struct inbox inbox;
    struct folder *folder;
    int64_t flush_ns;
    int64_t flushed_ns;
};

void events_post(struct events *events, const struct weft_event *event)
{
    size_t size = strlen(event->message) + 1;
    struct note *note = malloc(sizeof *note + size);
    if (note) {
        *note = (struct note){.event = *event, .time_ns = weft_now_ns()};
        note->event.message = memcpy(note->message, event->message, size);
    }
    pthread_mutex_lock(&events->lock);
    struct inbox *inbox = &events->inbox;
    if (note && inbox->count < MAX_WAITING) {
        *(inbox->last ? &inbox->last->next : &inbox->first) = note;
        inbox->last = note;
        inbox->count++;
    } else {
        inbox->left_out++;
        free(note);
    }
    pthread_mutex_unlock(&events->lock);
    pthread_cond_signal(&events->changed);
}

void events_show(struct events *events, struct snapshot *snapshot)
{
    pthread_mutex_lock(&events->lock);
    free(events->inbox.snapshot);
    events->inbox.snapshot = snapshot;
    pthread_mutex_unlock(&events->lock);
    pthread_cond_signal(&events->changed);
}

static void on_log(void *arg, enum weft_log_level level, const char *message)
{
    if (level != WEFT_LOG_INFO)
        events_post(arg, &(struct weft_event){.kind = WEFT_EVENT_WARNING, .message = message});
}

static struct inbox take_inbox(struct events *events, int64_t until_ns)
{
    struct timespec until = {(time_t)(until_ns / WEFT_SECOND), (long)(until_ns % WEFT_SECOND)};
    pthread_mutex_lock(&events->lock);
    struct inbox *inbox = &events->inbox;
    while (!inbox->first && !inbox->snapshot && !inbox->closing && weft_now_ns() < until_ns)
        pthread_cond_timedwait(&events->changed, &events->lock, &until);
    struct inbox taken = *inbox;
    *inbox = (struct inbox){0};
    pthread_mutex_unlock(&events->lock);
    return taken;
}

static void write_line(void *arg, bool is_warning, double seconds, const char *text)
{
    const struct events *events = arg;
    if (events->options.watch)
        watch_add_line(events->options.watch, is_warning, seconds, text);
    else
        print_event_line(is_warning, seconds, text);
}

void print_event_line(bool is_warning, double seconds, const char *text)
{
    if (is_warning)
        warning("%s", text);
    else
        printf("%8.3f  %s\n", seconds, text);
}

static void write_event(struct events *events, const struct weft_event *event, int64_t time_ns)
{
    if (events->options.json)
        print_event_json(event);
    if (events->options.json && event->kind != WEFT_EVENT_WARNING)
        return;
    if (events->options.watch && event->kind == WEFT_EVENT_STATE &&
        (event->state == WEFT_BOOT_UP || event->state == WEFT_OPERATIONAL))
        return; /* The grid shows these, and its few lines are for what needs words. */
    if (folder_is_empty(events->folder)) {
        events->flush_ns = time_ns + GATHER_NS;
        if (events->flush_ns < events->flushed_ns + PACE_NS)
            events->flush_ns = events->flushed_ns + PACE_NS;
    }
    folder_add(events->folder, event, (double)(time_ns - events->options.service->start_ns) / 1e9);
}

static void write_inbox(struct events *events, const struct inbox *inbox)
{
    for (struct note *note = inbox->first, *next; note; note = next) {
        next = note->next;
        write_event(events, &note->event, note->time_ns);
        free(note);
    }
    if (inbox->left_out) {
        struct weft_error text;
        weft_error_set(&text, "%zu events are left out, because the output was not read in time",
                       inbox->left_out);
        write_event(events,
                    &(struct weft_event){.kind = WEFT_EVENT_WARNING, .message = text.message},
                    weft_now_ns());
    }
    if (inbox->closing || weft_now_ns() >= events->flush_ns) {
        folder_flush(events->folder, write_line, events);
        events->flushed_ns = weft_now_ns();
        events->flush_ns = WEFT_NEVER;
    }
}

static void *write_events(void *arg)
{
    struct events *events = arg;
    struct watch *watch = events->options.watch;
    for (struct inbox inbox = {0}; !inbox.closing;) {
        inbox = take_inbox(events, watch ? weft_now_ns() + KEY_POLL_NS : events->flush_ns);
        write_inbox(events, &inbox);
        if (watch ? !watch_update(watch, inbox.snapshot) : fflush(stdout) != 0 || ferror(stdout))
            service_stop(events->options.service);
    }
    return NULL;
}

static void free_events(struct events *events)
{
    pthread_cond_destroy(&events->changed);
    folder_close(events->folder);
    free(events);
}

struct events *events_open(const struct events_options *options)
{
    struct events *events = need(malloc(sizeof *events));
    *events = (struct events){
        .options = *options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .folder = folder_open(options->config),
        .flush_ns = WEFT_NEVER,
    };
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&events->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    int cause = pthread_create(&events->thread, NULL, write_events, events);
    if (cause) {
        fail(EXIT_FAILED, "cannot start a thread: %s", strerror(cause));
        free_events(events);
        return NULL;
    }
    weft_set_log(on_log, events);
    return events;
}

void events_close(struct events *events)
{
    if (!events)
        return;
    weft_set_log(NULL, NULL);
    pthread_mutex_lock(&events->lock);
    events->inbox.closing = true;
    pthread_mutex_unlock(&events->lock);
    pthread_cond_signal(&events->changed);
    pthread_join(events->thread, NULL);
    free_events(events);
}
