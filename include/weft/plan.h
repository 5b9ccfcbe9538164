/*
 * What a master will expect of each node and write to it: a bus's configuration, joined with the
 * nodes' dictionaries and checked. A plan is used by one thread at a time.
 */
#ifndef WEFT_PLAN_H
#define WEFT_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/config.h>

WEFT_BEGIN_DECLS

struct weft_plan;

/*
 * A PDO as it is to be on the node. The master reads each parameter that is set here and writes it
 * if it differs; of the COB-ID it changes only the bits in `cob_id_mask`.
 */
struct weft_pdo_plan {
    uint16_t index;  /* Of its communication object: from 1400 an output, from 1800 an input. */
    bool mentioned;  /* By the configuration, rather than merely enabled in the EDS. */
    uint32_t cob_id; /* With bit 31 it is to be disabled, and nothing below applies. */
    uint32_t cob_id_mask;
    uint8_t producer; /* Of an RPDO that hears another node's TPDO, and so is no output; else 0. */
    uint8_t transmission;
    struct weft_setting inhibit_100us; /* Sub-index 3. */
    struct weft_setting timer_ms;      /* Sub-index 5: event timer, or deadline of an output. */
    struct weft_setting sync_start;    /* Sub-index 6. */
    /* The master's side: an input's deadline; an output's event timer and inhibit time. */
    uint16_t master_timer_ms;
    uint16_t master_inhibit_100us;
    const uint32_t *mapping; /* index << 16 | sub << 8 | bits, at most 64 bits in all. */
    uint8_t mapping_count;
    uint8_t shares_with; /* Of an RPDO on the identifier of an earlier node's: that node; else 0. */
    bool commissioned;   /* The node's DCF has values for it. */
    /* Nothing but its EDS speaks of it. It is only read, and used if the node has it so. If its
     * identifier on the node clashes with another's, it is disabled. */
    bool as_found;
    uint32_t other_identifier; /* If not 0, the node may keep this one instead. */
};

/* What a boot does with one of a DCF's values. All but the first three are passed over. */
enum weft_parameter_use {
    WEFT_PARAMETER_WRITTEN,     /* Written if the node differs, and read back. */
    WEFT_PARAMETER_IN_PDO,      /* The same, as part of one of `pdos`. */
    WEFT_PARAMETER_CALIBRATION, /* Compared. A difference is reported and left. */
    WEFT_PARAMETER_IDENTITY,
    WEFT_PARAMETER_READ_ONLY,
    WEFT_PARAMETER_COMMAND, /* Such as 1010, or any write-only entry. */
    WEFT_PARAMETER_SETPOINT,
    /* A vendor's entry that may be an output or a command. A difference is reported and left. */
    WEFT_PARAMETER_MAYBE_SETPOINT,
    WEFT_PARAMETER_PRESET,   /* In a verbatim plan, calibration that is an action, such as 6003. */
    WEFT_PARAMETER_ADDRESS,  /* The node-ID or the bit rate. */
    WEFT_PARAMETER_REFUSED,  /* By its ObjFlags. */
    WEFT_PARAMETER_EXCEPTED, /* By the configuration. */
    WEFT_PARAMETER_OVERRIDDEN,  /* The configuration gives the entry a value. */
    WEFT_PARAMETER_SUPERVISION, /* A 1017 of 0, for a node that is supervised unasked. */
    WEFT_PARAMETER_UNUSED,      /* Of a PDO, or a part of one, that is not in use. */
    WEFT_PARAMETER_LIVE,        /* The node sets it itself, as it does a statusword. */
    WEFT_PARAMETER_DEFAULT, /* In a verbatim plan, a parameter for which the file has no value. */
};

struct weft_parameter {
    const struct weft_entry *entry;
    struct weft_write value; /* For this node-ID. */
    enum weft_parameter_use use;
};

/* "written", "calibration", "read-only" and so on. Any thread. */
WEFT_API const char *weft_parameter_use_name(enum weft_parameter_use use);

enum weft_identity {
    WEFT_DEVICE_TYPE,
    WEFT_VENDOR_ID,
    WEFT_PRODUCT_CODE,
    WEFT_REVISION_NUMBER,
    WEFT_SERIAL_NUMBER,
    WEFT_IDENTITY_FIELDS,
};

