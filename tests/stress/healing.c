/*
 * Random networks meet random faults and an operator in virtual time. They must then come to rest
 * as the operator left them, with no outputs to a node whose restart is unacknowledged, and become
 * fully operational once they are released. The invariants must hold throughout. Run as
 * `stress-healing FIRST_SEED COUNT`; a count of 1 prints every frame and event.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/objects.h>
#include <weft/view.h>

#include "stress/dice.h"
#include "stress/faulty_bus.h"
#include "stress/invariants.h"
#include "support/check.h"

enum { CYCLE_MS = 50, MAX_FAULTS = 12, HEALING_MS = 90000, STEADY_MS = 1500 };

enum { BACKED_OFF_MS = 3600000 }; /* Once the master has said that it tries ever more rarely. */

static const char label[] = "a label that takes several segments";
static const struct weft_object swapped_inputs[] = {{0x6064, 0}, {0x6041, 0}};
static const struct weft_object swapped_outputs[] = {{0x607A, 0}, {0x6040, 0}};
static const struct weft_pdo_config tpdo = {1, .mapping = swapped_inputs, .mapping_count = 2};
static const struct weft_pdo_config rpdo = {1, .mapping = swapped_outputs, .mapping_count = 2};

static struct faulty_bus line;
static struct weft_view *view;
static bool controlling;
static bool foreign_operator; /* Another program on the bus, rather than the application. */
static bool output_leaked;
static unsigned events;
static unsigned patience_ms;
static int64_t number = 1;
static struct axis {
    struct weft_var position;
    struct weft_var target;
    struct weft_var controlword;
    enum weft_nmt_state ordered; /* By the operator. */
    bool unacknowledged;         /* It has restarted, and the application does not say so. */
    bool started_by_others;
    bool stopped_by_others;
    bool removed;
    bool differs; /* The master has said that it lacks something, so the operator resets it. */
    uint8_t error_behaviour;
    struct weft_write writes[2];
} axes[FAULTY_NODES];

static unsigned choose(unsigned sides)
{
    return roll(&line.dice, sides);
}

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    events++;
    invariants_event(event);
    /* A stall's stop hides an unheard restart in the two cycles before it. */
    for (unsigned i = 0; i < FAULTY_NODES && event->kind == WEFT_EVENT_RESUMED; i++)
        axes[i].unacknowledged &= !invariants_stop_hides_restart(line.nodes[i].id);
    /* Losing the request for a PDO twice, and nothing else, looks like a node without that PDO. */
    if (event->code == WEFT_CODE_LEFT_RUNNING ||
        (event->code == WEFT_CODE_PDO_UNUSED &&
         (strstr(event->message, "left running") || strstr(event->message, "timed out"))))
        axes[event->node_id - FAULTY_FIRST].differs = true;
    if (event->code == WEFT_CODE_BACKING_OFF || event->code == WEFT_CODE_DISOBEDIENT)
        patience_ms = BACKED_OFF_MS;
    if (line.trace)
        printf("%.4f node %u: %s\n", (double)line.now_ns / WEFT_SECOND, event->node_id,
               event->message);
}

/*
 * The master cannot heal what it cannot see. So every node is monitored, and a guarded one that
 * starts by itself needs no configuration: it shows no sign of a restart whose boot-up is lost.
 */
