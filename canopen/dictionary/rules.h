/* What CiA 301 says of objects, identifiers and PDOs, for all that read, plan or run them. */
#ifndef WEFT_CANOPEN_DICTIONARY_RULES_H
#define WEFT_CANOPEN_DICTIONARY_RULES_H

#include <weft/dict.h>
#include <weft/indices.h>
#include <weft/nmt.h>

static inline bool weft__node_id_is_allowed(unsigned id)
{
    return (id >= 1 && id <= WEFT_MAX_NODE_ID) || id == WEFT_UNCONFIGURED;
}

/* Objects */

/* Bits of 1F80. */
enum {
    STARTUP_MASTER = 0x01,
    STARTUP_START_ALL = 0x02,
    STARTUP_MANUAL = 0x04,
    STARTUP_MANUAL_NODES = 0x08,
    STARTUP_RESET_ALL = 0x10,
    STARTUP_STOP_ALL = 0x40,
};

static inline bool weft__is_communication(uint16_t index)
{
    return index >= WEFT_INDEX_DEVICE_TYPE && index < WEFT_INDEX_MANUFACTURER;
}

static inline bool weft__is_pdo_object(uint16_t index)
{
    return index >= WEFT_INDEX_RPDO && index < WEFT_INDEX_PDO_END;
}

static inline bool weft__is_pdo_communication(uint16_t index)
{
    return weft__is_pdo_object(index) && !(index & WEFT_PDO_TO_MAPPING);
}

static inline bool weft__is_pdo_mapping(uint16_t index)
{
    return weft__is_pdo_object(index) && index & WEFT_PDO_TO_MAPPING;
}

static inline uint16_t weft__mapping_of(uint16_t index)
{
    return (uint16_t)(index + WEFT_PDO_TO_MAPPING);
}

/* Whether sub-index 0 can be written and counts the entries in use, not those there are. */
static inline bool weft__counts_in_use(uint16_t index)
{
    return index == WEFT_INDEX_ERROR_HISTORY || weft__is_pdo_mapping(index);
}

/* By the network. False for NULL. */
static inline bool weft__is_writable(const struct weft_entry *entry)
{
    return entry && entry->access != WEFT_RO && entry->access != WEFT_CONST;
}

/* Negative for a value below the entry's limits, positive for one above them, and else 0. */
static inline int weft__beyond_limits(const struct weft_entry *entry, uint64_t raw, uint8_t node_id)
{
    if (entry->low.present &&
        weft_raw_less(entry->type, raw, weft_constant_raw(&entry->low, node_id)))
        return -1;
    return entry->high.present &&
           weft_raw_less(entry->type, weft_constant_raw(&entry->high, node_id), raw);
}

/* Identifiers */

enum { PREDEFINED_PDOS = 4 };

/* A PDO's identifier in the predefined connection set, or 0 if it is beyond that. */
static inline uint32_t weft__predefined_identifier(uint16_t index, uint8_t node_id)
{
    unsigned place = index % WEFT_PDO_COUNT;
    unsigned first = weft_is_tpdo(index) ? WEFT_COB_TPDO : WEFT_COB_RPDO;
    return place < PREDEFINED_PDOS ? first + place * WEFT_COB_PDO_STEP + node_id : 0;
}

/* Whether a COB-ID names an identifier that no configurable object may use. */
static inline bool weft__cob_is_restricted(uint32_t cob_id)
{
    uint32_t id = weft_cob_frame_id(cob_id);
    return id <= 0x07F || (id >= 0x101 && id <= 0x180) || (id >= 0x581 && id <= 0x5FF) ||
           (id >= 0x601 && id <= 0x67F) || (id >= 0x6E0 && id <= 0x6FF) ||
           (id >= 0x701 && id <= 0x7FF);
}

/* Whether it has bits set above an 11-bit identifier without being marked as a 29-bit one. */
static inline bool weft__cob_is_malformed(uint32_t cob_id)
{
    return !(cob_id & WEFT_COB_EXTENDED) && (cob_id & WEFT_ID_MASK) > WEFT_ID_STANDARD_MASK;
}

static inline bool weft__cob_is_usable(uint32_t cob_id)
{
    return !weft__cob_is_malformed(cob_id) && !weft__cob_is_restricted(cob_id);
}

/* Whether it is usable and, by bit 31, in use. */
static inline bool weft__cob_is_active(uint32_t cob_id)
{
    return !(cob_id & WEFT_COB_INVALID) && weft__cob_is_usable(cob_id);
}

/* Whether a COB-ID object may change so. An identifier stays as it is for as long as it is used. */
static inline bool weft__cob_may_become(uint32_t before, bool used_before, uint32_t after,
                                        bool used_after)
{
    if (!used_after)
        return true;
    return weft__cob_is_usable(after) && (!used_before || !weft__cob_is_usable(before) ||
                                          weft_cob_frame_id(before) == weft_cob_frame_id(after));
}

/* The same for an object that bit 31 switches off. */
static inline bool weft__cob_may_replace(uint32_t before, uint32_t after)
{
    return weft__cob_may_become(before, !(before & WEFT_COB_INVALID), after,
                                !(after & WEFT_COB_INVALID));
}

/* PDOs */

/* The transmission types after 240 and before this one are reserved. */
static inline unsigned weft__pdo_first_after_sync(uint16_t index)
{
    return weft_is_tpdo(index) ? WEFT_PDO_RTR_SYNC : WEFT_PDO_EVENT_VENDOR;
}

static inline bool weft__pdo_has_transmission(uint16_t index, uint64_t type)
{
    return type <= WEFT_PDO_SYNC_MAX ||
           (type >= weft__pdo_first_after_sync(index) && type <= WEFT_PDO_EVENT_PROFILE);
}

/* A mapping entry that names a data type only fills a gap. The most bits it can, or else 0. */
static inline unsigned weft__pdo_dummy_bits(uint16_t index, uint8_t sub)
{
    const struct weft_type_info *type = sub == 0 ? weft_type_info(index) : NULL;
    return type ? type->bits : 0;
}

/* Why a PDO in this direction cannot carry the entry, which may be NULL; or NULL if it can. */
static inline const char *weft__pdo_refusal(const struct weft_entry *entry, bool transmit)
{
    if (!entry)
        return "is not in the EDS";
    if (!entry->size)
        return "is a string or domain";
    if (!entry->mappable)
        return "has PDOMapping=0 in the EDS";
    if (transmit)
        return entry->access == WEFT_WO ? "is write-only" : NULL;
    return weft__is_writable(entry) ? NULL : "is read-only";
}

#endif
