/* Who is on a bus. */
#ifndef WEFT_CANOPEN_COMMAND_SCAN_SURVEY_H
#define WEFT_CANOPEN_COMMAND_SCAN_SURVEY_H

#include <weft/lss.h>
#include <weft/nmt.h>
#include <weft/plan.h>

enum { MAX_DEVICE_NAME = 1024 };

struct device {
    uint8_t id; /* WEFT_UNCONFIGURED for one that waits for LSS. */
    enum weft_nmt_state state;
    uint32_t identity[WEFT_IDENTITY_FIELDS]; /* 1000 and 1018; 0 for what it did not tell. */
    bool told[WEFT_IDENTITY_FIELDS];
    bool told_name;
    char name[MAX_DEVICE_NAME + 1]; /* 1008, as its bytes came. */
    bool is_duplicated;
    uint32_t twin[WEFT_IDENTITY_FIELDS]; /* The other device's answers, where they differ; or 0. */
};

struct survey {
    /* Set by the caller. */
    const char *address;
    uint32_t stated_bit_rate; /* In bit/s, or 0. */
    uint32_t timeout_ms;
    bool searches_lss;

    struct device devices[WEFT_MAX_NODE_ID + WEFT_LSS_MAX_DEVICES]; /* In order of node-ID. */
    size_t count;
    bool others_wait;  /* For LSS, and are not among `devices`. */
    uint32_t bit_rate; /* The controller's, else the stated one, else 0. */
};

/* These return an exit status. The last two are parts of the first. */
int survey_bus(struct survey *survey);
int ask_who_waits(struct survey *survey, struct weft_core *core);
int list_who_waits(struct survey *survey, struct weft_core *core);

#endif
