#include "stress/faulty_bus.h"

#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/indices.h>
#include <weft/objects.h>

#include "stress/dice.h"
#include "support/check.h"

enum { CONTROLLER_SLOTS = 3 };

#define TRAVEL_NS (200 * WEFT_US)

static void put(struct member *station, const struct weft_frame *frame)
{
    if (station->tail - station->head == FAULTY_INBOX)
        return;
    struct weft_frame *copy = &station->inbox[station->tail++ % FAULTY_INBOX];
    *copy = (struct weft_frame){frame->id, frame->len, .time_ns = station->line->now_ns};
    memcpy(copy->data, frame->data, frame->len);
}

static bool misses(struct member *device, const struct weft_frame *frame)
{
    int64_t now_ns = device->line->now_ns;
    bool in_burst = frame->id == WEFT_COB_NMT && now_ns - device->command_ns < WEFT_MS;
    if (frame->id == WEFT_COB_NMT)
        device->command_ns = now_ns;
    return (in_burst && device->misses_bursts) ||
           now_ns - device->reset_ns < device->deaf_ms * WEFT_MS;
}

static void offer(struct member *station, const struct weft_frame *frame)
{
    const struct ailment *ailment = &station->ailment;
    uint64_t *dice = &station->line->dice;
    if (misses(station, frame) || ailment->deaf || ailment->link_lost ||
        (ailment->loss && roll(dice, 100) < ailment->loss))
        return;
    put(station, frame);
    if (ailment->repeats && roll(dice, 100) < ailment->repeats)
        put(station, frame);
}

static void trace(const struct member *sender, const struct weft_frame *frame)
{
    printf("%.4f %03X#%s", (double)sender->line->now_ns / WEFT_SECOND, frame->id & WEFT_ID_MASK,
           frame->id & WEFT_ID_REMOTE ? "R" : "");
    for (unsigned i = 0; i < frame->len && !(frame->id & WEFT_ID_REMOTE); i++)
        printf("%02X", frame->data[i]);
    putchar('\n');
}

static void send(void *arg, const struct weft_frame *frames, size_t count)
{
    struct member *sender = arg;
    struct faulty_bus *line = sender->line;
    for (const struct weft_frame *frame = frames; frame < frames + count; frame++) {
        if (sender == line->stations)
            line->observer->sent(frame);
        bool is_boot_up = frame->id > WEFT_COB_HEARTBEAT && frame->id <= WEFT_COB_HEARTBEAT + 127 &&
                          frame->data[0] == WEFT_BOOT_UP;
        if (sender->ailment.mute || sender->ailment.link_lost ||
            (is_boot_up && sender->boots_unheard))
            continue;
        int64_t expiry_ns =
            frame->lifetime_ms ? line->now_ns + frame->lifetime_ms * WEFT_MS : WEFT_NEVER;
        CHECK(weft__station_put(&sender->queue, frame, line->now_ns, expiry_ns));
    }
}

/* Hands out the frames that have crossed the wire by now. Returns when the next one will have. */
static int64_t carry(struct faulty_bus *line)
{
    const struct weft_frame *frame = &line->wire.frame;
    for (;;) {
        struct station *queue = line->sender ? NULL : weft__medium_start(&line->wire);
        if (queue)
            line->sender = WEFT_CONTAINER_OF(queue, struct member, queue);
        if (!line->sender || frame->time_ns > line->now_ns)
            return line->sender ? frame->time_ns : WEFT_NEVER;
        if (line->trace)
            trace(line->sender, frame);
        for (struct member *other = line->stations; other < line->stations + FAULTY_STATIONS;
             other++) {
            if (other != line->sender)
                offer(other, frame);
        }
        line->sender = NULL;
    }
}

bool faulty_bus_command(struct faulty_bus *line, enum weft_nmt_command command, uint8_t node_id)
{
    struct member *master = line->stations;
    struct weft_frame frame = {WEFT_COB_NMT, 2, .data = {(uint8_t)command, node_id}};
    if (master->ailment.deaf || master->ailment.link_lost ||
        master->tail - master->head == FAULTY_INBOX)
        return false;
    put(master, &frame);
    for (unsigned i = 1; i < FAULTY_STATIONS; i++)
        offer(&line->stations[i], &frame);
    return true;
}

static int64_t next_arrival_ns(const struct member *station)
{
    if (station->head == station->tail)
        return WEFT_NEVER;
    return station->inbox[station->head % FAULTY_INBOX].time_ns + TRAVEL_NS +
           station->ailment.delay_ms * WEFT_MS;
}