static void choose_node(struct weft_node_config *node, struct axis *axis, struct member *device)
{
    *axis = (struct axis){.ordered = WEFT_OPERATIONAL};
    node->skip_boot = choose(5) == 0;
    device->starts_itself = choose(5) == 0;
    static const unsigned deaf_ms[] = {5, 50, 400, 1500};
    device->deaf_ms = choose(4) == 0 ? deaf_ms[choose(4)] : 0;
    device->boots_unheard = choose(8) == 0;
    device->misses_bursts = line.wire.bit_rate && choose(4) == 0;
    bool beats = choose(3);
    if (beats) {
        node->heartbeat_ms = (struct weft_setting)WEFT_SET(FAULTY_BEAT_MS);
        node->monitors_master = choose(2);
    } else {
        node->guard_time_ms = (struct weft_setting)WEFT_SET(FAULTY_BEAT_MS);
        node->life_time_factor = (struct weft_setting)WEFT_SET(3);
    }
    node->mandatory = choose(4) == 0;
    node->lss = device->is_spare = node->id == FAULTY_FIRST && choose(4) == 0;
    node->skip_reset = choose(4) == 0;
    device->heartbeat_ms = node->skip_boot && beats ? FAULTY_BEAT_MS : 0;
    bool configured = !node->skip_boot && (beats || !device->starts_itself);
    node->restore_sub = choose(4) == 0;
    node->configuration_date = choose(4) == 0;
    node->tpdos = &tpdo;
    node->tpdo_count = choose(1 + configured);
    node->rpdos = &rpdo;
    node->rpdo_count = choose(1 + configured);
    axis->error_behaviour = (uint8_t)choose(3);
    axis->writes[0] = (struct weft_write){0x1029, 1, &axis->error_behaviour, 1};
    axis->writes[1] = (struct weft_write){0x2000, 0, (const uint8_t *)label, sizeof label - 1};
    node->writes = axis->writes;
    node->write_count = choose(2 + configured);
    if (line.trace)
        printf(
            "node %u: heartbeat %d, monitors master %d, mandatory %d, skip reset %d, restore %u, "
            "stamp %u, %zu writes, 1029:01 = %u, skip boot %d, starts itself %d, "
            "deaf %u ms, no boot-up %d, misses bursts %d, spare %d\n",
            node->id, node->heartbeat_ms.set, node->monitors_master, node->mandatory,
            node->skip_reset, node->restore_sub, node->configuration_date, node->write_count,
            axis->error_behaviour, node->skip_boot, device->starts_itself, device->deaf_ms,
            device->boots_unheard, device->misses_bursts, device->is_spare);
}

static void start_network(void)
{
    struct weft_master_config *master = &line.bus.master;
    static const uint32_t bit_rates[] = {0, 50000, 125000, 1000000};
    master->bit_rate = line.wire.bit_rate = bit_rates[choose(4)];
    if (master->bit_rate)
        weft_core_set_bit_rate(line.stations->core, master->bit_rate);
    if (line.trace)
        printf("%u bit/s\n", master->bit_rate);
    master->sync_period_us = CYCLE_MS * 1000;
    master->heartbeat_ms = FAULTY_BEAT_MS;
    master->manual_start = choose(8) == 0;
    master->manual_start_nodes = choose(8) == 0;
    master->start_all_nodes = choose(4) == 0;
    master->reset_all_nodes = choose(4) == 0;
    master->nmt_inhibit_100us = choose(4) == 0 ? (uint16_t)choose(1000) : 0;
    master->sdo_timeout_ms = choose(2) ? 100 : 1000;
    for (unsigned i = 0; i < FAULTY_NODES; i++) {
        choose_node(&line.nodes[i], &axes[i], &line.stations[1 + i]);
        faulty_bus_power_on(&line, 1 + i);
    }
    struct weft_error error;
    struct weft_master_options options = {&line.bus, on_event, NULL};
    if (weft_master_open(line.stations->core, &options, &line.master, &error) < 0)
        check_failed(__FILE__, __LINE__, error.message);
    CHECK(weft_view_open(line.master, &view, NULL) == 0);
    for (unsigned i = 0; i < FAULTY_NODES; i++) {
        uint8_t id = line.nodes[i].id;
        CHECK(weft_view_input(view, id, "6064:00", &axes[i].position, NULL) == 0);
        CHECK(weft_view_output(view, id, "607A:00", &axes[i].target, NULL) == 0);
        CHECK(weft_view_output(view, id, "6040:00", &axes[i].controlword, NULL) == 0);
    }
    controlling = true;
    foreign_operator = choose(2);
    output_leaked = false;
    CHECK(weft_master_start(line.master) == 0);
}

