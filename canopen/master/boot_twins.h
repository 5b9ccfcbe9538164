/*
 * Finds out whether two devices have one node-ID. Both then answer each SDO request. CAN itself
 * repeats a frame now and then, so one answer too many only raises a suspicion, which a series of
 * reads settles.
 */
#ifndef WEFT_CANOPEN_MASTER_BOOT_TWINS_H
#define WEFT_CANOPEN_MASTER_BOOT_TWINS_H

#include <weft/sdo.h>

#include "canopen/protocol/core.h"

struct boot;

struct twins {
    struct receiver requests;
    struct receiver answers;
    int64_t since_ns; /* When the search began. */
    bool afterwards;  /* The boot has ended, so a suspicion begins a series at once. */
    unsigned owed;    /* Answers that have been asked for, by anybody. */
    /* How long a second answer is waited for. 0 without a suspicion, which only a series ends. */
    int64_t patience_ns;

    /* The series. */
    void (*then)(struct boot *boot); /* NULL while none runs. */
    struct weft_sdo_request read;
    uint8_t data[4];
    struct weft_deadline pause;
    unsigned reads;
    unsigned surplus; /* Answers beyond one for each read. */
};

/* During a boot, whose steps call weft__twins_rule_out(). */
void weft__twins_listen(struct boot *boot);
/* After it: the other device may answer late, or be connected later. That too fails the boot. */
void weft__twins_watch(struct boot *boot);
void weft__twins_stop(struct boot *boot);

/* Something else has hinted at a second device. */
void weft__twins_suspect(struct boot *boot);

/* Goes on unless the node-ID turns out to be duplicated, which fails the boot. */
void weft__twins_rule_out(struct boot *boot, void (*then)(struct boot *boot));
/* The same outside a boot, and whether or not there is a suspicion. It only reads. */
void weft__twins_check(struct boot *boot, void (*then)(struct boot *boot));

#endif
