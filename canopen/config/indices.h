/* The objects and COB-ID bits of CiA 301 and 302 that a configuration deals with. */
#ifndef WEFT_CANOPEN_CONFIG_INDICES_H
#define WEFT_CANOPEN_CONFIG_INDICES_H

#include <stdbool.h>
#include <stdint.h>

#include "canopen/protocol/pdo_rules.h"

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

    TO_MAPPING = 0x200, /* From a PDO's communication object to its mapping object. */
};

enum { PDO_COB_ID = 1, PDO_TRANSMISSION, PDO_INHIBIT, PDO_TIMER = 5, PDO_SYNC_START };

/* The bits of a COB-ID that hold the identifier and tell its length. */
#define COB_IDENTIFIER (COB_EXTENDED | WEFT_ID_MASK)

enum { PREDEFINED_PDOS = 4, PREDEFINED_STEP = 0x100 };

/* A PDO's identifier in the predefined connection set, or 0 if it is beyond that. */
static inline uint32_t weft__predefined_identifier(uint16_t index, uint8_t node_id)
{
    unsigned place = index % PDO_MAX_COUNT;
    unsigned first = index >= INDEX_TPDO ? COB_TPDO : COB_RPDO;
    return place < PREDEFINED_PDOS ? first + place * PREDEFINED_STEP + node_id : 0;
}

/* Whether the PDO with this communication object is a node's TPDO. */
static inline bool weft__is_input(uint16_t index)
{
    return index >= INDEX_TPDO;
}

#endif
