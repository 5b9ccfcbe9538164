/* Errors in words, and the log. */
#ifndef WEFT_ERROR_H
#define WEFT_ERROR_H

#include <errno.h>

#include <weft/api.h>

WEFT_BEGIN_DECLS

/* One line that names the cause and what to do. Every function accepts NULL in its place. */
struct weft_error {
    char message[512];
};

/* Writes the message, if `error` is not NULL. Any thread. */
WEFT_API void weft_error_set(struct weft_error *error, const char *format, ...) WEFT_PRINTF(2, 3);

/* Sets the message and yields `code`, as in `return WEFT_FAIL(error, -EINVAL, "...")`. */
#define WEFT_FAIL(error, code, ...) (weft_error_set(error, __VA_ARGS__), (code))
#define WEFT_NO_MEMORY(error) WEFT_FAIL(error, -ENOMEM, "out of memory")

enum weft_log_level { WEFT_LOG_ERROR, WEFT_LOG_WARNING, WEFT_LOG_INFO };

/* Called from any thread, also from several at once. */
typedef void weft_log_fn(void *arg, enum weft_log_level level, const char *message);

/* Sends the log to `hook`; without one it is discarded. Call it before opening anything. */
WEFT_API void weft_set_log(weft_log_fn *hook, void *arg);

/* Any thread. */
WEFT_API void weft_log(enum weft_log_level level, const char *format, ...) WEFT_PRINTF(2, 3);

WEFT_END_DECLS

#endif