static void control(void)
{
    weft_view_wait(view, 0);
    weft_view_resume(view);
    for (unsigned i = 0; i < FAULTY_NODES; i++) {
        if (!axes[i].unacknowledged)
            weft_view_acknowledge(view, line.nodes[i].id);
        CHECK(weft_view_set(view, &axes[i].target, number) == 0);
        CHECK(weft_view_set(view, &axes[i].controlword, invariants_epoch(line.nodes[i].id)) == 0);
    }
    weft_view_commit(view);
}

static const struct weft_entry *entry(uint16_t index)
{
    return weft_dict_find(line.dict, index, 0);
}

static void check_outputs(void)
{
    for (unsigned i = 0; i < FAULTY_NODES; i++) {
        struct weft_node *node = line.stations[1 + i].node;
        output_leaked |= node && axes[i].unacknowledged && weft_node_get(node, entry(0x607A));
    }
}

static void pass_ms(unsigned duration_ms)
{
    for (unsigned step_ms; duration_ms > 0; duration_ms -= step_ms) {
        step_ms = duration_ms < CYCLE_MS ? duration_ms : CYCLE_MS;
        if (controlling && !line.stations->ailment.stalled)
            control();
        faulty_bus_wait_ms(&line, step_ms);
        check_outputs();
    }
}

/*
 * A node that was in service needs a start after its restart, heard or not, and the master must not
 * give one without a new boot. A start by itself or by the operator hides an unheard restart,
 * and so does the repeated start of a node with `boot: false` that has sent no state or TPDO.
 */
static void restart(unsigned station)
{
    const struct member *device = &line.stations[station];
    struct axis *axis = &axes[station - 1];
    const struct weft_node_config *config = &line.nodes[station - 1];
    bool is_unheard = config->skip_boot && !invariants_was_heard(config->id);
    axis->unacknowledged |= device->node && !is_unheard && !device->starts_itself &&
                            !axis->started_by_others &&
                            weft_node_state(device->node) == WEFT_OPERATIONAL &&
                            weft_node_get(device->node, entry(0x607A));
    faulty_bus_power_on(&line, station);
}

static void order(enum weft_nmt_command command, uint8_t node_id)
{
    if (foreign_operator && line.wire.bit_rate)
        faulty_bus_wait_ms(&line, 1); /* It keeps its own commands apart. */
    if (line.trace)
        printf("%.4f the operator commands %02X%02X\n", (double)line.now_ns / WEFT_SECOND, command,
               node_id);
    if (!foreign_operator) {
        faulty_bus_wait_ms(&line, 0); /* What the master has sent already is not against this. */
        invariants_command(command, node_id);
    }
    if (foreign_operator ? !faulty_bus_command(&line, command, node_id)
                         : weft_master_command(line.master, command, node_id) < 0)
        return;
    for (unsigned i = 0; i < FAULTY_NODES; i++) {
        if (node_id != WEFT_ALL_NODES && node_id != line.nodes[i].id)
            continue;
        axes[i].ordered = command == WEFT_NMT_STOP    ? WEFT_STOPPED
                          : command == WEFT_NMT_PREOP ? WEFT_PRE_OPERATIONAL
                                                      : WEFT_OPERATIONAL;
        axes[i].stopped_by_others |= axes[i].ordered != WEFT_OPERATIONAL;
        axes[i].started_by_others |= command == WEFT_NMT_START;
        axes[i].unacknowledged &= !axes[i].started_by_others;
    }
}

/* Adding a node forgets a stop, unless that is still on its way. A start removes the doubt. */
static void add_or_remove(unsigned i)
{
    faulty_bus_wait_ms(&line, 0);
    invariants_add_or_remove(line.nodes[i].id);
    CHECK((axes[i].removed ? weft_master_add(line.master, &line.nodes[i], NULL)
                           : weft_master_remove(line.master, line.nodes[i].id)) == 0);
    axes[i].removed = !axes[i].removed;
    if (!axes[i].removed && axes[i].stopped_by_others)
        order(WEFT_NMT_START, line.nodes[i].id);
}

