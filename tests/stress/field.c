#include "stress/field.h"

#include <stdio.h>
#include <string.h>

#include <weft/indices.h>
#include <weft/objects.h>

#include "stress/dice.h"
#include "support/check.h"

#define TRAVEL_NS (200 * WEFT_US)

static void put(struct station *station, const struct weft_frame *frame)
{
    if (station->tail - station->head == FIELD_INBOX)
        return;
    struct weft_frame *copy = &station->inbox[station->tail++ % FIELD_INBOX];
    *copy = (struct weft_frame){frame->id, frame->len, .time_ns = station->field->now_ns};
    memcpy(copy->data, frame->data, frame->len);
}

static void offer(struct station *station, const struct weft_frame *frame)
{
    const struct ailment *ailment = &station->ailment;
    uint64_t *dice = &station->field->dice;
    if (ailment->deaf || ailment->link_lost || (ailment->loss && roll(dice, 100) < ailment->loss))
        return;
    put(station, frame);
    if (ailment->repeats && roll(dice, 100) < ailment->repeats)
        put(station, frame);
}

static void trace(const struct station *sender, const struct weft_frame *frame)
{
    printf("%.4f %03X#%s", (double)sender->field->now_ns / WEFT_SECOND, frame->id & WEFT_ID_MASK,
           frame->id & WEFT_ID_REMOTE ? "R" : "");
    for (unsigned i = 0; i < frame->len && !(frame->id & WEFT_ID_REMOTE); i++)
        printf("%02X", frame->data[i]);
    putchar('\n');
}

static void broadcast(void *arg, const struct weft_frame *frames, size_t count)
{
    const struct station *sender = arg;
    struct station *stations = sender->field->stations;
    if (sender->ailment.mute || sender->ailment.link_lost)
        return;
    for (const struct weft_frame *frame = frames; frame < frames + count; frame++) {
        if (sender->field->trace)
            trace(sender, frame);
        for (struct station *other = stations; other < stations + FIELD_STATIONS; other++) {
            if (other != sender)
                offer(other, frame);
        }
    }
}

bool field_command(struct field *field, enum weft_nmt_command command, uint8_t node_id)
{
    struct station *master = field->stations;
    struct weft_frame frame = {WEFT_COB_NMT, 2, .data = {(uint8_t)command, node_id}};
    if (master->ailment.deaf || master->ailment.link_lost ||
        master->tail - master->head == FIELD_INBOX)
        return false;
    put(master, &frame);
    for (unsigned i = 1; i < FIELD_STATIONS; i++)
        offer(&field->stations[i], &frame);
    return true;
}

static int64_t next_arrival_ns(const struct station *station)
{
    if (station->head == station->tail)
        return WEFT_NEVER;
    return station->inbox[station->head % FIELD_INBOX].time_ns + TRAVEL_NS +
           station->ailment.delay_ms * WEFT_MS;
}

/* As on a shard, what has arrived is read before any deadline is looked at. Returns the next. */
static int64_t run(struct station *station)
{
    static struct weft_frame frames[FIELD_INBOX];
    int64_t now_ns = station->field->now_ns;
    size_t count = 0;
    while (next_arrival_ns(station) <= now_ns)
        frames[count++] = station->inbox[station->head++ % FIELD_INBOX];
    int64_t due_ns;
    weft_core_run(station->core, frames, count, now_ns);
    weft_core_set_link(station->core, station->ailment.link_lost ? WEFT_CAN_BUS_OFF : WEFT_CAN_UP);
    do
        due_ns = weft_core_run(station->core, NULL, 0, now_ns);
    while (due_ns <= now_ns);
    return due_ns;
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

void field_wait_ms(struct field *field, int64_t duration_ms)
{
    int64_t end_ns = field->now_ns + duration_ms * WEFT_MS;
    for (;;) {
        int64_t next_ns = end_ns;
        for (unsigned i = 0; i < FIELD_STATIONS; i++) {
            if (!field->stations[i].ailment.stalled)
                next_ns = earlier(next_ns, run(&field->stations[i]));
        }
        if (field->now_ns == end_ns)
            return;
        for (unsigned i = 0; i < FIELD_STATIONS; i++) {
            if (!field->stations[i].ailment.stalled)
                next_ns = earlier(next_ns, next_arrival_ns(&field->stations[i]));
        }
        field->now_ns = next_ns;
    }
}

void field_power_off(struct field *field, unsigned station)
{
    weft_node_close(field->stations[station].node);
    field->stations[station].node = NULL;
}

static void on_reset(void *arg, struct weft_node *node, enum weft_nmt_command command)
{
    struct station *device = arg;
    (void)command;
    device->was_reset = true;
    CHECK(weft_node_set(node, weft_dict_find(device->field->dict, WEFT_INDEX_HEARTBEAT, 0),
                        device->heartbeat_ms) == 0);
}

static void on_state(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    struct station *device = arg;
    bool starts = device->was_reset && device->starts_itself && state == WEFT_PRE_OPERATIONAL;
    device->was_reset = false;
    if (starts)
        weft_node_command(node, WEFT_NMT_START);
}

void field_power_on(struct field *field, unsigned station)
{
    struct station *device = &field->stations[station];
    field_power_off(field, station);
    device->head = device->tail;
    device->ailment.stalled = false;
    run(device);
    struct weft_node_options options = {.dict = field->dict,
                                        .id = field->nodes[station - 1].id,
                                        .on_state = on_state,
                                        .on_reset = on_reset,
                                        .arg = device};
    CHECK(weft_node_open(device->core, &options, &device->node, NULL) == 0);
    on_reset(device, device->node, WEFT_NMT_RESET);
    CHECK(weft_node_start(device->node) == 0);
}

void field_open(struct field *field, struct weft_dict *dict, int64_t now_ns, uint64_t seed)
{
    memset(field, 0, sizeof *field);
    field->now_ns = now_ns;
    field->dice = seed;
    field->dict = dict;
    for (unsigned i = 0; i < FIELD_NODES; i++)
        field->nodes[i] =
            (struct weft_node_config){"drive", (uint8_t)(FIELD_FIRST + i), .dict = dict};
    field->bus = (struct weft_bus_config){
        .name = "line", .master = {.id = 1}, .nodes = field->nodes, .node_count = FIELD_NODES};
    for (unsigned i = 0; i < FIELD_STATIONS; i++) {
        struct station *station = &field->stations[i];
        struct weft_core_options options = {.send = broadcast, .arg = station};
        station->field = field;
        CHECK(weft_core_open(&options, &station->core, NULL) == 0);
        run(station);
    }
}

void field_close(struct field *field)
{
    weft_master_close(field->master);
    for (unsigned i = 0; i < FIELD_STATIONS; i++) {
        field_power_off(field, i);
        weft_core_close(field->stations[i].core);
    }
}
