/*
 * A farm is many vcan interfaces with all their masters in one process and their devices in others.
 * The test is a further process, which sees the counters of all through shared memory.
 *
 * At each SYNC every device sends the next number of its own, and is sent the number of the cycle.
 */
#ifndef TESTS_STRESS_FARM_H
#define TESTS_STRESS_FARM_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include <weft/bus.h>
#include <weft/dict.h>

#include "stress/heap.h"
#include "stress/links.h"

enum { FARM_MAX_BUSES = 1024, FARM_MAX_DEVICES = 126, FARM_MASTER_ID = 1, FARM_FIRST_ID = 2 };

/* Process 0 has the masters. Each of the others has the devices of every fourth bus. */
enum { FARM_MASTERS = 0, FARM_DEVICE_PROCESSES = 4, FARM_PROCESSES = 1 + FARM_DEVICE_PROCESSES };

enum { OBJECT_INPUT = 0x6064, OBJECT_OUTPUT = 0x607A };

struct farm_options {
    unsigned buses;
    unsigned devices;    /* On each. */
    unsigned period_ms;  /* Of SYNC and the heartbeats. */
    unsigned timeout_ms; /* Of heartbeats, SDO and the control thread. */
    unsigned seconds;
    unsigned seed;
    bool pin_masters;
    unsigned emergency_us; /* How long the application takes over each emergency. */
};

/* Numbered payloads in one direction. */
struct series {
    atomic_uint sent; /* The latest number at each end. */
    atomic_uint received;
    atomic_uint delivered;
    atomic_uint missing;
    atomic_uint repeated;
    atomic_uint overtaken; /* By a later one. */
};

struct farm_device {
    struct series inputs;
    struct series outputs;
    atomic_bool operational; /* By its own account, */
    atomic_bool alive;       /* and by the master's. */
};

enum cause {
    RX_OVERFLOW,
    RX_DROPPED,
    RX_MALFORMED,
    TX_FULL,
    TX_EXPIRED,
    TX_LINK_DOWN,
    TX_REFUSED,
    CAUSES
};

/* What one process has counted on one bus since it was started. */
struct farm_end {
    atomic_ullong produced; /* By its nodes, */
    atomic_ullong heard;    /* and given to them. */
    atomic_ullong written;
    atomic_ullong lost[CAUSES];
    atomic_ullong error_frames;
};

struct farm_bus {
    struct farm_end master_end;
    struct farm_end device_end;
    atomic_uint boots;
    atomic_uint lost_heartbeats; /* Of a device or of the master. */
    atomic_uint stalls;          /* Of the control thread, as the master saw it. */
    atomic_ullong emergencies;
    struct farm_device devices[FARM_MAX_DEVICES];
};

enum farm_phase { FARM_BORN, FARM_OPEN, FARM_RUNNING, FARM_SILENT, FARM_CLOSED };

struct farm_process {
    pid_t pid;
    atomic_int phase; /* That it has reached. */
    struct heap heap;
};

struct farm {
    struct farm_options options;
    atomic_int phase; /* That the processes are to reach. */
    struct farm_process processes[FARM_PROCESSES];
    struct farm_bus buses[FARM_MAX_BUSES];
};

/* farm.c, for the test. Whatever fails, or takes far too long, ends the program. */

/* Makes the interfaces and processes in a network of their own, and waits until all works. */
struct farm *farm_open(const struct farm_options *options);
/* Stops all traffic. The channels stay open and go on counting. */
void farm_silence(struct farm *farm);
/* Each process checks that it has nothing left open. */
void farm_close(struct farm *farm);

void farm_spawn(struct farm *farm, unsigned process);
void farm_kill(struct farm *farm, unsigned process);

/* Waits until `holds` for all buses at once. */
void farm_await(struct farm *farm, const char *what,
                bool (*holds)(const struct farm *farm, unsigned bus));
/* Waits until every device is operational and has exchanged new numbers both ways. */
void farm_await_traffic(struct farm *farm);

/* Runs cangen at full speed, with frames of one identifier. */
pid_t farm_flood(unsigned bus, const char *id);

/* Kills a child, which must still have been running. */
void farm_end_process(pid_t child);

/* farm_process.c, farm_masters.c and farm_devices.c, for the other processes. */
struct member {
    struct farm *farm;
    unsigned process;
    struct weft_loop *loop;
    struct weft_dict *dict;
};

/* What a process does on each of its buses, on the bus's strand. `open` returns the argument of the
 * rest. */
struct role {
    void *(*open)(const struct member *member, unsigned bus, struct weft_core *core);
    void (*start)(void *line);
    void (*control)(void *line); /* Optional. At least once a period, on the main thread. */
    void (*close)(void *line);
};

extern const struct role master_role;
extern const struct role device_role;

_Noreturn void farm_process_run(struct farm *farm, unsigned process);
void series_receive(struct series *series, unsigned number);

#endif
