/* /status.json: the network, its buses and its events. */
#include <math.h>

#include <weft/version.h>

#include "documents.h"
#include "json.h"

/* A node's letter in its bus's `grid`. */
static const char letters[CONDITIONS] = {
    [WEFT_HEALTH_NONE] = ' ',    [WEFT_HEALTH_OPERATIONAL] = '#',
    [WEFT_HEALTH_STOPPED] = 's', [WEFT_HEALTH_PRE_OPERATIONAL] = 'p',
    [WEFT_HEALTH_ABSENT] = '.',  [WEFT_HEALTH_FAILED] = '!',
    [WEFT_HEALTH_LOST] = 'X',    [CONDITION_EMERGENCY] = 'E',
    [CONDITION_FAULT] = 'F',
};

static json_t *rounded(double value, double steps)
{
    return json_real(round(value * steps) / steps);
}

static json_t *seconds_since(int64_t time_ns)
{
    return rounded((double)(weft_now_ns() - time_ns) / WEFT_SECOND, 1e3);
}

static json_t *count_or_null(int64_t count, bool is_known)
{
    return is_known ? json_integer(count) : json_null();
}

static json_t *rates_json(const struct point *point)
{
    return json_pack("{so,so}", "load",
                     point && point->load >= 0 ? rounded(point->load, 1e4) : json_null(),
                     "frames_per_s", point ? rounded(point->frames_per_s, 1) : json_null());
}

static json_t *bus_json(const struct bus_model *bus)
{
    char grid[WEFT_MAX_NODE_ID + 1];
    size_t length = 0;
    for (uint8_t id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        grid[id - 1] = letters[weft__node_condition(bus, id)];
        length = bus->layout->nodes[id] ? id : length;
    }
    const struct weft_master_status *master = &bus->sample.master;
    const struct history *history = &bus->history;
    json_t *json =
        json_pack("{ss,so,ss,sb,sb,sb,si,si,sI,ss%}", "name", bus->shown_name, "age_s",
                  seconds_since(bus->sample.time_ns), "link", weft_can_state_name(master->link),
                  "ready", master->ready, "failed", master->failed, "stalled", master->stalled,
                  "node_count", (int)master->nodes, "operational", (int)master->operational,
                  "dropped", (json_int_t)weft_can_lost(&bus->sample.can), "grid", grid, length);
    return weft__json_merge(
        json,
        rates_json(history->count ? &history->points[(history->count - 1) % POINTS_KEPT] : NULL));
}

static json_t *counters_json(const struct sample *sample)
{
    json_t *json = json_object();
    for (const struct bus_counter *counter = weft__bus_counters(); counter->name; counter++) {
        json_int_t count = (json_int_t)weft__bus_count(sample, counter);
        json = weft__json_merge(json, json_pack("{sI}", counter->name, count));
    }
    return json;
}

static json_t *whole_bus_json(const struct bus_model *bus, bool with_nodes)
{
    const struct sample *sample = &bus->sample;
    json_t *json = weft__json_merge(
        bus_json(bus),
        json_pack("{so,so,so}", "bit_rate",
                  count_or_null(sample->can.bit_rate, sample->can.bit_rate), "sync_period_us",
                  count_or_null(sample->sync_period_us, sample->sync_period_us), "counters",
                  counters_json(sample)));
    if (!with_nodes)
        return json;
    json_t *nodes = json_array();
    for (uint8_t id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        if (bus->layout->nodes[id])
            nodes = weft__json_append(nodes, weft__json_node(bus, id));
    }
    return weft__json_merge(json, json_pack("{so}", "nodes", nodes));
}

static json_t *point_json(const struct point *point, uint64_t id)
{
    json_t *json = weft__json_merge(
        json_pack("{sI,so}", "id", (json_int_t)id, "time", weft__json_time(point->time_ns)),
        rates_json(point));
    for (enum duration i = 0; i < DURATIONS; i++) {
        if (point->durations[i].median_us >= 0)
            json = weft__json_merge(json, json_pack("{s{si,si}}", weft__duration_name(i),
                                                    "median_us", point->durations[i].median_us,
                                                    "longest_us", point->durations[i].longest_us));
    }
    return json;
}

char *weft__status_of_bus(const struct bus_model *bus, uint64_t after)
{
    const struct history *history = &bus->history;
    uint64_t oldest = weft__oldest_kept(history->count, POINTS_KEPT);
    json_t *points = json_array();
    for (uint64_t i = after > oldest ? after : oldest; i < history->count; i++)
        points = weft__json_append(points, point_json(&history->points[i % POINTS_KEPT], i + 1));
    return weft__json_finish(
        weft__json_merge(whole_bus_json(bus, false), json_pack("{so}", "history", points)));
}

static json_t *event_json(const struct logged *line, enum level level)
{
    static const char *const levels[LEVELS] = {"info", "warning", "error"};
    return json_pack("{sI,so,ss,ss,ss*,ss,so,ss}", "id", (json_int_t)line->id, "time",
                     weft__json_time(line->time_ns), "level", levels[level], "event",
                     weft_event_name(line->kind), "cause",
                     line->code ? weft_event_code_name(line->code) : NULL, "bus", line->bus, "node",
                     count_or_null(line->node_id, line->node_id), "message", line->message);
}

/* Merges the rings of the levels, oldest first. */
static json_t *events_json(const struct journal *journal, uint64_t after)
{
    uint64_t next[LEVELS];
    for (enum level level = 0; level < LEVELS; level++) {
        next[level] = journal->counts[level];
        while (next[level] > weft__oldest_kept(journal->counts[level], EVENTS_KEPT) &&
               journal->rings[level][(next[level] - 1) % EVENTS_KEPT].id > after)
            next[level]--;
    }
    for (json_t *events = json_array();;) {
        const struct logged *oldest = NULL;
        enum level its_level = 0;
        for (enum level level = 0; level < LEVELS; level++) {
            const struct logged *line = &journal->rings[level][next[level] % EVENTS_KEPT];
            if (next[level] < journal->counts[level] && (!oldest || line->id < oldest->id)) {
                oldest = line;
                its_level = level;
            }
        }
        if (!oldest)
            return events;
        events = weft__json_append(events, event_json(oldest, its_level));
        next[its_level]++;
    }
}

static char *network_text(const struct model *model, bool is_whole, uint64_t after)
{
    json_t *buses = json_array();
    int nodes = 0;
    int operational = 0;
    for (size_t i = 0; i < model->bus_count; i++) {
        const struct bus_model *bus = model->buses[i];
        buses = weft__json_append(buses, is_whole ? whole_bus_json(bus, true) : bus_json(bus));
        nodes += (int)bus->sample.master.nodes;
        operational += (int)bus->sample.master.operational;
    }
    return weft__json_finish(
        json_pack("{ss,so,so,so,so,sI,si,si,so,sI,so}", "version", weft_version(), "instance",
                  json_sprintf("%llx", (unsigned long long)model->opened_ns), "time",
                  weft__json_time(weft_now_ns()), "uptime_s", seconds_since(model->opened_ns),
                  "age_s", seconds_since(model->sampled_ns), "changes", (json_int_t)model->changes,
                  "node_count", nodes, "operational", operational, "buses", buses, "events_lost",
                  (json_int_t)model->journal.lost, "events", events_json(&model->journal, after)));
}

char *weft__status_whole(const struct model *model)
{
    return network_text(model, true, 0);
}

char *weft__status_brief(const struct model *model, uint64_t after)
{
    return network_text(model, false, after);
}
