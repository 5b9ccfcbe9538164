/* What the LSS master asks for each service, and what it makes of the answers. No time or I/O. */
#ifndef WEFT_CANOPEN_PROTOCOL_LSS_SERVICES_H
#define WEFT_CANOPEN_PROTOCOL_LSS_SERVICES_H

#include <stdbool.h>

#include <weft/lss.h>

#include "canopen/protocol/core.h"
#include "canopen/wire/lss_frame.h"

/* Frames to send, whose commands count up from `command`, and the answer to wait for. */
struct lss_question {
    unsigned command;
    unsigned count;
    uint64_t arguments[LSS_IDENTIFY_FRAMES];
    unsigned answer;     /* Its command, or 0 if there is none. */
    uint32_t silence_ms; /* How long the devices hear nothing, from when the frame reaches them. */
};

struct lss_dialogue {
    struct weft_lss_request *request;
    struct lss_question question;
    bool opening; /* The first question is open. */
    unsigned part;
    uint32_t bit;      /* Fastscan: the one in question, or 0 while the part is confirmed. */
    uint32_t high[2];  /* Slowscan: the highest revision and serial number still possible, */
    uint32_t asked[2]; /* and the highest in question. */
};

/* The result while there is another question to put. */
enum { LSS_GOES_ON = 1 };

bool weft__lss_request_is_valid(const struct weft_lss_request *request);

/* Sets the first question. */
void weft__lss_dialogue_begin(struct lss_dialogue *dialogue, struct weft_lss_request *request);

/* Takes the answer's eight bytes, or NULL if none came. Returns LSS_GOES_ON or the status. */
int weft__lss_dialogue_continue(struct lss_dialogue *dialogue, const uint8_t *answer);

/* census.c: the same two for WEFT_LSS_LIST_UNCONFIGURED, whose steps each take a dialogue. */
struct lss_census {
    struct weft_lss_request *request;
    struct weft_lss_request step;
    uint32_t timeout_ms;
    size_t found;   /* By the searches. */
    size_t checked; /* Of those, asked for their node-ID. */
    bool missed;    /* The last search has found nothing. */
    bool searched;  /* The searches have ended, with this status. */
    int status;
    bool is_listening; /* Its result stands, unless a late answer comes. */
};

void weft__lss_census_begin(struct lss_dialogue *dialogue, struct lss_census *census,
                            struct weft_lss_request *request, uint32_t timeout_ms);
int weft__lss_census_continue(struct lss_dialogue *dialogue, struct lss_census *census,
                              const uint8_t *answer);

/* Adds a last step to a census that has ended with `status`: one question with a long wait. */
int weft__lss_census_listen(struct lss_dialogue *dialogue, struct lss_census *census, int status);

#endif
