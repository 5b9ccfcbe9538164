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

enum {
    WEFT_DICT_MAX_FILE_SIZE = 16 << 20, /* In bytes. */
    WEFT_DICT_MAX_ENTRIES = 250000,
    WEFT_DICT_MAX_MODULES = 65535,
    WEFT_DICT_MAX_WARNINGS = 1000, /* One more then says that the rest were left out. */
};

enum weft_access { WEFT_RW, WEFT_RO, WEFT_WO, WEFT_RWR, WEFT_RWW, WEFT_CONST };

/* "rw", "ro" and so on, as an EDS spells them; NULL if there is no such access type. */
WEFT_API const char *weft_access_name(enum weft_access access);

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
    const char *denotation; /* A DCF's own name for it, or NULL. */
    /* Absolute paths of the files that a DCF names for a domain, or NULL. Nothing opens them. */
    const char *upload_file;
    const char *download_file;

    /* Filled in by the dictionary. */
    /* What a node starts with: `value`, the default, or else what [DeviceInfo] and the predefined
     * connection set say. A node takes an absent one as zero or empty. */
    struct weft_constant initial;
    uint8_t size;    /* In bytes; 0 for strings and domains. */
    uint32_t offset; /* Where a node keeps it: the byte offset, or which of its strings it is. */
    uint32_t line;   /* Of its section in the file, or 0. */
    bool implied;    /* A sub-index 0 that was missing, and has been added. */

    uint8_t flags; /* The file's ObjFlags. */
};

/* Bits of ObjFlags: the entry is not to be written when a DCF is downloaded, or read in a scan. */
enum { WEFT_REFUSE_DOWNLOAD = 1, WEFT_REFUSE_SCAN = 2 };

/* A value to write, as bytes on the wire. */
struct weft_write {
    uint16_t index;
    uint8_t sub;
    const uint8_t *data;
    size_t size;
};

enum weft_object_code {
    WEFT_OBJECT_DOMAIN = 2,
    WEFT_OBJECT_DEFTYPE = 5,
    WEFT_OBJECT_DEFSTRUCT = 6,
    WEFT_OBJECT_VAR = 7,
    WEFT_OBJECT_ARRAY = 8,
    WEFT_OBJECT_RECORD = 9,
};

/* One index. */
struct weft_dict_object {
    uint16_t index;
    enum weft_object_code code;
    const char *name;
    const struct weft_entry *entries; /* From sub-index 0, which is always there. */
    size_t entry_count;
    uint32_t line; /* Where its file describes it, or 0. */
};

/* A type of module that a modular device takes. Texts are never NULL. */
struct weft_module {
    uint16_t number; /* The x of its [MxModuleInfo]. */
    const char *name;
    const char *order_code;
};

/* What a file says of the device as a whole. Texts are never NULL, and empty where it has none. */
struct weft_dict_info {
    const char *path;
    const char *vendor_name;
    const char *product_name;
    const char *order_code;
    struct weft_constant vendor_id;
    struct weft_constant product_code;
    struct weft_constant revision_number;
    uint32_t bit_rates[8]; /* Those it supports, in bit/s, ascending; then zeros. */
    uint32_t dummy_types;  /* Bit N: data type N may be mapped as a dummy. */
    uint8_t granularity;   /* Of PDO mappings, in bits. 0: they are fixed, or the file is silent. */
    bool lss_supported;

    /* A DCF's [DeviceComissioning]. */
    uint8_t node_id;   /* 0: none. 255: it waits for LSS to give it one. */
    uint32_t bit_rate; /* In bit/s, or 0. */
    const char *node_name;
    struct weft_constant serial_number;
    /* It is a DCF with that section or an XDC with a node-ID or values, or is named .dcf or .xdc.
     */
    bool commissioned;

