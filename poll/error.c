#include <weft/error.h>

#include <stdarg.h>
#include <stdio.h>

static weft_log_fn *log_hook;
static void *log_arg;

/* Messages quote files and devices, whose control characters must not reach a terminal. */
WEFT_PRINTF(2, 0)
static void format_line(struct weft_error *line, const char *format, va_list args)
{
    vsnprintf(line->message, sizeof line->message, format, args);
    for (unsigned char *c = (unsigned char *)line->message; *c; c++) {
        if (c[0] == 0xC2 && c[1] >= 0x80 && c[1] <= 0x9F) /* A C1 control in UTF-8. */
            c[0] = c[1] = '?';
        if (*c < ' ' || *c == 0x7F)
            *c = '?';
    }
}

void weft_error_set(struct weft_error *error, const char *format, ...)
{
    if (!error)
        return;
    struct weft_error line; /* The old message may be one of the arguments. */
    va_list args;
    va_start(args, format);
    format_line(&line, format, args);
    va_end(args);
    *error = line;
}

void weft_set_log(weft_log_fn *hook, void *arg)
{
    log_hook = hook;
    log_arg = arg;
}

void weft_log(enum weft_log_level level, const char *format, ...)
{
    if (!log_hook)
        return;
    struct weft_error line;
    va_list args;
    va_start(args, format);
    format_line(&line, format, args);
    va_end(args);
    log_hook(log_arg, level, line.message);
}
