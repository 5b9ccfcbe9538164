/*
 * One line on stderr that shows how far a command has come. It appears only on a terminal, and
 * messages and print_json() take it away before they print. Any thread.
 */
#ifndef WEFT_CANOPEN_COMMAND_PROGRESS_H
#define WEFT_CANOPEN_COMMAND_PROGRESS_H

#include <stddef.h>

#include <weft/api.h>

enum { PROGRESS_PERIOD_MS = 100 };

/*
 * Shows "[####    ]  40%  TEXT", or the text alone if `total` is 0. Call it as often as you like:
 * it draws once in a period, and when `done` reaches `total`. The text may come from a device.
 */
void progress(size_t done, size_t total, const char *format, ...) WEFT_PRINTF(3, 4);

/* Takes the line away, as is needed before a printf(). session_close() does so too. */
void progress_clear(void);

#endif
