#include "progress.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "command.h"
#include "output.h"

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80, MAX_LINE = 256 };

static struct {
    pthread_mutex_t lock;
    int64_t next_ns; /* When it may be drawn again. */
    int width;       /* Of what is on the screen, or 0. */
    bool complete;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A line that wrapped could not be taken back, so it is cut, between two UTF-8 characters. */
static int fitting_length(const char *text)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int length = (int)strnlen(text, (size_t)(size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1);
    while (length && (text[length] & 0xC0) == 0x80)
        length--;
    return length;
}

static void erase(void)
{
    if (line.width)
        fprintf(stderr, "\r%*s\r", line.width, "");
    line.width = 0;
}

static void draw(size_t done, size_t total, const char *text)
{
    char whole[MAX_LINE];
    char *safe = safe_text(text);
    if (total && done <= total) {
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', (size_t)((uint64_t)done * BAR_WIDTH / total));
        snprintf(whole, sizeof whole, "[%-*s] %3u%%  %s", BAR_WIDTH, bar,
                 (unsigned)((uint64_t)done * 100 / total), safe);
    } else {
        snprintf(whole, sizeof whole, "%s", safe);
    }
    weft_free(safe);
    fflush(stdout);
    erase();
    line.width = fitting_length(whole);
    fprintf(stderr, "%.*s", line.width, whole);
    fflush(stderr);
}

void progress(size_t done, size_t total, const char *format, ...)
{
    pthread_mutex_lock(&line.lock);
    int64_t now_ns = weft_now_ns();
    bool complete = total && done == total;
    if (now_ns >= line.next_ns || (complete && !line.complete)) {
        line.next_ns = now_ns + PROGRESS_PERIOD_MS * WEFT_MS;
        line.complete = complete;
        char text[MAX_LINE];
        va_list args;
        va_start(args, format);
        vsnprintf(text, sizeof text, format, args);
        va_end(args);
        if (isatty(STDERR_FILENO))
            draw(done, total, text);
    }
    pthread_mutex_unlock(&line.lock);
}

void progress_clear(void)
{
    pthread_mutex_lock(&line.lock);
    erase();
    pthread_mutex_unlock(&line.lock);
}
