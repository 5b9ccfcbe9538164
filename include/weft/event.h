/* What a master reports. */
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <stdint.h>

#include <weft/abort.h>
#include <weft/can.h>
#include <weft/nmt.h>

WEFT_BEGIN_DECLS

enum weft_event_kind {
    WEFT_EVENT_BOOT,    /* A node's boot has ended, well or not: see `boot`. */
    WEFT_EVENT_READY,   /* Every node has been tried once, and the mandatory ones have booted. */
    WEFT_EVENT_FAILED,  /* A mandatory node did not boot, or failed under `stop_all_nodes`. */
    WEFT_EVENT_STATE,   /* See `state`. WEFT_BOOT_UP is a boot-up message. */
    WEFT_EVENT_LOST,    /* A node's heartbeat or guarding answers have stopped. */
    WEFT_EVENT_EMCY,    /* See `emcy`. */
    WEFT_EVENT_BUS,     /* See `link`. */
    WEFT_EVENT_HELD,    /* An output PDO is being held back: see `pdo`. */
    WEFT_EVENT_BAD_PDO, /* An input PDO missed its deadline or was too short: see `pdo`. */
    WEFT_EVENT_STALLED, /* A control thread stopped waiting, so outputs and heartbeat stop. */
    WEFT_EVENT_RESUMED, /* It is back. */
    WEFT_EVENT_WARNING,
};

struct weft_boot_result {
    char status;      /* 0, or the letter A to O of CiA 302-2. L, "it was running", is a success. */
    const char *step; /* What the master was doing. */
    uint16_t index;   /* The object concerned, or 0. */
    uint8_t sub;
    bool compared; /* Whether the next two mean something. */
    uint32_t expected;
    uint32_t actual;
    weft_abort abort;
};

struct weft_event {
    enum weft_event_kind kind;
    const char *bus;
    uint8_t node_id; /* 0 if it concerns the whole bus. */
    union {
        struct weft_boot_result boot;
        enum weft_nmt_state state;
        struct weft_emcy emcy;
        enum weft_can_state link;
        uint16_t pdo; /* Its number on the node. */
    };
    const char *message; /* The event in words, without bus and node. Valid during the callback. */
};

/*
 * "boot", "ready", "failed", "state", "lost", "emcy", "bus", "held", "bad-pdo", and so on. Any
 * thread.
 */
WEFT_API const char *weft_event_name(enum weft_event_kind kind);

WEFT_END_DECLS

#endif