static void start_master(void)
{
    if (line.trace)
        printf("%.4f the master is started\n", (double)line.now_ns / WEFT_SECOND);
    CHECK(weft_master_command(line.master, WEFT_NMT_START, line.bus.master.id) == 0);
}

static void monitor_anew(const struct weft_node_config *node)
{
    uint16_t guard_ms = node->heartbeat_ms.set ? 0 : FAULTY_BEAT_MS;
    invariants_monitor(node->id);
    CHECK(weft_master_monitor(line.master, node->id, FAULTY_TIMEOUT_MS, guard_ms) == 0);
}

/* Only the application removes nodes, so that it is clear which commands came before that. */
static void operate(void)
{
    static const enum weft_nmt_command commands[] = {WEFT_NMT_STOP, WEFT_NMT_PREOP, WEFT_NMT_START,
                                                     WEFT_NMT_RESET, WEFT_NMT_RESET_COMM};
    unsigned i = choose(FAULTY_NODES);
    if (!foreign_operator && line.stations->ailment.stalled)
        return;
    if (!foreign_operator && choose(3) == 0)
        add_or_remove(i);
    else
        order(commands[choose(5)], choose(4) ? line.nodes[i].id : WEFT_ALL_NODES);
    if (!line.stations->ailment.stalled && choose(3) == 0)
        start_master();
    if (!line.stations->ailment.stalled && choose(3) == 0 && !axes[i].removed)
        monitor_anew(&line.nodes[i]);
}

static void upset_device(unsigned station)
{
    static const enum weft_nmt_command whims[] = {WEFT_NMT_PREOP, WEFT_NMT_STOP, WEFT_NMT_RESET,
                                                  WEFT_NMT_RESET_COMM};
    struct weft_node *node = line.stations[station].node;
    unsigned kind = choose(4);
    if (kind == 0)
        faulty_bus_power_off(&line, station);
    else if (kind == 1 && node && !line.stations[station].ailment.stalled)
        weft_node_command(node, whims[choose(4)]);
    else
        restart(station);
}

static void strike(void)
{
    unsigned station = choose(2) ? 0 : 1 + choose(FAULTY_NODES);
    struct ailment *ailment = &line.stations[station].ailment;
    unsigned kind = choose(16);
    if (line.trace)
        printf("%.4f fault %u at station %u\n", (double)line.now_ns / WEFT_SECOND, kind, station);
    if (kind < 7)
        *ailment = (struct ailment){
            .stalled = kind == 0,
            .deaf = kind == 1,
            .mute = kind == 2,
            .link_lost = kind == 3,
            .loss = kind == 4 ? 1 + choose(30) : 0,
            .repeats = kind == 5 ? 1 + choose(30) : 0,
            .delay_ms = kind == 6 ? choose(2 * line.bus.master.sdo_timeout_ms) : 0,
        };
    else if (kind < 9)
        *ailment = (struct ailment){0};
    else if (kind >= 12)
        operate();
    else if (station == 0)
        controlling = choose(2);
    else
        upset_device(station);
    static const unsigned spans_ms[] = {10, 400, 3000};
    pass_ms(choose(spans_ms[choose(3)]));
}

static void end_faults(void)
{
    if (line.trace)
        printf("%.4f the faults end\n", (double)line.now_ns / WEFT_SECOND);
    controlling = true;
    for (unsigned i = 0; i < FAULTY_STATIONS; i++) {
        line.stations[i].ailment = (struct ailment){0};
        if (i > 0 && !line.stations[i].node)
            faulty_bus_power_on(&line, i);
        if (i > 0 && axes[i - 1].removed)
            add_or_remove(i - 1);
    }
}

