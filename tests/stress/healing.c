/*
 * Random networks meet random faults in virtual time, and must then become fully operational and
 * stay so. Run as `stress-healing FIRST_SEED COUNT`; a count of 1 prints every frame and event.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/objects.h>
#include <weft/view.h>

#include "stress/dice.h"
#include "stress/field.h"
#include "support/check.h"

enum { CYCLE_MS = 50, BEAT_MS = 100, MAX_FAULTS = 12, HEALING_MS = 90000, STEADY_MS = 1500 };

enum { BACKED_OFF_MS = 3600000 }; /* Once the master has said that it tries ever more rarely. */

static const char label[] = "a label that takes several segments";
static const struct weft_object swapped_inputs[] = {{0x6064, 0}, {0x6041, 0}};
static const struct weft_object swapped_outputs[] = {{0x607A, 0}, {0x6040, 0}};
static const struct weft_pdo_config tpdo = {1, .mapping = swapped_inputs, .mapping_count = 2};
static const struct weft_pdo_config rpdo = {1, .mapping = swapped_outputs, .mapping_count = 2};

static struct field field;
static struct weft_view *view;
static bool controlling;
static unsigned events;
static unsigned patience_ms;
static int64_t number;
static struct axis {
    struct weft_var position;
    struct weft_var target;
    struct weft_var controlword;
    uint8_t error_behaviour;
    struct weft_write writes[2];
} axes[FIELD_NODES];

static unsigned choose(unsigned sides)
{
    return roll(&field.dice, sides);
}

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    events++;
    if (strstr(event->message, "ever more rarely"))
        patience_ms = BACKED_OFF_MS;
    if (field.trace)
        printf("%.4f node %u: %s\n", (double)field.now_ns / WEFT_SECOND, event->node_id,
               event->message);
}

/*
 * The master cannot heal what it cannot see. So every node is monitored, and only one with a
 * heartbeat needs its configuration: a guarded node shows no sign of a restart in mid-boot whose
 * boot-up message was lost.
 */
static void choose_node(struct weft_node_config *node, struct axis *axis)
{
    bool beats = choose(3);
    if (beats) {
        node->heartbeat_ms = (struct weft_setting)WEFT_SET(BEAT_MS);
        node->monitors_master = choose(2);
    } else {
        node->guard_time_ms = (struct weft_setting)WEFT_SET(BEAT_MS);
        node->life_time_factor = (struct weft_setting)WEFT_SET(3);
    }
    node->mandatory = choose(4) == 0;
    node->skip_reset = choose(4) == 0;
    node->restore_sub = choose(4) == 0;
    node->configuration_date = choose(4) == 0;
    node->tpdos = &tpdo;
    node->tpdo_count = choose(1 + beats);
    node->rpdos = &rpdo;
    node->rpdo_count = choose(1 + beats);
    axis->error_behaviour = (uint8_t)choose(3);
    axis->writes[0] = (struct weft_write){0x1029, 1, &axis->error_behaviour, 1};
    axis->writes[1] = (struct weft_write){0x2000, 0, (const uint8_t *)label, sizeof label - 1};
    node->writes = axis->writes;
    node->write_count = choose(2 + beats);
    if (field.trace)
        printf(
            "node %u: heartbeat %d, monitors master %d, mandatory %d, skip reset %d, restore %u, "
            "stamp %u, %zu writes, 1029:01 = %u\n",
            node->id, node->heartbeat_ms.set, node->monitors_master, node->mandatory,
            node->skip_reset, node->restore_sub, node->configuration_date, node->write_count,
            axis->error_behaviour);
}

static void start_network(void)
{
    struct weft_master_config *master = &field.bus.master;
    master->sync_period_us = CYCLE_MS * 1000;
    master->heartbeat_ms = BEAT_MS;
    master->start_all_nodes = choose(4) == 0;
    master->reset_all_nodes = choose(4) == 0;
    master->nmt_inhibit_100us = choose(4) == 0 ? (uint16_t)choose(1000) : 0;
    master->sdo_timeout_ms = choose(2) ? 100 : 1000;
    for (unsigned i = 0; i < FIELD_NODES; i++) {
        choose_node(&field.nodes[i], &axes[i]);
        field_power_on(&field, 1 + i);
    }
    struct weft_error error;
    struct weft_master_options options = {&field.bus, on_event, NULL};
    if (weft_master_open(field.stations->core, &options, &field.master, &error) < 0)
        check_failed(__FILE__, __LINE__, error.message);
    CHECK(weft_view_open(field.master, &view, NULL) == 0);
    for (unsigned i = 0; i < FIELD_NODES; i++) {
        uint8_t id = field.nodes[i].id;
        CHECK(weft_view_input(view, id, "6064:00", &axes[i].position, NULL) == 0);
        CHECK(weft_view_output(view, id, "607A:00", &axes[i].target, NULL) == 0);
        CHECK(weft_view_output(view, id, "6040:00", &axes[i].controlword, NULL) == 0);
    }
    controlling = true;
    CHECK(weft_master_start(field.master) == 0);
}

static void control(void)
{
    weft_view_wait(view, 0);
    for (unsigned i = 0; i < FIELD_NODES; i++) {
        weft_view_acknowledge(view, field.nodes[i].id);
        CHECK(weft_view_set(view, &axes[i].target, number) == 0);
        CHECK(weft_view_set(view, &axes[i].controlword, 0) == 0);
    }
    weft_view_commit(view);
}

