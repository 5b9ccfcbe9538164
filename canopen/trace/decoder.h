#ifndef WEFT_CANOPEN_TRACE_DECODER_H
#define WEFT_CANOPEN_TRACE_DECODER_H

#include <weft/decoder.h>

enum { ID_BUCKETS = 1024 };

struct known_pdo {
    uint32_t id; /* As in a frame. No frame has that of a PDO that is disabled. */
    uint32_t cob_id;
    uint8_t node_id;
    uint16_t index; /* Of its communication object. */
    unsigned bits;
    size_t value_count;
    struct weft_pdo_value *values; /* Each frame overwrites their `raw`. */
    struct pdo_history *history;   /* NULL until an SDO transfer concerns it. */
    uint32_t next;                 /* In its bucket: a place in `pdos` from 1, or 0. */
};

enum stage { IDLE, ASKED, IN_SEGMENTS, IN_BLOCKS, BLOCKS_ENDING, CONFIRMING };

/* The SDO transfer on a node's first channel, as far as it has been heard. */
struct heard_transfer {
    enum stage stage;
    uint32_t object; /* As weft__sdo_object() gives it. */
    bool write;
    bool incomplete; /* Frames are missing. */
    bool toggle;
    bool last; /* The current block holds the last segment. */
    uint8_t sequence;
    int64_t announced; /* The size, or -1 if none was given. */
    size_t size;
    size_t block_start;
    uint8_t *data;
    size_t capacity;
};

struct weft_decoder {
    const struct weft_dict *dicts[WEFT_MAX_NODE_ID + 1];
    struct known_pdo *pdos;
    size_t pdo_count;
    size_t pdo_capacity;
    uint32_t buckets[ID_BUCKETS]; /* The PDOs by identifier, each chain in the order of rank. */
    struct heard_transfer transfers[WEFT_MAX_NODE_ID + 1];
    char *name; /* Of the object in the latest SDO record. */
    int result; /* Of the current call: 0 or -ENOMEM. */
};

/* pdo.c. Decoding returns false if the configuration has no PDO with the frame's identifier. */
int weft__decoder_learn(struct weft_decoder *decoder, const struct weft_bus_config *config,
                        struct weft_error *error);
void weft__decoder_forget(struct weft_decoder *decoder);
bool weft__decode_pdo(struct weft_decoder *decoder, const struct weft_frame *frame,
                      struct weft_record *record);

/* Appends a PDO that is disabled, or returns NULL. After its identifier changes, index them all. */
struct known_pdo *weft__decoder_add_pdo(struct weft_decoder *decoder, uint8_t node_id,
                                        uint16_t index);
int weft__decoder_set_pdo(const struct weft_decoder *decoder, struct known_pdo *pdo,
                          uint32_t cob_id, const uint32_t *mapping, size_t count);
void weft__decoder_index(struct weft_decoder *decoder);

/* remap.c. The first takes any SDO record, and the second is for a boot-up message. */
void weft__decoder_follow(struct weft_decoder *decoder, const struct weft_record *record);
void weft__decoder_restart(struct weft_decoder *decoder, uint8_t node_id);

/* sdo.c. The record has its node-ID and `from_client` already. */
void weft__decode_sdo(struct weft_decoder *decoder, const struct weft_frame *frame,
                      struct weft_record *record);

/* names.c. NULL for a code that the standards give no meaning. */
const char *weft__lss_command_name(uint8_t command);
const char *weft__error_frame_class(uint32_t id);

#endif
