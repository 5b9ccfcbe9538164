/* What CiA 301 says of particular objects and of limits, for all that read, plan or run them. */
#ifndef WEFT_CANOPEN_DICTIONARY_RULES_H
#define WEFT_CANOPEN_DICTIONARY_RULES_H

#include <weft/dict.h>

#include "canopen/wire/identifiers.h"
#include "canopen/wire/mapping.h"

/* Bits of 1F80. */
enum {
    STARTUP_MASTER = 0x01,
    STARTUP_START_ALL = 0x02,
    STARTUP_MANUAL = 0x04,
    STARTUP_MANUAL_NODES = 0x08,
    STARTUP_RESET_ALL = 0x10,
    STARTUP_STOP_ALL = 0x40,
};

/* Whether sub-index 0 can be written and counts the entries in use, not those there are. */
static inline bool weft__counts_in_use(uint16_t index)
{
    return index == WEFT_INDEX_ERROR_HISTORY || weft__is_pdo_mapping(index);
}

/* Whether the network may write the entry. False for NULL. */
static inline bool weft__is_writable(const struct weft_entry *entry)
{
    return entry && entry->access != WEFT_RO && entry->access != WEFT_CONST;
}

/* Why a PDO in this direction cannot carry the entry, which may be NULL; or NULL if it can. */
static inline const char *weft__pdo_refusal(const struct weft_entry *entry, bool transmit)
{
    if (!entry)
        return "does not exist";
    if (!entry->size)
        return "is a string or domain";
    if (!entry->mappable)
        return "is not mappable (PDOMapping=0)";
    if (transmit)
        return entry->access == WEFT_WO ? "is write-only" : NULL;
    if (!weft__is_writable(entry))
        return "is read-only";
    /* An RPDO would get round the checks that an SDO write to these objects must pass. */
    return weft__is_communication(entry->index) ? "is a communication object" : NULL;
}

/* Negative for a value below the entry's limits, positive for one above them, and else 0. */
static inline int weft__beyond_limits(const struct weft_entry *entry, uint64_t raw, uint8_t node_id)
{
    if (weft_constant_applies(&entry->low, entry->type, node_id) &&
        weft_raw_less(entry->type, raw, weft_constant_raw(&entry->low, node_id)))
        return -1;
    return weft_constant_applies(&entry->high, entry->type, node_id) &&
           weft_raw_less(entry->type, weft_constant_raw(&entry->high, node_id), raw);
}

#endif
