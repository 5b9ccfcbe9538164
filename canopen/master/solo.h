/* What a boot job needs to run without a master: for a visit, and for a program download. */
#ifndef WEFT_CANOPEN_MASTER_SOLO_H
#define WEFT_CANOPEN_MASTER_SOLO_H

#include "canopen/master/boot.h"

struct solo {
    struct boot boot; /* The owner fills in all but `sdo`. A `timeout_ms` of 0 is the default. */
    boot_fn *on_boot_up;
    struct receiver requests; /* The owner's `on_frame` gets every client's SDO requests. */

    struct monitor monitor;
    struct claim turn; /* On the wire, for an NMT command. */
    bool commanded;    /* The node has been sent one. */
};

/* Opens the SDO client, which the owner closes. The rest are for the core's strand. */
int weft__solo_open(struct solo *solo, struct weft_error *error);
void weft__solo_start(struct solo *solo);
/* Ends the job without a result. Legal when none runs. */
void weft__solo_stop(struct solo *solo);
/* Sends the NMT command that the job waits for, if any, when the budget allows. */
boot_fn weft__solo_send_command;

#endif
