/* For `weft lss`: addressing, finding and selecting devices. */
#ifndef WEFT_CANOPEN_COMMAND_LSS_DEVICES_H
#define WEFT_CANOPEN_COMMAND_LSS_DEVICES_H

#include <weft/lss.h>

enum { ADDRESS_TEXT = WEFT_LSS_PARTS * sizeof "0x12345678" };
enum { UNSUPPORTED = 1, STORAGE_FAILED = 2 }; /* Why a device refuses a request. */

struct job {
    struct weft_lss_request pattern; /* `address` and `known`, from --address. */
    uint32_t node_id;
    uint32_t kbit_rate;
    uint32_t timeout_ms;
    bool no_store;
    bool json;
    struct weft_core *core;
    struct weft_lss *lss;
    struct weft_lss_list found;
    unsigned old_id; /* Of the selected device, or 0 if it does not tell. */
};

extern const char none_found[];

/* Returns false after printing what is wrong. */
bool parse_address(const char *text, struct weft_lss_request *pattern);
const char *format_address(const uint32_t *address, char text[ADDRESS_TEXT]);

/* These return the request's status. -ECANCELED has been reported. */
int perform(struct job *job, struct weft_lss_request *request);
int release_all(struct job *job);
/* Fills `found` with the devices that match the pattern and have no node-ID. Slow devices make it
 * lengthen `timeout_ms`. */
int search(struct job *job);

/* The rest return an exit status, having printed the cause of a failure. */

/* For the result of a request to do `what`. */
int explain(const struct weft_lss_request *request, int result, const char *what);

/* As search(). */
int find_all(struct job *job);

/* Puts exactly one device into configuration mode, and completes the pattern with its address. */
int select_device(struct job *job);

#endif
