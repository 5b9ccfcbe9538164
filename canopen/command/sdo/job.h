/* What one run of `weft sdo` is to do, and the parts that do it. */
#ifndef WEFT_CANOPEN_COMMAND_SDO_JOB_H
#define WEFT_CANOPEN_COMMAND_SDO_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/nmt.h>
#include <weft/sdo.h>

#include "../file.h"

struct sdo_job {
    const char *bus;
    const char *gateway; /* Optional. The bus is then the one that it numbers `network`. */
    uint32_t network;
    uint8_t nodes[WEFT_MAX_NODE_ID];
    size_t node_count;
    struct weft_sdo_options client;  /* All but the node-ID. */
    struct weft_sdo_request request; /* What each node gets. Its type is that of --type, or 0. */
    bool whole;                      /* Every entry of the object is read. */
    uint32_t poll_ms;                /* 0: once. */
    uint32_t rounds;                 /* Of polling. 0: until Ctrl+C. */

    bool in_hex;
    bool json;
    bool on_terminal; /* A person reads stdout. */
    bool moves_file;
    struct output_file *output; /* Takes the value in place of stdout, or is NULL. */
};

/* Does the job's transfers on all its nodes, and shows them. Returns an exit status. */
int run_transfers(const struct sdo_job *job);

struct transfer {
    struct weft_sdo_request request;
    char *failure; /* In words, or NULL. */
};

/* Shows a transfer that has ended, at `time_ns` into the job. Returns an exit status. */
int show_transfer(const struct sdo_job *job, uint8_t node_id, const struct transfer *transfer,
                  int64_t time_ns);

#endif
