/* Puts a summary's findings in order and in words. */
#include "summary_report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../command.h"

const char *const finding_names[FINDING_KINDS] = {
    [FOUND_GAP] = "gap",
    [FOUND_SILENT] = "silent",
    [FOUND_BOOT_UP] = "boot-up",
    [FOUND_EMCY] = "emcy",
    [FOUND_ABORT] = "abort",
    [FOUND_UNANSWERED] = "unanswered",
    [FOUND_UNGUARDED] = "unanswered-guarding",
    [FOUND_OPEN] = "open",
    [FOUND_NMT] = "nmt",
    [FOUND_ERROR_FRAME] = "error-frame",
    [FOUND_JUMP] = "time-jump",
    [FOUND_ABSENT] = "absent",
};

double in_seconds(int64_t time_ns)
{
    return (double)time_ns / WEFT_SECOND;
}

struct text time_text(int64_t time_ns)
{
    struct text text;
    snprintf(text.text, sizeof text.text, "%s%lld.%06lld", time_ns < 0 ? "-" : "",
             llabs(time_ns / WEFT_SECOND), llabs(time_ns % WEFT_SECOND / WEFT_US));
    return text;
}

struct text duration_text(int64_t time_ns)
{
    struct text text = {"-"};
    if (time_ns >= WEFT_SECOND)
        snprintf(text.text, sizeof text.text, "%.2f s", in_seconds(time_ns));
    else if (time_ns > 0)
        snprintf(text.text, sizeof text.text, "%.1f ms", 1000 * in_seconds(time_ns));
    return text;
}

struct text object_text(struct weft_object object)
{
    struct text text;
    snprintf(text.text, sizeof text.text, "%04X:%02X", object.index, object.sub);
    return text;
}

void fill_columns(const struct node_tally *node, uint64_t columns[COLUMNS])
{
    const uint64_t *found = node->found;
    const uint64_t values[COLUMNS] = {
        node->frames,
        node->by_service[WEFT_RECORD_TPDO],
        node->by_service[WEFT_RECORD_RPDO],
        node->by_service[WEFT_RECORD_SDO],
        node->by_service[WEFT_RECORD_HEARTBEAT] - found[FOUND_BOOT_UP],
        found[FOUND_GAP] + found[FOUND_SILENT],
        found[FOUND_EMCY],
        found[FOUND_ABORT],
        found[FOUND_UNANSWERED] + found[FOUND_UNGUARDED],
    };
    memcpy(columns, values, sizeof values);
}

void describe_finding(const struct finding *finding, struct weft_error *words)
{
    const char *beat = finding->node_id ? "heartbeat" : "SYNC";
    const char *meaning = finding->meaning ? finding->meaning : "unknown";
    const char *up_to = finding->count > 1 ? "up to " : "";
    struct text length = duration_text(llabs(finding->longest_ns));
    struct text object = object_text(finding->object);
    enum finding_kind kind = finding->kind;
    if (finding->is_rest)
        weft_error_set(words, "other findings of the kind '%s'", finding_names[kind]);
    else if (kind == FOUND_GAP)
        weft_error_set(words, "%s gap of %s%s", beat, up_to, length.text);
    else if (kind == FOUND_SILENT)
        weft_error_set(words, "last %s; none in the remaining %s", beat, length.text);
    else if (kind == FOUND_EMCY && finding->code)
        weft_error_set(words, "emergency %04" PRIX32 ": %s", finding->code, meaning);
    else if (kind == FOUND_EMCY)
        weft_error_set(words, "error reset");
    else if (kind == FOUND_ABORT)
        weft_error_set(words, "SDO %s aborted by the %s, %08" PRIX32 ": %s", object.text,
                       finding->by_client ? "client" : "node", finding->code, meaning);
    else if (kind == FOUND_UNANSWERED)
        weft_error_set(words, "SDO request for %s unanswered", object.text);
    else if (kind == FOUND_OPEN)
        weft_error_set(words, "SDO request for %s still awaits its answer at the end", object.text);
    else if (kind == FOUND_UNGUARDED)
        weft_error_set(words, "guarding request unanswered");
    else if (kind == FOUND_NMT)
        weft_error_set(words, "NMT %s%s", meaning, finding->node_id ? "" : " to all nodes");
    else if (kind == FOUND_ERROR_FRAME)
        weft_error_set(words, "error frame: %s", meaning);
    else if (kind == FOUND_JUMP)
        weft_error_set(words, "%s %s%s, which durations leave out",
                       finding->code ? "silence, or a jump of the time, for"
                                     : "the time goes back by",
                       up_to, length.text);
    else
        weft_error_set(words, kind == FOUND_ABSENT ? "never heard" : "boot-up");
}

static int by_beginning(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    if (a->first.elapsed_ns != b->first.elapsed_ns)
        return a->first.elapsed_ns < b->first.elapsed_ns ? -1 : 1;
    if (a->frame != b->frame)
        return a->frame < b->frame ? -1 : 1;
    return a->node_id - b->node_id;
}

void summary_print(struct summary *summary, bool json)
{
    summary_conclude(summary);
    struct report report = {summary,
                            .bit_rate = summary->config ? summary->config->master.bit_rate : 0};
    report.span_count = timeline_spans(&summary->timeline, report.spans);
    size_t capacity = 0;
    for (unsigned id = 0; id <= WEFT_MAX_NODE_ID; id++) {
        const struct node_tally *node = summary->nodes[id];
        for (size_t i = 0; node && i < node->finding_count; i++) {
            report.findings = need(weft_grow(report.findings, &capacity, report.finding_count + 1,
                                             sizeof *report.findings));
            report.findings[report.finding_count++] = node->findings[i];
        }
    }
    if (report.findings)
        qsort(report.findings, report.finding_count, sizeof *report.findings, by_beginning);
    (json ? print_report_json : print_report)(&report);
    weft_free(report.findings);
}
