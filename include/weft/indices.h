/* The numbers of CiA 301 and 302: object indices, COB-IDs and PDO parameters. Any thread. */
#ifndef WEFT_INDICES_H
#define WEFT_INDICES_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/api.h>
#include <weft/frame.h>

WEFT_BEGIN_DECLS

enum {
    WEFT_INDEX_DEVICE_TYPE = 0x1000, /* The first of the communication objects. */
    WEFT_INDEX_ERROR_REGISTER = 0x1001,
    WEFT_INDEX_ERROR_HISTORY = 0x1003,
    WEFT_INDEX_SYNC_COB_ID = 0x1005,
    WEFT_INDEX_SYNC_PERIOD = 0x1006,
    WEFT_INDEX_SYNC_WINDOW = 0x1007,
    WEFT_INDEX_DEVICE_NAME = 0x1008,
    WEFT_INDEX_SOFTWARE_VERSION = 0x100A,
    WEFT_INDEX_GUARD_TIME = 0x100C,
    WEFT_INDEX_LIFE_FACTOR = 0x100D,
    WEFT_INDEX_STORE = 0x1010,
    WEFT_INDEX_RESTORE = 0x1011,
    WEFT_INDEX_TIME_COB_ID = 0x1012,
    WEFT_INDEX_EMCY_COB_ID = 0x1014,
    WEFT_INDEX_EMCY_INHIBIT = 0x1015,
    WEFT_INDEX_HEARTBEAT_CONSUMERS = 0x1016,
    WEFT_INDEX_HEARTBEAT = 0x1017,
    WEFT_INDEX_IDENTITY = 0x1018,
    WEFT_INDEX_SYNC_OVERFLOW = 0x1019,
    WEFT_INDEX_CONFIGURATION_STAMP = 0x1020, /* 01: date, 02: time. */
    WEFT_INDEX_EMCY_CONSUMERS = 0x1028,
    WEFT_INDEX_ERROR_BEHAVIOR = 0x1029,
    WEFT_INDEX_NMT_INHIBIT = 0x102A,
    WEFT_INDEX_SDO_SERVER = 0x1200,
    WEFT_INDEX_SDO_CLIENT = 0x1280,
    WEFT_INDEX_RPDO = 0x1400, /* WEFT_PDO_COUNT communication objects, then as many mappings. */
    WEFT_INDEX_TPDO = 0x1800,
    WEFT_INDEX_PDO_END = 0x1C00,
    WEFT_INDEX_PROGRAM = 0x1F50,
    WEFT_INDEX_PROGRAM_CONTROL = 0x1F51,
    WEFT_INDEX_PROGRAM_ID = 0x1F56,
    WEFT_INDEX_FLASH_STATUS = 0x1F57,
    WEFT_INDEX_STARTUP = 0x1F80,
    WEFT_INDEX_MANUFACTURER = 0x2000, /* The first after the communication objects. */
    WEFT_INDEX_PROFILE = 0x6000,
};

/* What is written to 1010 and 1011: "save" and "load". */
enum { WEFT_SIGNATURE_SAVE = 0x65766173, WEFT_SIGNATURE_LOAD = 0x64616F6C };

/* The predefined connection set. Those of one node are offset by its node-ID. */
enum {
    WEFT_COB_NMT = 0x000,
    WEFT_COB_SYNC = 0x080,
    WEFT_COB_EMCY = 0x080,
    WEFT_COB_TIME = 0x100,
    WEFT_COB_TPDO = 0x180,
    WEFT_COB_RPDO = 0x200,
    WEFT_COB_PDO_STEP = 0x100, /* From one PDO to the next, for the first four. */
    WEFT_COB_SDO_RESPONSE = 0x580,
    WEFT_COB_SDO_REQUEST = 0x600,
    WEFT_COB_HEARTBEAT = 0x700,
    WEFT_COB_LSS_RESPONSE = 0x7E4,
    WEFT_COB_LSS_REQUEST = 0x7E5,
};

/* Bits of a COB-ID object. */
#define WEFT_COB_INVALID 0x80000000U
#define WEFT_COB_BIT_30 0x40000000U /* No RTR for a PDO; producer for SYNC and TIME. */
#define WEFT_COB_EXTENDED 0x20000000U
#define WEFT_COB_IDENTIFIER (WEFT_COB_EXTENDED | WEFT_ID_MASK)

/* The `id` of the frames that a COB-ID object names. */
static inline uint32_t weft_cob_frame_id(uint32_t cob_id)
{
    return cob_id & WEFT_COB_EXTENDED ? (cob_id & WEFT_ID_MASK) | WEFT_ID_EXTENDED
                                      : cob_id & WEFT_ID_STANDARD_MASK;
}

enum {
    WEFT_PDO_COUNT = 512,        /* Each way. */
    WEFT_PDO_TO_MAPPING = 0x200, /* From a communication object to its mapping object. */
    WEFT_PDO_BITS = 64,
};

/* The sub-indices of a PDO's communication object. */
enum {
    WEFT_SUB_COB_ID = 1,
    WEFT_SUB_TRANSMISSION = 2,
    WEFT_SUB_INHIBIT = 3,     /* In 100 us. */
    WEFT_SUB_EVENT_TIMER = 5, /* In ms. */
    WEFT_SUB_SYNC_START = 6,
};

/* Transmission types. 1 to 240 mean every n-th SYNC. */
enum {
    WEFT_PDO_SYNC_ACYCLIC = 0,
    WEFT_PDO_SYNC_MAX = 240,
    WEFT_PDO_RTR_SYNC = 252,
    WEFT_PDO_RTR_EVENT = 253,
    WEFT_PDO_EVENT_VENDOR = 254,
    WEFT_PDO_EVENT_PROFILE = 255,
};

/* Mapping counts that make a PDO multiplexed, in source or destination address mode. */
enum { WEFT_MPDO_SOURCE = 254, WEFT_MPDO_DESTINATION = 255 };

/* For a PDO's communication or mapping object: whether the node sends it, and its number from 1. */
static inline bool weft_is_tpdo(uint16_t index)
{
    return index >= WEFT_INDEX_TPDO;
}

static inline uint16_t weft_pdo_number(uint16_t index)
{
    return (uint16_t)(index % WEFT_PDO_COUNT + 1);
}

/* What an entry of a mapping object names. */
struct weft_mapped {
    uint16_t index;
    uint8_t sub;
    uint8_t bits;
};

static inline struct weft_mapped weft_mapped_by(uint32_t word)
{
    struct weft_mapped mapped = {(uint16_t)(word >> 16), (uint8_t)(word >> 8), (uint8_t)word};
    return mapped;
}

WEFT_END_DECLS

#endif
