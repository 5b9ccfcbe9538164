/*
 * The description of an object dictionary: names, types, limits and defaults. It is immutable and
 * shared by all nodes made from it, so every function may be called from any thread.
 */
#ifndef WEFT_DICT_H
#define WEFT_DICT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/value.h>

WEFT_BEGIN_DECLS

struct weft_dict;

enum weft_access { WEFT_RW, WEFT_RO, WEFT_WO, WEFT_RWR, WEFT_RWW, WEFT_CONST };

/* A value as a file gives it. */
struct weft_constant {
    bool present;
    bool plus_node_id; /* It was written with $NODEID. */
    uint32_t size;     /* Of `bytes`. */
    union {
        uint64_t raw;         /* For types of fixed size. */
        const uint8_t *bytes; /* For strings and domains. */
    };
};

/* One index and sub-index. */
struct weft_entry {
    uint16_t index;
    uint8_t sub;
    bool mappable;
    enum weft_type type;
    enum weft_access access;
    const char *name;
    struct weft_constant default_value;
    struct weft_constant value; /* A DCF's ParameterValue. */
    struct weft_constant low;
    struct weft_constant high;

    /* Filled in by the dictionary. */
    /* What a node starts with: `value`, the default, or else what [DeviceInfo] and the predefined
     * connection set say. A node takes an absent one as zero or empty. */
    struct weft_constant initial;
    uint8_t size;    /* In bytes; 0 for strings and domains. */
    uint32_t offset; /* Where a node keeps it: the byte offset, or which of its strings it is. */
};

/* Reads an EDS or DCF. Harmless faults become warnings. */
WEFT_API int weft_dict_load(const char *path, struct weft_dict **dict, struct weft_error *error);

/* Builds one from entries in any order, which are copied. A missing sub-index 0 is added. */
WEFT_API int weft_dict_open(const struct weft_entry *entries, size_t count, struct weft_dict **dict,
                            struct weft_error *error);

/* Takes another reference and returns `dict`. */
WEFT_API struct weft_dict *weft_dict_retain(struct weft_dict *dict);

/* Gives a reference back. */
WEFT_API void weft_dict_close(struct weft_dict *dict);

/* All entries, in order of index and sub-index. */
WEFT_API const struct weft_entry *weft_dict_entries(const struct weft_dict *dict, size_t *count);

/* NULL if there is none. */
WEFT_API const struct weft_entry *weft_dict_find(const struct weft_dict *dict, uint16_t index,
                                                 uint8_t sub);

/* The first entry whose index is `index` or higher, or NULL. */
WEFT_API const struct weft_entry *weft_dict_seek(const struct weft_dict *dict, uint16_t index);

/* Finds "1018:01", "6041" or a name. -ENOENT, or -EINVAL if several entries have the name. */
WEFT_API int weft_dict_lookup(const struct weft_dict *dict, const char *object,
                              const struct weft_entry **entry, struct weft_error *error);

/* "FILE:LINE: text", or NULL past the last. */
WEFT_API const char *weft_dict_warning(const struct weft_dict *dict, size_t number);

/* The raw value of a constant of fixed size on one node; 0 if absent. */
static inline uint64_t weft_constant_raw(const struct weft_constant *constant, uint8_t node_id)
{
    return constant->raw + (constant->plus_node_id ? node_id : 0U);
}

WEFT_END_DECLS

#endif
