/*
 * machine: a SYNC, 24 inputs, a control step and 24 outputs on each bus, at a wire's pace.
 *
 * Another process plays the nodes, so that the CPU time and wake-ups of this one are the subject's.
 * The wire has 250 kbit/s, which an emulated machine can still play for 16 buses.
 */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include "canopen_work.h"

enum {
    MACHINE_NODES = 24,
    MACHINE_BIT_RATE = 250000,
    MACHINE_PERIOD_US = 40000,
    MACHINE_HEARTBEAT_MS = 4 * MACHINE_NODES * MACHINE_PERIOD_US / 1000,
    EMCY_ID = 0x80,
    HEARTBEAT_ID = 0x700,
};

enum { WAKE_UPS, EMCY_US, LOOP_WAKE_UPS }; /* The notes. */

/* Starts the nodes. Call it first, before there are threads. */
void open_machine(const struct job *job);

/* A new socket on the bus with this number. */
int open_machine_socket(const struct job *job, unsigned bus);

/*
 * For the subject's application. It copies each node's input to its output once the inputs of all
 * buses have come, and tells of that moment, and of each EMCY.
 */
void note_cycle_end(void);
void note_emcy(void);

/* For a subject with a control thread: how often its loop has woken since the last cycle's end. */
void note_loop_wake_ups(uint64_t count);

/* Runs `serve` on a thread, until the nodes have got enough of the right outputs. */
void measure_machine(struct result *result, void *(*serve)(void *));

#endif
