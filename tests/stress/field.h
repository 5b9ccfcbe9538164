/*
 * A master and devices in virtual time, each on a core of its own, and between them a bus that can
 * lose, repeat and delay frames. Tests change `bus` and `nodes` before they open `master`.
 */
#ifndef TESTS_STRESS_FIELD_H
#define TESTS_STRESS_FIELD_H

#include <weft/master.h>
#include <weft/node.h>

enum { FIELD_NODES = 4, FIELD_FIRST = 2, FIELD_STATIONS = 1 + FIELD_NODES, FIELD_INBOX = 512 };

/* What is wrong with a station. All zeros: nothing. */
struct ailment {
    bool stalled; /* It does not run, and its frames wait until the inbox is full. */
    bool deaf;
    bool mute;
    bool link_lost;    /* Deaf and mute, and told so. */
    unsigned loss;     /* Of a hundred frames for it, how many it misses, */
    unsigned repeats;  /* and how many it gets twice, as after an error in a frame's last bit. */
    unsigned delay_ms; /* Until it sees a frame. */
};

struct station {
    struct field *field;
    struct weft_core *core;
    struct weft_node *node; /* NULL for the master, and for a device that is switched off. */
    struct ailment ailment;
    bool starts_itself;    /* After each reset. */
    uint16_t heartbeat_ms; /* After each reset. */
    bool was_reset;
    size_t head;
    size_t tail;
    struct weft_frame inbox[FIELD_INBOX]; /* `time_ns` is when each was sent. */
};

struct field {
    int64_t now_ns;
    uint64_t dice;
    bool trace; /* Print every frame. */
    struct weft_dict *dict;
    struct weft_bus_config bus;
    struct weft_node_config nodes[FIELD_NODES];
    struct weft_master *master;
    struct station stations[FIELD_STATIONS]; /* The master's is the first. */
};

void field_open(struct field *field, struct weft_dict *dict, int64_t now_ns, uint64_t seed);
void field_close(struct field *field);

void field_power_on(struct field *field, unsigned station);
void field_power_off(struct field *field, unsigned station);
/* A command from another program on the bus. False, with nothing sent, if the master can't hear. */
bool field_command(struct field *field, enum weft_nmt_command command, uint8_t node_id);
void field_wait_ms(struct field *field, int64_t duration_ms);

#endif
