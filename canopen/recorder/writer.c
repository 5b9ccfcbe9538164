#include "canopen/recorder/writer.h"

#include <string.h>

enum { MAX_UNWRITTEN = 3 };

struct job {
    struct weft_task task;
    struct writer *writer;
    struct recording recording;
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

static void report_stored(const struct writer *writer, const struct recording *recording,
                          const char *name)
{
    bool has_gap = false;
    for (const struct clip *clip = recording->clips; clip; clip = clip->next)
        has_gap |= clip->excerpt.has_gap;
    if (has_gap)
        warn(writer, recording, "lacks frames", "there were more than the recorder could hold");
    if (recording->end - recording->first < recording->count)
        warn(writer, recording, "is shortened", "it would take over a quarter of the size limit");
    char path[sizeof writer->folder.path + FILE_NAME_SIZE];
    snprintf(path, sizeof path, "%s/%s", writer->folder.path, name);
    report(writer, (struct weft_event){WEFT_EVENT_RECORDED, .message = path});
}

static void write_job(struct weft_task *task)
{
    struct job *job = WEFT_CONTAINER_OF(task, struct job, task);
    struct writer *writer = job->writer;
    weft__take_ordinary_priority();
    char name[FILE_NAME_SIZE];
    int status =
        weft__recording_arrange(&job->recording, writer->folder.max_bytes / MIN_FILES_IN_FOLDER);
    if (status == 0)
        status = weft__folder_store(&writer->folder, &job->recording, name);
    writer->unwritten--;
    if (status == 0)
        report_stored(writer, &job->recording, name);
    else
        warn(writer, &job->recording, "is lost", strerror(-status));
    weft__recording_release(&job->recording);
    weft_free(job);
}

void weft__writer_submit(struct writer *writer, struct recording *recording)
{
    bool keeps_up = writer->unwritten < MAX_UNWRITTEN;
    struct job *job = keeps_up && recording->clips ? weft_alloc(sizeof *job) : NULL;
    if (!job) {
        warn(writer, recording, "is lost",
             keeps_up ? strerror(ENOMEM) : "the disk has not taken the earlier ones yet");
        weft__recording_release(recording);
        return;
    }
    *job = (struct job){{.run = write_job}, writer, *recording};
    writer->unwritten++;
    weft_worker_post(writer->worker, &job->task);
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
