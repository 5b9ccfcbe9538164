/*
 * A master (node 1) and devices made from the example drive, in virtual time. Tests change `bus`
 * and `nodes` between plant_open() and plant_start().
 */
#ifndef TESTS_SUPPORT_PLANT_H
#define TESTS_SUPPORT_PLANT_H

#include <weft/master.h>
#include <weft/objects.h>

#include "support/wire.h"

enum { PLANT_NODES = 4, PLANT_FIRST = 2, PLANT_TEXT = 4096 };

struct plant {
    struct wire wire;
    struct weft_dict *dict;
    struct weft_bus_config bus;
    struct weft_node_config nodes[PLANT_NODES]; /* From node-ID PLANT_FIRST. */
    struct weft_node *devices[WEFT_MAX_NODE_ID + 1];
    struct weft_master *master;
    struct weft_boot_result boot; /* The last that was reported, */
    struct weft_error message;    /* and the text of the last event in `events`. */
    char events[PLANT_TEXT];
    char text[PLANT_TEXT];
};

/* A change to a copy of the example drive. An entry that it lacks is added, with `type`. */
struct patch {
    uint16_t index;
    uint8_t sub;
    uint32_t value;
    enum weft_access access;
    enum weft_type type;
};

void plant_open(struct plant *plant, size_t node_count);
void plant_close(struct plant *plant);

/* Switches a device on, or off and on, as the example drive with `count` patches. */
void plant_power_on(struct plant *plant, uint8_t id, const struct patch *patches, size_t count);
void plant_power_off(struct plant *plant, uint8_t id);
void plant_power_all(struct plant *plant);

/* Opens the master unless that is done, starts it, and does all that takes no time. */
void plant_open_master(struct plant *plant);
void plant_start(struct plant *plant);
void plant_wait_ms(struct plant *plant, int64_t duration_ms);

/* The events since the last call, but for states and start-up warnings: "boot:2:ok ready lost:2".
 */
const char *plant_events(struct plant *plant);

/* Of the frames since the last of these calls: those with the given identifiers, as "000 202", */
const char *plant_frames(struct plant *plant, const char *ids);
/* or the expedited writes to a node, as "1800:01=80000182". */
const char *plant_writes(struct plant *plant, uint8_t id);

const struct weft_entry *plant_entry(struct plant *plant, uint8_t id, uint16_t index, uint8_t sub);
int64_t plant_get(struct plant *plant, uint8_t id, uint16_t index, uint8_t sub);
void plant_set(struct plant *plant, uint8_t id, uint16_t index, uint8_t sub, int64_t value);
enum weft_nmt_state plant_state(struct plant *plant, uint8_t id);

#endif
