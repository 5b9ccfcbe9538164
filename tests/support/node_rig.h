/* Node 5 on a wire, with a dictionary that has every service and a record of its callbacks. */
#ifndef TESTS_SUPPORT_NODE_RIG_H
#define TESTS_SUPPORT_NODE_RIG_H

#include <weft/objects.h>

#include "support/wire.h"

/* An entry that may be written and mapped. */
#define RIG_ENTRY(at, at_sub, of_type, initially)                                                  \
    {                                                                                              \
        .index = (at), .sub = (at_sub), .type = (of_type), .mappable = true, .name = "Value",      \
        .default_value = {.present = true, .raw = (initially)},                                    \
    }

#define ASSERT_SENT(frames) cr_assert_str_eq(wire_sent(&rig.wire), frames)
#define ASSERT_TOLD(events) cr_assert_str_eq(rig_told(), events)

struct node_rig {
    struct wire wire;
    struct weft_node *node;
    struct weft_node_options options; /* To be changed between rig_prepare() and rig_open(). */
    void (*on_told)(void);            /* Called at the end of each callback. */
    char told[512];
};

extern struct node_rig rig;

/*
 * The dictionary has two invalid PDOs of type 255 each way with eight empty slots each, and
 * 2000:01 to 06: U8, U16, U32, I16, BOOLEAN, U64. `extra` adds or replaces entries.
 */
void rig_prepare(const struct weft_entry *extra, size_t count);
void rig_open(void);

/* Prepares, opens and starts the node, and forgets what it has sent and told so far. */
void rig_boot(const struct weft_entry *extra, size_t count);
void rig_close(void);

void rig_hear(const char *frame);
void rig_wait_ms(int64_t duration_ms);

/* Forgets what has been sent and told. */
void rig_forget(void);

/* The callbacks since the last call, separated by commas. */
const char *rig_told(void);

/* Writes by SDO, takes the answer off the wire's log, and returns its abort code. */
weft_abort rig_try(uint16_t index, uint8_t sub, uint32_t value);

/* The same for a write that must succeed. */
void rig_write(uint16_t index, uint8_t sub, uint32_t value);

/* The standard remapping of the PDO whose communication object is `index`. 0 ends the mapping. */
void rig_map(uint16_t index, uint32_t cob_id, uint8_t transmission, const uint32_t *mapping);

/* As the application does. */
const struct weft_entry *rig_entry(uint16_t index, uint8_t sub);
int64_t rig_get(uint16_t index, uint8_t sub);
void rig_set(uint16_t index, uint8_t sub, int64_t value);

#endif
