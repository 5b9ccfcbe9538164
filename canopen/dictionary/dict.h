/*
 * The inside of a dictionary, and how one is built: start a draft, add objects in order of index,
 * each followed by its entries in order, and finish. The first failure sticks in `status` and makes
 * the later steps do nothing, so only weft__dict_finish() needs checking.
 */
#ifndef WEFT_CANOPEN_DICTIONARY_DICT_H
#define WEFT_CANOPEN_DICTIONARY_DICT_H

#include <stdatomic.h>

#include <weft/abort.h>

#include "canopen/dictionary/arena.h"
#include "canopen/dictionary/rules.h"

struct dict_slot {
    uint32_t key; /* index << 8 | sub, plus one, so that 0 is a free slot. */
    uint32_t entry;
};

/* What a warning is about. */
enum dict_topic {
    DICT_QUIRK,
    DICT_IDENTITY, /* The file contradicts itself on what a boot compares. */
    DICT_MODULES,  /* Objects of the device's modules are missing. */
};

struct dict_warning {
    enum dict_topic topic;
    uint32_t line;
    uint32_t order;
    const char *text;
};

struct weft_dict {
    struct dict_slot *slots; /* An open-addressed hash table, at most half full. */
    uint32_t slot_mask;
    struct weft_entry *entries;
    size_t entry_count;
    struct weft_dict_object *objects;
    size_t object_count;

    /* A node's values of fixed size lie packed and little-endian in one block, each at its entry's
     * `offset`. Strings and domains are numbered instead. */
    uint8_t *block;           /* The initial values for node-ID 0. */
    uint32_t *object_offsets; /* Where each object starts in the block, and where the last ends. */
    uint32_t *relative;       /* The entries whose initial value depends on the node-ID. */
    size_t relative_count;
    size_t string_count;

    struct weft_dict_info info;
    struct dict_warning *warnings;
    size_t warning_count;

    struct arena arena;
    size_t entry_capacity;
    size_t object_capacity;
    size_t warning_capacity;
    int status;
    atomic_size_t references;
};

static inline uint32_t weft__dict_key(uint16_t index, uint8_t sub)
{
    return ((uint32_t)index << 8 | sub) + 1;
}

/* The slot that holds `key`, or the free one where it belongs. */
static inline struct dict_slot *weft__dict_slot(const struct weft_dict *dict, uint32_t key)
{
    uint32_t at = (uint32_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 40);
    while (dict->slots[at & dict->slot_mask].key != key && dict->slots[at & dict->slot_mask].key)
        at++;
    return &dict->slots[at & dict->slot_mask];
}

static inline bool weft__has_members(enum weft_object_code code)
{
    return code == WEFT_OBJECT_ARRAY || code == WEFT_OBJECT_RECORD || code == WEFT_OBJECT_DEFSTRUCT;
}

/* How many PDOs there are in the direction whose communication objects begin at `first`. */
unsigned weft__dict_pdo_count(const struct weft_dict *dict, uint16_t first);

/* Writes the initial values of the objects `first` to `last` into a node's block. */
void weft__dict_fill(const struct weft_dict *dict, uint8_t node_id, uint16_t first, uint16_t last,
                     uint8_t *block);

struct mapping_fault {
    weft_abort abort; /* 0 for a gap that CiA 301 does not allow, but that a node can run. */
    uint8_t sub;      /* Of the mapping object. */
    struct weft_error why;
};

/* Checks `count` entries for the mapping object `index`. With over 64, `words` is not read. */
bool weft__mapping_is_sound(const struct weft_dict *dict, uint16_t index, const uint32_t *words,
                            unsigned count, struct mapping_fault *fault);

/* An empty draft, or NULL without memory. */
struct weft_dict *weft__dict_draft(void);

/* Zeroed memory that lives as long as the dictionary. NULL if the draft has failed. */
void *weft__dict_take(struct weft_dict *dict, size_t size);

/* A copy, followed by a NUL, that lives as long as the dictionary. NULL if the draft has failed. */
void *weft__dict_keep(struct weft_dict *dict, const void *data, size_t size);

/* The same for text; "" once the draft has failed. */
const char *weft__dict_keep_text(struct weft_dict *dict, const char *text);

/* The same for a name in which bytes of `original` have become \xNN, so that it can be shown. */
const char *weft__dict_keep_name(struct weft_dict *dict, const char *name, const char *original);

/* The bytes that the file had for one of a dictionary's own texts, which may be NULL. */
const char *weft__dict_original(const char *name);

/* These borrow the texts and bytes. An object that gets no sub-index 0 is given one. */
void weft__dict_add_object(struct weft_dict *dict, struct weft_dict_object object);
void weft__dict_add_entry(struct weft_dict *dict, const struct weft_entry *entry);

/* Makes the draft usable. -ENOMEM or -EFBIG; the caller closes it then. */
int weft__dict_finish(struct weft_dict *dict, struct weft_error *error);

/* Line 0 is the file as a whole. */
void weft__dict_warn(struct weft_dict *dict, enum dict_topic topic, uint32_t line,
                     const char *format, ...) WEFT_PRINTF(4, 5);

/* A reader's last step: warns of what contradicts itself or CiA 301, and sorts the warnings. */
void weft__dict_check(struct weft_dict *dict, bool is_xml);

/* What an entry of a DCF has in a device that nobody has commissioned. */
struct weft_constant weft__dict_factory_value(const struct weft_dict *dict,
                                              const struct weft_entry *entry);

/* Chooses the `initial` of each entry of an object. */
void weft__dict_set_initial(const struct weft_dict_info *info,
                            const struct weft_dict_object *object, struct weft_entry *entries);

#endif
