/* "line1 nodes 2-127: booted", in place of 126 lines. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>

#include "../command.h"
#include "../output.h"
#include "events.h"

enum {
    KINDS = WEFT_EVENT_RECORDED + 1,
    LINES_PER_KIND = 12, /* In one flush. Further events are only counted. */
    REMARK_LINES = 100,
    BUSES_NAMED = 3,
    RANGES_NAMED = 8,
};

/* By node-ID, with 0 for the bus itself. The last is never set, and so ends every range. */
typedef bool node_set[WEFT_MAX_NODE_ID + 2];

/* The events of one kind with the same words, which are printed as one line. */
struct fold {
    enum weft_event_kind kind;
    char *message;
    size_t count;
    double seconds;   /* Of its latest event. */
    node_set *nodes;  /* By bus. */
    node_set *latest; /* By bus: its nodes that have had no other event since. */
};

struct folder {
    const struct weft_config *config;
    /* In order of their latest event. */
    struct fold folds[KINDS * LINES_PER_KIND + 2 * REMARK_LINES];
    size_t count;
    unsigned lines[KINDS];
    size_t left_out[KINDS];
};

struct folder *folder_open(const struct weft_config *config)
{
    struct folder *folder = need(calloc(1, sizeof *folder));
    folder->config = config;
    return folder;
}

bool folder_is_empty(const struct folder *folder)
{
    return !folder->count;
}

/* These tell nothing of how a node is now, and one node may have many of them. */
static bool is_remark(enum weft_event_kind kind)
{
    return kind == WEFT_EVENT_WARNING || kind == WEFT_EVENT_PARAMETER || kind == WEFT_EVENT_LSS;
}

static node_set *new_sets(const struct folder *folder)
{
    return need(calloc(folder->config->bus_count + 1, sizeof(node_set)));
}

static void add_source(struct folder *folder, struct fold *fold, size_t bus, uint8_t node_id)
{
    fold->nodes[bus][node_id] = true;
    for (size_t i = 0; !is_remark(fold->kind) && i < folder->count; i++)
        folder->folds[i].latest[bus][node_id] = &folder->folds[i] == fold;
}

void folder_add(struct folder *folder, const struct weft_event *event, double seconds)
{
    struct fold *fold = folder->folds;
    struct fold *end = fold + folder->count;
    while (fold < end && (fold->kind != event->kind || strcmp(fold->message, event->message) != 0))
        fold++;
    if (fold < end) {
        struct fold found = *fold;
        memmove(fold, fold + 1, (size_t)(end - fold - 1) * sizeof *fold);
        fold = end - 1;
        *fold = found;
    } else if (folder->lines[event->kind] <
               (is_remark(event->kind) ? REMARK_LINES : LINES_PER_KIND)) {
        *fold = (struct fold){
            .kind = event->kind,
            .message = need(strdup(event->message)),
            .nodes = new_sets(folder),
            .latest = new_sets(folder),
        };
        folder->lines[event->kind]++;
        folder->count++;
    } else {
        folder->left_out[event->kind]++;
        return;
    }
    fold->count++;
    fold->seconds = seconds;
    if (event->kind == WEFT_EVENT_WARNING && !event->node_id && folder->config->bus_count == 1)
        return; /* Such a warning begins with FILE:LINE, so no bus is put before it. */
    size_t bus = bus_number(folder->config, event->bus);
    if (bus < folder->config->bus_count)
        add_source(folder, fold, bus, event->node_id);
}

static unsigned count_set(const bool *nodes)
{
    unsigned count = 0;
    for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++)
        count += nodes[id];
    return count;
}

static void name_nodes(FILE *line, const char *bus, const bool *nodes)
{
    unsigned count = count_set(nodes) - nodes[0];
    fprintf(line, "%s%s", bus, count > 1 ? " nodes" : count ? " node" : "");
    unsigned ranges = 0;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        if (!nodes[id])
            continue;
        if (ranges == RANGES_NAMED) {
            fprintf(line, ",... (%u)", count);
            return;
        }
        fprintf(line, "%s%u", ranges++ ? "," : " ", id);
        unsigned first = id;
        while (nodes[id + 1])
            id++;
        if (id > first)
            fprintf(line, "-%u", id);
    }
}