struct weft_axis_plan {
    const struct weft_axis_config *config;
    enum weft_402_mode mode; /* The one that it begins in. */
    uint32_t modes;          /* All that its PDOs allow, as in 6502. */
};

struct weft_node_plan {
    const struct weft_node_config *config;
    uint32_t identity[WEFT_IDENTITY_FIELDS]; /* 0 is not checked. */
    uint32_t emcy_cob_id;                    /* Bit 31: none. */
    uint32_t timeout_ms; /* Silence after which it is lost. 0: it is not monitored. */
    uint16_t guard_ms;   /* Not 0: by node guarding rather than heartbeat. */
    /* Written in this order: `settings` (1016, 1017, guarding), `parameters`, `pdos`, the config's
     * `writes`. */
    const struct weft_write *settings;
    size_t setting_count;
    const struct weft_pdo_plan
        *pdos; /* Those in use, to disable or to check for a clash, by index. */
    size_t pdo_count;
    const struct weft_parameter *parameters; /* Every value of its DCF, by index. */
    size_t parameter_count;
    /* No file orders its 1017, so the node's own value counts and `timeout_ms` is only a minimum.
     */
    bool reads_heartbeat;
    /* Supervision that nobody asked for, and that the node may refuse. 0: none. */
    uint16_t unasked_heartbeat_ms; /* For 1017, if the node has none or a slower one. */
    uint32_t unasked_consumer;     /* For an entry of 1016 that is free on the node. */
    /* With axes, `config` is a copy that has their PDOs and writes too. */
    const struct weft_axis_plan *axes;
    size_t axis_count;
    bool verbatim;          /* It is from weft_plan_open_verbatim(). */
    uint8_t expected_zeros; /* Bit N: `identity[N]` is checked although it is 0. */
    /* For 1020:02: `configuration_time`, with `restore_sub` plus a checksum of which entries the
     * `writes` set. */
    uint32_t stamp_time;
    uint16_t unasked_guard_ms; /* Not 0: it is guarded so, if it turns out to have no heartbeat. */
    /* Not 0: it has no 1016, so guarding is tried before a heartbeat, and this is for its 100D. */
    uint8_t unasked_life_factor;
};

/* Borrows `config`. -EINVAL names a mistake, such as two transmitters on one identifier. */
WEFT_API int weft_plan_open(const struct weft_bus_config *config, struct weft_plan **plan,
                            struct weft_error *error);
WEFT_API void weft_plan_close(struct weft_plan *plan);

/*
 * A plan of one node for a visit, with nothing but its file's values: a DCF's ParameterValues, or
 * an EDS's defaults. Calibration and the parameters of disabled PDOs are among what is written, and
 * `parameters` has one item for each entry of the dictionary, with NULL `data` if there is no
 * value. Of `node` it takes the name, ID, timeout, revision and serial number, and borrows `dict`,
 * `excepted` and `included`. -EINVAL without a dictionary or a node-ID.
 */
WEFT_API int weft_plan_open_verbatim(const struct weft_node_config *node, struct weft_plan **plan,
                                     struct weft_error *error);

/* Adds a node, borrowed, after the same checks. On failure the plan is unchanged. */
WEFT_API int weft_plan_add(struct weft_plan *plan, const struct weft_node_config *node,
                           struct weft_error *error);
WEFT_API void weft_plan_remove(struct weft_plan *plan, uint8_t node_id);

/* Valid until that node is removed. NULL if there is none. */
WEFT_API const struct weft_node_plan *weft_plan_node(const struct weft_plan *plan, uint8_t node_id);

/* The master's heartbeat period: the configured one, or else what its nodes need. 0: none. */
WEFT_API uint16_t weft_plan_heartbeat_ms(const struct weft_plan *plan);

/* NULL past the last. Like nodes share one warning. */
WEFT_API const char *weft_plan_warning(const struct weft_plan *plan, size_t number);

/* The share of the bit rate that periodic frames will take; above 1 they do not fit. */
WEFT_API double weft_plan_bus_load(const struct weft_plan *plan);

/* The same in bits per second. */
WEFT_API double weft_plan_cyclic_bits(const struct weft_plan *plan);

WEFT_END_DECLS

#endif
