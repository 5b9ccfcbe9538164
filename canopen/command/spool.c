#include "spool.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/error.h>

#include "command.h"

enum { MAX_QUEUED = 32 << 20 };

static struct spool {
    FILE *stream;
    int fd;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *text; /* What the writing thread has not taken yet. */
    size_t size;
    size_t capacity;
    atomic_size_t unwritten; /* With what it has taken. */
    int error;               /* The errno that ended the writing. */
    void (*on_closed)(void *arg);
    void *arg;
} out, err;

static ssize_t enqueue(void *arg, const char *text, size_t size)
{
    struct spool *spool = arg;
    pthread_mutex_lock(&spool->lock);
    if (!spool->error) {
        spool->text = need(weft_grow(spool->text, &spool->capacity, spool->size + size, 1));
        memcpy(spool->text + spool->size, text, size);
        spool->size += size;
        spool->unwritten += size;
    }
    pthread_mutex_unlock(&spool->lock);
    pthread_cond_broadcast(&spool->changed);
    return (ssize_t)size;
}

/* A pipe takes up to PIPE_BUF bytes whole, so a reader that is given up is left no half line. */
static int write_lines(struct spool *spool, const char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t most = size - at < PIPE_BUF ? size - at : PIPE_BUF;
        const char *last = memrchr(text + at, '\n', most);
        ssize_t count = write(spool->fd, text + at, last ? (size_t)(last + 1 - text) - at : most);
        if (count >= 0) {
            at += (size_t)count;
            spool->unwritten -= (size_t)count;
        } else if (errno == EAGAIN || errno == EINTR) {
            poll(&(struct pollfd){.fd = spool->fd, .events = POLLOUT}, 1, -1);
        } else {
            return errno;
        }
    }
    return 0;
}

static void *write_queue(void *arg)
{
    struct spool *spool = arg;
    pthread_mutex_lock(&spool->lock);
    while (!spool->error) {
        while (!spool->size)
            pthread_cond_wait(&spool->changed, &spool->lock);
        char *text = spool->text;
        size_t size = spool->size;
        spool->text = NULL;
        spool->size = spool->capacity = 0;
        pthread_mutex_unlock(&spool->lock);
        int error = write_lines(spool, text, size);
        weft_free(text);
        pthread_mutex_lock(&spool->lock);
        spool->error = error;
        pthread_cond_broadcast(&spool->changed);
    }
    if (spool->on_closed)
        spool->on_closed(spool->arg);
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

/*
 * A handler may have to wait until its thread's write() returns, as it does under ThreadSanitizer,
 * so these threads leave the user's signals to the others. SIGPIPE remains theirs.
 */
void start_thread(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
    static const int requests[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1};
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        sigaddset(&blocked, requests[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int cause = pthread_create(thread, NULL, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause) {
        dprintf(STDERR_FILENO, "weft: cannot start a thread: %s\n", strerror(cause));
        _exit(EXIT_FAILED);
    }
}

static FILE *start(struct spool *spool)
{
    pthread_t thread;
    pthread_mutex_init(&spool->lock, NULL);
    pthread_cond_init(&spool->changed, NULL);
    start_thread(&thread, write_queue, spool);
    pthread_detach(thread);
    return spool->stream = need(fopencookie(spool, "w", (cookie_io_functions_t){.write = enqueue}));
}

void spool_open(void (*on_closed)(void *arg), void *arg)
{
    /* Lines for one terminal or file share a queue, to keep their order. */
    struct stat first;
    struct stat second;
    bool is_one_file = !fstat(STDOUT_FILENO, &first) && !fstat(STDERR_FILENO, &second) &&
                       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    out = (struct spool){.fd = STDOUT_FILENO, .on_closed = on_closed, .arg = arg};
    err = (struct spool){.fd = STDERR_FILENO};
    stdout = start(&out);
    stderr = is_one_file ? stdout : start(&err);
}

bool spool_is_full(const FILE *stream)
{
    return (stream == out.stream ? &out : &err)->unwritten > MAX_QUEUED;
}

/* Waits as long as the reader takes something. Returns why the rest stays unwritten, or NULL. */
static const char *drain(struct spool *spool)
{
    fflush(spool->stream);
    pthread_mutex_lock(&spool->lock);
    spool->on_closed = NULL;
    for (size_t before = 0; spool->unwritten && spool->unwritten != before;) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_sec += SPOOL_PATIENCE_S;
        before = spool->unwritten;
        while (spool->unwritten && !spool->error &&
               !pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC, &until))
            continue;
    }
    const char *why = spool->error ? strerror(spool->error) : "it is not being read";
    pthread_mutex_unlock(&spool->lock);
    return spool->unwritten ? why : NULL;
}

int spool_close(int status)
{
    const char *why = drain(&out);
    if (why)
        status = fail(status ? status : EXIT_FAILED, "cannot write the output: %s", why);
    if (err.stream)
        drain(&err);
    return status;
}
