/*
 * A simulated device: a node made from an EDS, with a model that behaves as a drive (CiA 402), an
 * I/O module (CiA 401) or an encoder (CiA 406), and a boot loader (CiA 302-3) if it has the
 * objects.
 *
 * A model steps aside for good once the application gives one of its objects a callback with
 * weft_node_handle(), or writes a drive's statusword with weft_node_set().
 */
#ifndef WEFT_SIMULATION_H
#define WEFT_SIMULATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/config.h>
#include <weft/node.h>

WEFT_BEGIN_DECLS

struct weft_sim;

struct weft_sim_options {
    struct weft_dict *dict; /* These five are as for weft_node_open(). */
    uint8_t id;
    bool from_factory;
    const char *store_path; /* Without it, what is stored lasts until the device is closed. */
    struct weft_worker *worker;
    bool no_behaviour; /* It only keeps the values that are written to it. */
    /* After a download of these bytes 1F56:01 shows this version, and after any other its CRC-32.
     */
    const uint8_t *software; /* Borrowed. */
    size_t software_size;
    uint32_t software_version;
    uint32_t serial_number; /* For 1018:04, if the device has that. Default: the file's. */
};

/* The options for a node of a network file, as it comes from the factory. Any thread. */
WEFT_API struct weft_sim_options weft_sim_options_of(const struct weft_node_config *node);

/* The device has no power yet. Fails as weft_node_open() does. Enters. */
WEFT_API int weft_sim_open(struct weft_core *core, const struct weft_sim_options *options,
                           struct weft_sim **sim, struct weft_error *error);

/* Not from a callback of its node. Enters. */
WEFT_API void weft_sim_close(struct weft_sim *sim);

/* The device owns its node, which stays the same when its power is cut. Any thread. */
WEFT_API struct weft_node *weft_sim_node(const struct weft_sim *sim);
WEFT_API struct weft_core *weft_sim_core(const struct weft_sim *sim);

/*
 * The calls below enter. They give -ENODEV for a NULL device, which is what weft_network_sim()
 * returns for a node that is not simulated.
 */

/* Without power it is silent, and loses what it has not stored. With power it boots. */
WEFT_API int weft_sim_power(struct weft_sim *sim, bool on);

/*
 * Sets any entry from the plant's side, whatever its access type, given its bytes as on the wire.
 * An input passes through its polarity and triggers, and a position moves the shaft. Fails as
 * weft_node_set_bytes() does.
 */
WEFT_API int weft_sim_set_bytes(struct weft_sim *sim, uint16_t index, uint8_t sub, const void *data,
                                size_t size);

/* The same for a number. Fails as weft_node_set() does. */
WEFT_API int weft_sim_set(struct weft_sim *sim, uint16_t index, uint8_t sub, int64_t value);

/* Reads a number without SDO, in any state. Fails as weft_node_read() does. */
WEFT_API int weft_sim_get(struct weft_sim *sim, uint16_t index, uint8_t sub, int64_t *value);

/*
 * Raises an error as weft_node_raise() does, or withdraws one as weft_node_clear() does. -ENOTCONN
 * without power.
 */
WEFT_API int weft_sim_raise(struct weft_sim *sim, const struct weft_emcy *emcy);
WEFT_API int weft_sim_clear(struct weft_sim *sim, uint16_t code);

/* The next three are for a drive, and give -ENOTSUP unless it has this `axis`, counted from 0. */

/* A fault with this code in 603F and an EMCY. -EINVAL for code 0, -ENOTCONN without power. */
WEFT_API int weft_sim_fault(struct weft_sim *sim, unsigned axis, uint16_t code);

/* A blocked axis cannot move, so its following error grows. */
WEFT_API int weft_sim_block(struct weft_sim *sim, unsigned axis, bool blocked);

/* In the order of their bits in 60FD. */
enum weft_switch { WEFT_SWITCH_NEGATIVE, WEFT_SWITCH_POSITIVE, WEFT_SWITCH_HOME };

/* Mounts a switch where the axis would now show `position`. -EINVAL for an unknown switch. */
WEFT_API int weft_sim_place_switch(struct weft_sim *sim, unsigned axis, enum weft_switch which,
                                   int32_t position);

/* What some real devices do. docs/simulation.md describes each. */
enum weft_quirk {
    WEFT_QUIRK_SAFE_TORQUE_OFF,
    WEFT_QUIRK_LASTING_FAULT,
    WEFT_QUIRK_RESUMES_QUICK_STOP,
    WEFT_QUIRK_NEEDS_MODE,
    WEFT_QUIRK_HIDES_MODE,
    WEFT_QUIRK_MODE_FIXED_WHILE_ENABLED,
    WEFT_QUIRK_MODE_FIXED_IN_HALT,
    WEFT_QUIRK_IGNORES_HALT,
    WEFT_QUIRK_STALE_ACKNOWLEDGE,
    WEFT_QUIRK_NEEDS_AT_ONCE,
    WEFT_QUIRK_NO_SET_POINT_IN_HALT,
    WEFT_QUIRK_HOMED_WITHOUT_REACHED,
    WEFT_QUIRK_INVERTED_HOME_OFFSET,
    WEFT_QUIRK_NOISY_POSITION,
    WEFT_QUIRK_STRICT_SYNC,
    WEFT_QUIRK_SLOW_FLASH, /* This and the next are a boot loader's, and the others a drive's. */
    WEFT_QUIRK_BAD_FLASH,
    WEFT_QUIRKS,
};

/* Such as "needs-mode"; NULL if there is no such quirk. Any thread. */
WEFT_API const char *weft_quirk_name(enum weft_quirk quirk);

/* A quirk outlasts resets and loss of power. -ENOTSUP if the device has no model for it. */
WEFT_API int weft_sim_quirk(struct weft_sim *sim, enum weft_quirk quirk, bool on);

WEFT_END_DECLS

#endif
