/* The objects of CiA 301 that the dictionary itself has to know. */
#ifndef WEFT_CANOPEN_DICTIONARY_INDICES_H
#define WEFT_CANOPEN_DICTIONARY_INDICES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    OBJECT_DEVICE_TYPE = 0x1000,
    OBJECT_ERROR_REGISTER = 0x1001,
    OBJECT_ERROR_HISTORY = 0x1003,
    OBJECT_SYNC_COB_ID = 0x1005,
    OBJECT_DEVICE_NAME = 0x1008,
    OBJECT_TIME_COB_ID = 0x1012,
    OBJECT_EMCY_COB_ID = 0x1014,
    OBJECT_IDENTITY = 0x1018,
    OBJECT_EMCY_CONSUMERS = 0x1028,
    OBJECT_SDO_SERVER = 0x1200,
    OBJECT_SDO_LAST = 0x12FF,
    OBJECT_RPDO = 0x1400,
    OBJECT_TPDO = 0x1800,
    OBJECT_PDO_END = 0x1C00,
    OBJECT_MANUFACTURER = 0x2000,
    OBJECT_PROFILE = 0x6000,
};

/* Each direction has this many communication objects, and then as many mapping objects. */
enum { PDOS_EACH_WAY = 0x200, PDO_MAX_BITS = 64 };

static inline bool weft__is_pdo_communication(uint16_t index)
{
    return index >= OBJECT_RPDO && index < OBJECT_PDO_END && !(index & PDOS_EACH_WAY);
}

static inline bool weft__is_pdo_mapping(uint16_t index)
{
    return index >= OBJECT_RPDO && index < OBJECT_PDO_END && (index & PDOS_EACH_WAY);
}

/* Whether sub-index 0 counts the entries in use, and can be written, rather than those there are.
 */
static inline bool weft__counts_in_use(uint16_t index)
{
    return index == OBJECT_ERROR_HISTORY || weft__is_pdo_mapping(index);
}

#endif
