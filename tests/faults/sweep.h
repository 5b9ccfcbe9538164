/*
 * A scenario opens things, uses them and closes them. If opening fails, it closes what it has and
 * ends. Once all is open it must get its work done, if need be at a later attempt.
 */
#ifndef TESTS_FAULTS_SWEEP_H
#define TESTS_FAULTS_SWEEP_H

#include <stdbool.h>

#include <weft/error.h>
#include <weft/loop.h>
#include <weft/strand.h>

#include "faults/inject.h"
#include "support/check.h"

#define EXAMPLES WEFT_SOURCE_DIR "/docs/examples/"

extern struct weft_error why;
extern struct weft_loop *loop;
extern struct weft_strand *strand;

/* Whether a call succeeded. It may fail only after an injected failure; OPENED also wants words. */
#define DONE(call) succeeded(call, false, #call)
#define OPENED(call) (why.message[0] = '\0', succeeded(call, true, #call))
bool succeeded(int status, bool in_words, const char *call);

/* Polls, because counters raise no event. The sweep's watchdog ends a wait that never does. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    doze()
void doze(void);

/* Starts `loop` and opens `strand`, which the sweep closes. */
bool open_loop(void);

/* Each runs in a scratch folder. */
void loop_scenario(void);
void futures_scenario(void);
void virtual_scenario(void);
void inherited_scenario(void);
void socketcan_scenario(void); /* Inside tests/vcan/run. */
void socketcand_scenario(void);
void eds_scenario(void);
void xdd_scenario(void);
void network_file_scenario(void);
void master_dcf_scenario(void);
void sdo_scenario(void);
void lss_scenario(void);
void store_scenario(void);
void network_scenario(void);
void wired_network_scenario(void);
void recorder_scenario(void);
void gateway_scenario(void);

#endif