static void pass_ms(unsigned duration_ms)
{
    for (unsigned step_ms; duration_ms > 0; duration_ms -= step_ms) {
        step_ms = duration_ms < CYCLE_MS ? duration_ms : CYCLE_MS;
        if (controlling && !field.stations->ailment.stalled)
            control();
        field_wait_ms(&field, step_ms);
    }
}

static void upset_device(unsigned station)
{
    static const enum weft_nmt_command whims[] = {WEFT_NMT_PREOP, WEFT_NMT_STOP, WEFT_NMT_RESET,
                                                  WEFT_NMT_RESET_COMM};
    struct weft_node *node = field.stations[station].node;
    unsigned kind = choose(4);
    if (kind == 0)
        field_power_off(&field, station);
    else if (kind == 1 && node && !field.stations[station].ailment.stalled)
        weft_node_command(node, whims[choose(4)]);
    else
        field_power_on(&field, station);
}

static void strike(void)
{
    unsigned station = choose(2) ? 0 : 1 + choose(FIELD_NODES);
    struct ailment *ailment = &field.stations[station].ailment;
    unsigned kind = choose(12);
    if (field.trace)
        printf("%.4f fault %u at station %u\n", (double)field.now_ns / WEFT_SECOND, kind, station);
    if (kind < 7)
        *ailment = (struct ailment){
            .stalled = kind == 0,
            .deaf = kind == 1,
            .mute = kind == 2,
            .link_lost = kind == 3,
            .loss = kind == 4 ? 1 + choose(30) : 0,
            .repeats = kind == 5 ? 1 + choose(30) : 0,
            .delay_ms = kind == 6 ? choose(2 * field.bus.master.sdo_timeout_ms) : 0,
        };
    else if (kind < 9)
        *ailment = (struct ailment){0};
    else if (station == 0)
        controlling = choose(2);
    else
        upset_device(station);
    static const unsigned spans_ms[] = {10, 400, 3000};
    pass_ms(choose(spans_ms[choose(3)]));
}

static void end_faults(void)
{
    if (field.trace)
        printf("%.4f the faults end\n", (double)field.now_ns / WEFT_SECOND);
    controlling = true;
    for (unsigned i = 0; i < FIELD_STATIONS; i++) {
        field.stations[i].ailment = (struct ailment){0};
        if (i > 0 && !field.stations[i].node)
            field_power_on(&field, i);
    }
}

static const struct weft_entry *entry(uint16_t index)
{
    return weft_dict_find(field.dict, index, 0);
}

static bool is_configured(unsigned i)
{
    size_t size;
    const void *text = weft_node_get_bytes(field.stations[1 + i].node, entry(0x2000), &size);
    return field.nodes[i].write_count < 2 ||
           (size == sizeof label - 1 && memcmp(text, label, size) == 0);
}

/* New numbers get through both ways, and nothing is reported for longer than any timeout. */
static bool is_steady(void)
{
    number++;
    for (unsigned i = 0; i < FIELD_NODES; i++)
        CHECK(weft_node_set(field.stations[1 + i].node, entry(0x6064), -number) == 0);
    events = 0;
    pass_ms(STEADY_MS);
    for (unsigned i = 0; i < FIELD_NODES; i++) {
        struct weft_node *node = field.stations[1 + i].node;
        if (weft_node_state(node) != WEFT_OPERATIONAL ||
            !weft_view_alive(view, field.nodes[i].id) || !is_configured(i) ||
            weft_view_get(view, &axes[i].position) != -number ||
            weft_node_get(node, entry(0x607A)) != number)
            return false;
    }
    return events == 0;
}

/* Most begin just before the time passes 31 or 32 bits of milliseconds or microseconds. */
static int64_t start_time_ns(unsigned long seed)
{
    static const int64_t wraps_ns[] = {3 * WEFT_SECOND, WEFT_US << 31, WEFT_US << 32, WEFT_MS << 31,
                                       WEFT_MS << 32};
    return wraps_ns[seed % (sizeof wraps_ns / sizeof *wraps_ns)] - 2 * WEFT_SECOND;
}

static bool heals(struct weft_dict *dict, unsigned long seed, bool trace, unsigned long *faults)
{
    field_open(&field, dict, start_time_ns(seed), seed);
    field.trace = trace;
    patience_ms = HEALING_MS;
    start_network();
    pass_ms(choose(2) * choose(1000));
    for (unsigned count = 1 + choose(MAX_FAULTS); count > 0; count--, ++*faults)
        strike();
    end_faults();
    bool healed = false;
    for (unsigned waited_ms = 0; !healed && waited_ms < patience_ms; waited_ms += STEADY_MS)
        healed = is_steady();
    field_close(&field);
    return healed;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    unsigned long first = strtoul(argv[1], NULL, 10);
    unsigned long count = strtoul(argv[2], NULL, 10);
    unsigned long faults = 0;
    unsigned long healed = 0;
    struct weft_dict *dict;
    leaks_begin();
    CHECK(weft_dict_load(WEFT_SOURCE_DIR "/docs/examples/drive.eds", &dict, NULL) == 0);
    for (unsigned long seed = first; seed < first + count; seed++) {
        if (heals(dict, seed, count == 1, &faults))
            healed++;
        else
            printf("seed %lu did not heal\n", seed);
    }
    weft_dict_close(dict);
    leaks_end();
    printf("%lu of %lu networks healed, after %lu faults\n", healed, count, faults);
    return count == 0 || healed != count;
}
