/*
 * The boot of one node, as a job in two parts: the search, which only asks, and the configuration.
 * Each part ends in one result, and knows nothing of what the master makes of that.
 *
 * A part is a chain of small functions. Each starts one thing, such as an SDO transfer or a wait,
 * and names the function that goes on when that ends.
 */
#ifndef WEFT_CANOPEN_MASTER_BOOT_H
#define WEFT_CANOPEN_MASTER_BOOT_H

#include <weft/event.h>
#include <weft/flash.h>
#include <weft/inspect.h>
#include <weft/plan.h>
#include <weft/sdo.h>

#include "canopen/image/events.h"
#include "canopen/master/boot_twins.h"
#include "canopen/protocol/monitor.h"

enum {
    FLASH_TIMEOUT_MS = 10000
};                         /* For what makes a node write its flash, and restart after that. */
enum { MAX_ATTEMPTS = 3 }; /* In quick succession, of what keeps failing alike. */
enum { POLL_ONCE_MS = UINT16_MAX }; /* A guard time that no step of a boot outlasts. */

enum boot_outcome {
    BOOT_FOUND,       /* The search has ended, and the node can be configured. */
    BOOT_NEEDS_RESET, /* The node is there, but not in a known state. */
    BOOT_DONE,        /* The node is configured. With status L it has been left running. */
    BOOT_INTERRUPTED, /* The application has cancelled a transfer. */
    BOOT_FAILED,      /* For a cause that may pass. */
    BOOT_REJECTED,    /* It is a wrong device, or has refused a value. */
};

/* What is known of a node's past when its search begins. */
enum boot_origin {
    ORIGIN_UNKNOWN,
    ORIGIN_RESET,   /* It has been sent a reset, but may not be there. */
    ORIGIN_RESTART, /* It is there and has restarted, though it may not hear yet. */
};

struct boot;
typedef void boot_fn(struct boot *boot);

struct boot_step {
    const char *name;
    char status; /* The letter of CiA 302-2 for its failure. */
    boot_fn *begin;
};

struct boot_owner {
    /* `report` is the event that tells the application, or NULL if no boot has ended. */
    void (*on_end)(struct boot *boot, enum boot_outcome outcome, const struct weft_event *report);
    void (*on_event)(struct boot *boot, const struct weft_event *event);
    /*
     * The job has begun to wait for something other than a transfer. If `command` is set, the owner
     * sends it and calls weft__boot_commanded(); if `on_download`, weft__boot_admit_download().
     */
    boot_fn *on_wait;
    /* The node's driver, if any, is to configure it. That ends in weft__boot_configured(). */
    boot_fn *ask_driver;
};

/* How a node's silence is noticed. */
struct watch {
    uint32_t timeout_ms; /* 0: it is not. */
    uint16_t guard_ms;   /* 0: by heartbeat. */
    bool chosen;         /* By the application, so a boot leaves it as it is. */
};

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

enum { VALUE_TEXT_SIZE = 64 };

struct described_value {
    uint64_t raw;
    char text[VALUE_TEXT_SIZE];
};

/* What earlier boots have left on the node. */
enum boot_history {
    HISTORY_NONE,
    HISTORY_COMPLETE,
    HISTORY_PARTIAL,
    HISTORY_STAMPING, /* Partial, and a write to 1020 may have reached it after a restart. */
};

struct boot {
    /* Set by the owner. */
    const struct boot_owner *owner;
    struct weft_core *core;
    const struct boot_step *steps; /* NULL: those of a master's boot. */
    struct image *image;           /* NULL without a master. */
    struct weft_sdo *sdo;
    const struct weft_plan *bus_plan;
    const struct weft_node_plan *plan;
    struct watch *watch;
    uint32_t timeout_ms;       /* Of a transfer. */
    bool reads_whole_identity; /* Also the values that it does not check. */

    /* Kept from one boot to the next. */
    enum boot_history history;
    struct weft_boot_result result;
    bool answered_all; /* In the last boot that succeeded. */
    bool sends_boot_up;
    struct weft_node_identity identity;
    enum weft_program program;    /* What a download has left on the node. */
    struct weft_write withdrawal; /* Of 0, to end a watch over the master that was set unasked. */
    bool saved;    /* A boot has configured it to the end, and no difference has shown since. */
    bool reverted; /* The last read-back of a `witness` has found the old value. */

    /* What this boot knows of the node. */
    enum boot_origin origin;
    bool downloading;
    bool started_itself; /* It has reported operational after it was held. */
    bool was_running;    /* It was found operational and may not be reset. */
    bool held;           /* It has been commanded to pre-operational since its last boot-up. */
    bool current;        /* Its object 1020 says that it is configured, and its values agree. */
    bool differs;        /* It has been left without something that the plan has for it. */
    bool ignores;        /* It does not answer requests for objects that it lacks. */
    bool skips_save;     /* Nothing has had to change since the node last saved. */
    struct witness {     /* The first value that this boot has changed. */
        struct weft_object object;
        uint8_t size; /* 0 while there is none. */
        uint32_t before;
    } witness;
    unsigned step;
    size_t item; /* Within the step. */
    size_t end;

