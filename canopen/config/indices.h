/* The objects and COB-ID bits of CiA 301 and 302 that a configuration deals with. */
#ifndef WEFT_CANOPEN_CONFIG_INDICES_H
#define WEFT_CANOPEN_CONFIG_INDICES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    INDEX_DEVICE_TYPE = 0x1000,
    INDEX_SYNC_COB_ID = 0x1005,
    INDEX_SYNC_PERIOD = 0x1006,
    INDEX_SYNC_WINDOW = 0x1007,
    INDEX_GUARD_TIME = 0x100C,
    INDEX_LIFE_TIME_FACTOR = 0x100D,
    INDEX_RESTORE = 0x1011,
    INDEX_TIME_COB_ID = 0x1012,
    INDEX_EMCY_COB_ID = 0x1014,
    INDEX_EMCY_INHIBIT = 0x1015,
    INDEX_CONSUMER_HEARTBEAT = 0x1016,
    INDEX_PRODUCER_HEARTBEAT = 0x1017,
    INDEX_IDENTITY = 0x1018,
    INDEX_SYNC_OVERFLOW = 0x1019,
    INDEX_VERIFY_CONFIGURATION = 0x1020,
    INDEX_EMCY_CONSUMER = 0x1028,
    INDEX_ERROR_BEHAVIOR = 0x1029,
    INDEX_NMT_INHIBIT = 0x102A,
    INDEX_RPDO = 0x1400,
    INDEX_TPDO = 0x1800,
    INDEX_SOFTWARE_ID = 0x1F56,

    MAX_PDOS = 0x200,
    TO_MAPPING = 0x200, /* From a PDO's communication object to its mapping object. */
    MAX_PDO_BITS = 64,
};

enum { PDO_COB_ID = 1, PDO_TRANSMISSION, PDO_INHIBIT, PDO_TIMER = 5, PDO_SYNC_START };

enum { LAST_SYNCHRONOUS = 240, FIRST_ON_REQUEST = 252, FIRST_ON_EVENT = 254, ON_EVENT = 255 };

/* 31: not valid | 30: no remote request | 29: extended | 28-0: identifier */
#define COB_INVALID 0x80000000U
#define COB_NO_REMOTE 0x40000000U
#define COB_EXTENDED 0x20000000U
#define COB_IDENTIFIER 0x3FFFFFFFU /* With the bit that tells its length. */

enum { COB_SYNC = 0x80, COB_EMCY = 0x80, COB_TIME = 0x100 };

/* Whether the PDO with this communication object is a node's TPDO. */
static inline bool weft__is_input(uint16_t index)
{
    return index >= INDEX_TPDO;
}

#endif
