/*
 * Gives the node-ID of a missing node with `lss: true` to the spare that has taken its place
 * (CiA 305). While such a node is missing, the master looks for spares in rounds. A round that
 * cannot tell which device belongs where changes nothing.
 */
#ifndef WEFT_CANOPEN_MASTER_REPLACEMENT_H
#define WEFT_CANOPEN_MASTER_REPLACEMENT_H

#include <weft/lss.h>
#include <weft/sdo.h>

#include "canopen/master/slave.h"

struct replacement;
typedef void replacement_fn(struct replacement *replacement, int status);

/* What the rounds have learnt about one missing node. */
struct vacancy {
    uint32_t said;          /* Stands for the last message, which is not repeated. */
    bool has_running_peers; /* Devices of its product answer a fastscan although they run. */
};

struct replacement {
    struct weft_master *master;
    struct weft_lss *lss;
    struct weft_deadline pause; /* Before the next round, or within one. */
    struct receiver requests;   /* Of other LSS masters. */
    unsigned doublings;         /* Of the timeout, after late or lost answers. */
    struct vacancy vacancies[WEFT_MAX_NODE_ID + 1];

    /* The round. */
    replacement_fn *then; /* NULL between two rounds. */
    struct weft_lss_request request;
    struct weft_sdo_request probe;
    uint8_t probed[4];
    uint8_t leader; /* The node-ID whose product is looked for. */
    uint32_t vendor_id;
    uint32_t product_code;
    bool somebody_waits; /* For a node-ID. */
    bool found_nobody;   /* No spare of any product, and no answer was missed. */
    struct weft_lss_list spares;
    size_t spare;       /* The one that is being given a node-ID, */
    uint8_t node_id;    /* and that ID. */
    unsigned inquiries; /* How often that spare has been asked for its present node-ID. */
};

/* The state of a node with `lss: true` has changed. */
void weft__replacement_consider(struct slave *slave);

/* Ends the search for good, and leaves no device in configuration mode. */
void weft__replacement_close(struct weft_master *master);

/* replacement_choice.c */

bool weft__slave_is_unheard(const struct slave *slave);
/* Whether it has `lss: true` and is missing. `slave` may be NULL, here and in the next. */
bool weft__slave_wants_spare(const struct slave *slave);
/* Whether it also is of the round's product. */
bool weft__spares_are_for(const struct replacement *replacement, const struct slave *slave);
/* The node whose place a spare has taken beyond doubt, or NULL. */
struct slave *weft__spare_place(const struct replacement *replacement,
                                const struct weft_lss_device *spare);

/* If none of the spares is for this node, says why, unless that has been said. */
void weft__spares_explain(struct replacement *replacement, const struct slave *slave);
/* For the spare that is being given a node-ID. `what` is the request that has failed. */
void weft__spare_report_failure(struct replacement *replacement, int status, const char *what);
void weft__spare_report_success(struct replacement *replacement, bool stored);

#endif
