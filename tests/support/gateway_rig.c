#include "support/gateway_rig.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/check.h"
#include "support/peer.h"
#include "support/wire.h"

enum { NETS = 2, MAX_LINE = 16384 };

struct gateway_rig rig;

static struct weft_node_config nodes[RIG_NODES];
static const struct weft_bus_config buses[NETS] = {
    {"one",
     .master = {.id = 1, .vendor_id = 9, .revision_number = 0x20003, .sdo_timeout_ms = 60000},
     nodes, RIG_NODES},
    {"two", .master = {.id = 1, .sdo_timeout_ms = 60000}, nodes, RIG_NODES},
};
static const struct weft_config config = {buses, .bus_count = NETS};
static sem_t ready;

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    if (event->kind == WEFT_EVENT_READY)
        sem_post(&ready);
}

void rig_open(void)
{
    endpoint_loop_open();
    sem_init(&ready, 0, 0);
    CHECK(weft_dict_load(WEFT_SOURCE_DIR "/docs/examples/drive.eds", &rig.dict, NULL) == 0);
    for (size_t i = 0; i < RIG_NODES; i++)
        nodes[i] = (struct weft_node_config){"drive", (uint8_t)(RIG_FIRST_NODE + i), rig.dict,
                                             .heartbeat_ms = WEFT_SET(0)};
    struct weft_network_options options = {&config, .simulate = true, .on_event = on_event};
    CHECK(weft_network_open(endpoint_loop, &options, &rig.network, NULL) == 0);
    CHECK(weft_network_start(rig.network) == 0);
    struct weft_master *masters[NETS];
    for (size_t i = 0; i < NETS; i++) {
        await(&ready);
        masters[i] = weft_network_master(rig.network, buses[i].name);
    }
    struct weft_gateway_options gateway = {"0", masters, NETS, RIG_MAX_CLIENTS};
    CHECK(weft_gateway_open(endpoint_loop, &gateway, &rig.gateway, NULL) == 0);
    rig.client = rig_connect();
    rig_expect(rig.client, "2 r 0x1001 0 u8", "0"); /* The start commands have left by now. */
    rig.wire = endpoint_open("virtual:one");
}

void rig_close(void)
{
    weft_gateway_close(rig.gateway);
    close(rig.client);
    endpoint_close(rig.wire);
    weft_network_close(rig.network);
    weft_dict_close(rig.dict);
    endpoint_loop_close();
}

int rig_connect(void)
{
    int client = peer_connect(weft_gateway_address(rig.gateway));
    rig_expect(client, "set notices 0", "OK");
    rig_expect(client, "set network 1", "OK");
    return client;
}

const char *rig_line(int client)
{
    static _Thread_local char line[MAX_LINE];
    const char *text = peer_read_until(client, '\n');
    size_t length = strlen(text);
    CHECK(length >= 2 && strcmp(text + length - 2, "\r\n") == 0);
    snprintf(line, sizeof line, "%.*s", (int)length - 2, text);
    return line;
}

const char *rig_ask(int client, const char *request)
{
    char line[MAX_LINE];
    snprintf(line, sizeof line, "[7] %s\n", request);
    peer_send(client, line);
    const char *answer = rig_line(client);
    while (answer[0] != '[')
        answer = rig_line(client);
    CHECK(strncmp(answer, "[7] ", 4) == 0);
    return answer + 4;
}

void rig_expect(int client, const char *request, const char *expected)
{
    const char *answer = rig_ask(client, request);
    size_t length = strlen(expected);
    bool right = strncmp(answer, expected, length + !(length && expected[length - 1] == '#')) == 0;
    if (!right)
        fprintf(stderr, "%s\n  expected: %s\n  answered: %s\n", request, expected, answer);
    CHECK(right);
}

void rig_await_line(int client, const char *expected)
{
    while (strcmp(rig_line(client), expected) != 0)
        ;
}

void rig_send(const char *frame)
{
    CHECK(endpoint_send(rig.wire, frame_from_text(frame)) == 0);
}

const char *rig_frames(uint32_t id)
{
    enum { MARKER = 0x58B }; /* The last node's answer to this SDO request. */
    rig_send("60B#4000100000000000");
    static char text[MAX_LINE];
    char *end = text;
    *end = '\0';
    for (struct weft_frame frame; (frame = endpoint_frame(rig.wire)).id != MARKER;) {
        if (frame.id != id)
            continue;
        CHECK(end + 2 * frame.len + 2 < text + sizeof text);
        end = stpcpy(end, end == text ? "" : " ");
        for (size_t i = 0; i < frame.len; i++)
            end += snprintf(end, 3, "%02X", frame.data[i]);
    }
    return text;
}
