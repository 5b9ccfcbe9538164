/* The recorder through its own API: what its ring holds, which faults count, and many threads. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/bus.h>
#include <weft/clock.h>
#include <weft/network.h>
#include <weft/recorder.h>
#include <weft/view.h>

#include "support/endpoint.h"

enum { FULL_BUS_FRAMES_PER_S = 1000000 / 47, SPAN_MS = 60000 };

static char folder[] = "/tmp/weft-recorder-XXXXXX";
static struct weft_recorder *recorder;

/* What the recorder has reported. Each file is read, checked and removed at once. */
static struct {
    atomic_uint files;
    atomic_uint warnings;
    atomic_uint stalls;
    atomic_uint streamed; /* Frames of the stream in the last file, */
    atomic_uint holes;    /* and how often some were missing between them. */
    char name[512];
} told;

/* The frames of the bus "flood" are numbered, and all bytes after the number are A5. */
static void check_file(const char *path)
{
    FILE *file = fopen(path, "r");
    CHECK(file);
    unsigned streamed = 0, holes = 0;
    uint32_t last = 0;
    double last_time = 0;
    for (char line[256]; fgets(line, sizeof line, file);) {
        double time = strtod(line + 1, NULL);
        CHECK(time >= last_time);
        last_time = time;
        const char *data = strstr(line, ") flood 123#");
        if (!data)
            continue;
        bool is_fd = strstr(data, "##");
        data = strrchr(data, '#') + 1 + is_fd;
        char digits[9] = "";
        uint32_t number = __builtin_bswap32((uint32_t)strtoul(memcpy(digits, data, 8), NULL, 16));
        for (int i = 4; i < (is_fd ? 64 : 8); i++)
            CHECK(memcmp(data + 2 * (size_t)i, "A5", 2) == 0);
        CHECK(strcmp(data + (is_fd ? 128 : 16), " R\n") == 0);
        CHECK(streamed == 0 || number > last);
        holes += streamed++ > 0 && number != last + 1;
        last = number;
    }
    fclose(file);
    CHECK(unlink(path) == 0);
    told.streamed = streamed;
    told.holes = holes;
}

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    if (event->kind == WEFT_EVENT_WARNING) {
        told.warnings++;
        return;
    }
    check_file(event->message);
    CHECK(told.holes == 0 || told.warnings > 0);
    snprintf(told.name, sizeof told.name, "%s", event->message);
    told.stalls += strstr(event->message, "_line1-stall_") != NULL;
    told.files++;
}

static bool has_draft(void)
{
    char pattern[sizeof folder + sizeof "/*.log"];
    snprintf(pattern, sizeof pattern, "%s/*.log", folder);
    glob_t found;
    bool has = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return has;
}

static void open_recorder(uint32_t before_ms, uint32_t after_ms)
{
    told.files = told.warnings = 0;
    struct weft_recorder_options options = {folder, before_ms, after_ms, .on_event = on_event};
    CHECK(weft_recorder_open(&options, &recorder, NULL) == 0);
}

static struct weft_bus *open_bus(const char *address)
{
    struct weft_bus *bus;
    struct weft_bus_options options = {address, .recorder = recorder};
    CHECK(weft_bus_open(stage.loop, &options, &bus, NULL) == 0);
    return bus;
}

static struct endpoint *start_flood(bool is_fd, uint32_t count)
{
    struct weft_frame pattern = {0x123, is_fd ? 64 : 8, .flags = is_fd ? WEFT_FRAME_FD : 0};
    memset(pattern.data, 0xA5, sizeof pattern.data);
    struct endpoint *sender = endpoint_open("virtual:flood");
    endpoint_stream(sender, pattern, count);
    return sender;
}

static uint64_t received(const struct weft_bus *bus)
{
    struct weft_can_stats stats;
    weft_bus_stats(bus, &stats);
    return stats.rx_frames;
}

