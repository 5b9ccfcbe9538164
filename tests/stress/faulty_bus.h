/*
 * A master and devices in virtual time, each on a core of its own, and between them a bus that can
 * lose, repeat and delay frames, and may have a bit rate. Tests change `bus` and `nodes` before
 * they open `master`.
 */
#ifndef TESTS_STRESS_FAULTY_BUS_H
#define TESTS_STRESS_FAULTY_BUS_H

#include <weft/master.h>
#include <weft/node.h>

#include "devices/can/medium.h"

enum { FAULTY_NODES = 4, FAULTY_FIRST = 2, FAULTY_STATIONS = 1 + FAULTY_NODES, FAULTY_INBOX = 512 };

enum { FAULTY_BEAT_MS = 100, FAULTY_TIMEOUT_MS = 3 * FAULTY_BEAT_MS }; /* Of monitored nodes. */

/* Sees the master's side. */
struct observer {
    void (*heard)(const struct weft_frame *frame);
    void (*sent)(const struct weft_frame *frame);
    void (*ran)(void); /* It has done all that there is to do at this time. */
};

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

struct member {
    struct faulty_bus *line;
    struct weft_core *core;
    struct weft_node *node; /* NULL for the master, and for a device that is switched off. */
    struct ailment ailment;
    bool starts_itself;    /* After each reset. */
    uint16_t heartbeat_ms; /* After each reset. */
    unsigned deaf_ms;      /* After each reset. */
    bool boots_unheard;    /* It sends no boot-up message. */
    bool misses_bursts;    /* It misses an NMT command within 1 ms of the one before. */
    bool is_spare;         /* Each time it is switched on, it waits for LSS. */
    bool was_reset;
    int64_t reset_ns;
    int64_t command_ns;
    struct station queue;
    size_t head;
    size_t tail;
    struct weft_frame inbox[FAULTY_INBOX]; /* `time_ns` is when each was sent. */
};

struct faulty_bus {
    int64_t now_ns;
    int64_t stalled_ns;    /* When the master last could not run. */
    struct medium wire;    /* Tests may set its bit rate. */
    struct member *sender; /* Of the frame on the wire. */
    uint64_t dice;
    const struct observer *observer;
    bool trace; /* Print every frame. */
    struct weft_dict *dict;
    struct weft_bus_config bus;
    struct weft_node_config nodes[FAULTY_NODES];
    struct weft_master *master;
    struct member stations[FAULTY_STATIONS]; /* The master's is the first. */
};

void faulty_bus_open(struct faulty_bus *line, struct weft_dict *dict, int64_t now_ns,
                     uint64_t seed);
void faulty_bus_close(struct faulty_bus *line);

void faulty_bus_power_on(struct faulty_bus *line, unsigned station);
void faulty_bus_power_off(struct faulty_bus *line, unsigned station);
/* A command from another program on the bus. False, with nothing sent, if the master can't hear. */
bool faulty_bus_command(struct faulty_bus *line, enum weft_nmt_command command, uint8_t node_id);
void faulty_bus_wait_ms(struct faulty_bus *line, int64_t duration_ms);

#endif
