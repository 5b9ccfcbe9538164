/*
 * What must hold at every frame of a master, judged from outside: by what it has heard, sent and
 * reported, and by what the application has asked of it.
 */
#ifndef TESTS_STRESS_INVARIANTS_H
#define TESTS_STRESS_INVARIANTS_H

#include "stress/faulty_bus.h"

/* Becomes the bus's observer. */
void invariants_begin(struct faulty_bus *observed);

/* The first that was broken, or NULL. */
const char *invariants_broken(void);

/* The test passes on each event, and tells of each of these calls before it makes it. */
void invariants_event(const struct weft_event *event);
void invariants_command(enum weft_nmt_command command, uint8_t node_id);
void invariants_add_or_remove(uint8_t node_id);
void invariants_monitor(uint8_t node_id);

/* Whether the master has heard the node report a state, or has had a TPDO since its boot. */
bool invariants_was_heard(uint8_t node_id);

/* Whether nothing could have shown the master a restart just before its last stop of the node. */
bool invariants_stop_hides_restart(uint8_t node_id);

/* What the control thread sets the controlword to, so that an output shows its epoch. */
uint16_t invariants_epoch(uint8_t node_id);

#endif