static void a_ring_holds_its_seconds_of_a_full_bus_without_allocating(void)
{
    enum { SECONDS = 10, FRAMES = SECONDS * FULL_BUS_FRAMES_PER_S };
    open_recorder(SECONDS * 1000, SPAN_MS);
    struct weft_bus *bus = open_bus("virtual:flood");
    size_t allocations = allocations_made();
    int64_t began_ns = weft_now_ns();
    struct endpoint *sender = start_flood(false, FRAMES);
    AWAIT(received(bus) == FRAMES);
    CHECK(allocations_made() - allocations < 100);
    CHECK(weft_recorder_trigger(recorder, "flood", "full/bus") == 0);
    bool outran_the_wire = weft_now_ns() - began_ns < SECONDS * WEFT_SECOND;
    endpoint_close(sender);
    weft_bus_close(bus);
    CHECK(weft_recorder_trigger(recorder, "flood", NULL) == -ENOENT);
    weft_recorder_close(recorder);
    CHECK(told.files == 1 && told.warnings == 0);
    CHECK(told.streamed == FRAMES || !outran_the_wire);
    CHECK(strstr(told.name, "Z_flood-full-bus_"));
}

static void a_ring_that_overflows_says_so(void)
{
    open_recorder(10000, SPAN_MS);
    struct weft_bus *bus = open_bus("virtual:flood");
    struct endpoint *sender = start_flood(true, 2 * FULL_BUS_FRAMES_PER_S);
    AWAIT(received(bus) == 2 * FULL_BUS_FRAMES_PER_S);
    CHECK(weft_recorder_trigger(recorder, NULL, NULL) == 0);
    endpoint_close(sender);
    weft_bus_close(bus);
    weft_recorder_close(recorder);
    CHECK(told.files == 1 && told.warnings == 1 && told.holes == 0 && told.streamed > 0);
}

/* The bus "flood" carries that many frames and has no fault, until perhaps after another's. */
static void record_beside_a_fault(uint32_t frames, bool has_fault_too)
{
    told.files = told.warnings = 0;
    struct weft_recorder_options options = {folder, SPAN_MS / 2, SPAN_MS, 1 << 20, on_event, NULL};
    CHECK(weft_recorder_open(&options, &recorder, NULL) == 0);
    struct weft_bus *line = open_bus("virtual:line");
    struct weft_bus *bus = open_bus("virtual:flood");
    struct endpoint *sender = start_flood(false, frames);
    AWAIT(received(bus) == frames);
    CHECK(weft_recorder_trigger(recorder, "line", NULL) == 0);
    AWAIT(has_draft());
    CHECK(!has_fault_too || weft_recorder_trigger(recorder, "flood", NULL) == 0);
    endpoint_close(sender);
    weft_bus_close(bus);
    weft_bus_close(line);
    weft_recorder_close(recorder);
    CHECK(told.files == 1 && told.warnings == 0 && told.holes == 0 && !has_draft());
}

static void other_buses_are_recorded_within_their_share(void)
{
    record_beside_a_fault(500, false);
    CHECK(told.streamed == 500);
    record_beside_a_fault(4000, false);
    CHECK(told.streamed > 500 && told.streamed * 49 <= (1 << 20) / 16);
    record_beside_a_fault(4000, true);
    CHECK(told.streamed == 4000);
}

static void tell(struct weft_event event, int seconds)
{
    event.bus = "line";
    event.time_ns = seconds * WEFT_SECOND;
    weft_recorder_note(recorder, &event);
}

/* An event that had wrongly begun a recording before this one would give the file its name. */
static void expect_recording(struct weft_event event, int seconds, const char *name)
{
    unsigned files = told.files;
    tell(event, seconds);
    AWAIT(told.files > files);
    CHECK(strstr(told.name, name));
}

static struct weft_event emergency(uint8_t node_id, uint16_t code)
{
    return (struct weft_event){WEFT_EVENT_EMCY, .node_id = node_id, .emcy.code = code};
}

static void only_new_faults_are_recorded(void)
{
    open_recorder(1, 1);
    struct weft_bus *bus = open_bus("virtual:line");
    tell(emergency(5, 0), 0);
    tell((struct weft_event){WEFT_EVENT_BUS, .link = WEFT_CAN_UP}, 0);
    expect_recording(emergency(5, 0x4210), 0, "_line-node5-emcy-4210_");
    for (int second = 0; second <= 3600; second += 30)
        tell(emergency(5, 0x4210), second);
    expect_recording(emergency(5, 0x2310), 3600, "_line-node5-emcy-2310_");
    expect_recording(emergency(6, 0x4210), 3600, "_line-node6-emcy-4210_");
    expect_recording(emergency(5, 0x4210), 3660, "_line-node5-emcy-4210_");
    for (uint16_t code = 0xFF01; code <= 0xFF04; code++)
        expect_recording(emergency(7, code), 3660, "_line-node7-emcy-FF0");
    for (uint16_t code = 0xFF05; code <= 0xFFF0; code++)
        tell(emergency(7, code), 3660);
    expect_recording((struct weft_event){WEFT_EVENT_LOST, .node_id = 7}, 3660, "_line-node7-lost_");
    expect_recording((struct weft_event){.kind = WEFT_EVENT_STALLED}, 3660, "_line-stall_");
    weft_bus_close(bus);
    weft_recorder_close(recorder);
    CHECK(told.files == 10 && told.warnings == 0);
}

