/*
 * Reading a device's description, in stages. eds_text.c turns an EDS or DCF (CiA 306) into keys in
 * sections, and xdd*.c turn an XDD or XDC (CiA 311) into the same keys. modules.h adds those of the
 * modules. eds_device.c and eds_objects.c build the dictionary from the keys, with eds_value.c for
 * each value, and eds_check.c compares the file's lists and counts with the result.
 */
#ifndef WEFT_CANOPEN_DICTIONARY_EDS_H
#define WEFT_CANOPEN_DICTIONARY_EDS_H

#include "canopen/dictionary/dict.h"

/* A section is known by a number, in whose order the sections of one object are neighbours. */
enum {
    SECTION_IGNORED,
    SECTION_DEVICE_INFO,
    SECTION_COMMISSIONING,
    SECTION_DUMMY_USAGE,
    SECTION_MANDATORY,
    SECTION_OPTIONAL,
    SECTION_MANUFACTURER,
    SECTION_MODULES, /* The connected ones. */
    SECTION_MODULE_TYPES,
    SECTION_MODULE_INFO, /* This and the next two exist for each type of module. */
    SECTION_FIXED_LIST,
    SECTION_EXTENSION_LIST,
    SECTION_FIRST_OBJECT = 1 << 28,
};

/* [1018], [1018Name], [1018Value], [1018Denotation], and [1018subN] at PART_SUB + N. A module's
 * [MxFixed1018] has the same parts, and its [MxSubExt1018] is one more. */
enum {
    PART_OBJECT,
    PART_NAMES,
    PART_VALUES,
    PART_DENOTATIONS,
    PART_EXTENSION,
    PART_SUB = 0x100,
    PART_BITS = 9
};

static inline uint32_t weft__eds_object_section(uint32_t index, unsigned part)
{
    return SECTION_FIRST_OBJECT + (index << PART_BITS | part);
}

enum { MODULE_SHIFT = 32 };

static inline uint64_t weft__eds_module_section(uint32_t type, uint32_t section)
{
    return (uint64_t)type << MODULE_SHIFT | section;
}

static inline uint16_t weft__eds_index_of(uint64_t section)
{
    return (uint16_t)(section >> PART_BITS);
}

/* A section's heading is a key too: it has an empty name, and the heading as its value. */
struct eds_key {
    uint64_t section;
    uint32_t line;
    uint32_t heading_line; /* 0 for a key that stands under no heading of the file. */
    uint32_t order;        /* Of two keys with one name, the later counts. */
    const char *name;      /* In an EDS. */
    const char *value;
    const char *spelling; /* What the file calls it. */
};

struct eds_keys {
    struct eds_key *items;
    size_t count;
    size_t capacity;
};

/* All are 0 for a section that the file does not have. */
struct eds_section {
    const struct eds_key *keys; /* Without the heading. */
    size_t count;
    uint32_t line;
    bool is_added; /* It has no heading in the file, as with the objects of a module. */
};

/* The bit rates that [DeviceInfo] has a key for. */
enum { EDS_BIT_RATES = 8 };
extern const uint16_t weft__eds_kbit_rates[EDS_BIT_RATES];

/* What a file may come to with everything that it refers to written out. */
enum { EDS_MAX_KEYS = 2000000, EDS_MAX_TEXT = 64 << 20 };

/* A failure sticks in the status of `dict`, and makes the later steps do nothing. */
struct eds {
    struct weft_dict *dict;
    struct eds_keys keys;  /* By section and name. */
    struct eds_keys added; /* Not to be found until weft__eds_sort(). */
    struct arena arena;
    size_t spent_keys;
    size_t spent_bytes;
    uint32_t first_unreadable_line;
    bool is_xml; /* Quotes are then text, and no number is octal. */
};

static inline bool weft__eds_is_overspent(const struct eds *eds)
{
    return eds->spent_keys > EDS_MAX_KEYS || eds->spent_bytes > EDS_MAX_TEXT;
}

/* Counts towards the limits. Returns whether all is still well. */
bool weft__eds_spend(struct eds *eds, size_t keys, size_t bytes);

/* These last until the load ends. After a failure they are NULL and "". */
void *weft__eds_take(struct eds *eds, size_t size);
const char *weft__eds_print(struct eds *eds, const char *format, ...) WEFT_PRINTF(2, 3);

/* Borrows the texts. `spelling` defaults to the name. */
void weft__eds_add(struct eds *eds, struct eds_key key);

/* Lets the added keys be found, and ends the life of all pointers to keys. */
void weft__eds_sort(struct eds *eds);

/* Line 0 is the file as a whole. */
#define weft__eds_warn(eds, line, ...) weft__dict_warn((eds)->dict, DICT_QUIRK, line, __VA_ARGS__)

/* Warns of a key that is given twice, unless both have the same value. */
void weft__eds_warn_twice(struct eds *eds, const struct eds_key *earlier,
                          const struct eds_key *later);

/* These two add a file's keys. `text` has no byte-order mark, whereas `data` is the whole file. */
int weft__eds_read_text(struct eds *eds, const char *text, struct weft_error *error);
int weft__xdd_read(struct eds *eds, const char *data, size_t size, struct weft_error *error);

struct eds_section weft__eds_section(const struct eds *eds, uint64_t id);

/* The lowest section from `from` on that the file has, or UINT64_MAX. */
uint64_t weft__eds_next_section(const struct eds *eds, uint64_t from);

/* The lowest index from `from` on that has a section, or -1. */
int32_t weft__eds_next_index(const struct eds *eds, uint32_t from);

/* NULL if it is absent or empty. */
const struct eds_key *weft__eds_key(struct eds_section section, const char *name);

/* These take NULL as absent, and warn of what they cannot read, which is then absent too. */
struct weft_constant weft__eds_constant(struct eds *eds, const struct eds_key *key,
                                        enum weft_type type);
const char *weft__eds_text(struct eds *eds, const struct eds_key *key);
const char *weft__eds_unquoted(struct eds *eds,
                               const struct eds_key *key); /* Until the load ends. */
const struct weft_type_info *weft__eds_type(struct eds *eds, const struct eds_key *key);
const char *weft__eds_path(struct eds *eds, const struct eds_key *key);

static inline struct weft_constant weft__eds_number(struct eds *eds, struct eds_section section,
                                                    const char *name, enum weft_type type)
{
    return weft__eds_constant(eds, weft__eds_key(section, name), type);
}

/* The number that a key such as "12=0x6040" has for a name, or -1. */
int32_t weft__eds_key_number(const struct eds_key *key);

void weft__eds_read_device(struct eds *eds);
void weft__eds_read_objects(struct eds *eds);
void weft__eds_check(struct eds *eds);

#endif
