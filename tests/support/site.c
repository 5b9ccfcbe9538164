#include "support/site.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/check.h"
#include "support/peer.h"
#include "support/wire.h"

enum { NETS = 2, MAX_LINE = 16384 };

struct site site;

static struct weft_node_config nodes[SITE_NODES];
static const struct weft_bus_config buses[NETS] = {
    {"one",
     .master = {.id = 1, .vendor_id = 9, .revision_number = 0x20003, .sdo_timeout_ms = 60000},
     nodes, SITE_NODES},
    {"two", .master = {.id = 1, .sdo_timeout_ms = 60000}, nodes, SITE_NODES},
};
static const struct weft_config config = {buses, .bus_count = NETS};
static sem_t ready;

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    if (event->kind == WEFT_EVENT_READY)
        sem_post(&ready);
}

void site_open(void)
{
    endpoint_stage_start();
    sem_init(&ready, 0, 0);
    CHECK(weft_dict_load(WEFT_SOURCE_DIR "/docs/examples/drive.eds", &site.dict, NULL) == 0);
    for (size_t i = 0; i < SITE_NODES; i++)
        nodes[i] = (struct weft_node_config){"drive", (uint8_t)(SITE_FIRST_NODE + i), site.dict,
                                             .heartbeat_ms = WEFT_SET(0)};
    struct weft_network_options options = {&config, .simulate = true, .on_event = on_event};
    CHECK(weft_network_open(stage.loop, &options, &site.network, NULL) == 0);
    CHECK(weft_network_start(site.network) == 0);
    struct weft_master *masters[NETS];
    for (size_t i = 0; i < NETS; i++) {
        await(&ready);
        masters[i] = weft_network_master(site.network, buses[i].name);
    }
    struct weft_gateway_options gateway = {"0", masters, NETS, SITE_MAX_CLIENTS};
    CHECK(weft_gateway_open(stage.loop, &gateway, &site.gateway, NULL) == 0);
    site.client = site_connect();
    site_expect(site.client, "2 r 0x1001 0 u8", "0"); /* The start commands have left by now. */
    site.wire = endpoint_open("virtual:one");
}

void site_close(void)
{
    weft_gateway_close(site.gateway);
    close(site.client);
    endpoint_close(site.wire);
    weft_network_close(site.network);
    weft_dict_close(site.dict);
    stage_close();
}

int site_connect(void)
{
    int client = peer_connect(weft_gateway_address(site.gateway));
    site_expect(client, "set notices 0", "OK");
    site_expect(client, "set network 1", "OK");
    return client;
}

const char *site_line(int client)
{
    static _Thread_local char line[MAX_LINE];
    const char *text = peer_read_until(client, '\n');
    size_t length = strlen(text);
    CHECK(length >= 2 && strcmp(text + length - 2, "\r\n") == 0);
    snprintf(line, sizeof line, "%.*s", (int)length - 2, text);
    return line;
}

const char *site_ask(int client, const char *request)
{
    char line[MAX_LINE];
    snprintf(line, sizeof line, "[7] %s\n", request);
    peer_send(client, line);
    const char *answer = site_line(client);
    while (answer[0] != '[')
        answer = site_line(client);
    CHECK(strncmp(answer, "[7] ", 4) == 0);
    return answer + 4;
}

void site_expect(int client, const char *request, const char *expected)
{
    const char *answer = site_ask(client, request);
    size_t length = strlen(expected);
    bool right = strncmp(answer, expected, length + !(length && expected[length - 1] == '#')) == 0;
    if (!right)
        fprintf(stderr, "%s\n  expected: %s\n  answered: %s\n", request, expected, answer);
    CHECK(right);
}

void site_await_line(int client, const char *expected)
{
    while (strcmp(site_line(client), expected) != 0)
        ;
}

void site_send(const char *frame)
{
    CHECK(endpoint_send(site.wire, frame_from_text(frame)) == 0);
}

const char *site_frames(uint32_t id)
{
    enum { MARKER = 0x58B }; /* The last node's answer to this SDO request. */
    site_send("60B#4000100000000000");
    static char text[MAX_LINE];
    char *end = text;
    *end = '\0';
    for (struct weft_frame frame; (frame = endpoint_frame(site.wire)).id != MARKER;) {
        if (frame.id != id)
            continue;
        CHECK(end + 2 * frame.len + 2 < text + sizeof text);
        end = stpcpy(end, end == text ? "" : " ");
        for (size_t i = 0; i < frame.len; i++)
            end += snprintf(end, 3, "%02X", frame.data[i]);
    }
    return text;
}
