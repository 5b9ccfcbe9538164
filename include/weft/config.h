/*
 * What a network consists of, read from a network file or filled in by code. In every structure
 * zero means the default, which is also the network file's.
 */
#ifndef WEFT_CONFIG_H
#define WEFT_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/cia402.h>
#include <weft/core.h>
#include <weft/dict.h>
#include <weft/nmt.h>

WEFT_BEGIN_DECLS

enum { WEFT_MAX_PDOS = 1024 }; /* Each way, on one bus. */

/* A number that replaces what the node's EDS says, if it is set. */
struct weft_setting {
    bool set;
    uint32_t value;
};

// clang-format off
#define WEFT_SET(number) {true, (number)}
// clang-format on

struct weft_object {
    uint16_t index;
    uint8_t sub;
};

struct weft_pdo_config {
    uint16_t number; /* From 1. */
    bool disabled;
    bool auto_cob_id;
    struct weft_setting cob_id;
    struct weft_setting transmission;
    struct weft_setting inhibit_100us;
    struct weft_setting event_timer_ms;
    struct weft_setting event_deadline_ms;
    struct weft_setting sync_start;
    const struct weft_object *mapping; /* NULL keeps the EDS's. */
    size_t mapping_count;
    const char *origin; /* "FILE:LINE", to begin messages with. Optional, here and below. */
};

/* When synchronous RPDOs leave. A node's default is the master's, and that is at the commit. */
enum weft_rpdo_timing { WEFT_RPDO_DEFAULT, WEFT_RPDO_AT_COMMIT, WEFT_RPDO_AFTER_SYNC };

/* The state in which a drive is given another mode, numbered as in ros2_canopen. */
enum weft_switching_state {
    WEFT_SWITCHING_DEFAULT, /* Operation enabled. */
    WEFT_SWITCHING_DISABLED = 2,
    WEFT_SWITCHING_READY,
    WEFT_SWITCHING_ON,
    WEFT_SWITCHING_ENABLED,
};

struct weft_scale {
    double to_drive;   /* The drive's units in one of the axis's. */
    double from_drive; /* Default: the inverse. */
};

/* A CiA 402 axis. Speeds are in its units per second. */
struct weft_axis_config {
    const char *name;           /* Optional. */
    const char *group;          /* Optional. */
    uint8_t channel;            /* Its objects are those from 6000 + 800 * channel on. */
    enum weft_402_mode mode;    /* Default: pp, or another whose target the node has. */
    uint32_t modes;             /* Further ones to plan for, as in 6502. */
    struct weft_scale position; /* Default: 1. */
    struct weft_scale velocity; /* Default: as `position`. */
    struct weft_scale torque;   /* Default: 1, with the sign of `position`. */
    double offset_to_drive;     /* Added to a position once it has been scaled. */
    double offset_from_drive;
    double speed;        /* Default: the drive's 6081. */
    double acceleration; /* Default: the drive's 6083. */
    double max_speed;    /* Default in the cyclic and torque modes: the drive's 607F. */
    enum weft_switching_state switching_state;
    struct weft_object ip_target; /* Default: 60C1:01. */
    uint32_t homing_timeout_ms;   /* Default: 60000. */
    bool homed_by_bit_12;         /* The drive does not set bit 10 after homing. */
    uint32_t feedback_timeout_ms; /* Default: 100 or three cycles, whichever is longer. */
    bool
        optional; /* If the node cannot be one, that is a warning. Its other PDOs are left alone. */
    double following_error; /* In csp and ip. Default: by the drive's 6065. INFINITY: no limit. */
    bool independent;   /* It is not rigidly joined to the rest of its group, and may home alone. */
    double homing_skew; /* How far the others may part from it in homing. Default: 0.2 s of that. */
};

