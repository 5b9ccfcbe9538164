#include "support/plant.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"

static void append(char *text, const char *word, size_t length)
{
    size_t used = strlen(text);
    CHECK(used + length + 2 <= PLANT_TEXT);
    snprintf(text + used, PLANT_TEXT - used, "%s%.*s", used ? " " : "", (int)length, word);
}

static void on_event(void *arg, const struct weft_event *event)
{
    struct plant *plant = arg;
    if (event->kind == WEFT_EVENT_STATE || (event->kind == WEFT_EVENT_WARNING && !event->node_id))
        return;
    char word[64];
    int length = sprintf(word, "%s", weft_event_name(event->kind));
    if (event->node_id)
        length += sprintf(word + length, ":%u", event->node_id);
    if (event->kind == WEFT_EVENT_BUS)
        length += sprintf(word + length, ":%s", weft_can_state_name(event->link));
    if (event->kind == WEFT_EVENT_BOOT) {
        plant->boot = event->boot;
        length += event->boot.status ? sprintf(word + length, ":%c", event->boot.status)
                                     : sprintf(word + length, ":ok");
    }
    append(plant->events, word, (size_t)length);
    if (event->kind != WEFT_EVENT_READY)
        weft_error_set(&plant->message, "%s", event->message);
}

void plant_open(struct plant *plant, size_t node_count)
{
    memset(plant, 0, sizeof *plant);
    wire_open(&plant->wire);
    CHECK(weft_dict_load(WEFT_SOURCE_DIR "/docs/examples/drive.eds", &plant->dict, NULL) == 0);
    for (unsigned i = 0; i < PLANT_NODES; i++)
        plant->nodes[i] =
            (struct weft_node_config){"drive", (uint8_t)(PLANT_FIRST + i), .dict = plant->dict};
    plant->bus = (struct weft_bus_config){
        .name = "line", .master = {.id = 1}, .nodes = plant->nodes, .node_count = node_count};
}

void plant_close(struct plant *plant)
{
    weft_master_close(plant->master);
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        weft_node_close(plant->devices[id]);
    weft_dict_close(plant->dict);
    wire_close(&plant->wire);
}

static struct weft_dict *patched(const struct plant *plant, const struct patch *patches,
                                 size_t count)
{
    size_t total;
    const struct weft_entry *original = weft_dict_entries(plant->dict, &total);
    struct weft_entry *entries = calloc(total + count, sizeof *entries);
    CHECK(entries);
    memcpy(entries, original, total * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        const struct patch *patch = &patches[i];
        const struct weft_entry *old = weft_dict_find(plant->dict, patch->index, patch->sub);
        struct weft_entry *entry = old ? &entries[old - original] : &entries[total++];
        if (!old)
            *entry = (struct weft_entry){patch->index, patch->sub, .type = patch->type, .name = ""};
        entry->access = patch->access;
        entry->default_value =
            (struct weft_constant){entry->type != WEFT_DOMAIN, .raw = patch->value};
    }
    struct weft_dict *dict;
    CHECK(weft_dict_open(entries, total, &dict, NULL) == 0);
    free(entries);
    return dict;
}

void plant_power_on(struct plant *plant, uint8_t id, const struct patch *patches, size_t count)
{
    plant_power_off(plant, id);
    struct weft_node_options options = {.dict = patched(plant, patches, count), .id = id};
    CHECK(weft_node_open(plant->wire.core, &options, &plant->devices[id], NULL) == 0);
    CHECK(weft_node_start(plant->devices[id]) == 0);
    weft_dict_close(options.dict);
    wire_wait(&plant->wire, 0);
}

void plant_power_off(struct plant *plant, uint8_t id)
{
    weft_node_close(plant->devices[id]);
    plant->devices[id] = NULL;
}

void plant_power_all(struct plant *plant)
{
    for (size_t i = 0; i < plant->bus.node_count; i++)
        plant_power_on(plant, plant->nodes[i].id, NULL, 0);
}

void plant_open_master(struct plant *plant)
{
    struct weft_error error;
    struct weft_master_options options = {&plant->bus, on_event, plant};
    if (!plant->master && weft_master_open(plant->wire.core, &options, &plant->master, &error) < 0)
        check_failed(__FILE__, __LINE__, error.message);
}

void plant_start(struct plant *plant)
{
    wire_sent(&plant->wire);
    plant_open_master(plant);
    CHECK(weft_master_start(plant->master) == 0);
    wire_wait(&plant->wire, 0);
}

void plant_wait_ms(struct plant *plant, int64_t duration_ms)
{
    wire_wait(&plant->wire, duration_ms * WEFT_MS);
}

const char *plant_events(struct plant *plant)
{
    wire_wait(&plant->wire, 0);
    memcpy(plant->text, plant->events, PLANT_TEXT);
    plant->events[0] = '\0';
    return plant->text;
}

static const char *next_word(const char *word)
{
    word += strcspn(word, " ");
    return word + (*word == ' ');
}

const char *plant_frames(struct plant *plant, const char *ids)
{
    plant->text[0] = '\0';
    for (const char *word = wire_sent(&plant->wire); *word; word = next_word(word)) {
        if (memmem(ids, strlen(ids), word, strcspn(word, "#")))
            append(plant->text, word, strcspn(word, " "));
    }
    return plant->text;
}

/* 600 + node-ID: 2x, index, sub-index, value. */
const char *plant_writes(struct plant *plant, uint8_t id)
{
    plant->text[0] = '\0';
    for (const char *word = wire_sent(&plant->wire); *word; word = next_word(word)) {
        char text[32];
        snprintf(text, sizeof text, "%.*s", (int)strcspn(word, " "), word);
        struct weft_frame frame = frame_from_text(text);
        const uint8_t *data = frame.data;
        if (frame.id != 0x600U + id || (data[0] & 0xF3) != 0x23)
            continue;
        unsigned value =
            data[4] | (unsigned)data[5] << 8U | (unsigned)data[6] << 16U | (unsigned)data[7] << 24U;
        int length = sprintf(text, "%02X%02X:%02X=%X", data[2], data[1], data[3], value);
        append(plant->text, text, (size_t)length);
    }
    return plant->text;
}

const struct weft_entry *plant_entry(struct plant *plant, uint8_t id, uint16_t index, uint8_t sub)
{
    const struct weft_entry *entry = weft_dict_find(weft_node_dict(plant->devices[id]), index, sub);
    CHECK(entry);
    return entry;
}

int64_t plant_get(struct plant *plant, uint8_t id, uint16_t index, uint8_t sub)
{
    return weft_node_get(plant->devices[id], plant_entry(plant, id, index, sub));
}

void plant_set(struct plant *plant, uint8_t id, uint16_t index, uint8_t sub, int64_t value)
{
    CHECK(weft_node_set(plant->devices[id], plant_entry(plant, id, index, sub), value) == 0);
}

enum weft_nmt_state plant_state(struct plant *plant, uint8_t id)
{
    wire_wait(&plant->wire, 0);
    return weft_node_state(plant->devices[id]);
}
