#include "watch.h"

#include <curses.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "../command.h"
#include "events.h"

enum { LINES_KEPT = 100, LEAST_EVENT_ROWS = 4 };

/* Snapshots come twice a second, unless a bus holds them up. */
#define OVERDUE_NS (2 * WEFT_SECOND)

struct line {
    bool is_warning;
    double seconds;
    char *text;
};

struct watch {
    SCREEN *screen;
    struct scene scene;
    struct line lines[LINES_KEPT]; /* A ring. */
    size_t line_count;
    bool stale;
    int64_t overdue_ns; /* From when the next snapshot is. */
    bool is_frozen;
};

static struct termios shell_modes;

struct watch *watch_open(const struct weft_config *config)
{
    if (tcgetattr(STDOUT_FILENO, &shell_modes)) {
        fail_usage("--watch needs a terminal; for a file or pipe, leave it out or use --json");
        return NULL;
    }
    setlocale(LC_CTYPE, "");
    SCREEN *screen = newterm(NULL, need(fdopen(STDOUT_FILENO, "w")), stdin);
    if (screen) {
        bool usable = tigetstr("cup");
        start_marks();
        cbreak();
        noecho();
        keypad(stdscr, TRUE);
        nodelay(stdscr, TRUE);
        curs_set(0);
        endwin(); /* So that a failure to start is printed on the ordinary screen. */
        if (usable) {
            struct watch *watch = need(calloc(1, sizeof *watch));
            watch->screen = screen;
            watch->scene.config = config;
            return watch;
        }
        delscreen(screen);
    }
    fail(EXIT_USAGE, "--watch cannot draw on this terminal; set TERM to its type, such as xterm");
    return NULL;
}

static size_t first_of_latest(const struct watch *watch, size_t most)
{
    most = most < LINES_KEPT ? most : LINES_KEPT;
    return watch->line_count > most ? watch->line_count - most : 0;
}

void watch_close(struct watch *watch)
{
    if (!watch)
        return;
    if (!isendwin())
        endwin();
    delscreen(watch->screen);
    for (size_t i = first_of_latest(watch, LINES_KEPT); i < watch->line_count; i++) {
        struct line *line = &watch->lines[i % LINES_KEPT];
        print_event_line(line->is_warning, line->seconds, line->text);
        free(line->text);
    }
    free(watch->scene.now);
    free(watch->scene.before);
    free(watch);
}

void watch_abandon(void)
{
    tcsetattr(STDOUT_FILENO, TCSANOW, &shell_modes); /* Any call of ncurses could write. */
    _exit(EXIT_FAILED);
}

void watch_add_line(struct watch *watch, bool is_warning, double seconds, const char *text)
{
    struct line *line = &watch->lines[watch->line_count++ % LINES_KEPT];
    free(line->text);
    *line = (struct line){is_warning, seconds, need(strdup(text))};
    watch->stale = true;
}

static void draw_header(const struct scene *scene)
{
    const struct totals *now = &scene->now->totals;
    const struct totals *before = &scene->before->totals;
    move(0, 0);
    attron(A_BOLD);
    draw_text(now->operational == now->nodes ? MARK_OPERATIONAL : MARK_PRE_OPERATIONAL, COLS,
              "%u/%u operational", now->operational, now->nodes);
    draw_text(
        MARK_NONE, COLS, "   %.0f frames/s   ",
        per_second(scene, now->rx_frames + now->tx_frames, before->rx_frames + before->tx_frames));
    draw_text(now->dropped ? MARK_FAILED : MARK_NONE, COLS, "%" PRIu64 " dropped", now->dropped);
    attroff(A_BOLD);
    draw_text(MARK_NONE, COLS, "   %.0f s   q quits", scene->now->seconds);
}

/* Returns the next free row. */
static int draw_threads(const struct scene *scene, int row)
{
    static const char label[] = "threads busy";
    enum { SHARE_WIDTH = 5 };
    move(row, 0);
    draw_text(MARK_NONE, COLS, "%s", label);
    for (unsigned thread = 0; thread < scene->now->threads; thread++) {
        if (getcurx(stdscr) + SHARE_WIDTH >= COLS)
            move(++row, (int)strlen(label));
        double share =
            per_second(scene, scene->now->busy_ns[thread], scene->before->busy_ns[thread]) / 1e9;
        draw_text(MARK_NONE, SHARE_WIDTH, " %3.0f%%", 100 * (share < 1 ? share : 1));
    }
    return row + 1;
}

/* Long lines wrap, and push older ones out at the top. */
static void draw_lines(const struct watch *watch, int top)
{
    WINDOW *area = top < LINES ? derwin(stdscr, LINES - top, COLS, top, 0) : NULL;
    if (!area)
        return;
    scrollok(area, TRUE);
    for (size_t i = first_of_latest(watch, (size_t)(LINES - top)); i < watch->line_count; i++) {
        const struct line *line = &watch->lines[i % LINES_KEPT];
        wcolor_set(area, line->is_warning ? MARK_PRE_OPERATIONAL : MARK_NONE, NULL);
        wprintw(area, "%s%8.3f  %s%s", getcurx(area) ? "\n" : "", line->seconds,
                line->is_warning ? "warning: " : "", line->text);
    }
    delwin(area);
}

static void draw(const struct watch *watch)
{
    erase();
    if (watch->is_frozen)
        draw_text(MARK_FAILED, COLS, "FROZEN at %.0f s: a bus does not answer",
                  watch->scene.now->seconds);
    else
        draw_header(&watch->scene);
    int row = draw_threads(&watch->scene, 1);
    row = draw_buses(&watch->scene, row, LINES - row - LEAST_EVENT_ROWS);
    row += LINES - row > LEAST_EVENT_ROWS;
    draw_lines(watch, row);
    refresh();
}

bool watch_update(struct watch *watch, struct snapshot *snapshot)
{
    struct scene *scene = &watch->scene;
    if (snapshot) {
        free(scene->before);
        scene->before = scene->now;
        scene->now = snapshot;
        watch->overdue_ns = weft_now_ns() + OVERDUE_NS;
        watch->stale = true;
    }
    if (!scene->before)
        return true;
    bool was_frozen = watch->is_frozen;
    watch->is_frozen = weft_now_ns() >= watch->overdue_ns;
    if (watch->stale || watch->is_frozen != was_frozen)
        draw(watch);
    int key = getch();
    watch->stale = key != ERR;
    scene->page += key == ' ' || key == KEY_NPAGE;
    return key != 'q' && key != 'Q';
}
