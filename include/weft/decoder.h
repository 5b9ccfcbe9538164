/*
 * Says what the frames of one bus mean, live or from a trace, as a listener who takes no part. One
 * thread at a time may use a decoder.
 */
#ifndef WEFT_DECODER_H
#define WEFT_DECODER_H

#include <weft/abort.h>
#include <weft/config.h>
#include <weft/indices.h>

WEFT_BEGIN_DECLS

struct weft_decoder;

enum {
    WEFT_DECODER_MAX_VALUE = 1 << 20, /* The bytes that are kept of an SDO transfer. */
    WEFT_DECODER_MAX_PDOS = 4096,     /* Beyond these, only PDOs in a dictionary are followed. */
};

enum weft_record_kind {
    WEFT_RECORD_UNKNOWN,
    WEFT_RECORD_NMT,
    WEFT_RECORD_SYNC,
    WEFT_RECORD_TIME,
    WEFT_RECORD_EMCY,
    WEFT_RECORD_TPDO, /* As the node sees it, like the next. */
    WEFT_RECORD_RPDO,
    WEFT_RECORD_SDO,
    WEFT_RECORD_HEARTBEAT, /* Also a boot-up message, and an answer to guarding. */
    WEFT_RECORD_GUARD,
    WEFT_RECORD_LSS,
    WEFT_RECORD_ERROR, /* An error frame of the controller. */
};

struct weft_pdo_value {
    const char *name; /* Unique in its PDO, else "6041:00". NULL for a dummy entry. */
    struct weft_mapped mapped;
    enum weft_type type; /* WEFT_U64 if the entry is unknown, or only partly mapped. */
    uint64_t raw;
};

struct weft_pdo_record {
    uint16_t number;
    bool too_short;                      /* For its mapping. */
    const struct weft_pdo_value *values; /* NULL unless the mapping is known and the frame fits. */
    size_t value_count;
};

enum weft_sdo_phase {
    WEFT_SDO_PHASE_REQUEST,
    WEFT_SDO_PHASE_DONE,
    WEFT_SDO_PHASE_ABORT,
    WEFT_SDO_PHASE_SEGMENT, /* Any frame between those. Nothing but `from_client` is set, */
    WEFT_SDO_PHASE_STRAY,   /* nor for a frame that fits no transfer. */
};

struct weft_sdo_record {
    enum weft_sdo_phase phase;
    bool from_client;
    bool read; /* Neither this nor the next is set for an abort whose request was not heard. */
    bool write;
    struct weft_object object;
    const char *name; /* NULL if the object is not known. */
    weft_abort abort;

    bool has_value;  /* The transfer is done, or this is the request of an expedited write. */
    size_t size;     /* The bytes transferred. */
    bool incomplete; /* Frames are missing, so `value` is not set. */
    const uint8_t *value;
    size_t value_size;   /* Without padding, and at most WEFT_DECODER_MAX_VALUE. */
    enum weft_type type; /* 0 if it is not known, or the value has another size. */
};

struct weft_heartbeat_record {
    enum weft_nmt_state state;
    bool toggle;
};

struct weft_lss_record {
    bool answer;
    uint8_t command;
    uint32_t value;
};

/* What it points to is valid as long as the frame is, and until the decoder is next used. */
struct weft_record {
    enum weft_record_kind service;
    uint8_t node_id; /* 0 if it concerns no single node. */
    /* The NMT or LSS command, state, emergency, abort or class of error in words, or NULL. */
    const char *meaning;
    const uint8_t *rest; /* The bytes of the frame for which nothing below accounts. */
    size_t rest_size;
    union {
        enum weft_nmt_command command;
        int counter;     /* Of a SYNC, or -1. */
        int64_t unix_ns; /* Of a TIME. */
        struct weft_emcy emcy;
        struct weft_pdo_record pdo;
        struct weft_sdo_record sdo;
        struct weft_heartbeat_record heartbeat;
        struct weft_lss_record lss;
    };
};

/*
 * Identifiers are those of the predefined connection set. `config`, which is optional and borrowed,
 * adds its PDOs and the names and types of objects; it fails as in weft_plan_open(). The PDOs of
 * every node then follow what SDO transfers show of them.
 */
WEFT_API int weft_decoder_open(const struct weft_bus_config *config, struct weft_decoder **decoder,
                               struct weft_error *error);
WEFT_API void weft_decoder_close(struct weft_decoder *decoder);

/*
 * Before the first frame: adds a node whose PDOs are as `dict`, which is borrowed, describes them.
 * Returns 0, -ENOMEM, or -EINVAL if the node-ID is none or the decoder knows the node already.
 */
WEFT_API int weft_decoder_add_node(struct weft_decoder *decoder, uint8_t node_id,
                                   const struct weft_dict *dict);

/* Every frame gives one record. Pass them in order, so that SDO transfers can be put together. */
WEFT_API int weft_decode(struct weft_decoder *decoder, const struct weft_frame *frame,
                         struct weft_record *record);

/* "nmt", "tpdo" and so on. Any thread. */
WEFT_API const char *weft_record_name(enum weft_record_kind service);

/*
 * What a decoder calls an entry: its denotation, or its name, after its object's if it is a member.
 * Free it with weft_free(). NULL for lack of memory. Any thread.
 */
WEFT_API char *weft_entry_name(const struct weft_dict *dict, const struct weft_entry *entry);

WEFT_END_DECLS

#endif
