/* A summary for a reader. */
#include <inttypes.h>
#include <stdio.h>

#include <weft/clock.h>

#include "summary_report.h"

enum { BAR_WIDTH = 32 };

static double per_second(uint64_t count, const struct span *span)
{
    return (double)count / in_seconds(span->length_ns);
}

static void print_nodes(const struct summary *summary)
{
    bool has_heading = false;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        const struct node_tally *node = summary->nodes[id];
        if (!node)
            continue;
        if (!has_heading)
            puts("\nnode   frames    TPDOs    RPDOs   SDO heartbeats gaps EMCY aborts unanswered"
                 "    period  last state");
        has_heading = true;
        static const int widths[COLUMNS] = {8, 8, 8, 5, 10, 4, 4, 6, 10};
        uint64_t columns[COLUMNS];
        fill_columns(node, columns);
        printf("%4u", id);
        for (size_t i = 0; i < COLUMNS; i++)
            printf(" %*" PRIu64, widths[i], columns[i]);
        printf(" %9s  %s\n", duration_text(pulse_period_ns(&node->pulse)).text,
               node->state ? node->state : "-");
    }
}

static void print_bit_rate(const struct report *report, double bits_per_s)
{
    printf("%7.1f kbit/s", bits_per_s / 1000);
    if (report->bit_rate)
        printf(" %4.0f%%", 100 * bits_per_s / report->bit_rate);
}

static void print_load(const struct report *report)
{
    const struct span *end = report->spans + report->span_count;
    double most = 1;
    for (const struct span *span = report->spans; span < end; span++)
        if (per_second(span->traffic.bits, span) > most)
            most = per_second(span->traffic.bits, span);
    if (report->span_count)
        puts("\nLoad, by seconds from the start:");
    for (const struct span *span = report->spans; span < end; span++) {
        double rate = per_second(span->traffic.bits, span);
        printf("%10.3f %7.0f frames/s ", in_seconds(span->begin_ns),
               per_second(span->traffic.frames, span));
        print_bit_rate(report, rate);
        for (int i = 0; i < rate / most * BAR_WIDTH; i++)
            fputs(i ? "#" : "  #", stdout);
        putchar('\n');
    }
    const struct timeline *line = &report->summary->timeline;
    if (line->width_ns > WEFT_SECOND) {
        printf("%10.3f   busiest second ", (double)line->busiest_second);
        print_bit_rate(report, (double)line->most_bits);
        putchar('\n');
    }
}

static void print_findings(const struct report *report)
{
    puts(report->finding_count ? "\nFindings:" : "\nNo findings.");
    for (size_t i = 0; i < report->finding_count; i++) {
        const struct finding *finding = &report->findings[i];
        struct weft_error words;
        describe_finding(finding, &words);
        if (finding->first.time_ns >= 0)
            printf("%s ", time_text(finding->first.time_ns).text);
        if (finding->node_id)
            printf("node %u: ", finding->node_id);
        fputs(words.message, stdout);
        if (finding->count > 1 && finding->last_ns >= 0)
            printf(" (%" PRIu64 " times, last at %s)", finding->count,
                   time_text(finding->last_ns).text);
        else if (finding->count > 1)
            printf(" (%" PRIu64 " times)", finding->count);
        putchar('\n');
    }
}

void print_report(const struct report *report)
{
    static bool follows_another;
    const struct summary *summary = report->summary;
    printf("%s%s: %" PRIu64 " frame%s", follows_another ? "\n" : "", summary->bus, summary->frames,
           summary->frames == 1 ? "" : "s");
    follows_another = true;
    if (summary->timeline.has_begun)
        printf(" in %.3f s, from %s", in_seconds(summary->timeline.elapsed_ns),
               time_text(summary->timeline.first_ns).text);
    if (summary->nodes[0] && pulse_period_ns(&summary->nodes[0]->pulse))
        printf(", SYNC every %s", duration_text(pulse_period_ns(&summary->nodes[0]->pulse)).text);
    putchar('\n');
    print_nodes(summary);
    print_load(report);
    print_findings(report);
}