    const struct weft_module *module_types; /* By number. NULL unless the device is modular. */
    size_t module_type_count;
    const struct weft_module *const *modules; /* The type in each slot. NULL if they are unknown. */
    size_t module_count;
    bool lacks_modules; /* It takes modules whose objects are missing here. A warning says why. */
};

/*
 * Reads an EDS, DCF, XDD, XDC or XPD, as its content tells, which blocks. Harmless faults become
 * warnings. Names are valid UTF-8 without control characters. -EINVAL for an unusable file, -EFBIG
 * past a limit, or the error of reading.
 *
 * Loads may run at once.
 */
WEFT_API int weft_dict_load(const char *path, struct weft_dict **dict, struct weft_error *error);

/*
 * The same for a modular device with these modules, from the first slot on. Each is the number, the
 * name or the order code of a type, in any case. For NULL it has those that the file connects.
 * -EINVAL also for a module that the file does not describe, or that does not fit.
 */
WEFT_API int weft_dict_load_modular(const char *path, const char *const *modules, size_t count,
                                    struct weft_dict **dict, struct weft_error *error);

/*
 * Builds one from entries in any order, which are copied. A missing sub-index 0 is added. -EINVAL
 * for an entry given twice, an unknown type or access, or a value that does not fit its type.
 */
WEFT_API int weft_dict_open(const struct weft_entry *entries, size_t count, struct weft_dict **dict,
                            struct weft_error *error);

/* Takes another reference and returns `dict`. */
WEFT_API struct weft_dict *weft_dict_retain(struct weft_dict *dict);

/* Gives a reference back. */
WEFT_API void weft_dict_close(struct weft_dict *dict);

/* All entries, in order of index and sub-index. */
WEFT_API const struct weft_entry *weft_dict_entries(const struct weft_dict *dict, size_t *count);

/* All objects, in order of index. */
WEFT_API const struct weft_dict_object *weft_dict_objects(const struct weft_dict *dict,
                                                          size_t *count);

/* NULL if there is none. */
WEFT_API const struct weft_dict_object *weft_dict_find_object(const struct weft_dict *dict,
                                                              uint16_t index);

/* Never NULL. A dictionary built in code has no texts, supports LSS and allows every dummy. */
WEFT_API const struct weft_dict_info *weft_dict_info(const struct weft_dict *dict);

/* NULL if there is none. Constant time. */
WEFT_API const struct weft_entry *weft_dict_find(const struct weft_dict *dict, uint16_t index,
                                                 uint8_t sub);

/* The first entry whose index is `index` or higher, or NULL. */
WEFT_API const struct weft_entry *weft_dict_seek(const struct weft_dict *dict, uint16_t index);

/* Reads "1018:01" or "6041", which are hexadecimal with or without 0x. False for anything else. */
WEFT_API bool weft_object_parse(const char *text, uint16_t *index, uint8_t *sub);

/*
 * Finds "1018:01", "6041", a name, or "Object name.Entry name", in any case. -ENOENT, or -EINVAL if
 * several entries have the name.
 */
WEFT_API int weft_dict_lookup(const struct weft_dict *dict, const char *object,
                              const struct weft_entry **entry, struct weft_error *error);

/* "FILE:LINE: text", or NULL past the last. */
WEFT_API const char *weft_dict_warning(const struct weft_dict *dict, size_t number);

/* Whether a constant gives a value on this node: it is present, and with $NODEID fits its type. */
static inline bool weft_constant_applies(const struct weft_constant *constant, enum weft_type type,
                                         uint8_t node_id)
{
    return constant->present &&
           !(constant->plus_node_id &&
             weft_raw_less(
                 type, (constant->raw + node_id) & UINT64_MAX >> (64 - weft_type_info(type)->bits),
                 constant->raw));
}

/* The raw value of a constant of fixed size on one node; 0 if absent. */
static inline uint64_t weft_constant_raw(const struct weft_constant *constant, uint8_t node_id)
{
    return constant->raw + (constant->plus_node_id ? node_id : 0U);
}

WEFT_END_DECLS

#endif
