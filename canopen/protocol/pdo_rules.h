/* What CiA 301 says about PDOs and their identifiers, for a node and for the process image. */
#ifndef WEFT_CANOPEN_PROTOCOL_PDO_RULES_H
#define WEFT_CANOPEN_PROTOCOL_PDO_RULES_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/value.h>

#include "canopen/protocol/core.h"

/* Transmission types. 1 to 240 mean every n-th SYNC. */
enum {
    PDO_SYNC_ACYCLIC = 0,
    PDO_SYNC_MAX = 240,
    PDO_RTR_SYNC = 252,
    PDO_RTR_EVENT = 253,
    PDO_EVENT_VENDOR = 254,
    PDO_EVENT_PROFILE = 255,
};

enum { PDO_MAX_BITS = 64, PDO_MAX_COUNT = 512 };

/* Where a cyclic PDO is in its cycle. */
struct pdo_cycle {
    uint8_t every; /* The transmission type, 1 to 240. */
    uint8_t start; /* The SYNC counter that it still waits for, or 0. */
    uint8_t left;  /* SYNCs until it is due. */
};

static inline struct pdo_cycle weft__pdo_cycle(uint8_t transmission, uint8_t sync_start)
{
    return (struct pdo_cycle){transmission, sync_start, transmission};
}

/*
 * Counts a SYNC and says whether the PDO is due. It first is at the SYNC whose counter equals the
 * start value; without one, or if SYNC has no counter (0), at the n-th.
 */
static inline bool weft__pdo_cycle_due(struct pdo_cycle *cycle, uint8_t counter)
{
    if (cycle->start && counter) {
        if (counter != cycle->start)
            return false;
        cycle->start = 0;
    } else if (--cycle->left > 0) {
        return false;
    }
    cycle->left = cycle->every;
    return true;
}

/* Whether a COB-ID names an identifier that no configurable object may use. */
static inline bool weft__cob_is_restricted(uint32_t cob_id)
{
    uint32_t id = weft__cob_frame_id(cob_id);
    return id <= 0x07F || (id >= 0x101 && id <= 0x180) || (id >= 0x581 && id <= 0x5FF) ||
           (id >= 0x601 && id <= 0x67F) || (id >= 0x6E0 && id <= 0x6FF) ||
           (id >= 0x701 && id <= 0x7FF);
}

/* Whether it has bits set above an 11-bit identifier without being marked as a 29-bit one. */
static inline bool weft__cob_is_malformed(uint32_t cob_id)
{
    return !(cob_id & COB_EXTENDED) && (cob_id & WEFT_ID_MASK) > WEFT_ID_STANDARD_MASK;
}

static inline bool weft__cob_is_usable(uint32_t cob_id)
{
    return !weft__cob_is_malformed(cob_id) && !weft__cob_is_restricted(cob_id);
}

/* Whether a COB-ID object may change so. An identifier stays as it is for as long as it is used. */
static inline bool weft__cob_may_become(uint32_t before, bool used_before, uint32_t after,
                                        bool used_after)
{
    if (!used_after)
        return true;
    return weft__cob_is_usable(after) && (!used_before || !weft__cob_is_usable(before) ||
                                          weft__cob_frame_id(before) == weft__cob_frame_id(after));
}

/* A mapping entry that names a data type only fills a gap: the most bits it can, or 0 if not one.
 */
static inline unsigned weft__pdo_dummy_bits(uint16_t index, uint8_t sub)
{
    const struct weft_type_info *type = sub == 0 ? weft_type_info(index) : NULL;
    return type ? type->bits : 0;
}

#endif