/* Returns how many nodes and buses the fold concerns. */
static size_t name_sources(FILE *line, const struct weft_config *config, const struct fold *fold)
{
    size_t buses = 0;
    size_t sources = 0;
    size_t nodes = 0;
    for (size_t bus = 0; bus < config->bus_count; bus++) {
        unsigned count = count_set(fold->nodes[bus]);
        buses += count > 0;
        sources += count;
        nodes += count - fold->nodes[bus][0];
    }
    bool counted = buses > BUSES_NAMED || (buses > 1 && nodes > WEFT_MAX_NODE_ID);
    if (counted && nodes)
        fprintf(line, "%zu nodes on ", nodes);
    if (counted)
        fprintf(line, "%s%zu buses", buses == config->bus_count ? "all " : "", buses);
    for (size_t bus = 0, named = 0; !counted && named < buses; bus++) {
        if (count_set(fold->nodes[bus])) {
            fputs(named++ ? ", " : "", line);
            name_nodes(line, config->buses[bus].name, fold->nodes[bus]);
        }
    }
    fputs(buses ? ": " : "", line);
    return sources;
}

static void emit_fold(const struct folder *folder, const struct fold *fold, const char *remark,
                      line_fn *emit, void *arg)
{
    char *text = NULL;
    size_t size;
    FILE *line = need(open_memstream(&text, &size));
    size_t sources = name_sources(line, folder->config, fold);
    fputs(fold->kind == WEFT_EVENT_RECORDED ? "recorded " : "", line);
    fputs(fold->message, line);
    fputs(remark, line);
    if (fold->count > sources && fold->count > 1)
        fprintf(line, " (%zu times)", fold->count);
    fclose(line);
    char *safe = safe_text(need(text));
    emit(arg, fold->kind == WEFT_EVENT_WARNING, fold->seconds, safe);
    weft_free(safe);
    free(text);
}

/*
 * A fold that another node's event has moved to the end may name a node that has changed since. The
 * last line about a node must tell how it is now, so its latest event is then told again.
 */
static void emit_overtaken(struct folder *folder, double seconds, line_fn *emit, void *arg)
{
    node_set *named_later = new_sets(folder);
    for (size_t i = folder->count; i-- > 0;) {
        struct fold *fold = &folder->folds[i];
        bool overtaken = false;
        for (size_t bus = 0; !is_remark(fold->kind) && bus < folder->config->bus_count; bus++) {
            for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++) {
                fold->latest[bus][id] &= named_later[bus][id];
                overtaken |= fold->latest[bus][id];
                named_later[bus][id] |= fold->nodes[bus][id];
            }
        }
        struct fold again = {fold->kind, fold->message, .seconds = seconds, .nodes = fold->latest};
        if (overtaken)
            emit_fold(folder, &again, " (latest)", emit, arg);
    }
    free(named_later);
}

void folder_flush(struct folder *folder, line_fn *emit, void *arg)
{
    double seconds = 0;
    for (struct fold *fold = folder->folds; fold < folder->folds + folder->count; fold++) {
        emit_fold(folder, fold, "", emit, arg);
        seconds = fold->seconds;
    }
    emit_overtaken(folder, seconds, emit, arg);
    for (struct fold *fold = folder->folds; fold < folder->folds + folder->count; fold++) {
        free(fold->message);
        free(fold->nodes);
        free(fold->latest);
    }
    for (enum weft_event_kind kind = WEFT_EVENT_BOOT; (int)kind < KINDS; kind++) {
        if (folder->left_out[kind]) {
            char text[96];
            snprintf(text, sizeof text, "and %zu more %s events; --json lists them all",
                     folder->left_out[kind], weft_event_name(kind));
            emit(arg, kind == WEFT_EVENT_WARNING, seconds, text);
        }
    }
    *folder = (struct folder){.config = folder->config};
}
