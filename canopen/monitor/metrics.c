/* /metrics, in Prometheus's text format. No number is printed as a double, so no locale matters. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include <weft/version.h>

#include "documents.h"
#include "text.h"

/* A histogram is given by every doubling from 16 us. */
enum { FIRST_BUCKET = 11, BUCKET_STEP = 4 };

struct writer {
    const struct model *model;
    struct growing_text text;
    char name[64]; /* Of the metric that is being written. */
};

#define FOR_EACH_BUS(bus, writer)                                                                  \
    for (struct bus_model *const *bus##_at = (writer)->model->buses, *(bus);                       \
         (size_t)(bus##_at - (writer)->model->buses) < (writer)->model->bus_count &&               \
         ((bus) = *bus##_at);                                                                      \
         bus##_at++)

#define FOR_EACH_NODE_ID(id, bus)                                                                  \
    for (uint8_t(id) = 1; (id) <= WEFT_MAX_NODE_ID; (id)++)                                        \
        if ((bus)->layout->nodes[id])

static void put(struct writer *writer, const char *text)
{
    weft__text_add(&writer->text, text, strlen(text));
}

/* For the monitor's own words and for numbers. */
WEFT_PRINTF(2, 3) static void print(struct writer *writer, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    put(writer, text);
}

static void put_seconds(struct writer *writer, int64_t ns)
{
    print(writer, "%" PRId64 ".%06" PRId64, ns / WEFT_SECOND, ns % WEFT_SECOND / WEFT_US);
}

/* The value is one line of valid UTF-8. */
static void put_label(struct writer *writer, const char *key, const char *value)
{
    put(writer, key);
    put(writer, "=\"");
    for (size_t plain; *value; value += plain) {
        if (*value == '"' || *value == '\\')
            put(writer, "\\");
        plain = 1 + strcspn(value + 1, "\"\\");
        weft__text_add(&writer->text, value, plain);
    }
    put(writer, "\"");
}

/* A counter's name gets "_total". */
static void declare(struct writer *writer, const char *type, const char *name, const char *help)
{
    snprintf(writer->name, sizeof writer->name, "weft_%s%s", name,
             strcmp(type, "counter") == 0 ? "_total" : "");
    print(writer, "# HELP %s %s\n# TYPE %s %s\n", writer->name, help, writer->name, type);
}

/* A line up to its bus. More labels may follow. */
static void begin(struct writer *writer, const char *suffix, const struct bus_model *bus)
{
    put(writer, writer->name);
    put(writer, suffix);
    put_label(writer, "{bus", bus->shown_name);
}

static void end(struct writer *writer, uint64_t value)
{
    print(writer, "} %" PRIu64 "\n", value);
}

static void seconds_line(struct writer *writer, const char *suffix, const struct bus_model *bus,
                         int64_t ns)
{
    begin(writer, suffix, bus);
    put(writer, "} ");
    put_seconds(writer, ns);
    put(writer, "\n");
}

static void node_line(struct writer *writer, const struct bus_model *bus, uint8_t id,
                      uint64_t value)
{
    begin(writer, "", bus);
    print(writer, ",node=\"%u\"} %" PRIu64 "\n", id, value);
}

/* A metric with a line for each bus. `value` is an expression of its `sample`. */
#define BUS_METRIC(writer, type, name, help, value)                                                \
    do {                                                                                           \
        declare(writer, type, name, help);                                                         \
        FOR_EACH_BUS (bus, writer) {                                                               \
            const struct sample *sample = &bus->sample;                                            \
            begin(writer, "", bus);                                                                \
            end(writer, value);                                                                    \
        }                                                                                          \
    } while (0)

static void write_process(struct writer *writer)
{
    const struct model *model = writer->model;
    declare(writer, "gauge", "build_info", "The version of Weft.");
    print(writer, "%s{version=\"%s\"} 1\n", writer->name, weft_version());
    declare(writer, "counter", "events_lost", "Events for which the monitor had no room.");
    print(writer, "%s %" PRIu64 "\n", writer->name, model->journal.lost);
    declare(writer, "counter", "thread_busy_seconds", "Time that a loop thread has worked.");
    for (unsigned thread = 0; thread < model->threads; thread++) {
        print(writer, "%s{thread=\"%u\"} ", writer->name, thread);
        put_seconds(writer, (int64_t)model->busy_ns[thread]);
        put(writer, "\n");
    }
}

static void write_buses(struct writer *writer)
{
    BUS_METRIC(writer, "gauge", "nodes", "Nodes in the configuration.", sample->master.nodes);
    BUS_METRIC(writer, "gauge", "nodes_operational", "Nodes that are booted and operational.",
               sample->master.operational);
    BUS_METRIC(writer, "gauge", "bus_up", "Whether the link is up, and not error-passive.",
               sample->master.link == WEFT_CAN_UP);
    BUS_METRIC(writer, "gauge", "bus_ready", "Whether the master has started the network.",
               sample->master.ready);
    BUS_METRIC(writer, "gauge", "bus_failed", "Whether a mandatory node has failed the network.",
               sample->master.failed);
    BUS_METRIC(writer, "gauge", "bus_stalled", "Whether a control thread has stalled.",
               sample->master.stalled);
    BUS_METRIC(writer, "counter", "dropped_frames", "Frames lost on their way in or out.",
               weft_can_lost(&sample->can));
    for (const struct bus_counter *counter = weft__bus_counters(); counter->name; counter++)
        BUS_METRIC(writer, "counter", counter->name, counter->help,
                   weft__bus_count(sample, counter));
    declare(writer, "counter", "bus_busy_seconds",
            "Time that frames took on the wire, without stuff bits. Its rate is the bus load.");
    FOR_EACH_BUS (bus, writer) {
        if (bus->sample.can.bit_rate)
            seconds_line(writer, "", bus, bus->busy_ns);
    }
    declare(writer, "gauge", "sample_age_seconds", "Age of what is shown of the bus.");
    FOR_EACH_BUS (bus, writer)
        seconds_line(writer, "", bus, weft_now_ns() - bus->sample.time_ns);
}

static void write_histogram(struct writer *writer, const struct bus_model *bus,
                            const struct weft_histogram *histogram)
{
    uint64_t below = 0;
    for (unsigned i = 0; i + 1 < WEFT_HISTOGRAM_BUCKETS; i++) {
        below += histogram->buckets[i];
        if (i < FIRST_BUCKET || (i - FIRST_BUCKET) % BUCKET_STEP)
            continue;
        begin(writer, "_bucket", bus);
        put(writer, ",le=\"");
        put_seconds(writer, weft_histogram_limit_ns(i));
        put(writer, "\"");
        end(writer, below);
    }
    begin(writer, "_bucket", bus);
    put(writer, ",le=\"+Inf\"");
    end(writer, histogram->count);
    seconds_line(writer, "_sum", bus, histogram->sum_ns);
    begin(writer, "_count", bus);
    end(writer, histogram->count);
}

static void write_timing(struct writer *writer)
{
    static const char *const helps[DURATIONS] = {
        [SYNC_LATENESS] = "From when a SYNC was due until it was queued.",
        [INPUTS] = "From a SYNC until the PDOs that were due had come.",
        [TURN_ROUND] = "From the end of a cycle until the next commit.",
    };
    for (enum duration i = 0; i < DURATIONS; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s_seconds", weft__duration_name(i));
        declare(writer, "histogram", name, helps[i]);
        FOR_EACH_BUS (bus, writer)
            write_histogram(writer, bus, weft__duration_histogram(&bus->sample.timing, i));
    }
}

static void write_nodes(struct writer *writer)
{
    static const struct {
        const char *name;
        size_t offset;
        const char *help;
    } counters[] = {
        {"node_boot_ups", offsetof(struct weft_node_status, boot_ups), "Boot-up messages."},
        {"node_failed_boots", offsetof(struct weft_node_status, failed_boots),
         "Boots that failed."},
        {"node_losses", offsetof(struct weft_node_status, losses), "Times that it fell silent."},
        {"node_emergencies", offsetof(struct weft_node_status, emergencies), "Emergencies."},
    };
    declare(writer, "gauge", "node_info", "A node's name in the network file.");
    FOR_EACH_BUS (bus, writer) {
        FOR_EACH_NODE_ID (id, bus) {
            begin(writer, "", bus);
            print(writer, ",node=\"%u\"", id);
            put_label(writer, ",name", bus->layout->nodes[id]->name);
            end(writer, 1);
        }
    }
    declare(writer, "gauge", "node_operational", "Whether a node is booted and operational.");
    FOR_EACH_BUS (bus, writer) {
        FOR_EACH_NODE_ID (id, bus)
            node_line(writer, bus, id,
                      weft_node_health(&bus->sample.master.node[id]) == WEFT_HEALTH_OPERATIONAL);
    }
    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++) {
        declare(writer, "counter", counters[i].name, counters[i].help);
        FOR_EACH_BUS (bus, writer) {
            FOR_EACH_NODE_ID (id, bus) {
                uint32_t count;
                memcpy(&count, (const char *)&bus->sample.master.node[id] + counters[i].offset,
                       sizeof count);
                node_line(writer, bus, id, count);
            }
        }
    }
}

static bool is_enabled(enum weft_402_state state)
{
    return state == WEFT_402_ENABLED;
}

/* An axis whose state is not known has no line. */
static void write_axes(struct writer *writer, const char *name, const char *help,
                       bool (*holds)(enum weft_402_state state))
{
    declare(writer, "gauge", name, help);
    FOR_EACH_BUS (bus, writer) {
        FOR_EACH_NODE_ID (id, bus) {
            const struct node_layout *node = bus->layout->nodes[id];
            for (size_t i = 0; i < node->axis_count; i++) {
                enum weft_402_state state = weft__axis_shown_state(bus, id, &node->axes[i]);
                if (state == WEFT_402_UNKNOWN)
                    continue;
                begin(writer, "", bus);
                print(writer, ",node=\"%u\",channel=\"%u\"} %d\n", id, node->axes[i].channel,
                      holds(state));
            }
        }
    }
}

char *weft__metrics(const struct model *model)
{
    struct writer writer = {.model = model};
    write_process(&writer);
    write_buses(&writer);
    write_timing(&writer);
    write_nodes(&writer);
    write_axes(&writer, "axis_enabled", "Whether a drive is in Operation enabled.", is_enabled);
    write_axes(&writer, "axis_fault", "Whether a drive is in fault.", weft__is_fault);
    return weft__text_finish(&writer.text);
}
