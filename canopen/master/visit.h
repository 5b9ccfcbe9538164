/* What the parts of a visit share: visit.c owns the boot job, the other two files have steps. */
#ifndef WEFT_CANOPEN_MASTER_VISIT_H
#define WEFT_CANOPEN_MASTER_VISIT_H

#include <weft/visit.h>

#include "canopen/master/solo.h"

struct weft_visit {
    struct solo solo;
    struct weft_visit_options options;
    struct weft_node_plan plan; /* The caller's, with the identity that this purpose expects. */
    struct watch watch;
    size_t done;
    struct weft_reading *readings;

    /* The reading of the drives' statuswords, which may interrupt a write of the boot job. */
    struct standstill {
        struct weft_sdo_request request;
        uint8_t data[8];
        unsigned channel;
        boot_fn *then; /* NULL while none is under way. */
    } standstill;
};

static inline struct weft_visit *weft__visit_of(struct boot *boot)
{
    return WEFT_CONTAINER_OF(boot, struct weft_visit, solo.boot);
}

/* visit.c */

void weft__visit_fail(struct boot *boot, const char *format, ...) WEFT_PRINTF(2, 3);

/* visit_read.c */

boot_fn weft__visit_read;

/* visit_restore.c */

/* Goes on unless one of the node's drives is enabled. */
void weft__visit_demand_standstill(struct boot *boot, boot_fn *then);
boot_fn weft__visit_check_name;
boot_fn weft__visit_check_revision;
boot_fn weft__visit_check_drives;
boot_fn weft__visit_save;

#endif