struct weft_node_config {
    const char *name;
    uint8_t id;
    struct weft_dict *dict;
    bool mandatory;
    bool skip_boot;  /* `boot: false`: not configured, but started and received. */
    bool skip_reset; /* `reset_communication: false`: left running if it is found operational. */
    bool trust_pdos; /* Its PDOs are as planned, or `writes` makes them so: they are left alone. */
    struct weft_setting revision_number;
    struct weft_setting serial_number;
    struct weft_setting heartbeat_ms;
    bool monitors_master;        /* `heartbeat_consumer` */
    double heartbeat_multiplier; /* Default: 3. */
    struct weft_setting guard_time_ms;
    struct weft_setting life_time_factor;
    struct weft_setting retry_factor; /* Default: 3. */
    uint32_t sdo_timeout_ms;          /* During its boot. Default: the master's. */
    uint8_t restore_sub;              /* Of 1011, to restore defaults before configuring. */
    uint32_t software_version;        /* Expected in 1F56:01. */
    const uint8_t *software;          /* The program to download if that differs. */
    size_t software_size;
    uint32_t configuration_date; /* If 1020 holds these two, it is not configured again. */
    uint32_t configuration_time;
    const struct weft_pdo_config *rpdos; /* As the node sees them. */
    size_t rpdo_count;
    const struct weft_pdo_config *tpdos;
    size_t tpdo_count;
    const struct weft_write *writes; /* Written last, in order. */
    size_t write_count;
    const char *origin;
    bool manual_start;    /* `start: false`: it is booted, and the application starts it. */
    bool skip_parameters; /* `parameters: ignore`: its DCF's values are not written. */
    const struct weft_object *excepted; /* `parameters: {except: ...}`, entry by entry. */
    size_t excepted_count;
    bool skip_supervision; /* `heartbeat_consumer: false`: no heartbeats are set up unasked. */
    enum weft_rpdo_timing rpdo_timing;
    bool no_behaviour; /* `behaviour: none`: when it is simulated, it only keeps its values. */
    const struct weft_axis_config *axes;
    size_t axis_count;
    bool lss; /* While it is missing, a spare of its product is given its node-ID. */
    /* `parameters: {include: ...}`: vendors' entries that are parameters, whatever they seem. */
    const struct weft_object *included;
    size_t included_count;
};

enum weft_on_exit { WEFT_EXIT_PREOP, WEFT_EXIT_STOP, WEFT_EXIT_RESET, WEFT_EXIT_NOTHING };

struct weft_master_config {
    uint8_t id;        /* 0: the master is no node, and has no heartbeat or objects. */
    uint32_t bit_rate; /* In bit/s, for the budget if the controller reports none. 0: unknown. */
    uint32_t vendor_id;
    uint32_t product_code;
    uint32_t revision_number;
    uint32_t serial_number;
    uint32_t sync_period_us;
    uint32_t sync_window_us;
    uint8_t sync_overflow;
    uint32_t time_cob_id; /* Default: 0x100. */
    uint16_t emcy_inhibit_100us;
    uint16_t nmt_inhibit_100us;
    uint16_t heartbeat_ms;
    double heartbeat_multiplier; /* Default: 3. */
    bool skip_monitoring;        /* `heartbeat_consumer: false` */
    uint8_t error_behavior;      /* As 1029:01. */
    bool manual_start;           /* `start: false`: the application starts the master. */
    bool manual_start_nodes;     /* `start_nodes: false` */
    bool start_all_nodes;
    bool reset_all_nodes;
    bool stop_all_nodes;
    uint32_t boot_time_ms;      /* How long a mandatory node may take. 0: for ever. */
    uint32_t sdo_timeout_ms;    /* Default: 1000. */
    uint32_t output_timeout_ms; /* Default: 250 or ten cycles, whichever is longer. */
    enum weft_on_exit on_exit;
    bool skip_heartbeat; /* `heartbeat_producer: 0`: it gets none for supervising its nodes. */
    enum weft_rpdo_timing rpdo_timing;
};

struct weft_bus_config {
    const char *name;
    const char *address; /* `interface`; NULL if the file has none. */
    unsigned shards;
    struct weft_master_config master;
    const struct weft_node_config *nodes;
    size_t node_count;
    const char *origin;
};

struct weft_config {
    const struct weft_bus_config *buses;
    size_t bus_count;
    uint32_t max_rx_delay_us;
    bool no_ring;
};

/*
 * Reads a network file and the files that it names, and checks each bus as weft_plan_open() does.
 * A path that ends in .dcf is a Lely master DCF with its .bin files. A mistake is -EINVAL, with
 * "FILE:LINE: cause". Blocks.
 */
WEFT_API int weft_config_load(const char *path, struct weft_config **config,
                              struct weft_error *error);

/* For a loaded configuration only, after all that borrows it has been closed. Any thread. */
WEFT_API void weft_config_close(struct weft_config *config);

/* Of a loaded configuration: "FILE:LINE: text", or NULL past the last. Any thread. */
WEFT_API const char *weft_config_warning(const struct weft_config *config, size_t number);

/*
 * Sets `chosen[id]` for each node-ID in a text such as "5" or "2-33, 40", or gives -EINVAL. Any
 * thread.
 */
WEFT_API int weft_node_ids_parse(const char *text, bool chosen[WEFT_MAX_NODE_ID + 1],
                                 struct weft_error *error);

/* "csp" and so on, or "" for no mode of CiA 402. Any thread. */
WEFT_API const char *weft_mode_name(enum weft_402_mode mode);

/* Whether `name`, as for weft_axis_open(), fits this axis of this node on `bus`. Any thread. */
WEFT_API bool weft_axis_matches(const char *name, const char *bus,
                                const struct weft_node_config *node,
                                const struct weft_axis_config *axis);

WEFT_END_DECLS

#endif
