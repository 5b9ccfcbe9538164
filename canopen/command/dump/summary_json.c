/* A summary as one JSON object. */
#include "../command.h"
#include "../output.h"
#include "summary_report.h"

static const char *const column_names[COLUMNS] = {
    "frames", "tpdos", "rpdos", "sdos", "heartbeats", "gaps", "emergencies", "aborts", "unanswered",
};

static void set_count(json_t *json, const char *key, uint64_t count)
{
    set_json(json, key, json_integer((json_int_t)count));
}

static void set_seconds(json_t *json, const char *key, int64_t time_ns, bool is_known)
{
    set_json(json, key, is_known ? json_digits(time_text(time_ns).text) : json_null());
}

static json_t *node_json(const struct node_tally *node, unsigned id)
{
    json_t *json = need(json_pack("{si}", "node", id));
    uint64_t columns[COLUMNS];
    fill_columns(node, columns);
    for (size_t i = 0; i < COLUMNS; i++)
        set_count(json, column_names[i], columns[i]);
    int64_t period_ns = pulse_period_ns(&node->pulse);
    set_seconds(json, "period", period_ns, period_ns);
    set_seconds(json, "longest_interval", node->pulse.longest_ns, node->pulse.longest_ns);
    set_json(json, "state", node->state ? json_string(node->state) : json_null());
    return json;
}

static json_t *finding_json(const struct finding *finding)
{
    enum finding_kind kind = finding->kind;
    json_t *json = need(json_pack("{ss}", "kind", finding_names[kind]));
    if (finding->node_id)
        set_count(json, "node", finding->node_id);
    set_count(json, "count", finding->count);
    set_seconds(json, "time", finding->first.time_ns, finding->first.time_ns >= 0);
    set_seconds(json, "last", finding->last_ns, finding->last_ns >= 0);
    if (finding->longest_ns)
        set_seconds(json, "seconds", finding->longest_ns, true);
    if (!finding->is_rest &&
        (kind == FOUND_ABORT || kind == FOUND_UNANSWERED || kind == FOUND_OPEN))
        set_json(json, "object", json_string(object_text(finding->object).text));
    if (!finding->is_rest && kind == FOUND_ABORT)
        set_json(json, "by", json_string(finding->by_client ? "client" : "server"));
    if (!finding->is_rest && (kind == FOUND_EMCY || kind == FOUND_ABORT || finding->meaning))
        set_count(json, "code", finding->code);
    struct weft_error words;
    describe_finding(finding, &words);
    set_json(json, "message", json_text(words.message));
    return json;
}

static json_t *span_json(const struct span *span)
{
    json_t *json = need(json_object());
    set_seconds(json, "offset", span->begin_ns, true);
    set_seconds(json, "seconds", span->length_ns, true);
    set_count(json, "frames", span->traffic.frames);
    set_count(json, "bits", span->traffic.bits);
    return json;
}

static json_t *add_array(json_t *json, const char *key)
{
    json_t *array = need(json_array());
    set_json(json, key, array);
    return array;
}

void print_report_json(const struct report *report)
{
    const struct summary *summary = report->summary;
    const struct timeline *line = &summary->timeline;
    json_t *json = need(json_pack("{so}", "bus", json_text(summary->bus)));
    set_count(json, "frames", summary->frames);
    set_seconds(json, "time", line->first_ns, line->has_begun);
    set_seconds(json, "seconds", line->elapsed_ns, line->has_begun);
    set_count(json, "most_bits_per_second", line->most_bits);
    json_t *nodes = add_array(json, "nodes");
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        if (summary->nodes[id])
            append_json(nodes, node_json(summary->nodes[id], id));
    json_t *load = add_array(json, "load");
    for (size_t i = 0; i < report->span_count; i++)
        append_json(load, span_json(&report->spans[i]));
    json_t *findings = add_array(json, "findings");
    for (size_t i = 0; i < report->finding_count; i++)
        append_json(findings, finding_json(&report->findings[i]));
    print_json(json);
}
