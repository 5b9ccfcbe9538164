/*
 * The boot of one node. It is a chain of small functions: each starts one thing, an SDO transfer or
 * a wait, and names the function that goes on when that ends.
 */
#ifndef WEFT_CANOPEN_MASTER_BOOT_H
#define WEFT_CANOPEN_MASTER_BOOT_H

#include <weft/event.h>
#include <weft/plan.h>
#include <weft/sdo.h>

#include "canopen/protocol/monitor.h"

#define RESET_WAIT_NS (250 * WEFT_MS) /* For a boot-up message, before going on without. */

enum { MAX_ATTEMPTS = 3 };          /* In quick succession, of what keeps failing alike. */
enum { POLL_ONCE_MS = UINT16_MAX }; /* A guard time that no step of a boot outlasts. */

struct slave;
typedef void boot_fn(struct slave *slave);

/* The parameters of a PDO, in the order in which they are compared and written. */
enum pdo_parameter {
    FIELD_COB_ID,
    FIELD_TRANSMISSION,
    FIELD_INHIBIT,
    FIELD_TIMER,
    FIELD_SYNC_START,
    FIELD_COUNT,
    FIELD_MAPPING,
    PDO_FIELDS = FIELD_MAPPING + WEFT_PDO_BITS,
};

struct boot {
    bool active;
    bool fresh;       /* The node has been reset, or has sent a boot-up message. */
    bool was_running; /* It was found operational and may not be reset. */
    bool half_done;   /* Its configuration has been begun and not finished. */
    bool current;     /* Its object 1020 says that it is configured. */
    bool stamping;    /* A write to 1020 may have reached it after a restart. */
    bool on_trust;    /* It has `boot: false` and has given no sign of life yet. */
    bool takes_pdo;   /* A PDO would be such a sign. */
    bool resetting;   /* It has been told to reset, and has neither booted up nor answered since. */
    struct weft_boot_result reported; /* The failure that a retry need not report again. */
    struct weft_boot_result counted;  /* The last failure after it had begun to write, */
    unsigned attempts;                /* and how often the configuration has ended in that. */
    unsigned step;
    size_t item; /* Within the step. */
    size_t end;

    boot_fn *on_answer;
    boot_fn *on_timer;
    boot_fn *on_boot_up; /* Set while a boot-up message is expected. */
    boot_fn *on_state;   /* Set while a heartbeat or guarding answer is awaited. */
    struct weft_deadline timer;
    struct weft_sdo_request request;
    uint8_t data[8];

    union {
        struct pdo_setup {
            unsigned field;
            unsigned upsets; /* Of the present transfer. */
            bool undoing;
            bool disabled;
            bool remap;
            uint32_t found[PDO_FIELDS];
            bool unknown[PDO_FIELDS]; /* It could not be read. */
            struct weft_boot_result failure;
        } pdo;
        struct download {
            boot_fn *stage;
            int64_t until_ns;
            unsigned boot_ups;
        } download;
    };
};

/* boot.c: beginning, ending and what drives the chain. */
void weft__boot_init(struct slave *slave);
void weft__boot_begin(struct slave *slave, bool fresh);
void weft__boot_abandon(struct slave *slave);
void weft__boot_forget_failures(struct slave *slave);
void weft__boot_on_reset(struct slave *slave);
void weft__boot_on_boot_up(struct slave *slave);
void weft__boot_configured(struct slave *slave, int status);

/* How long to wait after so many attempts: a second, then from a minute up to more than a day. */
int64_t weft__boot_pause_ns(unsigned attempts);

/* boot_passive.c: the same for a node with `boot: false`. */
void weft__boot_passive(struct slave *slave, bool heard);
void weft__boot_passive_reset(struct slave *slave);
void weft__boot_on_pdo(struct slave *slave);

/* boot.c, for the steps. */
void weft__boot_succeed(struct slave *slave);
void weft__boot_next(struct slave *slave);
void weft__boot_wait(struct slave *slave, int64_t duration_ns, boot_fn *then);
void weft__boot_retry(struct slave *slave);

/* Ends the boot, with the step's letter unless `result` has one. `advice` may be NULL. */
void weft__boot_fail(struct slave *slave, struct weft_boot_result result, const char *advice);

/* Asked before each write. If not, the boot has begun again. */
bool weft__boot_may_write(struct slave *slave);

/* boot_transfer.c */
void weft__boot_read(struct slave *slave, uint16_t index, uint8_t sub, boot_fn *then);
void weft__boot_write(struct slave *slave, const struct weft_write *write, uint32_t timeout_ms,
                      boot_fn *then);
/* `size` is the standard's, and yields to the dictionary's. */
void weft__boot_write_number(struct slave *slave, uint16_t index, uint8_t sub, size_t size,
                             uint32_t value, uint32_t timeout_ms, boot_fn *then);
uint32_t weft__boot_timeout_ms(const struct slave *slave);

/* The low `size` bytes of what was read: some devices pad a value with rubbish. */
uint32_t weft__boot_value(const struct slave *slave, size_t size);

/* The object and abort code of the last transfer. */
struct weft_boot_result weft__boot_refusal(const struct slave *slave);
struct weft_boot_result weft__boot_mismatch(const struct slave *slave, uint32_t expected,
                                            uint32_t actual);

/* Whether this is the confusion that a lost, late or repeated frame leaves in a transfer. */
bool weft__boot_was_upset(weft_abort abort);

/* Fails the boot if the last transfer failed, and says whether it did. */
bool weft__boot_failed(struct slave *slave);

/* The steps, in boot_checks.c, boot_download.c, boot_configure.c and boot_pdo.c. */
boot_fn weft__boot_check_identity;
boot_fn weft__boot_check_state;
boot_fn weft__boot_update_software;
boot_fn weft__boot_check_configuration;
boot_fn weft__boot_restore;
boot_fn weft__boot_write_settings;
boot_fn weft__boot_set_up_pdos;
boot_fn weft__boot_write_objects;
boot_fn weft__boot_stamp;
boot_fn weft__boot_write_rest;
boot_fn weft__boot_ask_driver;
boot_fn weft__boot_start_error_control;

#endif
