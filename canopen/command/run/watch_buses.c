/*
 * Each bus is a tile: its name, a grid of its nodes, and as many figures as there is room for. When
 * space is short, tiles stand side by side and a cell shows the worst of several nodes.
 */
#include <curses.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "watch.h"

enum { LEAST_CELLS = 7, LEAST_NAME = 3, MOST_NAME = 16, GAP = 2 };

static const struct {
    char letter;
    short color;
    const char *meaning;
} marks[MARKS] = {
    [MARK_NONE] = {' ', -1, NULL},
    [MARK_OPERATIONAL] = {'#', COLOR_GREEN, "operational"},
    [MARK_PRE_OPERATIONAL] = {'p', COLOR_YELLOW, "pre-op"},
    [MARK_STOPPED] = {'s', COLOR_MAGENTA, "stopped"},
    [MARK_WAITING] = {'.', COLOR_CYAN, "absent"},
    [MARK_FAILED] = {'!', COLOR_RED, "failed"},
    [MARK_LOST] = {'X', COLOR_RED, "lost"},
};

/* The figures beside a bus. A narrow screen drops them from the last backwards. */
enum figure { LOAD, DROPS, FRAMES, NODES, FIGURES };

static const struct {
    const char *title;
    int width;
} figures[FIGURES] = {{"load", 5}, {"drops", 6}, {"frames/s", 9}, {"nodes", 8}};

/* How the buses fit on the screen. A tile is one bus: its name, its grid of nodes, its figures. */
struct layout {
    int columns; /* Of tiles. */
    int per_column;
    int tile_width;
    int tile_rows;
    int name_width;
    int grid_width;
    int figure_count;
    int last_id;
    int per_cell; /* How many node-IDs share one character of the grid. */
};

void start_marks(void)
{
    const char *no_color = getenv("NO_COLOR");
    if ((no_color && *no_color) || start_color() == ERR)
        return;
    short background = use_default_colors() == ERR ? COLOR_BLACK : -1;
    for (enum mark mark = MARK_OPERATIONAL; mark < MARKS; mark++)
        init_pair((short)mark, marks[mark].color, background);
}

void draw_text(enum mark mark, int width, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    int room = COLS - 1 - getcurx(stdscr); /* The last column would move the cursor down. */
    room = room < width ? room : width;
    color_set((short)mark, NULL);
    for (const char *rest = text; *rest;) {
        wchar_t character;
        size_t size = mbrtowc(&character, rest, strlen(rest), &(mbstate_t){0});
        bool shown = size <= MB_CUR_MAX && wcwidth(character) >= 0;
        room -= shown ? wcwidth(character) : 1;
        if (room < 0)
            break;
        addnstr(shown ? rest : "?", shown ? (int)size : 1);
        rest += shown ? size : 1;
    }
    color_set(0, NULL);
}

double per_second(const struct scene *scene, uint64_t now, uint64_t before)
{
    double seconds = scene->now->seconds - scene->before->seconds;
    return seconds > 0 && now > before ? (double)(now - before) / seconds : 0;
}

static int least(int a, int b)
{
    return a < b ? a : b;
}

static int most(int a, int b)
{
    return a > b ? a : b;
}

static int divide_up(int count, int by)
{
    return most(1, (count + by - 1) / most(1, by));
}

static void measure(const struct scene *scene, struct layout *layout)
{
    for (size_t bus = 0; bus < scene->config->bus_count; bus++) {
        int length = (int)strlen(scene->config->buses[bus].name);
        layout->name_width = most(layout->name_width, least(length, MOST_NAME));
        for (int id = layout->last_id + 1; id <= WEFT_MAX_NODE_ID; id++)
            if (scene->now->buses[bus].master.node[id].assigned)
                layout->last_id = id;
    }
}

static struct layout lay_out(const struct scene *scene, int rows)
{
    struct layout layout = {.name_width = LEAST_NAME, .last_id = 1, .figure_count = 1};
    measure(scene, &layout);
    int buses = (int)scene->config->bus_count;
    int fixed = layout.name_width + 1 + figures[LOAD].width + GAP;
    int width = COLS - 1 + GAP; /* The last tile needs no gap. */
    layout.columns = least(divide_up(buses, rows), most(1, width / (fixed + LEAST_CELLS - 1)));
    layout.per_column = least(rows, divide_up(buses, layout.columns));
    int room = width / layout.columns - fixed;
    int wanted = least(layout.last_id, 2 * LEAST_CELLS);
    while (layout.figure_count < FIGURES && room - figures[layout.figure_count].width >= wanted) {
        fixed += figures[layout.figure_count].width;
        room -= figures[layout.figure_count++].width;
    }
    layout.tile_rows = least(rows / layout.per_column, divide_up(layout.last_id, room));
    layout.per_cell = divide_up(layout.last_id, most(1, room) * layout.tile_rows);
    layout.grid_width = divide_up(divide_up(layout.last_id, layout.per_cell), layout.tile_rows);
    layout.tile_width = fixed + layout.grid_width;
    return layout;
}

static enum mark mark_of(const struct weft_node_status *node)
{
    return (enum mark)weft_node_health(node);
}

