/* Network management: the states of a node and the commands that change them. */
#ifndef WEFT_NMT_H
#define WEFT_NMT_H

#include <stdint.h>

#include <weft/api.h>
#ifndef WEFT_IN_LAYER /* An application sends commands on a core. */
#include <weft/core.h>
#endif

WEFT_BEGIN_DECLS

struct weft_core;

enum { WEFT_ALL_NODES = 0, WEFT_MAX_NODE_ID = 127, WEFT_UNCONFIGURED = 255 };

enum weft_nmt_state {
    WEFT_BOOT_UP = 0x00,
    WEFT_STOPPED = 0x04,
    WEFT_OPERATIONAL = 0x05,
    WEFT_PRE_OPERATIONAL = 0x7F,
    WEFT_STATE_UNKNOWN = 0xFF,
};

enum weft_nmt_command {
    WEFT_NMT_START = 0x01,
    WEFT_NMT_STOP = 0x02,
    WEFT_NMT_PREOP = 0x80,
    WEFT_NMT_RESET = 0x81,
    WEFT_NMT_RESET_COMM = 0x82,
};

/* An emergency message. */
struct weft_emcy {
    uint16_t code;
    uint8_t error_register;
    uint8_t data[5];
};

/* Commands one node or WEFT_ALL_NODES. Enters. */
WEFT_API int weft_nmt_send(struct weft_core *core, enum weft_nmt_command command, uint8_t node_id);

/* "start", "stop", "preop", "reset" or "reset-comm"; NULL for another byte. Any thread. */
WEFT_API const char *weft_nmt_command_name(uint8_t command);

/* "boot-up", "stopped", "operational", "pre-operational" or "unknown". Any thread. */
WEFT_API const char *weft_nmt_state_name(enum weft_nmt_state state);

/*
 * An error code of CiA 301, 401 or 402 in words. A code without a name of its own has that of its
 * class, and NULL if that has none either. Any thread.
 */
WEFT_API const char *weft_emcy_name(uint16_t code);

WEFT_END_DECLS

#endif