    /* What the chain waits for. Each function is NULL while it does not. */
    boot_fn *on_answer;
    boot_fn *on_timer;
    boot_fn *on_commanded;
    boot_fn *on_boot_up;
    boot_fn *on_state;
    boot_fn *on_download; /* Its turn to download a program. */
    struct weft_sdo_request request;
    uint8_t data[8];
    size_t written; /* Bytes of the last write, so far. */
    struct writing {
        boot_fn *then;
        bool repeated; /* After a refusal. */
    } writing;
    struct hearing {
        boot_fn *then;
        uint32_t limit_ms;
    } hearing;
    void *long_value; /* A string that has been read, until the next transfer. */
    struct optional_transfer {
        boot_fn *then;
        struct weft_sdo_request unanswered;
        uint8_t data[8];
        bool repeated;
        unsigned upsets;
    } optional;
    struct weft_deadline timer;
    uint8_t command; /* An NMT command, or 0. */
    struct monitor monitor;
    struct twins twins;

    union {
        struct pdo_setup {
            unsigned field;
            unsigned upsets; /* Of the present transfer. */
            bool undoing;
            bool disabling; /* That is all that is to be done to the PDO. */
            bool disabled;
            bool fixed_count; /* The node has refused a mapping count of 0. */
            bool remap;
            uint32_t found[PDO_FIELDS];
            bool known[PDO_FIELDS]; /* It has been read. */
            struct weft_boot_result failure;
        } pdo;
        struct parameter_pass {
            unsigned number;
            bool lists_refusals;        /* It is a restore's last, which reports each. */
            bool progress;              /* A value has been changed, */
            struct weft_object changed; /* and this is the last that may have changed others. */
            struct weft_boot_result failure;
            struct described_value found;
        } parameters;
        struct guarding {
            uint32_t time_ms; /* The node's own 100C and 100D. */
            uint32_t factor;
        } guarding;
        struct download {
            boot_fn *stage;
            int64_t until_ns;
            unsigned boot_ups;
            unsigned ignored_polls; /* Of 1F57, by a node that answers other requests. */
            struct weft_boot_result unreadable; /* What stands in the way of verifying. */
            bool may_be_unverified;
            enum weft_program before; /* What it held before the last write to 1F51, */
            boot_fn *then;            /* and what follows that write. */
            uint32_t version;         /* As the boot loader tells it afterwards, or 0. */
        } download;
    };
};

/* For the owner. The first three begin from a deadline, so they call nobody. */

/* `state` is the node's, as far as it is known. */
void weft__boot_search(struct boot *boot, enum boot_origin origin, enum weft_nmt_state state);
/* After BOOT_FOUND. */
void weft__boot_configure(struct boot *boot);
/* Without a master: goes through `steps`, the last of which ends the job. */
void weft__boot_run(struct boot *boot);
/* Ends the job without a result. Legal when none runs. */
void weft__boot_cancel(struct boot *boot);
/* The master is leaving. A program download that this cuts short fails. */
void weft__boot_give_up(struct boot *boot);
void weft__boot_commanded(struct boot *boot);
void weft__boot_admit_download(struct boot *boot);
void weft__boot_configured(struct boot *boot, int status);
/* The node has been reset, so if it is next found running it has started by itself. */
void weft__boot_note_reset(struct boot *boot);
/* Whether the job expected this boot-up message, and goes on. */
bool weft__boot_takes_boot_up(struct boot *boot);
/* Whether the job needs the wire now, rather than waiting for something else. */
bool weft__boot_is_busy(const struct boot *boot);

/* For the steps: boot.c */

void weft__boot_next(struct boot *boot);
void weft__boot_end(struct boot *boot, enum boot_outcome outcome);
/* Ends the boot, with the step's letter unless `result` has one. `advice` may be NULL. */
void weft__boot_fail(struct boot *boot, struct weft_boot_result result, const char *advice);
/* The node will not take a value. That fails a boot, whereas a restore notes it and goes on. */
void weft__boot_refuse(struct boot *boot, struct weft_boot_result result, const char *advice,
                       boot_fn *then);
void weft__boot_fail_as_duplicate(struct boot *boot);
void weft__boot_report_event(void *arg, const struct weft_event *told);
/* Takes an event, and a format and arguments for its message. */
#define weft__boot_report(boot, ...) weft__event_tell(weft__boot_report_event, boot, __VA_ARGS__)

void weft__boot_wait(struct boot *boot, int64_t duration_ns, boot_fn *then);
void weft__boot_await_download(struct boot *boot, boot_fn *then);
void weft__boot_command(struct boot *boot, enum weft_nmt_command command, boot_fn *then);

/* Asked when the node differs from the plan: whether it must stay so, because it is running. */
bool weft__boot_leaves_running(struct boot *boot);

/* Goes on when the node may be written to. If it may not, the job ends. */
void weft__boot_prepare_write(struct boot *boot, boot_fn *then);

