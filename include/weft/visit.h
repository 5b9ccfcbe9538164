/*
 * A visit to one node without a master: it reads the node's values, or gives it those of a DCF by
 * the steps of a boot. It fails if another SDO client configures the node meanwhile, so beside a
 * running master a visit takes the core of a gateway client.
 */
#ifndef WEFT_VISIT_H
#define WEFT_VISIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/event.h>
#include <weft/plan.h>

WEFT_BEGIN_DECLS

struct weft_visit;

enum { WEFT_VISIT_MAX_VALUE = 1 << 20 }; /* In bytes, of a string or domain that is read. */

enum weft_visit_purpose {
    /*
     * Checks vendor and product, and reads every entry but read-only domains, what ObjFlags forbid,
     * and commands and setpoints, which another program might write back.
     */
    WEFT_VISIT_BACK_UP,
    /* Reads each entry that is compared or passed over, whoever the node is. */
    WEFT_VISIT_COMPARE,
    /* Finds out whether a restore would refuse the node: as another product, or an enabled drive.
     */
    WEFT_VISIT_CHECK,
    /*
     * That check, and then each value that differs is written and read back. The node is commanded
     * to pre-operational before the first write, and left so. A value that it refuses fails the
     * visit, after all others have been written. The entries that are passed over are read.
     */
    WEFT_VISIT_RESTORE,
    /* The same, and if that succeeds the node is told to save all its parameters (1010:01). */
    WEFT_VISIT_RESTORE_AND_SAVE,
};

struct weft_visit_options {
    enum weft_visit_purpose purpose;
    const struct weft_node_plan *plan; /* From weft_plan_open_verbatim(). Borrowed. */
    /*
     * A WEFT_EVENT_PARAMETER for each change, and a WEFT_EVENT_WARNING for what the node refuses.
     * It must not close the visit. Optional.
     */
    void (*on_event)(void *arg, const struct weft_event *event);
    /* Once, unless the visit is closed first. `failure` is NULL after success. */
    void (*on_done)(void *arg, const struct weft_error *failure);
    void *arg;
};

/* What a node has answered for one entry. */
struct weft_reading {
    struct weft_write value; /* `data` is NULL unless it has been read. Text has no padding. */
    const char *trouble;     /* Why it could not be, or NULL. */
    weft_abort abort;        /* The code behind that, if any. */
};

struct weft_visit_status {
    size_t done; /* Of `total` entries. It is 0 until the node has answered. */
    size_t total;
    bool held; /* The node has been commanded to pre-operational. */
};

/* Begins the visit, and never calls back from here. -EINVAL for a restore of no DCF. Enters. */
WEFT_API int weft_visit_open(struct weft_core *core, const struct weft_visit_options *options,
                             struct weft_visit **visit, struct weft_error *error);

/* Gives up what is under way. A restore may then leave a PDO disabled. Enters. */
WEFT_API void weft_visit_close(struct weft_visit *visit);

/* Enters. */
WEFT_API int weft_visit_status(struct weft_visit *visit, struct weft_visit_status *status);

/* One for each of the plan's `parameters`. Any thread, from `on_done` until the visit is closed. */
WEFT_API const struct weft_reading *weft_visit_readings(const struct weft_visit *visit);

/* Whether a restore writes the file's value, or that value tells the product. Any thread. */
WEFT_API bool weft_parameter_is_compared(const struct weft_parameter *parameter);

/*
 * Whether a restore leaves out a DCF's value that the node could take and that may matter: as a
 * setpoint, a preset or an address, for its ObjFlags, or since it is excepted. Any thread.
 */
WEFT_API bool weft_parameter_is_passed_over(const struct weft_parameter *parameter);

WEFT_END_DECLS

#endif