static void draw_grid(const struct layout *layout, const struct weft_master_status *master, int top,
                      int left)
{
    for (int cell = 0, id = 1; id <= layout->last_id; cell++) {
        enum mark worst = MARK_NONE;
        for (int i = 0; i < layout->per_cell && id <= layout->last_id; i++, id++)
            if (mark_of(&master->node[id]) > worst)
                worst = mark_of(&master->node[id]);
        if (move(top + cell / layout->grid_width, left + cell % layout->grid_width) == OK)
            draw_text(worst, 1, "%c", marks[worst].letter);
    }
}

static void draw_figures(const struct scene *scene, const struct layout *layout, size_t bus)
{
    const struct bus_snapshot *now = &scene->now->buses[bus];
    const struct weft_can_stats *before = &scene->before->buses[bus].can;
    uint32_t bit_rate =
        now->can.bit_rate ? now->can.bit_rate : scene->config->buses[bus].master.bit_rate;
    double load = bit_rate ? per_second(scene, now->can.bits, before->bits) / bit_rate : 0;
    uint64_t lost = weft_can_lost(&now->can);
    if (bit_rate)
        draw_text(load > 1 ? MARK_FAILED : MARK_NONE, figures[LOAD].width, " %3d%%",
                  load < 9.99 ? (int)(100 * load + 0.5) : 999);
    else
        draw_text(MARK_NONE, figures[LOAD].width, "  n/a");
    if (layout->figure_count > DROPS)
        draw_text(lost ? MARK_FAILED : MARK_NONE, figures[DROPS].width, " %5" PRIu64,
                  lost < 99999 ? lost : 99999);
    if (layout->figure_count > FRAMES)
        draw_text(MARK_NONE, figures[FRAMES].width, " %8.0f",
                  per_second(scene, now->can.rx_frames + now->can.tx_frames,
                             before->rx_frames + before->tx_frames));
    if (layout->figure_count > NODES)
        draw_text(MARK_NONE, figures[NODES].width, " %3u/%-3u", now->master.operational,
                  now->master.nodes);
}

static void draw_tile(const struct scene *scene, const struct layout *layout, size_t bus, int top,
                      int left)
{
    const struct bus_snapshot *now = &scene->now->buses[bus];
    bool troubled = now->master.link != WEFT_CAN_UP || weft_can_lost(&now->can);
    if (move(top, left) == OK)
        draw_text(troubled ? MARK_FAILED : MARK_NONE, layout->name_width, "%s",
                  scene->config->buses[bus].name);
    left += layout->name_width + 1;
    if (now->master.link == WEFT_CAN_UP || now->master.link == WEFT_CAN_PASSIVE)
        draw_grid(layout, &now->master, top, left);
    else if (move(top, left) == OK)
        draw_text(MARK_FAILED, layout->grid_width, "%s", weft_can_state_name(now->master.link));
    if (move(top, left + layout->grid_width) == OK)
        draw_figures(scene, layout, bus);
}

static void draw_titles(const struct layout *layout, int row, int left)
{
    attron(A_DIM);
    if (move(row, left) == OK) {
        char ids[16];
        snprintf(ids, sizeof ids, "1-%d", layout->last_id);
        draw_text(MARK_NONE, layout->name_width + 1 + layout->grid_width, "%-*s %-*s",
                  layout->name_width, "bus", layout->grid_width, ids);
        for (int i = 0; i < layout->figure_count; i++)
            draw_text(MARK_NONE, figures[i].width, "%*s", figures[i].width, figures[i].title);
    }
    attroff(A_DIM);
}

static void draw_legend(const struct layout *layout, size_t page, size_t pages)
{
    if (pages > 1)
        draw_text(MARK_NONE, COLS, "page %zu/%zu (space)  ", page + 1, pages);
    for (enum mark mark = MARK_OPERATIONAL; mark < MARKS; mark++) {
        draw_text(mark, 1, "%c", marks[mark].letter);
        draw_text(MARK_NONE, COLS, " %s  ", marks[mark].meaning);
    }
    if (layout->per_cell > 1)
        draw_text(MARK_NONE, COLS, "(worst of %d)", layout->per_cell);
}

int draw_buses(const struct scene *scene, int top, int rows)
{
    struct layout layout = lay_out(scene, most(1, rows - 2)); /* Less the titles and the legend. */
    size_t per_page = (size_t)layout.columns * (size_t)layout.per_column;
    size_t pages = (scene->config->bus_count + per_page - 1) / per_page;
    size_t page = pages ? scene->page % pages : 0;
    for (int place = 0; (size_t)place < per_page; place++) {
        size_t bus = page * per_page + (size_t)place;
        int left = place / layout.per_column * layout.tile_width;
        if (bus >= scene->config->bus_count)
            break;
        if (place % layout.per_column == 0)
            draw_titles(&layout, top, left);
        draw_tile(scene, &layout, bus, top + 1 + place % layout.per_column * layout.tile_rows,
                  left);
    }
    int row = top + 1 + layout.per_column * layout.tile_rows;
    if (move(row, 0) == OK)
        draw_legend(&layout, page, pages);
    return row + 1;
}
