#include "canopen/recorder/writer.h"

#include <string.h>

/* Drafts leave room in the queue for whole recordings. */
enum { MAX_UNWRITTEN = 4, MAX_UNWRITTEN_FOR_DRAFT = 2 };

struct job {
    struct weft_task task;
    struct writer *writer;
    struct recording recording;
    bool is_draft;
};

static void report(const struct writer *writer, struct weft_event event)
{
    event.time_ns = weft_now_ns();
    if (writer->on_event)
        writer->on_event(writer->arg, &event);
    else
        weft_log(event.kind == WEFT_EVENT_WARNING ? WEFT_LOG_WARNING : WEFT_LOG_INFO, "%s",
                 event.message);
}

static void warn(const struct writer *writer, const struct recording *recording, const char *what,
                 const char *why)
{
    struct weft_error text;
    weft_error_set(&text, "the recording of %s in %s %s: %s", recording->cause, writer->folder.path,
                   what, why);
    report(writer, (struct weft_event){WEFT_EVENT_WARNING, .code = WEFT_CODE_NOT_RECORDED,
                                       .message = text.message});
}

/* Tells what has become of a whole recording. If it could not be stored, its draft may stand. */
static void report_outcome(const struct writer *writer, const struct recording *recording,
                           int status)
{
    bool has_gap = false;
    for (const struct clip *clip = recording->clips; clip; clip = clip->next)
        has_gap |= clip->has_fault && clip->excerpt.has_gap;
    if (status < 0)
        warn(writer, recording, *writer->name ? "lacks its end" : "is lost", strerror(-status));
    if (!*writer->name)
        return;
    if (has_gap)
        warn(writer, recording, "lacks frames", "there were more than the recorder could hold");
    if (recording->is_shortened)
        warn(writer, recording, "is shortened", "it would take over a quarter of the size limit");
    char path[sizeof writer->folder.path + FILE_NAME_SIZE];
    snprintf(path, sizeof path, "%s/%s", writer->folder.path, writer->name);
    report(writer, (struct weft_event){WEFT_EVENT_RECORDED, .message = path});
}

static void write_job(struct weft_task *task)
{
    struct job *job = WEFT_CONTAINER_OF(task, struct job, task);
    struct writer *writer = job->writer;
    weft__take_ordinary_priority();
    if (writer->fault_ns != job->recording.fault_ns)
        *writer->name = '\0';
    writer->fault_ns = job->recording.fault_ns;
    int status = weft__recording_arrange(&job->recording, weft__most_file_bytes(writer));
    if (status == 0)
        status = weft__folder_store(&writer->folder, &job->recording, writer->name);
    writer->unwritten--;
    if (!job->is_draft)
        report_outcome(writer, &job->recording, status);
    weft__recording_release(&job->recording);
    weft_free(job);
}

/* Takes over the recording's memory, or returns false for lack of its own. */
static bool post(struct writer *writer, const struct recording *recording, bool is_draft)
{
    struct job *job = weft_alloc(sizeof *job);
    if (!job)
        return false;
    *job = (struct job){{.run = write_job}, writer, *recording, is_draft};
    writer->unwritten++;
    weft_worker_post(writer->worker, &job->task);
    return true;
}

void weft__writer_submit(struct writer *writer, struct recording *recording)
{
    bool keeps_up = writer->unwritten < MAX_UNWRITTEN;
    if (keeps_up && recording->clips && post(writer, recording, false))
        return;
    warn(writer, recording, "is lost",
         keeps_up ? strerror(ENOMEM) : "the disk has not taken the earlier ones yet");
    weft__recording_release(recording);
}

bool weft__writer_draft(struct writer *writer, const struct recording *recording)
{
    struct recording copy;
    if (writer->unwritten >= MAX_UNWRITTEN_FOR_DRAFT || weft__recording_copy(recording, &copy) < 0)
        return false;
    if (post(writer, &copy, true))
        return true;
    weft__recording_release(&copy);
    return false;
}

int weft__writer_open(struct writer *writer, const struct weft_recorder_options *options,
                      struct weft_error *error)
{
    writer->on_event = options->on_event;
    writer->arg = options->arg;
    int status = weft__folder_init(&writer->folder, options->folder, options->max_bytes, error);
    return status < 0 ? status : weft_worker_open(&writer->worker, error);
}

void weft__writer_close(struct writer *writer)
{
    weft_worker_close(writer->worker);
}
