/* What a summary has gathered so far. */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_SUMMARY_TALLY_H
#define WEFT_CANOPEN_COMMAND_DUMP_SUMMARY_TALLY_H

#include "summary.h"
#include "summary_time.h"

enum finding_kind {
    FOUND_GAP,    /* In a node's heartbeat or, for the bus, in SYNC. */
    FOUND_SILENT, /* Likewise, and it lasts until the end. */
    FOUND_BOOT_UP,
    FOUND_EMCY,
    FOUND_ABORT,
    FOUND_UNANSWERED,
    FOUND_UNGUARDED, /* A guarding request without an answer. */
    FOUND_OPEN,      /* An SDO request so near the end that its answer may have come after it. */
    FOUND_NMT,       /* Any command but start. */
    FOUND_ERROR_FRAME,
    FOUND_JUMP,
    FOUND_ABSENT, /* A node of the network file that has sent nothing. */
    FINDING_KINDS,
};

/* Findings of one kind and node with the same details are one, with a count. */
struct finding {
    enum finding_kind kind;
    uint8_t node_id; /* 0 for the bus. */
    bool is_rest;    /* It stands for all whose details found no room. */
    bool by_client;
    struct weft_object object;
    uint32_t code;
    uint64_t troubles; /* Of a boot-up: the node's gaps and emergencies before it. */
    char *meaning;     /* Of the code, or NULL. */
    uint64_t count;
    struct moment first;
    int64_t last_ns;
    int64_t longest_ns; /* Of a gap, a silence or a jump. */
    uint64_t frame;     /* Puts findings of one moment in order. */
};

/* A request that awaits its answer. */
struct request {
    bool is_waiting;
    struct weft_object object;
    struct moment made;
};

struct node_tally {
    uint64_t frames; /* To it and from it. */
    uint64_t by_service[WEFT_RECORD_ERROR + 1];
    bool was_heard;
    const char *state; /* The last that it has told, or NULL. */
    struct pulse pulse;
    bool in_transfer;
    struct request sdo;
    struct request guard;
    uint64_t found[FINDING_KINDS]; /* Error resets are not counted here. */
    struct finding *findings;
    size_t finding_count;
    size_t finding_capacity;
};

struct summary {
    const char *bus;
    const struct weft_bus_config *config;
    uint64_t frames;
    bool is_filtered;
    struct moment now; /* Of the frame at hand. */
    struct timeline timeline;
    struct node_tally *nodes[WEFT_MAX_NODE_ID + 1]; /* 0 is the bus. NULL until it is needed. */
};

/* Adds what only the end shows. */
void summary_conclude(struct summary *summary);

#endif
