/* `weft run --watch`: the whole network on one screen. One thread at a time may use it. */
#ifndef WEFT_CANOPEN_COMMAND_RUN_WATCH_H
#define WEFT_CANOPEN_COMMAND_RUN_WATCH_H

#include <weft/inspect.h>

#include "snapshot.h"

struct watch;

/* Checks the terminal, but leaves it as it is until the first snapshot. NULL after printing why. */
struct watch *watch_open(const struct weft_config *config);

/* Restores the terminal, and prints the latest events on it. */
void watch_close(struct watch *watch);

/* For a terminal that takes no output: restores its modes, and ends the program. Any thread. */
_Noreturn void watch_abandon(void);

void watch_add_line(struct watch *watch, bool is_warning, double seconds, const char *text);

/* Takes over the snapshot, if there is one, reads keys and draws. False if the user quits. */
bool watch_update(struct watch *watch, struct snapshot *snapshot);

/* watch_buses.c */

/* What is drawn. Rates are those between the two snapshots. */
struct scene {
    const struct weft_config *config;
    struct snapshot *now;
    struct snapshot *before;
    size_t page; /* Wraps round, if the buses do not fit on one. */
};

/* How a node is shown in the grid, from the best to the worst. Each has a colour and a letter. */
enum mark {
    MARK_NONE = WEFT_HEALTH_NONE,
    MARK_OPERATIONAL = WEFT_HEALTH_OPERATIONAL,
    MARK_PRE_OPERATIONAL = WEFT_HEALTH_PRE_OPERATIONAL,
    MARK_STOPPED = WEFT_HEALTH_STOPPED,
    MARK_WAITING = WEFT_HEALTH_ABSENT,
    MARK_FAILED = WEFT_HEALTH_FAILED,
    MARK_LOST = WEFT_HEALTH_LOST,
    MARKS,
};

void start_marks(void);

/* Draws the buses and their legend in at most `rows` rows from `top`. Returns the next free row. */
int draw_buses(const struct scene *scene, int top, int rows);

/* Writes at most `width` columns of UTF-8 at the cursor, in a mark's colour. */
void draw_text(enum mark mark, int width, const char *format, ...) WEFT_PRINTF(3, 4);

double per_second(const struct scene *scene, uint64_t now, uint64_t before);

#endif