/* Listens for the node's state anew. With `guard_ms` it asks for it that often. */
void weft__boot_listen(struct boot *boot, uint16_t guard_ms);

/* For the steps: boot_transfer.c. A `timeout_ms` of 0 is the boot's. */

void weft__boot_read(struct boot *boot, uint16_t index, uint8_t sub, boot_fn *then);
/* Reads a number as its type, or up to `capacity` bytes of a string or domain. */
void weft__boot_read_entry(struct boot *boot, const struct weft_entry *entry, size_t capacity,
                           boot_fn *then);
/* Reads 1000 from a node that has just restarted, with timeouts that grow up to `limit_ms`. */
void weft__boot_await_hearing(struct boot *boot, uint32_t limit_ms, boot_fn *then);
void weft__boot_write(struct boot *boot, const struct weft_write *write, uint32_t timeout_ms,
                      boot_fn *then);
/* Begins a segmented write and, if the node agrees, cancels it before any data has been sent. */
void weft__boot_try_write(struct boot *boot, uint16_t index, uint8_t sub, boot_fn *then);
/* `size` is the standard's, and yields to the dictionary's. */
void weft__boot_write_number(struct boot *boot, uint16_t index, uint8_t sub, size_t size,
                             uint32_t value, uint32_t timeout_ms, boot_fn *then);

/* Reads the entry of a `write`, whatever its size. Then the next two tell the result. */
void weft__boot_compare(struct boot *boot, const struct weft_write *write, boot_fn *then);
bool weft__boot_holds(const struct boot *boot, const struct weft_write *write);
struct weft_boot_result weft__boot_difference(const struct boot *boot,
                                              const struct weft_write *write);

/*
 * Wraps the `then` of a transfer that the boot can do without. It gets -ETIMEDOUT only if the node
 * has shown that it answers other requests. A node that has fallen silent fails the boot.
 */
boot_fn *weft__boot_optional(struct boot *boot, boot_fn *then);

/* The low `size` bytes of what was read: some devices pad a value with rubbish. */
uint32_t weft__boot_value(const struct boot *boot, size_t size);

/* The object and abort code of the last transfer. */
struct weft_boot_result weft__boot_refusal(const struct boot *boot);
struct weft_boot_result weft__boot_mismatch(const struct boot *boot, uint32_t expected,
                                            uint32_t actual);

/* Whether this is the confusion that a lost, late or repeated frame leaves in a transfer. */
bool weft__boot_was_upset(weft_abort abort);

/* Whether the node has aborted the last transfer, for a cause that will not pass by itself. */
bool weft__boot_was_refused(const struct boot *boot);

/* Whether the node has aborted the last transfer as one does that is still starting up. */
bool weft__boot_is_unready(const struct boot *boot);

/* Fails the boot if the last transfer failed, and says whether it did. */
bool weft__boot_failed(struct boot *boot);

/* boot_parameters.c: the event for a number that differed from the file's. */
void weft__boot_report_value(struct boot *boot, enum weft_event_code code,
                             struct weft_object object, uint32_t found, uint32_t wanted);

/* The event for a running node whose entry, which has just been read, differs from a `write`. */
void weft__boot_report_left(struct boot *boot, const struct weft_write *write);

/* boot_read_back.c: the boot changes a number of `size` bytes, which was `before`. */
void weft__boot_note_change(struct boot *boot, struct weft_object object, size_t size,
                            uint32_t before);

/* boot_supervision.c: the node keeps this value. If it is that of 1017, monitoring goes by it. */
void weft__boot_note_heartbeat(struct boot *boot, uint16_t index, uint32_t period_ms);

/* A warning that supervision falls short: what was `observed`, or else the last transfer's end. */
void weft__boot_warn_unsupervised(struct boot *boot, const char *observed, const char *effect);
#define UNWATCHED "its loss goes unnoticed"
#define UNWATCHING "it keeps its outputs if the master dies"

/* boot_download.c: what the node holds, going by the 1F51:01 that has just been read. */
enum weft_program weft__boot_program_found(const struct boot *boot);
/* Fails the boot if a download has led to this version instead of the one expected. */
bool weft__boot_is_wrong_version(struct boot *boot, uint32_t version);

/* The steps, in the other boot_*.c files. */
boot_fn weft__boot_check_identity;
boot_fn weft__boot_check_state;
boot_fn weft__boot_update_software;
boot_fn weft__boot_download; /* Whatever version the node has, and even if it tells none. */
boot_fn weft__boot_check_configuration;
boot_fn weft__boot_restore;
boot_fn weft__boot_write_settings;
boot_fn weft__boot_write_parameters;
boot_fn weft__boot_set_up_pdos;
boot_fn weft__boot_write_objects;
boot_fn weft__boot_stamp;
boot_fn weft__boot_write_rest;
boot_fn weft__boot_guard_both_ways;
boot_fn weft__boot_supervise;
boot_fn weft__boot_guard_instead;
boot_fn weft__boot_start_error_control;
boot_fn weft__boot_read_back;

#endif