static void a_storm_starts_nothing_after_its_first_half_minute(void)
{
    open_recorder(1, 1);
    struct weft_bus *bus = open_bus("virtual:line");
    tell((struct weft_event){WEFT_EVENT_BUS, .link = WEFT_CAN_ABSENT}, 0); /* It was never up. */
    for (uint8_t second = 1; second <= 30; second++)
        expect_recording(emergency(second, 0x3220), second, "-emcy-3220_");
    for (uint8_t second = 31; second <= 100; second++)
        tell(emergency(second, 0x3220), second);
    expect_recording(emergency(5, 0x2310), 102, "_line-node5-emcy-2310_");
    weft_bus_close(bus);
    weft_recorder_close(recorder);
    CHECK(told.files == 31 && told.warnings == 0);
}

static void a_control_thread_that_stays_away_is_recorded(void)
{
    open_recorder(10000, 1);
    struct weft_config *config;
    struct weft_network *network;
    struct weft_view *view;
    CHECK(weft_config_load(WEFT_SOURCE_DIR "/docs/examples/machine.yml", &config, NULL) == 0);
    struct weft_network_options options = {config, .simulate = true, .recorder = recorder};
    CHECK(weft_network_open(stage.loop, &options, &network, NULL) == 0);
    CHECK(weft_network_start(network) == 0);
    CHECK(weft_view_open(weft_network_master(network, "line1"), &view, NULL) == 0);
    struct weft_var controlword;
    CHECK(weft_view_output(view, 2, "6040", &controlword, NULL) == 0);
    while (!weft_view_alive(view, 2))
        weft_view_wait(view, SPAN_MS);
    weft_view_set(view, &controlword, 0);
    weft_view_commit(view);
    AWAIT(told.stalls > 0);
    weft_view_close(view);
    weft_network_close(network);
    weft_recorder_close(recorder);
    weft_config_close(config);
}

static void *keep_triggering(void *stop)
{
    while (!*(atomic_bool *)stop) {
        weft_recorder_trigger(recorder, NULL, "thread");
        pause_ms(7);
    }
    return NULL;
}

/* Rings are overwritten while they are copied, and buses come and go in mid-recording. */
static void no_frame_is_torn_under_overload(bool is_fd)
{
    open_recorder(20, 1);
    struct weft_bus *bus = open_bus("virtual:flood");
    uint32_t frames = is_fd ? 60000 : 200000;
    struct endpoint *sender = start_flood(is_fd, frames);
    atomic_bool stop = false;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, keep_triggering, &stop) == 0);
    while (received(bus) < frames || told.files < 3) {
        struct weft_bus *guest = open_bus("virtual:guest");
        weft_recorder_note(recorder, &(struct weft_event){WEFT_EVENT_STALLED, .bus = "guest"});
        weft_bus_close(guest);
        pause_ms(5);
    }
    stop = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    endpoint_close(sender);
    weft_bus_close(bus);
    weft_recorder_close(recorder);
}

int main(void)
{
    CHECK(mkdtemp(folder));
    endpoint_stage_start();
    a_ring_holds_its_seconds_of_a_full_bus_without_allocating();
    a_ring_that_overflows_says_so();
    other_buses_are_recorded_within_their_share();
    only_new_faults_are_recorded();
    a_storm_starts_nothing_after_its_first_half_minute();
    a_control_thread_that_stays_away_is_recorded();
    no_frame_is_torn_under_overload(false);
    no_frame_is_torn_under_overload(true);
    stage_close();
    CHECK(rmdir(folder) == 0);
    return 0;
}
