/*
 * Gives one node a new program (CiA 302-3), without a master or an EDS. The steps are those of a
 * master's boot, and no other node gets a command.
 */
#ifndef WEFT_FLASH_H
#define WEFT_FLASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/core.h>
#include <weft/error.h>

WEFT_BEGIN_DECLS

struct weft_flash;

/* What a node holds, in the order in which an update goes through these. */
enum weft_program {
    WEFT_PROGRAM_OLD,
    WEFT_PROGRAM_OLD_STOPPED,
    WEFT_PROGRAM_NONE, /* It has been told to clear its flash, and may have a part of the new one.
                        */
    WEFT_PROGRAM_NEW_STOPPED,
    WEFT_PROGRAM_NEW,
};

struct weft_flash_options {
    uint8_t node_id;
    /* Borrowed. With NULL the node is only asked who it is and whether it can be updated. */
    const uint8_t *program;
    size_t size;
    uint32_t software_version;  /* If not 0, a program that shows another in 1F56 is not started. */
    uint32_t timeout_ms;        /* For an answer that does not wait for the flash. Default: 1000. */
    void (*on_done)(void *arg); /* On strand, once, unless it is cancelled. It may close. */
    void *arg;
};

struct weft_flash_status {
    int result;              /* -EINPROGRESS, and then 0, -EIO or -ECANCELED. */
    struct weft_error error; /* Of -EIO. */
    enum weft_program holds;
    size_t sent; /* Bytes of the program. */
    /* From 1018 and 1F56:01, or 0 if the node does not tell. */
    uint32_t vendor_id;
    uint32_t product_code;
    uint32_t old_version;
    uint32_t new_version; /* If this is 0, the update is unverified. */
};

/*
 * Begins the update, which leaves the node pre-operational. A drive that is enabled is refused.
 * -EINVAL for a bad node-ID or an empty program. Enters.
 */
WEFT_API int weft_flash_open(struct weft_core *core, const struct weft_flash_options *options,
                             struct weft_flash **flash, struct weft_error *error);

/* Ends an update where it is, and then the status tells what the node holds. Enters. */
WEFT_API int weft_flash_cancel(struct weft_flash *flash);

/* Enters. */
WEFT_API int weft_flash_status(struct weft_flash *flash, struct weft_flash_status *status);

/* Cancels it if need be. Enters. */
WEFT_API void weft_flash_close(struct weft_flash *flash);

WEFT_END_DECLS

#endif
