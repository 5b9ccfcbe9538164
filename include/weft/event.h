/* What a master reports. */
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <stdint.h>

#include <weft/abort.h>
#include <weft/can.h>
#include <weft/nmt.h>
#include <weft/value.h>

WEFT_BEGIN_DECLS

enum weft_event_kind {
    WEFT_EVENT_BOOT,    /* A node's boot has ended, well or not: see `boot`. */
    WEFT_EVENT_READY,   /* Every node has been tried once, and those that may run have been started.
                         */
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
    WEFT_EVENT_PARAMETER, /* A boot has found a value that differs from the file's: see `parameter`.
                           */
    WEFT_EVENT_LSS,       /* A missing node has been replaced by a spare, or has not: see `code`. */
    WEFT_EVENT_RECORDED, /* From a recorder: `message` is the path of a new file, and `bus` NULL. */
};

/* Which case of its kind an event is. A program goes by this, since messages may be reworded. */
enum weft_event_code {
    WEFT_CODE_NONE, /* The kind and its member say it all. */

    WEFT_CODE_DUPLICATE, /* BOOT: two devices answer with this node-ID. */

    WEFT_CODE_BOOT_TIME,   /* FAILED: a mandatory node did not boot within `boot_time`, */
    WEFT_CODE_BOOT_FAILED, /* or failed its boot for good, */
    WEFT_CODE_STOP_ALL,    /* or failed later, under `stop_all_nodes`. */

    WEFT_CODE_UNSET,          /* HELD: an object of the PDO has not been set, */
    WEFT_CODE_UNACKNOWLEDGED, /* or the node's restart has not been acknowledged, */
    WEFT_CODE_CONFLICT, /* or nodes that share the PDO were given different values for its bits. */

    WEFT_CODE_PDO_SHORT, /* BAD_PDO: it is shorter than its mapping, */
    WEFT_CODE_PDO_LATE,  /* or missed its deadline. */

    WEFT_CODE_PLAN,          /* WARNING: one of the plan's warnings. */
    WEFT_CODE_PDO_UNUSED,    /* A PDO is not as the EDS says, and is left unused: see `pdo`. */
    WEFT_CODE_BACKING_OFF,   /* A node's boot, or the search for its spare, is being slowed. */
    WEFT_CODE_DISOBEDIENT,   /* A node keeps ignoring a command, and is told ever more rarely. */
    WEFT_CODE_RESET_ALL,     /* A mandatory node failed under `reset_all_nodes`. */
    WEFT_CODE_SECOND_MASTER, /* Somebody else uses the master's node-ID. */
    WEFT_CODE_SECOND_SYNC,   /* Somebody else produces SYNC too. */
    WEFT_CODE_SLOW_DRIVERS,  /* The shutdown went on without them. */
    WEFT_CODE_UNSUPERVISED,  /* A node has not taken a heartbeat that it was given unasked. */

    WEFT_CODE_CHANGED,        /* PARAMETER: the DCF's value has been written and read back, */
    WEFT_CODE_CALIBRATION,    /* or has not been written because it belongs to one unit, */
    WEFT_CODE_MAYBE_SETPOINT, /* or because it may be a vendor's output or command, */
    WEFT_CODE_LEFT_RUNNING,   /* or because the node is left running. */

    WEFT_CODE_NOT_STOPPED, /* WARNING: the master has given up waiting for an axis to stand. */

    WEFT_CODE_ASSIGNED,  /* LSS: the device at `lss_address` has taken the node-ID. */
    WEFT_CODE_AMBIGUOUS, /* Several nodes of the product are missing, or several devices wait. */
    WEFT_CODE_NO_MATCH,  /* A device waits for a node-ID, but is not what the file asks for. */
    WEFT_CODE_NOT_TAKEN, /* The device has refused the node-ID, or has not answered. */

    WEFT_CODE_NOT_RECORDED, /* WARNING: a recording is lost, or lacks frames. */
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

struct weft_parameter_change {
    uint16_t index;
    uint8_t sub;
    enum weft_type type;
    /* Raw values, as in weft/value.h. Those of a string or domain are 0, and only in the message.
     */
    uint64_t found;
    uint64_t wanted;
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
        struct weft_parameter_change parameter;
        uint32_t lss_address[4]; /* Vendor-ID, product code, revision and serial number. */
    };
    const char *message; /* The event in words, without bus and node. Valid during the callback. */
    enum weft_event_code code;
    int64_t time_ns; /* When it happened, on the core's clock: that of weft_now_ns() on a bus. */
};

/*
 * "boot", "ready", "failed", "state", "lost", "emcy", "bus", "held", "bad-pdo", and so on. Any
 * thread.
 */
WEFT_API const char *weft_event_name(enum weft_event_kind kind);

/* "boot-time", "pdo-short" and so on, or "" for WEFT_CODE_NONE. Any thread. */
WEFT_API const char *weft_event_code_name(enum weft_event_code code);

WEFT_END_DECLS

#endif