/* As on a shard, what has arrived is read before any deadline is looked at. Returns the next. */
static int64_t run(struct member *station)
{
    static struct weft_frame frames[FAULTY_INBOX];
    int64_t now_ns = station->line->now_ns;
    size_t count = 0;
    while (next_arrival_ns(station) <= now_ns)
        frames[count++] = station->inbox[station->head++ % FAULTY_INBOX];
    const struct observer *observer =
        station == station->line->stations ? station->line->observer : NULL;
    for (size_t i = 0; observer && i < count; i++)
        observer->heard(&frames[i]);
    int64_t due_ns;
    weft_core_run(station->core, frames, count, now_ns);
    weft_core_set_link(station->core, station->ailment.link_lost ? WEFT_CAN_BUS_OFF : WEFT_CAN_UP);
    do
        due_ns = weft_core_run(station->core, NULL, 0, now_ns);
    while (due_ns <= now_ns);
    if (observer)
        observer->ran();
    return due_ns;
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

void faulty_bus_wait_ms(struct faulty_bus *line, int64_t duration_ms)
{
    int64_t end_ns = line->now_ns + duration_ms * WEFT_MS;
    for (;;) {
        int64_t next_ns = end_ns;
        for (unsigned i = 0; i < FAULTY_STATIONS; i++) {
            if (!line->stations[i].ailment.stalled)
                next_ns = earlier(next_ns, run(&line->stations[i]));
        }
        next_ns = earlier(next_ns, carry(line));
        if (line->stations->ailment.stalled)
            line->stalled_ns = line->now_ns;
        if (line->now_ns == end_ns)
            return;
        for (unsigned i = 0; i < FAULTY_STATIONS; i++) {
            if (!line->stations[i].ailment.stalled)
                next_ns = earlier(next_ns, next_arrival_ns(&line->stations[i]));
        }
        line->now_ns = next_ns;
    }
}

void faulty_bus_power_off(struct faulty_bus *line, unsigned station)
{
    weft_node_close(line->stations[station].node);
    line->stations[station].node = NULL;
    line->stations[station].queue.count = 0;
}

static void on_reset(void *arg, struct weft_node *node, enum weft_nmt_command command)
{
    struct member *device = arg;
    (void)command;
    device->was_reset = true;
    device->reset_ns = device->line->now_ns;
    CHECK(weft_node_set(node, weft_dict_find(device->line->dict, WEFT_INDEX_HEARTBEAT, 0),
                        device->heartbeat_ms) == 0);
}

static void on_state(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    struct member *device = arg;
    bool starts = device->was_reset && device->starts_itself && state == WEFT_PRE_OPERATIONAL;
    device->was_reset = false;
    if (starts)
        weft_node_command(node, WEFT_NMT_START);
}

void faulty_bus_power_on(struct faulty_bus *line, unsigned station)
{
    struct member *device = &line->stations[station];
    faulty_bus_power_off(line, station);
    device->head = device->tail;
    device->ailment.stalled = false;
    run(device);
    struct weft_node_options options = {.dict = line->dict,
                                        .id = device->is_spare ? WEFT_UNCONFIGURED
                                                               : line->nodes[station - 1].id,
                                        .on_state = on_state,
                                        .on_reset = on_reset,
                                        .arg = device};
    CHECK(weft_node_open(device->core, &options, &device->node, NULL) == 0);
    on_reset(device, device->node, WEFT_NMT_RESET);
    CHECK(weft_node_start(device->node) == 0);
}

void faulty_bus_open(struct faulty_bus *line, struct weft_dict *dict, int64_t now_ns, uint64_t seed)
{
    memset(line, 0, sizeof *line);
    line->now_ns = now_ns;
    line->dice = seed;
    line->dict = dict;
    for (unsigned i = 0; i < FAULTY_NODES; i++)
        line->nodes[i] =
            (struct weft_node_config){"drive", (uint8_t)(FAULTY_FIRST + i), .dict = dict};
    line->bus = (struct weft_bus_config){
        .name = "line", .master = {.id = 1}, .nodes = line->nodes, .node_count = FAULTY_NODES};
    for (unsigned i = 0; i < FAULTY_STATIONS; i++) {
        struct member *station = &line->stations[i];
        struct weft_core_options options = {.send = send, .arg = station};
        station->line = line;
        station->queue.slots = CONTROLLER_SLOTS;
        weft__medium_join(&line->wire, &station->queue, now_ns);
        CHECK(weft_core_open(&options, &station->core, NULL) == 0);
        run(station);
    }
}

void faulty_bus_close(struct faulty_bus *line)
{
    weft_master_close(line->master);
    for (unsigned i = 0; i < FAULTY_STATIONS; i++) {
        faulty_bus_power_off(line, i);
        weft_core_close(line->stations[i].core);
        weft_free(line->stations[i].queue.waiting);
    }
}