static bool is_configured(unsigned i)
{
    size_t size;
    const void *text = weft_node_get_bytes(line.stations[1 + i].node, entry(0x2000), &size);
    return line.nodes[i].write_count < 2 ||
           (size == sizeof label - 1 && memcmp(text, label, size) == 0);
}

static bool is_as_ordered(unsigned i)
{
    struct weft_node *node = line.stations[1 + i].node;
    bool runs = axes[i].ordered == WEFT_OPERATIONAL;
    bool awaits_its_check = !runs && !line.nodes[i].heartbeat_ms.set;
    if (weft_node_state(node) != axes[i].ordered || !(is_configured(i) || awaits_its_check) ||
        weft_view_alive(view, line.nodes[i].id) != runs)
        return false;
    return !runs || (weft_view_get(view, &axes[i].position) == -number &&
                     (axes[i].unacknowledged || weft_node_get(node, entry(0x607A)) == number));
}

/* New numbers get through both ways, and nothing is reported for longer than any timeout. */
static bool is_steady(void)
{
    number++;
    for (unsigned i = 0; i < FAULTY_NODES; i++)
        CHECK(weft_node_set(line.stations[1 + i].node, entry(0x6064), -number) == 0);
    events = 0;
    pass_ms(STEADY_MS);
    for (unsigned i = 0; i < FAULTY_NODES; i++) {
        if (is_as_ordered(i))
            continue;
        if (line.trace)
            printf("node %u is not as it should be\n", line.nodes[i].id);
        return false;
    }
    return events == 0;
}

/* What the network file leaves to the application. A reset of all nodes undoes it. */
static void start_by_hand(void)
{
    struct weft_master_status status;
    if (line.bus.master.manual_start)
        start_master();
    for (unsigned i = 0; i < FAULTY_NODES && line.bus.master.manual_start_nodes; i++) {
        const struct weft_node_status *node = &status.node[line.nodes[i].id];
        CHECK(weft_master_status(line.master, &status) == 0);
        if (axes[i].ordered == WEFT_OPERATIONAL && node->booted && node->state != WEFT_OPERATIONAL)
            order(WEFT_NMT_START, line.nodes[i].id);
    }
}

static bool comes_to_rest(void)
{
    for (unsigned waited_ms = 0; waited_ms < patience_ms; waited_ms += STEADY_MS) {
        for (unsigned i = 0; i < FAULTY_NODES; i++) {
            if (axes[i].differs)
                order(WEFT_NMT_RESET_COMM, line.nodes[i].id);
            axes[i].differs = false;
        }
        start_by_hand();
        if (is_steady())
            return true;
    }
    return false;
}

static void release(void)
{
    for (unsigned i = 0; i < FAULTY_NODES; i++) {
        axes[i].unacknowledged = false;
        if (axes[i].ordered != WEFT_OPERATIONAL)
            order(WEFT_NMT_START, line.nodes[i].id);
    }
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
    faulty_bus_open(&line, dict, start_time_ns(seed), seed);
    line.trace = trace;
    patience_ms = HEALING_MS;
    invariants_begin(&line);
    start_network();
    pass_ms(choose(2) * choose(1000));
    for (unsigned count = 1 + choose(MAX_FAULTS); count > 0; count--, ++*faults)
        strike();
    end_faults();
    const char *failure = comes_to_rest() ? NULL : "did not heal";
    release();
    if (!failure && !comes_to_rest())
        failure = "did not run when it was released";
    if (output_leaked)
        failure = "sent an output to a node whose restart was not acknowledged";
    if (invariants_broken())
        failure = invariants_broken();
    faulty_bus_close(&line);
    if (failure)
        printf("seed %lu %s\n", seed, failure);
    return !failure;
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
    for (unsigned long seed = first; seed < first + count; seed++)
        healed += heals(dict, seed, count == 1, &faults);
    weft_dict_close(dict);
    leaks_end();
    printf("%lu of %lu networks healed, after %lu faults\n", healed, count, faults);
    return count == 0 || healed != count;
}
